//! An event as one line, of text or of JSON.

use std::io::Write;

use anstyle::Style;
use serde::ser::{Serialize, SerializeMap, Serializer};

use super::{Tone, json, printable};
use crate::event::{Event, EventCode};
use crate::job::timeline::narrate;

#[derive(Clone, Copy)]
pub(crate) struct Format {
    pub is_json: bool,
    pub has_colour: bool,
}

struct Placed<'a> {
    event: &'a Event<'a>,
    log: &'a str,
}

/// Our own fields, apart from HTCondor's.
#[derive(serde::Serialize)]
struct Ours<'a> {
    log: &'a str,
    line: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    raw: Option<&'a str>,
}

impl Serialize for Placed<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        let raw = self.event.write_attributes(&mut map)?;
        map.serialize_entry("htlog", &Ours { log: self.log, line: self.event.line(), raw })?;
        map.end()
    }
}

impl Format {
    pub fn append(self, out: &mut Vec<u8>, event: &Event<'_>, log: &str) {
        // Writing to memory can't fail.
        let _ = if self.is_json { json::line(out, &Placed { event, log }) } else { self.text(out, event) };
    }

    fn text(self, out: &mut Vec<u8>, event: &Event<'_>) -> std::io::Result<()> {
        let tone = match event.event_code() {
            EventCode::EXECUTE => Tone::Busy,
            EventCode::EVICTED | EventCode::ABORTED | EventCode::SUSPENDED => Tone::Warning,
            EventCode::DISCONNECTED | EventCode::RECONNECT_FAILED => Tone::Warning,
            EventCode::HELD | EventCode::SHADOW_EXCEPTION => Tone::Bad,
            EventCode::EXECUTABLE_ERROR | EventCode::REMOTE_ERROR => Tone::Bad,
            EventCode::TERMINATED => Tone::Strong,
            _ => Tone::Plain,
        };
        let style = if self.has_colour { tone.style() } else { Style::new() };
        let (name, detail) = (event.kind().name, narrate(event));
        let width = if detail.is_empty() { 0 } else { 11 };
        write!(out, "{}  {:<9} {style}{name:<width$}{style:#}", event.time().plain(), event.job().to_string())?;
        if detail.is_empty() { writeln!(out) } else { writeln!(out, " {}", printable(&detail)) }
    }
}
