//! The kinds of filesystem that clusters have.

use std::path::Path;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Filesystem {
    /// A disk of this machine, or an overlay on one.
    Local,
    /// A local FAT or exFAT disk.
    Fat,
    Memory,
    Nfs,
    Afs,
    Smb,
    Eos,
    Cvmfs,
    /// Lustre, GPFS, CephFS, BeeGFS and the like.
    Parallel,
    /// sshfs or an object store: remote files, mounted by one user on one host.
    Personal,
    /// An automount point with nothing mounted on it yet.
    Autofs,
    /// `/proc`, `/sys` and the like.
    Kernel,
    Unknown,
}

impl Filesystem {
    /// FUSE filesystems name themselves in their type, or else in their source. EOS may give only the name of
    /// an instance, such as `home-a`, and is then known by its mount point.
    pub fn of(kind: &str, source: &str, point: &Path) -> Self {
        match kind.strip_prefix("fuse.").unwrap_or(kind) {
            "ext2" | "ext3" | "ext4" | "xfs" | "btrfs" | "zfs" | "f2fs" | "jfs" | "reiserfs" | "bcachefs" | "ntfs"
            | "ntfs3" | "fuseblk" | "overlay" | "aufs" | "fuse-overlayfs" | "squashfs" | "erofs" | "iso9660" => {
                Self::Local
            }
            "vfat" | "msdos" | "exfat" => Self::Fat,
            "tmpfs" | "ramfs" | "rootfs" => Self::Memory,
            "nfs" | "nfs3" | "nfs4" => Self::Nfs,
            "afs" | "openafs" | "auristorfs" | "yfs" => Self::Afs,
            "cifs" | "smb3" | "smbfs" => Self::Smb,
            "eos" | "eosxd" => Self::Eos,
            "cvmfs" | "cvmfs2" => Self::Cvmfs,
            "lustre" | "gpfs" | "ceph" | "ceph-fuse" | "beegfs" | "fhgfs" | "panfs" | "wekafs" | "glusterfs"
            | "pvfs2" | "gfs2" | "ocfs2" | "quobyte" => Self::Parallel,
            "sshfs" | "s3fs" | "rclone" | "gcsfuse" | "blobfuse" | "blobfuse2" | "goofys" | "mountpoint-s3" => {
                Self::Personal
            }
            "autofs" => Self::Autofs,
            "proc" | "sysfs" | "devtmpfs" | "devpts" | "cgroup" | "cgroup2" | "securityfs" | "debugfs" | "tracefs"
            | "configfs" | "mqueue" | "hugetlbfs" | "pstore" | "bpf" | "fusectl" | "nsfs" | "binfmt_misc"
            | "selinuxfs" | "efivarfs" | "rpc_pipefs" | "nfsd" => Self::Kernel,
            "fuse" if source.starts_with("eos") || point.starts_with("/eos") => Self::Eos,
            "fuse" if source != "fuse" && !source.starts_with("fuse.") => {
                match Self::of(source.split('#').next().unwrap_or(source), "fuse", point) {
                    known @ (Self::Cvmfs | Self::Parallel | Self::Personal | Self::Afs) => known,
                    _ => Self::Unknown,
                }
            }
            _ => Self::Unknown,
        }
    }

    /// Whether it is known that no other host sees it.
    pub fn is_local(self) -> bool {
        matches!(self, Self::Local | Self::Fat | Self::Memory | Self::Kernel)
    }

    /// Whether this host alone has it: a local disk, or a mount that one user made here.
    pub fn is_private(self) -> bool {
        self.is_local() || self == Self::Personal
    }

    /// Whether it is of a kind that sites mount on many hosts.
    pub fn is_shared(self) -> bool {
        matches!(self, Self::Nfs | Self::Afs | Self::Smb | Self::Eos | Self::Cvmfs | Self::Parallel)
    }

    pub fn description(self) -> &'static str {
        match self {
            Self::Local | Self::Fat => "a local disk",
            Self::Memory => "this machine's memory",
            Self::Nfs => "NFS",
            Self::Afs => "AFS",
            Self::Smb => "an SMB share",
            Self::Eos => "EOS",
            Self::Cvmfs => "CVMFS",
            Self::Parallel => "a cluster filesystem",
            Self::Personal => "a personal FUSE mount",
            Self::Autofs => "an automount point with nothing mounted",
            Self::Kernel => "a view of the kernel",
            Self::Unknown => "a filesystem of unknown kind",
        }
    }
}
