//! The root causes of holds, removals and evictions. `classify` tells which one a reason has.

pub(super) mod access;
pub(super) mod files;
pub(super) mod limits;
mod own_policy;
pub(super) mod people;
pub(super) mod policy;
pub(super) mod program;
pub(super) mod requests;
pub(super) mod storage;
pub(super) mod transfer;

pub(super) use access::CREDENTIAL;
pub(super) use limits::MEMORY_EXCEEDED;
pub(super) use people::{DAG_ABORTED, DAG_INVALID};
pub(super) use policy::{SUBMIT_ERROR, SUBMIT_REFUSED, UNKNOWN};
pub(super) use requests::ResourceRequest;
pub(super) use storage::{DIRECTORY_FULL, IO_ERROR, NO_SPACE, PERMISSION_DENIED, QUOTA_EXCEEDED};
