//! The macros that `condor_submit` defines.

use super::text::UNKNOWN;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum BuiltIn {
    Cluster,
    Process,
    JobId,
    Step,
    Row,
    SubmitFile,
    /// Of the moment of submission, or not in every release. A job's log or ad may tell the value.
    OfSubmission,
    /// Of the host, or of a parallel job's node. A rerun gets the same value.
    Unknowable,
}

pub(super) fn built_in(name: &str) -> Option<BuiltIn> {
    const NAMES: &[(BuiltIn, &[&str])] = &[
        (BuiltIn::Process, &["Process", "ProcId"]),
        (BuiltIn::Cluster, &["Cluster", "ClusterId"]),
        (BuiltIn::JobId, &["JobId"]),
        (BuiltIn::Step, &["Step"]),
        (BuiltIn::Row, &["Row", "ItemIndex"]),
        (BuiltIn::SubmitFile, &["SUBMIT_FILE"]),
        (BuiltIn::OfSubmission, &["SUBMIT_TIME", "Year", "Month", "Day", "JobListId"]),
        (BuiltIn::Unknowable, &["Node", "TaskId", "SPOOL", "IsLinux", "IsWindows", "ARCH"]),
        (BuiltIn::Unknowable, &["OPSYS", "OPSYSANDVER", "OPSYSMAJORVER", "OPSYSVER", "Request_CPUs", "Request_Memory"]),
    ];
    let is_named = |names: &[&str]| names.iter().any(|known| known.eq_ignore_ascii_case(name));
    NAMES.iter().find(|(_, names)| is_named(names)).map(|&(built_in, _)| built_in)
}

impl BuiltIn {
    pub fn before_queue(self, file_name: &str) -> &str {
        if self == Self::SubmitFile { file_name } else { UNKNOWN }
    }
}
