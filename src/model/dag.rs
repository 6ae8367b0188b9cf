//! DAGs: a node is a unit, and each of its tries is a cluster.

use std::path::PathBuf;

use rustc_hash::{FxHashMap, FxHashSet};

use super::dag_members::{Members, members};
use super::jobs::{Jobs, SILENT_SECONDS};
use super::outcome::Outcome;
use super::progress::Progress;
use super::verdict;
use super::workflow::{DagDetail, Kind, Workflow};
use crate::dag::{DagFiles, DagOutcome, DagState, Latest, Manager, NodeCounts, NodeJobs, NodeState, NodeStatus};
use crate::job::{Job, JobRef, State};

pub(super) fn dags(jobs: Jobs<'_>) -> Vec<Workflow> {
    let (dags, all) = (&jobs.snapshot.dags, members(jobs));
    let mut factories = FxHashMap::<_, Vec<usize>>::default();
    if !(dags.files.is_empty() && all.of_logs.is_empty()) {
        for (index, factory) in jobs.snapshot.ledger.factories().iter().enumerate() {
            factories.entry(factory.cluster).or_default().push(index);
        }
    }

    // A sub-DAG that is held holds its node, so the deepest come first.
    let mut order: Vec<usize> = (0..dags.files.len()).collect();
    order.sort_by_cached_key(|&dag| std::cmp::Reverse(dags.upward(dag).count()));
    let mut held_sub_dags = FxHashSet::default();
    let mut made = Vec::new();
    for index in order {
        let files = &dags.files[index];
        let context = Context { jobs, factories: &factories, held_sub_dags: &held_sub_dags };
        let workflow = context.workflow(files.path.clone(), files, Some(index), &all.of_dags[index]);
        held_sub_dags.extend(workflow.manager().filter(|_| workflow.progress == Progress::Blocked));
        made.push((index, workflow));
    }
    made.sort_by_key(|&(index, _)| index);
    let mut workflows: Vec<Workflow> = made.into_iter().map(|(_, workflow)| workflow).collect();
    leave_sub_dags_to_their_nodes(&mut workflows, jobs);
    // A log may be named like a DAG's, and have no node.
    workflows.retain(|workflow| {
        let Some(detail) = &workflow.dag else { return true };
        detail.state.outcome.is_some() || detail.files.is_some_and(|index| dags.files[index].graph.is_some())
    });

    let context = Context { jobs, factories: &factories, held_sub_dags: &held_sub_dags };
    for (&(source, _), members) in &all.of_logs {
        let log = jobs.snapshot.logs[source as usize].path.clone();
        workflows.push(context.workflow(log, &DagFiles::default(), None, members));
    }
    workflows
}

/// A sub-DAG that failed may be tried again, or passed by a POST script. Its node's outcome then counts instead.
fn leave_sub_dags_to_their_nodes(workflows: &mut [Workflow], jobs: Jobs<'_>) {
    let dags = &jobs.snapshot.dags;
    for child in 0..workflows.len() {
        let node_state = |dag: usize| {
            let parent = dags.parents.get(&dag)?;
            let detail = workflows[parent.dag].dag.as_ref()?;
            let node = detail.state.nodes.get(parent.node as usize).filter(|_| detail.state.outcome.is_some())?;
            Some(if detail.progress == Progress::Succeeded { NodeState::Succeeded } else { node.state })
        };
        let Some(own) = node_state(child) else { continue };
        let mut is_superseded = false;
        // A FINAL node can make a failed DAG exit 0. The DAGs above then succeed without knowing of the failure.
        let mut is_hidden = false;
        for dag in dags.upward(child) {
            is_hidden |= workflows[dag].dag.as_ref().is_some_and(|detail| detail.state.hides_its_failure());
            is_superseded |= match node_state(dag) {
                Some(NodeState::Waiting | NodeState::Idle) => true,
                Some(NodeState::Succeeded) => !is_hidden,
                _ => false,
            };
        }
        let workflow = &mut workflows[child];
        workflow.has_failure &= matches!(own, NodeState::Failed | NodeState::Succeeded) && !is_superseded;
        if workflow.progress == Progress::Failed && is_superseded {
            workflow.progress = Progress::Succeeded;
            workflow.make_history();
        }
    }
}

struct Context<'a> {
    jobs: Jobs<'a>,
    /// Places among the ledger's factories, by cluster.
    factories: &'a FxHashMap<i32, Vec<usize>>,
    /// The DAGMan jobs of sub-DAGs in which holds block all that is left.
    held_sub_dags: &'a FxHashSet<JobRef>,
}

/// A node's jobs, oldest first, and where those of its latest try begin.
#[derive(Clone, Copy, Default)]
struct Tries<'a> {
    jobs: &'a [&'a Job],
    latest: usize,
}

impl<'a> Tries<'a> {
    fn latest(self) -> &'a [&'a Job] {
        &self.jobs[self.latest..]
    }
}

impl Context<'_> {
    fn workflow(&self, file: PathBuf, files: &DagFiles, index: Option<usize>, members: &Members<'_>) -> Workflow {
        let mut workflow = Workflow::new(Kind::Dag { file }, members.nodes_log);
        // A second DAGMan that finds the first at work exits at once, and is not the one that matters.
        let is_at_work = |job: &&&Job| !job.has_ended() && job.attempts > 0 && !self.jobs.is_silent(job);
        let manager_job = members.managers.iter().rfind(is_at_work).or(members.managers.last()).copied();
        let manager = manager_job.map(|job| Manager { cluster: job.id.cluster, state: job.state, exit: job.exit });
        let log_is_old = Latest::of(files, manager, !members.listed.is_empty()).nodes_log_is_old;

        let mut all: Vec<&Job> = members.listed.iter().chain(&members.unlisted).copied().collect();
        all.sort_by(|a, b| (&a.node, a.first_seen, a.id).cmp(&(&b.node, b.first_seen, b.id)));
        let unlisted: FxHashSet<JobRef> = members.unlisted.iter().map(|job| job.this).collect();
        // Only in recovery does a new DAGMan go on with the jobs of the one before.
        let starts_afresh = files.run.as_ref().is_some_and(|run| !run.is_recovery);
        let is_of_earlier_run = |job: &Job| {
            let is_unlisted = unlisted.contains(&job.this);
            let is_before = |manager: &Job| job.id.cluster < manager.id.cluster && job.first_seen < manager.first_seen;
            let predates_manager = manager_job.is_some_and(is_before) && (starts_afresh || is_unlisted);
            job.has_ended() && (log_is_old || predates_manager || (is_unlisted && members.nodes_log.is_some()))
        };
        let mut tries = FxHashMap::<&str, Tries<'_>>::default();
        let mut node_jobs = FxHashMap::default();
        let mut has_open_factory = false;
        for jobs in all.chunk_by_mut(|a, b| a.node == b.node) {
            let Some(&last) = jobs.last() else { continue };
            let is_latest = |job: &Job| job.id.cluster == last.id.cluster && !is_of_earlier_run(job);
            jobs.sort_by_key(|job| is_latest(job));
            let own = Tries { latest: jobs.partition_point(|job| !is_latest(job)), jobs };
            let name = last.node.as_deref().unwrap_or_default();
            let is_open = self.add_factories(&mut workflow, own);
            has_open_factory |= is_open;
            if !own.latest().is_empty() {
                let this_run = own.jobs.chunk_by(|a, b| a.id.cluster == b.id.cluster);
                let count = this_run.filter(|jobs| !is_of_earlier_run(jobs[0])).count() as u32;
                node_jobs.insert(name, self.node_jobs(own.latest(), count, is_open));
            }
            tries.insert(name, own);
        }
        for (index, factory) in self.jobs.snapshot.ledger.factories().iter().enumerate() {
            if members.nodes_log.is_some() && factory.source == members.nodes_log {
                workflow.factories.push(index);
                has_open_factory |= factory.is_open();
            }
        }
        workflow.factories.sort_unstable();
        workflow.factories.dedup();

        let state = DagState::of(files, &node_jobs, manager);
        drop(node_jobs);
        let refs = |jobs: &[&Job]| jobs.iter().map(|job| job.this).collect::<Vec<_>>();
        for (_, node) in state.counted() {
            let own = tries.remove(&*node.name).unwrap_or_default();
            let (earlier, latest) = own.jobs.split_at(own.latest);
            workflow.push_node(node.name.clone(), outcome(node, latest), &refs(earlier), &refs(latest));
        }
        // These are the jobs of SERVICE nodes, of join nodes, and of nodes that an earlier run had.
        workflow.other_jobs = tries.values().flat_map(|own| refs(own.jobs)).chain(refs(&members.managers)).collect();
        workflow.other_jobs.sort_unstable_by_key(|job| job.index());
        for (state, nodes) in state.unnamed.present() {
            workflow.unnamed.add(Outcome::of_node(state), nodes);
        }

        if files.graph.is_some() || files.was_submitted() {
            self.judge(&mut workflow, files, &state);
        } else {
            self.judge_by_logs(&mut workflow, manager_job, has_open_factory);
        }
        if let Some(manager) = manager_job.filter(|manager| manager.has_ended()) {
            self.judge_later_jobs(&mut workflow, manager);
        }
        let (manager, progress) = (manager_job.map(|job| job.this), workflow.progress);
        workflow.dag = Some(Box::new(DagDetail { files: index, state, manager, progress, is_history: false }));
        // An ABORT-DAG-ON may end a DAG well by way of a node that fails.
        if progress == Progress::Succeeded {
            workflow.make_history();
        }
        workflow
    }

    /// Notes the factories that made a node's jobs, and says whether the latest has more to make.
    fn add_factories(&self, workflow: &mut Workflow, tries: Tries<'_>) -> bool {
        let mut is_open = false;
        for jobs in tries.jobs.chunk_by(|a, b| a.id.cluster == b.id.cluster) {
            is_open = false;
            for &index in self.factories.get(&jobs[0].id.cluster).into_iter().flatten() {
                let factory = &self.jobs.snapshot.ledger.factories()[index];
                if factory.schedd == jobs[0].schedd {
                    workflow.factories.push(index);
                    is_open |= factory.is_open();
                }
            }
        }
        is_open
    }

    fn node_jobs(&self, latest: &[&Job], tries: u32, has_more_to_make: bool) -> NodeJobs {
        let state = |job: &&Job| match job.state {
            State::Held => NodeState::Held,
            State::Running if self.held_sub_dags.contains(&job.this) => NodeState::Held,
            State::Idle => NodeState::Idle,
            State::Succeeded => NodeState::Succeeded,
            State::Failed | State::Removed => NodeState::Failed,
            // DAGMan's own word will tell how a job ended that the log leaves in doubt.
            State::Running | State::Suspended | State::Unknown => NodeState::Running,
        };
        let mut counts: NodeCounts = latest.iter().map(state).collect();
        if has_more_to_make && counts.get(NodeState::Failed) == 0 {
            counts.add(NodeState::Idle, 1);
        }
        let first_in = |state: State| latest.iter().filter(|job| job.state == state).min_by_key(|job| job.last_seen);
        NodeJobs {
            cluster: latest[0].id.cluster,
            tries,
            counts,
            failed_job: first_in(State::Failed).or(first_in(State::Removed)).map(|job| (job.id, job.exit)),
            post: latest.iter().find_map(|job| job.post()),
        }
    }

    fn judge(&self, workflow: &mut Workflow, files: &DagFiles, state: &DagState) {
        let has_graph = files.graph.as_ref().is_some_and(|graph| !graph.nodes.is_empty());
        let is_counted = files.run.as_ref().is_some_and(|run| run.total.is_some());
        workflow.is_total_known = has_graph || is_counted || state.is_over;
        workflow.progress = match state.outcome {
            Some(DagOutcome::Succeeded) => Progress::Succeeded,
            Some(DagOutcome::Failed) if state.is_unproven() => Progress::Unproven,
            Some(DagOutcome::Failed) => Progress::Failed,
            // With no DAG file, only time tells that no other node is about to start.
            Some(DagOutcome::Held) if !has_graph && state.counts.get(NodeState::Held) > 0 => {
                verdict::of_units(workflow, self.jobs, true)
            }
            Some(DagOutcome::Held) => Progress::Blocked,
            Some(DagOutcome::Running) | None => Progress::Pending,
        };
        workflow.has_failure = workflow.progress == Progress::Failed
            || (workflow.progress != Progress::Succeeded && state.is_sure_to_fail(files));
    }

    /// A job that was submitted after `manager` ended belongs to a later run, whose own files are not here.
    fn judge_later_jobs(&self, workflow: &mut Workflow, manager: &Job) {
        let latest =
            workflow.units.iter().flat_map(|unit| workflow.latest_jobs_of(unit)).map(|&job| self.jobs.get(job));
        let is_later = |job: &&Job| job.first_seen > manager.last_seen && job.id.cluster > manager.id.cluster;
        let has_succeeded = workflow.progress == Progress::Succeeded;
        let later = latest.filter(|job| is_later(job) || (has_succeeded && !job.has_ended()));
        if let Some(progress) = later.map(verdict::of_lone_job).reduce(Progress::and) {
            workflow.progress = workflow.progress.and(progress).and(Progress::Unproven);
            workflow.has_failure |= workflow.progress == Progress::Failed;
        }
    }

    /// While DAGMan runs, a gap between nodes is not the end, and a node that failed may be tried again.
    fn judge_by_logs(&self, workflow: &mut Workflow, manager: Option<&Job>, has_open_factory: bool) {
        let has_failed = workflow.units.iter().any(|unit| matches!(unit.outcome, Outcome::Failed | Outcome::Removed));
        // No file tells of this DAG, so the work is just the jobs of its log. After a day, no more will come.
        let is_old = |&job: &JobRef| self.jobs.snapshot.age(self.jobs.get(job)) >= SILENT_SECONDS;
        let is_bare_log = workflow.source.is_none() && manager.is_none();
        let has_stopped = is_bare_log && workflow.units.iter().flat_map(|unit| workflow.jobs_of(unit)).all(is_old);
        workflow.is_total_known = has_stopped || manager.is_some_and(Job::has_ended);
        workflow.progress = match manager {
            None if workflow.units.is_empty() => Progress::Pending,
            None => verdict::of_units(workflow, self.jobs, has_open_factory),
            Some(manager) if manager.state == State::Held => {
                verdict::of_units(workflow, self.jobs, false).and(Progress::Blocked)
            }
            Some(manager) if !manager.has_ended() => verdict::of_units(workflow, self.jobs, true),
            // A FINAL node can make DAGMan exit 0 after another node has failed.
            Some(manager) if manager.state == State::Succeeded && !has_failed => {
                verdict::of_units(workflow, self.jobs, false)
            }
            Some(manager) if manager.state == State::Unknown => Progress::Unproven,
            Some(_) => Progress::Failed,
        };
        workflow.has_failure = workflow.progress == Progress::Failed || (manager.is_none() && has_failed);
    }
}

/// A node's state, in the finer words that its jobs allow.
fn outcome(node: &NodeStatus, latest: &[&Job]) -> Outcome {
    let has = |state: State| latest.iter().any(|job| job.state == state);
    match node.state {
        NodeState::Failed | NodeState::Blocked if has(State::Removed) && !has(State::Failed) => Outcome::Removed,
        NodeState::Running if has(State::Suspended) && !has(State::Running) => Outcome::Suspended,
        NodeState::Running if has(State::Unknown) && !has(State::Running) => Outcome::Unknown,
        state => Outcome::of_node(state),
    }
}
