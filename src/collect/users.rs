//! Starting from the queue: some users' jobs, and the logs that they name.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Duration;

use super::options::Options;
use crate::diagnose::wording::{count, number};
use crate::job::{Job, JobAd};
use crate::model::Model;
use crate::os::command::Failure;
use crate::os::{self, TimedTask};
use crate::schedd::{HISTORY_SCAN_LIMIT, Query};

/// Past this many logs, the other jobs are known from the queue alone.
const MAX_LOGS: usize = 20_000;
/// For a mount that hangs.
const TIME_LIMIT: Duration = Duration::from_secs(8);

/// What to read first.
pub(crate) struct Start {
    /// `None` where there is no log to read. An empty list means `.`.
    pub paths: Option<Vec<PathBuf>>,
    /// The users' jobs, if the queue was asked for them.
    pub queue: Option<Result<Vec<JobAd>, Failure>>,
}

impl Start {
    pub fn of(paths: &[PathBuf], options: &Options) -> Self {
        let Some(users) = &options.users else { return Self { paths: Some(paths.to_vec()), queue: None } };
        let queue = Query { users: Some(users.clone()), ..Query::default() }.queue_and_history(options.selection.since);
        let mut paths = paths.to_vec();
        paths.extend(logs_of(queue.as_deref().unwrap_or_default()));
        Self { paths: Some(paths).filter(|paths| !paths.is_empty()), queue: Some(queue) }
    }
}

/// Other people's logs are often closed to us, which is no fault. A log of our own that is missing is one.
pub(super) fn logs_of(ads: &[JobAd]) -> Vec<PathBuf> {
    let user = os::user();
    let (mut named, mut ours) = (BTreeSet::new(), BTreeSet::new());
    for ad in ads {
        for log in ad.logs.iter().filter(|log| log.is_absolute()) {
            named.insert(log.clone());
            if ad.owner == user && !ad.is_spooled && !ad.has_ended() {
                ours.insert(log.clone());
            }
        }
    }
    let is_worth_reading = move |log: &PathBuf| match os::open_without_waiting(log).and_then(|file| file.metadata()) {
        Ok(metadata) => metadata.is_file(),
        Err(_) => ours.contains(log),
    };
    let task = TimedTask::start(move || named.into_iter().take(MAX_LOGS).filter(is_worth_reading).collect());
    task.wait(TIME_LIMIT).unwrap_or_default()
}

/// Why there may be fewer jobs than the user expects.
pub(super) fn remark_on_users(model: &Model, options: &Options) -> Option<String> {
    let owners = &options.selection.owners;
    let who = if owners.is_empty() { "anyone".into() } else { owners.join(" or ") };
    if options.users.is_none() {
        let is_unowned =
            |job: &&Job| options.selection.has_job(job) && !model.is_chosen(job) && model.owner_of(job).is_none();
        let unowned = if owners.is_empty() { 0 } else { model.all_jobs().filter(is_unowned).count() };
        return (unowned > 0)
            .then(|| format!("{} with no known owner left out; the log does not name one", count(unowned, "job")));
    }
    let is_empty = model.jobs().next().is_none() && model.snapshot().queue.failures.is_empty();
    let searched = format!("only the last {} jobs of the history were searched", number(HISTORY_SCAN_LIMIT as u64));
    match (is_empty, options.selection.since) {
        (true, None) => Some(format!("no job of {who} is in the queue; add `--since 24h` for jobs that have ended")),
        (true, Some(_)) => Some(format!("no job of {who} was found in that time; {searched}")),
        (false, Some(_)) => Some(searched),
        (false, None) => None,
    }
}
