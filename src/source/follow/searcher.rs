//! Searches for new logs again and again, in the background.

use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, TryRecvError};
use std::thread;
use std::time::{Duration, Instant};

use super::pace::{ACTIVE_INTERVAL, search_interval};
use crate::os::PATIENCE;
use crate::source::control::{BRIEF_PATIENCE, Control};
use crate::source::find::{Finder, Found, Layout};

/// A folder's time does not show every change on every filesystem, so now and then all is listed anew.
const FORGET_AFTER: Duration = Duration::from_secs(600);

pub(super) struct Searcher {
    paths: Vec<PathBuf>,
    layout: Layout,
    control: Control,
    /// `None` while a search has it.
    finder: Option<Finder>,
    finder_made: Instant,
    under_way: Option<Receiver<(Finder, Found)>>,
    ended: Instant,
    interval: Duration,
    saw_new_file: bool,
}

impl Searcher {
    pub fn new(paths: &[PathBuf], layout: Layout, control: &Control) -> Self {
        Self {
            paths: paths.to_vec(),
            layout,
            control: control.clone(),
            finder: None,
            finder_made: Instant::now(),
            under_way: None,
            ended: Instant::now(),
            interval: ACTIVE_INTERVAL,
            saw_new_file: false,
        }
    }

    /// Searches on this thread, and relies on no earlier search.
    pub fn search_now(&mut self) -> Found {
        let mut finder = self.new_finder();
        let found = finder.find(BRIEF_PATIENCE);
        self.finish(finder, &found);
        found
    }

    pub fn note_new_file(&mut self) {
        self.saw_new_file = true;
    }

    /// When the next search should start, unless one is under way.
    pub fn due(&self) -> Option<Instant> {
        let interval = if self.saw_new_file { (self.interval / 4).max(ACTIVE_INTERVAL) } else { self.interval };
        self.under_way.is_none().then(|| self.ended + interval)
    }

    /// `wake` is called when [`result`](Self::result) has it.
    pub fn start(&mut self, wake: impl Fn() + Send + 'static) {
        let kept = self.finder.take().filter(|_| self.finder_made.elapsed() < FORGET_AFTER);
        let mut finder = kept.unwrap_or_else(|| self.new_finder());
        let (sender, receiver) = mpsc::channel();
        self.under_way = Some(receiver);
        self.saw_new_file = false;
        let _ = thread::Builder::new().spawn(move || {
            let found = finder.find(PATIENCE);
            let _ = sender.send((finder, found));
            wake();
        });
    }

    pub fn result(&mut self) -> Option<Found> {
        match self.under_way.as_ref()?.try_recv() {
            Ok((finder, found)) => {
                self.finish(finder, &found);
                Some(found)
            }
            Err(TryRecvError::Empty) => None,
            // No thread could be had.
            Err(TryRecvError::Disconnected) => Some(self.search_now()),
        }
    }

    fn new_finder(&mut self) -> Finder {
        self.finder_made = Instant::now();
        Finder::new(&self.paths, self.layout, &self.control)
    }

    fn finish(&mut self, finder: Finder, found: &Found) {
        self.interval = search_interval(finder.requests_per_search(), found.files.len().max(found.inputs.len()));
        self.finder = Some(finder);
        self.under_way = None;
        self.ended = Instant::now();
    }
}
