//! Chooses the jobs that exited 0 whose results are checked.

use std::collections::BinaryHeap;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::collect::options::Options;
use crate::diagnose::{Needs, Scope};
use crate::job::{JobKey, JobRef};
use crate::model::Model;
use crate::snapshot::JobResult;

/// Half are the shortest runs, since a job that crashed mostly ran for less than its siblings. The rest are the latest.
const SAMPLED: usize = 400;

#[derive(Default)]
pub(super) struct Sample {
    pub jobs: Vec<JobRef>,
    /// What an earlier reading found to be sound. A job that has ended writes no more.
    pub known: FxHashMap<JobKey, Arc<JobResult>>,
    /// How many jobs could be checked in all.
    pub total: usize,
}

impl Sample {
    pub fn of(model: &Model, needs: &Needs, options: &Options) -> Self {
        let mut sample = Self::default();
        let wanted = needs.results.iter().map(|&job| model.job(job));
        sample.jobs.extend(wanted.filter(|job| model.has_result_to_check(job)).map(|job| job.this));
        if options.scope != Scope::All && !options.verifies {
            return sample;
        }
        let earlier = &model.snapshot().job_files.results;
        let takes_all = options.verifies || model.has_suspects();
        let (mut latest, mut shortest) = (BinaryHeap::new(), BinaryHeap::new());
        // From the last job back, few displace one that is kept.
        for job in model.all_jobs().rev().filter(|job| model.has_result_to_check(job) && model.is_current(job)) {
            sample.total += 1;
            match if earlier.is_empty() { None } else { earlier.get_key_value(&job.key()) } {
                Some((key, result)) if result.is_sound() => _ = sample.known.insert(key.clone(), result.clone()),
                Some(_) => sample.jobs.push(job.this),
                None if takes_all => sample.jobs.push(job.this),
                None => {
                    keep_smallest(&mut latest, SAMPLED, (job.last_seen.saturating_neg(), job.this));
                    keep_smallest(&mut shortest, SAMPLED / 2, (job.attempt_seconds.into(), job.this));
                }
            }
        }
        let mut seen = FxHashSet::default();
        let in_order = shortest.into_iter().chain(latest.into_sorted_vec()).map(|(_, job)| job);
        sample.jobs.extend(in_order.filter(|&job| seen.insert(job)).take(SAMPLED));
        sample.jobs.sort_unstable();
        sample.jobs.dedup();
        sample
    }
}

fn keep_smallest(heap: &mut BinaryHeap<(i64, JobRef)>, most: usize, entry: (i64, JobRef)) {
    if heap.len() < most {
        heap.push(entry);
    } else if let Some(mut largest) = heap.peek_mut().filter(|largest| entry < **largest) {
        *largest = entry;
    }
}
