//! The state machine of one job.

use super::name::Names;
use super::step::{Change, Interruption, Step};
use super::{Exit, Job, Notice, Phase, Position, Resources, State, Trouble};
use crate::event::JobId;

/// Memory must grow with jobs and not with events, so a job remembers only so many.
const MAX_BAD_ATTEMPTS: usize = 100;
/// HTCondor's hold code for `condor_hold`.
const USER_REQUEST: i32 = 1;

impl Job {
    pub(super) fn unseen(id: JobId, source: u32, index: u32, time: i64) -> Self {
        Self {
            id,
            state: State::Unknown,
            phase: Phase::Unseen,
            exit: None,
            post: None,
            source,
            at: Position { log: source, line: 0 },
            original: index,
            is_copy: false,
            superseded: false,
            saw_submit: false,
            attempts: 0,
            events: 0,
            first_seen: time,
            last_seen: time,
            spent: [0; Phase::TIMED],
            attempt_seconds: 0,
            host: None,
            schedd: None,
            node: None,
            batch: None,
            note: None,
            peak_memory_mb: 0,
            slot_memory_mb: 0,
            slot_disk_kb: 0,
            resources: None,
            trouble: None,
        }
    }

    pub(super) fn trouble_mut(&mut self) -> &mut Trouble {
        self.trouble.get_or_insert_default()
    }

    pub(super) fn apply(&mut self, Step { time, at, change, .. }: Step<'_>, names: &mut Names) {
        self.events = self.events.saturating_add(1);
        if let Change::Interrupted(interruption) = &change
            && let Some(notice) = &interruption.notice
            && notice.text.contains("Unable to log")
        {
            self.trouble_mut().write_failure = Some(notice.clone());
        }
        // The first ending stands, unless it didn't say how the job ended.
        if self.has_ended() && !(self.state == State::Unknown && matches!(change, Change::Ended { .. })) {
            return;
        }
        if self.phase.is_executing() && matches!(change, Change::Started { .. } | Change::FetchingInput) {
            // The shadow died without a word, some time after the last event.
            self.interrupt(Interruption::default());
            self.phase = Phase::Queued;
        }
        self.advance_to(time);
        match change {
            Change::Submitted { schedd, note, labels } => {
                self.saw_submit = true;
                self.schedd = schedd.map(|host| names.get(&host));
                self.note = note;
                if let Some(labels) = labels {
                    self.node = labels.node.map(|node| names.get(&node));
                    self.batch = labels.batch.map(|batch| names.get(&batch));
                }
                self.enter(Phase::Queued, at);
            }
            Change::FetchingInput => {
                self.host = None;
                self.enter(Phase::Input, at);
            }
            Change::Started { host, memory_mb, disk_kb } => {
                self.attempts = self.attempts.saturating_add(1);
                self.attempt_seconds = 0;
                self.host = host.map(|host| names.get(&host));
                (self.slot_memory_mb, self.slot_disk_kb) = (memory_mb, disk_kb);
                self.enter(Phase::Running, at);
            }
            Change::Resumed => self.enter(Phase::Running, at),
            Change::Suspended => self.enter(Phase::Suspended, at),
            // A held job's output can still be on its way back.
            Change::SendingOutput if self.phase != Phase::Held => self.enter(Phase::Output, at),
            Change::Memory(megabytes) => self.peak_memory_mb = self.peak_memory_mb.max(megabytes),
            Change::Error { notice, host } => {
                self.host = self.host.take().or_else(|| host.map(|host| names.get(&host)));
                self.note_setback(*notice);
            }
            Change::Interrupted(interruption) => {
                self.interrupt(*interruption);
                self.enter(Phase::Queued, at);
            }
            Change::Held(notice) => self.hold_for(*notice),
            Change::Released => self.enter(Phase::Queued, at),
            Change::Ended { exit, resources } => {
                resources.into_iter().for_each(|resources| self.account(*resources));
                self.exit = exit;
                self.end(Exit::state(exit), at);
            }
            Change::Removed(notice) => {
                self.withdraw_host_blame();
                self.trouble_mut().removal = Some(*notice);
                self.end(State::Removed, at);
            }
            Change::Skipped { node } => {
                self.node = node.map(|node| names.get(&node));
                self.end(State::Succeeded, at);
            }
            Change::Batch(batch) => self.batch = batch.map(|batch| names.get(&batch)),
            _ => {}
        }
    }

    /// Charges the time since the last event to the current phase. A step back costs nothing.
    fn advance_to(&mut self, time: i64) {
        let seconds = time.saturating_sub(self.last_seen).clamp(0, u32::MAX.into()) as u32;
        self.last_seen = time;
        if let Some(spent) = self.spent.get_mut(self.phase as usize) {
            *spent = spent.saturating_add(seconds);
        }
        if self.phase.is_executing() {
            self.attempt_seconds = self.attempt_seconds.saturating_add(seconds);
        }
    }

    fn enter(&mut self, phase: Phase, at: Position) {
        if let Some(trouble) = &mut self.trouble {
            trouble.logged_state = None;
            if phase != Phase::Held {
                trouble.hold = None;
            }
            if self.phase == Phase::Held || (phase.is_on_a_host() && !self.phase.is_on_a_host()) {
                trouble.setback_is_old = true;
                trouble.unexplained_loss = None;
            }
        }
        (self.phase, self.at) = (phase, at);
        self.state = match phase {
            Phase::Queued => State::Idle,
            Phase::Suspended => State::Suspended,
            Phase::Held => State::Held,
            _ => State::Running,
        };
    }

    fn end(&mut self, state: State, at: Position) {
        (self.state, self.phase, self.at) = (state, Phase::Ended, at);
        if let Some(trouble) = &mut self.trouble {
            trouble.logged_state = None;
            trouble.hold.take_if(|_| state != State::Removed);
        }
    }

    /// Keeps an attempt's first reason, since the events after it tend to be vaguer.
    fn note_setback(&mut self, notice: Notice) {
        let is_new_attempt = self.phase == Phase::Queued;
        let trouble = self.trouble_mut();
        if trouble.setback.is_none() || trouble.setback_is_old || (is_new_attempt && notice.code.is_some()) {
            (trouble.setback, trouble.setback_is_old) = (Some(notice), false);
        }
    }

    /// Blames the host for an attempt that is ending, and gives the seconds that it ran.
    fn lose_attempt(&mut self) -> Option<u32> {
        let seconds = if self.phase.is_executing() { self.attempt_seconds } else { 0 };
        self.phase.is_on_a_host().then(|| {
            let host = self.host.clone();
            let hosts = &mut self.trouble_mut().bad_attempts;
            hosts.extend(host.filter(|_| hosts.len() < MAX_BAD_ATTEMPTS));
            seconds
        })
    }

    /// Takes back the blame for an eviction that the user asked for.
    fn withdraw_host_blame(&mut self) {
        if let Some(trouble) = &mut self.trouble
            && trouble.unexplained_loss.is_some()
        {
            trouble.bad_attempts.pop_if(|host| Some(&*host) == self.host.as_ref());
        }
    }

    fn interrupt(&mut self, Interruption { notice, is_retry, resources }: Interruption) {
        resources.into_iter().for_each(|resources| self.account(resources));
        notice.into_iter().for_each(|notice| self.note_setback(notice));
        let Some(seconds) = self.lose_attempt() else { return };
        let trouble = self.trouble_mut();
        if is_retry {
            trouble.lost_to_retries = trouble.lost_to_retries.saturating_add(seconds);
        } else {
            trouble.lost_to_evictions = trouble.lost_to_evictions.saturating_add(seconds);
            trouble.unexplained_loss = Some(seconds);
        }
    }

    fn hold_for(&mut self, notice: Notice) {
        self.interrupt(Interruption::default());
        if notice.code == Some(USER_REQUEST) {
            self.withdraw_host_blame();
        }
        self.enter(Phase::Held, notice.at);
        let trouble = self.trouble_mut();
        let seconds = trouble.unexplained_loss.take().unwrap_or(0);
        trouble.lost_to_evictions = trouble.lost_to_evictions.saturating_sub(seconds);
        trouble.lost_to_holds = trouble.lost_to_holds.saturating_add(seconds);
        trouble.holds = trouble.holds.saturating_add(1);
        trouble.hold = Some(notice);
    }

    /// Adds an attempt's figures: the peak of what was used, and the latest request.
    pub(super) fn account(&mut self, new: Resources) {
        let old = self.resources.get_or_insert_default();
        let peak = |old: Option<f32>, new: Option<f32>| old.into_iter().chain(new).reduce(f32::max);
        **old = Resources {
            memory_used_mb: peak(old.memory_used_mb, new.memory_used_mb),
            disk_used_kb: peak(old.disk_used_kb, new.disk_used_kb),
            memory_requested_mb: new.memory_requested_mb.or(old.memory_requested_mb),
            disk_requested_kb: new.disk_requested_kb.or(old.disk_requested_kb),
            cpu_seconds: old.cpu_seconds.into_iter().chain(new.cpu_seconds).reduce(u32::saturating_add),
            ..new
        };
    }
}
