//! How often a follower looks. However many logs there are, the quiet ones cost about the same.

use std::time::Duration;

pub(super) const ACTIVE_INTERVAL: Duration = Duration::from_millis(500);
/// How long a log that grew while we watched counts as active.
pub(super) const ACTIVE_FOR: Duration = Duration::from_secs(60);
/// NFS keeps a file's attributes for no longer than this, so after it they can be had without opening the file.
pub(super) const ATTRIBUTES_EXPIRE: Duration = Duration::from_secs(60);

const LONGEST_QUIET_INTERVAL: Duration = Duration::from_secs(60);
const LONGEST_FINISHED_INTERVAL: Duration = Duration::from_secs(600);
const LONGEST_SEARCH_INTERVAL: Duration = Duration::from_secs(30);
/// What each file adds to the interval.
const PER_QUIET_LOG: Duration = Duration::from_millis(6);
const PER_FINISHED_LOG: Duration = Duration::from_millis(60);
const PER_SEARCHED_FILE: Duration = Duration::from_millis(1);
const PER_SEARCH_REQUEST: Duration = Duration::from_millis(60);

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Activity {
    Active,
    /// Some of its jobs have not ended.
    Quiet {
        since_written: Duration,
    },
    /// All of its jobs have ended, though a new submission can still add more. Or it may yet become a log.
    Finished,
    /// It is plainly no log.
    Unrelated,
}

fn times(each: Duration, count: usize) -> Duration {
    each.saturating_mul(u32::try_from(count).unwrap_or(u32::MAX))
}

/// How long to leave one of `files` alone.
pub(super) fn interval(activity: Activity, files: usize) -> Duration {
    match activity {
        Activity::Active => ACTIVE_INTERVAL,
        Activity::Quiet { since_written } => {
            let longest = times(PER_QUIET_LOG, files).clamp(ACTIVE_INTERVAL, LONGEST_QUIET_INTERVAL);
            (since_written / 4).clamp((longest / 3).max(ACTIVE_INTERVAL), longest)
        }
        Activity::Finished => times(PER_FINISHED_LOG, files).clamp(ACTIVE_INTERVAL, LONGEST_FINISHED_INTERVAL),
        Activity::Unrelated => LONGEST_FINISHED_INTERVAL,
    }
}

/// Part of `interval`, so that files that were read together do not come due together.
pub(super) fn staggered(interval: Duration, file: usize) -> Duration {
    const STEPS: usize = 60;
    (times(interval, file % STEPS + 1) / STEPS as u32).max(interval.min(ACTIVE_INTERVAL))
}

pub(super) fn search_interval(requests: usize, files: usize) -> Duration {
    let cost = times(PER_SEARCH_REQUEST, requests) + times(PER_SEARCHED_FILE, files);
    cost.clamp(ACTIVE_INTERVAL, LONGEST_SEARCH_INTERVAL)
}
