//! Event codes, and their names.

/// HTCondor's number for a type of event. Codes that we don't know are kept as they are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct EventCode(pub u16);

impl EventCode {
    /// Whether it is one of a startd's own events, whose id names a slot and not a job.
    pub fn is_startds(self) -> bool {
        (Self::EP_STARTUP..=Self::RESOURCE_MEND).contains(&self)
    }
}

/// A type of event.
#[derive(Debug)]
pub(crate) struct Kind {
    pub code: u16,
    /// HTCondor's name for it.
    pub my_type: &'static str,
    /// Ours, for listings and `--type`.
    pub name: &'static str,
}

/// HTCondor's readers give this type to every code that they have no name for.
const FUTURE: &str = "FutureEvent";

impl Kind {
    pub fn of(code: EventCode) -> &'static Self {
        const UNKNOWN: &Kind = &Kind { code: u16::MAX, my_type: FUTURE, name: "unknown" };
        Self::ALL.binary_search_by_key(&code.0, |kind| kind.code).map_or(UNKNOWN, |at| &Self::ALL[at])
    }
}

macro_rules! kinds {
    ($($constant:ident = $code:literal, $my_type:expr, $name:literal;)*) => {
        impl EventCode {
            $(pub const $constant: Self = Self($code);)*
        }

        impl Kind {
            /// In order of code.
            pub const ALL: &[Kind] = &[$(Kind { code: EventCode::$constant.0, my_type: $my_type, name: $name }),*];
        }
    };
}

kinds! {
    SUBMIT = 0, "SubmitEvent", "submitted";
    EXECUTE = 1, "ExecuteEvent", "executing";
    EXECUTABLE_ERROR = 2, "ExecutableErrorEvent", "executable-error";
    CHECKPOINTED = 3, "CheckpointedEvent", "checkpointed";
    EVICTED = 4, "JobEvictedEvent", "evicted";
    TERMINATED = 5, "JobTerminatedEvent", "terminated";
    IMAGE_SIZE = 6, "JobImageSizeEvent", "image-size";
    SHADOW_EXCEPTION = 7, "ShadowExceptionEvent", "shadow-exception";
    GENERIC = 8, "GenericEvent", "generic";
    ABORTED = 9, "JobAbortedEvent", "removed";
    SUSPENDED = 10, "JobSuspendedEvent", "suspended";
    UNSUSPENDED = 11, "JobUnsuspendedEvent", "unsuspended";
    HELD = 12, "JobHeldEvent", "held";
    RELEASED = 13, "JobReleaseEvent", "released";
    NODE_EXECUTE = 14, "NodeExecuteEvent", "node-executing";
    NODE_TERMINATED = 15, "NodeTerminatedEvent", "node-terminated";
    POST_SCRIPT = 16, "PostScriptTerminatedEvent", "post-script";
    GLOBUS_SUBMIT = 17, FUTURE, "globus-submit";
    GLOBUS_SUBMIT_FAILED = 18, FUTURE, "globus-failed";
    GLOBUS_UP = 19, FUTURE, "globus-up";
    GLOBUS_DOWN = 20, FUTURE, "globus-down";
    REMOTE_ERROR = 21, "RemoteErrorEvent", "remote-error";
    DISCONNECTED = 22, "JobDisconnectedEvent", "disconnected";
    RECONNECTED = 23, "JobReconnectedEvent", "reconnected";
    RECONNECT_FAILED = 24, "JobReconnectFailedEvent", "reconnect-failed";
    GRID_UP = 25, "GridResourceUpEvent", "grid-up";
    GRID_DOWN = 26, "GridResourceDownEvent", "grid-down";
    GRID_SUBMIT = 27, "GridSubmitEvent", "grid-submit";
    JOB_AD = 28, "JobAdInformationEvent", "job-ad";
    STATUS_UNKNOWN = 29, FUTURE, "status-unknown";
    STATUS_KNOWN = 30, FUTURE, "status-known";
    STAGE_IN = 31, FUTURE, "stage-in";
    STAGE_OUT = 32, FUTURE, "stage-out";
    ATTRIBUTE_UPDATE = 33, "AttributeUpdateEvent", "attribute-update";
    PRE_SKIP = 34, FUTURE, "pre-skip";
    CLUSTER_SUBMIT = 35, "ClusterSubmitEvent", "cluster-submitted";
    CLUSTER_REMOVE = 36, "ClusterRemoveEvent", "cluster-ended";
    FACTORY_PAUSED = 37, "FactoryPausedEvent", "factory-paused";
    FACTORY_RESUMED = 38, "FactoryResumedEvent", "factory-resumed";
    FILE_TRANSFER = 40, "FileTransferEvent", "transfer";
    RESERVE_SPACE = 41, "ReserveSpaceEvent", "reserve-space";
    RELEASE_SPACE = 42, "ReleaseSpaceEvent", "release-space";
    FILE_COMPLETE = 43, "FileCompleteEvent", "file-complete";
    FILE_USED = 44, "FileUsedEvent", "file-used";
    FILE_REMOVED = 45, "FileRemovedEvent", "file-removed";
    DATAFLOW_SKIPPED = 46, "DataflowJobSkippedEvent", "dataflow-skipped";
    COMMON_FILES = 47, "CommonFilesEvent", "common-files";
    EP_STARTUP = 100, "EPStartupEvent", "ep-startup";
    EP_READY = 101, "EPReadyEvent", "ep-ready";
    EP_RECONFIG = 102, "EPReconfigEvent", "ep-reconfig";
    EP_SHUTDOWN = 103, "EPShutdownEvent", "ep-shutdown";
    REQUEST_CLAIM = 104, "RequestClaimEvent", "request-claim";
    RELEASE_CLAIM = 105, "ReleaseClaimEvent", "release-claim";
    ACTIVATE_CLAIM = 106, "ActivateClaimEvent", "activate-claim";
    DEACTIVATE_CLAIM = 107, "DeactivateClaimEvent", "deactivate-claim";
    VACATE_CLAIM = 108, "VacateClaimEvent", "vacate-claim";
    DRAIN = 109, "DrainEvent", "drain";
    RESOURCE_BREAK = 110, "ResourceBreakEvent", "resource-break";
    RESOURCE_MEND = 111, "ResourceMendEvent", "resource-mend";
}
