//! Shortcuts for the bodies that nine events in ten have, in exactly the spelling that HTCondor writes.
//!
//! Each gives what [`Event::body`] would, several times as fast, or `None` for any other text.

use super::syntax::{find_byte, leading_integer};
use super::{Event, Slot};

const STAGES: [(&[u8], i64); 4] = [
    (b" Started transferring input files\n", 2),
    (b" Finished transferring input files\n", 3),
    (b" Started transferring output files\n", 5),
    (b" Finished transferring output files\n", 6),
];

/// The number between `before` and `after`, and what follows.
#[inline(always)]
fn number_between<'a>(bytes: &'a [u8], before: &[u8], after: &[u8]) -> Option<(i64, &'a [u8])> {
    let (number, rest) = leading_integer(bytes.strip_prefix(before)?)?;
    Some((number, rest.strip_prefix(after)?)).filter(|_| number >= 0)
}

/// The rest of a line that begins with `start`, unless it is blank, and the lines after it.
#[inline(always)]
fn line_after<'a>(text: &'a str, start: &str) -> Option<(&'a str, &'a str)> {
    let text = text.strip_prefix(start)?;
    let end = find_byte(text.as_bytes(), b'\n')?;
    Some((text[..end].trim_ascii(), &text[end + 1..])).filter(|(line, _)| !line.is_empty())
}

impl<'a> Event<'a> {
    /// The schedd's address, and the log note, if there is no note or just a number.
    #[inline]
    pub(crate) fn usual_submit(&self) -> Option<(&'a str, Option<u32>)> {
        let (address, notes) = line_after(self.text, " Job submitted from host: ")?;
        if notes.is_empty() {
            return Some((address, None));
        }
        Some((address, Some(notes.trim_ascii().parse().ok()?)))
    }

    /// The slot's name, and its sizes.
    #[inline]
    pub(crate) fn usual_execute(&self) -> Option<(&'a str, Slot)> {
        let (_, rest) = line_after(self.text, " Job executing on host: ")?;
        let (slot_name, properties) = line_after(rest, "\tSlotName: ")?;
        Some((slot_name, Slot::of_lines(properties)))
    }

    #[inline(always)]
    pub(crate) fn usual_exit_code(&self) -> Option<i64> {
        let start = b" Job terminated.\n\t(1) Normal termination (return value ";
        Some(number_between(self.text.as_bytes(), start, b")")?.0)
    }

    #[inline(always)]
    pub(crate) fn usual_memory_mb(&self) -> Option<i64> {
        let (_, rest) = number_between(self.text.as_bytes(), b" Image size of job updated: ", b"\n")?;
        Some(number_between(rest, b"\t", b"  -  MemoryUsage of job (MB)\n")?.0)
    }

    #[inline(always)]
    pub(crate) fn usual_transfer_stage(&self) -> Option<i64> {
        STAGES.into_iter().find(|(words, _)| self.text.as_bytes().starts_with(words)).map(|(_, stage)| stage)
    }
}
