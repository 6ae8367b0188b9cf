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
pub use groups::{Group, Grouping};
pub use holds::Holds;
pub use jobs::JobRecord;
pub(crate) use jobs::{JobFilter, Order};
pub use maps::{ComponentRecord, MapRecord, Maps};
pub use node::{Attempt, Definition, NodeStory, Relative};
pub(crate) use redaction::Redaction;
pub(crate) use report::{Report, SavedReport, StatesOverTime};
pub use rerun::{LeftOut, Rerun};
pub(crate) use rows::{Row, with_finished_folded};
pub(crate) use secrets::without_secrets;
pub(crate) use status::Update;
pub use status::{NodeRecord, Status, Totals};
pub use story::{JobFigures, Story};
pub use usage::{GroupUsage, UsageSummary};
pub use wait::{WaitOutcome, Waited};

pub use crate::dag::{DagOutcome, NodeCounts, NodeState};
pub use crate::diagnose::HostRecord;
pub use crate::diagnose::advice::{Advice, Change, Figures, Usage};
pub use crate::diagnose::doctor::{Checkup, ProbeJob, ProbeResult, Schedd, ScheddLocation, Storage};
pub use crate::job::timeline::Moment;
pub use crate::job::usage::{Resource, Spread, Times};
pub use crate::model::ComponentState;
