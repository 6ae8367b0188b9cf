//! Finds the faults of the logs' storage, and links each to its effects.

use std::path::{Path, PathBuf};

use rustix::io::Errno;

use super::context::{Context, Focus};
use super::diagnosis::{Diagnosis, Impact};
use super::doctor::{self, describe_place, shortages, unreadable};
use super::finding::Severity;
use super::registry::RuleId;
use super::workflow::discard_steps;
use crate::snapshot::Snapshot;
use crate::snapshot::doctor::Facts;
use crate::source::{Error, Log, Problem};
use crate::storage::Filesystem;

/// What comes of a log that has stopped growing.
const SIGNS_OF_NO_ROOM: [RuleId; 4] =
    [RuleId::LogTruncated, RuleId::LogStale, RuleId::LogWriteFailed, RuleId::LogEmpty];
const SIGNS_OF_NO_LOG: [RuleId; 3] = [RuleId::LogMissing, RuleId::LogEmpty, RuleId::LogStale];
/// The holds that come of a folder which the schedd can't use.
const HOLDS_OF_NO_ACCESS: [RuleId; 5] = [
    RuleId::IwdInaccessible,
    RuleId::PermissionDenied,
    RuleId::OutputDirMissing,
    RuleId::InputMissing,
    RuleId::ExecutableMissing,
];

/// Where a log lives: for a map, its `HTMAP_DIR`.
pub(crate) fn folder_of(snapshot: &Snapshot, log: &Log) -> PathBuf {
    let map = snapshot.map_index(Some(log.source)).map(|index| &snapshot.maps[index].map);
    let dir = map.and_then(|map| map.folder.parent().filter(|maps| maps.ends_with("maps"))?.parent());
    dir.or(log.path.parent()).filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new(".")).into()
}

/// The inputs that could not be read for a reason of their storage.
pub(crate) fn read_errors(snapshot: &Snapshot) -> impl Iterator<Item = Error> {
    let of_logs = snapshot.logs.iter().filter(|log| !log.is_stdin()).filter_map(Log::error);
    of_logs.chain(snapshot.search_errors.iter().cloned()).filter(|error| is_storage_fault(&error.problem))
}

pub(crate) fn is_storage_fault(problem: &Problem) -> bool {
    *problem != Problem::Missing && (problem.can_clear() || problem.errno() == Some(Errno::ACCESS))
}

/// Whether a log that should be growing is in a folder that can take no more.
pub(crate) fn is_any_log_stopped(Snapshot { disk, .. }: &Snapshot) -> bool {
    let mut places = disk.folders.iter().filter_map(|folder| disk.places.get(folder));
    places.any(|place| !place.unresponsive && !shortages(place).is_empty())
}

/// `findings` are in their order. The faults of the logs' storage go before them, each with its effects after it.
pub(super) fn link(diagnoses: &mut Vec<Diagnosis>, context: Context<'_>) {
    let disk = &context.snapshot().disk;
    // A hold that names the log is the surest word on it.
    let has_faults = !disk.unwritten.is_empty();
    let mut leading: Vec<Diagnosis> =
        diagnoses.extract_if(.., |it| has_faults && it.rule == RuleId::UserLogInit).collect();
    leading.extend(read_faults(context));
    for (folder, facts) in &disk.unwritten {
        leading.extend(never_written(facts, &logs_in(folder, context), diagnoses, context));
    }
    for folder in disk.folders.iter().filter(|folder| !disk.unwritten.contains_key(*folder)) {
        for cause in disk.places.get(folder).map(shortages).unwrap_or_default() {
            let logs = logs_in(folder, context);
            let is_known = leading.iter().any(|known| known.rule == cause.rule && is_on_same_mount(known, &cause));
            if !logs.is_empty() && !is_known {
                leading.extend(out_of_room(cause, &logs, diagnoses));
            }
        }
    }
    diagnoses.splice(..0, leading);
}

fn is_on_same_mount(a: &Diagnosis, b: &Diagnosis) -> bool {
    a.subject.mount == b.subject.mount
}

fn logs_in<'a>(folder: &Path, context: Context<'a>) -> Vec<&'a Log> {
    context.logs_in_focus().filter(|log| !log.is_stdin() && folder_of(context.snapshot(), log) == folder).collect()
}

fn is_about_one_of(diagnosis: &Diagnosis, logs: &[&Log]) -> bool {
    diagnosis.severity != Severity::Note && logs.iter().any(|log| diagnosis.subject.path.as_ref() == Some(&log.path))
}

/// What this host sees at a path that failed.
pub(super) fn here_and_now(path: &Path, rule: RuleId, snapshot: &Snapshot) -> Option<String> {
    // With no folder of that name here, the path is another machine's.
    let place = snapshot.disk.places.get(path).filter(|place| place.unresponsive || place.is_near())?;
    let path = place.path.display();
    Some(match rule {
        _ if place.unresponsive => format!("on this machine, {path} does not respond now"),
        RuleId::ExecutableMissing if place.exists => format!("on this machine, {path} exists now"),
        RuleId::ExecutableMissing if place.is_absent => format!("on this machine, {path} does not exist now"),
        _ => format!("on this machine now, {}", describe_place(place)),
    })
}

/// Why some inputs can't be read: each kind of fault once for a mount.
fn read_faults(context: Context<'_>) -> Vec<Diagnosis> {
    let mut faults: Vec<Diagnosis> = Vec::new();
    for error in read_errors(context.snapshot()) {
        let Some(place) = context.snapshot().disk.places.get(&error.path) else { continue };
        if context.focus != Focus::AllLogs && context.logs_in_focus().all(|log| log.path != error.path) {
            continue;
        }
        for fault in unreadable(place, error.problem.errno()) {
            if !faults.iter().any(|known| known.rule == fault.rule && is_on_same_mount(known, &fault)) {
                faults.push(fault);
            }
        }
    }
    faults
}

/// Takes the effects of `cause` out of `findings`, and gives them after it.
fn with_effects(
    cause: Diagnosis,
    diagnoses: &mut Vec<Diagnosis>,
    is_effect: impl Fn(&Diagnosis) -> bool,
) -> Vec<Diagnosis> {
    let effects = diagnoses.extract_if(.., |diagnosis| is_effect(diagnosis));
    let effects: Vec<Diagnosis> = effects.map(|effect| Diagnosis { caused_by: Some(cause.rule), ..effect }).collect();
    [vec![cause], effects].concat()
}

fn out_of_room(cause: Diagnosis, logs: &[&Log], diagnoses: &mut Vec<Diagnosis>) -> Vec<Diagnosis> {
    if cause.rule == RuleId::MountUnresponsive {
        return vec![cause];
    }
    let text = "Once there is free space, HTCondor logs the jobs that are still in the queue. The events that it could \
                not write are lost, so `htlog --queue` takes those jobs' states from the schedd.";
    let is_effect =
        |diagnosis: &Diagnosis| SIGNS_OF_NO_ROOM.contains(&diagnosis.rule) && is_about_one_of(diagnosis, logs);
    with_effects(cause.impact(Impact::LogCannotGrow).manual(text), diagnoses, is_effect)
}

/// Why the schedd did not write some of `logs`, if the doctor can tell.
fn never_written(facts: &Facts, logs: &[&Log], diagnoses: &mut Vec<Diagnosis>, context: Context<'_>) -> Vec<Diagnosis> {
    let unwritten: Vec<&Log> = logs.iter().copied().filter(|log| log.is_missing() || log.is_empty()).collect();
    let is_a_cause =
        |diagnosis: &Diagnosis| diagnosis.severity == Severity::Error || diagnosis.rule == RuleId::AfsNeedsToken;
    let Some(mut cause) = doctor::diagnose(facts).0.into_iter().find(is_a_cause) else { return Vec::new() };
    if unwritten.is_empty() {
        return Vec::new();
    }
    if cause.severity != Severity::Error || (facts.folder.lost.is_empty() && !facts.folder.has_unlogged_map) {
        if cause.rule != RuleId::PermissionDenied {
            diagnoses.push(cause.impact(Impact::OnlyIfLogWasUsed).rated(Severity::Note).uncertain());
        }
        return Vec::new();
    }
    // These come first, since the move changes where HTMap looks for the maps.
    cause.steps.splice(..0, discard_steps(context, &unwritten));
    let (place, jobs) = (&facts.folder.place, cause.subject.job_ids.clone());
    let is_there = |path: &Path| {
        let mount = place.mount.as_ref().filter(|mount| mount.filesystem == Filesystem::Afs);
        path.starts_with(&place.path) || path.starts_with(mount.map_or(&place.real, |mount| &mount.point))
    };
    let is_effect = |diagnosis: &Diagnosis| {
        let is_hold_of_lost_jobs = HOLDS_OF_NO_ACCESS.contains(&diagnosis.rule)
            && diagnosis.subject.job_ids.iter().all(|job| jobs.binary_search(job).is_ok());
        (SIGNS_OF_NO_LOG.contains(&diagnosis.rule) && is_about_one_of(diagnosis, &unwritten))
            || (is_hold_of_lost_jobs && diagnosis.subject.path.as_deref().is_some_and(is_there))
    };
    with_effects(cause, diagnoses, is_effect)
}
