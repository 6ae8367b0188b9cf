//! Runs many filesystem calls side by side, each with a time limit, and gives their results in order.

use std::collections::VecDeque;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use super::pool::{IoPool, Reply};

/// How many calls are started and not yet answered.
const MAX_RUNNING: usize = 48;
/// How far ahead calls are started out of order.
const WINDOW: usize = 4096;
/// Past this many bytes of results that wait for their turn, calls are started in order.
const MAX_WAITING_BYTES: usize = 8 << 20;
/// How often a wait checks the stop flag.
pub(crate) const STOP_CHECK: Duration = Duration::from_millis(20);

/// Why a call has no result.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum NoResult {
    Stalled,
    Stopped,
}

/// The path that a call uses, and the call.
type Call<T> = (PathBuf, Box<dyn FnOnce() -> T + Send>);

enum Slot<T> {
    NotStarted(Call<T>),
    Running,
    Done(Result<T, NoResult>),
}

pub(crate) struct InOrder<'a, T> {
    /// The calls that have no slot yet.
    calls: Box<dyn Iterator<Item = Call<T>> + Send + 'a>,
    /// The slots of the calls from number `first` on.
    slots: VecDeque<Slot<T>>,
    first: usize,
    start_order: VecDeque<usize>,
    pool: IoPool<T>,
    running: usize,
    size_of: fn(&T) -> usize,
    waiting_bytes: usize,
    stop: Arc<AtomicBool>,
}

/// Each call comes with the path that it uses, and stalls after `patience` with no progress.
pub(crate) fn in_order<'a, T: Send + 'static>(
    patience: Duration,
    calls: impl Iterator<Item = (PathBuf, impl FnOnce() -> T + Send + 'static)> + Send + 'a,
) -> InOrder<'a, T> {
    InOrder {
        calls: Box::new(calls.map(|(path, call)| -> Call<T> { (path, Box::new(call)) })),
        slots: VecDeque::new(),
        first: 0,
        start_order: VecDeque::new(),
        pool: IoPool::new(patience),
        running: 0,
        size_of: |_| 0,
        waiting_bytes: 0,
        stop: Arc::default(),
    }
}

impl<T: Send + 'static> InOrder<'_, T> {
    /// Says how many bytes a result holds, which bounds the memory of those that wait for their turn.
    pub fn sized_by(self, size_of: fn(&T) -> usize) -> Self {
        Self { size_of, ..self }
    }

    /// Once `stop` is set, every call that is left gives [`NoResult::Stopped`].
    pub fn stopped_by(self, stop: Arc<AtomicBool>) -> Self {
        Self { stop, ..self }
    }

    fn extend_window(&mut self) {
        let start = self.first + self.slots.len();
        self.slots.extend(self.calls.by_ref().take(WINDOW).map(Slot::NotStarted));
        self.start_order.extend(spread(start..self.first + self.slots.len()));
    }

    fn slot(&mut self, number: usize) -> Option<&mut Slot<T>> {
        self.slots.get_mut(number.checked_sub(self.first)?)
    }

    fn start_more(&mut self) {
        while self.running < MAX_RUNNING && self.waiting_bytes < MAX_WAITING_BYTES {
            if self.start_order.is_empty() && self.slots.len() < WINDOW {
                self.extend_window();
            }
            let Some(number) = self.start_order.pop_front() else { break };
            self.start(number);
        }
        if self.waiting_bytes >= MAX_WAITING_BYTES {
            for number in self.first..self.first + MAX_RUNNING / 2 {
                self.start(number);
            }
        }
    }

    fn start(&mut self, number: usize) {
        let Some(slot @ Slot::NotStarted(_)) = self.slot(number) else { return };
        if let Slot::NotStarted((path, call)) = std::mem::replace(slot, Slot::Running) {
            self.running += 1;
            self.pool.start(number, &path, call);
        }
    }

    fn wait_for_a_reply(&mut self) {
        let (number, result) = match self.pool.next(STOP_CHECK) {
            Some(Reply::Done(number, result)) => (number, Ok(result)),
            Some(Reply::Stalled(number)) => (number, Err(NoResult::Stalled)),
            Some(Reply::Interrupted) | None => return,
        };
        let size = result.as_ref().map_or(0, self.size_of);
        // A call that stalled may still answer, too late.
        if let Some(slot @ Slot::Running) = self.slot(number) {
            *slot = Slot::Done(result);
            self.running -= 1;
            self.waiting_bytes += size;
        }
    }
}

impl<T: Send + 'static> Iterator for InOrder<'_, T> {
    type Item = Result<T, NoResult>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.slots.is_empty() {
            self.extend_window();
        }
        while !self.stop.load(Ordering::Relaxed) {
            self.start_more();
            if matches!(self.slots.front()?, Slot::Done(_)) {
                break;
            }
            self.wait_for_a_reply();
        }
        self.first += 1;
        let Slot::Done(result) = self.slots.pop_front()? else { return Some(Err(NoResult::Stopped)) };
        self.waiting_bytes -= result.as_ref().map_or(0, self.size_of);
        Some(result)
    }
}

/// Each number of `range`, in an order that keeps neighbours apart. Neighbours share a folder, and FUSE looks up
/// the names of one folder one at a time.
fn spread(range: Range<usize>) -> impl Iterator<Item = usize> {
    const LANES: usize = 32;
    let stride = range.len().div_ceil(LANES);
    let end = range.end;
    range.take(stride).flat_map(move |first| (first..end).step_by(stride))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::os::PATIENCE;

    fn numbers(count: usize) -> InOrder<'static, usize> {
        in_order(PATIENCE, (0..count).map(|number| (PathBuf::from("/"), move || number)))
    }

    #[test]
    fn every_result_comes_once_and_in_order_however_large_they_are() {
        for count in [0, 1, 33, 2 * WINDOW + 5] {
            assert!(numbers(count).eq((0..count).map(Ok)));
            assert!(numbers(count).sized_by(|_| 1 << 20).eq((0..count).map(Ok)));
        }
    }

    #[test]
    fn each_call_that_is_left_is_stopped() {
        let results = numbers(WINDOW + 1).stopped_by(Arc::new(true.into()));
        assert!(results.eq([Err(NoResult::Stopped); WINDOW + 1]));
    }
}
