//! One thing that `fix` does.

use std::path::PathBuf;

use serde::Serialize;

use crate::event::JobId;
use crate::job::JobKey;
use crate::results::RerunFile;
use crate::schedd::Change;

/// What an [`Action`] does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ActionKind {
    /// Raises a limit of held jobs.
    Edit,
    /// Releases held jobs.
    Release,
    /// Submits failed work again.
    Resubmit,
    /// Stops running jobs, which then start again.
    Vacate,
}

/// One step of a [`FixPlan`](crate::FixPlan).
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Action {
    /// What it does.
    pub kind: ActionKind,
    /// The jobs that it is about.
    pub jobs: Vec<JobId>,
    /// The same as a sentence, with the reason.
    pub text: String,
    /// Whether it was carried out for all of its jobs.
    pub done: bool,
    /// The jobs for which it was tried and not done, mostly because someone else had changed them.
    pub skipped: Vec<JobId>,
    /// What went wrong, if a command failed.
    pub error: Option<String>,
    #[serde(skip)]
    pub(crate) work: Work,
}

#[derive(Clone, Debug)]
pub(crate) enum Work {
    /// In order. The last one confirms the action.
    Changes(Vec<Change>),
    Submit(Submission),
}

#[derive(Clone, Debug)]
pub(crate) struct Submission {
    /// The failed jobs that it replaces.
    pub replaces: Vec<JobKey>,
    /// The folder that is locked meanwhile.
    pub folder: PathBuf,
    /// Whether no ad shows whose the work is, so that the folder must be the user's own.
    pub needs_own_folder: bool,
    /// A new submit file, to be written first.
    pub file: Option<RerunFile>,
    pub words: Vec<String>,
    pub runs_in: PathBuf,
}

impl Work {
    pub fn submission(&self) -> Option<&Submission> {
        if let Self::Submit(submission) = self { Some(submission) } else { None }
    }
}

impl Action {
    pub(super) fn new(kind: ActionKind, mut jobs: Vec<JobId>, text: String, work: Work) -> Self {
        jobs.sort_unstable();
        Self { kind, jobs, text, done: false, skipped: Vec::new(), error: None, work }
    }
}
