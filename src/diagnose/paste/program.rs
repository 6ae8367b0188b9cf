//! A program's own last words: a traceback, a line of its stderr, or how it ended.

use crate::diagnose::causes::UNKNOWN;
use crate::diagnose::failures::JOB_FAILED;
use crate::diagnose::finding::Finding;
use crate::diagnose::logs::LOG_MISSING;
use crate::diagnose::stderr;
use crate::diagnose::wording::quoted;
use crate::job::{Exit, describe_exit};
use crate::stderr::{ErrorKind, find_error};

pub(super) fn explain(text: &str, lines: &[&str]) -> Option<Finding> {
    if let Some(exit) = exit_alone_in(text) {
        let finding = JOB_FAILED.advised(format!("the program ended with {}", describe_exit(exit)));
        return Some(finding.fact("exit_code", exit.code()).fact("signal", exit.signal()));
    }
    if let Some(line) = lines.iter().find(|line| line.contains("JobEventLog not initialized")) {
        let finding = LOG_MISSING.finding("the event log can't be opened, likely since the schedd could not write it");
        let advice = "This says why, and where HTMAP_DIR should go. For a log that is not HTMap's, add its folder.";
        return Some(finding.uncertain().seen([quoted(line)]).fix(advice, Some("htlog doctor".into())));
    }
    let error = find_error(text)?;
    let is_traceback =
        lines.iter().any(|line| ["Traceback (", "File \""].iter().any(|it| line.trim_start().starts_with(it)));
    // A workflow tool's exception may quote the reason of a hold.
    if ["Held", " held", "HoldReason"].iter().any(|word| error.text.contains(word)) {
        return None;
    }
    let finding = match &error.kind {
        ErrorKind::Storage(_) => stderr::storage_failure(lines)?.0,
        _ if is_traceback => UNKNOWN
            .rule
            .finding("this is the program's own error, and no failure of HTCondor or of storage that htlog knows")
            .uncertain()
            .fix("Read the traceback from its last line up.", None),
        _ => return None,
    };
    Some(finding.seen([quoted(&error.text)]))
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
