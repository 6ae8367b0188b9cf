//! What only a manager's own files show: jobs that it has replaced, and how its run stands.

use super::{removal, resume};
use crate::diagnose::context::{Context, Focus};
use crate::diagnose::diagnosis::Diagnosis;
use crate::diagnose::finding::Severity;
use crate::diagnose::registry::RuleId;
use crate::diagnose::rule::{Check, Rule, Scope};
use crate::diagnose::step::Step;
use crate::diagnose::target::Target;
use crate::diagnose::wording::{count, duration, quoted};
use crate::job::{Job, State};
use crate::manager::{JobRole, RunState};
use crate::model::{Kind, Model, Outcome, Progress, Workflow};
use crate::snapshot::ManagedRuns;

const MOST_JOBS_SHOWN: usize = 3;
/// A manager that has its lock, and has done nothing for this long, may have been killed.
const QUIET_SECONDS: u64 = 600;

pub(crate) const LEFT_BEHIND: Rule = Rule {
    id: RuleId::LeftBehind,
    severity: Severity::Warning,
    title: "a job is still in the queue, though its manager has replaced it",
    about: "Snakemake and law give up on a held job and submit its task again, but do not remove the old job. If \
            you release it, the task can run twice at once, and write to the same output.",
    advice: "Remove the old job. Do not release it.",
    checks: &[Check::jobs(Scope::Holds, left_behind)],
};

pub(crate) const RUN_UNFINISHED: Rule = Rule {
    id: RuleId::RunUnfinished,
    severity: Severity::Error,
    title: "a manager stopped before its work was done, though no job failed",
    about: "A step that runs on the login node failed, an input or an output is missing, or someone stopped the \
            manager. The finding quotes the manager's own error.",
    advice: "Fix that error, and start the manager again.",
    checks: &[Check::jobs(Scope::All, |context| of_each_workflow(context, unfinished))],
};

pub(crate) const MANAGED_JOBS: Rule = Rule {
    id: RuleId::ManagedJobs,
    severity: Severity::Note,
    title: "a manager submitted the jobs, so they do not show the whole result",
    about: "A manager such as Snakemake or Dask can submit more jobs at any time, and its workers succeed or fail \
            apart from your program. `htlog wait` exits 0 only if the manager's own files say that it has finished.",
    advice: "See the output of the manager, or of your program.",
    checks: &[Check::jobs(Scope::All, |context| of_each_workflow(context, limits))],
};

fn left_behind(context: Context<'_>) -> Vec<Diagnosis> {
    let model = context.model;
    let groups = context.groups(|job| {
        let managed = model.managed(job).filter(|_| model.is_left_behind(job))?;
        Some((&managed.manager.title, model.schedd_of(job)))
    });
    let diagnosis = |((title, _), jobs): (&(&String, _), &Vec<&Job>)| {
        let (verb, them) = if jobs.len() > 1 { ("are", "them") } else { ("is", "it") };
        let summary =
            format!("{} {verb} still in the queue, but {title} no longer needs {them}", count(jobs.len(), "job"));
        let seen = jobs.iter().take(MOST_JOBS_SHOWN).flat_map(|job| replacement(context, job));
        let diagnosis = LEFT_BEHIND.diagnosis(summary).about(jobs).seen(seen);
        let start = format!("Do not let {them} run: a task could run twice, and write to the same output. Remove");
        diagnosis.step(removal(&Target { model, jobs }, start))
    };
    groups.iter().map(diagnosis).collect()
}

fn replacement(context: Context<'_>, job: &Job) -> Vec<String> {
    let model = context.model;
    let latest = model.place_of(job).and_then(|(workflow, unit)| workflow.latest_jobs_of(unit?).last());
    let task = model.task_of(job).map_or("its task".into(), |task| format!("task \"{task}\""));
    let mut lines = vec![match latest.map(|&latest| model.job(latest)) {
        Some(latest) => format!("{} replaced {} for {task} (now {})", latest.id, job.id, latest.state),
        None => format!("the run that submitted {} has ended, and a later run has started", job.id),
    }];
    lines.extend(job.hold().map(|hold| format!("{}: {}", context.cite(hold.at), quoted(&hold.text))));
    lines
}

fn of_each_workflow(
    context: Context<'_>,
    check: fn(&Model, &Workflow, &ManagedRuns) -> Option<Diagnosis>,
) -> Vec<Diagnosis> {
    let model = context.model;
    let diagnosis = |workflow: &Workflow| {
        let Kind::Managed { index, manager } = workflow.kind else { return None };
        Some(check(model, workflow, &model.snapshot().managed.runs[index])?.fact("manager", &manager.name))
    };
    let whole = model.workflows().filter(|workflow| workflow.is_whole && context.focus == Focus::AllLogs);
    whole.filter_map(diagnosis).collect()
}

fn unfinished(_: &Model, workflow: &Workflow, runs: &ManagedRuns) -> Option<Diagnosis> {
    let RunState::Stopped { evidence } = &runs.state else { return None };
    let tally = workflow.tally();
    if tally.get(Outcome::Failed) + tally.get(Outcome::Held) > 0 {
        return None;
    }
    let diagnosis = RUN_UNFINISHED.diagnosis(format!("the run of {} stopped with work left to do", runs.manager.title));
    Some(diagnosis.seen([quoted(evidence)]).step(resume(runs.manager, "When the cause is fixed,")))
}

/// What the jobs can't tell about the work, and how to learn more.
fn limits(model: &Model, workflow: &Workflow, runs: &ManagedRuns) -> Option<Diagnosis> {
    let (manager, title) = (runs.manager, &runs.manager.title);
    let jobs = || workflow.units.iter().flat_map(|unit| workflow.jobs_of(unit)).map(|&job| model.job(job));
    let earlier = workflow.other_jobs.iter().map(|&job| model.job(job));
    let failed_earlier = earlier.filter(|job| job.state == State::Failed || job.hold().is_some()).count();
    let how_to_log = manager.advice.log.as_ref().filter(|_| jobs().any(|job| has_no_log(model, job)));
    let quiet = quiet_seconds(model, jobs(), runs).filter(|&seconds| seconds >= QUIET_SECONDS);

    let mut diagnosis = match (&runs.state, quiet) {
        (RunState::Running, Some(seconds)) => MANAGED_JOBS
            .diagnosis(format!("the lock of {title} is there, but it has had no job for {}", duration(seconds)))
            .seen(["it may be running a step on the login node".into()])
            .step(manager.advice.unlock.as_ref().map(Step::manual)),
        _ if manager.jobs == JobRole::Workers && runs.state != RunState::Finished => MANAGED_JOBS
            .diagnosis(format!("these jobs are workers of {title}, so they do not show whether your program succeeded"))
            .seen(
                (workflow.tally().get(Outcome::Removed) > 0)
                    .then(|| format!("{title} removes its workers at a normal end")),
            ),
        _ if workflow.progress == Progress::Unproven => MANAGED_JOBS
            .diagnosis(format!("no task is left to run, but htlog found no record that {title} has finished")),
        _ if how_to_log.is_some() => MANAGED_JOBS.diagnosis(format!("these jobs of {title} have no event log")),
        _ if failed_earlier > 0 => MANAGED_JOBS.diagnosis(format!("only the latest run of {title} is counted")),
        _ => return None,
    };
    if failed_earlier > 0 {
        diagnosis
            .evidence
            .push(format!("{} failed in earlier runs; `htlog jobs` lists all", count(failed_earlier, "job")));
    }
    if let Some(advice) = how_to_log {
        diagnosis = diagnosis.seen(["with no event log, only the jobs that are still in the queue are known".into()]);
        diagnosis = diagnosis.manual(format!("Turn on the log for next time. {advice}"));
    }
    Some(diagnosis)
}

fn has_no_log(model: &Model, job: &Job) -> bool {
    model.ad_of(job).is_some_and(|ad| ad.logs.is_empty())
}

/// `None` while a job is in the queue.
fn quiet_seconds<'m>(model: &Model, mut jobs: impl Iterator<Item = &'m Job>, runs: &ManagedRuns) -> Option<u64> {
    let snapshot = model.snapshot();
    let of_record = runs.written.map_or(u64::MAX, |written| (snapshot.now - written).max(0).unsigned_abs());
    jobs.try_fold(of_record, |quiet, job| job.has_ended().then(|| quiet.min(snapshot.age(job))))
}
