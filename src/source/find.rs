//! From the paths that a user gives to the files that may be logs.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashSet;
use walkdir::WalkDir;

use super::input::{SNIFF_BYTES, looks_like_a_log};
use super::names::{is_backup, is_data, unpacked};
use super::{Ending, Error, Input, Log, Problem};

/// Where the search of `.` stops when no path was given, so that a home on AFS can't hang it.
pub(crate) const DEFAULT_SEARCH_LIMIT: usize = 20_000;

#[derive(Debug, Default)]
pub(crate) struct Found {
    pub inputs: Vec<Input>,
    /// The folders that were asked for.
    pub folders: Vec<PathBuf>,
    /// Those of them that were searched, having no known layout.
    searched: Vec<PathBuf>,
    /// Every file that the search saw, logs included, in no order.
    pub files: Vec<PathBuf>,
    pub errors: Vec<Error>,
    pub stopped_early: bool,
}

/// Lets the caller say which logs a folder has, where it knows better than a search.
pub(crate) type Layout = fn(&Path) -> Option<Vec<PathBuf>>;

/// Lists the files under `paths`, or under `.` if there are none. Nothing is read but rotated parts.
pub(crate) fn find(paths: &[PathBuf], layout: Layout) -> Found {
    let mut found = Found::default();
    let here = [PathBuf::from(".")];
    for path in if paths.is_empty() { &here } else { paths } {
        if !path.is_dir() || path == Path::new("-") {
            found.add_named(path);
            continue;
        }
        found.folders.push(path.clone());
        match layout(path) {
            Some(logs) => found.inputs.extend(logs.into_iter().map(|log| Input::new(log, true))),
            None => found.search(path, paths.is_empty()),
        }
    }
    if paths.len() > 1 {
        found.drop_repeats();
    }
    found
}

impl Found {
    /// Once `logs` are read: the errors of the search, and one for each folder in which it found no log.
    pub fn errors_after_reading(&self, logs: &mut [Log]) -> Vec<Error> {
        let read: Vec<&Path> = logs.iter().filter(|log| log.ending.is_some()).map(|log| &*log.path).collect();
        let (blanks, errors) = self.account_for_bare_folders(&read);
        for blank in blanks {
            logs[blank].ending = Some(Ending::default());
        }
        errors
    }

    /// For the folders that have none of `logs`: the inputs that count as empty logs, and all the errors.
    pub(super) fn account_for_bare_folders(&self, logs: &[&Path]) -> (Vec<usize>, Vec<Error>) {
        let (mut blanks, mut errors) = (Vec::new(), self.errors.clone());
        for folder in &self.searched {
            let is_inside = |path: &Path| path.starts_with(folder) || (folder == Path::new(".") && path.is_relative());
            if errors.iter().any(|error| error.path == *folder) || logs.iter().any(|log| is_inside(log)) {
                continue;
            }
            let before = blanks.len();
            // With nothing else there, an empty `.log` is likely one that the schedd never wrote to.
            for (index, Input { path, .. }) in self.inputs.iter().enumerate() {
                let is_dot_log = path.extension().is_some_and(|extension| extension == "log");
                if is_inside(path) && is_dot_log && path.metadata().is_ok_and(|metadata| metadata.len() == 0) {
                    blanks.push(index);
                }
            }
            if blanks.len() == before {
                errors.push(Error::new(folder, Problem::NoLogs));
            }
        }
        (blanks, errors)
    }

    fn add_named(&mut self, path: &Path) {
        let mut parts = Vec::new();
        if path.is_file() && head_is(path, is_global_log) {
            let numbered = (1..).map(|age| with_suffix(path, &age.to_string())).map_while(existing);
            parts = numbered.chain(existing(with_suffix(path, "old"))).collect();
            parts.reverse();
        }
        parts.push(path.into());
        let inputs = parts.into_iter().enumerate();
        self.inputs.extend(inputs.map(|(part, path)| Input { path, named: true, continues: part > 0 }));
    }

    fn search(&mut self, root: &Path, is_default: bool) {
        let limit = if is_default { DEFAULT_SEARCH_LIMIT } else { usize::MAX };
        let shown = |path: &Path| path.strip_prefix(".").ok().filter(|_| is_default).unwrap_or(path).to_path_buf();
        self.searched.push(root.into());
        let (mut files, mut links) = (Vec::new(), Vec::new());
        let entries = WalkDir::new(root).same_file_system(is_default).into_iter();
        for (seen, entry) in
            entries.filter_entry(|entry| entry.depth() == 0 || !is_backup(entry.file_name())).enumerate()
        {
            if seen >= limit {
                self.stopped_early = true;
                break;
            }
            if let Ok(entry) = &entry
                && !entry.file_type().is_dir()
            {
                self.files.push(shown(entry.path()));
            }
            match entry {
                Ok(entry) if is_data(entry.path()) => {}
                Ok(entry) if entry.file_type().is_file() => files.push(entry.into_path()),
                // A link to a file counts. One to a folder could loop, or lead all over the site.
                Ok(entry) if entry.file_type().is_symlink() && entry.path().is_file() => links.push(entry.into_path()),
                Err(error) => {
                    let path = error.path().filter(|_| error.depth() > 0).map_or(root.into(), shown);
                    if let Some(error) = error.into_io_error().filter(|_| !path.ends_with("lost+found")) {
                        self.errors.push(Error::new(&path, error));
                    }
                }
                _ => {}
            }
        }
        if let Ok(real_root) = root.canonicalize() {
            links.retain(|link| link.canonicalize().is_ok_and(|target| !target.starts_with(&real_root)));
        }
        files.append(&mut links);
        let mut parts: Vec<(&str, i64, &PathBuf)> = files.iter().map(rotation).collect();
        parts.sort_unstable_by(|a, b| (a.0, b.1, a.2.as_os_str()).cmp(&(b.0, a.1, b.2.as_os_str())));
        for family in parts.chunk_by(|a, b| a.0 == b.0) {
            // `job.log.0`, `job.log.1` and so on are more often one job's each, but then there is a 0.
            let is_rotated = family.len() > 1
                && family.last().is_some_and(|newest| newest.1 == LIVE)
                && family.iter().all(|part| part.1 != 0);
            for (part, &(_, _, path)) in family.iter().enumerate() {
                self.inputs.push(Input { path: shown(path), named: false, continues: is_rotated && part > 0 });
            }
        }
    }

    fn drop_repeats(&mut self) {
        let mut seen = FxHashSet::default();
        self.inputs.retain(|input| {
            fs::metadata(&input.path).map_or(true, |metadata| seen.insert((metadata.dev(), metadata.ino())))
        });
    }
}

/// The age of the part of a log that is still being written.
const LIVE: i64 = -1;

/// A path less its `.gz` and its rotation suffix, and how old that suffix makes it.
fn rotation(path: &PathBuf) -> (&str, i64, &PathBuf) {
    let name = path.to_str().unwrap_or_default();
    let aged = unpacked(name).rsplit_once('.').and_then(|(base, suffix)| {
        Some((base, if suffix == "old" { i64::MAX } else { suffix.parse::<u32>().ok()?.into() }))
    });
    let (base, age) = aged.unwrap_or((name, LIVE));
    (base, age, path)
}

fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    path.with_added_extension(suffix)
}

fn existing(path: PathBuf) -> Option<PathBuf> {
    [with_suffix(&path, "gz"), path].into_iter().rfind(|path| path.is_file())
}

/// Only the global event log rotates, and it says what it is in its first record.
pub(super) fn is_global_log(head: &[u8]) -> bool {
    memchr::memmem::find(&head[..head.len().min(1024)], b"Global JobLog:").is_some()
}

fn head_is(path: &Path, test: fn(&[u8]) -> bool) -> bool {
    let mut chunker = super::chunker::Chunker::default();
    Input::new(path, false).open().is_ok_and(|mut opened| chunker.peek(&mut opened.reader, SNIFF_BYTES).is_ok_and(test))
}

pub(crate) fn is_log(path: &Path) -> bool {
    head_is(path, looks_like_a_log)
}
