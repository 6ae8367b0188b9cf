//! `condor_*` commands to facts: settings, the queue, and the probe job. `change` alone changes the user's jobs.

mod change;
mod config;
mod largest;
mod names;
mod probe;
mod queue;
mod requirements;
mod slots;
mod tail;
mod whereabouts;

use std::time::Duration;

pub(crate) use change::{Change, Seen, Test, Verb};
pub(crate) use config::{Config, Policy, Requirement};
pub(crate) use largest::LargestSlot;
pub(crate) use names::is_default_elsewhere;
pub(crate) use probe::{Proof, prove};
pub use queue::Users;
pub(crate) use queue::{HISTORY_SCAN_LIMIT, MAX_LISTED, Query};
pub(crate) use requirements::{request_attribute, slot_attribute};
pub(crate) use slots::{Mismatch, Supply, UnmetClause, mismatches, pool_mismatches};
pub(crate) use tail::tail;
pub(crate) use whereabouts::{Whereabouts, is_this_host};

/// How long any one command may take.
const TIME_LIMIT: Duration = Duration::from_secs(8);

/// Whether `name` can be given to `-name`. It comes from a log, so it must not read as an option.
pub(crate) fn is_addressable(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "@.-_".contains(c))
        && name.parse::<std::net::IpAddr>().is_err()
}

/// The arguments that send a command to the schedd called `name`, or else to the default one.
pub(crate) fn naming(name: Option<&str>) -> Vec<&str> {
    name.filter(|name| is_addressable(name)).map_or_else(Vec::new, |name| vec!["-name", name])
}
