//! Jobs by owner and cause: as a table, and as gauges for Prometheus.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::{self, Write};

use super::page::{Page, Tone};
use super::table::{Column, Table, cell, count_cell};
use crate::diagnose::wording::count;
use crate::job::State;
use crate::results::Cause;

const MOST_ROWS: usize = 15;

impl Page {
    /// The jobs that have a finding, the largest group first.
    pub fn causes(&mut self, causes: &BTreeMap<Cause<'_>, u64>) {
        let mut rows: Vec<_> = causes.iter().filter_map(|(cause, &jobs)| Some((cause, cause.finding?, jobs))).collect();
        if rows.is_empty() {
            return;
        }
        rows.sort_by_key(|&(.., jobs)| Reverse(jobs));
        let texts = ["owner", "cause", "state"].map(|name| (name, Column::Text));
        let mut table = Table::new(texts.into_iter().chain([("jobs", Column::Number)]));
        let shown = rows.len().min(self.limit(MOST_ROWS));
        for &(cause, finding, jobs) in &rows[..shown] {
            let owner = cause.owner.unwrap_or("unknown");
            table.row([
                cell(owner),
                cell(finding),
                cell(cause.state.name()),
                count_cell(jobs, Tone::of_state(cause.state)),
            ]);
        }
        table.lay_out(self);
        if shown < rows.len() {
            self.say(Tone::Faint, format!("and {}; --all shows them", count(rows.len() - shown, "more row")));
        }
        self.gap();
    }
}

/// Prometheus's text format. Every state has a series, so that a count can fall to 0.
pub(crate) fn prometheus(out: &mut dyn Write, causes: &BTreeMap<Cause<'_>, u64>, doubts: usize) -> io::Result<()> {
    writeln!(out, "# HELP htlog_jobs HTCondor jobs by state, and by the id of the finding that explains them.")?;
    writeln!(out, "# TYPE htlog_jobs gauge")?;
    let absent = State::ALL.into_iter().filter(|&state| causes.keys().all(|cause| cause.state != state));
    let zeros: Vec<_> = absent.map(|state| Cause { owner: None, state, finding: None }).collect();
    for (cause, jobs) in causes.iter().chain(zeros.iter().zip(std::iter::repeat(&0))) {
        let escaped = |owner: &str| owner.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n");
        let owner = cause.owner.map(|owner| format!(",owner=\"{}\"", escaped(owner))).unwrap_or_default();
        let (state, finding) = (cause.state.name(), cause.finding.unwrap_or("none"));
        writeln!(out, "htlog_jobs{{state=\"{state}\",cause=\"{finding}\"{owner}}} {jobs}")?;
    }
    writeln!(out, "# HELP htlog_input_errors Logs and schedds that could not be read, so that jobs may be missing.")?;
    writeln!(out, "# TYPE htlog_input_errors gauge")?;
    writeln!(out, "htlog_input_errors {doubts}")
}
