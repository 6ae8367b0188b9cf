//! Logs to a snapshot's jobs, read at once.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashSet;

use super::backlog::Backlog;
use super::options::Options;
use crate::dag;
use crate::event::{Depth, Event, time};
use crate::htmap::{self, MapFinder};
use crate::job::timeline::Moment;
use crate::job::{Ledger, Names, Step, Window};
use crate::os;
use crate::snapshot::{MapFiles, Snapshot};
use crate::source::find::{Found, find, find_with};
use crate::source::{Error, Input, Log, Piece, mark_missing_parts, scan, scan_with};

pub(crate) struct LogReader {
    pub(super) options: Options,
    map_finder: MapFinder,
}

impl LogReader {
    pub fn new(options: &Options) -> Self {
        Self { options: options.clone(), map_finder: MapFinder::default() }
    }

    pub fn empty_snapshot(&self) -> Snapshot {
        let mut ledger = if self.options.keeps_changes { Ledger::keeping_changes() } else { Ledger::default() };
        ledger.window = self.options.selection.since.map(Window::since);
        let now = time::now();
        let mut snapshot =
            Snapshot { started: now, now, host: os::host_name(), user: os::user(), ledger, ..Snapshot::default() };
        snapshot.job_files.coverage.is_verified = self.options.verifies;
        snapshot
    }

    /// The files in `trusted` are read as logs whatever they hold.
    pub(super) fn read_all(&mut self, snapshot: &mut Snapshot, paths: &[PathBuf], trusted: &FxHashSet<PathBuf>) {
        let mut found = find_with(paths, htmap::logs, &self.options.control);
        for input in found.inputs.iter_mut().filter(|input| trusted.contains(&input.path)) {
            input.named = true;
        }
        for input in &found.inputs {
            self.add_log(snapshot, Log::new(input, &snapshot.logs));
        }
        let sources: Vec<u32> = snapshot.logs.iter().map(|log| log.source).collect();
        let backlog = Backlog::new(&mut snapshot.ledger);
        let mut state = (&mut snapshot.logs, &mut snapshot.moments);
        scan_with(&found.inputs, &self.options.control, &mut state, |pieces, names, turn| {
            let mut batch = backlog.empty_batch();
            for piece in pieces {
                let before = batch.steps.len();
                add_steps(piece, self.options.depth(), names, &mut batch.steps);
                batch.parts.push((sources[piece.input], batch.steps.len() - before));
            }
            turn.take(|(logs, moments)| {
                for piece in pieces {
                    self.absorb(piece, logs, moments);
                }
                backlog.push(batch);
            });
            backlog.apply_if_due();
            ControlFlow::Continue(())
        });
        backlog.apply();
        mark_missing_parts(&mut snapshot.logs);
        snapshot.search_errors = search_errors(&found, &snapshot.logs);
        snapshot.files = found.files;
        snapshot.passed_over = found.passed_over;
        snapshot.stopped_early = found.stopped_early;
        snapshot.now = time::now();
    }

    pub(super) fn add_log(&mut self, snapshot: &mut Snapshot, log: Log) {
        let is_first_part = log.source as usize == snapshot.logs.len();
        if is_first_part && let Some(map) = self.map_finder.map_of(&log.path, log.source) {
            snapshot.maps.push(MapFiles { map, outputs: Default::default() });
        }
        if let Some(window) = &mut snapshot.ledger.window {
            let is_of_a_map = snapshot.maps.last().is_some_and(|files| files.map.source == log.source);
            window.whole_sources.extend((is_of_a_map || dag::names::is_log(&log.path)).then_some(log.source));
        }
        snapshot.logs.push(log);
    }

    /// Takes in all of a piece but its steps.
    pub(super) fn absorb(&self, piece: &Piece<'_>, logs: &mut [Log], moments: &mut Vec<Moment>) {
        let log = &mut logs[piece.input];
        log.absorb(piece);
        if let Some(shown) = self.options.timeline {
            let events = piece.events.iter().filter(|event| shown.matches(event.job()));
            moments.extend(events.map(|event| Moment::of(event, log.source)));
        }
    }
}

fn search_errors(found: &Found, logs: &[Log]) -> Vec<Error> {
    found.errors_given_logs(logs.iter().filter(|log| log.ending.is_some()).map(|log| log.path.as_path()))
}

pub(super) fn add_steps(piece: &Piece<'_>, depth: Depth, names: &mut Names, steps: &mut Vec<Step>) {
    for event in &piece.events {
        if let Some(step) = Step::of(event, Some(piece.input as u32), depth, names) {
            steps.push(step);
        }
    }
}

/// Reads logs, and makes something of each batch on a few threads. `take` gets the results in order.
///
/// The snapshot has the logs, and no jobs.
pub(crate) fn scan_events<T>(
    paths: &[PathBuf],
    make: impl Fn(&[Piece<'_>], &[Input]) -> T + Sync,
    mut take: impl FnMut(T) -> ControlFlow<()> + Send,
) -> Snapshot {
    let found = find(paths, htmap::logs);
    let mut logs = Vec::new();
    for input in &found.inputs {
        logs.push(Log::new(input, &logs));
    }
    let mut flow = ControlFlow::Continue(());
    scan(&found.inputs, &mut (&mut logs, &mut take, &mut flow), |pieces, turn| {
        let made = make(pieces, &found.inputs);
        turn.take(|(logs, take, flow)| {
            for piece in pieces {
                logs[piece.input].absorb(piece);
            }
            if flow.is_continue() {
                **flow = take(made);
            }
            **flow
        })
    });
    let search_errors = if flow.is_break() { Vec::new() } else { search_errors(&found, &logs) };
    Snapshot { logs, search_errors, stopped_early: found.stopped_early, now: time::now(), ..Snapshot::default() }
}

/// Calls `each` with every intact event of one log, in order. Memory stays flat at any size.
///
/// Damage is passed over; [`Inspection`](crate::Inspection) reports it.
pub fn read_events(log: impl AsRef<Path>, mut each: impl FnMut(&Event<'_>) + Send) -> Result<(), Error> {
    let input = Input::new(log.as_ref(), true);
    let mut log = Log::new(&input, &[]);
    scan(&[input], &mut (&mut log, &mut each), |pieces, turn| {
        turn.take(|(log, each)| {
            for piece in pieces {
                log.absorb(piece);
                for event in &piece.events {
                    each(event);
                }
            }
        });
        ControlFlow::Continue(())
    });
    log.error().map_or(Ok(()), Err)
}
