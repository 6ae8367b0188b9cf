//! The cause of a failed operation on a file, from its errno, its side and its path.

use rustix::io::Errno;

use super::reason::Reason;
use super::statement::{FileFailure, Operation, Side};
use super::verdict::Verdict;
use crate::diagnose::registry::RuleId;
use crate::job::HoldCode;

/// How the names of proxies, Kerberos caches and bearer tokens start.
const CREDENTIAL_FILES: &[&str] = &["x509up", "x509_proxy", "x509proxy", "krb5cc", "bt_u"];

pub(crate) fn is_credential_file(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path).trim_start_matches('.');
    CREDENTIAL_FILES.iter().any(|start| name.starts_with(start))
}

pub(super) fn verdict(reason: &Reason<'_>, failure: FileFailure<'_>) -> Verdict<'static> {
    let path = failure.path.unwrap_or_default();
    let is_exec = matches!(failure.operation, Operation::Execute | Operation::Interpret);
    let Some(errno) = failure.errno else {
        return match failure.operation {
            Operation::Interpret => Verdict::certain(RuleId::ExecutableFormat),
            _ => Verdict::UNKNOWN,
        };
    };
    match errno {
        Errno::NOSPC => Verdict::certain(RuleId::NoSpace),
        Errno::DQUOT => Verdict::certain(RuleId::QuotaExceeded),
        Errno::NOENT | Errno::ACCESS if is_credential_file(path) => Verdict::certain(RuleId::Credential),
        Errno::FBIG if path.starts_with("/afs/") => Verdict::certain(RuleId::DirectoryFull),
        Errno::ACCESS => Verdict::certain(RuleId::PermissionDenied),
        // A transfer also has subcode 1 for faults of its own, so only an errno in the text is sure.
        Errno::PERM if failure.path.is_some() => Verdict::certain(RuleId::PermissionDenied),
        Errno::PERM => Verdict::vague(RuleId::PermissionDenied),
        Errno::NOEXEC if is_exec => Verdict::certain(RuleId::ExecutableFormat),
        Errno::TOOBIG if is_exec => Verdict::certain(RuleId::SubmitError),
        Errno::NOMEM if is_exec => Verdict::likely(RuleId::MemoryExceeded),
        Errno::NOTDIR if is_exec => Verdict::certain(RuleId::ExecutableMissing),
        // A list of remaps with wrong quotes is taken for one name.
        Errno::NOENT if failure.operation == Operation::Write && path.contains('"') => {
            Verdict::likely(RuleId::SubmitError)
        }
        // The name is at fault, and not the disk.
        Errno::ISDIR | Errno::NOTDIR | Errno::NAMETOOLONG | Errno::LOOP if !is_exec => {
            Verdict::likely(RuleId::SubmitError)
        }
        Errno::NOENT => absent(reason, failure),
        _ if failure.path.is_some() => Verdict::certain(RuleId::IoError),
        _ => Verdict::likely(RuleId::IoError),
    }
}

/// What "No such file or directory" means.
fn absent(reason: &Reason<'_>, failure: FileFailure<'_>) -> Verdict<'static> {
    let Some(path) = failure.path else { return absent_without_a_path(reason, failure.operation) };
    match (failure.operation, reason.frame.side) {
        (Operation::Interpret, _) => Verdict::certain(RuleId::ExecutableFormat),
        // The program was transferred, so it exists, and what is missing is its interpreter or its loader.
        (Operation::Execute, _) if path.contains("condor_exec.") => Verdict::certain(RuleId::ExecutableFormat),
        (Operation::Execute, _) if reason.is_in_scratch() => Verdict::likely(RuleId::ExecutableFormat),
        (Operation::Execute, _) => Verdict::certain(RuleId::ExecutableMissing),
        (Operation::OpenStdin, _) | (Operation::Read, Some(Side::Submit)) => Verdict::certain(RuleId::InputMissing),
        (Operation::Read, Some(Side::Execute)) => Verdict::certain(RuleId::OutputMissing),
        (Operation::Read, None) if reason.is_in_scratch() || path.contains("/spool/") => {
            Verdict::likely(RuleId::OutputMissing)
        }
        (Operation::Read, None) => Verdict::likely(RuleId::InputMissing),
        (Operation::Write, _) if reason.is_in_scratch() => Verdict::likely(RuleId::IoError),
        (Operation::Write, None) => Verdict::likely(RuleId::OutputDirMissing),
        (Operation::Write | Operation::OpenStdout, _) => Verdict::certain(RuleId::OutputDirMissing),
    }
}

/// With only the codes, 12 and 13 are read as current releases mean them.
fn absent_without_a_path(reason: &Reason<'_>, operation: Operation) -> Verdict<'static> {
    let is_output =
        reason.frame.side.map_or(reason.code == Some(HoldCode::TRANSFER_OUTPUT_ERROR), |side| side == Side::Execute);
    match operation {
        Operation::OpenStdin => Verdict::certain(RuleId::InputMissing),
        Operation::OpenStdout => Verdict::certain(RuleId::OutputDirMissing),
        Operation::Execute | Operation::Interpret => Verdict::likely(RuleId::ExecutableMissing),
        Operation::Write => Verdict::likely(RuleId::OutputDirMissing),
        Operation::Read if is_output => Verdict::likely(RuleId::OutputMissing),
        Operation::Read => Verdict::likely(RuleId::InputMissing),
    }
}
