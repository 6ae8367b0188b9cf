//! Snakemake's console text, and the stderr of one of its jobs.

use std::path::{Path, PathBuf};

use crate::diagnose::diagnosis::Diagnosis;
use crate::diagnose::failures::JOB_FAILED;
use crate::diagnose::managed::{self, rules::RUN_UNFINISHED};
use crate::diagnose::stderr;
use crate::diagnose::wording::excerpt;
use crate::event::JobId;
use crate::job::{Exit, Job, JobAd, JobRef, Notice, Origin, State};
use crate::manager::snakemake::{Console, JobReport};
use crate::manager::{self, RunState};
use crate::snapshot::{Interest, ManagedJob, ManagedRuns, QueuedJob, Snapshot};

const USUAL_LOG: &str = ".snakemake/htcondor/snakemake-rules.log";
const LONGEST_ERROR: usize = 200;

/// Adds the jobs that the text reports on, as the manager's.
pub(super) fn add_jobs(snapshot: &mut Snapshot, text: &str) {
    let Some(manager) = manager::named("snakemake").filter(|_| text.contains(" HTCondor Cluster ID ")) else { return };
    let console = Console::parse(text);
    let log = Path::new(console.event_log.as_deref().unwrap_or(USUAL_LOG));
    let (folder, state) = (PathBuf::new(), RunState::Unknown);
    let mut runs = ManagedRuns { manager, folder, state, written: None, jobs: Default::default() };
    for (&cluster, told) in &console.jobs {
        let bare = |state| JobAd::bare(JobId::new(cluster, 0), state, Origin::Text);
        let ad = match &told.report {
            Some(JobReport::Succeeded) => JobAd { exit: Some(Exit::Code(0)), ..bare(State::Succeeded) },
            Some(JobReport::Exited(code)) => JobAd { exit: Some(Exit::Code(*code)), ..bare(State::Failed) },
            Some(JobReport::Held(reason)) => {
                JobAd { notice: Some(Notice::without_code(reason, Origin::Text)), ..bare(State::Held) }
            }
            None => bare(State::Idle),
        };
        let interest = if told.is_given_up || console.has_ended() { Interest::GaveUp } else { Interest::Unknown };
        let facts = ManagedJob { name: told.name.clone(), log: Some(log.into()), interest, ..ManagedJob::default() };
        runs.jobs.insert(Job::unlogged(JobRef::default(), &ad, None, snapshot.now).key(), facts);
        snapshot.queue.jobs.push(QueuedJob::with_no_log(ad));
    }
    snapshot.queue.jobs.sort_by_key(|job| job.ad.id);
    snapshot.managed.runs.push(runs);
}

/// The user's own error, in a text that names no job of HTCondor that failed.
pub(super) fn explain(text: &str) -> Option<Diagnosis> {
    let manager = manager::named("snakemake")?;
    let rule = text.lines().find_map(|line| line.trim().strip_prefix("Error in rule ")?.strip_suffix(':'));
    let Some(rule) = rule else {
        let (_, error) = Console::parse(text).error.filter(|_| text.contains("Building DAG of jobs"))?;
        let diagnosis = RUN_UNFINISHED.diagnosis(format!("Snakemake stopped: {}", excerpt(&error, LONGEST_ERROR)));
        return Some(diagnosis.step(managed::resume(manager, "When the cause is fixed,")));
    };
    let error = manager.stderr.read(text, true, |_| None).0.error.filter(|error| error.is_recognised);
    let cause = error.as_ref().map(|error| format!(": {}", excerpt(&error.text, LONGEST_ERROR))).unwrap_or_default();
    let mut diagnosis = JOB_FAILED.diagnosis(format!("rule \"{rule}\" failed{cause}"));
    diagnosis = diagnosis.fact("error", error.as_ref().map(|error| &error.text));
    if let Some(advice) = error
        .and_then(|error| stderr::advice_in(&error, manager.advice.environment.as_deref(), Some(&manager.advice.place)))
    {
        diagnosis = diagnosis.manual(advice);
    }
    if let Some(log) = manager.stderr.log_in(text) {
        diagnosis = diagnosis.manual(format!("The rule's own log, {}, may say more.", log.display()));
    }
    Some(diagnosis.step(managed::resume(manager, "When that is fixed,")))
}
