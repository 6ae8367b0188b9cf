//! Reads the end of running jobs' output.

use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;

use crate::job::{Job, JobKey};
use crate::model::Model;
use crate::os;
use crate::schedd::{self, is_addressable};
use crate::snapshot::Peek;
use crate::stderr::{Stderr, read_stderr};

/// It owns its data, so that a live view can run it in the background.
pub(crate) struct PeekRequests {
    jobs: Vec<PeekRequest>,
    asks_the_host: bool,
}

struct PeekRequest {
    key: JobKey,
    log: Option<PathBuf>,
    streams: [Option<PathBuf>; 2],
    /// When its present run began. An older file is that of an earlier run.
    started: i64,
}

impl PeekRequests {
    pub fn of(model: &Model, jobs: &[&Job], asks_the_host: bool) -> Self {
        let snapshot = model.snapshot();
        let request = |job: &&Job| {
            let facts = snapshot.job_files.of(job);
            let stderr = facts.and_then(|facts| Some(facts.stderr_file()?.path.clone()));
            PeekRequest {
                key: job.key(),
                log: snapshot.log_of(job).filter(|log| !log.is_stdin()).map(|log| log.path.clone()),
                streams: [facts.and_then(|facts| facts.launch.stdout.clone()), stderr],
                started: snapshot.now - i64::from(job.attempt_seconds),
            }
        };
        Self { jobs: jobs.iter().map(request).collect(), asks_the_host }
    }

    pub fn run(self) -> FxHashMap<JobKey, Peek> {
        self.jobs.into_iter().map(|job| (job.key.clone(), job.peek(self.asks_the_host))).collect()
    }
}

impl PeekRequest {
    fn peek(&self, asks_the_host: bool) -> Peek {
        let [stdout, stderr] = self.streams.each_ref().map(|path| self.end_of(path.as_deref()).unwrap_or_default());
        if !stdout.is_empty() || !stderr.is_empty() {
            return Peek::Seen { stdout, stderr };
        }
        if !asks_the_host {
            return Peek::NotAsked;
        }
        let schedd = self.key.schedd.as_deref().filter(|name| is_addressable(name));
        match schedd::tail(schedd, self.key.id, self.log.as_deref().and_then(Path::file_name)) {
            Ok(texts) => {
                let [stdout, stderr] = texts.map(|text| Stderr::of(&text, false).end);
                Peek::Seen { stdout, stderr }
            }
            Err(why) => Peek::Failed(why),
        }
    }

    /// `None` unless the job writes it as it runs, on a shared disk or with `stream_output`.
    fn end_of(&self, path: Option<&Path>) -> Option<String> {
        /// A job may print a line before its start is logged.
        const LOG_DELAY_SECONDS: i64 = 2;
        let file = os::in_time(path?, |path| read_stderr(path).ok())??;
        (file.written? >= self.started - LOG_DELAY_SECONDS).then_some(file.end)
    }
}
