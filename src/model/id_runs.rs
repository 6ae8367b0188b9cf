//! The jobs' ids as runs. There are far fewer of those than jobs.

use super::jobs::Jobs;
use crate::job::{JobRef, Name, State};

/// Procs of one cluster, with no gap between them. A held job is a run by itself.
#[derive(Debug)]
pub(crate) struct IdRun {
    pub schedd: Option<Name>,
    pub cluster: i32,
    pub first: i32,
    pub last: i32,
    pub held: Option<JobRef>,
}

impl IdRun {
    fn goes_on_with(&self, schedd: &Option<Name>, cluster: i32, proc: i32) -> bool {
        self.held.is_none()
            && self.cluster == cluster
            && self.last.checked_add(1) == Some(proc)
            && self.schedd == *schedd
    }
}

/// It leaves out a job whose id a later one has.
pub(super) fn id_runs(jobs: Jobs<'_>) -> Vec<IdRun> {
    let mut runs = Vec::<IdRun>::new();
    for job in jobs.all().filter(|job| !job.is_id_reused) {
        let (cluster, proc, held) = (job.id.cluster, job.id.proc, (job.state == State::Held).then_some(job.this));
        match runs.last_mut() {
            Some(run) if held.is_none() && run.goes_on_with(&job.schedd, cluster, proc) => run.last = proc,
            _ => runs.push(IdRun { schedd: job.schedd.clone(), cluster, first: proc, last: proc, held }),
        }
    }
    runs
}
