//! What `htlog check` found.

use serde::Serialize;

use crate::diagnose::{Finding, Severity};

/// What a submit file or a DAG would submit, and its mistakes.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Check {
    /// The file, as it was given.
    pub file: String,
    /// How many jobs it makes, if that can be known.
    pub jobs: Option<u64>,
    /// What a job asks for, such as `2 CPUs`.
    pub requests: Vec<String>,
    /// The first job's command.
    pub command: Option<String>,
    /// What could not be checked.
    pub unchecked: Vec<String>,
    /// The mistakes, the worst first.
    pub findings: Vec<Finding>,
}

impl Check {
    /// Whether a mistake will stop jobs or lose results.
    pub fn has_error(&self) -> bool {
        self.findings.iter().any(|finding| finding.severity == Severity::Error)
    }
}
