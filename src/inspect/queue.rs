//! When to ask the schedd, and how its word is weighed against the log's.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rustc_hash::{FxHashMap, FxHashSet};

use super::Inspection;
use crate::diagnose::QueueNews;
use crate::diagnose::doctor::shortages;
use crate::event::{JobId, time};
use crate::htmap::Settings;
use crate::job::{Job, Position, State};
use crate::os::command::Failure;
use crate::os::{self, TimedTask};
use crate::schedd::{Query, QueueJob, is_addressable};
use crate::storage::real_path;

/// A job with no event for this long has gone silent.
const SILENT_SECONDS: i64 = 300;
/// A change of state may take this long to show in a log.
const LAG_SECONDS: i64 = 10;
const MAX_SCHEDDS: usize = 8;
const MAX_HISTORY: usize = 10_000;
/// For the queue, the history, and the symlinks in their answers.
const TIME_LIMIT: Duration = Duration::from_secs(18);

/// Whether to ask the schedd, through `condor_q` and `condor_history`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum AskQueue {
    /// Only where the log can't be trusted, or a held job's stderr is needed.
    #[default]
    IfNeeded,
    /// Always.
    Always,
    /// Never.
    Never,
}

type Key = (u32, JobId);

#[derive(Debug, Default)]
struct Question {
    query: Query,
    /// The jobs to look for in the history, if the queue lacks them.
    wanted: FxHashSet<JobId>,
}

#[derive(Debug, Default)]
pub(super) struct Inquiry {
    questions: BTreeMap<Option<String>, Question>,
    /// Each log with its source.
    logs: Vec<(PathBuf, u32)>,
    /// Where each job stood when the schedd was asked.
    positions: FxHashMap<Key, Position>,
    asked: i64,
}

pub(super) struct Answers {
    jobs: Vec<(u32, QueueJob)>,
    failures: Vec<(Option<String>, Failure)>,
    positions: FxHashMap<Key, Position>,
    asked: i64,
}

impl Inspection {
    pub(super) fn inquiry(&self) -> Option<Inquiry> {
        let (now, is_forced) = (time::now(), self.options.ask == AskQueue::Always);
        if self.options.ask == AskQueue::Never || !(is_forced || os::is_on_path("condor_q")) {
            return None;
        }
        let is_full = |folder| self.sights.places.get(folder).is_some_and(|place| !shortages(place).is_empty());
        let is_any_full = self.sights.folders.iter().any(is_full);
        let lacking = || {
            self.logs
                .iter()
                .filter(|log| !log.is_stdin() && (log.is_missing() || log.is_empty() || log.cut_at(now).is_some()))
        };
        let unfinished = || self.jobs().filter(|job| !job.has_ended() && !job.superseded);
        let is_doubtful = |job: &Job| {
            let is_overruled = job.trouble().is_some_and(|trouble| trouble.logged_state.is_some());
            job.never_started()
                || is_overruled
                || now - job.last_seen >= SILENT_SECONDS
                || self.log_of(job).may_lack_events
        };
        let is_no_map = |(source, _): &&Key| self.maps.iter().all(|(map, _)| map.source != *source);
        let witnesses = |only_held: bool| {
            let findings = self.plain_findings().iter().filter(move |finding| finding.action.is_some() || !only_held);
            findings
                .flat_map(|finding| &finding.witnesses)
                .filter(is_no_map)
                .filter(|job| !self.stderr_paths.contains_key(job))
        };
        if !(is_forced
            || is_any_full
            || lacking().next().is_some()
            || unfinished().any(is_doubtful)
            || witnesses(true).next().is_some())
        {
            return None;
        }
        let mut inquiry = Inquiry { asked: now, ..Inquiry::default() };
        let last = self.jobs().last().filter(|_| is_forced);
        let witnesses = witnesses(false).filter_map(|&(source, id)| self.ledger.find(source, id));
        for job in unfinished().chain(witnesses).chain(last).filter(|job| !self.log_of(job).is_stdin()) {
            let question = inquiry.question(job.schedd.as_deref());
            question.query.clusters.insert(job.id.cluster);
            question.wanted.insert(job.id);
            inquiry.positions.insert((job.source, job.id), job.at);
        }
        let schedds: FxHashMap<u32, &str> =
            self.ledger.jobs().filter_map(|job| Some((job.source, job.schedd.as_deref()?))).collect();
        for log in lacking() {
            let map = self.maps.iter().find(|(map, _)| map.source == log.source);
            let scheduler = map.and_then(|_| Settings::load().ok()?.scheduler);
            let query = &mut inquiry.question(schedds.get(&log.source).copied().or(scheduler.as_deref())).query;
            match map.filter(|(map, _)| !map.clusters.is_empty()) {
                Some((map, _)) => query.clusters.extend(&map.clusters),
                None => query.log_names.extend(log.path.file_name().and_then(|name| name.to_str()).map(String::from)),
            }
        }
        inquiry.logs =
            self.logs.iter().filter(|log| log.ending.is_some()).map(|log| (log.path.clone(), log.source)).collect();
        inquiry
            .questions
            .retain(|_, question| !question.query.clusters.is_empty() || !question.query.log_names.is_empty());
        (!inquiry.questions.is_empty()).then_some(inquiry)
    }

    pub(super) fn hear(&mut self, answers: Answers) {
        let is_news = |failure: &Failure| *failure != Failure::Absent || self.options.ask == AskQueue::Always;
        let failures = answers.failures.iter().filter(|(_, failure)| is_news(failure));
        let failures = failures.map(|(schedd, failure)| {
            format!("asking {} failed: {failure}", schedd.as_deref().unwrap_or("the default schedd"))
        });
        let mut news = QueueNews { failures: failures.collect(), cannot_log_their_end: Vec::new() };
        let mut has_changed = false;
        for (source, QueueJob { seen, stderr, cannot_log_its_end, .. }) in answers.jobs {
            let known = self.ledger.find(source, seen.id);
            let key = (known.map_or(source, |job| job.source), seen.id);
            self.stderr_paths.extend(stderr.map(|path| (key, path)));
            // The log has the last word on a job that it has said more about since we asked.
            if known.is_some_and(|job| job.has_ended() || answers.positions.get(&key) != Some(&job.at)) {
                continue;
            }
            let is_settled = seen.since.is_none_or(|since| answers.asked - since >= LAG_SECONDS);
            let log = &self.logs[source as usize];
            let is_broken = !log.is_read() || log.is_empty() || log.cut_at(answers.asked).is_some();
            let is_never_logged = seen.notice.as_ref().is_some_and(|hold| matches!(hold.code, Some(14..=16 | 22)));
            news.cannot_log_their_end.extend((cannot_log_its_end && (is_settled || is_broken)).then_some(seen.id));
            let differs = known.is_none_or(|job| job.state != seen.state);
            if differs && (is_settled || is_broken || is_never_logged) && seen.state != State::Unknown {
                self.ledger.overrule(source, seen, answers.asked);
                has_changed = true;
            } else if !differs && seen.state == State::Held {
                // A hold's event has no request in it, and the fix needs one.
                self.ledger.account(source, &seen);
                has_changed = true;
            }
        }
        if has_changed || news != self.queue_news {
            self.plain_findings.take();
        }
        self.queue_news = news;
    }
}

impl Inquiry {
    fn question(&mut self, schedd: Option<&str>) -> &mut Question {
        let schedd = schedd.filter(|name| is_addressable(name)).map(String::from);
        self.questions
            .entry(schedd.clone())
            .or_insert_with(|| Question { query: Query { schedd, ..Query::default() }, ..Question::default() })
    }

    pub fn make(self) -> Answers {
        let deadline = Instant::now() + TIME_LIMIT;
        let logs = std::sync::Arc::new(self.logs);
        let mut questions: Vec<(Option<String>, Question)> = self.questions.into_iter().collect();
        questions.sort_by_key(|(_, question)| std::cmp::Reverse(question.query.clusters.len()));
        let start = |(schedd, question): (Option<String>, Question)| {
            let logs = logs.clone();
            (schedd, TimedTask::start(move || question.ask(&logs)))
        };
        let tasks: Vec<_> = questions.into_iter().take(MAX_SCHEDDS).map(start).collect();
        let mut answers =
            Answers { jobs: Vec::new(), failures: Vec::new(), positions: self.positions, asked: self.asked };
        for (schedd, task) in tasks {
            let (jobs, failure) = task.wait_until(deadline).unwrap_or((Vec::new(), Some(Failure::Slow(TIME_LIMIT))));
            answers.jobs.extend(jobs);
            answers.failures.extend(failure.map(|failure| (schedd, failure)));
        }
        answers
    }
}

impl Question {
    /// The schedd's jobs that write to one of `logs`. Ids repeat between schedds, so the path decides.
    fn ask(mut self, logs: &[(PathBuf, u32)]) -> (Vec<(u32, QueueJob)>, Option<Failure>) {
        let queued = match self.query.queue() {
            Ok(queued) => queued,
            Err(failure) => return (Vec::new(), Some(failure)),
        };
        let sources: FxHashMap<PathBuf, u32> = logs.iter().map(|(path, source)| (real_path(path), *source)).collect();
        let mut resolved = FxHashMap::<PathBuf, Option<u32>>::default();
        let mut source_of =
            |log: &Path| *resolved.entry(log.into()).or_insert_with(|| sources.get(&real_path(log)).copied());
        let mut ours = |jobs: Vec<QueueJob>| -> Vec<(u32, QueueJob)> {
            jobs.into_iter().filter_map(|job| Some((job.logs.iter().find_map(|log| source_of(log))?, job))).collect()
        };
        let had_wanted = !self.wanted.is_empty();
        // A job of that id with another log means that ours is a copy, and the history can't match it either.
        for job in &queued {
            self.wanted.remove(&job.seen.id);
        }
        let mut jobs = ours(queued);
        if had_wanted && self.query.log_names.is_empty() {
            self.query.clusters = self.wanted.iter().map(|id| id.cluster).collect();
        }
        if self.query.clusters.is_empty() && self.query.log_names.is_empty() {
            return (jobs, None);
        }
        let (past, failure) =
            self.query.history(MAX_HISTORY).map_or_else(|failure| (Vec::new(), Some(failure)), |past| (past, None));
        // The history comes newest first, and may have an id twice.
        let mut seen: FxHashSet<Key> = jobs.iter().map(|(source, job)| (*source, job.seen.id)).collect();
        jobs.extend(ours(past).into_iter().filter(|(source, job)| seen.insert((*source, job.seen.id))));
        (jobs, failure.filter(|failure| *failure != Failure::Absent))
    }
}
