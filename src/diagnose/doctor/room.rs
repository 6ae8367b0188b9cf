//! Why a write fails in a place, or soon will.

use rustix::io::Errno;

use super::describe::{describe_place, on_folder};
use crate::diagnose::causes::{DIRECTORY_FULL, IO_ERROR, NO_SPACE, PERMISSION_DENIED, QUOTA_EXCEEDED};
use crate::diagnose::diagnosis::Diagnosis;
use crate::diagnose::finding::Severity;
use crate::diagnose::registry::RuleId;
use crate::diagnose::rule::{Check, Rule};
use crate::diagnose::shell::Command;
use crate::diagnose::step::Step;
use crate::diagnose::wording::number;
use crate::storage::{Filesystem, Place, Probe};

const LOW_SPACE_BYTES: u64 = 100 << 20;
const LOW_FILES: u64 = 1000;
/// Options of `du`.
const BY_SIZE: &[&str] = &["-ahx"];
const BY_FILES: &[&str] = &["--inodes", "-x"];
const CLOSED: [Errno; 4] = [Errno::ACCESS, Errno::PERM, Errno::NOTDIR, Errno::LOOP];
const BROKEN: [Errno; 4] = [Errno::IO, Errno::TIMEDOUT, Errno::STALE, Errno::NOTCONN];

/// The evidence that a write failed, or would, with one of these errors.
pub(super) fn failed_with(place: &Place, errnos: &[Errno]) -> Option<String> {
    if let Some((errno, seen)) = failed_write(place)
        && errno.is_some_and(|errno| errnos.contains(&errno))
    {
        return Some(seen);
    }
    // A probe of the folder overrules the kernel's word on it, but says nothing of a file there.
    let refusal = place.refusal.filter(|_| place.is_file() || place.probes.is_empty())?;
    errnos.contains(&refusal).then(|| format!("the kernel says: {refusal}"))
}

fn failed_write(place: &Place) -> Option<(Option<Errno>, String)> {
    let outcome = place.outcome(Probe::Write).or(place.outcome(Probe::Create))?;
    Some((outcome.errno, format!("the {} probe failed: {}", outcome.probe.name(), outcome.failure.as_ref()?)))
}

fn is_read_only(place: &Place) -> bool {
    place.has_option("ro") || place.refusal == Some(Errno::ROFS)
}

fn refuses_writes(place: &Place) -> bool {
    [no_space, quota_exceeded, directory_full, permission_denied, io_error].iter().any(|test| test(place).is_some())
}

/// Lists what takes the most of the user's room.
fn largest(place: &Place, options: &[&str]) -> Option<Command> {
    let folder = place.own_folder.as_ref().or(place.folder.as_ref()).unwrap_or(&place.path);
    let sizes = Command::new(["du"]).args(options).arg(folder.to_str()?);
    Some(sizes.pipe(Command::new(["sort", "-rh"])).pipe(Command::new(["head"])))
}

pub(in crate::diagnose) fn no_space(place: &Place) -> Option<Diagnosis> {
    let is_full = place.space.free_bytes == Some(0) && !is_read_only(place) && !place.passed(Probe::Write);
    let failed = failed_with(place, &[Errno::NOSPC]).filter(|_| place.space.free_inodes != Some(0));
    let seen = failed.or_else(|| is_full.then(|| "no block is free".into()))?;
    let diagnosis = NO_SPACE.diagnosis(NO_SPACE.title).seen([describe_place(place), seen]);
    Some(
        diagnosis
            .look("Delete or move files that you do not need. This lists your largest files.", largest(place, BY_SIZE)),
    )
}

pub(in crate::diagnose) fn quota_exceeded(place: &Place) -> Option<Diagnosis> {
    let quota = place.quota.unwrap_or_default();
    let is_used_up = (quota.has_no_room() || quota.takes_no_file()) && !place.passed(Probe::Write);
    let failed = failed_with(place, &[Errno::DQUOT]);
    if failed.is_none() && !is_used_up {
        return None;
    }
    let diagnosis = QUOTA_EXCEEDED.diagnosis(QUOTA_EXCEEDED.title).seen([describe_place(place)]).seen(failed);
    Some(if quota.takes_no_file() && !quota.has_no_room() {
        let text = "Delete small files, or pack them into an archive. This lists the folders that have the most files.";
        diagnosis.look(text, largest(place, BY_FILES))
    } else {
        diagnosis
            .look("Delete or move files that you do not need. This lists your largest files.", largest(place, BY_SIZE))
    })
}

pub(in crate::diagnose) fn directory_full(place: &Place) -> Option<Diagnosis> {
    let afs = place.afs?;
    let is_crowded = afs.percent_of_slots >= 99 && !place.passed(Probe::Write);
    let crowded = is_crowded.then(|| format!("it has {} entries, which likely fill it", number(afs.entries)));
    let seen = failed_with(place, &[Errno::FBIG]).or(crowded)?;
    Some(DIRECTORY_FULL.advised(DIRECTORY_FULL.title).seen([describe_place(place), seen]))
}

pub(in crate::diagnose) fn permission_denied(place: &Place) -> Option<Diagnosis> {
    let seen = failed_with(place, &CLOSED).filter(|_| !is_read_only(place))?;
    Some(closed(place, "write in").seen([seen]))
}

/// The finding for a place that this session may not `act` on, as in "read".
pub(super) fn closed(place: &Place, act: &str) -> Diagnosis {
    let (rule, path) = (&PERMISSION_DENIED, place.path.display());
    let renew = Step::run("Get a token, and try again.", Command::new(["kinit"]).and(Command::new(["aklog"])));
    let diagnosis = match place.afs.and_then(|afs| afs.has_token) {
        Some(false) => rule.diagnosis(format!("this session has no AFS token, so you can't {act} {path}")).step(renew),
        Some(true) => rule.diagnosis(format!("you can't {act} {path}")).look(
            "On AFS the folder's access list controls access. Its owner can add you to it.",
            on_folder(&["fs", "listacl"], place),
        ),
        None if place.filesystem() == Filesystem::Afs => rule
            .diagnosis(format!("you can't {act} {path}, likely because your AFS token has expired"))
            .uncertain()
            .step(renew),
        None => rule.diagnosis(format!("you can't {act} {path}")).look(
            "If it is yours, check which part of the path denies you access.",
            place.path.to_str().map(|path| Command::new(["namei", "-l", path])),
        ),
    };
    diagnosis.seen([describe_place(place)])
}

pub(in crate::diagnose) fn io_error(place: &Place) -> Option<Diagnosis> {
    let is_explained = |errno: Errno| match errno {
        Errno::NOSPC | Errno::DQUOT | Errno::ROFS => true,
        Errno::FBIG => place.afs.is_some(),
        _ => CLOSED.contains(&errno),
    };
    let unexplained = failed_write(place).filter(|(errno, _)| !errno.is_some_and(is_explained));
    let seen = unexplained.map(|(_, seen)| seen).or_else(|| failed_with(place, &BROKEN))?;
    Some(broken(place).seen([seen]))
}

/// The finding for a place that gives an error of the disk or the server.
pub(super) fn broken(place: &Place) -> Diagnosis {
    let diagnosis = IO_ERROR.diagnosis(IO_ERROR.title).seen([describe_place(place)]);
    diagnosis.manual("Try again in a minute. If the error continues, send the admins these lines.")
}

pub(crate) const NO_INODES: Rule = Rule {
    id: RuleId::NoInodes,
    severity: Severity::Error,
    title: "the filesystem can hold no more files",
    about: "Its inodes are used up. A new file fails with \"No space left on device\", though `df -h` shows free \
            space.",
    advice: "Delete small files, or pack them into an archive.",
    checks: &[Check::Place(|rule, folder, _| {
        let place = &folder.place;
        if place.space.free_inodes != Some(0) || is_read_only(place) || place.passed(Probe::Create) {
            return None;
        }
        let diagnosis = rule.diagnosis(rule.title).seen([describe_place(place), "no inode is free".into()]);
        Some(diagnosis.look(rule.advice, largest(place, BY_FILES)))
    })],
};

pub(crate) const LOW_SPACE: Rule = Rule {
    id: RuleId::LowSpace,
    severity: Severity::Warning,
    title: "there is little space left",
    about: "Under 100 MB of the disk is free, or your quota is nearly used or past its soft limit, or an AFS \
            folder has used nine tenths of its entries. Once it is full, jobs that end can't be logged.",
    advice: "Free some space before you submit.",
    checks: &[Check::Place(|rule, folder, _| {
        let place = &folder.place;
        let (afs, quota) = (place.afs.unwrap_or_default(), place.quota.unwrap_or_default());
        let mut diagnosis = rule.diagnosis(rule.title).seen([describe_place(place)]);
        let is_crowded = afs.percent_of_slots >= 90;
        if is_crowded {
            let entries = number(afs.entries);
            diagnosis
                .evidence
                .push(format!("it has {entries} entries, about {}% of what AFS allows", afs.percent_of_slots));
        }
        let is_in_grace = quota.kib.is_over_soft_limit() || quota.files.is_over_soft_limit();
        if is_in_grace {
            diagnosis.evidence.push("you are over the soft limit, so writes will fail when its grace time ends".into());
        }
        let is_disk_low = place.space.free_bytes.is_some_and(|free| free < LOW_SPACE_BYTES);
        let is_quota_low =
            quota.kib.is_mostly_used() && quota.kib.left().is_some_and(|kib| kib < LOW_SPACE_BYTES / 1024);
        let are_files_low = quota.files.is_mostly_used() && quota.files.left().is_some_and(|files| files < LOW_FILES);
        let is_low = is_crowded || is_in_grace || is_disk_low || is_quota_low || are_files_low;
        let measure = if is_crowded || are_files_low { BY_FILES } else { BY_SIZE };
        (is_low && !is_read_only(place) && !refuses_writes(place))
            .then(|| diagnosis.look(rule.advice, largest(place, measure)))
    })],
};
