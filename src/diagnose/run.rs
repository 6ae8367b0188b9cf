//! Runs the rules on a model.

use super::context::{Context, Focus};
use super::finding::{Finding, worst_first};
use super::holds::{StopKind, stopped_jobs};
use super::{bad_host, components, dags, factories, failures, logs, matching, outcomes, queue, stderr, storage};
use crate::job::Job;
use crate::model::Model;
use crate::os;

const ALL_STOPS: [StopKind; 3] = [StopKind::Held, StopKind::Removed, StopKind::Evicted];

/// Which findings are wanted.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Scope {
    /// Only those that say how far the states can be trusted. They need no look at the disks.
    States,
    Holds,
    #[default]
    All,
}

/// What is wrong with the chosen jobs, their logs and their storage, worst first.
pub(crate) fn findings(model: &Model, scope: Scope) -> Vec<Finding> {
    let of_jobs = || run_rules(Context::of(model, &notable_jobs(model)), scope);
    let of_hosts = || bad_host::bad_hosts(model);
    let (mut findings, bad_hosts) = match scope {
        Scope::All => os::both(model.is_large(), of_jobs, of_hosts),
        Scope::States | Scope::Holds => (of_jobs(), Vec::new()),
    };
    findings.extend(bad_hosts);
    let mut findings = completed(findings, Context::of(model, &[]));
    if scope != Scope::States {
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
    let mut findings = logs::log_findings(context);
    match scope {
        Scope::States => {}
        Scope::Holds => findings.extend(stopped_jobs(context, &[StopKind::Held])),
        Scope::All => {
            findings.extend(stopped_jobs(context, &ALL_STOPS));
            findings.extend(components::errors(context));
        }
    }
    findings
}

/// Most jobs simply succeed, and only the rule about hosts needs those.
fn notable_jobs(model: &Model) -> Vec<&Job> {
    model.notable_jobs().filter(|job| model.is_current(job)).collect()
}

fn run_rules(context: Context<'_>, scope: Scope) -> Vec<Finding> {
    let mut findings = logs::log_findings(context);
    findings.extend(queue::trust_findings(context));
    match scope {
        Scope::States => return findings,
        Scope::Holds => findings.extend(stopped_jobs(context, &[StopKind::Held])),
        Scope::All => {
            findings.extend(stopped_jobs(context, &ALL_STOPS));
            findings.extend(failures::failures(context));
            findings.extend(components::errors(context));
            findings.extend(matching::never_matches(context));
            findings.extend(outcomes::long_idle(context));
            findings.extend(queue::spooled_output(context));
        }
    }
    findings.extend(outcomes::repeated_holds(context));
    findings.extend(factories::stopped_factories(context));
    findings
}

fn completed(mut findings: Vec<Finding>, context: Context<'_>) -> Vec<Finding> {
    stderr::add_stderr(&mut findings, context.model);
    worst_first(&mut findings);
    storage::add_disk_facts(&mut findings, context);
    findings
}
