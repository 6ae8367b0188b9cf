//! What the doctor is asked, and how far it may go.

use std::path::PathBuf;
use std::time::Duration;

use crate::os::TimedTask;
use crate::storage::Access;

const BRIEF: Duration = Duration::from_secs(2);

#[derive(Clone, Debug, Default)]
pub(crate) struct CheckupOptions {
    /// A folder or a log. The default is `HTMAP_DIR` if HTMap is in use, and else the current folder.
    pub path: Option<PathBuf>,
    /// `HTMAP_DIR` as the calling program's own HTMap has it.
    pub htmap_dir: Option<PathBuf>,
    /// The name of a site profile, or its file.
    pub site: Option<String>,
    pub schedd_host: Option<String>,
    /// A copy of a mount table, to judge by instead of the disks.
    pub mountinfo: Option<PathBuf>,
    /// Whether to write test files, and to ask the schedd for its settings and its jobs.
    pub is_thorough: bool,
    pub probe_schedd: bool,
    /// If not, no program is started: not `condor_config_val`, `tokens`, `fs` or `quota`.
    pub may_run_commands: bool,
}

impl CheckupOptions {
    pub(super) fn access(&self) -> Access {
        match (self.may_run_commands, self.is_thorough) {
            (false, _) => Access::KernelOnly,
            (true, false) => Access::Read,
            (true, true) => Access::Write,
        }
    }
}

/// Does `work`, unless the disk hangs.
pub(super) fn briefly<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Option<T> {
    TimedTask::start(work).wait(BRIEF)
}
