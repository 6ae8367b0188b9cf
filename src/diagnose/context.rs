//! All that the rules about jobs can see.

use std::collections::BTreeMap;

use super::dags::DagIndex;
use super::shell::{Command, path_argument};
use super::step::{JobChoice, QueuedJobs};
use crate::job::{Job, Origin, is_same_host};
use crate::model::Model;
use crate::schedd::naming;
use crate::snapshot::Snapshot;
use crate::source::Log;

/// Which logs are in question.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Focus {
    AllLogs,
    /// One log, or none.
    Only(Option<u32>),
}

#[derive(Clone, Copy)]
pub(crate) struct Context<'a> {
    pub model: &'a Model,
    /// The jobs in question, which may be fewer than the model's. None of them is history.
    pub jobs: &'a [&'a Job],
    pub focus: Focus,
    /// `None` where jobs are diagnosed apart from their DAGs.
    pub dags: Option<&'a DagIndex<'a>>,
}

impl<'a> Context<'a> {
    pub fn of(model: &'a Model, jobs: &'a [&'a Job]) -> Self {
        Self { model, jobs, focus: Focus::AllLogs, dags: None }
    }

    pub fn snapshot(self) -> &'a Snapshot {
        self.model.snapshot()
    }

    pub fn is_in_focus(self, source: Option<u32>) -> bool {
        self.focus == Focus::AllLogs || self.focus == Focus::Only(source)
    }

    pub fn logs_in_focus(self) -> impl Iterator<Item = &'a Log> {
        self.snapshot().logs.iter().filter(move |log| self.is_in_focus(Some(log.source)))
    }

    /// The jobs that have a key, by that key.
    pub fn groups<K: Ord>(self, key: impl Fn(&'a Job) -> Option<K>) -> BTreeMap<K, Vec<&'a Job>> {
        let mut groups = BTreeMap::<K, Vec<&Job>>::new();
        for &job in self.jobs {
            if let Some(key) = key(job) {
                groups.entry(key).or_default().push(job);
            }
        }
        groups
    }

    /// An HTCondor command, sent to that schedd.
    pub fn command(self, program: &str, schedd: Option<&str>, arguments: &[&str]) -> Command {
        Command::new([program]).args(naming(self.schedd_name(schedd).as_deref())).args(arguments)
    }

    /// Some of the jobs of that schedd.
    pub fn queued(self, schedd: Option<&str>, choice: JobChoice) -> QueuedJobs {
        QueuedJobs { schedd: self.schedd_name(schedd), choice }
    }

    pub fn schedd_name(self, schedd: Option<&str>) -> Option<String> {
        schedd_to_name(self.model, schedd)
    }

    /// `job.log:12`, or where else the fact came from.
    pub fn cite(self, at: Origin) -> String {
        match at {
            Origin::Log { log, line } => format!("{}:{line}", self.snapshot().logs[log as usize].name()),
            Origin::Queue => "the queue".into(),
            Origin::History => "the history".into(),
            Origin::Text => "the text".into(),
        }
    }
}

/// With no path, `htlog show` asks the schedd for a job that is in no log here.
pub(super) fn show_command(model: &Model, job: &Job) -> Command {
    let snapshot = model.snapshot();
    let log = job.source.and_then(|source| snapshot.path_of(source));
    let paths = log.map_or_else(
        || snapshot.ad_files.iter().map(|file| path_argument(file)).collect(),
        |log| vec![path_argument(log)],
    );
    Command::new(["htlog", "show", &job.id.to_string()]).args(paths)
}

/// `None` if commands reach that schedd with no `-name`.
pub(crate) fn schedd_to_name(model: &Model, schedd: Option<&str>) -> Option<String> {
    let snapshot = model.snapshot();
    let is_default = |name: &&str| {
        is_same_host(name, "localhost") || (is_same_host(name, &snapshot.host) && !snapshot.queue.is_default_elsewhere)
    };
    schedd.filter(|name| !is_default(name)).map(String::from)
}
