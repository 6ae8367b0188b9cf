//! What the files beside the logs said of each job.

use rustc_hash::FxHashMap;

use crate::job::JobKey;
use crate::storage::Stderr;

#[derive(Debug, Default)]
pub(crate) struct JobFiles {
    pub stderr: FxHashMap<JobKey, Stderr>,
}
