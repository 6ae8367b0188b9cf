//! The root causes of holds, removals and evictions. Each has its test and its fix beside it.

mod access;
mod files;
mod limits;
mod policy;
mod program;
mod transfer;

pub(super) use access::{IWD_INACCESSIBLE, USER_LOG_INIT};
pub(super) use files::{DIRECTORY_FULL, IO_ERROR, NO_SPACE, PERMISSION_DENIED, QUOTA_EXCEEDED};
pub(super) use limits::{DISK_EXCEEDED, MEMORY_EXCEEDED, limit_of, raised, rounded_up};
pub(super) use policy::UNKNOWN;

use super::Rule;
use super::case::Case;
use super::reason::Reason;

pub(super) struct Cause {
    pub rule: Rule,
    /// Whether a reason has this cause, and how strong the sign is.
    test: fn(&Reason<'_>) -> Option<Rank>,
    pub fix: fn(&mut Case<'_>),
}

/// When several causes fit, the first rank wins, and within a rank the first in `ALL`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Rank {
    /// A code that settles the cause, whatever the text says.
    Code,
    /// HTCondor's own sentence for one cause.
    Sentence,
    /// A full disk or quota, even inside a plugin's error.
    Full,
    /// A plugin's error, whatever else it mentions.
    Plugin,
    /// An errno that matters more than the operation that hit it.
    Errno,
    Operation,
    Container,
    /// What a policy tests, when it beats the time or size beside it.
    Counter,
    Resource,
    /// Only the family is known.
    Fallback,
    /// It says that something failed, and an event before it may say what.
    Vague,
    Nothing,
}

/// The best rank whose sign is there.
fn best<const N: usize>(signs: [(Rank, bool); N]) -> Option<Rank> {
    signs.into_iter().filter_map(|(rank, is_there)| is_there.then_some(rank)).min()
}

pub(super) const ALL: &[&Cause] = &[
    &policy::USER_REQUEST,
    &policy::SUBMITTED_ON_HOLD,
    &policy::SPOOLING,
    &USER_LOG_INIT,
    &IWD_INACCESSIBLE,
    &access::ACCOUNT,
    &access::CREDENTIAL,
    &transfer::TRANSFER_TOO_LARGE,
    &program::CHECKPOINT_FAILED,
    &NO_SPACE,
    &QUOTA_EXCEEDED,
    &transfer::URL_TRANSFER_FAILED,
    &DIRECTORY_FULL,
    &PERMISSION_DENIED,
    &program::HOOK_FAILED,
    &MEMORY_EXCEEDED,
    &DISK_EXCEEDED,
    &program::EXECUTABLE_FORMAT,
    &program::EXECUTABLE_MISSING,
    &files::OUTPUT_DIR_MISSING,
    &files::OUTPUT_MISSING,
    &files::INPUT_MISSING,
    &IO_ERROR,
    &program::CONTAINER_IMAGE,
    &program::CONTAINER_RUNTIME,
    &policy::SUBMIT_ERROR,
    &policy::JOB_EXIT_POLICY,
    &policy::TOO_MANY_RESTARTS,
    &limits::RUNTIME_EXCEEDED,
    &transfer::GRID_ERROR,
    &policy::POLICY_OTHER,
    &transfer::TRANSFER_NETWORK,
    &UNKNOWN,
];

pub(super) fn of(reason: &Reason<'_>) -> (&'static Cause, Rank) {
    let fitting = ALL.iter().filter_map(|&cause| Some((cause, (cause.test)(reason)?)));
    fitting.min_by_key(|&(_, rank)| rank).unwrap_or((&UNKNOWN, Rank::Nothing))
}
