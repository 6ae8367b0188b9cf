//! Searches for new logs again and again, in the background.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use super::pace::{ACTIVE_INTERVAL, search_interval};
use crate::os::{PATIENCE, TimedTask};
use crate::source::control::{BRIEF_PATIENCE, Control};
use crate::source::find::{Finder, Found, Layout};

/// A folder's time does not show every change on every filesystem, so now and then all is listed anew.
const FORGET_AFTER: Duration = Duration::from_secs(600);

pub(super) struct Searcher {
    paths: Option<Vec<PathBuf>>,
    layout: Layout,
    control: Control,
    /// It remembers the last search. It is `None` while a search has it.
    finder: Option<Finder>,
    finder_made: Instant,
    running: Option<TimedTask<(Finder, Found)>>,
    ended: Instant,
    interval: Duration,
    saw_new_file: bool,
}

impl Searcher {
    pub fn new(paths: Option<Vec<PathBuf>>, layout: Layout, control: &Control) -> Self {
        Self {
            paths,
            layout,
            control: control.clone(),
            finder: None,
            finder_made: Instant::now(),
            running: None,
            ended: Instant::now(),
            interval: ACTIVE_INTERVAL,
            saw_new_file: false,
        }
    }

    pub fn paths(&self) -> Option<&[PathBuf]> {
        self.paths.as_deref()
    }

    pub fn set_paths(&mut self, paths: Option<Vec<PathBuf>>) {
        self.paths = paths;
        self.forget_what_paths_are();
    }

    /// For when a path that was a file has become a folder.
    pub fn forget_what_paths_are(&mut self) {
        self.finder = None;
        self.running = None;
    }

    /// Searches on this thread, and relies on no earlier search.
    pub fn search_now(&mut self) -> Found {
        let Some(mut finder) = self.new_finder() else { return Found::default() };
        let found = finder.find(BRIEF_PATIENCE);
        self.finish(finder, &found);
        found
    }

    pub fn note_new_file(&mut self) {
        self.saw_new_file = true;
    }

    /// When the next search should start, unless one is running.
    pub fn due(&self) -> Option<Instant> {
        if self.running.is_some() || self.paths.is_none() {
            return None;
        }
        Some(self.ended + if self.saw_new_file { (self.interval / 4).max(ACTIVE_INTERVAL) } else { self.interval })
    }

    /// `wake` is called when [`take_result`](Self::take_result) has the result.
    pub fn start_if_due(&mut self, wake: impl FnOnce() + Send + 'static) {
        if self.due().is_none_or(|due| due > Instant::now()) {
            return;
        }
        let kept = self.finder.take().filter(|_| self.finder_made.elapsed() < FORGET_AFTER);
        let Some(mut finder) = kept.or_else(|| self.new_finder()) else { return };
        let search = move || {
            let found = finder.find(PATIENCE);
            (finder, found)
        };
        // If no thread can be had, it is tried again after the usual interval.
        self.running = TimedTask::start_and_then(search, wake).ok();
        self.ended = Instant::now();
        self.saw_new_file = false;
    }

    pub fn take_result(&mut self) -> Option<Found> {
        let (finder, found) = self.running.as_ref()?.wait(Duration::ZERO)?;
        self.finish(finder, &found);
        Some(found)
    }

    fn new_finder(&mut self) -> Option<Finder> {
        self.finder_made = Instant::now();
        Some(Finder::new(self.paths.as_ref()?, self.layout, &self.control))
    }

    fn finish(&mut self, finder: Finder, found: &Found) {
        self.interval = search_interval(finder.calls_per_search(), found.files.len().max(found.inputs.len()));
        self.finder = Some(finder);
        self.running = None;
        self.ended = Instant::now();
    }
}
