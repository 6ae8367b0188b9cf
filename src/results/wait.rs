//! What `wait` gives.

use serde::Serialize;

use super::groups::Grouping;
use super::status::Status;
use crate::model::{Model, Progress};

/// How a wait ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum WaitOutcome {
    Succeeded,
    Failed,
    Held,
    TimedOut,
    Unproven,
}

impl WaitOutcome {
    pub fn of(progress: Progress) -> Option<Self> {
        match progress {
            Progress::Succeeded => Some(Self::Succeeded),
            Progress::Failed => Some(Self::Failed),
            Progress::Blocked => Some(Self::Held),
            Progress::Unproven => Some(Self::Unproven),
            Progress::Pending => None,
        }
    }
}

#[derive(Debug, Serialize)]
pub(crate) struct Waited<'a> {
    pub outcome: WaitOutcome,
    /// `log:line` of each last record that is not whole, even if its writer may yet end it.
    pub cut_logs: Vec<String>,
    #[serde(flatten)]
    pub status: Status<'a>,
}

impl<'a> Waited<'a> {
    pub fn of(model: &'a Model, outcome: WaitOutcome) -> Self {
        let logs = model.snapshot().logs.iter();
        let cut_logs =
            logs.filter_map(|log| Some(format!("{}:{}", log.name(), log.ending.as_ref()?.cut_at?))).collect();
        Self { outcome, cut_logs, status: Status::of(model, Grouping::Batch) }
    }
}
