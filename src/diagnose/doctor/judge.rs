//! Runs the storage rules on one place, and says which finding is the cause of which.

use rustix::io::Errno;

use super::{fitness, room};
use crate::diagnose::diagnosis::Diagnosis;
use crate::diagnose::finding::Severity;
use crate::diagnose::registry::{RuleId, rules};
use crate::diagnose::rule::{Check, Rule};
use crate::snapshot::doctor::{LogFolder, Setting};
use crate::storage::Place;

/// With one of these, no one can add to a log.
pub(super) const SHORTAGES: [RuleId; 4] =
    [RuleId::QuotaExceeded, RuleId::NoSpace, RuleId::NoInodes, RuleId::DirectoryFull];

fn check(rule: &Rule, folder: &LogFolder, setting: &Setting) -> Option<Diagnosis> {
    rule.checks.iter().find_map(|check| match check {
        Check::Place(run) => run(rule, folder, setting),
        _ => None,
    })
}

/// The findings about a place: the worst first, and a cause before its effects.
pub(super) fn judge(folder: &LogFolder, setting: &Setting) -> Vec<Diagnosis> {
    in_order(rules().filter_map(|rule| check(rule, folder, setting)).collect(), folder)
}

/// Why a log at `place` could not be read. With no `errno`, the read never returned.
pub(in crate::diagnose) fn unreadable(place: &Place, errno: Option<Errno>) -> Vec<Diagnosis> {
    let folder = LogFolder::of(Place { unresponsive: errno.is_none(), ..place.clone() });
    let seen = errno.map(|errno| format!("reading it failed: {errno}"));
    let diagnoses = match errno {
        None => [check(&fitness::MOUNT_UNRESPONSIVE, &folder, &Setting::default()), fitness::soft_mount(place, false)],
        Some(Errno::ACCESS) => [Some(room::closed(place, "read").seen(seen)), None],
        Some(_) => [Some(room::broken(place).seen(seen)), fitness::soft_mount(place, true)],
    };
    in_order(diagnoses.into_iter().flatten().collect(), &folder)
}

fn in_order(mut diagnoses: Vec<Diagnosis>, folder: &LogFolder) -> Vec<Diagnosis> {
    for index in 0..diagnoses.len() {
        let is_cause =
            |cause: &&Diagnosis| cause.severity == Severity::Error && explains(cause, &diagnoses[index], folder);
        diagnoses[index].caused_by = diagnoses.iter().find(is_cause).map(|cause| cause.rule);
    }
    diagnoses.sort_by_key(|diagnosis| (diagnosis.severity, diagnosis.caused_by.is_some()));
    for diagnosis in &mut diagnoses {
        diagnosis.subject.path = Some(folder.place.path.clone());
        diagnosis.subject.mount = folder.place.mount.as_ref().map(|mount| mount.point.clone());
    }
    diagnoses
}

fn explains(cause: &Diagnosis, effect: &Diagnosis, folder: &LogFolder) -> bool {
    let is_private = folder.place.filesystem().is_private();
    let stops_all_writes = SHORTAGES.contains(&cause.rule) || cause.rule == RuleId::ReadOnly;
    match effect.rule {
        RuleId::ScheddCannotSee => cause.rule == RuleId::AfsNeedsToken || (stops_all_writes && !is_private),
        // A site forbids a disk of the login node because the schedd can't see it.
        RuleId::SiteRule => cause.rule == RuleId::ScheddCannotSee && is_private,
        RuleId::IoError => cause.rule == RuleId::NfsSoftMount,
        RuleId::ProbeFailed => {
            stops_all_writes || matches!(cause.rule, RuleId::MountUnresponsive | RuleId::PermissionDenied)
        }
        _ => false,
    }
}

/// Whether another place would be free of this finding about `place`, and is worth the move.
pub(super) fn wants_moving(diagnosis: &Diagnosis, place: &Place) -> bool {
    match diagnosis.rule {
        RuleId::ProbeFailed | RuleId::DanglingSymlink => false,
        RuleId::PermissionDenied if place.lacks_token() => false,
        _ => diagnosis.severity != Severity::Note,
    }
}

pub(crate) fn needs_another_place(folder: &LogFolder, setting: &Setting) -> bool {
    judge(folder, setting).iter().any(|diagnosis| wants_moving(diagnosis, &folder.place))
}

/// What keeps a log from growing in a place that it was once written to.
pub(crate) fn shortages(place: &Place) -> Vec<Diagnosis> {
    let mut diagnoses = judge(&LogFolder::of(place.clone()), &Setting::default());
    diagnoses.retain(|diagnosis| SHORTAGES.contains(&diagnosis.rule) || diagnosis.rule == RuleId::MountUnresponsive);
    diagnoses
}
