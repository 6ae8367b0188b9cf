//! Links a job to a later one that did the same task, or wrote to the same files.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;

use super::lookup::{Found, JobQuery};
use crate::event::JobId;
use crate::job::{JobKey, State};
use crate::snapshot::{Edits, JobFacts, LaterJob, Relation, StderrFacts, StderrSource};
use crate::submit::{NO_FILE, Role, Verdict};

/// A job of a plain cluster, as its log has it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Try {
    pub submitted: i64,
    pub ended: Option<i64>,
    pub state: State,
    /// `htlog rerun` wrote it, so it replaces only the job that it names.
    pub is_rerun: bool,
    pub has_siblings: bool,
    /// Its log, if no other job of its cluster is in that.
    pub own_log: Option<u32>,
}

/// What two jobs can have in common. Each is a hash, since there can be a million jobs.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Footprint {
    stdout: Option<u64>,
    stderr: Option<u64>,
    /// Nothing names its stderr, which only has the name of its log.
    is_stderr_a_guess: bool,
    item: Option<u64>,
    task: Option<u64>,
}

pub(super) fn hash(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}

fn hash_of_file(path: &Path) -> Option<u64> {
    (path != Path::new(NO_FILE)).then(|| hash(path))
}

impl Footprint {
    pub fn of(facts: &JobFacts, request: &JobQuery) -> Self {
        let stdout = facts.launch.stdout.as_deref().and_then(hash_of_file);
        if request.as_a_try.is_none() {
            return Self { stdout, ..Self::default() };
        }
        Self { stdout, item: facts.item.as_ref().map(hash), task: task_of(facts), ..Self::default() }
    }

    pub fn set_stderr(&mut self, stderr: Option<&(PathBuf, StderrSource)>) {
        self.stderr = stderr.and_then(|(path, _)| hash_of_file(path));
        self.is_stderr_a_guess = stderr.is_some_and(|(_, source)| *source == StderrSource::LogName);
    }

    fn streams(&self) -> impl Iterator<Item = u64> {
        self.stdout.into_iter().chain(self.stderr.filter(|_| !self.is_stderr_a_guess))
    }
}

/// `None` unless all that decides the job's work is known.
fn task_of(facts: &JobFacts) -> Option<u64> {
    let [submitted] = &facts.submitted[..] else { return None };
    let proc = submitted.proc();
    if submitted.doubt.is_some() || submitted.is_unverified || proc.has_outside_values() {
        return None;
    }
    let comparisons = submitted.compare(&facts.launch.attributes);
    let is_another_job = comparisons.iter().any(|it| it.verdict != Verdict::Same && it.role != Role::Request);
    // An edit may have changed the environment, which is not among what the schedd is asked for.
    if is_another_job || (submitted.edits != Edits::None && proc.sets_the_environment()) {
        return None;
    }
    let fields: Vec<&str> = proc.item_fields().collect();
    if fields.len() < proc.item_variables().len() {
        return None;
    }
    let place = if fields.is_empty() { submitted.key.process } else { submitted.key.step };
    let arguments = proc.arguments()?.words();
    let file = submitted.source.path.strip_prefix(&submitted.source.folder).unwrap_or(&submitted.source.path);
    Some(hash((&submitted.source.real_folder, file, fields, place, arguments, proc.inputs())))
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Trace {
    Task(u64),
    Stream(u64),
    OwnLog(u32),
}

#[derive(Clone, Copy)]
struct Job<'a> {
    key: &'a JobKey,
    as_a_try: Try,
    footprint: &'a Footprint,
}

pub(super) fn later_jobs(found: &[(&JobQuery, Found)]) -> FxHashMap<JobKey, LaterJob> {
    let jobs = || {
        found
            .iter()
            .filter_map(|(it, found)| Some(Job { key: &it.key, as_a_try: it.as_a_try?, footprint: &found.footprint }))
    };
    // The last job to be submitted with each trace, and whether its cluster has another with it.
    let mut latest = FxHashMap::<Trace, (Job<'_>, bool)>::default();
    for job in jobs().filter(|job| !job.as_a_try.is_rerun) {
        for trace in job.traces() {
            let (last, is_shared) = latest.entry(trace).or_insert((job, false));
            if job.order() > last.order() {
                (*last, *is_shared) = (job, false);
            } else if job.order() == last.order() && job.key != last.key {
                *is_shared = true;
            }
        }
    }
    jobs().filter_map(|job| Some((job.key.clone(), job.later_job(&latest)?))).collect()
}

impl Job<'_> {
    fn order(&self) -> (i64, i32) {
        (self.as_a_try.submitted, self.key.id.cluster)
    }

    fn traces(&self) -> impl Iterator<Item = Trace> {
        let streams = self.footprint.streams().map(Trace::Stream);
        self.footprint.task.map(Trace::Task).into_iter().chain(streams).chain(self.as_a_try.own_log.map(Trace::OwnLog))
    }

    fn later_job(&self, latest: &FxHashMap<Trace, (Job<'_>, bool)>) -> Option<LaterJob> {
        let ended = self.as_a_try.ended?;
        let mut overwriter = None;
        for trace in self.traces() {
            let Some(&(later, is_shared)) = latest.get(&trace) else { continue };
            if later.order() <= self.order() || later.key.id.cluster == self.key.id.cluster {
                continue;
            }
            let is_after_its_end = later.as_a_try.submitted >= ended;
            let items = self.footprint.item.zip(later.footprint.item);
            // A log has whole seconds, and one `condor_rm` may have ended all that a loop had just submitted.
            let may_have_overlapped = self.as_a_try.state == State::Removed && later.as_a_try.submitted == ended;
            let may_be_a_new_try =
                is_after_its_end && !may_have_overlapped && items.is_none_or(|(own, other)| own == other);
            let relation = match trace {
                Trace::Task(_) if is_after_its_end && !is_shared && self.is_replaced_by(&later) => Relation::SameTask,
                Trace::Stream(_) if may_be_a_new_try => Relation::Supersedes,
                Trace::OwnLog(_) if may_be_a_new_try && self.as_a_try.has_siblings => Relation::Supersedes,
                Trace::Stream(path)
                    if Some(path) == self.footprint.stdout && self.as_a_try.state != State::Succeeded =>
                {
                    overwriter = Some(LaterJob { key: later.key.clone(), relation: Relation::SharesStdout });
                    continue;
                }
                _ => continue,
            };
            return Some(LaterJob { key: later.key.clone(), relation });
        }
        overwriter
    }

    /// The same command may be submitted again for more samples. Then its outputs have new names, and both count.
    fn is_replaced_by(&self, later: &Job<'_>) -> bool {
        let has_same_streams =
            self.footprint.streams().next().is_some() && self.footprint.streams().eq(later.footprint.streams());
        let is_one_of_many_alike = self.footprint.item.is_none() && self.as_a_try.has_siblings;
        has_same_streams || (self.as_a_try.state != State::Succeeded && !is_one_of_many_alike)
    }
}

/// A file that several jobs name holds what the last of them wrote.
pub(super) fn give_each_stream_to_one_job(found: &mut [(&JobQuery, Found)]) {
    let mut last_writers = FxHashMap::<u64, (i64, JobId)>::default();
    for (request, found) in found.iter() {
        let Some(writer) = request.wrote_at.map(|time| (time, request.key.id)) else { continue };
        for file in [found.footprint.stderr, found.footprint.stdout].into_iter().flatten() {
            let last = last_writers.entry(file).or_insert(writer);
            *last = writer.max(*last);
        }
    }
    for (request, found) in found {
        let Some(own) = request.wrote_at.map(|time| (time, request.key.id)) else { continue };
        let later_writer = |file: Option<u64>| Some(last_writers[&file?]).filter(|&last| last != own);
        if let Some(facts) = found.facts.as_mut().filter(|_| later_writer(found.footprint.stdout).is_some()) {
            facts.stdout = None;
        }
        let Some((_, by)) = later_writer(found.footprint.stderr) else { continue };
        if let Some(result) = &mut found.result {
            (result.has_stderr, result.crash) = (false, None);
        }
        if let Some(facts) = &mut found.facts
            && let StderrFacts::File(file) = &facts.stderr
        {
            facts.stderr = match file.source {
                StderrSource::LogName => StderrFacts::Unknown,
                _ => StderrFacts::Overwritten { path: file.path.clone(), by },
            };
        }
    }
}
