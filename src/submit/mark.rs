//! The note by which a rerun's submit event names the job that it runs again.

use std::fmt::Display;

use nom::Parser;
use nom::bytes::complete::tag;
use nom::character::complete::{char, i32 as integer, u64 as number};

use crate::event::JobId;

/// The number is the version of the mark. A later version is not read.
pub(super) const START: &str = "htlog-rerun/1 ";

/// The job that first had the work. A rerun of a rerun names the same job.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct RerunOf {
    pub id: JobId,
    /// The time of that job's submit event, since ids repeat between schedds. Its digits are compared, and not read.
    pub stamp: u64,
}

impl RerunOf {
    /// Finds the mark in a submit event's notes.
    pub fn parse(notes: &str) -> Option<Self> {
        let (_, mark) = notes.split_once(START)?;
        let mut parser = (integer::<_, ()>, char('.'), integer, tag(" "), number);
        let (_, (cluster, _, proc, _, stamp)) = parser.parse(mark).ok()?;
        Some(Self { id: JobId::new(cluster, proc), stamp })
    }
}

pub(super) fn spell(cluster: impl Display, proc: impl Display, stamp: impl Display) -> String {
    format!("{START}{cluster}.{proc} {stamp}")
}
