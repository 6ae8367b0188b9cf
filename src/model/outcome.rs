//! Where a unit of work stands, and how many stand where.

use serde::Serialize;

use crate::counter::counter;
use crate::dag::NodeState;
use crate::job::{Counts, State};

/// Where a unit of work stands, over all its tries.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Outcome {
    /// It has no job yet, and can still get one.
    Waiting,
    /// Its job waits for a machine.
    Idle,
    /// Its job runs.
    Running,
    /// Its job is suspended on its machine.
    Suspended,
    /// Its job is held.
    Held,
    /// It is known to have succeeded.
    Succeeded,
    /// It has failed for good.
    Failed,
    /// Its job was removed.
    Removed,
    /// It has no job, and never will.
    Blocked,
    /// Nothing tells.
    Unknown,
}

impl Outcome {
    pub(crate) const ALL: [Self; 10] = [
        Self::Waiting,
        Self::Idle,
        Self::Running,
        Self::Suspended,
        Self::Held,
        Self::Succeeded,
        Self::Failed,
        Self::Removed,
        Self::Blocked,
        Self::Unknown,
    ];

    pub(crate) fn of(state: State) -> Self {
        match state {
            State::Idle => Self::Idle,
            State::Running => Self::Running,
            State::Suspended => Self::Suspended,
            State::Held => Self::Held,
            State::Succeeded => Self::Succeeded,
            State::Failed => Self::Failed,
            State::Removed => Self::Removed,
            State::Unknown => Self::Unknown,
        }
    }

    pub(crate) fn of_node(state: NodeState) -> Self {
        match state {
            NodeState::Waiting => Self::Waiting,
            NodeState::Idle => Self::Idle,
            NodeState::Running => Self::Running,
            NodeState::Held => Self::Held,
            NodeState::Succeeded => Self::Succeeded,
            NodeState::Failed => Self::Failed,
            NodeState::Blocked => Self::Blocked,
        }
    }

    /// The nearest state that a job can be in. A job that is still to be made counts as idle.
    pub(crate) fn state(self) -> Option<State> {
        Some(match self {
            Self::Waiting | Self::Idle => State::Idle,
            Self::Running => State::Running,
            Self::Suspended => State::Suspended,
            Self::Held => State::Held,
            Self::Succeeded => State::Succeeded,
            Self::Failed => State::Failed,
            Self::Removed => State::Removed,
            Self::Unknown => State::Unknown,
            Self::Blocked => return None,
        })
    }

    /// Its name in JSON, such as `held`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Waiting => "waiting",
            _ => self.state().map_or("blocked", State::name),
        }
    }

    /// Whether nothing more will happen to it.
    pub fn has_ended(self) -> bool {
        matches!(self, Self::Succeeded | Self::Failed | Self::Removed | Self::Blocked)
    }
}

counter! {
    /// How many units have each outcome. It displays as `2 running, 1 held`.
    Tally by Outcome
}

impl Tally {
    pub(crate) fn ended(&self) -> u64 {
        self.present().filter(|(outcome, _)| outcome.has_ended()).map(|(_, units)| units).sum()
    }

    pub(crate) fn as_job_counts(&self) -> Counts {
        let mut counts = Counts::default();
        for (outcome, units) in self.present() {
            if let Some(state) = outcome.state() {
                counts.add(state, units);
            }
        }
        counts
    }
}

impl std::iter::Sum for Tally {
    fn sum<I: Iterator<Item = Self>>(tallies: I) -> Self {
        let mut sum = Self::default();
        for (outcome, units) in tallies.flat_map(Self::present) {
            sum.add(outcome, units);
        }
        sum
    }
}
