//! The mount table, and which mount a path is on.

use std::path::{Path, PathBuf};

use procfs_core::process::MountInfo;

use super::filesystem::Filesystem;
use crate::os;
use crate::source::{Error, Problem};

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Mount {
    id: i32,
    parent: i32,
    pub point: PathBuf,
    /// The kernel's name for its type.
    pub kind: String,
    pub source: String,
    pub filesystem: Filesystem,
    /// Those of the mount and of its superblock, sorted, as `name` or `name=value`.
    pub options: Vec<String>,
}

impl Mount {
    pub fn has(&self, option: &str) -> bool {
        self.options.iter().any(|known| known == option)
    }

    /// The options with one of these names.
    pub fn options_named(&self, names: &[&str]) -> Vec<&str> {
        let named = |option: &&str| option.split('=').next().is_some_and(|name| names.contains(&name));
        self.options.iter().map(String::as_str).filter(named).collect()
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct MountTable(Vec<Mount>);

/// The kernel writes a space, a `#` and some other characters as `\` and three octal digits.
fn unescape(field: &str) -> String {
    let mut text = String::new();
    let mut rest = field;
    while let Some((before, after)) = rest.split_once('\\') {
        text.push_str(before);
        match after.get(..3).and_then(|digits| u8::from_str_radix(digits, 8).ok()).filter(u8::is_ascii) {
            Some(byte) => {
                text.push(byte.into());
                rest = &after[3..];
            }
            None => {
                text.push('\\');
                rest = after;
            }
        }
    }
    text + rest
}

fn mount(line: &str) -> Option<Mount> {
    let info = MountInfo::from_line(line).ok()?;
    let mut options = Vec::new();
    for (name, value) in info.mount_options.into_iter().chain(info.super_options) {
        options.push(match value {
            Some(value) => format!("{name}={}", unescape(&value)),
            None => name,
        });
    }
    options.sort_unstable();
    options.dedup();
    let (kind, source) = (unescape(&info.fs_type), unescape(&info.mount_source.unwrap_or_default()));
    let point = PathBuf::from(unescape(&info.mount_point.to_string_lossy()));
    let filesystem = Filesystem::of(&kind, &source, &point);
    Some(Mount { id: info.mnt_id, parent: info.pid, point, kind, source, filesystem, options })
}

impl MountTable {
    /// This machine's. It is empty where there is no `/proc`, and every mount is then unknown.
    pub fn current() -> Self {
        Self::read(Path::new("/proc/self/mountinfo")).unwrap_or_default()
    }

    pub fn read(path: &Path) -> Result<Self, Error> {
        let text = std::fs::File::open(path).and_then(|file| os::read_text(file, 64));
        Self::parse(&text.map_err(|error| Error::new(path, error))?).map_err(|problem| Error::new(path, problem))
    }

    /// Lines before the first mount are taken for a title or a prompt. A bad line after it could be
    /// the very mount that matters, so it is an error.
    pub fn parse(text: &str) -> Result<Self, Problem> {
        let mut mounts = Vec::new();
        for (line, number) in text.lines().map(str::trim).zip(1..) {
            match mount(line) {
                Some(mount) => mounts.push(mount),
                None if line.starts_with(|c: char| c.is_ascii_digit()) && line.contains(" /") => {
                    return Err(Problem::Other(format!("line {number} is not a whole line of /proc/self/mountinfo")));
                }
                None => {}
            }
        }
        match mounts.is_empty() {
            true => Err(Problem::Other("no mounts in it; expected a copy of /proc/self/mountinfo".into())),
            false => Ok(Self(mounts)),
        }
    }

    pub fn mounts(&self) -> &[Mount] {
        &self.0
    }

    /// The mount that is on top at `path`, which must be absolute and free of symlinks.
    pub fn mount_of(&self, path: &Path) -> Option<&Mount> {
        let above: Vec<&Mount> = self.0.iter().filter(|mount| path.starts_with(&mount.point)).collect();
        let rests_on = |mount: &Mount, base: &Mount| {
            let parent = |mount: &&Mount| above.iter().copied().find(|other| other.id == mount.parent);
            std::iter::successors(Some(mount), parent).take(64).any(|ancestor| ancestor.id == base.id)
        };
        // A later mount at or above another's place covers it, unless that one is mounted inside it.
        let is_covered = |index: usize| {
            let mount = above[index];
            above[index + 1..]
                .iter()
                .rev()
                .any(|later| mount.point.starts_with(&later.point) && !rests_on(mount, later))
        };
        let mut top: Option<&Mount> = None;
        for (index, &mount) in above.iter().enumerate() {
            let is_higher = top.is_none_or(|top| mount.point.starts_with(&top.point) && !rests_on(top, mount));
            if is_higher && !is_covered(index) {
                top = Some(mount);
            }
        }
        top
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_mount_on_top_wins() {
        let table = MountTable::parse(
            "5 1 0:5 / /proc rw - proc proc rw\n\
             1 0 0:1 / / rw - xfs /dev/a rw\n\
             2 1 0:2 / /data/old rw - ext4 /dev/b rw\n\
             3 1 0:3 / /data rw - autofs map rw\n\
             4 3 0:4 / /data rw - nfs4 host:/data rw\n\
             6 1 0:6 / /a\\040b rw - fuse cvmfs2 ro\n",
        )
        .unwrap();
        let kind = |path| table.mount_of(Path::new(path)).unwrap().filesystem;
        assert_eq!(kind("/data/old/run"), Filesystem::Nfs);
        assert_eq!(kind("/database"), Filesystem::Local);
        assert_eq!(kind("/proc/1"), Filesystem::Kernel);
        assert_eq!(kind("/a b/c"), Filesystem::Cvmfs);
    }

    #[test]
    fn every_octal_escape_is_undone() {
        let table = MountTable::parse(r"1 0 0:1 / /a\040b\134043\9 rw - fuse sshfs\043al@host:/ rw").unwrap();
        let mount = &table.mounts()[0];
        assert_eq!((mount.point.to_str(), mount.source.as_str()), (Some(r"/a b\043\9"), "sshfs#al@host:/"));
        assert_eq!(mount.filesystem, Filesystem::Personal);
    }

    #[test]
    fn eos_is_known_by_where_it_is_mounted() {
        let table = "1 0 0:1 / /eos/home-a rw - fuse home-a rw\n2 0 0:2 / /mnt/home-a rw - fuse home-a rw";
        let kinds: Vec<_> = MountTable::parse(table).unwrap().mounts().iter().map(|mount| mount.filesystem).collect();
        assert_eq!(kinds, [Filesystem::Eos, Filesystem::Unknown]);
    }

    #[test]
    fn a_cut_line_is_an_error() {
        let problem = MountTable::parse("1 0 0:1 / / rw - xfs /dev/a rw\n2 1 0:2 / /home rw").unwrap_err();
        assert!(problem.to_string().starts_with("line 2 "));
    }
}
