//! The files that are followed, and the looks at them: when each is due, and which are under way.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rustc_hash::{FxHashMap, FxHashSet};

use super::followed::Followed;
use super::pace::{self, ACTIVE_INTERVAL, ATTRIBUTES_EXPIRE, Activity};
use super::tail::{Content, Look, Manner, Tail};
use crate::os::{IoPool, Reply, absolute};
use crate::source::control::BRIEF_PATIENCE;
use crate::source::file::Identity;

/// Well under the smallest usual `ulimit -n`. Half are kept for logs that are active.
const MAX_OPEN_FILES: usize = 64;
const MAX_LOOKS_UNDER_WAY: usize = 48;

pub(super) type Id = usize;
pub(super) type Looked = (Box<Tail>, Look);

pub(super) struct Roster {
    pub files: FxHashMap<Id, Followed>,
    next_id: Id,
    by_path: FxHashMap<PathBuf, Id>,
    /// By the paths that the kernel reports.
    pub by_absolute_path: FxHashMap<PathBuf, Id>,
    /// Who last had each file. That may be out of date.
    by_identity: FxHashMap<Identity, Id>,
    schedule: BTreeSet<(Instant, Id)>,
    /// The files that must be looked at once more, and since when.
    owed: FxHashSet<Id>,
    owed_since: Instant,
    open_files: usize,
    /// Those that have stalled are not counted.
    looks_under_way: usize,
    pool: IoPool<Looked>,
}

impl Roster {
    pub fn new() -> Self {
        Self {
            files: FxHashMap::default(),
            next_id: 0,
            by_path: FxHashMap::default(),
            by_absolute_path: FxHashMap::default(),
            by_identity: FxHashMap::default(),
            schedule: BTreeSet::new(),
            owed: FxHashSet::default(),
            owed_since: Instant::now(),
            open_files: 0,
            looks_under_way: 0,
            pool: IoPool::new(BRIEF_PATIENCE),
        }
    }

    /// A function with which another thread can end a wait in [`next_reply`](Self::next_reply).
    pub fn interrupter(&self) -> impl Fn() + Send + use<> {
        self.pool.interrupter()
    }

    pub fn id_of(&self, path: &Path) -> Option<Id> {
        self.by_path.get(path).copied()
    }

    /// Whether one of the logs is read from this file, under whatever name.
    pub fn has_identity(&self, identity: Identity) -> bool {
        let holder = self.by_identity.get(&identity).and_then(|id| self.files.get(id));
        holder.is_some_and(|file| file.identities.contains(&identity))
    }

    pub fn add(&mut self, file: Followed) -> Id {
        let id = self.next_id;
        self.next_id += 1;
        self.by_path.insert(file.input.path.clone(), id);
        self.by_absolute_path.insert(absolute(&file.input.path), id);
        self.files.insert(id, file);
        id
    }

    /// It must have no look that is due or under way.
    pub fn remove(&mut self, id: Id) {
        if let Some(file) = self.files.remove(&id) {
            self.by_path.remove(&file.input.path);
            self.by_absolute_path.remove(&absolute(&file.input.path));
            self.open_files -= file.open_files;
            self.owed.remove(&id);
        }
    }

    /// Has a file looked at as soon as can be.
    pub fn wake(&mut self, id: Id) {
        let Some(file) = self.files.get_mut(&id) else { return };
        file.interval = file.interval.min(ACTIVE_INTERVAL);
        match file.due {
            Some(_) => self.set_due(id, Instant::now()),
            None => file.is_woken = true,
        }
    }

    /// Has every file looked at. [`owes_looks`](Self::owes_looks) says when that is done.
    pub fn wake_all(&mut self) {
        self.owed_since = Instant::now();
        let can_be_looked_at = |file: &Followed| !file.is_stalled && !file.is_stream;
        self.owed = self.files.iter().filter(|(_, file)| can_be_looked_at(file)).map(|(&id, _)| id).collect();
        for id in self.owed.clone() {
            self.wake(id);
        }
    }

    pub fn owes_looks(&self) -> bool {
        !self.owed.is_empty()
    }

    pub fn is_looking(&self) -> bool {
        self.looks_under_way > 0
    }

    /// When [`start_due_looks`](Self::start_due_looks) will next have one to start.
    pub fn next_due(&self) -> Option<Instant> {
        self.schedule.first().map(|&(due, _)| due).filter(|_| self.looks_under_way < MAX_LOOKS_UNDER_WAY)
    }

    pub fn start_due_looks(&mut self) {
        let now = Instant::now();
        while self.next_due().is_some_and(|due| due <= now)
            && let Some((_, id)) = self.schedule.pop_first()
        {
            self.start_look(id);
        }
    }

    pub fn start_look(&mut self, id: Id) {
        let Some(file) = self.files.get_mut(&id) else { return };
        let Some(mut tail) = file.tail.take() else { return };
        let is_active = file.number.is_some() && file.interval <= ACTIVE_INTERVAL;
        let limit = if is_active { MAX_OPEN_FILES } else { MAX_OPEN_FILES / 2 };
        let may_hold = self.open_files - file.open_files < limit;
        let manner = Manner { may_hold, trusts_cache: file.interval >= ATTRIBUTES_EXPIRE };
        if may_hold && file.open_files == 0 {
            file.open_files = 1;
            self.open_files += 1;
        }
        file.due = None;
        file.is_woken = false;
        file.asked = Instant::now();
        self.looks_under_way += 1;
        let input = file.input.clone();
        self.pool.start(id, &file.input.path, move || {
            let look = tail.look(&input, manner);
            (tail, look)
        });
    }

    pub fn next_reply(&mut self, timeout: Duration) -> Option<Reply<Looked>> {
        let answer = self.pool.next(timeout)?;
        if let Reply::Done(id, _) | Reply::Stalled(id) = answer
            && let Some(file) = self.files.get_mut(&id)
        {
            self.looks_under_way -= usize::from(!file.is_stalled);
            file.is_stalled = matches!(answer, Reply::Stalled(_));
            if file.is_stalled {
                self.owed.remove(&id);
            }
        }
        Some(answer)
    }

    /// Takes back the `tail` of one of about `logs` logs. Says whether its next look has begun, as more is to be read.
    pub fn plan_next_look(&mut self, id: Id, tail: Box<Tail>, logs: usize) -> bool {
        let all_files = self.files.len();
        let Some(file) = self.files.get_mut(&id) else { return false };
        self.open_files = self.open_files - file.open_files + tail.open_files();
        file.open_files = tail.open_files();
        if file.number.is_some() {
            file.identities = tail.identities();
            self.by_identity.insert(tail.track.stamp.identity, id);
        }
        let (activity, is_behind) = (file.activity(&tail), tail.is_behind());
        file.is_stream = tail.content == Content::Stream;
        file.tail = Some(tail);
        if is_behind {
            file.interval = Duration::ZERO;
            self.start_look(id);
            return true;
        }
        if file.asked >= self.owed_since || file.is_stream {
            self.owed.remove(&id);
        }
        if file.is_stream {
            return false;
        }
        let earlier_interval = file.interval;
        let is_urgent = self.owed.contains(&id) || (file.is_woken && activity != Activity::Unrelated);
        let peers = if file.number.is_some() { logs } else { all_files };
        file.interval = if is_urgent { Duration::ZERO } else { pace::interval(activity, peers) };
        let wait = if earlier_interval <= ACTIVE_INTERVAL { pace::staggered(file.interval, id) } else { file.interval };
        self.set_due(id, Instant::now() + wait);
        false
    }

    fn set_due(&mut self, id: Id, due: Instant) {
        let Some(file) = self.files.get_mut(&id) else { return };
        if let Some(earlier) = file.due.replace(due) {
            self.schedule.remove(&(earlier, id));
        }
        self.schedule.insert((due, id));
    }
}
