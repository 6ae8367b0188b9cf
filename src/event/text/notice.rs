//! Events that carry a message: holds, errors, lost contact, edits and job factories.

use crate::event::value::Sink;
use nom::Parser;
use nom::sequence::preceded;

use super::{Record, codes, look_up};
use crate::event::syntax::{after, integer, words};

/// Splits a body into its message, and the codes on a line of their own after it.
fn message_and_codes(body: &str) -> (&str, Option<(i64, i64)>) {
    let mut end = body.len();
    for line in body.split_inclusive('\n').rev() {
        end -= line.len();
        if let Some(codes) = codes(line) {
            return (&body[..end], Some(codes));
        }
    }
    (body, None)
}

/// Splits `old to new` at the first ` to ` that is outside a string.
fn new_value(change: &str) -> Option<&str> {
    let (mut quoted, mut previous) = (false, ' ');
    change.char_indices().find_map(|(at, c)| {
        quoted ^= c == '"' && previous != '\\';
        previous = c;
        after(&change[at..], " to ").filter(|_| !quoted)
    })
}

impl<'a, S: Sink<'a>> Record<'a, '_, S> {
    fn hold_codes(&mut self, (code, subcode): (i64, i64)) {
        self.sink.put("HoldReasonCode", code.into());
        self.sink.put("HoldReasonSubCode", subcode.into());
    }

    pub(super) fn held(&mut self) -> Option<()> {
        let (reason, codes) = message_and_codes(self.lines.0);
        if !reason.trim_ascii().eq_ignore_ascii_case("Reason unspecified") {
            self.text("HoldReason", reason);
        }
        self.hold_codes(codes.unwrap_or_default());
        Some(())
    }

    pub(super) fn remote_error(&mut self) -> Option<()> {
        let (level, source) = self.headline.split_once(" from ")?;
        let (daemon, host) = source.split_once(" on ")?;
        self.text("Daemon", daemon);
        self.text("ExecuteHost", host.strip_suffix(':').unwrap_or(host));
        if !level.eq_ignore_ascii_case("Error") {
            self.sink.put("CriticalError", 0.into());
        }
        let (message, codes) = message_and_codes(self.lines.0);
        if let Some(codes) = codes {
            self.hold_codes(codes);
        }
        self.text("ErrorMsg", message)
    }

    pub(super) fn disconnected(&mut self) -> Option<()> {
        self.text("EventDescription", self.headline);
        self.reason("DisconnectReason", |_| false);
        let peer = self
            .lines
            .take_if(|line| after(line, "Trying to reconnect to ").or_else(|| after(line, "Can not reconnect to ")))?;
        let (slot, address) = peer.split_once(' ').unwrap_or((peer, ""));
        self.text("StartdName", slot);
        self.text("StartdAddr", address);
        if after(self.headline, "Job disconnected, can not").is_some() {
            self.reason("NoReconnectReason", |_| false);
        }
        Some(())
    }

    pub(super) fn reconnected(&mut self) -> Option<()> {
        self.text("StartdName", after(self.headline, "Job reconnected to")?);
        self.text("EventDescription", "Job reconnected");
        self.labelled()
    }

    pub(super) fn reconnect_failed(&mut self) -> Option<()> {
        self.text("EventDescription", "Job reconnect impossible: rescheduling job");
        self.reason("Reason", |_| false);
        let peer = self.lines.take_if(|line| after(line, "Can not reconnect to "))?;
        self.text("StartdName", peer.split(',').next()?)
    }

    pub(super) fn attribute_update(&mut self) -> Option<()> {
        let change = after(self.headline, "Changing job attribute ")
            .or_else(|| after(self.headline, "Setting job attribute "))?;
        self.text("Attribute", change.split(' ').next()?);
        self.text("Value", new_value(change)?)
    }

    pub(super) fn cluster_removed(&mut self) -> Option<()> {
        let mut counts =
            (preceded(words("Materialized "), integer), preceded(words(" jobs from "), integer), words(" items."));
        let (state, (jobs, items, ())) = self.lines.take_if(|line| counts.parse(line).ok())?;
        self.sink.put("NextProcId", jobs.into());
        self.sink.put("NextRow", items.into());
        let state = state.trim_ascii();
        match look_up(&[("Incomplete", 0), ("Complete", 1), ("Paused", 2)], state) {
            Some(completion) => self.sink.put("Completion", completion.into()),
            None => self.number("Completion", after(state, "Error")?)?,
        }
        self.reason("Notes", |_| false)
    }

    pub(super) fn factory_paused(&mut self) -> Option<()> {
        const CODES: [&str; 2] = ["PauseCode", "HoldCode"];
        self.reason("Reason", |line| CODES.iter().any(|name| after(line, name).is_some()));
        for name in CODES {
            let code = self.lines.take_if(|line| after(line, name));
            self.number(name, code.unwrap_or("0"))?;
        }
        Some(())
    }
}
