//! Where a unit of work stands, and how many stand where.

use std::fmt;

use serde::{Serialize, Serializer};

use crate::job::{Counts, State};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Outcome {
    /// It has no job yet, and can still get one.
    Waiting,
    Idle,
    Running,
    Suspended,
    Held,
    Succeeded,
    Failed,
    Removed,
    /// It has no job, and never will.
    Blocked,
    Unknown,
}

impl Outcome {
    pub const ALL: [Self; 10] = [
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

    pub fn of(state: State) -> Self {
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

    /// The nearest state that a job can be in. A job that is still to be made counts as idle.
    pub fn state(self) -> Option<State> {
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

    pub fn name(self) -> &'static str {
        match self {
            Self::Waiting => "waiting",
            _ => self.state().map_or("blocked", State::name),
        }
    }

    pub fn has_ended(self) -> bool {
        matches!(self, Self::Succeeded | Self::Failed | Self::Removed | Self::Blocked)
    }
}

/// How many units have each outcome. It displays as `2 running, 1 held`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Tally([u64; Outcome::ALL.len()]);

impl Tally {
    pub fn get(&self, outcome: Outcome) -> u64 {
        self.0[outcome as usize]
    }

    pub fn total(&self) -> u64 {
        self.0.iter().sum()
    }

    pub fn add(&mut self, outcome: Outcome, units: u64) {
        self.0[outcome as usize] += units;
    }

    pub fn present(self) -> impl Iterator<Item = (Outcome, u64)> {
        Outcome::ALL.into_iter().zip(self.0).filter(|&(_, count)| count > 0)
    }

    pub fn ended(&self) -> u64 {
        self.present().filter(|(outcome, _)| outcome.has_ended()).map(|(_, units)| units).sum()
    }

    pub fn as_job_counts(&self) -> Counts {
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

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts: Vec<String> = self.present().map(|(outcome, count)| format!("{count} {}", outcome.name())).collect();
        f.pad(&if parts.is_empty() { "no jobs".into() } else { parts.join(", ") })
    }
}

impl Serialize for Tally {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(Outcome::ALL.into_iter().zip(self.0))
    }
}
