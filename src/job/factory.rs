//! A cluster whose jobs the schedd makes a few at a time ("late materialization").

use super::name::Name;
use super::notice::Notice;

#[derive(Clone, Debug)]
pub(crate) struct Factory {
    pub cluster: i32,
    pub schedd: Option<Name>,
    pub source: Option<u32>,
    /// The log that has its first event.
    pub(super) log: Option<u32>,
    pub state: FactoryState,
    pub first_seen: i64,
    pub last_seen: i64,
    /// How many of its jobs ended before the ledger's window, and are no longer kept.
    pub dropped_jobs: u64,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum FactoryState {
    Making,
    Paused(Notice),
    /// It made all its jobs, and may have said how many.
    Complete {
        jobs: Option<u32>,
    },
    /// It was removed before it had made them all.
    Removed(Notice),
    /// It stopped for good on an error, so its other jobs never existed.
    Died(Notice),
}

impl Factory {
    pub fn is_open(&self) -> bool {
        matches!(self.state, FactoryState::Making | FactoryState::Paused(_))
    }
}
