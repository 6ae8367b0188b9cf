//! `htlog wait`.

use crate::diagnose::RuleId;
use std::io;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::logs::{Logs, announce_absences, followable, watcher};
use super::output::{Output, complain};
use super::watch::Pace;
use super::{Exit, maps, values};
use crate::diagnose::Severity;
use crate::inspect::rows::Grouping;
use crate::inspect::{Inspection, Scope};
use crate::job::progress::Progress;
use crate::view::{Page, Tone, board, status};

#[derive(clap::Args)]
pub(super) struct Wait {
    #[command(flatten)]
    logs: Logs,
    /// Wait for this HTMap map; * and ? match. May be given more than once
    #[arg(long = "map", value_name = "TAG")]
    tags: Vec<String>,
    /// Give up after this long, with exit status 4
    #[arg(long, value_name = "DURATION", value_parser = values::duration)]
    timeout: Option<Duration>,
    /// Stop at the first job that fails or is removed, with exit status 1
    #[arg(long)]
    fail_fast: bool,
    /// Give holds this long to be released before they count as blocking
    #[arg(long, value_name = "DURATION", value_parser = values::duration, default_value = "0s")]
    hold_grace: Duration,
    #[command(flatten)]
    output: Output,
}

impl Wait {
    pub fn run(mut self) -> Result<Exit> {
        let started = Instant::now();
        if !self.tags.is_empty() {
            let (logs, Exit::Done) = maps::logs_of(&self.tags)? else { return Ok(Exit::BadInput) };
            self.logs.paths.extend(logs);
        }
        let (Some(paths), of_inputs) = followable(&self.logs.paths) else { return Ok(Exit::BadInput) };
        let mut watcher = watcher(&paths, self.logs.choice.options(Scope::All));
        announce_absences(watcher.inspection());
        let (mut pace, mut told, mut blocked_since) = (Pace::new(), Vec::new(), None);
        let mut progress = Progress::Pending;
        let exit = loop {
            let left = self.timeout.map_or(Duration::MAX, |timeout| timeout.saturating_sub(started.elapsed()));
            progress = pace
                .poll(&mut watcher, left.min(Duration::from_millis(200)), |watcher| {
                    self.judge(watcher.inspection(), &mut told)
                })
                .unwrap_or(progress);
            blocked_since = (progress == Progress::Blocked).then(|| blocked_since.unwrap_or_else(Instant::now));
            match progress {
                Progress::Succeeded => break of_inputs,
                Progress::Failed => break Exit::Trouble,
                _ if blocked_since.is_some_and(|since| since.elapsed() >= self.hold_grace) => break Exit::Blocked,
                _ if left.is_zero() => break Exit::TimedOut,
                _ if watcher.is_exhausted() && !pace.is_owed() => {
                    watcher.inspection().errors().iter().for_each(complain);
                    break if watcher.inspection().log_count() == 0 { Exit::BadInput } else { Exit::TimedOut };
                }
                _ => {}
            }
        };
        let inspection = watcher.finish();
        let maps = inspection.maps();
        let rows = inspection.rows(Grouping::Batch, &maps);
        let counts = board::total(&rows);
        let (outcome, tone, words) = match (exit, progress) {
            (_, Progress::Succeeded) => ("succeeded", Tone::Good, "Done, and it succeeded."),
            (Exit::Trouble, _) if counts.ended() < counts.total() && self.fail_fast => {
                ("failed", Tone::Bad, "Stopped at a failure; other jobs go on.")
            }
            (Exit::Trouble, _) => ("failed", Tone::Bad, "Done, but not all succeeded."),
            (Exit::Blocked, _) => ("held", Tone::Warning, "Stuck: holds block all that is left."),
            _ => ("timed-out", Tone::Warning, "Not done: gave up waiting."),
        };
        let fields = || {
            let mut fields = status::fields(&inspection, counts, &rows);
            fields["outcome"] = outcome.into();
            fields
        };
        self.output.result(&inspection.findings(), fields, |page| {
            page.say(tone, words);
            page.counts(counts, if maps.is_empty() { "job" } else { "component" });
            page.node_counts(&inspection);
        })?;
        Ok(exit)
    }

    /// While the wait goes on, says once what may keep it from ever ending.
    fn judge(&self, inspection: &Inspection, told: &mut Vec<&'static str>) -> Progress {
        let progress =
            if self.fail_fast && inspection.has_failure() { Progress::Failed } else { inspection.progress() };
        if progress == Progress::Pending || (progress == Progress::Blocked && !self.hold_grace.is_zero()) {
            let mut page = Page::new(None, false);
            for finding in inspection
                .findings()
                .iter()
                .filter(|finding| finding.severity != Severity::Note && finding.rule != RuleId::LogMissing)
            {
                if !told.contains(&finding.id) {
                    told.push(finding.id);
                    page.headline(finding);
                }
            }
            let _ = page.write(&mut io::stderr(), false);
        }
        progress
    }
}
