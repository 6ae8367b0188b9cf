//! Looks at the disks for what the findings need: free space, and the doctor's verdict.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use rustc_hash::FxHashSet;

use super::doctor::sites::site_holds;
use super::doctor::{Request, checkup};
use super::options::AskQueue;
use crate::diagnose::site_holds::SiteHolds;
use crate::diagnose::{Finding, Standing, storage};
use crate::model::Model;
use crate::os::TimedTask;
use crate::snapshot::DiskFacts;
use crate::source::Log;
use crate::storage::{Access, Place};

/// For a mount that hangs. The doctor itself is more patient.
const TIME_LIMIT: Duration = Duration::from_secs(5);
const MAX_PLACES: usize = 8;
const MAX_VERDICTS: usize = 3;
const MAX_LOOKED_FOR: usize = 200;

#[derive(Debug)]
pub(crate) struct DiskRequests {
    /// Paths that findings name.
    paths: BTreeSet<PathBuf>,
    looked_for: BTreeSet<PathBuf>,
    /// The folders of logs that should be growing, and of those that are missing or empty.
    growing: BTreeSet<PathBuf>,
    unwritten: BTreeSet<PathBuf>,
    may_run_commands: bool,
    /// If a job was stopped, its schedd, whose site may have rules for that.
    stopped_at: Option<Option<String>>,
}

impl DiskRequests {
    pub fn of(model: &Model, findings: &[Finding], ask: AskQueue) -> Self {
        let snapshot = model.snapshot();
        let busy: FxHashSet<u32> = model.jobs().filter(|job| !job.has_ended()).filter_map(|job| job.source).collect();
        let folders = |most: usize, is_wanted: &dyn Fn(&Log) -> bool| {
            let mut folders = BTreeSet::new();
            for log in snapshot.logs.iter().filter(|log| is_wanted(log) && !log.is_stdin()) {
                if folders.len() < most {
                    folders.insert(storage::folder_of(snapshot, log));
                }
            }
            folders
        };
        let stopped = model.jobs().find(|job| Standing::of(job).is_some());
        Self {
            paths: findings.iter().filter_map(|finding| finding.suspect_path.clone()).take(MAX_PLACES).collect(),
            looked_for: findings.iter().flat_map(|it| &it.paths_wanted).take(MAX_LOOKED_FOR).cloned().collect(),
            growing: folders(MAX_PLACES, &|log| busy.contains(&log.source) || log.cut_at(snapshot.now).is_some()),
            unwritten: folders(MAX_VERDICTS, &|log| log.is_missing() || log.is_empty()),
            stopped_at: stopped.map(|job| model.schedd_of(job).map(String::from)),
            may_run_commands: ask != AskQueue::Never,
        }
    }

    pub fn run(self) -> DiskFacts {
        let deadline = Instant::now() + TIME_LIMIT;
        let access = if self.may_run_commands { Access::Read } else { Access::KernelOnly };
        let mut tasks = Vec::new();
        for path in self.paths.union(&self.growing) {
            let ours = path.clone();
            tasks.push((path, TimedTask::start(move || Place::look(&ours, access))));
        }
        let looked_for = self.looked_for;
        let existence = (!looked_for.is_empty()).then(|| {
            let answer = |path: PathBuf| Some((path.clone(), path.try_exists().ok()?));
            TimedTask::start(move || looked_for.into_iter().filter_map(answer).collect())
        });
        let mut facts = DiskFacts { folders: &self.growing | &self.unwritten, ..DiskFacts::default() };
        for folder in &self.unwritten {
            let request =
                Request { path: Some(folder.clone()), may_run_commands: self.may_run_commands, ..Request::default() };
            if let Ok(checkup) = checkup(&request, &Default::default()) {
                facts.verdicts.insert(folder.clone(), checkup.findings);
            }
        }
        for (path, task) in tasks {
            facts.places.insert(path.clone(), task.wait_until(deadline).unwrap_or_else(|| Place::unresponsive(path)));
        }
        if let Some(schedd) = &self.stopped_at {
            facts.site = site_holds(None, schedd.as_deref()).unwrap_or_else(|error| SiteHolds::unread(&error));
        }
        facts.existence = existence.and_then(|task| task.wait_until(deadline)).unwrap_or_default();
        facts
    }
}
