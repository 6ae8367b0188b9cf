//! Finds the file that was being read, after its log may have been rotated, truncated or replaced.
//!
//! [`Reader`](super::Reader) and the follower share this. Its calls can hang, so they are made on a worker thread.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::control::Control;
use super::file::{self, Stamp, TimedFile, bytes_at, freshly};
use super::input::{decoded, is_plain};
use super::packing::MAGIC_BYTES;
use super::position::Position;
use super::rotation::earlier_parts;

/// One open file of a log.
#[derive(Clone)]
pub(super) struct Part {
    pub path: PathBuf,
    pub file: Arc<File>,
    pub stamp: Stamp,
    /// Whether it is text that HTCondor can append to.
    pub is_plain: bool,
}

impl Part {
    pub fn open(path: &Path) -> io::Result<Self> {
        let (file, stamp) = freshly(path, file::open)?;
        Self::new(path, file.into(), stamp)
    }

    pub fn open_if_present(path: &Path) -> io::Result<Option<Self>> {
        match Self::open(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            opened => opened.map(Some),
        }
    }

    pub fn new(path: &Path, file: Arc<File>, stamp: Stamp) -> io::Result<Self> {
        let head = bytes_at(&file, 0, stamp.len.min(MAGIC_BYTES as u64) as usize)?;
        Ok(Self { path: path.into(), file, stamp, is_plain: is_plain(&head) })
    }

    pub fn inode(&self) -> u64 {
        self.stamp.identity.1
    }

    /// Its text from `offset` on, read with a time limit. In a compressed file the offset counts bytes of text.
    pub fn text_from(&self, offset: u64) -> io::Result<Box<dyn Read + Send>> {
        let file = TimedFile::new(&self.path, self.file.clone(), self.stamp, &Control::default());
        if self.is_plain {
            return Ok(Box::new(file.starting_at(offset)));
        }
        let mut text = decoded(Box::new(file))?;
        io::copy(&mut text.by_ref().take(offset), &mut io::sink())?;
        Ok(text)
    }

    /// Whether it has the bytes that were read up to `position`, from a file with this `inode`.
    pub fn holds(&self, position: &Position, inode: u64) -> io::Result<bool> {
        if self.is_plain && self.stamp.len < position.offset {
            return Ok(false);
        }
        if !position.has_marks() {
            return Ok(self.inode() == inode);
        }
        if self.is_plain {
            return position.is_intact_in(&self.file);
        }
        position.is_intact(|offset, len| {
            let mut bytes = Vec::new();
            self.text_from(offset)?.take(len as u64).read_to_end(&mut bytes).map(|_| bytes)
        })
    }
}

/// Where the file that was being read is now.
pub(super) enum Location {
    /// It is still at the log's path.
    Live(Part),
    /// It was rotated, and `next` was written after it.
    Rotated { part: Part, next: Option<Part> },
    /// It is gone, and `live` is at the log's path now.
    Lost { live: Option<Part> },
}

/// Looks for the file that `is_wanted` accepts: first `live`, which is at `path`, and then the rotated parts.
pub(super) fn locate(
    path: &Path,
    live: Option<Part>,
    is_wanted: impl Fn(&Part) -> io::Result<bool>,
) -> io::Result<Location> {
    if let Some(part) = &live
        && is_wanted(part)?
    {
        return Ok(Location::Live(part.clone()));
    }
    // The next part stays open, so that a further rotation can't make us skip it.
    let mut next = live.clone();
    for earlier in earlier_parts(path).iter().rev() {
        let Some(part) = Part::open_if_present(earlier)? else { continue };
        if is_wanted(&part)? {
            return Ok(Location::Rotated { part, next });
        }
        next = Some(part);
    }
    Ok(Location::Lost { live })
}
