//! Jobs as rows, and one job's story.

use super::page::{Line, Page, Tone};
use super::table::{Column, Layout, cell, optional};
use super::usage::amount;
use crate::diagnose::wording::{count, duration, size};
use crate::event::EventCode;
use crate::job::timeline::Moment;
use crate::results::{JobRecord, Story};

const MOST_MOMENTS: usize = 40;

/// A table of jobs, a line at a time: it can have millions.
pub(crate) fn job_table<'a>(
    jobs: impl Iterator<Item = JobRecord<'a>> + Clone,
    width: Option<usize>,
) -> impl Iterator<Item = Line> {
    let has_tasks = jobs.clone().any(|job| job.task.is_some());
    let has_only_nodes = has_tasks && jobs.clone().all(|job| job.task.is_none() || job.node.is_some());
    let mut headings = vec![("job", Column::Text)];
    headings.extend(has_tasks.then_some((if has_only_nodes { "node" } else { "task" }, Column::Path)));
    headings.extend([
        ("state", Column::Text),
        ("runs", Column::Number),
        ("wall", Column::Number),
        ("memory", Column::Number),
        ("host", Column::Host),
        ("why", Column::Prose),
    ]);
    let (mut layout, headings) = Layout::new(headings);
    let rows = jobs.map(move |job| job_cells(&job, has_tasks, width.is_some()));
    for row in rows.clone() {
        layout.measure(&row);
    }
    layout.fit(width);
    [headings].into_iter().chain(rows).map(move |row| layout.line(row))
}

fn job_cells(job: &JobRecord<'_>, has_tasks: bool, is_narrow: bool) -> Vec<Line> {
    let mut cells = vec![cell(job.id.to_string())];
    cells.extend(has_tasks.then(|| optional(job.task.as_deref())));
    cells.extend([
        Line::of(Tone::of_state(job.state), job.state.name()),
        cell(job.attempts.to_string()),
        optional((job.attempts > 0).then(|| duration(job.wall_seconds))),
        optional(job.memory_mb.filter(|&used| used > 0.0).map(size)),
        optional(job.host),
        // Where the text will be cut, the error says more than the exit code before it.
        cell(job.error.filter(|_| is_narrow && !job.is_history).map_or_else(|| job.remark(), String::from)),
    ]);
    cells
}

impl Page {
    pub fn jobs<'a>(&mut self, jobs: impl Iterator<Item = JobRecord<'a>> + Clone) {
        self.lines.extend(job_table(jobs, self.width));
    }

    pub fn story(&mut self, story: &Story<'_>) {
        let job = &story.job;
        let title =
            Line::of(Tone::Strong, format!("Job {}: ", job.id)).and(Tone::of_state(job.state), job.state.name());
        let place = job.log.as_ref().map_or("with no log".into(), |log| format!("in {log}"));
        self.wrap(title, 2, Tone::Plain, &format!(", {}, {place}", count(job.attempts, "attempt")));
        if let Some(node) = &story.node {
            self.node(node);
        }
        self.gap();
        self.timeline(&story.timeline);
        self.gap();
        self.times(&story.seconds);
        for (&resource, figures) in &story.resources {
            let say = |figure: Option<f64>, verb: &str| match figure {
                Some(figure) => format!("{} {verb}", amount(resource, figure)),
                None => format!("amount {verb} not known"),
            };
            if figures.used.is_some() || figures.requested.is_some() {
                let text = format!("{}, {}", say(figures.used, "used"), say(figures.requested, "requested"));
                self.field(resource.name(), 8, text);
            }
        }
        self.launch(story);
        self.findings(&story.findings);
    }

    /// What the job ran, and what it last said.
    fn launch(&mut self, story: &Story<'_>) {
        self.gap();
        for (label, value) in [("from", story.submit_file.as_deref()), ("item", story.job.item)] {
            if let Some(value) = value {
                self.field(label, 8, value);
            }
        }
        if let Some(command) = &story.by_hand {
            self.field("by hand", 8, "This runs the job here, with your own environment and no file transfer.");
            self.push(Line::of(Tone::Plain, " ".repeat(10)).and(Tone::Command, command));
        }
        if let Some(run) = &story.running {
            self.current_run(&story.job, run);
        } else if let Some((path, end)) = story.job.stderr.as_ref().zip(story.stderr_end.as_ref()) {
            self.field("stderr", 8, format!("{path} {}", if end.is_empty() { "is empty" } else { "ends with:" }));
            self.quoted_lines(end);
        }
    }

    fn timeline(&mut self, all: &[&Moment]) {
        let mut moments = all.to_vec();
        if !self.is_whole {
            // Of a run of memory updates, the last says it all.
            let runs = all.chunk_by(|a, b| a.is(EventCode::IMAGE_SIZE) && b.is(EventCode::IMAGE_SIZE));
            moments = runs.filter_map(|run| run.last().copied()).filter(|it| !it.is(EventCode::JOB_AD)).collect();
        }
        let skipped = moments.len().saturating_sub(self.limit(MOST_MOMENTS));
        for (index, moment) in moments.iter().enumerate() {
            match index.checked_sub(MOST_MOMENTS / 4).filter(|&past| past < skipped) {
                None => self.field(&moment.time.plain(), 21, &moment.text),
                Some(0) => self.say(Tone::Faint, format!("{}; --all shows them", count(skipped, "more event"))),
                Some(_) => {}
            }
        }
    }
}
