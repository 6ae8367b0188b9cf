//! The library's front door: one reading, or a live one.

mod inspection;
mod pace;
mod wait;
mod watcher;

pub(crate) use inspection::explain_at;
pub use inspection::{Inspection, explain};
pub(crate) use pace::Pace;
pub use wait::WaitRules;
pub use watcher::Watcher;
