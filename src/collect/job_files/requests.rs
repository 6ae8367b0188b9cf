//! Chooses the jobs whose files are read.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::FileRequests;
use super::clusters::{Clusters, wrote_at};
use super::fit::Origin;
use super::listing::may_be_submit_file;
use super::lookup::{JobQuery, Need, RerunOrigin, Submission};
use super::nodes::NodeDescription;
use super::sample::Sample;
use super::tries::Try;
use crate::collect::options::Options;
use crate::diagnose::{Needs, Scope};
use crate::event::JobId;
use crate::job::{Job, JobRef, State};
use crate::model::Model;
use crate::os::tidy;
use crate::snapshot::{Coverage, JobFiles, Snapshot};
use crate::submit::Launch;

/// Of the folders that are not above a log, how many are tried for its submit file.
const MAX_OTHER_FOLDERS: usize = 32;
/// A log that was written this long after its last event is a copy.
const COPY_SECONDS: i64 = 60;

impl<'m> FileRequests<'m> {
    /// `None` if no file is wanted.
    pub fn of(model: &'m Model, wanted: &Needs, options: &Options) -> Option<Self> {
        let clusters = Clusters::of(model);
        let sample = Sample::of(model, wanted, options);
        let needs = needs(model, &clusters, wanted, &sample.jobs, options);
        if needs.iter().all(Option::is_none) && sample.known.is_empty() && !options.verifies {
            return None;
        }
        let here = std::env::current_dir().unwrap_or_default();
        let mut logs = FxHashMap::<u32, Arc<Path>>::default();
        for log in listed(&needs).filter_map(|(job, _)| JobFiles::log_index(model.job(job))) {
            if let Some(read) = model.snapshot().logs.get(log as usize).filter(|log| !log.is_stdin()) {
                logs.entry(log).or_insert_with(|| tidy(&here.join(&read.path)).into());
            }
        }
        let folders = folders_with_submit_files(model, &here);
        let paths = logs.iter().map(|(&index, path)| (index, path.clone())).collect();
        let skipped = sample.total.saturating_sub(sample.jobs.len() + sample.known.len());
        let checked = FxHashSet::from_iter(sample.jobs);
        let maker = Maker { model, clusters, logs, here: here.clone(), checked, expects: !options.expected.is_empty() };
        let jobs = Box::new(move |lone_logs: &FxHashSet<u32>| {
            let requests = listed(&needs).filter_map(|(job, need)| maker.request(model.job(job), need, lone_logs));
            let mut requests: Vec<JobQuery> = requests.collect();
            // On a slow disk, the jobs that are known to have failed matter most.
            requests.sort_by_key(|request| request.wants_result);
            requests
        });
        let coverage = Coverage { is_verified: options.verifies, expected: options.expected.clone(), skipped };
        Some(Self { logs: paths, jobs, folders, here, known_results: sample.known, coverage })
    }
}

/// By `JobRef`.
fn needs(
    model: &Model,
    clusters: &Clusters<'_>,
    wanted: &Needs,
    checked: &[JobRef],
    options: &Options,
) -> Vec<Option<Need>> {
    let mut needs: Vec<Option<Need>> = vec![None; model.job_ref_count()];
    let note_need = |job: &Job| needs[job.this.index()] = need_of(job, model, options);
    // A job that is named is rerun even if it succeeded.
    let names_jobs = !options.selection.jobs.is_empty() || !options.selection.items.is_empty();
    if options.commands || (options.reruns && names_jobs) {
        model.all_jobs().for_each(note_need);
    } else {
        model.notable_jobs().for_each(note_need);
    }
    for job in &wanted.stderr {
        needs[job.index()] = Some(Need::Stderr);
    }
    for job in &wanted.commands {
        needs[job.index()] = Some(Need::Command).max(needs[job.index()]);
    }
    if options.tasks || !options.selection.items.is_empty() {
        let is_wanted = |job: &&Job| is_plain(job, model) && options.selection.has_job(job);
        for job in model.all_jobs().filter(is_wanted) {
            needs[job.this.index()].get_or_insert(Need::Task);
        }
        // With no request there would be no result, and the names would never be applied.
        if let Some(job) = model.all_jobs().next() {
            needs[job.this.index()].get_or_insert(Need::Task);
        }
    }
    if options.programs {
        let mut seen = FxHashSet::default();
        for job in model.users_jobs().filter(|job| seen.insert(model.cluster_key(job))) {
            let need = &mut needs[job.this.index()];
            *need = Some(Need::Command).max(*need);
        }
    }
    let read = listed(&needs).filter(|&(_, need)| need == Need::Stderr).map(|(job, _)| job);
    let read = read.chain(checked.iter().copied());
    let siblings: Vec<JobRef> = read.flat_map(|job| other_writers(model.job(job), model, clusters)).collect();
    for job in siblings.iter().chain(checked) {
        needs[job.index()].get_or_insert(Need::Task);
    }
    if clusters.has_rivals_anywhere() {
        for job in model.all_jobs().filter(|job| clusters.has_rivals(job) && is_plain(job, model)) {
            needs[job.this.index()].get_or_insert(Need::Task);
        }
    }
    needs
}

fn listed(needs: &[Option<Need>]) -> impl Iterator<Item = (JobRef, Need)> {
    needs.iter().enumerate().filter_map(|(index, need)| Some((JobRef::new(index), (*need)?)))
}

fn need_of(job: &Job, model: &Model, options: &Options) -> Option<Need> {
    // Its submit file can call another exit code a success, so the state that the log gives is what counts here.
    let has_failed = job.state == State::Failed || job.exit.is_some_and(|exit| !exit.is_success());
    let is_stopped = matches!(job.state, State::Held | State::Removed);
    // A finding about these names their tasks.
    let is_reported = is_stopped && (options.scope != Scope::States || options.reruns) && is_plain(job, model);
    if !has_failed && !is_reported && !options.commands && !options.reruns {
        return None;
    }
    let is_chosen = model.selection().has_job(job) || model.place_of(job).and_then(|it| it.1)?.is_selected;
    let has_stderr = has_failed || (job.attempts > 0 && (is_stopped || options.timeline.is_some()));
    if !is_chosen {
        None
    } else if options.commands || options.errors {
        Some(if has_stderr { Need::Stderr } else { Need::Command })
    } else if model.is_history(job) && !is_plain(job, model) {
        None
    } else {
        Some(Need::Command)
    }
}

/// Whether it is no DAG's, no map's and no manager's.
fn is_plain(job: &Job, model: &Model) -> bool {
    job.node.is_none() && model.map_of(job.source).is_none() && !model.is_manager(job) && model.managed(job).is_none()
}

/// The jobs of its own cluster and its own unit that most likely wrote to its stderr after it.
fn other_writers(job: &Job, model: &Model, clusters: &Clusters<'_>) -> impl Iterator<Item = JobRef> + use<> {
    let last_try = model.place_of(job).and_then(|(workflow, unit)| {
        let mut tries = workflow.jobs_of(unit?).iter().map(|&job| model.job(job));
        tries.rfind(|other| wrote_at(other).is_some() && (job.node.is_none() || other.id.proc == job.id.proc))
    });
    clusters.last_writer(job).into_iter().chain(last_try.map(|job| job.this))
}

struct Maker<'m> {
    model: &'m Model,
    clusters: Clusters<'m>,
    logs: FxHashMap<u32, Arc<Path>>,
    here: PathBuf,
    /// The jobs whose results are wanted.
    checked: FxHashSet<JobRef>,
    /// Whether the user named outputs, which can be looked for with no submit file.
    expects: bool,
}

impl Maker<'_> {
    /// `None` if only its log tells of the job, and that log has nothing beside it.
    fn request(&self, job: &Job, need: Need, lone_logs: &FxHashSet<u32>) -> Option<JobQuery> {
        let model = self.model;
        let ad = model.ad_of(job);
        let told = [job.launch(), ad.map(|ad| &ad.launch)].into_iter().flatten().cloned();
        let mut told = told.reduce(Launch::or).filter(|launch| *launch != Launch::default());
        let log_index = JobFiles::log_index(job);
        let managed = model.managed(job);
        let submission = if let Some(managed) = managed {
            let stderr = Launch { stderr: managed.stderr(), ..Launch::default() };
            told = Some(stderr.or(told.unwrap_or_default()));
            Submission::Managed { manager: managed.manager, folder: managed.runs.folder.clone() }
        } else if let Some(map) = model.map_of(job.source) {
            let stderr = model.component_of(job).map(|component| self.here.join(map.map.stderr(component)));
            told = Some(Launch { stderr, ..Launch::default() });
            Submission::None
        } else if let Some(node) = NodeDescription::of(model, job, &self.here) {
            Submission::Node(Box::new(node))
        } else if told.is_none()
            && !self.expects
            && log_index.is_some_and(|log| lone_logs.contains(&log))
            && !self.may_share_own_log(job)
        {
            return None;
        } else {
            self.submission(job)
        };
        let read = log_index.and_then(|log| self.logs.get(&log)).cloned();
        let log = read.or_else(|| Some(tidy(&self.here.join(ad?.logs.first()?)).into()));
        let is_log_a_copy = is_log_a_copy(job, model.snapshot());
        Some(JobQuery {
            key: job.key(),
            need,
            wants_result: self.checked.contains(&job.this),
            life: (!is_log_a_copy).then(|| self.true_time(job, job.first_seen)..self.true_time(job, job.last_seen)),
            log,
            is_log_a_copy,
            told: told.map(Box::new),
            submission,
            wrote_at: wrote_at(job),
            as_a_try: self.as_a_try(job),
        })
    }

    fn may_share_own_log(&self, job: &Job) -> bool {
        self.clusters.has_rivals(job) && self.clusters.has_own_log(job)
    }

    fn true_time(&self, job: &Job, time: i64) -> i64 {
        let snapshot = self.model.snapshot();
        snapshot.log_of(job).filter(|_| job.is_logged()).map_or(time, |log| snapshot.true_time(time, log))
    }

    fn submission(&self, job: &Job) -> Submission {
        let true_time = |time| self.true_time(job, time);
        let origin = |id: JobId, logged, submitted| Origin {
            id,
            submitted,
            logged,
            cluster_size: self.clusters.size(job, id.cluster),
            is_latest: self.clusters.is_latest(job, id.cluster),
        };
        let told = self.model.ad_of(job).and_then(|ad| ad.submitted);
        let own = origin(job.id, job.first_seen, told.or(job.saw_submit.then(|| true_time(job.first_seen))));
        let Some(of) = job.rerun_of() else { return Submission::Nearby(own) };
        let stamp = i64::try_from(of.stamp).unwrap_or_default();
        Submission::Rerun(Box::new(RerunOrigin { of, own, first: origin(of.id, stamp, Some(true_time(stamp))) }))
    }

    fn as_a_try(&self, job: &Job) -> Option<Try> {
        if !job.saw_submit || !is_plain(job, self.model) || !self.clusters.has_rivals(job) {
            return None;
        }
        Some(Try {
            submitted: job.first_seen,
            ended: job.has_ended().then_some(job.last_seen),
            state: job.state,
            is_rerun: job.rerun_of().is_some(),
            has_siblings: self.clusters.size(job, job.id.cluster) != Some(1),
            own_log: job.source.filter(|_| self.clusters.has_own_log(job)),
        })
    }
}

fn is_log_a_copy(job: &Job, snapshot: &Snapshot) -> bool {
    let Some(log) = snapshot.log_of(job) else { return false };
    log.last_event.is_some_and(|last| log.written() - snapshot.true_time(last, log) > COPY_SECONDS)
}

fn folders_with_submit_files(model: &Model, here: &Path) -> Vec<PathBuf> {
    let files = model.snapshot().files.iter().filter(|file| may_be_submit_file(file));
    let mut folders: Vec<&Path> = files.filter_map(|file| file.parent()).collect();
    folders.sort_unstable_by_key(|folder| (folder.components().count(), *folder));
    folders.dedup();
    let others = folders.into_iter().take(MAX_OTHER_FOLDERS).map(|folder| tidy(&here.join(folder)));
    [here.to_path_buf()].into_iter().chain(others.filter(|folder| folder != here)).collect()
}
