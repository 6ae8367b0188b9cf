//! What every record starts with: its code, its job and its time.

use nom::IResult;

use super::syntax::{leading_integer, refuse};
use super::time::{LastTime, Timestamp};
use super::value::{Ad, Sink, Value, is_named};
use super::{EventCode, Kind};

#[derive(Clone, Copy, Debug)]
pub(super) struct Header {
    pub code: EventCode,
    pub id: [i32; 3],
    pub time: Timestamp,
}

/// Whether a body is barred from setting this attribute: the header's win, and one key is ours.
#[inline]
pub(super) fn is_reserved(name: &str) -> bool {
    ["MyType", "EventTypeNumber", "EventTime", "Cluster", "Proc", "Subproc", "htlog"]
        .iter()
        .any(|reserved| is_named(name, reserved))
}

// These work on bytes, since each cut of a `str` checks for a character's edge.
#[inline(always)]
fn code(input: &[u8]) -> IResult<&[u8], EventCode> {
    match *input {
        [a @ b'0'..=b'9', b @ b'0'..=b'9', c @ b'0'..=b'9', b' ', b'(', ref rest @ ..] => {
            Ok((rest, EventCode([a, b, c].iter().fold(0, |code, digit| code * 10 + u16::from(digit - b'0')))))
        }
        _ => refuse(input),
    }
}

#[inline(always)]
fn id_part<'a>(input: &'a [u8], end: &[u8]) -> IResult<&'a [u8], i32> {
    let part = leading_integer(input).and_then(|(part, rest)| rest.strip_prefix(end).zip(i32::try_from(part).ok()));
    part.map_or_else(|| refuse(input), Ok)
}

impl Header {
    /// Parses `005 (12.000.000) 2025-03-04 10:00:00`.
    #[inline(always)]
    pub fn parse<'a>(input: &'a [u8], last_time: &mut LastTime) -> IResult<&'a [u8], Self> {
        let (input, code) = code(input)?;
        let (input, cluster) = id_part(input, b".")?;
        let (input, proc) = id_part(input, b".")?;
        let (input, subproc) = match input.strip_prefix(b"000) ") {
            Some(rest) => (rest, 0),
            None => id_part(input, b") ")?,
        };
        let Some((time, rest)) = last_time.scan(input) else { return refuse(input) };
        Ok((rest, Self { code, id: [cluster, proc, subproc], time }))
    }

    /// The header of an XML or JSON record.
    pub fn of_ad(ad: &Ad<'_>) -> Option<Self> {
        let code = EventCode(u16::try_from(ad.integer("EventTypeNumber")?).ok()?);
        let part = |name| ad.integer(name).and_then(|part| i32::try_from(part).ok()).unwrap_or(-1);
        let (_, time) = Timestamp::parse(ad.text("EventTime")?).ok()?;
        Some(Self { code, id: ["Cluster", "Proc", "Subproc"].map(part), time })
    }

    pub fn feed<'a>(&self, sink: &mut impl Sink<'a>) {
        sink.put("MyType", Kind::of(self.code).my_type.into());
        sink.put("EventTypeNumber", i64::from(self.code.0).into());
        let (names, least): (&[&str], i32) = match self.code.is_startds() {
            true => (&["SlotId", "DSlotId"], 1),
            false => (&["Cluster", "Proc", "Subproc"], 0),
        };
        for (name, part) in names.iter().zip(self.id).filter(|&(_, part)| part >= least) {
            sink.put(name, i64::from(part).into());
        }
        sink.put("EventTime", Value::Time(self.time));
    }
}
