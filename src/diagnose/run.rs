//! Runs the rules on a model.

use super::context::{Context, Focus};
use super::finding::{Finding, worst_first};
use super::holds::{StopKind, stopped_jobs};
use super::registry::rules;
use super::rule::{Check, Scope};
use super::{components, dags, stderr, storage};
use crate::job::Job;
use crate::model::Model;

/// What is wrong with the chosen jobs, their logs and their storage, worst first.
pub(crate) fn findings(model: &Model, scope: Scope) -> Vec<Finding> {
    let mut findings = completed(run_rules(Context::of(model, &notable_jobs(model)), scope), Context::of(model, &[]));
    if scope.includes(Scope::Holds) {
        dags::add(&mut findings, model, scope == Scope::All);
    }
    findings
}

/// The same for some jobs, and for one log if they share it.
pub(crate) fn findings_of(model: &Model, jobs: &[&Job], source: Option<u32>) -> Vec<Finding> {
    let jobs: Vec<&Job> = jobs.iter().copied().filter(|job| !model.is_history(job)).collect();
    let context = Context { focus: Focus::Only(source), ..Context::of(model, &jobs) };
    completed(run_rules(context, Scope::All), context)
}

/// The findings of just those rules that can ask for a file or a disk to be looked at. They are not for showing.
pub(crate) fn draft_findings(model: &Model, scope: Scope) -> Vec<Finding> {
    let jobs = notable_jobs(model);
    let context = Context { is_draft: true, ..Context::of(model, &jobs) };
    let mut findings = check_jobs(context, |wanted| wanted == Scope::States);
    findings.extend(stopped_jobs(context, stops_in(scope)));
    if scope == Scope::All {
        findings.extend(components::errors(context));
    }
    findings
}

/// Most jobs simply succeed, and only the rule about hosts needs those.
fn notable_jobs(model: &Model) -> Vec<&Job> {
    model.notable_jobs().filter(|job| model.is_current(job)).collect()
}

fn run_rules(context: Context<'_>, scope: Scope) -> Vec<Finding> {
    // What casts doubt on the states comes first.
    let mut findings = check_jobs(context, |wanted| wanted == Scope::States);
    findings.extend(stopped_jobs(context, stops_in(scope)));
    findings.extend(check_jobs(context, |wanted| wanted != Scope::States && scope.includes(wanted)));
    findings
}

fn check_jobs(context: Context<'_>, is_wanted: impl Fn(Scope) -> bool) -> Vec<Finding> {
    let mut findings = Vec::new();
    for check in rules().flat_map(|rule| rule.checks) {
        if let Check::Jobs { scope, run } = *check
            && is_wanted(scope)
        {
            findings.extend(run(context));
        }
    }
    findings
}

fn stops_in(scope: Scope) -> &'static [StopKind] {
    match scope {
        Scope::States | Scope::Usage => &[],
        Scope::Holds => &[StopKind::Held],
        Scope::All => &[StopKind::Held, StopKind::Removed, StopKind::Evicted],
    }
}

fn completed(mut findings: Vec<Finding>, context: Context<'_>) -> Vec<Finding> {
    stderr::add_stderr(&mut findings, context.model);
    worst_first(&mut findings);
    storage::add_disk_facts(&mut findings, context);
    findings
}
