//! What the caller of a read can do meanwhile: see how far it has got, and stop it.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::error::Problem;
use crate::os::{self, InOrder, IoPool, Reply, STOP_CHECK, lock};

/// How long a filesystem may be silent before a follower reports it. It tries again later, so this can be short.
pub(super) const BRIEF_PATIENCE: Duration = Duration::from_secs(3);

#[derive(Clone, Copy, Debug, Default)]
pub(crate) enum Stage {
    #[default]
    Searching,
    Reading,
    Read,
}

/// Clones share the flag and the counts.
#[derive(Clone, Debug, Default)]
pub(crate) struct Control {
    stop: Arc<AtomicBool>,
    stage: Arc<Mutex<Stage>>,
    files_seen: Arc<AtomicU64>,
    bytes_read: Arc<AtomicU64>,
}

impl Control {
    /// Once `flag` is set, every log that is not yet read to its end gets [`Problem::Stopped`].
    pub fn stopped_by(flag: Arc<AtomicBool>) -> Self {
        Self { stop: flag, ..Self::default() }
    }

    pub fn is_stopped(&self) -> bool {
        self.stop.load(Ordering::Relaxed)
    }

    pub fn stage(&self) -> Stage {
        *lock(&self.stage)
    }

    pub(super) fn enter(&self, stage: Stage) {
        *lock(&self.stage) = stage;
    }

    pub fn files_seen(&self) -> u64 {
        self.files_seen.load(Ordering::Relaxed)
    }

    pub fn bytes_read(&self) -> u64 {
        self.bytes_read.load(Ordering::Relaxed)
    }

    pub(super) fn count_files(&self, files: usize) {
        self.files_seen.fetch_add(files as u64, Ordering::Relaxed);
    }

    pub(super) fn count_bytes(&self, bytes: usize) {
        self.bytes_read.fetch_add(bytes as u64, Ordering::Relaxed);
    }

    /// The pool's next reply, unless the read is stopped first.
    pub(super) fn next_reply<T: Send + 'static>(&self, pool: &mut IoPool<T>) -> Option<Reply<T>> {
        while !self.is_stopped() {
            if let Some(reply) = pool.next(STOP_CHECK) {
                return Some(reply);
            }
        }
        None
    }

    /// As [`os::in_order`], until the read is stopped.
    pub(super) fn in_order<'a, T: Send + 'static>(
        &self,
        patience: Duration,
        calls: impl Iterator<Item = (PathBuf, impl FnOnce() -> T + Send + 'static)> + Send + 'a,
    ) -> InOrder<'a, T> {
        os::in_order(patience, calls).stopped_by(self.stop.clone())
    }

    pub(super) fn on_one<T: Send + 'static>(
        &self,
        patience: Duration,
        path: &Path,
        work: impl FnOnce(&Path) -> Result<T, Problem> + Send + 'static,
    ) -> Result<T, Problem> {
        let own = path.to_owned();
        let call = (path.to_owned(), move || work(&own));
        self.in_order(patience, [call].into_iter()).next().ok_or(Problem::Stopped)??
    }

    /// Does `work` on each path, side by side, and gives the results in order.
    pub(super) fn on_each<T: Send + 'static>(
        &self,
        patience: Duration,
        paths: &[impl AsRef<Path> + Sync],
        work: impl Fn(&Path) -> Result<T, Problem> + Clone + Send + 'static,
    ) -> Vec<Result<T, Problem>> {
        let calls = paths.iter().map(move |path| {
            let path = path.as_ref().to_owned();
            let work = work.clone();
            (path.clone(), move || work(&path))
        });
        self.in_order(patience, calls).map(|result| result?).collect()
    }
}
