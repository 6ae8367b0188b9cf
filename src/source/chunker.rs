//! Cuts a stream of bytes into chunks of whole records.

use std::io::{self, Read};

use super::error::Problem;
use crate::event::{MAX_RECORD, complete_prefix, has_record_start};

/// Large enough to spread the cost of a read, and small enough to stay in a core's cache.
pub(super) const CHUNK_BYTES: usize = 256 << 10;
/// A file with no record in this much of its start is no log.
const MAX_PREAMBLE: usize = 16 << 20;
/// Reading stops after this much with no event. It bounds the time that a packed bomb can take.
const MAX_GAP: usize = 256 << 20;

/// A buffer that is reused without being zeroed again.
#[derive(Default)]
pub(super) struct Buffer {
    storage: Vec<u8>,
    pub len: usize,
}

impl Buffer {
    pub fn bytes(&self) -> &[u8] {
        &self.storage[..self.len]
    }

    fn spare(&mut self, wanted: usize) -> &mut [u8] {
        if self.storage.len() < self.len + wanted {
            self.storage.resize(self.len + wanted, 0);
        }
        &mut self.storage[self.len..self.len + wanted]
    }

    /// Reads up to `wanted` bytes, or with `eager` what one read gives. Says whether more may come.
    fn read(&mut self, reader: &mut dyn Read, mut wanted: usize, eager: bool) -> io::Result<bool> {
        while wanted > 0 {
            match reader.read(self.spare(wanted)) {
                Ok(0) => return Ok(false),
                Ok(read) => {
                    self.len += read;
                    wanted = if eager { 0 } else { wanted - read };
                }
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        Ok(true)
    }
}

#[derive(Debug)]
pub(super) enum Cut {
    /// Whole records, or bytes that no record within the size limit can own.
    More,
    /// The last bytes for now, perhaps with part of a record.
    End,
    /// The same, because a read failed.
    Failed(Problem),
}

/// Counts the bytes since the last chunk that had a record in it.
#[derive(Debug, Default)]
pub(super) struct Gap {
    bytes: usize,
    follows_a_record: bool,
}

impl Gap {
    pub fn note(&mut self, chunk: &[u8]) -> Result<(), Problem> {
        if has_a_record(chunk) {
            *self = Self { bytes: 0, follows_a_record: true };
            return Ok(());
        }
        self.bytes += chunk.len();
        let limit = if self.follows_a_record { MAX_GAP } else { MAX_PREAMBLE };
        if self.bytes > limit { Err(Problem::Gap(limit >> 20)) } else { Ok(()) }
    }
}

/// Nearly always the last few lines settle it, which keeps this out of the profile.
fn has_a_record(chunk: &[u8]) -> bool {
    let has_one = |bytes| has_record_start(&encoding_rs::UTF_8.decode_without_bom_handling(bytes).0);
    has_one(&chunk[chunk.len().saturating_sub(2048)..]) || has_one(chunk)
}

#[derive(Debug, Default)]
pub(super) struct Chunker {
    /// What was read past the last cut.
    carry: Vec<u8>,
    gap: Gap,
}

impl Chunker {
    /// The first `size` bytes, which the first chunk will still have.
    pub fn peek(&mut self, reader: &mut dyn Read, size: usize) -> io::Result<&[u8]> {
        self.carry.reserve(size);
        reader.take(size as u64).read_to_end(&mut self.carry)?;
        Ok(&self.carry)
    }

    /// Appends the next chunk to `buffer`. With `eager` it doesn't wait for a full one, which suits a pipe.
    pub fn next(&mut self, reader: &mut dyn Read, buffer: &mut Buffer, eager: bool) -> Cut {
        let start = buffer.len;
        buffer.spare(self.carry.len()).copy_from_slice(&self.carry);
        buffer.len += self.carry.len();
        self.carry.clear();
        loop {
            // Reads double while no record ends, so searching each from the back stays linear.
            let held = buffer.len - start;
            match buffer.read(reader, CHUNK_BYTES.max(held), eager && held < CHUNK_BYTES) {
                Ok(true) => {}
                Ok(false) => return Cut::End,
                Err(error) => return Cut::Failed(error.into()),
            }
            let bytes = &buffer.bytes()[start..];
            let Some(end) = chunk_end(bytes) else { continue };
            self.carry.extend_from_slice(&bytes[end..]);
            buffer.len = start + end;
            return self.gap.note(&buffer.bytes()[start..]).map_or_else(Cut::Failed, |()| Cut::More);
        }
    }
}

/// Where `bytes` can be cut, when more will follow them.
pub(super) fn chunk_end(bytes: &[u8]) -> Option<usize> {
    complete_prefix(bytes).or_else(|| (bytes.len() > 2 * MAX_RECORD).then(|| bytes.len() - MAX_RECORD))
}
