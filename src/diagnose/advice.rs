//! What a set of jobs used against what it asked for, and what to ask for next time.

use serde::Serialize;

use super::holds::judge::{Judge, Judged};
use super::holds::limit::{Excess, raised, resource_exceeded, rounded_up};
use super::wording::{count, size};
use crate::job::usage::{Resource, Spread, Times};
use crate::job::{Exit, Job, State};
use crate::model::Model;

/// With fewer measured jobs than this, a peak says little about the next job.
pub(crate) const FEWEST_JOBS: usize = 5;
const HEADROOM: f64 = 1.2;

#[derive(Debug, Serialize)]
pub(crate) struct Usage {
    pub jobs: usize,
    pub resources: Vec<Figures>,
    pub seconds: Times,
    pub advice: Vec<Advice>,
}

/// Memory and disk are in MB.
#[derive(Debug, Serialize)]
pub(crate) struct Figures {
    #[serde(rename = "name")]
    pub resource: Resource,
    /// Over the jobs that ran to their end.
    pub used: Option<Spread>,
    pub requested: Option<Spread>,
    /// Jobs that were stopped at their limit, which is a lower bound on their need.
    pub stopped_at_limit: usize,
    pub lower_bound: Option<f64>,
    /// The request that `holds` would try next for them.
    #[serde(skip)]
    next_try: Option<u64>,
}

#[derive(Debug, Serialize)]
pub(crate) struct Advice {
    /// For the submit file.
    pub line: String,
    pub reason: String,
}

/// A job that was stopped at a limit.
#[derive(Clone, Copy)]
struct Stop {
    resource: Resource,
    limit: Option<f64>,
    used: Option<f64>,
}

impl Usage {
    pub fn of(jobs: &[&Job], model: &Model) -> Self {
        let mut judge = Judge::new(&model.snapshot().disk.site.rules);
        let stops: Vec<Option<Stop>> = jobs.iter().map(|job| stop(job, &mut judge)).collect();
        let figures = |resource: Resource| {
            let stopped = || stops.iter().flatten().filter(|stop| stop.resource == resource);
            let limit = stopped().filter_map(|stop| stop.limit).reduce(f64::max);
            let lower_bound = stopped().filter_map(|stop| stop.used).chain(limit).reduce(f64::max);
            let ended = jobs
                .iter()
                .zip(&stops)
                .filter(|(job, stop)| stop.is_none() && matches!(job.state, State::Succeeded | State::Failed));
            // A job that ends before its first sample logs a memory use of 0.
            let used = ended
                .filter_map(|(job, _)| resource.used(job))
                .filter(|&used| used > 0.0 || resource != Resource::Memory);
            Figures {
                resource,
                used: Spread::of(used),
                requested: Spread::of(jobs.iter().filter_map(|job| resource.requested(job))),
                stopped_at_limit: stopped().count(),
                lower_bound,
                next_try: lower_bound.map(|bound| raised(limit.unwrap_or(bound), bound)),
            }
        };
        let resources: Vec<Figures> = Resource::ALL.map(figures).into();
        let advice = resources.iter().filter_map(Figures::advice).collect();
        Self { jobs: jobs.len(), resources, seconds: model.times_of(jobs), advice }
    }
}

fn stop<'a>(job: &'a Job, judge: &mut Judge<'a>) -> Option<Stop> {
    if job.exit.is_some_and(Exit::is_kill) {
        let (limit, used) = (Resource::Memory.requested(job)?, Resource::Memory.used(job)?);
        return (used >= limit * 0.9).then_some(Stop {
            resource: Resource::Memory,
            limit: Some(limit),
            used: Some(used),
        });
    }
    // A limit that stopped it is too low, even if it was released since. Only its success gives a true figure.
    let earlier = job.trouble().filter(|_| job.state != State::Succeeded).map_or(&[][..], |it| &it.earlier_holds);
    let stop = |judged: Judged<'_>, is_latest: bool| {
        let resource = resource_exceeded(judged.verdict.cause)?;
        let excess = Excess::of(resource, &judged.reason, Some(job));
        // The job's request may have been raised since an earlier hold.
        Some(Stop { resource, limit: if is_latest { excess.limit() } else { excess.stated }, used: excess.used })
    };
    let latest = judge.job(job).and_then(|judged| stop(judged, true));
    latest.or_else(|| earlier.iter().find_map(|hold| stop(judge.notice(hold), false)))
}

impl Figures {
    fn advice(&self) -> Option<Advice> {
        let name = self.resource.name();
        if self.resource == Resource::Gpus
            || self.used.map_or(0, |used| used.jobs) + self.stopped_at_limit < FEWEST_JOBS
        {
            return None;
        }
        if self.resource == Resource::Cpus {
            let used = self.used?;
            // A little over a whole core is a helper thread, and not a need for another.
            let line = format!("request_cpus = {}", (used.p95 - 0.15).ceil().max(1.0));
            return Some(Advice {
                line,
                reason: format!("95% of {} kept no more than {:.2} cores busy.", count(used.jobs, "job"), used.p95),
            });
        }
        let measured = self.used.map(|used| rounded_up(used.peak * HEADROOM));
        let (megabytes, mut reason) = match (self.lower_bound.zip(self.next_try), self.used) {
            (Some((bound, next_try)), _) if Some(next_try) > measured => (
                next_try,
                format!(
                    "{} hit the limit. All that is known is a need of {} or more, so this is a step to try.",
                    count(self.stopped_at_limit, "job"),
                    size(bound)
                ),
            ),
            // The jobs that needed most are the ones with no figure.
            (None, _) if self.stopped_at_limit > 0 => return None,
            (_, used) => (
                measured?,
                format!(
                    "The peak of {} was {}; this adds 20%, and rounds up to a multiple of 128 MB.",
                    count(used?.jobs, "job"),
                    size(used?.peak)
                ),
            ),
        };
        let is_rare =
            |used: &Spread| self.stopped_at_limit * 20 <= used.jobs && rounded_up(used.p95 * HEADROOM) * 2 <= megabytes;
        if let Some(used) = self.used.filter(|used| is_rare(used) && self.resource == Resource::Memory) {
            let usual = rounded_up(used.p95 * HEADROOM);
            reason += &format!(
                " 95% fit in {usual}MB: on a recent HTCondor, ask for that, with retry_request_memory = {megabytes}MB."
            );
        }
        Some(Advice { line: format!("request_{name} = {megabytes}MB"), reason })
    }
}
