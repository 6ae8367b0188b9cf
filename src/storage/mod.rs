//! A path to facts: its mount, its space, and what really works there.

mod afs;
mod filesystem;
mod mounts;
mod place;
mod probe;
mod stderr;

pub(crate) use filesystem::Filesystem;
pub(crate) use mounts::{Mount, MountTable};
pub(crate) use place::{Access, Place, real_path};
pub(crate) use probe::{Outcome, Probe};
pub(crate) use stderr::{Stderr, last_lines};
