//! Turns a diagnosis into a finding. All its English and shell lines are final from here on.

use super::diagnosis::Diagnosis;
use super::finding::Finding;

impl Diagnosis {
    pub fn into_finding(self) -> Finding {
        Finding {
            id: self.rule.name(),
            rule: self.rule,
            certain: self.certain,
            caused_by: self.caused_by,
            severity: self.severity,
            summary: self.summary,
            jobs: self.jobs,
            evidence: self.evidence,
            facts: self.facts,
            fixes: self.fixes,
            action: self.action,
        }
    }
}

pub(crate) fn in_words(diagnoses: Vec<Diagnosis>) -> Vec<Finding> {
    diagnoses.into_iter().map(Diagnosis::into_finding).collect()
}
