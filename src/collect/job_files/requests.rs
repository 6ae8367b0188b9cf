//! Chooses the jobs whose files are read.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::FileRequests;
use super::lookup::{Need, Request, Submission};
use super::nodes::NodeDescription;
use super::paths::tidy;
use super::submit_files::may_be_submit_file;
use crate::collect::options::Options;
use crate::diagnose::Needs;
use crate::job::{FactoryState, Job, JobRef, Name, State};
use crate::model::{Dag, Model};
use crate::submit::Launch;

/// Of the folders that are not above a log, how many are tried for its submit file.
const MAX_OTHER_FOLDERS: usize = 32;

impl<'m> FileRequests<'m> {
    /// `None` if no file is wanted.
    pub fn of(model: &'m Model, wanted: &Needs, options: &Options) -> Option<Self> {
        // By `JobRef`.
        let mut needs: Vec<Option<Need>> = vec![None; model.job_ref_count()];
        let note_need = |job: &Job| needs[job.this.index()] = need_of(job, model, options);
        if options.commands {
            model.all_jobs().for_each(note_need);
        } else {
            model.notable_jobs().for_each(note_need);
        }
        for job in &wanted.stderr {
            needs[job.index()] = Some(Need::Stderr);
        }
        if options.programs {
            let mut seen = FxHashSet::default();
            for job in model.users_jobs().filter(|job| seen.insert((job.schedd.as_deref(), job.id.cluster))) {
                needs[job.this.index()].get_or_insert(Need::Command);
            }
        }
        if needs.iter().all(Option::is_none) {
            return None;
        }
        let (clusters, here) = (clusters(model), std::env::current_dir().unwrap_or_default());
        let jobs = requests(listed(&needs).collect(), model, &clusters, &here);
        let (folders, folder) = (folders_with_submit_files(model, &here), here.clone());
        let other_writers = Box::new(move || {
            add_other_writers(&mut needs, model, &clusters);
            let writers = listed(&needs).filter(|&(_, need)| need == Need::StderrPath);
            requests(writers.collect(), model, &clusters, &folder)
        });
        Some(Self { jobs, other_writers, folders, here })
    }
}

fn requests(needs: Vec<(JobRef, Need)>, model: &Model, clusters: &Clusters<'_>, here: &Path) -> Vec<Request> {
    let mut logs = FxHashMap::<&OsStr, Arc<Path>>::default();
    let mut requests = Vec::with_capacity(needs.len());
    for (job, need) in needs {
        let job = model.job(job);
        let shared = |log| logs.entry(Path::as_os_str(log)).or_insert_with(|| tidy(&here.join(log)).into()).clone();
        let log = log_of(job, model).map(shared);
        requests.push(request(job, need, log, model, clusters, here));
    }
    requests
}

fn listed(needs: &[Option<Need>]) -> impl Iterator<Item = (JobRef, Need)> {
    needs.iter().enumerate().filter_map(|(index, need)| Some((JobRef::new(index), (*need)?)))
}

fn need_of(job: &Job, model: &Model, options: &Options) -> Option<Need> {
    // Its submit file can call another exit code a success, so the state that the log gives is what counts here.
    let has_failed = job.state == State::Failed || job.exit.is_some_and(|exit| !exit.is_success());
    if !has_failed && !options.commands {
        return None;
    }
    let is_chosen = model.selection().has_job(job) || model.place_of(job).and_then(|it| it.1)?.is_selected;
    let is_shown = options.timeline.is_some();
    let has_stderr =
        has_failed || (job.attempts > 0 && (is_shown || matches!(job.state, State::Held | State::Removed)));
    if !is_chosen {
        None
    } else if options.commands || options.errors {
        Some(if has_stderr { Need::Stderr } else { Need::Command })
    } else if model.is_history(job) && job.state == State::Failed {
        None
    } else {
        Some(Need::Command)
    }
}

#[derive(Default)]
struct Cluster {
    /// One more than its highest proc.
    size: u64,
    is_growing: bool,
    /// Of its jobs that have run, the last to be heard of.
    last: Option<(i64, JobRef)>,
}

type Clusters<'m> = FxHashMap<(Option<&'m str>, i32), Cluster>;

fn clusters(model: &Model) -> Clusters<'_> {
    let mut clusters = Clusters::default();
    let mut jobs = model.all_jobs().peekable();
    while let Some(&first) = jobs.peek() {
        let cluster = clusters.entry((first.schedd.as_deref(), first.id.cluster)).or_default();
        while let Some(job) = jobs.next_if(|job| job.id.cluster == first.id.cluster && job.schedd == first.schedd) {
            cluster.size = cluster.size.max(u64::from(job.id.proc.unsigned_abs()) + 1);
            cluster.last = cluster.last.max(wrote_at(job).map(|time| (time, job.this)));
        }
    }
    for factory in model.snapshot().ledger.factories() {
        let cluster = clusters.entry((factory.schedd.as_deref(), factory.cluster)).or_default();
        cluster.is_growing = !matches!(factory.state, FactoryState::Complete { .. });
    }
    clusters
}

/// A job that is still running has not sent its stderr back yet.
fn wrote_at(job: &Job) -> Option<i64> {
    let has_sent = job.exit.is_some() || (job.attempts > 0 && job.state == State::Held);
    has_sent.then_some(job.last_seen)
}

/// Adds the jobs that are likely to share a stderr with one that is read: the last of its cluster, the same proc of
/// another run of its submit file, and reruns.
fn add_other_writers(needs: &mut [Option<Need>], model: &Model, clusters: &Clusters<'_>) {
    if needs.iter().all(Option::is_some) {
        return;
    }
    let read: Vec<&Job> =
        listed(needs).filter(|&(_, need)| need == Need::Stderr).map(|(it, _)| model.job(it)).collect();
    for job in &read {
        if let Some((_, last)) = clusters.get(&(job.schedd.as_deref(), job.id.cluster)).and_then(|it| it.last) {
            needs[last.index()].get_or_insert(Need::StderrPath);
        }
    }
    if clusters.len() == 1 || read.is_empty() {
        return;
    }
    let mut works = Works::default();
    let mut writers: FxHashMap<Work, Writers> = FxHashMap::default();
    for job in &read {
        if let Some(work) = works.of(job, model) {
            writers.entry(work).or_default().read.push(wrote_at(job).unwrap_or(i64::MIN));
        }
    }
    for writers in writers.values_mut() {
        writers.read.sort_unstable();
        writers.next = vec![None; writers.read.len()];
    }
    for job in model.all_jobs() {
        if let Some(time) = wrote_at(job)
            && let Some(writers) = works.of(job, model).and_then(|work| writers.get_mut(&work))
            && needs[job.this.index()] != Some(Need::Stderr)
        {
            writers.note(time, job.this);
        }
    }
    for Writers { next, last, .. } in writers.into_values() {
        for (_, job) in next.into_iter().chain([last]).flatten() {
            needs[job.index()].get_or_insert(Need::StderrPath);
        }
    }
}

/// The jobs that did one piece of work. A log can have thousands, so only those most likely to have overwritten a
/// file that is read are kept: the next after each such job, and the last.
#[derive(Default)]
struct Writers {
    /// When the jobs that are read wrote, in order.
    read: Vec<i64>,
    next: Vec<Option<(i64, JobRef)>>,
    last: Option<(i64, JobRef)>,
}

impl Writers {
    fn note(&mut self, time: i64, job: JobRef) {
        let Some(before) = self.read.partition_point(|&read| read <= time).checked_sub(1) else { return };
        let writer = (time, job);
        self.next[before] = Some(self.next[before].map_or(writer, |next| next.min(writer)));
        self.last = self.last.max(Some(writer));
    }
}

/// The same proc or node in another run of a submit file is the same work.
#[derive(PartialEq, Eq, Hash)]
struct Work {
    /// A number for its log's path, less the cluster's number in that.
    log: usize,
    proc: i32,
    node: Option<Name>,
}

#[derive(Default)]
struct Works {
    by_path: FxHashMap<String, usize>,
    by_log_and_cluster: FxHashMap<(u32, i32), usize>,
}

impl Works {
    fn of(&mut self, job: &Job, model: &Model) -> Option<Work> {
        let id = job.rerun_of().map_or(job.id, |of| of.id);
        let log = model.snapshot().log_of(job)?;
        let number = self.by_log_and_cluster.entry((log.source, id.cluster)).or_insert_with(|| {
            let unused = self.by_path.len();
            *self.by_path.entry(log.name().replace(&id.cluster.to_string(), "")).or_insert(unused)
        });
        Some(Work { log: *number, proc: id.proc, node: job.node.clone() })
    }
}

fn request(
    job: &Job,
    need: Need,
    log: Option<Arc<Path>>,
    model: &Model,
    clusters: &Clusters<'_>,
    here: &Path,
) -> Request {
    let size_of =
        |cluster| clusters.get(&(job.schedd.as_deref(), cluster)).filter(|it| !it.is_growing).map(|it| it.size);
    let ad = model.ad_of(job);
    let told = [job.launch(), ad.map(|ad| &ad.launch)].into_iter().flatten().cloned();
    let mut told = told.reduce(Launch::or).filter(|launch| *launch != Launch::default());
    let mut submission = match job.rerun_of() {
        Some(of) => Submission::Rerun { of, cluster_size: size_of(of.id.cluster) },
        None => Submission::Nearby { cluster_size: size_of(job.id.cluster) },
    };
    if let Some((files, node)) = Dag::node_of(model, job) {
        submission = Submission::Node(Box::new(NodeDescription::of(files, node, here)));
    }
    if let Some(map) = model.map_of(job.source) {
        let stderr = model.component_of(job).map(|component| here.join(map.map.stderr(component)));
        (told, submission) = (Some(Launch { stderr, ..Launch::default() }), Submission::None);
    }
    Request { key: job.key(), need, log, told: told.map(Box::new), submission, wrote_at: wrote_at(job) }
}

fn log_of<'m>(job: &Job, model: &'m Model) -> Option<&'m Path> {
    let read = model.snapshot().log_of(job).filter(|log| !log.is_stdin()).map(|log| &log.path);
    read.or_else(|| model.ad_of(job)?.logs.first()).map(PathBuf::as_path)
}

fn folders_with_submit_files(model: &Model, here: &Path) -> Vec<PathBuf> {
    let files = model.snapshot().files.iter().filter(|file| may_be_submit_file(file));
    let mut folders: Vec<&Path> = files.filter_map(|file| file.parent()).collect();
    folders.sort_unstable_by_key(|folder| (folder.components().count(), *folder));
    folders.dedup();
    let others = folders.into_iter().take(MAX_OTHER_FOLDERS).map(|folder| tidy(&here.join(folder)));
    [here.to_path_buf()].into_iter().chain(others.filter(|folder| folder != here)).collect()
}
