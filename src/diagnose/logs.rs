//! What is wrong with the logs themselves.

use std::collections::BTreeSet;

use super::context::Context;
use super::diagnosis::Diagnosis;
use super::finding::Severity;
use super::needs::Needs;
use super::registry::RuleId;
use super::rule::{Check, Rule, Scope};
use super::shell::Command;
use super::storage::here_and_now;
use super::wording::{count, duration, list, quoted};
use super::{factories, workflow};
use crate::job::{Job, Notice, State};
use crate::source::Log;

/// How many places a finding names. The rest are counted.
const MAX_EVIDENCE: usize = 100;

pub(crate) const LOG_MISSING: Rule = Rule {
    id: RuleId::LogMissing,
    severity: Severity::Error,
    title: "the event log does not exist",
    about: "The schedd writes the log, on its own host and as you. If it can't, the jobs usually run anyway and their \
            events are lost. HTMap then raises `JobEventLog not initialized`.",
    advice: "Check the path. If it is right, run `htlog doctor` on its folder, or with no path for HTMAP_DIR.",
    checks: &[Check::jobs(Scope::States, missing)],
};

pub(crate) const LOG_EMPTY: Rule = Rule {
    id: RuleId::LogEmpty,
    severity: Severity::Warning,
    title: "the event log has no event",
    about: "`condor_submit` creates the file, and the schedd writes the events. An empty log means that the submit \
            failed, that it used `-spool`, or that the schedd can't write this file.",
    advice: "If a submit succeeded, run `htlog doctor --probe-schedd` on the log's folder.",
    checks: &[Check::jobs(Scope::States, |context| Vec::from_iter(empty(context)))],
};

pub(crate) const LOG_DAMAGED: Rule = Rule {
    id: RuleId::LogDamaged,
    severity: Severity::Warning,
    title: "part of a log could not be read",
    about: "A full disk leaves incomplete records, NFS can leave blocks of NUL bytes, and two hosts that append to one \
            file can mix their writes. Every intact event is still read. This finding is only a note if it is certain \
            that no event was lost.",
    advice: "A job's state may be out of date: `htlog status --queue` asks the schedd. `htlog doctor` tests the \
             folder.",
    checks: &[Check::jobs(Scope::States, |context| Vec::from_iter(damaged(context)))],
};

pub(crate) const LOG_TRUNCATED: Rule = Rule {
    id: RuleId::LogTruncated,
    severity: Severity::Error,
    title: "a log ends inside a record, and has not grown for a minute",
    about: "Most likely its disk or quota filled up, so that nothing more can be logged. Jobs that have ended then \
            look as if they are still running. A copy that was cut short looks the same.",
    advice: "Free some space where the log is. HTCondor then logs what it still can.",
    checks: &[Check::Jobs {
        scope: Scope::States,
        needs: mount_of_cut_log,
        run: |context| Vec::from_iter(truncated(context)),
    }],
};

pub(crate) const LOG_WRITE_FAILED: Rule = Rule {
    id: RuleId::LogWriteFailed,
    severity: Severity::Warning,
    title: "HTCondor could not write an event to the log",
    about: "A shadow exception says so. The disk or quota was likely full at the time, and other events may be \
            lost too.",
    advice: "Run `htlog doctor` to check that the log's folder has free space.",
    checks: &[Check::jobs(Scope::States, |context| Vec::from_iter(write_failed(context)))],
};

pub(crate) const LOG_INCOMPLETE: Rule = Rule {
    id: RuleId::LogIncomplete,
    severity: Severity::Warning,
    title: "a log does not have all the events of its jobs",
    about: "Its start was rotated away, deleted or lost, so a job that has been idle or held since then is not in it. \
            Or a job's end is not in it, though the job has left the queue. Such a log does not prove success.",
    advice: "Ask the schedd for the jobs that it still has, with `htlog --queue` or `htlog --mine`.",
    checks: &[
        Check::jobs(Scope::States, |context| Vec::from_iter(no_start(context))),
        Check::jobs(Scope::States, |context| Vec::from_iter(no_end(context))),
        Check::jobs(Scope::Holds, factories::unseen_jobs),
    ],
};

/// `htlog doctor` on the log's folder.
pub(super) fn doctor_command(log: &Log, options: &[&str]) -> Option<Command> {
    let folder = log.path.parent()?.to_str().filter(|folder| !log.is_stdin() && !folder.starts_with('-'))?;
    let folder = if folder.is_empty() { "." } else { folder };
    Some(Command::new(["htlog", "doctor"]).args(options).arg(folder))
}

/// The logs in focus, less those that stay with the schedd because their jobs were spooled.
fn unspooled_logs(context: Context<'_>) -> impl Iterator<Item = &Log> {
    let spooled = context.snapshot().queue.jobs.iter().filter(|job| job.ad.is_spooled);
    let sources: BTreeSet<u32> = spooled.flat_map(|job| &job.sources).copied().collect();
    context.logs_in_focus().filter(move |log| !sources.contains(&log.source))
}

fn missing(context: Context<'_>) -> Vec<Diagnosis> {
    let diagnose =
        |log| workflow::missing_log(context, log).unwrap_or_else(|| missing_file(context, log)).about_log(log);
    unspooled_logs(context).filter(|log| log.is_missing()).map(diagnose).collect()
}

pub(super) const PROVE: &str = "whether the schedd can write there. This submits one held job, and removes it.";

fn missing_file(context: Context<'_>, log: &Log) -> Diagnosis {
    let (snapshot, name) = (context.snapshot(), log.name());
    let (disk, probe) = (&snapshot.disk, doctor_command(log, &["--probe-schedd"]));
    let mut diagnosis = LOG_MISSING.diagnosis(format!("the log {name} does not exist"));
    if let Some(dangling) = disk.places.get(&log.path).and_then(|place| place.dangling.as_ref()) {
        let (link, target) = (dangling.link.display(), dangling.target.display());
        let summary = format!("the log {name} can't be read: {link} is a symlink to {target}, which does not exist");
        let command = dangling.link.to_str().map(|link| Command::new(["namei", "-l", link]));
        return LOG_MISSING
            .diagnosis(summary)
            .look("Restore the target, or point the link to its new location.", command);
    }
    let jobs = snapshot.queue.jobs.iter().filter(|job| job.sources.contains(&log.source)).count();
    if jobs > 0 {
        let seen = format!("the schedd has {} with this log", count(jobs, "job"));
        return diagnosis.seen([seen]).look(format!("Unless the log was deleted, test {PROVE}"), probe);
    }
    if let Some(similar) = disk.similar.get(&log.path).and_then(|path| path.to_str()) {
        let path = if similar.starts_with('-') { format!("./{similar}") } else { similar.into() };
        diagnosis = diagnosis.look(format!("Did you mean {similar}?"), Command::new(["htlog", "status", &path]));
    }
    if disk.unclaimed.contains(&log.path) {
        let seen = "no job in the schedd's queue or recent history has this log".into();
        return diagnosis.seen([seen]).manual("Check the path against the `log =` line of the submit file.");
    }
    diagnosis.look(format!("Check the path. If jobs were submitted with this log, test {PROVE}"), probe)
}

fn named(logs: &[&Log]) -> String {
    match logs {
        [log] => log.name().into_owned(),
        _ => format!("each of {}", count(logs.len(), "log")),
    }
}

fn empty(context: Context<'_>) -> Option<Diagnosis> {
    let logs: Vec<&Log> = unspooled_logs(context).filter(|log| log.is_empty()).collect();
    let first = logs.first()?;
    let diagnosis = LOG_EMPTY.diagnosis(format!("there is no event in {}", named(&logs))).about_log(first);
    let text = "If the submit succeeded, and was not with -spool, test whether the schedd can write there.";
    Some(
        diagnosis
            .seen((logs.len() > 1).then(|| list(logs.iter().map(|log| log.name()), 5)))
            .look(text, doctor_command(first, &["--probe-schedd"])),
    )
}

fn cut_logs(context: Context<'_>) -> impl Iterator<Item = &Log> {
    context.logs_in_focus().filter(move |log| log.cut_at(context.snapshot().now).is_some())
}

fn mount_of_cut_log(context: Context<'_>, needs: &mut Needs) {
    needs.mounts.extend(cut_logs(context).next().filter(|log| !log.is_stdin()).map(|log| log.path.clone()));
}

fn truncated(context: Context<'_>) -> Option<Diagnosis> {
    let logs: Vec<&Log> = cut_logs(context).collect();
    let first = logs.first()?;
    let seen = logs.iter().take(MAX_EVIDENCE).map(|log| {
        let quiet = duration(context.snapshot().now.saturating_sub(log.written()).unsigned_abs());
        let since = if log.is_stdin() { String::new() } else { format!(", and nothing was written for {quiet}") };
        format!(
            "{}:{}: the last record is incomplete{since}",
            log.name(),
            log.cut_at(context.snapshot().now).unwrap_or(0)
        )
    });
    let diagnosis = LOG_TRUNCATED
        .diagnosis(format!("the last record of {} is cut short, so later events are missing", named(&logs)));
    let text = "The disk or quota likely filled up. Free some space there; jobs shown as running may have ended.";
    let diagnosis = diagnosis.seen(seen).about_log(first).look(text, doctor_command(first, &[]));
    Some(diagnosis.seen(here_and_now(&first.path, RuleId::LogTruncated, context.snapshot())))
}

fn damaged(context: Context<'_>) -> Option<Diagnosis> {
    let logs: Vec<&Log> = context.logs_in_focus().filter(|log| log.damaged_places > 0 && log.is_read()).collect();
    let places = logs.iter().map(|log| log.damaged_places).reduce(u64::saturating_add)?;
    let seen =
        logs.iter().flat_map(|log| log.damage.iter().map(|damage| format!("{}:{}: {damage}", log.name(), damage.line)));
    let diagnosis = match logs.iter().any(|log| log.may_lack_events) {
        true => LOG_DAMAGED
            .advised(format!("the log is damaged in {}; every intact event was read", count(places, "place"))),
        false => LOG_DAMAGED
            .diagnosis(format!("stray text or bytes in {}; no event was lost", count(places, "place")))
            .rated(Severity::Note),
    };
    Some(diagnosis.seen(seen.take(MAX_EVIDENCE)).fact("places", places))
}

fn write_failed(context: Context<'_>) -> Option<Diagnosis> {
    let jobs: Vec<&Job> = context.jobs.iter().copied().filter(|job| write_failure(job).is_some()).collect();
    let notice = write_failure(jobs.first()?)?;
    let log = context.snapshot().logs.get(notice.at.log()? as usize)?;
    let diagnosis =
        LOG_WRITE_FAILED.diagnosis(format!("HTCondor could not log an event of {}", count(jobs.len(), "job")));
    let diagnosis = diagnosis.about(&jobs).about_log(log);
    let seen = format!("{}: {}", context.cite(notice.at), quoted(&notice.text));
    let text = "The disk or quota was likely full at that time. Check that there is free space now.";
    Some(diagnosis.seen([seen]).look(text, doctor_command(log, &[])))
}

fn write_failure(job: &Job) -> Option<&Notice> {
    job.trouble()?.write_failure.as_deref()
}

fn no_start(context: Context<'_>) -> Option<Diagnosis> {
    let sources = context.model.sources_with_no_start().into_iter().filter(|&source| context.is_in_focus(Some(source)));
    let logs: Vec<&Log> = sources.map(|source| &context.snapshot().logs[source as usize]).collect();
    let first = logs.first()?;
    let seen = logs.iter().take(MAX_EVIDENCE).map(|log| match log.lacks_its_start {
        true => format!("{} is the oldest part; the parts before it were rotated away", log.name()),
        false => format!("{}: it has events of a job, but not that job's submit event", log.name()),
    });
    let summary = format!("the start of {} is lost, so there may be more jobs than are shown", named(&logs));
    Some(LOG_INCOMPLETE.advised(summary).seen(seen).about_log(first))
}

fn no_end(context: Context<'_>) -> Option<Diagnosis> {
    let is_untold = |job: &&Job| job.has_ended() && job.state == State::Unknown;
    let jobs: Vec<&Job> = context.jobs.iter().copied().filter(is_untold).collect();
    let first = jobs.first()?;
    let why = if first.is_id_reused { "a later job has its id" } else { "it has ended, but no exit status is known" };
    let diagnosis = LOG_INCOMPLETE.diagnosis(format!("it is not known how {} ended", count(jobs.len(), "job")));
    let diagnosis = diagnosis.about(&jobs);
    let diagnosis =
        diagnosis.seen([format!("{}: this is the last event of job {}; {why}", context.cite(first.at), first.id)]);
    Some(diagnosis.manual("Check the job's output. If the job is from an earlier run, `--since` leaves it out."))
}
