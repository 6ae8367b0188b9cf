//! Jobs that still run, or run again and again, and will not finish as they are.

mod load;
pub(super) mod near_limit;
pub(super) mod restarts;
pub(super) mod stragglers;

use super::context::Context;
use super::needs::Needs;
use super::step::Step;
use crate::diagnose::context::show_command;
use crate::job::{Job, State};
use crate::model::Model;
pub(crate) use load::Load;
pub(crate) use stragglers::straggler_count;

/// The submit files of this many running jobs are read.
const MAX_READ: usize = 5000;

/// Whether the user's program is known to be running now.
pub(crate) fn is_running(job: &Job, model: &Model) -> bool {
    job.state == State::Running && job.phase.is_executing() && !model.is_silent(job) && !model.is_manager(job)
}

/// The length of its present run by our clock, which may be behind the log's.
fn seconds_so_far(job: &Job, model: &Model) -> u32 {
    let snapshot = model.snapshot();
    let ahead = snapshot.log_of(job).map_or(0, |log| snapshot.true_time(job.last_seen, log) - snapshot.now);
    job.attempt_seconds.saturating_sub(ahead.clamp(0, u32::MAX.into()) as u32)
}

/// A job's submit file has its item, and its time limit.
fn files_of_running(context: Context<'_>, needs: &mut Needs) {
    let running = context.jobs.iter().filter(|job| is_running(job, context.model));
    needs.commands.extend(running.take(MAX_READ).map(|job| job.this));
}

fn show_output(job: &Job, model: &Model) -> Step {
    let command = show_command(model, job).arg("--tail");
    Step::look("See what it printed last:", command)
}
