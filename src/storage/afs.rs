//! What AFS's own commands say of a folder, and how full it is of names.

use std::ffi::OsStr;
use std::fs;
use std::path::Path;

use super::tool;

/// A folder has about this many slots for names.
const FOLDER_SLOTS: u64 = 64_000;
/// The group that a process with no token is in.
const ANYONE: &str = "system:anyuser";
/// To make a log and append to it: read, look up, insert and write.
const LOG_RIGHTS: &str = "rliw";
/// `/afs/CELL` is the first folder that has an access list. The root counts as one name.
const CELL_DEPTH: usize = 3;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Afs {
    /// Whether this session has a token, if `tokens` is there to ask.
    pub has_token: Option<bool>,
    /// Whether a process with no token may write a log in the folder, if its access list could be read.
    pub is_open: Option<bool>,
    pub entries: u64,
    pub percent_of_slots: u64,
}

impl Afs {
    pub(super) fn count_entries(&mut self, folder: &Path) {
        let mut used = 0;
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            self.entries += 1;
            used += slots(entry.file_name().len() as u64);
        }
        self.percent_of_slots = used * 100 / FOLDER_SLOTS;
    }
}

/// A name's first slot holds 15 bytes of it, and each further slot 32.
fn slots(name_length: u64) -> u64 {
    1 + (name_length + 16) / 32
}

pub(super) fn ask_for_token() -> Option<bool> {
    Some(has_token(&tool::output("tokens", [""; 0])?))
}

fn has_token(tokens: &str) -> bool {
    tokens.lines().any(|line| line.contains("Expires") && !line.contains("Expired"))
}

pub(super) fn ask_if_open(folder: &Path) -> Option<bool> {
    let folders = folder.ancestors().filter(|folder| folder.iter().count() >= CELL_DEPTH);
    let args = [OsStr::new("listacl"), OsStr::new("-path")].into_iter().chain(folders.map(Path::as_os_str));
    is_open(&tool::output("fs", args)?, folder)
}

/// From the access lists of `folder` and then of those above it, each of which must let anyone pass.
fn is_open(listing: &str, folder: &Path) -> Option<bool> {
    let mut lists = listing.split("Access list for ").skip(1);
    let own = lists.next()?.strip_prefix(&format!("{} is", folder.display()))?;
    Some(anyone_has(own, LOG_RIGHTS) && lists.all(|above| anyone_has(above, "l")))
}

fn anyone_has(list: &str, wanted: &str) -> bool {
    fn rights(entries: &str) -> &str {
        entries.lines().find_map(|line| line.trim().strip_prefix(ANYONE)?.strip_prefix(' ')).unwrap_or_default()
    }
    let (given, taken) = list.split_once("Negative rights:").unwrap_or((list, ""));
    wanted.chars().all(|right| rights(given).contains(right) && !rights(taken).contains(right))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_counts_until_it_expires() {
        assert!(has_token("User's (AFS ID 7) rxkad tokens for example.org [Expires Mar  5 10:00]"));
        assert!(!has_token("Tokens held by the Cache Manager:\n\n   --End of list--"));
    }

    #[test]
    fn a_folder_is_open_only_if_anyone_may_reach_it_and_write() {
        let list = |path, rights| format!("Access list for {path} is\nNormal rights:\n  alice rlidwka\n  {rights}\n\n");
        let open = |own, above| is_open(&(list("/afs/c/a", own) + &list("/afs/c", above)), Path::new("/afs/c/a"));
        assert_eq!(open("system:anyuser rlidwk", "system:anyuser l"), Some(true));
        assert_eq!(open("system:anyuser rl", "system:anyuser l"), Some(false));
        assert_eq!(open("system:authuser rlidwk", "system:anyuser l"), Some(false));
        assert_eq!(open("system:anyuser rlidwk", "bob l"), Some(false));
        assert_eq!(
            open("system:anyuser rlidwk\nNegative rights:\n  system:anyuser w", "system:anyuser l"),
            Some(false)
        );
        assert_eq!(is_open(&list("/afs/c", "system:anyuser rlidwk"), Path::new("/afs/c/a")), None);
    }
}
