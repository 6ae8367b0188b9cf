//! What `status` and `watch` give.

use serde::Serialize;

use super::groups::{Group, Grouping, groups};
use crate::diagnose::{self, Finding, Scope};
use crate::event::{JobId, Timestamp};
use crate::job::{Counts, Job, State};
use crate::model::{Kind, Label, Model, Progress, Tally, Unit, Workflow};

#[derive(Debug, Serialize)]
pub(crate) struct Status<'a> {
    pub logs: usize,
    pub events: u64,
    /// Every job, with DAGMan's own and those that were tried again.
    pub jobs: u64,
    pub states: Counts,
    pub work: Totals,
    pub progress: Progress,
    pub groups: Vec<Group<'a>>,
    pub nodes: Vec<NodeRecord<'a>>,
    pub errors: Vec<String>,
    pub findings: Vec<Finding>,
}

/// The user's units, each counted once.
#[derive(Debug, Default, Serialize)]
pub(crate) struct Totals {
    pub units: u64,
    pub outcomes: Tally,
    pub is_total_known: bool,
    /// The same for procs, nodes and components apart.
    #[serde(skip)]
    pub procs: Tally,
    #[serde(skip)]
    pub nodes: Tally,
    #[serde(skip)]
    pub components: Tally,
}

#[derive(Debug, Serialize)]
pub(crate) struct NodeRecord<'a> {
    pub name: &'a str,
    pub state: State,
    pub tries: usize,
    #[serde(rename = "jobs")]
    ids: Vec<JobId>,
    #[serde(skip)]
    pub jobs: Vec<&'a Job>,
}

/// A status at one moment of a live view.
#[derive(Debug, Serialize)]
pub(crate) struct Update<'a> {
    pub time: Timestamp,
    #[serde(flatten)]
    pub status: Status<'a>,
}

impl<'a> Status<'a> {
    pub fn of(model: &'a Model, grouping: Grouping) -> Self {
        let (snapshot, states) = (model.snapshot(), model.counts());
        let mut nodes = Vec::new();
        for workflow in model.workflows().filter(|workflow| workflow.is_dag()) {
            nodes.extend(workflow.selected_units().filter_map(|unit| NodeRecord::of(model, workflow, unit)));
        }
        Self {
            findings: diagnose::findings(model, Scope::All),
            logs: snapshot.log_count(),
            events: snapshot.event_count(),
            jobs: states.total(),
            states,
            work: Totals::of(model),
            progress: model.progress(),
            groups: groups(model, grouping),
            nodes,
            errors: snapshot.errors().iter().map(ToString::to_string).collect(),
        }
    }

    pub fn goes_on(&self) -> bool {
        matches!(self.progress, Progress::Pending | Progress::Blocked)
    }
}

impl<'a> Update<'a> {
    pub fn of(model: &'a Model, grouping: Grouping) -> Self {
        Self { time: Timestamp::local(model.snapshot().now), status: Status::of(model, grouping) }
    }
}

impl Totals {
    pub fn of(model: &Model) -> Self {
        let mut totals = Self { is_total_known: true, ..Self::default() };
        for workflow in model.workflows() {
            let of_its_kind = match workflow.kind {
                Kind::Cluster { .. } => &mut totals.procs,
                Kind::Dag { .. } => &mut totals.nodes,
                Kind::Map { .. } => &mut totals.components,
            };
            *of_its_kind = [*of_its_kind, workflow.tally()].into_iter().sum();
            totals.is_total_known &= workflow.is_total_known;
        }
        totals.outcomes = [totals.procs, totals.nodes, totals.components].into_iter().sum();
        totals.units = totals.outcomes.total();
        totals
    }
}

impl<'a> NodeRecord<'a> {
    /// `None` for a unit that is no node, or has had no job.
    pub fn of(model: &'a Model, workflow: &'a Workflow, unit: &'a Unit) -> Option<Self> {
        let Label::Node(name) = &unit.label else { return None };
        let jobs: Vec<&Job> = workflow.jobs_of(unit).iter().map(|&job| model.job(job)).collect();
        let tries = jobs.chunk_by(|a, b| a.id.cluster == b.id.cluster).count();
        let state = unit.outcome.state().filter(|_| tries > 0)?;
        Some(Self { name, state, tries, ids: jobs.iter().map(|job| job.id).collect(), jobs })
    }

    /// Whether its own jobs' states don't tell the whole story.
    pub fn has_history(&self) -> bool {
        let is_overruled =
            |job: &&Job| job.post.is_some_and(|post| post.is_success() != (job.state == State::Succeeded));
        self.tries > 1 || self.jobs.iter().any(is_overruled)
    }
}
