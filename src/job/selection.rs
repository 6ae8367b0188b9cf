//! Choosing jobs and events by id and by time.

use std::fmt;
use std::str::FromStr;

use super::factory::Factory;
use super::record::Job;
use crate::event::{Event, JobId};

/// A cluster, one job, or a range of either. A range has both its ends.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum JobPattern {
    Cluster(i32),
    Job(JobId),
    Clusters { first: i32, last: i32 },
    Procs { cluster: i32, first: i32, last: i32 },
}

impl JobPattern {
    pub fn matches(self, id: JobId) -> bool {
        match self {
            Self::Job(wanted) => id == wanted,
            Self::Procs { cluster, first, last } => id.cluster == cluster && (first..=last).contains(&id.proc),
            Self::Cluster(_) | Self::Clusters { .. } => self.has_cluster(id.cluster),
        }
    }

    /// Whether it stands for every job of that cluster.
    fn has_cluster(self, cluster: i32) -> bool {
        match self {
            Self::Cluster(wanted) => cluster == wanted,
            Self::Clusters { first, last } => (first..=last).contains(&cluster),
            Self::Job(_) | Self::Procs { .. } => false,
        }
    }

    pub fn is_range(self) -> bool {
        matches!(self, Self::Clusters { .. } | Self::Procs { .. })
    }

    /// The end of a range, or else itself. Until that has been seen, more of the range may come.
    pub fn last(self) -> Self {
        match self {
            Self::Clusters { last, .. } => Self::Cluster(last),
            Self::Procs { cluster, last, .. } => Self::Job(JobId::new(cluster, last)),
            one => one,
        }
    }

    fn one(text: &str) -> Option<Self> {
        text.parse().ok().map(Self::Cluster).or_else(|| JobId::parse(text).map(Self::Job))
    }

    fn range(text: &str) -> Option<Self> {
        let (first, last) = text.split_once('-')?;
        let (cluster, first, last) = match (Self::one(first)?, Self::one(last)?) {
            (Self::Cluster(first), Self::Cluster(last)) => (None, first, last),
            (Self::Job(first), Self::Cluster(last)) => (Some(first.cluster), first.proc, last),
            (Self::Job(first), Self::Job(last)) if first.cluster == last.cluster => {
                (Some(first.cluster), first.proc, last.proc)
            }
            _ => return None,
        };
        let range = cluster.map_or(Self::Clusters { first, last }, |cluster| Self::Procs { cluster, first, last });
        (first <= last).then_some(range)
    }
}

impl fmt::Display for JobPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Cluster(cluster) => cluster.fmt(f),
            Self::Job(id) => id.fmt(f),
            Self::Clusters { first, last } => write!(f, "{first}-{last}"),
            Self::Procs { cluster, first, last } => write!(f, "{cluster}.{first}-{last}"),
        }
    }
}

impl FromStr for JobPattern {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        // `condor_submit` prints "submitted to cluster 12."
        let text = text.trim().trim_end_matches('.');
        let pattern = Self::one(text).or_else(|| Self::range(text));
        pattern.ok_or("expected a cluster such as 12, a job such as 12.0, or a range such as 12.0-3 or 12-15")
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Selection {
    pub jobs: Vec<JobPattern>,
    pub since: Option<i64>,
    pub until: Option<i64>,
    /// If set, `since` moves on with the clock, and stays this many seconds behind it.
    pub window: Option<i64>,
    /// If there are any, only these users' jobs. Only the model can apply this.
    pub owners: Vec<String>,
    /// Names of tasks, batches or maps. Only the model can apply this and the next.
    pub items: Vec<String>,
    /// Only the latest submission of each log.
    pub is_last: bool,
}

impl Selection {
    pub fn is_everything(&self) -> bool {
        self.jobs.is_empty() && self.since.is_none() && self.until.is_none()
    }

    /// The same selection, with neighbouring jobs as ranges.
    pub fn merged(mut self) -> Self {
        self.jobs.dedup_by(|next, earlier| {
            let (cluster, first, last) = match *earlier {
                JobPattern::Job(id) => (id.cluster, id.proc, id.proc),
                JobPattern::Procs { cluster, first, last } => (cluster, first, last),
                _ => return false,
            };
            let follows = last.checked_add(1).is_some_and(|proc| *next == JobPattern::Job(JobId::new(cluster, proc)));
            if follows {
                *earlier = JobPattern::Procs { cluster, first, last: last + 1 };
            }
            follows
        });
        self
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
        self.jobs.is_empty() || self.jobs.iter().any(|pattern| pattern.has_cluster(cluster))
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_has_both_its_ends_and_no_more() {
        let ids = [(1, 0), (1, 1), (1, 3), (1, 4), (2, 1), (3, 0)].map(|(cluster, proc)| JobId::new(cluster, proc));
        let matched = |text: &str| ids.map(|id| u8::from(text.parse::<JobPattern>().unwrap().matches(id)));
        assert_eq!([matched("1.1-3"), matched(" 1.1-1.3")], [[0, 1, 1, 0, 0, 0]; 2]);
        assert_eq!(matched("2-3"), [0, 0, 0, 0, 1, 1]);
        for text in ["1.3-1", "3-2", "1.0-2.0", "1-2.0", "1.0-", "1-2-3"] {
            assert!(text.parse::<JobPattern>().is_err(), "{text}");
        }
    }
}
