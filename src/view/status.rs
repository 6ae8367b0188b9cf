//! Counts by state, overall and by row.

use serde_json::{Value, json};

use super::page::{Line, Page, Tone};
use super::table::{Column, Table, cell, count_cell};
use crate::diagnose::wording::{count, number};
use crate::inspect::Inspection;
use crate::inspect::rows::Row;
use crate::job::dag::{Node, nodes};
use crate::job::{Counts, Job, State};

const MOST_ROWS: usize = 10;

pub(crate) fn fields(inspection: &Inspection, counts: Counts, rows: &[Row<'_>]) -> Value {
    let group = |row: &Row<'_>| json!({"name": row.name, "jobs": row.counts.total(), "states": row.counts});
    json!({
        "logs": inspection.log_count(),
        "events": inspection.event_count(),
        "jobs": counts.total(),
        "states": counts,
        "groups": rows.iter().map(group).collect::<Value>(),
        "errors": inspection.errors().iter().map(ToString::to_string).collect::<Value>(),
    })
}

pub(crate) fn node_fields(inspection: &Inspection) -> Value {
    let ids = |node: &Node<'_>| node.jobs.iter().map(|job| job.id).collect::<Vec<_>>();
    nodes(inspection.jobs())
        .iter()
        .map(|node| json!({"name": node.name, "state": node.state(), "tries": node.tries(), "jobs": ids(node)}))
        .collect()
}

/// `5 jobs: 2 succeeded, 3 failed`.
pub(super) fn counts_line(counts: Counts, noun: &str) -> Line {
    let parts = counts.present().enumerate();
    parts.fold(Line::of(Tone::Strong, count(counts.total(), noun)), |line, (index, (state, jobs))| {
        line.and(Tone::Plain, if index == 0 { ": " } else { ", " })
            .and(Tone::of_state(state), format!("{} {state}", number(jobs)))
    })
}

impl Page {
    pub fn counts(&mut self, counts: Counts, noun: &str) {
        let line = counts_line(counts, noun);
        match self.width.is_some_and(|width| line.width() > width) {
            true => self.wrap(
                Line::default(),
                2,
                Tone::Plain,
                &line.spans().iter().map(|(_, text)| text.as_str()).collect::<String>(),
            ),
            false => self.push(line),
        }
    }

    /// Counts the DAG nodes, if there are any, and gives them. A job that failed may have been retried.
    pub fn node_counts<'i>(&mut self, inspection: &'i Inspection) -> Vec<Node<'i>> {
        let nodes = if inspection.ledger.has_nodes() { nodes(inspection.jobs()) } else { Vec::new() };
        if !nodes.is_empty() {
            self.counts(Counts::of(nodes.iter().map(Node::state)), "DAG node");
        }
        nodes
    }

    pub fn status(&mut self, inspection: &Inspection, counts: Counts, rows: &[Row<'_>]) {
        if inspection.log_count() == 0 && counts.total() == 0 {
            return;
        }
        self.counts(counts, "job");
        let of_maps = inspection.maps().iter().map(|map| map.counts()).reduce(|mut all, map| {
            map.present().for_each(|(state, components)| all.add(state, components));
            all
        });
        of_maps
            .filter(|&components| components != counts)
            .into_iter()
            .for_each(|components| self.counts(components, "map component"));
        let nodes = self.node_counts(inspection);
        self.say(
            Tone::Faint,
            format!("from {} in {}", count(inspection.event_count(), "event"), count(inspection.log_count(), "log")),
        );
        if rows.len() > 1 {
            self.rows(rows);
        }
        self.gap();
        nodes.iter().filter(|node| node.has_history()).take(self.limit(MOST_ROWS)).for_each(|node| self.node(node));
    }

    /// The rows that need a look come first, and of those the latest.
    fn rows(&mut self, rows: &[Row<'_>]) {
        let mut shown: Vec<(usize, &Row<'_>)> = rows.iter().enumerate().collect();
        shown.sort_by_key(|&(at, row)| {
            (row.counts.get(State::Held) > 0, !row.is_done(), row.counts.get(State::Failed) > 0, at)
        });
        shown.drain(..rows.len().saturating_sub(self.limit(MOST_ROWS)));
        shown.sort_by_key(|&(at, _)| at);
        let states: Vec<State> =
            State::ALL.into_iter().filter(|&state| shown.iter().any(|(_, row)| row.counts.get(state) > 0)).collect();
        let numbers =
            ["total"].into_iter().chain(states.iter().map(|state| state.name())).map(|name| (name, Column::Number));
        let mut table = Table::new([("group", Column::Path)].into_iter().chain(numbers));
        for (_, row) in &shown {
            let cells = states.iter().map(|&state| count_cell(row.counts.get(state), Tone::of_state(state)));
            table.row([cell(&row.name), count_cell(row.counts.total(), Tone::Plain)].into_iter().chain(cells));
        }
        self.gap();
        table.lay_out(self);
        if rows.len() > shown.len() {
            self.say(Tone::Faint, format!("and {}; --all shows them", count(rows.len() - shown.len(), "more group")));
        }
    }

    pub(super) fn node(&mut self, node: &Node<'_>) {
        let outcome = |job: &&Job| {
            let post = job.post.map(|post| format!(", POST script {post}")).unwrap_or_default();
            format!("{} {}{post}", job.id, job.exit.map_or(job.state.to_string(), |exit| exit.to_string()))
        };
        let history = node.jobs.iter().rev().take(5).rev().map(outcome).collect::<Vec<_>>().join("; ");
        let tries = if node.tries() > 1 { format!(" on try {}", node.tries()) } else { String::new() };
        let start = Line::of(Tone::Plain, format!("node {}: ", node.name))
            .and(Tone::of_state(node.state()), node.state().name());
        self.wrap(start, 2, Tone::Plain, &format!("{tries} ({history})"));
    }
}
