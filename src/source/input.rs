//! One file or stream: decoding it, and telling whether it is a log.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};

use encoding_rs_io::DecodeReaderBytesBuilder;
use rustix::io::Errno;

use super::error::Problem;
use super::file::{self, Stamp, bytes_at};
use super::names::is_named_like_a_log;
use super::packing::{MAGIC_BYTES, Packing};
use crate::event::{classad, has_record_start};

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
        self.path.as_os_str() == "-"
    }

    /// Whether a failure to read it is told. One that a search found may be anybody's private file.
    pub(super) fn is_worth_naming(&self, problem: &Problem) -> bool {
        match problem {
            _ if self.named => true,
            Problem::Missing => false,
            Problem::Unresponsive | Problem::Stopped => true,
            Problem::Unreadable { errno: Some(errno), .. } if ![Errno::ACCESS, Errno::PERM].contains(errno) => true,
            _ => is_named_like_a_log(&self.path),
        }
    }
}

/// The first bytes of the file at `path`, as they are stored.
pub(super) fn head(path: &Path) -> io::Result<Vec<u8>> {
    let (file, stamp) = file::open(path)?;
    head_of(&file, stamp)
}

pub(super) fn head_of(file: &File, stamp: Stamp) -> io::Result<Vec<u8>> {
    // Asking for no more than the length saves the round trip that would find the end.
    bytes_at(file, 0, stamp.len.min(SNIFF_BYTES as u64) as usize)
}

/// Whether a file that starts so is text that HTCondor could append to.
pub(super) fn is_plain(head: &[u8]) -> bool {
    Packing::of(head).is_none() && !matches!(head, [0xff, 0xfe, ..] | [0xfe, 0xff, ..])
}

/// The bytes of `stored` as UTF-8: unpacked, and with no byte order mark.
pub(super) fn decoded(mut stored: Box<dyn Read + Send>) -> io::Result<Box<dyn Read + Send>> {
    let mut head = Vec::with_capacity(MAGIC_BYTES);
    stored.by_ref().take(MAGIC_BYTES as u64).read_to_end(&mut head)?;
    let (packing, has_mark) = (Packing::of(&head), encoding_rs::Encoding::for_bom(&head).is_some());
    let bytes = Cursor::new(head).chain(stored);
    let mut decoder = DecodeReaderBytesBuilder::new();
    decoder.utf8_passthru(true).strip_bom(true);
    Ok(match packing {
        Some(packing) => Box::new(decoder.build(packing.unpack(bytes)?)),
        None if has_mark => Box::new(decoder.build(bytes)),
        None => Box::new(bytes),
    })
}

/// What the first bytes of a file decode to, if they are enough to tell.
pub(super) fn decoded_head(head: &[u8]) -> Option<Cow<'_, [u8]>> {
    if is_plain(head) {
        return Some(head.into());
    }
    let mut text = Vec::new();
    let reader = decoded(Box::new(Cursor::new(head.to_vec()))).ok()?;
    // The head is cut from the rest, so unpacking it ends in an error.
    let _ = reader.take(SNIFF_BYTES as u64).read_to_end(&mut text);
    (!text.is_empty()).then_some(text.into())
}

/// Whether a file that is stored with these first bytes has to be read on.
pub(super) fn may_be_a_log(head: &[u8]) -> bool {
    // The others unpack in large blocks, and are opened only if they are named like a log.
    let needs_more = Packing::of(head).is_some_and(|packing| packing != Packing::Gzip);
    needs_more || decoded_head(head).is_none_or(|head| looks_like_a_log(&head))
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
