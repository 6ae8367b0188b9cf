//! Early wake-ups from the kernel. Polling is the truth, so every failure here is ignored.

use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;

use notify::{Config, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use rustc_hash::FxHashSet;

/// A user's inotify watches are few, and their editor needs some too.
const MAX_WATCHES: usize = 256;
/// Wake-ups past this many are dropped, and the next poll finds their changes.
const MAX_QUEUED: usize = 4096;

pub(super) struct Waker {
    folders: FxHashSet<PathBuf>,
    to_watch: Sender<PathBuf>,
    changes: Receiver<PathBuf>,
}

impl Waker {
    /// `wake` is called after each change.
    pub fn new(wake: impl Fn() + Send + 'static) -> Self {
        let (changed, changes) = mpsc::sync_channel(MAX_QUEUED);
        let (to_watch, folders) = mpsc::channel::<PathBuf>();
        let handler = move |event: notify::Result<notify::Event>| {
            for path in event.map(|event| event.paths).unwrap_or_default() {
                if changed.try_send(path).is_ok() {
                    wake();
                }
            }
        };
        // Adding a watch looks up the path, which hangs on a dead mount.
        let _ = thread::Builder::new().spawn(move || {
            // Without the mask, our own polls would wake us.
            let config = Config::default().with_event_kinds(EventKindMask::CORE);
            let Ok(mut watcher) = RecommendedWatcher::new(handler, config) else { return };
            for folder in folders {
                let _ = watcher.watch(&folder, RecursiveMode::NonRecursive);
            }
        });
        Self { folders: FxHashSet::default(), to_watch, changes }
    }

    /// `folder` must be absolute. Changes are reported under that name.
    pub fn watch(&mut self, folder: &Path) {
        if self.folders.len() < MAX_WATCHES && self.folders.insert(folder.into()) {
            let _ = self.to_watch.send(folder.into());
        }
    }

    /// Watches `folder` even if that was tried before, when it may not have existed.
    pub fn watch_again(&mut self, folder: &Path) {
        self.folders.remove(folder);
        self.watch(folder);
    }

    /// The paths that changed since the last call.
    pub fn changes(&self) -> Vec<PathBuf> {
        self.changes.try_iter().take(MAX_QUEUED).collect()
    }
}
