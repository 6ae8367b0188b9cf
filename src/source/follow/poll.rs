//! One poll of one file. It does all the I/O and can hang, so it runs on a worker thread and owns its data.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::source::chunker::{CHUNK_BYTES, chunk_end};
use crate::source::file::{self, Identity, Stamp, bytes_at, freshly, read_at};
use crate::source::input::{Input, head_of, may_be_a_log};
use crate::source::part::{Location, Part, locate};
use crate::source::position::{Position, checksum};
use crate::source::rotation::earlier_parts;

/// Many logs' first reads wait in memory at once, so they are small.
const FIRST_READ_BYTES: usize = 32 << 10;
const LATER_READ_BYTES: usize = 2 * CHUNK_BYTES;

/// How far a file has been read, and how it was then.
#[derive(Clone, Copy)]
pub(super) struct Bookmark {
    pub stamp: Stamp,
    pub position: Position,
    /// The length and the checksum of its first bytes.
    pub start_len: usize,
    pub start_checksum: u32,
    /// Whether it must be read even if its stamp is the same.
    pub must_read: bool,
}

impl Bookmark {
    fn is_in(&self, part: &Part) -> io::Result<bool> {
        if part.stamp == self.stamp {
            return Ok(true);
        }
        if !part.holds(&self.position, self.stamp.identity.1)? {
            return Ok(false);
        }
        // A global log's header is rewritten in place.
        if self.position.is_global || !part.is_plain {
            return Ok(true);
        }
        Ok(checksum(&bytes_at(&part.file, 0, self.start_len)?) == self.start_checksum)
    }
}

pub(super) struct Poll {
    pub input: Input,
    /// `None` before the first read.
    pub bookmark: Option<Bookmark>,
    /// The file, if it was kept open.
    pub file: Option<Arc<File>>,
    /// Whether only `file` is polled, and not the path.
    pub is_detached: bool,
    /// Whether it is read as a log whatever it holds.
    pub is_trusted: bool,
    /// Whether the file stays open, so that it can be read on after a rename.
    pub keeps_open: bool,
    /// Whether attributes from the kernel's cache will do, which saves a round trip.
    pub trusts_cache: bool,
}

pub(super) struct PollResult {
    pub change: io::Result<Change>,
    pub file: Option<Arc<File>>,
    /// Where the path leads, on the first read of a link.
    pub link_target: Option<PathBuf>,
}

pub(super) enum Change {
    Nothing,
    Folder,
    Stream,
    /// A file that a search found, and that is no log so far.
    NoLog(Stamp),
    /// A file that must be decoded, such as a compressed one.
    Encoded(Stamp),
    Text(Fetched),
    /// What was read is no longer what the file holds.
    Rewritten,
    /// The file is no longer at its path.
    Left(Departure),
}

pub(super) struct Fetched {
    pub stamp: Stamp,
    /// Whole records if `has_more`, and otherwise all that is left.
    pub bytes: Vec<u8>,
    pub has_more: bool,
}

pub(super) struct Departure {
    /// The file that came after it, which may have been rotated too.
    pub next: Option<Arc<File>>,
    /// The names that the log's rotated parts have now.
    pub rotated: Vec<(Identity, PathBuf)>,
}

impl PollResult {
    pub fn size(&self) -> usize {
        match &self.change {
            // Its file is still open. Counting that as a chunk keeps open files few.
            Ok(Change::Text(Fetched { has_more: true, .. }) | Change::Left(_)) => LATER_READ_BYTES,
            Ok(Change::Text(fetched)) => fetched.bytes.len(),
            _ => 0,
        }
    }
}

impl Poll {
    pub fn run(mut self) -> PollResult {
        let is_first = self.bookmark.is_none();
        let change = self.find_change();
        let needs_file = match &change {
            Ok(Change::Text(fetched)) => fetched.has_more || self.keeps_open,
            Ok(Change::Left(_)) => true,
            Ok(Change::Nothing) | Err(_) => self.keeps_open,
            Ok(_) => false,
        };
        // Closing can hang too, so it is done here.
        if !needs_file {
            self.file = None;
        }
        let is_new_link = is_first && matches!(change, Ok(Change::Text(_))) && self.input.path.is_symlink();
        let link_target = if is_new_link { self.input.path.canonicalize().ok() } else { None };
        PollResult { change, file: self.file, link_target }
    }

    fn is_up_to_date(&self, stamp: Stamp) -> bool {
        self.bookmark.is_some_and(|bookmark| bookmark.stamp == stamp && !bookmark.must_read)
    }

    fn find_change(&mut self) -> io::Result<Change> {
        // An open file with no bookmark is the `next` of a departure.
        if self.is_detached || (self.bookmark.is_none() && self.file.is_some()) {
            return self.poll_open_file();
        }
        if self.input.is_stdin() {
            return Ok(Change::Stream);
        }
        // Opening a named pipe would disturb its writer.
        if self.input.named && self.bookmark.is_none() {
            let metadata = freshly(&self.input.path, |path| fs::metadata(path))?;
            if !metadata.is_file() {
                return Ok(if metadata.is_dir() { Change::Folder } else { Change::Stream });
            }
        }
        if self.trusts_cache && fs::metadata(&self.input.path).is_ok_and(|it| self.is_up_to_date(Stamp::of(&it))) {
            return Ok(Change::Nothing);
        }
        self.poll_path()
    }

    fn poll_open_file(&mut self) -> io::Result<Change> {
        let Some(file) = self.file.clone() else { return Ok(Change::Nothing) };
        let stamp = Stamp::of(&file.metadata()?);
        if self.is_up_to_date(stamp) {
            return Ok(Change::Nothing);
        }
        let part = Part::new(&self.input.path, file, stamp)?;
        match self.bookmark {
            Some(bookmark) if !bookmark.is_in(&part)? => Ok(Change::Rewritten),
            _ => self.read(part),
        }
    }

    fn poll_path(&mut self) -> io::Result<Change> {
        let path = self.input.path.clone();
        let live = match freshly(&path, file::open) {
            Ok((file, stamp)) if self.is_up_to_date(stamp) => {
                self.file = Some(file.into());
                return Ok(Change::Nothing);
            }
            Ok((file, stamp)) if stamp.is_file => Some(Part::new(&path, file.into(), stamp)?),
            Ok(_) if self.offset() == 0 && path.is_dir() => return Ok(Change::Folder),
            Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
            Ok(_) | Err(_) => None,
        };
        let Some(bookmark) = self.bookmark.filter(|bookmark| bookmark.position.offset > 0) else {
            return self.read(live.ok_or(io::ErrorKind::NotFound)?);
        };
        let next = match locate(&path, live, |part| bookmark.is_in(part))? {
            // It may also be a new file with the old bytes in it, as an editor or rsync saves it.
            Location::Live(part) if part.is_plain => return self.read(part),
            Location::Live(_) => return Ok(Change::Rewritten),
            Location::Lost { live: Some(part) } if part.stamp.identity == bookmark.stamp.identity => {
                return Ok(Change::Rewritten);
            }
            Location::Rotated { part, next } => {
                if part.is_plain {
                    self.file = Some(part.file);
                }
                next
            }
            // It was rotated so often that it was deleted.
            Location::Lost { live } if bookmark.position.is_global => oldest_part_after(&path, bookmark.stamp).or(live),
            Location::Lost { live } => live,
        };
        let next = next.filter(|part| part.is_plain).map(|part| part.file);
        Ok(Change::Left(Departure { next, rotated: rotated_names(&path) }))
    }

    fn offset(&self) -> u64 {
        self.bookmark.map_or(0, |bookmark| bookmark.position.offset)
    }

    fn read(&mut self, part: Part) -> io::Result<Change> {
        if !self.is_trusted && !may_be_a_log(&head_of(&part.file, part.stamp)?) {
            return Ok(Change::NoLog(part.stamp));
        }
        if !part.is_plain {
            return Ok(Change::Encoded(part.stamp));
        }
        let fetched = fetch(&part.file, part.stamp, self.offset())?;
        self.file = Some(part.file);
        Ok(Change::Text(fetched))
    }
}

fn fetch(file: &File, stamp: Stamp, offset: u64) -> io::Result<Fetched> {
    let left = usize::try_from(stamp.len.saturating_sub(offset)).unwrap_or(usize::MAX);
    let mut wanted = left.min(if offset == 0 { FIRST_READ_BYTES } else { LATER_READ_BYTES });
    let mut bytes = Vec::new();
    loop {
        read_at(file, offset + bytes.len() as u64, wanted - bytes.len(), &mut bytes)?;
        if bytes.len() < wanted || wanted == left {
            return Ok(Fetched { stamp, bytes, has_more: false });
        }
        if let Some(end) = chunk_end(&bytes) {
            bytes.truncate(end);
            return Ok(Fetched { stamp, bytes, has_more: true });
        }
        wanted = left.min(wanted * 2);
    }
}

fn oldest_part_after(path: &Path, stamp: Stamp) -> Option<Part> {
    let is_later = |part: &Part| part.stamp.identity != stamp.identity && part.stamp.is_later_than(stamp);
    earlier_parts(path).iter().filter_map(|earlier| Part::open(earlier).ok()).find(is_later)
}

fn rotated_names(path: &Path) -> Vec<(Identity, PathBuf)> {
    let with_identity = |part: PathBuf| Some((Stamp::of(&part.metadata().ok()?).identity, part));
    earlier_parts(path).into_iter().filter_map(with_identity).collect()
}
