//! Choosing jobs and events by id and by time.

use std::fmt;
use std::str::FromStr;

use super::factory::Factory;
use super::record::Job;
use crate::event::{Event, JobId};

/// A cluster, or one job.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum JobPattern {
    Cluster(i32),
    Job(JobId),
}

impl JobPattern {
    pub fn matches(self, id: JobId) -> bool {
        self == Self::Cluster(id.cluster) || self == Self::Job(id)
    }
}

impl fmt::Display for JobPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cluster(cluster) => cluster.fmt(f),
            Self::Job(id) => id.fmt(f),
        }
    }
}

impl FromStr for JobPattern {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        // `condor_submit` prints "submitted to cluster 12."
        let text = text.trim().trim_end_matches('.');
        let pattern = text.parse().ok().map(Self::Cluster).or_else(|| JobId::parse(text).map(Self::Job));
        pattern.ok_or("expected a cluster such as 12, or a job such as 12.0")
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Selection {
    pub jobs: Vec<JobPattern>,
    pub since: Option<i64>,
    pub until: Option<i64>,
}

impl Selection {
    pub fn is_everything(&self) -> bool {
        self.jobs.is_empty() && self.since.is_none() && self.until.is_none()
    }

    pub fn has_id(&self, id: JobId) -> bool {
        self.jobs.is_empty() || self.jobs.iter().any(|pattern| pattern.matches(id))
    }

    fn overlaps(&self, first: i64, last: i64) -> bool {
        self.since.is_none_or(|since| last >= since) && self.until.is_none_or(|until| first <= until)
    }

    #[inline]
    pub fn has_job(&self, job: &Job) -> bool {
        self.has_id(job.id) && self.has_time(job)
    }

    /// A job that has not ended is active now, however old its last event is.
    pub fn has_time(&self, job: &Job) -> bool {
        self.overlaps(job.first_seen, if job.has_ended() { job.last_seen } else { i64::MAX })
    }

    /// Whether every job of the cluster is chosen, as far as ids go.
    pub fn has_cluster(&self, cluster: i32) -> bool {
        self.jobs.is_empty() || self.jobs.contains(&JobPattern::Cluster(cluster))
    }

    pub fn has_factory(&self, factory: &Factory) -> bool {
        let last = if factory.is_open() { i64::MAX } else { factory.last_seen };
        self.has_cluster(factory.cluster) && self.overlaps(factory.first_seen, last)
    }

    pub fn has_event(&self, event: &Event<'_>) -> bool {
        let in_time = || {
            let time = event.time().unix_seconds();
            self.overlaps(time, time)
        };
        self.is_everything() || (self.has_id(event.job()) && in_time())
    }
}
