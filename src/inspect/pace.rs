//! Spaces out work on changes, so that it takes no more than a twentieth of the time.

use std::time::{Duration, Instant};

use super::watcher::Watcher;

const LONGEST_REST: Duration = Duration::from_secs(2);
const LONG_LAG: Duration = Duration::from_secs(3);

pub(crate) struct Pace {
    next: Instant,
    /// Whether there is a change that the work has not seen.
    pub is_owed: bool,
    /// How long it took to read the last news, if that is long enough to tell the user.
    pub lag: Option<Duration>,
}

impl Pace {
    pub fn new() -> Self {
        Self { next: Instant::now(), is_owed: true, lag: None }
    }

    /// Polls, and runs `work` if there is a change that it has not seen, and it is time.
    pub fn poll<T>(
        &mut self,
        watcher: &mut Watcher,
        timeout: Duration,
        work: impl FnOnce(&mut Watcher) -> T,
    ) -> Option<T> {
        let rest = self.next.saturating_duration_since(Instant::now());
        if !rest.is_zero() {
            // Polling would derive the model for each change, only for the next change to replace it.
            std::thread::sleep(rest.min(timeout));
            return None;
        }
        let polled = Instant::now();
        self.is_owed |= watcher.poll(if self.is_owed { Duration::ZERO } else { timeout });
        if !self.is_owed {
            return None;
        }
        self.lag = Some(polled.elapsed()).filter(|&lag| lag >= LONG_LAG + timeout);
        let started = Instant::now();
        let result = work(watcher);
        let cost = started.elapsed() + watcher.cost_of_update();
        (self.is_owed, self.next) = (false, started + (cost * 20).min(LONGEST_REST));
        Some(result)
    }
}
