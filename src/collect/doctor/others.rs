//! Tries the other places where a log could go, and sees what would have to move with it.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use walkdir::WalkDir;

use super::options::CheckupOptions;
use crate::diagnose::doctor::{candidate_paths, ranked};
use crate::os;
use crate::schedd::{Proof, prove};
use crate::snapshot::doctor::{Facts, LogFolder, Setting, Work};
use crate::storage::{MountTable, Place};

const MAX_PROBE_JOBS: usize = 3;
/// A larger folder is not one job's, and the user should choose what to copy.
const MAX_WORK_FILES: usize = 500;
const MAX_WORK_BYTES: u64 = 100 << 20;
const MAX_COPIES: usize = 99;
const SUBMIT_FILE_TYPES: [&str; 5] = ["sub", "submit", "jdl", "condor", "job"];

/// The candidates, each looked at as the folder itself was.
pub(super) fn candidates(request: &CheckupOptions, facts: &Facts, table: Option<&MountTable>) -> Vec<LogFolder> {
    let known = os::home().into_iter().chain(os::variable("SCRATCH").map(PathBuf::from)).collect();
    let (place, mounts) = (&facts.folder.place, table.cloned().unwrap_or_else(MountTable::current));
    let mut paths = candidate_paths(&facts.setting, &mounts, known);
    // The other folders of an export that hangs would each be waited for in vain.
    let hangs_too = |path: &Path| place.unresponsive && Place::in_table(path, &mounts).is_on_export_of(place);
    paths.retain(|path| *path != place.path && !hangs_too(path));
    let places: Vec<Place> = match table {
        Some(table) => paths.iter().map(|path| Place::in_table(path, table)).collect(),
        None => {
            let mut places = Place::look_at_all(&paths, request.access());
            // Even root should not be sent to a home or a /scratch that does not exist.
            places.retain(|place| place.is_near() || place.unresponsive);
            places
        }
    };
    let mut candidates: Vec<LogFolder> = places.into_iter().map(LogFolder::of).collect();
    if request.may_run_commands && !facts.setting.policy.requirements.is_empty() {
        thread::scope(|scope| {
            for candidate in &mut candidates {
                // With no thread to be had, the requirements stay in doubt.
                let _ = thread::Builder::new().spawn_scoped(scope, || apply_requirements(candidate, &facts.setting));
            }
        });
    }
    candidates
}

pub(super) fn apply_requirements(folder: &mut LogFolder, setting: &Setting) {
    let place = &folder.place;
    let log = if place.is_file() { place.path.clone() } else { place.path.join("job.log") };
    let requirements = setting.policy.requirements.iter();
    folder.meets = requirements.map(|requirement| requirement.is_met_by(&log, setting.user.as_deref())).collect();
}

/// Submits a probe job with its log in `place`, or in the nearest folder that exists.
pub(super) fn probe(place: &Place, setting: &Setting, stop: &AtomicBool) -> Proof {
    let schedd = setting.schedd_name.as_deref();
    match &place.folder {
        // A job names its log through the links that the user gives, so the probe does too.
        Some(_) if place.exists && !place.is_file() => prove(&place.path, schedd, stop),
        Some(folder) => prove(folder, schedd, stop),
        None => Proof::Untested("the folder does not answer".into()),
    }
}

/// Probes the best candidate, and the next best if that one fails.
pub(super) fn prove_the_best(facts: &mut Facts, stop: &AtomicBool) {
    let is_home = |candidate: &LogFolder| candidate.place.path.parent() == os::home().as_deref();
    for _ in 0..MAX_PROBE_JOBS {
        // A home that looks local may yet be exported to the schedd's host.
        let best =
            ranked(facts).first().map(|choice| choice.index).or_else(|| facts.candidates.iter().position(is_home));
        let Some(candidate) = best.map(|index| &mut facts.candidates[index]) else { return };
        if candidate.proof.is_some() || stop.load(Ordering::Relaxed) {
            return;
        }
        candidate.proof = Some(probe(&candidate.place, &facts.setting, stop));
    }
}

/// What is in `folder`, if it is small and has one submit file. It may be copied into any of `targets`.
pub(super) fn work_in(folder: &Path, targets: &[PathBuf]) -> Option<Work> {
    let (mut bytes, mut submit_files) = (0, Vec::new());
    for (seen, entry) in WalkDir::new(folder).min_depth(1).into_iter().enumerate() {
        let entry = entry.ok()?;
        bytes += entry.metadata().ok()?.len();
        if seen >= MAX_WORK_FILES || bytes > MAX_WORK_BYTES {
            return None;
        }
        let is_submit_file =
            entry.path().extension().is_some_and(|it| SUBMIT_FILE_TYPES.iter().any(|kind| it == *kind));
        if entry.depth() == 1 && is_submit_file {
            submit_files.push(entry.into_path());
        }
    }
    let [submit_file] = &submit_files[..] else { return None };
    let text = os::read_settings(submit_file).ok()?;
    // A path that leaves the folder would not lead to the same file from its copy.
    if text.contains("../") || Some(folder) == os::home().as_deref() {
        return None;
    }
    let submit_file = submit_file.file_name()?.to_str()?.into();
    let copy_name = free_name(folder.file_name()?.to_str()?, targets)?;
    let names_its_folder = text.contains(folder.to_str()?);
    Some(Work { folder: folder.into(), copy_name, bytes, submit_file, names_its_folder })
}

/// The first of `name`, `name-2`, `name-3` and so on that none of `folders` has.
fn free_name(name: &str, folders: &[PathBuf]) -> Option<String> {
    let numbered = (2..=MAX_COPIES).map(|number| format!("{name}-{number}"));
    let is_free = |name: &String| folders.iter().all(|folder| folder.join(name).symlink_metadata().is_err());
    [name.to_owned()].into_iter().chain(numbered).find(is_free)
}
