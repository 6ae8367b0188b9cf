//! Counts by outcome, overall and by group.

use super::page::{Line, Page, Tone};
use super::table::{Column, Table, cell, count_cell, optional};
use crate::diagnose::Severity;
use crate::diagnose::wording::{count, list, number};
use crate::event::Timestamp;
use crate::job::Job;
use crate::model::{Outcome, Tally};
use crate::results::{
    Checked, Grouping, Holds, NodeRecord, Row, Status, Totals, WaitOutcome, Waited, with_finished_folded,
};

const MOST_ROWS: usize = 10;
/// Above an error there are fewer, so that it starts on the first screen.
const MOST_ROWS_ABOVE_AN_ERROR: usize = 5;
const MOST_NODES: usize = 5;

impl Page {
    /// `5 jobs: 2 succeeded, 3 failed`.
    fn tally(&mut self, prefix: &str, tally: Tally, noun: &str) {
        let mut line = Line::of(Tone::Strong, format!("{prefix}{}", count(tally.total(), noun)));
        for (index, (outcome, units)) in tally.present().enumerate() {
            line = line.and(Tone::Plain, if index == 0 { ": " } else { ", " });
            line = line.and(Tone::of_outcome(outcome), format!("{} {}", number(units), outcome.name()));
        }
        if self.width.is_some_and(|width| line.width() > width) {
            self.wrap(Line::default(), 2, Tone::Plain, &line.text());
        } else {
            self.push(line);
        }
    }

    /// A line for each kind of unit that there is.
    fn totals(&mut self, totals: &Totals) {
        let at_least = if totals.is_search_cut { "at least " } else { "" };
        if totals.procs.total() > 0 || totals.units == 0 {
            self.tally(at_least, totals.procs, "job");
        }
        let managed = totals.managed.iter().map(|(noun, &tally)| (tally, noun.as_str()));
        for (tally, noun) in
            [(totals.nodes, "DAG node"), (totals.components, "map component")].into_iter().chain(managed)
        {
            if tally.total() > 0 {
                self.tally(at_least, tally, noun);
            }
        }
        if !totals.is_total_known {
            self.say(Tone::Faint, "the total is not known, so there may be more");
        }
    }

    pub fn status(&mut self, status: &Status<'_>) {
        if status.logs > 0 || status.jobs > 0 {
            self.totals(&status.work);
            let source = match status.logs {
                0 if status.has_history => "from the jobs' ads, with no log".into(),
                0 => "from the queue".into(),
                logs => format!("from {} in {}", count(status.events, "event"), count(logs, "log")),
            };
            self.say(Tone::Faint, source);
            self.checked(&status.checked);
            // One row says nothing new, unless the user asked which log, owner or host it is.
            if status.rows.len() > usize::from(status.grouping == Grouping::Batch) {
                let has_error = status.findings.iter().any(|finding| finding.severity == Severity::Error);
                let most = if has_error { MOST_ROWS_ABOVE_AN_ERROR } else { MOST_ROWS };
                let folded = (status.rows.len() > self.limit(most)).then(|| with_finished_folded(&status.rows));
                let rows = folded.as_ref().unwrap_or(&status.rows);
                let has_dates = matches!(status.grouping, Grouping::Batch | Grouping::Cluster);
                let date = |row: &Row| row.submitted.filter(|_| has_dates);
                self.groups(rows.iter().map(|row| (row.name.as_str(), row.tally, date(row))), most);
            }
        }
        self.findings(&status.findings);
        let retried: Vec<&NodeRecord<'_>> = status.nodes.iter().filter(|node| node.has_history()).collect();
        let shown = retried.len().min(self.limit(MOST_NODES));
        if shown > 0 {
            self.gap();
        }
        for node in &retried[..shown] {
            self.node(node);
        }
        if shown < retried.len() {
            self.say(Tone::Faint, format!("and {}; --all shows them", count(retried.len() - shown, "more node")));
        }
    }

    fn checked(&mut self, checked: &Checked) {
        for remark in remarks_on_results(checked) {
            self.say(Tone::Faint, remark);
        }
    }

    pub fn holds(&mut self, holds: &Holds<'_>) {
        if holds.held > 0 {
            self.say(Tone::Strong, format!("{} of {} held", number(holds.held), count(holds.jobs, "job")));
        } else if holds.has_input {
            self.say(Tone::Good, format!("No job is held ({} checked).", count(holds.jobs, "job")));
        }
        if !holds.groups.is_empty() {
            self.groups(holds.groups.iter().map(|group| (group.name.as_str(), group.tally, None)), MOST_ROWS);
        }
        self.findings(&holds.findings);
    }

    pub fn waited(&mut self, waited: &Waited<'_>) {
        self.end_of_wait(waited);
        self.findings(&waited.status.findings);
    }

    pub fn end_of_wait(&mut self, Waited { outcome, cut_logs, status }: &Waited<'_>) {
        match outcome {
            WaitOutcome::Succeeded if status.checked.suspect > 0 => {
                let jobs = count(status.checked.suspect, "job");
                self.say(Tone::Warning, format!("Done, and every job exited 0, but {jobs} likely failed."));
            }
            WaitOutcome::Succeeded => self.say(Tone::Good, "Done, and the work succeeded."),
            WaitOutcome::Failed if status.goes_on() => {
                self.say(Tone::Bad, "Stopped at a failure; other jobs continue.")
            }
            WaitOutcome::Failed => self.say(Tone::Bad, "Done, but not all of the work succeeded."),
            WaitOutcome::Held => self.say(Tone::Warning, "Stuck: held jobs block all the remaining work."),
            WaitOutcome::TimedOut => self.say(Tone::Warning, "Not done: the wait timed out."),
            WaitOutcome::Unproven => self.say(Tone::Warning, "No failure is known, but the logs do not prove success."),
        }
        self.totals(&status.work);
        self.checked(&status.checked);
        if !cut_logs.is_empty() {
            self.say(Tone::Warning, format!("The last record is incomplete in: {}", list(cut_logs, 3)));
        }
    }

    /// Each group has a name, its units, and when it was submitted.
    fn groups<'g>(&mut self, groups: impl ExactSizeIterator<Item = (&'g str, Tally, Option<i64>)>, most: usize) {
        let all = groups.len();
        let shown: Vec<_> = groups.take(self.limit(most)).collect();
        let total: Tally = shown.iter().map(|&(_, tally, _)| tally).sum();
        let outcomes: Vec<Outcome> = total.present().map(|(outcome, _)| outcome).collect();
        let minute = |time: i64| Timestamp::local(time).plain().chars().take("2025-03-04 10:00".len()).collect();
        let dates: Vec<Option<String>> = shown.iter().map(|&(.., submitted)| submitted.map(minute)).collect();
        let has_dates = dates.iter().any(|date| *date != dates[0]);
        let mut headings = vec![("group", Column::Path)];
        headings.extend(has_dates.then_some(("submitted", Column::Text)));
        headings.push(("total", Column::Number));
        headings.extend(outcomes.iter().map(|outcome| (outcome.name(), Column::Number)));
        let mut table = Table::new(headings);
        for ((name, tally, _), date) in shown.iter().zip(dates) {
            let mut cells = vec![cell(name)];
            cells.extend(has_dates.then(|| optional(date)));
            cells.push(count_cell(tally.total(), Tone::Plain));
            cells.extend(outcomes.iter().map(|&outcome| count_cell(tally.get(outcome), Tone::of_outcome(outcome))));
            table.row(cells);
        }
        self.gap();
        table.lay_out(self);
        if all > shown.len() {
            self.say(Tone::Faint, format!("and {}; --all shows them", count(all - shown.len(), "more group")));
        }
    }

    pub(super) fn node(&mut self, node: &NodeRecord<'_>) {
        let outcome = |job: &&Job| {
            let post = job.post().map(|post| format!(", POST script {post}")).unwrap_or_default();
            format!("{} {}{post}", job.id, job.exit.map_or(job.state.to_string(), |exit| exit.to_string()))
        };
        let last_few = &node.jobs[node.jobs.len().saturating_sub(5)..];
        let history = last_few.iter().map(outcome).collect::<Vec<_>>().join("; ");
        let tries = if node.tries > 1 { format!(" on try {}", node.tries) } else { String::new() };
        let start = Line::of(Tone::Plain, format!("node {}: ", node.name));
        let start = start.and(Tone::of_state(node.state), node.state.name());
        self.wrap(start, 2, Tone::Plain, &format!("{tries} ({history})"));
    }
}

/// What was checked of the jobs that exited 0, where that is less or more than the user may think.
pub(super) fn remarks_on_results(checked: &Checked) -> Vec<String> {
    let mut remarks = Vec::new();
    let (stderr_files, skipped) = (count(checked.stderr_files, "stderr file"), count(checked.skipped, "job"));
    if checked.is_verified {
        remarks.push(format!("checked {stderr_files} and {} of jobs that exited 0", count(checked.outputs, "output")));
        if checked.outputs == 0 && checked.unknown_output.is_none() {
            remarks.push("no output is known; name one with --expect, as in --expect 'out/$(Process).csv'".into());
        }
        if checked.skipped > 0 {
            remarks.push(format!("{skipped} could not be checked, because a disk was too slow"));
        }
    } else if checked.skipped > 0 && checked.stderr_files > 0 {
        remarks.push(format!("the stderr of {skipped} that exited 0 was not read; --verify reads every stderr"));
    }
    if checked.outputs_like_siblings > 0 {
        let outputs = count(checked.outputs_like_siblings, "output");
        remarks.push(format!(
            "{outputs} empty or missing, as in most other jobs; with --expect, this counts as a failure"
        ));
    }
    if let Some(output) = &checked.unknown_output {
        remarks.push(format!("{output} could not be checked: a macro is not known, or the folder can't be read"));
    }
    remarks
}
