//! HTMap's own commands, and when they can work.

use super::context::Context;
use super::diagnosis::Diagnosis;
use super::logs::{LOG_MISSING, PROVE, doctor_command};
use super::shell::Command;
use super::step::{JobChoice, NewValue, Resubmission, Step};
use super::target::Target;
use crate::model::{ComponentState, Components};
use crate::source::Log;

/// It has the map's tag between `verb` and `options`.
pub(super) fn command(map: Components<'_>, verb: &[&str], options: &[&str]) -> Option<Command> {
    let launcher = map.map.launcher.as_ref().filter(|_| !map.map.tag.starts_with('-'))?;
    Some(Command::new(launcher).args(verb).arg(&map.map.tag).args(options))
}

fn map_of<'a>(target: &Target<'a>) -> Option<Components<'a>> {
    target.model.as_map(target.model.place_of(target.jobs.first()?)?.0)
}

/// The jobs' map, if HTMap can read its log.
fn readable_map<'a>(target: &Target<'a>) -> Option<Components<'a>> {
    // HTMap reads each component's number from the log's note, which HTCondor 25.11 and later leave out.
    map_of(target).filter(|map| map.has_log && target.jobs.iter().all(|job| job.note().is_some()))
}

/// These commands act on every held component, so the jobs must be all of those.
fn on_held(target: &Target<'_>, verb: &[&str], options: &[&str]) -> Option<Command> {
    let map = readable_map(target).filter(|map| map.count(ComponentState::Held) == target.jobs.len() as u64)?;
    command(map, verb, options)
}

pub(super) fn release(target: &Target<'_>) -> Option<Command> {
    on_held(target, &["release"], &[])
}

pub(super) fn edit(target: &Target<'_>, attributes: &[(String, NewValue)]) -> Option<Command> {
    let [(name, NewValue::Number(value))] = attributes else { return None };
    match name.as_str() {
        "RequestMemory" => on_held(target, &["edit", "memory"], &[&value.to_string()]),
        "RequestDisk" => on_held(target, &["edit", "disk"], &[&(value / 1024).to_string(), "--unit", "MB"]),
        _ => None,
    }
}

pub(super) fn component_numbers(target: &Target<'_>) -> Vec<u32> {
    let mut numbers: Vec<u32> = target.jobs.iter().filter_map(|job| target.model.component_of(job)).collect();
    numbers.sort_unstable();
    numbers
}

pub(super) fn rerun(target: &Target<'_>, why: impl Into<String>) -> Step {
    Step::Resubmit { why: why.into(), work: Resubmission::Components(target.refs()) }
}

pub(super) fn rerun_command(target: &Target<'_>) -> Option<Command> {
    let numbers = component_numbers(target);
    let command = command(readable_map(target)?, &["rerun", "components"], &[])?;
    (!numbers.is_empty()).then(|| command.args(numbers.iter().map(u32::to_string)))
}

pub(super) fn after_removal(target: &Target<'_>) -> Step {
    match map_of(target).filter(|map| !map.has_log) {
        Some(map) => Step::run("Only then drop the map, and run it again.", command(map, &["remove", "--force"], &[])),
        None => Step::manual("Then map these inputs again from Python. HTMap can't rerun a removed component."),
    }
}

pub(super) fn missing_log(context: Context<'_>, log: &Log, map: Components<'_>) -> Diagnosis {
    let mut diagnosis = LOG_MISSING
        .diagnosis(format!("map {} has no event log, so the schedd likely could not write it", map.map.tag))
        .seen([format!("{} does not exist; HTMap raises `JobEventLog not initialized` for this map", log.name())])
        .look(format!("If no other finding says why, test {PROVE}"), doctor_command(log, &["--probe-schedd"]));
    diagnosis.steps.extend(discard_steps(context, &[map]));
    diagnosis
}

/// The maps are of one `HTMAP_DIR`, and have no log.
pub(super) fn discard_steps(context: Context<'_>, maps: &[Components<'_>]) -> Vec<Step> {
    let Some((&first, others)) = maps.split_first() else { return Vec::new() };
    let clusters = JobChoice::Clusters(maps.iter().flat_map(|map| &map.map.clusters).copied().collect());
    let queued = context.model.jobs().find(|job| job.source == Some(first.map.source));
    let jobs = context.queued(queued.and_then(|job| context.model.schedd_of(job)), clusters);
    let tags: Vec<&str> = others.iter().map(|map| map.map.tag.as_str()).filter(|tag| !tag.starts_with('-')).collect();
    let drop_maps = command(first, &["remove", "--force"], &tags);
    let why = "A map with no log can't be saved, and HTMap's commands fail on it. Remove its jobs.".into();
    vec![
        Step::Remove { why, jobs },
        Step::run("Only then drop the map. Run it again from a place that works.", drop_maps),
    ]
}
