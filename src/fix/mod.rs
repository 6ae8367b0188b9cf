//! Which of the findings' steps `htlog fix` takes. No I/O: a plan is a pure function of a model and the user's limits.

mod action;
mod holds;
mod options;
mod plan;
mod retries;
#[cfg(test)]
mod simulation;
mod stuck;

pub use action::{Action, ActionKind};
pub(crate) use action::{Submission, Work};
pub use options::FixOptions;
pub use plan::{FixPlan, LeftAlone};
