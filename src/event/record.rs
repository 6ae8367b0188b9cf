//! An event that does not borrow its text, so that it can be kept beside that text.

use std::ops::Range;

use super::header::Header;
use super::{Event, json, xml};

#[derive(Debug)]
pub(crate) struct Record {
    header: Header,
    line: u64,
    range: Range<usize>,
    is_ad: bool,
}

impl Record {
    /// `event` must have been framed from `text`, which every other method must be given too.
    pub fn of(event: &Event<'_>, text: &str) -> Self {
        let start = event.text.as_ptr().addr() - text.as_ptr().addr();
        let range = start..start + event.text.len();
        Self { header: event.header, line: event.line, range, is_ad: event.ad.is_some() }
    }

    pub fn line(&self) -> u64 {
        self.line
    }

    /// Where it ends, with its closing line.
    pub fn end(&self, text: &str) -> usize {
        if self.is_ad {
            return self.range.end;
        }
        let after_dots = text[self.range.end..].trim_start_matches('.');
        let line_end = after_dots.trim_start_matches([' ', '\t', '\r']).strip_prefix('\n');
        text.len() - line_end.unwrap_or(after_dots).len()
    }

    pub fn event<'a>(&self, text: &'a str) -> Event<'a> {
        let text = &text[self.range.clone()];
        let ad = match self.is_ad {
            true if text.starts_with('{') => json::ad(text),
            true => xml::ad(text),
            false => None,
        };
        Event { header: self.header, line: self.line, text, ad: ad.map(Box::new) }
    }
}
