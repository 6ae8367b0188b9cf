//! The jobs, in the queue or its history, whose log is under some folder.

use std::path::PathBuf;
use std::time::Duration;

use crate::event::value::Ad;
use crate::event::{classad, json};
use crate::job::{JobAd, Origin};
use crate::os::command;
use crate::schedd::{Proof, naming};
use crate::snapshot::doctor::Logger;

pub(super) const TIME_LIMIT: Duration = Duration::from_secs(8);
/// A sample is enough to tell whether a folder works.
const MAX_JOBS: &str = "200";
const HISTORY_SCAN_LIMIT: &str = "5000";

fn logger(ad: &Ad<'_>) -> Option<Logger> {
    let ad = JobAd::of(ad, Origin::Queue).filter(|ad| !ad.is_spooled)?;
    Some(Logger::of(&ad, ad.logs.first()?.clone()))
}

pub(super) fn in_queue(schedd: Option<&str>, folders: &[PathBuf]) -> Vec<Logger> {
    ask("condor_q", &["-allusers"], schedd, folders)
}

pub(super) fn in_history(schedd: Option<&str>, folders: &[PathBuf]) -> Vec<Logger> {
    ask("condor_history", &["-scanlimit", HISTORY_SCAN_LIMIT], schedd, folders)
}

/// A schedd that can't be asked gives no job, and so no evidence either way.
fn ask(program: &str, options: &[&str], schedd: Option<&str>, folders: &[PathBuf]) -> Vec<Logger> {
    let starts_with = |folder: &str| format!("substr(UserLog, 0, {}) =?= {}", folder.len(), classad::quote(folder));
    let terms: Vec<String> = folders.iter().filter_map(|folder| folder.to_str()).map(starts_with).collect();
    // The doctor's own probe jobs have had their logs removed.
    let constraint = format!("({}) && JobBatchName =!= \"{}\"", terms.join(" || "), Proof::BATCH_NAME);
    let common = ["-limit", MAX_JOBS, "-json", "-attributes", JobAd::ATTRIBUTES, "-constraint", &constraint];
    let output = command::run(program, naming(schedd).iter().chain(options).chain(&common), TIME_LIMIT);
    json::ads(&output.unwrap_or_default()).unwrap_or_default().iter().filter_map(logger).collect()
}
