//! Cuts a stream of bytes into chunks of whole records.

use std::io::{self, Read};

use crate::event::{MAX_RECORD, complete_prefix};

/// Large enough to spread the cost of a read, and small enough to stay in a core's cache.
pub(super) const CHUNK_BYTES: usize = 256 << 10;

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
    /// Whole records.
    Records,
    /// Bytes that no record within the size limit can own.
    Overflow,
    /// The last bytes for now, perhaps with part of a record.
    End,
    /// The same, because a read failed.
    Failed(io::Error),
}

#[derive(Debug, Default)]
pub(super) struct Chunker {
    /// What was read past the last cut.
    carry: Vec<u8>,
}

impl Chunker {
    /// The first `size` bytes, which the first chunk will still have.
    pub fn peek(&mut self, reader: &mut dyn Read, size: usize) -> io::Result<&[u8]> {
        self.carry.reserve(size);
        reader.take(size as u64).read_to_end(&mut self.carry)?;
        Ok(&self.carry)
    }

    /// Appends the next chunk to `buffer`, reading about `size` bytes. With `eager` it doesn't wait
    /// for that many, which suits a pipe.
    pub fn next(&mut self, reader: &mut dyn Read, buffer: &mut Buffer, size: usize, eager: bool) -> Cut {
        let start = buffer.len;
        buffer.spare(self.carry.len()).copy_from_slice(&self.carry);
        buffer.len += self.carry.len();
        self.carry.clear();
        loop {
            // Reads double while no record ends, so searching each from the back stays linear.
            let held = buffer.len - start;
            match buffer.read(reader, size.max(held), eager && held < size) {
                Ok(true) => {}
                Ok(false) => return Cut::End,
                Err(error) => return Cut::Failed(error),
            }
            let bytes = &buffer.bytes()[start..];
            let (cut, end) = match complete_prefix(bytes) {
                Some(end) => (Cut::Records, end),
                None if bytes.len() > 2 * MAX_RECORD => (Cut::Overflow, bytes.len() - MAX_RECORD),
                None => continue,
            };
            self.carry.extend_from_slice(&bytes[end..]);
            buffer.len = start + end;
            return cut;
        }
    }
}
