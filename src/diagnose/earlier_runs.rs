//! Jobs that a later submission has likely replaced.

use super::context::{Context, Focus};
use super::diagnosis::Diagnosis;
use super::finding::Severity;
use super::registry::RuleId;
use super::rule::{Check, Rule, Scope};
use super::wording::count;
use crate::event::Timestamp;
use crate::job::{Counts, Job, State};

pub(crate) const EARLIER_RUNS: Rule = Rule {
    id: RuleId::EarlierRuns,
    severity: Severity::Note,
    title: "jobs were likely submitted again by hand",
    about: "After such a job ended, a new job was submitted that has the same stdout, the same stderr, or the same \
            log of its own. The earlier job is not an error, and `htlog rerun` skips it. But nothing proves that both \
            jobs had the same task, so `htlog wait` does not report success if the earlier job failed.",
    advice: "Add `--last` to `htlog wait` or `htlog status` to judge only the latest submission.",
    checks: &[Check::jobs(Scope::All, |context| Vec::from_iter(earlier_runs(context)))],
};

fn earlier_runs(context: Context<'_>) -> Option<Diagnosis> {
    if context.focus != Focus::AllLogs {
        return None;
    }
    let model = context.model;
    let jobs: Vec<&Job> = model.superseded_jobs().collect();
    let last = *jobs.iter().max_by_key(|job| (job.first_seen, job.id))?;
    let later = model.superseded_by(last)?;
    let summary = format!(
        "{} likely replaced by a later submission, and not counted here ({})",
        count(jobs.len(), "earlier job"),
        Counts::from_iter(jobs.iter().map(|job| job.state))
    );
    let seen = format!(
        "{} ended at {}. {} was submitted at {}, and writes to the same files",
        last.id,
        Timestamp::local(last.last_seen).plain(),
        later.id,
        Timestamp::local(later.first_seen).plain()
    );
    let diagnosis = match jobs.iter().all(|job| job.state == State::Succeeded) {
        true => EARLIER_RUNS.diagnosis(summary).manual("`htlog jobs` lists them."),
        false => EARLIER_RUNS.advised(summary),
    };
    Some(diagnosis.about(&jobs).seen([seen]).uncertain())
}
