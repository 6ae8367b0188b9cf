//! `htlog doctor`.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use super::Exit;
use super::output::Output;
use crate::collect::doctor::CheckupOptions;
use crate::inspect;

#[derive(clap::Args)]
pub(super) struct Doctor {
    /// A folder or a log, which need not exist yet [default: HTMAP_DIR if it is set or holds a map, else .]
    path: Option<PathBuf>,
    /// Get proof: submit one held job with its log there, look for its event, and remove it
    #[arg(long, conflicts_with = "mountinfo")]
    probe_schedd: bool,
    /// Apply a site's rules: cern, cern-eossubmit, chtc, ospool, fnal-lpc, icecube, or a TOML file
    #[arg(long, value_name = "NAME")]
    site: Option<String>,
    /// The schedd's host; localhost means this machine
    #[arg(long, value_name = "HOST", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    schedd_host: Option<String>,
    /// Judge by this copy of another machine's /proc/self/mountinfo, and touch no disk
    #[arg(long, value_name = "FILE")]
    mountinfo: Option<PathBuf>,
    #[command(flatten)]
    output: Output,
}

/// Turns the signals that end a process into a flag, so that there is time to clean up.
pub(super) fn catch_signals() -> Result<Arc<AtomicBool>> {
    let stop = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM, SIGHUP] {
        signal_hook::flag::register(signal, stop.clone())?;
    }
    Ok(stop)
}

impl Doctor {
    pub fn run(self) -> Result<Exit> {
        let Self { path, probe_schedd, site, schedd_host, mountinfo, output } = self;
        let stop = catch_signals()?;
        let mut doctor = inspect::Doctor::default().probe_schedd(probe_schedd).stop_flag(stop.clone());
        doctor.request = CheckupOptions { path, site, schedd_host, mountinfo, ..doctor.request };
        let checkup = doctor.run()?;
        if stop.load(Ordering::Relaxed) {
            return Ok(Exit::Interrupted);
        }
        output.result(&checkup, |page, checkup| {
            page.checkup(checkup);
            page.findings(&checkup.findings);
        })?;
        Ok(if checkup.has_error() { Exit::Trouble } else { Exit::Done })
    }
}
