//! What a job's ad says, whether it came from the schedd or was pasted.

use std::path::{Path, PathBuf};

use super::activity::Activity;
use super::hold_code::HoldCode;
use super::hold_settings::HoldSettings;
use super::marks::Marks;
use super::notice::{Notice, Origin};
use super::resources::Resources;
use super::state::{Exit, State};
use crate::event::JobId;
use crate::event::value::{Ad, Value};
use crate::manager::{self, Manager};
use crate::submit::Launch;

// The values of `JobStatus`.
const IDLE: i64 = 1;
const RUNNING: i64 = 2;
const REMOVED: i64 = 3;
const COMPLETED: i64 = 4;
const HELD: i64 = 5;
const TRANSFERRING_OUTPUT: i64 = 6;
const SUSPENDED: i64 = 7;

#[derive(Clone, Debug)]
pub(crate) struct JobAd {
    pub id: JobId,
    pub origin: Origin,
    pub state: State,
    pub exit: Option<Exit>,
    /// Why it is held, or was removed.
    pub notice: Option<Notice>,
    pub hold_at_removal: Option<Box<Notice>>,
    /// Seconds that all its attempts ran, and that the last one did.
    pub wall_seconds: u32,
    pub attempt_seconds: u32,
    pub submitted: Option<i64>,
    /// When it entered its state.
    pub since: Option<i64>,
    /// When the event for that state was due. A job counts as running from its match on, long before its program starts.
    pub event_due: Option<i64>,
    /// The schedd's Name, which need not be its host's.
    pub schedd: Option<String>,
    pub owner: Option<String>,
    pub batch: Option<String>,
    pub node: Option<String>,
    pub host: Option<String>,
    pub attempts: u32,
    pub resources: Resources,
    /// Its own log, and its DAG's nodes log, as the submitter named them.
    pub logs: Vec<PathBuf>,
    pub launch: Launch,
    pub success_exit_code: Option<i32>,
    /// How many jobs its cluster has, with those that are still to be made.
    pub cluster_size: Option<u32>,
    /// The schedd gives one number to all the jobs that match the same slots.
    pub auto_cluster: Option<i64>,
    /// It was submitted with `-spool`, so its log and output stay with the schedd.
    pub is_spooled: bool,
    /// It is spooled and has ended, and nobody has fetched its output.
    pub has_output_waiting: bool,
    /// Its program has ended, and it stays in the queue until the shadow has logged that.
    pub is_ending: bool,
    /// When its program ended.
    pub completed: Option<i64>,
    pub sends_credential: bool,
    /// Only a held job has these.
    pub hold_settings: Option<Box<HoldSettings>>,
    /// Only a running job has this.
    pub activity: Option<Box<Activity>>,
    pub marks: Marks,
    /// The framework that submitted it.
    pub manager: Option<&'static Manager>,
}

impl JobAd {
    /// What `of` reads, and so what the schedd is asked for.
    pub const ATTRIBUTES: &str = "ClusterId,ProcId,JobStatus,QDate,EnteredCurrentStatus,GlobalJobId,Owner,\
        JobBatchName,DAGNodeName,RemoteHost,LastRemoteHost,NumJobStarts,UserLog,DAGManNodesLog,Iwd,Err,\
        HoldReason,HoldReasonCode,HoldReasonSubCode,RemoveReason,ExitCode,ExitBySignal,ExitSignal,JobSuccessExitCode,\
        TerminationPending,CompletionDate,TotalSubmitProcs,AutoClusterId,SUBMIT_Iwd,SUBMIT_UserLog,StageOutFinish,\
        Cmd,Args,Arguments,In,Out,JobSubmitFile,OutputDirectory,TransferOutputRemaps,SUBMIT_Cmd,SUBMIT_TransferOutputRemaps,\
        RequestMemory,RequestDisk,MemoryUsage,DiskUsage,RequestCpus,CpusUsage,\
        PeriodicHold,PeriodicRelease,TransformOnEvict,Cmd,TransferInput,SendCredential,JobMaterializeNextProcId,\
        ResidentSetSize,ResidentSetSize_RAW,DiskUsage_RAW,RemoteUserCpu,RemoteSysCpu,StatsLifetimeStarter,\
        MemoryProvisioned,DiskProvisioned,AllowedExecuteDuration,AllowedJobDuration,MaxRuntime,PeriodicRemove,\
        CondorVersion,JobCurrentStartDate,JobCurrentStartExecutingDate,RemoteWallClockTime,CommittedTime,\
        LastJobStatus,LastHoldReason,LastHoldReasonCode,LastHoldReasonSubCode";

    /// An ad that says no more than this.
    pub fn bare(id: JobId, state: State, origin: Origin) -> Self {
        Self {
            id,
            origin,
            state,
            exit: None,
            notice: None,
            hold_at_removal: None,
            wall_seconds: 0,
            attempt_seconds: 0,
            submitted: None,
            since: None,
            event_due: None,
            schedd: None,
            owner: None,
            batch: None,
            node: None,
            host: None,
            attempts: 0,
            resources: Resources::default(),
            logs: Vec::new(),
            launch: Launch::default(),
            success_exit_code: None,
            cluster_size: None,
            auto_cluster: None,
            is_spooled: false,
            has_output_waiting: false,
            is_ending: false,
            completed: None,
            sends_credential: false,
            hold_settings: None,
            activity: None,
            marks: Marks::default(),
            manager: None,
        }
    }

    pub fn of(ad: &Ad<'_>, origin: Origin) -> Option<Self> {
        let text = |name| ad.text(name).map(String::from);
        let count = |name| ad.integer(name).and_then(|number| u32::try_from(number).ok());
        let id = JobId::new(small(ad, "ClusterId")?, small(ad, "ProcId")?);
        let status = ad.integer("JobStatus")?;
        let exit = if status == COMPLETED { exit(ad) } else { None };
        // DAGMan ignores `success_exit_code`.
        let success_exit_code = small(ad, "JobSuccessExitCode").filter(|_| ad.get("DAGNodeName").is_none());
        let state = match status {
            IDLE => State::Idle,
            RUNNING | TRANSFERRING_OUTPUT => State::Running,
            REMOVED => State::Removed,
            COMPLETED => Exit::state(exit, success_exit_code.unwrap_or(0)),
            HELD => State::Held,
            SUSPENDED => State::Suspended,
            _ => return None,
        };
        let is_spooled = ad.text("SUBMIT_Iwd").is_some();
        let own_log = path(ad, "SUBMIT_Iwd", "SUBMIT_UserLog")
            .or_else(|| path(ad, if is_spooled { "SUBMIT_Iwd" } else { "Iwd" }, "UserLog"));
        let slot = ad.text("RemoteHost").or(ad.text("LastRemoteHost"));
        Some(Self {
            exit,
            notice: notice(ad, state, origin),
            hold_at_removal: hold_at_removal(ad, origin).filter(|_| status == REMOVED).map(Box::new),
            wall_seconds: seconds(ad, "RemoteWallClockTime").unwrap_or(0),
            attempt_seconds: seconds(ad, "CommittedTime").unwrap_or(0),
            submitted: ad.integer("QDate"),
            since: ad.integer("EnteredCurrentStatus"),
            event_due: match ad.integer("JobCurrentStartDate").filter(|_| state == State::Running) {
                Some(matched) => {
                    ad.integer("JobCurrentStartExecutingDate").filter(|&time| time >= matched).or(Some(i64::MAX))
                }
                None => ad.integer("EnteredCurrentStatus"),
            },
            schedd: ad.text("GlobalJobId").and_then(|id| id.split('#').next()).map(String::from),
            owner: text("Owner"),
            batch: text("JobBatchName"),
            node: text("DAGNodeName"),
            host: slot.and_then(super::address::host_of).map(String::from),
            attempts: count("NumJobStarts").unwrap_or(0),
            resources: resources(ad),
            logs: own_log.into_iter().chain(path(ad, "Iwd", "DAGManNodesLog")).collect(),
            launch: Launch::of(ad),
            success_exit_code,
            cluster_size: count("TotalSubmitProcs"),
            auto_cluster: ad.integer("AutoClusterId").filter(|&number| number >= 0),
            is_spooled,
            has_output_waiting: is_spooled && status == COMPLETED && !ad.is_true("StageOutFinish"),
            // The attribute stays true after the event was logged, even in the history.
            is_ending: ad.is_true("TerminationPending") && state.is_live(),
            completed: ad.integer("CompletionDate").filter(|&time| time > 0),
            sends_credential: ad.is_true("SendCredential"),
            hold_settings: (state == State::Held).then(|| HoldSettings::of(ad).into()),
            activity: (status == RUNNING).then(|| Activity::of(ad).into()),
            marks: Marks::of(ad),
            manager: manager::of_ad(ad),
            ..Self::bare(id, state, origin)
        })
    }

    pub fn has_ended(&self) -> bool {
        !self.state.is_live()
    }
}

fn small(ad: &Ad<'_>, name: &str) -> Option<i32> {
    ad.integer(name)?.try_into().ok()
}

fn path(ad: &Ad<'_>, folder: &str, name: &str) -> Option<PathBuf> {
    let file = ad.text(name).filter(|&path| path != "/dev/null")?;
    Some(Path::new(ad.text(folder).unwrap_or_default()).join(file))
}

pub(super) fn exit(ad: &Ad<'_>) -> Option<Exit> {
    if ad.is_true("ExitBySignal") {
        Exit::of(None, ad.integer("ExitSignal"))
    } else {
        Exit::of(ad.integer("ExitCode"), None)
    }
}

fn notice(ad: &Ad<'_>, state: State, at: Origin) -> Option<Notice> {
    match state {
        State::Held => Some(Notice {
            text: ad.text("HoldReason").unwrap_or_default().into(),
            code: small(ad, "HoldReasonCode").map(HoldCode),
            subcode: small(ad, "HoldReasonSubCode"),
            at,
        }),
        State::Removed => Some(Notice::without_code(ad.text("RemoveReason").unwrap_or_default(), at)),
        _ => None,
    }
}

fn hold_at_removal(ad: &Ad<'_>, at: Origin) -> Option<Notice> {
    // Releases differ on whether a removal renames these.
    let prefix = if ad.get("HoldReason").is_some() { "" } else { "Last" };
    let text = ad.text(&format!("{prefix}HoldReason")).filter(|_| ad.integer("LastJobStatus") == Some(HELD))?;
    let number = |name| small(ad, &format!("{prefix}{name}"));
    Some(Notice {
        text: text.into(),
        code: number("HoldReasonCode").map(HoldCode),
        subcode: number("HoldReasonSubCode"),
        at,
    })
}

fn seconds(ad: &Ad<'_>, name: &str) -> Option<u32> {
    ad.get(name).and_then(Value::real).map(|seconds| seconds as u32)
}

fn resources(ad: &Ad<'_>) -> Resources {
    let figure = |name| ad.get(name).and_then(Value::real).map(|number| number as f32);
    // `MemoryUsage` is mostly an expression of this. The figures without `_RAW` are rounded up by as much as a quarter.
    let resident_kb = figure("ResidentSetSize_RAW").or(figure("ResidentSetSize"));
    Resources {
        memory_used_mb: figure("MemoryUsage").or(resident_kb.map(|kb| (kb / 1024.0).ceil())),
        memory_requested_mb: figure("RequestMemory"),
        disk_used_kb: figure("DiskUsage_RAW").or(figure("DiskUsage")),
        disk_requested_kb: figure("RequestDisk"),
        cpus_used: figure("CpusUsage"),
        cpus_requested: figure("RequestCpus"),
        ..Resources::default()
    }
}
