//! What every rule gives: what was seen, what it means, and what to type.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

use serde::Serialize;
use serde_json::{Map, Value};

use super::fact::Fact;
use super::registry::RuleId;
use super::rule::Rule;
use super::wording::sentence;
use crate::event::JobId;
use crate::job::JobRef;

/// How much a finding matters. The worst sorts first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Severity {
    /// Work has failed or is stuck, or would be.
    Error,
    /// It may cost work.
    Warning,
    /// Nothing need be done.
    Note,
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(["error", "warning", "note"][*self as usize])
    }
}

/// One step toward fixing a finding.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Fix {
    /// What to do, and why.
    pub text: String,
    /// A shell command that does it, safely quoted.
    pub command: Option<String>,
}

/// What held jobs need.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Remedy {
    /// To be released, once the cause is gone.
    Release,
    /// To be edited with `condor_qedit`, and then released.
    Edit,
    /// To be removed, and submitted again.
    Resubmit,
}

/// A problem, with its evidence and its fixes.
///
/// Its strings quote logs, which are untrusted: escape them for a terminal or a page.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// The rule's name, such as `memory-exceeded`.
    pub id: &'static str,
    #[serde(skip)]
    pub(crate) rule: RuleId,
    /// Whether the cause is known. If it is inferred, the summary says "likely".
    pub certain: bool,
    /// The id of another finding in the same list, if this one is only its effect.
    pub caused_by: Option<&'static str>,
    /// How much it matters.
    pub severity: Severity,
    /// One sentence.
    pub summary: String,
    /// The jobs that it is about, if any.
    pub jobs: Vec<JobId>,
    /// What was seen, and where.
    pub evidence: Vec<String>,
    pub(crate) facts: Map<String, Value>,
    /// The steps to take, in order.
    pub fixes: Vec<Fix>,
    /// What its held jobs need, if it is about a hold.
    pub action: Option<Remedy>,
    /// Jobs whose stderr would tell more.
    #[serde(skip)]
    pub(crate) stderr_wanted: Vec<JobRef>,
    /// A path on the schedd's side whose mount would tell more.
    #[serde(skip)]
    pub(crate) suspect_path: Option<PathBuf>,
    /// The DAG that it is about, among the snapshot's, and which of its nodes.
    #[serde(skip)]
    pub(crate) dag: Option<usize>,
    #[serde(skip)]
    pub(crate) nodes: Vec<u32>,
    /// Paths of which its fix depends on whether they exist here.
    #[serde(skip)]
    pub(crate) paths_wanted: Vec<PathBuf>,
}

impl Rule {
    pub fn finding(&self, summary: impl AsRef<str>) -> Finding {
        Finding {
            id: self.id.name(),
            rule: self.id,
            certain: true,
            caused_by: None,
            severity: self.severity,
            summary: sentence(summary.as_ref()),
            jobs: Vec::new(),
            evidence: Vec::new(),
            facts: Map::new(),
            fixes: Vec::new(),
            action: None,
            stderr_wanted: Vec::new(),
            suspect_path: None,
            dag: None,
            nodes: Vec::new(),
            paths_wanted: Vec::new(),
        }
    }

    /// A finding whose first fix is the rule's own advice.
    pub fn advised(&self, summary: impl AsRef<str>) -> Finding {
        self.finding(summary).fix(self.advice, None)
    }
}

impl Finding {
    /// The figures, paths and names behind it, such as `limit_mb`. Which there are depends on the rule.
    pub fn facts(&self) -> BTreeMap<&str, Fact<'_>> {
        Fact::named(&self.facts)
    }

    pub(crate) fn seen(mut self, evidence: impl IntoIterator<Item = String>) -> Self {
        self.evidence.extend(evidence);
        self
    }

    pub(crate) fn fix(mut self, text: impl Into<String>, command: Option<String>) -> Self {
        self.fixes.push(Fix { text: text.into(), command });
        self
    }

    /// Adds a fact, unless it is null.
    pub(crate) fn fact(mut self, name: &str, value: impl Serialize) -> Self {
        if let Some(value) = serde_json::to_value(value).ok().filter(|value| !value.is_null()) {
            self.facts.insert(name.into(), value);
        }
        self
    }

    pub(crate) fn about(mut self, jobs: impl IntoIterator<Item = JobId>) -> Self {
        self.jobs.extend(jobs);
        self.jobs.sort_unstable();
        self
    }

    /// Marks the cause as inferred.
    pub(crate) fn uncertain(self) -> Self {
        Self { certain: false, ..self }
    }

    pub(crate) fn rated(self, severity: Severity) -> Self {
        Self { severity, ..self }
    }
}

/// By severity; then what stands in the way of jobs now before what is past; then by size.
pub(crate) fn worst_first(findings: &mut [Finding]) {
    findings.sort_by_key(|finding| {
        let is_past = finding.action.is_none() && !finding.jobs.is_empty();
        (finding.severity, is_past, finding.action.is_some(), Reverse(finding.jobs.len()))
    });
}
