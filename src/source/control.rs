//! What the caller of a read can do meanwhile: see how far it has got, and stop it.

use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use super::error::Problem;
use crate::os::{Answer, Requests};

/// How long a filesystem may be silent before a read gives up on it.
pub(super) const PATIENCE: Duration = Duration::from_secs(8);
/// The same before a follower says that it can't see. It gives nothing up, so this can be short.
pub(super) const BRIEF_PATIENCE: Duration = Duration::from_secs(3);
const STOP_CHECK: Duration = Duration::from_millis(20);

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
        *self.stage.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn enter(&self, stage: Stage) {
        *self.stage.lock().unwrap_or_else(PoisonError::into_inner) = stage;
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

    /// The next answer, unless the read is stopped first.
    pub(super) fn next_answer<T: Send + 'static>(&self, requests: &mut Requests<T>) -> Option<Answer<T>> {
        while !self.is_stopped() {
            if let Some(answer) = requests.next(STOP_CHECK) {
                return Some(answer);
            }
        }
        None
    }

    pub(super) fn on_one<T: Send + 'static>(
        &self,
        patience: Duration,
        path: &Path,
        work: impl Fn(&Path) -> Result<T, Problem> + Clone + Send + 'static,
    ) -> Result<T, Problem> {
        self.on_each(patience, &[path], work).pop().unwrap_or(Err(Problem::Stopped))
    }

    /// Does `work` on each path, side by side, and gives the results in order.
    pub(super) fn on_each<T: Send + 'static>(
        &self,
        patience: Duration,
        paths: &[impl AsRef<Path>],
        work: impl Fn(&Path) -> Result<T, Problem> + Clone + Send + 'static,
    ) -> Vec<Result<T, Problem>> {
        let mut requests = Requests::new(patience);
        for index in spread(0..paths.len()) {
            let (path, work) = (paths[index].as_ref().to_path_buf(), work.clone());
            requests.start(index, paths[index].as_ref(), move || work(&path));
        }
        let mut results: Vec<Option<Result<T, Problem>>> = paths.iter().map(|_| None).collect();
        let mut missing = paths.len();
        while missing > 0 {
            let (index, result) = match self.next_answer(&mut requests) {
                Some(Answer::Done(index, result)) => (index, result),
                Some(Answer::Stalled(index)) => (index, Err(Problem::Unresponsive)),
                Some(Answer::Interrupted) => continue,
                None => break,
            };
            missing -= usize::from(results[index].replace(result).is_none());
        }
        results.into_iter().map(|result| result.unwrap_or(Err(Problem::Stopped))).collect()
    }
}

/// Each index of `range`, in an order that keeps neighbours apart. Neighbours share a folder, and FUSE looks up
/// the names of one folder one at a time.
pub(super) fn spread(range: std::ops::Range<usize>) -> impl Iterator<Item = usize> {
    const LANES: usize = 32;
    let (stride, end) = (range.len().div_ceil(LANES), range.end);
    range.take(stride).flat_map(move |first| (first..end).step_by(stride))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spreading_keeps_every_index_once() {
        for end in [5, 6, 36, 37, 38, 1000] {
            let mut indexes: Vec<usize> = spread(5..end).collect();
            indexes.sort_unstable();
            assert!(indexes.into_iter().eq(5..end));
        }
    }
}
