//! Whether a component's function returned or raised, from its output file.

use std::io::{ErrorKind, Read};
use std::path::Path;
use std::sync::Arc;

use flate2::read::GzDecoder;

use super::pickle;
use crate::os;

/// The status pickle is within this many bytes. What follows can be gigabytes.
const STATUS_BYTES: u64 = 32;
/// The most that is unpacked of an error. Real ones are a few KiB.
const MAX_ERROR_BYTES: u64 = 8 << 20;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Output {
    Returned,
    /// The exception's text.
    Raised(Arc<str>),
    Missing,
    /// The file is there, and why it tells nothing.
    Unreadable(Arc<str>),
}

impl Output {
    pub(super) fn read(path: &Path) -> Self {
        let mut unpacked = match os::open_without_waiting(path) {
            Ok(file) => GzDecoder::new(file),
            Err(error) if error.kind() == ErrorKind::NotFound => return Self::Missing,
            Err(error) => return Self::Unreadable(error.to_string().into()),
        };
        let mut bytes = Vec::new();
        // A file cut short may still hold all that we need, so its bytes are judged and not the read.
        let mut unpack = |bytes: &mut Vec<u8>, limit| unpacked.by_ref().take(limit).read_to_end(bytes).is_ok();
        unpack(&mut bytes, STATUS_BYTES);
        match pickle::status(&bytes) {
            Some((b"OK", _)) => Self::Returned,
            Some((b"ERR", length)) => {
                unpack(&mut bytes, MAX_ERROR_BYTES);
                let text = pickle::field(&bytes[length..], b"exception_msg").map(String::from_utf8_lossy);
                let unread = || {
                    format!("an exception whose text is damaged, or past the limit of {} MiB", MAX_ERROR_BYTES >> 20)
                };
                Self::Raised(text.map_or_else(unread, |text| text.chars().take(2000).collect()).into())
            }
            _ => Self::Unreadable("it is not a gzip of HTMap's pickles".into()),
        }
    }
}
