//! Commands about one group of jobs.

use super::context::Context;
use super::shell;
use crate::job::Job;
use crate::model::{ComponentState, Components};

pub(super) const PLACEHOLDER: &str = "JOB_ID";

/// Some jobs of one schedd, and of one map if of any. With no jobs, commands have a placeholder.
#[derive(Clone, Copy)]
pub(crate) struct Target<'a> {
    pub context: Context<'a>,
    pub jobs: &'a [&'a Job],
}

impl<'a> Target<'a> {
    pub fn map(&self) -> Option<Components<'a>> {
        self.context.map_of(self.jobs.first()?)
    }

    pub fn is_dag(&self) -> bool {
        self.jobs.iter().any(|job| job.node.is_some())
    }

    pub fn start(&self, program: &'a str) -> Vec<&'a str> {
        self.context.addressed(program, self.jobs.first().and_then(|job| self.context.model.schedd_of(job)))
    }

    /// A command about the first job alone.
    pub fn on_one(&self, program: &'a str, options: &[&str]) -> Option<String> {
        let id = self.jobs.first().map_or(PLACEHOLDER.into(), |job| job.id.to_string());
        shell::command(self.start(program).into_iter().chain([id.as_str()]).chain(options.iter().copied()))
    }

    /// HTMap's own command, with the map's tag between `verb` and `options`, if it can work.
    pub fn htmap(&self, verb: &[&str], options: &[&str]) -> Option<String> {
        // HTMap reads each component's number from the log's note, which HTCondor 25.11 and later leave out.
        let can_read_the_log = self.jobs.iter().all(|job| job.note().is_some());
        htmap_command(self.map().filter(|map| map.has_log && can_read_the_log)?, verb, options)
    }

    /// The same, for a command that acts on every held component.
    pub fn htmap_on_held(&self, verb: &[&str], options: &[&str]) -> Option<String> {
        self.map().filter(|map| map.count(ComponentState::Held) == self.jobs.len() as u64)?;
        self.htmap(verb, options)
    }

    pub fn components(&self) -> Vec<u32> {
        let mut numbers: Vec<u32> = self.jobs.iter().filter_map(|job| self.context.model.component_of(job)).collect();
        numbers.sort_unstable();
        numbers
    }

    pub fn rerun(&self) -> Option<String> {
        let numbers: Vec<String> = self.components().iter().map(u32::to_string).collect();
        let numbers: Vec<&str> = numbers.iter().map(String::as_str).collect();
        self.htmap(&["rerun", "components"], &numbers).filter(|_| !numbers.is_empty())
    }
}

pub(super) fn htmap_command(map: Components<'_>, verb: &[&str], options: &[&str]) -> Option<String> {
    let launcher = map.map.launcher.as_ref().filter(|_| !map.map.tag.starts_with('-'))?.iter().map(String::as_str);
    shell::command(launcher.chain(verb.iter().copied()).chain([map.map.tag.as_str()]).chain(options.iter().copied()))
}
