//! What a file would submit, and its mistakes.

use super::page::{Page, Tone};
use crate::diagnose::Severity;
use crate::diagnose::wording::count;
use crate::results::Check;

impl Page {
    pub fn check(&mut self, check: &Check) {
        let jobs = check.jobs.map_or("an unknown number of jobs".into(), |jobs| count(jobs, "job"));
        let mut line = format!("{}: {jobs}", check.file);
        if !check.requests.is_empty() {
            line += &format!(", each with {}", check.requests.join(", "));
        }
        if let Some(command) = &check.command {
            line += &format!("; the first runs `{command}`");
        }
        self.say(Tone::Plain, line + if check.findings.is_empty() { ". No mistake found." } else { "." });
        for what in &check.unchecked {
            self.say(Tone::Faint, format!("Not checked: {what}"));
        }
        self.findings(&check.findings);
        if let Some(warning) = check.findings.iter().find(|finding| finding.severity == Severity::Warning) {
            self.gap();
            let text =
                format!("To turn a warning off, add a line such as `# htlog: allow {}` to the file.", warning.id);
            self.say(Tone::Faint, text);
        }
    }
}
