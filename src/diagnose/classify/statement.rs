//! What one of HTCondor's own sentences states.

use rustix::io::Errno;

use crate::diagnose::registry::RuleId;

/// The host on which something failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Side {
    /// The schedd's host, or "access point".
    Submit,
    /// The host that ran the job, or "execution point".
    Execute,
}

/// Which way the job's files were going.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Direction {
    Input,
    Output,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Operation {
    /// Reading a file to transfer it.
    Read,
    /// Writing a transferred file, or making its folder.
    Write,
    OpenStdin,
    /// Opening or writing stdout or stderr.
    OpenStdout,
    Execute,
    /// Starting the interpreter that a script's first line names.
    Interpret,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct FileFailure<'t> {
    pub operation: Operation,
    pub path: Option<&'t str>,
    pub errno: Option<Errno>,
}

/// Who wrote a policy.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Author {
    SubmitFile,
    Site,
}

/// A policy expression that fired.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Policy<'t> {
    pub author: Author,
    /// `PeriodicHold`, `SYSTEM_PERIODIC_REMOVE` or the like.
    pub name: &'t str,
    pub expression: &'t str,
    pub is_undefined: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Statement<'t> {
    File(FileFailure<'t>),
    /// A sentence that has only one cause, and the path that it names.
    Settled(RuleId, Option<&'t str>),
    Policy(Policy<'t>),
    /// A person's command: `via condor_rm (by user alice)`.
    Request {
        user: Option<&'t str>,
    },
    /// A transfer plugin's own message.
    Plugin(&'t str),
    /// Docker's or Apptainer's own message.
    Container(&'t str),
    /// None of HTCondor's sentences: a site's or a user's words, or nothing.
    Words(&'t str),
}

/// What the clauses before a statement tell.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Frame<'t> {
    /// The execute host.
    pub host: Option<&'t str>,
    pub side: Option<Side>,
    pub direction: Option<Direction>,
    pub is_transfer: bool,
    /// Whether a plugin was doing the transfer.
    pub is_by_plugin: bool,
    /// How many files failed, if it says. It names only the first.
    pub failures: u32,
    /// The file that was being sent or received.
    pub file: Option<&'t str>,
}
