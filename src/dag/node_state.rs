//! One node's state, from what is known of that node alone.

use std::fmt;

use serde::{Serialize, Serializer};

use super::graph::Node;
use super::latest::Latest;
use super::message::Step;
use super::record::{Failure, NodeRecord, Stage};
use super::syntax::Tolerance;
use crate::counter::counter;
use crate::event::JobId;
use crate::job::Exit;

/// Where a DAG's node stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum NodeState {
    /// It has no job now, and can still run.
    Waiting,
    /// Its job waits for a machine.
    Idle,
    /// A job or a script of it is running.
    Running,
    /// A job of it is held, or holds block all that is left of its sub-DAG.
    Held,
    /// It is done, in this run or an earlier one.
    Succeeded,
    /// It has failed for good.
    Failed,
    /// It will not run, or not finish, in this run.
    Blocked,
}

counter! {
    /// How many nodes are in each state.
    NodeCounts by NodeState
}

impl NodeState {
    pub(crate) const ALL: [Self; 7] =
        [Self::Waiting, Self::Idle, Self::Running, Self::Held, Self::Succeeded, Self::Failed, Self::Blocked];

    pub(crate) fn name(self) -> &'static str {
        ["waiting", "idle", "running", "held", "succeeded", "failed", "blocked"][self as usize]
    }

    pub(crate) fn has_ended(self) -> bool {
        matches!(self, Self::Succeeded | Self::Failed | Self::Blocked)
    }
}

impl fmt::Display for NodeState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl Serialize for NodeState {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

/// A node's latest try, as the nodes log has it.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct NodeJobs {
    pub cluster: i32,
    /// How many clusters it has had.
    pub tries: u32,
    /// A job that was removed counts as failed.
    pub counts: NodeCounts,
    /// The job that failed first, or else one that was removed.
    pub failed_job: Option<(JobId, Option<Exit>)>,
    pub post: Option<Exit>,
}

/// What each source has of one node.
#[derive(Clone, Copy)]
pub(super) struct Evidence<'a> {
    pub node: Option<&'a Node>,
    pub record: Option<&'a NodeRecord>,
    pub jobs: Option<&'a NodeJobs>,
}

impl Evidence<'_> {
    /// DAGMan reads the nodes log every few seconds, so the log may be ahead of `.dagman.out`.
    fn jobs_are_newer(&self) -> bool {
        self.jobs.is_some_and(|jobs| Some(jobs.cluster) > self.record.and_then(|record| record.cluster))
    }

    pub fn has_started(&self) -> bool {
        self.jobs.is_some() || self.record.is_some_and(|record| record.stage != Stage::Waiting || record.retries > 0)
    }

    /// How many tries have begun.
    pub fn tries(&self) -> u32 {
        let recorded = self.record.map_or(0, |record| {
            let has_begun = record.stage != Stage::Waiting || record.has_failed;
            record.retries.saturating_add(has_begun.into())
        });
        recorded.max(self.jobs.map_or(0, |jobs| jobs.tries))
    }

    /// What made the latest try fail.
    pub fn failure(&self) -> Option<Failure> {
        if let Some(failure) = self.record.and_then(NodeRecord::failure) {
            return Some(failure.clone());
        }
        let jobs = self.jobs?;
        if let Some(post) = jobs.post.filter(|post| !post.is_success()) {
            return Some(Failure::new(Step::Post, Some(post), 0));
        }
        let (id, exit) = jobs.failed_job?;
        Some(Failure { job: Some(id), ..Failure::new(Step::Job, exit, 0) })
    }

    /// It is never `Blocked`, which depends on other nodes.
    pub fn state(&self, latest: &Latest<'_>) -> NodeState {
        if let Some(record) = self.record {
            match record.stage {
                _ if record.has_failed => return NodeState::Failed,
                Stage::Succeeded => return NodeState::Succeeded,
                _ if self.jobs_are_newer() => {}
                Stage::Waiting => return NodeState::Waiting,
                Stage::Pre | Stage::Post => return NodeState::Running,
                Stage::Failed => return self.after_failure(latest),
                Stage::Queued | Stage::LeftQueue => {}
            }
        }
        let is_current = |jobs: &&NodeJobs| Some(jobs.cluster) >= self.record.and_then(|record| record.cluster);
        let jobs = self.jobs.filter(is_current);
        let has_left_queue = self.record.is_some_and(|record| record.stage == Stage::LeftQueue);
        let counts = match (jobs, self.record) {
            (Some(jobs), _) if !has_left_queue || self.jobs_are_newer() => jobs.counts,
            (_, Some(record)) => record.job_counts(),
            _ => return NodeState::Waiting,
        };
        let live_states = [NodeState::Held, NodeState::Running, NodeState::Idle];
        if let Some(state) = live_states.into_iter().find(|&state| counts.get(state) > 0) {
            return state;
        }
        if counts.total() == 0 && !has_left_queue {
            return NodeState::Idle;
        }
        match jobs.and_then(|jobs| jobs.post) {
            Some(post) if post.is_success() => NodeState::Succeeded,
            Some(_) => self.after_failure(latest),
            None if self.node.is_some_and(|node| node.post.is_some()) => NodeState::Running,
            None if counts.get(NodeState::Failed) > self.tolerated(counts.total(), latest) => {
                self.after_failure(latest)
            }
            // A factory may have more jobs to make.
            None if jobs.is_none() && !has_left_queue => NodeState::Running,
            None => NodeState::Succeeded,
        }
    }

    /// How many of the node's `jobs` may fail.
    fn tolerated(&self, jobs: u64, latest: &Latest<'_>) -> u64 {
        match self.node.and_then(|node| node.tolerance) {
            None => latest.settings().tolerated_failures.into(),
            Some(Tolerance::Jobs(tolerated)) => tolerated.into(),
            Some(Tolerance::Percent(percent)) => jobs.saturating_mul(percent.into()) / 100,
        }
    }

    /// The state of a node whose latest try failed, and which DAGMan has not said that it will retry.
    fn after_failure(&self, latest: &Latest<'_>) -> NodeState {
        let failure = self.failure();
        // DAGMan announces a retry at once, so counts that come later settle the matter.
        let is_counted = latest.run.zip(self.record).is_some_and(|(run, record)| {
            let has_failures = run.totals.is_some_and(|totals| totals.failed > 0);
            has_failures && run.totals_line > record.line && record.failure().is_some()
        });
        if is_counted || latest.is_over {
            return NodeState::Failed;
        }
        let Some(node) = self.node else {
            // With DAGMan at work and no DAG file, a retry may be on its way.
            let is_managed = latest.manager.is_some() || latest.run.is_some_and(|run| run.has_start());
            return if is_managed { NodeState::Waiting } else { NodeState::Failed };
        };
        let code = failure.as_ref().and_then(|failure| failure.exit?.code());
        let has_failed_job = failure.as_ref().is_some_and(|failure| failure.step == Step::Job);
        let tries_on_hold = u32::from(has_failed_job && latest.settings().holds_failed_jobs);
        if self.tries() <= node.retry.times.saturating_add(tries_on_hold)
            && (code.is_none() || code != node.retry.unless_exit)
        {
            return NodeState::Waiting;
        }
        // PRE_SKIP or a POST script may still save a node whose PRE script or submission failed.
        let may_be_saved = failure.is_some_and(|failure| failure.step < Step::Job);
        let has_counts = latest.run.is_some_and(|run| run.totals.is_some());
        if may_be_saved && has_counts { NodeState::Running } else { NodeState::Failed }
    }
}
