//! What a set of jobs used, and where its time went.

use serde::Serialize;

use super::record::{Job, Trouble};
use super::state::{Phase, State};

/// In a shorter run, the log's one-second steps swamp the ratio of CPU time to run time.
const SHORTEST_TIMED_RUN: u64 = 10;

/// The spread of one figure over the jobs that have it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Spread {
    /// How many jobs have it.
    pub jobs: usize,
    /// The middle one.
    pub median: f64,
    /// The 95th percentile.
    pub p95: f64,
    /// The largest.
    pub peak: f64,
}

impl Spread {
    /// Percentiles are by nearest rank, so each is a figure that some job had.
    pub(crate) fn of(figures: impl Iterator<Item = f64>) -> Option<Self> {
        let mut figures: Vec<f64> = figures.collect();
        figures.sort_unstable_by(f64::total_cmp);
        let at = |percent: usize| {
            let figure = figures.get((figures.len() * percent).div_ceil(100).saturating_sub(1))?;
            Some((figure * 10_000.0).round() / 10_000.0)
        };
        Some(Self { jobs: figures.len(), median: at(50)?, p95: at(95)?, peak: at(100)? })
    }
}

/// What a job requests and uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Resource {
    /// In MiB.
    Memory,
    /// In MiB.
    Disk,
    /// In cores.
    Cpus,
    /// In devices.
    Gpus,
}

impl Resource {
    pub(crate) const ALL: [Self; 4] = [Self::Memory, Self::Disk, Self::Cpus, Self::Gpus];

    pub(crate) fn name(self) -> &'static str {
        ["memory", "disk", "cpus", "gpus"][self as usize]
    }

    /// Whether it is counted in MiB, and not in devices.
    pub(crate) fn is_size(self) -> bool {
        matches!(self, Self::Memory | Self::Disk)
    }

    /// The most that it used, leaving out any figure that no machine can reach.
    pub(crate) fn used(self, job: &Job) -> Option<f64> {
        self.logged(job).filter(|&figure| self.is_possible(figure)).reduce(f64::max)
    }

    pub(crate) fn has_impossible_figure(self, job: &Job) -> bool {
        self.logged(job).any(|figure| !self.is_possible(figure))
    }

    /// CPUs have two figures. HTCondor's own is of the run's last moments, and is often 0 for a busy job.
    fn logged(self, job: &Job) -> impl Iterator<Item = f64> {
        let resources = job.resources();
        let (figure, average) = match self {
            Self::Memory => (resources.memory_used_mb, None),
            Self::Disk => (resources.disk_used_kb.map(|kb| kb / 1024.0), None),
            Self::Cpus => (resources.cpus_used, average_cores(job)),
            Self::Gpus => (resources.gpus_used, None),
        };
        figure.map(f64::from).into_iter().chain(average)
    }

    /// The ceilings are 32 TB of memory, 1 PB of disk, 768 cores and 64 GPUs.
    fn is_possible(self, figure: f64) -> bool {
        const MB_IN_TB: f64 = 1024.0 * 1024.0;
        figure <= [32.0 * MB_IN_TB, 1024.0 * MB_IN_TB, 768.0, 64.0][self as usize]
    }

    pub(crate) fn requested(self, job: &Job) -> Option<f64> {
        let resources = job.resources();
        match self {
            Self::Memory => resources.memory_requested_mb.map(f64::from),
            Self::Disk => resources.disk_requested_kb.map(|kb| f64::from(kb) / 1024.0),
            Self::Cpus => resources.cpus_requested.map(f64::from),
            Self::Gpus => resources.gpus_requested.map(f64::from),
        }
    }
}

fn average_cores(job: &Job) -> Option<f64> {
    let wall = Some(job.wall_seconds()).filter(|&seconds| seconds >= SHORTEST_TIMED_RUN)?;
    Some(f64::from(job.resources().cpu_seconds?) / wall as f64)
}

/// Its CPU time, unless no machine can do that much in its run time.
fn cpu_seconds(job: &Job) -> Option<u32> {
    let wall = job.wall_seconds().max(SHORTEST_TIMED_RUN) as f64;
    // A log that lacks the job's start has no run time to hold the figure against.
    let is_possible = |&seconds: &u32| job.attempts == 0 || Resource::Cpus.is_possible(f64::from(seconds) / wall);
    job.resources().cpu_seconds.filter(is_possible)
}

/// Seconds, added up over jobs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Times {
    /// Waiting for a machine.
    pub queued: u64,
    /// Moving input and output.
    pub transferring: u64,
    /// Running.
    pub running: u64,
    /// Suspended.
    pub suspended: u64,
    /// Held.
    pub held: u64,
    /// CPU time, if the logs have it.
    pub cpu: Option<u64>,
    /// Running, in attempts that were evicted.
    pub lost_to_evictions: u64,
    /// Running, in attempts that ended in a hold.
    pub lost_to_holds: u64,
    /// Running, in attempts that failed.
    pub lost_to_failures: u64,
}

impl Times {
    /// `age` gives the seconds since a job's last event, which an idle or held job has spent waiting.
    pub(crate) fn of(jobs: &[&Job], age: impl Fn(&Job) -> u64) -> Self {
        let mut times = Self::default();
        for job in jobs {
            match job.phase {
                Phase::Queued => times.queued += age(job),
                Phase::Held => times.held += age(job),
                _ => {}
            }
            times.queued += job.seconds_in(Phase::Queued);
            times.transferring += job.seconds_in(Phase::Input) + job.seconds_in(Phase::Output);
            times.running += job.seconds_in(Phase::Running);
            times.suspended += job.seconds_in(Phase::Suspended);
            times.held += job.seconds_in(Phase::Held);
            if let Some(seconds) = cpu_seconds(job) {
                *times.cpu.get_or_insert(0) += u64::from(seconds);
            }
            if let Some(&Trouble { lost_to_evictions, lost_to_holds, lost_to_retries, .. }) = job.trouble() {
                times.lost_to_evictions += u64::from(lost_to_evictions);
                times.lost_to_holds += u64::from(lost_to_holds);
                times.lost_to_failures += u64::from(lost_to_retries);
            }
            if job.state == State::Failed {
                times.lost_to_failures += u64::from(job.attempt_seconds);
            }
        }
        times
    }
}
