//! What a set of jobs used against what it asked for, and what to ask for next time.

use serde::Serialize;

use super::causes::{DISK_EXCEEDED, MEMORY_EXCEEDED, limit_of, raised, rounded_up};
use super::holds::Judge;
use super::wording::{count, size};
use crate::job::usage::{Resource, Spread, Times};
use crate::job::{Exit, Job, State};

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
}

#[derive(Debug, Serialize)]
pub(crate) struct Advice {
    /// For the submit file.
    pub line: String,
    pub reason: String,
}

impl Usage {
    pub fn of(jobs: &[&Job]) -> Self {
        let mut judge = Judge::default();
        let bounds: Vec<Option<(Resource, Option<f64>)>> = jobs.iter().map(|job| bound(job, &mut judge)).collect();
        let figures = |resource: Resource| {
            let limits: Vec<Option<f64>> =
                bounds.iter().flatten().filter(|bound| bound.0 == resource).map(|bound| bound.1).collect();
            let ended = jobs
                .iter()
                .zip(&bounds)
                .filter(|(job, bound)| bound.is_none() && matches!(job.state, State::Succeeded | State::Failed));
            // A job that ends before its first sample logs a memory use of 0.
            let used = ended
                .filter_map(|(job, _)| resource.used(job))
                .filter(|&used| used > 0.0 || resource != Resource::Memory);
            Figures {
                resource,
                used: Spread::of(used),
                requested: Spread::of(jobs.iter().filter_map(|job| resource.requested(job))),
                stopped_at_limit: limits.len(),
                lower_bound: limits.into_iter().flatten().reduce(f64::max),
            }
        };
        let resources: Vec<Figures> = Resource::ALL.map(figures).into();
        let advice = resources.iter().filter_map(Figures::advice).collect();
        Self { jobs: jobs.len(), resources, seconds: Times::of(jobs.iter().copied()), advice }
    }
}

/// The resource at whose limit the job was stopped, and that limit.
fn bound<'a>(job: &'a Job, judge: &mut Judge<'a>) -> Option<(Resource, Option<f64>)> {
    let highest = |resource: Resource, limit: Option<f64>| {
        Some((resource, limit.into_iter().chain(resource.used(job)).reduce(f64::max)))
    };
    if matches!(job.exit, Some(Exit::Signal(9) | Exit::Code(137))) {
        let requested = Resource::Memory.requested(job)?;
        return highest(Resource::Memory, Some(requested))
            .filter(|_| Resource::Memory.used(job) >= Some(requested * 0.9));
    }
    let (_, verdict) = judge.job(job)?;
    let verdict = &judge.verdicts[verdict];
    let causes = [(MEMORY_EXCEEDED.rule.id, Resource::Memory), (DISK_EXCEEDED.rule.id, Resource::Disk)];
    let (_, resource) = causes.into_iter().find(|(id, _)| *id == verdict.cause.rule.id)?;
    highest(resource, limit_of(verdict.cause, &verdict.reason, Some(job)))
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
        let (megabytes, mut reason) = match (self.lower_bound, self.used) {
            (Some(limit), _) if Some(raised(limit, 0.0)) > measured => (
                raised(limit, 0.0),
                format!(
                    "{} hit a limit of up to {}. That is only a lower bound, so this is a step to try.",
                    count(self.stopped_at_limit, "job"),
                    size(limit)
                ),
            ),
            // The jobs that needed most are the ones with no figure.
            (None, _) if self.stopped_at_limit > 0 => return None,
            (_, used) => (
                measured?,
                format!(
                    "The peak of {} was {}; this adds 20%, and rounds up to a step of 128 MB or more.",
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
