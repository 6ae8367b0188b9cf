//! Reads the files beside a log that tell what its jobs ran, and why they failed.

mod lookup;
mod memo;
mod nodes;
mod paths;
mod requests;
mod submit_files;

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;

use self::lookup::{Lookup, Request};
use self::memo::Memo;
use self::submit_files::SubmitFiles;
use crate::event::JobId;
use crate::snapshot::{JobFacts, JobFiles, StderrFacts};

/// The threads mostly wait for a disk, so there are more than a small machine has cores.
const THREADS: usize = 8;
const MAX_BATCH: usize = 16;
/// Among many requests, waking the reader for each quick batch would cost more than the batch.
const SEND_INTERVAL: Duration = Duration::from_millis(2);
/// For a mount that hangs, and for one that is only slow.
const LONGEST_SILENCE: Duration = Duration::from_secs(5);
const TIME_LIMIT: Duration = Duration::from_secs(60);

/// A request's place, and its facts.
type Found = (usize, Option<Box<JobFacts>>);

pub(crate) struct FileRequests<'m> {
    jobs: Vec<Request>,
    /// Gives the jobs that may have overwritten the stderr of those. It takes a pass over all the jobs.
    other_writers: Box<dyn FnOnce() -> Vec<Request> + Send + 'm>,
    here: PathBuf,
    /// Folders in which the search for logs saw submit files.
    folders: Vec<PathBuf>,
}

impl FileRequests<'_> {
    /// The same with no need of the model, so that a live view can run it in the background.
    pub fn into_owned(self) -> FileRequests<'static> {
        let Self { jobs, other_writers, here, folders } = self;
        let writers = other_writers();
        FileRequests { jobs, other_writers: Box::new(|| writers), here, folders }
    }

    pub fn run(self) -> JobFiles {
        let requests = Arc::new(self.jobs);
        let submit_files = SubmitFiles::also_in(self.folders);
        let lookup = Arc::new(Lookup {
            here: self.here.clone(),
            submit_files,
            stderrs: Memo::default(),
            lone_logs: Memo::default(),
        });
        let deadline = Instant::now() + TIME_LIMIT;
        let mut found = look_up(&requests, &lookup, deadline);
        let mut is_incomplete = found.len() < requests.len();
        // The other jobs matter only if there is a file that they could have overwritten.
        if found.iter().flat_map(|(_, facts)| facts).any(|facts| facts.stderr_file().is_some()) {
            let writers = Arc::new((self.other_writers)());
            let of_writers = look_up(&writers, &lookup, deadline);
            found.extend(of_writers.into_iter().map(|(index, facts)| (requests.len() + index, facts)));
            let all: Vec<&Request> = requests.iter().chain(&*writers).collect();
            is_incomplete = found.len() < all.len();
            give_each_stderr_to_one_job(&all, &mut found);
        }
        let wanted = found.into_iter().filter(|&(index, _)| index < requests.len());
        let jobs = wanted.map(|(index, facts)| (requests[index].key.clone(), facts)).collect();
        JobFiles { jobs, is_incomplete, here: self.here, ..JobFiles::default() }
    }
}

/// A thread that hangs is left behind.
fn look_up(requests: &Arc<Vec<Request>>, lookup: &Arc<Lookup>, deadline: Instant) -> Vec<Found> {
    let (next, end) = (Arc::new(AtomicUsize::new(0)), requests.len());
    let batch = (requests.len() / (THREADS * 4)).clamp(1, MAX_BATCH);
    let (sender, receiver) = mpsc::channel::<Vec<Found>>();
    for _ in 0..THREADS.min(requests.len()) {
        let (requests, lookup, next, sender) = (requests.clone(), lookup.clone(), next.clone(), sender.clone());
        let work = move || {
            let (mut facts, mut last_sent) = (Vec::new(), Instant::now());
            loop {
                let start = next.fetch_add(batch, Ordering::Relaxed);
                let places = start..end.min(start + batch);
                let is_done = places.is_empty();
                facts.extend(places.map(|index| (index, lookup.facts(&requests[index]))));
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

/// A file that several jobs name holds what the last of them wrote.
fn give_each_stderr_to_one_job(requests: &[&Request], found: &mut [Found]) {
    let mut last_writers = FxHashMap::<&Path, (i64, JobId)>::default();
    let writer = |index: usize| Some((requests[index].wrote_at?, requests[index].key.id));
    for (index, facts) in found.iter() {
        if let Some((file, writer)) = facts.as_deref().and_then(JobFacts::stderr_file).zip(writer(*index)) {
            let last = last_writers.entry(&file.path).or_insert(writer);
            *last = writer.max(*last);
        }
    }
    let overwritten_by = |(index, facts): &Found| {
        let last = *last_writers.get(facts.as_ref()?.stderr_file()?.path.as_path())?;
        (Some(last) != writer(*index) && writer(*index).is_some()).then_some(last.1)
    };
    let later_jobs: Vec<Option<JobId>> = found.iter().map(overwritten_by).collect();
    for ((_, facts), later) in found.iter_mut().zip(later_jobs) {
        if let Some(facts) = facts
            && let (StderrFacts::File(file), Some(by)) = (&facts.stderr, later)
        {
            facts.stderr = match file.is_guess {
                true => StderrFacts::Unknown,
                false => StderrFacts::Overwritten { path: file.path.clone(), by },
            };
        }
    }
}
