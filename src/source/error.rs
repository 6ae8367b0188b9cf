//! Why an input could not be read.

use std::io;
use std::path::{Path, PathBuf};

use rustix::io::Errno;

use crate::os::NoResult;

/// An input that could not be read, or not all of it. It displays as one line: the path, and why.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{}: {problem}", path.display())]
pub struct Error {
    pub(crate) path: PathBuf,
    pub(crate) problem: Problem,
}

impl Error {
    pub(crate) fn new(path: &Path, problem: impl Into<Problem>) -> Self {
        Self { path: path.into(), problem: problem.into() }
    }

    /// The file or folder, as it was given or found.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// What went wrong, for a program to act on.
    pub fn kind(&self) -> ErrorKind {
        match self.problem {
            Problem::Missing => ErrorKind::NotFound,
            Problem::Unreadable { errno: Some(Errno::ACCESS | Errno::PERM), .. } => ErrorKind::PermissionDenied,
            Problem::Unreadable { .. } | Problem::Packed { .. } => ErrorKind::Unreadable,
            Problem::Unresponsive => ErrorKind::Unresponsive,
            Problem::Stopped => ErrorKind::Stopped,
            Problem::NoLogs => ErrorKind::NoLogs,
            Problem::NotALog(_) | Problem::Unframed | Problem::Gap(_) => ErrorKind::NotALog,
            Problem::ForeignCursor => ErrorKind::ForeignCursor,
            Problem::Other(_) => ErrorKind::Invalid,
        }
    }

    /// The `errno` behind it, if the system gave one.
    pub fn raw_os_error(&self) -> Option<i32> {
        let missing = (self.problem == Problem::Missing).then_some(Errno::NOENT);
        self.problem.errno().or(missing).map(Errno::raw_os_error)
    }
}

/// The kinds of [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// There is no such file or folder.
    NotFound,
    /// This user may not read it. On AFS, that is often a token that has expired.
    PermissionDenied,
    /// Reading or unpacking it failed.
    Unreadable,
    /// Its filesystem does not answer.
    Unresponsive,
    /// The caller stopped the read before its end.
    Stopped,
    /// The folder has no event log.
    NoLogs,
    /// The file is no event log, or stops being one.
    NotALog,
    /// The cursor belongs to another log.
    ForeignCursor,
    /// It was read, but what it holds is not valid or is over a limit.
    Invalid,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub(crate) enum Problem {
    #[error("no such file or folder")]
    Missing,
    #[error("cannot read it: {cause}")]
    Unreadable { errno: Option<Errno>, cause: String },
    #[error("its filesystem does not answer; the file server may be down")]
    Unresponsive,
    #[error("reading was stopped before the end")]
    Stopped,
    #[error("the cursor was made for another log; read this one from its start")]
    ForeignCursor,
    #[error("it is compressed with {format}, which htlog cannot read; decompress it with `{command}`")]
    Packed { format: &'static str, command: &'static str },
    #[error("no HTCondor event log in this folder; name the file from your submit file's `log =` line")]
    NoLogs,
    #[error("not an HTCondor event log: no record starts like `000 (12.000.000) 2025-03-04 10:00:00`; it begins {0:?}")]
    NotALog(String),
    #[error(
        "it has event headers, but no unindented `...` line ends any of them; was it indented, or saved with CR line \
         endings?"
    )]
    Unframed,
    #[error("htlog stopped reading after {0} MiB with no event")]
    Gap(usize),
    #[error("{0}")]
    Other(String),
}

impl From<io::Error> for Problem {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::NotFound => Self::Missing,
            _ => match error.downcast::<Self>() {
                Ok(problem) => problem,
                Err(error) => Self::Unreadable { errno: Errno::from_io_error(&error), cause: error.to_string() },
            },
        }
    }
}

impl From<NoResult> for Problem {
    fn from(cause: NoResult) -> Self {
        match cause {
            NoResult::Stalled => Self::Unresponsive,
            NoResult::Stopped => Self::Stopped,
        }
    }
}

impl Problem {
    /// Whether it can go away with no help from the user, as when a server comes back.
    pub fn can_clear(&self) -> bool {
        let is_outage =
            |errno| [Errno::IO, Errno::STALE, Errno::TIMEDOUT, Errno::NOTCONN, Errno::HOSTDOWN].contains(&errno);
        matches!(self, Self::Missing | Self::Unresponsive) || self.errno().is_some_and(is_outage)
    }

    pub fn errno(&self) -> Option<Errno> {
        match self {
            Self::Unreadable { errno, .. } => *errno,
            _ => None,
        }
    }

    pub fn toml(text: &str, error: &toml::de::Error) -> Self {
        let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
        Self::Other(format!("line {}: not valid settings: {}", before.matches('\n').count() + 1, error.message()))
    }
}
