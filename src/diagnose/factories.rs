//! Clusters that have stopped making their jobs.

use std::collections::BTreeSet;

use super::context::Context;
use super::diagnosis::Diagnosis;
use super::finding::Severity;
use super::logs::LOG_INCOMPLETE;
use super::registry::RuleId;
use super::rule::{Check, Rule, Scope};
use super::step::Step;
use super::wording::{count, quoted};
use crate::job::{Factory, FactoryState};
use crate::model::{Outcome, Progress, Workflow};

pub(crate) const FACTORY_PAUSED: Rule = Rule {
    id: RuleId::FactoryPaused,
    severity: Severity::Warning,
    title: "a cluster has stopped creating its jobs",
    about: "With late materialization the schedd creates jobs a few at a time. Holding the cluster pauses that, and so \
            does an error in its submit description. If the cluster then leaves the queue, its other jobs never run, \
            and this is an error.",
    advice: "Release the cluster. If the reason is an error, remove it, fix the submit file and submit again.",
    checks: &[Check::jobs(Scope::Holds, stopped_factories)],
};

/// The factories in focus whose work has not succeeded, each with that work.
fn unfinished(context: Context<'_>) -> Vec<(&Factory, &Workflow)> {
    let factories = context.snapshot().ledger.factories();
    let mut found = Vec::new();
    let mut seen = BTreeSet::new();
    for workflow in context.model.workflows().filter(|workflow| workflow.progress != Progress::Succeeded) {
        for factory in workflow.factories.iter().map(|&index| &factories[index]) {
            // A node's factory is in two logs.
            if context.is_in_focus(factory.source) && seen.insert((&factory.schedd, factory.cluster)) {
                found.push((factory, workflow));
            }
        }
    }
    found
}

fn stopped_factories(context: Context<'_>) -> Vec<Diagnosis> {
    unfinished(context).into_iter().filter_map(|(factory, _)| diagnosis(factory, context)).collect()
}

/// Jobs that a factory made, and that no log has.
pub(super) fn unseen_jobs(context: Context<'_>) -> Vec<Diagnosis> {
    let mut diagnoses = Vec::new();
    for (factory, workflow) in unfinished(context) {
        let (Outcome::Unknown, unseen @ 1..) = workflow.jobless else { continue };
        if matches!(factory.state, FactoryState::Making | FactoryState::Complete { .. }) {
            let jobs = count(unseen, "job");
            let summary = format!("cluster {} created {jobs} missing from these logs", factory.cluster);
            let fix = "If each job has its own log, give htlog the folder that has all the logs.";
            diagnoses.push(LOG_INCOMPLETE.diagnosis(summary).fact("cluster", factory.cluster).manual(fix));
        }
    }
    diagnoses
}

fn diagnosis(factory: &Factory, context: Context<'_>) -> Option<Diagnosis> {
    let cluster = factory.cluster;
    let (diagnosis, notice) = match &factory.state {
        FactoryState::Making | FactoryState::Complete { .. } => return None,
        FactoryState::Paused(notice) => {
            let why = format!("{} This also releases any of its jobs that are held.", FACTORY_PAUSED.advice);
            let schedd = context.schedd_name(factory.schedd.as_deref());
            let diagnosis = FACTORY_PAUSED.diagnosis(format!("cluster {cluster} has stopped creating its jobs"));
            (diagnosis.step(Step::Unpause { why, schedd, cluster }), notice)
        }
        FactoryState::Died(notice) => {
            let summary = format!("cluster {cluster} stopped on an error, so the rest of its jobs were never created");
            let fix = "Fix the reported error in the submit file or its list of items. Then submit the rest again.";
            (FACTORY_PAUSED.diagnosis(summary).rated(Severity::Error).manual(fix), notice)
        }
        FactoryState::Removed(notice) => {
            let summary = format!("cluster {cluster} was removed before it had created all its jobs");
            (FACTORY_PAUSED.diagnosis(summary).rated(Severity::Note), notice)
        }
    };
    Some(diagnosis.seen([format!("{}: {}", context.cite(notice.at), quoted(&notice.text))]).fact("cluster", cluster))
}
