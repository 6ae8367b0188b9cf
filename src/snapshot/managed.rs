//! The jobs that a manager submitted, and what its own files say of them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::job::JobKey;
use crate::manager::snakemake::Console;
use crate::manager::{Manager, RunState, TaskName};
use crate::source::Error;

#[derive(Debug, Default)]
pub(crate) struct ManagedFacts {
    pub runs: Vec<ManagedRuns>,
    /// Why the user's or the site's own managers were not loaded.
    pub error: Option<Error>,
    /// Each with its size when it was parsed, so that a live view parses only what has grown.
    pub consoles: FxHashMap<PathBuf, (u64, Arc<Console>)>,
}

/// All the runs of one manager in one folder.
#[derive(Clone, Debug)]
pub(crate) struct ManagedRuns {
    pub manager: &'static Manager,
    /// Where the manager runs, or else where its logs are. It is absolute, or empty if it is not known.
    pub folder: PathBuf,
    pub state: RunState,
    /// When the manager last wrote its own record.
    pub written: Option<i64>,
    pub jobs: FxHashMap<JobKey, ManagedJob>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct ManagedJob {
    pub name: TaskName,
    /// Absolute. It is `None` if the job has no log of the manager's own naming.
    pub log: Option<Arc<Path>>,
    pub interest: Interest,
    /// The manager has been started again since it submitted the job.
    pub is_of_an_earlier_run: bool,
    /// Its stderr was searched for its name after it had ended, so there is no need to search again.
    pub was_searched: bool,
}

/// Whether a manager still waits for a job.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Interest {
    Waits,
    #[default]
    Unknown,
    /// It has ended, or counts the job as failed.
    GaveUp,
    /// It has submitted the task again, or has finished without it.
    Replaced,
}
