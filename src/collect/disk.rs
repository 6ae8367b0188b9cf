//! Looks at the disks for what the findings need: room, why a log can't be read, and why one was never written.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;

use rustc_hash::{FxHashMap, FxHashSet};

use super::doctor::{self, CheckupOptions, Losses};
use super::options::AskQueue;
use crate::diagnose::{Needs, storage};
use crate::job::Job;
use crate::model::Model;
use crate::os;
use crate::snapshot::doctor::Logger;
use crate::snapshot::{DiskFacts, Snapshot};
use crate::source::{Log, Problem};
use crate::storage::{Access, Place};

const MAX_PLACES: usize = 8;
const MAX_LOOKED_FOR: usize = 200;
const MAX_CHECKUPS: usize = 3;
const MAX_NAMES_COMPARED: usize = 5000;
const MAX_TYPOS: usize = 2;

/// It owns its data, so that a live view can run it in the background.
#[derive(Debug, Default)]
pub(crate) struct DiskRequests {
    /// Paths that findings name, and inputs that are missing or closed.
    paths: BTreeSet<PathBuf>,
    /// Paths of which a finding only needs to know whether they exist.
    looked_for: BTreeSet<PathBuf>,
    /// The folders of logs that should be growing.
    growing: BTreeSet<PathBuf>,
    /// Inputs whose server hangs or fails, so that another look would only wait.
    failing: BTreeSet<PathBuf>,
    /// The places that have only just been looked at, or that still hang.
    known: BTreeMap<PathBuf, Place>,
    unwritten: Vec<UnwrittenLog>,
    /// Whether the schedd has said which of its jobs name those logs.
    has_queue_answered: bool,
    may_run_commands: bool,
}

/// A log that is missing or empty.
#[derive(Debug)]
struct UnwrittenLog {
    path: PathBuf,
    folder: PathBuf,
    is_missing: bool,
    is_of_a_map: bool,
    jobs: Vec<Logger>,
}

impl DiskRequests {
    pub fn of(model: &Model, needs: &Needs, ask: AskQueue) -> Self {
        let snapshot = model.snapshot();
        let mut requests = Self::of_growing_logs(model, ask);
        requests.paths.extend(needs.mounts.iter().take(MAX_PLACES).cloned());
        requests.looked_for = needs.existence.iter().take(MAX_LOOKED_FOR).cloned().collect();
        for error in storage::read_errors(snapshot).take(MAX_PLACES) {
            let set = if error.problem.can_clear() { &mut requests.failing } else { &mut requests.paths };
            set.insert(error.path);
        }
        let missing = snapshot.logs.iter().filter(|log| log.is_missing());
        requests.paths.extend(missing.take(MAX_PLACES).map(|log| log.path.clone()));
        // Until the schedd has answered, a log that is not there says nothing.
        if !snapshot.queue.is_question_open {
            requests.unwritten = unwritten_logs(snapshot);
            requests.has_queue_answered = requests.may_run_commands && snapshot.queue.failures.is_empty();
        }
        requests
    }

    pub fn look_for(&mut self, paths: impl Iterator<Item = PathBuf>) {
        self.looked_for.extend(paths);
    }

    /// Only the room in the folders of logs that should be growing.
    fn of_growing_logs(model: &Model, ask: AskQueue) -> Self {
        let snapshot = model.snapshot();
        let mut requests = Self { may_run_commands: ask != AskQueue::Never, ..Self::default() };
        let is_behind =
            |job: &&Job| model.selection().has_job(job) && (!job.has_ended() || job.logged_state().is_some());
        let busy: FxHashSet<u32> = model.notable_jobs().filter(is_behind).filter_map(|job| job.source).collect();
        let is_cut = |log: &Log| log.ending.as_ref().is_some_and(|ending| ending.cut_at.is_some());
        for log in &snapshot.logs {
            let is_healthy = !log.is_stdin() && !log.problem().is_some_and(Problem::can_clear);
            if is_healthy && requests.growing.len() < MAX_PLACES && (busy.contains(&log.source) || is_cut(log)) {
                requests.growing.insert(storage::folder_of(snapshot, log));
            }
        }
        for (path, place) in &snapshot.disk.places {
            if snapshot.disk.is_first_look || (place.unresponsive && os::is_unresponsive(path)) {
                requests.known.insert(path.clone(), place.clone());
            }
        }
        requests
    }

    pub fn run(self) -> DiskFacts {
        let mut facts = DiskFacts { places: self.known, folders: self.growing, ..DiskFacts::default() };
        for path in self.failing {
            let look = if os::is_unresponsive(&path) { Place::unresponsive } else { Place::by_links };
            facts.places.entry(path).or_insert_with_key(|path| look(path));
        }
        let wanted = self.paths.union(&facts.folders).filter(|path| !facts.places.contains_key(*path));
        let paths: Vec<PathBuf> = wanted.cloned().collect();
        let places = Place::look_at_all(&paths, if self.may_run_commands { Access::Read } else { Access::KernelOnly });
        facts.places.extend(paths.into_iter().zip(places));
        // One timed call for each folder, since each call costs a thread.
        for siblings in Vec::from_iter(self.looked_for).chunk_by(|a, b| a.parent() == b.parent()) {
            let paths = siblings.to_vec();
            let look = move |_: &Path| paths.into_iter().filter_map(existence).collect::<Vec<_>>();
            facts.existence.extend(os::in_time(&siblings[0], look).into_iter().flatten());
        }
        if !self.unwritten.is_empty() {
            let has_queue_answered = self.has_queue_answered && os::is_on_path("condor_q");
            let losses = sort_out(self.unwritten, has_queue_answered, &mut facts);
            check_folders(losses, self.may_run_commands, &mut facts);
        }
        facts
    }
}

fn existence(path: PathBuf) -> Option<(PathBuf, bool)> {
    let exists = path.try_exists();
    os::note_progress();
    Some((path, exists.ok()?))
}

/// A log with no room to grow looks like that of jobs which still run, so this comes before the question.
pub(super) fn with_room_for_logs(model: Model, ask: AskQueue) -> Model {
    let requests = DiskRequests::of_growing_logs(&model, ask);
    if ask != AskQueue::IfNeeded || requests.growing.is_empty() || !os::is_on_path("condor_q") {
        return model;
    }
    model.with_disk(DiskFacts { is_first_look: true, ..requests.run() })
}

/// `paths`, with each folder that has no log replaced by the logs that jobs should have written there, if any.
pub(super) fn with_lost_logs(paths: &[PathBuf], snapshot: &Snapshot, ask: AskQueue) -> Option<Vec<PathBuf>> {
    let (mut paths, mut has_found) = (paths.to_vec(), false);
    for error in snapshot.search_errors.iter().filter(|error| error.problem == Problem::NoLogs).take(MAX_CHECKUPS) {
        if ask == AskQueue::Never || !os::is_on_path("condor_q") {
            return None;
        }
        let lost = doctor::lost_logs(&error.path);
        if !lost.is_empty() {
            paths.retain(|path| *path != error.path);
            paths.extend(lost);
            has_found = true;
        }
    }
    has_found.then_some(paths)
}

fn unwritten_logs(snapshot: &Snapshot) -> Vec<UnwrittenLog> {
    let mut logs = FxHashMap::default();
    for log in snapshot.logs.iter().filter(|log| !log.is_stdin() && (log.is_missing() || log.is_empty())) {
        let (path, folder) = (log.path.clone(), storage::folder_of(snapshot, log));
        let is_of_a_map = snapshot.map_index(Some(log.source)).is_some();
        logs.insert(log.source, UnwrittenLog { path, folder, is_missing: log.is_missing(), is_of_a_map, jobs: vec![] });
    }
    for job in &snapshot.queue.jobs {
        for source in &job.sources {
            if job.ad.is_spooled {
                logs.remove(source);
            } else if let Some(log) = logs.get_mut(source) {
                log.jobs.push(Logger::of(&job.ad, log.path.clone()));
            }
        }
    }
    let mut logs: Vec<UnwrittenLog> = logs.into_values().collect();
    logs.sort_by(|a, b| (a.jobs.is_empty(), &a.path).cmp(&(b.jobs.is_empty(), &b.path)));
    logs
}

/// Sets aside the logs that are likely just misnamed, and gives what was lost in the folders of the others.
fn sort_out(logs: Vec<UnwrittenLog>, has_queue_answered: bool, facts: &mut DiskFacts) -> Vec<(PathBuf, Losses)> {
    let mut folders: Vec<(PathBuf, Losses)> = Vec::new();
    for log in logs {
        if log.jobs.is_empty() && !log.is_of_a_map {
            let place = facts.places.get(&log.path).filter(|_| log.is_missing);
            let is_dangling = place.is_some_and(|place| place.dangling.is_some());
            let similar = place.and_then(|_| os::in_time(&log.path, similar_file)?);
            let is_explained = has_queue_answered || is_dangling || similar.is_some();
            facts.similar.extend(similar.map(|similar| (log.path.clone(), similar)));
            if has_queue_answered {
                facts.unclaimed.insert(log.path);
            }
            if is_explained {
                continue;
            }
        }
        if folders.len() < MAX_CHECKUPS && folders.iter().all(|(folder, _)| *folder != log.folder) {
            folders.push((log.folder.clone(), Losses::default()));
        }
        if let Some((_, losses)) = folders.iter_mut().find(|(folder, _)| *folder == log.folder) {
            losses.jobs.extend(log.jobs);
            losses.of_a_map |= log.is_of_a_map;
        }
    }
    folders
}

fn check_folders(folders: Vec<(PathBuf, Losses)>, may_run_commands: bool, facts: &mut DiskFacts) {
    for (folder, losses) in folders {
        let request = CheckupOptions { path: Some(folder.clone()), may_run_commands, ..CheckupOptions::default() };
        // Only a site's profile that is not valid fails it, and `doctor` itself reports that.
        if let Ok(found) = doctor::gather(&request, losses, &AtomicBool::new(false)) {
            facts.unwritten.insert(folder, found);
        }
    }
}

/// The file beside `log` whose name is closest to its own, if a slip of the hand could explain the difference.
fn similar_file(log: &Path) -> Option<PathBuf> {
    let wanted = log.file_name()?.to_str()?;
    let folder = log.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let mut closest = None;
    for entry in folder.read_dir().ok()?.take(MAX_NAMES_COMPARED).flatten() {
        let Ok(name) = entry.file_name().into_string() else { continue };
        let typos = strsim::damerau_levenshtein(&name.to_lowercase(), &wanted.to_lowercase());
        let is_close = name != wanted && (typos <= MAX_TYPOS || name == format!("{wanted}.log"));
        if is_close && name.ends_with("log") && closest.as_ref().is_none_or(|best| (typos, name.clone()) < *best) {
            closest = Some((typos, name));
        }
    }
    Some(log.with_file_name(closest?.1))
}

#[cfg(test)]
mod tests {
    use rustix::io::Errno;

    use super::*;
    use crate::collect::{Options, read};
    use crate::diagnose::{Scope, findings};
    use crate::source::Error;
    use crate::storage::{Afs, MountTable, Quota};

    /// A place on one of the mounts that were recorded from real servers.
    fn recorded(path: &str) -> Place {
        let table = MountTable::parse(include_str!("../../tests/fixtures/storage/lab.mountinfo")).unwrap();
        Place::in_table(Path::new(path), &table)
    }

    fn causes(model: &Model) -> Vec<(&'static str, Option<&'static str>)> {
        findings(model, Scope::All).iter().map(|finding| (finding.id, finding.caused_by)).collect()
    }

    #[test]
    fn a_full_quota_leads_the_cut_log_and_calls_for_the_schedd() {
        let folder = tempfile::tempdir().unwrap();
        let log = folder.path().join("a.log");
        let submitted = "000 (007.000.000) 2025-03-04 10:00:00 Job submitted from host: <192.0.2.10:9618>\n...\n";
        std::fs::write(&log, format!("{submitted}005 (007.000.000) 2025-03-04 10:01:00 Job termin")).unwrap();
        let with_used = |kib: u32| {
            let quota = Quota::of_table(&format!("ap.example.org:/export {kib} 0 10240 0 3 0 0 0"), 0);
            let options = Options { ask: AskQueue::Never, ..Options::default() };
            read(std::slice::from_ref(&log), &options).updated(|snapshot| {
                snapshot.now += 100;
                snapshot.disk.places.insert(folder.path().into(), Place { quota, ..recorded("/nfs/v3/alice") });
            })
        };
        let (full, roomy) = (with_used(10_240), with_used(5000));
        assert_eq!(causes(&full)[..2], [("quota-exceeded", None), ("log-truncated", Some("quota-exceeded"))]);
        assert_eq!(causes(&roomy)[0], ("log-truncated", None));
        assert!(storage::is_any_log_stopped(full.snapshot()) && !storage::is_any_log_stopped(roomy.snapshot()));
    }

    #[test]
    fn an_error_in_reading_gets_the_doctors_diagnosis() {
        let diagnosed = |place: Place, problem: Problem| {
            let model = Model::default().updated(|snapshot| {
                snapshot.search_errors.push(Error::new(&place.path, problem));
                snapshot.disk.places.insert(place.path.clone(), place);
            });
            findings(&model, Scope::All).remove(0)
        };
        let failed = |errno: Errno| Problem::from(std::io::Error::from(errno));
        assert_eq!(diagnosed(recorded("/nfs/v3/a"), Problem::Unresponsive).id, "mount-unresponsive");
        assert_eq!(diagnosed(recorded("/nfs/soft/a"), failed(Errno::IO)).id, "nfs-soft-mount");
        assert_eq!(diagnosed(recorded("/nfs/v3/a"), failed(Errno::IO)).id, "io-error");
        let afs = Some(Afs { has_token: Some(false), ..Afs::default() });
        let finding = diagnosed(Place { afs, ..recorded("/afs/example.org/a") }, failed(Errno::ACCESS));
        assert_eq!(finding.fixes[0].command.as_deref(), Some("kinit && aklog"));
    }
}
