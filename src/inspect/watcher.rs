//! An inspection that is kept up to date. It equals a fresh read, but does not forget the jobs of a log that goes.

use std::mem;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;

use super::inspection::{Inspection, owned};
use super::read_options::ReadOptions;
use crate::collect::{
    self, AskQueue, DagCollector, DiskRequests, FileRequests, LiveLogs, MapLogs, Options, PeekRequests, Question,
    Resolved, SkippedLogs, Start, map_logs,
};
use crate::diagnose;
use crate::event::time;
use crate::htmap;
use crate::job::JobKey;
use crate::model::{Model, Progress};
use crate::os::TimedTask;
use crate::results::longest_running;
use crate::snapshot::{DiskFacts, JobFiles, Peek, QueueFacts, Snapshot};
use crate::source::{Error, Follower, News, Problem};

const QUEUE_INTERVAL: Duration = Duration::from_secs(60);
/// How often the disks are looked at while the logs change, and while they don't.
const BUSY_LOOK_INTERVAL: Duration = Duration::from_secs(3);
const QUIET_LOOK_INTERVAL: Duration = Duration::from_secs(15);
/// With very many jobs the looks are further apart: by these multiples of what it took to prepare the last one.
const BUSY_LOOK_COSTS: u32 = 30;
const QUIET_LOOK_COSTS: u32 = 300;
const LONGEST_LOOK_INTERVAL: Duration = Duration::from_secs(120);
const MOST_PEEKED: usize = 3;
const TASK_CHECK: Duration = Duration::from_millis(50);

/// Follows logs and folders as they grow. Only new bytes are read, unless a log is written anew.
pub struct Watcher {
    options: Options,
    /// `None` where only the queue is watched.
    dags: Option<DagCollector>,
    /// It follows the paths, with each DAG's logs in its place.
    follower: Follower,
    logs: LiveLogs,
    skipped_logs: SkippedLogs,
    inspection: Inspection,
    question: Repeated<QueueFacts>,
    look: Repeated<(Option<JobFiles>, DiskFacts)>,
    peek: Repeated<FxHashMap<JobKey, Peek>>,
    cost_of_update: Duration,
    cost_of_look: Duration,
}

/// Work that is done in the background from time to time.
struct Repeated<T> {
    task: Option<TimedTask<T>>,
    started: Option<Instant>,
    /// Whether the logs have changed since it was last started.
    is_outdated: bool,
}

impl<T: Send + 'static> Repeated<T> {
    fn new() -> Self {
        Self { task: None, started: None, is_outdated: true }
    }

    fn is_due(&self, interval: Duration) -> bool {
        self.task.is_none() && self.started.is_none_or(|started| started.elapsed() >= interval)
    }

    fn start(&mut self, work: impl FnOnce() -> T + Send + 'static) {
        *self = Self { task: Some(TimedTask::start(work)), started: Some(Instant::now()), is_outdated: false };
    }

    fn take_result(&mut self) -> Option<T> {
        let result = self.task.as_ref()?.wait(Duration::ZERO)?;
        self.task = None;
        Some(result)
    }
}

#[derive(Clone, Copy)]
enum Reach {
    /// The logs that are due, waiting this long for one.
    Due(Duration),
    Everything,
}

impl Watcher {
    /// Nothing is read until the first [`poll`](Self::poll). A log need not exist yet.
    pub fn new(paths: &[impl AsRef<Path>], ask: AskQueue) -> Self {
        Self::with_options(paths, &ReadOptions::default().ask(ask))
    }

    /// The same, with every option.
    pub fn with_options(paths: &[impl AsRef<Path>], options: &ReadOptions) -> Self {
        Self::with(&owned(paths), options.0.clone())
    }

    /// Follows the maps that [`Inspection::read_maps`] would read now. It fails if a tag matches none.
    pub fn of_maps(tags: &[impl AsRef<str>], options: &ReadOptions) -> Result<Self, Error> {
        let MapLogs { logs, errors } = map_logs(tags)?;
        match errors.into_iter().next() {
            Some(error) => Err(error),
            // No path would mean the current folder.
            None if logs.is_empty() => Err(Error::new(Path::new("HTMAP_DIR"), Problem::Other("it has no map".into()))),
            None => Ok(Self::with_options(&logs, options)),
        }
    }

    pub(crate) fn with(paths: &[PathBuf], options: Options) -> Self {
        let options = options.for_paths(paths);
        let logs = LiveLogs::new(&options);
        let mut snapshot = logs.empty_snapshot();
        let mut dags =
            Start::of(&Resolved::of(paths, true).or(paths), &options).paths.as_deref().map(DagCollector::new);
        let paths = dags.as_mut().and_then(|dags| dags.read_named(&mut snapshot.dags));
        let model = Model::of(snapshot, options.selection.clone());
        Self {
            dags,
            follower: Follower::new(paths, htmap::logs, &options.control),
            inspection: Inspection { model, scope: options.scope },
            skipped_logs: SkippedLogs::default(),
            question: Repeated::new(),
            look: Repeated::new(),
            peek: Repeated::new(),
            cost_of_update: Duration::ZERO,
            cost_of_look: Duration::ZERO,
            options,
            logs,
        }
    }

    /// Waits up to `timeout` for news, and says whether the inspection may have changed.
    ///
    /// The schedd is asked in the background, at most once a minute. The work is pending until it has
    /// answered, and is not called done before every folder has been looked through once more.
    pub fn poll(&mut self, timeout: Duration) -> bool {
        let is_busy = self.question.task.is_some() || self.look.task.is_some();
        let is_first = self.look.started.is_none();
        let timeout = if is_busy || is_first { timeout.min(TASK_CHECK) } else { timeout };
        let has_read = self.read_logs(Reach::Due(timeout));
        let has_answer = self.take_answer();
        if (has_read || has_answer) && !is_first && self.inspection.progress() != Progress::Pending {
            self.read_logs(Reach::Everything);
        }
        let has_looked = self.take_look() | self.take_peek();
        self.start_tasks(has_read);
        has_read || has_answer || has_looked
    }

    /// The jobs and findings as of the last poll.
    pub fn inspection(&self) -> &Inspection {
        &self.inspection
    }

    /// Stops following, and keeps what was found.
    pub fn into_inspection(self) -> Inspection {
        self.inspection
    }

    /// Whether no more news can come, since the inputs are streams or packed files, and have been read.
    pub fn is_exhausted(&self) -> bool {
        self.follower.is_exhausted()
            && self.options.users.is_none()
            && self.inspection.model.snapshot().dags.files.iter().all(|dag| dag.run.is_none())
            && self.question.task.is_none()
    }

    pub(super) fn is_stopped(&self) -> bool {
        self.options.control.is_stopped()
    }

    pub(super) fn cost_of_update(&self) -> Duration {
        self.cost_of_update
    }

    /// Before a last verdict: puts the question that the latest events call for, and reads the jobs' files.
    pub(super) fn confirm(&mut self) {
        if self.question.is_outdated && self.question.task.is_none() {
            self.ask();
        }
        if self.question.task.is_none() {
            self.read_files();
            self.read_logs(Reach::Everything);
        }
    }

    /// Reads the jobs' files and disks now, and not in the background.
    pub(super) fn read_files(&mut self) {
        // Its result would be older than this one.
        self.look.task = None;
        self.replace_model(collect::add_files_and_disks);
    }

    fn replace_model(&mut self, change: impl FnOnce(Model, &Options) -> Model) {
        self.inspection.model = change(mem::take(&mut self.inspection.model), &self.options);
    }

    fn update(&mut self, change: impl FnOnce(&mut Snapshot)) {
        self.replace_model(|model, _| {
            let model = model.updated(|snapshot| {
                snapshot.now = time::now();
                change(snapshot);
            });
            collect::with_workflow_files(model)
        });
    }

    /// Says whether there was news.
    fn read_logs(&mut self, reach: Reach) -> bool {
        let has_events = self.read_events(reach);
        self.read_dags(has_events || matches!(reach, Reach::Everything)) || has_events
    }

    fn read_dags(&mut self, is_urgent: bool) -> bool {
        let Some(dags) = self.dags.as_mut() else { return false };
        if !dags.has_news(is_urgent, &self.follower.found.files) {
            return false;
        }
        let mut snapshot = mem::take(&mut self.inspection.model).into_parts().0;
        dags.refresh(&mut snapshot.dags);
        let paths = dags.read_named(&mut snapshot.dags);
        if paths.as_deref() != self.follower.paths() {
            self.follower.set_paths(paths, &mut |news| self.logs.add(&mut snapshot, news));
        }
        self.derive_model(snapshot);
        true
    }

    fn derive_model(&mut self, mut snapshot: Snapshot) {
        let started = Instant::now();
        let has_new_files = snapshot.files != self.follower.found.files;
        let mut has_forgotten = self.logs.finish_update(&mut snapshot, &self.follower);
        let skipped = if has_new_files { self.skipped_logs.find_new(&snapshot) } else { Vec::new() };
        if !skipped.is_empty() {
            self.follower.trust(&skipped, &mut |news| self.logs.add(&mut snapshot, news));
            has_forgotten |= self.logs.finish_update(&mut snapshot, &self.follower);
        }
        if has_forgotten {
            // Their results would be about jobs that are gone.
            self.question.task = None;
            self.look.task = None;
        }
        if let Some(dags) = &mut self.dags {
            dags.read_found(&mut snapshot);
        }
        snapshot.now = time::now();
        let selection = &mut self.options.selection;
        if let Some((seconds, window)) = selection.window.zip(snapshot.ledger.window.as_mut()) {
            window.since = snapshot.now.saturating_sub(seconds);
            selection.since = Some(window.since);
        }
        let model = Model::of(snapshot, self.options.selection.clone());
        self.inspection.model = collect::with_workflow_files(model);
        self.cost_of_update = started.elapsed();
        (self.question.is_outdated, self.look.is_outdated) = (true, true);
    }

    fn read_events(&mut self, reach: Reach) -> bool {
        // The model gives up its snapshot only if there is something to add.
        let mut take_snapshot = || mem::take(&mut self.inspection.model).into_parts().0;
        let mut snapshot = None;
        let mut on_news = |news: News<'_>| self.logs.add(snapshot.get_or_insert_with(&mut take_snapshot), news);
        let has_news = match reach {
            Reach::Due(timeout) => self.follower.poll(timeout, &mut on_news),
            Reach::Everything => self.follower.poll_all(&mut on_news),
        };
        if has_news {
            let snapshot = snapshot.unwrap_or_else(take_snapshot);
            self.derive_model(snapshot);
        }
        has_news
    }

    fn ask(&mut self) {
        if let Some(question) = Question::of(&self.inspection.model, &self.options) {
            self.question.start(|| question.ask());
            self.update(|snapshot| snapshot.queue.is_question_open = true);
        }
    }

    fn take_answer(&mut self) -> bool {
        let Some(answer) = self.question.take_result() else { return false };
        self.update(|snapshot| snapshot.queue.update(answer));
        self.look.is_outdated = true;
        true
    }

    /// Starts to read the end of the output of the jobs that have run longest.
    pub(crate) fn peek(&mut self, asks_the_hosts: bool) {
        let model = &self.inspection.model;
        let mut jobs = longest_running(model);
        jobs.truncate(MOST_PEEKED);
        let requests = PeekRequests::of(model, &jobs, asks_the_hosts && self.options.ask != AskQueue::Never);
        self.peek.start(|| requests.run());
    }

    fn take_peek(&mut self) -> bool {
        let Some(peeks) = self.peek.take_result() else { return false };
        self.replace_model(|model, _| model.with_peeks(peeks));
        true
    }

    /// This also moves the clock on, since some findings come with time alone.
    fn take_look(&mut self) -> bool {
        let Some((files, disk)) = self.look.take_result() else { return false };
        self.update(|snapshot| (snapshot.job_files, snapshot.disk) = (files.unwrap_or_default(), disk));
        true
    }

    fn start_tasks(&mut self, has_read: bool) {
        let interval = match self.look.is_outdated {
            true => (self.cost_of_look * BUSY_LOOK_COSTS).clamp(BUSY_LOOK_INTERVAL, LONGEST_LOOK_INTERVAL),
            false => (self.cost_of_look * QUIET_LOOK_COSTS).clamp(QUIET_LOOK_INTERVAL, LONGEST_LOOK_INTERVAL),
        };
        let is_time_to_look = self.look.is_due(interval);
        if (has_read || is_time_to_look) && self.question.is_due(QUEUE_INTERVAL) {
            self.ask();
        }
        if is_time_to_look {
            let (started, model) = (Instant::now(), &self.inspection.model);
            let needs = diagnose::needs(model, self.options.scope);
            let (files, disk) = (
                FileRequests::of(model, &needs, &self.options).map(FileRequests::into_owned),
                DiskRequests::of(model, &needs, self.options.ask),
            );
            self.cost_of_look = started.elapsed();
            self.look.start(|| (files.map(FileRequests::run), disk.run()));
        }
    }
}
