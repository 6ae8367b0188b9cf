//! What `condor_submit`, or the Python bindings, print when nothing was submitted. There is no job to act on.

use crate::diagnose::causes::{CREDENTIAL, SUBMIT_ERROR};
use crate::diagnose::classify::{Classifier, is_credential_file};
use crate::diagnose::diagnosis::Diagnosis;
use crate::diagnose::shell::Command;
use crate::diagnose::step::Step;
use crate::diagnose::wording::quoted;

/// The first error is the cause, so only so many are tried.
const MAX_ERRORS: usize = 50;
/// An error's details are on the lines after it.
const LINES_OF_AN_ERROR: usize = 3;
const SIGNS_OF_AN_ERROR: [&str; 7] =
    ["ERROR", "condor_submit:", "Error:", "Exception:", "submit error:", "Failed to create new", "not found"];

pub(super) fn explain(lines: &[&str]) -> Option<Diagnosis> {
    let starts_an_error = |line: &str| SIGNS_OF_AN_ERROR.iter().any(|sign| line.contains(sign));
    let starts = (0..lines.len()).filter(|&at| starts_an_error(lines[at])).take(MAX_ERRORS);
    let errors: Vec<String> = starts.map(|at| lines[at..lines.len().min(at + LINES_OF_AN_ERROR)].join("\n")).collect();
    let mut classifier = Classifier::default();
    for error in &errors {
        let Some(verdict) = classifier.classify_submit_error(error) else { continue };
        let (rule, mut entry) = (verdict.rule?, verdict.cause.rule());
        let (mut summary, mut advice) = (rule.summary.as_deref()?, rule.advice.as_deref()?);
        let path = error.split('"').nth(1).filter(|path| path.starts_with('/'));
        if path.is_some_and(is_credential_file) {
            (entry, summary) = (&CREDENTIAL, "your proxy or token is missing");
            advice = "Make it, for a proxy with `voms-proxy-init`, and submit again.";
        }
        let because = if verdict.is_certain() { ":" } else { ", likely because" };
        let mut diagnosis = entry.diagnosis(format!("nothing was submitted{because} {summary}")).about_path(path);
        diagnosis.certain = verdict.is_certain();
        return Some(
            diagnosis.seen([quoted(error)]).step(Step::run(advice, rule.command.as_deref().map(Command::verbatim))),
        );
    }
    let is_of_submit =
        |line: &&str| line.trim_start().starts_with("Submitting job(s)") || line.contains("submit error:");
    let error = errors
        .first()
        .filter(|_| lines.iter().any(is_of_submit) && !lines.iter().any(|line| line.contains("job(s) submitted")))?;
    let diagnosis = SUBMIT_ERROR.diagnosis("nothing was submitted, likely because of a line in the submit file");
    Some(diagnosis.uncertain().seen([quoted(error)]).manual("Fix what the message names, and submit again."))
}
