//! The model itself: a snapshot, and all that follows from it.

use std::borrow::Cow;
use std::sync::OnceLock;

use rustc_hash::{FxHashMap, FxHashSet};

use super::choice::Choice;
use super::id_runs::{IdRun, id_runs};
use super::jobs::{Amendments, Jobs};
use super::map::{self, Components};
use super::outcome::Outcome;
use super::owners::Owners;
use super::progress::Progress;
use super::suspects::Suspicion;
use super::tries::LaterJobs;
use super::workflow::{Kind, Unit, Workflow};
use super::{cluster, dag, managed, proof, queue, select, tasks};
use crate::diagnose::site_holds::SiteHolds;
use crate::job::usage::Times;
use crate::job::{Counts, Job, JobAd, JobKey, JobRef, Selection, State};
use crate::snapshot::{DiskFacts, JobFiles, OutputState, Peek, QueuedJob, Snapshot};

/// Where a job belongs.
#[derive(Clone, Copy, Debug)]
struct Place {
    workflow: u32,
    unit: Option<u32>,
}

/// The workflow, the schedd and the number. A schedd that was set up anew gives old numbers to new work.
pub(crate) type ClusterKey<'a> = (Option<u32>, Option<&'a str>, i32);

/// It is never changed: new facts make a new model.
#[derive(Debug, Default)]
pub(crate) struct Model {
    snapshot: Snapshot,
    selection: Selection,
    choice: Choice,
    amendments: Amendments,
    /// The maps first, in the snapshot's order.
    workflows: Vec<Workflow>,
    /// By `JobRef`.
    places: Vec<Option<Place>>,
    owners: Owners,
    id_runs: OnceLock<Vec<IdRun>>,
}

impl Model {
    pub fn of(snapshot: Snapshot, selection: Selection) -> Self {
        let mut amendments = queue::apply_queue(&snapshot);
        amendments.find_suspects(&snapshot);
        amendments.find_notable(&snapshot);
        amendments.run_clocks(&snapshot);
        let mut workflows = map::maps(Jobs { snapshot: &snapshot, amendments: &amendments });
        let mut has_raised = false;
        for workflow in &workflows {
            for job in map::jobs_that_raised(workflow, Jobs { snapshot: &snapshot, amendments: &amendments }) {
                amendments.edit(&snapshot, job).state = State::Failed;
                has_raised = true;
            }
        }
        if has_raised {
            amendments.find_notable(&snapshot);
        }
        let jobs = Jobs { snapshot: &snapshot, amendments: &amendments };
        workflows.extend(dag::dags(jobs));
        let mut places = vec![None; jobs.len()];
        note_places(&mut places, &workflows, 0);
        let first_managed = workflows.len();
        workflows.extend(managed::workflows(jobs, jobs.all().filter(|job| places[job.this.index()].is_none())));
        note_places(&mut places, &workflows, first_managed);
        let taken_factories: FxHashSet<usize> = workflows.iter().flat_map(|it| &it.factories).copied().collect();
        let free = || jobs.all().filter(|job| places[job.this.index()].is_none());
        let later_jobs = LaterJobs::of(jobs, free());
        let first_cluster = workflows.len();
        workflows.extend(cluster::clusters(jobs, free(), &later_jobs, &taken_factories));
        note_places(&mut places, &workflows, first_cluster);
        for workflow in &mut workflows {
            select::select(workflow, &selection, jobs);
        }
        let owners = Owners::of(jobs, amendments.ads.keys().copied());
        let choice = Choice::apply(&mut workflows, &selection, &later_jobs, &owners, jobs);
        Self { snapshot, selection, choice, amendments, workflows, places, owners, id_runs: OnceLock::new() }
    }

    /// The model of this snapshot once `change` has added to it.
    pub fn updated(self, change: impl FnOnce(&mut Snapshot)) -> Self {
        let (mut snapshot, selection) = self.into_parts();
        change(&mut snapshot);
        Self::of(snapshot, selection)
    }

    pub fn into_parts(self) -> (Snapshot, Selection) {
        (self.snapshot, self.selection)
    }

    /// No outcome rests on the disks' facts, so nothing need be derived again.
    pub fn with_disk(mut self, disk: DiskFacts) -> Self {
        self.snapshot.disk = disk;
        self
    }

    pub fn with_peeks(mut self, peeks: FxHashMap<JobKey, Peek>) -> Self {
        self.snapshot.peeks = peeks;
        self
    }

    pub fn with_site(mut self, site: SiteHolds) -> Self {
        self.snapshot.site = site;
        self
    }

    /// The model is derived again only if the files bear on an outcome, or on what is chosen.
    pub fn with_job_files(mut self, files: JobFiles) -> Self {
        let bears_on_outcomes = |files: &JobFiles| {
            files.has_success_exit_code() || !files.later_jobs.is_empty() || files.has_unsound_result()
        };
        if bears_on_outcomes(&files) || bears_on_outcomes(&self.snapshot.job_files) || !self.selection.items.is_empty()
        {
            return self.updated(|snapshot| snapshot.job_files = files);
        }
        self.snapshot.job_files = files;
        self
    }

    pub fn snapshot(&self) -> &Snapshot {
        &self.snapshot
    }

    pub fn selection(&self) -> &Selection {
        &self.selection
    }

    fn amended(&self) -> Jobs<'_> {
        Jobs { snapshot: &self.snapshot, amendments: &self.amendments }
    }

    pub fn job(&self, job: JobRef) -> &Job {
        self.amended().get(job)
    }

    /// One more than the largest `JobRef`.
    pub fn job_ref_count(&self) -> usize {
        self.places.len()
    }

    /// Each job once, chosen or not, in the order first seen.
    pub fn all_jobs(&self) -> impl DoubleEndedIterator<Item = &Job> {
        self.amended().all()
    }

    /// The same, less those that simply succeeded and have no ad.
    pub fn notable_jobs(&self) -> impl Iterator<Item = &Job> {
        self.amended().notable()
    }

    pub fn id_runs(&self) -> &[IdRun] {
        self.id_runs.get_or_init(|| id_runs(self.amended()))
    }

    /// The jobs that were chosen, with DAGMan's own and those that were tried again.
    pub fn jobs(&self) -> impl Iterator<Item = &Job> {
        self.all_jobs().filter(|job| self.is_chosen(job))
    }

    #[inline]
    pub fn is_chosen(&self, job: &Job) -> bool {
        self.selection.has_job(job) && self.choice.has(job)
    }

    /// The names of `--item` that match nothing.
    pub fn unknown_names(&self) -> &[String] {
        &self.choice.unknown_names
    }

    /// What the user calls the job's work: its item, its node or its component.
    pub fn task_of<'a>(&'a self, job: &'a Job) -> Option<Cow<'a, str>> {
        let of_unit = self.place_of(job).and_then(|(workflow, unit)| tasks::name_of(workflow, unit?, self.amended()));
        of_unit.or(job.node.as_deref().map(Cow::from))
    }

    /// The latest job of the one task of a cluster that is chosen, if just one is.
    pub fn job_of_only_task(&self) -> Option<&Job> {
        let mut units =
            self.workflows().flat_map(|workflow| workflow.selected_units().map(move |unit| (workflow, unit)));
        let (workflow, unit) = units.next().filter(|(workflow, _)| !workflow.is_whole)?;
        let job = workflow.latest_jobs_of(unit).last().filter(|_| units.next().is_none())?;
        Some(self.job(*job))
    }

    /// The later job that is likely, but not known, to be a new try at its task. Such a job is not current.
    pub fn superseded_by(&self, job: &Job) -> Option<&Job> {
        self.choice.superseded.get(&job.this).map(|&later| self.job(later))
    }

    /// In any order.
    pub fn superseded_jobs(&self) -> impl Iterator<Item = &Job> {
        self.choice.superseded.keys().map(|&job| self.job(job))
    }

    /// The chosen jobs that ran the user's work, which DAGMan's own did not.
    pub fn users_jobs(&self) -> impl Iterator<Item = &Job> {
        self.jobs().filter(|job| !self.is_manager(job))
    }

    /// The jobs that the chosen work now rests on: each unit's latest, and those that are still in the queue.
    pub fn current_jobs(&self) -> impl Iterator<Item = &Job> {
        self.all_jobs().filter(|job| self.is_current(job))
    }

    pub fn is_current(&self, job: &Job) -> bool {
        match self.place_of(job) {
            Some((_, Some(unit))) => unit.is_selected && !self.is_history(job),
            Some((workflow, None)) => {
                workflow.is_selected && (workflow.is_whole || self.is_chosen(job)) && !self.is_history(job)
            }
            None => false,
        }
    }

    /// Whether it has ended and no longer counts: its work was tried again, or succeeded in spite of it.
    pub fn is_history(&self, job: &Job) -> bool {
        let Some((workflow, unit)) = self.place_of(job).filter(|_| job.has_ended()) else { return false };
        let Some(unit) = unit else { return workflow.manager() != Some(job.this) };
        let is_overruled = unit.outcome == Outcome::Succeeded && job.state != State::Succeeded;
        is_overruled || workflow.earlier_jobs_of(unit).contains(&job.this)
    }

    /// Whether it is DAGMan's own job, and not one of the user's.
    pub fn is_manager(&self, job: &Job) -> bool {
        self.place_of(job).is_some_and(|(workflow, unit)| workflow.is_dag() && unit.is_none())
    }

    pub fn place_of(&self, job: &Job) -> Option<(&Workflow, Option<&Unit>)> {
        let place = self.places[job.this.index()]?;
        let workflow = &self.workflows[place.workflow as usize];
        Some((workflow, place.unit.map(|unit| &workflow.units[unit as usize])))
    }

    /// Equal for the jobs of one cluster.
    pub fn cluster_key<'a>(&self, job: &'a Job) -> ClusterKey<'a> {
        (self.places[job.this.index()].map(|place| place.workflow), job.schedd.as_deref(), job.id.cluster)
    }

    pub fn queued(&self, job: &Job) -> Option<&QueuedJob> {
        self.amended().queued(job)
    }

    pub fn ad_of(&self, job: &Job) -> Option<&JobAd> {
        self.amended().ad_of(job)
    }

    /// The name by which commands reach the job's schedd. Only its ad is sure: a log names the schedd's host.
    pub fn schedd_of<'a>(&'a self, job: &'a Job) -> Option<&'a str> {
        self.ad_of(job).and_then(|ad| ad.schedd.as_deref()).or(job.schedd.as_deref())
    }

    /// Only an ad tells. A cluster has one owner, so any of its jobs' will do.
    pub fn owner_of(&self, job: &Job) -> Option<&str> {
        self.owners.of_job(job, &self.snapshot)
    }

    pub fn has_several_owners(&self) -> bool {
        self.owners.are_several
    }

    /// Why its exit code 0 is not believed.
    pub fn suspicion(&self, job: &Job) -> Option<&Suspicion> {
        self.amendments.suspects.get(&job.this)
    }

    /// Whether it ran the user's program, and exited 0. HTMap and other managers check results themselves.
    pub fn has_result_to_check(&self, job: &Job) -> bool {
        let has_passed = job.state == State::Succeeded || self.suspicion(job).is_some();
        let is_the_users = || match self.place_of(job).map(|(workflow, unit)| (&workflow.kind, unit)) {
            Some((Kind::Cluster { .. } | Kind::Dag { .. }, unit)) => unit.is_some(),
            Some((Kind::Map { .. } | Kind::Managed { .. }, _)) | None => false,
        };
        has_passed && job.exit_code() == Some(0) && job.attempts > 0 && is_the_users()
    }

    pub fn has_suspects(&self) -> bool {
        self.amendments.suspects.keys().any(|&job| self.is_current(self.job(job)))
    }

    /// Whether only a log that has long been silent says that it is running.
    pub fn is_silent(&self, job: &Job) -> bool {
        self.amended().is_silent(job)
    }

    pub fn times_of(&self, jobs: &[&Job]) -> Times {
        Times::of(jobs, |job| self.snapshot.age(job))
    }

    /// The workflows that were chosen.
    pub fn workflows(&self) -> impl Iterator<Item = &Workflow> {
        self.workflows.iter().filter(|workflow| workflow.is_selected)
    }

    pub fn name_of(&self, workflow: &Workflow) -> String {
        match &workflow.kind {
            Kind::Cluster { cluster, .. } => format!("cluster {cluster}"),
            Kind::Dag { file } => file.to_string_lossy().into_owned(),
            Kind::Map { index } => self.snapshot.maps[*index].map.tag.clone(),
            Kind::Managed { manager, .. } => manager.title.clone(),
        }
    }

    /// The maps that were chosen.
    pub fn maps(&self) -> impl Iterator<Item = Components<'_>> {
        self.workflows().filter_map(|workflow| self.as_map(workflow))
    }

    pub fn as_map<'a>(&'a self, workflow: &'a Workflow) -> Option<Components<'a>> {
        let Kind::Map { index } = workflow.kind else { return None };
        let files = &self.snapshot.maps[index];
        let has_log = self.snapshot.logs[files.map.source as usize].is_read();
        Some(Components { map: &files.map, workflow, files, has_log })
    }

    /// The map that has this log.
    pub fn map_of(&self, source: Option<u32>) -> Option<Components<'_>> {
        self.as_map(&self.workflows[self.snapshot.map_index(source)?])
    }

    pub fn component_of(&self, job: &Job) -> Option<u32> {
        map::component_number(self.place_of(job)?.1?)
    }

    /// Every chosen job by state. A job that is still to be made counts as idle.
    pub fn counts(&self) -> Counts {
        let mut counts = Counts::from_iter(self.jobs().map(Job::state));
        for (outcome, jobs) in self.workflows().filter(|it| !it.is_dag()).map(Workflow::selected_jobless) {
            if let Some(state) = outcome.state() {
                counts.add(state, jobs);
            }
        }
        counts
    }

    pub fn progress(&self) -> Progress {
        let of_inputs = proof::of_inputs(self.amended(), &self.selection).and(self.choice.progress(self.amended()));
        let of_inputs = of_inputs.and(self.progress_of_results());
        let proven = |workflow: &Workflow| match workflow.progress {
            Progress::Succeeded if !workflow.is_total_known => Progress::Unproven,
            progress => progress,
        };
        match self.workflows().map(proven).reduce(Progress::and) {
            Some(of_work) => of_work.and(of_inputs),
            None if of_inputs == Progress::Unproven && self.snapshot.log_count() == 0 => Progress::Unproven,
            None => Progress::Pending,
        }
    }

    /// The most that the jobs' results prove, where the user asked for them to be checked.
    fn progress_of_results(&self) -> Progress {
        let files = &self.snapshot.job_files;
        if !files.coverage.is_verified {
            return Progress::Succeeded;
        }
        let mut outputs = files.results.values().flat_map(|result| &result.outputs);
        // In a live view, a job's files are read some time after its end.
        let is_unread = |job: &Job| !files.results.contains_key(&job.key()) && files.of(job).is_none();
        let has_unread = self.current_jobs().any(|job| self.has_result_to_check(job) && is_unread(job));
        if self.has_suspects() {
            Progress::Failed
        } else if has_unread || outputs.any(|output| output.state == OutputState::Unknown) {
            Progress::Unproven
        } else {
            Progress::Succeeded
        }
    }

    /// Held work has not ended: it can be released.
    pub fn has_all_ended(&self) -> bool {
        let goes_on = |workflow: &Workflow| matches!(workflow.progress, Progress::Pending | Progress::Blocked);
        self.workflows().next().is_some() && !self.workflows().any(goes_on) && !self.snapshot.queue.is_question_open
    }

    /// Whether a unit has failed for good, though others may go on.
    pub fn has_failure(&self) -> bool {
        self.workflows().any(|workflow| workflow.has_failure) || self.progress_of_results() == Progress::Failed
    }

    /// The logs that lack their start, so that they may lack jobs.
    pub fn sources_with_no_start(&self) -> Vec<u32> {
        proof::sources_with_no_start(self.amended())
    }
}

/// A sub-DAG's own job is a node of its parent too, and that is where it is placed.
fn note_places(places: &mut [Option<Place>], workflows: &[Workflow], first: usize) {
    for (index, workflow) in (0..).zip(workflows).skip(first) {
        for job in &workflow.other_jobs {
            places[job.index()].get_or_insert(Place { workflow: index, unit: None });
        }
        for (number, unit) in (0..).zip(&workflow.units) {
            for job in workflow.jobs_of(unit) {
                places[job.index()] = Some(Place { workflow: index, unit: Some(number) });
            }
        }
    }
}
