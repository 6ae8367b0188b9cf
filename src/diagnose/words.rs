//! Turns a diagnosis into a finding. All its English and shell lines are final from here on.

mod steps;

use std::collections::BTreeSet;

use super::diagnosis::{Diagnosis, Impact};
use super::finding::{Finding, Fix};
use super::registry::RuleId;
use super::step::Step;
use super::wording::{count, sentence};
use crate::model::Model;

impl Diagnosis {
    pub fn into_finding(mut self, model: &Model) -> Finding {
        for (name, path) in [("path", &self.subject.path), ("mount", &self.subject.mount)] {
            if let Some(path) = path {
                self.facts.entry(name).or_insert_with(|| path.to_string_lossy().into());
            }
        }
        let fixes: Vec<Vec<Fix>> = self.steps.iter().map(|step| step.fixes(model)).collect();
        Finding {
            id: self.rule.name(),
            rule: self.rule,
            certain: self.certain,
            caused_by: self.caused_by.map(RuleId::name),
            severity: self.severity,
            summary: self.sentence(),
            first_steps: self.release_after_edit().map_or(1, |last| fixes[..=last].iter().map(Vec::len).sum()),
            fixes: fixes.into_iter().flatten().collect(),
            owners: self.owners(model).into_iter().map(String::from).collect(),
            jobs: self.subject.job_ids,
            evidence: self.evidence,
            facts: self.facts,
            action: self.remedy,
            snippet: None,
        }
    }

    /// If the steps start with an edit, the place of their last release.
    fn release_after_edit(&self) -> Option<usize> {
        let last_release = self.steps.iter().rposition(|step| matches!(step, Step::Release { .. }));
        last_release.filter(|_| matches!(self.steps.first(), Some(Step::Edit { .. })))
    }

    fn owners<'m>(&self, model: &'m Model) -> BTreeSet<&'m str> {
        self.subject.jobs.iter().filter_map(|&job| model.owner_of(model.job(job))).collect()
    }

    pub(super) fn sentence(&self) -> String {
        let mut text = sentence(&self.summary);
        for impact in &self.impacts {
            text += &match impact {
                Impact::LogCannotGrow => ", so the log can't grow".into(),
                Impact::OnlyIfLogWasUsed => ". That matters only if jobs were submitted with this log".into(),
                Impact::StopsDag(dag) => format!("; this is the DAGMan of {dag}, so no node will start"),
                Impact::FailsNodes(nodes) => format!("; as a result, {nodes} failed"),
                &Impact::NodesBehind { count: nodes, state } => {
                    let verb = if nodes == 1 { "is" } else { "are" };
                    let them = if self.subject.nodes.len() == 1 { "it" } else { "them" };
                    format!("; {} {verb} {state} behind {them}", count(nodes, "node"))
                }
                &Impact::NodesUnfinished(nodes) => format!("; {} did not finish", count(nodes, "node")),
                Impact::WillBeRetried => "; DAGMan will try again".into(),
                Impact::IsBeingRetried => "; DAGMan is still trying".into(),
            };
        }
        text
    }
}

pub(crate) fn in_words(diagnoses: Vec<Diagnosis>, model: &Model) -> Vec<Finding> {
    diagnoses.into_iter().map(|diagnosis| diagnosis.into_finding(model)).collect()
}
