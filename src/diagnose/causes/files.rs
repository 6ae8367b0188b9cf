//! A file could not be read or written.

use std::collections::BTreeSet;
use std::path::Path;

use super::{Cause, Rank, best};
use crate::diagnose::case::Case;
use crate::diagnose::reason::{Reason, Side};
use crate::diagnose::{Rule, RuleId, Severity, codes, shell};

const ENOENT: i32 = 2;

fn folder(path: &str) -> Option<&str> {
    Path::new(path).parent()?.to_str()
}

fn is_file_operation(reason: &Reason<'_>) -> bool {
    reason.has_code(&[7, 8, 9, 10, 12, 13])
        || reason.says("transfer|send file|receive file|reading from|writing to|as standard|streamhandler")
}

fn is_stdin(reason: &Reason<'_>) -> bool {
    reason.has_code(&[8, 10]) || reason.says("standard input| stdin")
}

pub(super) const INPUT_MISSING: Cause = Cause {
    rule: Rule {
        id: RuleId::InputMissing,
        severity: Severity::Error,
        title: "an input file does not exist",
        about: "A file in `transfer_input_files`, the executable or the job's stdin was not there when the schedd \
                came to send it. Relative names start at the job's `initialdir`.",
        advice: "Put the file there and release the job. If its name is wrong, mend the submit file and resubmit.",
    },
    test: |reason| {
        let is_absent = reason.has_errno(&[ENOENT]) && is_file_operation(reason);
        let is_said = reason.says("input file") && reason.says("missing|not exist|not found");
        best([(Rank::Operation, is_absent), (Rank::Fallback, is_said), (Rank::Vague, is_stdin(reason))])
    },
    fix: |case| {
        case.name_the_path();
        let file = match case.reason.path {
            _ if case.paths().len() > 1 => "each file where its job expects it".into(),
            Some(path) => format!("the file at {path}"),
            None => "the file where the job expects it".into(),
        };
        case.run_on(format!("Put {file}, and check that it is there."), &["ls", "-lL"], case.reason.path);
        case.release();
        let place = if case.target.map().is_some() { "the map's input files" } else { "the submit file" };
        case.step(format!(
            "If it is the name that is wrong, mend it in {place}, remove what is queued, and submit again."
        ));
    },
};

pub(super) const OUTPUT_MISSING: Cause = Cause {
    rule: Rule {
        id: RuleId::OutputMissing,
        severity: Severity::Error,
        title: "the job ended without making an output file",
        about: "A file in `transfer_output_files` was not in the job's scratch folder when it ended. Most often the \
                program crashed before it wrote the file. Otherwise it wrote it under another name or in another folder.",
        advice: "Read the job's stderr. Mend the program or the file's name, and run the job again.",
    },
    test: |reason| {
        let is_absent = reason.has_errno(&[ENOENT]) && is_file_operation(reason) && !is_stdin(reason);
        let is_output = if reason.text.is_empty() { reason.has_code(&[12]) } else { reason.side() == Side::Execute };
        let is_said = reason.says("output file") && reason.says("missing|not exist|not found|not produce|not create");
        best([(Rank::Operation, is_absent && is_output && !reason.is_writing()), (Rank::Fallback, is_said)])
    },
    fix: |case| {
        case.name_the_path();
        case.read_stderr("The program likely crashed before it wrote the file.");
        case.step("Mend the program or its input. If it writes the file under another name, mend `transfer_output_files` and resubmit instead.");
        case.release();
    },
};

pub(super) const OUTPUT_DIR_MISSING: Cause = Cause {
    rule: Rule {
        id: RuleId::OutputDirMissing,
        severity: Severity::Error,
        title: "the folder for an output file does not exist",
        about: "HTCondor does not make the folders of `output`, `error` or `transfer_output_remaps`. The folder may also \
                be on a filesystem that the writing host has not mounted.",
        advice: "Make the folder and release the job.",
    },
    test: |reason| {
        let is_absent = reason.has_errno(&[ENOENT]) && is_file_operation(reason) && reason.is_writing();
        let is_input = reason.says("transfer input")
            || (reason.side() == Side::Execute && reason.is_in_sandbox() && !reason.has_code(&[7, 9]));
        best([(Rank::Operation, is_absent && !is_input), (Rank::Vague, reason.has_code(&[7, 9]))])
    },
    fix: |case| {
        case.name_the_path();
        let folders: BTreeSet<&str> =
            case.paths().into_iter().filter(|path| path.starts_with('/')).filter_map(folder).collect();
        let command =
            (1..=200).contains(&folders.len()).then(|| shell::command(["mkdir", "-p"].into_iter().chain(folders)));
        case.run("Make the folder of each output.", command.flatten());
        if case.reason.says("as standard") {
            case.step("If it exists, the execute host has not mounted it: set `should_transfer_files = YES` and resubmit instead.");
        }
        case.release();
    },
};

pub(in crate::diagnose) const PERMISSION_DENIED: Cause = Cause {
    rule: Rule {
        id: RuleId::PermissionDenied,
        severity: Severity::Error,
        title: "permission was denied on a file",
        about: "A file or folder could not be read, written or run as you. On AFS the usual cause is that the schedd \
                has no token of yours, whatever the permissions say.",
        advice: "Mend the permissions of the file and of the folders above it, or use a folder of your own.",
    },
    test: |reason| {
        let is_the_runtime = reason.is_about_containers() && !reason.says(" exec ");
        (reason.has_errno(&[1, 13]) && !is_the_runtime).then_some(Rank::Errno)
    },
    fix: |case| {
        case.name_the_path();
        let reason = case.reason;
        if reason.says("failed to execute| exec ") {
            let path = reason.path.filter(|_| !reason.is_in_sandbox());
            case.run_on(
                "Make the program executable. It must not be a folder, nor on a noexec mount.",
                &["chmod", "+x"],
                path,
            );
        } else if reason.is_in_sandbox() {
            case.step(
                "The job left a file that it can't read itself. Have it run `chmod u+r` on its outputs before it ends.",
            );
        } else if reason.path.is_some_and(|path| path.starts_with("/afs/")) {
            let text = "On AFS the schedd needs your token: run `kinit`, and see that the job has `MY.SendCredential = True`. Check the folder's access list too.";
            case.run_on(text, &["fs", "listacl"], reason.path.and_then(folder));
        } else {
            case.run_on(
                "See which part of the path is closed to you, and open it with chmod.",
                &["namei", "-l"],
                reason.path,
            );
        }
        case.release();
    },
};

/// The fix for a full disk or quota on the side that the user can clean.
fn make_room(case: &mut Case<'_>, text: &str, words: &[&str]) {
    case.name_the_path();
    case.run_on(text, words, case.reason.path.and_then(folder));
    // Text that names neither a job nor a hold came from a program, and there is nothing to release.
    if !case.target.jobs.is_empty() || is_file_operation(case.reason) {
        case.release();
    }
}

pub(in crate::diagnose) const NO_SPACE: Cause = Cause {
    rule: Rule {
        id: RuleId::NoSpace,
        severity: Severity::Error,
        title: "a disk is full",
        about: "A write failed with errno 28. If the event log is on that disk, the failure can't be logged either, and \
                jobs that have ended look as if they ran on for ever.",
        advice: "Free some space, or write somewhere else.",
    },
    test: |reason| {
        let is_full = reason.has_errno(&[28]) || reason.says("no space left");
        best([
            (Rank::Full, is_full && reason.http_status().is_none()),
            (Rank::Operation, reason.says("disk full|disk is full")),
        ])
    },
    fix: |case| {
        if case.reason.side() == Side::Submit && !case.reason.is_plugin_failure() {
            return make_room(case, "Free some space on that disk. `df -h` shows how full it is.", &["df", "-h"]);
        }
        case.summary = "the execute host's disk is full".into();
        case.step("See that `request_disk` covers the input, the output and any container image. If it does, the host is at fault, and another may do.");
        case.release();
    },
};

pub(in crate::diagnose) const QUOTA_EXCEEDED: Cause = Cause {
    rule: Rule {
        id: RuleId::QuotaExceeded,
        severity: Severity::Error,
        title: "your disk quota is used up",
        about: "A write failed with errno 122. This is your share of a filesystem, in bytes or in files. It has nothing \
                to do with `request_disk`.",
        advice: "Delete or move files, or ask for a larger quota. `quota -s` shows it, and on AFS `fs listquota`.",
    },
    test: |reason| {
        let is_over = reason.has_errno(&[122]) && reason.http_status().is_none();
        best([
            (Rank::Full, is_over),
            (Rank::Operation, reason.says("over quota|over disk quota|exceeded quota|out of quota")),
        ])
    },
    fix: |case| match case.reason.path.is_some_and(|path| path.starts_with("/afs/")) {
        true => make_room(case, "Delete or move files there, or ask for a larger quota.", &["fs", "listquota"]),
        false => make_room(
            case,
            "Delete or move files there, or ask for a larger quota. `quota -s` shows it.",
            &["du", "-sh"],
        ),
    },
};

pub(in crate::diagnose) const DIRECTORY_FULL: Cause = Cause {
    rule: Rule {
        id: RuleId::DirectoryFull,
        severity: Severity::Error,
        title: "an AFS folder has no room for more names",
        about: "An AFS folder holds some 16,000 to 25,000 entries, and fewer if their names are long. Past that, a new \
                file fails with \"File too large\", though no file is large and the quota is free.",
        advice: "Move files out of the folder, and give each cluster a folder of its own.",
    },
    test: |reason| {
        (reason.has_errno(&[27]) && reason.path.is_some_and(|path| path.starts_with("/afs/"))).then_some(Rank::Errno)
    },
    fix: |case| {
        let text = "Move old files out of that folder, and give each cluster its own from now on. Size and quota are not the problem.";
        make_room(case, text, &["htlog", "doctor"]);
    },
};

pub(in crate::diagnose) const IO_ERROR: Cause = Cause {
    rule: Rule {
        id: RuleId::IoError,
        severity: Severity::Error,
        title: "the filesystem gave an error",
        about: "The file server timed out, restarted or was overloaded. On an NFS mount with the `soft` option a slow \
                reply becomes an I/O error, so it shows only when many jobs run at once.",
        advice: "Run `htlog doctor` on the folder. If the mount is soft, ask the admins for `hard`, and run fewer jobs at once.",
    },
    test: |reason| {
        let is_on_a_file = reason.path.is_some() || reason.has_errno(&[5, 30, 116, 121]);
        let is_named = reason.errno.is_some() && is_on_a_file && !reason.is_about_containers();
        // These are the network's, unless the filesystem is what was being read or written.
        let is_the_network = reason.has_errno(&[32, 104, 110, 111, 113])
            && !reason.is_writing()
            && !reason.says("reading from|failed to open|failed to execute");
        let is_plain = reason.has_errno(&[ENOENT, 8, 95]) && !is_file_operation(reason);
        best([
            (Rank::Operation, is_named && !is_the_network && !is_plain),
            (Rank::Fallback, reason.text.is_empty() && reason.errno.is_some() && is_file_operation(reason)),
        ])
    },
    fix: |case| {
        let errno = case.reason.errno.unwrap_or(5);
        case.summary = format!("{}: {}", case.summary, codes::errno_words(errno));
        let text = match errno {
            20 | 21 | 17 | 36 | 39 | 40 | 2 => {
                "The path itself is at fault. Look at what is there, and rename or remove it."
            }
            30 => "That filesystem is read-only on the host that wrote. Send the output somewhere else.",
            _ => {
                "The file server was likely slow or down. Check the mount with `htlog doctor`: on NFS, `soft` turns a slow reply \
                  into this error. Then ask the admins for `hard`, and run fewer jobs at once with `max_materialize`."
            }
        };
        make_room(case, text, &["htlog", "doctor"]);
    },
};
