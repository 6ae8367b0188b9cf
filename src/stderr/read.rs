//! Reads the end of a stderr, whatever kind of file it turns out to be.

use std::io;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;

use super::crash::{Crash, crash_among};
use super::pick::{ErrorLine, error_among, push_printable, shown_lines, without_colours};
use crate::os;

/// Enough for the long stack traces of ROOT and Java.
const END_BYTES: u64 = 64 << 10;
const LAST_LINES: usize = 10;

/// What the end of a stderr says.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Stderr {
    pub error: Option<ErrorLine>,
    pub crash: Option<Crash>,
    /// When the file was last written, in Unix seconds.
    pub written: Option<i64>,
    /// Whether all of the file was read, so that the error's line number is the file's.
    pub is_whole: bool,
    /// Its last lines that are not blank, with a newline after each.
    pub end: String,
}

impl Stderr {
    pub fn of(text: &str, is_whole: bool) -> Self {
        let text = without_colours(text);
        let lines = shown_lines(&text);
        let last: Vec<&str> = lines.iter().rev().copied().filter(|line| !line.is_empty()).take(LAST_LINES).collect();
        let mut end = String::with_capacity(text.len().min(1024));
        for line in last.into_iter().rev() {
            push_printable(&mut end, line);
            end.push('\n');
        }
        Self { error: error_among(&lines), crash: crash_among(&lines), written: None, is_whole, end }
    }

    /// The error's line in the file, if that is known.
    pub fn line_number(&self) -> Option<usize> {
        self.error.as_ref().filter(|_| self.is_whole).map(|error| error.line)
    }
}

pub(crate) fn read_stderr(path: &Path) -> io::Result<Stderr> {
    read_stderr_with(path, Stderr::of)
}

/// `parse` is given the end of the file, and whether that is all of it.
pub(crate) fn read_stderr_with(path: &Path, parse: impl FnOnce(&str, bool) -> Stderr) -> io::Result<Stderr> {
    let file = os::open_without_waiting(path)?;
    let metadata = file.metadata()?;
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a plain file"));
    }
    let start = metadata.len().saturating_sub(END_BYTES);
    let mut bytes = vec![0; (metadata.len() - start) as usize];
    file.read_exact_at(&mut bytes, start)?;
    let text = encoding_rs::UTF_8.decode(&bytes).0;
    // The first line is cut, and half a line can mislead.
    let whole_lines = text.split_once('\n').filter(|(_, rest)| start > 0 && !rest.is_empty());
    let stderr = parse(whole_lines.map_or(&text, |(_, rest)| rest), start == 0);
    Ok(Stderr { written: Some(metadata.mtime()), ..stderr })
}
