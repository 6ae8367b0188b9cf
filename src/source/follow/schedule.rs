//! When each file is polled next, and the polls that run in the background.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;

use super::files::FileId;
use super::pace::{self, ACTIVE_INTERVAL};
use super::poll::{Poll, PollResult};
use crate::os::{IoPool, Reply};
use crate::source::control::BRIEF_PATIENCE;

const MAX_RUNNING: usize = 48;

#[derive(Clone, Copy, PartialEq)]
enum State {
    Due(Instant),
    Running,
    /// The file changed while its poll ran, so another is due at once.
    Woken,
    Stalled,
    /// No poll is planned.
    Idle,
}

struct Timer {
    state: State,
    interval: Duration,
}

pub(super) struct Schedule {
    timers: FxHashMap<FileId, Timer>,
    queue: BTreeSet<(Instant, FileId)>,
    /// Polls that have stalled are not counted.
    running: usize,
    pool: IoPool<PollResult>,
}

impl Schedule {
    pub fn new() -> Self {
        Self { timers: FxHashMap::default(), queue: BTreeSet::new(), running: 0, pool: IoPool::new(BRIEF_PATIENCE) }
    }

    /// A function with which another thread can end a wait in [`next_reply`](Self::next_reply).
    pub fn interrupter(&self) -> impl Fn() + Send + use<> {
        self.pool.interrupter()
    }

    /// The time between the file's last two polls.
    pub fn interval(&self, id: FileId) -> Duration {
        self.timers.get(&id).map_or(Duration::ZERO, |timer| timer.interval)
    }

    /// Plans a file's next poll.
    pub fn plan(&mut self, id: FileId, interval: Duration) {
        let wait = if self.interval(id) <= ACTIVE_INTERVAL { pace::staggered(interval, id) } else { interval };
        self.set_state(id, State::Due(Instant::now() + wait)).interval = interval;
    }

    /// Has a file polled as soon as can be.
    pub fn wake(&mut self, id: FileId) {
        let state = match self.timers.get(&id).map(|timer| timer.state) {
            Some(State::Due(_)) => State::Due(Instant::now()),
            Some(State::Running) => State::Woken,
            _ => return,
        };
        self.set_state(id, state).interval = Duration::ZERO;
    }

    pub fn is_woken(&self, id: FileId) -> bool {
        self.timers.get(&id).is_some_and(|timer| timer.state == State::Woken)
    }

    pub fn remove(&mut self, id: FileId) {
        self.set_state(id, State::Idle);
        self.timers.remove(&id);
    }

    pub fn is_running(&self) -> bool {
        self.running > 0
    }

    /// When [`take_due`](Self::take_due) will next give a file.
    pub fn next_due(&self) -> Option<Instant> {
        if self.running < MAX_RUNNING { self.queue.first().map(|&(due, _)| due) } else { None }
    }

    pub fn take_due(&mut self) -> Option<FileId> {
        if self.next_due()? > Instant::now() {
            return None;
        }
        let &(_, id) = self.queue.first()?;
        self.set_state(id, State::Idle);
        Some(id)
    }

    /// Takes every file that has a poll planned, in the order found.
    pub fn take_all(&mut self) -> Vec<FileId> {
        let mut ids: Vec<FileId> = self.queue.iter().map(|&(_, id)| id).collect();
        ids.sort_unstable();
        for &id in &ids {
            self.set_state(id, State::Idle).interval = Duration::ZERO;
        }
        ids
    }

    pub fn start(&mut self, id: FileId, poll: Poll) {
        self.set_state(id, State::Running);
        self.pool.start(id, &poll.input.path.clone(), move || poll.run());
    }

    /// After `Done`, the caller must [`plan`](Self::plan) or [`remove`](Self::remove) that file.
    pub fn next_reply(&mut self, timeout: Duration) -> Option<Reply<PollResult>> {
        let reply = self.pool.next(timeout)?;
        if let Reply::Stalled(id) = reply
            && self.timers.contains_key(&id)
        {
            self.set_state(id, State::Stalled);
        }
        Some(reply)
    }

    fn set_state(&mut self, id: FileId, state: State) -> &mut Timer {
        let timer = self.timers.entry(id).or_insert(Timer { state: State::Idle, interval: Duration::ZERO });
        match std::mem::replace(&mut timer.state, state) {
            State::Due(due) => drop(self.queue.remove(&(due, id))),
            State::Running | State::Woken => self.running -= 1,
            State::Stalled | State::Idle => {}
        }
        match state {
            State::Due(due) => drop(self.queue.insert((due, id))),
            State::Running | State::Woken => self.running += 1,
            State::Stalled | State::Idle => {}
        }
        timer
    }
}
