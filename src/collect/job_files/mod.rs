//! Reads the files beside a log that tell what its jobs ran, and why they failed.

mod clusters;
mod fit;
mod listing;
mod lookup;
mod memo;
mod nodes;
mod paths;
mod requests;
mod result;
mod sample;
mod submit_files;
mod tries;

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use rustc_hash::{FxHashMap, FxHashSet};

use self::lookup::{JobQuery, Lookup};
use self::memo::Memo;
pub(super) use self::submit_files::SubmitFiles;
use crate::job::JobKey;
use crate::snapshot::{Coverage, JobFiles, JobResult};

/// The threads mostly wait for a disk, so there are more than a small machine has cores.
const THREADS: usize = 8;
const MAX_BATCH: usize = 16;
/// Among many requests, waking the reader for each quick batch would cost more than the batch.
const SEND_INTERVAL: Duration = Duration::from_millis(2);
/// For a mount that hangs, and for one that is only slow.
const LONGEST_SILENCE: Duration = Duration::from_secs(5);
const TIME_LIMIT: Duration = Duration::from_secs(60);

/// Given the logs that have nothing beside them, it makes the requests for the jobs that are worth one.
type MakeRequests<'m> = Box<dyn FnOnce(&FxHashSet<u32>) -> Vec<JobQuery> + Send + 'm>;

pub(crate) struct FileRequests<'m> {
    /// The logs of the jobs that are wanted, each with its index.
    logs: Vec<(u32, Arc<Path>)>,
    jobs: MakeRequests<'m>,
    here: PathBuf,
    /// Folders in which the search for logs saw submit files.
    folders: Vec<PathBuf>,
    /// The results that need not be read again, and how many jobs that exited 0 are not asked about.
    known_results: FxHashMap<JobKey, Arc<JobResult>>,
    coverage: Coverage,
}

impl FileRequests<'_> {
    /// The same with no need of the model, so that a live view can run it in the background.
    pub fn into_owned(self) -> FileRequests<'static> {
        let Self { logs, jobs, here, folders, known_results, coverage } = self;
        let jobs = jobs(&FxHashSet::default());
        FileRequests { logs, jobs: Box::new(|_| jobs), here, folders, known_results, coverage }
    }

    pub fn run(self) -> JobFiles {
        let submit_files = SubmitFiles::also_in(self.folders);
        let lookup = Arc::new(Lookup {
            here: self.here.clone(),
            submit_files,
            stderrs: Memo::default(),
            scripts: Memo::default(),
            verifies: self.coverage.is_verified,
            expected: self.coverage.expected.clone(),
        });
        let deadline = Instant::now() + TIME_LIMIT;
        let logs = Arc::new(self.logs);
        let checked = on_threads(&logs, &lookup, deadline, |lookup, (_, log)| lookup.is_alone(log));
        let lone_logs = checked.iter().filter(|(_, is_alone)| *is_alone).map(|&(index, _)| logs[index].0).collect();
        let (results, coverage) = (self.known_results, self.coverage);
        let files = JobFiles { lone_logs, results, coverage, was_read: true, here: self.here, ..JobFiles::default() };
        if checked.len() < logs.len() {
            return JobFiles { is_incomplete: true, ..files };
        }

        let requests = Arc::new((self.jobs)(&files.lone_logs));
        let found = on_threads(&requests, &lookup, deadline, Lookup::find);
        let is_incomplete = found.len() < requests.len();
        let mut found: Vec<_> = found.into_iter().map(|(index, found)| (&requests[index], found)).collect();
        tries::give_each_stream_to_one_job(&mut found);
        let later_jobs = tries::later_jobs(&found);
        let mut files = JobFiles { later_jobs, is_incomplete, ..files };
        files.coverage.skipped += requests.iter().filter(|request| request.wants_result).count();
        for (request, found) in found {
            files.coverage.skipped -= usize::from(request.wants_result);
            files.results.extend(found.result.map(|result| (request.key.clone(), Arc::new(result))));
            files.jobs.extend(found.facts.map(|facts| (request.key.clone(), facts)));
            files.items.extend(found.item.map(|item| (request.key.clone(), item)));
        }
        files
    }
}

/// Each request's index and result, in any order. A thread that hangs is left behind.
fn on_threads<R: Send + Sync + 'static, T: Send + 'static>(
    requests: &Arc<Vec<R>>,
    lookup: &Arc<Lookup>,
    deadline: Instant,
    answer: fn(&Lookup, &R) -> T,
) -> Vec<(usize, T)> {
    let (next, end) = (Arc::new(AtomicUsize::new(0)), requests.len());
    let batch = (requests.len() / (THREADS * 4)).clamp(1, MAX_BATCH);
    let (sender, receiver) = mpsc::channel::<Vec<(usize, T)>>();
    for _ in 0..THREADS.min(requests.len()) {
        let (requests, lookup, next, sender) = (requests.clone(), lookup.clone(), next.clone(), sender.clone());
        let work = move || {
            let (mut facts, mut last_sent) = (Vec::new(), Instant::now());
            loop {
                let start = next.fetch_add(batch, Ordering::Relaxed);
                let places = start..end.min(start + batch);
                let is_done = places.is_empty();
                facts.extend(places.map(|index| (index, answer(&lookup, &requests[index]))));
                if is_done || batch < MAX_BATCH || last_sent.elapsed() >= SEND_INTERVAL {
                    if sender.send(std::mem::take(&mut facts)).is_err() || is_done {
                        break;
                    }
                    last_sent = Instant::now();
                }
            }
        };
        // If no thread can be had, the result says that it is incomplete.
        let _ = thread::Builder::new().spawn(work);
    }
    drop(sender);
    let mut found = Vec::with_capacity(requests.len());
    while let Ok(mut facts) = receiver.recv_timeout(LONGEST_SILENCE) {
        found.append(&mut facts);
        if Instant::now() > deadline {
            break;
        }
    }
    found
}
