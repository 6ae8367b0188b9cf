//! What `show` gives for a DAG's node.

use std::collections::BTreeMap;

use serde::Serialize;

use super::dags::NodeRow;
use crate::dag::{DagFiles, Failure, Graph, Node, NodeId, NodeState, NodeStatus, Script, Step};
use crate::diagnose::wording::list;
use crate::diagnose::{self, Diagnosis, Finding, Scope};
use crate::event::JobId;
use crate::job::{Counts, Job};
use crate::model::{Dag, Model, Unit};

/// The story of a DAG's node.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct NodeStory {
    /// Where it stands.
    #[serde(flatten)]
    pub row: NodeRow,
    /// It is `None` if the DAG file is not at hand.
    pub definition: Option<Definition>,
    /// Its tries, oldest first.
    pub attempts: Vec<Attempt>,
    /// The nodes just before it.
    pub parents: Vec<Relative>,
    /// The nodes just after it.
    pub children: Vec<Relative>,
    /// The nodes before it that have failed or are held.
    pub waits_for: Vec<Relative>,
    /// What is wrong with it.
    pub findings: Vec<Finding>,
}

/// A node as its DAG file has it.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Definition {
    /// The file and line, such as `flow.dag:3`.
    pub place: String,
    /// Its submit file, its sub-DAG's file, or the place of its inline description.
    pub submits: Option<String>,
    /// Its `VARS`.
    pub vars: BTreeMap<String, String>,
    /// Its PRE script.
    pub pre_script: Option<String>,
    /// Its POST script.
    pub post_script: Option<String>,
    /// Its HOLD script.
    pub hold_script: Option<String>,
    /// How often it may be tried again.
    pub retries: u32,
}

/// One try at a node.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Attempt {
    /// Its jobs.
    pub jobs: Vec<JobId>,
    /// What came of it, in plain words.
    pub result: String,
}

/// Another node of the same DAG.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Relative {
    /// Its name.
    pub node: String,
    /// Where it stands.
    pub state: NodeState,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum NoNode {
    #[error("{0}: not a job id such as 12.0, and no item, batch, map or DAG node here has that name")]
    NoDag(String),
    #[error("no DAG here has a node {0}{hint}", hint = did_you_mean(.1.as_deref()))]
    NoSuchNode(String, Option<String>),
    #[error("several DAGs have a node \"{0}\"; name one of {dags}", dags = list(.1, 5))]
    SeveralDags(String, Vec<String>),
}

fn did_you_mean(name: Option<&str>) -> String {
    name.map(|name| format!("; did you mean {name}?")).unwrap_or_default()
}

impl NodeStory {
    pub(crate) fn exists(model: &Model, name: &str) -> bool {
        let has_it = |files: &DagFiles| files.graph.as_ref().is_some_and(|graph| graph.find(name).is_some());
        model.snapshot().dags.files.iter().any(has_it)
    }

    /// A DAG's own node comes before a sub-DAG's of the same name.
    pub(crate) fn of(model: &Model, name: &str) -> Result<Self, NoNode> {
        let depth = |dag: Dag<'_>| dag.index().map_or(0, |index| model.snapshot().dags.upward(index).count());
        let with_name = |dag| Some((dag, Dag::nodes(dag).find(|(_, node, _)| &*node.name == name)?));
        let mut found: Vec<_> = Dag::all(model).filter_map(with_name).collect();
        let least = found.iter().map(|(dag, _)| depth(*dag)).min();
        found.retain(|(dag, _)| Some(depth(*dag)) == least);
        let (dag, (id, node, unit)) = match found[..] {
            [one] => one,
            [] if Dag::all(model).next().is_none() => return Err(NoNode::NoDag(name.into())),
            [] => return Err(NoNode::NoSuchNode(name.into(), nearest_name(model, name))),
            _ => {
                let dags = found.iter().map(|(dag, _)| dag.path.display().to_string());
                return Err(NoNode::SeveralDags(name.into(), dags.collect()));
            }
        };
        let graph = dag.files.and_then(|files| files.graph.as_ref()).filter(|graph| (id as usize) < graph.nodes.len());
        let relatives = |ids: Option<Vec<NodeId>>| {
            let nodes = ids.into_iter().flatten().map(|id| &dag.state.nodes[id as usize]);
            nodes.map(|node| Relative { node: node.name.to_string(), state: node.state }).collect()
        };
        let obstacles = graph.map(|graph| dag.state.obstacles(graph, id));
        Ok(Self {
            row: NodeRow::of(dag, node, unit),
            definition: graph.and_then(|graph| Definition::of(dag, graph.node(id))),
            attempts: attempts(model, dag, node, unit),
            parents: relatives(graph.map(|graph| graph.relatives(id, Graph::parents))),
            children: relatives(graph.map(|graph| graph.relatives(id, Graph::children))),
            findings: findings(model, dag, id, obstacles.as_deref().unwrap_or_default()),
            waits_for: relatives(obstacles),
        })
    }
}

fn nearest_name(model: &Model, name: &str) -> Option<String> {
    const ALIKE: f64 = 0.85;
    let wanted = name.to_lowercase();
    let names = Dag::all(model).flat_map(|dag| dag.state.counted()).map(|(_, node)| &node.name);
    let rated = names.map(|name| (strsim::jaro(&name.to_lowercase(), &wanted), name));
    rated
        .filter(|(likeness, _)| *likeness >= ALIKE)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, name)| name.to_string())
}

/// The findings about the node, its sub-DAG, and the nodes that it waits for.
fn findings(model: &Model, dag: Dag<'_>, id: NodeId, obstacles: &[NodeId]) -> Vec<Finding> {
    let links = &model.snapshot().dags;
    let is_wanted = |node: &NodeId| *node == id || obstacles.binary_search(node).is_ok();
    let mut findings = diagnose::diagnoses(model, Scope::All);
    findings.retain(|Diagnosis { subject, .. }| {
        let mut above = subject.dag.iter().flat_map(|&own| links.upward(own)).filter_map(|it| links.parents.get(&it));
        let is_of_sub_dag = above.any(|parent| Some(parent.dag) == dag.index() && is_wanted(&parent.node));
        let is_ours = subject.dag.is_some() && subject.dag == dag.index();
        let stopped_it = subject.nodes.is_empty() && dag.state.nodes[id as usize].state != NodeState::Succeeded;
        is_of_sub_dag || (is_ours && (stopped_it || subject.nodes.iter().any(is_wanted)))
    });
    diagnose::in_words(findings, model)
}

impl Definition {
    fn of(dag: Dag<'_>, node: &Node) -> Option<Self> {
        let files = dag.files?;
        let command = |script: Option<&Script>| script.map(|script| script.command.to_string());
        Some(Self {
            place: files.cite(&node.place),
            submits: files.description_of(node),
            vars: node.macros().into_iter().map(|it| (it.name, it.value)).collect(),
            pre_script: command(node.pre.as_deref()),
            post_script: command(node.post.as_deref()),
            hold_script: command(node.hold.as_deref()),
            retries: node.retry.times,
        })
    }
}

/// The node's tries, oldest first. Those that never came to a job are in DAGMan's output alone.
fn attempts(model: &Model, dag: Dag<'_>, node: &NodeStatus, unit: &Unit) -> Vec<Attempt> {
    let jobs: Vec<&Job> = dag.workflow.jobs_of(unit).iter().map(|&job| model.job(job)).collect();
    let mut clusters = jobs.chunk_by(|a, b| a.id.cluster == b.id.cluster).peekable();
    let earlier = dag.files.and_then(|files| files.trouble_of(&node.name)).map_or(&[][..], |it| &it.earlier);
    let mut attempts = Vec::new();
    for failure in earlier.iter().chain(node.failure.as_deref()) {
        let is_up_to_it = |jobs: &&[&Job]| failure.job.is_some_and(|job| jobs[0].id.cluster <= job.cluster);
        let mut is_logged = false;
        while let Some(jobs) = clusters.next_if(is_up_to_it) {
            is_logged = failure.job.is_some_and(|job| jobs[0].id.cluster == job.cluster);
            attempts.push(Attempt::of_jobs(jobs));
        }
        if !is_logged && (failure.step != Step::Post || jobs.is_empty()) {
            attempts.push(Attempt::of_failure(failure));
        }
    }
    attempts.extend(clusters.map(Attempt::of_jobs));
    attempts
}

impl Attempt {
    fn of_jobs(jobs: &[&Job]) -> Self {
        let mut result = match jobs {
            [job] => job.exit.map_or(job.state.to_string(), |exit| exit.to_string()),
            _ => Counts::from_iter(jobs.iter().map(|job| job.state)).to_string(),
        };
        if let Some(post) = jobs.iter().find_map(|job| job.post()) {
            result += &format!(", POST script {post}");
        }
        Self { jobs: jobs.iter().map(|job| job.id).collect(), result }
    }

    fn of_failure(failure: &Failure) -> Self {
        Self { jobs: failure.job.into_iter().collect(), result: failure.to_string() }
    }
}
