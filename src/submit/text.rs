//! Text from a submit file. Parts of an expanded value may be unknown, and its bytes need not be UTF-8.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

/// Stands in a value for a part that can't be known. No path or argument can hold it.
pub(crate) const UNKNOWN: &str = "\0";
/// A byte that is not UTF-8 is kept as this private-use character plus the byte.
const ESCAPE_BASE: u32 = 0x10_FF00;

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Text(pub(super) String);

impl Text {
    /// For display: a byte that is not UTF-8 is replaced.
    pub fn known(self) -> Option<String> {
        (!self.0.contains(UNKNOWN)).then(|| lossy(self.0))
    }

    /// The entries of a list that is parted by commas, and may be in quotes.
    pub fn entries(&self) -> impl Iterator<Item = Self> {
        self.0.trim_matches('"').split(',').map(str::trim).filter(|it| !it.is_empty()).map(|it| Self(it.into()))
    }

    /// As a path, in which a name with an unknown part is one that no file has. An unknown start is taken for a root.
    pub fn into_path(self) -> PathBuf {
        let has_unknown_root = self.0.starts_with(UNKNOWN) && self.0.contains('/');
        path_of(&if has_unknown_root { format!("/{}", self.0) } else { self.0 })
    }

    /// What is known of the start of a path's last name.
    pub fn start_of_file_name(&self) -> &str {
        let name = self.0.rsplit('/').next().unwrap_or_default();
        name.split(UNKNOWN).next().unwrap_or_default()
    }
}

/// Whether a path from [`Text::into_path`] has no unknown part.
pub(crate) fn is_known(path: &Path) -> bool {
    !path.as_os_str().as_encoded_bytes().contains(&0)
}

fn escaped_byte(c: char) -> Option<u8> {
    u8::try_from(u32::from(c).checked_sub(ESCAPE_BASE)?).ok()
}

pub(super) fn has_escapes(text: &str) -> bool {
    !text.is_ascii() && text.chars().any(|c| escaped_byte(c).is_some())
}

/// The inverse of [`encode`], for any bytes.
pub(crate) fn decode(bytes: &[u8]) -> String {
    let escape = |&byte: &u8| char::from_u32(ESCAPE_BASE + u32::from(byte));
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        for c in chunk.valid().chars() {
            match escaped_byte(c) {
                Some(_) => text.extend(c.to_string().as_bytes().iter().filter_map(escape)),
                None => text.push(c),
            }
        }
        text.extend(chunk.invalid().iter().filter_map(escape));
    }
    text
}

pub(super) fn encode(text: &str) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(text.len());
    for c in text.chars() {
        match escaped_byte(c) {
            Some(byte) => bytes.push(byte),
            None => bytes.extend_from_slice(c.encode_utf8(&mut [0; 4]).as_bytes()),
        }
    }
    bytes
}

pub(super) fn lossy(text: String) -> String {
    if has_escapes(&text) { String::from_utf8_lossy(&encode(&text)).into_owned() } else { text }
}

pub(super) fn path_of(text: &str) -> PathBuf {
    if text.is_ascii() { text.into() } else { OsString::from_vec(encode(text)).into() }
}

pub(crate) fn text_of(path: &Path) -> String {
    decode(path.as_os_str().as_encoded_bytes())
}
