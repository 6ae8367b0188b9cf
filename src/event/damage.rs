//! What was wrong with a stretch of a log.

use std::fmt;

use super::MAX_RECORD;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum DamageKind {
    /// A record that stops short, with another after it.
    Torn,
    /// The end of a record with no start.
    Headless,
    /// An XML or JSON record that does not parse.
    BrokenAd,
    Nuls,
    Junk,
    Oversized,
    /// Nothing was skipped: the bytes read as U+FFFD.
    NotUtf8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Damage {
    pub line: u64,
    pub bytes: u64,
    pub kind: DamageKind,
    /// Whether a submit event may be among the bytes skipped. Its job may have no other event.
    pub hides_a_submit: bool,
}

impl Damage {
    /// Whether an event may have been lost here. A title above the first event loses none.
    pub fn may_hide_events(&self) -> bool {
        self.kind != DamageKind::NotUtf8 && !(self.kind == DamageKind::Junk && self.line == 1)
    }
}

impl fmt::Display for Damage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.kind {
            DamageKind::Torn => write!(f, "a record that was cut short"),
            DamageKind::Headless => write!(f, "a record with no readable start"),
            DamageKind::BrokenAd => write!(f, "an XML or JSON record that is broken, or nested past the limit"),
            DamageKind::Nuls => write!(f, "a hole of NUL bytes"),
            DamageKind::Junk => write!(f, "text that is no event"),
            DamageKind::Oversized => write!(f, "a record over the limit of {} MiB", MAX_RECORD >> 20),
            DamageKind::NotUtf8 => return write!(f, "bytes that are not UTF-8, shown as \u{fffd}"),
        }?;
        write!(f, " ({} bytes skipped)", self.bytes)
    }
}
