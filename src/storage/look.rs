//! Looks at places, and gives up only when the disk has stopped answering.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use rustix::fs::{self, StatVfs, StatVfsMountFlags};
use rustix::io::Errno;

use super::afs::{self, Afs};
use super::filesystem::Filesystem;
use super::mounts::{Mount, MountTable};
use super::place::{Place, Space};
use super::quota::Quota;
use super::resolve::resolve;
use super::{probe, tool};
use crate::event::time;
use crate::os::{PATIENCE, TimedTask, absolute, in_order, note_progress};

const LINKS_TIME_LIMIT: Duration = Duration::from_millis(200);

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

impl Place {
    pub fn look(path: &Path, access: Access) -> Self {
        Self::look_at_all(&[path.into()], access).pop().unwrap_or_default()
    }

    /// Looks at the paths side by side, and gives their places in the same order.
    pub fn look_at_all(paths: &[PathBuf], access: Access) -> Vec<Self> {
        let calls = paths.iter().map(|path| {
            let own = absolute(path);
            (path.clone(), move || look(own, access))
        });
        let places = in_order(PATIENCE, calls).zip(paths);
        places.map(|(place, path)| place.unwrap_or_else(|_| Self::unresponsive(path))).collect()
    }

    pub fn unresponsive(path: &Path) -> Self {
        Self { unresponsive: true, ..Self::by_links(path) }
    }

    /// For a path on a mount that may hang: only the links on the way to that mount are read.
    pub fn by_links(path: &Path) -> Self {
        let (path, (sender, leads)) = (absolute(path), mpsc::channel());
        let own = path.clone();
        TimedTask::start(move || resolve(&own, &|real| drop(sender.send(real.to_owned())))).wait(LINKS_TIME_LIMIT);
        let real = leads.try_iter().last().unwrap_or_else(|| path.clone());
        Self { path, ..Self::in_table(&real, &MountTable::current()) }
    }
}

fn look(path: PathBuf, access: Access) -> Place {
    let resolved = resolve(&path, &|_| note_progress());
    note_progress();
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
    note_progress();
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
    note_progress();
    // A folder above the one that stopped the look says nothing of the place, and nor does the root.
    let is_reached = place.exists || (place.is_absent && folder.parent().is_some());
    if access == Access::Write && is_reached && matches!(refusal, None | Some(Errno::ACCESS | Errno::ROFS)) {
        place.probes = probe::run(folder, &note_progress);
    }
    if access != Access::KernelOnly {
        note_progress();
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
        let place = Place::look(&root.join("link/run"), Access::KernelOnly);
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
