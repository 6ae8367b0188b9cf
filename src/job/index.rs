//! Which record is an id's latest, in each source.

use rustc_hash::FxHashMap;

use super::record::{Job, JobRef};
use crate::event::JobId;

/// Well over the jobs that most logs have.
const SLOTS: usize = 1 << 18;

#[derive(Debug, Default)]
pub(super) struct Index {
    /// The record last added under each slot. A map would scatter the jobs that are under way over megabytes, and
    /// here they are neighbours.
    slots: Vec<u32>,
    /// The records whose slot another job has taken.
    displaced: FxHashMap<(Option<u32>, JobId), JobRef>,
}

fn slot(id: JobId) -> usize {
    // An odd stride keeps both one-job clusters and the procs of a few large ones apart.
    (id.cluster as usize).wrapping_mul(162_013).wrapping_add(id.proc as usize) % SLOTS
}

impl Index {
    /// `records` are those before `record`.
    pub fn insert(&mut self, records: &[Job], id: JobId, record: JobRef) {
        if self.slots.is_empty() {
            self.slots = vec![0; SLOTS];
        }
        // A slot that was never used names the first record, which belongs in another.
        let earlier = self.hint(id).and_then(|earlier| records.get(earlier.index()));
        if let Some(earlier) = earlier.filter(|earlier| slot(earlier.id) == slot(id)) {
            self.displaced.insert((earlier.source, earlier.id), earlier.this);
        }
        self.slots[slot(id)] = record.index() as u32;
    }

    /// A record that is likely this job's.
    #[inline]
    fn hint(&self, id: JobId) -> Option<JobRef> {
        self.slots.get(slot(id)).map(|&index| JobRef::new(index as usize))
    }

    #[inline(always)]
    pub fn get(&self, records: &[Job], source: Option<u32>, id: JobId) -> Option<JobRef> {
        let is_right = |at: &JobRef| records.get(at.index()).is_some_and(|job| job.id == id && job.source == source);
        self.hint(id).filter(is_right).or_else(|| self.displaced(source, id))
    }

    #[inline(never)]
    fn displaced(&self, source: Option<u32>, id: JobId) -> Option<JobRef> {
        self.displaced.get(&(source, id)).copied()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::job::Origin;

    #[test]
    fn jobs_that_share_a_slot_are_each_found_at_their_latest_record() {
        let (first, far) = (JobId::new(1, 0), JobId::new(1, SLOTS as i32));
        let (mut index, mut records) = (Index::default(), Vec::new());
        for (source, id) in [(0, first), (0, far), (0, first), (1, first), (0, JobId::new(1, 1))] {
            let record = JobRef::new(records.len());
            index.insert(&records, id, record);
            records.push(Job::unseen(record, id, Some(source), Origin::Text, 0));
        }
        let found = [(0, first), (0, far), (1, first), (1, far)]
            .map(|(source, id)| index.get(&records, Some(source), id).map(JobRef::index));
        assert_eq!(found, [Some(2), Some(1), Some(3), None]);
    }
}
