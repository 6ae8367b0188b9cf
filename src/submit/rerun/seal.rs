//! The last line of a rerun file. It tells whether the file was edited, and which lines came from the first file.

use std::collections::BTreeSet;
use std::fmt::Write;

use crate::submit::text::{decode, encode};

pub(super) const FIRST_WORDS: &str = "# Written by `htlog rerun`.";
/// The number is the version. Checksums follow: of all the other lines, and then of each copied command.
const TAG: &str = "# htlog-checksums/1";

#[derive(Debug)]
pub(crate) struct Seal {
    is_intact: bool,
    pub(super) copied: BTreeSet<u32>,
}

/// Who last wrote a file.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Author {
    Htlog,
    /// `htlog rerun` wrote it, and it has been edited since, or has no checksum that could tell.
    HtlogAndUser,
    Other,
}

impl Author {
    pub fn of(bytes: &[u8]) -> Self {
        match Seal::of(&decode(bytes)) {
            Some(Seal { is_intact: true, .. }) => Self::Htlog,
            _ if bytes.starts_with(FIRST_WORDS.as_bytes()) => Self::HtlogAndUser,
            _ => Self::Other,
        }
    }
}

pub(super) fn checksum(text: &str) -> u32 {
    let mut crc = flate2::Crc::new();
    crc.update(&encode(text));
    crc.sum()
}

impl Seal {
    pub fn of(text: &str) -> Option<Self> {
        let (body, rest) = text.split_at(text.rfind(TAG)?);
        let mut lines = rest[TAG.len()..].strip_prefix(' ')?.lines();
        let mut sums = lines.next()?.split(' ').filter_map(|sum| u32::from_str_radix(sum, 16).ok());
        let is_intact = sums.next()? == checksum(body) && lines.next().is_none();
        Some(Self { is_intact, copied: sums.collect() })
    }

    pub(super) fn append(text: &mut String, copied: &BTreeSet<u32>) {
        let whole = checksum(text);
        let _ = write!(text, "{TAG} {whole:x}");
        for sum in copied {
            let _ = write!(text, " {sum:x}");
        }
        text.push('\n');
    }
}
