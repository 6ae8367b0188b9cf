//! Turns a diagnosis into a finding. All its English and shell lines are final from here on.

mod steps;

use super::diagnosis::Diagnosis;
use super::finding::Finding;
use crate::model::Model;

impl Diagnosis {
    pub fn into_finding(self, model: &Model) -> Finding {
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
            fixes: self.steps.iter().flat_map(|step| step.fixes(model)).collect(),
            action: self.remedy,
        }
    }
}

pub(crate) fn in_words(diagnoses: Vec<Diagnosis>, model: &Model) -> Vec<Finding> {
    diagnoses.into_iter().map(|diagnosis| diagnosis.into_finding(model)).collect()
}
