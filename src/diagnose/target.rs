//! Commands about one group of jobs.

use super::context::Context;
use super::selector::PLACEHOLDER;
use super::shell::Command;
use super::step::{JobChoice, NewValue, QueuedJobs, Resubmission, Step};
use crate::job::{Job, JobRef};
use crate::model::{ComponentState, Components, Model};

/// Some jobs of one schedd, and of one map if of any. With no jobs, commands have a placeholder.
#[derive(Clone, Copy)]
pub(crate) struct Target<'a> {
    pub model: &'a Model,
    pub jobs: &'a [&'a Job],
}

impl<'a> Target<'a> {
    pub fn context(&self) -> Context<'a> {
        Context::of(self.model, self.jobs)
    }

    pub fn refs(&self) -> Vec<JobRef> {
        self.jobs.iter().map(|job| job.this).collect()
    }

    pub fn map(&self) -> Option<Components<'a>> {
        self.context().map_of(self.jobs.first()?)
    }

    pub fn is_dag(&self) -> bool {
        self.jobs.iter().any(|job| job.node.is_some())
    }

    fn schedd(&self) -> Option<&'a str> {
        self.model.schedd_of(self.jobs.first()?)
    }

    pub fn queued(&self, choice: JobChoice) -> QueuedJobs {
        self.context().queued(self.schedd(), choice)
    }

    /// A command about the first job alone.
    pub fn on_one(&self, program: &str, options: &[&str]) -> Command {
        let id = self.jobs.first().map_or(PLACEHOLDER.into(), |job| job.id.to_string());
        self.context().command(program, self.schedd(), &[&id]).args(options)
    }

    /// HTMap's own command, with the map's tag between `verb` and `options`, if it can work.
    fn htmap(&self, verb: &[&str], options: &[&str]) -> Option<Command> {
        // HTMap reads each component's number from the log's note, which HTCondor 25.11 and later leave out.
        let can_read_the_log = self.jobs.iter().all(|job| job.note().is_some());
        htmap_command(self.map().filter(|map| map.has_log && can_read_the_log)?, verb, options)
    }

    /// The same, for a command that acts on every held component.
    pub fn htmap_on_held(&self, verb: &[&str], options: &[&str]) -> Option<Command> {
        self.map().filter(|map| map.count(ComponentState::Held) == self.jobs.len() as u64)?;
        self.htmap(verb, options)
    }

    /// HTMap edits only the held jobs, and only their memory or their disk.
    pub fn htmap_edit(&self, attributes: &[(String, NewValue)]) -> Option<Command> {
        let [(name, NewValue::Number(value))] = attributes else { return None };
        match name.as_str() {
            "RequestMemory" => self.htmap_on_held(&["edit", "memory"], &[&value.to_string()]),
            "RequestDisk" => self.htmap_on_held(&["edit", "disk"], &[&(value / 1024).to_string(), "--unit", "MB"]),
            _ => None,
        }
    }

    pub fn components(&self) -> Vec<u32> {
        let mut numbers: Vec<u32> = self.jobs.iter().filter_map(|job| self.model.component_of(job)).collect();
        numbers.sort_unstable();
        numbers
    }

    pub fn rerun(&self, why: impl Into<String>) -> Step {
        Step::Resubmit { why: why.into(), work: Resubmission::Components(self.refs()) }
    }

    pub fn htmap_rerun(&self) -> Option<Command> {
        let numbers: Vec<String> = self.components().iter().map(u32::to_string).collect();
        let numbers: Vec<&str> = numbers.iter().map(String::as_str).collect();
        self.htmap(&["rerun", "components"], &numbers).filter(|_| !numbers.is_empty())
    }
}

pub(super) fn htmap_command(map: Components<'_>, verb: &[&str], options: &[&str]) -> Option<Command> {
    let launcher = map.map.launcher.as_ref().filter(|_| !map.map.tag.starts_with('-'))?;
    Some(Command::new(launcher).args(verb).arg(&map.map.tag).args(options))
}
