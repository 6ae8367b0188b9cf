//! Workflows and their units, for a program to walk.

use std::fmt;

use crate::job::JobRef;
use crate::model::{self, Kind, Label, Model, Outcome, Progress, Tally};
use crate::results::JobRecord;

/// What the user submitted: a cluster, a DAG or a map.
#[derive(Clone, Copy)]
pub struct Workflow<'a> {
    model: &'a Model,
    workflow: &'a model::Workflow,
}

/// The kinds of [`Workflow`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum WorkflowKind {
    /// Its units are procs.
    Cluster,
    /// Its units are nodes.
    Dag,
    /// Its units are HTMap's components.
    Map,
    /// Its units are the tasks or the workers of a manager, such as Snakemake or Dask.
    Managed,
}

/// A proc, a node or a component. It may have no job yet, or have had several.
#[derive(Clone, Copy)]
pub struct Unit<'a> {
    of: Workflow<'a>,
    unit: &'a model::Unit,
}

impl<'a> Workflow<'a> {
    pub(crate) fn all(model: &'a Model) -> impl Iterator<Item = Self> {
        model.workflows().map(move |workflow| Self { model, workflow })
    }

    /// What it is.
    pub fn kind(self) -> WorkflowKind {
        match self.workflow.kind {
            Kind::Cluster { .. } => WorkflowKind::Cluster,
            Kind::Dag { .. } => WorkflowKind::Dag,
            Kind::Map { .. } => WorkflowKind::Map,
            Kind::Managed { .. } => WorkflowKind::Managed,
        }
    }

    /// `cluster 12`, a DAG's file, or a map's tag.
    pub fn name(self) -> String {
        self.model.name_of(self.workflow)
    }

    /// Whether it has ended, and how.
    pub fn progress(self) -> Progress {
        self.workflow.progress
    }

    /// Its units by outcome, with the procs and components that have no job yet.
    pub fn outcomes(self) -> Tally {
        self.workflow.tally()
    }

    /// Whether no more units can come than [`outcomes`](Self::outcomes) counts.
    pub fn is_total_known(self) -> bool {
        self.workflow.is_total_known
    }

    /// Its units, less the procs and components that have no job yet.
    pub fn units(self) -> impl Iterator<Item = Unit<'a>> {
        self.workflow.selected_units().map(move |unit| Unit { of: self, unit })
    }
}

impl<'a> Unit<'a> {
    /// A node's name, a component's number, or the id of a proc's first job.
    pub fn name(self) -> String {
        match self.unit.label {
            Label::Node(_) => self.of.workflow.node_name(self.unit).unwrap_or_default().into(),
            Label::Component(number) => number.to_string(),
            Label::Proc => self.jobs().next().map(|job| job.id.to_string()).unwrap_or_default(),
        }
    }

    /// Where it stands, over all its tries.
    pub fn outcome(self) -> Outcome {
        self.unit.outcome
    }

    /// The jobs of all its tries, oldest first.
    pub fn jobs(self) -> impl Iterator<Item = JobRecord<'a>> {
        let Workflow { model, workflow } = self.of;
        let record = move |&job: &JobRef| JobRecord::of(model.job(job), model);
        workflow.jobs_of(self.unit).iter().map(record)
    }
}

impl fmt::Debug for Workflow<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Workflow").field("name", &self.name()).field("progress", &self.progress()).finish()
    }
}

impl fmt::Debug for Unit<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Unit").field("name", &self.name()).field("outcome", &self.outcome()).finish()
    }
}
