//! Job ids.

use std::fmt;
use std::str::FromStr;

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

/// Text that is not a [`JobId`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not a job id such as 12.0")]
pub struct ParseJobIdError(String);

impl FromStr for JobId {
    type Err = ParseJobIdError;

    /// Reads `12.0`, or `012.000.000` as a log has it. A bare `12` is the id of events about that whole cluster.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let id = text.trim();
        let whole_cluster = || Some(Self::new(id.parse().ok()?, -1));
        let parsed = Self::parse(id).or_else(whole_cluster).filter(|id| id.cluster >= 0);
        parsed.ok_or_else(|| ParseJobIdError(text.into()))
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_parses_back_from_what_it_displays() {
        for text in ["12.0", "12", "0.2147483647.3"] {
            assert_eq!(text.parse::<JobId>().unwrap().to_string(), text);
        }
        assert_eq!(" 012.003.000\n".parse(), Ok(JobId::new(12, 3)));
        for text in ["", "12.", "a.b", "-1.0", "1.2.3.4", "99999999999.0"] {
            assert!(text.parse::<JobId>().is_err(), "{text}");
        }
    }
}
