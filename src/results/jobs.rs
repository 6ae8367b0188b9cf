//! What `jobs` gives: a record for each job.

use std::borrow::Cow;

use serde::Serialize;
use wildmatch::WildMatch;

use crate::diagnose::StopClassifier;
use crate::event::{JobId, Timestamp};
use crate::htmap::Output;
use crate::job::usage::Resource;
use crate::job::{Job, State, describe_exit};
use crate::model::{Kind, Model, Suspicion};
use crate::snapshot::JobFacts;

/// One job, as a row. What is not known is `None`.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct JobRecord<'a> {
    /// Its id, such as `12.0`.
    pub id: JobId,
    /// Its state.
    pub state: State,
    /// Its program's exit code, if it exited.
    pub exit_code: Option<i32>,
    /// The signal that killed its program.
    pub signal: Option<i32>,
    /// How often it started.
    pub attempts: u32,
    /// Time on execute hosts, over all attempts.
    pub wall_seconds: u64,
    /// CPU time, over all attempts.
    pub cpu_seconds: Option<u32>,
    /// The most memory that it used.
    pub memory_mb: Option<f64>,
    /// The memory that it asked for.
    pub request_memory_mb: Option<f64>,
    /// The execute host of its latest attempt.
    pub host: Option<&'a str>,
    /// Its DAG node.
    pub node: Option<&'a str>,
    /// The exit code of its node's POST script.
    pub post_exit_code: Option<i32>,
    /// Its batch name.
    pub batch: Option<&'a str>,
    /// When it was submitted.
    pub submitted: Option<Timestamp>,
    /// The time of its last event.
    pub updated: Timestamp,
    /// Why it is held, or was removed.
    pub reason: Option<&'a str>,
    /// The log that has it.
    pub log: Option<Cow<'a, str>>,
    /// The first part of its id.
    pub cluster: i32,
    /// The second part of its id.
    pub proc: i32,
    /// Its user, which only the queue tells.
    pub owner: Option<&'a str>,
    /// Its schedd.
    pub schedd: Option<&'a str>,
    /// Its DAG's file.
    pub dag: Option<Cow<'a, str>>,
    /// Its map's tag.
    pub map: Option<&'a str>,
    /// Its number in its map.
    pub component: Option<u32>,
    /// It has ended and no longer counts: its work was tried again, or succeeded in spite of it.
    pub is_history: bool,
    /// It is DAGMan's own job.
    pub is_dagman: bool,
    /// When its first attempt started.
    pub started: Option<Timestamp>,
    /// The most disk that it used.
    pub disk_mb: Option<f64>,
    /// The id of the finding that explains its hold, such as `input-missing`.
    pub cause: Option<&'static str>,
    /// The code of its hold.
    pub hold_code: Option<i32>,
    /// The subcode of its hold.
    pub hold_subcode: Option<i32>,
    /// Its executable.
    pub command: Option<&'a str>,
    /// Its arguments.
    pub arguments: Option<&'a str>,
    /// Its row of the `queue` statement, as written.
    pub item: Option<&'a str>,
    /// The file that has its stderr.
    pub stderr: Option<Cow<'a, str>>,
    /// The line of its stderr that says what went wrong, or its map component's exception.
    pub error: Option<&'a str>,
    /// The job that it runs again, if `htlog rerun` wrote it.
    pub rerun_of: Option<JobId>,
    /// What it is to do: its item, its DAG node, or its map component.
    pub task: Option<Cow<'a, str>>,
    /// A later job that likely does its task again, since it writes to the same files.
    pub superseded_by: Option<JobId>,
    /// The framework that submitted it, such as `snakemake`.
    pub manager: Option<&'a str>,
    #[serde(skip)]
    job: &'a Job,
    #[serde(skip)]
    output: Option<&'a Output>,
}

impl<'a> JobRecord<'a> {
    /// The order of the columns is a promise: new ones go last.
    pub(crate) const COLUMNS: &'static [&'static str] = &[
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
        "started",
        "disk_mb",
        "cause",
        "hold_code",
        "hold_subcode",
        "command",
        "arguments",
        "item",
        "stderr",
        "error",
        "rerun_of",
        "task",
        "superseded_by",
        "manager",
    ];

    pub(crate) fn of(job: &'a Job, model: &'a Model) -> Self {
        let workflow = model.place_of(job).map(|(workflow, _)| workflow);
        let map = workflow.and_then(|workflow| model.as_map(workflow));
        let facts = model.snapshot().job_files.of(job);
        let output = map.and_then(|map| map.output_of(job)).filter(|_| job.state == State::Failed);
        let error = match output {
            Some(Output::Raised(text)) => Some(&**text),
            _ if let Some(Suspicion::Crash(hidden)) = model.suspicion(job) => Some(&*hidden.crash.error.text),
            _ if job.state == State::Succeeded => None,
            // What a job last said before it was held or removed need not be an error.
            _ => {
                facts.and_then(JobFacts::error).filter(|it| it.is_recognised || job.exit.is_some()).map(|it| &*it.text)
            }
        };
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
            post_exit_code: job.post().and_then(|post| post.code()),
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
            started: job.started().map(Timestamp::local),
            disk_mb: Resource::Disk.used(job),
            cause: cause_of(job, model),
            hold_code: job.hold().and_then(|hold| Some(hold.code?.0)),
            hold_subcode: job.hold().and_then(|hold| hold.subcode),
            command: facts.and_then(|facts| facts.launch.command.as_deref()),
            arguments: facts.and_then(|facts| Some(facts.launch.arguments.as_ref()?.text.as_str())),
            item: model.snapshot().job_files.item_of(job),
            stderr: facts.and_then(|facts| Some(facts.stderr_file()?.path.to_string_lossy())),
            error,
            rerun_of: job.rerun_of().map(|of| of.id),
            task: model.task_of(job),
            superseded_by: model.superseded_by(job).map(|later| later.id),
            manager: model.managed(job).map(|managed| managed.manager.name.as_str()),
            job,
            output,
        }
    }

    /// Why the job is as it is, in a few words.
    pub(crate) fn remark(&self) -> String {
        let mut parts = Vec::new();
        if self.is_dagman {
            parts.push("DAGMan's own job".into());
        }
        parts.extend(self.job.exit.filter(|exit| !exit.is_success()).map(describe_exit));
        match self.output {
            Some(Output::Raised(text) | Output::Unreadable(text)) => parts.push(text.to_string()),
            Some(Output::Missing) => parts.push("no output file".into()),
            Some(Output::Returned) | None => parts.extend(self.error.map(String::from)),
        }
        parts.extend(self.reason.map(String::from));
        parts.extend(self.job.post().map(|post| format!("POST script {post}")));
        if self.is_history && !self.job.post().is_some_and(|post| post.is_success()) {
            parts.push("tried again".into());
        }
        parts.extend(self.superseded_by.map(|later| format!("likely replaced by {later}")));
        parts.join("; ")
    }
}

/// The cause of the hold that it is on, or was on when it was removed.
fn cause_of(job: &Job, model: &Model) -> Option<&'static str> {
    job.hold()?;
    Some(StopClassifier::new(&model.snapshot().site.rules).job(job)?.verdict.cause.name())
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
