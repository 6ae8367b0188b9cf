//! Frames the bytes of one file as they come, so that the events are those of a fresh read.

use flate2::Crc;

use super::news::{News, OnNews};
use super::poll::{Bookmark, Fetched};
use crate::event::{Damage, Remainder, complete_prefix, time};
use crate::source::chunker::Gap;
use crate::source::control::Control;
use crate::source::file::Stamp;
use crate::source::input::Input;
use crate::source::piece::{Decoded, Ending, Piece, Placer};
use crate::source::position::Position;
use crate::source::survey::survey_input;

/// After this many quiet seconds, a last `...` counts without its newline.
const SETTLED_SECONDS: i64 = 5;
/// An edit in place anywhere in this much of a log's start is noticed. After it, only the last bytes read are checked.
const CHECKED_START_BYTES: usize = 64 << 10;

fn is_settled(stamp: Stamp) -> bool {
    time::now() - stamp.written >= SETTLED_SECONDS
}

/// What follows the last whole record. It is read again once the file changes.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Rest {
    /// Nothing, or the start of a record.
    #[default]
    Pending,
    /// A record that lacks only its last newline.
    AwaitsNewline,
    /// Damage, which more bytes can turn into something else.
    Damage,
}

#[derive(Debug, Default)]
pub(super) struct Track {
    /// The file as it was last read.
    pub stamp: Option<Stamp>,
    pub position: Position,
    /// Its `written` is when the file last gained bytes. A write that fails on a full disk still sets the file's time.
    pub ending: Ending,
    /// Whether the file has more bytes than were read.
    pub is_behind: bool,
    rest: Rest,
    /// The checksum of the first bytes that were read.
    start: Crc,
    placer: Placer,
    gap: Gap,
}

impl Track {
    pub fn bookmark(&self) -> Option<Bookmark> {
        let stamp = self.stamp?;
        Some(Bookmark {
            stamp,
            position: self.position,
            start_len: self.start.amount() as usize,
            start_checksum: self.start.sum(),
            must_read: self.is_behind || (self.rest == Rest::AwaitsNewline && is_settled(stamp)),
        })
    }

    /// Frames the next bytes of `input`, which is log number `log`.
    pub fn add(&mut self, fetched: &Fetched, log: usize, input: &Input, on_news: &mut OnNews<'_>) {
        let Fetched { stamp, ref bytes, has_more } = *fetched;
        if self.stamp.is_none_or(|old| old.len != stamp.len || old.identity != stamp.identity) {
            self.ending.written = stamp.written;
        }
        self.stamp = Some(stamp);
        self.is_behind = has_more;
        if std::mem::take(&mut self.rest) == Rest::Damage {
            on_news(News::TrailingDamage { log, damage: &[] });
        }
        if has_more {
            self.add_records(bytes, stamp, log, input, on_news);
            if let Err(problem) = self.gap.note(bytes) {
                self.ending.problem = Some(problem);
                self.is_behind = false;
            }
            return;
        }
        let mut whole = complete_prefix(bytes).unwrap_or(0);
        let lacks_newline = !Decoded::new(&bytes[whole..]).frame(true).events.is_empty();
        if lacks_newline && is_settled(stamp) {
            whole = bytes.len();
        }
        self.add_records(&bytes[..whole], stamp, log, input, on_news);
        if lacks_newline && whole < bytes.len() {
            self.rest = Rest::AwaitsNewline;
            self.ending = Ending { written: self.ending.written, cut_at: Some(self.placer.next_line()), problem: None };
            return;
        }
        let damage = self.judge_rest(&bytes[whole..]);
        if !damage.is_empty() {
            self.rest = Rest::Damage;
            on_news(News::TrailingDamage { log, damage: &damage });
        }
    }

    fn add_records(&mut self, bytes: &[u8], stamp: Stamp, log: usize, input: &Input, on_news: &mut OnNews<'_>) {
        if bytes.is_empty() {
            return;
        }
        let text = Decoded::new(bytes);
        let mut frames = text.frame(!self.is_behind);
        let is_start_of_large_file = self.position.offset == 0 && self.is_behind;
        let survey = || if is_start_of_large_file { survey_input(input, &Control::default()) } else { None };
        self.placer.place(&text, &mut frames, stamp.written, survey);
        let piece =
            Piece { input: log, bytes: bytes.len(), events: frames.events, damage: frames.damage, ending: None };
        on_news(News::Piece(&piece));
        self.position.advance(bytes);
        let room = CHECKED_START_BYTES - self.start.amount() as usize;
        self.start.update(&bytes[..bytes.len().min(room)]);
    }

    /// Sets the ending as a fresh read would, and gives the damage in what follows the last record.
    fn judge_rest(&mut self, rest: &[u8]) -> Vec<Damage> {
        let text = Decoded::new(rest);
        let mut frames = text.frame(true);
        let mut placer = self.placer.clone();
        placer.place(&text, &mut frames, self.ending.written, || None);
        self.ending = placer.ending(self.ending.written, frames.remainder);
        if frames.remainder == Remainder::Nothing { frames.damage } else { Vec::new() }
    }
}
