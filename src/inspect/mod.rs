//! The library's front door: one reading, or a live one.

mod checker;
mod doctor;
mod fixer;
mod follow_fixes;
mod inspection;
mod names;
mod new_findings;
mod pace;
mod read_options;
mod resubmit;
mod save;
mod wait;
mod watcher;
mod workflows;

pub use checker::Checker;
pub use doctor::Doctor;
pub use fixer::Fixer;
pub(crate) use inspection::explain_at;
pub use inspection::{Inspection, explain};
pub(crate) use new_findings::NewFindings;
pub(crate) use pace::Pace;
pub use read_options::ReadOptions;
pub(crate) use save::{is_an_input, outdated_rerun_files, write_atomically};
pub use wait::WaitRules;
pub use watcher::Watcher;
pub use workflows::{Unit, Workflow, WorkflowKind};
