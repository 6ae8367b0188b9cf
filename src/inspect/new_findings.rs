//! Picks out the findings that a person has not been told yet, so that each trouble is reported once.

use rustc_hash::FxHashSet;

use super::watcher::Watcher;
use crate::diagnose::wording::shape;
use crate::diagnose::{Finding, RuleId, Severity};
use crate::event::JobId;

#[derive(Default)]
pub(crate) struct NewFindings {
    reported: Vec<Trouble>,
}

/// A finding over time, as jobs join it and leave it.
struct Trouble {
    rule: RuleId,
    severity: Severity,
    /// Its summaries, without their numbers.
    shapes: FxHashSet<String>,
    jobs: FxHashSet<JobId>,
}

impl NewFindings {
    /// The findings that are new since the last call. Effects of another finding are left out.
    pub fn take(&mut self, watcher: &mut Watcher) -> Vec<Finding> {
        if watcher.inspection().model.snapshot().queue.is_question_open {
            return Vec::new();
        }
        let mut findings = watcher.inspection().findings();
        if findings.iter().any(|finding| self.position(finding).is_none()) {
            // The job's stderr or its disk may show that it is a known trouble, or what the new one is.
            watcher.read_files();
            findings = watcher.inspection().findings();
        }
        self.among(findings)
    }

    /// The same, among findings that are in hand.
    pub fn among(&mut self, mut findings: Vec<Finding>) -> Vec<Finding> {
        findings.retain(|finding| self.record(finding) && finding.caused_by.is_none());
        findings
    }

    fn position(&self, finding: &Finding) -> Option<usize> {
        let shape = shape(&finding.summary);
        self.reported.iter().position(|trouble| {
            let is_same_kind = trouble.rule == finding.rule && trouble.severity == finding.severity;
            is_same_kind && (trouble.shapes.contains(&shape) || finding.jobs.iter().any(|id| trouble.jobs.contains(id)))
        })
    }

    /// Says whether the finding was new.
    fn record(&mut self, finding: &Finding) -> bool {
        let known = self.position(finding);
        let index = known.unwrap_or(self.reported.len());
        if known.is_none() {
            let Finding { rule, severity, .. } = *finding;
            self.reported.push(Trouble { rule, severity, shapes: FxHashSet::default(), jobs: FxHashSet::default() });
        }
        self.reported[index].shapes.insert(shape(&finding.summary));
        self.reported[index].jobs.extend(&finding.jobs);
        known.is_none()
    }
}
