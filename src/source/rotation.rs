//! The parts of a rotated log, and their order.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::input::Input;
use super::names::unpacked;

/// Only the global event log rotates, and it says what it is in its first record.
pub(super) fn is_global_log(head: &[u8]) -> bool {
    memchr::memmem::find(&head[..head.len().min(1024)], b"Global JobLog:").is_some()
}

/// The earlier parts of the log at `path` that exist, oldest first.
pub(super) fn earlier_parts(path: &Path) -> Vec<PathBuf> {
    let existing = |suffix: &str| {
        let mut names = ["", ".gz", ".xz", ".bz2", ".zst"].iter();
        names
            .find_map(|packing| Some(path.with_added_extension(format!("{suffix}{packing}"))).filter(|it| it.is_file()))
    };
    let mut parts: Vec<PathBuf> = (1..).map_while(|age| existing(&age.to_string())).collect();
    parts.extend(existing("old"));
    parts.reverse();
    parts
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Age {
    Old,
    Numbered(std::cmp::Reverse<u32>),
    Live,
}

/// Parts sort by their log, and then from the oldest.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct PartName<'p> {
    base: &'p OsStr,
    age: Age,
    path: &'p OsStr,
}

impl<'p> PartName<'p> {
    fn of(path: &'p Path) -> Self {
        let path = path.as_os_str();
        let (base, suffix) = path.to_str().and_then(|name| unpacked(name).rsplit_once('.')).unwrap_or_default();
        let age = match suffix.parse() {
            Ok(number) => Age::Numbered(std::cmp::Reverse(number)),
            Err(_) if suffix == "old" => Age::Old,
            Err(_) => return Self { base: path, age: Age::Live, path },
        };
        Self { base: OsStr::from_bytes(base.as_bytes()), age, path }
    }
}

/// `EventLog` for `EventLog.old` or `EventLog.2.gz`. Any other path is its own.
pub(super) fn live_path_of(path: &Path) -> &Path {
    Path::new(PartName::of(path).base)
}

/// The files that a search found, in order, with the parts of each rotated log joined.
pub(super) fn in_order(files: &[PathBuf]) -> Vec<Input> {
    let mut parts: Vec<PartName<'_>> = files.iter().map(|path| PartName::of(path)).collect();
    parts.sort_unstable();
    let mut inputs = Vec::with_capacity(parts.len());
    for family in parts.chunk_by(|a, b| a.base == b.base) {
        // `job.log.0`, `job.log.1` and so on are more often one job's each, but then there is a 0.
        let is_rotated = family.last().is_some_and(|newest| newest.age == Age::Live)
            && family.iter().all(|part| part.age != Age::Numbered(std::cmp::Reverse(0)));
        for (index, part) in family.iter().enumerate() {
            inputs.push(Input { path: part.path.into(), named: false, continues: is_rotated && index > 0 });
        }
    }
    inputs
}
