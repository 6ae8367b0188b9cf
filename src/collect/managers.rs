//! Reads what managers keep beside their logs: their locks, their records of runs, and the names of tasks.

use std::collections::BTreeMap;
use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::job::{Job, JobKey};
use crate::manager::snakemake::{CONSOLE_LOGS, Console, Stage};
use crate::manager::{self, Reader, RunState, Sign, TaskName, law};
use crate::model::{Candidate, Model, candidates};
use crate::os;
use crate::snapshot::{Interest, ManagedFacts, ManagedJob, ManagedRuns};

const MAX_RECORD_MIB: u64 = 256;
/// Of a manager's records, only this many of the latest are read.
const MAX_RECORDS: usize = 100;
/// How many files are opened to find a text, and how many stderr files to find their tasks' names.
const MAX_SIGN_FILES: usize = 50;
const MAX_STDERR_FILES: usize = 2000;
const START_BYTES: u64 = 16 << 10;
/// Snakemake reports a held job at each poll, which is at most three minutes after the last.
const LONGEST_SILENCE: i64 = 600;
/// The clocks of a schedd and of a file server can differ by this much.
const CLOCK_SLACK: i64 = 2;

type Consoles = FxHashMap<PathBuf, (u64, Arc<Console>)>;

/// All that one folder's reading needs. It owns its data, since a disk that hangs is left behind.
struct Reading {
    runs: ManagedRuns,
    is_confirmed: bool,
    now: i64,
    /// The job that was submitted last, and when.
    last_job: Option<(JobKey, i64)>,
    /// The jobs that have started, with whether they have ended.
    started: Vec<(JobKey, bool)>,
    consoles: Consoles,
}

/// Finds the jobs that managers submitted, and reads what those managers say of them.
pub(crate) fn read_managers(model: Model) -> Model {
    if model.job_ref_count() == 0 {
        return model;
    }
    let candidates = candidates(&model, &std::env::current_dir().unwrap_or_default());
    let mut facts = ManagedFacts { error: manager::load_error().cloned(), ..ManagedFacts::default() };
    let known = &model.snapshot().managed;
    if candidates.is_empty() && known.runs.is_empty() && facts.error == known.error {
        return model;
    }
    let jobs: FxHashMap<JobKey, &Job> = model.all_jobs().map(|job| (job.key(), job)).collect();
    let known_jobs: FxHashMap<&JobKey, &ManagedJob> = known.runs.iter().flat_map(|runs| &runs.jobs).collect();
    for Candidate { mut runs, is_confirmed } in candidates {
        for (key, job) in &mut runs.jobs {
            if let Some(known) = known_jobs.get(key) {
                job.name = std::mem::take(&mut job.name).or(known.name.clone());
                job.was_searched = known.was_searched;
            }
        }
        let members: Vec<&Job> = runs.jobs.keys().filter_map(|key| jobs.get(key).copied()).collect();
        // A folder that hangs tells nothing. Its jobs stay the manager's, so that they are not called a success.
        let unread = runs.clone();
        let reading = Reading::new(runs, is_confirmed, &members, &model);
        match os::in_time(&unread.folder, |_| reading.run()) {
            Some(Some((runs, consoles))) => {
                facts.runs.push(runs);
                facts.consoles.extend(consoles);
            }
            Some(None) => {}
            None => facts.runs.push(unread),
        }
    }
    model.updated(|snapshot| snapshot.managed = facts)
}

impl Reading {
    fn new(runs: ManagedRuns, is_confirmed: bool, jobs: &[&Job], model: &Model) -> Self {
        let snapshot = model.snapshot();
        let submitted = |job: &Job| snapshot.now - snapshot.age(job) as i64 - (job.last_seen - job.first_seen);
        let last_job = jobs.iter().max_by_key(|job| (job.first_seen, job.id)).map(|job| (job.key(), submitted(job)));
        let mut started: Vec<&Job> = jobs.iter().copied().filter(|job| job.attempts > 0).collect();
        started.sort_by_key(|job| (job.simply_succeeded(), std::cmp::Reverse(job.id)));
        let started = started.iter().map(|job| (job.key(), job.has_ended())).collect();
        Self { runs, is_confirmed, now: snapshot.now, last_job, started, consoles: snapshot.managed.consoles.clone() }
    }

    /// `None` if the jobs turn out to be no manager's.
    fn run(mut self) -> Option<(ManagedRuns, Consoles)> {
        let manager = self.runs.manager;
        if self.runs.folder.as_os_str().is_empty() {
            return Some((self.runs, Consoles::default()));
        }
        if !self.is_confirmed {
            find_sign(&self.runs.folder, manager.beside.as_ref()?)?;
        }
        if let Some(home) = &manager.home
            && let Some(folder) = self.runs.folder.ancestors().find(|folder| folder.join(home).is_dir())
        {
            self.runs.folder = folder.into();
        }
        // The lock is read first. If the run ends in between, its record then says how.
        let is_locked = manager.running.as_ref().is_some_and(|locks| !files(&self.runs.folder, locks).is_empty());
        match manager.reader {
            Some(Reader::Snakemake) => self.read_snakemake(is_locked),
            Some(Reader::Law) => self.read_law(),
            None => self.read_signs(is_locked),
        }
        if is_locked {
            self.runs.state = RunState::Running;
        }
        self.name_by_stderr();
        Some((self.runs, self.consoles))
    }

    /// A record that is older than the last job is about an earlier run.
    fn is_current(&self, written: i64) -> bool {
        self.last_job.as_ref().is_none_or(|&(_, submitted)| written + CLOCK_SLACK >= submitted)
    }

    fn read_signs(&mut self, is_locked: bool) {
        let finished = self.runs.manager.finished.as_ref().and_then(|sign| find_sign(&self.runs.folder, sign));
        if is_locked {
            self.runs.jobs.values_mut().for_each(|job| job.interest = Interest::Waits);
        } else if finished.is_some_and(|written| self.is_current(written)) {
            self.runs.state = RunState::Finished;
        }
    }

    fn read_snakemake(&mut self, is_locked: bool) {
        let mut by_cluster: FxHashMap<i32, JobKey> =
            self.runs.jobs.keys().map(|key| (key.id.cluster, key.clone())).collect();
        let mut is_latest = true;
        for path in files(&self.runs.folder, CONSOLE_LOGS).into_iter().rev().take(MAX_RECORDS) {
            let Some((console, written)) = self.console(&path) else {
                // It may be the latest run's, and then no older one can speak for it.
                is_latest = false;
                continue;
            };
            let is_fresh = self.now - written < LONGEST_SILENCE;
            if console.stage == Stage::Starting && !(is_fresh && console.is_planning) {
                continue;
            }
            for (cluster, told) in &console.jobs {
                let Some(job) = by_cluster.remove(cluster).and_then(|key| self.runs.jobs.get_mut(&key)) else {
                    continue;
                };
                job.name = told.name.clone().or(std::mem::take(&mut job.name));
                job.is_of_an_earlier_run = !is_latest;
                if told.is_given_up || console.has_ended() {
                    job.interest = Interest::GaveUp;
                } else if is_latest && is_locked && is_fresh {
                    job.interest = Interest::Waits;
                }
            }
            let has_last_job =
                self.last_job.as_ref().is_some_and(|(key, _)| console.jobs.contains_key(&key.id.cluster));
            if is_latest && (has_last_job || self.is_current(written)) {
                self.runs.state = state_of(&console, path.strip_prefix(&self.runs.folder).unwrap_or(&path));
                self.runs.written = Some(written);
            }
            is_latest = false;
            if by_cluster.is_empty() {
                break;
            }
        }
    }

    /// With the time at which it was last written.
    fn console(&mut self, path: &Path) -> Option<(Arc<Console>, i64)> {
        let file = os::open_without_waiting(path).ok()?;
        let metadata = file.metadata().ok()?;
        if self.consoles.get(path).is_none_or(|(size, _)| *size != metadata.len()) {
            let console = Console::parse(&os::read_text(file, MAX_RECORD_MIB).ok()?);
            self.consoles.insert(path.into(), (metadata.len(), Arc::new(console)));
        }
        Some((self.consoles.get(path)?.1.clone(), metadata.mtime()))
    }

    fn read_law(&mut self) {
        let mut tasks = BTreeMap::new();
        let mut records = by_time(files(&self.runs.folder, law::JOB_FILES));
        records.truncate(MAX_RECORDS);
        for (path, _) in records.iter().rev() {
            let text = os::open_without_waiting(path).and_then(|file| os::read_text(file, MAX_RECORD_MIB));
            let Some(listed) = text.ok().and_then(|text| law::tasks(&text)) else { return };
            tasks.extend(listed);
        }
        let Some((path, written)) = records.first().filter(|(_, written)| self.is_current(*written)) else { return };
        self.runs.written = Some(*written);
        let is_listed = |job: &ManagedJob| job.name.task.as_ref().is_some_and(|task| tasks.contains_key(task));
        if tasks.values().any(|&status| status == law::Status::Unfinished) || !self.runs.jobs.values().all(is_listed) {
            return;
        }
        self.runs.jobs.values_mut().for_each(|job| job.interest = Interest::GaveUp);
        let file = path.strip_prefix(&self.runs.folder).unwrap_or(path).display();
        self.runs.state = match tasks.iter().find(|(_, status)| **status == law::Status::Failed) {
            Some((task, _)) => RunState::Stopped { evidence: format!("{file}: task \"{task}\" failed") },
            None => RunState::Finished,
        };
    }

    /// Names the tasks that nothing else has named, by the path and the first lines of each job's stderr.
    fn name_by_stderr(&mut self) {
        let manager = self.runs.manager;
        let mut listings: FxHashMap<PathBuf, FxHashMap<i32, TaskName>> = FxHashMap::default();
        let mut opened = 0;
        for (key, has_ended) in &self.started {
            let Some(job) = self.runs.jobs.get_mut(key).filter(|job| !job.was_searched) else { continue };
            let Some(log) = job.log.clone() else { continue };
            job.was_searched = *has_ended;
            if manager.names.stderr.is_some() && manager.stderr.path(&log, key.id, &job.name).is_none() {
                let folder = log.parent().unwrap_or(&log);
                let listing = listings.entry(folder.into()).or_insert_with(|| {
                    let paths = manager.stderr.glob().map(|glob| files(folder, &glob)).unwrap_or_default();
                    let names =
                        paths.iter().map(|it| TaskName::find(manager.names.stderr.as_ref(), &it.to_string_lossy()));
                    names.filter_map(|name| Some((name.cluster?, name))).collect()
                });
                job.name = std::mem::take(&mut job.name).or(listing.remove(&key.id.cluster).unwrap_or_default());
            }
            if job.name.task.is_none() && manager.names.arguments.is_some() && opened < MAX_STDERR_FILES {
                opened += 1;
                let start = manager.stderr.path(&log, key.id, &job.name).and_then(|path| start_of(&path));
                let name = TaskName::find(manager.names.arguments.as_ref(), &start.unwrap_or_default());
                job.name = std::mem::take(&mut job.name).or(name);
            }
        }
    }
}

fn state_of(console: &Console, path: &Path) -> RunState {
    let evidence = || match &console.error {
        Some((line, error)) => format!("{}:{line}: {error}", path.display()),
        None => format!("{} ends with steps that are not done", path.display()),
    };
    match console.stage {
        Stage::Starting => RunState::Running,
        // Only a lock shows that it has not been killed.
        Stage::Running => RunState::Unknown,
        Stage::Finished => RunState::Finished,
        Stage::Stopped => RunState::Stopped { evidence: evidence() },
    }
}

/// In the order of their names.
fn files(folder: &Path, pattern: &str) -> Vec<PathBuf> {
    let pattern = format!("{}/{pattern}", glob::Pattern::escape(&folder.to_string_lossy()));
    glob::glob(&pattern).into_iter().flatten().flatten().inspect(|_| os::note_progress()).collect()
}

/// Each file with the time at which it was last written, latest first.
fn by_time(files: Vec<PathBuf>) -> Vec<(PathBuf, i64)> {
    let with_time = |path: PathBuf| {
        os::note_progress();
        let written = path.metadata().ok()?.mtime();
        Some((path, written))
    };
    let mut files: Vec<_> = files.into_iter().filter_map(with_time).collect();
    files.sort_by_key(|&(_, written)| std::cmp::Reverse(written));
    files
}

/// When the latest file that is such a sign was written.
fn find_sign(folder: &Path, sign: &Sign) -> Option<i64> {
    let has_text =
        |path: &Path| sign.has.as_ref().is_none_or(|text| start_of(path).is_some_and(|it| it.contains(text)));
    let mut files = by_time(files(folder, &sign.file)).into_iter().take(MAX_SIGN_FILES);
    files.find(|(path, _)| has_text(path)).map(|(_, written)| written)
}

fn start_of(path: &Path) -> Option<String> {
    os::read_text(os::open_without_waiting(path).ok()?.take(START_BYTES), 1).ok()
}
