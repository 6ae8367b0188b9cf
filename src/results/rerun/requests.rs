//! Keeps a rerun from being held again for a request that was too small.

use super::options::RerunOptions;
use super::plan::Plan;
use crate::diagnose::{Excess, StopClassifier, raised, resource_exceeded};
use crate::job::Job;
use crate::job::usage::Resource;
use crate::model::Model;
use crate::snapshot::Edits;
use crate::submit::RequestValue;

/// Each resource's command, and the bytes in the unit of a bare number.
const COMMANDS: [(Resource, &str, u64); 3] = [
    (Resource::Memory, "request_memory", 1 << 20),
    (Resource::Disk, "request_disk", 1 << 10),
    (Resource::Cpus, "request_cpus", 1 << 20),
];
/// A log's figures are kept with less precision than a submit file's.
const PRECISION: f64 = 1.0001;

pub(super) fn keep_requests(plan: &mut Plan<'_>, job: &Job, model: &Model, edits: Edits, options: &RerunOptions) {
    let was_released = job.trouble().is_some_and(|trouble| !trouble.earlier_holds.is_empty());
    for (resource, command, unit) in COMMANDS {
        if options.settings.iter().any(|setting| plan.recipe.depends_on(command, &setting.name)) {
            continue;
        }
        // In MB, or in cores.
        let written = match plan.recipe.request(command, unit) {
            RequestValue::Fixed(amount) => Some(amount as f64 * unit as f64 / f64::from(1 << 20)),
            RequestValue::Unset => None,
            RequestValue::Expression => continue,
        };
        let had = resource.requested(job);
        let used = resource.used(job).filter(|_| resource.is_size());
        let is_too_small = |request: f64| used.is_some_and(|used| used > request * PRECISION);
        let limit = limit_exceeded(job, model, resource).or(had.filter(|&had| written.is_some() && is_too_small(had)));
        // A smaller request in a file that was edited is the user's choice, unless the job needed more.
        let is_edited = edits == Edits::Fixes || plan.recipe.is_replaced(command);
        let keeps_its_own = |had: &f64| match written {
            Some(written) => *had > written * PRECISION && (!is_edited || was_released || is_too_small(written)),
            None => was_released && (resource.is_size() || *had > 1.0),
        };
        let needs_more =
            |limit: &f64| written.is_none_or(|written| written <= limit * PRECISION || is_too_small(written));
        let (amount, why) = if let Some(limit) = limit.filter(needs_more) {
            (raised(limit, used.unwrap_or(0.0)), "they used more than they had asked for")
        } else if let Some(had) = had.filter(keeps_its_own) {
            (had.ceil() as u64, "that was their last request")
        } else {
            continue;
        };
        let value = format!("{amount}{}", if resource.is_size() { "MB" } else { "" });
        plan.recipe.set(command, &value);
        plan.notes.retain(|note| !note.contains(command));
        plan.notes.push(format!("`{command}` is raised to {value}, because {why}"));
    }
}

/// The limit in MB, if the job was held or removed for using too much of this resource.
fn limit_exceeded(job: &Job, model: &Model, resource: Resource) -> Option<f64> {
    job.reason()?;
    let classified = StopClassifier::new(&model.snapshot().site.rules).job(job)?;
    if resource_exceeded(classified.verdict.cause) != Some(resource) {
        return None;
    }
    Excess::of(resource, &classified, Some(job)).limit()
}
