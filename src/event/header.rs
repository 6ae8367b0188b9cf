//! What every record starts with: its code, its job and its time.

use nom::IResult;

use super::Kind;
use super::syntax::{integer, refuse};
use super::time::Timestamp;
use super::value::{Ad, Sink, Value};

/// A startd's own events, whose id names a slot and not a job.
const STARTD_CODES: std::ops::RangeInclusive<u16> = 100..=111;

#[derive(Clone, Copy, Debug)]
pub(super) struct Header {
    pub code: u16,
    pub id: [i32; 3],
    pub time: Timestamp,
}

/// Whether a body is barred from setting this attribute: the header's win, and one key is ours.
pub(super) fn is_reserved(name: &str) -> bool {
    ["MyType", "EventTypeNumber", "EventTime", "Cluster", "Proc", "Subproc", "htlog"]
        .iter()
        .any(|reserved| name.eq_ignore_ascii_case(reserved))
}

#[inline]
fn code(input: &str) -> IResult<&str, u16> {
    match *input.as_bytes() {
        [a @ b'0'..=b'9', b @ b'0'..=b'9', c @ b'0'..=b'9', b' ', b'(', ..] => {
            let code = [a, b, c].iter().fold(0, |code, digit| code * 10 + u16::from(digit - b'0'));
            Ok((&input[5..], code))
        }
        _ => refuse(input),
    }
}

#[inline(always)]
fn id_part<'a>(input: &'a str, end: &str) -> IResult<&'a str, i32> {
    let (rest, part) = integer(input)?;
    rest.strip_prefix(end).zip(i32::try_from(part).ok()).map_or_else(|| refuse(input), Ok)
}

impl Header {
    /// Parses `005 (12.000.000) 2025-03-04 10:00:00`.
    #[inline(always)]
    pub fn parse(input: &str) -> IResult<&str, Self> {
        let (input, code) = code(input)?;
        let (input, cluster) = id_part(input, ".")?;
        let (input, proc) = id_part(input, ".")?;
        let (input, subproc) = id_part(input, ") ")?;
        let (input, time) = Timestamp::parse(input)?;
        Ok((input, Self { code, id: [cluster, proc, subproc], time }))
    }

    /// The header of an XML or JSON record.
    pub fn of_ad(ad: &Ad<'_>) -> Option<Self> {
        let code = u16::try_from(ad.integer("EventTypeNumber")?).ok()?;
        let part = |name| ad.integer(name).and_then(|part| i32::try_from(part).ok()).unwrap_or(-1);
        let (_, time) = Timestamp::parse(ad.text("EventTime")?).ok()?;
        Some(Self { code, id: ["Cluster", "Proc", "Subproc"].map(part), time })
    }

    pub fn feed<'a>(&self, sink: &mut impl Sink<'a>) {
        sink.put("MyType", Kind::of(self.code).my_type.into());
        sink.put("EventTypeNumber", i64::from(self.code).into());
        let (names, least): (&[&str], i32) = match STARTD_CODES.contains(&self.code) {
            true => (&["SlotId", "DSlotId"], 1),
            false => (&["Cluster", "Proc", "Subproc"], 0),
        };
        for (name, part) in names.iter().zip(self.id).filter(|&(_, part)| part >= least) {
            sink.put(name, i64::from(part).into());
        }
        sink.put("EventTime", Value::Time(self.time));
    }
}
