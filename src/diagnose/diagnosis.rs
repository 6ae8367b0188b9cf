//! What a rule concludes, as data. `words` turns it into a finding.

use std::cmp::Reverse;
use std::path::Path;

use serde::Serialize;
use serde_json::{Map, Value};

use super::finding::{Remedy, Severity};
use super::registry::RuleId;
use super::rule::Rule;
use super::shell::Command;
use super::step::Step;
use super::subject::Subject;
use crate::dag::NodeState;
use crate::event::JobId;
use crate::job::Job;
use crate::source::Log;

#[derive(Clone, Debug)]
pub(crate) struct Diagnosis {
    pub rule: RuleId,
    pub certain: bool,
    /// The rule of another diagnosis, if this one is only its effect.
    pub caused_by: Option<RuleId>,
    pub severity: Severity,
    pub subject: Subject,
    /// What happened, as a clause. Only the rule that found it writes this.
    pub summary: String,
    pub impacts: Vec<Impact>,
    pub evidence: Vec<String>,
    /// For the JSON. Nothing reads them back.
    pub facts: Map<String, Value>,
    pub steps: Vec<Step>,
    pub remedy: Option<Remedy>,
}

/// What a problem means for the rest of the work.
#[derive(Clone, Debug)]
pub(crate) enum Impact {
    LogCannotGrow,
    /// No job is known to have used the log, so the path may simply be wrong.
    OnlyIfLogWasUsed,
    /// The job is the DAGMan of this DAG.
    StopsDag(String),
    /// These nodes, as a phrase.
    FailsNodes(String),
    NodesBehind {
        count: u64,
        state: NodeState,
    },
    NodesUnfinished(u64),
    WillBeRetried,
    IsBeingRetried,
}

impl Rule {
    pub fn diagnosis(&self, summary: impl Into<String>) -> Diagnosis {
        Diagnosis {
            rule: self.id,
            certain: true,
            caused_by: None,
            severity: self.severity,
            subject: Subject::default(),
            summary: summary.into(),
            impacts: Vec::new(),
            evidence: Vec::new(),
            facts: Map::new(),
            steps: Vec::new(),
            remedy: None,
        }
    }

    /// A diagnosis whose first fix is the rule's own advice.
    pub fn advised(&self, summary: impl Into<String>) -> Diagnosis {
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

    pub fn about(mut self, jobs: &[&Job]) -> Self {
        self.subject.jobs.extend(jobs.iter().map(|job| job.this));
        self.about_ids(jobs.iter().map(|job| job.id))
    }

    /// For jobs that the model may not have.
    pub fn about_ids(mut self, jobs: impl IntoIterator<Item = JobId>) -> Self {
        self.subject.job_ids.extend(jobs);
        self.subject.job_ids.sort_unstable();
        self
    }

    pub fn about_path(mut self, path: Option<impl AsRef<Path>>) -> Self {
        self.subject.path = path.map(|path| path.as_ref().into());
        self
    }

    pub fn about_log(self, log: &Log) -> Self {
        self.about_path(Some(&log.path)).fact("path", log.name())
    }

    pub fn impact(mut self, impact: Impact) -> Self {
        self.impacts.push(impact);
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
        let is_past = diagnosis.remedy.is_none() && !diagnosis.subject.job_ids.is_empty();
        (diagnosis.severity, is_past, diagnosis.remedy.is_some(), Reverse(diagnosis.subject.job_ids.len()))
    });
}
