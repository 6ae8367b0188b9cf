//! Where the schedd knows better than the log, or could not be asked.

use std::collections::BTreeMap;

use super::context::Context;
use super::diagnosis::Diagnosis;
use super::finding::Severity;
use super::logs::doctor_command;
use super::registry::RuleId;
use super::rule::{Check, Rule, Scope};
use super::step::Step;
use super::wording::{count, duration};
use crate::job::{HoldCode, Job, State};
use crate::snapshot::QueuedJob;
use crate::source::Log;

/// A file that was written more lately than this is a copy, whose silence says nothing of its jobs.
const COPIED_SECONDS: i64 = 24 * 3600;
const MAX_FOLDERS: usize = 3;

pub(crate) const LOG_STALE: Rule = Rule {
    id: RuleId::LogStale,
    severity: Severity::Warning,
    title: "the schedd knows more than the log",
    about: "A job's state in the queue or the history differs from the log, and htlog shows the schedd's state. Some \
            holds are never logged; for those, this finding is only a note. Otherwise the log has missed events.",
    advice: "Run `htlog doctor` on the log's folder. Tools that read only the log, such as condor_wait and DAGMan, \
             may wait for ever.",
    checks: &[Check::jobs(Scope::States, |context| Vec::from_iter(stale(context)))],
};

pub(crate) const LOG_SILENT: Rule = Rule {
    id: RuleId::LogSilent,
    severity: Severity::Warning,
    title: "a job is shown as running, but its log has been silent for a day or more",
    about: "A long job can run that long with no event. But the job may also have ended with its events lost, or the \
            log may be a copy. For a copy, this finding is only a note. The job's run time is counted up to its last \
            event.",
    advice: "Ask the schedd whether the job is still there, with `condor_q JOB`.",
    checks: &[Check::jobs(Scope::States, |context| Vec::from_iter(silent(context)))],
};

pub(crate) const SCHEDD_UNREACHABLE: Rule = Rule {
    id: RuleId::ScheddUnreachable,
    severity: Severity::Note,
    title: "the schedd could not be asked",
    about: "The schedd is down, is slow or refused the query, or HTCondor is not installed here. The states shown come \
            only from the log.",
    advice: "Try again later, or use `--no-queue` to skip the schedd.",
    checks: &[Check::jobs(Scope::States, |context| Vec::from_iter(unreachable(context)))],
};

pub(crate) const OUTPUT_SPOOLED: Rule = Rule {
    id: RuleId::OutputSpooled,
    severity: Severity::Warning,
    title: "a job has ended, and its output is still with the schedd",
    about: "A job that was submitted with `-spool` or `-remote` leaves its output and its log on the schedd's host. \
            The schedd deletes them after some days, ten by default.",
    advice: "Fetch them with `condor_transfer_data CLUSTER`.",
    checks: &[Check::jobs(Scope::All, spooled_output)],
};

fn unreachable(context: Context<'_>) -> Option<Diagnosis> {
    let failures = &context.snapshot().queue.failures;
    let seen = failures.iter().map(|(schedd, failure)| {
        format!("asking {} failed: {failure}", schedd.as_deref().unwrap_or("the default schedd"))
    });
    let summary = "the schedd could not be asked, so these states come only from the log";
    (!failures.is_empty()).then(|| SCHEDD_UNREACHABLE.advised(summary).seen(seen))
}

fn stale(context: Context<'_>) -> Option<Diagnosis> {
    let (mut jobs, mut changes, mut stuck) = (Vec::<&Job>::new(), BTreeMap::<(State, State), u64>::new(), 0);
    for &job in context.jobs {
        let has_log = context.snapshot().log_of(job).is_some_and(|log| !log.is_missing());
        let logged = job.logged_state().filter(|_| has_log);
        // Every job waits so for a moment. A log that has just grown can be written.
        let has_just_grown =
            |log: &Log| (0..QueuedJob::LAG_SECONDS).contains(&(context.snapshot().now - log.written()));
        let is_stuck = !job.has_ended()
            && !context.snapshot().log_of(job).is_some_and(has_just_grown)
            && context.model.queued(job).is_some_and(QueuedJob::cannot_log_its_end);
        if let Some(logged) = logged {
            *changes.entry((logged, job.state)).or_default() += 1;
        }
        if logged.is_some() || is_stuck {
            jobs.push(job);
            stuck += u64::from(is_stuck);
        }
    }
    if jobs.is_empty() {
        return None;
    }
    let mut seen = Vec::new();
    for ((logged, real), jobs) in changes {
        seen.push(match logged {
            State::Unknown => format!("{}: not in the log, {real} at the schedd", count(jobs, "job")),
            _ => format!("{}: {logged} in the log, {real} at the schedd", count(jobs, "job")),
        });
    }
    if stuck > 0 {
        seen.push(format!("{}: ended, and kept in the queue until the end can be logged", count(stuck, "job")));
    }
    let summary =
        format!("the log is behind the schedd for {}; the schedd's states are shown", count(jobs.len(), "job"));
    let diagnosis = LOG_STALE.diagnosis(summary).seen(seen).about(&jobs);
    let is_never_logged = |job: &&Job| {
        let unlogged = [HoldCode::SUBMITTED_ON_HOLD, HoldCode::SPOOLING_INPUT];
        job.logged_state() == Some(State::Idle) && job.hold().is_some_and(|hold| hold.has_code(&unlogged))
    };
    let mut failing: Vec<&Log> = Vec::new();
    for log in jobs.iter().filter(|job| !is_never_logged(job)).filter_map(|job| context.snapshot().log_of(job)) {
        if failing.len() < MAX_FOLDERS && failing.iter().all(|known| known.path.parent() != log.path.parent()) {
            failing.push(log);
        }
    }
    let Some((first, others)) = failing.split_first() else { return Some(diagnosis.rated(Severity::Note)) };
    let fix = "The log has missed events, so condor_wait and DAGMan may wait for ever. Check the log's folder.";
    let mut diagnosis = diagnosis.about_log(first).look(fix, doctor_command(first, &[]));
    for log in others {
        diagnosis = diagnosis.look("A log in this folder is behind too.", doctor_command(log, &[]));
    }
    Some(diagnosis)
}

fn silent(context: Context<'_>) -> Option<Diagnosis> {
    let (model, snapshot) = (context.model, context.snapshot());
    let jobs: Vec<&Job> = context.jobs.iter().copied().filter(|job| model.is_silent(job)).collect();
    let (first, log) = (jobs.first()?, snapshot.log_of(jobs.first()?)?);
    let silence = duration(snapshot.age_of(log.last_event?, log));
    let summary =
        format!("{} shown as running may have ended: the log has no event for {silence}", count(jobs.len(), "job"));
    let diagnosis = LOG_SILENT.diagnosis(summary).uncertain().about(&jobs);
    let diagnosis = diagnosis.seen([format!("{}: the last change of {}", context.cite(first.at), first.id)]).look(
        "Ask the schedd whether the job is still in the queue.",
        context.command("condor_q", model.schedd_of(first), &[&first.id.to_string()]),
    );
    let is_a_copy = snapshot.now - log.written() < COPIED_SECONDS;
    Some(if is_a_copy { diagnosis.rated(Severity::Note) } else { diagnosis })
}

fn spooled_output(context: Context<'_>) -> Vec<Diagnosis> {
    let model = context.model;
    let by_cluster =
        context.groups(|job| model.ad_of(job)?.has_output_waiting.then(|| (model.schedd_of(job), job.id.cluster)));
    let diagnosis = |((schedd, cluster), jobs): ((Option<&str>, i32), Vec<&Job>)| {
        let summary = format!("{} ended, and the output is still with the schedd", count(jobs.len(), "spooled job"));
        // With a bare cluster it would also fetch the jobs that are still running.
        let constraint = format!("ClusterId == {cluster} && JobStatus == 4");
        let fetch = context.command("condor_transfer_data", schedd, &["-constraint", &constraint]);
        OUTPUT_SPOOLED.diagnosis(summary).about(&jobs).step(Step::run("Fetch the output and the log.", fetch))
    };
    by_cluster.into_iter().map(diagnosis).collect()
}
