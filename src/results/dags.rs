//! What `dags` gives.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::dag::{DagOutcome, Folded, NodeCounts, NodeState, NodeStatus, fold};
use crate::diagnose::{self, Finding, Fix, Scope};
use crate::event::JobId;
use crate::job::{Job, JobRef};
use crate::model::{Dag, Model, Unit};

/// The DAGs of an inspection, as `htlog dags --json` prints them.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Dags {
    /// A sub-DAG is one node of its parent, and also a DAG of its own.
    pub dags: Vec<DagRecord>,
    /// What is wrong with the DAGs and their logs, first causes first.
    pub findings: Vec<Finding>,
}

/// One DAG, as its latest run leaves it.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct DagRecord {
    /// The DAG file, or the log of its nodes if no file names the DAG.
    pub file: String,
    /// The DAG that it is a node of.
    pub parent: Option<String>,
    /// It is `None` if the DAG was never submitted, or nothing proves how it ended.
    pub outcome: Option<DagOutcome>,
    /// How many nodes it has, counted as DAGMan does.
    pub nodes: u64,
    /// Whether that is all. With only a nodes log, more may come.
    pub is_total_known: bool,
    /// Its nodes by state.
    pub states: NodeCounts,
    /// The nodes that have failed for good.
    pub failed: Vec<String>,
    /// What makes it go on, once the causes are fixed.
    pub resume: Option<Fix>,
    /// Those of the findings that are about it, or its sub-DAGs. One that several DAGs share lists only its jobs.
    pub findings: Vec<Finding>,
    /// The nodes in the states that were asked for, if any were.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub listed: Option<Vec<NodeRow>>,
    #[serde(skip)]
    pub(crate) was_submitted: bool,
}

/// One node of a DAG.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct NodeRow {
    /// Its DAG's file.
    pub dag: String,
    /// Its name, with those of its splices before it.
    pub node: String,
    /// Where it stands.
    pub state: NodeState,
    /// How many tries have begun in the latest run.
    pub tries: u32,
    /// A job of its latest try: one that failed or is held, if any is.
    pub job: Option<JobId>,
    /// Why it failed or is held.
    pub reason: Option<String>,
}

/// A DAG with a column for each state.
#[derive(Serialize)]
struct DagRow<'a> {
    file: &'a str,
    outcome: Option<DagOutcome>,
    nodes: u64,
    #[serde(flatten)]
    states: NodeCounts,
}

/// A DAG with like nodes folded, for the report.
#[derive(Debug)]
pub(crate) struct Drawing {
    pub file: String,
    pub states: NodeCounts,
    pub folded: Folded,
}

impl Dags {
    pub(crate) fn of(model: &Model, listed: &[NodeState]) -> Self {
        let mut diagnoses = diagnose::diagnoses(model, Scope::All);
        let is_of_a_dag = |&job: &JobRef| model.place_of(model.job(job)).is_some_and(|(workflow, _)| workflow.is_dag());
        diagnoses.retain(|it| it.subject.jobs.is_empty() || it.subject.jobs.iter().any(is_of_a_dag));

        let links = &model.snapshot().dags;
        let mut findings = Vec::new();
        let mut by_dag = BTreeMap::<usize, Vec<Finding>>::new();
        for diagnosis in diagnoses {
            let dags = diagnosis.subject.dags(model);
            let mut own_jobs = diagnosis.subject.jobs_by_dag(model);
            let mut finding = diagnosis.into_finding(model);
            // Thousands of sub-DAGs can share one error, so each lists only its own jobs.
            let all_jobs = std::mem::take(&mut finding.jobs);
            for dag in dags {
                let jobs = own_jobs.remove(&dag).unwrap_or_else(|| all_jobs.clone());
                by_dag.entry(dag).or_default().push(Finding { jobs, ..finding.clone() });
            }
            findings.push(Finding { jobs: all_jobs, ..finding });
        }
        let record = |dag: Dag<'_>| {
            let parent = dag.index().and_then(|index| links.parents.get(&index));
            let failed = dag.state.counted().filter(|(_, node)| node.state == NodeState::Failed);
            DagRecord {
                file: dag.path.display().to_string(),
                parent: parent.map(|parent| links.files[parent.dag].path.display().to_string()),
                outcome: dag.outcome(),
                nodes: dag.state.counts.total(),
                is_total_known: dag.workflow.is_total_known,
                states: dag.state.counts,
                failed: failed.map(|(_, node)| node.name.to_string()).collect(),
                resume: diagnose::dags::resume(dag).filter(|_| parent.is_none()).and_then(|it| it.fixes(model).pop()),
                findings: dag.index().and_then(|index| by_dag.remove(&index)).unwrap_or_default(),
                listed: (!listed.is_empty()).then(|| NodeRow::in_states(dag, listed)),
                was_submitted: dag.state.outcome.is_some(),
            }
        };
        let mut dags: Vec<DagRecord> = Dag::all(model).map(record).collect();
        dags.sort_by(|a, b| (a.parent.is_some(), &a.file).cmp(&(b.parent.is_some(), &b.file)));
        Self { dags, findings }
    }

    pub(crate) fn listed(&self) -> impl Iterator<Item = &NodeRow> {
        self.dags.iter().flat_map(|dag| dag.listed.iter().flatten())
    }
}

impl DagRecord {
    pub(crate) fn columns() -> Vec<&'static str> {
        [&["file", "outcome", "nodes"][..], &NodeState::ALL.map(NodeState::name)].concat()
    }

    pub(crate) fn as_row(&self) -> impl Serialize {
        DagRow { file: &self.file, outcome: self.outcome, nodes: self.nodes, states: self.states }
    }
}

impl NodeRow {
    pub(crate) const COLUMNS: &'static [&'static str] = &["dag", "node", "state", "tries", "job", "reason"];

    fn in_states(dag: Dag<'_>, states: &[NodeState]) -> Vec<Self> {
        let wanted = dag.nodes().filter(|(_, node, _)| states.contains(&node.state));
        wanted.map(|(_, node, unit)| Self::of(dag, node, unit)).collect()
    }

    pub(super) fn of(dag: Dag<'_>, node: &NodeStatus, unit: &Unit) -> Self {
        let held = dag.latest_jobs_of(unit).find(|job| job.hold().is_some() && !job.has_ended());
        let failed = node.failure.as_ref().and_then(|failure| failure.job);
        let logged_hold = || dag.files?.trouble_of(&node.name)?.hold_reason.as_ref().map(|it| it.text.to_string());
        let reason = match node.state {
            NodeState::Held => held.and_then(Job::hold).map(|hold| hold.text.to_string()).or_else(logged_hold),
            _ => node.failure.as_ref().map(ToString::to_string),
        };
        Self {
            dag: dag.path.display().to_string(),
            node: node.name.to_string(),
            state: node.state,
            tries: node.tries,
            job: failed.or(held.or(dag.latest_jobs_of(unit).next()).map(Job::id)),
            reason,
        }
    }
}

impl Drawing {
    /// Of the DAGs whose file is at hand, those in trouble first.
    pub fn all(model: &Model) -> Vec<Self> {
        const MOST: usize = 6;
        let mut dags: Vec<_> = Dag::all(model).filter_map(|dag| Some((dag, dag.files?.graph.as_ref()?))).collect();
        dags.sort_by_key(|(dag, _)| !matches!(dag.outcome(), Some(DagOutcome::Failed | DagOutcome::Held)));
        let drawings = dags.into_iter().take(MOST).map(|(dag, graph)| Self {
            file: dag.path.display().to_string(),
            states: dag.state.counts,
            folded: fold(graph, dag.state),
        });
        drawings.filter(|drawing| !drawing.folded.groups.is_empty()).collect()
    }
}
