//! A rule: its entry in the manual, and its checks.

use super::context::Context;
use super::dags::DagContext;
use super::diagnosis::Diagnosis;
use super::finding::Severity;
use super::holds::case::Case;
use super::needs::{HoldNeeds, Needs};
use super::registry::RuleId;
use crate::snapshot::doctor::{LogFolder, Setting};

pub(crate) struct Rule {
    pub id: RuleId,
    pub severity: Severity,
    /// What happened, as a clause.
    pub title: &'static str,
    pub about: &'static str,
    /// What to do, when nothing is known of the case.
    pub advice: &'static str,
    /// One for each kind of evidence that can show it.
    pub checks: &'static [Check],
}

#[derive(Clone, Copy)]
pub(crate) enum Check {
    /// Looks at the jobs and their logs, in the commands that want `scope`.
    Jobs { scope: Scope, needs: fn(Context<'_>, &mut Needs), run: fn(Context<'_>) -> Vec<Diagnosis> },
    /// Writes the steps for a group of held, removed or evicted jobs that `classify` gave this cause.
    Hold { needs: HoldNeeds, advise: Advise },
    /// Looks at DAGMan's own files.
    Dag(fn(DagContext<'_>) -> Vec<Diagnosis>),
    /// Looks at a folder where a log is, or could be.
    Place(fn(&Rule, &LogFolder, &Setting) -> Option<Diagnosis>),
}

impl Check {
    /// A check that needs only the logs and the queue.
    pub const fn jobs(scope: Scope, run: fn(Context<'_>) -> Vec<Diagnosis>) -> Self {
        Self::Jobs { scope, needs: |_, _| {}, run }
    }

    pub const fn hold(advise: Advise) -> Self {
        Self::Hold { needs: HoldNeeds::Mount, advise }
    }
}

/// Which findings a command wants.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Scope {
    /// Those that say how far the states can be trusted. Every scope includes them.
    States,
    Holds,
    Usage,
    #[default]
    All,
}

impl Scope {
    pub fn includes(self, other: Self) -> bool {
        self == other || self == Self::All || other == Self::States
    }
}

/// Adds the advice for one cause of holds to a case.
pub(crate) type Advise = fn(&mut Case<'_>);

/// A part of the manual.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Section {
    Submit,
    Holds,
    Jobs,
    Dags,
    Logs,
    Storage,
}

impl Rule {
    /// `None` unless it is a cause of holds.
    pub fn hold_check(&self) -> Option<(HoldNeeds, Advise)> {
        self.checks.iter().find_map(|check| match *check {
            Check::Hold { needs, advise } => Some((needs, advise)),
            _ => None,
        })
    }
}
