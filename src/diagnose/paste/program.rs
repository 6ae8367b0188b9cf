//! A program's own last words: a traceback, a line of its stderr, or how it ended.

use rustix::process::Signal;

use super::reasons;
use crate::diagnose::causes::UNKNOWN;
use crate::diagnose::diagnosis::Diagnosis;
use crate::diagnose::logs::LOG_MISSING;
use crate::diagnose::registry::RuleId;
use crate::diagnose::shell::Command;
use crate::diagnose::wording::quoted;
use crate::diagnose::{failures, stderr};
use crate::job::Exit;
use crate::stderr::{ErrorKind, ErrorLine, find_error};

pub(super) fn explain(text: &str, lines: &[&str]) -> Option<Diagnosis> {
    if let Some(exit) = exit_alone_in(text) {
        return Some(failures::of_exit(exit));
    }
    if let Some(line) = lines.iter().find(|line| line.contains("JobEventLog not initialized")) {
        let diagnosis =
            LOG_MISSING.diagnosis("the event log can't be opened, likely since the schedd could not write it");
        let advice = "This says why, and where HTMAP_DIR should go. For a log that is not HTMap's, add its folder.";
        return Some(diagnosis.uncertain().seen([quoted(line)]).look(advice, Command::new(["htlog", "doctor"])));
    }
    let last = find_error(text);
    let error = last.clone().filter(|error| error.kind != ErrorKind::Other).or_else(|| error_within(lines)).or(last)?;
    if error.kind == ErrorKind::Killed || error.text.contains("Segmentation fault") {
        let signal = if error.kind == ErrorKind::Killed { Signal::KILL } else { Signal::SEGV };
        return Some(failures::of_exit(Exit::Signal(signal.as_raw())).seen([quoted(&error.text)]));
    }
    if error.text.contains("CUDA") && error.text.contains("out of memory") {
        let diagnosis = RuleId::JobFailed.rule().diagnosis("the program ran out of memory on the GPU");
        let advice =
            "Use a smaller batch, or ask for a larger GPU with `gpus_minimum_memory`. `request_memory` does not help.";
        return Some(diagnosis.seen([quoted(&error.text)]).manual(advice));
    }
    let is_traceback =
        lines.iter().any(|line| ["Traceback (", "File \""].iter().any(|it| line.trim_start().starts_with(it)));
    // A workflow tool's exception may quote the reason of a hold, and a site's reason speaks of the job.
    let is_a_reason = ["Held", " held", "HoldReason"].iter().any(|word| error.text.contains(word))
        || (!is_traceback && ["Job ", "Your job ", "The job "].iter().any(|start| error.text.starts_with(start)));
    if is_a_reason {
        return None;
    }
    let of_the_program = || {
        let summary = "this is the program's own error, and no failure of HTCondor or of storage that htlog knows";
        let diagnosis = UNKNOWN.diagnosis(summary).uncertain().seen([quoted(&error.text)]);
        diagnosis.manual("Read the traceback from its last line up.")
    };
    stderr::of_pasted_error(&error).or_else(|| is_traceback.then(of_the_program))
}

/// A stderr ends with its error, but a mail goes on after it. This is the first error of a kind that we know, or else
/// the first traceback's.
fn error_within(lines: &[&str]) -> Option<ErrorLine> {
    const MAX_LINES: usize = 5000;
    let lines = &lines[..lines.len().min(MAX_LINES)];
    let is_a_program = |line: &&&str| line.contains(':') && !reasons::is_prose(line);
    let mut errors = lines.iter().filter(is_a_program).filter_map(|line| find_error(line));
    let of_a_traceback = || {
        let start = lines.iter().position(|line| line.trim_start().starts_with("Traceback ("))?;
        let indent = |line: &str| line.len() - line.trim_start().len();
        let is_the_exception = |line: &&str| !line.trim().is_empty() && indent(line) <= indent(lines[start]);
        find_error(&lines[start..=start + 1 + lines[start + 1..].iter().position(is_the_exception)?].join("\n"))
    };
    errors.find(|error| error.is_recognised && error.kind != ErrorKind::Other).or_else(of_a_traceback)
}

/// `exit code 137`, `(return value 1)` or `signal 9`, and nothing more.
fn exit_alone_in(text: &str) -> Option<Exit> {
    const FILLER: &[&str] =
        &["job", "exit", "exited", "exitcode", "code", "status", "return", "value", "with", "by", "killed"];
    let text = text.to_ascii_lowercase();
    let words: Vec<&str> =
        text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).take(12).collect();
    let (number, before) = words.split_last()?;
    let number = number.parse().ok()?;
    let is_known =
        |word: &&str| FILLER.contains(word) || ["signal", "normal", "abnormal", "termination", "0", "1"].contains(word);
    match before.last() {
        _ if !before.iter().all(is_known) => None,
        Some(&"signal") => Exit::of(None, Some(number)),
        _ if before.iter().any(|word| word.starts_with("exit") || *word == "return") => Exit::of(Some(number), None),
        _ => None,
    }
}
