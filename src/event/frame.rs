//! Framing: text to records, and what lies between them to damage.
//!
//! A record is found from its end, a line that is just `...`, `}` or `</c>`. It starts at the last
//! header before that, even in mid-line, and whatever precedes it is damage. No state passes such a
//! line, so a log can be cut at any of them and the pieces framed apart.

use memchr::memmem;

use super::damage::{Damage, DamageKind};
use super::header::Header;
use super::marks::Marks;
use super::time::LastTime;
use super::{Body, Depth, Event, EventCode, json, text, xml};

/// The longest record that is read. Real ones are under 100 KiB.
pub(crate) const MAX_RECORD: usize = 1 << 20;

/// A hole of this many NUL bytes can have been a whole submit event.
const SHORTEST_SUBMIT: usize = "000 (001.000.000) 03/04 10:00:00 Job submitted from host: <>\n...\n".len();

/// Every XML or JSON event has this. A `}` line with none above it is just a line of some reason.
const AD_SIGNATURE: &[u8] = b"\"EventTypeNumber\"";

#[derive(Clone, Copy, Debug, PartialEq)]
enum Closer {
    Sync,
    Json,
    Xml,
}

/// Which kind of record `line` closes. It must have its newline, if it is to count.
#[inline]
fn closer(line: &[u8]) -> Option<Closer> {
    match line.trim_ascii_end() {
        b"..." => Some(Closer::Sync),
        b"}" => Some(Closer::Json),
        b"</c>" => Some(Closer::Xml),
        _ => None,
    }
}

/// The length of the longest prefix of `bytes` that ends where a record does.
pub(crate) fn complete_prefix(bytes: &[u8]) -> Option<usize> {
    let mut newlines = memchr::memrchr_iter(b'\n', bytes);
    let mut end = newlines.next()? + 1;
    let mut ad_end = None;
    for start in newlines.map(|at| at + 1).chain([0]) {
        let line = &bytes[start..end];
        match closer(line) {
            Some(Closer::Sync) => return Some(end),
            Some(_) => ad_end = Some(end),
            None if ad_end.is_some() && memmem::find(line, AD_SIGNATURE).is_some() => return ad_end,
            None => {}
        }
        end = start;
    }
    None
}

/// Whether a record starts anywhere in `text`.
pub(crate) fn has_record_start(text: &str) -> bool {
    headers(text).next().is_some() || has_ad_start(text)
}

fn has_ad_start(text: &str) -> bool {
    memmem::find(text.as_bytes(), AD_SIGNATURE).is_some()
        && text.lines().any(|line| matches!(line.trim_ascii_end(), "{" | "<c>"))
}

fn headers(text: &str) -> impl Iterator<Item = Opening> {
    Marks::new(text.as_bytes()).filter_map(|mark| Opening::around(text, mark.at, mark.line))
}

/// A text record's header, and where it is.
#[derive(Clone, Copy)]
struct Opening {
    header: Header,
    start: usize,
    end: usize,
    line: u64,
}

impl Opening {
    #[inline(always)]
    fn at(text: &str, start: usize, line: u64, last_time: &mut LastTime) -> Option<Self> {
        let (rest, header) = Header::parse(text.as_bytes().get(start..)?, last_time).ok()?;
        Some(Self { header, start, end: text.len() - rest.len(), line })
    }

    /// The header whose id closes at `close`.
    #[cold]
    fn around(text: &str, close: usize, line: u64) -> Option<Self> {
        let id = text.as_bytes()[..close].iter().rev().take(40).position(|&byte| byte == b'(')?;
        Self::at(text, close.checked_sub(id + "000 (".len())?, line, &mut LastTime::default())
            .filter(|it| it.end > close)
    }

    fn event(self, text: &str, end: usize) -> Event<'_> {
        Event { header: self.header, line: self.line, text: &text[self.end..end], ad: None }
    }
}

/// What follows the last record.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Remainder {
    #[default]
    Nothing,
    /// The start of a record, on this line.
    Pending(u64),
    /// Several headers, and no line that ends any of them.
    Unframed(u64),
}

/// What a piece of a log holds. Lines count from 0 at its start.
#[derive(Debug, Default)]
pub(crate) struct Frames<'a> {
    pub events: Vec<Event<'a>>,
    pub damage: Vec<Damage>,
    pub lines: u64,
    pub remainder: Remainder,
}

struct Framer<'a> {
    text: &'a str,
    frames: Frames<'a>,
    /// Where the last record ended, and on which line the next byte is.
    done: (usize, u64),
    /// Where the last line that looks like a closer ended.
    last_closer: usize,
    /// How many places since `done` may be the middle of a header.
    candidates: usize,
    last_time: LastTime,
}

/// Frames `text`. With `is_end`, a last closer counts without its newline, which editors strip.
pub(crate) fn frame(text: &str, is_end: bool) -> Frames<'_> {
    let frames = Frames { events: Vec::with_capacity(text.len() / 160), ..Frames::default() };
    let mut framer =
        Framer { text, frames, done: (0, 0), last_closer: 0, candidates: 0, last_time: LastTime::default() };
    let bytes = text.as_bytes();
    let mut marks = Marks::new(bytes);
    for mark in &mut marks {
        if bytes[mark.at] == b')' {
            framer.candidates += 1;
            continue;
        }
        let (start, line) = (mark.at + 1, mark.line + 1);
        if bytes[start..].starts_with(b"...\n") {
            framer.close_text(start, start + 4, line + 1);
            continue;
        }
        let end = memchr::memchr(b'\n', &bytes[start..]).map(|at| start + at + 1);
        let Some(end) = end.or(is_end.then_some(bytes.len())) else { continue };
        match closer(&bytes[start..end]) {
            Some(Closer::Sync) => framer.close_text(start, end, line + 1),
            Some(form) => framer.close_ad(form, end, line + 1),
            // Only the newline was lost, and the record is whole.
            None if text[start..].starts_with("...")
                && Opening::at(text, start + 3, 0, &mut framer.last_time).is_some() =>
            {
                framer.close_text(start, start + 3, line);
            }
            None => {}
        }
    }
    framer.frames.lines = marks.lines();
    framer.finish()
}

impl<'a> Framer<'a> {
    /// The last two headers between `done` and `end`, in order.
    fn last_headers(&self, end: usize) -> (Option<Opening>, Option<Opening>) {
        let (start, line) = self.done;
        let placed = |it: Opening| Opening { start: start + it.start, end: start + it.end, line: line + it.line, ..it };
        headers(&self.text[start..end]).map(placed).fold((None, None), |(_, last), next| (last, Some(next)))
    }

    /// Whether `inner` is only quoted in the reason of `outer`, as opposed to having cut it short.
    #[cold]
    fn is_quoted(&self, outer: Opening, inner: Opening, end: usize) -> bool {
        let event = inner.event(self.text, end);
        let last_line = event.text.trim_ascii_end().rsplit('\n').next().unwrap_or_default();
        let ends_with_codes =
            |opening: Opening| matches!(opening.header.code, EventCode::HELD | EventCode::REMOTE_ERROR);
        let mid_line = !self.text[..inner.start].ends_with('\n');
        (ends_with_codes(outer) && !ends_with_codes(inner) && text::codes(last_line).is_some())
            || (mid_line
                && event.event_code() <= EventCode::COMMON_FILES
                && matches!(event.body_to(Depth::Outcome), Body::Raw { .. }))
    }

    #[inline(always)]
    fn close_text(&mut self, body_end: usize, end: usize, next_line: u64) {
        if self.candidates == 1
            && let Some(opening) = Opening::at(self.text, self.done.0, self.done.1, &mut self.last_time)
        {
            return self.close(Some((opening.start, opening.event(self.text, body_end))), end, next_line);
        }
        self.close_unusual_text(body_end, end, next_line);
    }

    #[cold]
    fn close_unusual_text(&mut self, body_end: usize, end: usize, next_line: u64) {
        let opening = match self.last_headers(body_end) {
            (Some(outer), Some(inner)) if self.is_quoted(outer, inner, body_end) => Some(outer),
            (_, open) => open,
        };
        let record = opening.map(|opening| (opening.start, opening.event(self.text, body_end)));
        self.close(record, end, next_line);
    }

    fn close_ad(&mut self, form: Closer, end: usize, next_line: u64) {
        let from = std::mem::replace(&mut self.last_closer, end);
        let span = &self.text[from..end];
        let ad_from = |start: usize| {
            let text = Some(&span[start..]).filter(|text| text.len() <= MAX_RECORD)?;
            let ad = if form == Closer::Json { json::ad(text) } else { xml::ad(text) }?;
            // In an undamaged log it starts where the last record ended, and no lines need be counted.
            let is_next = from + start == self.done.0;
            let line = if is_next { self.done.1 } else { next_line - 1 - count_lines(text.trim_ascii_end()) };
            Some((from + start, Event { header: Header::of_ad(&ad)?, line, text, ad: Some(Box::new(ad)) }))
        };
        let mut record = if span.starts_with(['{', '<']) { ad_from(0) } else { None };
        if record.is_none() {
            if memmem::find(span.as_bytes(), AD_SIGNATURE).is_none() {
                return;
            }
            record = ad_start(span, form).and_then(ad_from);
        }
        self.close(record, end, next_line);
    }

    #[inline(always)]
    fn close(&mut self, record: Option<(usize, Event<'a>)>, end: usize, next_line: u64) {
        match record {
            Some((start, event)) if end - start <= MAX_RECORD => {
                if start != self.done.0 {
                    self.skip(start, false);
                }
                self.frames.events.push(event);
            }
            _ => self.skip(end, true),
        }
        (self.done, self.last_closer, self.candidates) = ((end, next_line), end, 0);
    }

    /// What lies before `end` and is not blank, with its line.
    fn leftover(&self, end: usize) -> Option<(&'a str, u64)> {
        let span = &self.text[self.done.0..end];
        let is_blank = |c: char| c.is_whitespace() || matches!(c, '\u{feff}' | '\u{1a}');
        let rest = span.trim_start_matches(is_blank);
        let is_markup = |line: &str| {
            let line = line.trim_matches(is_blank);
            line.is_empty()
                || line == "..."
                || ["<?xml", "<!DOCTYPE", "<classads>", "</classads>"].iter().any(|it| line.starts_with(it))
        };
        let line = self.done.1 + count_lines(&span[..span.len() - rest.len()]);
        (!rest.lines().all(is_markup)).then_some((rest, line))
    }

    #[cold]
    fn skip(&mut self, end: usize, closed: bool) {
        let Some((skipped, line)) = self.leftover(end) else { return };
        let kind = match () {
            () if skipped.contains('\0') => DamageKind::Nuls,
            () if skipped.len() > MAX_RECORD => DamageKind::Oversized,
            () if closed && memmem::find(skipped.as_bytes(), AD_SIGNATURE).is_some() => DamageKind::BrokenAd,
            () if closed => DamageKind::Headless,
            () if starts_a_record(skipped) => DamageKind::Torn,
            () => DamageKind::Junk,
        };
        self.frames.damage.push(Damage {
            line,
            bytes: skipped.len() as u64,
            kind,
            hides_a_submit: has_a_submit(skipped) || skipped.matches('\0').count() >= SHORTEST_SUBMIT,
        });
    }

    fn finish(mut self) -> Frames<'a> {
        match self.leftover(self.text.len()) {
            Some((_, line)) if self.done.0 == 0 && self.last_headers(self.text.len()).0.is_some() => {
                self.frames.remainder = Remainder::Unframed(line);
            }
            Some((rest, line)) if starts_a_record(rest) || has_record_start(rest) => {
                self.frames.remainder = Remainder::Pending(line);
            }
            Some(_) => self.skip(self.text.len(), false),
            None => {}
        }
        self.frames
    }
}

/// Whether some of a job's or a cluster's submit event is in `text`.
fn has_a_submit(text: &str) -> bool {
    let is_its_start = |line: &str| {
        let line = line.trim_matches('\0').trim_ascii_end();
        let fits = |start: &&str| line.starts_with(start) || start.starts_with(line);
        !line.is_empty() && ["000 (", "035 ("].iter().any(fits)
    };
    text.contains("SubmitEvent") || text.contains(" submitted from host") || text.lines().any(is_its_start)
}

/// Whether `text` begins as a record does, however soon it stops.
fn starts_a_record(text: &str) -> bool {
    let text = text.trim_ascii_end();
    let fits = |pattern: &str| {
        let same = |(byte, wanted): (u8, u8)| byte == wanted || (wanted == b'0' && byte.is_ascii_digit());
        text.bytes().filter(|&byte| byte != b'\r').zip(pattern.bytes()).all(same)
    };
    ["000 (", "{\n  \"", "<c>\n"].into_iter().any(fits)
}

/// Where the last ad of `span` starts, which can be in mid-line. Ads nest, so this counts depth.
fn ad_start(span: &str, form: Closer) -> Option<usize> {
    let opener = if form == Closer::Json { "{" } else { "<c>" };
    let mut depth = 0_usize;
    let mut end = span.len();
    for line in span.split_inclusive('\n').rev() {
        end -= line.len();
        let line = line.trim_ascii_end();
        let closes = match form {
            Closer::Json => line.trim_ascii_start().starts_with('}'),
            _ => line.contains("</c>") && !line.contains("<c>"),
        };
        // A line does both where the record before was cut just after a closer.
        if line.ends_with(opener) {
            depth = depth.checked_sub(1)?;
            if depth == 0 {
                return Some(end + line.len() - opener.len());
            }
        }
        depth += usize::from(closes);
    }
    None
}

fn count_lines(text: &str) -> u64 {
    memchr::memchr_iter(b'\n', text.as_bytes()).count() as u64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn damage_says_whether_it_hides_a_submit_event() {
        let next = "001 (1.0.0) 2025-03-04 10:00:00 Job executing on host: <a>\n...\n";
        for (torn, hides_a_submit) in [
            ("00", true),
            ("000 (2.0", true),
            ("\0\0\0 10:00:00 Job submitted from host: <a>\n...\n", true),
            ("006 (1.0.0) 2025-03-04 10:00:00 Image size", false),
            ("A title\n", false),
            ("\0\0\0", false),
            (&"\0".repeat(200), true),
        ] {
            let damage = frame(&format!("{torn}{next}"), true).damage;
            assert_eq!(damage[0].hides_a_submit, hides_a_submit, "{torn}");
        }
    }
}
