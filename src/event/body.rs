//! Typed bodies. One table ties each field to HTCondor's attribute, for text, XML and JSON alike.

use std::borrow::Cow;

use super::EventCode;
use super::syntax::{Lines, after, find_byte, integer};
use super::value::{Sink, Value, is_named};

/// What a slot gave a job.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Slot {
    /// Its `Memory`, in MiB.
    pub memory_mb: Option<i64>,
    /// Its `Disk`, in KiB.
    pub disk_kb: Option<i64>,
}

impl Slot {
    /// From lines of the form `Name = value`.
    pub(super) fn of_lines(lines: &str) -> Self {
        let mut slot = Self::default();
        for line in Lines(lines).map(str::trim_ascii_start) {
            let size = |start: &str| Some(integer(after(line, start)?).ok()?.1);
            match line.as_bytes() {
                [b'M' | b'm', ..] => slot.memory_mb = slot.memory_mb.or(size("Memory = ")),
                [b'D' | b'd', ..] => slot.disk_kb = slot.disk_kb.or(size("Disk = ")),
                _ => {}
            }
        }
        slot
    }
}

/// A field's type.
trait Field<'a>: Sized {
    fn from_value(value: Value<'a>) -> Option<Self>;
}

type Text<'a> = Cow<'a, str>;

impl<'a> Field<'a> for Text<'a> {
    fn from_value(value: Value<'a>) -> Option<Self> {
        match value {
            Value::Text(text) | Value::Expression(text) => Some(text),
            _ => None,
        }
    }
}

impl Field<'_> for i64 {
    fn from_value(value: Value<'_>) -> Option<Self> {
        value.integer()
    }
}

impl Field<'_> for f64 {
    fn from_value(value: Value<'_>) -> Option<Self> {
        value.real()
    }
}

impl Field<'_> for bool {
    fn from_value(value: Value<'_>) -> Option<Self> {
        match value {
            Value::Bool(truth) => Some(truth),
            other => other.integer().map(|number| number != 0),
        }
    }
}

impl Field<'_> for Slot {
    fn from_value(value: Value<'_>) -> Option<Self> {
        match value {
            Value::Ad(ad) => Some(Self { memory_mb: ad.integer("Memory"), disk_kb: ad.integer("Disk") }),
            Value::Lines(lines) => Some(Self::of_lines(lines)),
            _ => None,
        }
    }
}

macro_rules! bodies {
    ($(#[$doc:meta] $($code:ident)|+ => $variant:ident { $($field:ident: $type:ty = $name:literal),* $(,)? })*) => {
        /// An event's fields. Each is `None` if the log lacks it, and is documented by the name of
        /// HTCondor's attribute. Serialize the [`Event`](super::Event) to get every attribute.
        #[derive(Clone, Debug, PartialEq)]
        #[non_exhaustive]
        pub enum Body<'a> {
            $(
                #[$doc]
                #[non_exhaustive]
                $variant { $(#[doc = concat!("`", $name, "`")] $field: Option<$type>),* },
            )*
            /// An unknown code, or a body that doesn't parse.
            #[non_exhaustive]
            Raw {
                /// The record, less a text record's header and sync line.
                text: &'a str,
            },
        }

        impl Body<'_> {
            #[inline]
            pub(super) fn blank(code: EventCode) -> Option<Self> {
                match code {
                    $($(EventCode::$code)|+ => Some(Self::$variant { $($field: None),* }),)*
                    _ => None,
                }
            }
        }

        impl<'a> Sink<'a> for Body<'a> {
            #[inline]
            fn put(&mut self, name: &str, value: Value<'a>) {
                match self {
                    $(Self::$variant { $($field),* } => {
                        $(if is_named(name, $name) {
                            return *$field = Field::from_value(value);
                        })*
                    })*
                    Self::Raw { .. } => {}
                }
                if let Value::Ad(notes) = value && name == "StructuredNotes" {
                    for (name, value) in notes.0 {
                        self.put(&name, value);
                    }
                }
            }
        }
    };
}

bodies! {
    /// 000: the job entered the queue.
    SUBMIT => Submit {
        host: Text<'a> = "SubmitHost", notes: Text<'a> = "LogNotes", warnings: Text<'a> = "Warnings",
        dag_node: Text<'a> = "DAGNodeName", batch: Text<'a> = "JobBatchName",
    }
    /// 001: an attempt began to run.
    EXECUTE => Execute { host: Text<'a> = "ExecuteHost", slot_name: Text<'a> = "SlotName", slot: Slot = "ExecuteProps" }
    /// 002: the program could not be run.
    EXECUTABLE_ERROR => ExecutableError { error_type: i64 = "ExecuteErrorType" }
    /// 003: the job wrote a checkpoint.
    CHECKPOINTED => Checkpointed { cpu_time: Text<'a> = "RunRemoteUsage", sent_bytes: f64 = "SentBytes" }
    /// 004: an attempt ended, and the job stays in the queue.
    EVICTED => Evicted {
        checkpointed: bool = "Checkpointed", requeued: bool = "TerminatedAndRequeued",
        exit_code: i64 = "ReturnValue", signal: i64 = "TerminatedBySignal",
        reason: Text<'a> = "Reason", code: i64 = "ReasonCode", subcode: i64 = "ReasonSubCode",
        cpu_time: Text<'a> = "RunRemoteUsage",
        memory_used_mb: f64 = "MemoryUsage", memory_requested_mb: f64 = "RequestMemory",
        disk_used_kb: f64 = "DiskUsage", disk_requested_kb: f64 = "RequestDisk",
    }
    /// 005: the job ended, with any exit code.
    TERMINATED => Terminated {
        exit_code: i64 = "ReturnValue", signal: i64 = "TerminatedBySignal", core_file: Text<'a> = "CoreFile",
        cpu_time: Text<'a> = "RunRemoteUsage",
        sent_bytes: f64 = "SentBytes", received_bytes: f64 = "ReceivedBytes",
        memory_used_mb: f64 = "MemoryUsage", memory_requested_mb: f64 = "RequestMemory",
        disk_used_kb: f64 = "DiskUsage", disk_requested_kb: f64 = "RequestDisk",
        cpus_used: f64 = "CpusUsage", cpus_requested: f64 = "RequestCpus",
        gpus_used: f64 = "GpusUsage", gpus_requested: f64 = "RequestGpus",
    }
    /// 006: the job's memory use changed.
    IMAGE_SIZE => ImageSize {
        image_kb: i64 = "Size", memory_mb: i64 = "MemoryUsage", resident_kb: i64 = "ResidentSetSize",
    }
    /// 007: the process that looks after the job on the schedd's host died.
    SHADOW_EXCEPTION => ShadowException { message: Text<'a> = "Message" }
    /// 008: free text, from the job or at the top of a global event log.
    GENERIC => Generic { info: Text<'a> = "Info" }
    /// 009: the job was removed, by a person or a policy.
    ABORTED => Aborted { reason: Text<'a> = "Reason" }
    /// 010: the job was suspended.
    SUSPENDED => Suspended { processes: i64 = "NumberOfPIDs" }
    /// 011: the job runs again.
    UNSUSPENDED => Unsuspended {}
    /// 012: the job was held.
    HELD => Held { reason: Text<'a> = "HoldReason", code: i64 = "HoldReasonCode", subcode: i64 = "HoldReasonSubCode" }
    /// 013: the job was released.
    RELEASED => Released { reason: Text<'a> = "Reason" }
    /// 014: a node of a parallel job began to run.
    NODE_EXECUTE => NodeExecute { node: i64 = "Node", host: Text<'a> = "ExecuteHost", slot_name: Text<'a> = "SlotName" }
    /// 015: a node of a parallel job ended.
    NODE_TERMINATED => NodeTerminated {
        node: i64 = "Node", exit_code: i64 = "ReturnValue", signal: i64 = "TerminatedBySignal",
    }
    /// 016: a DAG node's POST script ended.
    POST_SCRIPT => PostScript {
        exit_code: i64 = "ReturnValue", signal: i64 = "TerminatedBySignal", dag_node: Text<'a> = "DAGNodeName",
    }
    /// 017 to 020: news of a Globus gateway.
    GLOBUS_SUBMIT | GLOBUS_SUBMIT_FAILED | GLOBUS_UP | GLOBUS_DOWN => Globus {
        contact: Text<'a> = "RMContact", reason: Text<'a> = "Reason",
    }
    /// 021: an error or a message from the execute host.
    REMOTE_ERROR => RemoteError {
        daemon: Text<'a> = "Daemon", host: Text<'a> = "ExecuteHost", message: Text<'a> = "ErrorMsg",
        code: i64 = "HoldReasonCode", subcode: i64 = "HoldReasonSubCode", critical: bool = "CriticalError",
    }
    /// 022: contact with the execute host was lost.
    DISCONNECTED => Disconnected {
        reason: Text<'a> = "DisconnectReason", slot_name: Text<'a> = "StartdName",
        given_up: Text<'a> = "NoReconnectReason",
    }
    /// 023: contact was regained.
    RECONNECTED => Reconnected { slot_name: Text<'a> = "StartdName" }
    /// 024: contact was not regained, and the job goes back to the queue.
    RECONNECT_FAILED => ReconnectFailed { reason: Text<'a> = "Reason", slot_name: Text<'a> = "StartdName" }
    /// 025 to 027: a grid resource came up, went down, or took the job.
    GRID_UP | GRID_DOWN | GRID_SUBMIT => Grid { resource: Text<'a> = "GridResource", grid_job: Text<'a> = "GridJobId" }
    /// 028: job attributes, logged beside another event.
    JOB_AD => JobAd { trigger: Text<'a> = "TriggerEventTypeName", batch: Text<'a> = "JobBatchName", owner: Text<'a> = "Owner" }
    /// 029 to 032: news of a remote job's status or staging, which the code alone tells.
    STATUS_UNKNOWN | STATUS_KNOWN | STAGE_IN | STAGE_OUT => RemoteStatus {}
    /// 033: a job attribute was edited.
    ATTRIBUTE_UPDATE => AttributeUpdate { attribute: Text<'a> = "Attribute", value: Text<'a> = "Value" }
    /// 034: a DAG node was skipped by its PRE script.
    PRE_SKIP => PreSkip { notes: Text<'a> = "SkipEventLogNotes" }
    /// 035: a cluster whose jobs materialize later entered the queue.
    CLUSTER_SUBMIT => ClusterSubmit {
        host: Text<'a> = "SubmitHost", dag_node: Text<'a> = "DAGNodeName", batch: Text<'a> = "JobBatchName",
    }
    /// 036: such a cluster left the queue.
    CLUSTER_REMOVE => ClusterRemove {
        jobs: i64 = "NextProcId", completion: i64 = "Completion", notes: Text<'a> = "Notes",
    }
    /// 037: a cluster stopped making jobs.
    FACTORY_PAUSED => FactoryPaused {
        reason: Text<'a> = "Reason", pause_code: i64 = "PauseCode", hold_code: i64 = "HoldCode",
    }
    /// 038: a cluster makes jobs again.
    FACTORY_RESUMED => FactoryResumed { reason: Text<'a> = "Reason" }
    /// 040: input (stages 1 to 3) or output (4 to 6) was queued, started or finished.
    FILE_TRANSFER => FileTransfer {
        stage: i64 = "Type", host: Text<'a> = "Host", queued_seconds: i64 = "QueueingDelay",
    }
    /// 041 to 045: a change to a data-reuse directory.
    RESERVE_SPACE | RELEASE_SPACE | FILE_COMPLETE | FILE_USED | FILE_REMOVED => DataReuse {
        uuid: Text<'a> = "UUID", tag: Text<'a> = "Tag", checksum: Text<'a> = "Checksum",
        bytes: i64 = "Size", reserved_bytes: i64 = "ReservedSpace",
    }
    /// 046: a dataflow job was skipped, as its outputs are up to date.
    DATAFLOW_SKIPPED => DataflowSkipped { reason: Text<'a> = "Reason" }
    /// 047: news of files that several jobs share.
    COMMON_FILES => CommonFiles { stage: Text<'a> = "Type" }
    /// 100 to 111: an event of a startd's own log.
    EP_STARTUP | EP_READY | EP_RECONFIG | EP_SHUTDOWN | REQUEST_CLAIM | RELEASE_CLAIM
    | ACTIVATE_CLAIM | DEACTIVATE_CLAIM | VACATE_CLAIM | DRAIN | RESOURCE_BREAK | RESOURCE_MEND => Startd {
        headline: Text<'a> = "EventHead",
    }
}

impl super::Event<'_> {
    /// Its attributes, with those of its structured notes. Few events have these words, so few are parsed.
    pub(crate) fn attributes_if_it_has(&self, words: &[&str]) -> Option<super::value::Ad<'_>> {
        let body =
            if self.ad.is_some() { self.text } else { &self.text[find_byte(self.text.as_bytes(), b'\n')? + 1..] };
        let mut sink = Flattened(Vec::new());
        // HTMap gives every job a note that is only a number.
        let is_wanted =
            body.bytes().any(|byte| byte.is_ascii_alphabetic()) && words.iter().any(|word| body.contains(word));
        (is_wanted && self.feed(super::Depth::Outcome, &mut sink)).then_some(super::value::Ad(sink.0))
    }
}

struct Flattened<'a>(Vec<(Cow<'a, str>, Value<'a>)>);

impl<'a> Sink<'a> for Flattened<'a> {
    fn put(&mut self, name: &str, value: Value<'a>) {
        match value {
            Value::Ad(inner) => self.0.extend(inner.0),
            value => self.0.push((name.to_owned().into(), value)),
        }
    }
}
