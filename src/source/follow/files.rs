//! The files that are followed, and what the result of a poll does to them.
//!
//! A log is a file, not a path. When a file leaves its path it is detached: it keeps its number, and is read on for
//! as long as it is open. The path gets a new entry, whose log continues the same source.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rustc_hash::{FxHashMap, FxHashSet};

use super::followed::{Announced, Content, Followed};
use super::news::{News, OnNews};
use super::pace::{ACTIVE_INTERVAL, ATTRIBUTES_EXPIRE};
use super::poll::{Change, Departure, Fetched, Poll, PollResult};
use crate::os::absolute;
use crate::source::control::Control;
use crate::source::error::Problem;
use crate::source::file::{Identity, Stamp};
use crate::source::input::Input;
use crate::source::rotation::live_path_of;

/// Well under the smallest usual `ulimit -n`. Half are kept for logs that are active.
const MAX_OPEN_FILES: usize = 64;

pub(super) type FileId = usize;

/// What must be done about a file, after its poll.
pub(super) enum Next {
    /// Poll it at its usual pace.
    Wait,
    /// Poll it again at once.
    Repeat,
    /// Read it to its end, and then this file, which took its path.
    Successor(FileId),
    /// It seems to be this other file, which must be polled to learn whether it has moved.
    AskOwner(FileId),
    /// It is a folder, which must be searched.
    Search,
    /// Poll it no more.
    Stop,
}

#[derive(Default)]
pub(super) struct Files {
    all: FxHashMap<FileId, Followed>,
    next_id: FileId,
    /// These two have no detached file.
    by_path: FxHashMap<PathBuf, FileId>,
    by_absolute_path: FxHashMap<PathBuf, FileId>,
    /// Which log last had each file. That may be out of date.
    by_identity: FxHashMap<Identity, FileId>,
    /// The latest source of each log, by the path of its live part.
    sources: FxHashMap<PathBuf, u32>,
    /// The live paths of the global event logs.
    global_logs: FxHashSet<PathBuf>,
    /// The files that are open, or that a poll may leave open.
    open: FxHashSet<FileId>,
    /// How many logs have been announced.
    pub log_count: usize,
    /// Whether the first reading is over.
    pub is_live: bool,
}

impl Files {
    pub fn get(&self, id: FileId) -> Option<&Followed> {
        self.all.get(&id)
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = (FileId, &Followed)> {
        self.all.iter().map(|(&id, file)| (id, file))
    }

    /// The file at a path that the kernel reports.
    pub fn at_absolute_path(&self, path: &Path) -> Option<FileId> {
        self.by_absolute_path.get(path).copied()
    }

    /// Adds a file that a search found, unless it is followed already.
    pub fn add_if_new(&mut self, input: &Input) -> Option<FileId> {
        if self.by_path.contains_key(&input.path) || self.is_rotated_global_log(&input.path) {
            return None;
        }
        Some(self.add(Followed::new(input.clone())))
    }

    /// From now on the file at `path` is read as a log, whatever it holds.
    pub fn trust(&mut self, path: &Path) -> Option<FileId> {
        let id = *self.by_path.get(path)?;
        let file = self.all.get_mut(&id).filter(|file| file.announced.is_none())?;
        *file = Followed::new(Input { named: true, ..file.input.clone() });
        Some(id)
    }

    /// Such a file never grows. It was read under the live name, or at the start.
    fn is_rotated_global_log(&self, path: &Path) -> bool {
        !self.global_logs.is_empty() && live_path_of(path) != path && self.global_logs.contains(live_path_of(path))
    }

    /// Stops following a rotated part of a global log by its path, which another part will take. Says whether it is one.
    pub fn detach_if_rotated(&mut self, id: FileId) -> bool {
        let is_rotated = self.get(id).is_some_and(|file| {
            file.detached.is_none() && file.problem().is_none() && self.is_rotated_global_log(&file.input.path)
        });
        if is_rotated {
            self.detach(id);
        }
        is_rotated
    }

    fn add(&mut self, file: Followed) -> FileId {
        let id = self.next_id;
        self.next_id += 1;
        self.by_path.insert(file.input.path.clone(), id);
        self.by_absolute_path.insert(absolute(&file.input.path), id);
        self.all.insert(id, file);
        id
    }

    fn detach(&mut self, id: FileId) {
        let Some(file) = self.all.get_mut(&id).filter(|file| file.detached.is_none()) else { return };
        file.detached = Some(Instant::now());
        self.by_path.remove(&file.input.path);
        self.by_absolute_path.remove(&absolute(&file.input.path));
    }

    fn take(&mut self, id: FileId) -> Option<Followed> {
        self.detach(id);
        self.open.remove(&id);
        self.all.remove(&id)
    }

    /// Forgets the file, and withdraws its log.
    pub fn remove(&mut self, id: FileId, on_news: &mut OnNews<'_>) {
        if let Some(mut file) = self.take(id) {
            file.withdraw(on_news);
        }
    }

    /// `interval` is the time since its last poll.
    pub fn next_poll(&mut self, id: FileId, interval: Duration) -> Option<Poll> {
        let file = self.all.get_mut(&id)?;
        let is_active = interval <= ACTIVE_INTERVAL;
        let has_priority = is_active && (file.announced.is_some() || file.predecessor.is_some());
        // A detached file that is closed can never be opened again.
        let limit = if has_priority || file.detached.is_some() { MAX_OPEN_FILES } else { MAX_OPEN_FILES / 2 };
        self.open.remove(&id);
        let keeps_open = self.open.len() < limit && file.is_worth_keeping_open();
        if keeps_open {
            self.open.insert(id);
        }
        let trusts_cache = interval >= ATTRIBUTES_EXPIRE && file.problem().is_none();
        Some(file.next_poll(keeps_open, trusts_cache))
    }

    pub fn handle(&mut self, id: FileId, result: PollResult, control: &Control, on_news: &mut OnNews<'_>) -> Next {
        let Some(file) = self.all.get_mut(&id) else { return Next::Stop };
        file.file = result.file;
        if file.file.is_none() {
            self.open.remove(&id);
        }
        if let Some(target) = result.link_target {
            self.by_absolute_path.insert(target, id);
        }
        let is_detached = file.detached.is_some();
        match result.change {
            Err(error) => self.handle_failure(id, error, on_news),
            Ok(Change::Text(fetched)) => self.handle_text(id, &fetched, control, on_news),
            Ok(Change::Nothing) if is_detached && file.file.is_none() => Next::Stop,
            Ok(Change::Nothing) => {
                // Its last poll failed, and this one did not.
                if file.content == Content::NoLog && file.announced.is_some() {
                    file.withdraw(on_news);
                    file.announced = None;
                } else if file.problem().is_some() {
                    file.report_ending(None, on_news);
                }
                Next::Wait
            }
            // What was read of a file that has gone stands, whatever becomes of that file.
            Ok(_) if is_detached => Next::Stop,
            Ok(Change::Left(departure)) => self.handle_departure(id, departure, on_news),
            Ok(Change::Rewritten) => {
                file.withdraw(on_news);
                Next::Repeat
            }
            Ok(Change::NoLog(stamp)) => {
                file.withdraw(on_news);
                file.announced = None;
                file.content = Content::NoLog;
                file.track.stamp = Some(stamp);
                Next::Wait
            }
            Ok(Change::Folder) => {
                self.remove(id, on_news);
                Next::Search
            }
            Ok(Change::Encoded(stamp)) => self.read_whole(id, Some(stamp), control, on_news),
            Ok(Change::Stream) => self.read_whole(id, None, control, on_news),
        }
    }

    /// The file could not be read, or its filesystem does not answer.
    pub fn handle_failure(&mut self, id: FileId, problem: impl Into<Problem>, on_news: &mut OnNews<'_>) -> Next {
        let problem = problem.into();
        let Some(file) = self.all.get_mut(&id) else { return Next::Stop };
        if file.detached.is_some() {
            return if problem == Problem::Unresponsive { Next::Wait } else { self.close(id) };
        }
        if problem == Problem::Missing && !file.is_trusted() {
            self.remove(id, on_news);
            return Next::Stop;
        }
        let is_worth_naming = file.is_trusted() || file.input.is_worth_naming(&problem);
        if is_worth_naming && !(problem == Problem::Missing && file.awaits_next_part()) {
            self.announce(id, on_news);
        }
        if let Some(file) = self.all.get_mut(&id) {
            file.report_ending(Some(problem), on_news);
        }
        Next::Wait
    }

    fn close(&mut self, id: FileId) -> Next {
        self.open.remove(&id);
        if let Some(file) = self.all.get_mut(&id) {
            file.file = None;
        }
        Next::Stop
    }

    fn handle_text(&mut self, id: FileId, fetched: &Fetched, control: &Control, on_news: &mut OnNews<'_>) -> Next {
        if let Some(owner) = self.owner_of(id, fetched) {
            return self.take_over(id, owner, on_news);
        }
        let Some(log) = self.announce(id, on_news) else { return Next::Stop };
        let Some(file) = self.all.get_mut(&id) else { return Next::Stop };
        if file.content == Content::Encoded {
            file.withdraw(on_news);
        }
        // The file that followed a rotated one may have been rotated too.
        let may_have_left = file.predecessor.is_some() && file.track.stamp.is_none();
        file.add_text(log, fetched, control, on_news);
        self.by_identity.insert(fetched.stamp.identity, id);
        if file.track.position.is_global {
            self.global_logs.insert(live_path_of(&file.input.path).into());
        }
        if file.track.is_behind {
            return Next::Repeat;
        }
        file.report_ending(None, on_news);
        if may_have_left { Next::Repeat } else { Next::Wait }
    }

    /// The other log whose file this is, if `fetched` is the start of a file that is followed already.
    fn owner_of(&self, id: FileId, fetched: &Fetched) -> Option<FileId> {
        let owner = *self.by_identity.get(&fetched.stamp.identity)?;
        if owner == id || self.get(id)?.track.position.offset > 0 {
            return None;
        }
        let position = &self.get(owner)?.track.position;
        // At the start two links to one file are two logs, as in a fresh read.
        let can_have_moved = self.is_live || position.is_global;
        // An inode number can come round again.
        (can_have_moved && position.starts_with(&fetched.bytes)).then_some(owner)
    }

    /// Lets the path of `id` stand for the log of `owner`, whose file has moved there.
    fn take_over(&mut self, id: FileId, owner: FileId, on_news: &mut OnNews<'_>) -> Next {
        self.close(id);
        self.detach_if_rotated(owner);
        if self.get(owner).is_some_and(|owner| owner.detached.is_none()) {
            return Next::AskOwner(owner);
        }
        let (Some(mut moved), Some(file)) = (self.take(owner), self.all.get_mut(&id)) else { return Next::Stop };
        file.withdraw(on_news);
        moved.input = file.input.clone();
        moved.detached = None;
        // The next poll must find the file at its new path.
        moved.track.is_behind = true;
        if let (Some(Announced { log, .. }), Some(stamp)) = (moved.announced, moved.track.stamp) {
            on_news(News::Moved { log, path: &moved.input.path });
            self.by_identity.insert(stamp.identity, id);
        }
        *file = moved;
        Next::Repeat
    }

    fn handle_departure(&mut self, id: FileId, departure: Departure, on_news: &mut OnNews<'_>) -> Next {
        if self.detach_if_rotated(id) {
            return Next::Repeat;
        }
        let Some(file) = self.all.get_mut(&id) else { return Next::Stop };
        // A failure at the path no longer concerns this file.
        file.report_ending(None, on_news);
        let source = file.announced.map(|announced| announced.source);
        let mut successor = Followed::new(file.input.clone());
        successor.predecessor = source;
        successor.file = departure.next;
        for (identity, path) in &departure.rotated {
            let part = self.by_identity.get(identity).and_then(|id| self.all.get(id)?.announced);
            if let Some(part) = part.filter(|part| Some(part.source) == source) {
                on_news(News::Moved { log: part.log, path });
            }
        }
        self.detach(id);
        Next::Successor(self.add(successor))
    }

    /// Reads an encoded file, which has a stamp, or a stream.
    fn read_whole(&mut self, id: FileId, stamp: Option<Stamp>, control: &Control, on_news: &mut OnNews<'_>) -> Next {
        let Some(log) = self.announce(id, on_news) else { return Next::Stop };
        let Some(file) = self.all.get_mut(&id) else { return Next::Stop };
        if file.track.stamp.is_some() && file.content != Content::NoLog {
            file.withdraw(on_news);
        }
        file.content = if stamp.is_some() { Content::Encoded } else { Content::Stream };
        file.track.stamp = stamp;
        file.read_whole(log, control, on_news);
        if stamp.is_some() { Next::Wait } else { Next::Stop }
    }

    /// Gives the file's number as a log, and announces it if it had none.
    fn announce(&mut self, id: FileId, on_news: &mut OnNews<'_>) -> Option<usize> {
        let file = self.all.get_mut(&id)?;
        if let Some(announced) = file.announced {
            return Some(announced.log);
        }
        let log = self.log_count;
        self.log_count += 1;
        let live_path = live_path_of(&file.input.path);
        let of_earlier_part = if file.input.continues { self.sources.get(live_path).copied() } else { None };
        let source = file.predecessor.or(of_earlier_part).unwrap_or(log as u32);
        if live_path != file.input.path {
            self.sources.insert(live_path.into(), source);
        }
        file.announced = Some(Announced { log, source });
        on_news(News::Log { path: &file.input.path, source });
        Some(log)
    }
}
