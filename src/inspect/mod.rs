//! The library's front door: gathers the facts that a question needs, and runs the rules.

pub(crate) mod doctor;
mod findings;
mod look;
mod progress;
mod queue;
pub(crate) mod rows;
pub(crate) mod timeline;
mod watcher;

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock, PoisonError};

use rustc_hash::FxHashMap;

pub(crate) use findings::Scope;
pub use queue::AskQueue;
pub use watcher::Watcher;

use crate::diagnose::{self, Finding, QueueNews, Scene};
use crate::event::{Depth, Event, JobId, time};
use crate::htmap::{self, Components, Map, MapFinder, Outputs};
use crate::job::{Counts, Job, JobPattern, Ledger, MAX_JOBS, Selection, Step};
use crate::source::find::{Found, find};
use crate::source::{Ending, Error, Input, Log, Piece, Problem, scan};
use timeline::Moment;

/// How to read, and what is wanted.
#[derive(Clone, Debug, Default)]
pub(crate) struct Options {
    pub selection: Selection,
    pub ask: AskQueue,
    pub scope: Scope,
    /// Whether every job's usage is wanted.
    pub accounting: bool,
    pub keeps_changes: bool,
    /// A path that will be a folder, if it comes to exist.
    pub awaited_folder: Option<PathBuf>,
    /// The jobs whose events are kept.
    pub timeline: Option<JobPattern>,
}

impl Options {
    fn depth(&self) -> Depth {
        if self.accounting { Depth::Accounting } else { Depth::Outcome }
    }
}

/// The jobs of some logs, and what is wrong with them.
#[derive(Debug, Default)]
pub struct Inspection {
    pub(crate) options: Options,
    pub(crate) logs: Vec<Log>,
    pub(crate) ledger: Ledger,
    /// The search of `.` reached its limit.
    pub(crate) stopped_early: bool,
    pub(crate) moments: Vec<Moment>,
    maps: Vec<(Map, Mutex<Outputs>)>,
    map_finder: MapFinder,
    folder_errors: Vec<Error>,
    queue_news: QueueNews,
    stderr_paths: FxHashMap<(u32, JobId), PathBuf>,
    sights: look::Sights,
    /// The findings before `sights` are added.
    plain_findings: OnceLock<Vec<Finding>>,
}

impl Inspection {
    /// Reads logs, folders of logs, and HTMap's folders. `-` is standard input, and no path means `.`.
    ///
    /// It never fails: what could not be read is in [`errors`](Self::errors).
    pub fn read(paths: &[impl AsRef<Path>], ask: AskQueue) -> Self {
        Self::read_with(&owned(paths), Options { ask, ..Options::default() }, &|_| {})
    }

    /// `advance` is told the bytes of each batch as it is read.
    pub(crate) fn read_with(paths: &[PathBuf], options: Options, advance: &(dyn Fn(u64) + Sync)) -> Self {
        let found = find(paths, htmap::logs);
        let (depth, timeline) = (options.depth(), options.timeline);
        let ledger = if options.keeps_changes { Ledger::keeping_changes() } else { Ledger::default() };
        let mut inspection = Self { options, ledger, stopped_early: found.stopped_early, ..Self::default() };
        found.inputs.iter().for_each(|input| inspection.add_log(input));
        scan(&found.inputs, &mut inspection, |pieces, turn| {
            let steps: Vec<Vec<Step<'_>>> = pieces.iter().map(|piece| steps(piece, depth)).collect();
            turn.take(|inspection| {
                for (piece, steps) in pieces.iter().zip(steps) {
                    inspection.absorb(piece, steps);
                    inspection.moments.extend(timeline.iter().flat_map(|&job| Moment::all_of(job, piece)));
                }
            });
            advance(pieces.iter().map(|piece| piece.bytes as u64).sum());
            ControlFlow::Continue(())
        });
        inspection.folder_errors = folder_errors(found, &mut inspection.logs);
        if let Some(inquiry) = inspection.inquiry() {
            inspection.hear(inquiry.make());
        }
        inspection.sights = inspection.wishes().fulfil();
        inspection
    }

    fn add_log(&mut self, input: &Input) {
        let log = Log::new(input, &self.logs);
        self.maps.extend(self.map_finder.map_of(&log.path, log.source).map(|map| (map, Mutex::default())));
        self.logs.push(log);
    }

    fn absorb(&mut self, piece: &Piece<'_>, steps: Vec<Step<'_>>) {
        let log = &mut self.logs[piece.input];
        log.absorb(piece);
        self.ledger.apply_all(log.source, steps);
    }

    /// Each job once, in the order first seen.
    pub fn jobs(&self) -> impl Iterator<Item = &Job> {
        self.ledger.jobs().filter(|job| self.options.selection.has_job(job))
    }

    /// How many jobs are in each state.
    pub fn counts(&self) -> Counts {
        Counts::of(self.jobs().map(Job::state))
    }

    /// The inputs that could not be read, or not all of them.
    pub fn errors(&self) -> Vec<Error> {
        let full = self.logs.last().filter(|_| self.ledger.is_full()).map(|log| {
            Error::new(
                &log.path,
                Problem::Other(format!("only the first {MAX_JOBS} jobs were kept, which is the limit")),
            )
        });
        let of_maps = self.maps.iter().filter_map(|(map, _)| map.components.clone().err());
        self.folder_errors
            .iter()
            .cloned()
            .chain(self.logs.iter().filter_map(Log::error))
            .chain(of_maps)
            .chain(full)
            .collect()
    }

    pub(crate) fn log_count(&self) -> usize {
        self.logs.iter().filter(|log| log.is_read()).count()
    }

    pub(crate) fn event_count(&self) -> u64 {
        self.logs.iter().map(|log| log.events).sum()
    }

    /// The log of the job's last change of state.
    pub(crate) fn log_of(&self, job: &Job) -> &Log {
        &self.logs[job.at.log as usize]
    }

    pub(crate) fn maps(&self) -> Vec<Components<'_>> {
        let mut jobs: FxHashMap<u32, Vec<&Job>> = self.maps.iter().map(|(map, _)| (map.source, Vec::new())).collect();
        for job in self.ledger.records().iter().take_while(|_| !self.maps.is_empty()) {
            jobs.entry(job.source).and_modify(|jobs| jobs.push(job));
        }
        let maps = self.maps.iter().map(|(map, outputs)| {
            let has_log = self.logs[map.source as usize].is_read();
            Components::of(
                map,
                &jobs[&map.source],
                has_log,
                &mut outputs.lock().unwrap_or_else(PoisonError::into_inner),
            )
        });
        maps.collect()
    }

    fn scene<'a>(&'a self, jobs: &'a [&'a Job], maps: &'a [Components<'a>], focus: Option<u32>) -> Scene<'a> {
        Scene {
            logs: &self.logs,
            ledger: &self.ledger,
            jobs,
            focus,
            maps,
            is_this_host: crate::schedd::is_this_host,
            now: time::now(),
        }
    }
}

fn owned(paths: &[impl AsRef<Path>]) -> Vec<PathBuf> {
    paths.iter().map(|path| path.as_ref().into()).collect()
}

fn steps<'p>(piece: &'p Piece<'_>, depth: Depth) -> Vec<Step<'p>> {
    let mut steps = Vec::with_capacity(piece.events.len());
    steps.extend(piece.events.iter().filter_map(|event| Step::of(event, piece.input as u32, depth)));
    steps
}

/// The errors of the search, and one for each folder in which it found no log.
fn folder_errors(Found { folders, mut errors, .. }: Found, logs: &mut [Log]) -> Vec<Error> {
    for folder in folders {
        let is_inside =
            |log: &Log| log.path.starts_with(&folder) || (folder == Path::new(".") && log.path.is_relative());
        if errors.iter().any(|error| error.path == folder)
            || logs.iter().any(|log| log.ending.is_some() && is_inside(log))
        {
            continue;
        }
        // With nothing else there, an empty `.log` is likely one that the schedd never wrote to.
        let is_blank = |log: &Log| {
            log.path.extension().is_some_and(|it| it == "log") && log.path.metadata().is_ok_and(|it| it.len() == 0)
        };
        let blanks = logs.iter_mut().filter(|log| is_inside(log) && is_blank(log));
        if blanks.map(|log| log.ending = Some(Ending::default())).count() == 0 && !htmap::is_htmap_dir(&folder) {
            errors.push(Error::new(&folder, Problem::NoLogs));
        }
    }
    errors
}

/// Reads logs, and makes something of each batch on a few threads. `take` gets the results in order.
pub(crate) fn scan_events<T>(
    paths: &[PathBuf],
    make: impl Fn(&[Piece<'_>], &[Input]) -> T + Sync,
    mut take: impl FnMut(T) -> ControlFlow<()> + Send,
) -> Inspection {
    let found = find(paths, htmap::logs);
    let mut logs = Vec::new();
    found.inputs.iter().for_each(|input| logs.push(Log::new(input, &logs)));
    let mut was_stopped = false;
    scan(&found.inputs, &mut (&mut logs, &mut take, &mut was_stopped), |pieces, turn| {
        let made = make(pieces, &found.inputs);
        turn.take(|(logs, take, was_stopped)| {
            pieces.iter().for_each(|piece| logs[piece.input].absorb(piece));
            **was_stopped = **was_stopped || take(made).is_break();
            if **was_stopped { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })
    });
    let stopped_early = found.stopped_early;
    let folder_errors = if was_stopped { Vec::new() } else { folder_errors(found, &mut logs) };
    Inspection { logs, folder_errors, stopped_early, ..Inspection::default() }
}

/// Calls `each` with every intact event of one log, in order. Memory stays flat at any size.
///
/// Damage is passed over; [`Inspection`] reports it.
pub fn read_events(log: impl AsRef<Path>, mut each: impl FnMut(&Event<'_>) + Send) -> Result<(), Error> {
    let input = Input::new(log.as_ref(), true);
    let mut log = Log::new(&input, &[]);
    scan(&[input], &mut (&mut log, &mut each), |pieces, turn| {
        turn.take(|(log, each)| {
            for piece in pieces {
                log.absorb(piece);
                piece.events.iter().for_each(&mut **each);
            }
        });
        ControlFlow::Continue(())
    });
    log.error().map_or(Ok(()), Err)
}

/// The findings behind a hold reason, a code such as `13/2`, a finding's id, a Python traceback, or
/// the output of `condor_q`. The root cause is first. Text that fits no rule gives `unknown`.
pub fn explain(text: &str, code: Option<i32>, subcode: Option<i32>) -> Vec<Finding> {
    diagnose::pasted::explain(text, (code, subcode), Inspection::default().scene(&[], &[], None))
}
