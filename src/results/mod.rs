//! Each command's result, as one struct. Its serialized form is the command's JSON. No I/O.

mod dags;
mod detail;
mod explanation;
mod groups;
mod holds;
mod identities;
mod jobs;
mod maps;
mod node;
mod redaction;
mod report;
mod rerun;
mod rows;
mod secrets;
mod status;
mod story;
mod usage;
mod wait;

pub(crate) use dags::Drawing;
pub use dags::{DagRecord, Dags, NodeRow};
pub(crate) use detail::{FailedJobs, RowDetail};
pub(crate) use explanation::Explanation;
pub(crate) use groups::{Group, Grouping};
pub(crate) use holds::Holds;
pub(crate) use jobs::{JobFilter, JobRecord, Order};
pub(crate) use maps::{ComponentRecord, MapRecord, Maps};
pub(crate) use node::{NodeStory, Relative};
pub(crate) use redaction::Redaction;
pub(crate) use report::{Report, SavedReport, StatesOverTime};
pub use rerun::Rerun;
pub(crate) use rows::{Row, with_finished_folded};
pub(crate) use secrets::without_secrets;
pub(crate) use status::{NodeRecord, Status, Totals, Update};
pub(crate) use story::Story;
pub(crate) use usage::UsageSummary;
pub(crate) use wait::{WaitOutcome, Waited};
