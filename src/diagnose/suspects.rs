//! Jobs that exited 0, and likely failed.

use std::collections::BTreeMap;

use super::context::Context;
use super::diagnosis::Diagnosis;
use super::failures::groups::{Failure, by_error};
use super::failures::{items, rerun_paths};
use super::finding::Severity;
use super::registry::RuleId;
use super::rule::{Check, Rule, Scope};
use super::shell::Command;
use super::stderr;
use super::step::{Resubmission, Step};
use super::wording::{count, excerpt, list};
use crate::job::Job;
use crate::model::{Dag, Model, Suspicion};
use crate::snapshot::{HiddenCrash, OutputFile, OutputState, ScriptFacts};
use crate::stderr::ErrorKind;

/// Past this many different errors, the rest are one group.
const MAX_GROUPS: usize = 20;
const LONGEST_ERROR: usize = 200;
const MOST_FILES: usize = 6;

pub(crate) const RESULT_SUSPECT: Rule = Rule {
    id: RuleId::ResultSuspect,
    severity: Severity::Warning,
    title: "a job exited 0, but it likely failed",
    about: "Its stderr ends in a traceback, a crash or a usage error. A wrapper script exits with the status of its \
            last command, so an `echo` at its end hides the program's failure. With `--verify`, an output that is \
            missing or empty counts too, and such a job does not count as succeeded.",
    advice: "Make the script exit with the program's status, and fix the error. Then `htlog rerun --verify` writes a \
             submit file for these jobs.",
    checks: &[Check::jobs(Scope::All, suspects)],
};

fn suspects(context: Context<'_>) -> Vec<Diagnosis> {
    let model = context.model;
    let mut jobs: Vec<&Job> = context.jobs.iter().copied().filter(|job| model.suspicion(job).is_some()).collect();
    jobs.sort_by_key(|job| job.id);
    let mut crashes = Vec::new();
    let mut outputs = BTreeMap::<OutputState, Vec<(&Job, &OutputFile)>>::new();
    for &job in &jobs {
        match model.suspicion(job) {
            Some(Suspicion::Crash(hidden)) => {
                crashes.push(Failure { job, error: &hidden.crash.error, facts: model.snapshot().job_files.of(job) });
            }
            Some(Suspicion::Output(output)) => outputs.entry(output.state).or_default().push((job, output)),
            None => {}
        }
    }
    let mut groups = by_error(&crashes);
    let various: Vec<&Failure<'_>> = groups.drain(groups.len().min(MAX_GROUPS)..).flatten().collect();
    let mut diagnoses: Vec<Diagnosis> = groups.iter().map(|group| of_crash(context, group, true)).collect();
    diagnoses.extend((!various.is_empty()).then(|| of_crash(context, &various, false)));
    diagnoses.extend(outputs.values().map(|group| of_output(context, group)));
    let work = Resubmission::Suspect {
        paths: rerun_paths(context, &jobs),
        expected: model.snapshot().job_files.coverage.expected.clone(),
    };
    diagnoses.into_iter().map(|diagnosis| with_next_step(diagnosis, &work, model)).collect()
}

fn of_crash(context: Context<'_>, group: &[&Failure<'_>], is_one_error: bool) -> Diagnosis {
    let jobs: Vec<&Job> = group.iter().map(|failure| failure.job).collect();
    let Failure { job, error, facts } = *group[0];
    let cause = if is_one_error { excerpt(&error.text, LONGEST_ERROR) } else { "other errors".into() };
    let summary = format!("{} exited 0, but likely failed: {cause}", count(jobs.len(), "job"));
    let mut diagnosis = RESULT_SUSPECT.diagnosis(summary).uncertain().about(&jobs).fact("error", &error.text);
    let file = facts.and_then(|facts| facts.stderr_file());
    if let Some(file) = file {
        let path = file.path.to_string_lossy();
        let line = file.read().filter(|it| it.is_whole).map(|_| format!(":{}", error.line)).unwrap_or_default();
        diagnosis = diagnosis.seen([format!("{path}{line}: {}", error.text)]).fact("stderr", &path);
    }
    diagnosis = diagnosis.seen(items(context, &jobs));
    diagnosis = match (stderr::advice(error, None), file) {
        (Some(advice), _) => diagnosis.manual(advice),
        _ if error.kind == ErrorKind::Killed => diagnosis.manual(
            "The program was likely killed because it used too much memory. Raise `request_memory`. `htlog usage` \
             suggests a figure.",
        ),
        (None, file) => {
            let tail = file.map(|file| Command::new(["tail", "-n", "50", "--", &file.path.to_string_lossy()]));
            diagnosis.look("Fix the error. See the full error:", tail)
        }
    };
    let Some(Suspicion::Crash(HiddenCrash { script, .. })) = context.model.suspicion(job) else { return diagnosis };
    let program = facts.and_then(|facts| facts.program.as_deref());
    let name = program.map(|program| context.snapshot().job_files.shorten(program).display().to_string());
    match (script, name) {
        (ScriptFacts::Hides(mask), Some(name)) => diagnosis
            .seen([format!("{name}:{}: `{}` hides the program's exit status", mask.line, mask.command)])
            .fact("script", &name)
            .fact("script_line", mask.line)
            .manual(format!("In {name}, {}. Then the job fails when its program does.", mask.cure)),
        (ScriptFacts::Changed, _) => diagnosis,
        _ => diagnosis.manual(
            "Make the job's script exit with the program's status. In a shell script, add `set -e` at the top.",
        ),
    }
}

fn what_is_wrong(state: OutputState) -> &'static str {
    match state {
        OutputState::Empty => "is empty",
        OutputState::Old => "is older than the job",
        _ => "is missing",
    }
}

fn of_output(context: Context<'_>, group: &[(&Job, &OutputFile)]) -> Diagnosis {
    let jobs: Vec<&Job> = group.iter().map(|&(job, _)| job).collect();
    let files = list(group.iter().map(|(_, output)| output.path.display()), MOST_FILES);
    let wrong = what_is_wrong(group[0].1.state);
    let summary = format!("{} exited 0, but likely failed: an output {wrong} ({files})", count(jobs.len(), "job"));
    let mut diagnosis = RESULT_SUSPECT.diagnosis(summary).uncertain().about(&jobs).about_path(Some(&group[0].1.path));
    let reading = stderr::quote(&mut diagnosis, context.model, &jobs);
    diagnosis.seen(items(context, &jobs)).step(reading)
}

fn with_next_step(diagnosis: Diagnosis, work: &Resubmission, model: &Model) -> Diagnosis {
    let files = &model.snapshot().job_files;
    let job = model.job(diagnosis.subject.jobs[0]);
    let diagnosis = if files.coverage.is_verified { diagnosis.rated(Severity::Error) } else { diagnosis };
    if job.node.is_some() {
        diagnosis.manual(
            "DAGMan counts such a node as done. When the DAG has ended, delete the DONE lines of the node and of its \
             children from the rescue file, and submit the DAG again. With no rescue file, all its nodes run again.",
        )
    } else if files.of(job).is_some_and(|facts| facts.can_be_rerun()) {
        let why = "When that is fixed, this writes a submit file for the suspect jobs and those that failed.".into();
        diagnosis.step(Step::Resubmit { why, work: work.clone() })
    } else {
        diagnosis.manual("When that is fixed, submit these jobs again.")
    }
}

/// For a node that lacks a file: a line of evidence, if a parent likely failed to make it.
pub(super) fn suspect_parent(job: &Job, model: &Model) -> Option<String> {
    Dag::parent_jobs(model, job).into_iter().find_map(|parent| {
        let why = match model.suspicion(parent)? {
            Suspicion::Crash(hidden) => excerpt(&hidden.crash.error.text, LONGEST_ERROR),
            Suspicion::Output(output) => format!("{} {}", output.path.display(), what_is_wrong(output.state)),
        };
        Some(format!("its parent \"{}\" ({}) exited 0, but likely failed: {why}", parent.node.as_deref()?, parent.id))
    })
}
