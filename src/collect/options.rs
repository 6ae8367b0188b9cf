//! How to read, and what is wanted.

use std::path::PathBuf;

use crate::diagnose::Scope;
use crate::event::Depth;
use crate::job::{JobPattern, Selection};
use crate::schedd::Users;
use crate::source::Control;

/// Whether to ask the schedd, through `condor_q` and `condor_history`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum AskQueue {
    /// Only where the log can't be trusted, or a held job's fix needs its ad.
    #[default]
    IfNeeded,
    /// Always.
    Always,
    /// Never. No other program is started either.
    Never,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Options {
    pub selection: Selection,
    pub ask: AskQueue,
    /// Whose jobs in the queue to start from.
    pub users: Option<Users>,
    pub control: Control,
    pub scope: Scope,
    /// Whether every job's usage is wanted.
    pub accounting: bool,
    /// Whether every job's command, item and stderr are wanted, and not just those of the jobs that failed.
    pub commands: bool,
    /// Whether every job's item is wanted.
    pub tasks: bool,
    /// Whether the jobs that `rerun` would take are held against their whole ads.
    pub reruns: bool,
    /// Whether the command of one job of each cluster is wanted, which tells its kind.
    pub programs: bool,
    /// Whether the error of each job that failed is wanted, whatever the scope.
    pub errors: bool,
    /// Whether the stderr and the outputs of every job that exited 0 are checked.
    pub verifies: bool,
    /// Paths with macros, of outputs that each job must have made.
    pub expected: Vec<String>,
    /// Whether every input of every held job is looked for, to see if a release can work.
    pub plans_fixes: bool,
    pub keeps_changes: bool,
    /// A path that will be a folder, if it comes to exist.
    pub awaited_folder: Option<PathBuf>,
    /// The jobs whose events are kept.
    pub timeline: Option<JobPattern>,
    /// Whether the execute host is asked for the output of that job, if it runs.
    pub tails: bool,
}

impl Options {
    /// With paths, the users only pick jobs. With none, their jobs in the queue are also where to start.
    pub fn for_paths(mut self, paths: &[PathBuf]) -> Self {
        if let Some(users) = &self.users {
            self.selection.owners = users.names().unwrap_or_default();
        }
        self.users = self.users.filter(|_| paths.is_empty());
        self
    }

    pub(super) fn depth(&self) -> Depth {
        if self.accounting { Depth::Usage } else { Depth::Outcome }
    }
}
