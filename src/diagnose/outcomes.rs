//! Jobs that keep being held, or never start.

use super::context::Context;
use super::diagnosis::Diagnosis;
use super::finding::Severity;
use super::matching::mismatch_of;
use super::registry::RuleId;
use super::rule::{Check, Rule, Scope};
use super::wording::{count, duration, quoted};
use crate::event::Timestamp;
use crate::job::Job;

/// A first start can take this long on a busy pool with nothing wrong.
const LONG_IDLE_SECONDS: u64 = 6 * 3600;
const MANY_HOLDS: u32 = 3;

pub(crate) const REPEATED_HOLD: Rule = Rule {
    id: RuleId::RepeatedHold,
    severity: Severity::Warning,
    title: "a job is released and held again and again",
    about: "A person or a `periodic_release` releases the job before the cause is fixed, and each try uses up machine \
            time.",
    advice: "Fix the cause before the next release. If `periodic_release` does it, limit it with `NumHolds < 3`.",
    checks: &[Check::jobs(Scope::Holds, |context| Vec::from_iter(repeated_holds(context)))],
};

pub(crate) const LONG_IDLE: Rule = Rule {
    id: RuleId::LongIdle,
    severity: Severity::Warning,
    title: "a job has not started in 6 hours or more",
    about: "No machine fits its requests, or other users come first. A job that was submitted on hold also looks \
            idle in its log.",
    advice: "`condor_q -better-analyze JOB` says which requirement no machine meets.",
    checks: &[Check::jobs(Scope::All, long_idle)],
};

fn repeated_holds(context: Context<'_>) -> Option<Diagnosis> {
    let holds = |job: &Job| job.trouble().map_or(0, |trouble| trouble.holds);
    let jobs =
        context.groups(|job| (!job.has_ended() && holds(job) >= MANY_HOLDS).then_some(())).into_values().next()?;
    let worst = jobs.iter().max_by_key(|job| holds(job))?;
    let last = worst.hold().map(|hold| format!(", most recently for: {}", quoted(&hold.text))).unwrap_or_default();
    let diagnosis = REPEATED_HOLD.advised(format!("{} held and released again and again", count(jobs.len(), "job")));
    let seen = format!("{}: {} was held {} times{last}", context.cite(worst.at), worst.id, holds(worst));
    Some(diagnosis.about(&jobs).seen([seen]).fact("holds", holds(worst)))
}

fn long_idle<'a>(context: Context<'a>) -> Vec<Diagnosis> {
    let waited = |job: &Job| context.snapshot().age(job);
    let key = |job: &'a Job| {
        (job.never_started() && waited(job) >= LONG_IDLE_SECONDS && mismatch_of(context, job).is_none())
            .then_some(job.schedd.as_deref())
    };
    let diagnosis = |jobs: Vec<&Job>| {
        let first = jobs[0];
        let summary =
            format!("{} never started, after {} in the queue", count(jobs.len(), "job"), duration(waited(first)));
        let seen = format!(
            "{}: {} has been idle since {}",
            context.cite(first.at),
            first.id,
            Timestamp::local(first.last_seen).plain()
        );
        let command =
            context.command("condor_q", context.model.schedd_of(first), &[&first.id.to_string(), "-better-analyze"]);
        let diagnosis = LONG_IDLE.diagnosis(summary).about(&jobs).seen([seen]).fact("idle_seconds", waited(first));
        diagnosis.look("Ask the schedd which requirement no machine meets.", command)
    };
    context.groups(key).into_values().map(diagnosis).collect()
}
