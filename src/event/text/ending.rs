//! Events that end an attempt: how it exited, and what it used.

use nom::Parser;
use nom::branch::alt;
use nom::character::complete::char;
use nom::sequence::delimited;

use super::{Record, codes, look_up, measure};
use crate::event::Depth;
use crate::event::resources::{self, TABLE_TITLE};
use crate::event::syntax::{after, integer, words};
use crate::event::value::{Sink, Value};

const CPU_TIMES: &[(&str, &str)] = &[
    ("Run Remote Usage", "RunRemoteUsage"),
    ("Run Local Usage", "RunLocalUsage"),
    ("Total Remote Usage", "TotalRemoteUsage"),
    ("Total Local Usage", "TotalLocalUsage"),
];

/// Each label goes on with `Job`, `Node` or `Job For Checkpoint`.
const BYTE_COUNTS: &[(&str, &str)] = &[
    ("Run Bytes Sent By", "SentBytes"),
    ("Run Bytes Received By", "ReceivedBytes"),
    ("Total Bytes Sent By", "TotalSentBytes"),
    ("Total Bytes Received By", "TotalReceivedBytes"),
];

/// Parses the `(1) ` that some lines start with. It is a flag, and not an exit code.
fn flagged(line: &str) -> Option<(bool, &str)> {
    let (rest, flag) = delimited(char('('), integer, char(')')).parse(line).ok()?;
    Some((flag != 0, rest.trim_ascii_start()))
}

/// A line of CPU time or of bytes moved, as an attribute.
fn measurement(line: &str) -> Option<(&'static str, Value<'_>)> {
    let (figure, label) = measure(line)?;
    if after(figure, "Usr ").is_some() {
        return Some((look_up(CPU_TIMES, label)?, figure.into()));
    }
    let (_, name) = BYTE_COUNTS.iter().find(|(start, _)| after(label, start).is_some())?;
    Some((name, Value::Real(figure.parse().ok()?)))
}

impl<'a, S: Sink<'a>> Record<'a, '_, S> {
    pub(super) fn status(&mut self) -> Option<()> {
        let normal = words("Normal termination (return value ").map(|()| true);
        let abnormal = words("Abnormal termination (signal ").map(|()| false);
        let mut status = (alt((normal, abnormal)), integer, char(')'));
        let (_, (normal, number, _)) = self.lines.take_if(|line| status.parse(flagged(line)?.1).ok())?;
        self.sink.put("TerminatedNormally", normal.into());
        if number >= 0 {
            self.sink.put(if normal { "ReturnValue" } else { "TerminatedBySignal" }, number.into());
        }
        if !normal
            && let Some((_, core)) = self.lines.take_if(flagged)
            && let Some(path) = after(core, "Corefile in:")
        {
            self.text("CoreFile", path);
        }
        Some(())
    }

    fn measurements(&mut self) {
        while let Some((name, value)) = self.lines.take_if(measurement) {
            self.sink.put(name, value);
        }
    }

    fn accounting(&mut self) -> Option<()> {
        loop {
            self.measurements();
            resources::table(&mut self.lines, self.sink);
            let Some(line) = self.lines.next() else { return Some(()) };
            if let Some(ticket) = resources::ticket(line.trim_ascii_start()) {
                self.sink.put("ToE", Value::Ad(ticket));
            }
        }
    }

    /// The run's own CPU time, which comes first, and the table.
    fn usage(&mut self) -> Option<()> {
        if let Some((name, value)) = self.lines.take_if(measurement) {
            self.sink.put(name, value);
        }
        while resources::table(&mut self.lines, self.sink).is_none() && self.lines.next().is_some() {}
        Some(())
    }

    pub(super) fn terminated(&mut self, depth: Depth) -> Option<()> {
        self.status()?;
        match depth {
            Depth::Outcome => Some(()),
            Depth::Usage => self.usage(),
            Depth::Accounting => self.accounting(),
        }
    }

    pub(super) fn checkpointed(&mut self) -> Option<()> {
        self.accounting()
    }

    pub(super) fn evicted(&mut self) -> Option<()> {
        let (checkpointed, words) = self.lines.take_if(flagged)?;
        let requeued = after(words, "Job terminated and was requeued").is_some();
        self.sink.put("Checkpointed", checkpointed.into());
        self.sink.put("TerminatedAndRequeued", requeued.into());
        if let Some((code, subcode)) = self.headline.split_once('.').and_then(|(_, rest)| codes(rest)) {
            for (name, number) in [("ReasonCode", code), ("ReasonSubCode", subcode)] {
                if number != 0 {
                    self.sink.put(name, number.into());
                }
            }
        }
        self.measurements();
        if requeued {
            self.status()?;
        } else {
            self.sink.put("TerminatedNormally", false.into());
        }
        self.reason("Reason", |line| after(line, TABLE_TITLE).is_some());
        self.accounting()
    }

    pub(super) fn shadow_exception(&mut self) -> Option<()> {
        self.reason("Message", |line| measurement(line).is_some());
        self.accounting()
    }

    pub(super) fn aborted(&mut self) -> Option<()> {
        self.reason("Reason", |line| resources::ticket(line).is_some());
        self.accounting()
    }
}
