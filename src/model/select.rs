//! Applies `--job`, `--since` and `--until` to a workflow.

use super::jobs::Jobs;
use super::progress::Progress;
use super::verdict;
use super::workflow::{Kind, Workflow};
use crate::job::Selection;

pub(super) fn select(workflow: &mut Workflow, selection: &Selection, jobs: Jobs<'_>) {
    if selection.is_everything() {
        return;
    }
    workflow.is_whole = selection.jobs.is_empty() || is_named(workflow, selection, jobs);
    // The jobs that were picked by id are all that was asked about.
    workflow.is_total_known |= !workflow.is_whole;
    if workflow.is_whole && !matches!(workflow.kind, Kind::Cluster { .. }) {
        select_as_one(workflow, selection, jobs);
    } else {
        select_units(workflow, selection, jobs);
    }
}

/// Whether one of the chosen ids stands for all of it.
fn is_named(workflow: &Workflow, selection: &Selection, jobs: Jobs<'_>) -> bool {
    match workflow.kind {
        Kind::Cluster { cluster, .. } => selection.has_cluster(cluster),
        Kind::Dag { .. } => workflow.manager().is_some_and(|job| selection.has_id(jobs.get(job).id)),
        Kind::Managed { .. } => false,
        Kind::Map { index } => {
            jobs.snapshot.maps[index].map.clusters.first().is_some_and(|&it| selection.has_cluster(it))
        }
    }
}

/// A DAG or a map that was active in the time chosen counts with all its units, as its outcome rests on them all.
fn select_as_one(workflow: &mut Workflow, selection: &Selection, jobs: Jobs<'_>) {
    let is_live = matches!(workflow.progress, Progress::Pending | Progress::Blocked);
    let mut all = workflow.units.iter().flat_map(|unit| workflow.jobs_of(unit)).chain(&workflow.other_jobs);
    workflow.is_selected = (is_live && selection.until.is_none()) || all.any(|&job| selection.has_time(jobs.get(job)));
    for unit in &mut workflow.units {
        unit.is_selected = workflow.is_selected;
    }
}

fn select_units(workflow: &mut Workflow, selection: &Selection, jobs: Jobs<'_>) {
    for index in 0..workflow.units.len() {
        let tries = workflow.jobs_of(&workflow.units[index]);
        workflow.units[index].is_selected = tries.iter().any(|&job| selection.has_job(jobs.get(job)));
    }
    workflow.factories.retain(|&factory| selection.has_factory(&jobs.snapshot.ledger.factories()[factory]));
    verdict::judge(workflow, jobs);
    let mut has_other_job = false;
    for job in workflow.other_jobs.iter().map(|&job| jobs.get(job)).filter(|job| selection.has_job(job)) {
        has_other_job = true;
        workflow.progress = workflow.progress.and(verdict::of_lone_job(job));
    }
    workflow.is_selected =
        has_other_job || !workflow.factories.is_empty() || workflow.selected_units().next().is_some();
}
