//! Applies `--user`, `--item` and `--last`, and sets superseded jobs aside. Ids and times have been applied before.

use rustc_hash::FxHashMap;

use super::jobs::Jobs;
use super::owners::Owners;
use super::progress::Progress;
use super::tasks::{self, Names};
use super::tries::LaterJobs;
use super::verdict;
use super::workflow::{Kind, Unit, Workflow};
use crate::job::{Job, JobRef, Selection, State};

#[derive(Debug, Default)]
pub(super) struct Choice {
    /// By `JobRef`, whether `--user`, `--item` and `--last` keep the job. `None` without those options.
    kept: Option<Vec<bool>>,
    /// The latest job of each superseded unit, with the job that supersedes it.
    pub superseded: FxHashMap<JobRef, JobRef>,
    /// The names that match nothing.
    pub unknown_names: Vec<String>,
}

impl Choice {
    pub fn apply(
        workflows: &mut [Workflow],
        selection: &Selection,
        later: &LaterJobs<'_>,
        owners: &Owners,
        jobs: Jobs<'_>,
    ) -> Self {
        let mut choice = Self::default();
        // Until the submit files are read, any job may be one of those that are named.
        let has_names = !selection.items.is_empty() && jobs.snapshot.job_files.was_read;
        let has_owners = !selection.owners.is_empty();
        if has_owners {
            keep_owned(workflows, |job| owners.is_of(jobs.get(job), &selection.owners, jobs.snapshot), jobs);
        }
        if selection.is_last {
            keep_latest_submissions(workflows, jobs);
            set_superseded_aside(workflows, later, jobs, |_| true);
        }
        if has_names {
            choice.unknown_names = keep_named(workflows, &selection.items, jobs);
        }
        if has_names || has_owners || selection.is_last {
            choice.kept = Some(selected_jobs(workflows, jobs));
        }
        // A user who asks about just the earlier job wants its own outcome.
        choice.superseded =
            set_superseded_aside(workflows, later, jobs, |job| selection.has_job(job) && choice.has(job));
        choice
    }

    #[inline]
    pub fn has(&self, job: &Job) -> bool {
        self.kept.as_ref().is_none_or(|kept| kept[job.this.index()])
    }

    /// The most that can be proven. Nothing shows that a superseded job's task was done.
    pub fn progress(&self, jobs: Jobs<'_>) -> Progress {
        if !self.unknown_names.is_empty() {
            Progress::Pending
        } else if self.superseded.keys().any(|&job| jobs.get(job).state != State::Succeeded) {
            Progress::Unproven
        } else {
            Progress::Succeeded
        }
    }
}

fn selected_jobs(workflows: &[Workflow], jobs: Jobs<'_>) -> Vec<bool> {
    let mut kept = vec![false; jobs.len()];
    for workflow in workflows.iter().filter(|workflow| workflow.is_selected) {
        let of_units = workflow.selected_units().flat_map(|unit| workflow.jobs_of(unit));
        for job in of_units.chain(workflow.other_jobs.iter().filter(|_| workflow.is_whole)) {
            kept[job.index()] = true;
        }
    }
    kept
}

/// Keeps the selected units that pass a test. It says whether any was dropped.
fn retain_units(workflow: &mut Workflow, mut is_kept: impl FnMut(&Workflow, &Unit) -> bool) -> bool {
    let mut has_dropped = false;
    for index in 0..workflow.units.len() {
        if workflow.units[index].is_selected && !is_kept(workflow, &workflow.units[index]) {
            workflow.units[index].is_selected = false;
            has_dropped = true;
        }
    }
    has_dropped
}

/// From here on, only its selected units count.
fn make_partial(workflow: &mut Workflow, jobs: Jobs<'_>) {
    workflow.is_whole = false;
    workflow.is_total_known = true;
    workflow.factories.clear();
    verdict::judge(workflow, jobs);
    workflow.is_selected &= workflow.units.iter().any(|unit| unit.is_selected);
}

fn keep_owned(workflows: &mut [Workflow], is_owned: impl Fn(JobRef) -> bool, jobs: Jobs<'_>) {
    for workflow in workflows.iter_mut().filter(|workflow| workflow.is_selected) {
        let mut all = workflow.units.iter().flat_map(|unit| workflow.jobs_of(unit)).chain(&workflow.other_jobs);
        if !all.any(|&job| is_owned(job)) {
            retain_units(workflow, |_, _| false);
            workflow.is_selected = false;
        // The global log mixes the nodes of everyone's DAGs.
        } else if workflow.source.is_some_and(|source| jobs.snapshot.logs[source as usize].is_global())
            && retain_units(workflow, |workflow, unit| workflow.jobs_of(unit).iter().any(|&job| is_owned(job)))
        {
            make_partial(workflow, jobs);
        }
    }
}

/// A DAG or a map keeps its own account of tries, so only clusters are dropped.
fn keep_latest_submissions(workflows: &mut [Workflow], jobs: Jobs<'_>) {
    // A unit's other tries may be of other clusters, and in other logs.
    let own_job = |workflow: &Workflow, unit: &Unit| {
        let Kind::Cluster { cluster, .. } = workflow.kind else { return None };
        workflow.jobs_of(unit).iter().map(|&job| jobs.get(job)).find(|job| job.id.cluster == cluster)
    };
    let mut latest = FxHashMap::<Option<u32>, (i64, usize)>::default();
    for (index, workflow) in workflows.iter().enumerate() {
        let own_jobs = || workflow.selected_units().filter_map(|unit| own_job(workflow, unit));
        let Some(submitted) = own_jobs().map(|job| job.first_seen).min() else { continue };
        for job in own_jobs() {
            let latest = latest.entry(job.source).or_insert((submitted, index));
            *latest = (submitted, index).max(*latest);
        }
    }
    for (index, workflow) in workflows.iter_mut().enumerate() {
        if retain_units(workflow, |workflow, unit| {
            own_job(workflow, unit).is_none_or(|job| latest[&job.source].1 == index)
        }) {
            make_partial(workflow, jobs);
        }
    }
}

/// Gives the names that match nothing.
fn keep_named(workflows: &mut [Workflow], names: &[String], jobs: Jobs<'_>) -> Vec<String> {
    let mut names = Names::new(names);
    for workflow in workflows.iter().filter(|workflow| workflow.is_selected) {
        for unit in workflow.selected_units() {
            names.count(tasks::name_of(workflow, unit, jobs).as_deref());
        }
    }
    for workflow in workflows.iter_mut().filter(|workflow| workflow.is_selected) {
        if tasks::group_name(workflow, jobs).is_some_and(|name| names.take_group(name)) {
            continue;
        }
        for index in 0..workflow.units.len() {
            let task = tasks::name_of(workflow, &workflow.units[index], jobs);
            let is_named = task.is_some_and(|task| names.singles_out(&task));
            workflow.units[index].is_named = is_named;
        }
        retain_units(workflow, |workflow, unit| {
            let mut batches = workflow.jobs_of(unit).iter().filter_map(|&job| jobs.get(job).batch.as_deref());
            let is_of_a_batch = batches.any(|batch| names.take_group(batch));
            is_of_a_batch || tasks::name_of(workflow, unit, jobs).is_some_and(|task| names.has(&task))
        });
        make_partial(workflow, jobs);
    }
    names.unknown()
}

/// `counts` says whether a later job is one that can supersede another.
fn set_superseded_aside(
    workflows: &mut [Workflow],
    later: &LaterJobs<'_>,
    jobs: Jobs<'_>,
    counts: impl Fn(&Job) -> bool,
) -> FxHashMap<JobRef, JobRef> {
    let mut superseded = FxHashMap::default();
    if later.is_empty() {
        return superseded;
    }
    for workflow in workflows.iter_mut().filter(|workflow| matches!(workflow.kind, Kind::Cluster { .. })) {
        let has_dropped = retain_units(workflow, |workflow, unit| {
            let &[job] = workflow.latest_jobs_of(unit) else { return true };
            let Some(later) = later.superseding(job).filter(|later| counts(later)) else { return true };
            superseded.insert(job, later.this);
            false
        });
        if has_dropped {
            verdict::judge(workflow, jobs);
            workflow.is_selected &= workflow.tally().total() > 0 || workflow.progress != Progress::Succeeded;
        }
    }
    superseded
}
