//! Runs the rules on a model.

use super::finding::{Finding, worst_first};
use super::holds::{Standing, stopped_jobs};
use super::scene::{Focus, Scene};
use super::{bad_host, components, dags, factories, failures, logs, matching, outcomes, queue, stderr, storage};
use crate::job::Job;
use crate::model::Model;
use crate::os;

const ALL_STANDINGS: [Standing; 3] = [Standing::Held, Standing::Removed, Standing::Evicted];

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
    let of_jobs = || run_rules(Scene::of(model, &notable_jobs(model)), scope);
    let of_hosts = || bad_host::bad_hosts(model);
    let (mut findings, bad_hosts) = match scope {
        Scope::All => os::both(model.is_large(), of_jobs, of_hosts),
        Scope::States | Scope::Holds => (of_jobs(), Vec::new()),
    };
    findings.extend(bad_hosts);
    let mut findings = completed(findings, Scene::of(model, &[]));
    if scope != Scope::States {
        dags::add(&mut findings, model, scope == Scope::All);
    }
    findings
}

/// The same for some jobs, and for one log if they share it.
pub(crate) fn findings_of(model: &Model, jobs: &[&Job], source: Option<u32>) -> Vec<Finding> {
    let jobs: Vec<&Job> = jobs.iter().copied().filter(|job| !model.is_history(job)).collect();
    let scene = Scene { focus: Focus::Only(source), ..Scene::of(model, &jobs) };
    completed(run_rules(scene, Scope::All), scene)
}

/// The findings of just those rules that can ask for a file or a disk to be looked at. They are not for showing.
pub(crate) fn draft_findings(model: &Model, scope: Scope) -> Vec<Finding> {
    let jobs = notable_jobs(model);
    let scene = Scene { is_draft: true, ..Scene::of(model, &jobs) };
    let mut findings = logs::log_findings(scene);
    match scope {
        Scope::States => {}
        Scope::Holds => findings.extend(stopped_jobs(scene, &[Standing::Held])),
        Scope::All => {
            findings.extend(stopped_jobs(scene, &ALL_STANDINGS));
            findings.extend(components::errors(scene));
        }
    }
    findings
}

/// Most jobs simply succeed, and only the rule about hosts needs those.
fn notable_jobs(model: &Model) -> Vec<&Job> {
    model.notable_jobs().filter(|job| model.is_current(job)).collect()
}

fn run_rules(scene: Scene<'_>, scope: Scope) -> Vec<Finding> {
    let mut findings = logs::log_findings(scene);
    findings.extend(queue::trust_findings(scene));
    match scope {
        Scope::States => return findings,
        Scope::Holds => findings.extend(stopped_jobs(scene, &[Standing::Held])),
        Scope::All => {
            findings.extend(stopped_jobs(scene, &ALL_STANDINGS));
            findings.extend(failures::failures(scene));
            findings.extend(components::errors(scene));
            findings.extend(matching::never_matches(scene));
            findings.extend(outcomes::long_idle(scene));
            findings.extend(queue::spooled_output(scene));
        }
    }
    findings.extend(outcomes::repeated_holds(scene));
    findings.extend(factories::stopped_factories(scene));
    findings
}

fn completed(mut findings: Vec<Finding>, scene: Scene<'_>) -> Vec<Finding> {
    stderr::add_stderr(&mut findings, scene.model);
    worst_first(&mut findings);
    storage::add_disk_facts(&mut findings, scene);
    findings
}
