//! What a file's name says of whether it is a log.

use std::ffi::OsStr;
use std::path::Path;

/// Files of these types are never event logs, and are not opened.
const DATA_TYPES: &[&str] = &[
    "a", "bam", "class", "fits", "h5", "hdf5", "jar", "jpeg", "jpg", "mp4", "nc", "npy", "npz", "o", "parquet", "pdf",
    "pkl", "png", "pt", "py", "pyc", "root", "sif", "so", "tar", "tgz", "tif",
];
/// A file of these types can be a log, but only one that is read can show it.
const TEXT_TYPES: &[&str] = &["csv", "dag", "err", "error", "md", "out", "output", "sh", "stderr", "stdout", "sub"];
const PACKED_TYPES: &[&str] = &["7z", "bz2", "gz", "lz", "lz4", "lzma", "lzo", "rar", "xz", "z", "zip", "zst"];
const LOG_WORDS: &[&str] = &["clog", "condorlog", "eventlog", "joblog", "log", "nlog", "ulog", "userlog"];
/// Folders that hold earlier copies of what is beside them.
const BACKUP_FOLDERS: &[&str] =
    &[".git", ".ipynb_checkpoints", ".snap", ".snapshot", ".snapshots", ".zfs", "~snapshot", "__MACOSX"];

fn is_one_of(known: &[&str], word: &str) -> bool {
    known.iter().any(|known| known.eq_ignore_ascii_case(word))
}

/// A name less the suffix of its packing.
pub(super) fn unpacked(name: &str) -> &str {
    match name.rsplit_once('.') {
        Some((inner, suffix)) if is_one_of(PACKED_TYPES, suffix) => inner,
        _ => name,
    }
}

fn has_type(known: &[&str], name: &str) -> bool {
    name.rsplit_once('.').is_some_and(|(_, suffix)| is_one_of(known, suffix))
}

/// Whether a file or folder is a copy that an editor, Jupyter or a filesystem made of earlier work.
pub(super) fn is_backup(name: &OsStr) -> bool {
    let name = name.to_string_lossy();
    BACKUP_FOLDERS.contains(&&*name)
        || name.ends_with('~')
        || has_type(&["swp", "swo"], &name)
        || (name.starts_with('#') && name.ends_with('#'))
}

/// Whether people would take the file for a log: `job.log`, `log.12`, `EventLog.old`, `logs/12.0`.
pub(crate) fn is_named_like_a_log(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let name = unpacked(&name);
    if has_type(TEXT_TYPES, name) || has_type(DATA_TYPES, name) {
        return false;
    }
    let folder = path.parent().and_then(Path::file_name).unwrap_or_default().to_string_lossy();
    name == "events"
        || name.split(|c: char| !c.is_ascii_alphabetic()).any(|word| is_one_of(LOG_WORDS, word))
        || (is_one_of(&["log", "logs"], &folder) && !name.contains(char::is_alphabetic))
}

/// Whether a search leaves the file unopened.
pub(super) fn is_data(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let inner = unpacked(&name);
    // Only gzip gives its first bytes cheaply.
    let is_costly = inner.len() < name.len() && !name.ends_with(".gz");
    has_type(DATA_TYPES, inner) || (is_costly && !is_named_like_a_log(path))
}

/// A path with `*` for each number in it.
pub(super) fn shape(path: &Path) -> String {
    let mut shape = String::with_capacity(path.as_os_str().len());
    for c in path.to_string_lossy().chars() {
        if !c.is_ascii_digit() {
            shape.push(c);
        } else if !shape.ends_with('*') {
            shape.push('*');
        }
    }
    shape
}
