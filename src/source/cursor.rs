//! A place in a log, in a form that a program can store.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::position::{Mark, Position, checksum};

const PREFIX: &str = "htlog-cursor-";
const VERSION: u32 = 1;

/// Where a [`Reader`](crate::Reader) had got to. It knows its file by content, so it also works on another host.
///
/// It displays, parses and serializes as one short line of ASCII, which carries its version and a checksum.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cursor {
    /// A checksum of the log's absolute path.
    pub(super) log: u32,
    pub(super) inode: u64,
    /// How many lines end before the position.
    pub(super) lines: u64,
    pub(super) position: Position,
}

/// Why some text is not a [`Cursor`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ParseCursorError {
    /// htlog did not make it.
    #[error("not a cursor of htlog: those begin with `{PREFIX}`")]
    NotACursor,
    /// It is not as htlog made it.
    #[error("the cursor was cut short or changed; read the log from its start, or use an earlier cursor")]
    Damaged,
    /// A later release made it.
    #[error("the cursor has version {0}, and this htlog reads version {VERSION}; update htlog")]
    UnknownVersion(u32),
}

impl fmt::Display for Cursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { log, inode, lines, position: Position { offset, first, last, is_global } } = *self;
        let mark = |mark: Mark| format!("{:x}.{:x}.{:x}", mark.start, mark.len, mark.checksum);
        let (is_global, first, last) = (u8::from(is_global), mark(first), mark(last));
        let body = format!("{PREFIX}{VERSION}.{log:x}.{inode:x}.{lines:x}.{offset:x}.{is_global}.{first}.{last}");
        write!(f, "{body}.{:08x}", checksum(body.as_bytes()))
    }
}

impl FromStr for Cursor {
    type Err = ParseCursorError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.trim_start_matches('\u{feff}').trim();
        let Some(rest) = text.strip_prefix(PREFIX) else {
            return Err(if PREFIX.starts_with(text) { Self::Err::Damaged } else { Self::Err::NotACursor });
        };
        let (version, fields) = rest.split_once('.').ok_or(Self::Err::Damaged)?;
        match version.parse() {
            // Writing it again compares the checksum.
            Ok(VERSION) => of_fields(fields).filter(|cursor| cursor.to_string() == text).ok_or(Self::Err::Damaged),
            Ok(version) => Err(Self::Err::UnknownVersion(version)),
            Err(_) => Err(Self::Err::Damaged),
        }
    }
}

fn of_fields(fields: &str) -> Option<Cursor> {
    let mut fields = fields.split('.');
    // No file offset is larger than this, and sums of them can't overflow.
    let size = |number: u64| Some(number).filter(|&number| i64::try_from(number).is_ok());
    let mut next = || u64::from_str_radix(fields.next()?, 16).ok();
    let (log, inode) = (next()?.try_into().ok()?, next()?);
    let (lines, offset, is_global) = (size(next()?)?, size(next()?)?, next()? == 1);
    let mut mark =
        || Some(Mark { start: size(next()?)?, len: next()?.try_into().ok()?, checksum: next()?.try_into().ok()? });
    Some(Cursor { log, inode, lines, position: Position { offset, first: mark()?, last: mark()?, is_global } })
}

impl Serialize for Cursor {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Cursor {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
    }
}
