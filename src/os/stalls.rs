//! Which folders have stopped answering.
//!
//! A call into a dead mount can't be cancelled. For as long as one hangs it marks its path, so that no other
//! call waits there again. The mark goes when the call returns, which is how we learn that the server is back.

use std::fs;
use std::path::{self, Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::thread;
use std::time::{Duration, Instant};

/// How long a suspect has to answer.
pub(super) const GRACE: Duration = Duration::from_secs(1);

/// A call that may never return.
pub(super) struct Suspect {
    path: PathBuf,
    since: Instant,
}

/// One list for the process, since the threads that hang outlive whoever started them.
fn suspects() -> MutexGuard<'static, Vec<Weak<Suspect>>> {
    static SUSPECTS: Mutex<Vec<Weak<Suspect>>> = Mutex::new(Vec::new());
    let mut suspects = SUSPECTS.lock().unwrap_or_else(PoisonError::into_inner);
    suspects.retain(|suspect| suspect.strong_count() > 0);
    suspects
}

/// `path` from the root, with links unresolved. It touches no filesystem.
pub(crate) fn absolute(path: &Path) -> PathBuf {
    path::absolute(path).unwrap_or_else(|_| path.into())
}

/// Whether a call on `path`, or on a folder above it, is hanging now. It touches no filesystem.
pub(crate) fn is_unresponsive(path: &Path) -> bool {
    let suspects = suspects();
    if suspects.is_empty() {
        return false;
    }
    let path = absolute(path);
    let mut calls = suspects.iter().filter_map(Weak::upgrade);
    calls.any(|call| call.since.elapsed() >= GRACE && path.starts_with(&call.path))
}

/// Marks `path` for as long as the result is kept, and finds out how far up the trouble goes.
pub(super) fn suspect(path: &Path) -> Arc<Suspect> {
    let path = absolute(path);
    let suspect = Arc::new(Suspect { path, since: Instant::now() });
    suspects().push(Arc::downgrade(&suspect));
    for folder in suspect.path.ancestors().skip(1) {
        probe(folder);
    }
    suspect
}

fn probe(folder: &Path) {
    let mut suspects = suspects();
    if suspects.iter().filter_map(Weak::upgrade).any(|call| call.path == folder) {
        return;
    }
    let call = Arc::new(Suspect { path: folder.into(), since: Instant::now() });
    suspects.push(Arc::downgrade(&call));
    // NFS and FUSE take the first of these to the server, whatever they have cached. AFS answers it by itself.
    let _ = thread::Builder::new().spawn(move || {
        let _ = rustix::fs::statfs(&call.path);
        let _ = fs::read_dir(&call.path);
    });
}
