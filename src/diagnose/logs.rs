//! What is wrong with the logs themselves, and where the queue knows better.

use std::collections::BTreeMap;

use super::holds::quoted;
use super::target::{Target, htmap_command};
use super::wording::{count, duration, list};
use super::{Finding, Rule, RuleId, Scene, Severity, shell};
use crate::event::JobId;
use crate::job::{Job, State};
use crate::source::Log;

/// How many places a finding names. The rest are counted.
const MAX_EVIDENCE: usize = 100;

pub(super) const RULES: [&Rule; 7] =
    [&LOG_MISSING, &LOG_EMPTY, &LOG_DAMAGED, &LOG_TRUNCATED, &LOG_WRITE_FAILED, &LOG_STALE, &SCHEDD_UNREACHABLE];

pub(super) const LOG_MISSING: Rule = Rule {
    id: RuleId::LogMissing,
    severity: Severity::Error,
    title: "the event log does not exist",
    about: "The schedd writes the log, on its own host and as you. If it can't, the jobs usually run anyway and their \
            events are lost. HTMap then raises `JobEventLog not initialized`.",
    advice: "Check the path. If it is right, run `htlog doctor` on its folder, or with no path for HTMAP_DIR.",
};

const LOG_EMPTY: Rule = Rule {
    id: RuleId::LogEmpty,
    severity: Severity::Warning,
    title: "the event log has no event",
    about: "`condor_submit` makes the file, and the schedd writes the events. An empty log means that the submit \
            failed, that it used `-spool`, or that the schedd can't write this file.",
    advice: "If a submit succeeded, run `htlog doctor --probe-schedd` on the log's folder.",
};

const LOG_DAMAGED: Rule = Rule {
    id: RuleId::LogDamaged,
    severity: Severity::Warning,
    title: "part of a log could not be read",
    about: "A full disk tears records, NFS can leave holes of NULs, and two hosts that append to one file can mix \
            their writes. Every intact event is still read. It is only a note if no event can have been lost.",
    advice: "A job's state may be out of date: `htlog status --queue` asks the schedd. `htlog doctor` tests the folder.",
};

const LOG_TRUNCATED: Rule = Rule {
    id: RuleId::LogTruncated,
    severity: Severity::Error,
    title: "a log ends inside a record, and has not grown for a minute",
    about: "Most likely its disk or quota filled up, so that nothing more can be logged. Jobs that have ended then look \
            as if they ran on. A copy that was cut short looks the same.",
    advice: "Free some space where the log is. HTCondor then logs what it still can.",
};

const LOG_WRITE_FAILED: Rule = Rule {
    id: RuleId::LogWriteFailed,
    severity: Severity::Warning,
    title: "HTCondor could not write an event to the log",
    about: "A shadow exception says so. The disk or quota was likely full at the time, and other events may be lost too.",
    advice: "See that the log's folder has room, with `htlog doctor`.",
};

const LOG_STALE: Rule = Rule {
    id: RuleId::LogStale,
    severity: Severity::Warning,
    title: "the schedd knows more than the log",
    about: "The queue or its history has a job in another state, and that is the state shown. Some holds are never \
            logged, which is only a note. Otherwise events are being lost.",
    advice: "Run `htlog doctor` on the log's folder. Tools that read only the log, such as condor_wait and DAGMan, may wait for ever.",
};

const SCHEDD_UNREACHABLE: Rule = Rule {
    id: RuleId::ScheddUnreachable,
    severity: Severity::Note,
    title: "the schedd could not be asked",
    about: "It is down, slow or refuses us, or HTCondor is not installed here. The states shown are the log's alone.",
    advice: "Try again later, or use `--no-queue` not to ask.",
};

/// What asking the schedd gave, besides the states of jobs.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct QueueNews {
    pub failures: Vec<String>,
    /// Jobs that have ended, and stay in the queue until that can be logged.
    pub cannot_log_their_end: Vec<JobId>,
}

pub(crate) fn log_findings(scene: Scene<'_>, news: &QueueNews) -> Vec<Finding> {
    let unreachable = (!news.failures.is_empty()).then(|| {
        SCHEDD_UNREACHABLE
            .advised("the schedd could not be asked, so these states are the log's alone")
            .seen(news.failures.clone())
    });
    let of_all = [empty(scene), truncated(scene), damaged(scene), write_failed(scene), stale(scene, news), unreachable];
    missing(scene).chain(of_all.into_iter().flatten()).collect()
}

fn doctor(log: &Log, options: &[&str]) -> Option<String> {
    let folder = log
        .path
        .parent()
        .and_then(|folder| folder.to_str())
        .filter(|folder| !log.is_stdin() && !folder.starts_with('-'))?;
    shell::command(["htlog", "doctor"].iter().chain(options).copied().chain([if folder.is_empty() {
        "."
    } else {
        folder
    }]))
}

fn missing(scene: Scene<'_>) -> impl Iterator<Item = Finding> {
    scene.logs_in_focus().filter(|log| log.is_missing()).map(move |log| {
        let finding = |summary| LOG_MISSING.finding(summary).fact("path", log.name());
        let prove = "test whether the schedd can write there. This submits one held job, and removes it.";
        let Some(map) = scene.map_of(log.source) else {
            let finding = finding(format!("the log {} does not exist", log.name()));
            return finding.fix(
                format!("Check the path. If jobs were submitted with this log, {prove}"),
                doctor(log, &["--probe-schedd"]),
            );
        };
        let clusters: Vec<String> = map.map.clusters.iter().map(i32::to_string).collect();
        let queued: Vec<&Job> = map.jobs();
        let start = Target { scene, jobs: &queued }.start("condor_rm");
        let remove = shell::command(start.into_iter().chain(clusters.iter().map(String::as_str)))
            .filter(|_| !clusters.is_empty());
        finding(format!("map {} has no event log, so the schedd likely could not write it", map.map.tag))
            .seen([format!("{} does not exist; HTMap raises `JobEventLog not initialized` for this map", log.name())])
            .fix(format!("If no other finding says why, {prove}"), doctor(log, &["--probe-schedd"]))
            .fix("The map can't be saved, and HTMap's commands fail on it. Remove its jobs.", remove)
            .fix(
                "Only then drop the map, and run it again from a place that works.",
                htmap_command(map, &["remove", "--force"], &[]),
            )
    })
}

fn named(logs: &[&Log]) -> String {
    match logs {
        [log] => log.name().into_owned(),
        _ => format!("each of {}", count(logs.len(), "log")),
    }
}

fn empty(scene: Scene<'_>) -> Option<Finding> {
    let logs: Vec<&Log> = scene.logs_in_focus().filter(|log| log.is_empty()).collect();
    let first = logs.first()?;
    let finding = LOG_EMPTY.finding(format!("there is no event in {}", named(&logs))).fact("path", first.name());
    let text = "If the submit succeeded, and was not with -spool, test whether the schedd can write there.";
    Some(
        finding
            .seen((logs.len() > 1).then(|| list(logs.iter().map(|log| log.name()), 5)))
            .fix(text, doctor(first, &["--probe-schedd"])),
    )
}

fn truncated(scene: Scene<'_>) -> Option<Finding> {
    let logs: Vec<&Log> = scene.logs_in_focus().filter(|log| log.cut_at(scene.now).is_some()).collect();
    let first = logs.first()?;
    let seen = logs.iter().take(MAX_EVIDENCE).map(|log| {
        let quiet = duration(scene.now.saturating_sub(log.written()).unsigned_abs());
        let since = if log.is_stdin() { String::new() } else { format!(", and nothing was written for {quiet}") };
        format!("{}:{}: the last record is not whole{since}", log.name(), log.cut_at(scene.now).unwrap_or(0))
    });
    let finding =
        LOG_TRUNCATED.finding(format!("the last record of {} is cut short, so later events are missing", named(&logs)));
    let text = "The disk or quota likely filled up. Free some space there; jobs shown as running may have ended.";
    let finding = finding.seen(seen).fact("path", first.name()).fix(text, doctor(first, &[]));
    Some(Finding { suspect_path: (!first.is_stdin()).then(|| first.path.clone()), ..finding })
}

fn damaged(scene: Scene<'_>) -> Option<Finding> {
    let logs: Vec<&Log> = scene.logs_in_focus().filter(|log| log.damaged_places > 0 && log.is_read()).collect();
    let places = logs.iter().map(|log| log.damaged_places).reduce(u64::saturating_add)?;
    let seen =
        logs.iter().flat_map(|log| log.damage.iter().map(|damage| format!("{}:{}: {damage}", log.name(), damage.line)));
    let finding = match logs.iter().any(|log| log.may_lack_events) {
        true => LOG_DAMAGED.advised(format!("damage in {}; every intact event was read", count(places, "place"))),
        false => LOG_DAMAGED
            .finding(format!("stray text or bytes in {}; no event was lost", count(places, "place")))
            .rated(Severity::Note),
    };
    Some(finding.seen(seen.take(MAX_EVIDENCE)).fact("places", places))
}

fn write_failed(scene: Scene<'_>) -> Option<Finding> {
    let failures: Vec<_> =
        scene.jobs.iter().filter_map(|job| Some((job.id, job.trouble()?.write_failure.as_ref()?))).collect();
    let (_, notice) = failures.first()?;
    let finding =
        LOG_WRITE_FAILED.finding(format!("HTCondor could not log an event of {}", count(failures.len(), "job")));
    let finding = finding.about(failures.iter().map(|failure| failure.0)).seen([format!(
        "{}: {}",
        scene.cite(notice.at),
        quoted(&notice.text)
    )]);
    Some(finding.fix(
        "The disk or quota was likely full then. See that there is room now.",
        doctor(scene.logs.get(notice.at.log as usize)?, &[]),
    ))
}

fn stale(scene: Scene<'_>, news: &QueueNews) -> Option<Finding> {
    let logged = |job: &Job| {
        job.trouble()?.logged_state.filter(|_| scene.logs.get(job.source as usize).is_some_and(|log| !log.is_missing()))
    };
    let jobs: Vec<&Job> = scene.jobs.iter().copied().filter(|job| logged(job).is_some()).collect();
    let mut changes = BTreeMap::<(State, State), u64>::new();
    jobs.iter()
        .filter_map(|job| Some((logged(job)?, job.state)))
        .for_each(|change| *changes.entry(change).or_default() += 1);
    let stuck = &news.cannot_log_their_end;
    let mut ids: Vec<JobId> = jobs.iter().map(|job| job.id).chain(stuck.iter().copied()).collect();
    ids.sort_unstable();
    ids.dedup();
    let seen = changes.into_iter().map(|((logged, real), jobs)| match logged {
        State::Unknown => format!("{}: not in the log, {real} at the schedd", count(jobs, "job")),
        _ => format!("{}: {logged} in the log, {real} at the schedd", count(jobs, "job")),
    });
    let seen = seen.chain(
        (!stuck.is_empty())
            .then(|| format!("{}: ended, and kept in the queue until that can be logged", count(stuck.len(), "job"))),
    );
    let summary =
        format!("the log is behind the schedd for {}; the schedd's states are shown", count(ids.len(), "job"));
    let is_never_logged = |job: &&Job| {
        logged(job) == Some(State::Idle) && job.hold().is_some_and(|hold| matches!(hold.code, Some(15 | 16)))
    };
    let finding = match stuck.is_empty() && jobs.iter().all(is_never_logged) {
        true => LOG_STALE.finding(summary).rated(Severity::Note),
        false => LOG_STALE.finding(summary).fix(
            "Events are being lost, so condor_wait and DAGMan may wait for ever. Check the log's folder.",
            scene.logs.get(jobs.first().map_or(0, |job| job.source as usize)).and_then(|log| doctor(log, &[])),
        ),
    };
    (!ids.is_empty()).then(|| finding.seen(seen).about(ids))
}
