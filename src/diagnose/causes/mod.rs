//! The root causes of holds, removals and evictions. Each has its entry of the catalogue, and its fix.

mod access;
mod cause;
mod files;
mod limits;
mod own_policy;
mod people;
mod policy;
mod program;
mod requests;
mod storage;
mod transfer;

pub(crate) use access::{CREDENTIAL, IWD_INACCESSIBLE, USER_LOG_INIT};
pub(crate) use limits::MEMORY_EXCEEDED;
pub(crate) use people::{DAG_ABORTED, DAG_INVALID};
pub(crate) use policy::{SUBMIT_ERROR, SUBMIT_REFUSED, UNKNOWN};
pub(crate) use storage::{DIRECTORY_FULL, IO_ERROR, NO_SPACE, PERMISSION_DENIED, QUOTA_EXCEEDED};

use super::rule_id::RuleId;
use cause::Cause;

/// In the catalogue's order.
pub(crate) const ALL: &[&Cause] = &[
    &MEMORY_EXCEEDED,
    &limits::DISK_EXCEEDED,
    &limits::RUNTIME_EXCEEDED,
    &requests::REQUEST_TOO_HIGH,
    &files::INPUT_MISSING,
    &files::OUTPUT_MISSING,
    &files::OUTPUT_DIR_MISSING,
    &PERMISSION_DENIED,
    &NO_SPACE,
    &QUOTA_EXCEEDED,
    &DIRECTORY_FULL,
    &IO_ERROR,
    &USER_LOG_INIT,
    &IWD_INACCESSIBLE,
    &access::ACCOUNT,
    &CREDENTIAL,
    &program::EXECUTABLE_MISSING,
    &program::EXECUTABLE_FORMAT,
    &program::CONTAINER_IMAGE,
    &program::CONTAINER_RUNTIME,
    &program::HOOK_FAILED,
    &program::HOST_FAILURE,
    &program::CHECKPOINT_FAILED,
    &program::CHECKPOINTED,
    &transfer::URL_TRANSFER_FAILED,
    &transfer::TRANSFER_NETWORK,
    &transfer::TRANSFER_TOO_LARGE,
    &transfer::GRID_ERROR,
    &policy::JOB_EXIT_POLICY,
    &policy::TOO_MANY_RESTARTS,
    &policy::POLICY_OTHER,
    &SUBMIT_ERROR,
    &SUBMIT_REFUSED,
    &people::USER_REQUEST,
    &people::SUBMITTED_ON_HOLD,
    &people::SPOOLING,
    &DAG_ABORTED,
    &DAG_INVALID,
    &UNKNOWN,
];

pub(crate) fn find(id: RuleId) -> Option<&'static Cause> {
    ALL.iter().copied().find(|cause| cause.rule.id == id)
}
