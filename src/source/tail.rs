//! Follows one path: appends, truncation, and replacement of the file behind it.

use std::fs::File;
use std::hash::BuildHasher;
use std::io::{self, Seek, SeekFrom};
use std::os::unix::fs::FileExt;

use rustc_hash::FxBuildHasher;

use super::Problem;
use super::chunker::{Buffer, CHUNK_BYTES, Chunker, Cut};
use super::find::is_global_log;
use super::input::{Input, Stamp};
use super::piece::{Decoded, Ending, Piece, Placer};
use super::scan::survey_years;
use crate::event::{Remainder, complete_prefix, time};
use crate::os::open_without_waiting;

/// How many of the last bytes read must still be there for the file to count as appended to.
const CHECKED_BYTES: u64 = 1024;
/// A global log's header is rewritten in place, so its first bytes are not checked.
const GLOBAL_HEADER_BYTES: u64 = 640;
/// After this many quiet seconds, a last `...` counts without its newline.
const SETTLED_SECONDS: i64 = 5;
/// How many renamed or deleted files of one log are still read.
const MAX_FORMER_FILES: usize = 2;

/// Where pieces go, and what they are read with.
pub(super) struct Outlet<'o> {
    pub buffer: &'o mut Buffer,
    pub emit: &'o mut dyn FnMut(&Piece<'_>),
    pub is_rewritten: bool,
}

/// How far one file has been read.
#[derive(Debug, Default)]
pub(super) struct Cursor {
    pub stamp: Stamp,
    /// When the file last gained bytes. A write that fails on a full disk still sets its time.
    grown: i64,
    /// The end of the last whole record. What follows is read again once the file changes.
    offset: u64,
    /// A hash of the bytes before `offset`, from `checked_from`.
    checksum: u64,
    checked_from: u64,
    is_global: bool,
    /// The line of a last record that is not all there, and whether it lacks only a newline.
    pending: Option<(u64, bool)>,
    placer: Placer,
}

impl Cursor {
    fn checksum(&self, file: &File) -> io::Result<u64> {
        let mut bytes = [0; CHECKED_BYTES as usize];
        let bytes = &mut bytes[..(self.offset - self.checked_from) as usize];
        file.read_exact_at(bytes, self.checked_from)?;
        Ok(FxBuildHasher.hash_one(&*bytes))
    }

    /// Whether what was read is still in `file`. Sizes and inode numbers can both come round again.
    fn is_intact(&self, file: &File) -> bool {
        self.offset == 0 || self.checksum(file).is_ok_and(|checksum| checksum == self.checksum)
    }

    /// Reads what is new in `file`, and says whether it had changed.
    fn read(&mut self, mut file: &File, input: (usize, &Input), outlet: &mut Outlet<'_>) -> io::Result<bool> {
        let stamp = Stamp::of(&file.metadata()?);
        let is_settled = time::now() - stamp.written >= SETTLED_SECONDS;
        if stamp == self.stamp && !(is_settled && matches!(self.pending, Some((_, true)))) {
            return Ok(false);
        }
        if !self.is_intact(file) {
            outlet.is_rewritten = true;
            *self = Self::default();
        }
        file.seek(SeekFrom::Start(self.offset))?;
        let mut chunker = Chunker::default();
        let outcome = loop {
            outlet.buffer.len = 0;
            let cut = chunker.next(&mut file, outlet.buffer, CHUNK_BYTES, false);
            let bytes = outlet.buffer.bytes();
            self.is_global |= self.offset == 0 && is_global_log(bytes);
            let is_end = matches!(cut, Cut::End | Cut::Failed(_));
            let whole = if is_end { self.whole_records(bytes, is_settled) } else { bytes.len() };
            if whole > 0 {
                let text = Decoded::new(&bytes[..whole]);
                let mut frames = text.frame(is_end);
                let survey = || (self.offset == 0 && !is_end).then(|| survey_years(input.1));
                self.placer.place(&mut frames, stamp.written, survey);
                (outlet.emit)(&Piece {
                    input: input.0,
                    bytes: whole,
                    events: frames.events,
                    damage: frames.damage,
                    ending: None,
                });
                self.advance(&bytes[..whole]);
            }
            match cut {
                Cut::End => break Ok(true),
                Cut::Failed(error) => break Err(error),
                Cut::Records | Cut::Overflow => {}
            }
        };
        if let Some((line, _)) = &mut self.pending {
            *line += self.placer.next_line();
        }
        if stamp.len != self.stamp.len {
            self.grown = stamp.written;
        }
        self.stamp = Stamp { len: if outcome.is_ok() { stamp.len } else { u64::MAX }, ..stamp };
        outcome
    }

    /// How much of the file's last bytes is whole records. Notes what is pending after them.
    fn whole_records(&mut self, bytes: &[u8], is_settled: bool) -> usize {
        let whole = complete_prefix(bytes).unwrap_or(0);
        let rest = Decoded::new(&bytes[whole..]);
        let frames = rest.frame(true);
        self.pending = match frames.remainder {
            Remainder::Nothing if frames.events.is_empty() => None,
            Remainder::Nothing if is_settled => {
                self.pending = None;
                return bytes.len();
            }
            Remainder::Nothing => Some((0, true)),
            Remainder::Pending(line) | Remainder::Unframed(line) => Some((line, false)),
        };
        whole
    }

    /// Moves past `bytes`. They are hashed as they were read, since the file may have changed since.
    fn advance(&mut self, bytes: &[u8]) {
        let start = self.offset;
        self.offset += bytes.len() as u64;
        let floor = if self.is_global { GLOBAL_HEADER_BYTES } else { 0 };
        self.checked_from = self.offset.saturating_sub(CHECKED_BYTES).max(start).max(floor).min(self.offset);
        self.checksum = FxBuildHasher.hash_one(&bytes[(self.checked_from - start) as usize..]);
    }
}

#[derive(Debug, Default)]
pub(super) struct Tail {
    pub cursor: Cursor,
    /// The file at the path, kept open so that it can be read on after a rename.
    file: Option<File>,
    /// Files that were at the path. A running job's shadow goes on writing to them.
    former: Vec<(File, Cursor)>,
    problem: Option<Problem>,
}

impl Tail {
    pub fn resuming(cursor: Cursor) -> Self {
        Self { cursor, ..Self::default() }
    }

    pub fn open_files(&self) -> usize {
        usize::from(self.file.is_some()) + self.former.len()
    }

    pub fn close(&mut self) {
        self.file = None;
    }

    pub fn identities(&self) -> impl Iterator<Item = (u64, u64)> {
        self.former.iter().map(|(_, cursor)| cursor).chain([&self.cursor]).map(|cursor| cursor.stamp.identity)
    }

    /// Reads what is new, and says whether anything changed. The path is opened anew each time,
    /// since that is what makes NFS and AFS check their caches. A cursor whose file has gone, and
    /// was not held open, is left in `lost`.
    pub fn poll(
        &mut self,
        input: (usize, &Input),
        may_hold: bool,
        lost: &mut Vec<Cursor>,
        outlet: &mut Outlet<'_>,
    ) -> bool {
        let opened = open_without_waiting(&input.1.path).and_then(|file| Ok((Stamp::of(&file.metadata()?), file)));
        let was = self.cursor.stamp.identity;
        let is_replaced = match &opened {
            Ok((stamp, _)) => stamp.identity != was,
            Err(error) => error.kind() == io::ErrorKind::NotFound,
        };
        if is_replaced {
            outlet.is_rewritten |= was != (0, 0);
            self.replace(opened.as_ref().ok(), lost);
        }
        let mut changed = false;
        for (file, cursor) in &mut self.former {
            changed |= cursor.read(file, input, outlet).unwrap_or(false);
        }
        let outcome = opened.and_then(|(stamp, file)| {
            let changed = (stamp != self.cursor.stamp || self.cursor.pending.is_some())
                && self.cursor.read(&file, input, outlet)?;
            self.file = (may_hold || self.file.is_some()).then_some(file);
            Ok(changed)
        });
        let (read, problem) = outcome.map_or_else(|error| (false, Some(error.into())), |read| (read, None));
        changed |= read || problem != self.problem;
        self.problem = problem;
        if changed {
            let cut_at = self.cursor.pending.map(|(line, _)| line);
            let ending = Some(Ending { written: self.cursor.grown, cut_at, problem: self.problem.clone() });
            (outlet.emit)(&Piece { input: input.0, bytes: 0, events: Vec::new(), damage: Vec::new(), ending });
        }
        changed
    }

    fn replace(&mut self, new: Option<&(Stamp, File)>, lost: &mut Vec<Cursor>) {
        // An editor or rsync saves a new file with the old bytes in it.
        if let Some((stamp, file)) = new
            && self.cursor.offset > self.cursor.checked_from
            && self.cursor.is_intact(file)
        {
            self.cursor.stamp = Stamp { identity: stamp.identity, len: u64::MAX, ..*stamp };
            return;
        }
        let returned =
            self.former.iter().position(|(_, old)| new.is_some_and(|new| new.0.identity == old.stamp.identity));
        let resumed = returned.map(|at| self.former.remove(at).1).unwrap_or_default();
        let old = std::mem::replace(&mut self.cursor, resumed);
        match self.file.take() {
            Some(file) => self.former.push((file, old)),
            None if old.offset > 0 => lost.push(old),
            None => {}
        }
        if self.former.len() > MAX_FORMER_FILES {
            lost.push(self.former.remove(0).1);
        }
    }
}
