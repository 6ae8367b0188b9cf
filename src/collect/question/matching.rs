//! Asks the pool whether any slot could run the jobs that are idle.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use crate::event::JobId;
use crate::job::State;
use crate::schedd::mismatches;
use crate::snapshot::QueuedJob;

/// How many kinds of job are judged, the commonest first.
const MAX_KINDS: usize = 8;
/// A job that has been idle for less is only waiting for the next round of matching.
const MATCHING_SECONDS: i64 = 60;

/// Jobs that match the same slots.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    AutoCluster(i64),
    /// The schedd has not yet said which jobs are like it.
    Alone(JobId),
}

/// `jobs` are all of one schedd. With `is_forced`, even those that have only just become idle are judged.
pub(super) fn add_mismatches(jobs: &mut [QueuedJob], is_forced: bool) {
    let mut kinds = BTreeMap::<Kind, Vec<usize>>::new();
    for (index, QueuedJob { ad, asked_at, .. }) in jobs.iter().enumerate() {
        let has_waited = is_forced || ad.since.is_none_or(|since| asked_at - since >= MATCHING_SECONDS);
        if ad.state == State::Idle && has_waited {
            kinds.entry(ad.auto_cluster.map_or(Kind::Alone(ad.id), Kind::AutoCluster)).or_default().push(index);
        }
    }
    let mut kinds: Vec<Vec<usize>> = kinds.into_values().collect();
    kinds.sort_by_key(|alike| Reverse(alike.len()));
    kinds.truncate(MAX_KINDS);
    let samples: Vec<JobId> = kinds.iter().map(|alike| jobs[alike[0]].ad.id).collect();
    let Some(first) = kinds.first().map(|alike| &jobs[alike[0]]) else { return };
    let schedd = first.ad.schedd.clone().or(first.asked_of.clone());
    for (sample, mismatch) in mismatches(schedd.as_deref(), &samples).unwrap_or_default() {
        let mismatch = Arc::new(mismatch);
        let alike = samples.iter().position(|&id| id == sample).map_or(&[][..], |kind| &kinds[kind]);
        for &index in alike {
            jobs[index].mismatch = Some(Arc::clone(&mismatch));
        }
    }
}
