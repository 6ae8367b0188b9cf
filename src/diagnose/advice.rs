//! What a set of jobs used against what it asked for, and what to ask for next time.

mod outliers;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

pub use self::outliers::Outliers;
use super::holds::limit::{raised, rounded_up};
use super::holds::stop::StopClassifier;
use super::managed;
use super::shortage::{Shortage, Sign, shortages};
use super::site_holds::Caps;
use super::wording::{count, request_size, size};
use crate::job::usage::{Resource, Spread, Times};
use crate::job::{Job, JobRef, State};
use crate::manager::Manager;
use crate::model::Model;

/// With fewer measured jobs than this, a peak says little about the next job.
pub(crate) const FEWEST_JOBS: usize = 5;
const HEADROOM: f64 = 1.2;
/// A little over a whole core is a helper thread, and not a need for another.
const HELPER_THREAD: f64 = 0.15;
/// A request is far above the need if it is twice that, and for a size also this many MB more.
const SMALLEST_SAVING_MB: f64 = 512.0;
/// HTCondor's default request of disk is often below such a use, and any slot has that much.
const TRIFLING_DISK_MB: f64 = 1.0;
/// Few slots have more cores than this, so a larger request would wait for long.
const MOST_CORES_ADVISED: f64 = 64.0;
/// A shorter job may be measured only once.
const SHORT_RUN_SECONDS: f64 = 300.0;

/// What some jobs used.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Usage {
    /// How many jobs there are.
    pub jobs: usize,
    /// Memory, disk, CPUs and GPUs.
    pub resources: Vec<Figures>,
    /// How long the last attempt ran, of the jobs that succeeded.
    pub run_seconds: Option<Spread>,
    /// Where the time of all the jobs went.
    pub seconds: Times,
    /// What to request next time, where enough is known.
    pub advice: Vec<Advice>,
}

/// The use of one resource. Memory and disk are in MB.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Figures {
    /// Which it is.
    #[serde(rename = "name")]
    pub resource: Resource,
    /// Over the jobs that ran to their end and, for memory and disk, the peaks so far of those that are running.
    pub used: Option<Spread>,
    /// How many running jobs `used` counts.
    pub running: usize,
    /// Jobs with a figure that no machine can reach. Such figures are left out of everything else.
    pub impossible: usize,
    /// The few jobs that need far more than the rest, if there are such. No request is raised for their sake.
    pub outliers: Option<Outliers>,
    /// Over all the jobs.
    pub requested: Option<Spread>,
    /// Jobs that were stopped at their limit.
    pub stopped_at_limit: usize,
    /// The least that those jobs need.
    pub lower_bound: Option<f64>,
    /// Jobs that may have run out of it, though the log does not show that.
    pub suspected: usize,
    /// What the jobs that ended held and did not use, in GB-hours or core-hours.
    pub unused_hours: Option<f64>,
}

/// A request for next time.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Advice {
    /// For the submit file.
    pub line: String,
    /// The figures that it rests on.
    pub reason: String,
    /// How it differs from the latest job's request.
    pub change: Change,
}

/// What advice does to a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Change {
    /// It is too small, or leaves too little room.
    Raise,
    /// It is far above the use.
    Lower,
    /// It fits.
    Keep,
    /// The log does not say what it is.
    Set,
}

impl Usage {
    pub(crate) fn of(jobs: &[&Job], model: &Model) -> Self {
        let site = &model.snapshot().site;
        let mut classifier = StopClassifier::new(&site.rules);
        let mut all_shortages = FxHashMap::default();
        let mut ended = Vec::new();
        for &job in jobs {
            let its_own = shortages(job, &mut classifier, model);
            let is_stopped = its_own.iter().any(|shortage| shortage.sign == Sign::Stopped);
            if !is_stopped && matches!(job.state, State::Succeeded | State::Failed) {
                ended.push(job);
            }
            if !its_own.is_empty() {
                all_shortages.insert(job.this, its_own);
            }
        }
        let succeeded = ended.iter().filter(|job| job.state == State::Succeeded && job.attempts > 0);
        let manager_of = |job: &&Job| model.managed(job).map(|managed| managed.manager);
        let manager =
            jobs.first().and_then(manager_of).filter(|&first| jobs.iter().all(|job| manager_of(job) == Some(first)));
        let run_seconds = Spread::of(succeeded.map(|job| job.attempt_seconds.into()));
        let (mut resources, mut advice) = (Vec::new(), Vec::new());
        for resource in Resource::ALL {
            let evidence = Evidence { resource, jobs, ended: &ended, shortages: &all_shortages, run_seconds, manager };
            let figures = evidence.figures();
            advice.extend(evidence.advice_for_most(&figures, site.caps));
            resources.push(figures);
        }
        Self { jobs: jobs.len(), resources, run_seconds, seconds: model.times_of(jobs), advice }
    }

    pub(crate) fn needs_a_change(&self) -> bool {
        self.advice.iter().any(|advice| matches!(advice.change, Change::Raise | Change::Lower))
            || self.resources.iter().any(|figures| figures.outliers.is_some())
    }
}

/// All that bears on one resource.
struct Evidence<'a> {
    resource: Resource,
    jobs: &'a [&'a Job],
    /// Those that ran to their end, and were not stopped at a limit.
    ended: &'a [&'a Job],
    shortages: &'a FxHashMap<JobRef, Vec<Shortage>>,
    run_seconds: Option<Spread>,
    /// The manager of all the jobs, if they have one.
    manager: Option<&'static Manager>,
}

/// In MB or cores.
struct Need {
    amount: f64,
    reason: String,
}

fn largest(figures: impl Iterator<Item = f64>) -> Option<f64> {
    figures.reduce(f64::max)
}

/// From the cores that each job kept busy.
fn need_of_cores(measured: &[(&Job, f64)]) -> Option<Need> {
    let spread = Spread::of(measured.iter().map(|&(_, cores)| cores))?;
    let seconds: f64 = measured.iter().map(|(job, _)| job.wall_seconds() as f64).sum();
    let core_seconds: f64 = measured.iter().map(|(job, cores)| job.wall_seconds() as f64 * cores).sum();
    let average = core_seconds / seconds.max(1.0);
    let jobs = count(spread.jobs, "job");
    // A few long jobs can do most of the work.
    let (cores, reason) = if average > spread.p95 + HELPER_THREAD {
        (average, format!("Over all their run time, {jobs} kept {average:.2} cores busy on average."))
    } else {
        (spread.p95, format!("95% of {jobs} kept at most {:.2} cores busy.", spread.p95))
    };
    // Some containers hide all CPU time from HTCondor.
    (spread.peak > 0.0).then(|| Need { amount: (cores - HELPER_THREAD).ceil().max(1.0), reason })
}

impl Evidence<'_> {
    /// A job that ends before its first sample logs a memory use of 0.
    fn used(&self, job: &Job) -> Option<f64> {
        self.resource.used(job).filter(|&used| used > 0.0 || self.resource != Resource::Memory)
    }

    fn shortages(&self) -> impl Iterator<Item = &Shortage> {
        self.shortages.values().flatten().filter(|it| it.resource == self.resource)
    }

    fn with_sign(&self, sign: Sign) -> impl Iterator<Item = &Shortage> {
        self.shortages().filter(move |it| it.sign == sign)
    }

    fn limit_that_stopped(&self, job: &Job) -> Option<f64> {
        let mut own = self.shortages.get(&job.this)?.iter();
        own.find(|it| it.resource == self.resource && it.sign != Sign::Suspected)?.limit
    }

    /// An average of CPUs or GPUs so far is no peak, so only sizes count.
    fn running_peaks(&self) -> impl Iterator<Item = f64> {
        let running = self.jobs.iter().filter(|job| self.resource.is_size() && job.phase.is_executing());
        running.filter_map(|job| self.used(job))
    }

    fn figures(&self) -> Figures {
        let unused = self.ended.iter().filter_map(|job| {
            let spare = (self.resource.requested(job)? - self.used(job)?).max(0.0);
            let unit = if self.resource.is_size() { 1024.0 } else { 1.0 };
            Some(spare / unit * job.wall_seconds() as f64 / 3600.0)
        });
        Figures {
            resource: self.resource,
            used: Spread::of(self.ended.iter().filter_map(|job| self.used(job)).chain(self.running_peaks())),
            running: self.running_peaks().count(),
            impossible: self.jobs.iter().filter(|job| self.resource.has_impossible_figure(job)).count(),
            outliers: Outliers::of(self),
            requested: Spread::of(self.jobs.iter().filter_map(|job| self.resource.requested(job))),
            stopped_at_limit: self.with_sign(Sign::Stopped).count(),
            lower_bound: largest(self.with_sign(Sign::Stopped).flat_map(|it| [it.limit, it.used]).flatten()),
            suspected: self.with_sign(Sign::Suspected).count(),
            unused_hours: unused.reduce(|a, b| a + b).map(|hours| (hours * 100.0).round() / 100.0),
        }
    }

    /// The advice for all the jobs, unless it would raise every job's request for the sake of a few.
    fn advice_for_most(&self, figures: &Figures, caps: Caps) -> Option<Advice> {
        let for_all = self.advice(figures, caps)?;
        let Some(outliers) = figures.outliers.as_ref().filter(|_| for_all.change == Change::Raise) else {
            return Some(for_all);
        };
        let few: FxHashSet<JobRef> = outliers.refs.iter().copied().collect();
        let [jobs, ended] = [self.jobs, self.ended]
            .map(|jobs| jobs.iter().copied().filter(|job| !few.contains(&job.this)).collect::<Vec<_>>());
        let mut shortages = self.shortages.clone();
        shortages.retain(|job, _| !few.contains(job));
        let others = Evidence { jobs: &jobs, ended: &ended, shortages: &shortages, ..*self };
        others.advice(&others.figures(), caps).filter(|advice| advice.change == Change::Raise)
    }

    fn advice(&self, figures: &Figures, caps: Caps) -> Option<Advice> {
        let cap = match self.resource {
            Resource::Memory => caps.memory_mb,
            Resource::Disk => caps.disk_mb,
            Resource::Cpus => caps.cpus,
            Resource::Gpus => return None,
        };
        let requests = self.jobs.iter().filter_map(|job| Some((job.first_seen, self.resource.requested(job)?)));
        let latest = requests.max_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1))).map(|(_, request)| request);
        let Need { mut amount, mut reason } = self.need(figures).or_else(|| self.need_so_far(latest?))?;
        let failed = self.largest_that_failed();
        if let Some(cap) = cap.map(|cap| cap as f64).filter(|&cap| amount > cap) {
            amount = Some(cap).filter(|&cap| Some(cap) > failed)?;
            reason += " It is the most that the site allows.";
        }
        let smallest_saving = if self.resource.is_size() { SMALLEST_SAVING_MB } else { 1.0 };
        let is_far_above = |request: f64| request >= amount * 2.0 && request - amount >= smallest_saving;
        // Rounding up alone is no reason to ask for more.
        let has_room = |request: f64| {
            let peak = largest(self.jobs.iter().filter_map(|job| self.used(job))).unwrap_or(f64::MAX);
            request >= amount || (self.resource.is_size() && failed.is_none() && request >= peak * HEADROOM)
        };
        let is_trifling = self.resource == Resource::Disk && figures.used.is_some_and(|it| it.peak < TRIFLING_DISK_MB);
        let change = match latest {
            Some(request) if !has_room(request) && is_trifling && failed.is_none() => return None,
            Some(request) if !has_room(request) => Change::Raise,
            // A job was killed with this request, so neither it nor a lower one is safe to advise.
            _ if figures.suspected > 0 && figures.stopped_at_limit == 0 => return None,
            Some(request) if is_far_above(request) => {
                reason = format!("The request of {} is far above the use. {reason}", self.spell(request));
                reason += &self.waste(figures);
                Change::Lower
            }
            Some(request) => {
                (amount, reason) = (request.ceil(), "The request fits the use.".into());
                Change::Keep
            }
            None if failed.is_some() => Change::Raise,
            None => Change::Set,
        };
        if self.resource == Resource::Cpus && change != Change::Keep && change != Change::Lower && amount > 1.0 {
            if amount > MOST_CORES_ADVISED {
                return None;
            }
            reason += " Or limit the program's threads, as with OMP_NUM_THREADS.";
        }
        Some(Advice { line: self.line(amount), reason, change })
    }

    /// The request as the user writes it.
    fn line(&self, amount: f64) -> String {
        let name = format!("request_{}", self.resource.name());
        let value = format!("{amount}{}", if self.resource.is_size() { "MB" } else { "" });
        self.manager.map_or_else(|| format!("{name} = {value}"), |manager| managed::setting(manager, &name, &value))
    }

    fn largest_that_failed(&self) -> Option<f64> {
        largest(self.shortages().filter_map(|it| it.limit))
    }

    /// It is above every limit at which a job was stopped.
    fn need(&self, figures: &Figures) -> Option<Need> {
        let stops = || self.with_sign(Sign::Stopped).chain(self.with_sign(Sign::Overcome));
        let Some(limit) = largest(stops().filter_map(|it| it.limit)).or(figures.lower_bound) else {
            // If a job was stopped and no figure tells where, those that needed most are the ones not measured.
            return self.measured_need().filter(|_| stops().next().is_none());
        };
        let limit = self.largest_that_failed().map_or(limit, |failed| failed.max(limit));
        let bound = figures.lower_bound.map_or(limit, |bound| bound.max(limit));
        let step = if self.resource.is_size() { raised(limit, bound) as f64 } else { bound.ceil().max(limit + 1.0) };
        let measured = self.measured_need();
        let is_explained = |need: &Need| need.amount >= step || (figures.stopped_at_limit == 0 && need.amount > bound);
        measured.filter(is_explained).or_else(|| {
            let jobs = count(stops().count(), "job");
            let reason = format!("{jobs} hit the limit. The need is {} or more: try this next.", self.spell(bound));
            Some(Need { amount: step, reason })
        })
    }

    /// A job that failed may not have come to its peak, so enough must have succeeded.
    fn measured_need(&self) -> Option<Need> {
        let succeeded = self.ended.iter().filter(|job| job.state == State::Succeeded);
        let measured: Vec<(&Job, f64)> = succeeded.filter_map(|&job| Some((job, self.used(job)?))).collect();
        if measured.len() < FEWEST_JOBS {
            return None;
        }
        if !self.resource.is_size() {
            return need_of_cores(&measured);
        }
        // One that is still running may already use more.
        let all = Spread::of(self.jobs.iter().filter_map(|job| self.used(job)))?;
        let (jobs, peak) = (count(all.jobs, "job"), size(all.peak));
        let reason = format!("The peak of {jobs} was {peak}; this adds 20%, and rounds up.");
        Some(Need { amount: rounded_up(all.peak * HEADROOM) as f64, reason })
    }

    /// With too few jobs ended, running jobs can still show that `request` is too small.
    fn need_so_far(&self, request: f64) -> Option<Need> {
        let peak = largest(self.running_peaks()).filter(|peak| peak * HEADROOM > request)?;
        let reason = format!("A job that is still running has used {}, and may use more.", size(peak));
        Some(Need { amount: raised(request, peak) as f64, reason })
    }

    fn waste(&self, figures: &Figures) -> String {
        let unit = if self.resource.is_size() { "GB-hour" } else { "core-hour" };
        let mut text = match figures.unused_hours.filter(|&hours| hours >= 1.0) {
            Some(hours) => format!(" The jobs left {} unused.", count(hours.round() as u64, unit)),
            None => String::new(),
        };
        text += " A smaller request starts sooner.";
        if self.resource == Resource::Memory && self.run_seconds.is_some_and(|run| run.median < SHORT_RUN_SECONDS) {
            text += " These jobs are short, so the log may have missed their peak: try a few first.";
        }
        text
    }

    fn spell(&self, amount: f64) -> String {
        if self.resource.is_size() { request_size(amount) } else { count(amount.ceil() as u64, "core") }
    }
}
