//! What `wait` gives.

use serde::Serialize;

use super::groups::Grouping;
use super::status::Status;
use crate::model::{Model, Progress};

/// How a wait ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum WaitOutcome {
    /// All of the work is known to have succeeded.
    Succeeded,
    /// A part of it failed or was removed.
    Failed,
    /// Holds block all that is left.
    Held,
    /// The time ran out, or the wait was stopped.
    TimedOut,
    /// No failure is known and nothing more will be, but the logs do not prove success.
    Unproven,
}

impl WaitOutcome {
    pub(crate) fn of(progress: Progress) -> Option<Self> {
        match progress {
            Progress::Succeeded => Some(Self::Succeeded),
            Progress::Failed => Some(Self::Failed),
            Progress::Blocked => Some(Self::Held),
            Progress::Unproven => Some(Self::Unproven),
            Progress::Pending => None,
        }
    }
}

/// How a wait ended, and where the work then stood.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Waited<'a> {
    /// How it ended.
    pub outcome: WaitOutcome,
    /// `log:line` of each last record that is not whole, even if its writer may yet end it.
    pub cut_logs: Vec<String>,
    /// Where the work stood.
    #[serde(flatten)]
    pub status: Status<'a>,
}

impl<'a> Waited<'a> {
    pub(crate) fn of(model: &'a Model, outcome: WaitOutcome) -> Self {
        let logs = model.snapshot().logs.iter();
        let cut_logs =
            logs.filter_map(|log| Some(format!("{}:{}", log.name(), log.ending.as_ref()?.cut_at?))).collect();
        Self { outcome, cut_logs, status: Status::of(model, Grouping::Batch) }
    }
}
