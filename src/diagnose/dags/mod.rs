//! DAGs: the first cause, what is blocked behind it, and the command that resumes the run.

mod context;
pub(super) mod invalid;
pub(super) mod nodes;
mod of_jobs;
pub(super) mod stops;

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::diagnosis::Diagnosis;
use super::failures::JOB_FAILED;
use super::registry::{RuleId, rules};
use super::rule::Check;
use super::step::Step;
use crate::dag::{DagFiles, DagOutcome, DagState, NodeId, NodeState, NodeStatus};
use crate::model::{Dag, Model};
pub(super) use context::DagContext;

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
    for diagnosis in diagnoses.iter_mut().filter(|diagnosis| of_jobs::needs_resume(diagnosis)) {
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

/// Retells the findings about nodes' jobs as findings about nodes, and adds those that no job tells of.
pub(super) fn add(diagnoses: &mut Vec<Diagnosis>, model: &Model, wants_failures: bool) {
    let needs_dag_name = Dag::all(model).nth(1).is_some();
    let mut dags = BTreeMap::new();
    for dag in Dag::all(model).filter(|dag| dag.workflow.is_whole && !dag.is_history()) {
        if let Some((index, files)) = dag.index().zip(dag.files) {
            dags.insert(index, (dag, DagContext { needs_dag_name, ..DagContext::new(files, dag.state) }));
        }
    }
    if dags.is_empty() {
        return;
    }
    let links = &model.snapshot().dags;
    let mut sub_dags = FxHashMap::<(usize, NodeId), usize>::default();
    for (&child, parent) in &links.parents {
        if dags.get(&child).is_some_and(|(dag, _)| dag.outcome() == Some(DagOutcome::Failed)) {
            sub_dags.insert((parent.dag, parent.node), child);
        }
    }
    let mut told = of_jobs::retell(diagnoses, &dags, &sub_dags, model);
    if !wants_failures {
        return;
    }

    // A sub-DAG has the cause of its node's failure, so the deepest come first.
    let mut order: Vec<usize> = dags.keys().copied().collect();
    order.sort_by_cached_key(|&index| std::cmp::Reverse(links.upward(index).count()));
    for index in order {
        let context = dags[&index].1;
        let mut told = told.remove(&index).unwrap_or_default();
        let mut effects = Vec::new();
        for (id, _) in context.state.counted().filter(|(_, node)| node.state == NodeState::Failed) {
            if let Some(&child) = sub_dags.get(&(index, id)) {
                told.insert(id);
                let cause = diagnoses.iter().find(|diagnosis| diagnosis.dag == Some(child));
                effects.push(failed_sub_dag(context, id, dags[&child].1, cause));
            }
        }
        for diagnosis in own_diagnoses(DagContext { explained: Some(&told), ..context }).into_iter().chain(effects) {
            diagnoses.push(Diagnosis { dag: Some(index), ..diagnosis });
        }
    }

    let mut resumes = FxHashMap::default();
    for diagnosis in diagnoses.iter_mut().filter(|diagnosis| of_jobs::needs_resume(diagnosis)) {
        let Some(index) = diagnosis.dag else { continue };
        let top = links.upward(index).filter(|above| dags.contains_key(above)).last().unwrap_or(index);
        diagnosis.steps.extend(resumes.entry(top).or_insert_with(|| dags[&top].1.resume()).clone());
    }
    diagnoses.sort_by_key(|diagnosis| (diagnosis.severity, diagnosis.dag.is_some() && is_effect(diagnosis)));
}

fn is_effect(diagnosis: &Diagnosis) -> bool {
    diagnosis.caused_by.is_some() || diagnosis.rule == RuleId::DagAborted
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
        let step = diagnosis.nodes.first().map(|&id| dag.failure_of(id).map(|failure| failure.step));
        (diagnosis.rule != RuleId::DagInvalid, step.is_none(), step)
    });
    diagnoses
}

fn failed_sub_dag(dag: DagContext<'_>, id: NodeId, sub_dag: DagContext<'_>, cause: Option<&Diagnosis>) -> Diagnosis {
    let summary = format!("{} failed{}, because {} did", dag.nodes(&[id]), dag.times(&[id]), sub_dag.name());
    let diagnosis = Diagnosis { caused_by: cause.map(|cause| cause.rule.name()), ..JOB_FAILED.diagnosis(summary) };
    dag.about_nodes(diagnosis, &[id], NodeState::Blocked)
}
