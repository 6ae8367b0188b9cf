//! Events to jobs: the state machine, attempts and usage. No I/O.

mod address;
pub(crate) mod dag;
mod hold_code;
mod index;
mod ledger;
mod machine;
mod name;
pub(crate) mod progress;
mod selection;
mod state;
mod step;
pub(crate) mod usage;

pub(crate) use address::host_of;
pub(crate) use hold_code::HoldCode;
pub(crate) use ledger::{Factory, Ledger, MAX_JOBS, Sighting};
pub(crate) use name::Name;
pub(crate) use selection::{JobPattern, Selection};
pub use state::{Counts, State};
pub(crate) use state::{Exit, Phase};
pub(crate) use step::Step;

use crate::event::JobId;

/// A line of a log. `log` indexes the logs that were read, and line 0 stands for the queue.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Position {
    pub log: u32,
    pub line: u32,
}

/// What HTCondor said when it held, evicted or removed a job.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Notice {
    pub text: Box<str>,
    pub code: Option<i32>,
    pub subcode: Option<i32>,
    pub at: Position,
}

/// What only the less lucky jobs have. It is boxed to keep the rest small.
#[derive(Clone, Debug, Default)]
pub(crate) struct Trouble {
    /// The hold that the job is on, or was on when it was removed.
    pub hold: Option<Notice>,
    pub holds: u32,
    pub removal: Option<Notice>,
    /// The last shadow exception, remote error or eviction that gave a reason.
    pub setback: Option<Notice>,
    /// Whether the job has been matched or released since then.
    pub setback_is_old: bool,
    pub write_failure: Option<Notice>,
    /// The hosts of attempts that ended badly, short of the job's own end.
    pub bad_attempts: Vec<Name>,
    pub lost_to_evictions: u32,
    pub lost_to_holds: u32,
    pub lost_to_retries: u32,
    /// The time lost by the last attempt, while a hold or removal may yet explain its eviction.
    pub unexplained_loss: Option<u32>,
    /// What the log said, while the queue's word stands in its place.
    pub logged_state: Option<State>,
}

/// What a job used and asked for. `None` is "not logged", which is not zero.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Resources {
    pub memory_used_mb: Option<f32>,
    pub memory_requested_mb: Option<f32>,
    pub disk_used_kb: Option<f32>,
    pub disk_requested_kb: Option<f32>,
    pub cpus_used: Option<f32>,
    pub cpus_requested: Option<f32>,
    pub gpus_used: Option<f32>,
    pub gpus_requested: Option<f32>,
    /// Over all attempts.
    pub cpu_seconds: Option<u32>,
}

/// One job, as its events leave it.
// The fields that every event touches come first, so that they share cache lines.
#[derive(Clone, Debug)]
#[repr(C)]
pub struct Job {
    pub(crate) id: JobId,
    /// The log, or the set of rotated parts, that it was seen in.
    pub(crate) source: u32,
    pub(crate) last_seen: i64,
    trouble: Option<Box<Trouble>>,
    pub(crate) host: Option<Name>,
    /// Its last change of state.
    pub(crate) at: Position,
    events: u32,
    /// 0 where the log has none.
    peak_memory_mb: u32,
    /// Seconds that the latest attempt has run.
    pub(crate) attempt_seconds: u32,
    /// Seconds in each phase, up to `last_seen`.
    spent: [u32; Phase::TIMED],
    pub(crate) state: State,
    pub(crate) phase: Phase,
    /// Another log has more of this job.
    is_copy: bool,
    /// A later job took over its DAG node or its id.
    pub(crate) superseded: bool,
    pub(crate) attempts: u32,
    pub(crate) first_seen: i64,
    pub(crate) schedd: Option<Name>,
    pub(crate) node: Option<Name>,
    pub(crate) batch: Option<Name>,
    resources: Option<Box<Resources>>,
    pub(crate) exit: Option<Exit>,
    /// The verdict of its DAG node's POST script, which overrules its own exit.
    pub(crate) post: Option<Exit>,
    /// A log note that is a number, as HTMap gives its components.
    pub(crate) note: Option<u32>,
    /// These two are 0 where the log has none.
    slot_memory_mb: u32,
    slot_disk_kb: u32,
    /// The first record of the same job, among the ledger's.
    original: u32,
    pub(crate) saw_submit: bool,
}

impl Job {
    /// Its id.
    pub fn id(&self) -> JobId {
        self.id
    }

    /// Its state: the log's, unless the queue was asked and knew better.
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

    /// Seconds from each attempt's start to its end, or to the job's last event, added up.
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

    /// Whether it counts as a success, once a POST script has had its say.
    pub(crate) fn is_success(&self) -> bool {
        self.post.map_or(self.state == State::Succeeded, Exit::is_success)
    }

    pub(crate) fn never_started(&self) -> bool {
        self.state == State::Idle && self.attempts == 0
    }

    pub(crate) fn trouble(&self) -> Option<&Trouble> {
        self.trouble.as_deref()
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
