//! HTMap's maps: a component is a unit, and its output file says whether it succeeded.

use std::collections::BTreeMap;

use serde::Serialize;

use super::jobs::Jobs;
use super::outcome::Outcome;
use super::progress::Progress;
use super::verdict;
use super::workflow::{Kind, Label, Unit, Workflow};
use crate::htmap::{Map, Output};
use crate::job::{Job, JobRef, State};
use crate::snapshot::MapFiles;

/// An outcome in HTMap's words.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ComponentState {
    /// It has no job yet.
    Unmaterialized,
    /// Its job waits for a machine.
    Idle,
    /// Its job runs.
    Running,
    /// Its job is suspended on its machine.
    Suspended,
    /// Its job is held.
    Held,
    /// Its function returned.
    Completed,
    /// Its function raised, or its job failed.
    Errored,
    /// Its job was removed.
    Removed,
    /// Nothing tells.
    Unknown,
}

impl ComponentState {
    const TABLE: [(Self, &str, Outcome); 9] = [
        (Self::Unmaterialized, "unmaterialized", Outcome::Waiting),
        (Self::Idle, "idle", Outcome::Idle),
        (Self::Running, "running", Outcome::Running),
        (Self::Suspended, "suspended", Outcome::Suspended),
        (Self::Held, "held", Outcome::Held),
        (Self::Completed, "completed", Outcome::Succeeded),
        (Self::Errored, "errored", Outcome::Failed),
        (Self::Removed, "removed", Outcome::Removed),
        (Self::Unknown, "unknown", Outcome::Unknown),
    ];

    pub(crate) fn all() -> [Self; 9] {
        Self::TABLE.map(|(state, ..)| state)
    }

    pub(crate) fn of(outcome: Outcome) -> Self {
        Self::all().into_iter().find(|state| state.outcome() == outcome).unwrap_or(Self::Unmaterialized)
    }

    /// Its name in JSON, such as `errored`.
    pub fn name(self) -> &'static str {
        Self::TABLE[self as usize].1
    }

    pub(crate) fn outcome(self) -> Outcome {
        Self::TABLE[self as usize].2
    }
}

/// A map's workflow, with its files. It speaks of the whole map, whichever jobs were chosen.
#[derive(Clone, Copy)]
pub(crate) struct Components<'a> {
    pub map: &'a Map,
    pub workflow: &'a Workflow,
    pub(super) files: &'a MapFiles,
    pub has_log: bool,
}

impl<'a> Components<'a> {
    pub fn total(&self) -> u64 {
        self.workflow.units.len() as u64 + self.workflow.jobless.1
    }

    pub fn count(&self, state: ComponentState) -> u64 {
        let (outcome, jobless) = self.workflow.jobless;
        let with_jobs = self.workflow.units.iter().filter(|unit| ComponentState::of(unit.outcome) == state).count();
        with_jobs as u64 + if ComponentState::of(outcome) == state { jobless } else { 0 }
    }

    pub fn unit(&self, number: u32) -> Option<&'a Unit> {
        let units = &self.workflow.units;
        units.binary_search_by_key(&Some(number), component_number).ok().map(|at| &units[at])
    }

    pub fn state_of(&self, number: u32) -> ComponentState {
        ComponentState::of(self.unit(number).map_or(self.workflow.jobless.0, |unit| unit.outcome))
    }

    pub fn output_of(&self, job: &Job) -> Option<&'a Output> {
        self.files.outputs.get(&job.id)
    }
}

pub(super) fn component_number(unit: &Unit) -> Option<u32> {
    if let Label::Component(number) = unit.label { Some(number) } else { None }
}

pub(super) fn maps(jobs: Jobs<'_>) -> Vec<Workflow> {
    let snapshot = jobs.snapshot;
    let mut members = vec![Vec::new(); snapshot.maps.len()];
    if !members.is_empty() {
        for (source, job) in jobs.by_source() {
            if let Some(index) = snapshot.map_index(Some(source)) {
                members[index].push(job);
            }
        }
    }
    members.iter().enumerate().map(|(index, members)| workflow(index, members, jobs)).collect()
}

fn workflow(index: usize, members: &[&Job], jobs: Jobs<'_>) -> Workflow {
    let MapFiles { map, outputs } = &jobs.snapshot.maps[index];
    let mut workflow = Workflow::new(Kind::Map { index }, Some(map.source));
    let first_cluster = map.clusters.first().copied().or(members.first().map(|job| job.id.cluster));
    let mut tries = BTreeMap::<u32, Vec<JobRef>>::new();
    for job in members {
        let by_proc = job.id.proc.try_into().ok().filter(|_| Some(job.id.cluster) == first_cluster);
        let is_in_range = |number: &u32| map.components.as_ref().map_or(true, |total| number < total);
        match job.note().or(by_proc).filter(is_in_range) {
            Some(number) => tries.entry(number).or_default().push(job.this),
            // From HTCondor 25.11 on, a rerun does not say which component it is for.
            None => workflow.other_jobs.push(job.this),
        }
    }
    let reruns = || members.iter().filter(|job| workflow.other_jobs.binary_search(&job.this).is_ok());
    let was_rerun = !workflow.other_jobs.is_empty();
    let of_reruns = reruns().filter(|job| !job.has_ended()).map(|job| verdict::of_job(job)).reduce(Progress::and);
    for (number, refs) in &tries {
        let Some((&latest, earlier)) = refs.split_last() else { continue };
        let job = jobs.get(latest);
        let output = outputs.get(&job.id).filter(|_| job.has_ended() && (job.state != State::Removed || was_rerun));
        let outcome = match output {
            Some(Output::Returned) => Outcome::Succeeded,
            Some(Output::Missing) if of_reruns.is_some() => Outcome::Unknown,
            Some(Output::Missing) if job.state == State::Removed => Outcome::Removed,
            Some(_) => Outcome::Failed,
            // Exit code 0 proves nothing, until the output has been read.
            None if job.state == State::Succeeded => Outcome::Unknown,
            None => Outcome::of(job.state),
        };
        workflow.push(Label::Component(*number), outcome, earlier, &[latest]);
    }
    let factories = jobs.snapshot.ledger.factories().iter().enumerate();
    workflow.factories = factories.filter(|(_, it)| it.source == Some(map.source)).map(|(index, _)| index).collect();
    let total = map.components.clone().map_or(0, u64::from);
    workflow.jobless = (jobless_outcome(&workflow, jobs), total.saturating_sub(tries.len() as u64));
    verdict::judge(&mut workflow, jobs);
    if workflow.tally().get(Outcome::Succeeded) == total && total > 0 {
        // Reruns made up for whatever an earlier factory left undone.
        (workflow.progress, workflow.has_failure) = (Progress::Succeeded, false);
    }
    workflow.progress = workflow.progress.and(of_reruns.unwrap_or(Progress::Succeeded));
    workflow
}

fn jobless_outcome(workflow: &Workflow, jobs: Jobs<'_>) -> Outcome {
    let snapshot = jobs.snapshot;
    let is_open = |&factory: &usize| snapshot.ledger.factories()[factory].is_open();
    let was_stopped = !workflow.factories.is_empty() || workflow.tally().get(Outcome::Removed) > 0;
    if workflow.source.is_none_or(|source| !snapshot.logs[source as usize].is_read()) {
        Outcome::Unknown
    } else if was_stopped && !workflow.factories.iter().any(is_open) {
        Outcome::Blocked
    } else {
        Outcome::Waiting
    }
}

/// The jobs that exited 0, as HTMap's always do, though their components failed.
pub(super) fn jobs_that_raised(workflow: &Workflow, jobs: Jobs<'_>) -> Vec<JobRef> {
    let failed = workflow.units.iter().filter(|unit| unit.outcome == Outcome::Failed);
    let latest = failed.flat_map(|unit| workflow.latest_jobs_of(unit)).copied();
    latest.filter(|&job| jobs.get(job).state == State::Succeeded).collect()
}
