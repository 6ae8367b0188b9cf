//! DAG nodes: a node is one or more tries, each a cluster.

use std::collections::BTreeMap;

use super::{Counts, Job, State};

/// A node, and its jobs in the order submitted.
#[derive(Debug)]
pub(crate) struct Node<'a> {
    pub name: &'a str,
    pub jobs: Vec<&'a Job>,
}

impl Node<'_> {
    /// The state of its latest try. A POST script has the last word.
    pub fn state(&self) -> State {
        let verdict = |job: &&Job| match job.post {
            Some(post) if post.is_success() => State::Succeeded,
            Some(_) => State::Failed,
            None => job.state,
        };
        let counts = Counts::of(self.jobs.iter().filter(|job| !job.superseded).map(verdict));
        use State::*;
        let first = [Held, Running, Suspended, Idle, Failed, Removed, Unknown, Succeeded];
        first.into_iter().find(|&state| counts.get(state) > 0).unwrap_or(Unknown)
    }

    pub fn tries(&self) -> usize {
        self.jobs.chunk_by(|a, b| a.id.cluster == b.id.cluster).count()
    }

    /// Whether its own jobs' states don't tell the whole story.
    pub fn has_history(&self) -> bool {
        self.tries() > 1 || self.jobs.iter().any(|job| job.is_success() != (job.state == State::Succeeded))
    }
}

/// The nodes of `jobs`, by name. Nodes of different DAGs can share a name, so a try that was not
/// superseded ends its node.
pub(crate) fn nodes<'a>(jobs: impl Iterator<Item = &'a Job>) -> Vec<Node<'a>> {
    let mut named = BTreeMap::<&str, Vec<&Job>>::new();
    for job in jobs {
        if let Some(name) = &job.node {
            named.entry(name).or_default().push(job);
        }
    }
    let mut nodes = Vec::new();
    for (name, mut jobs) in named {
        jobs.sort_by_key(|job| job.id);
        let same_node = |a: &&Job, b: &&Job| a.superseded || (a.id.cluster == b.id.cluster && !a.id.is_noop());
        nodes.extend(jobs.chunk_by(same_node).map(|jobs| Node { name, jobs: jobs.to_vec() }));
    }
    nodes
}
