//! Looks at the disks for what the findings need: stderr, free space, and the doctor's verdict.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rustc_hash::{FxHashMap, FxHashSet};

use super::doctor::{Checkup, Request};
use super::{Inspection, Scope};
use crate::diagnose::Finding;
use crate::event::{JobId, time};
use crate::os::TimedTask;
use crate::source::Log;
use crate::storage::{Access, Place, Stderr, last_lines};

/// For a mount that hangs. The doctor itself is more patient.
const TIME_LIMIT: Duration = Duration::from_secs(5);
const MAX_PLACES: usize = 8;
const MAX_VERDICTS: usize = 3;
const MAX_STDERR: usize = 500;

#[derive(Debug, Default, PartialEq)]
pub(super) struct Wishes {
    stderr: Vec<((u32, JobId), PathBuf)>,
    paths: BTreeSet<PathBuf>,
    /// The folders of logs that should be growing, and of those that are missing or empty.
    growing: BTreeSet<PathBuf>,
    unwritten: BTreeSet<PathBuf>,
}

#[derive(Debug, Default)]
pub(super) struct Sights {
    pub stderr: FxHashMap<(u32, JobId), Stderr>,
    pub places: BTreeMap<PathBuf, Place>,
    pub verdicts: BTreeMap<PathBuf, Vec<Finding>>,
    /// The logs' folders among those.
    pub folders: BTreeSet<PathBuf>,
}

impl Inspection {
    /// Where a log lives: for a map, its `HTMAP_DIR`.
    pub(super) fn folder_of(&self, log: &Log) -> PathBuf {
        let map = self.maps.binary_search_by_key(&log.source, |(map, _)| map.source).ok().map(|at| &self.maps[at].0);
        let dir = map.and_then(|map| map.folder.parent().filter(|maps| maps.ends_with("maps"))?.parent());
        dir.or(log.path.parent()).filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new(".")).into()
    }

    pub(super) fn wishes(&self) -> Wishes {
        if self.options.scope == Scope::States {
            return Wishes::default();
        }
        let (findings, now) = (self.plain_findings(), time::now());
        let stderr = |&(source, id): &(u32, JobId)| {
            let of_map = || {
                let (map, _) = self.maps.iter().find(|(map, _)| map.source == source)?;
                Some(map.stderr(self.ledger.find(source, id)?.note.or(id.proc.try_into().ok())?))
            };
            Some(((source, id), of_map().or_else(|| self.stderr_paths.get(&(source, id)).cloned())?))
        };
        // One log has only one folder to look at.
        let unfinished =
            self.jobs().filter(|job| !job.has_ended()).take(if self.logs.len() == 1 { 1 } else { usize::MAX });
        let busy: FxHashSet<u32> = unfinished.map(|job| job.source).collect();
        let folders = |most: usize, is_wanted: &dyn Fn(&Log) -> bool| {
            let mut folders = BTreeSet::new();
            for log in self.logs.iter().filter(|log| is_wanted(log) && !log.is_stdin()) {
                folders.extend((folders.len() < most).then(|| self.folder_of(log)));
            }
            folders
        };
        Wishes {
            stderr: findings
                .iter()
                .flat_map(|finding| &finding.witnesses)
                .filter_map(stderr)
                .take(MAX_STDERR)
                .collect(),
            paths: findings.iter().filter_map(|finding| finding.suspect_path.clone()).take(MAX_PLACES).collect(),
            growing: folders(MAX_PLACES, &|log| busy.contains(&log.source) || log.cut_at(now).is_some()),
            unwritten: folders(MAX_VERDICTS, &|log| log.is_missing() || log.is_empty()),
        }
    }
}

impl Wishes {
    pub fn fulfil(self) -> Sights {
        let deadline = Instant::now() + TIME_LIMIT;
        let look = |path: &PathBuf| {
            let ours = path.clone();
            (path.clone(), TimedTask::start(move || Place::look(&ours, Access::Read)))
        };
        let places: Vec<_> = self.paths.union(&self.growing).map(look).collect();
        let read = |stderr: Vec<(_, PathBuf)>| {
            stderr.into_iter().filter_map(|(job, path)| Some((job, last_lines(&path)?))).collect()
        };
        let stderr = (!self.stderr.is_empty()).then(|| TimedTask::start(move || read(self.stderr)));
        let verdict = |folder: &PathBuf| {
            let checkup =
                Checkup::of(&Request { path: Some(folder.clone()), ..Request::default() }, &Default::default());
            Some((folder.clone(), checkup.ok()?.findings))
        };
        let seen = |(path, task): (PathBuf, TimedTask<Place>)| {
            let place = task.wait_until(deadline).unwrap_or_else(|| Place::unresponsive(&path));
            (path, place)
        };
        Sights {
            verdicts: self.unwritten.iter().filter_map(verdict).collect(),
            places: places.into_iter().map(seen).collect(),
            stderr: stderr.and_then(|task| task.wait_until(deadline)).unwrap_or_default(),
            folders: &self.growing | &self.unwritten,
        }
    }
}
