//! What `maps` gives.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::Serialize;

use super::jobs::JobRecord;
use crate::diagnose::{self, Finding, Scope};
use crate::event::JobId;
use crate::job::Job;
use crate::job::usage::Resource;
use crate::model::{ComponentState, Components, Model};
use crate::source::{Error, Problem};

/// HTMap's maps, and what is wrong with them.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Maps<'a> {
    /// Each map.
    pub maps: Vec<MapRecord<'a>>,
    /// What is wrong with any of them, worst first.
    pub findings: Vec<Finding>,
    /// The inputs that could not be read. A map that has no log is a finding instead.
    #[serde(skip)]
    pub errors: Vec<Error>,
}

/// One map.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct MapRecord<'a> {
    /// Its tag.
    pub tag: &'a str,
    /// Its folder in `HTMAP_DIR`.
    pub folder: Cow<'a, str>,
    /// How many components it has.
    pub components: u64,
    /// How many are in each state.
    pub states: BTreeMap<ComponentState, u64>,
    /// The most memory that a component used, in MiB.
    pub peak_memory_mb: Option<f64>,
    /// The time that its components ran, added up.
    pub wall_seconds: Option<u64>,
    /// Their CPU time, added up.
    pub cpu_seconds: Option<u64>,
    /// What is wrong with it, worst first.
    pub findings: Vec<Finding>,
    /// The components in the states that were asked for, if any were.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub listed: Option<Vec<ComponentRecord<'a>>>,
}

/// A map with a column for each state.
#[derive(Serialize)]
struct MapRow<'r, 'a> {
    #[serde(flatten)]
    map: &'r MapRecord<'a>,
    #[serde(flatten)]
    states: &'r BTreeMap<ComponentState, u64>,
}

/// One component of a map.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct ComponentRecord<'a> {
    /// Its map's tag.
    pub tag: &'a str,
    /// Its number, from 0.
    pub component: u32,
    /// Its state.
    pub state: ComponentState,
    /// The job of its latest try.
    pub job: Option<JobId>,
    /// How long that job ran.
    pub wall_seconds: Option<u64>,
    /// The memory that it used, in MiB.
    pub memory_mb: Option<f64>,
    /// Why it is held or has failed.
    pub reason: Option<String>,
}

impl<'a> Maps<'a> {
    pub(crate) fn of(model: &'a Model, listed: &[ComponentState]) -> Self {
        let maps = model.maps().map(|map| MapRecord::of(map, model, listed)).collect();
        let mut errors = model.snapshot().errors();
        // A map with no log is a finding here, and not bad input.
        errors.retain(|error| !(error.problem == Problem::Missing && error.path.ends_with("events")));
        Self { maps, findings: diagnose::findings(model, Scope::All), errors }
    }

    pub(crate) fn listed(&self) -> impl Iterator<Item = &ComponentRecord<'a>> {
        self.maps.iter().flat_map(|map| map.listed.iter().flatten())
    }
}

impl<'a> MapRecord<'a> {
    pub(crate) fn columns() -> Vec<&'static str> {
        let states = ComponentState::all().map(ComponentState::name);
        [&["tag", "components"][..], &states, &["peak_memory_mb", "wall_seconds", "cpu_seconds", "folder"]].concat()
    }

    pub(crate) fn as_row(&self) -> impl Serialize {
        MapRow { map: self, states: &self.states }
    }

    fn of(map: Components<'a>, model: &'a Model, listed: &[ComponentState]) -> Self {
        let workflow = map.workflow;
        let latest = workflow.units.iter().flat_map(|unit| workflow.latest_jobs_of(unit));
        let jobs: Vec<&Job> = latest.chain(&workflow.other_jobs).map(|&job| model.job(job)).collect();
        let walls = jobs.iter().filter(|job| job.attempts > 0).map(|job| job.wall_seconds());
        Self {
            tag: &map.map.tag,
            folder: map.map.folder.to_string_lossy(),
            components: map.total(),
            states: ComponentState::all().into_iter().map(|state| (state, map.count(state))).collect(),
            peak_memory_mb: jobs.iter().filter_map(|job| Resource::Memory.used(job)).reduce(f64::max),
            wall_seconds: walls.reduce(u64::saturating_add),
            cpu_seconds: model.times_of(&jobs).cpu,
            findings: diagnose::findings_of(model, &jobs, workflow.source),
            listed: (!listed.is_empty()).then(|| ComponentRecord::in_states(map, model, listed).collect()),
        }
    }
}

impl<'a> ComponentRecord<'a> {
    pub(crate) const COLUMNS: &'static [&'static str] =
        &["tag", "component", "state", "job", "wall_seconds", "memory_mb", "reason"];

    pub(crate) fn in_states(
        map: Components<'a>,
        model: &'a Model,
        states: &[ComponentState],
    ) -> impl Iterator<Item = Self> {
        let in_state = move |&state| (0..map.total() as u32).filter(move |&number| map.state_of(number) == state);
        states.iter().flat_map(in_state).map(move |number| Self::of(map, model, number))
    }

    fn of(map: Components<'a>, model: &'a Model, component: u32) -> Self {
        let latest = map.unit(component).and_then(|unit| map.workflow.latest_jobs_of(unit).first());
        let job = latest.map(|&job| JobRecord::of(model.job(job), model));
        Self {
            tag: &map.map.tag,
            component,
            state: map.state_of(component),
            job: job.as_ref().map(|job| job.id),
            wall_seconds: job.as_ref().map(|job| job.wall_seconds),
            memory_mb: job.as_ref().and_then(|job| job.memory_mb),
            reason: job.as_ref().map(JobRecord::remark).filter(|reason| !reason.is_empty()),
        }
    }
}
