//! The end of a job's stderr.

use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use crate::os;

const TAIL_BYTES: u64 = 4096;
const TAIL_LINES: usize = 5;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Stderr {
    pub path: PathBuf,
    /// Its last lines that are not blank.
    pub lines: Vec<String>,
}

/// `None` unless `path` is a plain file that can be read.
pub(crate) fn last_lines(path: &Path) -> Option<Stderr> {
    let file = os::open_without_waiting(path).ok()?;
    let length = file.metadata().ok().filter(|metadata| metadata.is_file())?.len();
    let mut bytes = vec![0; length.min(TAIL_BYTES) as usize];
    file.read_exact_at(&mut bytes, length.saturating_sub(TAIL_BYTES)).ok()?;
    let text = String::from_utf8_lossy(&bytes);
    let lines: Vec<&str> = text.split(['\n', '\r']).map(str::trim_end).filter(|line| !line.is_empty()).collect();
    let last = lines[lines.len().saturating_sub(TAIL_LINES)..].iter().map(|line| line.chars().take(300).collect());
    Some(Stderr { path: path.into(), lines: last.collect() })
}
