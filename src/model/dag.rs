//! DAGs: a node is a unit, and each of its tries is a cluster.

use std::collections::BTreeMap;
use std::path::PathBuf;

use rustc_hash::{FxHashMap, FxHashSet};

use super::jobs::Jobs;
use super::outcome::Outcome;
use super::progress::Progress;
use super::verdict;
use super::workflow::{Kind, Label, Workflow};
use crate::job::{Job, JobRef, Name, State};
use crate::source::Log;

const MANAGER_LOG: &str = ".dagman.log";
const NODES_LOG: &str = ".nodes.log";

/// The jobs of one DAG.
#[derive(Default)]
struct Members<'a> {
    nodes_log: Option<u32>,
    managers: Vec<JobRef>,
    nodes: BTreeMap<&'a Name, Vec<&'a Job>>,
}

pub(super) fn dags(jobs: Jobs<'_>) -> Vec<Workflow> {
    members(jobs).into_iter().map(|(file, members)| workflow(file, members, jobs)).collect()
}

/// The DAG that a log is named after.
fn dag_of(log: &Log, ending: &str) -> Option<PathBuf> {
    log.name().trim_end_matches(".gz").strip_suffix(ending).map(PathBuf::from)
}

fn members(jobs: Jobs<'_>) -> BTreeMap<PathBuf, Members<'_>> {
    let logs = &jobs.snapshot.logs;
    let managed: Vec<Option<PathBuf>> = logs.iter().map(|log| dag_of(log, MANAGER_LOG)).collect();
    let listed: Vec<Option<PathBuf>> = logs.iter().map(|log| dag_of(log, NODES_LOG)).collect();
    let mut dags = BTreeMap::<PathBuf, Members<'_>>::new();
    let mut homes = FxHashMap::<JobRef, &PathBuf>::default();
    let mut in_own_logs = Vec::new();
    for (source, job) in jobs.by_source() {
        match (&managed[source as usize], &listed[source as usize], &job.node) {
            (Some(file), ..) => dags.entry(file.clone()).or_default().managers.push(job.this),
            (_, Some(file), Some(node)) => {
                let members = dags.entry(file.clone()).or_default();
                members.nodes_log = Some(source);
                members.nodes.entry(node).or_default().push(job);
                homes.insert(job.this, file);
            }
            (.., Some(node)) => in_own_logs.push((source, node, job)),
            _ => {}
        }
    }
    // A rescue run empties the nodes log, so a node's earlier jobs are only in its own log, beside the later ones.
    let shared = in_own_logs.iter().filter_map(|&(source, _, job)| Some((source, *homes.get(&job.this)?)));
    let dag_of_log: FxHashMap<u32, &PathBuf> = shared.collect();
    for (source, node, job) in in_own_logs {
        let file = dag_of_log.get(&source).copied().unwrap_or(&logs[source as usize].path);
        if homes.insert(job.this, file).is_none() {
            dags.entry(file.clone()).or_default().nodes.entry(node).or_default().push(job);
        }
    }
    dags
}

fn workflow(file: PathBuf, members: Members<'_>, jobs: Jobs<'_>) -> Workflow {
    let mut workflow = Workflow::new(Kind::Dag { file }, members.nodes_log);
    let clusters: FxHashSet<_> = members.nodes.values().flatten().map(|job| (&job.schedd, job.id.cluster)).collect();
    let mut unfinished = FxHashSet::default();
    for (index, factory) in jobs.snapshot.ledger.factories().iter().enumerate() {
        let is_in_its_log = members.nodes_log.is_some() && factory.source == members.nodes_log;
        if is_in_its_log || clusters.contains(&(&factory.schedd, factory.cluster)) {
            workflow.factories.push(index);
            unfinished.extend(factory.is_open().then_some(factory.cluster));
        }
    }
    for (name, mut tries) in members.nodes {
        tries.sort_by_key(|job| (job.first_seen, job.id));
        let Some(last) = tries.last().map(|job| job.id.cluster) else { continue };
        let (latest, earlier): (Vec<&Job>, Vec<&Job>) = tries.iter().partition(|job| job.id.cluster == last);
        let outcome = match node_outcome(&latest) {
            Outcome::Succeeded if unfinished.contains(&last) => Outcome::Idle,
            outcome => outcome,
        };
        let refs = |jobs: &[&Job]| jobs.iter().map(|job| job.this).collect::<Vec<_>>();
        workflow.push(Label::Node(name.clone()), outcome, &refs(&earlier), &refs(&latest));
    }
    workflow.other_jobs = members.managers;
    judge(&mut workflow, jobs, !unfinished.is_empty());
    workflow
}

/// The outcome of one try. A POST script has the last word.
fn node_outcome(jobs: &[&Job]) -> Outcome {
    use Outcome::*;
    let of_job = |job: &Job| match job.post {
        Some(post) if post.is_success() => Succeeded,
        Some(_) => Failed,
        None => Outcome::of(job.state),
    };
    let strongest_first = [Held, Running, Suspended, Idle, Failed, Removed, Unknown];
    strongest_first.into_iter().find(|&outcome| jobs.iter().any(|job| of_job(job) == outcome)).unwrap_or(Succeeded)
}

/// While DAGMan runs, a gap between nodes is not the end, and a node that failed may be tried again.
fn judge(workflow: &mut Workflow, jobs: Jobs<'_>, has_open_factory: bool) {
    let has_failed_node = workflow.units.iter().any(|unit| matches!(unit.outcome, Outcome::Failed | Outcome::Removed));
    let manager = workflow.manager().map(|job| jobs.get(job));
    workflow.is_total_known = manager.is_some_and(Job::has_ended);
    workflow.progress = match manager {
        None => verdict::of_units(workflow, jobs, has_open_factory),
        Some(manager) if manager.state == State::Held => {
            verdict::of_units(workflow, jobs, false).and(Progress::Blocked)
        }
        Some(manager) if !manager.has_ended() => verdict::of_units(workflow, jobs, true),
        // A FINAL node can make DAGMan exit 0 after another node has failed.
        Some(manager) if manager.state == State::Succeeded && !has_failed_node => Progress::Succeeded,
        Some(manager) if manager.state == State::Unknown => Progress::Unproven,
        Some(_) => Progress::Failed,
    };
    workflow.has_failure = workflow.progress == Progress::Failed || (manager.is_none() && has_failed_node);
}
