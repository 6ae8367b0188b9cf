//! One job, as its events or its ad leave it.

use std::num::NonZeroU32;

use super::ad::JobAd;
use super::name::Name;
use super::notice::{Notice, Origin};
use super::resources::Resources;
use super::state::{Exit, Phase, State};
use crate::event::JobId;
use crate::submit::{Launch, Notes, RerunOf};

/// A job's place among those of one snapshot.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct JobRef(u32);

impl JobRef {
    pub fn new(index: usize) -> Self {
        Self(index as u32)
    }

    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// Which job it is, from one snapshot to the next. An id that a schedd uses again is another job.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct JobKey {
    pub schedd: Option<Name>,
    pub id: JobId,
    first_seen: i64,
}

/// What few jobs have, and mostly the unlucky ones. It is boxed to keep the rest small.
#[derive(Clone, Debug, Default)]
pub(crate) struct Trouble {
    pub notes: Option<Box<Notes>>,
    /// The verdict of its DAG node's POST script, which overrules its own exit.
    pub post: Option<Exit>,
    /// The hold that the job is on, or was on when it was removed.
    pub hold: Option<Notice>,
    pub holds: u32,
    /// The last few that it was released from, latest first.
    pub earlier_holds: Vec<Notice>,
    pub removal: Option<Box<Notice>>,
    /// The last shadow exception, remote error or eviction that gave a reason.
    pub setback: Option<Box<Notice>>,
    /// Whether the job has been matched or released since then.
    pub setback_is_old: bool,
    pub write_failure: Option<Box<Notice>>,
    /// The hosts of attempts that ended badly, short of the job's own end.
    pub bad_attempts: Vec<Name>,
    /// Attempts that failed and were put back in the queue, and how the last of them exited, if it did.
    pub failed_attempts: u32,
    pub last_exit: Option<Exit>,
    pub lost_to_evictions: u32,
    pub lost_to_holds: u32,
    pub lost_to_retries: u32,
    /// The time lost by the last attempt, while a hold or removal may yet explain its eviction.
    pub unexplained_loss: Option<u32>,
    /// How much of the latest attempt is in a checkpoint.
    pub saved_seconds: u32,
    /// What the log said, while the queue's word stands in its place.
    pub logged_state: Option<State>,
}

/// One job.
// The fields that every event touches come first, so that they share cache lines.
#[derive(Clone, Debug)]
#[repr(C)]
pub struct Job {
    pub(crate) id: JobId,
    /// The log that it was seen in or that its ad names, by the index of that log's first rotated part.
    pub(crate) source: Option<u32>,
    /// It stops at its limit, and only ranks two records of one job.
    pub(super) events: u16,
    pub(crate) saw_submit: bool,
    pub(crate) last_seen: i64,
    pub(super) trouble: Option<Box<Trouble>>,
    pub(crate) host: Option<Name>,
    /// Its last change of state.
    pub(crate) at: Origin,
    /// 0 where the log has none.
    pub(super) peak_memory_mb: u32,
    /// Seconds that the latest attempt has run.
    pub(crate) attempt_seconds: u32,
    /// Seconds in each phase, up to `last_seen`.
    pub(super) spent: [u32; Phase::TIMED],
    pub(crate) state: State,
    pub(crate) phase: Phase,
    /// Another log has more of this job.
    pub(super) is_copy: bool,
    /// A later job of its schedd has its id.
    pub(crate) is_id_reused: bool,
    /// How long the latest attempt had run when it last sent files back.
    pub(super) sent_at_second: u32,
    pub(crate) attempts: u32,
    /// Seconds from `first_seen` to its first start, plus one, so that 0 means never.
    pub(super) start_offset: u32,
    /// A log note that is a number, as HTMap gives its components, plus one.
    pub(super) note: Option<NonZeroU32>,
    pub(crate) first_seen: i64,
    pub(crate) schedd: Option<Name>,
    pub(crate) node: Option<Name>,
    pub(crate) batch: Option<Name>,
    pub(super) resources: Option<Box<Resources>>,
    pub(crate) exit: Option<Exit>,
    /// These two are 0 where the log has none.
    pub(super) slot_memory_mb: u32,
    pub(super) slot_disk_kb: u32,
    /// The first record of the same job, among the ledger's.
    pub(super) original: JobRef,
    pub(crate) this: JobRef,
}

impl Job {
    /// When its first attempt started, if a log has that.
    pub(crate) fn started(&self) -> Option<i64> {
        Some(self.first_seen + i64::from(self.start_offset.checked_sub(1)?))
    }

    pub(crate) fn note(&self) -> Option<u32> {
        Some(self.note?.get() - 1)
    }

    pub(crate) fn post(&self) -> Option<Exit> {
        self.trouble()?.post
    }

    /// What its events say that it runs.
    pub(crate) fn launch(&self) -> Option<&Launch> {
        Some(&self.trouble()?.notes.as_ref()?.launch)
    }

    /// The job whose work it does again, if `htlog rerun` wrote it.
    pub(crate) fn rerun_of(&self) -> Option<RerunOf> {
        self.trouble()?.notes.as_ref()?.rerun_of.filter(|_| self.node.is_none())
    }

    pub(super) fn unseen(this: JobRef, id: JobId, source: Option<u32>, at: Origin, time: i64) -> Self {
        Self {
            id,
            source,
            last_seen: time,
            trouble: None,
            host: None,
            at,
            events: 0,
            peak_memory_mb: 0,
            attempt_seconds: 0,
            spent: [0; Phase::TIMED],
            state: State::Unknown,
            phase: Phase::Unseen,
            is_copy: false,
            is_id_reused: false,
            sent_at_second: 0,
            attempts: 0,
            start_offset: 0,
            first_seen: time,
            schedd: None,
            node: None,
            batch: None,
            resources: None,
            exit: None,
            note: None,
            slot_memory_mb: 0,
            slot_disk_kb: 0,
            original: this,
            this,
            saw_submit: false,
        }
    }

    /// A job that no log has, in no state yet. `now` stands in for times that its ad lacks.
    pub(crate) fn unlogged(this: JobRef, ad: &JobAd, source: Option<u32>, now: i64) -> Self {
        let mut job = Self::unseen(this, ad.id, source, ad.origin, ad.submitted.or(ad.since).unwrap_or(now));
        job.schedd = ad.schedd.as_deref().map(Name::new);
        job.saw_submit = ad.submitted.is_some();
        if ad.has_ended() {
            (job.spent[Phase::Running as usize], job.attempt_seconds) = (ad.wall_seconds, ad.attempt_seconds);
        }
        job
    }

    /// Its id.
    pub fn id(&self) -> JobId {
        self.id
    }

    /// Its state: the log's, unless the queue was asked and knew better. A map's job whose function raised has failed.
    pub fn state(&self) -> State {
        self.state
    }

    /// Its exit code, if it ended with one.
    pub fn exit_code(&self) -> Option<i32> {
        self.exit?.code()
    }

    /// The signal that killed it, if one did.
    pub fn signal(&self) -> Option<i32> {
        self.exit?.signal()
    }

    /// How many times it began to run.
    pub fn attempts(&self) -> u32 {
        self.attempts
    }

    /// Seconds from each attempt's start to its end, added up. A running job's clock runs to the time of reading.
    pub fn wall_seconds(&self) -> u64 {
        [Phase::Running, Phase::Suspended, Phase::Output].into_iter().map(|phase| self.seconds_in(phase)).sum()
    }

    /// The host of its last attempt.
    pub fn host(&self) -> Option<&str> {
        self.host.as_deref()
    }

    pub(crate) fn seconds_in(&self, phase: Phase) -> u64 {
        self.spent.get(phase as usize).map_or(0, |&seconds| seconds.into())
    }

    pub(crate) fn has_ended(&self) -> bool {
        self.phase == Phase::Ended
    }

    /// Whether it was seen from its submission to exit code 0, with no trouble and no notes.
    pub(crate) fn simply_succeeded(&self) -> bool {
        self.state == State::Succeeded && self.trouble.is_none() && self.saw_submit && self.exit_code() == Some(0)
    }

    /// Whether any log has an event of it.
    pub(crate) fn is_logged(&self) -> bool {
        self.events > 0
    }

    pub(crate) fn key(&self) -> JobKey {
        JobKey { schedd: self.schedd.clone(), id: self.id, first_seen: self.first_seen }
    }

    pub(crate) fn never_started(&self) -> bool {
        self.state == State::Idle && self.attempts == 0
    }

    pub(crate) fn trouble(&self) -> Option<&Trouble> {
        self.trouble.as_deref()
    }

    pub(super) fn trouble_mut(&mut self) -> &mut Trouble {
        self.trouble.get_or_insert_default()
    }

    /// What went wrong with its latest attempt, unless it has been matched or released since.
    pub(crate) fn setback(&self) -> Option<&Notice> {
        self.trouble().filter(|trouble| !trouble.setback_is_old)?.setback.as_deref()
    }

    /// Why it is held, or else why it was removed.
    pub(crate) fn reason(&self) -> Option<&Notice> {
        self.hold().or(self.trouble()?.removal.as_deref())
    }

    /// What its log says, if the queue's word stands in place of that.
    pub(crate) fn logged_state(&self) -> Option<State> {
        self.trouble()?.logged_state
    }

    pub(crate) fn hold(&self) -> Option<&Notice> {
        self.trouble()?.hold.as_ref()
    }

    pub(crate) fn resources(&self) -> Resources {
        let mut resources = self.resources.as_deref().copied().unwrap_or_default();
        if self.peak_memory_mb > 0 {
            let reported = resources.memory_used_mb.unwrap_or_default();
            resources.memory_used_mb = Some(reported.max(self.peak_memory_mb as f32));
        }
        resources
    }

    pub(crate) fn slot_memory_mb(&self) -> Option<f64> {
        (self.slot_memory_mb > 0).then(|| self.slot_memory_mb.into())
    }

    pub(crate) fn slot_disk_kb(&self) -> Option<f64> {
        (self.slot_disk_kb > 0).then(|| self.slot_disk_kb.into())
    }
}
