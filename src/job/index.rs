//! Which record is an id's latest, in each source.

use rustc_hash::FxHashMap;

use super::record::{Job, JobRef};
use crate::event::JobId;

/// Well over the jobs that a schedd runs at once.
const HINTS: usize = 1 << 16;

#[derive(Debug, Default)]
pub(super) struct Index {
    latest: FxHashMap<(Option<u32>, JobId), JobRef>,
    /// The record last added under each slot. The map scatters the jobs that are under way over
    /// megabytes, and here they are neighbours.
    hints: Vec<JobRef>,
}

fn slot(id: JobId) -> usize {
    // An odd stride keeps both one-job clusters and the procs of a few large ones apart.
    (id.cluster as usize).wrapping_mul(40_503).wrapping_add(id.proc as usize) % HINTS
}

impl Index {
    pub fn insert(&mut self, source: Option<u32>, id: JobId, record: JobRef) {
        self.latest.insert((source, id), record);
        if self.hints.is_empty() {
            self.hints = vec![JobRef::default(); HINTS];
        }
        self.hints[slot(id)] = record;
    }

    /// A record that is likely this job's.
    #[inline]
    pub fn hint(&self, id: JobId) -> Option<JobRef> {
        self.hints.get(slot(id)).copied()
    }

    #[inline]
    pub fn get(&self, records: &[Job], source: Option<u32>, id: JobId) -> Option<JobRef> {
        let is_right = |at: &JobRef| records.get(at.index()).is_some_and(|job| job.id == id && job.source == source);
        self.hint(id).filter(is_right).or_else(|| self.latest.get(&(source, id)).copied())
    }
}
