//! Jobs of plain clusters that are tries at one task: reruns, which name their first job, and new submissions by hand.

use rustc_hash::{FxHashMap, FxHashSet};

use super::jobs::Jobs;
use crate::event::JobId;
use crate::job::{Job, JobKey, JobRef};
use crate::snapshot::Relation;

/// For a job that has ended, a later one that has its task or its files.
#[derive(Default)]
pub(super) struct LaterJobs<'a>(FxHashMap<JobRef, (&'a Job, Relation)>);

impl<'a> LaterJobs<'a> {
    /// Both jobs of a pair are among `free`.
    pub fn of(jobs: Jobs<'a>, free: impl Iterator<Item = &'a Job>) -> Self {
        let pairs = &jobs.snapshot.job_files.later_jobs;
        if pairs.is_empty() {
            return Self::default();
        }
        let by_key: FxHashMap<JobKey, &Job> = free.map(|job| (job.key(), job)).collect();
        let pairs = pairs.iter().filter_map(|(key, later)| {
            Some((by_key.get(key).filter(|job| job.has_ended())?.this, (*by_key.get(&later.key)?, later.relation)))
        });
        Self(pairs.collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn superseding(&self, job: JobRef) -> Option<&'a Job> {
        self.0.get(&job).filter(|(_, relation)| *relation != Relation::SharesStdout).map(|&(later, _)| later)
    }
}

pub(super) struct Tries<'a> {
    /// The reruns that have not yet been given to their first job, by that job's id.
    reruns: FxHashMap<JobId, Vec<&'a Job>>,
    /// For a job that was submitted by hand, the earlier jobs of its task.
    earlier: FxHashMap<JobRef, Vec<&'a Job>>,
    replaced: FxHashSet<JobRef>,
}

impl<'a> Tries<'a> {
    pub fn of(jobs: Jobs<'a>, later_jobs: &LaterJobs<'a>) -> Self {
        let mut tries =
            Self { reruns: FxHashMap::default(), earlier: FxHashMap::default(), replaced: FxHashSet::default() };
        for job in jobs.notable() {
            if let Some(of) = job.rerun_of() {
                tries.reruns.entry(of.id).or_default().push(job);
            }
        }
        for (&first, &(later, relation)) in &later_jobs.0 {
            let first = jobs.get(first);
            let mut reruns =
                tries.reruns.get(&first.id).into_iter().flatten().filter(|rerun| is_rerun_of(rerun, first));
            let is_last = reruns.all(|rerun| rerun.has_ended() && rerun.last_seen <= later.first_seen);
            if relation == Relation::SameTask && first.rerun_of().is_none() && is_last {
                let reruns = tries.take_reruns(first);
                tries.earlier.entry(later.this).or_default().extend([first].into_iter().chain(reruns));
                tries.replaced.insert(first.this);
            }
        }
        tries
    }

    /// Whether it counts as an earlier try of a job that was submitted by hand.
    pub fn is_replaced(&self, job: &Job) -> bool {
        !self.replaced.is_empty() && self.replaced.contains(&job.this)
    }

    /// The earlier tries at this job's task, oldest first, and the latest, which may be the job itself.
    pub fn take(&mut self, job: &'a Job) -> (Vec<JobRef>, &'a Job) {
        if self.reruns.is_empty() && self.earlier.is_empty() {
            return (Vec::new(), job);
        }
        let mut tries = self.earlier.remove(&job.this).unwrap_or_default();
        tries.sort_by_key(|job| (job.first_seen, job.id));
        tries.push(job);
        tries.extend(self.take_reruns(job));
        let latest = tries.pop().unwrap_or(job);
        (tries.iter().map(|job| job.this).collect(), latest)
    }

    fn take_reruns(&mut self, first: &Job) -> Vec<&'a Job> {
        let Some(named) = self.reruns.get_mut(&first.id) else { return Vec::new() };
        let mut reruns: Vec<&Job> = named.extract_if(.., |rerun| is_rerun_of(rerun, first)).collect();
        reruns.sort_by_key(|rerun| (rerun.first_seen, rerun.id));
        reruns
    }

    /// Whether no job has taken this rerun, as when the first job's log was not read.
    pub fn has(&self, rerun: &Job) -> bool {
        let named = rerun.rerun_of().and_then(|of| self.reruns.get(&of.id));
        named.is_some_and(|named| named.iter().any(|job| job.this == rerun.this))
    }
}

fn is_rerun_of(rerun: &Job, first: &Job) -> bool {
    rerun.rerun_of().is_some_and(|of| of.is(first.id, first.first_seen))
}
