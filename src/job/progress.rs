//! Whether anything more can happen to a set of jobs.

use rustc_hash::FxHashSet;

use super::{Factory, Job, State};

/// HTCondor's hold code for a job that waits for spooled input. It clears by itself.
const SPOOLING: i32 = 16;

/// Where a set of jobs stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Progress {
    /// All have ended well.
    Succeeded,
    /// All have ended, and one failed or was removed.
    Failed,
    /// Holds block all that is left.
    Blocked,
    /// More can happen, or no job has been seen yet.
    Pending,
}

impl Progress {
    fn of_job(job: &Job) -> Self {
        match job.state {
            _ if job.superseded => Self::Succeeded,
            State::Held if job.hold().is_none_or(|hold| hold.code != Some(SPOOLING)) => Self::Blocked,
            _ if !job.has_ended() => Self::Pending,
            _ if job.is_success() => Self::Succeeded,
            _ => Self::Failed,
        }
    }

    /// `managers` are DAGMan's own jobs, the latest of each DAG. They answer for their nodes.
    pub(crate) fn of(jobs: &[&Job], managers: &[&Job], factories: &[(i32, &Factory)]) -> Self {
        let is_managed = |job: &Job| job.node.is_some() && !managers.is_empty();
        let managers_ended = managers.iter().all(|job| job.has_ended());
        let of_jobs = jobs.iter().map(|job| match Self::of_job(job) {
            progress if is_managed(job) && (managers_ended || progress == Self::Failed) => Self::Succeeded,
            progress => progress,
        });
        let of_nodes = jobs.iter().filter(|job| is_managed(job)).map(|job| Self::of_job(job)).max();
        let of_managers = managers.iter().map(|job| match Self::of_job(job) {
            Self::Pending if of_nodes == Some(Self::Blocked) => Self::Blocked,
            progress => progress,
        });
        let held: FxHashSet<i32> =
            jobs.iter().filter(|job| Self::of_job(job) == Self::Blocked).map(|job| job.id.cluster).collect();
        let of_factories = factories.iter().map(|(cluster, factory)| {
            if factory.paused.is_some() || held.contains(cluster) { Self::Blocked } else { Self::Pending }
        });
        of_jobs.chain(of_managers).chain(of_factories).max().unwrap_or(Self::Pending)
    }
}
