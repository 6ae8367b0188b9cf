//! The one table of rules. The manual, the reading of files and every command's findings come from it.

use serde::{Deserialize, Serialize};

use super::rule::{Rule, Section};
use super::{
    bad_host, causes, components, dags, doctor, earlier_runs, factories, failures, logs, managed, matching, mistakes,
    outcomes, queue, running, stderr, suspects,
};

macro_rules! registry {
    ($($section:ident { $($variant:ident $name:literal => $rule:path,)* })*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        pub(crate) enum RuleId {
            $($(#[serde(rename = $name)] $variant,)*)*
        }

        /// In the order of `RuleId`.
        static TABLE: &[(&str, Section, &Rule)] = &[$($(($name, Section::$section, &$rule),)*)*];
    };
}

// An id's spelling is a promise to scripts. Rules run in this order, which breaks ties between their findings.
registry! {
    Logs {
        LogMissing "log-missing" => logs::LOG_MISSING,
        LogEmpty "log-empty" => logs::LOG_EMPTY,
        LogTruncated "log-truncated" => logs::LOG_TRUNCATED,
        LogDamaged "log-damaged" => logs::LOG_DAMAGED,
        LogWriteFailed "log-write-failed" => logs::LOG_WRITE_FAILED,
        LogIncomplete "log-incomplete" => logs::LOG_INCOMPLETE,
        LogStale "log-stale" => queue::LOG_STALE,
        LogSilent "log-silent" => queue::LOG_SILENT,
        ScheddUnreachable "schedd-unreachable" => queue::SCHEDD_UNREACHABLE,
    }
    Storage {
        MountUnresponsive "mount-unresponsive" => doctor::fitness::MOUNT_UNRESPONSIVE,
        AfsNeedsToken "afs-needs-token" => doctor::afs::AFS_NEEDS_TOKEN,
        ScheddCannotSee "schedd-cannot-see" => doctor::reach::SCHEDD_CANNOT_SEE,
        SiteRule "site-rule" => doctor::reach::SITE_RULE,
        NfsForbidden "nfs-forbidden" => doctor::reach::NFS_FORBIDDEN,
        ReadOnly "read-only" => doctor::fitness::READ_ONLY,
        NoInodes "no-inodes" => doctor::room::NO_INODES,
        DanglingSymlink "dangling-symlink" => doctor::fitness::DANGLING_SYMLINK,
        ProbeFailed "probe-failed" => doctor::reach::PROBE_FAILED,
        LowSpace "low-space" => doctor::room::LOW_SPACE,
        VolatileFilesystem "volatile-filesystem" => doctor::fitness::VOLATILE_FILESYSTEM,
        NfsSoftMount "nfs-soft-mount" => doctor::fitness::NFS_SOFT_MOUNT,
        NoHardLinks "no-hard-links" => doctor::fitness::NO_HARD_LINKS,
        NoLocks "no-locks" => doctor::fitness::NO_LOCKS,
        UnsafeAppend "unsafe-append" => doctor::fitness::UNSAFE_APPEND,
        ScheddUnknown "schedd-unknown" => doctor::reach::SCHEDD_UNKNOWN,
    }
    Holds {
        MemoryExceeded "memory-exceeded" => causes::limits::MEMORY_EXCEEDED,
        DiskExceeded "disk-exceeded" => causes::limits::DISK_EXCEEDED,
        RuntimeExceeded "runtime-exceeded" => causes::limits::RUNTIME_EXCEEDED,
        RequestTooHigh "request-too-high" => causes::requests::REQUEST_TOO_HIGH,
        InputMissing "input-missing" => causes::files::INPUT_MISSING,
        OutputMissing "output-missing" => causes::files::OUTPUT_MISSING,
        OutputDirMissing "output-dir-missing" => causes::files::OUTPUT_DIR_MISSING,
        SymlinkToFolder "symlink-to-folder" => causes::files::SYMLINK_TO_FOLDER,
        NoSpace "no-space" => causes::storage::NO_SPACE,
        QuotaExceeded "quota-exceeded" => causes::storage::QUOTA_EXCEEDED,
        DirectoryFull "directory-full" => causes::storage::DIRECTORY_FULL,
        PermissionDenied "permission-denied" => causes::storage::PERMISSION_DENIED,
        IoError "io-error" => causes::storage::IO_ERROR,
        UserLogInit "user-log-init" => causes::access::USER_LOG_INIT,
        IwdInaccessible "iwd-inaccessible" => causes::access::IWD_INACCESSIBLE,
        Account "account" => causes::access::ACCOUNT,
        Credential "credential" => causes::access::CREDENTIAL,
        ExecutableMissing "executable-missing" => causes::program::EXECUTABLE_MISSING,
        ExecutableFormat "executable-format" => causes::program::EXECUTABLE_FORMAT,
        ContainerImage "container-image" => causes::program::CONTAINER_IMAGE,
        ContainerRuntime "container-runtime" => causes::program::CONTAINER_RUNTIME,
        HookFailed "hook-failed" => causes::program::HOOK_FAILED,
        HostFailure "host-failure" => causes::program::HOST_FAILURE,
        CheckpointFailed "checkpoint-failed" => causes::program::CHECKPOINT_FAILED,
        Checkpointed "checkpointed" => causes::program::CHECKPOINTED,
        UrlTransferFailed "url-transfer-failed" => causes::transfer::URL_TRANSFER_FAILED,
        TransferNetwork "transfer-network" => causes::transfer::TRANSFER_NETWORK,
        TransferTooLarge "transfer-too-large" => causes::transfer::TRANSFER_TOO_LARGE,
        GridError "grid-error" => causes::transfer::GRID_ERROR,
        JobExitPolicy "job-exit-policy" => causes::policy::JOB_EXIT_POLICY,
        TooManyRestarts "too-many-restarts" => causes::policy::TOO_MANY_RESTARTS,
        PolicyOther "policy-other" => causes::policy::POLICY_OTHER,
        SubmitError "submit-error" => causes::policy::SUBMIT_ERROR,
        SubmitRefused "submit-refused" => causes::policy::SUBMIT_REFUSED,
        UserRequest "user-request" => causes::people::USER_REQUEST,
        SubmittedOnHold "submitted-on-hold" => causes::people::SUBMITTED_ON_HOLD,
        Spooling "spooling" => causes::people::SPOOLING,
        DagAborted "dag-aborted" => causes::people::DAG_ABORTED,
        DagInvalid "dag-invalid" => causes::people::DAG_INVALID,
        Unknown "unknown" => causes::policy::UNKNOWN,
    }
    Jobs {
        JobFailed "job-failed" => failures::JOB_FAILED,
        ResultSuspect "result-suspect" => suspects::RESULT_SUSPECT,
        MissingSoftware "missing-software" => stderr::MISSING_SOFTWARE,
        ComponentErrored "component-errored" => components::COMPONENT_ERRORED,
        RestartLoop "restart-loop" => running::restarts::RESTART_LOOP,
        Straggler "straggler" => running::stragglers::STRAGGLER,
        NearLimit "near-limit" => running::near_limit::NEAR_LIMIT,
        NeverMatches "never-matches" => matching::NEVER_MATCHES,
        LongIdle "long-idle" => outcomes::LONG_IDLE,
        OutputSpooled "output-spooled" => queue::OUTPUT_SPOOLED,
        RepeatedHold "repeated-hold" => outcomes::REPEATED_HOLD,
        FactoryPaused "factory-paused" => factories::FACTORY_PAUSED,
        BadHost "bad-host" => bad_host::BAD_HOST,
        EarlierRuns "earlier-runs" => earlier_runs::EARLIER_RUNS,
        LeftBehind "left-behind" => managed::rules::LEFT_BEHIND,
        RunUnfinished "run-unfinished" => managed::rules::RUN_UNFINISHED,
        ManagedJobs "managed-jobs" => managed::rules::MANAGED_JOBS,
    }
    Submit {
        FailureMasked "failure-masked" => mistakes::FAILURE_MASKED,
        OutputsCollide "outputs-collide" => mistakes::OUTPUTS_COLLIDE,
        NoLog "no-log" => mistakes::NO_LOG,
        NoJobs "no-jobs" => mistakes::NO_JOBS,
        UndefinedMacro "undefined-macro" => mistakes::UNDEFINED_MACRO,
        MisspeltCommand "misspelt-command" => mistakes::MISSPELT_COMMAND,
        LineIgnored "line-ignored" => mistakes::LINE_IGNORED,
        CommentInValue "comment-in-value" => mistakes::COMMENT_IN_VALUE,
        RequestImplausible "request-implausible" => mistakes::REQUEST_IMPLAUSIBLE,
        SubmitSyntax "submit-syntax" => mistakes::SUBMIT_SYNTAX,
    }
    Dags {
        DagScriptFailed "dag-script-failed" => dags::nodes::DAG_SCRIPT_FAILED,
        DagHalted "dag-halted" => dags::stops::DAG_HALTED,
    }
}

impl RuleId {
    pub fn name(self) -> &'static str {
        TABLE[self as usize].0
    }

    pub fn section(self) -> Section {
        TABLE[self as usize].1
    }

    pub fn rule(self) -> &'static Rule {
        TABLE[self as usize].2
    }
}

pub(super) fn rules() -> impl Iterator<Item = &'static Rule> {
    TABLE.iter().map(|&(.., rule)| rule)
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_line_of_the_table_has_the_rule_of_its_id() {
        for (index, rule) in super::rules().enumerate() {
            assert_eq!(rule.id as usize, index, "{}", rule.title);
        }
    }
}
