//! What users call their work: an item, a node or a component.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use super::jobs::Jobs;
use super::workflow::{Kind, Label, Unit, Workflow};

/// `None` for a job of a plain `queue N`, or if its item is not known.
pub(super) fn name_of<'a>(workflow: &'a Workflow, unit: &Unit, jobs: Jobs<'a>) -> Option<Cow<'a, str>> {
    match unit.label {
        Label::Proc if let Kind::Managed { index, .. } = workflow.kind => {
            let known = &jobs.snapshot.managed.runs[index].jobs;
            let names = workflow.jobs_of(unit).iter().filter_map(|&job| Some(&known.get(&jobs.get(job).key())?.name));
            names.max_by_key(|name| name.task.is_some())?.label().map(Cow::from)
        }
        Label::Proc => {
            let mut tries = workflow.jobs_of(unit).iter().rev();
            tries.find_map(|&job| jobs.snapshot.job_files.item_of(jobs.get(job))).map(Cow::from)
        }
        Label::Node(_) => workflow.node_name(unit).map(Cow::from),
        Label::Component(number) => Some(number.to_string().into()),
    }
}

/// The name that stands for all of a workflow.
pub(super) fn group_name<'a>(workflow: &'a Workflow, jobs: Jobs<'a>) -> Option<&'a str> {
    match &workflow.kind {
        // Only an ad may tell a batch's name, and the history may not have every job's.
        Kind::Cluster { .. } => {
            let all = workflow.units.iter().flat_map(|unit| workflow.jobs_of(unit));
            let mut batches = all.filter_map(|&job| jobs.get(job).batch.as_deref());
            let first = batches.next()?;
            batches.all(|batch| batch == first).then_some(first)
        }
        Kind::Dag { .. } => jobs.get(workflow.manager()?).batch.as_deref(),
        Kind::Map { index } => Some(&jobs.snapshot.maps[*index].map.tag),
        Kind::Managed { manager, .. } => Some(&manager.name),
    }
}

/// Names that the user typed. Each matches the tasks that have just that name, or else those that have it as a part.
pub(super) struct Names<'n>(FxHashMap<&'n str, Matches>);

#[derive(Clone, Copy, Default)]
struct Matches {
    whole: usize,
    part: usize,
    is_a_group: bool,
}

/// Each field of an item, or a rule and each of its wildcards. A file's name also counts without its folder, and without its extensions.
fn parts(task: &str) -> Vec<&str> {
    let mut parts = Vec::new();
    for field in task.split([' ', '\t', ',', '\x1f']).chain(task.split([':', ',', '=']).filter(|_| task.contains(':')))
    {
        let file = field.trim_end_matches('/').rsplit('/').next().unwrap_or(field);
        let has_extension = |(_, rest): &(&str, &str)| rest.starts_with(char::is_alphabetic);
        let stems = [file.split_once('.'), file.rsplit_once('.')].into_iter().flatten().filter(has_extension);
        parts.extend([field, file].into_iter().chain(stems.map(|(stem, _)| stem)));
    }
    parts.sort_unstable();
    parts.dedup();
    parts
}

impl<'n> Names<'n> {
    pub fn new(names: &'n [String]) -> Self {
        Self(names.iter().map(|name| (name.trim(), Matches::default())).collect())
    }

    /// Every task must be counted before `has` and `singles_out` are asked.
    pub fn count(&mut self, task: Option<&str>) {
        let Some(task) = task else { return };
        if let Some(matches) = self.0.get_mut(task) {
            matches.whole += 1;
        }
        for part in parts(task) {
            if let Some(matches) = self.0.get_mut(part) {
                matches.part += 1;
            }
        }
    }

    pub fn has(&self, task: &str) -> bool {
        self.0.contains_key(task) || self.by_part(task).next().is_some()
    }

    /// Whether a name stands for just this task, and not for a value that many tasks share.
    pub fn singles_out(&self, task: &str) -> bool {
        self.0.contains_key(task) || self.by_part(task).any(|matches| matches.part == 1)
    }

    fn by_part(&self, task: &str) -> impl Iterator<Item = Matches> {
        parts(task).into_iter().filter_map(|part| self.0.get(part).copied()).filter(|matches| matches.whole == 0)
    }

    /// Whether a batch's name or a map's tag is among the names.
    pub fn take_group(&mut self, name: &str) -> bool {
        self.0.get_mut(name).map(|matches| matches.is_a_group = true).is_some()
    }

    pub fn unknown(self) -> Vec<String> {
        let unknown = self.0.into_iter().filter(|(_, it)| it.whole + it.part == 0 && !it.is_a_group);
        let mut names: Vec<String> = unknown.map(|(name, _)| name.into()).collect();
        names.sort_unstable();
        names
    }
}
