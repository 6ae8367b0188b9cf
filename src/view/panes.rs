//! What the live screen shows under its rows.

use super::page::{Line, Page, Tone};
use crate::diagnose::Finding;
use crate::diagnose::wording::{count, excerpt};
use crate::results::{FailedJobs, RowDetail};

const INDENT: usize = 8;
/// A longer command would fill the screen.
const LONGEST_BRIEF_COMMAND: usize = 300;
const LONGEST_ITEM: usize = 60;
const LONGEST_ERROR: usize = 400;

impl Page {
    /// The cause, and the first thing to do. An edit is shown with its release, since it does nothing alone.
    pub fn finding_in_brief(&mut self, finding: &Finding) {
        self.headline(finding);
        let shown = finding.first_steps.min(finding.fixes.len());
        for (index, fix) in finding.fixes[..shown].iter().enumerate() {
            self.field(if index == 0 { "  fix" } else { "" }, INDENT, &fix.text);
            let indent = Line::of(Tone::Plain, " ".repeat(INDENT + 2));
            match &fix.command {
                Some(command) if command.len() > LONGEST_BRIEF_COMMAND => {
                    self.push(indent.and(Tone::Faint, "(the command is long: `htlog status --all` shows it)"));
                }
                Some(command) => self.push(indent.and(Tone::Command, command)),
                None => {}
            }
        }
        if finding.fixes.len() > shown {
            let steps = count(finding.fixes.len() - shown, "more step");
            self.push(Line::of(Tone::Faint, format!("{:INDENT$}and {steps}", "")));
        }
    }

    pub(super) fn row_detail(&mut self, detail: &RowDetail<'_>) {
        self.findings(&detail.findings);
        self.gap();
        match &detail.components {
            Some(components) => self.components(components.iter()),
            None => self.jobs(detail.jobs.iter().cloned()),
        }
    }

    pub(super) fn failed_jobs(&mut self, failed: &FailedJobs<'_>) {
        if failed.total == 0 {
            return self.say(Tone::Good, "No job has failed.");
        }
        self.say(Tone::Strong, format!("{} failed, the latest first", count(failed.total, "job")));
        let indent = failed.latest.iter().map(|job| job.id.to_string().len() + 2).max().unwrap_or(0);
        for job in &failed.latest {
            let unit = match (job.node, job.map.zip(job.component)) {
                (Some(node), _) => format!("node {node}: "),
                (None, Some((map, component))) => format!("{map} {component}: "),
                (None, None) => job.item.map(|item| format!("{}: ", excerpt(item, LONGEST_ITEM))).unwrap_or_default(),
            };
            let start = Line::of(Tone::Bad, format!("{:indent$}", job.id.to_string()));
            self.wrap(start, indent, Tone::Plain, &format!("{unit}{}", excerpt(&job.remark(), LONGEST_ERROR)));
        }
        if failed.total > failed.latest.len() {
            self.say(Tone::Faint, "`htlog jobs --state failed` lists them all.");
        }
    }
}
