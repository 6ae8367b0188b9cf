//! Paths in a plainer spelling. Nothing here touches a filesystem, so a path may be gone or hang.

use std::path::{Component, Path, PathBuf};

/// `path` with no `.` in it. It leads to the same file.
pub(crate) fn without_dots(path: &Path) -> PathBuf {
    path.components().filter(|part| *part != Component::CurDir).collect()
}

/// `path` with no `.` and no `name/..`. It leads to the same file unless `name` is a symlink.
pub(crate) fn tidy(path: &Path) -> PathBuf {
    let mut tidy = PathBuf::with_capacity(path.as_os_str().len());
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if tidy.has_root() || tidy.file_name().is_some() => drop(tidy.pop()),
            _ => tidy.push(component),
        }
    }
    tidy
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_name_cancels_a_step_up() {
        for (path, tidied) in [("./a/./b/../c", "a/c"), ("../../a", "../../a"), ("a/../../b", "../b"), ("/../a", "/a")]
        {
            assert_eq!(tidy(Path::new(path)).as_os_str(), tidied);
        }
        assert_eq!(without_dots(Path::new("./link/.././a")).as_os_str(), "link/../a");
    }
}
