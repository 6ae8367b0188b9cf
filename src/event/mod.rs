//! Bytes to typed events and damage. No I/O, and no failure: what can't be read is reported.

mod body;
mod calendar;
pub(crate) mod classad;
mod damage;
#[cfg(test)]
pub(crate) mod edits;
pub(crate) mod expression;
mod frame;
mod header;
mod id;
pub(crate) mod json;
mod kind;
mod marks;
mod record;
mod resources;
mod syntax;
mod text;
pub(crate) mod time;
mod usual;
pub(crate) mod value;
mod xml;

use std::fmt;

use serde::ser::{Serialize, SerializeMap, Serializer};

pub use body::{Body, Slot};
pub(crate) use calendar::{Calendar, YearSurvey};
pub(crate) use damage::{Damage, DamageKind};
pub(crate) use frame::{Frames, MAX_RECORD, Remainder, complete_prefix, frame, has_record_start};
pub use id::{JobId, ParseJobIdError};
pub(crate) use kind::{EventCode, Kind};
pub(crate) use record::Record;
pub use time::Timestamp;

use header::Header;
use value::{Ad, Sink, Value, is_named};

/// How much of a body to parse. The accounting is most of a log, and few commands need it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Depth {
    Outcome,
    /// Also the CPU time and the table of resources, which a job keeps.
    Usage,
    Accounting,
}

/// One record of a log. It borrows the reader's buffer, and parses its body only when asked.
///
/// It serializes to a map with HTCondor's own attribute names and values, and displays as its record.
#[derive(Clone, Debug)]
pub struct Event<'a> {
    header: Header,
    pub(crate) line: u64,
    /// What follows the header of a text record, or all of an XML or JSON record.
    text: &'a str,
    ad: Option<Box<Ad<'a>>>,
}

impl<'a> Event<'a> {
    /// HTCondor's number for this type of event, such as 12 for a hold.
    pub fn code(&self) -> u16 {
        self.header.code.0
    }

    pub(crate) fn event_code(&self) -> EventCode {
        self.header.code
    }

    /// The job that it is about.
    pub fn job(&self) -> JobId {
        JobId::of_event(self.header.id)
    }

    /// When it happened, as the log has it.
    pub fn time(&self) -> Timestamp {
        self.header.time
    }

    /// The line of its file on which it starts, counted from 1.
    pub fn line(&self) -> u64 {
        self.line
    }

    /// Its fields, typed. An unknown code, or a body that doesn't parse, gives [`Body::Raw`].
    pub fn body(&self) -> Body<'_> {
        self.body_to(Depth::Accounting)
    }

    #[inline(always)]
    pub(crate) fn body_to(&self, depth: Depth) -> Body<'_> {
        let raw = Body::Raw { text: self.text };
        let Some(mut body) = Body::blank(self.event_code()) else { return raw };
        if self.feed(depth, &mut body) { body } else { raw }
    }

    /// Some integer attributes. For the commonest events, that is far cheaper than a whole body.
    #[inline(always)]
    pub(crate) fn integers<const N: usize>(&self, names: [&'static str; N], depth: Depth) -> Option<[Option<i64>; N]> {
        let mut sink = Integers { names, values: [None; N] };
        self.feed(depth, &mut sink).then_some(sink.values)
    }

    pub(crate) fn kind(&self) -> &'static Kind {
        Kind::of(self.event_code())
    }

    /// The first line's own words, which only a text record has.
    pub(crate) fn headline(&self) -> Option<&'a str> {
        self.ad.is_none().then(|| self.text.lines().next().unwrap_or_default().trim_ascii())
    }

    /// Gives the body's attributes to `sink`, and says whether the body was understood.
    #[inline(always)]
    fn feed<'s>(&'s self, depth: Depth, sink: &mut impl Sink<'s>) -> bool {
        let Some(ad) = &self.ad else {
            return text::parse(self.event_code(), self.text, depth, sink).is_some();
        };
        for (name, value) in ad.iter().filter(|(name, _)| !header::is_reserved(name)) {
            sink.put(name, value.borrowed());
        }
        true
    }

    /// Writes every attribute. Gives the record's text if the attributes don't hold all of it.
    pub(crate) fn write_attributes<M: SerializeMap>(&self, map: &mut M) -> Result<Option<&'a str>, M::Error> {
        let mut sink = MapSink { map, result: Ok(()) };
        let understood = self.feed_attributes(&mut sink);
        sink.result.map(|()| (!understood).then_some(self.text))
    }

    /// Gives every attribute to `sink`, and says whether the body was understood.
    pub(crate) fn feed_attributes<'s>(&'s self, sink: &mut impl Sink<'s>) -> bool {
        self.header.feed(sink);
        self.feed(Depth::Accounting, sink)
    }
}

impl fmt::Display for Event<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.ad.is_some() {
            return f.write_str(self.text);
        }
        let ([cluster, proc, subproc], mut buffer) = (self.header.id, [0; 30]);
        let (date, clock) = self.header.time.spell(&mut buffer).split_once('T').unwrap_or_default();
        let (code, text) = (self.code(), self.text.trim_ascii_start());
        write!(f, "{code:03} ({cluster:03}.{proc:03}.{subproc:03}) {date} {clock} {text}")
    }
}

impl Serialize for Event<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        self.write_attributes(&mut map)?;
        map.end()
    }
}

struct Integers<const N: usize> {
    names: [&'static str; N],
    values: [Option<i64>; N],
}

impl<'a, const N: usize> Sink<'a> for Integers<N> {
    #[inline(always)]
    fn put(&mut self, name: &str, value: Value<'a>) {
        if let Some(at) = self.names.iter().position(|&wanted| is_named(name, wanted)) {
            self.values[at] = value.integer();
        }
    }
}

struct MapSink<'m, M: SerializeMap> {
    map: &'m mut M,
    result: Result<(), M::Error>,
}

impl<'a, M: SerializeMap> Sink<'a> for MapSink<'_, M> {
    fn put(&mut self, name: &str, value: Value<'a>) {
        if self.result.is_ok() {
            self.result = self.map.serialize_entry(name, &value);
        }
    }
}
