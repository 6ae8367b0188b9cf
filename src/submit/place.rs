//! A line of a submit file, and what is wrong with one.

use std::fmt;
use std::sync::Arc;

/// Shown as `job.sub:6`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Place {
    pub file: Arc<str>,
    /// The line that the statement starts on. 0 stands for the whole file.
    pub line: usize,
    /// The statement, with its continued lines joined.
    pub text: Arc<str>,
}

impl Place {
    pub fn of_file(name: &str) -> Self {
        Self { file: name.into(), line: 0, text: "".into() }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            0 => f.write_str(&self.file),
            line => write!(f, "{}:{line}", self.file),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum ProblemKind {
    /// `condor_submit` refuses the line.
    Syntax,
    /// An `error :` line, at which `condor_submit` stops.
    Stop,
    MissingInclude,
    MissingItems,
    NoQueue,
    /// The line may be sound, but its effect can't be known here.
    Unknown,
    UnknownItems,
}

impl ProblemKind {
    /// Whether the file's commands are known all the same.
    pub(super) fn is_of_items(self) -> bool {
        matches!(self, Self::MissingItems | Self::NoQueue | Self::UnknownItems)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Problem {
    pub place: Place,
    pub kind: ProblemKind,
    pub text: String,
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.place, self.text)
    }
}
