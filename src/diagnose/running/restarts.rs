//! Jobs that fail and start again, with no end.

use crate::diagnose::context::Context;
use crate::diagnose::diagnosis::Diagnosis;
use crate::diagnose::failures::items;
use crate::diagnose::finding::Severity;
use crate::diagnose::needs::Needs;
use crate::diagnose::registry::RuleId;
use crate::diagnose::rule::{Check, Rule, Scope};
use crate::diagnose::stderr;
use crate::diagnose::step::{JobChoice, Step};
use crate::diagnose::target::Target;
use crate::diagnose::wording::{count, excerpt, number, quoted};
use crate::job::{Job, State, describe_exit};

const MANY_FAILURES: u32 = 10;
const LONGEST_ERROR: usize = 200;

pub(crate) const RESTART_LOOP: Rule = Rule {
    id: RuleId::RestartLoop,
    severity: Severity::Error,
    title: "a job has failed and started again ten times",
    about: "Its `on_exit_remove` puts it back in the queue after each failure, or HTCondor puts it back after an \
            HTCondor error. The job looks idle or running, and never ends. Checkpoints and plain evictions don't \
            count.",
    advice: "Hold the job, fix the error, and release it. `max_retries` limits the tries, and `on_exit_remove` does \
             not.",
    checks: &[Check::Jobs { scope: Scope::All, needs: stderr_of_looping, run: restart_loops }],
};

/// An attempt that ended in a hold has a rule of its own.
fn failures(job: &Job) -> u32 {
    job.trouble().map_or(0, |trouble| trouble.failed_attempts.saturating_sub(trouble.holds))
}

fn is_looping(job: &Job) -> bool {
    matches!(job.state, State::Idle | State::Running) && failures(job) >= MANY_FAILURES
}

fn stderr_of_looping(context: Context<'_>, needs: &mut Needs) {
    needs.stderr.extend(context.jobs.iter().filter(|job| is_looping(job)).map(|job| job.this));
}

fn restart_loops<'a>(context: Context<'a>) -> Vec<Diagnosis> {
    let key = |job: &'a Job| is_looping(job).then_some((context.model.schedd_of(job), job.trouble()?.last_exit));
    context.groups(key).values().map(|jobs| diagnosis(context, jobs)).collect()
}

fn diagnosis(context: Context<'_>, jobs: &[&Job]) -> Diagnosis {
    let target = Target { model: context.model, jobs };
    let worst = jobs.iter().max_by_key(|job| failures(job)).unwrap_or(&jobs[0]);
    let exit = worst.trouble().and_then(|trouble| trouble.last_exit);
    let notice = worst.trouble().and_then(|trouble| trouble.setback.as_deref()).filter(|_| exit.is_none());
    let facts = context.snapshot().job_files.of(worst).filter(|_| exit.is_some());
    let error = facts.and_then(|facts| facts.error()).filter(|error| error.is_recognised).map(|error| &*error.text);
    let error = error.or(notice.map(|notice| &*notice.text));
    let summary = format!(
        "{} failed and started again {}{} times{}{}",
        count(jobs.len(), "job"),
        if jobs.len() > 1 { "up to " } else { "" },
        number(failures(worst).into()),
        exit.map(|exit| format!(", with {}", describe_exit(exit))).unwrap_or_default(),
        error.map(|text| format!(": {}", excerpt(text, LONGEST_ERROR))).unwrap_or_default()
    );
    let seen = format!("{}: {} has started {}", context.cite(worst.at), worst.id, count(worst.attempts, "time"));
    let mut diagnosis = RESTART_LOOP.diagnosis(summary).about(jobs).seen([seen]).seen(items(context, jobs));
    diagnosis = diagnosis.seen(notice.map(|notice| format!("{}: {}", context.cite(notice.at), quoted(&notice.text))));
    diagnosis = diagnosis.fact("starts", worst.attempts).fact("exit_code", exit.and_then(|exit| exit.code()));
    let ids = JobChoice::Active(target.refs());
    let why = "Hold it, so that it stops using machine time.".into();
    diagnosis = diagnosis.fact("error", error).step(Step::Hold { why, jobs: target.queued(ids) });
    if exit.is_none() {
        return diagnosis.manual("HTCondor could not run the job. Give that message to `htlog explain`.");
    }
    stderr::with_stderr(diagnosis, context.model, jobs)
        .manual("When the error is fixed, release it with `condor_release`.")
        .manual("For next time, use `max_retries = 3` in place of `on_exit_remove`, which has no limit.")
}
