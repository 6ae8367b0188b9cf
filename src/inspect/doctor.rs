//! What a caller can ask of the doctor.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use crate::collect::doctor::{CheckupOptions, checkup};
use crate::diagnose::doctor::Checkup;
use crate::source::Error;

/// Says whether the schedd can write a log in a place, and where else to put it.
///
/// It writes and removes a few test files there, and asks HTCondor's commands if they are on `PATH`.
///
/// ```
/// let checkup = htlog::Doctor::default()
///     .path("/afs/example.org/user/a/alice/.htmap")
///     .mountinfo("tests/fixtures/login-node.mountinfo")
///     .run()?;
/// assert_eq!(checkup.filesystem.kind, "afs");
/// # Ok::<(), htlog::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Doctor {
    pub(crate) request: CheckupOptions,
    pub(crate) stop: Arc<AtomicBool>,
}

impl Default for Doctor {
    fn default() -> Self {
        let request = CheckupOptions { is_thorough: true, may_run_commands: true, ..CheckupOptions::default() };
        Self { request, stop: Arc::default() }
    }
}

impl Doctor {
    /// A folder or a log, which need not exist yet. The default is `HTMAP_DIR` if HTMap is in use, and else `.`.
    pub fn path(mut self, path: impl Into<PathBuf>) -> Self {
        self.request.path = Some(path.into());
        self
    }

    /// Applies a site's rules: the name of a profile, or its file.
    pub fn site(mut self, site: impl Into<String>) -> Self {
        self.request.site = Some(site.into());
        self
    }

    /// The schedd's host. `localhost` means this machine.
    pub fn schedd_host(mut self, host: impl Into<String>) -> Self {
        self.request.schedd_host = Some(host.into());
        self
    }

    /// Judges by this copy of another machine's `/proc/self/mountinfo`, and touches no disk.
    pub fn mountinfo(mut self, file: impl Into<PathBuf>) -> Self {
        self.request.mountinfo = Some(file.into());
        self
    }

    /// Gets proof: submits one held job with its log there, looks for its event, and removes it.
    pub fn probe_schedd(mut self, probe: bool) -> Self {
        self.request.probe_schedd = probe;
        self
    }

    /// Once another thread sets `flag`, the probe job is removed without waiting for its event.
    pub fn stop_flag(mut self, flag: Arc<AtomicBool>) -> Self {
        self.stop = flag;
        self
    }

    /// Gives the verdict. It fails only if a site's profile, the mount table or HTMap's settings can't be read.
    pub fn run(&self) -> Result<Checkup, Error> {
        checkup(&self.request, &self.stop)
    }
}
