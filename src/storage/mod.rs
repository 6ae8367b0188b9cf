//! A path to facts: its mount, its space, and what really works there.

mod afs;
mod filesystem;
mod look;
mod mounts;
mod place;
mod probe;
mod quota;
mod resolve;
mod tool;

pub(crate) use filesystem::Filesystem;
pub(crate) use look::Access;
pub(crate) use mounts::MountTable;
pub(crate) use place::Place;
pub(crate) use probe::Probe;
pub(crate) use quota::Quota;
#[cfg(test)]
pub(crate) use resolve::DanglingLink;
pub(crate) use resolve::real_path;
#[cfg(test)]
pub(crate) use {afs::Afs, probe::Outcome};
