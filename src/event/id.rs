//! Job ids.

use std::fmt;

use serde::{Serialize, Serializer};

/// DAGMan's proc for nodes that run no job. Only there does the third part tell jobs apart.
const NOOP_PROC: i32 = i32::MAX;

/// A job's id, such as `12.0`. It is unique only within one schedd.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct JobId {
    pub(crate) cluster: i32,
    pub(crate) proc: i32,
    pub(crate) noop: i32,
}

impl JobId {
    pub(crate) fn new(cluster: i32, proc: i32) -> Self {
        Self { cluster, proc, noop: 0 }
    }

    pub(super) fn of_event([cluster, proc, subproc]: [i32; 3]) -> Self {
        Self { cluster, proc, noop: if proc == NOOP_PROC { subproc } else { 0 } }
    }

    /// Reads `12.0`, `012.000.000` or `0.2147483647.3`.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let mut parts = text.split('.').map(str::parse::<i32>);
        let id = [parts.next()?.ok()?, parts.next()?.ok()?, parts.next().unwrap_or(Ok(0)).ok()?];
        parts.next().is_none().then(|| Self::of_event(id))
    }

    /// The part before the dot.
    pub fn cluster(self) -> i32 {
        self.cluster
    }

    /// The part after the dot. It is negative in an event about a whole cluster.
    pub fn proc(self) -> i32 {
        self.proc
    }

    pub(crate) fn is_noop(self) -> bool {
        self.proc == NOOP_PROC
    }
}

impl fmt::Display for JobId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.proc {
            NOOP_PROC => write!(f, "{}.{}.{}", self.cluster, self.proc, self.noop),
            ..0 => write!(f, "{}", self.cluster),
            _ => write!(f, "{}.{}", self.cluster, self.proc),
        }
    }
}

impl Serialize for JobId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
