//! DAGs: the first cause, what is blocked behind it, and the command that resumes the run.

mod context;
mod index;
pub(crate) mod invalid;
mod links;
pub(super) mod nodes;
pub(super) mod stops;

use rustc_hash::FxHashMap;

use super::diagnosis::Diagnosis;
use super::registry::{RuleId, rules};
use super::rule::Check;
use super::step::Step;
use crate::dag::{DagFiles, DagOutcome, DagState, NodeState, NodeStatus};
use crate::model::{Dag, Model};
pub(super) use context::DagContext;
pub(super) use index::{DagIndex, Nodes};

/// What a `.dagman.out`, a piece of one, or a rescue file says.
pub(super) struct Pasted {
    pub diagnoses: Vec<Diagnosis>,
    /// Those of the nodes that it leaves held.
    pub hold_reasons: Vec<String>,
}

/// It is `None` for any other text, and for a piece that shows neither trouble nor the whole DAG.
pub(super) fn explain(text: &str) -> Option<Pasted> {
    let files = DagFiles::of_pasted(text)?;
    let state = DagState::of(&files, &FxHashMap::default(), None);
    let dag = DagContext::new(&files, &state);
    let mut diagnoses = own_diagnoses(dag);
    let resume = dag.resume();
    for diagnosis in diagnoses.iter_mut().filter(|diagnosis| links::needs_resume(diagnosis)) {
        diagnosis.steps.extend(resume.clone());
    }
    let held = state.nodes.iter().filter(|node| node.state == NodeState::Held);
    let reason = |node: &NodeStatus| Some(files.trouble_of(&node.name)?.hold_reason.as_ref()?.text.to_string());
    let hold_reasons: Vec<String> = held.filter_map(reason).collect();
    let is_whole = state.is_over || files.run.as_ref().is_some_and(|run| run.totals.is_some());
    (is_whole || !diagnoses.is_empty() || !hold_reasons.is_empty()).then_some(Pasted { diagnoses, hold_reasons })
}

/// What makes the DAG go on, once the causes are fixed. For a sub-DAG, see its top DAG.
pub(crate) fn resume(dag: Dag<'_>) -> Option<Step> {
    DagContext::new(dag.files?, dag.state).resume()
}

/// What DAGMan's own files tell, in the order in which it happened.
fn own_diagnoses(dag: DagContext<'_>) -> Vec<Diagnosis> {
    if dag.state.outcome == Some(DagOutcome::Succeeded) {
        return Vec::new();
    }
    let mut diagnoses = Vec::new();
    for check in rules().flat_map(|rule| rule.checks) {
        if let Check::Dag(run) = check {
            diagnoses.extend(run(dag).into_iter().map(|diagnosis| dag.named_in(diagnosis)));
        }
    }
    diagnoses.sort_by_key(|diagnosis| {
        let step = diagnosis.subject.nodes.first().map(|&id| dag.failure_of(id).map(|failure| failure.step));
        (diagnosis.rule != RuleId::DagInvalid, step.is_none(), step)
    });
    diagnoses
}

/// `None` if nothing of it has failed, or if it is a sub-DAG, which goes on with its parent.
pub(super) fn rerun_step(dag: Dag<'_>, model: &Model) -> Option<Step> {
    let has_parent = dag.index().is_some_and(|index| model.snapshot().dags.parents.contains_key(&index));
    if has_parent || dag.is_history() {
        return None;
    }
    let name = dag.path.display();
    let text = format!("Submit the DAG of {name} again with condor_submit_dag. The DAG file was not found.");
    resume(dag).or((dag.files.is_none() && dag.workflow.has_failure).then(|| Step::manual(text)))
}
