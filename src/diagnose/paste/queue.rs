//! What `condor_q` and its like print when they can't get an answer. That says nothing about the jobs.

use crate::diagnose::diagnosis::Diagnosis;
use crate::diagnose::finding::Severity;
use crate::diagnose::registry::RuleId;
use crate::diagnose::shell::Command;
use crate::diagnose::wording::quoted;

const FAILURES: [&str; 7] = [
    "Failed to fetch ads from",
    "Error: Can't find address for schedd",
    "Error: Collector has no record of schedd",
    "Error: Couldn't contact the condor_collector",
    "Error: communication error",
    "You probably saw this error because the condor_schedd",
    "Failed to read end of message from schedd",
];
/// The cause is on the lines after the failure.
const LINES_OF_A_FAILURE: usize = 4;

pub(super) fn explain(lines: &[&str]) -> Option<Diagnosis> {
    let at = lines.iter().position(|line| FAILURES.iter().any(|words| line.contains(words)))?;
    let failure = lines[at..].iter().take(LINES_OF_A_FAILURE).take_while(|line| !line.trim().is_empty());
    let failure = failure.copied().collect::<Vec<_>>().join("\n");
    let diagnosis = if failure.contains("AUTHENTICATE:") || failure.contains("DENIED") {
        let summary = "the command failed, likely because HTCondor did not accept who you are";
        let advice = "Renew your ticket (`kinit`) or your token, and try again. If that fails, ask the pool's admins.";
        RuleId::Credential.rule().diagnosis(summary).uncertain().manual(advice)
    } else {
        let summary = "the command could not get an answer from HTCondor; this says nothing about your jobs";
        let advice = "Try again in a few minutes: a busy schedd often does this. If it lasts, tell the pool's admins.";
        let offline = Command::new(["htlog", "--no-queue"]);
        let diagnosis = RuleId::ScheddUnreachable.rule().diagnosis(summary).rated(Severity::Warning).manual(advice);
        diagnosis.look("Run this in the jobs' folder. It reads their logs, and needs no schedd.", offline)
    };
    Some(diagnosis.seen([quoted(&failure)]))
}
