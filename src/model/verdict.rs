//! A workflow's progress, from its units and from what may still add to them.

use super::jobs::Jobs;
use super::outcome::Outcome;
use super::progress::Progress;
use super::workflow::{Unit, Workflow};
use crate::job::{FactoryState, HoldCode, Job};

/// DAGMan and a job factory can take this long to queue the next job once another has ended.
const SETTLE_SECONDS: u64 = 20;

pub(super) fn of_job(job: &Job) -> Progress {
    match job.hold() {
        _ if job.has_ended() => Progress::Succeeded,
        // This hold clears by itself.
        Some(hold) if hold.has_code(&[HoldCode::SPOOLING_INPUT]) => Progress::Pending,
        Some(_) => Progress::Blocked,
        None => Progress::Pending,
    }
}

/// A unit that waits adds nothing: it stands as whatever it waits for does.
fn of_outcome(outcome: Outcome) -> Progress {
    match outcome {
        Outcome::Succeeded | Outcome::Waiting => Progress::Succeeded,
        Outcome::Failed | Outcome::Removed | Outcome::Blocked => Progress::Failed,
        Outcome::Unknown => Progress::Unproven,
        Outcome::Held => Progress::Blocked,
        Outcome::Idle | Outcome::Running | Outcome::Suspended => Progress::Pending,
    }
}

fn of_unit(workflow: &Workflow, unit: &Unit, jobs: Jobs<'_>) -> Progress {
    let progress = of_outcome(unit.outcome);
    if unit.outcome.has_ended() {
        return progress;
    }
    workflow.latest_jobs_of(unit).iter().map(|&job| of_job(jobs.get(job))).fold(progress, Progress::and)
}

/// The progress of the selected units. `is_more_to_come` says that something may still give jobs to others.
pub(super) fn of_units(workflow: &Workflow, jobs: Jobs<'_>, is_more_to_come: bool) -> Progress {
    let of_each = workflow.selected_units().map(|unit| of_unit(workflow, unit, jobs));
    let progress = of_each.fold(Progress::Succeeded, Progress::and);
    if !is_more_to_come {
        return progress;
    }
    let has_just_ended = |job: &Job| job.has_ended() && jobs.snapshot.age(job) < SETTLE_SECONDS;
    let mut latest = workflow.units.iter().flat_map(|unit| workflow.latest_jobs_of(unit));
    if progress == Progress::Blocked && !latest.any(|&job| has_just_ended(jobs.get(job))) {
        Progress::Blocked
    } else {
        Progress::Pending
    }
}

/// Judges a workflow that nothing but its factories adds to.
pub(super) fn judge(workflow: &mut Workflow, jobs: Jobs<'_>) {
    let (jobless, count) = workflow.selected_jobless();
    let mut is_more_to_come = count > 0 && jobless == Outcome::Waiting;
    let mut of_the_rest = if count > 0 { of_outcome(jobless) } else { Progress::Succeeded };
    let mut is_paused = false;
    for &factory in &workflow.factories {
        match jobs.snapshot.ledger.factories()[factory].state {
            FactoryState::Making => is_more_to_come = true,
            FactoryState::Paused(_) => is_paused = true,
            FactoryState::Removed(_) | FactoryState::Died(_) => of_the_rest = of_the_rest.and(Progress::Failed),
            FactoryState::Complete { .. } => {}
        }
    }
    let has_failed = |unit: &Unit| of_outcome(unit.outcome) == Progress::Failed;
    workflow.has_failure = of_the_rest == Progress::Failed || workflow.selected_units().any(has_failed);
    if is_paused {
        of_the_rest = Progress::Blocked;
    }
    workflow.progress = of_units(workflow, jobs, is_more_to_come && !is_paused).and(of_the_rest);
}

/// The progress of a job that is no unit's.
pub(super) fn of_lone_job(job: &Job) -> Progress {
    of_outcome(Outcome::of(job.state)).and(of_job(job))
}
