//! The states of a job, and how it exited.

use std::fmt;

use serde::{Serialize, Serializer};

use crate::counter::counter;

/// What a job is doing, or how it ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum State {
    /// Waiting for a machine.
    Idle,
    /// On a machine: running, or transferring files.
    Running,
    /// Stopped in place.
    Suspended,
    /// Waiting for someone to fix and release it.
    Held,
    /// Ended with exit code 0, or with its `success_exit_code`.
    Succeeded,
    /// Ended with another exit code, or by a signal.
    Failed,
    /// Removed before it ended.
    Removed,
    /// The log doesn't say.
    Unknown,
}

impl State {
    pub(crate) const ALL: [Self; 8] = [
        Self::Idle,
        Self::Running,
        Self::Suspended,
        Self::Held,
        Self::Succeeded,
        Self::Failed,
        Self::Removed,
        Self::Unknown,
    ];

    /// Whether the job is still in the queue, as far as is known.
    pub(crate) fn is_live(self) -> bool {
        matches!(self, Self::Idle | Self::Running | Self::Suspended | Self::Held)
    }

    pub(crate) fn name(self) -> &'static str {
        ["idle", "running", "suspended", "held", "succeeded", "failed", "removed", "unknown"][self as usize]
    }
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl Serialize for State {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

counter! {
    /// How many jobs are in each state. It displays as `2 running, 1 held`.
    Counts by State
}

/// Finer than a state: what the job's time is going into.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Phase {
    Queued,
    Input,
    Running,
    Suspended,
    Output,
    Held,
    Unseen,
    Ended,
}

impl Phase {
    /// The phases before `Unseen`, whose time is added up.
    pub const TIMED: usize = Self::Unseen as usize;

    pub fn of(state: State) -> Self {
        match state {
            State::Idle => Self::Queued,
            State::Running => Self::Running,
            State::Suspended => Self::Suspended,
            State::Held => Self::Held,
            _ => Self::Ended,
        }
    }

    /// The state of a job that has not ended.
    pub fn state(self) -> State {
        match self {
            Self::Queued => State::Idle,
            Self::Input | Self::Running | Self::Output => State::Running,
            Self::Suspended => State::Suspended,
            Self::Held => State::Held,
            Self::Unseen | Self::Ended => State::Unknown,
        }
    }

    pub fn is_executing(self) -> bool {
        matches!(self, Self::Running | Self::Suspended | Self::Output)
    }

    pub fn is_on_a_host(self) -> bool {
        self == Self::Input || self.is_executing()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Exit {
    Code(i32),
    Signal(i32),
}

impl Exit {
    pub fn of(code: Option<i64>, signal: Option<i64>) -> Option<Self> {
        // Windows exit codes use all 32 bits.
        let valid = |number: Option<i64>| number.filter(|&number| number >= 0).map(|number| number as i32);
        valid(code).map(Self::Code).or(valid(signal).map(Self::Signal))
    }

    pub fn is_success(self) -> bool {
        self == Self::Code(0)
    }

    /// Whether it got SIGKILL, itself or as a shell's child.
    pub fn is_kill(self) -> bool {
        matches!(self, Self::Signal(9) | Self::Code(137))
    }

    pub fn code(self) -> Option<i32> {
        if let Self::Code(code) = self { Some(code) } else { None }
    }

    pub fn signal(self) -> Option<i32> {
        if let Self::Signal(signal) = self { Some(signal) } else { None }
    }

    pub fn state(exit: Option<Self>, success_exit_code: i32) -> State {
        match exit {
            Some(Self::Code(code)) if code == success_exit_code => State::Succeeded,
            Some(_) => State::Failed,
            None => State::Unknown,
        }
    }
}

impl fmt::Display for Exit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Code(code) => write!(f, "exit code {code}"),
            Self::Signal(signal) => write!(f, "signal {signal}"),
        }
    }
}
