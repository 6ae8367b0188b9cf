//! Whether a filesystem does what logs and jobs need.

use std::path::Path;

use rustix::io::Errno;

use super::{Check, on_mount};
use crate::diagnose::causes::{DIRECTORY_FULL, IO_ERROR, NO_SPACE, PERMISSION_DENIED, QUOTA_EXCEEDED};
use crate::diagnose::wording::{number, size};
use crate::diagnose::{Finding, Rule, RuleId, Severity, shell};
use crate::storage::{Filesystem, Outcome, Place, Probe};

const LOW_SPACE_BYTES: u64 = 100 << 20;
/// Folders that most systems clean by age or at boot.
const CLEANED: [&str; 4] = ["/tmp", "/var/tmp", "/dev/shm", "/run"];

pub(super) const CHECKS: &[&Check] = &[
    &MOUNT_UNRESPONSIVE,
    &READ_ONLY,
    &NO_INODES,
    &LOW_SPACE,
    &VOLATILE,
    &NFS_SOFT_MOUNT,
    &NO_HARD_LINKS,
    &NO_LOCKS,
    &UNSAFE_APPEND,
];

fn outcome(place: &Place, probe: Probe) -> Option<&Outcome> {
    place.probes.iter().find(|outcome| outcome.probe == probe)
}

fn failure(outcome: &Outcome) -> Option<String> {
    Some(format!("the {} probe failed: {}", outcome.probe.name(), outcome.failure.as_ref()?))
}

/// The evidence that a write failed, or would, with one of these errors.
fn failed_with(place: &Place, errnos: &[Errno]) -> Option<String> {
    let writes = place.probes.iter().filter(|outcome| matches!(outcome.probe, Probe::Create | Probe::Write));
    let probed = writes.filter(|outcome| outcome.errno.is_some_and(|errno| errnos.contains(&errno))).find_map(failure);
    let refused = place.refusal.filter(|errno| {
        errnos.contains(errno) && (place.is_file() || place.probes.is_empty() || *errno == Errno::NOTDIR)
    });
    probed.or_else(|| Some(format!("the kernel says: {}", refused?)))
}

fn has_option(place: &Place, options: &[&str]) -> bool {
    place.mount.as_ref().is_some_and(|mount| options.iter().any(|option| mount.has(option)))
}

fn on_folder(words: &[&str], place: &Place) -> Option<String> {
    shell::command(words.iter().copied().chain([place.folder.as_ref().unwrap_or(&place.path).to_str()?]))
}

fn megabytes(bytes: u64) -> String {
    size(bytes as f64 / 1_048_576.0)
}

/// The mount and the room on it, in one line.
pub(crate) fn describe_place(place: &Place) -> String {
    let room = match (place.afs.and_then(|afs| afs.quota), place.space.free_bytes) {
        (Some((used, quota)), _) => {
            format!(", with {} of its {} quota used", size(used as f64 / 1024.0), size(quota as f64 / 1024.0))
        }
        (None, Some(free)) => format!(", with {} free", megabytes(free)),
        (None, None) => String::new(),
    };
    let soft = if place.filesystem() == Filesystem::Nfs && has_option(place, &["soft", "softerr"]) {
        ", mounted soft"
    } else {
        ""
    };
    on_mount(place) + soft + &room
}

/// What keeps a log from growing in a place that it was once written to.
pub(crate) fn shortages(place: &Place) -> Vec<Finding> {
    let checked = [&MOUNT_UNRESPONSIVE, &NO_INODES]
        .into_iter()
        .filter_map(|check| (check.test)(&check.rule, place, &Default::default()));
    refusals(place).filter(|finding| finding.rule != RuleId::PermissionDenied).chain(checked).collect()
}

/// The failures that also hold jobs, and so have their rules among the causes.
pub(super) fn refusals(place: &Place) -> impl Iterator<Item = Finding> {
    let finding = |rule: &Rule, seen: String| rule.finding(rule.title).seen([describe_place(place), seen]);
    let afs = place.afs.unwrap_or_default();
    let is_read_only = has_option(place, &["ro"]) || place.refusal == Some(Errno::ROFS);
    let can_write = outcome(place, Probe::Write).is_some_and(|outcome| outcome.failure.is_none());
    let is_out_of_inodes = place.space.free_inodes == Some(0);
    let full = failed_with(place, &[Errno::NOSPC]).filter(|_| !is_out_of_inodes);
    let full = full.or_else(|| (place.space.free_bytes == Some(0) && !is_read_only).then(|| "no block is free".into()));
    let quota =
        afs.quota.filter(|&(used, quota)| used >= quota && !can_write).map(|_| "`fs listquota` shows no room".into());
    let crowded = (afs.percent_of_slots >= 99 && !can_write)
        .then(|| format!("it has {} entries, which likely fill it", number(afs.entries)));
    let denied =
        failed_with(place, &[Errno::ACCESS, Errno::PERM, Errno::NOTDIR, Errno::LOOP]).filter(|_| !is_read_only);
    let known = [Errno::NOSPC, Errno::DQUOT, Errno::FBIG, Errno::ACCESS, Errno::PERM, Errno::ROFS];
    let is_unexplained = |it: &&Outcome| {
        matches!(it.probe, Probe::Create | Probe::Write) && it.errno.is_none_or(|errno| !known.contains(&errno))
    };
    let (too_large, is_afs) = (failed_with(place, &[Errno::FBIG]), place.afs.is_some());
    let broken = place.probes.iter().filter(is_unexplained).find_map(failure).or(too_large.clone().filter(|_| !is_afs));
    let quota_command = if is_afs { on_folder(&["fs", "listquota"], place) } else { Some("quota -s".into()) };
    [
        full.map(|seen| {
            finding(&NO_SPACE.rule, seen).fix("Free some space on this disk.", on_folder(&["df", "-h"], place))
        }),
        failed_with(place, &[Errno::DQUOT]).or(quota).map(|seen| {
            finding(&QUOTA_EXCEEDED.rule, seen).fix("Delete files, or ask for a larger quota.", quota_command)
        }),
        too_large
            .filter(|_| is_afs)
            .or(crowded)
            .map(|seen| finding(&DIRECTORY_FULL.rule, seen).fix(DIRECTORY_FULL.rule.advice, None)),
        denied.map(|seen| {
            let finding = Finding {
                summary: format!("You can't write in {}", place.path.display()),
                ..finding(&PERMISSION_DENIED.rule, seen)
            };
            finding.fix(
                "If the folder is yours, see which part of the path is closed.",
                on_folder(&["namei", "-l"], place),
            )
        }),
        broken
            .map(|seen| finding(&IO_ERROR.rule, seen).fix("Tell the admins that this filesystem fails writes.", None)),
    ]
    .into_iter()
    .flatten()
}

const MOUNT_UNRESPONSIVE: Check = Check {
    rule: Rule {
        id: RuleId::MountUnresponsive,
        severity: Severity::Error,
        title: "the filesystem does not answer",
        about: "Its server is down or swamped. Any program that touches it may hang, the schedd included.",
        advice: "Tell the admins. Submit nothing that uses it until it is back.",
    },
    test: |rule, place, _| {
        place
            .unresponsive
            .then(|| rule.advised(rule.title).seen([on_mount(place), "a look at it did not return in time".into()]))
    },
};

pub(in crate::diagnose) const READ_ONLY: Check = Check {
    rule: Rule {
        id: RuleId::ReadOnly,
        severity: Severity::Error,
        title: "the filesystem is read-only",
        about: "It is mounted `ro`, as CVMFS always is, or the kernel made it so after an error.",
        advice: "Write somewhere else.",
    },
    test: |rule, place, _| {
        let by_table = (has_option(place, &["ro"]) || place.filesystem() == Filesystem::Cvmfs)
            .then(|| "it is mounted read-only".into());
        by_table
            .or_else(|| failed_with(place, &[Errno::ROFS]))
            .map(|seen| rule.finding(rule.title).seen([on_mount(place), seen]))
    },
};

const NO_INODES: Check = Check {
    rule: Rule {
        id: RuleId::NoInodes,
        severity: Severity::Error,
        title: "the filesystem can hold no more files",
        about: "Its inodes are used up. A new file fails with \"No space left on device\", though `df -h` shows room.",
        advice: "Delete small files, or pack them into an archive.",
    },
    test: |rule, place, _| {
        (place.space.free_inodes == Some(0) && !has_option(place, &["ro"])).then(|| {
            rule.finding(rule.title)
                .seen([describe_place(place), "no inode is free".into()])
                .fix(rule.advice, on_folder(&["df", "-i"], place))
        })
    },
};

const LOW_SPACE: Check = Check {
    rule: Rule {
        id: RuleId::LowSpace,
        severity: Severity::Warning,
        title: "there is little room left",
        about: "Under 100 MB of the disk or the AFS quota is free, or an AFS folder has used nine tenths of its entries. \
                Once it is full, jobs that end can't be logged.",
        advice: "Make room before you submit.",
    },
    test: |rule, place, _| {
        let afs = place.afs.unwrap_or_default();
        let free =
            afs.quota.map(|(used, quota)| quota.saturating_sub(used).saturating_mul(1024)).or(place.space.free_bytes);
        let crowded = (afs.percent_of_slots >= 90).then(|| {
            format!("it has {} entries, about {}% of what AFS allows", number(afs.entries), afs.percent_of_slots)
        });
        let is_low = free.is_some_and(|free| free < LOW_SPACE_BYTES) || crowded.is_some();
        (is_low && !has_option(place, &["ro"]) && refusals(place).next().is_none())
            .then(|| rule.advised(rule.title).seen([describe_place(place)]).seen(crowded))
    },
};

const VOLATILE: Check = Check {
    rule: Rule {
        id: RuleId::VolatileFilesystem,
        severity: Severity::Warning,
        title: "files here do not last",
        about: "A tmpfs is lost at a reboot, and most systems clean /tmp and /var/tmp by age. A map's results go with them.",
        advice: "Use it only for short work.",
    },
    test: |rule, place, _| {
        let cleaned =
            CLEANED.iter().find(|folder| place.real.starts_with(Path::new(folder)) && !place.filesystem().is_shared());
        let seen = match cleaned {
            _ if place.filesystem() == Filesystem::Memory => "it is lost when this machine restarts".into(),
            cleaned => format!("most systems clean {} by age or at boot", cleaned?),
        };
        Some(rule.advised(rule.title).seen([on_mount(place), seen]))
    },
};

const NFS_SOFT_MOUNT: Check = Check {
    rule: Rule {
        id: RuleId::NfsSoftMount,
        severity: Severity::Warning,
        title: "this NFS mount turns a slow server into I/O errors",
        about: "With `soft` or `softerr`, a request that times out fails, and is not tried until it works. It shows as \
                errno 5 on files that exist, when many jobs run at once.",
        advice: "Ask the admins to mount it with `hard`, or at least with `timeo=600,retrans=2`. Until then run fewer jobs at once.",
    },
    test: |rule, place, _| {
        let mount = place
            .mount
            .as_ref()
            .filter(|mount| mount.filesystem == Filesystem::Nfs && has_option(place, &["soft", "softerr"]))?;
        let options = mount.options_named(&["soft", "softerr", "timeo", "retrans"]).join(",");
        Some(
            rule.advised(rule.title)
                .seen([on_mount(place), format!("its options include {options}; timeo is in tenths of a second")]),
        )
    },
};

/// A probe's failure, or else what the mount table suggests, if that probe was not run.
fn lacks(rule: &Rule, place: &Place, probe: Probe, by_table: Option<&str>) -> Option<Finding> {
    let is_out_of_room = |it: &Outcome| matches!(it.errno, Some(Errno::NOSPC | Errno::DQUOT));
    let seen = match outcome(place, probe) {
        Some(outcome) => failure(outcome).filter(|_| !is_out_of_room(outcome)),
        None => by_table.map(String::from),
    };
    seen.map(|seen| rule.advised(rule.title).seen([on_mount(place), seen]))
}

pub(in crate::diagnose) const NO_HARD_LINKS: Check = Check {
    rule: Rule {
        id: RuleId::NoHardLinks,
        severity: Severity::Warning,
        title: "the filesystem has no hard links",
        about: "SMB shares, FAT disks and object stores lack them, and `os.link` fails with errno 95 or 1. Logs don't \
                need them, but some workflow tools do.",
        advice: "If your tools make hard links, work in a folder that has them, or have the tools copy instead.",
    },
    test: |rule, place, _| {
        let is_likely = matches!(place.filesystem(), Filesystem::Smb | Filesystem::Fat);
        lacks(rule, place, Probe::HardLink, is_likely.then_some("filesystems of this kind usually lack them"))
    },
};

pub(in crate::diagnose) const NO_LOCKS: Check = Check {
    rule: Rule {
        id: RuleId::NoLocks,
        severity: Severity::Warning,
        title: "file locks don't hold here",
        about: "`fcntl` locks fail, or hold only within one host. Programs that share a file can then read it half-written. \
                HTCondor itself locks a log only if `ENABLE_USERLOG_LOCKING` is set.",
        advice: "Give each job its own files, or write under a new name and rename. Ask the admins for a mount with locks.",
    },
    test: |rule, place, setting| {
        let local_only = ["nolock", "local_lock=all", "local_lock=posix", "nobrl", "localflock", "noflock"];
        let option = local_only.iter().find(|option| has_option(place, &[option]) && place.filesystem().is_shared());
        // Such a lock succeeds here, so a probe can't overrule the option.
        let by_option = option.map(|option| {
            rule.advised(rule.title)
                .seen([on_mount(place), format!("it is mounted with {option}, so other hosts don't see a lock")])
        });
        let finding = lacks(rule, place, Probe::Lock, None).or(by_option)?;
        Some(finding.seen(setting.policy.locks_the_log.then(|| "this schedd locks the log file itself".into())))
    },
};

const UNSAFE_APPEND: Check = Check {
    rule: Rule {
        id: RuleId::UnsafeAppend,
        severity: Severity::Warning,
        title: "writers that share a file can damage it here",
        about: "Records that several writers appended at once did not all come back whole, or a rename did not replace a file.",
        advice: "Give each job its own log, or keep the log somewhere else.",
    },
    test: |rule, place, _| lacks(rule, place, Probe::Append, None).or_else(|| lacks(rule, place, Probe::Rename, None)),
};
