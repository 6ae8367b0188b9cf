//! The facts in words, and the commands that several rules print.

use crate::diagnose::shell::Command;
use crate::diagnose::wording::{count, list, number, size};
use crate::snapshot::doctor::{Logger, Setting};
use crate::storage::{Place, Quota};

/// `/tmp/run is on /tmp (xfs, a local disk)`.
pub(super) fn on_mount(place: &Place) -> String {
    let mut text = place.path.display().to_string();
    if place.real != place.path {
        text += &format!(" leads to {}, which", place.real.display());
    }
    match &place.mount {
        Some(mount) => {
            format!("{text} is on {} ({}, {})", mount.point.display(), mount.kind, mount.filesystem.description())
        }
        None => format!("{text} is on no known mount"),
    }
}

/// The mount and the room on it, in one line.
pub(crate) fn describe_place(place: &Place) -> String {
    let mut text = on_mount(place);
    if place.is_soft_nfs() {
        text += ", mounted soft";
    }
    let is_disk_the_limit = place.room().free_bytes == place.space.free_bytes;
    let mut room = place.quota.map(describe_quota).unwrap_or_default();
    if let Some(free) = place.space.free_bytes.filter(|_| is_disk_the_limit) {
        room.push(format!("{} free", size(free as f64 / 1_048_576.0)));
    }
    if !room.is_empty() {
        text += &format!(", with {}", room.join(" and "));
    }
    text
}

fn describe_quota(quota: Quota) -> Vec<String> {
    let kib = |kib: u64| size(kib as f64 / 1024.0);
    let mut parts = Vec::new();
    if let Some(limit) = quota.kib.limit() {
        parts.push(format!("{} of your {} quota used", kib(quota.kib.used), kib(limit)));
    }
    if let Some(limit) = quota.files.limit().filter(|_| quota.files.is_mostly_used()) {
        parts.push(format!("{} of your quota of {} used", number(quota.files.used), count(limit, "file")));
    }
    parts
}

/// What shows that the schedd did not write the logs of `jobs`.
pub(super) fn lost_logs(jobs: &[&Logger]) -> Option<String> {
    let mut logs: Vec<_> = jobs.iter().map(|job| &job.log).collect();
    logs.sort_unstable();
    logs.dedup();
    let source = if jobs.iter().all(|job| job.has_ended) { "history" } else { "queue" };
    let logs = list(logs.iter().map(|log| log.display()), 2);
    let jobs = Some(jobs.len()).filter(|&jobs| jobs > 0)?;
    Some(format!(
        "the schedd's {source} has {} with the log {logs}, but no event was written there",
        count(jobs, "job")
    ))
}

pub(super) fn probe_command(place: &Place, setting: &Setting) -> Option<Command> {
    let mut words = vec!["htlog", "doctor", "--probe-schedd"];
    if let Some(name) = setting.schedd_name.as_deref().filter(|_| setting.host.is_some()) {
        words.extend(["--schedd-host", name]);
    }
    words.push(place.path.to_str()?);
    Some(Command::new(words))
}

/// A command about the nearest folder that exists.
pub(super) fn on_folder(words: &[&str], place: &Place) -> Option<Command> {
    let folder = place.folder.as_ref().unwrap_or(&place.path);
    Some(Command::new(words).arg(folder.to_str()?))
}
