//! Whose each job is.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use super::jobs::Jobs;
use crate::job::{Job, JobRef, Name};
use crate::snapshot::Snapshot;

/// A cluster has one owner, so one ad or one event tells it for all its jobs.
#[derive(Debug, Default)]
pub(super) struct Owners {
    /// From ads, by schedd and cluster.
    of_clusters: FxHashMap<(Option<Name>, i32), String>,
    /// The same by log, for a log that is not the global one. `None` if it has several owners.
    of_logs: FxHashMap<u32, Option<String>>,
    pub are_several: bool,
}

impl Owners {
    pub fn of(jobs: Jobs<'_>, with_ads: impl Iterator<Item = JobRef>) -> Self {
        let mut owners = Self::default();
        for job in with_ads.map(|job| jobs.get(job)) {
            let Some(owner) = jobs.ad_of(job).and_then(|ad| ad.owner.as_ref()) else { continue };
            owners.of_clusters.entry((job.schedd.clone(), job.id.cluster)).or_insert_with(|| owner.clone());
            if let Some(source) = job.source.filter(|&source| !jobs.snapshot.logs[source as usize].is_global()) {
                let of_log = owners.of_logs.entry(source).or_insert_with(|| Some(owner.clone()));
                of_log.take_if(|earlier| earlier != owner);
            }
        }
        let names = owners.of_clusters.values().map(String::as_str).chain(jobs.snapshot.ledger.owners());
        owners.are_several = BTreeSet::from_iter(names).len() > 1;
        owners
    }

    pub fn of_job<'a>(&'a self, job: &Job, snapshot: &'a Snapshot) -> Option<&'a str> {
        let of_ad = self.of_clusters.get(&(job.schedd.clone(), job.id.cluster));
        of_ad.map(String::as_str).or_else(|| snapshot.ledger.owner_of(job))
    }

    /// Whether one of `names` owns it. With no known owner, it goes by the other jobs of its log, or else by who asks.
    pub fn is_of(&self, job: &Job, names: &[String], snapshot: &Snapshot) -> bool {
        let by_log = || {
            let source = job.source.filter(|&source| !snapshot.logs[source as usize].is_global())?;
            self.of_logs.get(&source).unwrap_or(&snapshot.user).as_deref()
        };
        self.of_job(job, snapshot).or_else(by_log).is_some_and(|owner| names.iter().any(|name| name == owner))
    }
}
