//! Writes the file that `-o` names. It never replaces a file that the command did not write.

use std::io::{self, Read};
use std::path::Path;

use anyhow::{Context, Result, bail};

use crate::inspect::{is_an_input, write_atomically};
use crate::os;
use crate::snapshot::Snapshot;

const HEAD_BYTES: u64 = 1024;

/// Saves `text`, unless the path is an input or holds other data. `is_ours` judges the start of a file that is there.
pub(super) fn save(path: &Path, text: &str, inputs: &Snapshot, is_ours: impl Fn(&str) -> bool) -> Result<()> {
    let name = path.display();
    let head = head_of(path)?;
    if !head.is_empty() && !is_ours(&head) {
        bail!("{name}: this command did not write that file, so it was not replaced; give -o another name");
    }
    if is_an_input(path, inputs) {
        bail!("{name}: that is one of the event logs, so it was not written; give -o another name");
    }
    write_atomically(path, text.as_bytes()).with_context(|| format!("{name}: cannot write it"))
}

/// The start of a regular file. It is empty for a pipe, a device, or a path that does not exist.
pub(super) fn head_of(path: &Path) -> Result<String> {
    let read = |path: &Path| -> io::Result<Vec<u8>> {
        let mut head = Vec::new();
        if path.is_file() {
            os::open_without_waiting(path)?.take(HEAD_BYTES).read_to_end(&mut head)?;
        }
        Ok(head)
    };
    let name = path.display();
    let head = os::in_time(path, read).with_context(|| format!("{name}: its filesystem does not answer"))?;
    let head = head.with_context(|| format!("{name}: cannot read it, so it was not replaced"))?;
    Ok(String::from_utf8_lossy(&head).into_owned())
}
