//! What the user submitted: a cluster, a DAG, a map or a manager's run, and its units.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use super::outcome::{Outcome, Tally};
use super::progress::Progress;
use crate::dag::DagState;
use crate::job::{JobRef, Name};
use crate::manager::Manager;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Kind {
    Cluster {
        schedd: Option<Name>,
        cluster: i32,
    },
    /// `file` is the `.dag`, or a log of nodes whose DAG is not known.
    Dag {
        file: PathBuf,
    },
    /// `index` is among the snapshot's maps.
    Map {
        index: usize,
    },
    /// All the runs of a manager in one folder. `index` is among the snapshot's.
    Managed {
        index: usize,
        manager: &'static Manager,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Label {
    /// It is known by its job's id.
    Proc,
    /// By its place among the workflow's `node_names`, which keeps every unit small.
    Node(u32),
    Component(u32),
}

/// A proc, a node or a component. It may have no job yet, or have had several.
#[derive(Clone, Debug)]
pub(crate) struct Unit {
    pub label: Label,
    pub outcome: Outcome,
    pub is_selected: bool,
    /// Whether `--item` names just this task.
    pub is_named: bool,
    /// Its jobs among the workflow's, oldest first, and where those of its latest try begin.
    jobs: Range<u32>,
    latest_try: u32,
}

/// What only a DAG has.
#[derive(Clone, Debug)]
pub(crate) struct DagDetail {
    /// Its place among the snapshot's DAGs, unless it is known only from its nodes' own logs.
    pub files: Option<usize>,
    /// The nodes that it counts are the workflow's units, in order.
    pub state: DagState,
    pub manager: Option<JobRef>,
    /// Its own, whatever is selected, and whatever DAG it is a node of.
    pub progress: Progress,
    /// Its failed nodes no longer count.
    pub is_history: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Workflow {
    pub kind: Kind,
    /// Its log, if it has one of its own.
    pub source: Option<u32>,
    pub units: Vec<Unit>,
    jobs: Vec<JobRef>,
    node_names: Vec<Arc<str>>,
    /// Units that are only counted, since they have no job and no name, and their outcome.
    pub jobless: (Outcome, u64),
    /// The same for a DAG whose file is not at hand. They may differ in outcome.
    pub unnamed: Tally,
    /// Whether no more units can come than are counted.
    pub is_total_known: bool,
    /// The factories that make its jobs, among the ledger's.
    pub factories: Vec<usize>,
    /// Jobs that are no unit's: DAGMan's own, a DAG's service nodes', or a map's reruns that name no component.
    pub other_jobs: Vec<JobRef>,
    pub progress: Progress,
    /// Whether a unit has failed for good, though others may go on.
    pub has_failure: bool,
    pub is_selected: bool,
    /// Whether it was chosen as a whole, and not just some of its jobs.
    pub is_whole: bool,
    pub dag: Option<Box<DagDetail>>,
}

impl Workflow {
    pub fn new(kind: Kind, source: Option<u32>) -> Self {
        Self {
            kind,
            source,
            units: Vec::new(),
            jobs: Vec::new(),
            node_names: Vec::new(),
            jobless: (Outcome::Waiting, 0),
            unnamed: Tally::default(),
            is_total_known: true,
            factories: Vec::new(),
            other_jobs: Vec::new(),
            progress: Progress::Pending,
            has_failure: false,
            is_selected: true,
            is_whole: true,
            dag: None,
        }
    }

    /// Adds a unit, with the jobs of its earlier tries and of its latest.
    pub fn push(&mut self, label: Label, outcome: Outcome, earlier: &[JobRef], latest: &[JobRef]) {
        let start = self.jobs.len() as u32;
        self.jobs.extend(earlier.iter().chain(latest));
        let (jobs, latest_try) = (start..self.jobs.len() as u32, start + earlier.len() as u32);
        self.units.push(Unit { label, outcome, is_selected: true, is_named: false, jobs, latest_try });
    }

    /// The same for a DAG's node.
    pub fn push_node(&mut self, name: Arc<str>, outcome: Outcome, earlier: &[JobRef], latest: &[JobRef]) {
        self.push(Label::Node(self.node_names.len() as u32), outcome, earlier, latest);
        self.node_names.push(name);
    }

    pub fn node_name(&self, unit: &Unit) -> Option<&str> {
        let Label::Node(place) = unit.label else { return None };
        Some(&self.node_names[place as usize])
    }

    /// Makes the jobs of the units that did not succeed count as earlier tries.
    pub fn make_history(&mut self) {
        for unit in self.units.iter_mut().filter(|unit| unit.outcome != Outcome::Succeeded) {
            unit.latest_try = unit.jobs.end;
        }
        if let Some(dag) = &mut self.dag {
            dag.is_history = true;
        }
    }

    /// The jobs of all its tries, oldest first.
    pub fn jobs_of(&self, unit: &Unit) -> &[JobRef] {
        &self.jobs[unit.jobs.start as usize..unit.jobs.end as usize]
    }

    pub fn earlier_jobs_of(&self, unit: &Unit) -> &[JobRef] {
        &self.jobs[unit.jobs.start as usize..unit.latest_try as usize]
    }

    pub fn latest_jobs_of(&self, unit: &Unit) -> &[JobRef] {
        &self.jobs[unit.latest_try as usize..unit.jobs.end as usize]
    }

    pub fn selected_units(&self) -> impl Iterator<Item = &Unit> {
        self.units.iter().filter(|unit| unit.is_selected)
    }

    /// The jobless units, if they are among those chosen.
    pub fn selected_jobless(&self) -> (Outcome, u64) {
        (self.jobless.0, if self.is_whole { self.jobless.1 } else { 0 })
    }

    pub fn tally(&self) -> Tally {
        let mut tally = if self.is_whole { self.unnamed } else { Tally::default() };
        let (outcome, count) = self.selected_jobless();
        tally.add(outcome, count);
        for unit in self.selected_units() {
            tally.add(unit.outcome, 1);
        }
        tally
    }

    pub fn is_dag(&self) -> bool {
        matches!(self.kind, Kind::Dag { .. })
    }

    /// DAGMan's own job, of the latest run.
    pub fn manager(&self) -> Option<JobRef> {
        self.dag.as_ref()?.manager
    }
}
