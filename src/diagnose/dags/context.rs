//! The DAG that findings are about, and the words and commands that they share.

use std::path::Path;

use rustc_hash::FxHashSet;

use crate::dag::{DagFiles, DagOutcome, DagState, Failure, Node, NodeId, NodeState, NodeStatus, Quote, Role, names};
use crate::diagnose::diagnosis::{Diagnosis, Impact};
use crate::diagnose::shell::path_argument;
use crate::diagnose::step::{Resubmission, Step};
use crate::diagnose::wording::{count, list, quoted};

const MOST_NAMES: usize = 3;

#[derive(Clone, Copy)]
pub(crate) struct DagContext<'a> {
    pub files: &'a DagFiles,
    pub state: &'a DagState,
    /// True if there are several DAGs, so that a node's name alone is ambiguous.
    pub needs_dag_name: bool,
    /// The failed nodes that a finding about a job or a sub-DAG explains.
    pub explained: Option<&'a FxHashSet<NodeId>>,
}

impl<'a> DagContext<'a> {
    pub fn new(files: &'a DagFiles, state: &'a DagState) -> Self {
        Self { files, state, needs_dag_name: false, explained: None }
    }

    pub fn failure_of(self, id: NodeId) -> Option<&'a Failure> {
        self.state.nodes[id as usize].failure.as_deref()
    }

    pub fn node(self, id: NodeId) -> Option<&'a Node> {
        self.files.graph.as_ref()?.nodes.get(id as usize)
    }

    pub fn name(self) -> String {
        match self.files.path.as_os_str().is_empty() {
            true => "the DAG".into(),
            false => self.files.path.display().to_string(),
        }
    }

    /// `node fit`, or `4 nodes (a, b, c and 1 more)`.
    pub fn nodes(self, ids: &[NodeId]) -> String {
        let names = list(ids.iter().map(|&id| &self.state.nodes[id as usize].name), MOST_NAMES);
        let nodes = if ids.len() == 1 {
            format!("node \"{names}\"")
        } else {
            format!("{} ({names})", count(ids.len(), "node"))
        };
        if self.needs_dag_name { format!("{nodes} of {}", self.name()) } else { nodes }
    }

    /// ` 3 times`, if each of the nodes was tried that often.
    pub fn times(self, ids: &[NodeId]) -> String {
        let tries = |&id: &NodeId| self.state.nodes[id as usize].tries;
        match ids.first().map(tries) {
            Some(first @ 2..) if ids.iter().all(|id| tries(id) == first) => format!(" {first} times"),
            _ => String::new(),
        }
    }

    /// How many nodes can't run because of these, in `state`.
    pub fn behind(self, ids: &[NodeId], state: NodeState) -> u64 {
        self.files.graph.as_ref().map_or(0, |graph| self.state.behind(graph, ids, state))
    }

    /// Makes the nodes its subject, and counts those that are in `state_behind` because of them.
    pub fn about_nodes(self, mut diagnosis: Diagnosis, ids: &[NodeId], state_behind: NodeState) -> Diagnosis {
        let behind = self.behind(ids, state_behind);
        if behind > 0 {
            diagnosis.impacts.push(Impact::NodesBehind { count: behind, state: state_behind });
        }
        diagnosis.subject.nodes = ids.to_vec();
        let names: Vec<&str> = ids.iter().map(|&id| &*self.state.nodes[id as usize].name).collect();
        self.named_in(diagnosis).fact("nodes", names).fact(state_behind.name(), behind)
    }

    pub fn named_in(self, diagnosis: Diagnosis) -> Diagnosis {
        diagnosis.fact("dag", Some(self.files.path.to_string_lossy()).filter(|path| !path.is_empty()))
    }

    /// `flow.dag.dagman.out:120`.
    pub fn cite_output(self, line: u64) -> String {
        match self.files.is_pasted {
            true => format!("line {line}"),
            false => format!("{}:{line}", names::beside(&self.files.path, names::OUTPUT).display()),
        }
    }

    pub fn quote(self, quote: &Quote) -> String {
        format!("{}: {}", self.cite_output(quote.line), quoted(&quote.text))
    }

    /// The last step of every fix: what makes the DAG go on once the cause is fixed.
    pub fn resume(self) -> Option<Step> {
        match self.state.outcome? {
            DagOutcome::Succeeded => None,
            DagOutcome::Failed if self.state.is_unproven() => None,
            DagOutcome::Failed => Some(self.submit_again()),
            // A piece of text may well lack the end of the run.
            _ if self.files.is_pasted && self.files.run.as_ref().is_some_and(|run| run.is_stopping) => {
                Some(self.submit_again())
            }
            _ if self.state.counts.get(NodeState::Failed) == 0 => None,
            DagOutcome::Running | DagOutcome::Held => {
                let text = "DAGMan does not try a failed node again in this run. When it has ended, `htlog dags` \
                            gives the command that resumes the DAG.";
                Some(Step::manual(text))
            }
        }
    }

    fn submit_again(self) -> Step {
        let files = self.files;
        // The FINAL node runs in every run.
        let runs_again = |&(id, node): &(NodeId, &NodeStatus)| {
            node.state == NodeState::Succeeded && self.node(id).is_some_and(|node| node.role == Role::Final)
        };
        let done = self.state.counts.get(NodeState::Succeeded) - self.state.counted().filter(runs_again).count() as u64;
        let has_rescue =
            files.rescue.is_some() || (files.is_pasted && (files.names_a_rescue_file() || !self.state.is_over));
        let mut words = Vec::new();
        if !has_rescue {
            // Without it, the command refuses to overwrite the files of the last run.
            words.push("-update_submit");
        }
        // The nodes log is then the only record of what is done. A lock file has the same effect.
        if self.state.is_missing_from_rescue && !files.has_lock {
            words.push("-dorecovery");
        }
        words.extend(files.launch.iter().flat_map(|launch| &launch.options).map(String::as_str));
        let dags: Vec<String> = files.sources().files.iter().map(|file| as_argument(file)).collect();
        words.extend(dags.iter().map(String::as_str));

        let mut text = String::from(if done > 0 { "Resume the DAG" } else { "Submit the DAG again" });
        if !files.is_folder_known || files.is_pasted {
            text += ", from the folder that you first submitted it in";
        }
        text += &match done {
            0 => ".".into(),
            _ if !has_rescue && !self.state.is_missing_from_rescue => {
                ". Its rescue file is not here, and without one every node runs again. Do not add `-force`.".into()
            }
            1 => ". It skips the node that is done. Do not add `-force`: that runs it again.".into(),
            _ => format!(
                ". It skips the {} that are done. Do not add `-force`: that runs them again.",
                count(done, "node")
            ),
        };
        if self.state.is_missing_from_rescue && self.state.counts.get(NodeState::Failed) > 0 {
            text += " This run only recovers what DAGMan lost, so the failed nodes need one more run after it.";
        }
        let arguments = words.into_iter().map(String::from).collect();
        Step::Resubmit { why: text, work: Resubmission::Dag { folder: files.folder.clone(), arguments } }
    }
}

/// A path that no program takes for an option, or the placeholder if pasted text names none.
fn as_argument(path: &Path) -> String {
    if path.as_os_str().is_empty() { "DAG_FILE".into() } else { path_argument(path) }
}
