//! A DAG of the model, with its files and its nodes' jobs.

use std::path::Path;

use rustc_hash::FxHashSet;

use super::progress::Progress;
use super::work::Model;
use super::workflow::{DagDetail, Kind, Unit, Workflow};
use crate::dag::{DagFiles, DagOutcome, DagState, Node, NodeId, NodeStatus};
use crate::job::Job;

#[derive(Clone, Copy)]
pub(crate) struct Dag<'a> {
    model: &'a Model,
    detail: &'a DagDetail,
    pub workflow: &'a Workflow,
    /// The DAG file, or the log of nodes whose DAG is not known.
    pub path: &'a Path,
    /// It is `None` for such a log.
    pub files: Option<&'a DagFiles>,
    pub state: &'a DagState,
}

impl<'a> Dag<'a> {
    /// The DAGs that were chosen.
    pub fn all(model: &'a Model) -> impl Iterator<Item = Self> {
        model.workflows().filter_map(|workflow| Self::of(model, workflow))
    }

    pub fn of(model: &'a Model, workflow: &'a Workflow) -> Option<Self> {
        let (Kind::Dag { file }, Some(detail)) = (&workflow.kind, workflow.dag.as_deref()) else { return None };
        let files = detail.files.map(|index| &model.snapshot().dags.files[index]);
        Some(Self { model, detail, workflow, path: file, files, state: &detail.state })
    }

    /// The files of the DAG that `job` is a node of, and that node as the DAG file defines it.
    pub fn node_of(model: &'a Model, job: &Job) -> Option<(&'a DagFiles, &'a Node)> {
        let files = Self::of(model, model.place_of(job)?.0)?.files?;
        let graph = files.graph.as_ref()?;
        Some((files, graph.node(graph.find(job.node.as_deref()?)?)))
    }

    /// The latest jobs of the parents of the job's node. A join node stands for its own parents.
    pub fn parent_jobs(model: &'a Model, job: &Job) -> Vec<&'a Job> {
        let find = || {
            let dag = Self::of(model, model.place_of(job)?.0)?;
            let graph = dag.files?.graph.as_ref()?;
            let mut parents: FxHashSet<NodeId> = FxHashSet::default();
            for link in graph.parents(graph.find(job.node.as_deref()?)?) {
                let through = if graph.node(link.node).is_join() { graph.parents(link.node) } else { &[] };
                parents.extend(through.iter().chain([link]).map(|link| link.node));
            }
            let units = dag.nodes().filter(|(id, ..)| parents.contains(id));
            Some(units.flat_map(|(.., unit)| dag.latest_jobs_of(unit)).collect())
        };
        find().unwrap_or_default()
    }

    /// Its place among the snapshot's DAGs.
    pub fn index(self) -> Option<usize> {
        self.detail.files
    }

    /// It is `None` if the DAG was never submitted, or nothing proves how it ended.
    pub fn outcome(self) -> Option<DagOutcome> {
        match self.detail.progress {
            _ if self.state.outcome.is_none() => None,
            Progress::Succeeded => Some(DagOutcome::Succeeded),
            Progress::Failed => Some(DagOutcome::Failed),
            Progress::Blocked => Some(DagOutcome::Held),
            Progress::Pending => Some(DagOutcome::Running),
            Progress::Unproven => None,
        }
    }

    /// Whether its failed nodes no longer count: it ended well, or is a sub-DAG whose node goes on.
    pub fn is_history(self) -> bool {
        self.detail.is_history
    }

    pub fn manager(self) -> Option<&'a Job> {
        self.detail.manager.map(|job| self.model.job(job))
    }

    /// The nodes that are counted, each with its unit.
    pub fn nodes(self) -> impl Iterator<Item = (NodeId, &'a NodeStatus, &'a Unit)> {
        self.state.counted().zip(&self.workflow.units).map(|((id, node), unit)| (id, node, unit))
    }

    pub fn latest_jobs_of(self, unit: &Unit) -> impl Iterator<Item = &'a Job> + use<'a> {
        self.workflow.latest_jobs_of(unit).iter().map(move |&job| self.model.job(job))
    }
}
