//! `htlog doctor`.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use super::Exit;
use super::output::Output;
use crate::collect::doctor::CheckupOptions;
use crate::collect::logs_of_submit_file;
use crate::inspect::{self, Checker};

#[derive(clap::Args)]
pub(super) struct Doctor {
    /// A folder or a log, which need not exist yet. A submit file is checked [default: HTMAP_DIR if it is set or holds a map, else .]
    path: Option<PathBuf>,
    /// Get proof: submit one held job with its log there, look for its event, and remove it
    #[arg(long, conflicts_with = "mountinfo")]
    probe_schedd: bool,
    #[command(flatten)]
    place: Place,
    #[command(flatten)]
    output: Output,
}

/// Where the jobs are submitted.
#[derive(clap::Args)]
pub(super) struct Place {
    /// Apply a site's rules: cern, cern-eossubmit, chtc, ospool, fnal-lpc, icecube, or a TOML file
    #[arg(long, value_name = "NAME")]
    site: Option<String>,
    /// The schedd's host; localhost means this machine
    #[arg(long, value_name = "HOST", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    schedd_host: Option<String>,
    /// Judge by this copy of another machine's /proc/self/mountinfo, and touch no disk
    #[arg(long, value_name = "FILE")]
    mountinfo: Option<PathBuf>,
}

impl Place {
    pub fn options(self) -> CheckupOptions {
        let Self { site, schedd_host, mountinfo } = self;
        CheckupOptions { site, schedd_host, mountinfo, ..CheckupOptions::default() }
    }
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
        let Self { path, probe_schedd, place, output } = self;
        if let Some(file) = path.as_deref().filter(|path| !probe_schedd && logs_of_submit_file(path).is_some()) {
            return super::check::print(&Checker { doctor: place.options(), ..Checker::default() }, file, &output);
        }
        let Place { site, schedd_host, mountinfo } = place;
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
