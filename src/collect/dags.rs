//! Finds the DAGs that some paths stand for, and keeps their files up to date in a snapshot.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rustc_hash::{FxHashMap, FxHashSet};

use crate::dag::names::{self, is_log};
use crate::dag::{DagFiles, DagReader};
use crate::os::{self, PATIENCE};
use crate::snapshot::{Dags, ParentNode, Snapshot};
use crate::source::{self, Error, Problem};

const SHORTEST_INTERVAL: Duration = Duration::from_millis(500);
/// Polling for changes may take a twentieth of the time.
const INTERVAL_IN_COSTS: u32 = 20;
const LARGEST_COST: Duration = Duration::from_millis(500);
/// How long a poll waits for a silent filesystem. The next poll tries again, so this can be short.
const POLL_PATIENCE: Duration = Duration::from_secs(3);

/// The readers of a snapshot's DAGs. Every call to a filesystem here has a time limit.
#[derive(Default)]
pub(crate) struct DagCollector {
    paths: Vec<PathBuf>,
    /// The DAG that each of `paths` stands for, once that is known.
    dag_of_path: FxHashMap<PathBuf, PathBuf>,
    /// The logs that `read_named` last gave. They are kept while their filesystem hangs.
    logs: FxHashSet<PathBuf>,
    /// In the order of the snapshot's DAGs.
    readers: Vec<DagReader>,
    by_spelling: FxHashMap<PathBuf, usize>,
    by_real_path: FxHashMap<PathBuf, usize>,
    checked_sub_dags: FxHashSet<PathBuf>,
    next_poll: Option<Instant>,
}

/// The DAG that a path on the command line stands for.
fn dag_named_by(path: &Path, patience: Duration) -> Option<PathBuf> {
    let dag = names::dag_of(path);
    // A DAG file may have any name, but checking each log that a shell pattern gives would be slow.
    if dag.is_none() && path.extension().is_some_and(|extension| extension == "log") {
        return None;
    }
    // A path that hangs is left to the reader of logs, which reports it.
    os::within(patience, path, |path| match dag {
        Some(dag) => (path.exists() && !path.is_dir() || has_own_files(&dag)).then_some(dag),
        None => has_own_files(path).then(|| path.into()),
    })?
}

fn has_own_files(dag: &Path) -> bool {
    [names::OUTPUT, names::MANAGER_LOG].iter().any(|ending| names::beside(dag, ending).exists())
}

fn has_content(file: &Path) -> bool {
    file.metadata().is_ok_and(|metadata| metadata.len() > 0)
}

/// `paths`, with a DAG's logs in place of any of its files that is no log. It is for commands about events.
pub(crate) fn with_logs_for_dags(paths: &[PathBuf]) -> Vec<PathBuf> {
    let mut logs = Vec::new();
    for path in paths {
        let dag = dag_named_by(path, PATIENCE).filter(|_| !is_log(path));
        let of_dag = dag.iter().flat_map(|dag| [names::MANAGER_LOG, names::NODES_LOG].map(|it| names::beside(dag, it)));
        let found: Vec<PathBuf> = of_dag.filter(|log| os::in_time(log, Path::exists) != Some(false)).collect();
        logs.extend(if found.is_empty() { vec![path.clone()] } else { found });
    }
    logs
}

/// An error for each of `paths` that is not worth following. One that is absent may yet come, and a DAG has logs.
pub(crate) fn refusals(paths: &[PathBuf]) -> Vec<Error> {
    let mut errors = source::refusals(paths);
    errors.retain(|error| dag_named_by(&error.path, PATIENCE).is_none());
    errors
}

/// The DAG files in the folders that were searched, if no DAG there was ever submitted.
pub(crate) fn unsubmitted_dags(snapshot: &Snapshot) -> Vec<PathBuf> {
    let is_dag_file = |file: &&PathBuf| snapshot.dags.files.is_empty() && names::dag_of(file).as_ref() == Some(file);
    let mut files: Vec<PathBuf> = snapshot.files.iter().filter(is_dag_file).cloned().collect();
    files.sort();
    files
}

impl DagCollector {
    pub fn new(paths: &[PathBuf]) -> Self {
        Self { paths: paths.to_vec(), ..Self::default() }
    }

    /// Reads the DAGs that the paths name, and gives the paths with those DAGs' logs in their place.
    ///
    /// It is `None` if that leaves nothing to read, since no path at all means `.`.
    pub fn read_named(&mut self, dags: &mut Dags) -> Option<Vec<PathBuf>> {
        let mut logs = Vec::new();
        let mut named = Vec::new();
        for path in self.paths.clone() {
            let Some(dag) = self.dag_of_path.get(&path).cloned().or_else(|| dag_named_by(&path, PATIENCE)) else {
                logs.push(path);
                continue;
            };
            self.dag_of_path.insert(path.clone(), dag.clone());
            let index = self.add(dags, dag.clone());
            if names::is_manager_log(&path) || (is_log(&path) && self.should_have_events(&dags.files[index], &path)) {
                logs.push(path);
            }
            named.push(dag);
        }
        let mut seen: FxHashSet<PathBuf> = logs.iter().cloned().collect();
        for index in self.add_with_sub_dags(dags, named) {
            let files = &dags.files[index];
            let nodes_log = Some(files.nodes_log()).filter(|log| self.should_have_events(files, log));
            let own_logs = [names::beside(&files.path, names::MANAGER_LOG)].into_iter().chain(nodes_log);
            logs.extend(own_logs.filter(|log| self.check_log(log, Path::is_file) && seen.insert(log.clone())));
        }
        self.logs = seen;
        (!logs.is_empty() || self.paths.is_empty()).then_some(logs)
    }

    /// A nodes log is empty or missing, with nothing wrong, until DAGMan submits a job.
    fn should_have_events(&self, files: &DagFiles, log: &Path) -> bool {
        let has_submitted = files.run.as_ref().is_none_or(|run| run.nodes.values().any(|node| node.cluster.is_some()));
        has_submitted || self.check_log(log, has_content)
    }

    /// If the filesystem hangs, a log passes if it did the last time.
    fn check_log(&self, log: &Path, check: fn(&Path) -> bool) -> bool {
        os::in_time(log, check).unwrap_or_else(|| self.logs.contains(log))
    }

    /// Reads the DAGs that have left files in the folders that were searched, and ties each DAG to its logs.
    pub fn read_found(&mut self, snapshot: &mut Snapshot) {
        let Snapshot { dags, logs, files, search_errors, .. } = snapshot;
        let logs = || logs.iter().filter(|log| log.is_read());
        // A DAG file alone may be a splice, or may never be submitted.
        let of_a_run = files.iter().filter(|file| names::is_left_by_a_run(file));
        let found = logs().map(|log| &log.path).filter(|log| is_log(log)).chain(of_a_run);
        self.add_with_sub_dags(dags, found.filter_map(|file| names::dag_of(file)).collect());

        let mut elsewhere = FxHashMap::default();
        for (index, files) in dags.files.iter().enumerate() {
            elsewhere.extend(Some(files.nodes_log()).filter(|log| !is_log(log)).map(|log| (real_path(&log), index)));
        }
        let names_elsewhere: FxHashSet<_> = elsewhere.keys().map(|log| log.file_name()).collect();
        dags.of_log.clear();
        for log in logs() {
            let index = match names::dag_of(&log.path).filter(|_| is_log(&log.path)) {
                Some(dag) => self.by_spelling.get(&dag),
                None if !names_elsewhere.contains(&log.path.file_name()) => None,
                None => elsewhere.get(&real_path(&log.path)),
            };
            dags.of_log.extend(index.map(|&index| (log.source, index)));
        }

        let has_a_dag = |folder: &Path| {
            let is_inside = |dag: &Path| dag.starts_with(folder) || (folder == Path::new(".") && dag.is_relative());
            self.by_spelling.keys().any(|dag| is_inside(dag))
        };
        search_errors.retain(|error| !(error.problem == Problem::NoLogs && has_a_dag(&error.path)));
    }

    /// The DAG's place among `dags`. It is read if it is new.
    fn add(&mut self, dags: &mut Dags, path: PathBuf) -> usize {
        if let Some(&index) = self.by_spelling.get(&path) {
            return index;
        }
        let mut real = real_path(&path);
        if !self.by_real_path.contains_key(&real) {
            let (mut reader, mut files) = DagReader::open(&path);
            let is_a_dag = |home: &PathBuf| os::in_time(home, has_own_files) == Some(true);
            if let Some(home) = files.possible_homes().into_iter().find(is_a_dag) {
                real = real_path(&home);
                (reader, files) = DagReader::open(&home);
            }
            self.by_real_path.entry(real.clone()).or_insert_with(|| {
                self.readers.push(reader);
                dags.files.push(files);
                dags.files.len() - 1
            });
        }
        let index = self.by_real_path[&real];
        self.by_spelling.insert(path, index);
        index
    }

    /// The places of the DAGs at `paths`, and of their sub-DAGs that have ever begun.
    fn add_with_sub_dags(&mut self, dags: &mut Dags, paths: Vec<PathBuf>) -> Vec<usize> {
        let mut seen = FxHashSet::default();
        let mut places: Vec<usize> = paths.into_iter().map(|path| self.add(dags, path)).collect();
        places.retain(|&index| seen.insert(index));
        let mut next = 0;
        while let Some(&parent) = places.get(next) {
            next += 1;
            let files = &dags.files[parent];
            let mut sub_dags = Vec::new();
            for (id, node) in (0..).zip(files.graph.iter().flat_map(|graph| &graph.nodes)) {
                let Some(path) = node.sub_dag().map(|file| files.reach(&file)) else { continue };
                // A live view does not keep checking for those that are still to come.
                let has_started = files.run.as_ref().is_none_or(|run| run.nodes.contains_key(&node.name));
                let should_check = self.checked_sub_dags.insert(path.clone()) || has_started;
                let is_known = self.by_spelling.contains_key(&path);
                if is_known || (should_check && os::in_time(&path, has_own_files) == Some(true)) {
                    sub_dags.push((id, node.name.to_string(), path));
                }
            }
            for (node, name, path) in sub_dags {
                let child = self.add(dags, path);
                dags.sub_dags.insert((parent, name), child);
                // The first parent stands, so that DAGs which name each other still have a top.
                if dags.upward(parent).all(|above| above != child)
                    && dags.parents.get(&child).is_none_or(|it| it.dag == parent)
                {
                    dags.parents.insert(child, ParentNode { dag: parent, node });
                }
                if seen.insert(child) {
                    places.push(child);
                }
            }
        }
        places
    }

    /// Whether any DAG's files have changed. It polls twice a second, or at once if `is_urgent`.
    ///
    /// `found` has the files that the last search of the folders saw.
    pub fn has_news(&mut self, is_urgent: bool, found: &[PathBuf]) -> bool {
        let started = Instant::now();
        if !is_urgent && self.next_poll.is_some_and(|next| started < next) {
            return false;
        }
        let unknown = self.paths.iter().filter(|path| !self.dag_of_path.contains_key(*path));
        let named = unknown.filter_map(|path| dag_named_by(path, POLL_PATIENCE));
        let found = found.iter().filter(|file| names::is_left_by_a_run(file)).filter_map(|file| names::dag_of(file));
        let has_news = self.readers.iter().any(|reader| reader.is_outdated(POLL_PATIENCE))
            || named.chain(found).any(|dag| !self.by_spelling.contains_key(&dag));
        // A wait for a mount that hung must not put the next poll off for long.
        let cost = started.elapsed().min(LARGEST_COST);
        self.next_poll = Some(Instant::now() + SHORTEST_INTERVAL.max(cost * INTERVAL_IN_COSTS));
        has_news
    }

    /// Reads on in the DAGs that have changed.
    pub fn refresh(&mut self, dags: &mut Dags) {
        for (reader, files) in self.readers.iter_mut().zip(&mut dags.files) {
            if reader.is_outdated(POLL_PATIENCE) {
                reader.refresh(files);
            }
        }
    }
}

/// One spelling for each file, which itself may be missing.
fn real_path(path: &Path) -> PathBuf {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    match (os::in_time(folder, Path::canonicalize), path.file_name()) {
        (Some(Ok(folder)), Some(name)) => folder.join(name),
        _ => path.into(),
    }
}
