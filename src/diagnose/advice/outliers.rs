//! The few jobs that need far more memory or disk than the rest of their kind.

use serde::Serialize;

use super::{Evidence, HEADROOM};
use crate::diagnose::holds::limit::{raised, rounded_up};
use crate::event::JobId;
use crate::job::{Job, JobRef};

/// At most one job in this many is an outlier.
const ONE_IN: usize = 10;
/// An outlier needs this many times what nine jobs in ten need.
const FAR_MORE: f64 = 2.0;

/// A few jobs that need far more than the rest. Sizes are in MB.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Outliers {
    /// Their ids, in order.
    pub jobs: Vec<JobId>,
    /// Their DAG nodes, if they have any.
    pub nodes: Vec<String>,
    /// The peak of all the other jobs.
    pub peak_of_others: f64,
    /// The request that covers them.
    pub request: u64,
    /// That request, as the user writes it.
    pub line: String,
    #[serde(skip)]
    pub(super) refs: Vec<JobRef>,
}

struct Demand<'a> {
    job: &'a Job,
    /// Its peak or, if it was stopped at a limit, the next step above that limit.
    amount: f64,
    request: u64,
}

impl Outliers {
    pub(super) fn of(evidence: &Evidence<'_>) -> Option<Self> {
        if !evidence.resource.is_size() {
            return None;
        }
        let mut demands: Vec<Demand<'_>> = evidence.jobs.iter().filter_map(|job| demand(job, evidence)).collect();
        demands.sort_by(|a, b| b.amount.total_cmp(&a.amount));
        let usual = demands.get(demands.len() / ONE_IN)?.amount;
        let is_outlier = |it: &Demand<'_>| it.amount >= usual * FAR_MORE && it.request > rounded_up(usual * HEADROOM);
        let (few, others) = demands.split_at(demands.partition_point(is_outlier));
        let mut jobs: Vec<&Job> = few.iter().map(|demand| demand.job).collect();
        jobs.sort_by_key(|job| job.id);
        let request = few.iter().map(|demand| demand.request).max()?;
        Some(Self {
            request,
            line: evidence.line(request as f64),
            peak_of_others: others.first()?.amount,
            nodes: jobs.iter().filter_map(|job| job.node.as_deref()).map(String::from).collect(),
            refs: jobs.iter().map(|job| job.this).collect(),
            jobs: jobs.iter().map(|job| job.id).collect(),
        })
    }
}

fn demand<'a>(job: &'a Job, evidence: &Evidence<'_>) -> Option<Demand<'a>> {
    let used = evidence.used(job);
    if let Some(limit) = evidence.limit_that_stopped(job) {
        let request = raised(limit, used.unwrap_or(0.0));
        return Some(Demand { job, amount: (request as f64).max(limit * FAR_MORE), request });
    }
    used.map(|used| Demand { job, amount: used, request: rounded_up(used * HEADROOM) })
}
