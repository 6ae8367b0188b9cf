//! All that is known of the storage at a path.

use std::path::{Path, PathBuf};

use rustix::io::Errno;

use super::afs::Afs;
use super::filesystem::Filesystem;
use super::mounts::{Mount, MountTable};
use super::probe::{Outcome, Probe};
use super::quota::Quota;
use super::resolve::DanglingLink;
use crate::os::{absolute, tidy};

/// What is free to a user who is not root. `None` where the filesystem doesn't count it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Space {
    pub free_bytes: Option<u64>,
    pub free_inodes: Option<u64>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Place {
    /// As given, made absolute.
    pub path: PathBuf,
    /// With symlinks resolved.
    pub real: PathBuf,
    /// The nearest folder that exists, if the disk was looked at.
    pub folder: Option<PathBuf>,
    /// The highest folder on the way there that is this user's, on the same mount.
    pub own_folder: Option<PathBuf>,
    pub exists: bool,
    /// Whether the kernel said that it does not exist. In a closed folder, neither is known.
    pub is_absent: bool,
    pub dangling: Option<DanglingLink>,
    pub mount: Option<Mount>,
    /// Of the whole filesystem.
    pub space: Space,
    pub quota: Option<Quota>,
    /// Why the kernel says that this user can't write there.
    pub refusal: Option<Errno>,
    pub probes: Vec<Outcome>,
    pub afs: Option<Afs>,
    pub unresponsive: bool,
}

impl Place {
    /// By a mount table alone, touching no disk.
    pub fn in_table(path: &Path, table: &MountTable) -> Self {
        let path = absolute(path);
        let real = tidy(&path);
        Self { mount: table.mount_of(&real).cloned(), path, real, ..Self::default() }
    }

    /// Whether it exists, or a folder not far above it does. If not, it is likely another machine's.
    pub fn is_near(&self) -> bool {
        let depth = |path: &Path| path.iter().count();
        let is_close = |folder: &PathBuf| depth(folder) > 1 && depth(&self.real) <= depth(folder) + 2;
        self.exists || self.folder.as_ref().is_some_and(is_close)
    }

    pub fn is_file(&self) -> bool {
        self.exists && self.folder.as_ref() != Some(&self.real)
    }

    pub fn filesystem(&self) -> Filesystem {
        self.mount.as_ref().map_or(Filesystem::Unknown, |mount| mount.filesystem)
    }

    /// Whether both are on one disk or export. All of AFS has one source, which so says nothing.
    pub fn is_on_export_of(&self, other: &Self) -> bool {
        let (Some(ours), Some(theirs)) = (&self.mount, &other.mount) else { return false };
        ours.source == theirs.source && ours.filesystem != Filesystem::Afs
    }

    pub fn has_option(&self, option: &str) -> bool {
        self.mount.as_ref().is_some_and(|mount| mount.has(option))
    }

    pub fn is_soft_nfs(&self) -> bool {
        self.filesystem() == Filesystem::Nfs && (self.has_option("soft") || self.has_option("softerr"))
    }

    /// Whether it is on AFS, and this session has no token.
    pub fn lacks_token(&self) -> bool {
        self.afs.is_some_and(|afs| afs.has_token == Some(false))
    }

    /// What this user may still write: the less of what the filesystem and the quota have left.
    pub fn room(&self) -> Space {
        let quota = self.quota.unwrap_or_default();
        let less = |a: Option<u64>, b: Option<u64>| a.into_iter().chain(b).min();
        Space {
            free_bytes: less(self.space.free_bytes, quota.kib.left().map(|kib| kib.saturating_mul(1024))),
            free_inodes: less(self.space.free_inodes, quota.files.left()),
        }
    }

    pub fn outcome(&self, probe: Probe) -> Option<&Outcome> {
        self.probes.iter().find(|outcome| outcome.probe == probe)
    }

    pub fn passed(&self, probe: Probe) -> bool {
        self.outcome(probe).is_some_and(|outcome| outcome.failure.is_none())
    }
}
