//! How far a file has been read, with enough of its content to know it again.

use std::fs::File;
use std::io;

use super::file::bytes_at;
use super::rotation::is_global_log;

/// How many of the first and of the last bytes read must still be there for the file to count as appended to.
const MARK_BYTES: u64 = 1024;
/// A global log's header is rewritten in place, so its first bytes are not checked.
const GLOBAL_HEADER_BYTES: u64 = 640;

/// A stretch of a file, and its CRC-32. Programs store these, so the checksum must never change.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Mark {
    pub start: u64,
    pub len: u16,
    pub checksum: u32,
}

pub(super) fn checksum(bytes: &[u8]) -> u32 {
    let mut crc = flate2::Crc::new();
    crc.update(bytes);
    crc.sum()
}

impl Mark {
    fn of(start: u64, bytes: &[u8]) -> Self {
        Self { start, len: bytes.len() as u16, checksum: checksum(bytes) }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Position {
    /// The end of the last whole record.
    pub offset: u64,
    pub first: Mark,
    pub last: Mark,
    pub is_global: bool,
}

impl Position {
    /// Moves past `bytes`. They are marked as they were read, since the file may have changed since.
    pub fn advance(&mut self, bytes: &[u8]) {
        let start = self.offset;
        self.is_global |= start == 0 && is_global_log(bytes);
        self.offset += bytes.len() as u64;
        let stable_from = if self.is_global { start.max(GLOBAL_HEADER_BYTES) } else { start };
        if stable_from >= self.offset {
            return;
        }
        let mark = |from: u64, to: u64| Mark::of(from, &bytes[(from - start) as usize..(to - start) as usize]);
        if self.first.len == 0 {
            self.first = mark(stable_from, self.offset.min(stable_from + MARK_BYTES));
        }
        self.last = mark(self.offset.saturating_sub(MARK_BYTES).max(stable_from), self.offset);
    }

    /// Whether there is any content to know the file by.
    pub fn has_marks(&self) -> bool {
        self.last.len > 0
    }

    /// Whether `head`, the first bytes of some file, are those that were read.
    pub fn starts_with(&self, head: &[u8]) -> bool {
        let Mark { start, len, .. } = self.first;
        let marked = head.get(start as usize..).and_then(|rest| rest.get(..len.into()));
        len > 0 && marked.is_some_and(|bytes| Mark::of(start, bytes) == self.first)
    }

    pub fn is_intact_in(&self, file: &File) -> io::Result<bool> {
        self.is_intact(|offset, len| bytes_at(file, offset, len))
    }

    /// Whether what was read is still there. Sizes and inode numbers can both come round again.
    pub fn is_intact(&self, mut read: impl FnMut(u64, usize) -> io::Result<Vec<u8>>) -> io::Result<bool> {
        for mark in [self.first, self.last] {
            if mark.len > 0 && Mark::of(mark.start, &read(mark.start, mark.len.into())?) != mark {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
