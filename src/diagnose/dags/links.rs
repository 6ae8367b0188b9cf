//! Links the diagnoses about jobs to the jobs' nodes, and a failed sub-DAG's cause to its node.

use std::cmp::Reverse;

use rustc_hash::{FxHashMap, FxHashSet};

use super::context::DagContext;
use super::index::{DagIndex, Nodes};
use super::own_diagnoses;
use crate::dag::{NodeId, NodeState};
use crate::diagnose::diagnosis::{Diagnosis, Impact};
use crate::diagnose::failures::JOB_FAILED;
use crate::diagnose::finding::Severity;
use crate::diagnose::registry::RuleId;
use crate::job::{JobRef, State};
use crate::model::Model;

/// By DAG: the failed nodes that a diagnosis explains.
type Explained = FxHashMap<usize, FxHashSet<NodeId>>;

/// Whether the DAG must be submitted again once this is fixed.
pub(super) fn needs_resume(diagnosis: &Diagnosis) -> bool {
    diagnosis.remedy.is_none() && diagnosis.severity == Severity::Error
}

impl DagIndex<'_> {
    /// With `wants_failures`, it also adds what DAGMan's own files tell, and the step that resumes each DAG.
    pub fn link(&self, diagnoses: Vec<Diagnosis>, model: &Model, wants_failures: bool) -> Vec<Diagnosis> {
        if self.dags.is_empty() {
            return diagnoses;
        }
        let mut explained = Explained::default();
        let mut linked = Vec::new();
        for diagnosis in diagnoses.into_iter().filter(|diagnosis| !self.is_effect(&diagnosis.subject.jobs)) {
            self.note_explained(&diagnosis.subject.jobs, model, &mut explained);
            linked.push(match self.nodes_of(diagnosis.subject.jobs.iter().copied()) {
                Some(nodes) => link_to_nodes(diagnosis, &nodes, model),
                None => diagnosis,
            });
        }
        if wants_failures {
            self.add_own_diagnoses(&mut linked, explained, model);
            self.add_resume_steps(&mut linked, model);
            linked.sort_by_key(|diagnosis| {
                let is_effect = diagnosis.caused_by.is_some() || diagnosis.rule == RuleId::DagAborted;
                (diagnosis.severity, diagnosis.subject.dag.is_some() && is_effect)
            });
        }
        linked
    }

    fn is_effect(&self, jobs: &[JobRef]) -> bool {
        !jobs.is_empty() && jobs.iter().all(|job| self.owners.get(job).is_some_and(|owner| owner.is_effect))
    }

    fn note_explained(&self, jobs: &[JobRef], model: &Model, explained: &mut Explained) {
        let owned = || jobs.iter().filter_map(|job| Some((model.job(*job), self.owners.get(job)?)));
        if owned().all(|(job, _)| job.has_ended()) {
            for (_, owner) in owned().filter(|(_, owner)| !owner.is_effect) {
                explained.entry(owner.dag).or_default().extend(owner.node);
            }
        }
    }

    fn add_own_diagnoses(&self, diagnoses: &mut Vec<Diagnosis>, mut explained: Explained, model: &Model) {
        let mut first_causes = FxHashMap::<usize, RuleId>::default();
        for diagnosis in diagnoses.iter().rev() {
            first_causes.extend(diagnosis.subject.dag.map(|dag| (dag, diagnosis.rule)));
        }
        // A sub-DAG has the cause of its node's failure, so the deepest come first.
        let mut order: Vec<usize> = self.dags.keys().copied().collect();
        order.sort_by_cached_key(|&index| Reverse(model.snapshot().dags.upward(index).count()));
        for index in order {
            let dag = self.dags[&index];
            let mut explained = explained.remove(&index).unwrap_or_default();
            let mut effects = Vec::new();
            for (id, _) in dag.state.counted().filter(|(_, node)| node.state == NodeState::Failed) {
                if let Some(child) = self.failed_sub_dags.get(&(index, id)) {
                    explained.insert(id);
                    effects.push(failed_sub_dag(dag, id, self.dags[child], first_causes.get(child).copied()));
                }
            }
            for mut diagnosis in
                own_diagnoses(DagContext { explained: Some(&explained), ..dag }).into_iter().chain(effects)
            {
                diagnosis.subject.dag = Some(index);
                first_causes.entry(index).or_insert(diagnosis.rule);
                diagnoses.push(diagnosis);
            }
        }
    }

    fn add_resume_steps(&self, diagnoses: &mut [Diagnosis], model: &Model) {
        let mut resumes = FxHashMap::default();
        for diagnosis in diagnoses.iter_mut().filter(|diagnosis| needs_resume(diagnosis)) {
            let Some(index) = diagnosis.subject.dag else { continue };
            let above = model.snapshot().dags.upward(index).filter(|above| self.dags.contains_key(above));
            let top = above.last().unwrap_or(index);
            diagnosis.steps.extend(resumes.entry(top).or_insert_with(|| self.dags[&top].resume()).clone());
        }
    }
}

fn link_to_nodes(mut diagnosis: Diagnosis, nodes: &Nodes<'_>, model: &Model) -> Diagnosis {
    let Nodes { index, dag, ids } = nodes;
    diagnosis.subject.dag = Some(*index);
    match model.job(diagnosis.subject.jobs[0]).state {
        State::Held if ids.is_empty() => dag.named_in(diagnosis.impact(Impact::StopsDag(dag.name()))),
        _ if ids.is_empty() => dag.named_in(diagnosis),
        State::Held => dag.about_nodes(diagnosis.seen([format!("held: {}", dag.nodes(ids))]), ids, NodeState::Waiting),
        State::Removed if nodes.are_all(NodeState::Failed) => {
            let diagnosis = diagnosis.impact(Impact::FailsNodes(dag.nodes(ids))).rated(Severity::Error);
            dag.about_nodes(diagnosis, ids, NodeState::Blocked)
        }
        State::Failed if diagnosis.rule == RuleId::JobFailed && nodes.are_all(NodeState::Waiting) => {
            dag.named_in(diagnosis.impact(Impact::WillBeRetried).rated(Severity::Warning))
        }
        State::Failed if diagnosis.rule == RuleId::JobFailed => dag.about_nodes(diagnosis, ids, NodeState::Blocked),
        _ => dag.named_in(diagnosis),
    }
}

fn failed_sub_dag(dag: DagContext<'_>, id: NodeId, sub_dag: DagContext<'_>, cause: Option<RuleId>) -> Diagnosis {
    let summary =
        format!("{} failed{}, because its sub-DAG {} failed", dag.nodes(&[id]), dag.times(&[id]), sub_dag.name());
    dag.about_nodes(Diagnosis { caused_by: cause, ..JOB_FAILED.diagnosis(summary) }, &[id], NodeState::Blocked)
}
