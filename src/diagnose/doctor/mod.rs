//! Whether the schedd can write a log in a place, and where else to put it.

pub(super) mod afs;
mod candidates;
mod checkup;
mod describe;
pub(super) mod fitness;
mod judge;
pub(super) mod reach;
mod relocate;
pub(super) mod room;
pub(crate) mod site;
#[cfg(test)]
mod tests;

pub(super) use afs::AFS_NEEDS_TOKEN;
pub(crate) use candidates::{candidate_paths, ranked};
pub(super) use checkup::diagnose;
pub use checkup::{Checkup, ProbeJob, ProbeResult, Schedd, ScheddLocation, Storage};
pub(crate) use describe::describe_place;
pub(super) use fitness::{NO_HARD_LINKS, NO_LOCKS, READ_ONLY};
pub(super) use judge::unreadable;
pub(crate) use judge::{needs_another_place, shortages};
pub(crate) use site::{ScheddPlace, Site};
