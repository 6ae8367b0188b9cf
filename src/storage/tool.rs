//! Running a filesystem's own commands.

use std::ffi::OsStr;
use std::time::Duration;

use crate::os::command::{self, Failure};

pub(super) const TIME_LIMIT: Duration = Duration::from_secs(4);

/// What `program` prints, whatever its exit code: `quota` fails when a limit is passed, and `fs` when one of
/// its paths is closed.
pub(super) fn output<S: AsRef<OsStr>>(program: &str, args: impl IntoIterator<Item = S>) -> Option<String> {
    match command::run(program, args, TIME_LIMIT) {
        Ok(output) | Err(Failure::Refused { output, .. }) => Some(output).filter(|output| !output.is_empty()),
        Err(_) => None,
    }
}
