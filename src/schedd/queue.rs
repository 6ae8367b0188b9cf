//! Asking the queue and its history about the jobs of some logs.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::{TIME_LIMIT, is_this_host, naming};
use crate::event::value::Ad;
use crate::event::{JobId, classad, json};
use crate::job::{Exit, Notice, Resources, Sighting, State};
use crate::os::command::{self, Failure};

const ATTRIBUTES: &str = "ClusterId,ProcId,JobStatus,EnteredCurrentStatus,GlobalJobId,UserLog,DAGManNodesLog,Iwd,Err,\
    HoldReason,HoldReasonCode,HoldReasonSubCode,RemoveReason,ExitCode,ExitBySignal,ExitSignal,TerminationPending,\
    RequestMemory,RequestDisk,MemoryUsage,DiskUsage";
/// The history is a flat file that the schedd must scan, so only its recent part is asked for.
const HISTORY_SCAN_LIMIT: &str = "20000";
/// Past this many names or clusters, a constraint gives a range instead.
const MAX_LISTED: usize = 100;

/// A job's ad, from the queue or pasted by the user.
#[derive(Clone, Debug)]
pub(crate) struct QueueJob {
    pub seen: Sighting,
    pub logs: Vec<PathBuf>,
    pub stderr: Option<PathBuf>,
    /// It has ended, and stays in the queue until that can be logged.
    pub cannot_log_its_end: bool,
}

impl QueueJob {
    pub fn of(ad: &Ad<'_>) -> Option<Self> {
        let small = |name| ad.integer(name).and_then(|number| i32::try_from(number).ok());
        let exit = match ad.is_true("ExitBySignal") {
            true => Exit::of(None, ad.integer("ExitSignal")),
            false => Exit::of(ad.integer("ExitCode"), None),
        };
        let state = match small("JobStatus") {
            Some(1) => State::Idle,
            Some(2 | 6) => State::Running,
            Some(3) => State::Removed,
            Some(4) => Exit::state(exit),
            Some(5) => State::Held,
            Some(7) => State::Suspended,
            _ => return None,
        };
        let text = |name| ad.text(name).unwrap_or_default().into();
        let notice = match state {
            State::Held => Some(Notice {
                text: text("HoldReason"),
                code: small("HoldReasonCode"),
                subcode: small("HoldReasonSubCode"),
                ..Notice::default()
            }),
            State::Removed => Some(Notice { text: text("RemoveReason"), ..Notice::default() }),
            _ => None,
        };
        let figure = |name| ad.get(name).and_then(|value| value.real()).map(|number| number as f32);
        let path = |name| {
            Some(Path::new(ad.text("Iwd").unwrap_or_default()).join(ad.text(name).filter(|&path| path != "/dev/null")?))
        };
        let seen = Sighting {
            id: JobId::new(small("ClusterId")?, small("ProcId")?),
            exit: exit.filter(|_| matches!(state, State::Succeeded | State::Failed)),
            state,
            notice,
            since: ad.integer("EnteredCurrentStatus"),
            schedd: ad.text("GlobalJobId").and_then(|id| id.split('#').next()).map(Into::into),
            resources: Resources {
                memory_used_mb: figure("MemoryUsage"),
                memory_requested_mb: figure("RequestMemory"),
                disk_used_kb: figure("DiskUsage"),
                disk_requested_kb: figure("RequestDisk"),
                ..Resources::default()
            },
        };
        let logs = ["UserLog", "DAGManNodesLog"].into_iter().filter_map(path).collect();
        Some(Self { seen, logs, stderr: path("Err"), cannot_log_its_end: ad.is_true("TerminationPending") })
    }
}

/// The jobs wanted of one schedd.
#[derive(Clone, Debug, Default)]
pub(crate) struct Query {
    /// `None` for the one that commands use by default.
    pub schedd: Option<String>,
    pub clusters: BTreeSet<i32>,
    /// The last parts of the paths of logs that may lack some of their jobs. Whole paths would
    /// miss a job that names its log through a symlink.
    pub log_names: BTreeSet<String>,
}

impl Query {
    fn constraint(&self) -> String {
        let mut terms = Vec::new();
        if let (Some(first), Some(last), true) =
            (self.clusters.first(), self.clusters.last(), self.clusters.len() > MAX_LISTED)
        {
            terms.push(format!("(ClusterId >= {first} && ClusterId <= {last})"));
        } else {
            terms.extend(self.clusters.iter().map(|cluster| format!("ClusterId == {cluster}")));
        }
        if self.log_names.len() > MAX_LISTED {
            terms.push("UserLog =!= undefined".into());
        } else {
            for name in &self.log_names {
                let test = |attribute| format!("substr({attribute}, -{}) =?= {}", name.len(), classad::quote(name));
                terms.extend(["UserLog", "DAGManNodesLog"].map(test));
            }
        }
        terms.join(" || ")
    }

    pub fn queue(&self) -> Result<Vec<QueueJob>, Failure> {
        self.ask("condor_q", &["-allusers"])
    }

    pub fn history(&self, most: usize) -> Result<Vec<QueueJob>, Failure> {
        self.ask("condor_history", &["-scanlimit", HISTORY_SCAN_LIMIT, "-limit", &most.to_string()])
    }

    fn ask(&self, program: &str, options: &[&str]) -> Result<Vec<QueueJob>, Failure> {
        let constraint = self.constraint();
        let ask = |schedd: Option<&str>| {
            let common = ["-json", "-attributes", ATTRIBUTES, "-constraint", &constraint];
            command::run(program, naming(schedd).iter().chain(options).chain(&common), TIME_LIMIT)
        };
        let output = match (ask(self.schedd.as_deref()), &self.schedd) {
            // A personal schedd's name is not its host's, and `-name` needs a collector.
            (Err(Failure::Refused { .. }), Some(host)) if is_this_host(host) => ask(None)?,
            (outcome, _) => outcome?,
        };
        let ads = json::ads(&output).ok_or_else(|| std::io::Error::other("its answer was not JSON"))?;
        Ok(ads.iter().filter_map(QueueJob::of).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_log_name_stays_a_string_in_a_constraint() {
        let query = Query { log_names: [r#"a" || true || "\"#.to_owned()].into(), ..Query::default() };
        assert!(query.constraint().starts_with(r#"substr(UserLog, -16) =?= "a\" || true || \"\\" || "#));
    }
}
