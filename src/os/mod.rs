//! The machine we run on: its name, its user, and calls to it that must not hang us.

pub(crate) mod command;
mod in_order;
mod paths;
mod pool;
mod stalls;

use std::env;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use rustix::fs::{Mode, OFlags};

pub(crate) use in_order::{InOrder, NoResult, STOP_CHECK, in_order};
pub(crate) use paths::{tidy, without_dots};
pub(crate) use pool::{IoPool, PATIENCE, Reply, in_time, note_progress, within};
pub(crate) use stalls::{absolute, is_unresponsive};

/// Work on a thread of its own. A call into a dead mount can't be cancelled, only left behind.
pub(crate) struct TimedTask<T>(Receiver<T>);

impl<T: Send + 'static> TimedTask<T> {
    pub fn start(work: impl FnOnce() -> T + Send + 'static) -> Self {
        // If no thread can be had, there is never a result.
        Self::start_and_then(work, || ()).unwrap_or_else(|_| Self(mpsc::channel().1))
    }

    /// As [`start`](Self::start), and `then` is called once the result can be had.
    pub fn start_and_then(
        work: impl FnOnce() -> T + Send + 'static,
        then: impl FnOnce() + Send + 'static,
    ) -> io::Result<Self> {
        let (sender, receiver) = mpsc::channel();
        thread::Builder::new().spawn(move || {
            let _ = sender.send(work());
            then();
        })?;
        Ok(Self(receiver))
    }

    pub fn wait(&self, timeout: Duration) -> Option<T> {
        self.0.recv_timeout(timeout).ok()
    }

    pub fn wait_until(&self, deadline: Instant) -> Option<T> {
        self.wait(deadline.saturating_duration_since(Instant::now()))
    }
}

/// Locks it even if a thread panicked while it held it.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(crate) fn host_name() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}

/// A variable that is set and not empty.
pub(crate) fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

/// No program can be started from past a folder of `PATH` that hangs.
pub(crate) fn is_on_path(program: &str) -> bool {
    for folder in env::split_paths(&env::var_os("PATH").unwrap_or_default()) {
        match in_time(&folder.join(program), Path::is_file) {
            Some(false) => {}
            found => return found.is_some(),
        }
    }
    false
}

pub(crate) fn home() -> Option<PathBuf> {
    env::home_dir()
}

/// The files of settings with this name that exist: the user's, and then the site's.
pub(crate) fn config_files(name: &str) -> impl Iterator<Item = PathBuf> {
    let own = variable("XDG_CONFIG_HOME").map(PathBuf::from).or_else(|| Some(home()?.join(".config")));
    let files = own.into_iter().chain(["/etc".into()]).map(move |folder| folder.join("htlog").join(name));
    files.filter(|file| file.exists())
}

pub(crate) fn user() -> Option<String> {
    variable("USER").or_else(|| variable("LOGNAME"))
}

/// Whether a terminal would act on `c`, or reorder the text around it, and not just show it.
pub(crate) fn is_unprintable(c: char) -> bool {
    c.is_control() || matches!(c, '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Opens a file that could be a FIFO, which a plain open would hang on.
pub(crate) fn open_without_waiting(path: &Path) -> io::Result<File> {
    let opened = rustix::fs::open(path, OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC, Mode::empty());
    note_progress();
    Ok(opened?.into())
}

/// All of `reader` as text, unless it has more than `limit_mib`.
pub(crate) fn read_text(reader: impl Read, limit_mib: u64) -> io::Result<String> {
    let mut bytes = Vec::new();
    if reader.take((limit_mib << 20) + 1).read_to_end(&mut bytes)? as u64 > limit_mib << 20 {
        return Err(io::Error::other(format!("it is over the limit of {limit_mib} MiB")));
    }
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

/// A small file of settings.
pub(crate) fn read_settings(path: &Path) -> io::Result<String> {
    read_text(open_without_waiting(path)?, 16)
}
