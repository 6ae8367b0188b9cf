//! Jobs as rows, and one job's story.

use std::borrow::Cow;

use serde::Serialize;
use serde_json::{Value, json};

use super::page::{Line, Page, Tone};
use super::table::{Column, Table, cell, optional};
use super::usage::amount;
use crate::diagnose::outcomes::describe_exit;
use crate::diagnose::wording::{count, duration, size};
use crate::event::{JobId, Timestamp};
use crate::inspect::Inspection;
use crate::inspect::timeline::Moment;
use crate::job::dag::nodes;
use crate::job::usage::{Resource, Times};
use crate::job::{Job, State};

pub(crate) const COLUMNS: &[&str] = &[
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
];
const MOST_MOMENTS: usize = 40;

#[derive(Serialize)]
pub(crate) struct Record<'a> {
    id: JobId,
    state: State,
    exit_code: Option<i32>,
    signal: Option<i32>,
    attempts: u32,
    wall_seconds: u64,
    cpu_seconds: Option<u32>,
    memory_mb: Option<f64>,
    request_memory_mb: Option<f64>,
    host: Option<&'a str>,
    node: Option<&'a str>,
    post_exit_code: Option<i32>,
    batch: Option<&'a str>,
    submitted: Option<Timestamp>,
    updated: Timestamp,
    reason: Option<&'a str>,
    log: Cow<'a, str>,
}

fn reason(job: &Job) -> Option<&str> {
    job.hold().or(job.trouble()?.removal.as_ref()).map(|notice| &*notice.text)
}

/// Why a job is as it is, in a few words.
pub(super) fn remark(job: &Job) -> String {
    let exit = job.exit.filter(|exit| !exit.is_success()).map(describe_exit);
    let post = job.post.map(|post| format!("POST script {post}"));
    let retried = (job.superseded && job.node.is_some()).then(|| "retried".into());
    exit.into_iter().chain(reason(job).map(String::from)).chain(post).chain(retried).collect::<Vec<_>>().join("; ")
}

impl<'a> Record<'a> {
    pub fn of(job: &'a Job, inspection: &'a Inspection) -> Self {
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
            reason: reason(job),
            log: inspection.log_of(job).name(),
        }
    }
}

/// The job's own events: an id can be used again, or be in two logs.
fn moments<'a>(job: &Job, inspection: &'a Inspection) -> Vec<&'a Moment> {
    let all: Vec<&Moment> = inspection
        .moments
        .iter()
        .filter(|it| it.job == job.id && inspection.logs[it.log].source == job.source)
        .collect();
    let lives = all.chunk_by(|_, next| next.code != 0);
    let ours = lives.rev().find(|life| life[0].time.unix_seconds() <= job.first_seen);
    ours.map_or_else(|| all.clone(), <[_]>::to_vec)
}

pub(crate) fn story_fields(job: &Job, inspection: &Inspection) -> Value {
    let figures = |it: Resource| (it.name().to_owned(), json!({"used": it.used(job), "requested": it.requested(job)}));
    json!({
        "job": Record::of(job, inspection),
        "timeline": moments(job, inspection),
        "seconds": Times::of([job].into_iter()),
        "resources": Resource::ALL.map(figures).into_iter().collect::<serde_json::Map<_, _>>(),
    })
}

impl Page {
    pub fn jobs(&mut self, jobs: &[&Job]) {
        let has_nodes = jobs.iter().any(|job| job.node.is_some());
        let node = has_nodes.then_some(("node", Column::Prose));
        let headings = [
            ("state", Column::Text),
            ("runs", Column::Number),
            ("wall", Column::Number),
            ("memory", Column::Number),
            ("host", Column::Prose),
            ("why", Column::Prose),
        ];
        let mut table = Table::new([("job", Column::Text)].into_iter().chain(node).chain(headings));
        for job in jobs {
            let cells = [
                Line::of(Tone::of_state(job.state), job.state.name()),
                cell(job.attempts.to_string()),
                optional((job.attempts > 0).then(|| duration(job.wall_seconds()))),
                optional(Resource::Memory.used(job).filter(|&used| used > 0.0).map(size)),
                optional(job.host()),
                cell(remark(job)),
            ];
            table.row(
                [cell(job.id.to_string())]
                    .into_iter()
                    .chain(has_nodes.then(|| optional(job.node.as_deref())))
                    .chain(cells),
            );
        }
        table.lay_out(self);
    }

    pub fn story(&mut self, job: &Job, inspection: &Inspection, with_relatives: &[&Job]) {
        self.gap();
        let title =
            Line::of(Tone::Strong, format!("Job {}: ", job.id)).and(Tone::of_state(job.state), job.state.name());
        self.wrap(
            title,
            2,
            Tone::Plain,
            &format!(", {}, in {}", count(job.attempts, "attempt"), inspection.log_of(job).name()),
        );
        let is_its_node = |node: &crate::job::dag::Node<'_>| node.jobs.iter().any(|other| std::ptr::eq(*other, job));
        nodes(with_relatives.iter().copied()).iter().filter(|node| is_its_node(node)).for_each(|node| self.node(node));
        self.gap();
        let mut moments = moments(job, inspection);
        if !self.is_whole {
            // Of a run of memory updates, the last says it all.
            moments = moments
                .chunk_by(|a, b| a.code == 6 && b.code == 6)
                .filter_map(|run| run.last().copied())
                .filter(|it| it.code != 28)
                .collect();
        }
        let skipped = moments.len().saturating_sub(self.limit(MOST_MOMENTS));
        for (index, moment) in moments.iter().enumerate() {
            match index.checked_sub(MOST_MOMENTS / 4).filter(|&past| past < skipped) {
                None => self.field(&moment.time.plain(), 21, &moment.text),
                Some(0) => self.say(Tone::Faint, format!("{}; --all shows them", count(skipped, "more event"))),
                Some(_) => {}
            }
        }
        self.gap();
        self.times(&Times::of([job].into_iter()));
        for resource in Resource::ALL {
            let (used, requested) = (resource.used(job), resource.requested(job));
            let say = |figure: Option<f64>, verb: &str| {
                figure.map_or(format!("no figure for what was {verb}"), |it| format!("{} {verb}", amount(resource, it)))
            };
            if used.is_some() || requested.is_some() {
                self.field(resource.name(), 8, format!("{}, {}", say(used, "used"), say(requested, "requested")));
            }
        }
    }
}
