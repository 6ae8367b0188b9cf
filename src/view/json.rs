//! JSON, with nothing in it that a terminal would act on.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::ser::{Formatter, Serializer};

use crate::os::is_unprintable;

const SCHEMA: u32 = 1;

/// JSON itself escapes only the C0 controls.
struct Harmless;

impl Formatter for Harmless {
    #[inline]
    fn write_string_fragment<W: ?Sized + Write>(&mut self, writer: &mut W, fragment: &str) -> io::Result<()> {
        if fragment.bytes().fold(0, u8::max) < 0x7f {
            return writer.write_all(fragment.as_bytes());
        }
        fragment.chars().try_for_each(|c| {
            if is_unprintable(c) { write!(writer, "\\u{:04x}", c as u32) } else { write!(writer, "{c}") }
        })
    }
}

pub(crate) fn line(mut out: impl Write, value: &impl Serialize) -> io::Result<()> {
    value.serialize(&mut Serializer::with_formatter(&mut out, Harmless))?;
    out.write_all(b"\n")
}

/// Prints a command's result, which serializes to an object, with the version of its schema.
pub(crate) fn document(out: impl Write, result: &impl Serialize) -> io::Result<()> {
    #[derive(Serialize)]
    struct Document<T> {
        schema: u32,
        #[serde(flatten)]
        result: T,
    }
    line(out, &Document { schema: SCHEMA, result })
}
