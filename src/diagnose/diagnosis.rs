//! What a rule concludes, as data. `words` turns it into a finding.

use std::cmp::Reverse;
use std::path::PathBuf;

use serde::Serialize;
use serde_json::{Map, Value};

use super::finding::{Remedy, Severity};
use super::registry::RuleId;
use super::rule::Rule;
use super::shell::Command;
use super::step::Step;
use super::wording::sentence;
use crate::event::JobId;
use crate::job::JobRef;

#[derive(Clone, Debug)]
pub(crate) struct Diagnosis {
    pub rule: RuleId,
    pub certain: bool,
    pub caused_by: Option<&'static str>,
    pub severity: Severity,
    pub summary: String,
    pub jobs: Vec<JobId>,
    pub evidence: Vec<String>,
    pub facts: Map<String, Value>,
    pub steps: Vec<Step>,
    pub remedy: Option<Remedy>,
    /// Jobs whose stderr would tell more.
    pub stderr_wanted: Vec<JobRef>,
    /// A path on the schedd's side whose mount would tell more.
    pub suspect_path: Option<PathBuf>,
    /// The DAG that it is about, among the snapshot's, and which of its nodes.
    pub dag: Option<usize>,
    pub nodes: Vec<u32>,
    /// Paths of which its fix depends on whether they exist here.
    pub paths_wanted: Vec<PathBuf>,
}

impl Rule {
    pub fn diagnosis(&self, summary: impl AsRef<str>) -> Diagnosis {
        Diagnosis {
            rule: self.id,
            certain: true,
            caused_by: None,
            severity: self.severity,
            summary: sentence(summary.as_ref()),
            jobs: Vec::new(),
            evidence: Vec::new(),
            facts: Map::new(),
            steps: Vec::new(),
            remedy: None,
            stderr_wanted: Vec::new(),
            suspect_path: None,
            dag: None,
            nodes: Vec::new(),
            paths_wanted: Vec::new(),
        }
    }

    /// A diagnosis whose first fix is the rule's own advice.
    pub fn advised(&self, summary: impl AsRef<str>) -> Diagnosis {
        self.diagnosis(summary).manual(self.advice)
    }
}

impl Diagnosis {
    pub fn seen(mut self, evidence: impl IntoIterator<Item = String>) -> Self {
        self.evidence.extend(evidence);
        self
    }

    pub fn step(mut self, step: impl Into<Option<Step>>) -> Self {
        self.steps.extend(step.into());
        self
    }

    pub fn manual(self, text: impl Into<String>) -> Self {
        self.step(Step::manual(text))
    }

    pub fn look(self, why: impl Into<String>, command: impl Into<Option<Command>>) -> Self {
        self.step(Step::look(why, command))
    }

    /// Adds a fact, unless it is null.
    pub fn fact(mut self, name: &str, value: impl Serialize) -> Self {
        if let Some(value) = serde_json::to_value(value).ok().filter(|value| !value.is_null()) {
            self.facts.insert(name.into(), value);
        }
        self
    }

    pub fn about(mut self, jobs: impl IntoIterator<Item = JobId>) -> Self {
        self.jobs.extend(jobs);
        self.jobs.sort_unstable();
        self
    }

    /// Marks the cause as inferred.
    pub fn uncertain(self) -> Self {
        Self { certain: false, ..self }
    }

    pub fn rated(self, severity: Severity) -> Self {
        Self { severity, ..self }
    }
}

/// By severity; then what stands in the way of jobs now before what is past; then by size.
pub(super) fn worst_first(diagnoses: &mut [Diagnosis]) {
    diagnoses.sort_by_key(|diagnosis| {
        let is_past = diagnosis.remedy.is_none() && !diagnosis.jobs.is_empty();
        (diagnosis.severity, is_past, diagnosis.remedy.is_some(), Reverse(diagnosis.jobs.len()))
    });
}
