//! Long work that lets other Python threads run, and stops on Ctrl-C.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{panic, thread};

use pyo3::prelude::*;

const SIGNAL_CHECK: Duration = Duration::from_millis(50);
/// How long stopped work is given to clean up, such as to remove the doctor's probe job. It goes on after that.
const CLEANUP_TIME: Duration = Duration::from_secs(1);

/// Does `work` on a thread of its own, since Python runs signal handlers only on this one. If a handler raises,
/// the flag that `work` was given is set.
pub(super) fn until_interrupted<T: Send + 'static>(
    py: Python<'_>,
    work: impl FnOnce(Arc<AtomicBool>) -> T + Send + 'static,
) -> PyResult<T> {
    let stop = Arc::new(AtomicBool::new(false));
    // Nothing is sent: the channel closes when the work has ended.
    let (sender, mut ended) = mpsc::channel::<()>();
    let flag = stop.clone();
    let worker = thread::Builder::new().spawn(move || {
        let _sender = sender;
        work(flag)
    })?;
    let mut goes_on_after = |time| {
        let ended = &mut ended;
        py.detach(move || ended.recv_timeout(time) == Err(RecvTimeoutError::Timeout))
    };
    while goes_on_after(SIGNAL_CHECK) {
        if let Err(raised) = py.check_signals() {
            stop.store(true, Ordering::Relaxed);
            goes_on_after(CLEANUP_TIME);
            return Err(raised);
        }
    }
    Ok(worker.join().unwrap_or_else(|cause| panic::resume_unwind(cause)))
}
