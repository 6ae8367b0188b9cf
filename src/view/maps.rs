//! HTMap's maps, and their components.

use serde_json::{Map, Value, json};

use super::jobs::remark;
use super::page::{Line, Page, Tone};
use super::table::{Column, Table, cell, count_cell, optional};
use crate::diagnose::Finding;
use crate::diagnose::wording::{duration, size};
use crate::htmap::{ComponentState, Components, Output};
use crate::job::Job;
use crate::job::usage::{Resource, Times};

pub(crate) const COMPONENT_COLUMNS: &[&str] =
    &["tag", "component", "state", "job", "wall_seconds", "memory_mb", "reason"];

pub(crate) fn columns() -> Vec<&'static str> {
    let states = ComponentState::all().map(ComponentState::name);
    [&["tag", "components"][..], &states, &["peak_memory_mb", "wall_seconds", "cpu_seconds", "folder"]].concat()
}

/// Peak memory, wall time and CPU time.
fn figures(map: &Components<'_>) -> (Option<f64>, Option<u64>, Option<u64>) {
    let jobs = map.jobs();
    let memory = jobs.iter().filter_map(|job| Resource::Memory.used(job)).reduce(f64::max);
    let wall = jobs.iter().filter(|job| job.attempts > 0).map(|job| job.wall_seconds()).reduce(u64::saturating_add);
    (memory, wall, Times::of(jobs.into_iter()).cpu)
}

fn states(map: &Components<'_>) -> Map<String, Value> {
    ComponentState::all().into_iter().map(|state| (state.name().into(), map.count(state).into())).collect()
}

pub(crate) fn fields(map: &Components<'_>, findings: &[Finding]) -> Value {
    let (memory, wall, cpu) = figures(map);
    json!({
        "tag": map.map.tag,
        "folder": map.map.folder.to_string_lossy(),
        "components": map.total,
        "states": states(map),
        "peak_memory_mb": memory,
        "wall_seconds": wall,
        "cpu_seconds": cpu,
        "findings": findings,
    })
}

/// The fields, with a column for each state.
pub(crate) fn flat_fields(map: &Components<'_>) -> Value {
    let mut fields = fields(map, &[]);
    states(map).into_iter().for_each(|(state, count)| fields[state] = count);
    fields
}

pub(crate) struct Listed<'a> {
    tag: &'a str,
    number: u32,
    state: ComponentState,
    job: Option<&'a Job>,
    reason: String,
}

/// The components that are in one of `states`.
pub(crate) fn listed<'a>(map: &'a Components<'a>, states: &'a [ComponentState]) -> impl Iterator<Item = Listed<'a>> {
    states.iter().flat_map(move |&state| map.numbers_in(state).map(move |number| (state, number))).map(
        |(state, number)| {
            let component = map.submitted.get(&number);
            let reason = component.map(|component| match &component.output {
                Some(Output::Raised(text) | Output::Unreadable(text)) => text.to_string(),
                Some(Output::Missing) if state == ComponentState::Errored => "no output file".into(),
                _ => remark(component.job),
            });
            Listed {
                tag: &map.map.tag,
                number,
                state,
                job: component.map(|component| component.job),
                reason: reason.unwrap_or_default(),
            }
        },
    )
}

impl Listed<'_> {
    pub fn fields(&self) -> Value {
        json!({
            "tag": self.tag,
            "component": self.number,
            "state": self.state.name(),
            "job": self.job.map(Job::id),
            "wall_seconds": self.job.map(Job::wall_seconds),
            "memory_mb": self.job.and_then(|job| Resource::Memory.used(job)),
            "reason": Some(&self.reason).filter(|reason| !reason.is_empty()),
        })
    }
}

impl Page {
    pub fn maps(&mut self, maps: &[&Components<'_>]) {
        let states: Vec<ComponentState> =
            ComponentState::all().into_iter().filter(|&state| maps.iter().any(|map| map.count(state) > 0)).collect();
        let short =
            |state: &ComponentState| if *state == ComponentState::Unmaterialized { "unmade" } else { state.name() };
        let numbers = ["total"].into_iter().chain(states.iter().map(short)).chain(["memory", "wall", "cpu"]);
        let mut table =
            Table::new([("map", Column::Prose)].into_iter().chain(numbers.map(|name| (name, Column::Number))));
        for map in maps {
            let (memory, wall, cpu) = figures(map);
            let counts = states.iter().map(|&state| count_cell(map.count(state), Tone::of_state(state.as_job_state())));
            let figures =
                [memory.filter(|&peak| peak > 0.0).map(size), wall.map(duration), cpu.map(duration)].map(optional);
            table.row(
                [cell(&map.map.tag), count_cell(map.total.into(), Tone::Plain)]
                    .into_iter()
                    .chain(counts)
                    .chain(figures),
            );
        }
        table.lay_out(self);
    }

    pub fn components<'a>(&mut self, components: impl Iterator<Item = Listed<'a>>) {
        let headings = [
            ("map", Column::Prose),
            ("component", Column::Number),
            ("state", Column::Text),
            ("job", Column::Text),
            ("why", Column::Prose),
        ];
        let mut table = Table::new(headings);
        for Listed { tag, number, state, job, reason } in components {
            let state = Line::of(Tone::of_state(state.as_job_state()), state.name());
            table.row([
                cell(tag),
                cell(number.to_string()),
                state,
                optional(job.map(|job| job.id.to_string())),
                cell(reason),
            ]);
        }
        table.lay_out(self);
    }
}
