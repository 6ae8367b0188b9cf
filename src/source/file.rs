//! Plain files: opening them as a network filesystem needs, and reading them with a time limit.

use std::fs::{self, File, Metadata};
use std::io::{self, IoSliceMut, Read};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustix::io::{ReadWriteFlags, preadv2};

use super::control::Control;
use super::error::Problem;
use crate::event::time;
use crate::os::{IoPool, PATIENCE, Reply, note_progress, open_without_waiting};

/// One call asks for no more than this, so that a slow server is seen to make progress.
const STEP_BYTES: usize = 128 << 10;
/// Reads that must wait for another thread start at the first size, and double up to the second.
const FETCH_BYTES: [usize; 2] = [8 << 10, 256 << 10];

/// A file's device and inode.
pub(super) type Identity = (u64, u64);

/// Which file it is, and how far it had got.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Stamp {
    pub identity: Identity,
    pub len: u64,
    pub written: i64,
    pub written_nanos: i64,
    pub is_file: bool,
}

impl Stamp {
    pub fn of(metadata: &Metadata) -> Self {
        Self {
            identity: (metadata.dev(), metadata.ino()),
            len: metadata.len(),
            written: if metadata.is_file() || metadata.is_dir() { metadata.mtime() } else { time::now() },
            written_nanos: metadata.mtime_nsec(),
            is_file: metadata.is_file(),
        }
    }

    pub fn is_later_than(self, other: Self) -> bool {
        (self.written, self.written_nanos) > (other.written, other.written_nanos)
    }
}

/// Runs `attempt` on `path`, and again if the name is absent. NFS remembers an absent name until its folder is
/// listed, and would hide a log that another host has just made.
pub(super) fn freshly<T>(path: &Path, attempt: impl Fn(&Path) -> io::Result<T>) -> io::Result<T> {
    match attempt(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            let mut folders = path.ancestors().skip(1).map(|folder| Path::new(".").join(folder));
            if let Some(mut listing) = folders.find_map(|folder| fs::read_dir(folder).ok()) {
                listing.next();
            }
            attempt(path)
        }
        outcome => outcome,
    }
}

/// Opening is what makes NFS and AFS check their caches.
pub(super) fn open(path: &Path) -> io::Result<(File, Stamp)> {
    let file = open_without_waiting(path)?;
    let stamp = Stamp::of(&file.metadata()?);
    Ok((file, stamp))
}

/// `wanted` bytes from `offset`, or fewer at the file's end.
pub(super) fn bytes_at(file: &File, offset: u64, wanted: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    read_at(file, offset, wanted, &mut bytes)?;
    Ok(bytes)
}

/// Appends `wanted` bytes from `offset`, or fewer at the file's end.
pub(super) fn read_at(file: &File, mut offset: u64, wanted: usize, bytes: &mut Vec<u8>) -> io::Result<()> {
    let mut filled = bytes.len();
    bytes.resize(filled + wanted, 0);
    let mut outcome = Ok(());
    while filled < bytes.len() {
        let end = bytes.len().min(filled + STEP_BYTES);
        match file.read_at(&mut bytes[filled..end], offset) {
            Ok(0) => break,
            Ok(read) => {
                filled += read;
                offset += read as u64;
                note_progress();
            }
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => {
                outcome = Err(error);
                break;
            }
        }
    }
    bytes.truncate(filled);
    outcome
}

/// Reads a file without ever hanging on it, and fails if it shrinks, since a part would pass for all of it.
pub(super) struct TimedFile {
    path: PathBuf,
    file: Arc<File>,
    stamp: Stamp,
    offset: u64,
    /// Bytes from `offset` on that were fetched and not yet asked for.
    fetched: io::Cursor<Vec<u8>>,
    pool: IoPool<io::Result<Vec<u8>>>,
    has_stalled: bool,
    control: Control,
}

impl TimedFile {
    pub fn open(path: &Path, control: &Control) -> Result<Self, Problem> {
        let (file, stamp) = control.on_one(PATIENCE, path, |path| Ok(freshly(path, open)?))?;
        Ok(Self::new(path, file, stamp, control))
    }

    pub fn new(path: &Path, file: impl Into<Arc<File>>, stamp: Stamp, control: &Control) -> Self {
        Self {
            path: path.into(),
            file: file.into(),
            stamp,
            offset: 0,
            fetched: io::Cursor::default(),
            pool: IoPool::new(PATIENCE),
            has_stalled: false,
            control: control.clone(),
        }
    }

    pub fn starting_at(self, offset: u64) -> Self {
        Self { offset, ..self }
    }

    /// What the kernel has in memory needs no other thread. NFS, FUSE and old kernels refuse to say.
    fn read_cached(&self, bytes: &mut [u8]) -> Option<usize> {
        let read = preadv2(&self.file, &mut [IoSliceMut::new(bytes)], self.offset, ReadWriteFlags::NOWAIT);
        read.ok().filter(|&read| read > 0)
    }

    fn fetch(&mut self, wanted: usize) -> io::Result<Vec<u8>> {
        let (file, offset, len) = (self.file.clone(), self.offset, self.stamp.len);
        // At the end, this is only to see whether the file has grown.
        let wanted = if offset < len { wanted } else { wanted.min(FETCH_BYTES[0]) };
        if !self.has_stalled {
            self.pool.start(0, &self.path, move || {
                let mut bytes = Vec::new();
                let outcome = read_at(&file, offset, wanted, &mut bytes);
                if bytes.is_empty() {
                    outcome?;
                    if offset < len && file.metadata()?.len() < len {
                        return Err(io::Error::other("it was truncated while it was being read"));
                    }
                }
                Ok(bytes)
            });
            match self.control.next_reply(&mut self.pool) {
                Some(Reply::Done(_, bytes)) => return bytes,
                Some(_) => self.has_stalled = true,
                None => return Err(io::Error::other(Problem::Stopped)),
            }
        }
        Err(io::Error::other(Problem::Unresponsive))
    }
}

impl Read for TimedFile {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        let mut read = self.fetched.read(bytes)?;
        if read == 0 && !bytes.is_empty() {
            read = match self.read_cached(bytes) {
                Some(read) => read,
                None => {
                    let least = (2 * self.fetched.get_ref().len()).clamp(FETCH_BYTES[0], FETCH_BYTES[1]);
                    self.fetched = io::Cursor::new(self.fetch(bytes.len().max(least))?);
                    self.fetched.read(bytes)?
                }
            };
        }
        self.offset += read as u64;
        note_progress();
        Ok(read)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_shrinks_in_mid_read_is_an_error() {
        let file = tempfile::NamedTempFile::new().unwrap();
        file.as_file().set_len(1 << 20).unwrap();
        let mut opened = TimedFile::open(file.path(), &Control::default()).unwrap();
        file.as_file().set_len(1 << 16).unwrap();
        assert!(io::copy(&mut opened, &mut io::sink()).unwrap_err().to_string().contains("truncated"));
    }
}
