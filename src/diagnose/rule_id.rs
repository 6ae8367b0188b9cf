//! The id of every rule. Its spelling is a promise to scripts.

use serde::{Deserialize, Serialize};

macro_rules! rule_ids {
    ($($variant:ident = $name:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub(crate) enum RuleId {
            $(#[serde(rename = $name)] $variant,)*
        }

        impl RuleId {
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }
        }
    };
}

rule_ids! {
    Account = "account",
    AfsNeedsToken = "afs-needs-token",
    BadHost = "bad-host",
    CheckpointFailed = "checkpoint-failed",
    Checkpointed = "checkpointed",
    ComponentErrored = "component-errored",
    ContainerImage = "container-image",
    ContainerRuntime = "container-runtime",
    Credential = "credential",
    DagAborted = "dag-aborted",
    DagHalted = "dag-halted",
    DagInvalid = "dag-invalid",
    DagScriptFailed = "dag-script-failed",
    DanglingSymlink = "dangling-symlink",
    DirectoryFull = "directory-full",
    DiskExceeded = "disk-exceeded",
    ExecutableFormat = "executable-format",
    ExecutableMissing = "executable-missing",
    FactoryPaused = "factory-paused",
    GridError = "grid-error",
    HookFailed = "hook-failed",
    HostFailure = "host-failure",
    InputMissing = "input-missing",
    IoError = "io-error",
    IwdInaccessible = "iwd-inaccessible",
    JobExitPolicy = "job-exit-policy",
    JobFailed = "job-failed",
    LogDamaged = "log-damaged",
    LogEmpty = "log-empty",
    LogIncomplete = "log-incomplete",
    LogMissing = "log-missing",
    LogSilent = "log-silent",
    LogStale = "log-stale",
    LogTruncated = "log-truncated",
    LogWriteFailed = "log-write-failed",
    LongIdle = "long-idle",
    LowSpace = "low-space",
    MemoryExceeded = "memory-exceeded",
    MissingSoftware = "missing-software",
    MountUnresponsive = "mount-unresponsive",
    NeverMatches = "never-matches",
    NfsForbidden = "nfs-forbidden",
    NfsSoftMount = "nfs-soft-mount",
    NoHardLinks = "no-hard-links",
    NoInodes = "no-inodes",
    NoLocks = "no-locks",
    NoSpace = "no-space",
    OutputDirMissing = "output-dir-missing",
    OutputMissing = "output-missing",
    OutputSpooled = "output-spooled",
    PermissionDenied = "permission-denied",
    PolicyOther = "policy-other",
    ProbeFailed = "probe-failed",
    QuotaExceeded = "quota-exceeded",
    ReadOnly = "read-only",
    RepeatedHold = "repeated-hold",
    RequestTooHigh = "request-too-high",
    RuntimeExceeded = "runtime-exceeded",
    ScheddCannotSee = "schedd-cannot-see",
    ScheddUnknown = "schedd-unknown",
    ScheddUnreachable = "schedd-unreachable",
    SiteRule = "site-rule",
    Spooling = "spooling",
    SubmitError = "submit-error",
    SubmitRefused = "submit-refused",
    SubmittedOnHold = "submitted-on-hold",
    TooManyRestarts = "too-many-restarts",
    TransferNetwork = "transfer-network",
    TransferTooLarge = "transfer-too-large",
    Unknown = "unknown",
    UnsafeAppend = "unsafe-append",
    UrlTransferFailed = "url-transfer-failed",
    UserLogInit = "user-log-init",
    UserRequest = "user-request",
    VolatileFilesystem = "volatile-filesystem",
}
