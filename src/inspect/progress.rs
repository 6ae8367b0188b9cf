//! Whether anything more can happen in the logs: the verdict of `wait`.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::Inspection;
use crate::event::time;
use crate::htmap::{ComponentState, Components};
use crate::job::progress::Progress;
use crate::job::{Job, State};
use crate::source::Log;

/// DAGMan and a job factory can take this long to queue the next job once another has ended.
const SETTLE_SECONDS: i64 = 20;

impl Inspection {
    /// Whether the jobs have all ended, and how, or whether holds block all that is left.
    ///
    /// A DAG goes by DAGMan's own job, if its `.dagman.log` was read. A missing or empty log is pending.
    pub fn progress(&self) -> Progress {
        let (selection, maps) = (&self.options.selection, self.maps());
        let scene = self.scene(&[], &maps, None);
        let counts =
            |job: &&Job| scene.map_of(job.source).is_none_or(|map| !job.has_ended() || map.number_of(job).is_some());
        let (managers, jobs) = self.split_off_managers(self.jobs().filter(counts));
        let factories =
            self.ledger.factories().filter(|(_, cluster, factory)| selection.has_cluster(*cluster, factory.last_seen));
        let factories: Vec<_> = factories.map(|(_, cluster, factory)| (cluster, factory)).collect();
        let mut progress = Progress::of(&jobs, &managers, &factories);
        let is_selected =
            |map: &&Components<'_>| selection.is_everything() || map.jobs().iter().any(|job| selection.has_job(job));
        for map in maps.iter().filter(is_selected) {
            let is_errored =
                map.submitted.values().any(|it| it.state == ComponentState::Errored && selection.has_job(it.job));
            let is_partial = selection.is_everything() && map.count(ComponentState::Unmaterialized) > 0;
            progress = match progress {
                Progress::Succeeded if is_partial && map.count(ComponentState::Removed) == 0 => Progress::Pending,
                _ if is_errored || is_partial => progress.max(Progress::Failed),
                _ => progress,
            };
        }
        let with_jobs: FxHashSet<u32> = self.ledger.records().iter().map(|job| job.source).collect();
        let is_awaited = |log: &Log| (log.is_missing() || log.is_empty()) && !with_jobs.contains(&log.source);
        let is_unseen = selection.jobs.iter().any(|wanted| !self.jobs().any(|job| wanted.matches(job.id)));
        let is_fresh = self.logs.iter().any(|log| time::now() - log.written() < SETTLE_SECONDS);
        let may_add_jobs =
            !factories.is_empty() || managers.iter().any(|job| !job.has_ended() && job.state != State::Held);
        let has_just_ended = |job: &&Job| job.has_ended() && time::now() - job.last_seen < SETTLE_SECONDS;
        match progress {
            _ if is_unseen || (selection.jobs.is_empty() && self.logs.iter().any(is_awaited)) => Progress::Pending,
            Progress::Blocked if may_add_jobs && is_fresh && jobs.iter().any(has_just_ended) => Progress::Pending,
            _ => progress,
        }
    }

    /// Whether a job has failed for good, though others may go on.
    pub(crate) fn has_failure(&self) -> bool {
        let maps = self.maps();
        let scene = self.scene(&[], &maps, None);
        let (managers, jobs) = self.split_off_managers(self.jobs().filter(|job| scene.map_of(job.source).is_none()));
        let is_final = |job: &&Job| job.node.is_none() || managers.is_empty();
        let components =
            maps.iter().flat_map(|map| map.submitted.values()).filter(|it| self.options.selection.has_job(it.job));
        jobs.iter()
            .copied()
            .filter(is_final)
            .chain(managers.iter().copied())
            .any(|job| job.has_ended() && !job.is_success() && !job.superseded)
            || components.into_iter().any(|it| matches!(it.state, ComponentState::Errored | ComponentState::Removed))
    }

    /// The latest DAGMan job of each `.dagman.log`, and the jobs of the other logs.
    fn split_off_managers<'a>(&self, jobs: impl Iterator<Item = &'a Job>) -> (Vec<&'a Job>, Vec<&'a Job>) {
        let is_dagmans: Vec<bool> = self.logs.iter().map(Log::is_dagmans).collect();
        let (managers, others): (Vec<&Job>, _) = jobs.partition(|job| is_dagmans[job.source as usize]);
        (managers.into_iter().map(|job| (job.source, job)).collect::<BTreeMap<_, _>>().into_values().collect(), others)
    }
}
