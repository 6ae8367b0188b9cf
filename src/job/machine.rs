//! The state machine of one job.

use std::num::NonZeroU32;

use super::ad::JobAd;
use super::hold_code::HoldCode;
use super::name::Name;
use super::notice::{Notice, Origin};
use super::record::Job;
use super::resources::Resources;
use super::state::{Exit, Phase, State};
use super::step::{Change, Interruption, Labels, Reason, Step};

// Memory must grow with jobs and not with events, so a job remembers only so many.
const MAX_BAD_ATTEMPTS: usize = 100;
const MAX_EARLIER_HOLDS: usize = 4;
/// A job that is still running this long after it sent files had sent a checkpoint, and not its output.
const RAN_ON_SECONDS: u32 = 60;

impl Job {
    pub(super) fn apply(&mut self, Step { time, at, change, .. }: Step) {
        self.events = self.events.saturating_add(1);
        if let Change::Interrupted(interruption) = &change
            && let Some(notice) = &interruption.notice
            && notice.text.contains("Unable to log")
        {
            self.trouble_mut().write_failure = Some(Box::new(notice.clone()));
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
        self.spend(time.saturating_sub(self.last_seen));
        self.last_seen = time;
        match change {
            Change::Submitted { schedd, note, labels } => {
                self.saw_submit = true;
                self.schedd = schedd;
                self.note = note.and_then(|note| NonZeroU32::MIN.checked_add(note));
                if let Some(labels) = labels {
                    self.label(*labels);
                }
                self.enter(Phase::Queued, at);
            }
            Change::FetchingInput => {
                self.host = None;
                self.enter(Phase::Input, at);
            }
            // It often comes just after the execute event, and then changes nothing.
            Change::FetchedInput if self.phase == Phase::Unseen => self.enter(Phase::Input, at),
            Change::Started { host, memory_mb, disk_kb } => {
                if self.attempts == 0 {
                    self.start_offset = u32::try_from((time - self.first_seen).max(0) + 1).unwrap_or(0);
                }
                self.attempts = self.attempts.saturating_add(1);
                (self.attempt_seconds, self.sent_at_second) = (0, 0);
                self.host = host;
                (self.slot_memory_mb, self.slot_disk_kb) = (memory_mb, disk_kb);
                self.enter(Phase::Running, at);
            }
            Change::Resumed => self.enter(Phase::Running, at),
            Change::Suspended => self.enter(Phase::Suspended, at),
            // A held job's output can still be on its way back.
            Change::SendingOutput if self.phase != Phase::Held => {
                if self.sent_at_second > 0 {
                    self.trouble_mut().saved_seconds = self.sent_at_second;
                }
                self.enter(Phase::Output, at);
            }
            Change::SentOutput if matches!(self.phase, Phase::Output | Phase::Unseen) => {
                self.sent_at_second = self.attempt_seconds;
                self.enter(Phase::Running, at);
            }
            Change::Checkpointed => self.trouble_mut().saved_seconds = self.attempt_seconds,
            Change::Memory(megabytes) => self.peak_memory_mb = self.peak_memory_mb.max(megabytes),
            Change::Error { notice, host } => {
                self.host = self.host.take().or(host);
                self.note_setback(*notice);
            }
            Change::Interrupted(interruption) => {
                self.interrupt(*interruption);
                // The shadow's last word can come after the schedd's hold.
                if self.phase != Phase::Held {
                    self.enter(Phase::Queued, at);
                }
            }
            Change::Held(notice) => self.hold_for(*notice),
            Change::Released => self.enter(Phase::Queued, at),
            Change::Ended { exit, resources } => {
                if let Some(resources) = resources {
                    self.account(*resources);
                }
                self.exit = exit;
                self.end(Exit::state(exit, 0), at);
            }
            Change::Removed(notice) => {
                self.withdraw_host_blame();
                self.trouble_mut().removal = Some(notice);
                self.end(State::Removed, at);
            }
            Change::Skipped { node } => {
                self.node = node;
                self.saw_submit = true;
                self.end(State::Succeeded, at);
            }
            Change::Attributes { labels: Some(labels), .. } => self.label(*labels),
            _ => {}
        }
    }

    fn label(&mut self, labels: Labels) {
        self.node = labels.node.or(self.node.take());
        self.batch = labels.batch.or(self.batch.take());
        if let Some(new) = labels.notes {
            let notes = self.trouble_mut().notes.get_or_insert_default();
            notes.rerun_of = notes.rerun_of.or(new.rerun_of);
            notes.launch = new.launch.or(std::mem::take(&mut notes.launch));
        }
    }

    /// Its id was given to a new job, so it has left the queue, and the log never said how.
    pub(super) fn lose_its_id(&mut self) {
        if !self.has_ended() {
            self.end(State::Unknown, self.at);
        }
        self.is_id_reused = true;
    }

    /// Adds what only its ad says.
    pub(crate) fn learn_from(&mut self, ad: &JobAd) {
        self.account(ad.resources);
        for (ours, theirs) in [(&mut self.batch, &ad.batch), (&mut self.node, &ad.node), (&mut self.host, &ad.host)] {
            if ours.is_none() {
                *ours = theirs.as_deref().map(Name::new);
            }
        }
    }

    /// Puts the ad's state in place of the log's. `is_log_late` says that the log should have had it by now.
    pub(crate) fn take_state_of(&mut self, ad: &JobAd, is_log_late: bool) {
        let logged = self.state;
        (self.state, self.phase, self.exit, self.at) = (ad.state, Phase::of(ad.state), ad.exit, ad.origin);
        self.last_seen = ad.since.unwrap_or(self.last_seen);
        self.attempts = self.attempts.max(ad.attempts);
        let trouble = self.trouble_mut();
        trouble.logged_state = is_log_late.then_some(logged);
        if ad.state == State::Removed {
            trouble.removal = ad.notice.clone().map(Box::new);
            trouble.hold = trouble.hold.take().or_else(|| ad.hold_at_removal.as_deref().cloned());
        } else {
            trouble.hold.clone_from(&ad.notice);
        }
    }

    /// Charges time to the current phase. A step back costs nothing.
    pub(crate) fn spend(&mut self, seconds: i64) {
        let seconds = seconds.clamp(0, u32::MAX.into()) as u32;
        if let Some(spent) = self.spent.get_mut(self.phase as usize) {
            *spent = spent.saturating_add(seconds);
        }
        if self.phase.is_executing() {
            self.attempt_seconds = self.attempt_seconds.saturating_add(seconds);
        }
    }

    fn enter(&mut self, phase: Phase, at: Origin) {
        if let Some(trouble) = &mut self.trouble {
            if let Some(hold) = trouble.hold.take_if(|_| phase != Phase::Held) {
                trouble.earlier_holds.truncate(MAX_EARLIER_HOLDS - 1);
                trouble.earlier_holds.reserve_exact(1);
                trouble.earlier_holds.insert(0, hold);
            }
            if self.phase == Phase::Held || (phase.is_on_a_host() && !self.phase.is_on_a_host()) {
                trouble.setback_is_old = true;
                trouble.unexplained_loss = None;
                trouble.saved_seconds = 0;
            }
        }
        (self.state, self.phase, self.at) = (phase.state(), phase, at);
    }

    fn end(&mut self, state: State, at: Origin) {
        (self.state, self.phase, self.at) = (state, Phase::Ended, at);
        if let Some(trouble) = &mut self.trouble
            && state != State::Removed
        {
            trouble.hold = None;
        }
    }

    /// Keeps an attempt's first reason, since the events after it tend to be vaguer.
    fn note_setback(&mut self, notice: Notice) {
        let is_new_attempt = self.phase == Phase::Queued;
        let trouble = self.trouble_mut();
        if trouble.setback.is_none() || trouble.setback_is_old || (is_new_attempt && notice.code.is_some()) {
            (trouble.setback, trouble.setback_is_old) = (Some(Box::new(notice)), false);
        }
    }

    /// The seconds of this attempt that no checkpoint holds.
    fn unsaved_seconds(&self) -> u32 {
        if !self.phase.is_executing() {
            return 0;
        }
        let since_sending = self.attempt_seconds.saturating_sub(self.sent_at_second);
        let since_saving = self.attempt_seconds.saturating_sub(self.trouble().map_or(0, |it| it.saved_seconds));
        if since_sending > RAN_ON_SECONDS { since_sending.min(since_saving) } else { since_saving }
    }

    /// Takes back the blame for an eviction that the user asked for.
    fn withdraw_host_blame(&mut self) {
        if let Some(trouble) = &mut self.trouble
            && trouble.unexplained_loss.is_some()
        {
            trouble.bad_attempts.pop_if(|host| Some(&*host) == self.host.as_ref());
        }
    }

    fn interrupt(&mut self, Interruption { notice, reason, resources }: Interruption) {
        if let Some(resources) = resources {
            self.account(resources);
        }
        if let Some(notice) = notice {
            self.note_setback(notice);
        }
        let is_checkpoint = self.setback().is_some_and(|it| it.has_code(&[HoldCode::SUCCESSFUL_CHECKPOINT]));
        match reason {
            _ if is_checkpoint || self.phase == Phase::Held => {}
            // A job may be set to run again after each success.
            Reason::Retry(Some(exit)) if exit.is_success() => {}
            Reason::Retry(exit) => self.note_failed_attempt(exit),
            Reason::Exception => self.note_failed_attempt(None),
            Reason::Eviction | Reason::Checkpoint => {}
        }
        if !self.phase.is_on_a_host() || is_checkpoint || reason == Reason::Checkpoint {
            return;
        }
        let (seconds, host) = (self.unsaved_seconds(), self.host.clone());
        let trouble = self.trouble_mut();
        if trouble.bad_attempts.len() < MAX_BAD_ATTEMPTS {
            trouble.bad_attempts.extend(host);
        }
        if matches!(reason, Reason::Retry(_)) {
            trouble.lost_to_retries = trouble.lost_to_retries.saturating_add(seconds);
        } else {
            trouble.lost_to_evictions = trouble.lost_to_evictions.saturating_add(seconds);
            trouble.unexplained_loss = Some(seconds);
        }
    }

    fn note_failed_attempt(&mut self, exit: Option<Exit>) {
        let trouble = self.trouble_mut();
        trouble.failed_attempts = trouble.failed_attempts.saturating_add(1);
        trouble.last_exit = exit;
    }

    fn hold_for(&mut self, notice: Notice) {
        self.interrupt(Interruption::default());
        if notice.has_code(&[HoldCode::USER_REQUEST]) {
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
    fn account(&mut self, new: Resources) {
        let old = self.resources.get_or_insert_default();
        let peak = |old: Option<f32>, new: Option<f32>| old.into_iter().chain(new).reduce(f32::max);
        **old = Resources {
            memory_used_mb: peak(old.memory_used_mb, new.memory_used_mb),
            memory_requested_mb: new.memory_requested_mb.or(old.memory_requested_mb),
            disk_used_kb: peak(old.disk_used_kb, new.disk_used_kb),
            disk_requested_kb: new.disk_requested_kb.or(old.disk_requested_kb),
            cpus_used: new.cpus_used.or(old.cpus_used),
            cpus_requested: new.cpus_requested.or(old.cpus_requested),
            gpus_used: new.gpus_used.or(old.gpus_used),
            gpus_requested: new.gpus_requested.or(old.gpus_requested),
            cpu_seconds: old.cpu_seconds.into_iter().chain(new.cpu_seconds).reduce(u32::saturating_add),
        };
    }
}

#[cfg(test)]
mod tests;
