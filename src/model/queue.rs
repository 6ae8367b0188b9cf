//! Weighs the schedd's word against the log's.

use rustc_hash::FxHashMap;

use super::jobs::Amendments;
use crate::job::{Exit, HoldCode, Job, JobRef, State};
use crate::snapshot::{QueuedJob, Snapshot};
use crate::source::Log;

const LAG_SECONDS: i64 = QueuedJob::LAG_SECONDS;
/// `condor_submit` makes a log's file at most this long before its jobs' submit time.
const SUBMIT_SECONDS: i64 = 120;
/// These holds never reach the log.
const UNLOGGED_HOLDS: [HoldCode; 4] =
    [HoldCode::IWD_ERROR, HoldCode::SUBMITTED_ON_HOLD, HoldCode::SPOOLING_INPUT, HoldCode::UNABLE_TO_INIT_USER_LOG];

pub(super) fn apply_queue(snapshot: &Snapshot) -> Amendments {
    let mut amendments = Amendments::default();
    let first_clusters = if snapshot.queue.jobs.is_empty() { FxHashMap::default() } else { first_clusters(snapshot) };
    for (index, queued) in snapshot.queue.jobs.iter().enumerate() {
        let find = |&source: &u32| snapshot.ledger.find(Some(source), queued.ad.id, queued.asked_of.as_deref());
        let logged = queued.sources.iter().find_map(find);
        let this = match logged {
            Some(job) => job.this,
            None if is_of_an_earlier_run(snapshot, queued, &first_clusters) => continue,
            None => {
                let this = JobRef::new(snapshot.ledger.records().len() + amendments.added.len());
                amendments.added.push(Job::unlogged(this, &queued.ad, queued.sources.first().copied(), snapshot.now));
                this
            }
        };
        amendments.ads.insert(this, index);
        let job = amendments.edit(snapshot, this);
        job.learn_from(&queued.ad);
        let is_late = is_log_late(snapshot, queued);
        let is_newer = |logged| knows_better(queued, logged, is_late) && !is_log_ahead(snapshot, queued, logged);
        if logged.is_none_or(is_newer) {
            job.take_state_of(&queued.ad, is_late);
        } else if let (Some(code), Some(_)) = (queued.ad.success_exit_code, job.exit) {
            job.state = Exit::state(job.exit, code);
        }
    }
    apply_submit_files(snapshot, &mut amendments);
    amendments
}

/// Where no ad tells, a submit file may say that another exit code is a success.
fn apply_submit_files(snapshot: &Snapshot, amendments: &mut Amendments) {
    if !snapshot.job_files.has_success_exit_code() {
        return;
    }
    // The files of a job that exited 0 are seldom read, so it goes by the others of its cluster.
    // DAGMan ignores the setting.
    let may_succeed = |job: &Job| job.state == State::Failed && job.node.is_none();
    let code_of = |job: &Job| snapshot.job_files.of(job)?.success_exit_code.filter(|_| may_succeed(job));
    let codes: FxHashMap<_, i32> =
        snapshot.ledger.jobs().filter_map(|job| Some(((&job.schedd, job.id.cluster), code_of(job)?))).collect();
    for job in snapshot.ledger.jobs().filter(|job| job.exit.is_some()) {
        let of_cluster = codes.get(&(&job.schedd, job.id.cluster)).copied().filter(|_| job.state == State::Succeeded);
        if let Some(code) = code_of(job).or(of_cluster).filter(|_| !amendments.ads.contains_key(&job.this)) {
            amendments.edit(snapshot, job.this).state = Exit::state(job.exit, code);
        }
    }
}

fn first_clusters(snapshot: &Snapshot) -> FxHashMap<u32, i32> {
    let mut first = FxHashMap::default();
    for job in snapshot.ledger.records() {
        if let Some(source) = job.source {
            first.entry(source).or_insert(job.id.cluster);
        }
    }
    first
}

/// The history also has the jobs of a log of the same name that has since been deleted.
fn is_of_an_earlier_run(snapshot: &Snapshot, queued: &QueuedJob, first_clusters: &FxHashMap<u32, i32>) -> bool {
    let Some(&source) = queued.sources.first().filter(|_| queued.ad.has_ended() && !queued.ad.is_spooled) else {
        return false;
    };
    let log = &snapshot.logs[source as usize];
    match first_clusters.get(&source) {
        Some(&first) => queued.ad.id.cluster < first,
        None => log.is_empty() && queued.ad.submitted.is_some_and(|time| time < log.written() - SUBMIT_SECONDS),
    }
}

/// Whether the log should by now have what the ad says.
fn is_log_late(snapshot: &Snapshot, queued: &QueuedJob) -> bool {
    let is_broken = |log: &Log| !log.is_read() || log.is_empty() || log.cut_at(snapshot.now).is_some();
    let Some(&source) = queued.sources.first().filter(|_| !queued.ad.is_spooled) else { return false };
    queued.ad.event_due.is_none_or(|due| queued.asked_at.saturating_sub(due) >= LAG_SECONDS)
        || queued.ad.notice.as_ref().is_some_and(|hold| hold.has_code(&UNLOGGED_HOLDS))
        || is_broken(&snapshot.logs[source as usize])
}

/// Whether the log has just got an event, while the ad's state is old. The shadow logs a change before the queue has it.
fn is_log_ahead(snapshot: &Snapshot, queued: &QueuedJob, logged: &Job) -> bool {
    let logged_at = snapshot.now - snapshot.age(logged) as i64;
    let is_fresh = queued.asked_at - logged_at < LAG_SECONDS && logged.last_seen <= snapshot.now;
    is_fresh && queued.ad.since.is_some_and(|since| since < logged_at - LAG_SECONDS)
}

fn knows_better(queued: &QueuedJob, logged: &Job, is_log_late: bool) -> bool {
    // The log has the last word on a job that it has said more about since we asked.
    let is_current = !logged.has_ended() && queued.logged_at == Some(logged.at);
    let differs = queued.ad.state != logged.state && queued.ad.state != State::Unknown;
    // A release is believed at once, so that nobody is told of a hold that is over.
    is_current && differs && (is_log_late || logged.state == State::Held || queued.ad.is_spooled)
}
