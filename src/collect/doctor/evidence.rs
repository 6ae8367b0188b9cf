//! What the logs in a folder, and the jobs that name it, show of the schedd.

use std::cmp::Reverse;
use std::fs;
use std::ops::ControlFlow;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Instant;

use rustc_hash::FxHashMap;

use super::loggers;
use super::options::briefly;
use crate::event::{Body, time};
use crate::htmap;
use crate::job::host_of;
use crate::os::{self, TimedTask};
use crate::snapshot::doctor::{LogFolder, Logger, WrittenLog};
use crate::source::{Input, scan};
use crate::storage::{Place, real_path};

const MAX_FILES_LISTED: usize = 1000;
const MAX_LOGS_READ: usize = 5;
/// A log shows what the schedd can do for this long. An AFS token lasts about a day.
const FRESH_SECONDS: i64 = 24 * 3600;
/// A file that changed this soon after its last event was written in place, and is no copy.
const IN_PLACE_SECONDS: i64 = 2;
/// The jobs that ended longer ago than this say little of today.
const HISTORY_SECONDS: i64 = 7 * 24 * 3600;

/// The newest log of a folder that names its schedd.
#[derive(Clone, Debug)]
pub(super) struct LastLog {
    pub path: PathBuf,
    pub schedd: String,
    last_event: i64,
    changed: i64,
}

impl LastLog {
    /// At or in `path`.
    pub fn find(path: &Path) -> Option<Self> {
        let logs = htmap::logs(path).or_else(|| listed_logs(path)).unwrap_or_else(|| vec![path.into()]);
        let dated = |log: PathBuf| Some((log.metadata().ok().filter(fs::Metadata::is_file)?.ctime(), log));
        let mut logs: Vec<(i64, PathBuf)> = logs.into_iter().filter_map(dated).collect();
        logs.sort_by_key(|(changed, _)| Reverse(*changed));
        logs.into_iter().take(MAX_LOGS_READ).find_map(|(changed, log)| Self::read(log, changed))
    }

    fn read(path: PathBuf, changed: i64) -> Option<Self> {
        let mut found: (Option<String>, i64) = (None, 0);
        scan(&[Input::new(path.clone(), false)], &mut found, |pieces, turn| {
            let events = || pieces.iter().flat_map(|piece| piece.events.iter()).rev();
            let schedd = events().filter(|event| event.code() == 0).find_map(|event| match event.body() {
                Body::Submit { host: Some(address), .. } => host_of(&address).map(str::to_owned),
                _ => None,
            });
            let last_event = events().next().map_or(0, |event| event.time().unix_seconds());
            turn.take(|found| **found = (schedd.or(found.0.take()), last_event.max(found.1)));
            ControlFlow::Continue(())
        });
        Some(Self { path, schedd: found.0?, last_event: found.1, changed })
    }

    /// As evidence that its schedd can write where it is.
    pub fn if_just_written(self) -> Option<WrittenLog> {
        let is_in_place = (self.changed - self.last_event).abs() <= IN_PLACE_SECONDS;
        let is_fresh = time::now() - self.changed <= FRESH_SECONDS;
        (is_in_place && is_fresh).then_some(WrittenLog { path: self.path, time: self.changed })
    }
}

fn listed_logs(folder: &Path) -> Option<Vec<PathBuf>> {
    let paths = folder.read_dir().ok()?.take(MAX_FILES_LISTED).flatten().map(|entry| entry.path());
    // A link's target is written somewhere else.
    Some(paths.filter(|path| path.extension().is_some_and(|it| it == "log") && !path.is_symlink()).collect())
}

/// The jobs, in the queue and the history, that have their log at or under `place`.
pub(super) fn ask_for_jobs(place: &Place, schedd: Option<&str>) -> Vec<Logger> {
    let folder_of = |path: &Path| path.parent().filter(|_| place.is_file()).unwrap_or(path).components().collect();
    let deadline = Instant::now() + loggers::TIME_LIMIT;
    let tasks = [loggers::in_queue, loggers::in_history].map(|ask| {
        let (schedd, folders) = (schedd.map(String::from), [folder_of(&place.path), folder_of(&place.real)]);
        TimedTask::start(move || ask(schedd.as_deref(), &folders))
    });
    tasks.iter().filter_map(|task| task.wait_until(deadline)).flatten().collect()
}

/// Sorts `jobs` into those whose log was written in `folder`, and those whose log never came.
pub(super) fn check_logs_of(jobs: Vec<Logger>, folder: &mut LogFolder) {
    let place = folder.place.clone();
    let now = time::now();
    for (job, written) in briefly(move || with_write_times(jobs, &place)).unwrap_or_default() {
        let is_the_latest = |time: i64| folder.written.as_ref().is_none_or(|log| log.time < time);
        match written {
            None if !job.has_ended || now - job.submitted <= HISTORY_SECONDS => folder.lost.push(job),
            Some(time) if time >= job.submitted && now - time <= FRESH_SECONDS && is_the_latest(time) => {
                folder.written = Some(WrittenLog { path: job.log, time });
            }
            _ => {}
        }
    }
}

/// The jobs whose log is in `place` itself, each with when that was written, or `None` if it is missing or empty.
fn with_write_times(jobs: Vec<Logger>, place: &Place) -> Vec<(Logger, Option<i64>)> {
    let folder = place.folder.as_deref().filter(|_| place.is_file()).unwrap_or(&place.real);
    let write_time = |log: &Path| {
        let log = real_path(log);
        let parent = log.parent()?;
        // Each folder of AFS has its own access list, but those of HTMap's maps are alike.
        let is_of_a_map = log.ends_with("events") && parent.parent() == Some(&folder.join("maps"));
        if log != place.real && parent != folder && !is_of_a_map {
            return None;
        }
        // Listing the folder and opening the file make NFS forget what it has cached.
        let _ = parent.read_dir().map(|mut entries| entries.next());
        match os::open_without_waiting(&log).and_then(|file| file.metadata()) {
            Ok(metadata) => Some((metadata.len() > 0).then(|| metadata.mtime())),
            // A map's folder that is gone was removed with the map.
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => {
                (!is_of_a_map || parent.exists()).then_some(None)
            }
            Err(_) => None,
        }
    };
    let mut times = FxHashMap::default();
    let mut found = Vec::new();
    for job in jobs {
        if let Some(time) = *times.entry(job.log.clone()).or_insert_with(|| write_time(&job.log)) {
            found.push((job, time));
        }
    }
    found
}
