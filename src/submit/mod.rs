//! Submit files: what they say about each job, and a new one for some of those jobs.
//!
//! Nothing in a submit file is run. What needs a command, or is not understood, is unknown.

mod ad;
mod arguments;
mod built_in;
mod commands;
mod file;
mod folder;
mod functions;
mod job;
mod launch;
mod macros;
mod mark;
mod outputs;
mod pattern;
mod place;
mod preview;
mod queue;
mod rerun;
mod syntax;
#[cfg(test)]
mod tests;
mod text;

pub(crate) use ad::{Attributes, Comparison, Role, Verdict, size};
pub(crate) use arguments::Arguments;
pub(crate) use file::SubmitFile;
pub(crate) use folder::{Files, Folder, MAX_FILE_MIB, Modified};
pub(crate) use job::{Proc, ProcKey};
pub(crate) use launch::{Launch, NO_FILE, Notes};
pub(crate) use mark::RerunOf;
pub(crate) use place::{Place, Problem, ProblemKind};
pub(crate) use preview::{Line, NEXT_CLUSTER};
pub(crate) use rerun::{Author, Recipe, RequestValue, group_by_file, write_file};
pub(crate) use text::{Text, UNKNOWN, is_known, text_of};
