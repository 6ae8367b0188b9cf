//! Writes submit files for some of the jobs of others.
//!
//! A [`Recipe`] has one job's commands as they were written. A file can't set `Process` in every release, so
//! `$(Process)` and its like are renamed to variables of the new `queue` statement, which keep their first values.

mod recipe;
mod rename;
mod seal;
mod writer;

pub(crate) use recipe::{Recipe, RequestValue};
pub(super) use rename::rename;
pub(crate) use seal::{Author, Seal};
pub(crate) use writer::{group_by_file, write_file};
