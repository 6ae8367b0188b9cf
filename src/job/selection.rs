//! Choosing jobs and events by id and by time.

use std::fmt;
use std::str::FromStr;

use super::Job;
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

    fn has_id(&self, id: JobId) -> bool {
        self.jobs.is_empty() || self.jobs.iter().any(|pattern| pattern.matches(id))
    }

    fn overlaps(&self, first: i64, last: i64) -> bool {
        self.since.is_none_or(|since| last >= since) && self.until.is_none_or(|until| first <= until)
    }

    pub fn has_job(&self, job: &Job) -> bool {
        self.has_id(job.id) && self.overlaps(job.first_seen, job.last_seen)
    }

    pub fn has_cluster(&self, cluster: i32, last_seen: i64) -> bool {
        self.has_id(JobId::new(cluster, -1)) && self.overlaps(i64::MIN, last_seen)
    }

    pub fn has_event(&self, event: &Event<'_>) -> bool {
        let in_time = || {
            let time = event.time().unix_seconds();
            self.overlaps(time, time)
        };
        self.is_everything() || (self.has_id(event.job()) && in_time())
    }
}
