//! Steps on their way from the threads that parse to the ledger.
//!
//! One thread applies nearly all of them, so that the jobs stay in its core's cache.

use std::sync::Mutex;
use std::thread::{self, ThreadId};

use crate::job::{Ledger, Step};
use crate::os::lock;

/// Past this many batches any thread applies them, which bounds their memory.
const MAX_WAITING: usize = 4;

/// The steps of some pieces.
#[derive(Default)]
pub(super) struct Batch {
    pub steps: Vec<Step>,
    /// Each piece's source, and how many of the steps are its.
    pub parts: Vec<(u32, usize)>,
}

pub(super) struct Backlog<'l> {
    owner: ThreadId,
    waiting: Mutex<Vec<Batch>>,
    /// The allocator would give their memory back to the kernel, and fault it in again for the next.
    spare: Mutex<Vec<Batch>>,
    ledger: Mutex<&'l mut Ledger>,
}

impl<'l> Backlog<'l> {
    /// The calling thread is the one that applies.
    pub fn new(ledger: &'l mut Ledger) -> Self {
        Self {
            owner: thread::current().id(),
            waiting: Mutex::default(),
            spare: Mutex::default(),
            ledger: Mutex::new(ledger),
        }
    }

    pub fn empty_batch(&self) -> Batch {
        lock(&self.spare).pop().unwrap_or_default()
    }

    pub fn push(&self, batch: Batch) {
        lock(&self.waiting).push(batch);
    }

    pub fn apply_if_due(&self) {
        if thread::current().id() == self.owner || lock(&self.waiting).len() > MAX_WAITING {
            self.apply();
        }
    }

    pub fn apply(&self) {
        // The ledger is locked first, so that later batches can't overtake these.
        let mut ledger = lock(&self.ledger);
        let batches = std::mem::take(&mut *lock(&self.waiting));
        for mut batch in batches {
            let mut steps = batch.steps.drain(..);
            for (source, count) in batch.parts.drain(..) {
                ledger.apply_all(Some(source), steps.by_ref().take(count));
            }
            drop(steps);
            lock(&self.spare).push(batch);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::event::{Depth, frame};
    use crate::job::Names;

    fn push_a_submit(backlog: &Backlog<'_>, cluster: usize) {
        let text = format!("000 ({cluster}.0.0) 2025-03-04 10:00:00 Job submitted from host: <ap:1>\n...\n");
        let mut batch = backlog.empty_batch();
        batch.steps.extend(Step::of(&frame(&text, true).events[0], Some(0), Depth::Outcome, &mut Names::default()));
        batch.parts.push((0, 1));
        backlog.push(batch);
    }

    #[test]
    fn few_batches_wait_for_a_busy_owner_and_all_are_applied_in_order() {
        let mut ledger = Ledger::default();
        let backlog = Backlog::new(&mut ledger);
        thread::scope(|scope| {
            scope.spawn(|| {
                for cluster in 1..=12 {
                    push_a_submit(&backlog, cluster);
                    backlog.apply_if_due();
                    assert!(lock(&backlog.waiting).len() <= MAX_WAITING);
                }
            });
        });
        backlog.apply();
        assert!(ledger.jobs().map(|job| job.id().cluster()).eq(1..=12));
    }
}
