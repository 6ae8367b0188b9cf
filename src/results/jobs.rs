//! What `jobs` gives: a record for each job.

use std::borrow::Cow;

use serde::Serialize;
use wildmatch::WildMatch;

use crate::event::{JobId, Timestamp};
use crate::htmap::Output;
use crate::job::usage::Resource;
use crate::job::{Job, State, describe_exit};
use crate::model::{Kind, Model};

#[derive(Clone, Debug, Serialize)]
pub(crate) struct JobRecord<'a> {
    pub id: JobId,
    pub state: State,
    pub exit_code: Option<i32>,
    pub signal: Option<i32>,
    pub attempts: u32,
    pub wall_seconds: u64,
    pub cpu_seconds: Option<u32>,
    pub memory_mb: Option<f64>,
    pub request_memory_mb: Option<f64>,
    pub host: Option<&'a str>,
    pub node: Option<&'a str>,
    pub post_exit_code: Option<i32>,
    pub batch: Option<&'a str>,
    pub submitted: Option<Timestamp>,
    pub updated: Timestamp,
    pub reason: Option<&'a str>,
    pub log: Option<Cow<'a, str>>,
    pub cluster: i32,
    pub proc: i32,
    pub owner: Option<&'a str>,
    pub schedd: Option<&'a str>,
    pub dag: Option<Cow<'a, str>>,
    pub map: Option<&'a str>,
    pub component: Option<u32>,
    /// It has ended and no longer counts: its work was tried again, or succeeded in spite of it.
    pub is_history: bool,
    /// It is DAGMan's own job.
    pub is_dagman: bool,
    #[serde(skip)]
    job: &'a Job,
    #[serde(skip)]
    output: Option<&'a Output>,
}

impl<'a> JobRecord<'a> {
    /// The order of the columns is a promise: new ones go last.
    pub const COLUMNS: &'static [&'static str] = &[
        "id",
        "state",
        "exit_code",
        "signal",
        "attempts",
        "wall_seconds",
        "cpu_seconds",
        "memory_mb",
        "request_memory_mb",
        "host",
        "node",
        "post_exit_code",
        "batch",
        "submitted",
        "updated",
        "reason",
        "log",
        "cluster",
        "proc",
        "owner",
        "schedd",
        "dag",
        "map",
        "component",
        "is_history",
        "is_dagman",
    ];

    pub fn of(job: &'a Job, model: &'a Model) -> Self {
        let workflow = model.place_of(job).map(|(workflow, _)| workflow);
        let map = workflow.and_then(|workflow| model.as_map(workflow));
        Self {
            id: job.id,
            state: job.state,
            exit_code: job.exit_code(),
            signal: job.signal(),
            attempts: job.attempts,
            wall_seconds: job.wall_seconds(),
            cpu_seconds: job.resources().cpu_seconds,
            memory_mb: Resource::Memory.used(job),
            request_memory_mb: Resource::Memory.requested(job),
            host: job.host(),
            node: job.node.as_deref(),
            post_exit_code: job.post.and_then(|post| post.code()),
            batch: job.batch.as_deref(),
            submitted: job.saw_submit.then(|| Timestamp::local(job.first_seen)),
            updated: Timestamp::local(job.last_seen),
            reason: job.reason().map(|notice| &*notice.text),
            log: model.snapshot().log_of(job).map(|log| log.name()),
            cluster: job.id.cluster,
            proc: job.id.proc,
            owner: model.owner_of(job),
            schedd: model.schedd_of(job),
            dag: match workflow.map(|workflow| &workflow.kind) {
                Some(Kind::Dag { file }) => Some(file.to_string_lossy()),
                _ => None,
            },
            map: map.map(|map| map.map.tag.as_str()),
            component: model.component_of(job),
            is_history: model.is_history(job),
            is_dagman: model.is_manager(job),
            job,
            output: map.and_then(|map| map.output_of(job)).filter(|_| job.state == State::Failed),
        }
    }

    /// Why the job is as it is, in a few words.
    pub fn remark(&self) -> String {
        let mut parts = Vec::new();
        if self.is_dagman {
            parts.push("DAGMan's own job".into());
        }
        parts.extend(self.job.exit.filter(|exit| !exit.is_success()).map(describe_exit));
        match self.output {
            Some(Output::Raised(text) | Output::Unreadable(text)) => parts.push(text.to_string()),
            Some(Output::Missing) => parts.push("no output file".into()),
            Some(Output::Returned) | None => {}
        }
        parts.extend(self.reason.map(String::from));
        parts.extend(self.job.post.map(|post| format!("POST script {post}")));
        if self.is_history && !self.job.post.is_some_and(|post| post.is_success()) {
            parts.push("tried again".into());
        }
        parts.join("; ")
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Order {
    #[default]
    Id,
    State,
    Submitted,
    Updated,
    Wall,
    Memory,
    Attempts,
    Host,
    Node,
}

impl Order {
    pub const ALL: [Self; 9] = [
        Self::Id,
        Self::State,
        Self::Submitted,
        Self::Updated,
        Self::Wall,
        Self::Memory,
        Self::Attempts,
        Self::Host,
        Self::Node,
    ];

    pub fn name(self) -> &'static str {
        ["id", "state", "submitted", "updated", "wall", "memory", "attempts", "host", "node"][self as usize]
    }

    fn key(self, job: &Job) -> (i64, Option<&str>) {
        match self {
            Self::Id => (0, None),
            Self::State => (job.state as i64, None),
            Self::Submitted => (job.first_seen, None),
            Self::Updated => (job.last_seen, None),
            Self::Wall => (job.wall_seconds() as i64, None),
            Self::Memory => (Resource::Memory.used(job).map_or(-1, |used| used as i64), None),
            Self::Attempts => (job.attempts.into(), None),
            Self::Host => (0, job.host()),
            Self::Node => (0, job.node.as_deref()),
        }
    }
}

/// Which jobs to list, and in what order. In the names, `*` and `?` match.
#[derive(Debug, Default)]
pub(crate) struct JobFilter {
    pub states: Vec<State>,
    pub node: Option<String>,
    pub host: Option<String>,
    pub order: Order,
    pub is_reversed: bool,
}

impl JobFilter {
    pub fn apply<'a>(&self, model: &'a Model) -> Vec<&'a Job> {
        let node = self.node.as_deref().map(WildMatch::new);
        let host = self.host.as_deref().map(WildMatch::new_case_insensitive);
        let is_on = |host: &WildMatch, name: &str| {
            host.matches(name) || name.split('.').next().is_some_and(|short| host.matches(short))
        };
        let is_wanted = |job: &&Job| {
            (self.states.is_empty() || self.states.contains(&job.state))
                && node.as_ref().is_none_or(|node| job.node.as_ref().is_some_and(|name| node.matches(name)))
                && host.as_ref().is_none_or(|host| job.host().is_some_and(|name| is_on(host, name)))
        };
        let mut jobs: Vec<&Job> = model.jobs().filter(is_wanted).collect();
        jobs.sort_by_cached_key(|job| (self.order.key(job), job.id));
        if self.is_reversed {
            jobs.reverse();
        }
        jobs
    }
}
