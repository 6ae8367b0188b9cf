//! Running jobs: their use against their limits, and the end of their output.

use super::page::{Line, Page, Tone};
use super::table::{Column, Table, cell, optional};
use crate::diagnose::wording::{count, duration, request_size, size};
use crate::results::{CurrentRun, JobRecord};

const INDENT: usize = 8;

fn time(run: &CurrentRun<'_>) -> String {
    let limit = run.limit_seconds.map(|limit| format!(" of {}", duration(limit)));
    duration(run.seconds.into()) + &limit.unwrap_or_default()
}

fn share(used: Option<f64>, limit: Option<f64>) -> Option<String> {
    let limit = limit.map(|limit| format!(" of {}", request_size(limit)));
    Some(size(used?) + &limit.unwrap_or_default())
}

fn cpu(run: &CurrentRun<'_>) -> Option<&'static str> {
    run.uses_cpu.map(|is_busy| if is_busy { "busy" } else { "idle" })
}

impl Page {
    pub(super) fn current_run(&mut self, job: &JobRecord<'_>, run: &CurrentRun<'_>) {
        let mut parts = vec![format!("time {}", time(run))];
        parts.extend(share(job.memory_mb, run.memory_limit_mb).map(|text| format!("memory {text}")));
        parts.extend(share(job.disk_mb, run.disk_limit_mb).map(|text| format!("disk {text}")));
        parts.extend(cpu(run).map(|text| format!("CPU {text}")));
        self.field("now", INDENT, parts.join(", "));
        if !self.output_end(run) {
            self.field("output", INDENT, "None is here yet. --tail asks the execute host for it.");
        }
    }

    /// Says whether there was anything to say.
    fn output_end(&mut self, run: &CurrentRun<'_>) -> bool {
        if let Some(error) = run.tail_error {
            self.field("output", INDENT, format!("could not be read: {error}"));
        }
        for (name, end) in [("stdout", &run.stdout_end), ("stderr", &run.stderr_end)] {
            if let Some(end) = end {
                self.field(name, INDENT, if end.is_empty() { "is empty so far" } else { "ends with:" });
                self.quoted_lines(end);
            }
        }
        run.tail_error.is_some() || run.stdout_end.is_some()
    }

    pub(super) fn quoted_lines(&mut self, lines: &[&str]) {
        for line in lines {
            self.push(Line::of(Tone::Faint, "        > ").and(Tone::Plain, line));
        }
    }

    pub(super) fn running_jobs(&mut self, jobs: &[(JobRecord<'_>, CurrentRun<'_>)]) {
        if jobs.is_empty() {
            return self.say(Tone::Plain, "No job is running.");
        }
        for (job, run) in jobs.iter().filter(|(_, run)| run.stdout_end.is_some() || run.tail_error.is_some()) {
            self.say(Tone::Strong, format!("Job {}", job.id));
            self.output_end(run);
            self.gap();
        }
        self.say(Tone::Strong, format!("{} running, the longest first", count(jobs.len(), "job")));
        let figures = ["time", "memory", "disk", "cpu"].map(|name| (name, Column::Number));
        let names = [("job", Column::Text), ("task", Column::Path)];
        let mut table = Table::new(names.into_iter().chain(figures).chain([("host", Column::Host)]));
        for (job, run) in jobs {
            table.row(vec![
                cell(job.id.to_string()),
                optional(job.task.as_deref()),
                cell(time(run)),
                optional(share(job.memory_mb, run.memory_limit_mb)),
                optional(share(job.disk_mb, run.disk_limit_mb)),
                optional(cpu(run)),
                optional(job.host),
            ]);
        }
        table.lay_out(self);
    }
}
