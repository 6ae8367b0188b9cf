//! The note by which a rerun's submit event names the job that it runs again.

use std::fmt::Display;

use nom::Parser;
use nom::bytes::complete::tag;
use nom::character::complete::{char, i32 as integer, u64 as number};

use crate::event::JobId;

/// Starts the names of the macros and `queue` variables that a rerun file adds.
pub(super) const OWN_PREFIX: &str = "htlog_";
/// The command that carries the note.
pub(super) const NOTES: &str = "submit_event_user_notes";
/// A log's times name no zone, so two readers can differ by a multiple of this, up to the widest gap between zones.
const ZONE_STEP: u64 = 900;
const LARGEST_ZONE_GAP: u64 = 26 * 3600;

/// The job that first had the work. A rerun of a rerun names the same job.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct RerunOf {
    pub id: JobId,
    /// The time of that job's submit event, in Unix seconds, since ids repeat between schedds.
    pub stamp: u64,
}

impl RerunOf {
    /// The number is the version of the mark. A later version is not read.
    pub const MARK: &str = "htlog-rerun/1 ";

    pub fn new(id: JobId, submitted: i64) -> Self {
        Self { id, stamp: submitted.unsigned_abs() }
    }

    /// Whether it names this job, and not another that had the same id.
    pub fn is(self, id: JobId, submitted: i64) -> bool {
        // Two logs of one job can have its submit event either side of a second.
        let gap = self.stamp.abs_diff(submitted.unsigned_abs()).saturating_add(1);
        id == self.id && gap <= LARGEST_ZONE_GAP && gap % ZONE_STEP <= 2
    }

    /// Finds the mark in a submit event's notes.
    pub fn parse(notes: &str) -> Option<Self> {
        let (_, mark) = notes.split_once(Self::MARK)?;
        let mut parser = (integer::<_, ()>, char('.'), integer, tag(" "), number);
        let (_, (cluster, _, proc, _, stamp)) = parser.parse(mark).ok()?;
        Some(Self { id: JobId::new(cluster, proc), stamp })
    }
}

pub(super) fn spell(cluster: impl Display, proc: impl Display, stamp: impl Display) -> String {
    format!("{}{cluster}.{proc} {stamp}", RerunOf::MARK)
}

/// The macro that holds one job's value of a command, in a rerun file whose jobs differ in it.
pub(super) fn macro_of_one_job(process: impl Display, command: &str) -> String {
    format!("{OWN_PREFIX}{process}_{command}")
}

pub(super) fn is_macro_of_one_job(name: &str) -> bool {
    name.strip_prefix(OWN_PREFIX).is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
}
