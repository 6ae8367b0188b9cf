//! Managers: frameworks such as Snakemake and Dask, which submit jobs for their users.
//!
//! What differs between them is data, in `managers.toml`. Only their own records of a run need code.

mod error;
pub(crate) mod law;
mod names;
mod pattern;
pub(crate) mod snakemake;
mod table;

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;

use self::error::StderrRules;
use self::names::NameRules;
pub(crate) use self::names::TaskName;
use self::pattern::Wildcard;
pub(crate) use self::table::{all, attributes, load_error, named, of_ad};
use crate::event::value::Ad;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Manager {
    /// Its key in the table.
    #[serde(skip)]
    pub name: String,
    #[serde(rename = "version")]
    _version: u32,
    pub title: String,
    pub jobs: JobRole,
    /// How the paths of its logs end.
    #[serde(default)]
    logs: Vec<Wildcard>,
    /// A file that must be beside such a log, since a user could give a log the same name.
    pub beside: Option<Sign>,
    /// For some attributes of a job's ad, the values that only its jobs have.
    #[serde(default)]
    ad: BTreeMap<String, Vec<Wildcard>>,
    /// A folder that it makes where it runs.
    pub home: Option<String>,
    pub reader: Option<Reader>,
    /// Files that exist only while it runs.
    pub running: Option<String>,
    /// A file that it writes when all the work has succeeded.
    pub finished: Option<Sign>,
    pub new_run: Option<NewRun>,
    /// Whether it gives the user time to release a held job.
    #[serde(default)]
    pub waits_for_held: bool,
    /// How long it can take to submit the next job, once all others have ended.
    #[serde(default = "a_minute")]
    pub quiet_seconds: u64,
    #[serde(default)]
    pub names: NameRules,
    #[serde(default)]
    pub stderr: StderrRules,
    pub advice: Advice,
}

fn a_minute() -> u64 {
    60
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub(crate) enum JobRole {
    /// Each job is one try at a part of the work.
    Tasks,
    /// Each job takes work from the user's program until the manager removes it.
    Workers,
}

/// The code that reads a manager's own record of its runs.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Reader {
    Snakemake,
    Law,
}

/// What shows that the user has started the manager again, if it keeps no record of that.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub(crate) enum NewRun {
    /// A job was submitted after all the earlier ones had ended.
    Pause,
    /// The jobs' numbers start again.
    Number,
}

/// A file whose name matches a glob, and that may have to contain some text.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Sign {
    pub file: String,
    pub has: Option<String>,
}

/// The manager's own words for what a submit file would say.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Advice {
    /// Where requests are set.
    pub place: String,
    /// What it calls a group of tasks that share their requests.
    pub group: Option<String>,
    memory: Option<String>,
    disk: Option<String>,
    cpus: Option<String>,
    /// How any other submit command is set.
    other: Option<String>,
    /// How to give a job software that it lacks.
    pub environment: Option<String>,
    /// A clause that follows "Then".
    pub resume: String,
    /// Where a job's error is, if it is not in a stderr.
    pub errors: Option<String>,
    /// How to turn on the event log.
    pub log: Option<String>,
    /// What to do if the files of `running` are left over.
    pub unlock: Option<String>,
}

/// What a manager's own files say of its latest run.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) enum RunState {
    #[default]
    Unknown,
    Running,
    Finished,
    /// It ended with work left to do.
    Stopped {
        /// Its own error, and the file that has it.
        evidence: String,
    },
}

impl PartialEq for Manager {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Manager {
    /// `log` is an absolute path.
    pub fn may_own(&self, log: &Path) -> bool {
        self.logs.iter().any(|pattern| pattern.matches_end_of(log))
    }

    pub fn owns_batch(&self, batch: &str) -> bool {
        self.ad.get("JobBatchName").is_some_and(|patterns| patterns.iter().any(|pattern| pattern.matches(batch)))
    }

    fn owns_ad(&self, ad: &Ad<'_>) -> bool {
        self.ad.iter().any(|(name, patterns)| {
            let text = ad.text(name).unwrap_or_default();
            ad.get(name).is_some() && patterns.iter().any(|pattern| pattern.matches(text))
        })
    }

    /// `Snakemake task` or `Dask worker`.
    pub fn unit_name(&self) -> String {
        format!("{} {}", self.title, if self.jobs == JobRole::Tasks { "task" } else { "worker" })
    }
}

impl Advice {
    /// A submit command as the manager's user writes it. `amount` is its value in MB or cores, if it is a request.
    pub fn setting(&self, name: &str, value: &str, amount: Option<u64>) -> String {
        let request = match name {
            "request_memory" => self.memory.as_ref(),
            "request_disk" => self.disk.as_ref(),
            "request_cpus" => self.cpus.as_ref(),
            _ => None,
        };
        if let (Some(template), Some(amount)) = (request, amount) {
            return template
                .replace("{amount}", &amount.to_string())
                .replace("{gb}", &amount.div_ceil(1024).to_string());
        }
        let literal = if value.parse::<u64>().is_ok() { value.into() } else { format!("{value:?}") };
        let template = self.other.as_deref().unwrap_or("{name} = {text}");
        template.replace("{name}", name).replace("{value}", &literal).replace("{text}", value)
    }
}
