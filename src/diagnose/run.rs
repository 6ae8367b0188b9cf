//! Runs the rules on a model.

use super::context::{Context, Focus};
use super::dags::DagIndex;
use super::diagnosis::{Diagnosis, worst_first};
use super::failures::logs_of;
use super::finding::{Finding, Severity};
use super::holds::{StopKind, stopped_jobs};
use super::needs::Needs;
use super::registry::{RuleId, rules};
use super::rule::{Check, Scope};
use super::step::{Precondition, Step};
use super::words::in_words;
use super::{holds, managed, storage};
use crate::job::Job;
use crate::model::Model;

pub(crate) fn findings(model: &Model, scope: Scope) -> Vec<Finding> {
    in_words(diagnoses(model, scope), model)
}

/// What is wrong with the chosen jobs, their logs and their storage, worst first.
pub(crate) fn diagnoses(model: &Model, scope: Scope) -> Vec<Diagnosis> {
    let jobs = notable_jobs(model);
    let dags = scope.includes(Scope::Holds).then(|| DagIndex::of(model));
    run(Context { dags: dags.as_ref(), ..Context::of(model, &jobs) }, scope)
}

/// The same for some jobs, and for one log if they share it.
pub(crate) fn findings_of(model: &Model, jobs: &[&Job], source: Option<u32>) -> Vec<Finding> {
    let jobs: Vec<&Job> = jobs.iter().copied().filter(|job| !model.is_history(job)).collect();
    let context = Context { focus: Focus::Only(source), ..Context::of(model, &jobs) };
    in_words(run(context, Scope::All), model)
}

/// The same for a DAG, by its place among the snapshot's DAGs, and for its sub-DAGs.
pub(crate) fn findings_of_dag(model: &Model, dag: usize) -> Vec<Finding> {
    let mut diagnoses = diagnoses(model, Scope::All);
    diagnoses.retain(|diagnosis| diagnosis.subject.dags(model).contains(&dag));
    in_words(diagnoses, model)
}

/// The findings that cast doubt on the jobs' states. A missing log is left to the error of its input.
pub(crate) fn doubts(model: &Model) -> Vec<Finding> {
    let mut diagnoses = diagnoses(model, Scope::States);
    diagnoses.retain(|diagnosis| match diagnosis.rule {
        RuleId::ScheddUnreachable | RuleId::LogSilent => true,
        RuleId::LogMissing => false,
        _ => diagnosis.severity != Severity::Note,
    });
    in_words(diagnoses, model)
}

/// What the rules of `scope` need to have read.
pub(crate) fn needs(model: &Model, scope: Scope) -> Needs {
    let jobs = notable_jobs(model);
    let context = Context::of(model, &jobs);
    let mut needs = Needs::default();
    for check in rules().flat_map(|rule| rule.checks) {
        if let Check::Jobs { scope: wanted, needs: add, .. } = *check
            && scope.includes(wanted)
        {
            add(context, &mut needs);
        }
    }
    holds::add_needs(context, stops_in(scope), &mut needs);
    needs
}

/// Most jobs simply succeed, and only the rule about hosts needs those.
fn notable_jobs(model: &Model) -> Vec<&Job> {
    model.notable_jobs().filter(|job| model.is_current(job)).collect()
}

fn run(context: Context<'_>, scope: Scope) -> Vec<Diagnosis> {
    // What casts doubt on the states comes first.
    let mut diagnoses = check_jobs(context, |wanted| wanted == Scope::States);
    diagnoses.extend(stopped_jobs(context, stops_in(scope)));
    diagnoses.extend(check_jobs(context, |wanted| wanted != Scope::States && scope.includes(wanted)));
    managed::guard_steps(&mut diagnoses, context.model);
    worst_first(&mut diagnoses);
    storage::link(&mut diagnoses, context);
    if let Some(dags) = context.dags {
        diagnoses = dags.link(diagnoses, context.model, scope == Scope::All);
    }
    for diagnosis in &mut diagnoses {
        diagnosis.steps.extend(offer_of_fix(diagnosis, context));
    }
    diagnoses
}

/// For the holds that `htlog fix` settles with no option.
fn offer_of_fix(diagnosis: &Diagnosis, context: Context<'_>) -> Option<Step> {
    let is_automatic =
        |step: &Step| matches!(step, Step::Release { after: Precondition::Raised | Precondition::Waited, .. });
    if !diagnosis.certain || diagnosis.caused_by.is_some() || !diagnosis.steps.iter().any(is_automatic) {
        return None;
    }
    let (model, snapshot) = (context.model, context.snapshot());
    let jobs: Vec<&Job> = diagnosis.subject.jobs.iter().map(|&job| model.job(job)).collect();
    // Only its ad shows that a job is the user's own, and is still held.
    let is_ours = |job: &&Job| model.ad_of(job).is_some_and(|ad| ad.owner.is_some() && ad.owner == snapshot.user);
    jobs.iter().all(is_ours).then(|| Step::Automatic(logs_of(context, &jobs)))
}

fn check_jobs(context: Context<'_>, is_wanted: impl Fn(Scope) -> bool) -> Vec<Diagnosis> {
    let mut diagnoses = Vec::new();
    for check in rules().flat_map(|rule| rule.checks) {
        if let Check::Jobs { scope, run, .. } = *check
            && is_wanted(scope)
        {
            diagnoses.extend(run(context));
        }
    }
    diagnoses
}

fn stops_in(scope: Scope) -> &'static [StopKind] {
    match scope {
        Scope::States | Scope::Usage => &[],
        Scope::Holds => &[StopKind::Held],
        Scope::All => &[StopKind::Held, StopKind::Removed, StopKind::Evicted],
    }
}
