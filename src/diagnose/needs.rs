//! What the rules need to have read, beyond the logs and the queue.

use std::path::PathBuf;

use super::holds::case::Case;
use crate::job::JobRef;

/// `collect` reads these before any rule runs.
#[derive(Debug, Default)]
pub(crate) struct Needs {
    /// Jobs whose stderr is wanted.
    pub stderr: Vec<JobRef>,
    /// Jobs whose submit file is wanted.
    pub commands: Vec<JobRef>,
    /// Jobs that exited 0 whose result is wanted, beside the sample that is checked anyway.
    pub results: Vec<JobRef>,
    /// Paths whose mount and room are wanted.
    pub mounts: Vec<PathBuf>,
    /// Paths of which only their existence is wanted.
    pub existence: Vec<PathBuf>,
}

/// What a cause of holds needs for one group of jobs.
#[derive(Clone, Copy)]
pub(crate) enum HoldNeeds {
    /// The mount of the path that failed, if that is on this side.
    Mount,
    /// That, and the stderr of the first few jobs.
    Stderr,
    /// That, and the stderr of every job, since the jobs are grouped by their errors.
    Errors,
    /// Whether these paths exist here.
    Existence(for<'a> fn(&Case<'a>) -> Vec<&'a str>),
    /// The same for inputs, and the results of the DAG nodes that should have made them.
    Inputs(for<'a> fn(&Case<'a>) -> Vec<&'a str>),
}
