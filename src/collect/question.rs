//! When to ask the schedd, and what.

mod matching;

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use rustc_hash::{FxHashMap, FxHashSet};

use super::options::{AskQueue, Options};
use crate::diagnose::Scope;
use crate::diagnose::storage::is_any_log_stopped;
use crate::event::JobId;
use crate::htmap::Settings;
use crate::job::{Job, JobAd, Origin, State};
use crate::model::{Kind, Model};
use crate::os::command::Failure;
use crate::os::{self, TimedTask};
use crate::results::jobs_to_rerun;
use crate::schedd::{Config, MAX_LISTED, Query, is_addressable, is_default_elsewhere, is_this_host};
use crate::snapshot::{JobFacts, QueueFacts, QueuedJob};
use crate::source::Log;
use crate::storage::real_path;

/// A job with no event for this long may have changed with no word in its log.
const QUIET_SECONDS: u64 = 300;
/// A global log that was written this lately is taken for this schedd's own.
const LIVE_SECONDS: i64 = 600;
/// A job's submit event is written within this of its `QDate`.
const SUBMIT_SECONDS: u64 = 120;
const MAX_SCHEDDS: usize = 8;
const MAX_HISTORY: usize = 10_000;
/// For the queue, the history, and the symlinks in their answers.
const TIME_LIMIT: Duration = Duration::from_secs(18);

type Answer = Result<Vec<JobAd>, Failure>;

/// All that is to be asked. It owns its data, so that it can be asked in the background.
#[derive(Debug, Default)]
pub(crate) struct Question {
    /// By schedd, with `None` for the default one.
    parts: BTreeMap<Option<String>, Part>,
    /// Each log with its source.
    logs: Vec<(PathBuf, u32)>,
    now: i64,
    is_forced: bool,
    /// Whether the pool is asked about idle jobs too.
    wants_matches: bool,
}

/// What one schedd is asked.
#[derive(Debug, Default)]
struct Part {
    query: Query,
    /// The jobs to look for in the history if the queue lacks them, each with its last change in the log.
    wanted: FxHashMap<JobId, Option<Origin>>,
    /// Whether the history is asked by the names of logs too, since they may lack whole jobs.
    has_lacking_log: bool,
    /// The users' jobs that have left the queue since then are wanted too.
    ended_since: Option<i64>,
    /// The jobs of a global log, which no ad names: each with that log, and its time of submission if the log has that.
    in_global_log: FxHashMap<JobId, (u32, Option<i64>)>,
    /// The queue's answer, if it is in hand already.
    queue: Option<Answer>,
}

fn is_lacking(log: &Log, now: i64) -> bool {
    !log.is_stdin() && (log.is_missing() || log.is_empty() || log.cut_at(now).is_some() || log.lacks_its_start)
}

/// Whether the queue may know better than the logs, or know what a fix needs.
fn is_needed(model: &Model) -> bool {
    let snapshot = model.snapshot();
    let has_failed_write = |job: &&Job| job.trouble().is_some_and(|trouble| trouble.write_failure.is_some());
    let with_failed_write: FxHashSet<u32> =
        model.jobs().filter(has_failed_write).filter_map(|job| job.source).collect();
    let is_doubtful = |job: &Job| {
        job.never_started()
            || (job.state == State::Held && model.ad_of(job).is_none())
            || job.logged_state().is_some()
            || job.source.is_some_and(|source| with_failed_write.contains(&source))
            || snapshot.age(job) >= QUIET_SECONDS
            || snapshot.log_of(job).is_none_or(|log| log.may_lack_events)
    };
    snapshot.logs.iter().any(|log| is_lacking(log, snapshot.now))
        || is_any_log_stopped(snapshot)
        || unowned_jobs(model).next().is_some()
        || model.workflows().any(|workflow| !workflow.is_total_known && !workflow.is_dag())
        || model.current_jobs().any(|job| !job.has_ended() && is_doubtful(job))
}

/// The jobs in the queue that `--user` can't judge until their ads name an owner.
fn unowned_jobs(model: &Model) -> impl Iterator<Item = &Job> {
    let jobs = (!model.selection().owners.is_empty()).then(|| model.notable_jobs()).into_iter().flatten();
    jobs.filter(|job| !job.has_ended() && model.owner_of(job).is_none())
}

/// Whether it has no ad, and the schedd has not been asked since it ended.
fn is_unasked(job: &Job, model: &Model) -> bool {
    let snapshot = model.snapshot();
    let ended = snapshot.now - snapshot.age(job) as i64;
    model.ad_of(job).is_none() && snapshot.queue.asked_at.is_none_or(|asked| ended > asked)
}

/// The failed jobs whose files leave a doubt, and that the schedd has not been asked about.
fn failures_in_doubt(model: &Model) -> Vec<&Job> {
    let snapshot = model.snapshot();
    let failed = model.notable_jobs().filter(|job| job.state == State::Failed && model.is_current(job));
    let unasked = failed.filter(|job| is_unasked(job, model) && !model.is_manager(job));
    unasked.filter(|job| snapshot.job_files.of(job).is_some_and(JobFacts::leaves_a_doubt)).collect()
}

fn can_ask_again(model: &Model, options: &Options) -> bool {
    options.ask != AskQueue::Never && model.snapshot().queue.failures.is_empty() && os::is_on_path("condor_q")
}

impl Question {
    pub fn of(model: &Model, options: &Options) -> Option<Self> {
        let is_forced = options.ask == AskQueue::Always || options.users.is_some();
        // Only its ad has a running job's requests and limits.
        let shows_a_running_job =
            || options.timeline.is_some() && model.current_jobs().any(|job| job.state == State::Running);
        let may_ask = options.ask != AskQueue::Never && os::is_on_path("condor_q");
        if !(is_forced || (may_ask && (is_needed(model) || shows_a_running_job()))) {
            return None;
        }
        let mut question = Self { is_forced, wants_matches: options.scope == Scope::All, ..Self::empty(model) };
        if let Some(users) = &options.users {
            let part = question.part(None);
            part.query.users = Some(users.clone());
            part.ended_since = options.selection.since.filter(|_| model.snapshot().queue.asked_at.is_none());
        }
        question.add_jobs(model);
        question.add_logs(model);
        (!question.parts.is_empty()).then_some(question)
    }

    /// Once the files have been read: which jobs have the batch name that the user gave?
    pub(super) fn for_batch_names(model: &Model, options: &Options) -> Option<Self> {
        if model.unknown_names().is_empty() || !can_ask_again(model, options) {
            return None;
        }
        let mut question = Self::empty(model);
        for job in model.all_jobs().filter(|job| job.batch.is_none() && model.ad_of(job).is_none()) {
            let part = question.part(job.schedd.as_deref());
            part.query.clusters.insert(job.id.cluster);
            part.wanted.insert(job.id, None);
        }
        (!question.parts.is_empty()).then_some(question)
    }

    /// Once the files have been read: what did the jobs that failed run, and where is their stderr?
    pub(super) fn for_commands(model: &Model, options: &Options) -> Option<Self> {
        if options.scope != Scope::All && !options.errors && !options.commands {
            return None;
        }
        let snapshot = model.snapshot();
        let mut jobs = failures_in_doubt(model);
        // That a later job has their files may rest on a submit file that was rewritten for it.
        let superseded = model.superseded_jobs().filter(|job| job.state != State::Succeeded);
        if options.reruns {
            let lacks_whole_ad = |job: &&Job| model.queued(job).is_none_or(|queued| !queued.is_whole_ad);
            jobs.extend(jobs_to_rerun(model).into_iter().chain(superseded).filter(lacks_whole_ad));
        } else {
            jobs.extend(superseded.filter(|job| is_unasked(job, model)));
        }
        jobs.retain(|job| job.has_ended() && !snapshot.log_of(job).is_some_and(Log::is_stdin));
        if jobs.is_empty() || !can_ask_again(model, options) {
            return None;
        }
        let mut question = Self::empty(model);
        for job in jobs.into_iter().rev().take(MAX_HISTORY) {
            let part = question.part(job.schedd.as_deref());
            part.query.wants_whole_ads = options.reruns;
            part.query.clusters.insert(job.id.cluster);
            part.query.jobs.insert(job.id);
            part.wanted.insert(job.id, None);
        }
        Some(question)
    }

    fn empty(model: &Model) -> Self {
        let snapshot = model.snapshot();
        let logs = snapshot.logs.iter().filter(|log| log.ending.is_some() && !log.is_stdin());
        Self { logs: logs.map(|log| (log.path.clone(), log.source)).collect(), now: snapshot.now, ..Self::default() }
    }

    /// Takes the default schedd's queue as it was just read, so that it is not asked twice.
    pub(super) fn with_queue(mut self, queue: Option<Answer>) -> Self {
        if queue.is_some() {
            self.part(None).queue = queue;
        }
        self
    }

    fn part(&mut self, schedd: Option<&str>) -> &mut Part {
        // The jobs of some users are all the default schedd's.
        let is_by_user = self.parts.get(&None).is_some_and(|part| part.query.users.is_some());
        let schedd = schedd.filter(|name| is_addressable(name) && !is_by_user).map(String::from);
        let query = || Query { schedd: schedd.clone(), ..Query::default() };
        self.parts.entry(schedd.clone()).or_insert_with(|| Part { query: query(), ..Part::default() })
    }

    fn add_jobs(&mut self, model: &Model) {
        let snapshot = model.snapshot();
        let jobs = model.current_jobs().chain(unowned_jobs(model));
        for job in jobs.filter(|job| !snapshot.log_of(job).is_some_and(Log::is_stdin)) {
            // A failed job's ad tells its stderr, and whether that exit code is a failure.
            if !job.has_ended() || (job.state == State::Failed && model.ad_of(job).is_none()) {
                let part = self.part(job.schedd.as_deref());
                part.query.clusters.insert(job.id.cluster);
                part.wanted.insert(job.id, snapshot.ledger.records().get(job.this.index()).map(|logged| logged.at));
                if let Some(log) = snapshot.log_of(job).filter(|log| log.is_global()) {
                    let submitted = job.saw_submit.then(|| snapshot.true_time(job.first_seen, log));
                    // An old copy may be of another schedd, whose jobs have the same ids.
                    let is_live = snapshot
                        .logs
                        .iter()
                        .any(|it| it.source == log.source && snapshot.now - it.written() < LIVE_SECONDS);
                    part.in_global_log
                        .extend((is_live || submitted.is_some()).then_some((job.id, (log.source, submitted))));
                }
            }
        }
        for workflow in model.workflows().filter(|workflow| !workflow.is_total_known) {
            if let Kind::Cluster { schedd, cluster } = &workflow.kind {
                self.part(schedd.as_deref()).query.clusters.insert(*cluster);
            }
        }
    }

    /// Asks for whatever jobs name a log, where it may not have them all.
    fn add_logs(&mut self, model: &Model) {
        let snapshot = model.snapshot();
        let schedds: FxHashMap<u32, &str> =
            snapshot.ledger.records().iter().filter_map(|job| Some((job.source?, job.schedd.as_deref()?))).collect();
        for log in snapshot.logs.iter().filter(|log| log.ending.is_some() && !log.is_stdin()) {
            let is_lacking = is_lacking(log, snapshot.now);
            if !is_lacking && !self.is_forced {
                continue;
            }
            let map = model.map_of(Some(log.source)).map(|components| components.map);
            let scheduler = map.filter(|_| is_lacking).and_then(|_| Settings::load().ok()?.scheduler);
            let part = self.part(schedds.get(&log.source).copied().or(scheduler.as_deref()));
            part.has_lacking_log |= is_lacking;
            match map.filter(|map| !map.clusters.is_empty()) {
                Some(map) => part.query.clusters.extend(&map.clusters),
                None => part.query.log_names.extend(log.path.file_name().and_then(|it| it.to_str()).map(String::from)),
            }
        }
    }

    pub fn ask(self) -> QueueFacts {
        let deadline = Instant::now() + TIME_LIMIT;
        let (logs, now) = (Arc::new(self.logs), self.now);
        let mut parts: Vec<(Option<String>, Part)> = self.parts.into_iter().collect();
        parts.sort_by_key(|(_, part)| Reverse(part.query.clusters.len()));
        let mut tasks = Vec::new();
        for (schedd, part) in parts.into_iter().take(MAX_SCHEDDS) {
            let logs = Arc::clone(&logs);
            tasks.push((schedd, TimedTask::start(move || part.ask(&logs, now))));
        }
        let mut facts = QueueFacts { asked_at: Some(now), ..QueueFacts::default() };
        let mut seen = FxHashSet::default();
        if tasks.iter().any(|(schedd, _)| schedd.as_deref().is_some_and(is_this_host)) {
            facts.is_default_elsewhere = is_default_elsewhere(&Config::of_this_host());
        }
        for (schedd, task) in tasks {
            let (mut jobs, failure) =
                task.wait_until(deadline).unwrap_or((Vec::new(), Some(Failure::Slow(TIME_LIMIT))));
            if self.wants_matches && Instant::now() < deadline {
                matching::add_mismatches(&mut jobs, self.is_forced);
            }
            // Two names can lead to one schedd, and its history can have an id twice, the newest first.
            let is_new = |job: &QueuedJob| seen.insert((job.ad.schedd.clone(), job.ad.id, job.sources.clone()));
            facts.jobs.extend(jobs.into_iter().filter(is_new));
            if let Some(failure) = failure.filter(|failure| self.is_forced || *failure != Failure::Absent) {
                facts.failures.push((schedd, failure));
            }
        }
        facts
    }
}

impl Part {
    /// The schedd's jobs that write to one of `logs`. Ids repeat between schedds, so the path decides.
    fn ask(mut self, logs: &[(PathBuf, u32)], now: i64) -> (Vec<QueuedJob>, Option<Failure>) {
        let queued = match self.queue.take().unwrap_or_else(|| self.query.queue_and_history(self.ended_since)) {
            Ok(queued) => queued,
            Err(failure) => return (Vec::new(), Some(failure)),
        };
        let (past, failure) = match self.history(&queued) {
            Ok(past) => (past, None),
            Err(failure) => (Vec::new(), Some(failure).filter(|failure| *failure != Failure::Absent)),
        };
        let mut finder = SourceFinder::new(logs);
        let mut jobs = Vec::new();
        for (ad, is_queued) in queued.into_iter().map(|ad| (ad, true)).chain(past.into_iter().map(|ad| (ad, false))) {
            let mut sources: Vec<u32> = ad.logs.iter().filter_map(|log| finder.source_of(log)).collect();
            if let Some(&(global, logged)) = self.in_global_log.get(&ad.id)
                && logged.zip(ad.submitted).is_none_or(|(logged, queued)| logged.abs_diff(queued) <= SUBMIT_SECONDS)
            {
                sources.push(global);
            }
            let wanted = self.wanted.get(&ad.id);
            let is_a_users = self.query.users.as_ref().is_some_and(|users| users.own(&ad));
            if !sources.is_empty() || (is_a_users && (is_queued || wanted.is_some())) {
                let (asked_of, logged_at) = (self.query.schedd.clone(), wanted.copied().flatten());
                let is_whole_ad = self.query.wants_whole_ads;
                jobs.push(QueuedJob { ad, is_whole_ad, asked_of, asked_at: now, sources, logged_at, mismatch: None });
            }
        }
        (jobs, failure)
    }

    /// The jobs that are wanted and have left the queue.
    fn history(&self, queued: &[JobAd]) -> Answer {
        let mut query = Query { users: None, ..self.query.clone() };
        if !self.has_lacking_log {
            // A job of that id with another log means that ours is a copy, and the history can't match it either.
            let found: FxHashSet<JobId> = queued.iter().map(|ad| ad.id).collect();
            query.clusters = self.wanted.keys().filter(|id| !found.contains(id)).map(|id| id.cluster).collect();
            query.log_names.clear();
        }
        if query.clusters.is_empty() && query.log_names.is_empty() {
            return Ok(Vec::new());
        }
        // The schedd stops its scan of the history once it has this many.
        let is_by_id = !query.jobs.is_empty() && query.clusters.len() <= MAX_LISTED;
        query.history(if is_by_id { query.jobs.len() } else { MAX_HISTORY })
    }
}

/// Tells which of our logs a path is, with symlinks resolved.
struct SourceFinder {
    real: FxHashMap<PathBuf, u32>,
    seen: FxHashMap<PathBuf, Option<u32>>,
}

impl SourceFinder {
    fn new(logs: &[(PathBuf, u32)]) -> Self {
        Self {
            real: logs.iter().map(|(path, source)| (real_path(path), *source)).collect(),
            seen: FxHashMap::default(),
        }
    }

    fn source_of(&mut self, log: &Path) -> Option<u32> {
        if self.real.is_empty() {
            return None;
        }
        *self.seen.entry(log.into()).or_insert_with(|| self.real.get(&real_path(log)).copied())
    }
}
