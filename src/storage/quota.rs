//! The user's share of a filesystem, as `quota`, `fs listquota` or `lfs quota` tells it.

use std::ffi::OsStr;
use std::path::Path;

use super::filesystem::Filesystem;
use super::mounts::Mount;
use super::tool;

/// The server may refuse a write a few blocks before the limit.
const SLACK_KIB: u64 = 64;

/// How much of one thing is used and allowed. A limit of 0 is none.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Allowance {
    pub used: u64,
    /// It may be passed for a while.
    soft: u64,
    hard: u64,
    grace_is_over: bool,
}

impl Allowance {
    /// The limit at which a write fails now. With only a soft one, writes go on until the grace time ends.
    fn enforced(self) -> Option<u64> {
        let limit = if self.is_over_soft_limit() && self.grace_is_over { self.soft } else { self.hard };
        (limit > 0).then_some(limit)
    }

    /// The limit to stay under.
    pub fn limit(self) -> Option<u64> {
        [self.soft, self.hard].into_iter().find(|&limit| limit > 0)
    }

    pub fn left(self) -> Option<u64> {
        Some(self.enforced()?.saturating_sub(self.used))
    }

    pub fn is_over_soft_limit(self) -> bool {
        self.soft > 0 && self.used > self.soft
    }

    pub fn is_mostly_used(self) -> bool {
        self.limit().is_some_and(|limit| self.used >= limit - limit / 10)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Quota {
    pub kib: Allowance,
    pub files: Allowance,
}

impl Quota {
    /// `None` if there is no limit, or no command that tells.
    pub(super) fn ask(mount: &Mount, folder: &Path, now: i64) -> Option<Self> {
        let uid = rustix::process::getuid().as_raw().to_string();
        let ask = |program, options: &[&str], path: &Path| {
            tool::output(program, options.iter().map(OsStr::new).chain([path.as_os_str()]))
        };
        match mount.filesystem {
            Filesystem::Afs => Self::of_volume(&ask("fs", &["listquota"], folder)?),
            _ if mount.kind == "lustre" => Self::of_table(&ask("lfs", &["quota", "-u", &uid], &mount.point)?, now),
            Filesystem::Nfs | Filesystem::Local if !mount.has("noquota") => {
                // One line a filesystem, with each grace time as a number.
                Self::of_table(&ask("quota", &["-w", "-p", "-v", "-u", "-f"], &mount.point)?, now)
            }
            _ => None,
        }
    }

    /// Reads the row under `Volume Name  Quota  Used  %Used  Partition`. A quota can be `no limit`.
    pub fn of_volume(listing: &str) -> Option<Self> {
        let mut cells = listing.lines().nth(1)?.split_whitespace().skip(1);
        let (hard, used) = (cells.next()?.parse().ok()?, cells.next()?.parse().ok()?);
        (hard > 0).then_some(Self { kib: Allowance { used, hard, ..Allowance::default() }, ..Self::default() })
    }

    /// Reads the row of `quota` or `lfs quota`, which ends with four cells for blocks and four for files.
    pub fn of_table(listing: &str, now: i64) -> Option<Self> {
        let of_row = |row: &str| {
            let cells: Vec<&str> = row.split_whitespace().collect();
            let (blocks, files) = cells.last_chunk::<8>()?.split_at(4);
            Some(Self { kib: allowance(blocks, now)?, files: allowance(files, now)? })
        };
        listing.lines().find_map(of_row).filter(|quota| quota.kib.limit().or(quota.files.limit()).is_some())
    }

    pub fn has_no_room(self) -> bool {
        self.kib.left().is_some_and(|left| left < SLACK_KIB) && self.kib.is_mostly_used()
    }

    pub fn takes_no_file(self) -> bool {
        self.files.left() == Some(0)
    }
}

fn allowance(cells: &[&str], now: i64) -> Option<Allowance> {
    let [used, soft, hard, grace] = cells else { return None };
    // `quota` gives the time at which the grace ends. `lfs` gives the time left, or a word.
    let grace_is_over = matches!(*grace, "none" | "expired") || grace.parse().is_ok_and(|end: i64| end <= now);
    let used = used.trim_end_matches('*').parse().ok()?;
    Some(Allowance { used, soft: soft.parse().ok()?, hard: hard.parse().ok()?, grace_is_over })
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOW: i64 = 1_800_000_000;

    fn of_row(row: &str) -> Option<Quota> {
        let heading =
            "Disk quotas for user alice (uid 2001): \n Filesystem blocks quota limit grace files quota limit grace";
        Quota::of_table(&format!("{heading}\n{row}\n"), NOW)
    }

    #[test]
    fn a_soft_limit_stops_writes_only_after_its_grace() {
        let has_no_room = |row| of_row(row).unwrap().has_no_room();
        assert!(has_no_room("ap:/export 10240* 0 10240 0 9 0 0 0"));
        assert!(!has_no_room("ap:/export 2 0 10240 0 2 0 0 0"));
        assert!(!has_no_room("ap:/my export 6000* 5000 10240 1800000100 9 0 0 0"));
        assert!(has_no_room("ap:/my export 6000* 5000 10240 1799999900 9 0 0 0"));
        assert_eq!(of_row("/dev/sda1 6000 0 0 0 9 0 0 0"), None);
    }

    #[test]
    fn lustre_wraps_a_long_name_and_spells_its_grace() {
        let quota =
            of_row("/lustre/a/long/name\n  6000* 5000 9000 6d23h 40* 30 50 none\nuid 1 is using default").unwrap();
        assert_eq!((quota.kib.left(), quota.has_no_room(), quota.takes_no_file()), (Some(3000), false, true));
        // Brackets mark figures that some servers did not give.
        assert_eq!(of_row("/lustre [6000] 5000 9000 - 40 30 50 -"), None);
    }

    #[test]
    fn an_afs_volume_may_have_no_limit() {
        let of = |row| Quota::of_volume(&format!("Volume Name   Quota    Used %Used   Partition\n{row}"));
        assert_eq!(of("user.alice  1000  990   99%<<  40%  <<WARNING").unwrap().kib.left(), Some(10));
        assert_eq!(of("user.alice  no limit  990   0%  40%"), None);
    }
}
