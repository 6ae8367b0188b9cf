//! Paths in a folder that may have been copied or moved since its jobs ran.

use std::path::{Path, PathBuf};

pub(super) use crate::os::tidy;

/// How many folders above a log's own are searched.
pub(super) const FOLDERS_ABOVE: usize = 3;

/// What was under one folder is now under another.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Move {
    pub from: PathBuf,
    pub to: PathBuf,
}

impl Move {
    /// The move that makes `old` into `new`, if they end in the same name.
    pub fn between(old: &Path, new: &Path) -> Option<Self> {
        let (mut from, mut to) = (old, new);
        while from.file_name().is_some() && from.file_name() == to.file_name() {
            (from, to) = (from.parent()?, to.parent()?);
        }
        (from != old).then(|| Self { from: from.into(), to: to.into() })
    }

    pub fn apply(&self, path: PathBuf) -> PathBuf {
        match path.strip_prefix(&self.from) {
            Ok(rest) => self.to.join(rest),
            Err(_) => path,
        }
    }
}

/// Where a file is now.
pub(super) fn relocate(file: PathBuf, log_folder: &Path) -> PathBuf {
    let moved = || Some(relocate_folder(file.parent()?, log_folder)?.join(file.file_name()?));
    moved().filter(|moved| moved.exists()).unwrap_or(file)
}

/// If a folder is gone, the end of its path is tried from the log's folder and those above, longest first.
pub(super) fn relocate_folder(folder: &Path, log_folder: &Path) -> Option<PathBuf> {
    if folder.exists() {
        return None;
    }
    let names: Vec<_> = folder.iter().skip(1).collect();
    for start in 0..names.len() {
        let ending: PathBuf = names[start..].iter().collect();
        let mut tries = log_folder.ancestors().take(FOLDERS_ABOVE + 1).map(|base| base.join(&ending));
        if let Some(found) = tries.find(|folder| folder.is_dir()) {
            return Some(found);
        }
    }
    // The copy has another name.
    Some(log_folder.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_move_is_told_from_the_end_that_two_paths_share() {
        let moved = Move::between(Path::new("/home/a/run/logs/1.log"), Path::new("/copy/logs/1.log")).unwrap();
        assert_eq!(moved.apply(tidy(Path::new("/home/a/run/logs/../out/./1.err"))), Path::new("/copy/out/1.err"));
        assert_eq!(moved.apply("/scratch/1.err".into()), Path::new("/scratch/1.err"));
        assert_eq!(Move::between(Path::new("/a/1.log"), Path::new("/a/2.log")), None);
    }
}
