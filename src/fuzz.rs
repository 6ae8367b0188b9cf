//! Entry points for the targets in `.fuzz/`. They exist only in a fuzzing build.

use crate::event::{Depth, classad, frame};
use crate::inspect::timeline::narrate;
use crate::job::{Ledger, Step};

/// Frames any form of log, and takes every event through its parsers and the state machine.
pub fn log(text: &str) {
    let mut ledger = Ledger::default();
    for is_end in [false, true] {
        for event in &frame(text, is_end).events {
            serde_json::to_vec(event).expect("an event serializes");
            narrate(event);
            for depth in [Depth::Outcome, Depth::Accounting] {
                Step::of(event, 0, depth).into_iter().for_each(|step| ledger.apply(depth as u32, step));
            }
        }
    }
}

/// Parses `Name = value` lines.
pub fn classad(text: &str) {
    for (_, value) in classad::long_form(text) {
        serde_json::to_vec(&value).expect("a value serializes");
    }
}

/// Looks for an exception's text in a pickle.
pub fn pickle(bytes: &[u8]) {
    crate::htmap::pickle::status(bytes);
    crate::htmap::pickle::field(bytes, b"exception_msg");
}
