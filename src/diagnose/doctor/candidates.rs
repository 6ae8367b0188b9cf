//! The other places where a log could go, and which of them is best.

use std::path::{Path, PathBuf};

use super::judge::{SHORTAGES, judge, wants_moving};
use crate::diagnose::diagnosis::Diagnosis;
use crate::diagnose::finding::Severity;
use crate::diagnose::registry::RuleId;
use crate::schedd::Whereabouts;
use crate::snapshot::doctor::{Facts, LogFolder, Setting};
use crate::storage::{Filesystem, MountTable, Place};

/// A table can have thousands of mounts, one for each user.
const MAX_MOUNTS_TRIED: usize = 16;
const USERS_WORDS: [&str; 6] = ["home", "scratch", "data", "work", "local", "user"];

/// Folders that may be this user's, the likeliest first. `known` are those that the environment names.
pub(crate) fn candidate_paths(setting: &Setting, table: &MountTable, known: Vec<PathBuf>) -> Vec<PathBuf> {
    let mut folders = setting.site.as_ref().map(|site| site.places.clone()).unwrap_or_default();
    folders.extend(known);
    if let Some(user) = setting.user.as_deref().filter(|user| !user.contains('/')) {
        let is_for_users = |point: &Path| USERS_WORDS.iter().any(|word| point.to_string_lossy().contains(word));
        let mounts = table.mounts().iter().filter(|mount| match mount.filesystem {
            Filesystem::Nfs | Filesystem::Parallel => true,
            Filesystem::Local => is_for_users(&mount.point),
            _ => false,
        });
        let mut points: Vec<&Path> = mounts.map(|mount| mount.point.as_path()).collect();
        points.sort_by_key(|point| (!point.ends_with(user), !is_for_users(point)));
        points.truncate(MAX_MOUNTS_TRIED);
        points.extend(["/scratch", "/var/tmp"].map(Path::new));
        folders.extend(points.iter().map(|point| if point.ends_with(user) { point.into() } else { point.join(user) }));
    }
    let name = if setting.htmap.is_some() { "htmap" } else { "condor-logs" };
    let mut paths = Vec::new();
    for path in folders.iter().filter(|folder| folder.is_absolute()).map(|folder| folder.join(name)) {
        if !paths.contains(&path) {
            paths.push(path);
        }
    }
    paths
}

/// A candidate that is better than the folder in question.
pub(crate) struct Choice {
    /// Its place among the candidates.
    pub index: usize,
    /// What is wrong with it all the same.
    pub(super) flaws: Vec<Diagnosis>,
}

/// Whether no log can be expected to work until this finding is fixed.
pub(super) fn is_blocking(diagnosis: &Diagnosis) -> bool {
    diagnosis.severity == Severity::Error || diagnosis.rule == RuleId::AfsNeedsToken
}

pub(super) fn flaws(folder: &LogFolder, setting: &Setting) -> Vec<Diagnosis> {
    let mut diagnoses = judge(folder, setting);
    diagnoses.retain(|diagnosis| wants_moving(diagnosis, &folder.place) || diagnosis.severity == Severity::Error);
    diagnoses
}

/// The candidates that are free of the folder's worst fault, the best first. All are judged by the same rules.
pub(crate) fn ranked(facts: &Facts) -> Vec<Choice> {
    let (place, setting) = (&facts.folder.place, &facts.setting);
    let faults = flaws(&facts.folder, setting);
    let Some(worst) = faults.iter().find(|fault| wants_moving(fault, place)) else { return Vec::new() };
    let is_bearable = |flaw: &Diagnosis| match flaw.rule {
        _ if flaw.severity == Severity::Error || flaw.rule == worst.rule => false,
        RuleId::AfsNeedsToken if !setting.may_send_credentials() => false,
        // To be rid of a mere warning, no one should take on another.
        rule => is_blocking(worst) || faults.iter().any(|fault| fault.rule == rule),
    };
    let mut choices = Vec::new();
    for (index, candidate) in facts.candidates.iter().enumerate() {
        let flaws = flaws(candidate, setting);
        if is_eligible(candidate, setting) && !shares_fault(candidate, place, worst) && flaws.iter().all(is_bearable) {
            choices.push(Choice { index, flaws });
        }
    }
    choices.sort_by_key(|choice| {
        let is_proven = facts.candidates[choice.index].is_proven();
        (choice.flaws.iter().any(is_blocking), !is_proven, choice.flaws.len())
    });
    choices
}

/// Whether the schedd likely sees it, and the site would have it.
fn is_eligible(candidate: &LogFolder, setting: &Setting) -> bool {
    let place = &candidate.place;
    let is_seen =
        place.filesystem().is_shared() || (setting.schedd == Whereabouts::Local && place.filesystem().is_local());
    // Where a site names the places that work, no other is advised.
    let allowed = setting.site.as_ref().map_or(&[][..], |site| &site.allowed);
    let is_allowed = allowed.is_empty() || allowed.iter().any(|folder| place.real.starts_with(folder));
    (is_seen || candidate.is_proven()) && is_allowed && place.dangling.is_none()
}

/// A fault of a whole export is in its other folders too, unless a test there says otherwise.
fn shares_fault(candidate: &LogFolder, place: &Place, fault: &Diagnosis) -> bool {
    if !candidate.place.is_on_export_of(place) {
        return false;
    }
    match fault.rule {
        RuleId::MountUnresponsive => true,
        RuleId::ScheddCannotSee => !candidate.is_proven(),
        rule => SHORTAGES.contains(&rule) && candidate.place.probes.is_empty(),
    }
}
