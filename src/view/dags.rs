//! DAGs, and their nodes.

use super::page::{Line, Page, Tone};
use super::table::{Column, Table, cell, count_cell, optional};
use crate::dag::{DagOutcome, NodeState};
use crate::diagnose::wording::{count, id_ranges, list};
use crate::diagnose::{Finding, Fix};
use crate::model::Outcome;
use crate::results::{DagRecord, Dags, NodeRow, NodeStory, Relative};

const MOST_DAGS: usize = 20;
const MOST_RELATIVES: usize = 8;
const MOST_ATTEMPTS: usize = 10;
const INDENT: usize = 11;

fn tone(state: NodeState) -> Tone {
    Tone::of_outcome(Outcome::of_node(state))
}

fn outcome_cell(dag: &DagRecord) -> Line {
    match dag.outcome {
        Some(DagOutcome::Running) => Line::of(Tone::Busy, "running"),
        Some(DagOutcome::Held) => Line::of(Tone::Warning, "held"),
        Some(DagOutcome::Succeeded) => Line::of(Tone::Good, "succeeded"),
        Some(DagOutcome::Failed) => Line::of(Tone::Bad, "failed"),
        None if dag.was_submitted => cell("unknown"),
        None => cell("not submitted"),
    }
}

impl Page {
    pub fn dags(&mut self, result: &Dags) {
        self.dag_table(&result.dags);
        // The step that every finding ends with is said once, last.
        let resumes: Vec<(&str, &Fix)> =
            result.dags.iter().filter_map(|dag| Some((dag.file.as_str(), dag.resume.as_ref()?))).collect();
        let without_resume = |finding: &Finding| {
            let mut finding = finding.clone();
            finding.fixes.pop_if(|last| resumes.iter().any(|(_, resume)| *resume == last));
            finding
        };
        self.findings(&result.findings.iter().map(without_resume).collect::<Vec<_>>());
        for (file, resume) in resumes.iter().take(self.limit(MOST_DAGS)) {
            self.gap();
            let start = if resumes.len() > 1 { format!("next, for {file}: ") } else { "next: ".into() };
            self.wrap(Line::of(Tone::Strong, start), 2, Tone::Plain, &resume.text);
            self.lines.extend(resume.command.iter().map(|command| cell("  ").and(Tone::Command, command)));
        }
    }

    fn dag_table(&mut self, dags: &[DagRecord]) {
        let mut shown: Vec<&DagRecord> = dags.iter().collect();
        if dags.len() > self.limit(MOST_DAGS) {
            shown.sort_by_key(|dag| (dag.parent.is_some(), dag.outcome == Some(DagOutcome::Succeeded)));
            shown.truncate(MOST_DAGS);
        }
        let is_present = |state: &NodeState| shown.iter().any(|dag| dag.states.get(*state) > 0);
        let states: Vec<NodeState> = NodeState::ALL.into_iter().filter(is_present).collect();
        let numbers = ["nodes"].into_iter().chain(states.iter().map(|state| state.name()));
        let words = [("dag", Column::Path), ("outcome", Column::Text)];
        let mut table = Table::new(words.into_iter().chain(numbers.map(|name| (name, Column::Number))));
        for dag in &shown {
            let counts = states.iter().map(|&state| count_cell(dag.states.get(state), tone(state)));
            table.row(
                [cell(&dag.file), outcome_cell(dag), count_cell(dag.nodes, Tone::Plain)].into_iter().chain(counts),
            );
        }
        table.lay_out(self);
        if dags.len() > shown.len() {
            self.say(Tone::Faint, format!("and {}; --all shows them", count(dags.len() - shown.len(), "more DAG")));
        }
        if shown.iter().any(|dag| dag.was_submitted && !dag.is_total_known) {
            self.say(Tone::Faint, "Without its DAG file or .dagman.out, a DAG shows only the nodes that had a job.");
        }
    }

    pub fn node_rows(&mut self, result: &Dags) {
        if result.listed().next().is_none() {
            return self.say(Tone::Plain, "No node is in that state.");
        }
        let first = usize::from(result.dags.len() == 1);
        let headings = [
            ("dag", Column::Path),
            ("node", Column::Text),
            ("state", Column::Text),
            ("tries", Column::Number),
            ("job", Column::Text),
            ("why", Column::Prose),
        ];
        let mut table = Table::new(headings.into_iter().skip(first));
        for NodeRow { dag, node, state, tries, job, reason } in result.listed() {
            let cells = [
                cell(dag),
                cell(node),
                Line::of(tone(*state), state.name()),
                count_cell((*tries).into(), Tone::Plain),
                optional(job.map(|id| id.to_string())),
                cell(reason.as_deref().unwrap_or_default()),
            ];
            table.row(cells.into_iter().skip(first));
        }
        table.lay_out(self);
    }

    pub fn node_story(&mut self, story: &NodeStory) {
        let NodeRow { dag, node, state, .. } = &story.row;
        self.push(Line::of(Tone::Strong, format!("node {node} of {dag}: ")).and(tone(*state), state.name()));
        if let Some(definition) = &story.definition {
            let vars = definition.vars.iter().map(|(name, value)| format!("{name}={value:?}"));
            let fields = [
                ("defined", Some(definition.place.clone())),
                ("submits", definition.submits.clone()),
                ("vars", Some(vars.collect::<Vec<_>>().join(" ")).filter(|vars| !vars.is_empty())),
                ("PRE", definition.pre_script.clone()),
                ("POST", definition.post_script.clone()),
                ("HOLD", definition.hold_script.clone()),
                ("retries", (definition.retries > 0).then(|| format!("up to {}", definition.retries))),
            ];
            for (label, text) in fields {
                if let Some(text) = text {
                    self.field(label, INDENT, text);
                }
            }
        }
        self.relatives("parents", &story.parents);
        self.relatives("children", &story.children);
        self.relatives(if *state == NodeState::Blocked { "blocked by" } else { "waits for" }, &story.waits_for);
        let left_out = story.attempts.len().saturating_sub(self.limit(MOST_ATTEMPTS));
        for (number, attempt) in story.attempts.iter().enumerate().skip(left_out) {
            let jobs = if attempt.jobs.is_empty() { "no job".into() } else { id_ranges(&attempt.jobs, 3) };
            self.field(&format!("try {}", number + 1), INDENT, format!("{jobs}: {}", attempt.result));
        }
        self.findings(&story.findings);
    }

    fn relatives(&mut self, label: &str, relatives: &[Relative]) {
        if !relatives.is_empty() {
            let names = relatives.iter().map(|it| format!("{} ({})", it.node, it.state));
            self.field(label, INDENT, list(names, self.limit(MOST_RELATIVES)));
        }
    }
}
