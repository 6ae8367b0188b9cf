//! HTMap's maps, and their components.

use super::page::{Line, Page, Tone};
use super::table::{Column, Table, cell, count_cell, optional};
use crate::diagnose::wording::{duration, size};
use crate::model::ComponentState;
use crate::results::{ComponentRecord, MapRecord};

impl Page {
    pub fn maps(&mut self, maps: &[MapRecord<'_>]) {
        let is_present = |state: &ComponentState| maps.iter().any(|map| map.states[state] > 0);
        let states: Vec<ComponentState> = ComponentState::all().into_iter().filter(is_present).collect();
        let short =
            |state: &ComponentState| if *state == ComponentState::Unmaterialized { "unmade" } else { state.name() };
        let numbers = ["total"].into_iter().chain(states.iter().map(short)).chain(["memory", "wall", "cpu"]);
        let mut table =
            Table::new([("map", Column::Prose)].into_iter().chain(numbers.map(|name| (name, Column::Number))));
        for map in maps {
            let mut cells = vec![cell(map.tag), count_cell(map.components, Tone::Plain)];
            cells.extend(states.iter().map(|state| count_cell(map.states[state], Tone::of_outcome(state.outcome()))));
            cells.push(optional(map.peak_memory_mb.filter(|&peak| peak > 0.0).map(size)));
            cells.extend([optional(map.wall_seconds.map(duration)), optional(map.cpu_seconds.map(duration))]);
            table.row(cells);
        }
        table.lay_out(self);
    }

    pub fn components<'r>(&mut self, components: impl Iterator<Item = &'r ComponentRecord<'r>>) {
        let mut table = Table::new([
            ("map", Column::Prose),
            ("component", Column::Number),
            ("state", Column::Text),
            ("job", Column::Text),
            ("why", Column::Prose),
        ]);
        for component in components {
            table.row([
                cell(component.tag),
                cell(component.component.to_string()),
                Line::of(Tone::of_outcome(component.state.outcome()), component.state.name()),
                optional(component.job.map(|id| id.to_string())),
                cell(component.reason.as_deref().unwrap_or_default()),
            ]);
        }
        table.lay_out(self);
    }
}
