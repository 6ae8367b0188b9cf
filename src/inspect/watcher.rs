//! An inspection that is kept up to date.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::look::Sights;
use super::queue::Answers;
use super::{AskQueue, Inspection, Options, owned, steps};
use crate::htmap;
use crate::os::TimedTask;
use crate::source::{Follower, News};

const QUEUE_INTERVAL: Duration = Duration::from_secs(60);
/// How often the disks are looked at while the logs change, and while they don't.
const LOOK_INTERVALS: [Duration; 2] = [Duration::from_secs(3), Duration::from_secs(15)];
const TASK_CHECK: Duration = Duration::from_millis(50);

/// Follows logs and folders as they grow. Each update costs only the new bytes.
pub struct Watcher {
    follower: Follower,
    inspection: Inspection,
    queue: Option<TimedTask<Answers>>,
    look: Option<TimedTask<Sights>>,
    asked: Option<Instant>,
    looked: Option<Instant>,
    has_changed: bool,
}

impl Watcher {
    /// Nothing is read until the first [`poll`](Self::poll). A log need not exist yet.
    pub fn new(paths: &[impl AsRef<Path>], ask: AskQueue) -> Self {
        Self::with(&owned(paths), Options { ask, ..Options::default() })
    }

    pub(crate) fn with(paths: &[PathBuf], options: Options) -> Self {
        let (follower, inspection) =
            (Follower::new(paths, htmap::logs), Inspection { options, ..Inspection::default() });
        Self { follower, inspection, queue: None, look: None, asked: None, looked: None, has_changed: false }
    }

    /// Waits up to `timeout` for news, and says whether the inspection may have changed.
    ///
    /// The schedd is asked in the background, at most once a minute.
    pub fn poll(&mut self, timeout: Duration) -> bool {
        let timeout = if self.queue.is_some() || self.look.is_some() { timeout.min(TASK_CHECK) } else { timeout };
        let inspection = &mut self.inspection;
        let has_news = self.follower.poll(timeout, &mut |news| match news {
            News::Log(input) => inspection.add_log(input),
            News::Rewritten => {}
            News::Piece(piece) => {
                inspection.absorb(piece, steps(piece, inspection.options.depth()));
                inspection.forget_if_gone(piece.input);
            }
        });
        if has_news {
            inspection.folder_errors.clone_from(&self.follower.errors);
            inspection.stopped_early = self.follower.stopped_early;
            inspection.plain_findings.take();
            self.has_changed = true;
        }
        self.run_tasks() || has_news
    }

    /// The jobs and findings as of the last poll.
    pub fn inspection(&self) -> &Inspection {
        &self.inspection
    }

    pub(crate) fn is_exhausted(&self) -> bool {
        self.follower.is_exhausted() && self.queue.is_none()
    }

    /// Looks at the disks now, for a last report.
    pub(crate) fn finish(mut self) -> Inspection {
        self.inspection.sights = self.inspection.wishes().fulfil();
        self.inspection
    }

    fn run_tasks(&mut self) -> bool {
        let answers = self.queue.as_ref().and_then(|task| task.wait(Duration::ZERO));
        let sights = self.look.as_ref().and_then(|task| task.wait(Duration::ZERO));
        let has_news = answers.is_some() || sights.is_some();
        if let Some(answers) = answers {
            self.inspection.hear(answers);
            (self.queue, self.looked) = (None, None);
        }
        if let Some(sights) = sights {
            (self.inspection.sights, self.look) = (sights, None);
        }
        let interval = LOOK_INTERVALS[usize::from(!self.has_changed)];
        if self.look.is_none() && self.looked.is_none_or(|looked| looked.elapsed() >= interval) {
            // Some findings come with time alone, such as a log that stays cut.
            if !self.has_changed {
                self.inspection.plain_findings.take();
            }
            let wishes = self.inspection.wishes();
            (self.look, self.looked, self.has_changed) =
                (Some(TimedTask::start(|| wishes.fulfil())), Some(Instant::now()), false);
            if self.queue.is_none() && self.asked.is_none_or(|asked| asked.elapsed() >= QUEUE_INTERVAL) {
                self.queue = self.inspection.inquiry().map(|inquiry| TimedTask::start(|| inquiry.make()));
                self.asked = self.queue.as_ref().map(|_| Instant::now()).or(self.asked);
            }
        }
        has_news
    }
}

impl Inspection {
    /// A named path that turns out to be a folder is no log, and a map that was removed lacks none.
    fn forget_if_gone(&mut self, index: usize) {
        let log = &mut self.logs[index];
        if log.problem().is_none() {
            return;
        }
        let maps = self.maps.len();
        self.maps.retain(|(map, _)| map.source != log.source || map.folder.exists());
        if self.maps.len() < maps
            || log.path.is_dir()
            || self.options.awaited_folder.as_ref() == Some(&log.path)
            || !log.named
        {
            log.ending = None;
        }
    }
}
