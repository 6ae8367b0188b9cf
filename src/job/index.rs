//! Which record is an id's latest, in each source.

use rustc_hash::FxHashMap;

use super::Job;
use crate::event::JobId;

/// Well over the jobs that a schedd runs at once.
const HINTS: usize = 1 << 16;

#[derive(Debug, Default)]
pub(super) struct Index {
    latest: FxHashMap<(u32, JobId), u32>,
    /// The record last added under each slot. The map scatters the jobs that are under way over
    /// megabytes, and here they are neighbours.
    hints: Vec<u32>,
}

fn slot(id: JobId) -> usize {
    // An odd stride keeps both one-job clusters and the procs of a few large ones apart.
    (id.cluster as usize).wrapping_mul(40_503).wrapping_add(id.proc as usize) % HINTS
}

impl Index {
    pub fn insert(&mut self, source: u32, id: JobId, record: u32) {
        self.latest.insert((source, id), record);
        if self.hints.is_empty() {
            self.hints = vec![0; HINTS];
        }
        self.hints[slot(id)] = record;
    }

    /// A record that is likely this job's.
    #[inline]
    pub fn hint(&self, id: JobId) -> Option<u32> {
        self.hints.get(slot(id)).copied()
    }

    #[inline]
    pub fn get(&self, records: &[Job], source: u32, id: JobId) -> Option<u32> {
        let is_right = |&at: &u32| records.get(at as usize).is_some_and(|job| job.id == id && job.source == source);
        self.hint(id).filter(is_right).or_else(|| self.latest.get(&(source, id)).copied())
    }
}
