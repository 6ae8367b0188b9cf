//! Looks at a place on a thread of its own, and gives up only when the disk has stopped answering.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use rustix::fs::{self, StatVfs, StatVfsMountFlags};
use rustix::io::Errno;

use super::afs::{self, Afs};
use super::filesystem::Filesystem;
use super::mounts::{Mount, MountTable};
use super::place::{Place, Space};
use super::quota::Quota;
use super::resolve::{absolute, normalized, resolve};
use super::{probe, tool};
use crate::event::time;
use crate::os::TimedTask;

/// How far a look at a place may go.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Access {
    /// System calls alone: no program is started.
    KernelOnly,
    /// Also asks `tokens`, `fs` and `quota`.
    Read,
    /// Also writes test files.
    Write,
}

/// A look that is under way. Several go side by side if all are started before any is finished.
pub(crate) struct Look {
    path: PathBuf,
    progress: Progress,
    task: TimedTask<Place>,
}

struct Step {
    /// Where the path leads, by the links that have been read so far.
    real: PathBuf,
    /// When the disk last answered.
    answered: Instant,
}

#[derive(Clone)]
struct Progress(Arc<Mutex<Step>>);

impl Progress {
    fn step(&self) -> MutexGuard<'_, Step> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn mark(&self) {
        self.step().answered = Instant::now();
    }
}

impl Look {
    pub fn start(path: &Path, access: Access) -> Self {
        let path = absolute(path);
        let progress = Progress(Arc::new(Mutex::new(Step { real: normalized(&path), answered: Instant::now() })));
        let (own_path, own_progress) = (path.clone(), progress.clone());
        Self { path, progress, task: TimedTask::start(move || look(own_path, access, &own_progress)) }
    }

    /// The place is unresponsive if one step of the look takes longer than `patience`.
    pub fn finish(self, patience: Duration) -> Place {
        loop {
            let answered = self.progress.step().answered;
            if let Some(place) = self.task.wait_until(answered + patience) {
                return place;
            }
            let step = self.progress.step();
            if step.answered == answered {
                return Place { path: self.path, ..Place::unresponsive(&step.real) };
            }
        }
    }
}

impl Place {
    /// It can hang on a dead mount, which a `Look` can't.
    pub fn look(path: &Path, access: Access) -> Self {
        Look::start(path, access).finish(Duration::from_secs(5))
    }
}

fn look(path: PathBuf, access: Access, progress: &Progress) -> Place {
    let resolved = resolve(&path, &|real| *progress.step() = Step { real: real.into(), answered: Instant::now() });
    let existing = resolved.existing.as_path();
    let is_file = existing.metadata().is_ok_and(|metadata| !metadata.is_dir());
    let folder = existing.parent().filter(|_| is_file).unwrap_or(existing);
    let statistics = fs::statvfs(folder);
    // Only now, since the calls above make an automounter mount it.
    let mount = MountTable::current().mount_of(&resolved.real).cloned();
    let refusal = match (&statistics, resolved.error) {
        (_, Some(error)) if error != Errno::NOENT => Some(error),
        (Ok(statistics), _) if statistics.f_flag.contains(StatVfsMountFlags::RDONLY) => Some(Errno::ROFS),
        (Err(error @ (Errno::IO | Errno::TIMEDOUT | Errno::STALE | Errno::NOTCONN)), _) => Some(*error),
        _ => fs::access(existing, fs::Access::WRITE_OK).err(),
    };
    progress.mark();
    let mut place = Place {
        path,
        folder: Some(folder.into()),
        exists: resolved.error.is_none(),
        is_absent: resolved.error == Some(Errno::NOENT),
        space: statistics.map(|statistics| space(&statistics, mount.as_ref())).unwrap_or_default(),
        own_folder: mount.as_ref().and_then(|mount| own_folder(folder, mount)),
        real: resolved.real,
        dangling: resolved.dangling,
        mount,
        refusal,
        ..Place::default()
    };
    if place.filesystem() == Filesystem::Afs {
        place.afs.insert(Afs::default()).count_entries(folder);
    }
    progress.mark();
    // A folder above the one that stopped the look says nothing of the place, and nor does the root.
    let is_reached = place.exists || (place.is_absent && folder.parent().is_some());
    if access == Access::Write && is_reached && matches!(refusal, None | Some(Errno::ACCESS | Errno::ROFS)) {
        place.probes = probe::run(folder, &|| progress.mark());
    }
    if access != Access::KernelOnly {
        // The commands have a time limit of their own.
        progress.step().answered = Instant::now() + tool::TIME_LIMIT;
        ask_commands(&mut place, folder);
    }
    place
}

fn space(statistics: &StatVfs, mount: Option<&Mount>) -> Space {
    if mount.is_some_and(|mount| mount.filesystem == Filesystem::Afs) {
        return Space::default();
    }
    // Ceph, and many a FUSE daemon, say 0 or -1 for "no limit".
    let may_not_count = mount.is_some_and(|mount| mount.kind.starts_with("fuse") || mount.kind == "ceph");
    let counts_inodes = match statistics.f_favail {
        0 => !may_not_count,
        free => free < i64::MAX as u64,
    };
    Space {
        free_bytes: (statistics.f_blocks > 0).then(|| statistics.f_bavail.saturating_mul(statistics.f_frsize)),
        free_inodes: (statistics.f_files > 0 && counts_inodes).then_some(statistics.f_favail),
    }
}

fn own_folder(folder: &Path, mount: &Mount) -> Option<PathBuf> {
    let uid = rustix::process::getuid().as_raw();
    let is_own = |above: &&Path| above.starts_with(&mount.point) && above.metadata().is_ok_and(|it| it.uid() == uid);
    folder.ancestors().take_while(is_own).last().map(Path::to_path_buf)
}

fn ask_commands(place: &mut Place, folder: &Path) {
    let Some(mount) = &place.mount else { return };
    let own_folder = folder.to_owned();
    let asked = place
        .afs
        .map(|_| (TimedTask::start(afs::ask_for_token), TimedTask::start(move || afs::ask_if_open(&own_folder))));
    let deadline = Instant::now() + tool::TIME_LIMIT;
    place.quota = Quota::ask(mount, folder, time::now());
    if let (Some(afs), Some((token, access_list))) = (&mut place.afs, asked) {
        afs.has_token = token.wait_until(deadline).flatten();
        afs.is_open = access_list.wait_until(deadline).flatten();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_that_is_not_there_yet_is_judged_by_where_it_leads() {
        let scratch = tempfile::tempdir().unwrap();
        let root = scratch.path().canonicalize().unwrap();
        std::os::unix::fs::symlink(root.join("absent"), root.join("link")).unwrap();
        let place = Look::start(&root.join("link/run"), Access::KernelOnly).finish(Duration::from_secs(60));
        assert!(place.is_absent && place.refusal.is_none());
        assert_eq!((place.real, place.folder), (root.join("absent/run"), Some(root)));
    }

    #[test]
    fn no_free_inode_is_believed_only_of_a_filesystem_that_counts_them() {
        let table =
            MountTable::parse("1 0 0:1 / /a rw - ext4 /dev/a rw\n2 0 0:2 / /b rw - fuse.ceph-fuse ceph-fuse rw");
        let table = table.unwrap();
        let mut statistics = fs::statvfs("/").unwrap();
        (statistics.f_files, statistics.f_favail) = (5000, 0);
        let free = |path| space(&statistics, table.mount_of(Path::new(path))).free_inodes;
        assert_eq!([free("/a"), free("/b")], [Some(0), None]);
    }
}
