//! What a program's stderr, or a pasted traceback, says went wrong. Only `read` does I/O.

mod crash;
mod group;
mod kind;
mod pick;
mod read;
#[cfg(test)]
mod tests;

pub(crate) use crash::{Crash, CrashKind};
pub(crate) use group::group_key;
pub(crate) use kind::{ErrorKind, MissingSoftware, Software, StorageError, StorageFault};
pub(crate) use pick::{ErrorLine, find_error};
pub(crate) use read::{Stderr, read_stderr, read_stderr_with};
