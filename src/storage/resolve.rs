//! Follows a path's symlinks one name at a time, so that it is known where a look failed or hung.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use rustix::io::Errno;

use crate::os::{absolute, tidy};

/// As many as the kernel follows.
const MAX_LINKS: usize = 40;

/// A symlink whose target does not exist.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct DanglingLink {
    pub link: PathBuf,
    pub target: PathBuf,
}

#[derive(Debug, Default)]
pub(super) struct Resolved {
    pub real: PathBuf,
    /// The part of `real` that is known to exist.
    pub existing: PathBuf,
    /// Why the rest is not.
    pub error: Option<Errno>,
    pub dangling: Option<DanglingLink>,
}

/// A part of a path that is still to be looked up.
struct Name {
    text: OsString,
    /// The link whose target has this name, if any.
    source: Option<DanglingLink>,
}

/// The names of `path`, last first.
fn names(path: &Path, source: Option<DanglingLink>) -> Vec<Name> {
    path.iter().rev().map(|text| Name { text: text.into(), source: source.clone() }).collect()
}

/// Where `base` and then `names` lead, if none of them is a link.
fn joined(base: &Path, names: &[Name]) -> PathBuf {
    let mut path = base.to_owned();
    path.extend(names.iter().rev().map(|name| &name.text));
    tidy(&path)
}

/// `path` with its symlinks resolved, even if it, or a link's target, doesn't exist yet.
pub(crate) fn real_path(path: &Path) -> PathBuf {
    resolve(&absolute(path), &|_| {}).real
}

/// After each link, `on_link` is told where the path now leads.
pub(super) fn resolve(path: &Path, on_link: &dyn Fn(&Path)) -> Resolved {
    let (mut existing, mut pending) = (PathBuf::new(), names(path, None));
    let mut links = 0;
    while let Some(name) = pending.pop() {
        let next = tidy(&existing.join(&name.text));
        let error = match next.read_link() {
            Ok(target) if links < MAX_LINKS => {
                links += 1;
                pending.extend(names(&target, Some(DanglingLink { link: next, target: target.clone() })));
                on_link(&joined(&existing, &pending));
                continue;
            }
            Ok(_) => Errno::LOOP,
            Err(error) => Errno::from_io_error(&error).unwrap_or(Errno::NOENT),
        };
        // That is how the kernel says that it exists, and is no link.
        if error == Errno::INVAL {
            existing = next;
            continue;
        }
        let real = joined(&next, &pending);
        while !real.starts_with(&existing) && existing.pop() {}
        let dangling = name.source.filter(|_| error == Errno::NOENT);
        return Resolved { real, existing, error: Some(error), dangling };
    }
    Resolved { real: existing.clone(), existing, ..Resolved::default() }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn only_a_link_whose_own_target_is_absent_dangles() {
        let scratch = tempfile::tempdir().unwrap();
        let root = scratch.path().canonicalize().unwrap();
        std::fs::create_dir_all(root.join("a/b")).unwrap();
        for (link, target) in [("good", "a/b"), ("bad", "a/gone"), ("loop", "loop")] {
            symlink(target, root.join(link)).unwrap();
        }
        let resolved = |path: &str| resolve(&root.join(path), &|_| {});
        let bad = resolved("bad/job.log");
        assert_eq!((bad.real, bad.existing), (root.join("a/gone/job.log"), root.join("a")));
        assert_eq!(bad.dangling, Some(DanglingLink { link: root.join("bad"), target: "a/gone".into() }));
        assert_eq!(resolved("good/job.log").dangling, None);
        assert_eq!(resolved("good/..").real, root.join("a"));
        assert_eq!(resolved("loop/run").error, Some(Errno::LOOP));
    }
}
