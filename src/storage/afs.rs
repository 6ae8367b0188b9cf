//! What AFS's own commands say. `statvfs` says nothing true there.

use std::ffi::OsStr;
use std::fs;
use std::path::Path;
use std::time::Duration;

use crate::os::command;

const COMMAND_LIMIT: Duration = Duration::from_secs(2);
/// A folder has about this many slots for names.
const FOLDER_SLOTS: u64 = 64_000;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Afs {
    /// Whether this session has a token, if `tokens` is there to ask.
    pub has_token: Option<bool>,
    /// KiB used, and the quota.
    pub quota: Option<(u64, u64)>,
    pub entries: u64,
    pub percent_of_slots: u64,
}

impl Afs {
    pub fn look(folder: &Path, may_run_commands: bool) -> Self {
        let (mut tokens, mut quota) = (None, None);
        if may_run_commands {
            tokens = command::run("tokens", [""; 0], COMMAND_LIMIT).ok();
            quota = command::run("fs", [OsStr::new("listquota"), folder.as_os_str()], COMMAND_LIMIT).ok();
        }
        let names = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.file_name().len() as u64);
        let (entries, slots) = names.fold((0, 0), |(entries, used), name| (entries + 1, used + slots(name)));
        Self {
            has_token: tokens.as_deref().map(has_token),
            quota: quota.as_deref().and_then(quota_of),
            entries,
            percent_of_slots: slots * 100 / FOLDER_SLOTS,
        }
    }
}

/// A name's first slot holds 15 bytes of it, and each further slot 32.
fn slots(name_length: u64) -> u64 {
    1 + (name_length + 16) / 32
}

fn has_token(tokens: &str) -> bool {
    tokens.lines().any(|line| line.contains("Expires") && !line.contains("Expired"))
}

/// Reads the row under `Volume Name  Quota  Used  %Used  Partition`. A quota can be `no limit`.
fn quota_of(listing: &str) -> Option<(u64, u64)> {
    let mut cells = listing.lines().nth(1)?.split_whitespace().skip(1).map(|cell| cell.parse().ok());
    let (quota, used) = (cells.next()??, cells.next()??);
    (quota > 0).then_some((used, quota))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotas_and_tokens_are_read() {
        let heading = "Volume Name   Quota    Used %Used   Partition\n";
        assert_eq!(quota_of(&format!("{heading}user.alice  1000  990   99%<<  40%  <<WARNING")), Some((990, 1000)));
        assert_eq!(quota_of(&format!("{heading}user.alice  no limit  990   0%  40%")), None);
        assert!(has_token("User's (AFS ID 7) rxkad tokens for example.org [Expires Mar  5 10:00]"));
        assert!(!has_token("Tokens held by the Cache Manager:\n\n   --End of list--"));
    }
}
