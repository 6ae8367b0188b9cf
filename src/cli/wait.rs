//! `htlog wait`.

use std::io;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::logs::{Logs, announce_absences, followable, report_unknown_names, watcher};
use super::notify::Notify;
use super::output::{Output, complain};
use super::verify::Verify;
use super::{Exit, values};
use crate::collect::map_logs;
use crate::diagnose::{Finding, RuleId, Scope, Severity};
use crate::inspect::{Inspection, NewFindings, WaitRules};
use crate::results::{WaitOutcome, Waited};
use crate::source::Problem;
use crate::view::Page;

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
    verify: Verify,
    #[command(flatten)]
    notify: Notify,
    #[command(flatten)]
    output: Output,
}

impl Wait {
    pub fn run(mut self) -> Result<Exit> {
        let started = Instant::now();
        if !self.tags.is_empty() {
            let maps = map_logs(&self.tags)?;
            if !maps.errors.is_empty() {
                maps.errors.iter().for_each(complain);
                return Ok(Exit::BadInput);
            }
            self.logs.paths.extend(maps.logs);
        }
        let (Some(paths), of_paths) = followable(&self.logs.paths) else { return Ok(Exit::BadInput) };
        let mut watcher = watcher(&paths, self.verify.added_to(self.logs.choice.options(Scope::All)));
        announce_absences(watcher.inspection().model.snapshot());
        let timeout = self.timeout.map(|timeout| timeout.saturating_sub(started.elapsed()));
        let rules = WaitRules { timeout, fail_fast: self.fail_fast, hold_grace: self.hold_grace };
        let mut new_findings = NewFindings::default();
        let mut has_unknown_names = false;
        let outcome = watcher.wait_with_callback(rules, |watcher| {
            let findings = new_findings.take(watcher);
            print_headlines(&findings);
            self.notify.troubles(&findings);
            has_unknown_names = has_unknown_names || report_unknown_names(&watcher.inspection().model);
        });
        let outcome = match outcome {
            WaitOutcome::Succeeded if of_paths != Exit::Done => WaitOutcome::Unproven,
            outcome => outcome,
        };
        let waited = Waited::of(&watcher.inspection().model, outcome);
        self.notify.end(&waited);
        let exit = exit_of(outcome, watcher.inspection(), of_paths);
        self.output.result(&waited, Page::waited)?;
        Ok(exit)
    }
}

/// It also names the inputs that could not be read.
pub(super) fn exit_of(outcome: WaitOutcome, inspection: &Inspection, of_paths: Exit) -> Exit {
    let mut errors = inspection.errors();
    errors.retain(|error| !matches!(error.problem, Problem::Missing | Problem::NoLogs));
    errors.iter().for_each(complain);
    match outcome {
        WaitOutcome::Succeeded => Exit::Done,
        WaitOutcome::Unproven if of_paths != Exit::Done || !errors.is_empty() => Exit::BadInput,
        WaitOutcome::Failed | WaitOutcome::Unproven => Exit::Trouble,
        WaitOutcome::Held => Exit::Blocked,
        WaitOutcome::TimedOut => Exit::TimedOut,
    }
}

/// While the wait goes on, says once what may keep it from ever ending.
fn print_headlines(findings: &[Finding]) {
    let mut page = Page::new(None, false);
    for finding in findings {
        if finding.severity != Severity::Note && finding.rule != RuleId::LogMissing {
            page.headline(finding);
        }
    }
    // If stderr is closed, the wait still has its answer to give.
    let _ = page.write(&mut io::stderr(), false);
}
