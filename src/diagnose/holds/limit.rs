//! The limit of memory or disk that stopped a job, and the request to try next.

use super::stop::ClassifiedStop;
use crate::diagnose::registry::RuleId;
use crate::job::Job;
use crate::job::usage::Resource;

/// In MB.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Excess {
    /// What the reason gives as the limit.
    pub stated: Option<f64>,
    pub requested: Option<f64>,
    /// What the slot had, which is the request rounded up.
    pub slot: Option<f64>,
    pub used: Option<f64>,
}

fn larger(a: Option<f64>, b: Option<f64>) -> Option<f64> {
    [a, b].into_iter().flatten().filter(|&size| size > 0.0).reduce(f64::max)
}

/// The resource that a job with this cause had too little of.
pub(crate) fn resource_exceeded(cause: RuleId) -> Option<Resource> {
    match cause {
        RuleId::MemoryExceeded => Some(Resource::Memory),
        RuleId::DiskExceeded => Some(Resource::Disk),
        _ => None,
    }
}

impl Excess {
    pub fn of(resource: Resource, stop: &ClassifiedStop<'_>, job: Option<&Job>) -> Self {
        let sizes = stop.sizes();
        let slot = job.and_then(|job| match resource {
            Resource::Memory => job.slot_memory_mb(),
            _ => Some(job.slot_disk_kb()? / 1024.0),
        });
        let (requested, used) = (job.and_then(|job| resource.requested(job)), job.and_then(|job| resource.used(job)));
        Self::default().or_larger(Self { stated: sizes.limit, requested, slot, used: larger(sizes.used, used) })
    }

    pub fn or_larger(self, other: Self) -> Self {
        Self {
            stated: larger(self.stated, other.stated),
            requested: larger(self.requested, other.requested),
            slot: larger(self.slot, other.slot),
            used: larger(self.used, other.used),
        }
    }

    pub fn limit(self) -> Option<f64> {
        larger(self.stated, self.requested).or(self.slot)
    }
}

/// A request in MB that is easy to read, and no smaller than `megabytes`.
pub(crate) fn rounded_up(megabytes: f64) -> u64 {
    let step = match megabytes {
        ..=1024.0 => 128.0,
        ..=8192.0 => 256.0,
        _ => 1024.0,
    };
    ((megabytes / step).ceil().max(1.0) * step) as u64
}

/// The next request to try. How far past its limit the job would have gone is not known, and its
/// last measured use can be far below the limit that stopped it.
pub(crate) fn raised(limit: f64, used: f64) -> u64 {
    let known = limit.max(used);
    rounded_up((limit * if limit < 8192.0 { 2.0 } else { 1.5 }).max(known * 1.5))
}
