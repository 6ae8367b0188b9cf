//! What to do about a diagnosis, as data. `words` makes its English and its shell lines.

use std::path::PathBuf;

use super::shell::Command;
use crate::event::JobId;
use crate::job::JobRef;
use crate::job::usage::Resource;

#[derive(Clone, Debug)]
pub(crate) enum Step {
    /// Changes attributes of jobs in the queue.
    Edit {
        why: String,
        jobs: QueuedJobs,
        attributes: Vec<(String, NewValue)>,
        /// Set if it raises the limit that stopped the jobs.
        raise: Option<Raise>,
    },
    Release {
        jobs: QueuedJobs,
        after: Precondition,
        /// Whether other steps come before it.
        is_later_step: bool,
    },
    Hold {
        why: String,
        jobs: QueuedJobs,
    },
    /// Stops running jobs, which then start again.
    Vacate {
        why: String,
        jobs: QueuedJobs,
        /// Whether they are known to use no CPU.
        is_hung: bool,
    },
    /// Lets a paused factory make jobs again.
    Unpause {
        why: String,
        schedd: Option<String>,
        cluster: i32,
    },
    Remove {
        why: String,
        jobs: QueuedJobs,
    },
    /// Runs work again that has left the queue.
    Resubmit {
        why: String,
        work: Resubmission,
    },
    /// Steps that would do harm unless something is true that only a person can check.
    OnlyIf {
        condition: String,
        steps: Vec<Step>,
    },
    /// Says that `htlog fix` can take the steps before it, for the jobs of these logs or folders.
    Automatic(Vec<PathBuf>),
    /// Shows something, and changes nothing.
    Look {
        why: String,
        command: Option<Command>,
    },
    /// Only a person can do it, or decide to.
    Manual {
        text: String,
        command: Option<Command>,
    },
}

/// What must be true before held jobs are released.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Precondition {
    /// Only a person can tell.
    Person,
    /// The edit before it, if there is one, has raised their limit.
    Raised,
    /// Some time has passed, since the fault is likely temporary.
    Waited,
    /// Their inputs exist.
    InputsExist,
    /// The disk or the quota that was full has room.
    RoomAgain,
}

/// What a limit is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Limit {
    Memory,
    Disk,
    Time,
}

impl Limit {
    pub fn of(resource: Resource) -> Self {
        if resource == Resource::Disk { Self::Disk } else { Self::Memory }
    }

    pub fn resource(self) -> Option<Resource> {
        match self {
            Self::Memory => Some(Resource::Memory),
            Self::Disk => Some(Resource::Disk),
            Self::Time => None,
        }
    }
}

/// In MB or seconds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Raise {
    pub limit: Limit,
    pub from: u64,
    pub to: u64,
}

/// Some jobs of one schedd.
#[derive(Clone, Debug)]
pub(crate) struct QueuedJobs {
    /// `None` if commands reach the schedd with no `-name`.
    pub schedd: Option<String>,
    pub choice: JobChoice,
}

#[derive(Clone, Debug)]
pub(crate) enum JobChoice {
    Held(Vec<JobRef>),
    Running(Vec<JobRef>),
    /// Idle or running.
    Active(Vec<JobRef>),
    /// This many held jobs, whose reasons were pasted without their ids.
    Unnamed(usize),
    /// Whole clusters, with the jobs that their factories have still to make, and held jobs of other clusters.
    Growing {
        first: JobRef,
        clusters: Vec<i32>,
        held: Vec<JobRef>,
    },
    Clusters(Vec<i32>),
    /// Idle or held jobs that no log has, in order.
    Waiting(Vec<JobId>),
    /// The jobs of these clusters that ask for more than `most`.
    Requesting {
        clusters: Vec<i32>,
        attribute: String,
        most: u64,
    },
}

impl JobChoice {
    /// The jobs that it names one by one.
    pub fn refs(&self) -> &[JobRef] {
        match self {
            Self::Held(jobs) | Self::Running(jobs) | Self::Active(jobs) => jobs,
            _ => &[],
        }
    }
}

/// An attribute's new value.
#[derive(Clone, Debug)]
pub(crate) enum NewValue {
    Number(u64),
    /// A ClassAd expression, stored as it is.
    Expression(String),
    /// What an expression of the first job's attributes comes to now.
    Evaluated(String),
}

#[derive(Clone, Debug)]
pub(crate) enum Resubmission {
    /// The failed jobs of these logs or folders, by way of `htlog rerun`.
    Failed(Vec<PathBuf>),
    /// The same, with the jobs that exited 0 and are suspect. `expected` has the user's patterns of outputs.
    Suspect { paths: Vec<PathBuf>, expected: Vec<String> },
    /// The components of one map that these jobs ran.
    Components(Vec<JobRef>),
    /// `condor_submit_dag` with these arguments, in this folder.
    Dag { folder: PathBuf, arguments: Vec<String> },
}

impl Step {
    pub fn manual(text: impl Into<String>) -> Self {
        Self::run(text, None)
    }

    /// A manual step with a command, which may change something.
    pub fn run(text: impl Into<String>, command: impl Into<Option<Command>>) -> Self {
        Self::Manual { text: text.into(), command: command.into() }
    }

    pub fn look(why: impl Into<String>, command: impl Into<Option<Command>>) -> Self {
        Self::Look { why: why.into(), command: command.into() }
    }
}
