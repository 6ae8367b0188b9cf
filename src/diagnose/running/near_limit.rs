//! Running jobs that are about to be stopped at a limit.

use super::load::{Load, TimeLimit};
use super::{files_of_running, is_running};
use crate::diagnose::causes::ResourceRequest;
use crate::diagnose::context::Context;
use crate::diagnose::diagnosis::Diagnosis;
use crate::diagnose::failures::items;
use crate::diagnose::finding::Severity;
use crate::diagnose::holds::limit::raised;
use crate::diagnose::registry::RuleId;
use crate::diagnose::rule::{Check, Rule, Scope};
use crate::diagnose::step::{JobChoice, NewValue, Step};
use crate::diagnose::target::Target;
use crate::diagnose::wording::{count, duration, request_size, size};
use crate::job::Job;

const NEAR: f64 = 0.85;

pub(crate) const NEAR_LIMIT: Rule = Rule {
    id: RuleId::NearLimit,
    severity: Severity::Warning,
    title: "a running job has used 85% of its memory, disk or time",
    about: "At the limit, most pools stop the job, and its work is lost. The figures can be 15 minutes old.",
    advice: "Raise a time limit of your own with `condor_qedit -forward`, which saves the run. A slot's memory and \
             disk can't grow: a larger request applies from the job's next start.",
    checks: &[Check::Jobs { scope: Scope::All, needs: files_of_running, run: near_limit }],
};

fn near_limit(context: Context<'_>) -> Vec<Diagnosis> {
    let mut diagnoses = near_the_time_limit(context);
    for request in [&ResourceRequest::MEMORY, &ResourceRequest::DISK] {
        diagnoses.extend(near_the_size(context, request));
    }
    diagnoses
}

fn near_the_size<'a>(context: Context<'a>, request: &ResourceRequest) -> Vec<Diagnosis> {
    let (model, resource) = (context.model, request.resource);
    let used = |job: &Job| resource.used(job).unwrap_or(0.0);
    let groups = context.groups(|job: &'a Job| {
        let limit = if is_running(job, model) { Load::of(job, model).limit(resource)? } else { return None };
        let requested = resource.requested(job).map(|requested| requested as u64);
        (limit > 0.0 && used(job) >= limit * NEAR).then_some((model.schedd_of(job), limit.ceil() as u64, requested))
    });
    let mut diagnoses = Vec::new();
    for ((_, limit, requested), jobs) in groups {
        let (target, limit, name) = (Target { model, jobs: &jobs }, limit as f64, resource.name());
        let Some(&worst) = jobs.iter().max_by(|a, b| used(a).total_cmp(&used(b))) else { continue };
        let place = if used(worst) > limit { "over" } else { "near" };
        let summary = format!("{} {place} the {name} limit of {}", running_jobs(&jobs), request_size(limit));
        let seen =
            format!("{} has used {} after {}", worst.id, size(used(worst)), duration(worst.attempt_seconds.into()));
        let mut diagnosis = NEAR_LIMIT.diagnosis(summary).about(&jobs).seen([seen]).seen(items(context, &jobs));
        diagnosis = diagnosis.fact("used_mb", used(worst).round() as u64).fact("limit_mb", limit as u64);
        let cap = request.cap(&model.snapshot().site.caps);
        let new = raised(limit, used(worst)).min(cap.unwrap_or(u64::MAX));
        diagnoses.push(if new as f64 <= limit {
            diagnosis.manual(format!("That is the most that the site allows. Make the job use less {name}."))
        } else if let Some(requested) = requested.filter(|&requested| requested >= new) {
            diagnosis.manual(format!(
                "If the job is stopped, it gets {} when it starts again.",
                request_size(requested as f64)
            ))
        } else {
            let new_size = request_size(new as f64);
            let why = if Load::of(worst, model).has_policy_on_request(resource) {
                format!(
                    "Raise the request to {new_size}. That saves the run, unless the host limits the job to the size \
                     of its slot."
                )
            } else {
                format!(
                    "No edit can give a running job more {name}. With this edit, the job gets {new_size} if it is \
                     stopped and starts again."
                )
            };
            let attributes =
                vec![(request.attribute.into(), NewValue::Number(new.saturating_mul(request.units_in_mb)))];
            let line = target.kind().setting(request.line, &request.spell(new));
            diagnosis
                .fact("suggested_mb", new)
                .step(Step::Edit {
                    why,
                    jobs: target.queued(JobChoice::Running(target.refs())),
                    attributes,
                    raise: None,
                })
                .manual(format!("For next time, put `{line}` in {}.", target.place_of_requests()))
        });
    }
    diagnoses
}

fn running_jobs(jobs: &[&Job]) -> String {
    format!("{} {}", count(jobs.len(), "running job"), if jobs.len() == 1 { "is" } else { "are" })
}

fn near_the_time_limit<'a>(context: Context<'a>) -> Vec<Diagnosis> {
    let model = context.model;
    let limit_of = |job: &'a Job| if is_running(job, model) { Load::of(job, model).time_limit } else { None };
    let groups = context.groups(|job| {
        let limit = limit_of(job).filter(|limit| f64::from(job.attempt_seconds) >= limit.seconds as f64 * NEAR)?;
        Some((model.schedd_of(job), limit.key()))
    });
    groups.values().filter_map(|jobs| Some(of_time_limit(context, jobs, limit_of(jobs[0])?))).collect()
}

fn of_time_limit(context: Context<'_>, jobs: &[&Job], limit: TimeLimit<'_>) -> Diagnosis {
    let target = Target { model: context.model, jobs };
    let longest = jobs.iter().max_by_key(|job| job.attempt_seconds).unwrap_or(&jobs[0]);
    let seconds = u64::from(longest.attempt_seconds);
    let place = if seconds > limit.seconds { "over" } else { "near" };
    let summary = format!("{} {place} the time limit of {}", running_jobs(jobs), duration(limit.seconds));
    let seen = format!("{} has run for {}", longest.id, duration(seconds));
    let diagnosis = NEAR_LIMIT.diagnosis(summary).about(jobs).seen([seen]).seen(items(context, jobs));
    let diagnosis = diagnosis.fact("run_seconds", seconds).fact("limit_seconds", limit.seconds);
    let cap = context.snapshot().site.caps.runtime_seconds;
    let new = limit.seconds.max(seconds).saturating_mul(2).min(cap.unwrap_or(u64::MAX));
    let Some((attribute, line)) = limit.raised_to(new) else {
        return diagnosis.manual("The site sets this limit. Split the work into shorter jobs, or make it checkpoint.");
    };
    let why = format!("Raise the limit to {} now, so that the job keeps running.", duration(new));
    diagnosis
        .step(Step::Edit {
            why,
            jobs: target.queued(JobChoice::Running(target.refs())),
            attributes: vec![attribute],
            raise: None,
        })
        .manual(format!("For next time, put `{line}` in {}.", target.place_of_requests()))
}
