//! All that was read, as plain data. `collect` fills it, and all that comes after is pure.

mod dags;
mod disk;
pub(crate) mod doctor;
mod job_files;
mod job_result;
mod managed;
mod peek;
mod queue;
mod submitted;

pub(crate) use dags::{Dags, ParentNode};
pub(crate) use disk::DiskFacts;
pub(crate) use job_files::{JobFacts, JobFiles, LaterJob, Relation, StderrFacts, StderrFile, StderrSource};
pub(crate) use job_result::{Coverage, HiddenCrash, JobResult, OutputFile, OutputSource, OutputState, ScriptFacts};
pub(crate) use managed::{Interest, ManagedFacts, ManagedJob, ManagedRuns};
pub(crate) use peek::Peek;
pub(crate) use queue::{QueueFacts, QueuedJob};
pub(crate) use submitted::{Doubt, Edits, SubmitSource, Submitted};

use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;

use crate::diagnose::site_holds::SiteHolds;
use crate::event::JobId;
use crate::htmap::{Map, Output};
use crate::job::timeline::Moment;
use crate::job::{Job, JobKey, Ledger, MAX_JOBS};
use crate::source::{Error, Log, PassedOver, Problem};

/// The widest gap between two time zones.
const LARGEST_ZONE_GAP: i64 = 26 * 3600;
/// Time zones differ by multiples of this.
const ZONE_STEP: i64 = 900;
/// A file's time is within this of the event that was last written to it.
const WRITE_DELAY: i64 = 5;

#[derive(Debug, Default)]
pub(crate) struct Snapshot {
    /// When reading began, and when it last went on. They differ in a live view.
    pub started: i64,
    pub now: i64,
    /// This machine's name.
    pub host: String,
    /// The user who runs this program.
    pub user: Option<String>,
    pub logs: Vec<Log>,
    /// Every file that a search saw, so that no folder need be listed again.
    pub files: Vec<PathBuf>,
    /// The series of files that a search did not open.
    pub passed_over: Vec<PassedOver>,
    pub search_errors: Vec<Error>,
    /// The search of `.` reached its limit.
    pub stopped_early: bool,
    /// Set if the folder had no log, so that the user's work elsewhere was read.
    pub elsewhere: Option<Elsewhere>,
    /// What the user should know of the logs that were chosen.
    pub remarks: Vec<String>,
    /// The files of ads that were read.
    pub ad_files: Vec<PathBuf>,
    pub ledger: Ledger,
    /// The events of the job that is being shown.
    pub moments: Vec<Moment>,
    /// In the order of their logs.
    pub maps: Vec<MapFiles>,
    pub dags: Dags,
    pub managed: ManagedFacts,
    pub queue: QueueFacts,
    pub job_files: JobFiles,
    /// Of the running jobs that the user asked about.
    pub peeks: FxHashMap<JobKey, Peek>,
    pub disk: DiskFacts,
    pub site: SiteHolds,
}

#[derive(Debug)]
pub(crate) struct Elsewhere {
    /// The `HTMAP_DIR` whose maps were read.
    pub htmap_dir: Option<PathBuf>,
    pub has_queue: bool,
}

#[derive(Debug)]
pub(crate) struct MapFiles {
    pub map: Map,
    /// Each ended job's output, as it was once that job had ended.
    pub outputs: FxHashMap<JobId, Output>,
}

impl Snapshot {
    /// The inputs that could not be read, or not all of them.
    pub fn errors(&self) -> Vec<Error> {
        let mut errors = self.search_errors.clone();
        errors.extend(self.logs.iter().filter_map(Log::error));
        errors.extend(self.maps.iter().filter_map(|files| files.map.components.clone().err()));
        errors.extend(self.dags.errors());
        errors.extend(self.managed.error.clone());
        if let Some(log) = self.logs.last().filter(|_| self.ledger.is_full()) {
            let problem = Problem::Other(format!("only the first {MAX_JOBS} jobs were kept, which is the limit"));
            errors.push(Error::new(&log.path, problem));
        }
        errors
    }

    pub fn log_count(&self) -> usize {
        self.logs.iter().filter(|log| log.is_read()).count()
    }

    pub fn event_count(&self) -> u64 {
        self.logs.iter().map(|log| log.events).sum()
    }

    /// The log of the job's last change of state, or else the one that its ad names.
    pub fn log_of(&self, job: &Job) -> Option<&Log> {
        self.logs.get(job.at.log().or(job.source)? as usize)
    }

    /// The path by which to read all the parts of a log, if it is a file.
    pub fn path_of(&self, source: u32) -> Option<&Path> {
        let first = self.logs.get(source as usize).filter(|log| !log.is_stdin())?;
        let live = if first.is_global() { self.logs.iter().rfind(|log| log.source == source) } else { None };
        Some(&live.unwrap_or(first).path)
    }

    /// The index among `maps` of the map that has this log.
    pub fn map_index(&self, source: Option<u32>) -> Option<usize> {
        self.maps.binary_search_by_key(&source?, |files| files.map.source).ok()
    }

    /// Seconds since the job's last event, whatever the reader's time zone is.
    pub fn age(&self, job: &Job) -> u64 {
        match job.at.log() {
            Some(log) => self.age_of(job.last_seen, &self.logs[log as usize]),
            None => (self.now - job.last_seen).max(0).unsigned_abs(),
        }
    }

    /// Seconds since a time that `log` gives.
    pub fn age_of(&self, time: i64, log: &Log) -> u64 {
        (self.now - self.true_time(time, log)).max(0).unsigned_abs()
    }

    /// A time that `log` gives, in Unix seconds, whatever the reader's time zone is.
    pub fn true_time(&self, time: i64, log: &Log) -> i64 {
        time + zone_error(log)
    }
}

/// A log's times name no zone, and were read in ours. The file's own time shows by how much that is wrong.
fn zone_error(log: &Log) -> i64 {
    let Some(last_event) = log.last_event.filter(|_| !log.is_stdin()) else { return 0 };
    let gap = log.written() - last_event;
    let rounded = (gap + ZONE_STEP / 2).div_euclid(ZONE_STEP) * ZONE_STEP;
    // Any other gap is that of a file which was copied or touched later.
    if gap.abs() <= LARGEST_ZONE_GAP && (gap - rounded).abs() <= WRITE_DELAY { rounded } else { 0 }
}
