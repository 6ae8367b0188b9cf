//! Text as users paste it: a reason, a code, a table, ads, a piece of a log, or some program's errors.

mod ads;
mod explain;
mod jobs;
mod log;
mod mail;
mod program;
mod queue;
mod quoting;
mod reasons;
mod snakemake;
mod submit;
mod table;
mod wrapping;

pub(crate) use explain::explain;
pub(crate) use reasons::Codes;
