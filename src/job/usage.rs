//! What a set of jobs used, and where its time went.

use serde::Serialize;

use super::record::{Job, Trouble};
use super::state::{Phase, State};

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

    pub(crate) fn used(self, job: &Job) -> Option<f64> {
        let resources = job.resources();
        match self {
            Self::Memory => resources.memory_used_mb.map(f64::from),
            Self::Disk => resources.disk_used_kb.map(|kb| f64::from(kb) / 1024.0),
            Self::Cpus => resources.cpus_used.map(f64::from).or_else(|| {
                // In a shorter run, the log's one-second steps swamp the ratio.
                let wall = Some(job.wall_seconds()).filter(|&seconds| seconds >= 10)?;
                Some(f64::from(resources.cpu_seconds?) / wall as f64)
            }),
            Self::Gpus => resources.gpus_used.map(f64::from),
        }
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
            if let Some(seconds) = job.resources().cpu_seconds {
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
