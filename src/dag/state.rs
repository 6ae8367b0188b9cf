//! Each node's state and the DAG's outcome, from its files and its nodes' jobs.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

use super::build::JOIN_NAME;
use super::files::DagFiles;
use super::graph::{Graph, NodeId, Role};
use super::latest::{Latest, Manager};
use super::node_state::{Evidence, NodeCounts, NodeJobs, NodeState};
use super::record::{Failure, NodeRecord};
use super::run::{DagStatus, Run, Totals};
use crate::job::{Exit, State};

/// Where a DAG's latest run stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum DagOutcome {
    /// More can happen, even if a node has failed.
    Running,
    /// Nothing will happen until a job is released.
    Held,
    /// Every node succeeded, or an `ABORT-DAG-ON` with `RETURN 0` ended it.
    Succeeded,
    /// It has ended in any other way, even if a FINAL node made DAGMan exit 0.
    Failed,
}

/// What stopped a DAG, other than failed nodes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Stop {
    /// DAGMan gave up before it ran anything.
    Refused,
    Cycle,
    /// An `ABORT-DAG-ON` line.
    AbortRule,
    Removed,
    Halted,
    /// DAGMan met an error of its own, or was killed.
    Fatal,
}

#[derive(Clone, Debug)]
pub(crate) struct NodeStatus {
    pub name: Arc<str>,
    pub state: NodeState,
    pub tries: u32,
    /// Why it failed for good, if that is known.
    pub failure: Option<Box<Failure>>,
    /// A SERVICE node is not counted, and nor is one that was added to the DAG file after the run began.
    pub is_counted: bool,
    /// Whether any file of the run names it.
    is_mentioned: bool,
    has_started: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct DagState {
    /// It is `None` for a DAG that was never submitted.
    pub outcome: Option<DagOutcome>,
    /// Whether DAGMan is known to have left for good.
    pub is_over: bool,
    pub stop: Option<Stop>,
    /// DAGMan's own job, and how it ended.
    pub cluster: Option<i32>,
    pub exit: Option<Exit>,
    /// DAGMan left with no rescue file, so only the nodes log has the work that this run finished.
    pub is_missing_from_rescue: bool,
    /// The graph's nodes, by their ids, and then those that only other files name.
    pub nodes: Vec<NodeStatus>,
    /// The nodes that DAGMan counts, and no file at hand names.
    pub unnamed: NodeCounts,
    /// With the unnamed ones.
    pub counts: NodeCounts,
}

impl DagState {
    /// `jobs` has each node's latest try in the nodes log, and `manager` is DAGMan's own job.
    pub fn of(files: &DagFiles, jobs: &FxHashMap<&str, NodeJobs>, manager: Option<Manager>) -> Self {
        let latest = Latest::of(files, manager, !jobs.is_empty());
        let no_graph = Graph::default();
        let graph = files.graph.as_ref().unwrap_or(&no_graph);
        let mut nodes = own_states(files, graph, jobs, &latest);
        apply_done_lists(&mut nodes, graph, &latest);
        let ends_well = ends_well(&nodes, graph, &latest);
        if ends_well == Some(GoodEnd::AllDone) {
            for node in nodes.iter_mut().filter(|node| node.is_counted) {
                node.state = NodeState::Succeeded;
            }
        }
        infer_ancestors(&mut nodes, graph, &latest);
        pass_down(&mut nodes, graph, &latest);

        let mut counts = count(&nodes);
        let totals = latest.totals().unwrap_or_default();
        if totals.nodes > 0 {
            match_totals(&mut nodes, graph, counts, totals, latest.is_over);
            counts = count(&nodes);
        }
        let unnamed = unnamed(counts, totals, &latest, ends_well);
        for (state, nodes) in unnamed.present() {
            counts.add(state, nodes);
        }
        for node in nodes.iter_mut().filter(|node| node.state != NodeState::Failed) {
            node.failure = None;
        }
        let has_new_work = nodes.iter().any(|node| node.state == NodeState::Succeeded && node.tries > 0);
        let has_left_abruptly = latest.run.is_some_and(|run| run.has_start() && !run.is_stopping);
        let mut state = Self {
            outcome: None,
            is_over: latest.is_over,
            stop: None,
            cluster: latest.manager.map(|manager| manager.cluster).or(latest.run.and_then(|run| run.cluster)),
            exit: latest.exit,
            is_missing_from_rescue: has_new_work && !latest.wrote_rescue && has_left_abruptly,
            nodes,
            unnamed,
            counts,
        };
        if files.was_submitted() || latest.manager.is_some() || !jobs.is_empty() {
            state.outcome =
                Some(if ends_well.is_some() { DagOutcome::Succeeded } else { state.outcome(files, &latest) });
            state.stop = state.stop(files, &latest).filter(|_| ends_well.is_none());
        }
        state
    }

    pub fn counted(&self) -> impl Iterator<Item = (NodeId, &NodeStatus)> {
        (0..).zip(&self.nodes).filter(|(_, node)| node.is_counted)
    }

    /// Whether DAGMan exited 0, and the files at hand show neither a failure nor that every node ran.
    pub fn is_unproven(&self) -> bool {
        let has_no_cause = self.stop.is_none() && self.counts.get(NodeState::Failed) == 0;
        self.hides_its_failure() && has_no_cause
    }

    /// Whether it failed, and DAGMan exited 0 all the same.
    pub fn hides_its_failure(&self) -> bool {
        self.outcome == Some(DagOutcome::Failed) && self.exit.is_some_and(Exit::is_success)
    }

    /// Whether a node has failed for good, and in a way that fails the DAG.
    pub fn is_sure_to_fail(&self, files: &DagFiles) -> bool {
        // With neither of these, a failed job may be about to be retried.
        if files.graph.is_none() && files.run.is_none() {
            return false;
        }
        let ends_the_loop = files.graph.as_ref().is_some_and(|graph| meets_rule_of_success(&self.nodes, graph));
        self.counts.get(NodeState::Failed) > 0 && !ends_the_loop
    }

    /// How many nodes are in `state` behind any of `causes`.
    pub fn behind(&self, graph: &Graph, causes: &[NodeId], state: NodeState) -> u64 {
        let mut seen = FxHashSet::default();
        let mut to_visit: Vec<NodeId> =
            causes.iter().copied().filter(|&id| (id as usize) < graph.nodes.len()).collect();
        while let Some(id) = to_visit.pop() {
            for child in graph.children(id) {
                let waits = !child.is_weak || state == NodeState::Waiting || seen.contains(&id);
                if waits && self.nodes[child.node as usize].state == state && seen.insert(child.node) {
                    to_visit.push(child.node);
                }
            }
        }
        seen.iter().filter(|&&id| self.nodes[id as usize].is_counted).count() as u64
    }

    /// The nodes before `id` that have failed or are held, and so keep it from starting. They are sorted.
    pub fn obstacles(&self, graph: &Graph, id: NodeId) -> Vec<NodeId> {
        let (mut seen, mut obstacles, mut to_visit) = (FxHashSet::default(), Vec::new(), vec![id]);
        while let Some(id) = to_visit.pop() {
            for parent in graph.parents(id).iter().filter(|parent| seen.insert(parent.node)) {
                match self.nodes[parent.node as usize].state {
                    NodeState::Failed if parent.is_weak => {}
                    NodeState::Failed | NodeState::Held => obstacles.push(parent.node),
                    NodeState::Waiting | NodeState::Blocked => to_visit.push(parent.node),
                    _ => {}
                }
            }
        }
        obstacles.sort_unstable();
        obstacles
    }

    /// The outcome of a DAG that DAGMan has not ended well.
    fn outcome(&self, files: &DagFiles, latest: &Latest<'_>) -> DagOutcome {
        use NodeState::*;
        let has = |state: NodeState| self.counts.get(state) > 0;
        if latest.is_over {
            // With no word on DAGMan's exit, the status file may still show every node done.
            let is_all_done = latest.exit.is_none() && latest.manager.is_none() && !latest.wrote_rescue;
            return if is_all_done && self.is_all_done() { DagOutcome::Succeeded } else { DagOutcome::Failed };
        }
        if latest.manager.is_some_and(|manager| manager.state == State::Held) {
            return DagOutcome::Held;
        }
        if has(Idle) || has(Running) {
            return DagOutcome::Running;
        }
        if has(Held) {
            return if self.has_ready_node(files, latest) { DagOutcome::Running } else { DagOutcome::Held };
        }
        let is_managed = latest.manager.is_some() || latest.run.is_some() || files.has_lock;
        let has_whole_graph = files.graph.as_ref().is_some_and(|graph| graph.faults.is_empty());
        if is_managed || has(Waiting) {
            DagOutcome::Running
        } else if has(Failed) || has(Blocked) {
            DagOutcome::Failed
        } else if has_whole_graph && self.is_all_done() {
            DagOutcome::Succeeded
        } else {
            DagOutcome::Running
        }
    }

    fn is_all_done(&self) -> bool {
        self.counts.total() > 0 && self.counts.get(NodeState::Succeeded) == self.counts.total()
    }

    /// Whether DAGMan has a node to start, or a job to react to.
    fn has_ready_node(&self, files: &DagFiles, latest: &Latest<'_>) -> bool {
        // Under -maxjobs or -maxidle, held jobs can keep ready nodes from ever starting.
        if files.has_halt_file || latest.run.is_some_and(|run| run.halted.is_some() || run.is_throttled) {
            return false;
        }
        let graph_nodes = files.graph.as_ref().map_or(0, |graph| graph.nodes.len());
        self.counted().filter(|(_, node)| node.state == NodeState::Waiting).any(|(id, _)| match &files.graph {
            Some(graph) if (id as usize) < graph_nodes => {
                let has_ended = |parent: NodeId| self.nodes[parent as usize].state.has_ended();
                graph.node(id).role != Role::Final && graph.parents(id).iter().all(|link| has_ended(link.node))
            }
            // Only a node between two tries is known to wait without the DAG file.
            _ => true,
        })
    }

    fn stop(&self, files: &DagFiles, latest: &Latest<'_>) -> Option<Stop> {
        let status = latest.status();
        let was_removed = latest.manager.is_some_and(|manager| manager.state == State::Removed);
        if let Some(run) = latest.run {
            if run.is_refused() {
                return Some(Stop::Refused);
            } else if run.abort.is_some()
                && !(status == Some(DagStatus::OK) && self.outcome != Some(DagOutcome::Failed))
            {
                return Some(Stop::AbortRule);
            } else if run.removed.is_some() {
                return Some(Stop::Removed);
            } else if run.cycle.is_some() {
                return Some(Stop::Cycle);
            } else if run.halted.is_some() && !was_removed {
                return Some(Stop::Halted);
            }
        }
        match status {
            _ if was_removed => Some(Stop::Removed),
            Some(DagStatus::ABORTED) => Some(Stop::AbortRule),
            Some(DagStatus::REMOVED) => Some(Stop::Removed),
            Some(DagStatus::CYCLE) => Some(Stop::Cycle),
            Some(DagStatus::HALTED) => Some(Stop::Halted),
            Some(DagStatus::ERROR) => Some(Stop::Fatal),
            _ if matches!(latest.exit, Some(Exit::Signal(_))) => Some(Stop::Fatal),
            None if latest.exit.is_some_and(Exit::is_success) => None,
            _ if latest.is_over => (self.counts.get(NodeState::Failed) == 0).then_some(Stop::Fatal),
            // HTCondor 25 obeys the file without a word.
            _ => files.has_halt_file.then_some(Stop::Halted),
        }
    }
}

/// Each node's state as its own evidence has it.
fn own_states(
    files: &DagFiles,
    graph: &Graph,
    jobs: &FxHashMap<&str, NodeJobs>,
    latest: &Latest<'_>,
) -> Vec<NodeStatus> {
    let no_records = FxHashMap::default();
    let status_file = files.status_file.as_ref().filter(|file| latest.is_over || !file.is_last);
    let records: &FxHashMap<Arc<str>, NodeRecord> =
        latest.run.map(|run| &run.nodes).or(status_file.map(|file| &file.nodes)).unwrap_or(&no_records);
    // Of a quiet run's lines, only the list of failed nodes tells a node's whole story.
    let is_quiet = latest.run.is_some_and(Run::is_quiet);
    let record_of = |name: &str| records.get(name).filter(|record| !is_quiet || record.has_failed);
    // What happened to a job after DAGMan left does not count, and is not in the rescue file.
    let is_all_recorded =
        latest.is_over && !is_quiet && latest.run.is_some_and(|run| run.has_start() && run.exit_code.is_some());
    let no_jobs = FxHashMap::default();
    let jobs = if latest.nodes_log_is_old || is_all_recorded { &no_jobs } else { jobs };
    let lacks_join_nodes = latest.settings().lacks_join_nodes;

    let status = |name: Arc<str>, id: Option<NodeId>| {
        let node = id.map(|id| graph.node(id));
        let is_join = node.is_some_and(|node| node.is_join());
        // A join node's number depends on the release, so its state is taken from its parents.
        let evidence = match is_join {
            true => Evidence { node, record: None, jobs: None },
            false => Evidence { node, record: record_of(&name), jobs: jobs.get(&*name) },
        };
        let state = evidence.state(latest);
        let is_service = match node {
            Some(node) => node.role == Role::Service,
            None => records.get(&name).is_some_and(|record| record.is_service),
        };
        NodeStatus {
            state,
            tries: evidence.tries(),
            failure: if state == NodeState::Succeeded { None } else { evidence.failure().map(Box::new) },
            is_counted: !(is_service || (is_join && lacks_join_nodes)),
            is_mentioned: evidence.record.is_some() || evidence.jobs.is_some(),
            has_started: evidence.has_started(),
            name,
        }
    };
    let mut nodes: Vec<NodeStatus> =
        (0..).zip(&graph.nodes).map(|(id, node)| status(node.name.clone(), Some(id))).collect();

    let rescued = latest.rescue.iter().flat_map(|rescue| rescue.done.iter().chain(&rescue.failed));
    let named = records.keys().chain(rescued).map(|name| &**name).chain(jobs.keys().copied());
    let has_joins = graph.nodes.iter().any(|node| node.is_join());
    let mut others: Vec<&str> =
        named.filter(|name| graph.find(name).is_none() && !(has_joins && name.contains(JOIN_NAME))).collect();
    others.sort_unstable();
    others.dedup();
    nodes.extend(others.into_iter().map(|name| status(name.into(), None)));
    nodes
}

/// Applies `DONE` in the DAG file, and the rescue file's lists.
fn apply_done_lists(nodes: &mut [NodeStatus], graph: &Graph, latest: &Latest<'_>) {
    for (status, node) in nodes.iter_mut().zip(&graph.nodes) {
        if node.is_done && !status.has_started {
            status.state = NodeState::Succeeded;
            status.is_mentioned = true;
        }
    }
    let Some(rescue) = latest.rescue else { return };
    let failed = if latest.wrote_rescue { &rescue.failed[..] } else { &[] };
    for (names, state) in [(&rescue.done[..], NodeState::Succeeded), (failed, NodeState::Failed)] {
        for name in names {
            let (defined, others) = nodes.split_at_mut(graph.nodes.len());
            let node = match graph.find(name) {
                Some(id) if graph.node(id).is_join() => continue,
                Some(id) => &mut defined[id as usize],
                None => match others.binary_search_by(|other| other.name.cmp(name)) {
                    Ok(at) => &mut others[at],
                    Err(_) => continue,
                },
            };
            // With no word on which rescue file the run used, a node that has a job was not taken from it.
            if latest.wrote_rescue || !node.has_started {
                node.state = state;
                node.is_mentioned = true;
            }
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum GoodEnd {
    AllDone,
    /// `ABORT-DAG-ON` with `RETURN 0` is how a loop ends.
    AbortRule,
}

/// How DAGMan ended well, if it did. Its exit code alone is no proof, since a FINAL node decides it.
fn ends_well(nodes: &[NodeStatus], graph: &Graph, latest: &Latest<'_>) -> Option<GoodEnd> {
    if !latest.exit.is_some_and(Exit::is_success) {
        return None;
    }
    let has_failed_node = nodes.iter().any(|node| node.is_counted && node.state == NodeState::Failed);
    let abort = latest.run.and_then(|run| run.abort.as_ref());
    let has_final = graph.nodes.iter().any(|node| node.role == Role::Final);
    // HTCondor 23's metrics count SERVICE nodes among those that succeeded and failed.
    let cannot_hide_failure = !graph.nodes.is_empty() && !has_final;
    let is_complete = |totals: Totals| totals.done >= totals.nodes && (totals.failed == 0 || cannot_hide_failure);
    let is_short = latest.totals().is_some_and(|totals| totals.done < totals.nodes);
    match latest.status() {
        Some(DagStatus::OK) if abort.is_some() || is_short => Some(GoodEnd::AbortRule),
        Some(DagStatus::OK) => Some(GoodEnd::AllDone),
        Some(DagStatus::ABORTED) if !has_failed_node && abort.is_some_and(|it| it.exit == Some(Exit::Code(0))) => {
            Some(GoodEnd::AbortRule)
        }
        // A SERVICE node that fails sets this status, though it does not count.
        Some(DagStatus::NODE_FAILED) if !has_failed_node && latest.totals().is_some_and(is_complete) => {
            Some(GoodEnd::AllDone)
        }
        Some(_) => None,
        None => {
            let is_done = |node: &NodeStatus| node.state == NodeState::Succeeded || node.name.contains(JOIN_NAME);
            let may_have_final = has_final || (graph.nodes.is_empty() && latest.rescue.is_some());
            let is_proven = !may_have_final || nodes.iter().filter(|node| node.is_counted).all(is_done);
            match meets_rule_of_success(nodes, graph) {
                true => Some(GoodEnd::AbortRule),
                false => (!has_failed_node && is_proven).then_some(GoodEnd::AllDone),
            }
        }
    }
}

/// Whether a node has ended with the code of an `ABORT-DAG-ON` that returns 0.
fn meets_rule_of_success(nodes: &[NodeStatus], graph: &Graph) -> bool {
    nodes.iter().zip(&graph.nodes).any(|(status, node)| {
        let code = match status.state {
            NodeState::Succeeded => Some(0),
            _ => status.failure.as_ref().and_then(|failure| failure.exit?.code()),
        };
        node.abort.is_some_and(|rule| Some(rule.on_exit) == code && rule.returns.unwrap_or(rule.on_exit) == 0)
    })
}

/// A node starts only after its parents succeed, so they did, even if the file that says so is gone.
fn infer_ancestors(nodes: &mut [NodeStatus], graph: &Graph, latest: &Latest<'_>) {
    // Then a parent that did not run was added to the DAG file later.
    let is_all_known = latest.wrote_rescue;
    for &id in graph.order.iter().rev() {
        if !nodes[id as usize].has_started {
            continue;
        }
        for link in graph.parents(id).iter().filter(|link| !link.is_weak) {
            let parent = &mut nodes[link.node as usize];
            if parent.state == NodeState::Waiting && !parent.has_started && !is_all_known {
                parent.state = NodeState::Succeeded;
                parent.has_started = true;
            }
            parent.has_started |= graph.node(link.node).is_join();
        }
    }
}

/// Gives join nodes their state, and blocks the nodes that will never run.
fn pass_down(nodes: &mut [NodeStatus], graph: &Graph, latest: &Latest<'_>) {
    let mut is_reachable = vec![false; graph.nodes.len()];
    for &id in &graph.order {
        is_reachable[id as usize] = true;
        if nodes[id as usize].state != NodeState::Waiting {
            continue;
        }
        let (mut is_blocked, mut is_ready) = (false, true);
        for link in graph.parents(id) {
            match nodes[link.node as usize].state {
                NodeState::Succeeded => {}
                NodeState::Failed if link.is_weak => {}
                NodeState::Failed | NodeState::Blocked => is_blocked = true,
                _ => is_ready = false,
            }
        }
        let node = &mut nodes[id as usize];
        if graph.node(id).is_join() && (node.has_started || (is_ready && !is_blocked)) {
            node.state = NodeState::Succeeded;
        } else if is_blocked && !node.has_started {
            node.state = NodeState::Blocked;
        }
    }
    let is_stopping = latest.run.is_some_and(|run| run.is_stopping);
    for (id, node) in nodes.iter_mut().enumerate() {
        let is_final = graph.nodes.get(id).is_some_and(|node| node.role == Role::Final);
        let is_in_cycle = is_reachable.get(id) == Some(&false) && !node.has_started;
        let will_not_start = node.state == NodeState::Waiting && (is_in_cycle || (is_stopping && !is_final));
        if will_not_start || (latest.is_over && !node.state.has_ended()) {
            node.state = NodeState::Blocked;
        }
    }
}

fn count(nodes: &[NodeStatus]) -> NodeCounts {
    nodes.iter().filter(|node| node.is_counted).map(|node| node.state).collect()
}

/// Corrects what the DAG file made us assume, where DAGMan's own counts differ.
fn match_totals(nodes: &mut [NodeStatus], graph: &Graph, counts: NodeCounts, totals: Totals, is_over: bool) {
    if counts.total() > totals.nodes.into() {
        // The file was edited after the run began, so only the run's own names are safe.
        for node in nodes.iter_mut().filter(|node| !node.is_mentioned) {
            node.is_counted = false;
        }
        return;
    }
    // A DAG that is stopped may not get as far as a join node whose parents are done.
    let mut excess = counts.get(NodeState::Succeeded).saturating_sub(totals.done.into());
    for (status, node) in nodes.iter_mut().zip(&graph.nodes).filter(|_| is_over && totals.done > 0) {
        if excess > 0 && node.is_join() && status.state == NodeState::Succeeded && !status.has_started {
            status.state = NodeState::Blocked;
            excess -= 1;
        }
    }
}

/// The states of the nodes that DAGMan counts beyond the `named` ones.
fn unnamed(named: NodeCounts, totals: Totals, latest: &Latest<'_>, ends_well: Option<GoodEnd>) -> NodeCounts {
    use NodeState::*;
    let mut left = u64::from(totals.nodes).saturating_sub(named.total());
    let mut unnamed = NodeCounts::default();
    let beyond = |total: u32, states: &[NodeState]| {
        u64::from(total).saturating_sub(states.iter().map(|&state| named.get(state)).sum())
    };
    let shares = [
        (Succeeded, if ends_well == Some(GoodEnd::AllDone) { left } else { beyond(totals.done, &[Succeeded]) }),
        (Failed, beyond(totals.failed, &[Failed])),
        (Blocked, if latest.is_over { left } else { beyond(totals.futile, &[Blocked]) }),
        (Waiting, left),
    ];
    for (state, share) in shares {
        unnamed.add(state, share.min(left));
        left -= share.min(left);
    }
    unnamed
}
