//! Proof of whether the schedd can write in a folder: one held job that never runs.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::sleep;
use std::time::{Duration, Instant};

use super::{TIME_LIMIT, naming};
use crate::os::command::{self, Failure};

/// The schedd writes the event before `condor_submit` returns. The rest is for caches to catch up.
const PATIENCE: Duration = Duration::from_secs(6);
const LOOK_INTERVAL: Duration = Duration::from_millis(250);

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Proof {
    /// The job's submit event showed up here.
    Written {
        job: String,
    },
    NeverCame {
        job: String,
    },
    /// The schedd or `condor_submit` turned the job down, in these words.
    Refused(String),
    /// The test could not be made, and why.
    Untested(String),
}

impl Proof {
    /// What every probe job is called.
    pub const BATCH_NAME: &str = "htlog-probe";
}

/// Submits the job, looks for its event, and removes job and log. Setting `stop` cuts the looking
/// short, but not the cleaning up.
pub(crate) fn prove(folder: &Path, schedd: Option<&str>, stop: &AtomicBool) -> Proof {
    // The file is made first, since NFS remembers for up to a minute that a name was absent.
    let mut builder = tempfile::Builder::new();
    builder.prefix(".htlog-probe-").suffix(".log").permissions(fs::Permissions::from_mode(0o644));
    let log = match builder.tempfile_in(folder) {
        Ok(file) => file.into_temp_path(),
        Err(error) => return Proof::Untested(format!("no file can be made there: {}", error.kind())),
    };
    let name = log.file_name().unwrap_or_default().to_string_lossy();
    // The folder is the working directory, so that no path need be quoted for the submit language.
    let description = format!(
        "executable = /bin/true\ntransfer_executable = false\nlog = {name}\nbatch_name = {}\n\
         hold = true\nrequirements = false\nperiodic_remove = time() - QDate > 120\n\
         request_cpus = 1\nrequest_memory = 1MB\nrequest_disk = 1MB\nqueue\n",
        Proof::BATCH_NAME
    );
    let mut submit = Command::new("condor_submit");
    submit.args(naming(schedd)).args(["-terse", "-"]).current_dir(folder).env("PWD", folder);
    let job = match command::run_with_input(&mut submit, &description, TIME_LIMIT * 3) {
        Ok(output) => {
            output.split_whitespace().find(|word| crate::event::JobId::parse(word).is_some()).map(str::to_owned)
        }
        Err(Failure::Refused { complaint, .. }) if !is_about_contact(&complaint) => return Proof::Refused(complaint),
        Err(failure) => return Proof::Untested(format!("condor_submit failed: {failure}")),
    };
    let Some(job) = job else { return Proof::Untested("condor_submit named no job".into()) };
    let has_event = || fs::read(&log).is_ok_and(|bytes| !bytes.is_empty());
    let was_written = until(|| stop.load(Ordering::Relaxed) || has_event()) && has_event();
    let about_the_job = |program, options: &[&str]| {
        command::run(program, naming(schedd).iter().chain([&job.as_str()]).chain(options), TIME_LIMIT)
    };
    // The job's last event would make the file again, so the file goes only after the job.
    let _ = about_the_job("condor_rm", &[]);
    until(|| about_the_job("condor_q", &["-af", "ClusterId"]).is_ok_and(|ids| ids.trim().is_empty()));
    match was_written || has_event() {
        true => Proof::Written { job },
        false if stop.load(Ordering::Relaxed) => Proof::Untested("it was interrupted".into()),
        false => Proof::NeverCame { job },
    }
}

/// Whether `condor_submit` failed before any schedd had judged the job.
fn is_about_contact(complaint: &str) -> bool {
    ["Can't find address", "Failed to connect", "AUTHENTICATE:"].iter().any(|words| complaint.contains(words))
}

fn until(mut holds: impl FnMut() -> bool) -> bool {
    let deadline = Instant::now() + PATIENCE;
    while !holds() {
        if Instant::now() >= deadline {
            return false;
        }
        sleep(LOOK_INTERVAL);
    }
    true
}
