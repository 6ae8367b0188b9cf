//! A running job's present run: its use against its limits, and the end of its output.

use serde::Serialize;

use super::jobs::JobRecord;
use crate::diagnose::running::{Load, is_running};
use crate::job::Job;
use crate::job::usage::Resource;
use crate::model::Model;
use crate::snapshot::Peek;

/// Nobody scrolls further.
const MOST_ROWS: usize = 2000;

/// The present run of a running job. The figures can be 15 minutes old.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct CurrentRun<'a> {
    /// How long it has run.
    pub seconds: u32,
    /// How long it may run.
    pub limit_seconds: Option<u64>,
    /// The memory of its slot.
    pub memory_limit_mb: Option<f64>,
    /// The disk of its slot.
    pub disk_limit_mb: Option<f64>,
    /// Whether it keeps a core busy. Only the queue tells.
    pub uses_cpu: Option<bool>,
    /// The last lines of its stdout, if that could be read.
    pub stdout_end: Option<Vec<&'a str>>,
    /// The same for its stderr.
    pub stderr_end: Option<Vec<&'a str>>,
    /// Why the execute host did not give them.
    pub tail_error: Option<&'a str>,
}

impl<'a> CurrentRun<'a> {
    /// `None` unless the job runs.
    pub(crate) fn of(job: &'a Job, model: &'a Model) -> Option<Self> {
        if !is_running(job, model) {
            return None;
        }
        let load = Load::of(job, model);
        let mut run = Self {
            seconds: job.attempt_seconds,
            limit_seconds: load.time_limit.map(|limit| limit.seconds),
            memory_limit_mb: load.limit(Resource::Memory),
            disk_limit_mb: load.limit(Resource::Disk),
            uses_cpu: load.activity.and_then(|activity| activity.uses_cpu()),
            stdout_end: None,
            stderr_end: None,
            tail_error: None,
        };
        match model.snapshot().peeks.get(&job.key()) {
            Some(Peek::Seen { stdout, stderr }) => {
                run.stdout_end = Some(stdout.lines().collect());
                run.stderr_end = Some(stderr.lines().collect());
            }
            Some(Peek::Failed(why)) => run.tail_error = Some(why),
            Some(Peek::NotAsked) | None => {}
        }
        Some(run)
    }
}

/// The running jobs, the longest run first.
pub(crate) fn longest_running(model: &Model) -> Vec<&Job> {
    let running = model.notable_jobs().filter(|job| is_running(job, model) && model.is_current(job));
    let mut jobs: Vec<&Job> = running.collect();
    jobs.sort_by_key(|job| (std::cmp::Reverse(job.attempt_seconds), job.id));
    jobs.truncate(MOST_ROWS);
    jobs
}

pub(crate) fn running_jobs(model: &Model) -> Vec<(JobRecord<'_>, CurrentRun<'_>)> {
    let jobs = longest_running(model).into_iter();
    jobs.filter_map(|job| Some((JobRecord::of(job, model), CurrentRun::of(job, model)?))).collect()
}
