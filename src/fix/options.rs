//! How far `fix` may go.

use std::time::Duration;

/// The limits of a [`Fixer`](crate::Fixer). By default a request may grow to 8 times its first size, and no job is
/// submitted again or stopped.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct FixOptions {
    pub(crate) max_memory_mb: Option<u64>,
    pub(crate) max_disk_mb: Option<u64>,
    pub(crate) max_runtime_seconds: Option<u64>,
    pub(crate) retries: u32,
    pub(crate) restarts_stuck: bool,
    /// More rounds will follow, so failures can be collected for a while.
    pub(crate) follows: bool,
}

impl FixOptions {
    /// The most memory that a job may be given.
    pub fn max_memory_mb(self, megabytes: u64) -> Self {
        Self { max_memory_mb: Some(megabytes), ..self }
    }

    /// The most disk that a job may be given.
    pub fn max_disk_mb(self, megabytes: u64) -> Self {
        Self { max_disk_mb: Some(megabytes), ..self }
    }

    /// The longest that a job's own time limit may be made.
    pub fn max_runtime(self, limit: Duration) -> Self {
        Self { max_runtime_seconds: Some(limit.as_secs()), ..self }
    }

    /// How often failed work may be submitted again, with the tries that it has had already.
    pub fn retries(self, retries: u32) -> Self {
        Self { retries, ..self }
    }

    /// Whether a straggler that uses no CPU is stopped once, so that it starts again.
    pub fn restart_stuck(self, restarts_stuck: bool) -> Self {
        Self { restarts_stuck, ..self }
    }
}
