//! Sorts jobs by the manager that their log's name or their ad points to.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::job::Job;
use crate::manager::{self, Manager, RunState, TaskName};
use crate::model::Model;
use crate::os::tidy;
use crate::snapshot::{ManagedJob, ManagedRuns};

/// Jobs that a manager may have submitted.
pub(crate) struct Candidate {
    pub runs: ManagedRuns,
    /// Whether more than the name of a log says so.
    pub is_confirmed: bool,
}

/// A log whose name is like those of a manager.
struct OwnLog {
    manager: &'static Manager,
    path: Arc<Path>,
    name: TaskName,
}

/// `here` is the folder that the logs' paths start from.
pub(crate) fn candidates(model: &Model, here: &Path) -> Vec<Candidate> {
    let logs = own_logs(model, here);
    let manager_of_ad = |job: &Job| model.ad_of(job)?.manager;
    if logs.is_empty() && model.snapshot().queue.jobs.iter().all(|job| job.ad.manager.is_none()) {
        return Vec::new();
    }
    let mut candidates: Vec<Candidate> = Vec::new();
    let mut places = FxHashMap::default();
    // A DAG's node is DAGMan's to replace, whatever it runs.
    for job in model.all_jobs().filter(|job| job.node.is_none()) {
        let log = job.source.and_then(|source| logs.get(&source));
        let Some(manager) = manager_of_ad(job).or(log.map(|log| log.manager)) else { continue };
        let log = log.filter(|log| log.manager == manager);
        let launch = model.ad_of(job).map(|ad| &ad.launch).or(job.launch());
        let folder = match log {
            Some(log) => home_of(manager, &log.path),
            None => launch.and_then(|launch| launch.folder.clone()).unwrap_or_default(),
        };
        let batch = job.batch.as_deref().unwrap_or_default();
        let arguments = launch.and_then(|launch| launch.arguments.as_ref()).map_or("", |it| &it.text);
        let name = log.map(|log| log.name.clone()).unwrap_or_default();
        let name = name.or(TaskName::find(manager.names.batch.as_ref(), batch));
        let name = name.or(TaskName::find(manager.names.arguments.as_ref(), arguments));

        let place = *places.entry((&manager.name, folder.clone(), name.run.clone())).or_insert(candidates.len());
        if place == candidates.len() {
            let jobs = FxHashMap::default();
            let runs = ManagedRuns { manager, folder, state: RunState::Unknown, written: None, jobs };
            candidates.push(Candidate { runs, is_confirmed: manager.beside.is_none() });
        }
        let candidate = &mut candidates[place];
        candidate.is_confirmed |= manager_of_ad(job).is_some() || manager.owns_batch(batch);
        let log = log.map(|log| log.path.clone());
        candidate.runs.jobs.insert(job.key(), ManagedJob { name, log, ..ManagedJob::default() });
    }
    candidates
}

/// By source.
fn own_logs(model: &Model, here: &Path) -> FxHashMap<u32, OwnLog> {
    let mut logs = FxHashMap::default();
    for log in model.snapshot().logs.iter().filter(|log| !log.is_stdin()) {
        let path = here.join(&log.path);
        if let Some(manager) = manager::all().iter().find(|manager| manager.may_own(&path)) {
            let name = TaskName::find(manager.names.log.as_ref(), &path.to_string_lossy());
            logs.insert(log.source, OwnLog { manager, path: tidy(&path).into(), name });
        }
    }
    logs
}

/// The folder that has the manager's own folder, if the log is under that. Otherwise the log's folder.
fn home_of(manager: &Manager, log: &Path) -> PathBuf {
    let own = manager.home.as_ref().and_then(|home| log.ancestors().find(|folder| folder.ends_with(home)));
    own.unwrap_or(log).parent().unwrap_or(log).into()
}
