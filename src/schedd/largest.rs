//! The most that one slot of the pool can give a job.

use super::TIME_LIMIT;
use super::requirements::total_of;
use crate::job::usage::Resource;
use crate::os::command;

/// In MB. `None` is "not known".
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct LargestSlot {
    pub memory_mb: Option<u64>,
    pub disk_mb: Option<u64>,
}

impl LargestSlot {
    pub fn ask() -> Self {
        let [memory, disk] = [Resource::Memory, Resource::Disk].map(total_of);
        let words = ["-constraint", "DynamicSlot =!= true", "-af", &memory, &disk];
        let table = command::run("condor_status", words, TIME_LIMIT).unwrap_or_default();
        let most = |column| {
            let figures = table.lines().filter_map(|line| line.split(' ').nth(column)?.parse::<f64>().ok());
            figures.reduce(f64::max).map(|figure| figure as u64)
        };
        Self { memory_mb: most(0), disk_mb: most(1).map(|kb| kb / 1024) }
    }
}
