//! Saves the submit files of a rerun, and never loses a file of the user's.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use super::Inspection;
use crate::os;
use crate::results::{Rerun, numbered};
use crate::snapshot::Snapshot;
use crate::source::{Error, Problem};
use crate::storage::real_path;
use crate::submit::{Author, MAX_FILE_MIB};

impl Inspection {
    /// Writes each file of a rerun. It replaces only an unedited file of an earlier rerun. If any other file is in the
    /// way, it writes nothing.
    pub fn save_rerun(&self, rerun: &Rerun) -> Result<(), Error> {
        for file in &rerun.files {
            let why = match os::in_time(&file.path, author_of).ok_or(Error::new(&file.path, Problem::Unresponsive))? {
                _ if is_an_input(&file.path, self.model.snapshot()) => "that is one of the event logs",
                None | Some(Author::Htlog) => continue,
                Some(Author::HtlogAndUser) => "that file may have been edited since `htlog rerun` wrote it",
                Some(Author::Other) => "`htlog rerun` did not write that file",
            };
            let name = unused_name(&rerun.files[0].path);
            let problem = format!("{why}, so it was not replaced; give another name, such as `-o {}`", name.display());
            return Err(Error::new(&file.path, Problem::Other(problem)));
        }
        rerun.files.iter().try_for_each(|file| {
            let problem = |error| Problem::Other(format!("cannot write it: {error}"));
            write_atomically(&file.path, &file.bytes).map_err(|error| Error::new(&file.path, problem(error)))
        })
    }
}

/// The files of an earlier rerun at `first_path` that this rerun does not replace.
pub(crate) fn outdated_rerun_files(rerun: &Rerun, first_path: &Path) -> Vec<PathBuf> {
    let is_a_rerun = |path: &PathBuf| os::in_time(path, author_of).flatten().is_some_and(|it| it != Author::Other);
    (rerun.files.len() + 1..).map(|number| numbered(first_path, number)).take_while(is_a_rerun).collect()
}

/// `None` if nothing would be lost by writing there.
fn author_of(path: &Path) -> Option<Author> {
    let file = path.metadata().ok().filter(|file| file.is_file() && file.len() > 0)?;
    if file.len() > MAX_FILE_MIB << 20 {
        return Some(Author::Other);
    }
    Some(fs::read(path).map_or(Author::Other, |bytes| Author::of(&bytes)))
}

fn unused_name(path: &Path) -> PathBuf {
    let mut names = (2..).map(|number| path.with_file_name(format!("rerun-{number}.sub")));
    names.find(|name| name.symlink_metadata().is_err()).unwrap_or_default()
}

/// A log that is empty or missing may still get its events.
pub(crate) fn is_an_input(path: &Path, snapshot: &Snapshot) -> bool {
    let identity = |path: &Path| fs::metadata(path).map(|it| (it.dev(), it.ino())).ok();
    let own_identity = identity(path);
    let real = real_path(path);
    let mut logs = snapshot.logs.iter().filter(|log| log.is_empty() || log.is_missing());
    logs.any(|log| match own_identity {
        Some(_) => identity(&log.path) == own_identity,
        None => real_path(&log.path) == real,
    })
}

/// A full disk must not cost the user the earlier file.
pub(crate) fn write_atomically(path: &Path, bytes: &[u8]) -> io::Result<()> {
    if path.exists() && !path.is_file() {
        return fs::write(path, bytes);
    }
    let real = real_path(path);
    let mut file = tempfile::Builder::new()
        .permissions(Permissions::from_mode(0o666))
        .tempfile_in(real.parent().unwrap_or(&real))
        .map_err(|error| error.kind())?;
    file.as_file_mut().write_all(bytes)?;
    file.as_file().sync_all()?;
    file.persist(real).map(drop).map_err(io::Error::from)
}
