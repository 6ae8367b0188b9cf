//! The bodies of text records, as HTCondor's attributes. Lines that we don't know are skipped.

mod ending;
mod notice;

use nom::Parser;
use nom::character::complete::space1;
use nom::combinator::all_consuming;
use nom::sequence::preceded;

use super::classad::{self, Syntax};
use super::header::is_reserved;
use super::syntax::{Lines, after, find_byte, integer, leading_integer, words};
use super::value::{Ad, Sink, Value};
use super::{Depth, EventCode};

/// A record being read: its first line's words, the lines not yet taken, and where attributes go.
struct Record<'a, 's, S> {
    headline: &'a str,
    lines: Lines<'a>,
    sink: &'s mut S,
}

/// Parses what follows a header. `None` means that the record must be kept raw.
#[inline(always)]
pub(super) fn parse<'a>(code: EventCode, text: &'a str, depth: Depth, sink: &mut impl Sink<'a>) -> Option<()> {
    let mut lines = Lines(text);
    let headline = lines.take_line().trim_ascii_start();
    let mut record = Record { headline, lines, sink };
    match code {
        EventCode::SUBMIT | EventCode::CLUSTER_SUBMIT => record.submit(),
        EventCode::EXECUTE => record.execute(),
        EventCode::EXECUTABLE_ERROR => record.number("ExecuteErrorType", after(headline, "(")?),
        EventCode::CHECKPOINTED => record.checkpointed(),
        EventCode::EVICTED => record.evicted(),
        EventCode::TERMINATED => record.terminated(depth),
        EventCode::IMAGE_SIZE => record.image_size(depth),
        EventCode::SHADOW_EXCEPTION => record.shadow_exception(),
        EventCode::GENERIC => record.generic(text),
        EventCode::ABORTED => record.aborted(),
        EventCode::SUSPENDED => record.suspended(),
        EventCode::UNSUSPENDED
        | EventCode::STATUS_UNKNOWN
        | EventCode::STATUS_KNOWN
        | EventCode::STAGE_IN
        | EventCode::STAGE_OUT => Some(()),
        EventCode::HELD => record.held(),
        EventCode::RELEASED | EventCode::FACTORY_RESUMED | EventCode::DATAFLOW_SKIPPED => {
            record.reason("Reason", |_| false)
        }
        EventCode::NODE_EXECUTE => record.number("Node", after(headline, "Node ")?).and_then(|()| record.execute()),
        EventCode::NODE_TERMINATED => {
            record.number("Node", after(headline, "Node ")?).and_then(|()| record.terminated(depth))
        }
        EventCode::POST_SCRIPT => record.status().and_then(|()| record.labelled()),
        EventCode::GLOBUS_SUBMIT
        | EventCode::GLOBUS_SUBMIT_FAILED
        | EventCode::GLOBUS_UP
        | EventCode::GLOBUS_DOWN
        | EventCode::GRID_UP
        | EventCode::GRID_DOWN
        | EventCode::GRID_SUBMIT => record.labelled(),
        EventCode::REMOTE_ERROR => record.remote_error(),
        EventCode::DISCONNECTED => record.disconnected(),
        EventCode::RECONNECTED => record.reconnected(),
        EventCode::RECONNECT_FAILED => record.reconnect_failed(),
        EventCode::JOB_AD => record.properties(),
        EventCode::ATTRIBUTE_UPDATE => record.attribute_update(),
        EventCode::PRE_SKIP => record.reason("SkipEventLogNotes", |_| false),
        EventCode::CLUSTER_REMOVE => record.cluster_removed(),
        EventCode::FACTORY_PAUSED => record.factory_paused(),
        EventCode::FILE_TRANSFER => record.transfer(depth),
        // The first field is in the headline's place in one of the two forms.
        EventCode::RESERVE_SPACE
        | EventCode::RELEASE_SPACE
        | EventCode::FILE_COMPLETE
        | EventCode::FILE_USED
        | EventCode::FILE_REMOVED => Record { lines: Lines(text), ..record }.labelled(),
        EventCode::COMMON_FILES => record.text("Type", headline.split_once(':')?.1),
        _ if code.is_startds() => record.text("EventHead", headline).and_then(|()| record.properties()),
        _ => record.text("EventHead", headline).and_then(|()| record.properties()).and(None),
    }
}

/// Parses a whole line of the form `Code 13 Subcode 2`.
pub(super) fn codes(line: &str) -> Option<(i64, i64)> {
    let subcode = preceded((space1, words("Subcode ")), integer);
    let parsed = all_consuming((preceded(words("Code "), integer), subcode)).parse(line.trim_ascii());
    parsed.ok().map(|(_, codes)| codes)
}

/// Parses `120  -  Run Bytes Sent By Job` into its two sides.
#[inline]
fn measure(line: &str) -> Option<(&str, &str)> {
    let end = line.bytes().skip(1).position(|byte| byte == b'-')? + 1;
    let (figure, label) = (line[..end].strip_suffix(' ')?, line[end + 1..].strip_prefix(' ')?);
    Some((figure.trim_ascii(), label.trim_ascii_start()))
}

#[cold]
fn unindented(text: &str) -> String {
    Lines(text).map(|line| line.strip_prefix('\t').unwrap_or(line)).collect::<Vec<_>>().join("\n")
}

/// The value that `table` has for `label`, in any letter case.
#[inline]
fn look_up<T: Copy>(table: &[(&str, T)], label: &str) -> Option<T> {
    let exact = table.iter().find(|(known, _)| *known == label);
    exact.or_else(|| table.iter().find(|(known, _)| known.eq_ignore_ascii_case(label))).map(|entry| entry.1)
}

// Methods give `Option<()>` even if they can't fail, so that `parse` can chain them alike.
impl<'a, S: Sink<'a>> Record<'a, '_, S> {
    /// Sets an attribute, unless its text is blank.
    #[inline(always)]
    fn text(&mut self, name: &str, text: &'a str) -> Option<()> {
        let text = text.trim_ascii();
        if find_byte(text.as_bytes(), b'\n').is_some() {
            self.sink.put(name, Value::Text(unindented(text).into()));
        } else if !text.is_empty() {
            self.sink.put(name, text.into());
        }
        Some(())
    }

    fn after_colon(&self) -> Option<&'a str> {
        Some(&self.headline[memchr::memchr(b':', self.headline.as_bytes())? + 1..])
    }

    /// Sets an attribute to the number that `text` starts with.
    #[inline(always)]
    fn number(&mut self, name: &str, text: &str) -> Option<()> {
        let (number, _) = leading_integer(text.as_bytes().trim_ascii_start())?;
        self.sink.put(name, number.into());
        Some(())
    }

    /// Takes a reason: one line, and the unindented ones that a raw newline spilled it onto.
    fn reason(&mut self, name: &str, is_field: impl Fn(&str) -> bool) -> Option<()> {
        let start = self.lines.0;
        self.lines.take_if(|line| (!is_field(line)).then_some(()));
        let spilled = |line: &str| !line.starts_with('\t') && !line.starts_with("    ");
        while self.lines.clone().next().is_some_and(|line| spilled(line) && !is_field(line.trim_ascii())) {
            self.lines.next();
        }
        let reason = start[..start.len() - self.lines.0.len()].trim_ascii();
        self.text(name, after(reason, "Reason: ").unwrap_or(reason))
    }

    /// Reads every line of the form `Label: value`.
    fn labelled(&mut self) -> Option<()> {
        const TEXTS: &[(&str, &str)] = &[
            ("Transferring to host", "Host"),
            ("DAG Node", "DAGNodeName"),
            ("startd address", "StartdAddr"),
            ("starter address", "StarterAddr"),
            ("GridResource", "GridResource"),
            ("GridJobId", "GridJobId"),
            ("RM-Contact", "RMContact"),
            ("JM-Contact", "JMContact"),
            ("Reason", "Reason"),
            ("Reservation UUID", "UUID"),
            ("UUID", "UUID"),
            ("Tag", "Tag"),
            ("Checksum Value", "Checksum"),
            ("Checksum Type", "ChecksumType"),
        ];
        const NUMBERS: &[(&str, &str)] = &[
            ("Seconds spent in queue", "QueueingDelay"),
            ("Can-Restart-JM", "RestartableJM"),
            ("Bytes reserved", "ReservedSpace"),
            ("Reservation Expiration", "ExpirationTime"),
            ("Bytes", "Size"),
        ];
        while let Some(line) = self.lines.next() {
            let Some((label, value)) = line.trim_ascii_start().split_once(':') else { continue };
            if let Some(name) = look_up(TEXTS, label) {
                self.text(name, value);
            } else if let Some(name) = look_up(NUMBERS, label) {
                self.number(name, value)?;
            }
        }
        Some(())
    }

    fn properties(&mut self) -> Option<()> {
        for (name, value) in classad::long_form(self.lines.0).filter(|(name, _)| !is_reserved(name)) {
            self.sink.put(name, value);
        }
        Some(())
    }

    fn submit(&mut self) -> Option<()> {
        self.text("SubmitHost", self.after_colon()?);
        let mut notes = ["LogNotes", "UserNotes"].into_iter();
        while let Some(line) = self.lines.next().map(str::trim_ascii_start) {
            if after(line, "WARNING: Committed job submission").is_some() {
                self.text("Warnings", line);
                continue;
            }
            let Some(name) = notes.next() else { continue };
            self.text(name, line);
            if let Some(node) = after(line, "DAG Node: ") {
                let ad = Ad::from_iter([("DAGNodeName", node.trim_ascii().into())]);
                self.sink.put("StructuredNotes", Value::Ad(ad));
            } else if line.starts_with('[')
                && let ad @ Value::Ad(_) = classad::value(line, Syntax::New)
            {
                self.sink.put("StructuredNotes", ad);
            }
        }
        Some(())
    }

    fn execute(&mut self) -> Option<()> {
        self.text("ExecuteHost", self.after_colon()?);
        if let Some(slot) = self.lines.take_if(|line| after(line, "SlotName:")) {
            self.text("SlotName", slot);
        }
        if memchr::memchr(b'=', self.lines.0.as_bytes()).is_some() {
            self.sink.put("ExecuteProps", Value::Lines(self.lines.0));
        }
        Some(())
    }

    /// A global log's header is padded with spaces, and HTCondor's reader keeps them.
    fn generic(&mut self, text: &'a str) -> Option<()> {
        if self.headline.is_empty() || self.lines.next().is_some() {
            return self.text("Info", text);
        }
        self.sink.put("Info", text.trim_ascii_start().lines().next()?.into());
        Some(())
    }

    #[inline]
    fn image_size(&mut self, depth: Depth) -> Option<()> {
        const SIZES: &[(&str, &str)] = &[
            ("MemoryUsage of job (MB)", "MemoryUsage"),
            ("ResidentSetSize of job (KB)", "ResidentSetSize"),
            ("ProportionalSetSize of job (KB)", "ProportionalSetSize"),
        ];
        self.number("Size", after(self.headline, "Image size of job updated:")?)?;
        while let Some(line) = self.lines.next() {
            if let Some((figure, label)) = measure(line)
                && let Some(name) = look_up(SIZES, label)
            {
                self.number(name, figure)?;
                if depth != Depth::Accounting {
                    break;
                }
            }
        }
        Some(())
    }

    fn suspended(&mut self) -> Option<()> {
        let (_, count) = self.lines.next()?.split_once(':')?;
        self.number("NumberOfPIDs", count)
    }

    #[inline]
    fn transfer(&mut self, depth: Depth) -> Option<()> {
        const STAGES: &[(&str, i64)] = &[
            ("Started transferring input files", 2),
            ("Finished transferring input files", 3),
            ("Started transferring output files", 5),
            ("Finished transferring output files", 6),
            ("Entered queue to transfer input files", 1),
            ("Entered queue to transfer output files", 4),
        ];
        self.sink.put("Type", look_up(STAGES, self.headline)?.into());
        if depth == Depth::Accounting { self.labelled() } else { Some(()) }
    }
}
