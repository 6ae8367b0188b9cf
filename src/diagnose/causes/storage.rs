//! A filesystem refused to read or write a file.

use std::path::Path;

use rustix::io::Errno;

use crate::diagnose::classify::{Operation, Side, errno};
use crate::diagnose::doctor::room;
use crate::diagnose::finding::Severity;
use crate::diagnose::holds::case::Case;
use crate::diagnose::registry::RuleId;
use crate::diagnose::rule::{Check, Rule};
use crate::diagnose::step::Precondition;

fn folder_here<'a>(case: &Case<'a>) -> Option<&'a str> {
    Path::new(case.path_here()?).parent()?.to_str()
}

fn is_on_afs(case: &Case<'_>) -> bool {
    case.reason.path().is_some_and(|path| path.starts_with("/afs/"))
}

/// A command on the failing file's folder, and then a release.
fn on_the_folder(case: &mut Case<'_>, text: &str, words: &[&'static str]) {
    case.name_the_path();
    case.look_at(text, words, folder_here(case));
    let is_about_room = matches!(case.verdict.cause, RuleId::NoSpace | RuleId::QuotaExceeded);
    case.release_after(if is_about_room { Precondition::RoomAgain } else { Precondition::Person });
}

pub(crate) const PERMISSION_DENIED: Rule = Rule {
    id: RuleId::PermissionDenied,
    severity: Severity::Error,
    title: "permission was denied on a file",
    about: "A file or folder could not be read, written or run as you. On AFS the usual cause is that the schedd does \
            not have your token, whatever the permissions say.",
    advice: "Fix the permissions of the file and of the folders above it, or use a folder of your own.",
    checks: &[Check::hold(permission_denied), Check::Place(|_, folder, _| room::permission_denied(&folder.place))],
};

fn permission_denied(case: &mut Case<'_>) {
    case.name_the_path();
    if case.reason.operation() == Some(Operation::Execute) {
        let text = "Make the program executable. It must not be a folder, nor on a noexec mount.";
        case.run_on(text, &["chmod", "+x"], case.path_here());
    } else if case.reason.is_in_scratch() {
        case.manual("The job left a file that it can't read itself. Have it run `chmod u+r` on its outputs.");
    } else if is_on_afs(case) {
        let text = "On AFS the schedd needs your token: run `kinit`, and check that the job has `MY.SendCredential = \
                    True`. Check the folder's access list too.";
        case.look_at(text, &["fs", "listacl"], folder_here(case));
    } else {
        let text = "Check which part of the path denies you access, and fix its permissions with chmod.";
        case.look_at(text, &["namei", "-l"], case.path_here());
    }
    case.release();
}

/// Nothing of the user's can be deleted there: the job's folder is gone.
fn full_on_the_execute_host(case: &mut Case<'_>, summary: &str) {
    case.summary = summary.into();
    case.manual(
        "Check that `request_disk` covers the input, the output and any container image. If it does, the host is at \
         fault, and another host may work.",
    );
    case.release_after(Precondition::Waited);
}

pub(crate) const NO_SPACE: Rule = Rule {
    id: RuleId::NoSpace,
    severity: Severity::Error,
    title: "a disk is full",
    about: "A write failed with errno 28. If the event log is on that disk, the failure can't be logged either, and \
            jobs that have ended look as if they are still running.",
    advice: "Free some space, or write somewhere else.",
    checks: &[Check::hold(no_space), Check::Place(|_, folder, _| room::no_space(&folder.place))],
};

fn no_space(case: &mut Case<'_>) {
    match case.reason.side() {
        Side::Submit => {
            on_the_folder(case, "Free some space on that disk. `df -h` shows how full it is.", &["df", "-h"])
        }
        Side::Execute => full_on_the_execute_host(case, "the execute host's disk is full"),
    }
}

pub(crate) const QUOTA_EXCEEDED: Rule = Rule {
    id: RuleId::QuotaExceeded,
    severity: Severity::Error,
    title: "your disk quota is used up",
    about: "A write failed with errno 122. This is your share of a filesystem, in bytes or in files. It has \
            nothing to do with `request_disk`.",
    advice: "Delete or move files, or ask for a larger quota. `quota -s` shows it, and on AFS `fs listquota`.",
    checks: &[Check::hold(quota_exceeded), Check::Place(|_, folder, _| room::quota_exceeded(&folder.place))],
};

fn quota_exceeded(case: &mut Case<'_>) {
    let text = "Delete or move files there, or ask for a larger quota.";
    if case.reason.is_in_scratch() {
        full_on_the_execute_host(case, "the job's scratch folder on the execute host is over its quota");
    } else if is_on_afs(case) {
        on_the_folder(case, text, &["fs", "listquota"]);
    } else {
        on_the_folder(case, &format!("{text} `quota -s` shows it."), &["du", "-sh"]);
    }
}

pub(crate) const DIRECTORY_FULL: Rule = Rule {
    id: RuleId::DirectoryFull,
    severity: Severity::Error,
    title: "an AFS folder can hold no more files",
    about: "An AFS folder holds about 16,000 to 25,000 entries, and fewer if their names are long. Past that, a new \
            file fails with \"File too large\", though no file is large and the quota is not used up.",
    advice: "Move files out of the folder, and give each cluster a folder of its own.",
    checks: &[Check::hold(directory_full), Check::Place(|_, folder, _| room::directory_full(&folder.place))],
};

fn directory_full(case: &mut Case<'_>) {
    let text = "Move old files out of that folder, and give each cluster its own folder from now on. Size and quota \
                are not the problem.";
    on_the_folder(case, text, &["htlog", "doctor"]);
}

pub(crate) const IO_ERROR: Rule = Rule {
    id: RuleId::IoError,
    severity: Severity::Error,
    title: "the filesystem gave an error",
    about: "The file server timed out, restarted or was overloaded. On an NFS mount with the `soft` option a \
            slow reply becomes an I/O error, so it shows only when many jobs run at once.",
    advice: "Run `htlog doctor` on the folder. If the mount is soft, ask the admins for `hard`, and run fewer \
            jobs at once.",
    checks: &[Check::hold(io_error), Check::Place(|_, folder, _| room::io_error(&folder.place))],
};

fn io_error(case: &mut Case<'_>) {
    if let Some(errno) = case.reason.errno() {
        case.summary = format!("{}: {}", case.summary, errno::words(errno));
    }
    let text = match case.reason.errno() {
        _ if case.reason.is_in_scratch() => {
            "It was in the job's scratch folder, so the execute host is likely at fault, and another host may work."
        }
        Some(Errno::NOTDIR | Errno::ISDIR | Errno::EXIST | Errno::NAMETOOLONG | Errno::NOTEMPTY | Errno::LOOP) => {
            "The path itself is at fault. Look at what is there, and rename or remove it."
        }
        Some(Errno::ROFS) => {
            case.name_the_path();
            case.manual(
                "That filesystem is read-only on the host that tried to write. Send the output somewhere else.",
            );
            return case.resubmit();
        }
        _ => {
            "The file server was likely slow or down. Check the mount with `htlog doctor`: on NFS, `soft` turns a \
             slow reply into this error. Then ask the admins for `hard`, and run fewer jobs at once with \
             `max_materialize`."
        }
    };
    on_the_folder(case, text, &["htlog", "doctor"]);
}
