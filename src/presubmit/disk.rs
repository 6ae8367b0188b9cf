//! Whether files exist. Each folder is listed once, since a question for each file is slow on a shared disk.

use std::ffi::OsString;
use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;

use crate::os;
use crate::submit::is_known;

/// How many links are followed, and missing names asked for. A listing lacks a folder that is mounted on demand.
const MAX_QUESTIONS: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Entry {
    File,
    Folder,
    Missing,
    Unknown,
}

impl Entry {
    fn of_error(error: &io::Error) -> Self {
        if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) {
            Self::Missing
        } else {
            Self::Unknown
        }
    }

    fn of_type(kind: fs::FileType) -> Self {
        match (kind.is_dir(), kind.is_symlink()) {
            (true, _) => Self::Folder,
            (_, true) => Self::Unknown,
            _ => Self::File,
        }
    }
}

#[derive(Default)]
pub(super) struct Disk {
    /// For a folder that can't be listed, what each of its files is taken for.
    folders: FxHashMap<PathBuf, Result<FxHashMap<OsString, Entry>, Entry>>,
    answers: FxHashMap<PathBuf, Entry>,
    /// The mounts are another machine's, so an absolute path can't be looked up.
    is_elsewhere: bool,
}

impl Disk {
    pub fn new(is_elsewhere: bool) -> Self {
        Self { is_elsewhere, ..Self::default() }
    }

    pub fn entry(&mut self, path: &Path) -> Entry {
        if !is_known(path) || (self.is_elsewhere && path.is_absolute()) {
            return Entry::Unknown;
        }
        let listed = path.parent().zip(path.file_name()).map_or(Entry::Unknown, |(folder, name)| {
            if !self.folders.contains_key(folder) {
                self.folders.insert(folder.into(), list(folder));
            }
            self.folders[folder].as_ref().map_or_else(|&all| all, |names| *names.get(name).unwrap_or(&Entry::Missing))
        });
        if matches!(listed, Entry::File | Entry::Folder) {
            return listed;
        }
        if self.answers.len() < MAX_QUESTIONS && !self.answers.contains_key(path) {
            let metadata = Path::new(".").join(path).metadata();
            let answer = metadata.map_or_else(|error| Entry::of_error(&error), |it| Entry::of_type(it.file_type()));
            self.answers.insert(path.into(), answer);
        }
        self.answers.get(path).copied().unwrap_or(listed)
    }

    pub fn is_missing(&mut self, path: &Path) -> bool {
        self.entry(path) == Entry::Missing
    }
}

fn list(folder: &Path) -> Result<FxHashMap<OsString, Entry>, Entry> {
    let read = |entry: io::Result<fs::DirEntry>| {
        os::note_progress();
        entry.and_then(|entry| Ok((entry.file_name(), Entry::of_type(entry.file_type()?)))).map_err(|_| Entry::Unknown)
    };
    fs::read_dir(Path::new(".").join(folder)).map_err(|error| Entry::of_error(&error))?.map(read).collect()
}
