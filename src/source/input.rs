//! One file or stream: opening it, and telling whether it is a log.

use std::fs::{File, Metadata};
use std::io::{self, Cursor, Read};
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::error::Problem;
use super::names::is_named_like_a_log;
use super::packing::{MAGIC_BYTES, Packing};
use crate::event::{classad, has_record_start, time};
use crate::os::open_without_waiting;

/// How much of a file a folder search looks at.
pub(super) const SNIFF_BYTES: usize = 8 << 10;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Input {
    pub path: PathBuf,
    /// Asked for by name. A file that a search found is passed over if it is no log.
    pub named: bool,
    /// A later part of the rotated log before it.
    pub continues: bool,
}

impl Input {
    pub fn new(path: impl Into<PathBuf>, named: bool) -> Self {
        Self { path: path.into(), named, continues: false }
    }

    pub fn is_stdin(&self) -> bool {
        self.path == Path::new("-")
    }

    /// Whether a failure to read it is told. One that a search found may be anybody's private file.
    pub(super) fn is_worth_naming(&self, problem: &Problem) -> bool {
        match problem {
            _ if self.named => true,
            Problem::Missing => false,
            _ => is_named_like_a_log(&self.path),
        }
    }

    pub(super) fn open(&self) -> io::Result<Opened> {
        let file = match self {
            _ if self.is_stdin() => File::from(io::stdin().as_fd().try_clone_to_owned()?),
            // A named pipe is a stream that the user wants us to wait for.
            Self { named: true, .. } => File::open(&self.path)?,
            _ => open_without_waiting(&self.path)?,
        };
        let metadata = file.metadata()?;
        let is_stream = self.is_stdin() || !metadata.is_file();
        Ok(Opened {
            stamp: Stamp::of(&metadata),
            is_stream,
            reader: decoded(Whole { file, len: metadata.len(), read: 0 })?,
        })
    }
}

/// Which file it is, and how far it had got.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Stamp {
    pub identity: (u64, u64),
    pub len: u64,
    pub written: i64,
    pub written_nanos: i64,
}

impl Stamp {
    pub fn of(metadata: &Metadata) -> Self {
        Self {
            identity: (metadata.dev(), metadata.ino()),
            len: metadata.len(),
            written: if metadata.is_file() { metadata.mtime() } else { time::now() },
            written_nanos: metadata.mtime_nsec(),
        }
    }
}

pub(super) struct Opened {
    pub reader: Box<dyn Read + Send>,
    pub stamp: Stamp,
    /// It can be read only once.
    pub is_stream: bool,
}

/// A file that must not shrink under us, since a part would pass for all of it.
struct Whole {
    file: File,
    len: u64,
    read: u64,
}

impl Read for Whole {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        let read = self.file.read(bytes)?;
        self.read += read as u64;
        if read == 0 && self.read < self.len && self.file.metadata()?.len() < self.len {
            return Err(io::Error::other("it was truncated while it was being read"));
        }
        Ok(read)
    }
}

fn decoded(mut file: Whole) -> io::Result<Box<dyn Read + Send>> {
    let mut head = vec![0; SNIFF_BYTES];
    let mut filled = 0;
    while filled < MAGIC_BYTES {
        match file.read(&mut head[filled..])? {
            0 => break,
            read => filled += read,
        }
    }
    head.truncate(filled);
    let packing = Packing::of(&head);
    let bytes = Cursor::new(head).chain(file);
    let mut decoder = DecodeReaderBytesBuilder::new();
    decoder.utf8_passthru(true).strip_bom(true);
    Ok(match packing {
        Some(packing) => Box::new(decoder.build(packing.unpack(bytes)?)),
        None => Box::new(decoder.build(bytes)),
    })
}

/// Whether a file's first bytes are a log's. A title or the end of a record may come first, but not
/// the prose of a page or the code of a program that merely quotes an event.
pub(super) fn looks_like_a_log(head: &[u8]) -> bool {
    const MOST_TITLE_LINES: usize = 5;
    let head = String::from_utf8_lossy(&head[..head.len().min(SNIFF_BYTES)]);
    let mut rest = head.trim_start_matches(['\0', '\u{feff}']);
    let mut title_lines = 0;
    while let Some(line) = rest.split_inclusive('\n').next() {
        let opens_ad = matches!(line.trim_ascii_end(), "{" | "<c>");
        if has_record_start(if opens_ad { rest } else { line }) {
            return !line.contains('\0');
        }
        let is_body = line.starts_with(char::is_whitespace) || classad::assignment(line).is_some();
        title_lines += usize::from(!is_body);
        if title_lines > MOST_TITLE_LINES || line.contains('\0') {
            break;
        }
        rest = &rest[line.len()..];
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_shrinks_in_mid_read_is_an_error() {
        let file = tempfile::NamedTempFile::new().unwrap();
        file.as_file().set_len(1 << 20).unwrap();
        let mut opened = Input::new(file.path(), true).open().unwrap();
        file.as_file().set_len(1 << 16).unwrap();
        assert!(io::copy(&mut opened.reader, &mut io::sink()).unwrap_err().to_string().contains("truncated"));
    }
}
