//! Follows one file as it grows. Fetching its new bytes may hang, so that is apart from framing them.

use std::fs::File;
use std::io;

use flate2::Crc;

use crate::event::{Remainder, complete_prefix, time};
use crate::source::chunker::{CHUNK_BYTES, Gap, chunk_end};
use crate::source::control::Control;
use crate::source::file::{Stamp, read_at};
use crate::source::input::Input;
use crate::source::piece::{Decoded, Ending, Piece, Placer};
use crate::source::position::{Position, checksum};
use crate::source::scan::survey_years;

/// After this many quiet seconds, a last `...` counts without its newline.
const SETTLED_SECONDS: i64 = 5;
/// Many logs' first fetches are held at once, so they are small.
const FIRST_FETCH_BYTES: usize = 32 << 10;
const LATER_FETCH_BYTES: usize = 2 * CHUNK_BYTES;
/// An edit in place anywhere in this much of a log's start is noticed. After it, only the last bytes read are checked.
const CHECKED_START_BYTES: usize = 64 << 10;

fn is_settled(written: i64) -> bool {
    time::now() - written >= SETTLED_SECONDS
}

#[derive(Debug, Default)]
pub(super) struct Track {
    pub stamp: Stamp,
    pub position: Position,
    /// Its `written` is when the file last gained bytes. A write that fails on a full disk still sets the file's time.
    pub ending: Ending,
    /// Whether there are more bytes than were fetched.
    pub is_behind: bool,
    fetched: Option<Vec<u8>>,
    /// Whether the last record lacks only its newline.
    awaits_newline: bool,
    /// Whether damage after the last record was told. More bytes can make it something else.
    ends_in_damage: bool,
    /// Of the first bytes that were read.
    start: Crc,
    placer: Placer,
    gap: Gap,
}

impl Track {
    pub fn is_up_to_date(&self, stamp: Stamp) -> bool {
        stamp == self.stamp && !self.is_behind && !(self.awaits_newline && is_settled(stamp.written))
    }

    pub fn is_intact(&self, file: &File, stamp: Stamp) -> io::Result<bool> {
        let read = |offset, len| {
            let mut bytes = Vec::new();
            read_at(file, offset, len, &mut bytes).map(|()| bytes)
        };
        if stamp.len < self.position.offset || !self.position.is_intact(read)? {
            return Ok(false);
        }
        Ok(self.position.is_global || checksum(&read(0, self.start.amount() as usize)?) == self.start.sum())
    }

    /// Starts again if what was told of `file` no longer holds, and says whether it did not.
    pub fn verify(&mut self, file: &File, stamp: Stamp) -> io::Result<bool> {
        if stamp != self.stamp && !self.is_intact(file, stamp)? {
            *self = Self::default();
            return Ok(false);
        }
        Ok(!std::mem::take(&mut self.ends_in_damage))
    }

    /// Fetches some whole records, or all that is left.
    pub fn fetch(&mut self, file: &File, stamp: Stamp) -> io::Result<()> {
        let left = usize::try_from(stamp.len.saturating_sub(self.position.offset)).unwrap_or(usize::MAX);
        let mut wanted = left.min(if self.position.offset == 0 { FIRST_FETCH_BYTES } else { LATER_FETCH_BYTES });
        let mut bytes = Vec::new();
        self.is_behind = loop {
            read_at(file, self.position.offset + bytes.len() as u64, wanted - bytes.len(), &mut bytes)?;
            if bytes.len() < wanted || wanted == left {
                break false;
            }
            if let Some(end) = chunk_end(&bytes) {
                bytes.truncate(end);
                break true;
            }
            wanted = left.min(wanted * 2);
        };
        if stamp.len != self.stamp.len || stamp.identity != self.stamp.identity {
            self.ending.written = stamp.written;
        }
        self.stamp = stamp;
        self.fetched = Some(bytes);
        Ok(())
    }

    /// Frames what was fetched of `input`, which is log `number`.
    pub fn deliver(&mut self, number: usize, input: &Input, emit: &mut dyn FnMut(&Piece<'_>)) {
        let Some(bytes) = self.fetched.take() else { return };
        if self.is_behind {
            self.deliver_records(&bytes, number, input, emit);
            if let Err(problem) = self.gap.note(&bytes) {
                self.ending.problem = Some(problem);
                self.is_behind = false;
            }
            return;
        }
        let mut whole = complete_prefix(&bytes).unwrap_or(0);
        self.awaits_newline = !Decoded::new(&bytes[whole..]).frame(true).events.is_empty();
        if self.awaits_newline && is_settled(self.stamp.written) {
            whole = bytes.len();
            self.awaits_newline = false;
        }
        self.deliver_records(&bytes[..whole], number, input, emit);
        self.note_rest(&bytes[whole..], number, emit);
    }

    fn deliver_records(&mut self, bytes: &[u8], number: usize, input: &Input, emit: &mut dyn FnMut(&Piece<'_>)) {
        if bytes.is_empty() {
            return;
        }
        let text = Decoded::new(bytes);
        let mut frames = text.frame(!self.is_behind);
        let survey = || (self.position.offset == 0 && self.is_behind).then(|| survey_years(input, &Control::default()));
        self.placer.place(&text, &mut frames, self.stamp.written, survey);
        emit(&Piece { input: number, bytes: bytes.len(), events: frames.events, damage: frames.damage, ending: None });
        self.position.advance(bytes);
        self.start.update(&bytes[..bytes.len().min(CHECKED_START_BYTES - self.start.amount() as usize)]);
    }

    /// Judges what follows the last record as a fresh read would. It is fetched again once the file changes.
    fn note_rest(&mut self, rest: &[u8], number: usize, emit: &mut dyn FnMut(&Piece<'_>)) {
        let written = self.ending.written;
        if self.awaits_newline {
            self.ending = Ending { written, cut_at: Some(self.placer.next_line()), problem: None };
            return;
        }
        let (text, mut placer) = (Decoded::new(rest), self.placer.clone());
        let mut frames = text.frame(true);
        placer.place(&text, &mut frames, written, || None);
        self.ending = placer.ending(written, frames.remainder);
        if frames.remainder == Remainder::Nothing && !frames.damage.is_empty() {
            self.ends_in_damage = true;
            emit(&Piece { input: number, bytes: 0, events: Vec::new(), damage: frames.damage, ending: None });
        }
    }
}
