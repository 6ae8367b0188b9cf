//! Finds the file that a cursor was made in, and opens it at that place.

use std::fs;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use rustix::io::Errno;

use super::control::Control;
use super::cursor::Cursor;
use super::error::Problem;
use super::file::{TimedFile, freshly};
use super::input::{Input, decoded, is_plain};
use super::packing::MAGIC_BYTES;
use super::rotation::earlier_parts;
use crate::os::PATIENCE;

/// One file of a log, open.
pub(super) struct Part {
    pub file: TimedFile,
    is_plain: bool,
}

impl Part {
    pub fn open(path: &Path) -> Result<Self, Problem> {
        let file = TimedFile::open(path, &Control::default())?;
        let mut head = Vec::new();
        file.at(0).take(MAGIC_BYTES as u64).read_to_end(&mut head)?;
        Ok(Self { file, is_plain: is_plain(&head) })
    }

    pub fn inode(&self) -> u64 {
        self.file.stamp.identity.1
    }

    /// Its text from `offset` on. In a packed file the offset counts unpacked bytes.
    pub fn text_from(&self, offset: u64) -> io::Result<Box<dyn Read + Send>> {
        if self.is_plain {
            return Ok(Box::new(self.file.at(offset)));
        }
        let mut text = decoded(Box::new(self.file.at(0)))?;
        io::copy(&mut text.by_ref().take(offset), &mut io::sink())?;
        Ok(text)
    }

    fn holds(&self, cursor: &Cursor) -> io::Result<bool> {
        if self.is_plain && self.file.stamp.len < cursor.position.offset {
            return Ok(false);
        }
        if !cursor.position.has_marks() {
            return Ok(self.inode() == cursor.inode);
        }
        cursor.position.is_intact(|offset, len| {
            let mut bytes = Vec::new();
            self.text_from(offset)?.take(len as u64).read_to_end(&mut bytes).map(|_| bytes)
        })
    }
}

pub(super) enum Whereabouts {
    /// The cursor's file is still at the path.
    Live(Part),
    /// It was rotated, and the file at this path came after it.
    Rotated(Part, PathBuf),
    /// It is gone, and this is at the path now.
    Lost(Part),
}

pub(super) fn locate(path: &Path, cursor: &Cursor) -> Result<Whereabouts, Problem> {
    let live = match Part::open(path) {
        Ok(part) if part.holds(cursor)? => return Ok(Whereabouts::Live(part)),
        Ok(part) => Some(part),
        Err(Problem::Missing) => None,
        Err(problem) => return Err(problem),
    };
    let mut newer = path.to_path_buf();
    for earlier in Control::default().on_one(PATIENCE, path, |path| Ok(earlier_parts(path)))?.into_iter().rev() {
        let part = Part::open(&earlier)?;
        if part.holds(cursor)? {
            return Ok(Whereabouts::Rotated(part, newer));
        }
        newer = earlier;
    }
    live.map(Whereabouts::Lost).ok_or(Problem::Missing)
}

/// Whether `path` can be read only once.
pub(super) fn is_stream(path: &Path) -> Result<bool, Problem> {
    if Input::new(path, true).is_stdin() {
        return Ok(true);
    }
    let metadata = Control::default().on_one(PATIENCE, path, |path| Ok(freshly(path, |path| fs::metadata(path))?))?;
    if metadata.is_dir() { Err(io::Error::from(Errno::ISDIR).into()) } else { Ok(!metadata.is_file()) }
}
