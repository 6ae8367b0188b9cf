//! Early wake-ups from the kernel. Polling is the truth, so every failure here is ignored.

use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::time::Duration;

use notify::{Config, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};
use rustc_hash::FxHashSet;

/// A user's inotify watches are few, and their editor needs some too.
const MAX_WATCHES: usize = 256;
/// Wake-ups past this many are dropped, and the next poll finds their changes.
const MAX_QUEUED: usize = 4096;

pub(super) struct Waker {
    watcher: Option<RecommendedWatcher>,
    folders: FxHashSet<PathBuf>,
    changes: Receiver<PathBuf>,
    /// Keeps the channel open, so that a wait lasts its time even with no watcher.
    _sender: SyncSender<PathBuf>,
}

impl Waker {
    pub fn new() -> Self {
        let (sender, changes) = mpsc::sync_channel(MAX_QUEUED);
        let forward = sender.clone();
        let handler = move |event: notify::Result<notify::Event>| {
            for path in event.into_iter().flat_map(|event| event.paths) {
                let _ = forward.try_send(path);
            }
        };
        // Without the mask, our own polls would wake us.
        let watcher = RecommendedWatcher::new(handler, Config::default().with_event_kinds(EventKindMask::CORE));
        Self { watcher: watcher.ok(), folders: FxHashSet::default(), changes, _sender: sender }
    }

    pub fn watch(&mut self, folder: &Path) {
        if let Some(watcher) = &mut self.watcher
            && self.folders.len() < MAX_WATCHES
            && !self.folders.contains(folder)
            && watcher.watch(folder, RecursiveMode::NonRecursive).is_ok()
        {
            self.folders.insert(folder.into());
        }
    }

    /// Waits up to `timeout` for a change, and gives the paths that changed.
    pub fn wait(&self, timeout: Duration) -> Vec<PathBuf> {
        let first = self.changes.recv_timeout(timeout);
        first.into_iter().chain(self.changes.try_iter().take(MAX_QUEUED)).collect()
    }
}
