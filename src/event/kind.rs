//! The names of event codes.

/// A type of event.
#[derive(Debug)]
pub(crate) struct Kind {
    pub code: u16,
    /// HTCondor's name for it.
    pub my_type: &'static str,
    /// Ours, for listings and `--type`.
    pub name: &'static str,
}

const fn kind(code: u16, my_type: &'static str, name: &'static str) -> Kind {
    Kind { code, my_type, name }
}

/// HTCondor's readers give this type to every code that they have no name for.
const FUTURE: &str = "FutureEvent";

impl Kind {
    /// In order of code.
    pub const ALL: &[Kind] = &[
        kind(0, "SubmitEvent", "submitted"),
        kind(1, "ExecuteEvent", "executing"),
        kind(2, "ExecutableErrorEvent", "executable-error"),
        kind(3, "CheckpointedEvent", "checkpointed"),
        kind(4, "JobEvictedEvent", "evicted"),
        kind(5, "JobTerminatedEvent", "terminated"),
        kind(6, "JobImageSizeEvent", "image-size"),
        kind(7, "ShadowExceptionEvent", "shadow-exception"),
        kind(8, "GenericEvent", "generic"),
        kind(9, "JobAbortedEvent", "removed"),
        kind(10, "JobSuspendedEvent", "suspended"),
        kind(11, "JobUnsuspendedEvent", "unsuspended"),
        kind(12, "JobHeldEvent", "held"),
        kind(13, "JobReleaseEvent", "released"),
        kind(14, "NodeExecuteEvent", "node-executing"),
        kind(15, "NodeTerminatedEvent", "node-terminated"),
        kind(16, "PostScriptTerminatedEvent", "post-script"),
        kind(17, FUTURE, "globus-submit"),
        kind(18, FUTURE, "globus-failed"),
        kind(19, FUTURE, "globus-up"),
        kind(20, FUTURE, "globus-down"),
        kind(21, "RemoteErrorEvent", "remote-error"),
        kind(22, "JobDisconnectedEvent", "disconnected"),
        kind(23, "JobReconnectedEvent", "reconnected"),
        kind(24, "JobReconnectFailedEvent", "reconnect-failed"),
        kind(25, "GridResourceUpEvent", "grid-up"),
        kind(26, "GridResourceDownEvent", "grid-down"),
        kind(27, "GridSubmitEvent", "grid-submit"),
        kind(28, "JobAdInformationEvent", "job-ad"),
        kind(29, FUTURE, "status-unknown"),
        kind(30, FUTURE, "status-known"),
        kind(31, FUTURE, "stage-in"),
        kind(32, FUTURE, "stage-out"),
        kind(33, "AttributeUpdateEvent", "attribute-update"),
        kind(34, FUTURE, "pre-skip"),
        kind(35, "ClusterSubmitEvent", "cluster-submitted"),
        kind(36, "ClusterRemoveEvent", "cluster-ended"),
        kind(37, "FactoryPausedEvent", "factory-paused"),
        kind(38, "FactoryResumedEvent", "factory-resumed"),
        kind(40, "FileTransferEvent", "transfer"),
        kind(41, "ReserveSpaceEvent", "reserve-space"),
        kind(42, "ReleaseSpaceEvent", "release-space"),
        kind(43, "FileCompleteEvent", "file-complete"),
        kind(44, "FileUsedEvent", "file-used"),
        kind(45, "FileRemovedEvent", "file-removed"),
        kind(46, "DataflowJobSkippedEvent", "dataflow-skipped"),
        kind(47, "CommonFilesEvent", "common-files"),
        kind(100, "EPStartupEvent", "ep-startup"),
        kind(101, "EPReadyEvent", "ep-ready"),
        kind(102, "EPReconfigEvent", "ep-reconfig"),
        kind(103, "EPShutdownEvent", "ep-shutdown"),
        kind(104, "RequestClaimEvent", "request-claim"),
        kind(105, "ReleaseClaimEvent", "release-claim"),
        kind(106, "ActivateClaimEvent", "activate-claim"),
        kind(107, "DeactivateClaimEvent", "deactivate-claim"),
        kind(108, "VacateClaimEvent", "vacate-claim"),
        kind(109, "DrainEvent", "drain"),
        kind(110, "ResourceBreakEvent", "resource-break"),
        kind(111, "ResourceMendEvent", "resource-mend"),
    ];

    pub fn of(code: u16) -> &'static Self {
        const UNKNOWN: &Kind = &kind(u16::MAX, FUTURE, "unknown");
        Self::ALL.binary_search_by_key(&code, |kind| kind.code).map_or(UNKNOWN, |at| &Self::ALL[at])
    }
}
