//! The steps for jobs that a manager submitted, in that manager's own terms.

pub(super) mod rules;

use std::mem;

use super::classify::figures;
use super::diagnosis::Diagnosis;
use super::finding::Remedy;
use super::registry::RuleId;
use super::shell::Command;
use super::step::{JobChoice, Step};
use super::target::Target;
use crate::job::{Job, State};
use crate::manager::{JobRole, Manager};
use crate::model::{Managed, Model};
use crate::snapshot::Interest;

impl<'a> Target<'a> {
    pub fn managed(&self) -> Option<Managed<'a>> {
        self.model.managed(self.jobs.first()?)
    }

    /// Where a request is changed for good.
    pub fn place_of_requests(&self) -> String {
        let place = self.terms().submit_file;
        let of_group = |managed: Managed<'a>| {
            let group = managed.facts.name.group.as_ref()?;
            let is_in_it =
                |job: &&Job| self.model.managed(job).is_some_and(|it| it.facts.name.group.as_ref() == Some(group));
            let noun = managed.manager.advice.group.as_ref()?;
            self.jobs.iter().all(is_in_it).then(|| format!("{noun} \"{group}\" of {place}"))
        };
        self.managed().and_then(of_group).unwrap_or(place.into())
    }
}

/// `value` is as a submit file has it.
pub(super) fn setting(manager: &Manager, name: &str, value: &str) -> String {
    let amount = value.parse().ok().or_else(|| Some(figures::size(value)?.0.ceil() as u64));
    manager.advice.setting(name, value, amount)
}

/// `start` is `Then`, or a clause with its comma.
pub(super) fn resume(manager: &Manager, start: &str) -> Step {
    Step::manual(format!("{start} {}.", manager.advice.resume))
}

/// For a job whose stderr does not have its error, or was not read.
pub(super) fn where_to_find(model: &Model, job: &Job) -> Option<Step> {
    let managed = model.managed(job)?;
    if let Some(advice) = &managed.manager.advice.errors {
        return Some(Step::manual(advice));
    }
    let path = managed.stderr().filter(|_| !model.snapshot().job_files.was_read)?;
    let why =
        format!("The error is in the job's stderr, {}. Run this in the workflow's folder to see it.", path.display());
    Some(Step::look(why, Command::new(["htlog"])))
}

/// A job that its manager does not wait for must never run again: the task could run twice, to one output.
/// So, whichever rule wrote them, edits and releases stay as they are only if the manager is known to wait.
pub(super) fn guard_steps(diagnoses: &mut [Diagnosis], model: &Model) {
    if model.snapshot().managed.runs.is_empty() {
        return;
    }
    for diagnosis in diagnoses {
        let jobs: Vec<&Job> = diagnosis.subject.jobs.iter().map(|&job| model.job(job)).collect();
        let Some(managed) = jobs.iter().filter_map(|job| model.managed(job)).max_by_key(|it| it.interest) else {
            continue;
        };
        let acts = |step: &Step| matches!(step, Step::Edit { .. } | Step::Release { .. });
        if jobs.iter().any(|job| job.state != State::Held) {
            continue;
        }
        let Some(place) = diagnosis.steps.iter().position(acts).filter(|_| managed.interest != Interest::Waits) else {
            continue;
        };
        let (steps, others) = mem::take(&mut diagnosis.steps).into_iter().partition(acts);
        diagnosis.steps = others;
        let title = &managed.manager.title;
        let target = Target { model, jobs: &jobs };
        if managed.interest == Interest::Unknown {
            diagnosis.steps.insert(place, Step::OnlyIf { condition: format!("{title} is still running"), steps });
            diagnosis.steps.push(removal(&target, format!("If {title} is not running, do not release. Remove")));
        } else {
            diagnosis.remedy = Some(Remedy::Resubmit);
            diagnosis.steps.push(removal(&target, format!("{title} no longer waits for the result. Remove")));
        }
        diagnosis.steps.push(resume(managed.manager, "After a removal,"));
    }
}

/// `start` ends in its verb.
pub(super) fn removal(target: &Target<'_>, start: String) -> Step {
    let why = format!("{start} the {}.", if target.jobs.len() > 1 { "jobs" } else { "job" });
    Step::Remove { why, jobs: target.queued(JobChoice::Held(target.refs())) }
}

/// A manager removes its workers at a normal end. A job that it has replaced has a rule of its own.
pub(super) fn is_expected_stop(model: &Model, job: &Job, cause: RuleId) -> bool {
    let Some(managed) = model.managed(job) else { return false };
    let is_dismissed = job.state == State::Removed && job.hold().is_none() && cause == RuleId::UserRequest;
    (is_dismissed && managed.manager.jobs == JobRole::Workers) || model.is_left_behind(job)
}
