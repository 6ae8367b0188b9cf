//! Timestamps. This is the only module that uses chrono, so that it can be swapped.

use std::cell::Cell;
use std::fmt;
use std::sync::LazyLock;
use std::time::{SystemTime, UNIX_EPOCH};

use chrono::{DateTime, Datelike, Local, NaiveDate, TimeZone, Timelike};
use nom::IResult;
use serde::{Serialize, Serializer};

use super::syntax::refuse;

pub(crate) const DAY: i64 = 86_400;

/// A time as a log has it: the writer's local time, unless it is marked as UTC.
///
/// It displays as `2025-03-04T10:00:00`, with a fraction and a `Z` if the log has them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Timestamp {
    /// Zero until the calendar has dated a `MM/DD`.
    pub(super) year: u16,
    pub(super) month: u8,
    pub(super) day: u8,
    hour: u8,
    minute: u8,
    second: u8,
    utc: bool,
    fraction: u32,
    fraction_digits: u8,
}

#[inline]
fn two_digits(tens: u8, ones: u8) -> Option<u8> {
    let (tens, ones) = (tens.wrapping_sub(b'0'), ones.wrapping_sub(b'0'));
    (tens < 10 && ones < 10).then(|| tens * 10 + ones)
}

/// The three numbers in `10:00:07` or `25-03-04`, with all eight bytes worked on at once.
#[inline(always)]
fn three_pairs(text: [u8; 8], separator: u8) -> Option<[u8; 3]> {
    let zeros = [b'0', b'0', separator, b'0', b'0', separator, b'0', b'0'];
    let digits = u64::from_le_bytes(text) ^ u64::from_le_bytes(zeros);
    // Adding these sets the top bit of a digit that is over 9, and of a separator that differs.
    let room = u64::from_le_bytes([118, 118, 127, 118, 118, 127, 118, 118]);
    let [first, _, _, second, _, _, third, _] = digits.wrapping_mul(10).wrapping_add(digits >> 8).to_le_bytes();
    ((digits.wrapping_add(room) | digits) & u64::from_le_bytes([0x80; 8]) == 0).then_some([first, second, third])
}

impl Timestamp {
    /// Parses `(MM/DD | YYYY-MM-DD) hh:mm:ss[.fraction][Z]`.
    #[inline(always)]
    pub(crate) fn parse(input: &str) -> IResult<&str, Self> {
        match Self::scan(input.as_bytes()) {
            Some((time, rest)) => Ok((&input[input.len() - rest.len()..], time)),
            None => refuse(input),
        }
    }

    #[inline(always)]
    pub(super) fn scan(bytes: &[u8]) -> Option<(Self, &[u8])> {
        let mut time = Self::default();
        let rest = match *bytes {
            [a, b, ref rest @ ..] if rest.get(2) == Some(&b'-') => {
                let (date, rest) = rest.split_first_chunk()?;
                let [year, month, day] = three_pairs(*date, b'-')?;
                (time.year, time.month, time.day) = (u16::from(two_digits(a, b)?) * 100 + u16::from(year), month, day);
                rest
            }
            [e, f, b'/', g, h, ref rest @ ..] => {
                (time.month, time.day) = (two_digits(e, f)?, two_digits(g, h)?);
                rest
            }
            _ => return None,
        };
        let [b' ' | b'T' | b't', rest @ ..] = rest else { return None };
        let (clock, mut rest) = rest.split_first_chunk()?;
        [time.hour, time.minute, time.second] = three_pairs(*clock, b':')?;
        if let [b'.', b'0'..=b'9', ..] = rest {
            rest = &rest[1..];
            while let ([digit @ b'0'..=b'9', more @ ..], ..9) = (rest, time.fraction_digits) {
                time.fraction = time.fraction * 10 + u32::from(digit - b'0');
                time.fraction_digits += 1;
                rest = more;
            }
        }
        if let [b'Z' | b'z', more @ ..] = rest {
            (time.utc, rest) = (true, more);
        }
        let possible = (1..=12).contains(&time.month)
            && (1..=31).contains(&time.day)
            && time.hour < 24
            && time.minute < 60
            && time.second <= 60;
        possible.then_some((time, rest))
    }

    /// The local time of an instant.
    pub(crate) fn local(unix: i64) -> Self {
        let time = DateTime::from_timestamp(unix, 0).unwrap_or_default().with_timezone(&Local);
        Self {
            year: time.year().clamp(1, 9999) as u16,
            month: time.month() as u8,
            day: time.day() as u8,
            hour: time.hour() as u8,
            minute: time.minute() as u8,
            second: time.second() as u8,
            ..Self::default()
        }
    }

    /// Seconds since 1970. A time that is not marked as UTC is taken to be in this machine's zone.
    #[inline]
    pub fn unix_seconds(self) -> i64 {
        thread_local! {
            // A zone look-up costs more than parsing a whole event.
            static LAST_HOUR: Cell<(u64, i64)> = const { Cell::new((u64::MAX, 0)) };
        }
        let [low, high] = self.year.to_le_bytes();
        let hour = u64::from_le_bytes([low, high, self.month, self.day, self.hour, self.utc.into(), 0, 0]);
        let (known, mut start) = LAST_HOUR.get();
        if known != hour {
            start = self.start_of_hour();
            LAST_HOUR.set((hour, start));
        }
        start + i64::from(self.minute) * 60 + i64::from(self.second)
    }

    pub(crate) fn is_a_real_date(self) -> bool {
        self.year > 0 && NaiveDate::from_ymd_opt(self.year.into(), self.month.into(), self.day.into()).is_some()
    }

    #[cold]
    fn start_of_hour(self) -> i64 {
        // Counting from the 1st lets a day that the month lacks spill into the next.
        let month = NaiveDate::from_ymd_opt(self.year.into(), self.month.into(), 1);
        let as_utc = month.unwrap_or_default().and_time(Default::default()).and_utc().timestamp()
            + (i64::from(self.day) - 1) * DAY
            + i64::from(self.hour) * 3600;
        if self.utc {
            return as_utc;
        }
        // Yesterday's offset first, so that a repeated hour gets its earlier instant.
        as_utc - offset_at(as_utc - offset_at(as_utc - DAY))
    }

    /// `2025-03-04 10:00:00`, for people.
    pub(crate) fn plain(self) -> String {
        Self { fraction_digits: 0, ..self }.to_string().replace('T', " ")
    }

    /// The displayed form, without the cost of `fmt`.
    pub(super) fn spell(self, buffer: &mut [u8; 30]) -> &str {
        *buffer = *b"0000-00-00T00:00:00.000000000Z";
        let digits = usize::from(self.fraction_digits);
        let fields = [
            (0..4, self.year.into()),
            (5..7, self.month.into()),
            (8..10, self.day.into()),
            (11..13, self.hour.into()),
            (14..16, self.minute.into()),
            (17..19, self.second.into()),
            (20..20 + digits, self.fraction),
        ];
        for (place, mut number) in fields {
            for byte in buffer[place].iter_mut().rev() {
                *byte = b'0' + (number % 10) as u8;
                number /= 10;
            }
        }
        let end = if digits == 0 { 19 } else { 20 + digits };
        buffer[end] = b'Z';
        std::str::from_utf8(&buffer[..end + usize::from(self.utc)]).unwrap_or_default()
    }
}

/// The time that was last scanned. A busy log has many events in each second.
#[derive(Default)]
pub(super) struct LastTime(Option<([u8; 20], Timestamp)>);

impl LastTime {
    /// As [`Timestamp::scan`]. Only the usual form is kept: 19 bytes, and a space.
    #[inline(always)]
    pub fn scan<'a>(&mut self, bytes: &'a [u8]) -> Option<(Timestamp, &'a [u8])> {
        let Some(text @ [.., b' ']) = bytes.first_chunk::<20>() else { return Timestamp::scan(bytes) };
        if let Some((last, time)) = &self.0
            && last == text
        {
            return Some((*time, &bytes[19..]));
        }
        let (time, rest) = Timestamp::scan(bytes)?;
        self.0 = (bytes.len() - rest.len() == 19).then_some((*text, time));
        Some((time, rest))
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.spell(&mut [0; 30]))
    }
}

impl Serialize for Timestamp {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.spell(&mut [0; 30]))
    }
}

/// How many seconds the local zone is ahead of UTC at an instant.
fn offset_at(unix: i64) -> i64 {
    let instant = DateTime::from_timestamp(unix, 0).unwrap_or_default().naive_utc();
    i64::from(Local.offset_from_utc_datetime(&instant).local_minus_utc())
}

/// Whether this instant is in the first pass of an hour that the local zone repeats.
pub(crate) fn is_repeated(unix: i64) -> bool {
    let later_offset = offset_at(unix.saturating_add(DAY));
    let set_back_by = offset_at(unix) - later_offset;
    set_back_by > 0 && offset_at(unix.saturating_add(set_back_by)) == later_offset
}

/// Seconds since 1970. `HTLOG_NOW` fixes it, so that output can be compared from day to day.
pub(crate) fn now() -> i64 {
    static FIXED: LazyLock<Option<i64>> = LazyLock::new(|| std::env::var("HTLOG_NOW").ok()?.parse().ok());
    FIXED.unwrap_or_else(|| SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_secs() as i64))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_displays_as_it_was_written() {
        for text in ["2025-03-04T10:00:00", "2025-03-04T10:00:00.050Z", "2025-12-31T23:59:59.123456"] {
            assert_eq!(Timestamp::parse(text).unwrap().1.to_string(), text);
        }
    }

    #[test]
    fn impossible_times_are_refused() {
        for text in [
            "2025-13-04 10:00:00",
            "03/00 10:00:00",
            "03/04 24:00:00",
            "03/04 10:00",
            "2025-03/04 10:00:00",
            "03/04 10:0::00",
            "03/04 10;00:00",
            "03/04 é:00:00",
        ] {
            assert!(Timestamp::parse(text).is_err(), "{text}");
        }
    }

    #[test]
    fn the_last_time_stands_only_for_the_same_text() {
        let usual = "2025-03-04 10:00:07 Job";
        for text in crate::event::edits::with_single_edits(usual) {
            let mut last = LastTime::default();
            for text in [usual, &text, &text, usual].map(str::as_bytes) {
                assert_eq!(last.scan(text), Timestamp::scan(text));
            }
        }
    }

    #[test]
    fn utc_needs_no_zone() {
        assert_eq!(Timestamp::parse("2025-03-04 10:00:07Z").unwrap().1.unix_seconds(), 1_741_082_407);
    }
}
