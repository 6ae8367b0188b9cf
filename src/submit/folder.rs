//! The files that a submit file names. This is the only I/O of the module.

use std::cell::Cell;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::os;

/// Of a submit file, an included file, or a list of items.
const MAX_FILE_MIB: u64 = 64;
/// How many names one pattern of `queue ... matching` may give.
const MAX_MATCHES: usize = 1_000_000;

pub(crate) trait Files {
    fn read(&self, path: &str) -> io::Result<String>;

    /// What a shell pattern matches, in any order. A folder's name ends in `/`.
    fn matching(&self, pattern: &str) -> io::Result<Vec<String>>;
}

/// Where `condor_submit` ran, or a copy of that folder.
pub(crate) struct Folder<'p> {
    path: &'p Path,
    last_change: Cell<Option<i64>>,
}

impl<'p> Folder<'p> {
    pub fn new(path: &'p Path) -> Self {
        Self { path, last_change: Cell::new(None) }
    }

    /// The newest modification time of the files that were read.
    pub fn last_change(&self) -> Option<i64> {
        self.last_change.get()
    }

    /// Where `path` is now. An absolute path that is gone is tried from this folder, longest ending first.
    fn find(&self, path: &Path) -> PathBuf {
        if path.is_relative() || path.exists() {
            return self.path.join(path);
        }
        let names: Vec<_> = path.iter().skip(1).collect();
        let mut endings = (0..names.len()).map(|start| self.path.join(names[start..].iter().collect::<PathBuf>()));
        endings.find(|path| path.exists()).unwrap_or_else(|| path.into())
    }
}

impl Files for Folder<'_> {
    fn read(&self, path: &str) -> io::Result<String> {
        let file = os::open_without_waiting(&self.find(Path::new(path)))?;
        let metadata = file.metadata()?;
        if !metadata.is_file() {
            return Err(io::Error::other("it is not a plain file"));
        }
        self.last_change.set(self.last_change.get().max(Some(metadata.mtime())));
        os::read_text(file, MAX_FILE_MIB)
    }

    fn matching(&self, pattern: &str) -> io::Result<Vec<String>> {
        // The C library, which HTCondor uses, gives `**` no meaning of its own.
        let mut pattern = pattern.to_owned();
        while pattern.contains("**") {
            pattern = pattern.replace("**", "*");
        }
        // A name is given as the pattern spells it, so the part before the first wildcard is kept apart.
        let fixed = pattern.split(['*', '?', '[']).next().unwrap_or_default();
        let (prefix, pattern) = pattern.split_at(fixed.rfind('/').map_or(0, |slash| slash + 1));
        let base = std::path::absolute(self.path.join(prefix))?.canonicalize()?;
        let whole = format!("{}/{pattern}", glob::Pattern::escape(&base.to_string_lossy()));
        let options = glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
        let mut names = Vec::new();
        for path in glob::glob_with(&whole, options).map_err(io::Error::other)?.flatten() {
            if names.len() == MAX_MATCHES {
                return Err(io::Error::other(format!("it matches more than {MAX_MATCHES} names")));
            }
            let name = path.strip_prefix(&base).unwrap_or(&path).display();
            names.push(format!("{prefix}{name}{}", if path.is_dir() { "/" } else { "" }));
        }
        Ok(names)
    }
}
