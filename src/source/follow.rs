//! Follows many logs: when to look at each, and when to look for new ones.

use std::fs;
use std::io::Read;
use std::ops::ControlFlow;
use std::path::{self, Path, PathBuf};
use std::time::{Duration, Instant};

use rustc_hash::{FxHashMap, FxHashSet};

use super::chunker::Buffer;
use super::find::{self, Found, Layout};
use super::input::{SNIFF_BYTES, Stamp};
use super::packing::{MAGIC_BYTES, Packing};
use super::tail::{Cursor, Outlet, Tail};
use super::waker::Waker;
use super::{Error, Input, Piece, Problem, scan};
use crate::event::time;
use crate::os::open_without_waiting;

const ACTIVE_INTERVAL: Duration = Duration::from_millis(500);
const LONGEST_INTERVAL: Duration = Duration::from_secs(30);
/// Each log adds this to the interval of the quiet ones, which keeps their cost flat.
const BACK_OFF_PER_LOG: Duration = Duration::from_millis(3);
/// How long a log that grew while we watched counts as active.
const ACTIVE_FOR: Duration = Duration::from_secs(60);
/// Well under the smallest usual `ulimit -n`.
const MAX_OPEN_FILES: usize = 64;
const MAX_LOST_CURSORS: usize = 1024;

pub(crate) enum News<'n> {
    /// A log to follow. Logs are numbered from 0 in the order announced.
    Log(&'n Input),
    Piece(&'n Piece<'n>),
    /// What was told so far is no longer what a fresh read would give. Following goes on, for those who want a stream.
    Rewritten,
}

struct Followed {
    input: Input,
    /// `None` for what is read once: a stream, or a packed file.
    tail: Option<Tail>,
    due: Instant,
    grew: Option<Instant>,
}

pub(crate) struct Follower {
    paths: Vec<PathBuf>,
    layout: Layout,
    logs: Vec<Followed>,
    known: FxHashSet<PathBuf>,
    /// Files that are no logs, with their length if they were too short to be sure.
    passed_over: FxHashMap<PathBuf, Option<u64>>,
    /// The logs by the paths that the kernel reports.
    watched: FxHashMap<PathBuf, usize>,
    lost: Vec<Cursor>,
    open_files: usize,
    next_poll: Instant,
    /// When the last search ended, and how long it took.
    searched: Option<(Instant, Duration)>,
    saw_new_file: bool,
    has_folders: bool,
    /// Every file that the last search saw.
    pub files: Vec<PathBuf>,
    pub errors: Vec<Error>,
    pub stopped_early: bool,
    waker: Waker,
    buffer: Buffer,
}

impl Follower {
    pub fn new(paths: &[PathBuf], layout: Layout) -> Self {
        Self {
            paths: paths.to_vec(),
            layout,
            logs: Vec::new(),
            known: FxHashSet::default(),
            passed_over: FxHashMap::default(),
            watched: FxHashMap::default(),
            lost: Vec::new(),
            open_files: 0,
            next_poll: Instant::now(),
            searched: None,
            saw_new_file: false,
            has_folders: true,
            files: Vec::new(),
            errors: Vec::new(),
            stopped_early: false,
            waker: Waker::new(),
            buffer: Buffer::default(),
        }
    }

    /// Waits up to `timeout` for something to happen, and tells it. The first call reads everything.
    pub fn poll(&mut self, timeout: Duration, tell: &mut (dyn FnMut(News<'_>) + Send)) -> bool {
        let idle = self.next_poll.min(self.next_search()).saturating_duration_since(Instant::now());
        let woken = self.waker.wait(idle.min(timeout));
        let now = Instant::now();
        for path in woken {
            match self.watched.get(&path) {
                Some(&log) => (self.logs[log].due, self.next_poll) = (now, now),
                None => self.saw_new_file = true,
            }
        }
        let mut changed = now >= self.next_search() && self.search(tell);
        if changed || now >= self.next_poll {
            changed |= self.read_due(tell);
        }
        changed
    }

    /// Searches the folders and reads every log now, whatever is due. Says whether anything changed.
    pub fn look_at_everything(&mut self, tell: &mut (dyn FnMut(News<'_>) + Send)) -> bool {
        let found_more = self.search(tell);
        let now = Instant::now();
        for log in &mut self.logs {
            log.due = now;
        }
        self.read_due(tell) || found_more
    }

    /// Whether all has been read that ever can be: the paths are streams or packed files.
    pub fn is_exhausted(&self) -> bool {
        !self.has_folders && self.logs.iter().all(|log| log.tail.is_none())
    }

    /// A search may take a hundredth of the time if a file has appeared, and less if none has.
    fn next_search(&self) -> Instant {
        let Some((ended, cost)) = self.searched else { return self.next_poll };
        ended + (cost * if self.saw_new_file { 100 } else { 300 }).clamp(ACTIVE_INTERVAL, LONGEST_INTERVAL)
    }

    fn search(&mut self, tell: &mut (dyn FnMut(News<'_>) + Send)) -> bool {
        let (started, before) = (Instant::now(), self.logs.len());
        let found = find::find(&self.paths, self.layout);
        let is_first = self.searched.is_none();
        let mut new: Vec<Input> = found.inputs.iter().filter(|input| self.is_new_log(input)).cloned().collect();
        let logs: Vec<&Path> = self.known.iter().chain(new.iter().map(|input| &input.path)).map(|it| &**it).collect();
        let (blanks, errors) = found.account_for_bare_folders(&logs);
        new.extend(blanks.into_iter().map(|blank| found.inputs[blank].clone()));
        let Found { folders, files, stopped_early, .. } = found;
        self.files = files;
        let listing = started.elapsed();
        let identities: FxHashSet<(u64, u64)> = match new.is_empty() {
            true => FxHashSet::default(),
            false => self.logs.iter().flat_map(|log| &log.tail).flat_map(Tail::identities).collect(),
        };
        let mut real_folders = FxHashMap::default();
        for input in new {
            let identity = fs::metadata(&input.path).map(|metadata| Stamp::of(&metadata).identity).ok();
            // A log that was renamed is still being read under its old name.
            if is_first || identity.is_none_or(|identity| !identities.contains(&identity)) {
                self.watch(&input.path, &mut real_folders);
                self.add(Input { continues: input.continues && is_first, ..input }, identity, tell);
            }
        }
        folders.iter().flat_map(fs::canonicalize).for_each(|folder| self.waker.watch(&folder));
        self.has_folders = !folders.is_empty();
        let changed = self.logs.len() > before || errors != self.errors || is_first;
        (self.errors, self.stopped_early, self.saw_new_file) = (errors, stopped_early, false);
        // The first search also opens every file, which later ones don't.
        self.searched = Some((Instant::now(), if is_first { listing / 8 } else { listing }));
        changed
    }

    fn is_new_log(&mut self, input: &Input) -> bool {
        if self.known.contains(&input.path) || input.named {
            return !self.known.contains(&input.path);
        }
        let length = || fs::metadata(&input.path).map_or(0, |metadata| metadata.len());
        match self.passed_over.get(&input.path) {
            Some(None) => return false,
            Some(&Some(before)) if before == length() => return false,
            _ => {}
        }
        let length = length();
        let is_log = !matches!(super::feeder::open_if_log(input), Ok(None));
        if !is_log {
            self.passed_over.insert(input.path.clone(), (length < SNIFF_BYTES as u64).then_some(length));
        }
        is_log
    }

    /// Asks to be woken for the log that is about to be added.
    fn watch(&mut self, path: &Path, real_folders: &mut FxHashMap<PathBuf, Option<PathBuf>>) {
        let real = if path.is_symlink() { path.canonicalize() } else { path::absolute(path) };
        if let Ok(real) = real
            && let (Some(folder), Some(name)) = (real.parent(), real.file_name())
            && let Some(folder) = real_folders.entry(folder.into()).or_insert_with(|| folder.canonicalize().ok())
        {
            self.waker.watch(folder);
            self.watched.insert(folder.join(name), self.logs.len());
        }
    }

    fn add(&mut self, input: Input, identity: Option<(u64, u64)>, tell: &mut (dyn FnMut(News<'_>) + Send)) {
        tell(News::Log(&input));
        let index = self.logs.len();
        let tail = if can_grow(&input) {
            let moved = self.lost.iter().position(|cursor| Some(cursor.stamp.identity) == identity);
            Some(moved.map(|at| Tail::resuming(self.lost.remove(at))).unwrap_or_default())
        } else {
            let mut tell = tell;
            scan(std::slice::from_ref(&input), &mut tell, |pieces, turn| {
                turn.take(|tell| {
                    pieces.iter().for_each(|piece| tell(News::Piece(&Piece { input: index, ..piece.clone() })))
                });
                ControlFlow::Continue(())
            });
            None
        };
        self.known.insert(input.path.clone());
        self.logs.push(Followed { input, tail, due: Instant::now(), grew: None });
    }

    fn read_due(&mut self, tell: &mut dyn FnMut(News<'_>)) -> bool {
        let (now, clock) = (Instant::now(), time::now());
        let longest = (BACK_OFF_PER_LOG * self.logs.len() as u32).clamp(ACTIVE_INTERVAL, LONGEST_INTERVAL);
        let mut emit = |piece: &Piece<'_>| tell(News::Piece(piece));
        let mut outlet = Outlet { buffer: &mut self.buffer, emit: &mut emit, is_rewritten: false };
        let mut changed = false;
        self.next_poll = now + ACTIVE_INTERVAL;
        for (index, log) in self.logs.iter_mut().enumerate() {
            let Some(tail) = &mut log.tail else { continue };
            if log.due <= now {
                let was_read = tail.cursor.stamp != Stamp::default();
                self.open_files -= tail.open_files();
                let may_hold = self.open_files < MAX_OPEN_FILES;
                if tail.poll((index, &log.input), may_hold, &mut self.lost, &mut outlet) {
                    changed = true;
                    log.grew = was_read.then_some(now);
                }
                let quiet = Duration::from_secs((clock - tail.cursor.stamp.written).max(0).unsigned_abs());
                let interval = match log.grew {
                    Some(grew) if now - grew < ACTIVE_FOR => ACTIVE_INTERVAL,
                    _ => (quiet / 4).clamp((longest / 3).max(ACTIVE_INTERVAL), longest),
                };
                if interval > ACTIVE_INTERVAL && self.open_files >= MAX_OPEN_FILES / 2 {
                    // Half of the open files are kept for logs that are active.
                    tail.close();
                }
                self.open_files += tail.open_files();
                log.due = now + interval;
            }
            self.next_poll = self.next_poll.min(log.due);
        }
        if outlet.is_rewritten {
            tell(News::Rewritten);
        }
        self.lost.drain(..self.lost.len().saturating_sub(MAX_LOST_CURSORS));
        changed
    }

    /// Why a named file that exists can't be followed, if it plainly is no log.
    pub fn refusal(path: &Path) -> Option<Error> {
        let input = Input::new(path, true);
        let mut problem = None;
        if path.is_file() && !find::is_log(path) {
            scan(std::slice::from_ref(&input), &mut problem, |pieces, turn| {
                turn.take(|problem| **problem = pieces.iter().find_map(|piece| piece.ending.clone()?.problem));
                match pieces.iter().any(|piece| !piece.events.is_empty()) {
                    true => ControlFlow::Break(()),
                    false => ControlFlow::Continue(()),
                }
            });
        }
        problem.filter(|problem| *problem != Problem::Missing).map(|problem| Error::new(path, problem))
    }
}

/// Whether it is, or may come to be, a plain file that HTCondor appends to.
fn can_grow(input: &Input) -> bool {
    let is_plain = |mut file: fs::File| {
        let mut start = [0; MAGIC_BYTES];
        file.metadata().is_ok_and(|metadata| metadata.is_file())
            && (file.read_exact(&mut start).is_err()
                || (Packing::of(&start).is_none() && !matches!(start, [0xff, 0xfe, ..] | [0xfe, 0xff, ..])))
    };
    !input.is_stdin() && open_without_waiting(&input.path).map_or(true, is_plain)
}
