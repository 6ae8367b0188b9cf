//! All that is known of the storage at a path.

use std::path::{self, Component, Path, PathBuf};

use rustix::fs::{self, StatVfsMountFlags};
use rustix::io::Errno;

use super::afs::Afs;
use super::{Filesystem, Mount, MountTable, Outcome, probe};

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

/// What is free to a user who is not root. `None` where the filesystem doesn't count it.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize)]
pub(crate) struct Space {
    pub free_bytes: Option<u64>,
    pub free_inodes: Option<u64>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Place {
    /// As given, made absolute.
    pub path: PathBuf,
    /// With symlinks resolved.
    pub real: PathBuf,
    /// The nearest folder that exists, if the disk was looked at.
    pub folder: Option<PathBuf>,
    pub exists: bool,
    pub mount: Option<Mount>,
    pub space: Space,
    /// Why the kernel says that this user can't write there.
    pub refusal: Option<Errno>,
    pub probes: Vec<Outcome>,
    pub afs: Option<Afs>,
    pub unresponsive: bool,
}

impl Place {
    /// By a mount table alone, touching no disk.
    pub fn in_table(path: &Path, table: &MountTable) -> Self {
        let path = path::absolute(path).unwrap_or_else(|_| path.into());
        let real = normalized(PathBuf::new(), &path);
        Self { mount: table.mount_of(&real).cloned(), path, real, ..Self::default() }
    }

    pub fn unresponsive(path: &Path) -> Self {
        // Links on the way to the dead mount could be read, but any of them could hang too.
        Self { unresponsive: true, ..Self::in_table(path, &MountTable::current()) }
    }

    /// Looks at the disk. It can hang on a dead mount, so run it as a timed task.
    pub fn look(path: &Path, access: Access) -> Self {
        let path = path::absolute(path).unwrap_or_else(|_| path.into());
        let real = real_path(&path);
        let existing = real.ancestors().find(|ancestor| ancestor.exists()).unwrap_or(&real);
        let folder = existing.ancestors().find(|ancestor| ancestor.is_dir()).unwrap_or(existing);
        let statistics = fs::statvfs(folder);
        // Only now, since the calls above make an automounter mount it.
        let mount = MountTable::current().mount_of(&real).cloned();
        let afs = mount
            .as_ref()
            .is_some_and(|mount| mount.filesystem == Filesystem::Afs)
            .then(|| Afs::look(folder, access != Access::KernelOnly));
        let space = statistics.as_ref().ok().filter(|_| afs.is_none()).map(|statistics| Space {
            free_bytes: (statistics.f_blocks > 0).then(|| statistics.f_bavail.saturating_mul(statistics.f_frsize)),
            free_inodes: (statistics.f_files > 0).then_some(statistics.f_favail),
        });
        let refusal = match statistics {
            Ok(statistics) if statistics.f_flag.contains(StatVfsMountFlags::RDONLY) => Some(Errno::ROFS),
            _ if existing != folder && existing != real => Some(Errno::NOTDIR),
            _ => fs::access(existing, fs::Access::WRITE_OK).err(),
        };
        let probes = if access == Access::Write { probe::run(folder) } else { Vec::new() };
        let (exists, folder, space) = (existing == real, Some(folder.into()), space.unwrap_or_default());
        Self { path, real, folder, exists, mount, space, refusal, probes, afs, unresponsive: false }
    }

    /// Whether it exists, or a folder not far above it does. If not, it is likely another machine's.
    pub fn is_near(&self) -> bool {
        let depth = |path: &Path| path.iter().count();
        self.exists
            || self.folder.as_ref().is_some_and(|folder| depth(folder) > 1 && depth(&self.real) - depth(folder) <= 2)
    }

    pub fn is_file(&self) -> bool {
        self.exists && self.folder.as_ref() != Some(&self.real)
    }

    pub fn filesystem(&self) -> Filesystem {
        self.mount.as_ref().map_or(Filesystem::Unknown, |mount| mount.filesystem)
    }
}

/// `path` with its symlinks resolved, even if it, or a link's target, doesn't exist yet.
pub(crate) fn real_path(path: &Path) -> PathBuf {
    resolved(&path::absolute(path).unwrap_or_else(|_| path.into()), 0)
}

fn resolved(path: &Path, links_followed: u8) -> PathBuf {
    for ancestor in path.ancestors() {
        let rest = path.strip_prefix(ancestor).unwrap_or(path);
        if let Ok(real) = ancestor.canonicalize() {
            return normalized(real, rest);
        }
        if let (Ok(target), Some(parent), ..40) = (ancestor.read_link(), ancestor.parent(), links_followed) {
            return resolved(&parent.join(target).join(rest), links_followed + 1);
        }
    }
    path.into()
}

fn normalized(mut base: PathBuf, rest: &Path) -> PathBuf {
    for component in rest.components() {
        match component {
            Component::ParentDir => drop(base.pop()),
            Component::CurDir => {}
            _ => base.push(component),
        }
    }
    base
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_that_is_not_there_yet_is_judged_by_where_it_leads() {
        let scratch = tempfile::tempdir().unwrap();
        let root = scratch.path().canonicalize().unwrap();
        std::os::unix::fs::symlink(root.join("absent"), root.join("link")).unwrap();
        std::os::unix::fs::symlink(root.join("loop"), root.join("loop")).unwrap();
        let place = Place::look(&root.join("link/run"), Access::Read);
        assert_eq!((place.real, place.folder), (root.join("absent/run"), Some(root.clone())));
        assert_eq!(Place::look(&root.join("loop/run"), Access::Read).folder, Some(root));
    }
}
