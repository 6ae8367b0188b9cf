//! Says what state your HTCondor jobs are in, why they are stuck, and what to type next.
//!
//! - [`Inspection`] reads logs once, into [`Job`]s and [`Finding`]s.
//! - [`Watcher`] keeps an inspection up to date, and [`Progress`] says when to stop.
//! - [`explain`] gives the cause behind a hold reason.
//! - [`read_events`] streams a log's [`Event`]s.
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
mod dag;
mod diagnose;
mod event;
#[cfg(fuzzing)]
pub mod fuzz;
mod htmap;
mod inspect;
mod job;
mod model;
mod os;
pub mod results;
mod schedd;
mod snapshot;
mod source;
mod stderr;
mod storage;
mod submit;
mod view;

/// The `htlog` command. It is here for the binary, and is no part of the library's API.
#[doc(hidden)]
pub use cli::run as run_command_line;
pub use collect::{AskQueue, read_events};
pub use diagnose::{Fact, Finding, Fix, Remedy, Severity};
pub use event::{Body, Event, JobId, ParseJobIdError, Slot, Timestamp};
pub use inspect::{Doctor, Inspection, ReadOptions, Unit, WaitRules, Watcher, Workflow, WorkflowKind, explain};
pub use job::{Counts, Job, State};
pub use model::{Outcome, Progress, Tally};
pub use schedd::Users;
pub use source::{Cursor, Entry, Error, ErrorKind, ParseCursorError, Reader};

#[cfg(doctest)]
#[doc = include_str!("../docs/library.md")]
struct LibraryPage;
