//! A pool of threads for filesystem calls. A thread that hangs is abandoned.
//!
//! On a network filesystem each call is a round trip, so they are overlapped. And one may never return, so
//! the caller learns when a call has been silent for too long.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use super::lock;
use super::stalls::{self, GRACE, Suspect, is_unresponsive};

/// A filesystem that answers nothing for this long has stopped.
pub(crate) const PATIENCE: Duration = Duration::from_secs(8);
/// How many calls wait at once. The server is shared.
const MAX_AT_ONCE: usize = 32;
/// How many threads there may be, with those that hang.
const MAX_THREADS: usize = 64;
/// A call that takes this long was waiting for a server, so one more thread will help.
const SLOW: Duration = Duration::from_millis(1);
const REVIEW_INTERVAL: Duration = Duration::from_millis(20);
const STACK_BYTES: usize = 1 << 20;

pub(crate) enum Reply<T> {
    Done(usize, T),
    /// It makes no progress, or its folder makes none. `Done` follows if the server comes back.
    Stalled(usize),
    /// A call from [`IoPool::interrupter`].
    Interrupted,
}

struct Call<T> {
    id: usize,
    path: PathBuf,
    work: Box<dyn FnOnce() -> T + Send>,
}

/// What a thread is busy with.
struct Running {
    id: usize,
    path: PathBuf,
    progressed: Instant,
    suspect: Option<Arc<Suspect>>,
    is_stalled: bool,
}

type Slot = Arc<Mutex<Option<Running>>>;

thread_local! {
    static OWN_SLOT: RefCell<Option<Slot>> = const { RefCell::new(None) };
}

/// Says that the call on this thread, if there is one, has got further. Slow work is then never given up.
pub(crate) fn note_progress() {
    OWN_SLOT.with_borrow(|slot| {
        if let Some(slot) = slot
            && let Some(running) = &mut *lock(slot)
        {
            running.progressed = Instant::now();
            running.suspect = None;
        }
    });
}

/// Does `work` on `path`. `None` if its filesystem makes no progress, or is known to hang.
pub(crate) fn in_time<T: Send + 'static>(path: &Path, work: impl FnOnce(&Path) -> T + Send + 'static) -> Option<T> {
    within(PATIENCE, path, work)
}

/// The same as [`in_time`], but gives up after `patience` with no progress.
pub(crate) fn within<T: Send + 'static>(
    patience: Duration,
    path: &Path,
    work: impl FnOnce(&Path) -> T + Send + 'static,
) -> Option<T> {
    let mut pool = IoPool::new(patience);
    let own = path.to_owned();
    pool.start(0, path, move || work(&own));
    loop {
        match pool.next(patience) {
            Some(Reply::Done(_, result)) => return Some(result),
            Some(Reply::Stalled(_)) => return None,
            Some(Reply::Interrupted) | None => {}
        }
    }
}

struct Queue<T> {
    /// `None` once nobody wants the replies.
    calls: Mutex<Option<VecDeque<Call<T>>>>,
    filled: Condvar,
}

impl<T> Queue<T> {
    fn pop(&self) -> Option<Call<T>> {
        let is_empty = |calls: &mut Option<VecDeque<_>>| calls.as_ref().is_some_and(VecDeque::is_empty);
        let calls = self.filled.wait_while(lock(&self.calls), is_empty);
        calls.unwrap_or_else(PoisonError::into_inner).as_mut()?.pop_front()
    }

    fn push(&self, call: Call<T>) {
        if let Some(calls) = &mut *lock(&self.calls) {
            calls.push_back(call);
        }
        self.filled.notify_one();
    }

    fn take_all(&self) -> VecDeque<Call<T>> {
        lock(&self.calls).as_mut().map(std::mem::take).unwrap_or_default()
    }

    fn len(&self) -> usize {
        lock(&self.calls).as_ref().map_or(0, VecDeque::len)
    }
}

struct Message<T> {
    reply: Reply<T>,
    was_slow: bool,
}

pub(crate) struct IoPool<T> {
    patience: Duration,
    queue: Arc<Queue<T>>,
    /// One for each thread. They are started as they prove useful, so a local disk gets few.
    slots: Vec<Slot>,
    stalled_threads: usize,
    /// Calls that were not started, since their folder does not answer.
    set_aside: Vec<Call<T>>,
    sender: Sender<Message<T>>,
    messages: Receiver<Message<T>>,
    unanswered: usize,
    next_review: Instant,
}

impl<T: Send + 'static> IoPool<T> {
    /// A call stalls after `patience` with no progress.
    pub fn new(patience: Duration) -> Self {
        let (sender, messages) = mpsc::channel();
        Self {
            patience,
            queue: Arc::new(Queue { calls: Mutex::new(Some(VecDeque::new())), filled: Condvar::new() }),
            slots: Vec::new(),
            stalled_threads: 0,
            set_aside: Vec::new(),
            sender,
            messages,
            unanswered: 0,
            next_review: Instant::now(),
        }
    }

    /// Starts `work`, which uses the filesystem at `path`. Its replies carry `id`.
    pub fn start(&mut self, id: usize, path: &Path, work: impl FnOnce() -> T + Send + 'static) {
        self.unanswered += 1;
        if self.unanswered == 1 {
            self.next_review = Instant::now() + REVIEW_INTERVAL;
        }
        self.enqueue(Call { id, path: path.into(), work: Box::new(work) });
        if self.slots.is_empty() {
            self.add_thread();
        }
        if self.slots.is_empty() {
            // Under a tight process limit it is done here, with no time limit.
            for call in self.queue.take_all() {
                self.send(Reply::Done(call.id, (call.work)()));
            }
        }
    }

    /// Waits up to `timeout` for the next reply.
    pub fn next(&mut self, timeout: Duration) -> Option<Reply<T>> {
        let started = Instant::now();
        loop {
            let mut wait = timeout.saturating_sub(started.elapsed());
            if self.unanswered > 0 {
                if Instant::now() >= self.next_review {
                    self.review();
                }
                wait = wait.min(self.next_review.saturating_duration_since(Instant::now()));
            }
            if let Ok(Message { reply, was_slow }) = self.messages.recv_timeout(wait) {
                self.unanswered -= usize::from(matches!(reply, Reply::Done(..)));
                if was_slow && self.queue.len() > 0 {
                    self.add_thread();
                }
                return Some(reply);
            }
            if started.elapsed() >= timeout {
                return None;
            }
        }
    }

    /// A function with which another thread can end a wait in [`next`](Self::next).
    pub fn interrupter(&self) -> impl Fn() + Send + use<T> {
        let sender = self.sender.clone();
        move || drop(sender.send(Message { reply: Reply::Interrupted, was_slow: false }))
    }

    fn send(&self, reply: Reply<T>) {
        // We hold the receiver, so this can't fail.
        let _ = self.sender.send(Message { reply, was_slow: false });
    }

    fn cannot_start(&self, call: &Call<T>) -> bool {
        self.stalled_threads >= MAX_THREADS || is_unresponsive(&call.path)
    }

    fn enqueue(&mut self, call: Call<T>) {
        if self.cannot_start(&call) {
            self.send(Reply::Stalled(call.id));
            self.set_aside.push(call);
        } else {
            self.queue.push(call);
        }
    }

    /// Finds the calls that have stalled, and the ones that can be started again.
    fn review(&mut self) {
        let (mut stalled, mut waiting) = (0, 0);
        for slot in &self.slots {
            let mut slot = lock(slot);
            let Some(running) = &mut *slot else { continue };
            let silence = running.progressed.elapsed();
            if running.suspect.is_none() && silence + GRACE >= self.patience {
                running.suspect = Some(stalls::suspect(&running.path));
            }
            if !running.is_stalled && silence >= GRACE && is_unresponsive(&running.path) {
                running.is_stalled = true;
                self.send(Reply::Stalled(running.id));
            }
            stalled += usize::from(running.is_stalled);
            waiting += usize::from(silence >= REVIEW_INTERVAL);
        }
        self.stalled_threads = stalled;
        if stalled > 0 {
            for call in self.queue.take_all() {
                self.enqueue(call);
            }
        }
        for call in std::mem::take(&mut self.set_aside) {
            if self.cannot_start(&call) {
                self.set_aside.push(call);
            } else {
                self.queue.push(call);
            }
        }
        for _ in 0..waiting.min(self.queue.len()) {
            self.add_thread();
        }
        // An outage can last for hours.
        let is_all_stalled = stalled + self.set_aside.len() >= self.unanswered;
        self.next_review = Instant::now() + if is_all_stalled { GRACE } else { REVIEW_INTERVAL };
    }

    fn add_thread(&mut self) {
        if self.slots.len() >= MAX_THREADS.min(MAX_AT_ONCE + self.stalled_threads) {
            return;
        }
        let slot = Slot::default();
        let (own_slot, queue, sender) = (slot.clone(), self.queue.clone(), self.sender.clone());
        if thread::Builder::new().stack_size(STACK_BYTES).spawn(move || serve(&own_slot, &queue, &sender)).is_ok() {
            self.slots.push(slot);
        }
    }
}

fn serve<T>(slot: &Slot, queue: &Queue<T>, sender: &Sender<Message<T>>) {
    OWN_SLOT.set(Some(slot.clone()));
    while let Some(Call { id, path, work }) = queue.pop() {
        let started = Instant::now();
        *lock(slot) = Some(Running { id, path, progressed: started, suspect: None, is_stalled: false });
        let reply = Reply::Done(id, work());
        // Cleared first, so that `Stalled` never follows `Done`.
        *lock(slot) = None;
        let _ = sender.send(Message { reply, was_slow: started.elapsed() >= SLOW });
    }
}

impl<T> Drop for IoPool<T> {
    fn drop(&mut self) {
        *lock(&self.queue.calls) = None;
        self.queue.filled.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PATIENCE: Duration = Duration::from_millis(1200);
    /// Only a failing test waits this long.
    const LONG: Duration = Duration::from_secs(60);

    #[test]
    fn a_silent_call_stalls_with_those_under_it_and_all_go_on_when_it_returns() {
        let folder = tempfile::tempdir().unwrap();
        let (dead, alive) = (folder.path().join("dead"), folder.path().join("alive"));
        let (come_back, server) = mpsc::channel();
        let mut pool = IoPool::new(PATIENCE);
        pool.start(0, &dead, move || server.recv().unwrap());
        assert!(matches!(pool.next(LONG), Some(Reply::Stalled(0))));

        pool.start(1, &dead.join("a.log"), || "under it");
        assert!(matches!(pool.next(LONG), Some(Reply::Stalled(1))));
        pool.start(2, &alive, || "beside it");
        assert!(matches!(pool.next(LONG), Some(Reply::Done(2, "beside it"))));

        come_back.send("back").unwrap();
        assert!(matches!(pool.next(LONG), Some(Reply::Done(0, "back"))));
        assert!(matches!(pool.next(LONG), Some(Reply::Done(1, "under it"))));
        assert!(!is_unresponsive(&dead));
    }

    #[test]
    fn slow_work_that_makes_progress_never_stalls() {
        let folder = tempfile::tempdir().unwrap();
        let mut pool = IoPool::new(2 * GRACE);
        pool.start(0, folder.path(), || {
            for _ in 0..30 {
                thread::sleep(Duration::from_millis(100));
                note_progress();
            }
        });
        assert!(matches!(pool.next(LONG), Some(Reply::Done(0, ()))));
    }

    #[test]
    fn calls_that_wait_are_overlapped() {
        let folder = tempfile::tempdir().unwrap();
        let all_begun = Arc::new(std::sync::Barrier::new(MAX_AT_ONCE));
        let mut pool = IoPool::new(LONG);
        for id in 0..MAX_AT_ONCE {
            let all_begun = all_begun.clone();
            pool.start(id, folder.path(), move || all_begun.wait());
        }
        for _ in 0..MAX_AT_ONCE {
            assert!(matches!(pool.next(LONG), Some(Reply::Done(..))));
        }
    }
}
