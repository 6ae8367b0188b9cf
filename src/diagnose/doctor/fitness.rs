//! Whether a filesystem does what logs and jobs need.

use rustix::io::Errno;

use super::describe::on_mount;
use super::room::{failed_with, io_error};
use crate::diagnose::diagnosis::Diagnosis;
use crate::diagnose::finding::Severity;
use crate::diagnose::registry::RuleId;
use crate::diagnose::rule::{Check, Rule};
use crate::diagnose::shell::Command;
use crate::storage::{Filesystem, Place, Probe};

/// Folders that most systems clean by age or at boot.
const CLEANED: [&str; 4] = ["/tmp", "/var/tmp", "/dev/shm", "/run"];
/// With these, a lock succeeds and no other host sees it.
const LOCAL_LOCKS: [&str; 6] = ["nolock", "local_lock=all", "local_lock=posix", "nobrl", "localflock", "noflock"];

pub(crate) const MOUNT_UNRESPONSIVE: Rule = Rule {
    id: RuleId::MountUnresponsive,
    severity: Severity::Error,
    title: "the filesystem does not answer",
    about: "Its server is down or overloaded. Any program that touches it may hang, the schedd included.",
    advice: "Tell the admins. Do not submit jobs that use this filesystem until it works again.",
    checks: &[Check::Place(|rule, folder, _| {
        let place = Some(&folder.place).filter(|place| place.unresponsive)?;
        let diagnosis = match &place.mount {
            Some(mount) => rule
                .advised(format!("the filesystem at {} does not answer", mount.point.display()))
                .seen([on_mount(place), format!("it comes from {}", mount.source)]),
            None => rule.advised(rule.title).seen([on_mount(place)]),
        };
        Some(diagnosis.seen(["a check of the filesystem timed out".into()]))
    })],
};

pub(crate) const DANGLING_SYMLINK: Rule = Rule {
    id: RuleId::DanglingSymlink,
    severity: Severity::Warning,
    title: "a symlink is broken",
    about: "The log, or a folder above it, is a symlink whose target was moved, deleted or never created. `ls` still \
            shows its name.",
    advice: "Restore the target, or point the link to its new location.",
    checks: &[Check::Place(|rule, folder, _| {
        let dangling = folder.place.dangling.as_ref()?;
        let (link, target) = (dangling.link.display(), dangling.target.display());
        let diagnosis = rule.diagnosis(format!("{link} is a symlink to {target}, which does not exist"));
        Some(diagnosis.look(rule.advice, dangling.link.to_str().map(|link| Command::new(["namei", "-l", link]))))
    })],
};

pub(crate) const READ_ONLY: Rule = Rule {
    id: RuleId::ReadOnly,
    severity: Severity::Error,
    title: "the filesystem is read-only",
    about: "It is mounted `ro`, as CVMFS always is, or the kernel made it read-only after an error.",
    advice: "Write somewhere else.",
    checks: &[Check::Place(|rule, folder, _| {
        let place = &folder.place;
        let seen = if place.has_option("ro") || place.filesystem() == Filesystem::Cvmfs {
            "it is mounted read-only".into()
        } else {
            failed_with(place, &[Errno::ROFS])?
        };
        Some(rule.diagnosis(rule.title).seen([on_mount(place), seen]))
    })],
};

pub(crate) const VOLATILE_FILESYSTEM: Rule = Rule {
    id: RuleId::VolatileFilesystem,
    severity: Severity::Warning,
    title: "files here are temporary",
    about: "A tmpfs is lost at a reboot, and most systems clean /tmp and /var/tmp by age. A map's results are then \
            lost too.",
    advice: "Use this folder only for short work.",
    checks: &[Check::Place(|rule, folder, _| {
        let place = &folder.place;
        let seen = match place.filesystem() {
            Filesystem::Memory => "its files are lost when this machine restarts".into(),
            filesystem if filesystem.is_shared() => return None,
            _ => {
                let cleaned = CLEANED.iter().find(|cleaned| place.real.starts_with(cleaned))?;
                format!("most systems clean {cleaned} by age or at boot")
            }
        };
        Some(rule.advised(rule.title).seen([on_mount(place), seen]))
    })],
};

pub(crate) const NFS_SOFT_MOUNT: Rule = Rule {
    id: RuleId::NfsSoftMount,
    severity: Severity::Warning,
    title: "this NFS mount turns a slow server into I/O errors",
    about: "With `soft` or `softerr`, a request that times out fails, instead of being retried until it works. This \
            appears as errno 5 on files that exist, when many jobs run at once.",
    advice: "Ask the admins to mount it with `hard`, or at least with `timeo=600,retrans=2`. Until then run fewer \
             jobs at once.",
    checks: &[Check::Place(|_, folder, _| soft_mount(&folder.place, io_error(&folder.place).is_some()))],
};

/// A soft mount is only a risk, until it has given an error.
pub(super) fn soft_mount(place: &Place, has_failed: bool) -> Option<Diagnosis> {
    if !place.is_soft_nfs() {
        return None;
    }
    let options = place.mount.as_ref()?.options_named(&["soft", "softerr", "timeo", "retrans"]).join(",");
    let seen = [on_mount(place), format!("its options include {options}; timeo is in tenths of a second")];
    let rule = &NFS_SOFT_MOUNT;
    if !has_failed {
        return Some(rule.advised(rule.title).seen(seen));
    }
    let summary = "the NFS server is likely slow or down, and this soft mount turns that into I/O errors";
    let diagnosis = rule.diagnosis(summary).rated(Severity::Error).uncertain().seen(seen);
    Some(diagnosis.manual("Try again in a minute.").manual(rule.advice))
}

/// The finding if `probe` failed, other than for lack of room.
fn failed(rule: &Rule, summary: &str, place: &Place, probe: Probe) -> Option<Diagnosis> {
    let outcome = place.outcome(probe).filter(|outcome| !matches!(outcome.errno, Some(Errno::NOSPC | Errno::DQUOT)))?;
    let seen = format!("the {} probe failed: {}", probe.name(), outcome.failure.as_ref()?);
    Some(rule.advised(summary).seen([on_mount(place), seen]))
}

pub(crate) const NO_HARD_LINKS: Rule = Rule {
    id: RuleId::NoHardLinks,
    severity: Severity::Warning,
    title: "the filesystem has no hard links",
    about: "FAT disks, object stores and some SMB servers lack them, and `os.link` fails with errno 95 or 1. On \
            AFS a link between two folders fails with errno 18. Logs don't need them, but some workflow tools do.",
    advice: "If your tools make hard links, work in a folder that has them, or have the tools copy instead.",
    checks: &[Check::Place(|rule, folder, _| {
        let place = &folder.place;
        if place.outcome(Probe::HardLink).is_some() {
            let across =
                || failed(rule, "a hard link between two folders is not possible here", place, Probe::HardLinkAcross);
            return failed(rule, rule.title, place, Probe::HardLink).or_else(across);
        }
        match place.filesystem() {
            Filesystem::Fat => Some(rule.advised(rule.title).seen([on_mount(place), "FAT has no hard links".into()])),
            Filesystem::Smb if !place.unresponsive => {
                let seen = "hard links were not tested; Samba has them, but other SMB servers may not".into();
                Some(rule.advised("the filesystem may have no hard links").uncertain().seen([on_mount(place), seen]))
            }
            _ => None,
        }
    })],
};

pub(crate) const NO_LOCKS: Rule = Rule {
    id: RuleId::NoLocks,
    severity: Severity::Warning,
    title: "file locks don't work here",
    about: "`fcntl` locks fail, or work only within one host. Programs that share a file can then read it \
            half-written. HTCondor itself locks a log only if `ENABLE_USERLOG_LOCKING` is set.",
    advice: "Give each job its own files, or write under a new name and rename. Ask the admins for a mount with \
             locks.",
    checks: &[Check::Place(|rule, folder, setting| {
        let place = &folder.place;
        let by_option = || {
            let option =
                LOCAL_LOCKS.iter().find(|option| place.has_option(option) && place.filesystem().is_shared())?;
            let seen = format!("it is mounted with {option}, so other hosts don't see a lock");
            Some(rule.advised(rule.title).seen([on_mount(place), seen]))
        };
        let diagnosis = failed(rule, rule.title, place, Probe::Lock).or_else(by_option)?;
        Some(diagnosis.seen(setting.policy.locks_the_log.then(|| "this schedd locks the log file itself".into())))
    })],
};

pub(crate) const UNSAFE_APPEND: Rule = Rule {
    id: RuleId::UnsafeAppend,
    severity: Severity::Warning,
    title: "writers that share a file can damage it here",
    about: "When several writers appended records at once, some records were lost or damaged. Or a rename did not \
            replace a file.",
    advice: "Give each job its own log, or keep the log somewhere else.",
    checks: &[Check::Place(|rule, folder, _| {
        [Probe::Append, Probe::Rename].into_iter().find_map(|probe| failed(rule, rule.title, &folder.place, probe))
    })],
};
