//! Why an input could not be read.

use std::io;
use std::path::{Path, PathBuf};

use rustix::io::Errno;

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
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub(crate) enum Problem {
    #[error("no such file or folder")]
    Missing,
    #[error("cannot read it: {cause}")]
    Unreadable { errno: Option<Errno>, cause: String },
    #[error("its filesystem does not answer; the file server may be down")]
    Unresponsive,
    #[error("the read was stopped before its end")]
    Stopped,
    #[error("it is packed with {format}, which htlog cannot read; unpack it with `{command}`")]
    Packed { format: &'static str, command: &'static str },
    #[error("no HTCondor event log in this folder; name the file from your submit file's `log =` line")]
    NoLogs,
    #[error("not an HTCondor event log: no record starts like `000 (12.000.000) 2025-03-04 10:00:00`; it begins {0:?}")]
    NotALog(String),
    #[error(
        "it has event headers, but no unindented `...` line ends any of them; was it indented, or saved with CR line ends?"
    )]
    Unframed,
    #[error("gave up after {0} MiB with no event in them")]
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
