//! Logs to a snapshot's jobs, as they grow.
//!
//! The snapshot equals a fresh read, except that the jobs of a log that was deleted or moved away stay in it.

use std::path::Path;

use rustc_hash::FxHashSet;

use super::logs::{LogReader, add_steps};
use super::options::Options;
use crate::event::{Event, EventCode};
use crate::job::Names;
use crate::os;
use crate::snapshot::Snapshot;
use crate::source::{Follower, Log, News, Piece, Problem, mark_missing_parts};

pub(crate) struct LiveLogs {
    reader: LogReader,
    names: Names,
    has_forgotten: bool,
}

impl LiveLogs {
    pub fn new(options: &Options) -> Self {
        Self { reader: LogReader::new(options), names: Names::default(), has_forgotten: false }
    }

    pub fn empty_snapshot(&self) -> Snapshot {
        self.reader.empty_snapshot()
    }

    pub fn add(&mut self, snapshot: &mut Snapshot, news: News<'_>) {
        match news {
            News::Log { path, source } => self.reader.add_log(snapshot, Log::in_source(path, source)),
            News::Piece(piece) => self.add_piece(snapshot, piece),
            News::TrailingDamage { log, damage } => snapshot.logs[log].set_trailing_damage(damage),
            News::Moved { log, path } => snapshot.logs[log].path = path.into(),
            News::Withdrawn { log } => self.forget(snapshot, log),
        }
    }

    /// Completes the snapshot after some news. Says whether that news made any job void.
    pub fn finish_update(&mut self, snapshot: &mut Snapshot, follower: &Follower) -> bool {
        snapshot.search_errors.clone_from(&follower.errors);
        snapshot.files.clone_from(&follower.found.files);
        snapshot.passed_over.clone_from(&follower.found.passed_over);
        snapshot.stopped_early = follower.found.stopped_early;
        mark_missing_parts(&mut snapshot.logs);
        excuse_finished_logs(snapshot);
        if let Some(window) = snapshot.ledger.window.as_mut().filter(|window| window.has_dropped) {
            window.has_dropped = false;
            let since = Some(window.since);
            snapshot.queue.jobs.retain(|job| !job.ad.has_ended() || job.ad.since >= since);
            snapshot.job_files = self.reader.empty_snapshot().job_files;
            self.has_forgotten = true;
        }
        std::mem::take(&mut self.has_forgotten)
    }

    fn add_piece(&mut self, snapshot: &mut Snapshot, piece: &Piece<'_>) {
        let source = snapshot.logs[piece.input].source;
        if source as usize != piece.input && !piece.events.is_empty() {
            self.forget_replaced_parts(snapshot, piece);
        }
        self.reader.absorb(piece, &mut snapshot.logs, &mut snapshot.moments);
        let mut steps = Vec::with_capacity(piece.events.len());
        add_steps(piece, self.reader.options.depth(), &mut self.names, &mut steps);
        snapshot.ledger.apply_all(Some(source), steps);
        if piece.ending.is_some() {
            self.update_map(snapshot, piece.input);
        }
    }

    /// A new file at a log's path usually continues it, but it can also stand in its place.
    fn forget_replaced_parts(&mut self, snapshot: &mut Snapshot, piece: &Piece<'_>) {
        let Log { source, events, .. } = snapshot.logs[piece.input];
        // DAGMan starts its logs anew for each run.
        if events == 0 && snapshot.dags.of_log.contains_key(&source) {
            self.forget_parts_before(snapshot, piece.input);
        }
        if snapshot.logs[source as usize].sequence.is_some() {
            return;
        }
        // An edited copy submits the same jobs again.
        for event in piece.events.iter().filter(|event| event.event_code() == EventCode::SUBMIT) {
            if let Some(original) = log_with_same_submit(snapshot, source, event).filter(|&log| log != piece.input) {
                self.forget(snapshot, original);
            }
        }
    }

    fn forget_parts_before(&mut self, snapshot: &mut Snapshot, log: usize) {
        let source = snapshot.logs[log].source;
        for part in source as usize..log {
            if snapshot.logs[part].source == source {
                self.forget(snapshot, part);
            }
        }
    }

    fn forget(&mut self, snapshot: &mut Snapshot, index: usize) {
        let log = &mut snapshot.logs[index];
        let source = log.source;
        let had_events = log.events > 0;
        *log = Log::in_source(&log.path, source);
        if had_events {
            snapshot.ledger.forget(index as u32, Some(source));
            snapshot.moments.retain(|moment| moment.source != source);
            // These are about the jobs as they were.
            snapshot.queue = Default::default();
            snapshot.job_files = self.reader.empty_snapshot().job_files;
            snapshot.disk = Default::default();
            if let Some(map) = snapshot.map_index(Some(source)) {
                snapshot.maps[map].outputs.clear();
            }
            self.has_forgotten = true;
        }
    }

    /// Reads the map that has this log again, or drops it if it was removed.
    fn update_map(&mut self, snapshot: &mut Snapshot, index: usize) {
        let log = &snapshot.logs[index];
        // While its folder can't be read, what was last known of a map stands.
        if log.problem().is_some_and(|problem| *problem != Problem::Missing) {
            return;
        }
        let awaited_folder = self.reader.options.awaited_folder.as_ref();
        // A folder that is still to come is no log.
        if log.is_missing() && awaited_folder == Some(&log.path) {
            snapshot.logs[index].ending = None;
            return;
        }
        let Some(map) = snapshot.map_index(Some(log.source)) else { return };
        snapshot.maps[map].map.read_again();
        if !log.is_missing() || os::in_time(&snapshot.maps[map].map.folder, Path::exists) != Some(false) {
            return;
        }
        snapshot.maps.remove(map);
        snapshot.logs[index].ending = None;
        // A view of all the maps is of those that there are. For anyone else its jobs stay, as any others do.
        if awaited_folder.is_some() {
            self.forget_parts_before(snapshot, index);
        }
    }
}

/// The log from which the ledger has this submit event's job, if it has seen that very event.
fn log_with_same_submit(snapshot: &Snapshot, source: u32, event: &Event<'_>) -> Option<usize> {
    let job = snapshot.ledger.find(Some(source), event.job(), None)?;
    let is_same = job.source == Some(source) && job.saw_submit && job.first_seen == event.time().unix_seconds();
    if is_same { job.at.log().map(|log| log as usize) } else { None }
}

/// A log that has gone is not missing if all its jobs were seen to end.
fn excuse_finished_logs(snapshot: &mut Snapshot) {
    let Snapshot { logs, ledger, .. } = snapshot;
    let has_gone = |index: usize, log: &Log| log.is_missing() && (log.events > 0 || log.source as usize != index);
    if !logs.iter().enumerate().any(|(index, log)| has_gone(index, log)) {
        return;
    }
    let jobs = ledger.jobs().filter(|job| !job.has_ended()).map(|job| job.source);
    let factories = ledger.factories().iter().filter(|factory| factory.is_open()).map(|factory| factory.source);
    let unfinished: FxHashSet<u32> = jobs.chain(factories).flatten().collect();
    for (index, log) in logs.iter_mut().enumerate() {
        if !has_gone(index, log) || unfinished.contains(&log.source) {
            continue;
        }
        match &mut log.ending {
            Some(ending) if log.events > 0 => ending.problem = None,
            ending => *ending = None,
        }
    }
}
