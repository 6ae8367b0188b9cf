//! The submit files of one folder, indexed by the logs that they name.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use rustc_hash::{FxHashMap, FxHashSet};

use crate::dag::{DagReader, Work};
use crate::snapshot::SubmitSource;
use crate::storage::real_path;
use crate::submit::{Files, Folder, SubmitFile, text_of};

const EXTENSIONS: &[&str] =
    &["sub", "submit", "jdl", "job", "condor", "cmd", "con", "htc", "htcondor", "sdf", "jds", "jdf", "subm"];
/// A file with one of these, or with none, is tried if its name has "submit" or "condor".
const PLAIN_EXTENSIONS: &[&str] = &["txt", "cfg", "conf", "file", "description"];
const STDERR_EXTENSIONS: &[&str] = &["err", "error", "stderr"];
/// How much of a folder is listed.
const MAX_ENTRIES: usize = 200_000;
/// A file of another kind can have one of those extensions, and be large.
const MAX_BYTES: u64 = 16 << 20;
const MAX_DAGS: usize = 20;
/// The sticky bit, and permission for anyone to write.
const OPEN_TO_ALL: u32 = 0o1002;

pub(super) struct Listing {
    folder: PathBuf,
    names: Vec<OsString>,
    /// By name.
    pub candidates: Vec<Candidate>,
    /// The names that end like a stderr's, sorted.
    stderrs: OnceLock<Vec<String>>,
    by_stem: OnceLock<FxHashMap<OsString, Vec<usize>>>,
    /// By what is known of the start of the log's name.
    by_log: OnceLock<FxHashMap<String, Group>>,
    /// For each name with one number cut out, the numbers that it has here.
    numbers: OnceLock<FxHashMap<String, Vec<i32>>>,
    /// By the name of a submit file, a DAG that has it as a node.
    dags: OnceLock<FxHashMap<OsString, PathBuf>>,
}

pub(super) struct Candidate {
    path: PathBuf,
    /// As submitted from its own folder, and from each of the two above.
    readings: [OnceLock<Option<Arc<SubmitSource>>>; 3],
}

/// One cluster that a candidate can make.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Entry {
    pub candidate: usize,
    /// The batch at which it starts.
    pub start: usize,
}

/// Clusters whose logs' names start alike.
#[derive(Default)]
pub(super) struct Group {
    pub entries: Vec<Entry>,
    pub index: OnceLock<super::submit_files::GroupIndex>,
}

pub(super) fn may_be_submit_file(name: &Path) -> bool {
    let lower = name.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
    let extension = lower.rsplit_once('.').map(|(_, extension)| extension);
    let is_plain = extension.is_none_or(|it| PLAIN_EXTENSIONS.contains(&it));
    extension.is_some_and(|it| EXTENSIONS.contains(&it) || it.starts_with("submit") || it.starts_with("sub_"))
        || (is_plain && (lower.contains("submit") || lower.contains("condor")))
}

impl Listing {
    pub fn of(folder: &Path) -> Self {
        let mut names = Vec::new();
        let mut candidates = Vec::new();
        for entry in fs::read_dir(folder).into_iter().flatten().take(MAX_ENTRIES).flatten() {
            let name = entry.file_name();
            let is_a_folder = || entry.file_type().is_ok_and(|kind| kind.is_dir());
            if may_be_submit_file(Path::new(&name)) && !is_a_folder() {
                candidates.push(Candidate { path: folder.join(&name), readings: Default::default() });
            }
            names.push(name);
        }
        candidates.sort_unstable_by(|a, b| a.path.as_os_str().cmp(b.path.as_os_str()));
        Self {
            folder: folder.into(),
            names,
            candidates,
            stderrs: OnceLock::new(),
            by_stem: OnceLock::new(),
            by_log: OnceLock::new(),
            numbers: OnceLock::new(),
            dags: OnceLock::new(),
        }
    }

    /// The files here that may be the stderr of a log: those that start with `stem` and a dot, and end like a stderr.
    pub fn stderrs_named(&self, stem: &str) -> &[String] {
        let stderrs = self.stderrs.get_or_init(|| {
            let is_a_stderr =
                |name: &&str| name.rsplit_once('.').is_some_and(|(_, it)| STDERR_EXTENSIONS.contains(&it));
            let names = self.names.iter().filter_map(|name| name.to_str());
            let mut stderrs: Vec<String> = names.filter(is_a_stderr).map(String::from).collect();
            stderrs.sort_unstable();
            stderrs
        });
        let prefix = format!("{stem}.");
        let rest = &stderrs[stderrs.partition_point(|name| *name < prefix)..];
        &rest[..rest.partition_point(|name| name.starts_with(&prefix))]
    }

    /// The first of those whose name is `stem`, one of `middles`, and an extension.
    pub fn stderr_named(&self, stem: &str, middles: &[String]) -> Option<PathBuf> {
        let stderrs = self.stderrs_named(stem);
        let names =
            middles.iter().flat_map(|middle| STDERR_EXTENSIONS.iter().map(move |it| format!("{stem}{middle}.{it}")));
        names.into_iter().find(|name| stderrs.binary_search(name).is_ok()).map(|name| self.folder.join(name))
    }

    /// The candidates whose name, less its extension, is `stem`.
    pub fn with_stem(&self, stem: &OsStr) -> &[usize] {
        let by_stem = self.by_stem.get_or_init(|| {
            let mut by_stem = FxHashMap::<OsString, Vec<usize>>::default();
            for (index, candidate) in self.candidates.iter().enumerate() {
                by_stem.entry(candidate.path.file_stem().unwrap_or_default().into()).or_default().push(index);
            }
            by_stem
        });
        by_stem.get(stem).map_or(&[], Vec::as_slice)
    }

    /// The groups whose logs can have this name. The first call reads every candidate.
    pub fn groups_for(&self, log_name: &OsStr) -> Vec<&Group> {
        let by_log = self.by_log.get_or_init(|| self.index_by_log());
        let name = text_of(Path::new(log_name));
        (0..=name.len()).filter_map(|end| by_log.get(name.get(..end)?)).collect()
    }

    fn index_by_log(&self) -> FxHashMap<String, Group> {
        let mut by_log = FxHashMap::<String, Group>::default();
        let mut seen = FxHashSet::default();
        for (candidate, source) in self.candidates.iter().enumerate().filter_map(|(at, it)| Some((at, it.reading(0)?)))
        {
            for template in source.file.templates() {
                let Some(log) = template.log() else { continue };
                // Newer releases make one cluster of the whole file.
                for start in [0, template.key.start] {
                    let key = log.start_of_file_name().to_owned();
                    let entry = Entry { candidate, start };
                    if seen.insert((key.clone(), entry)) {
                        by_log.entry(key).or_default().entries.push(entry);
                    }
                }
            }
        }
        by_log
    }

    /// The numbers that names here have in place of the NUL in `pattern`, in order.
    pub fn numbers_in(&self, pattern: &str) -> &[i32] {
        let numbers = self.numbers.get_or_init(|| {
            let mut numbers = FxHashMap::<String, Vec<i32>>::default();
            for name in self.names.iter().filter_map(|name| name.to_str()) {
                let mut start = 0;
                for run in name.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()) {
                    let end = start + run.len();
                    if let Some(number) = name.get(start..end).and_then(|digits| digits.parse().ok()) {
                        numbers.entry(format!("{}\0{}", &name[..start], &name[end..])).or_default().push(number);
                    }
                    start = end;
                }
            }
            numbers.values_mut().for_each(|numbers| numbers.sort_unstable());
            numbers
        });
        numbers.get(pattern).map_or(&[], Vec::as_slice)
    }

    /// A DAG of this folder that has a submit file of this name as a node.
    pub fn dag_with_node(&self, submit_file: &OsStr) -> Option<&Path> {
        let dags = self.dags.get_or_init(|| {
            let mut dags = FxHashMap::default();
            let names = self.names.iter().filter(|name| Path::new(name).extension().is_some_and(|it| it == "dag"));
            for path in names.take(MAX_DAGS).map(|name| self.folder.join(name)) {
                for node in DagReader::open(&path).1.graph.iter().flat_map(|graph| &graph.nodes) {
                    if let Work::SubmitFile(name) = &node.work {
                        dags.insert(Path::new(&**name).file_name().unwrap_or_default().into(), path.clone());
                    }
                }
            }
            dags
        });
        dags.get(submit_file).map(PathBuf::as_path)
    }
}

impl Candidate {
    /// The file as it reads when `condor_submit` runs so many folders above it.
    pub fn reading(&self, above: usize) -> Option<&Arc<SubmitSource>> {
        let read = || {
            let folder = self.path.ancestors().nth(above + 1)?;
            read_source(self.path.strip_prefix(folder).ok()?, folder)
        };
        self.readings[above].get_or_init(read).as_ref()
    }

    pub fn readings(&self) -> impl Iterator<Item = &Arc<SubmitSource>> {
        (0..self.readings.len()).filter_map(|above| self.reading(above))
    }
}

/// Reads a submit file as `condor_submit NAME` would in `folder`.
pub(super) fn read_source(name: &Path, folder: &Path) -> Option<Arc<SubmitSource>> {
    let path = folder.join(name);
    let metadata = path.metadata().ok()?;
    if metadata.len() > MAX_BYTES || is_a_strangers(&path) {
        return None;
    }
    let name = text_of(name);
    let files = Folder::new(folder);
    // A script that writes a submit file has its lines too, but with the shell's variables in them.
    let text = files.read(&name).ok().filter(|text| !text.starts_with("#!"))?;
    let file = SubmitFile::parse(&name, &text, &files, &[], &[]);
    Some(Arc::new(SubmitSource::new(path, folder.into(), real_path(folder), files.modified(), file)))
}

/// Whether another user left it in a folder such as `/tmp`. A rerun must not take its commands from there.
fn is_a_strangers(path: &Path) -> bool {
    let is_others = path.symlink_metadata().is_ok_and(|file| file.uid() != rustix::process::geteuid().as_raw());
    let is_open = |folder: &Path| folder.metadata().is_ok_and(|folder| folder.mode() & OPEN_TO_ALL == OPEN_TO_ALL);
    is_others && path.parent().is_some_and(is_open)
}
