//! Jobs whose program failed, grouped by their error.

pub(super) mod groups;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use self::groups::{Failure, by_error};
use super::context::Context;
use super::dags::Nodes;
use super::diagnosis::Diagnosis;
use super::finding::Severity;
use super::needs::Needs;
use super::registry::RuleId;
use super::rule::{Check, Rule, Scope};
use super::step::Step;
use super::target::Target;
use super::wording::{count, duration, excerpt};
use super::workflow::{Family, family_of, kind_of};
use super::{dags, stderr, suspects};
use crate::job::{Exit, Job, State, describe_exit};
use crate::stderr::{ErrorKind, ErrorLine};

/// Past this many different errors, the rest are grouped by their exit code.
const MAX_GROUPS: usize = 20;
/// Past this many logs, `htlog rerun` is given their folder, which may have other logs too.
const MAX_RERUN_LOGS: usize = 5;
/// Of an error in a summary.
const LONGEST_ERROR: usize = 200;

// What a shell exits with.
const NOT_EXECUTABLE: i32 = 126;
const NOT_FOUND: i32 = 127;
const CHILD_SIGNALLED: i32 = 128;
const SIGILL: i32 = 4;

pub(crate) const JOB_FAILED: Rule = Rule {
    id: RuleId::JobFailed,
    severity: Severity::Error,
    title: "the program ended with a non-zero exit code, or was killed by a signal",
    about: "HTCondor calls such a job completed. Jobs are grouped by the error in their stderr. A job does not count \
            as failed if a retry or a rerun succeeded, or if its POST script succeeded.",
    advice: "Fix the error in the job's stderr. Then `htlog rerun` writes a submit file for just the failed jobs.",
    checks: &[
        Check::Jobs { scope: Scope::All, needs: stderr_of_failed, run: failures },
        Check::Dag(dags::nodes::failed),
    ],
};

pub(super) fn stderr_of_failed(context: Context<'_>, needs: &mut Needs) {
    // Its submit file may yet call another exit code a success, or 0 a failure.
    let may_have_failed = |job: &&&Job| job.state == State::Failed || job.exit.is_some_and(|exit| !exit.is_success());
    needs.stderr.extend(context.jobs.iter().filter(may_have_failed).map(|job| job.this));
}

pub(crate) fn failures(context: Context<'_>) -> Vec<Diagnosis> {
    let mut diagnoses = dag_failures(context);
    let has_failed = |job: &&Job| match job.exit {
        _ if job.state != State::Failed || context.model.is_manager(job) => false,
        _ if context.model.suspicion(job).is_some() => false,
        // An error that a wrapper caught has a rule of its own.
        Some(exit) => !exit.is_success() || !kind_of(context.model, Some(job)).terms().has_wrapper,
        None => false,
    };
    let mut failed: Vec<&Job> = context.jobs.iter().copied().filter(has_failed).collect();
    failed.sort_by_key(|job| job.id);
    let (mut with_error, mut without) = (Vec::new(), BTreeMap::<Option<Exit>, Vec<&Job>>::new());
    for &job in &failed {
        let facts = context.snapshot().job_files.of(job);
        match facts.and_then(|facts| facts.error()) {
            Some(error) => with_error.push(Failure { job, error, facts }),
            None => without.entry(job.exit).or_default().push(job),
        }
    }
    stderr::add_storage_faults(&mut diagnoses, stderr::storage_errors(context.model, failed.iter().copied()));
    let rerun = rerun_paths(context, &failed);
    let mut various = BTreeMap::<Option<Exit>, Vec<&Job>>::new();
    for (place, group) in by_error(&with_error).into_iter().enumerate() {
        let jobs: Vec<&Job> = group.iter().map(|failure| failure.job).collect();
        if place < MAX_GROUPS {
            diagnoses.push(of_group(context, &jobs, Errors::One(group[0].error), &rerun));
            continue;
        }
        for job in jobs {
            various.entry(job.exit).or_default().push(job);
        }
    }
    diagnoses.extend(various.values().map(|jobs| of_group(context, jobs, Errors::Various, &rerun)));
    diagnoses.extend(without.values().map(|jobs| of_group(context, jobs, Errors::None, &rerun)));
    diagnoses
}

/// What the stderr of a group's jobs says.
#[derive(Clone, Copy)]
enum Errors<'a> {
    One(&'a ErrorLine),
    Various,
    None,
}

fn of_group(context: Context<'_>, jobs: &[&Job], errors: Errors<'_>, rerun: &[PathBuf]) -> Diagnosis {
    let target = Target { model: context.model, jobs };
    let exit = jobs[0].exit.filter(|&exit| jobs.iter().all(|job| job.exit == Some(exit)));
    let error = if let Errors::One(error) = errors { Some(error) } else { None };
    let nodes = context.dags.and_then(|dags| dags.nodes_of(jobs.iter().map(|job| job.this)));
    let summary = match nodes.filter(|nodes| !nodes.ids.is_empty()) {
        Some(nodes) => summary_of_nodes(context, &nodes, jobs, exit, error),
        None => summary_of_jobs(target, exit, errors),
    };
    let mut diagnosis = JOB_FAILED.diagnosis(summary).about(jobs);
    let reading = stderr::quote(&mut diagnosis, context.model, jobs);
    diagnosis = diagnosis.seen(items(context, jobs)).seen(ending(context, jobs));
    diagnosis = diagnosis.seen(suspects::suspect_parent(jobs[0], context.model));
    if reading.is_none() && context.snapshot().job_files.is_incomplete {
        diagnosis = diagnosis.seen(["some stderr files were not read, because a disk was too slow".into()]);
    }
    diagnosis = diagnosis.fact("exit_code", exit.and_then(Exit::code)).fact("signal", exit.and_then(Exit::signal));
    diagnosis = diagnosis.fact("error", error.map(|error| &error.text));
    match (error.and_then(|error| stderr::advice(error, Some(target))), reading) {
        (Some(advice), _) => diagnosis = diagnosis.manual(advice),
        (None, _) if error.is_some_and(|error| matches!(error.kind, ErrorKind::Storage(_))) => {}
        (None, reading) => {
            diagnosis.steps.push(reading.unwrap_or_else(|| stderr::where_to_find(context.model, jobs[0])));
            // A manager's wrapper has exit codes of its own.
            diagnosis
                .steps
                .extend(exit.filter(|_| target.managed().is_none()).and_then(|exit| exit_advice(exit, error)));
        }
    }
    diagnosis.steps.extend(target.after_failure(rerun));
    diagnosis
}

fn with_exit(exit: Option<Exit>) -> String {
    exit.map(|exit| format!(" with {}", describe_exit(exit))).unwrap_or_default()
}

fn summary_of_jobs(target: Target<'_>, exit: Option<Exit>, errors: Errors<'_>) -> String {
    let failed = format!("{} failed", target.units());
    let how = with_exit(exit);
    match errors {
        Errors::One(error) if error.is_recognised => {
            let how = exit.map(|exit| format!(" with {exit}")).unwrap_or_default();
            format!("{failed}{how}: {}", excerpt(&error.text, LONGEST_ERROR))
        }
        Errors::One(error) => format!("{failed}{how}, after: {}", excerpt(&error.text, LONGEST_ERROR)),
        Errors::Various => format!("{failed}{how}, with other errors; `htlog jobs --state failed` lists each"),
        Errors::None => format!("{failed}{how}"),
    }
}

fn summary_of_nodes(
    context: Context<'_>,
    Nodes { dag, ids, .. }: &Nodes<'_>,
    jobs: &[&Job],
    exit: Option<Exit>,
    error: Option<&ErrorLine>,
) -> String {
    let mut failed = format!("{} failed{}", dag.nodes(ids), dag.times(ids));
    if jobs.len() > ids.len() {
        failed += &format!(" in {}", count(jobs.len(), "job"));
    }
    let file = context.snapshot().job_files.of(jobs[0]).and_then(|facts| facts.error_file());
    let Some((error, file)) = error.zip(file) else { return failed + &with_exit(exit) };
    let quoted = format!("`{}` ({})", excerpt(&error.text, LONGEST_ERROR), file.cite());
    if error.is_recognised {
        format!("{failed} with {quoted}")
    } else {
        format!("{failed}{}, after {quoted}", with_exit(exit))
    }
}

/// The finding for an exit code or a signal alone, as when it is pasted.
pub(super) fn of_exit(exit: Exit) -> Diagnosis {
    let mut diagnosis = JOB_FAILED.advised(format!("the program failed with {}", describe_exit(exit)));
    diagnosis.steps.extend(exit_advice(exit, None));
    diagnosis.fact("exit_code", exit.code()).fact("signal", exit.signal())
}

fn exit_advice(exit: Exit, error: Option<&ErrorLine>) -> Option<Step> {
    let text = match exit {
        _ if exit.is_kill() || error.is_some_and(|error| error.kind == ErrorKind::Killed) => {
            "If it shows no other cause, raise `request_memory`. `htlog usage` suggests a figure."
        }
        Exit::Code(NOT_EXECUTABLE) => "Run `chmod +x` on the program that the job's script calls.",
        Exit::Code(NOT_FOUND) => {
            "A job does not get your PATH or your modules. Transfer the program, or give its full path."
        }
        _ if [Exit::Signal(SIGILL), Exit::Code(CHILD_SIGNALLED + SIGILL)].contains(&exit) => {
            "Build it without `-march=native`, or require a processor with `Microarch`."
        }
        _ => return None,
    };
    Some(Step::manual(text))
}

/// The jobs' DAG nodes, or else their items or components.
pub(super) fn items(context: Context<'_>, jobs: &[&Job]) -> Option<String> {
    let target = Target { model: context.model, jobs };
    if jobs.iter().any(|job| job.node.is_some()) { target.task_names("DAG nodes", ", ") } else { target.unit_names() }
}

/// Where the log has the first job's end.
fn ending(context: Context<'_>, jobs: &[&Job]) -> Option<String> {
    let first = jobs.first().filter(|job| job.is_logged())?;
    let host = first.host().map(|host| format!(" on {host}")).unwrap_or_default();
    Some(format!(
        "{}: {} ended after {}{host}",
        context.cite(first.at),
        first.id,
        duration(first.attempt_seconds.into())
    ))
}

/// The logs that `htlog rerun` must read for these jobs.
pub(super) fn rerun_paths(context: Context<'_>, jobs: &[&Job]) -> Vec<PathBuf> {
    let is_of_a_cluster = |job: &&&Job| family_of(context.model, Some(job)) == Family::Clusters;
    logs_of(context, &jobs.iter().filter(is_of_a_cluster).copied().collect::<Vec<_>>())
}

/// The logs of these jobs, or their folder if they are many.
pub(super) fn logs_of(context: Context<'_>, jobs: &[&Job]) -> Vec<PathBuf> {
    let sources: BTreeSet<u32> = jobs.iter().filter_map(|job| job.source).collect();
    let mut paths: Vec<&Path> =
        sources.iter().map(|&source| context.snapshot().path_of(source).unwrap_or(Path::new("-"))).collect();
    if paths.len() > MAX_RERUN_LOGS {
        paths = Vec::from_iter(paths[0].ancestors().find(|folder| paths.iter().all(|log| log.starts_with(folder))));
    }
    paths.into_iter().filter(|path| *path != Path::new("")).map(PathBuf::from).collect()
}

/// Jobs that count as failed for what DAGMan or a POST script did.
fn dag_failures(context: Context<'_>) -> Vec<Diagnosis> {
    let diagnosis = |jobs: &[&Job], exit: Exit, summary: String, advice: &str| {
        let diagnosis = JOB_FAILED.diagnosis(format!("{summary} with {}", describe_exit(exit))).manual(advice);
        let diagnosis = diagnosis.about(jobs).seen(ending(context, jobs)).seen(items(context, jobs));
        diagnosis.fact("exit_code", exit.code()).fact("signal", exit.signal())
    };
    let mut diagnoses = Vec::new();
    for (exit, jobs) in
        context.groups(|job| job.post().filter(|post| job.state == State::Succeeded && !post.is_success()))
    {
        let summary = format!("{} exited 0, but the node's POST script failed", count(jobs.len(), "job"));
        diagnoses.push(diagnosis(
            &jobs,
            exit,
            summary,
            "Read the DAG's .dagman.out file, and run the POST script by hand.",
        ));
    }
    for (exit, jobs) in
        context.groups(|job| job.exit.filter(|_| job.state == State::Failed && context.model.is_manager(job)))
    {
        let advice = "Fix the nodes that failed; if no node failed, the end of the DAG's .dagman.out file says why. \
                      Then submit the DAG again: its rescue file skips the nodes that are done.";
        diagnoses.push(diagnosis(
            &jobs,
            exit,
            format!("{} failed: DAGMan ended", count(jobs.len(), "DAG run")),
            advice,
        ));
    }
    diagnoses
}
