//! Jobs that `htlog rerun` wrote. Each is another try at the work of the job that its submit event names.

use rustc_hash::FxHashMap;

use super::jobs::Jobs;
use crate::event::JobId;
use crate::job::{Job, JobRef};

/// The reruns that have not yet been given to their first job, by that job's id.
pub(super) struct Reruns<'a>(FxHashMap<JobId, Vec<&'a Job>>);

impl<'a> Reruns<'a> {
    pub fn of(jobs: Jobs<'a>) -> Self {
        let mut by_first = FxHashMap::<JobId, Vec<&Job>>::default();
        for job in jobs.notable() {
            if let Some(of) = job.rerun_of() {
                by_first.entry(of.id).or_default().push(job);
            }
        }
        Self(by_first)
    }

    /// The earlier tries at this job's work, oldest first, and the latest, which may be the job itself.
    pub fn take_tries(&mut self, first: &'a Job) -> (Vec<JobRef>, &'a Job) {
        let Some(named) = self.0.get_mut(&first.id) else { return (Vec::new(), first) };
        let is_its = |rerun: &mut &Job| rerun.rerun_of().is_some_and(|of| of.is(first.id, first.first_seen));
        let mut tries: Vec<&Job> = named.extract_if(.., is_its).collect();
        tries.sort_by_key(|rerun| (rerun.first_seen, rerun.id));
        tries.insert(0, first);
        let latest = tries.pop().unwrap_or(first);
        (tries.iter().map(|job| job.this).collect(), latest)
    }

    /// Whether no job has taken this rerun, as when the first job's log was not read.
    pub fn has(&self, rerun: &Job) -> bool {
        let named = rerun.rerun_of().and_then(|of| self.0.get(&of.id));
        named.is_some_and(|named| named.iter().any(|job| job.this == rerun.this))
    }
}
