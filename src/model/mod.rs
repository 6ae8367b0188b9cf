//! The work as its user sees it: workflows, their units, and one outcome for each. No I/O.
//!
//! Counts, rows, `wait` and findings all read this, so they can't disagree.

mod choice;
mod cluster;
mod dag;
mod dag_members;
mod dag_view;
mod id_runs;
mod jobs;
mod managed;
mod map;
mod outcome;
mod owners;
mod progress;
mod proof;
mod queue;
mod select;
mod suspects;
mod tasks;
mod tries;
mod verdict;
mod work;
mod workflow;

pub(crate) use dag_view::Dag;
pub(crate) use managed::{Candidate, Managed, candidates};
pub use map::ComponentState;
pub(crate) use map::Components;
pub use outcome::{Outcome, Tally};
pub use progress::Progress;
pub(crate) use suspects::Suspicion;
pub(crate) use work::{ClusterKey, Model};
pub(crate) use workflow::{Kind, Label, Unit, Workflow};
