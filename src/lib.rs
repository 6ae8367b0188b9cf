//! Says what state your HTCondor jobs are in, why they are stuck, and what to type next.
//!
//! - [`Inspection`] reads logs once, into [`Workflow`]s, [`Job`]s and [`Finding`]s. It gives what each command
//!   prints as a struct of [`results`].
//! - [`Watcher`] keeps an inspection up to date, and can wait until nothing more can happen.
//! - [`Checker`] finds the mistakes of a submit file or a DAG, before it is submitted.
//! - [`Fixer`] plans what can be done about held and failed jobs, and carries that out. Nothing else changes a job.
//! - [`explain`] gives the cause behind a hold reason.
//! - [`Doctor`] says whether the schedd can write a log in a place.
//! - [`Reader`] gives a log's [`Event`]s, and can go on later from a [`Cursor`]. [`read_events`] is one fast pass.
//!
//! ```
//! use htlog::{AskQueue, Inspection, State};
//!
//! let inspection = Inspection::read(&["tests/fixtures/pool/memory.log"], AskQueue::Never);
//! assert_eq!(inspection.counts().get(State::Held), 1);
//! assert_eq!(inspection.findings()[0].id, "memory-exceeded");
//! ```

mod cli;
mod collect;
mod counter;
mod dag;
mod diagnose;
mod event;
mod fix;
#[cfg(fuzzing)]
pub mod fuzz;
mod htmap;
mod inspect;
mod job;
mod manager;
mod model;
mod os;
mod presubmit;
#[cfg(feature = "python")]
mod python;
pub mod results;
mod schedd;
mod script;
mod snapshot;
mod source;
mod stderr;
mod storage;
mod submit;
mod text;
mod view;

/// The `htlog` command. It is here for the binary, and is no part of the library's API.
#[doc(hidden)]
pub use cli::run as run_command_line;
pub use collect::{AskQueue, read_events};
pub use diagnose::{Fact, Finding, Fix, Remedy, Severity};
pub use event::{Body, Event, JobId, ParseJobIdError, Slot, Timestamp};
pub use fix::{Action, ActionKind, FixOptions, FixPlan, LeftAlone};
pub use inspect::{
    Checker, Doctor, Fixer, Inspection, ReadOptions, Unit, WaitRules, Watcher, Workflow, WorkflowKind, explain,
};
pub use job::{Counts, Job, State};
pub use model::{Outcome, Progress, Tally};
pub use schedd::Users;
pub use source::{Cursor, Entry, Error, ErrorKind, ParseCursorError, Reader};

#[cfg(doctest)]
#[doc = include_str!("../docs/library.md")]
struct LibraryPage;
