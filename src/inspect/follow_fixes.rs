//! `fix --follow`: a round of planning and acting each time that the logs give a reason.

use std::time::{Duration, Instant};

use rustc_hash::FxHashSet;

use super::fixer::Fixer;
use super::inspection::Inspection;
use super::pace::Pace;
use super::watcher::Watcher;
use crate::collect::{AskQueue, Options};
use crate::diagnose::running::straggler_count;
use crate::fix::FixPlan;
use crate::job::{JobKey, State};
use crate::model::{Model, Progress};
use crate::results::WaitOutcome;

/// Events come in bursts, and the queue has a change a moment after the log.
const SETTLING: Duration = Duration::from_secs(2);
/// The least time between two rounds, and that as a multiple of what the last one took.
const SHORTEST_GAP: Duration = Duration::from_secs(5);
const GAP_IN_COSTS: u32 = 5;
/// Where the logs can't tell when to look: the schedd is down, a command failed, or a cause may go away.
const POLLING: Duration = Duration::from_secs(60);
/// A log may also be silent because it can't be written.
const HEARTBEAT: Duration = Duration::from_secs(900);
/// After this many rounds in a row with a command that failed, the work is taken as it stands.
const MAX_FAILED_ROUNDS: u32 = 10;

/// What the logs say that can call for an action.
struct Troubles {
    progress: Progress,
    /// The held and the failed jobs, each with the time of its last event.
    jobs: FxHashSet<(JobKey, i64)>,
    stragglers: usize,
}

impl Troubles {
    fn of(inspection: &Inspection) -> Self {
        let model = &inspection.model;
        let stopped = model.notable_jobs().filter(|job| matches!(job.state, State::Held | State::Failed));
        let jobs = stopped.map(|job| (job.key(), job.last_seen)).collect();
        Self { progress: model.progress(), jobs, stragglers: straggler_count(model) }
    }
}

fn held_jobs(model: &Model) -> usize {
    model.notable_jobs().filter(|job| job.state == State::Held).count()
}

impl Fixer {
    /// Goes on until nothing more can happen. `on_round` gets each plan once it has been carried out.
    pub(crate) fn follow(
        &mut self,
        timeout: Option<Duration>,
        mut on_round: impl FnMut(&FixPlan),
    ) -> (WaitOutcome, Inspection, FixPlan) {
        self.options.follows = true;
        let deadline = timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        let quiet = Options { ask: AskQueue::Never, users: None, reruns: false, errors: false, ..self.read.clone() };
        let mut watcher = Watcher::with(&self.paths, quiet);
        let mut failed_rounds = 0;
        loop {
            watcher.poll(Duration::ZERO);
            let (started, known) = (Instant::now(), Troubles::of(watcher.inspection()));
            let (inspection, mut plan) = self.inspect_and_plan();
            let is_late = deadline.is_some_and(|deadline| started >= deadline) || self.read.control.is_stopped();
            if is_late {
                plan.actions.clear();
            }
            self.carry_out(&mut plan);
            on_round(&plan);

            let model = &inspection.model;
            let has_failed = plan.actions.iter().any(|action| action.error.is_some());
            failed_rounds = if has_failed { failed_rounds + 1 } else { 0 };
            // Work that has succeeded needs no schedd.
            let is_unanswered = !model.snapshot().queue.failures.is_empty() && model.progress() != Progress::Succeeded;
            let has_acted = !plan.actions.is_empty() && failed_rounds < MAX_FAILED_ROUNDS;
            let has_more = has_acted || plan.due_in.is_some() || is_unanswered;
            if let Some(outcome) = WaitOutcome::of(model.progress()).filter(|_| !has_more) {
                return (outcome, inspection, plan);
            }
            if is_late {
                return (WaitOutcome::TimedOut, inspection, plan);
            }

            let is_blind = self.read.users.is_some() || model.snapshot().logs.iter().any(|log| !log.is_read());
            let may_clear = !plan.left_alone.is_empty() && held_jobs(model) > 0;
            let is_log_done = known.progress != Progress::Pending;
            let mut pause = if has_failed || is_unanswered || is_blind || is_log_done { POLLING } else { HEARTBEAT };
            if (has_acted && !has_failed && is_log_done) || held_jobs(model) < held_jobs(&watcher.inspection().model) {
                pause = SHORTEST_GAP * 2;
            } else if may_clear {
                pause = pause.min(POLLING * 5);
            }
            pause = pause.min(plan.due_in.map_or(pause, Duration::from_secs));
            let earliest = Instant::now() + SHORTEST_GAP.max(started.elapsed() * GAP_IN_COSTS).min(POLLING);
            let earliest = if is_unanswered || has_failed { earliest + SHORTEST_GAP * 2 } else { earliest };
            wait_for_a_reason(&mut watcher, &known, earliest, Instant::now() + pause, deadline);
        }
    }
}

/// Until `latest`, or a new trouble. It never returns before `earliest`, unless the deadline comes.
fn wait_for_a_reason(
    watcher: &mut Watcher,
    known: &Troubles,
    earliest: Instant,
    latest: Instant,
    deadline: Option<Instant>,
) {
    let mut due = latest.max(earliest);
    let mut pace = Pace::new();
    while Instant::now() < deadline.map_or(due, |deadline| deadline.min(due)) && !watcher.is_stopped() {
        let is_news = |watcher: &mut Watcher| {
            let now = Troubles::of(watcher.inspection());
            let is_over = now.progress != Progress::Pending && now.progress != known.progress;
            is_over || now.stragglers > known.stragglers || !now.jobs.is_subset(&known.jobs)
        };
        if pace.poll(watcher, Duration::from_millis(200), is_news) == Some(true) {
            due = due.min(earliest.max(Instant::now() + SETTLING));
        }
    }
}
