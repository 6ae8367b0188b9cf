//! The chosen DAGs, and the node that each job in trouble belongs to.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::context::DagContext;
use crate::dag::{DagOutcome, NodeId, NodeState, Step, Stop};
use crate::job::{JobRef, State};
use crate::model::{Dag, Model};

/// A DAG is known by its place among the snapshot's.
#[derive(Default)]
pub(crate) struct DagIndex<'a> {
    pub(super) dags: BTreeMap<usize, DagContext<'a>>,
    /// By a DAG and its node.
    pub(super) failed_sub_dags: FxHashMap<(usize, NodeId), usize>,
    pub(super) owners: FxHashMap<JobRef, Owner>,
}

/// Whose job it is.
#[derive(Clone, Copy)]
pub(super) struct Owner {
    pub dag: usize,
    /// `None` for DAGMan's own job.
    pub node: Option<NodeId>,
    /// Its state follows from something that has a diagnosis of its own.
    pub is_effect: bool,
}

/// The nodes of some jobs, all in one DAG.
pub(crate) struct Nodes<'a> {
    pub index: usize,
    pub dag: DagContext<'a>,
    /// There are none if the job is DAGMan's own.
    pub ids: Vec<NodeId>,
}

impl<'a> DagIndex<'a> {
    pub fn of(model: &'a Model) -> Self {
        let needs_dag_name = Dag::all(model).nth(1).is_some();
        let mut index = Self::default();
        let mut chosen = Vec::new();
        for dag in Dag::all(model).filter(|dag| dag.workflow.is_whole && !dag.is_history()) {
            let Some((place, files)) = dag.index().zip(dag.files) else { continue };
            index.dags.insert(place, DagContext { needs_dag_name, ..DagContext::new(files, dag.state) });
            chosen.push((place, dag));
        }
        for &(place, dag) in &chosen {
            if let Some(parent) = model.snapshot().dags.parents.get(&place)
                && dag.outcome() == Some(DagOutcome::Failed)
            {
                index.failed_sub_dags.insert((parent.dag, parent.node), place);
            }
        }
        for &(place, dag) in &chosen {
            index.add_nodes(place, dag);
        }
        for &(place, dag) in &chosen {
            if let Some(job) = dag.manager() {
                // Who removed DAGMan is worth a note. Its exit code only repeats what its nodes did.
                let owner = Owner { dag: place, node: None, is_effect: job.state == State::Failed };
                index.owners.entry(job.this).or_insert(owner);
            }
        }
        index
    }

    fn add_nodes(&mut self, place: usize, dag: Dag<'_>) {
        let is_stopped = matches!(dag.state.stop, Some(Stop::AbortRule | Stop::Removed | Stop::Fatal | Stop::Refused));
        for (id, node, unit) in dag.nodes().filter(|(_, node, _)| node.state != NodeState::Succeeded) {
            let step = node.failure.as_ref().map(|failure| failure.step);
            let has_failed_job = dag.latest_jobs_of(unit).any(|job| job.state == State::Failed);
            for job in dag.latest_jobs_of(unit) {
                let is_effect = match job.state {
                    State::Removed => has_failed_job || (is_stopped && job.hold().is_none()),
                    State::Failed => self.failed_sub_dags.contains_key(&(place, id)),
                    State::Succeeded => step == Some(Step::Post),
                    _ => false,
                };
                self.owners.insert(job.this, Owner { dag: place, node: Some(id), is_effect });
            }
        }
    }

    /// `None` unless all the jobs are of one DAG.
    pub fn nodes_of(&self, jobs: impl IntoIterator<Item = JobRef>) -> Option<Nodes<'a>> {
        let owners: Vec<&Owner> = jobs.into_iter().map(|job| self.owners.get(&job)).collect::<Option<_>>()?;
        let index = owners.first()?.dag;
        if owners.iter().any(|owner| owner.dag != index) {
            return None;
        }
        let mut ids: Vec<NodeId> = owners.iter().filter_map(|owner| owner.node).collect();
        ids.sort_unstable();
        ids.dedup();
        Some(Nodes { index, dag: self.dags[&index], ids })
    }
}

impl Nodes<'_> {
    pub fn are_all(&self, state: NodeState) -> bool {
        self.ids.iter().all(|&id| self.dag.state.nodes[id as usize].state == state)
    }
}
