//! Waiting until nothing more can happen.

use std::time::{Duration, Instant};

use super::inspection::Inspection;
use super::pace::Pace;
use super::watcher::Watcher;
use crate::model::Progress;
use crate::results::{WaitOutcome, Waited};

const LONGEST_POLL: Duration = Duration::from_millis(200);

/// When to stop waiting early.
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct WaitRules {
    pub(crate) timeout: Option<Duration>,
    pub(crate) fail_fast: bool,
    pub(crate) hold_grace: Duration,
}

impl WaitRules {
    /// Gives up after this long.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }

    /// Stops at the first unit that has failed for good.
    pub fn fail_fast(self, fail_fast: bool) -> Self {
        Self { fail_fast, ..self }
    }

    /// Gives holds this long to be released before they count as blocking.
    pub fn hold_grace(self, hold_grace: Duration) -> Self {
        Self { hold_grace, ..self }
    }

    fn progress(&self, inspection: &Inspection) -> Progress {
        let is_sure = !inspection.model.snapshot().queue.is_question_open;
        if self.fail_fast && is_sure && inspection.model.has_failure() {
            Progress::Failed
        } else {
            inspection.progress()
        }
    }
}

impl Watcher {
    /// Polls until nothing more can happen, or until `rules` or the stop flag end the wait.
    pub fn wait(&mut self, rules: WaitRules) -> Waited<'_> {
        self.poll(Duration::ZERO);
        let outcome = self.wait_with_callback(rules, |_| {});
        Waited::of(&self.inspection().model, outcome)
    }

    /// `on_change` is called at each change after which the wait goes on.
    pub(crate) fn wait_with_callback(
        &mut self,
        rules: WaitRules,
        mut on_change: impl FnMut(&mut Watcher),
    ) -> WaitOutcome {
        let started = Instant::now();
        let (mut pace, mut blocked_since) = (Pace::new(), None);
        let mut progress = Progress::Pending;
        loop {
            let left = rules.timeout.map_or(Duration::MAX, |timeout| timeout.saturating_sub(started.elapsed()));
            pace.poll(self, left.min(LONGEST_POLL), |watcher| {
                let inspection = watcher.inspection();
                progress = rules.progress(inspection);
                let goes_on = match progress {
                    Progress::Pending => !inspection.model.snapshot().queue.is_question_open,
                    Progress::Blocked => !rules.hold_grace.is_zero(),
                    _ => false,
                };
                if goes_on {
                    on_change(watcher);
                }
            });
            // A question that is open says nothing new of the holds, so their time runs on.
            if progress == Progress::Blocked {
                blocked_since.get_or_insert_with(Instant::now);
            } else if !self.inspection().model.snapshot().queue.is_question_open {
                blocked_since = None;
            }
            let is_grace_over = blocked_since.is_some_and(|since: Instant| since.elapsed() >= rules.hold_grace);
            if progress != Progress::Pending && (progress != Progress::Blocked || is_grace_over) {
                self.confirm();
                let mut confirmed = rules.progress(self.inspection());
                // The jobs' files have changed the verdict, and the new one needs the same proof.
                if confirmed != progress && matches!(confirmed, Progress::Succeeded | Progress::Failed) {
                    progress = confirmed;
                    self.confirm();
                    confirmed = rules.progress(self.inspection());
                }
                if let Some(outcome) = WaitOutcome::of(confirmed).filter(|_| confirmed == progress) {
                    return outcome;
                }
                (progress, pace) = (confirmed, Pace::new());
            }
            if left.is_zero() || self.is_stopped() || (self.is_exhausted() && !pace.is_owed) {
                self.read_files();
                return WaitOutcome::TimedOut;
            }
        }
    }
}
