//! Starting from the queue: some users' jobs, and the logs that they name.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Duration;

use super::options::Options;
use crate::job::JobAd;
use crate::os::command::Failure;
use crate::os::{self, TimedTask};
use crate::schedd::Query;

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
        let queue = Query { users: Some(users.clone()), ..Query::default() }.queue();
        let mut paths = paths.to_vec();
        paths.extend(logs_of(queue.as_deref().unwrap_or_default()));
        Self { paths: Some(paths).filter(|paths| !paths.is_empty()), queue: Some(queue) }
    }
}

/// Other people's logs are often closed to us, which is no fault. A log of our own that is missing is one.
fn logs_of(ads: &[JobAd]) -> Vec<PathBuf> {
    let user = os::user();
    let (mut named, mut ours) = (BTreeSet::new(), BTreeSet::new());
    for ad in ads {
        for log in ad.logs.iter().filter(|log| log.is_absolute()) {
            named.insert(log.clone());
            if ad.owner == user && !ad.is_spooled {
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
