//! Findings about jobs, retold as findings about the nodes that those jobs are.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::context::DagContext;
use crate::dag::{NodeId, NodeState, Step, Stop};
use crate::diagnose::diagnosis::Diagnosis;
use crate::diagnose::finding::Severity;
use crate::diagnose::registry::RuleId;
use crate::diagnose::wording::{count, excerpt, sentence};
use crate::event::JobId;
use crate::job::{Job, State, describe_exit};
use crate::model::{Dag, Model};

const LONGEST_ERROR: usize = 200;

pub(super) type Dags<'a> = BTreeMap<usize, (Dag<'a>, DagContext<'a>)>;

/// Whose job it is.
#[derive(Clone, Copy)]
struct Owner<'a> {
    dag: usize,
    /// It is `None` for DAGMan's own job.
    node: Option<NodeId>,
    job: &'a Job,
    /// What became of it follows from something that has a finding of its own.
    is_effect: bool,
}

/// Whether the DAG must be submitted again once this is fixed.
pub(super) fn needs_resume(diagnosis: &Diagnosis) -> bool {
    diagnosis.remedy.is_none() && diagnosis.severity == Severity::Error
}

/// Gives the failed nodes of each DAG that the findings now tell of.
pub(super) fn retell(
    diagnoses: &mut Vec<Diagnosis>,
    dags: &Dags<'_>,
    sub_dags: &FxHashMap<(usize, NodeId), usize>,
    model: &Model,
) -> FxHashMap<usize, FxHashSet<NodeId>> {
    let owners = owners(dags, sub_dags);
    let owner = |id: &JobId| owners.get(id).copied().flatten();
    diagnoses.retain(|diagnosis| {
        diagnosis.jobs.is_empty() || !diagnosis.jobs.iter().all(|id| owner(id).is_some_and(|owner| owner.is_effect))
    });
    let mut told = FxHashMap::<usize, FxHashSet<NodeId>>::default();
    for diagnosis in diagnoses {
        let owners: Vec<Owner<'_>> = diagnosis.jobs.iter().filter_map(owner).collect();
        let has_ended = owners.iter().all(|owner| owner.job.has_ended());
        for owner in owners.iter().filter(|owner| has_ended && !owner.is_effect) {
            told.entry(owner.dag).or_default().extend(owner.node);
        }
        // A finding that spans DAGs, or jobs of none, stays as it is.
        let Some(first) = owners.first().filter(|_| owners.len() == diagnosis.jobs.len()) else { continue };
        if owners.iter().all(|owner| owner.dag == first.dag) {
            diagnosis.dag = Some(first.dag);
            *diagnosis = about_nodes(diagnosis.clone(), dags[&first.dag].1, &owners, model);
        }
    }
    told
}

/// The owner of each job that is in trouble. An id that two DAGs have is nobody's.
fn owners<'a>(dags: &Dags<'a>, sub_dags: &FxHashMap<(usize, NodeId), usize>) -> FxHashMap<JobId, Option<Owner<'a>>> {
    let mut owners = FxHashMap::<JobId, Option<Owner<'a>>>::default();
    for (&index, &(dag, _)) in dags {
        let is_stopped = matches!(dag.state.stop, Some(Stop::AbortRule | Stop::Removed | Stop::Fatal | Stop::Refused));
        for (id, node, unit) in dag.nodes().filter(|(_, node, _)| node.state != NodeState::Succeeded) {
            let step = node.failure.as_ref().map(|failure| failure.step);
            let has_failed_job = dag.latest_jobs_of(unit).any(|job| job.state == State::Failed);
            for job in dag.latest_jobs_of(unit) {
                let is_effect = match job.state {
                    State::Removed => has_failed_job || (is_stopped && job.hold().is_none()),
                    State::Failed => sub_dags.contains_key(&(index, id)),
                    State::Succeeded => step == Some(Step::Post),
                    _ => false,
                };
                let owner = Owner { dag: index, node: Some(id), job, is_effect };
                owners.entry(job.id).and_modify(|known| *known = None).or_insert(Some(owner));
            }
        }
    }
    for (&index, (dag, _)) in dags {
        if let Some(job) = dag.manager() {
            // Who removed DAGMan is worth a note. Its exit code only repeats what its nodes did.
            let owner = Owner { dag: index, node: None, job, is_effect: job.state == State::Failed };
            owners.entry(job.id).or_insert(Some(owner));
        }
    }
    owners
}

fn about_nodes(mut diagnosis: Diagnosis, dag: DagContext<'_>, owners: &[Owner<'_>], model: &Model) -> Diagnosis {
    let mut ids: Vec<NodeId> = owners.iter().filter_map(|owner| owner.node).collect();
    ids.sort_unstable();
    ids.dedup();
    let all_are = |state: NodeState| ids.iter().all(|&id| dag.state.nodes[id as usize].state == state);
    let job = owners[0].job;
    if ids.is_empty() {
        if job.state == State::Held {
            diagnosis.summary += &format!("; this is the DAGMan of {}, so no node will start", dag.name());
        }
        return dag.named_in(diagnosis);
    }
    if job.state == State::Held {
        diagnosis.evidence.push(format!("held: {}", dag.nodes(&ids)));
        return dag.about_nodes(diagnosis, &ids, NodeState::Waiting);
    }
    if job.state == State::Removed && all_are(NodeState::Failed) {
        diagnosis.summary += &format!("; that failed {}", dag.nodes(&ids));
        return dag.about_nodes(diagnosis.rated(Severity::Error), &ids, NodeState::Blocked);
    }
    if diagnosis.rule != RuleId::JobFailed || job.state != State::Failed {
        return dag.named_in(diagnosis);
    }
    let jobs = if owners.len() > ids.len() { format!(" in {}", count(owners.len(), "job")) } else { String::new() };
    diagnosis.summary =
        sentence(&format!("{} failed{}{jobs}{}", dag.nodes(&ids), dag.times(&ids), cause(&diagnosis, owners, model)));
    if all_are(NodeState::Waiting) {
        diagnosis.summary += "; DAGMan will try again";
        return dag.named_in(diagnosis.rated(Severity::Warning));
    }
    dag.about_nodes(diagnosis, &ids, NodeState::Blocked)
}

/// ` with ERROR (fit.err:12)` if the finding is about one error, or else how the jobs ended.
fn cause(diagnosis: &Diagnosis, owners: &[Owner<'_>], model: &Model) -> String {
    let job = owners[0].job;
    let exit = job.exit.filter(|_| owners.iter().all(|owner| owner.job.exit == job.exit));
    let exit = exit.map(|exit| format!(" with {}", describe_exit(exit))).unwrap_or_default();
    let facts = model.snapshot().job_files.of(job).filter(|_| diagnosis.facts.contains_key("error"));
    let Some((error, file)) = facts.and_then(|facts| facts.error().zip(facts.stderr_file())) else { return exit };
    let quoted = format!("`{}` ({})", excerpt(&error.text, LONGEST_ERROR), file.cite());
    if error.is_recognised { format!(" with {quoted}") } else { format!("{exit}, after {quoted}") }
}
