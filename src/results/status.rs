//! What `status` and `watch` give.

use std::collections::BTreeMap;

use serde::Serialize;

use super::checked::Checked;
use super::groups::{Group, Grouping, groups};
use super::rows::{Row, rows};
use crate::diagnose::{self, Finding, Scope};
use crate::event::{JobId, Timestamp};
use crate::job::{Counts, Job, Origin, State};
use crate::model::{Kind, Model, Progress, Tally, Unit, Workflow};
use crate::source::PassedOver;

/// Where the work stands, and what is wrong.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Status<'a> {
    /// How many logs were read.
    pub logs: usize,
    /// How many events they have.
    pub events: u64,
    /// Every job, with DAGMan's own and those that were tried again.
    pub jobs: u64,
    /// Those jobs by state.
    pub states: Counts,
    /// The procs, nodes and components, each counted once.
    pub work: Totals,
    /// Whether more can happen.
    pub progress: Progress,
    /// The work in groups, in the order first seen.
    pub groups: Vec<Group<'a>>,
    /// The DAG nodes that have had a job.
    pub nodes: Vec<NodeRecord<'a>>,
    /// How far the results of the jobs that exited 0 were checked.
    pub checked: Checked,
    /// The inputs that could not be read.
    pub errors: Vec<String>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    pub(crate) passed_over: &'a [PassedOver],
    /// What is wrong, worst first.
    pub findings: Vec<Finding>,
    #[serde(skip)]
    pub(crate) rows: Vec<Row>,
    #[serde(skip)]
    pub(crate) grouping: Grouping,
    #[serde(skip)]
    pub(crate) has_history: bool,
}

/// The user's units, each counted once.
#[derive(Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Totals {
    /// How many there are.
    pub units: u64,
    /// The same by outcome.
    pub outcomes: Tally,
    /// Whether no more can come.
    pub is_total_known: bool,
    /// The search for logs stopped at its limit.
    #[serde(skip)]
    pub(crate) is_search_cut: bool,
    /// The same for procs, nodes and components apart.
    #[serde(skip)]
    pub(crate) procs: Tally,
    #[serde(skip)]
    pub(crate) nodes: Tally,
    #[serde(skip)]
    pub(crate) components: Tally,
    /// And for each manager's units, with what they are called.
    #[serde(skip)]
    pub(crate) managed: BTreeMap<String, Tally>,
}

/// A DAG node that has had a job.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct NodeRecord<'a> {
    /// Its name in the DAG.
    pub name: &'a str,
    /// Its state, in which a POST script has the last word.
    pub state: State,
    /// How many times it was submitted.
    pub tries: usize,
    /// The jobs of all its tries, oldest first.
    #[serde(rename = "jobs")]
    pub ids: Vec<JobId>,
    #[serde(skip)]
    pub(crate) jobs: Vec<&'a Job>,
}

/// A status at one moment of a live view.
#[derive(Debug, Serialize)]
pub(crate) struct Update<'a> {
    pub time: Timestamp,
    #[serde(flatten)]
    pub status: Status<'a>,
}

impl<'a> Status<'a> {
    pub(crate) fn of(model: &'a Model, grouping: Grouping) -> Self {
        let snapshot = model.snapshot();
        let mut nodes = Vec::new();
        for workflow in model.workflows().filter(|workflow| workflow.is_dag()) {
            nodes.extend(workflow.selected_units().filter_map(|unit| NodeRecord::of(model, workflow, unit)));
        }
        let findings = diagnose::findings(model, Scope::All);
        let groups = groups(model, grouping);
        let states = model.counts();
        Self {
            findings,
            logs: snapshot.log_count(),
            events: snapshot.event_count(),
            jobs: states.total(),
            states,
            work: Totals::of(model),
            progress: model.progress(),
            rows: rows(&groups, model),
            grouping,
            has_history: snapshot.queue.jobs.iter().any(|job| job.ad.origin == Origin::History),
            groups,
            nodes,
            checked: Checked::of(model),
            passed_over: &snapshot.passed_over,
            errors: snapshot.errors().iter().map(ToString::to_string).collect(),
        }
    }

    pub(crate) fn goes_on(&self) -> bool {
        matches!(self.progress, Progress::Pending | Progress::Blocked)
    }
}

impl<'a> Update<'a> {
    pub(crate) fn of(model: &'a Model, grouping: Grouping) -> Self {
        Self { time: Timestamp::local(model.snapshot().now), status: Status::of(model, grouping) }
    }
}

impl Totals {
    /// What to call the units.
    pub(crate) fn noun(&self) -> &'static str {
        match self.units {
            0 => "job",
            units if units == self.nodes.total() => "DAG node",
            units if units == self.components.total() => "map component",
            _ => "job",
        }
    }

    pub(crate) fn of(model: &Model) -> Self {
        let is_search_cut = model.snapshot().stopped_early;
        let mut totals = Self { is_total_known: !is_search_cut, is_search_cut, ..Self::default() };
        for workflow in model.workflows() {
            let of_its_kind = match workflow.kind {
                Kind::Cluster { .. } => &mut totals.procs,
                Kind::Dag { .. } => &mut totals.nodes,
                Kind::Map { .. } => &mut totals.components,
                Kind::Managed { manager, .. } => totals.managed.entry(manager.unit_name()).or_default(),
            };
            *of_its_kind = [*of_its_kind, workflow.tally()].into_iter().sum();
            totals.is_total_known &= workflow.is_total_known;
        }
        totals.outcomes =
            [totals.procs, totals.nodes, totals.components].into_iter().chain(totals.managed.values().copied()).sum();
        totals.units = totals.outcomes.total();
        totals
    }
}

impl<'a> NodeRecord<'a> {
    /// `None` for a unit that is no node, or has had no job.
    pub(crate) fn of(model: &'a Model, workflow: &'a Workflow, unit: &'a Unit) -> Option<Self> {
        let name = workflow.node_name(unit)?;
        let jobs: Vec<&Job> = workflow.jobs_of(unit).iter().map(|&job| model.job(job)).collect();
        let tries = jobs.chunk_by(|a, b| a.id.cluster == b.id.cluster).count();
        let state = unit.outcome.state().filter(|_| tries > 0)?;
        Some(Self { name, state, tries, ids: jobs.iter().map(|job| job.id).collect(), jobs })
    }

    /// Whether its own jobs' states don't tell the whole story.
    pub(crate) fn has_history(&self) -> bool {
        let is_overruled =
            |job: &&Job| job.post().is_some_and(|post| post.is_success() != (job.state == State::Succeeded));
        self.tries > 1 || self.jobs.iter().any(is_overruled)
    }
}
