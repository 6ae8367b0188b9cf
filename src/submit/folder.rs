//! The files that a submit file names. This is the only I/O of the module.

use std::cell::RefCell;
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use super::text::{decode, path_of, text_of};
use crate::os;

/// Of a submit file, an included file, or a list of items.
pub(crate) const MAX_FILE_MIB: u64 = 64;
/// How many names one pattern of `queue ... matching` may give.
const MAX_MATCHES: usize = 1_000_000;

pub(crate) trait Files {
    fn read(&self, path: &str) -> io::Result<String>;

    /// The same for a list of items.
    fn read_list(&self, path: &str) -> io::Result<String> {
        self.read(path)
    }

    /// What a shell pattern matches, in any order. A folder's name ends in `/`.
    fn matching(&self, pattern: &str) -> io::Result<Vec<String>>;
}

/// When the files that a submit description was read from last changed, in Unix seconds.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Modified {
    /// The submit file, and those that it includes.
    pub commands: Option<i64>,
    pub lists: Option<i64>,
    /// When the newest name that a pattern matches was made.
    pub matches: Option<i64>,
}

/// Where `condor_submit` ran, or a copy of that folder.
pub(crate) struct Folder<'p> {
    path: &'p Path,
    modified: RefCell<Modified>,
    may_have_moved: bool,
}

impl<'p> Folder<'p> {
    pub fn new(path: &'p Path) -> Self {
        Self { path, modified: RefCell::default(), may_have_moved: true }
    }

    /// Where `condor_submit` is about to run.
    pub fn in_place(path: &'p Path) -> Self {
        Self { may_have_moved: false, ..Self::new(path) }
    }

    pub fn modified(&self) -> Modified {
        *self.modified.borrow()
    }

    /// Raises `newest` to the file's modification time.
    fn read_file(&self, path: &str, newest: &mut Option<i64>) -> io::Result<String> {
        let file = os::open_without_waiting(&self.find(&path_of(path)))?;
        let metadata = file.metadata()?;
        if !metadata.is_file() {
            return Err(io::Error::other("it is not a plain file"));
        }
        *newest = (*newest).max(Some(metadata.mtime()));
        let mut bytes = Vec::new();
        if file.take((MAX_FILE_MIB << 20) + 1).read_to_end(&mut bytes)? as u64 > MAX_FILE_MIB << 20 {
            return Err(io::Error::other(format!("it is over the limit of {MAX_FILE_MIB} MiB")));
        }
        Ok(match encoding_rs::Encoding::for_bom(&bytes) {
            Some((encoding, _)) => encoding.decode(&bytes).0.into_owned(),
            None => decode(&bytes),
        })
    }

    /// Where `path` is now. An absolute path that is gone is tried from this folder, longest ending first.
    fn find(&self, path: &Path) -> PathBuf {
        if path.is_relative() || !self.may_have_moved || path.exists() {
            return self.path.join(path);
        }
        let names: Vec<_> = path.iter().skip(1).collect();
        let mut endings = (0..names.len()).map(|start| self.path.join(names[start..].iter().collect::<PathBuf>()));
        endings.find(|path| path.exists()).unwrap_or_else(|| path.into())
    }
}

impl Files for Folder<'_> {
    fn read(&self, path: &str) -> io::Result<String> {
        self.read_file(path, &mut self.modified.borrow_mut().commands)
    }

    fn read_list(&self, path: &str) -> io::Result<String> {
        self.read_file(path, &mut self.modified.borrow_mut().lists)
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
            os::note_progress();
            let metadata = path.metadata().ok();
            let mut modified = self.modified.borrow_mut();
            modified.matches = modified.matches.max(metadata.as_ref().and_then(made_at));
            let name = text_of(path.strip_prefix(&base).unwrap_or(&path));
            names.push(format!("{prefix}{name}{}", if metadata.is_some_and(|it| it.is_dir()) { "/" } else { "" }));
        }
        Ok(names)
    }
}

/// Not every filesystem keeps a time of birth. A folder's modification time tells nothing, since jobs write in it.
fn made_at(metadata: &std::fs::Metadata) -> Option<i64> {
    match metadata.created() {
        Ok(time) => time.duration_since(UNIX_EPOCH).ok()?.as_secs().try_into().ok(),
        Err(_) => metadata.is_file().then(|| metadata.mtime()),
    }
}
