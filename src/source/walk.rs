//! Lists folders and all that is under them, many at once.

use std::ffi::OsStr;
use std::fs;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use rustc_hash::FxHashMap;
use rustix::fs::{Dir, FileType, Mode, OFlags};

use super::control::Control;
use super::error::{Error, Problem};
use super::file::Stamp;
use super::names::{is_backup, is_data, is_named_like_a_log};
use crate::event::time;
use crate::os::note_progress;

/// With no path given, the search of `.` goes no deeper after this many entries, so that a home on AFS can't hang it.
const DEFAULT_SEARCH_LIMIT: usize = 100_000;
/// Each log raises that limit, since its jobs have files of their own.
const ENTRIES_PER_LOG: usize = 20;
/// How many folders are listed between two checks of the limit.
const FOLDERS_AT_ONCE: usize = 512;
/// Some filesystems keep times in whole seconds, so a folder can change again under the same time.
const SETTLED_SECONDS: i64 = 3;

/// One folder's entries, in order.
#[derive(Debug)]
pub(super) struct Listing {
    stamp: Stamp,
    /// Whether any change since would show in the folder's time.
    is_settled: bool,
    entries: Vec<(PathBuf, FileType)>,
}

pub(super) type Listings = FxHashMap<PathBuf, Arc<Listing>>;

/// What lies under one of the folders that were asked for.
#[derive(Debug, Default)]
pub(super) struct Tree {
    pub files: Vec<PathBuf>,
    pub links: Vec<PathBuf>,
    pub errors: Vec<Error>,
}

pub(super) struct Walk<'a> {
    pub control: &'a Control,
    pub patience: Duration,
    /// Whether it is the search of `.`, which has a limit and keeps to one filesystem.
    pub is_default: bool,
    /// An earlier walk's listings. A folder whose time has not changed is not listed again.
    pub earlier: Arc<Listings>,
}

#[derive(Default)]
pub(super) struct Walked {
    /// One for each root.
    pub trees: Vec<Tree>,
    pub listings: Listings,
    pub stopped_early: bool,
}

impl Walk<'_> {
    pub fn run(&self, roots: &[&Path]) -> Walked {
        self.run_up_to(if self.is_default { DEFAULT_SEARCH_LIMIT } else { usize::MAX }, roots)
    }

    /// A folder is always listed whole, so `limit` can be passed.
    fn run_up_to(&self, mut limit: usize, roots: &[&Path]) -> Walked {
        let mut walked = Walked { trees: roots.iter().map(|_| Tree::default()).collect(), ..Walked::default() };
        let mut waiting: Vec<(usize, PathBuf)> = roots.iter().map(PathBuf::from).enumerate().collect();
        let mut seen = 0;
        let mut device = None;
        while !waiting.is_empty() && seen <= limit {
            let (owners, folders): (Vec<_>, Vec<_>) = waiting.drain(..waiting.len().min(FOLDERS_AT_ONCE)).unzip();
            let (earlier, is_default, control) = (self.earlier.clone(), self.is_default, self.control.clone());
            let listings = self.control.on_each(self.patience, &folders, move |folder| {
                Ok(list(folder, earlier.get(folder), is_default, device, &control)?)
            });
            let mut entries = Vec::new();
            for ((root, folder), listing) in owners.into_iter().zip(folders).zip(listings) {
                match listing {
                    Ok(listing) => {
                        device = device.or(self.is_default.then_some(listing.stamp.identity.0));
                        entries.extend(listing.entries.iter().map(|(path, kind)| (root, path.clone(), *kind)));
                        walked.listings.insert(folder, listing);
                    }
                    Err(Problem::Missing) if folder != roots[root] => {}
                    Err(problem) => walked.trees[root].errors.push(Error::new(&folder, problem)),
                }
            }
            self.learn_types(&mut entries);
            seen += entries.len();
            if self.is_default {
                limit += ENTRIES_PER_LOG * entries.iter().filter(|(_, path, _)| is_named_like_a_log(path)).count();
            }
            for (root, path, kind) in entries {
                match kind {
                    FileType::Directory => waiting.push((root, path)),
                    FileType::Symlink => walked.trees[root].links.push(path),
                    FileType::RegularFile | FileType::Unknown => walked.trees[root].files.push(path),
                    _ => {}
                }
            }
        }
        walked.stopped_early = !waiting.is_empty();
        walked
    }

    /// AFS and some NFS servers leave the types out of a listing.
    fn learn_types(&self, entries: &mut [(usize, PathBuf, FileType)]) {
        let unknown = entries.iter_mut().filter(|(_, path, kind)| *kind == FileType::Unknown && !is_data(path));
        let (paths, kinds): (Vec<&PathBuf>, Vec<&mut FileType>) = unknown.map(|(_, path, kind)| (&*path, kind)).unzip();
        let learned = self.control.on_each(self.patience, &paths, |path| {
            let stat = rustix::fs::lstat(path).map_err(io::Error::from)?;
            Ok(FileType::from_raw_mode(stat.st_mode))
        });
        for (kind, learned) in kinds.into_iter().zip(learned) {
            *kind = learned.unwrap_or(FileType::Unknown);
        }
    }
}

/// A folder that is not on `device` is given as empty.
fn list(
    folder: &Path,
    earlier: Option<&Arc<Listing>>,
    is_default: bool,
    device: Option<u64>,
    control: &Control,
) -> io::Result<Arc<Listing>> {
    let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::CLOEXEC;
    let opened = fs::File::from(rustix::fs::open(folder, flags, Mode::empty())?);
    let stamp = Stamp::of(&opened.metadata()?);
    if let Some(earlier) = earlier.filter(|earlier| earlier.is_settled && earlier.stamp == stamp) {
        return Ok(earlier.clone());
    }
    let mut listing =
        Listing { stamp, is_settled: time::now() - stamp.written >= SETTLED_SECONDS, entries: Vec::new() };
    if device.is_some_and(|device| device != stamp.identity.0) {
        return Ok(Arc::new(listing));
    }
    for entry in Dir::new(opened)? {
        let entry = entry?;
        let name = OsStr::from_bytes(entry.file_name().to_bytes());
        if name != "." && name != ".." && name != "lost+found" && !is_backup(name) {
            let path = if is_default && folder == Path::new(".") { name.into() } else { folder.join(name) };
            listing.entries.push((path, entry.file_type()));
        }
        note_progress();
        control.count_files(1);
    }
    listing.entries.sort_unstable_by(|a, b| a.0.as_os_str().cmp(b.0.as_os_str()));
    Ok(Arc::new(listing))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::os::PATIENCE;

    #[test]
    fn a_search_goes_on_past_its_limit_only_among_logs() {
        for (name, files_found, stopped_early) in [("job.log", 11, false), ("job.txt", 10, true)] {
            let folder = tempfile::tempdir().unwrap();
            fs::create_dir(folder.path().join("deeper")).unwrap();
            let outputs = (0..9).map(|proc| format!("{proc}.out"));
            for file in outputs.chain([name.into(), "deeper/last.log".into()]) {
                fs::write(folder.path().join(file), "").unwrap();
            }
            let control = Control::default();
            let walk = Walk { control: &control, patience: PATIENCE, is_default: true, earlier: Arc::default() };
            let walked = walk.run_up_to(5, &[folder.path()]);
            assert_eq!((walked.trees[0].files.len(), walked.stopped_early), (files_found, stopped_early));
        }
    }
}
