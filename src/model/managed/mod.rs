//! Managed workflows: a unit is a manager's task or worker, and only the manager can say that the work is done.

mod members;

use std::path::PathBuf;

use rustc_hash::FxHashMap;

pub(crate) use self::members::{Candidate, candidates};
use super::jobs::Jobs;
use super::outcome::Outcome;
use super::progress::Progress;
use super::verdict;
use super::work::Model;
use super::workflow::{Kind, Label, Workflow};
use crate::job::{Job, JobRef, State};
use crate::manager::{JobRole, Manager, NewRun, RunState};
use crate::snapshot::{Interest, ManagedJob, ManagedRuns};

/// A job, with all that is known of it as a manager's.
#[derive(Clone, Copy)]
pub(crate) struct Managed<'a> {
    pub manager: &'static Manager,
    pub runs: &'a ManagedRuns,
    pub facts: &'a ManagedJob,
    pub interest: Interest,
    job: &'a Job,
}

impl Model {
    pub fn managed<'a>(&'a self, job: &'a Job) -> Option<Managed<'a>> {
        // Most folders have no manager, and this is asked of every job.
        self.snapshot().managed.runs.first()?;
        let (workflow, unit) = self.place_of(job)?;
        let Kind::Managed { index, manager } = workflow.kind else { return None };
        let runs = &self.snapshot().managed.runs[index];
        let facts = runs.jobs.get(&job.key())?;
        let interest = if unit.is_none_or(|unit| !workflow.latest_jobs_of(unit).contains(&job.this)) {
            Interest::Replaced
        } else if job.state == State::Held && !manager.waits_for_held {
            Interest::GaveUp
        } else {
            facts.interest
        };
        Some(Managed { manager, runs, facts, interest, job })
    }

    /// Whether it is still in the queue, though its manager has replaced it.
    pub fn is_left_behind(&self, job: &Job) -> bool {
        !job.has_ended() && self.managed(job).is_some_and(|managed| managed.interest == Interest::Replaced)
    }
}

impl Managed<'_> {
    /// Absolute.
    pub fn stderr(&self) -> Option<PathBuf> {
        self.manager.stderr.path(self.facts.log.as_ref()?, self.job.id, &self.facts.name)
    }
}

type Member<'a> = (&'a Job, &'a ManagedJob);

/// `free` has the jobs that no other workflow has.
pub(super) fn workflows<'a>(jobs: Jobs<'a>, free: impl Iterator<Item = &'a Job>) -> Vec<Workflow> {
    let all_runs = &jobs.snapshot.managed.runs;
    if all_runs.is_empty() {
        return Vec::new();
    }
    let mut owners = FxHashMap::default();
    for (index, runs) in all_runs.iter().enumerate() {
        owners.extend(runs.jobs.iter().map(|(key, facts)| (key, (index, facts))));
    }
    let mut members: Vec<Vec<Member<'_>>> = vec![Vec::new(); all_runs.len()];
    for job in free {
        if let Some(&(index, facts)) = owners.get(&job.key()) {
            members[index].push((job, facts));
        }
    }
    let with_jobs = members.into_iter().enumerate().filter(|(_, members)| !members.is_empty());
    with_jobs.map(|(index, members)| workflow(index, members, jobs)).collect()
}

fn workflow(index: usize, mut members: Vec<Member<'_>>, jobs: Jobs<'_>) -> Workflow {
    let runs = &jobs.snapshot.managed.runs[index];
    let mut workflow = Workflow::new(Kind::Managed { index, manager: runs.manager }, None);
    members.sort_by_key(|(job, _)| (job.first_seen, job.id));
    let (earlier, latest) = members.split_at(start_of_latest_run(&members, runs.manager.new_run));
    let (ended, live): (Vec<Member<'_>>, Vec<Member<'_>>) = earlier.iter().partition(|(job, _)| job.has_ended());
    workflow.other_jobs.extend(ended.iter().map(|(job, _)| job.this));

    for tries in tasks(live.iter().chain(latest).copied()) {
        let Some((&(job, facts), earlier)) = tries.split_last() else { continue };
        let mut refs: Vec<JobRef> = earlier.iter().map(|(job, _)| job.this).collect();
        let is_abandoned = job.state != State::Succeeded && (job.has_ended() || facts.interest == Interest::GaveUp);
        match runs.state {
            // It has finished without that task, or has run it on this machine.
            RunState::Finished if is_abandoned && runs.manager.jobs == JobRole::Tasks => {
                workflow.other_jobs.extend(refs.into_iter().chain([job.this]));
            }
            // The new run has not come to that task yet.
            RunState::Running if is_abandoned && facts.is_of_an_earlier_run => {
                refs.push(job.this);
                workflow.push(Label::Proc, Outcome::Waiting, &refs, &[]);
            }
            _ => workflow.push(Label::Proc, Outcome::of(job.state), &refs, &[job.this]),
        }
    }
    judge(&mut workflow, runs, &members, jobs);
    workflow
}

/// The place of the latest run's first job, for a manager that keeps no record of its runs.
fn start_of_latest_run(members: &[Member<'_>], sign: Option<NewRun>) -> usize {
    let number = |(_, facts): &Member<'_>| facts.name.number.as_ref()?.parse::<u64>().ok();
    let mut start = 0;
    let mut last_end = i64::MIN;
    for (place, pair) in members.windows(2).enumerate() {
        let (before, job) = (pair[0].0, pair[1].0);
        last_end = last_end.max(if before.has_ended() { before.last_seen } else { i64::MAX });
        let is_new = match sign {
            Some(NewRun::Pause) => job.first_seen > last_end,
            Some(NewRun::Number) => number(&pair[0]).zip(number(&pair[1])).is_some_and(|(old, new)| new <= old),
            None => false,
        };
        if is_new {
            start = place + 1;
        }
    }
    start
}

/// The tries of each task, oldest first. A manager's number for a task is used only where a name is not known.
fn tasks<'a>(members: impl Iterator<Item = Member<'a>>) -> Vec<Vec<Member<'a>>> {
    let mut tasks: Vec<Vec<Member<'a>>> = Vec::new();
    let mut by_name = FxHashMap::default();
    let mut by_number = FxHashMap::<_, usize>::default();
    for (job, facts) in members {
        let name = facts.name.task.as_ref().map(|task| (&facts.name.group, task));
        let number = facts.name.group.as_ref().zip(facts.name.number.as_ref());
        let has_no_name = |place: &usize| tasks[*place].iter().all(|(_, facts)| facts.name.task.is_none());
        let numbered = number.and_then(|number| by_number.get(&number).copied());
        let place = match name {
            Some(name) => by_name.get(&name).copied().or(numbered.filter(has_no_name)),
            None => numbered,
        };
        let place = place.unwrap_or(tasks.len());
        if place == tasks.len() {
            tasks.push(Vec::new());
        }
        tasks[place].push((job, facts));
        by_name.extend(name.map(|name| (name, place)));
        by_number.extend(number.map(|number| (number, place)));
    }
    tasks
}

fn judge(workflow: &mut Workflow, runs: &ManagedRuns, members: &[Member<'_>], jobs: Jobs<'_>) {
    let (snapshot, manager) = (jobs.snapshot, runs.manager);
    let is_recent = |job: &Job| snapshot.age(job) < manager.quiet_seconds;
    let may_go_on = match runs.state {
        RunState::Running => true,
        RunState::Unknown => members.iter().any(|(job, _)| job.has_ended() && is_recent(job)),
        RunState::Finished | RunState::Stopped { .. } => false,
    };
    let latest = || workflow.units.iter().flat_map(|unit| workflow.latest_jobs_of(unit)).map(|&job| jobs.get(job));
    let has_failed = |job: &Job| match job.state {
        State::Removed => manager.jobs == JobRole::Tasks || job.hold().is_some(),
        state => state == State::Failed,
    };
    // A failure is final once the manager has had time to submit a retry.
    let has_failure = latest().any(|job| has_failed(job) && !(may_go_on && is_recent(job)));
    let is_stopped = matches!(runs.state, RunState::Stopped { .. });
    let of_units = verdict::of_units(workflow, jobs, may_go_on);
    let is_live = matches!(of_units, Progress::Pending | Progress::Blocked);
    workflow.progress = match runs.state {
        _ if is_live => of_units,
        RunState::Finished => Progress::Succeeded,
        _ if has_failure || is_stopped => Progress::Failed,
        _ => Progress::Unproven,
    };
    workflow.has_failure = runs.state != RunState::Finished && (has_failure || is_stopped);
    workflow.is_total_known = !(may_go_on || (is_live && runs.state == RunState::Unknown));
}
