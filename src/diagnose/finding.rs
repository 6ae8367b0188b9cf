//! A diagnosis as the user reads it: what was seen, what it means, and what to type.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;

use serde::Serialize;
use serde_json::{Map, Value};

use super::fact::Fact;
use super::registry::RuleId;
use crate::event::JobId;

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
    /// The users who own those jobs, as far as that is known.
    pub owners: Vec<String>,
    /// What was seen, and where.
    pub evidence: Vec<String>,
    pub(crate) facts: Map<String, Value>,
    /// The steps to take, in order.
    pub fixes: Vec<Fix>,
    /// What its held jobs need, if it is about a hold.
    pub action: Option<Remedy>,
    /// How many of the fixes belong together at the start.
    #[serde(skip)]
    pub(crate) first_steps: usize,
    /// The line that is wrong. The JSON has it among the facts, and as the first evidence.
    #[serde(skip)]
    pub(crate) snippet: Option<Box<Snippet>>,
}

/// A line of a user's file.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Snippet {
    pub file: String,
    pub line: usize,
    pub text: String,
    /// The bytes of `text` that are wrong.
    pub span: Range<usize>,
    /// The line as it should be.
    pub corrected: Option<String>,
}

impl Finding {
    /// The figures, paths and names behind it, such as `limit_mb`. Which there are depends on the rule.
    pub fn facts(&self) -> BTreeMap<&str, Fact<'_>> {
        Fact::named(&self.facts)
    }
}
