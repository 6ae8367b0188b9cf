//! Held, removed and evicted jobs: their groups, and a finding with a fix for each.

pub(crate) mod case;
pub(crate) mod finding;
pub(crate) mod group;
pub(crate) mod limit;
pub(crate) mod stop;

pub(crate) use finding::{add_needs, stopped_jobs};
pub(crate) use stop::{StopKind, paths_of_hold};
