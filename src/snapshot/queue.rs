//! What the schedd said.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use crate::job::{JobAd, Origin, State};
use crate::os::command::Failure;
use crate::schedd::Mismatch;

#[derive(Clone, Debug, Default)]
pub(crate) struct QueueFacts {
    pub jobs: Vec<QueuedJob>,
    /// Each schedd that could not be asked, with `None` for the default one.
    pub failures: Vec<(Option<String>, Failure)>,
    /// When the last question was put.
    pub asked_at: Option<i64>,
    /// A question has been put, and its answer is still to come.
    pub is_question_open: bool,
    /// Whether a command with no `-name` goes to another host, so that even a schedd on this one must be named.
    pub is_default_elsewhere: bool,
}

/// A job of the queue or of its history.
#[derive(Clone, Debug)]
pub(crate) struct QueuedJob {
    pub ad: JobAd,
    /// Whether the schedd was asked for every attribute.
    pub is_whole_ad: bool,
    /// The schedd that was asked, by the name that the log gives it.
    pub asked_of: Option<String>,
    pub asked_at: i64,
    /// The logs that it names, among those that were read.
    pub sources: Vec<u32>,
    /// Its last change of state in the log, as of the question. The log may have said more since.
    pub logged_at: Option<Origin>,
    /// Why no slot can run it, if it is idle and the pool was asked.
    pub mismatch: Option<Arc<Mismatch>>,
}

impl QueuedJob {
    /// A change of state may take this long to show in a log.
    pub const LAG_SECONDS: i64 = 10;

    /// Whether it ended some time ago, and is kept in the queue because its log can't be written.
    pub fn cannot_log_its_end(&self) -> bool {
        // Release 23 has no time of completion yet. The job ended no earlier than it started.
        let ended = self.ad.completed.or(self.ad.since);
        self.ad.is_ending && ended.is_none_or(|time| self.asked_at - time >= Self::LAG_SECONDS)
    }

    pub fn with_no_log(ad: JobAd) -> Self {
        Self {
            ad,
            is_whole_ad: false,
            asked_of: None,
            asked_at: 0,
            sources: Vec::new(),
            logged_at: None,
            mismatch: None,
        }
    }
}

impl QueueFacts {
    /// Takes an answer that only adds detail to what the files say. So if it failed, nothing is in doubt.
    pub fn add_details(&mut self, mut answer: Self) {
        self.jobs.append(&mut answer.jobs);
        self.asked_at = answer.asked_at;
    }

    /// Takes a newer answer. That one is only about jobs which were unfinished, so the others are kept.
    pub fn update(&mut self, mut newer: Self) {
        let answered: FxHashSet<_> = newer.jobs.iter().map(|job| (job.ad.schedd.clone(), job.ad.id)).collect();
        self.jobs.retain(|job| !answered.contains(&(job.ad.schedd.clone(), job.ad.id)));
        for job in &mut self.jobs {
            // It is in neither the queue nor the recent history now.
            if !job.ad.has_ended() && newer.failures.is_empty() {
                job.ad.state = State::Unknown;
            }
        }
        self.jobs.append(&mut newer.jobs);
        self.is_default_elsewhere = newer.is_default_elsewhere;
        self.asked_at = newer.asked_at;
        (self.failures, self.is_question_open) = (newer.failures, false);
    }
}
