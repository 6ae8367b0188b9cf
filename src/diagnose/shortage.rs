//! Signs that a job's request was too small.

use super::classify::Topic;
use super::holds::limit::{Excess, resource_exceeded};
use super::holds::stop::{ClassifiedStop, StopClassifier};
use crate::job::usage::Resource;
use crate::job::{Exit, Job, State};
use crate::model::Model;
use crate::stderr::ErrorKind;

/// A job that was killed with this share of its memory in use was killed for that.
const NEAR_THE_LIMIT: f64 = 0.9;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Sign {
    /// It was stopped at its limit, and has not succeeded since.
    Stopped,
    /// It was stopped at a limit, and then succeeded.
    Overcome,
    /// It was killed, or says that it ran out of memory. Use is only sampled, so the log may not show the peak.
    Suspected,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Shortage {
    pub resource: Resource,
    pub sign: Sign,
    pub limit: Option<f64>,
    pub used: Option<f64>,
}

/// At most one for each resource: the latest.
pub(super) fn shortages<'a>(job: &'a Job, classifier: &mut StopClassifier<'a>, model: &Model) -> Vec<Shortage> {
    let mut found: Vec<Shortage> = of_its_end(job, model).into_iter().collect();
    let Some(trouble) = job.trouble() else { return found };
    let latest = classifier.job(job).map(|classified| (classified, true));
    let earlier =
        trouble.earlier_holds.iter().chain(trouble.setback.as_deref()).map(|notice| (classifier.notice(notice), false));
    for (classified, is_latest) in latest.into_iter().chain(earlier) {
        let Some(shortage) = of_notice(job, classified, is_latest) else { continue };
        if found.iter().all(|it| it.resource != shortage.resource || it.sign == Sign::Suspected) {
            found.push(shortage);
        }
    }
    found
}

fn of_its_end(job: &Job, model: &Model) -> Option<Shortage> {
    if job.state != State::Failed {
        return None;
    }
    let error = model.snapshot().job_files.of(job).and_then(|facts| facts.error());
    let says_so = error.is_some_and(|error| matches!(error.kind, ErrorKind::OutOfMemory | ErrorKind::Killed));
    if !says_so && !job.exit.is_some_and(Exit::is_kill) {
        return None;
    }
    let (limit, used) = (Resource::Memory.requested(job), Resource::Memory.used(job));
    let was_near = limit.zip(used).is_some_and(|(limit, used)| used >= limit * NEAR_THE_LIMIT);
    let sign = if was_near { Sign::Stopped } else { Sign::Suspected };
    Some(Shortage { resource: Resource::Memory, sign, limit, used })
}

fn of_notice(job: &Job, classified: ClassifiedStop<'_>, is_latest: bool) -> Option<Shortage> {
    let sign = if job.state == State::Succeeded { Sign::Overcome } else { Sign::Stopped };
    if classified.verdict.topic == Some(Topic::Cpus) {
        let resource = Resource::Cpus;
        return Some(Shortage { resource, sign, limit: resource.requested(job), used: resource.used(job) });
    }
    let resource = resource_exceeded(classified.verdict.cause)?;
    let excess = Excess::of(resource, &classified, Some(job));
    // The job's request may have been raised since an earlier hold.
    Some(Shortage { resource, sign, limit: if is_latest { excess.limit() } else { excess.stated }, used: excess.used })
}
