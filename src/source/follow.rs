//! Follows many logs. Looks at them are made on other threads, and what they bring is told on the caller's.

use std::collections::{BTreeSet, VecDeque};
use std::path::{self, Path, PathBuf};
use std::time::{Duration, Instant};

use rustc_hash::{FxHashMap, FxHashSet};

use super::control::{BRIEF_PATIENCE, Control, spread};
use super::error::{Error, Problem};
use super::file::Identity;
use super::find::{Found, Layout};
use super::followed::{Followed, News, Tell};
use super::input::Input;
use super::pace::{self, ACTIVE_INTERVAL, ATTRIBUTES_EXPIRE, Activity};
use super::searcher::Searcher;
use super::series::PassedOver;
use super::tail::{Content, Look, Manner, Tail};
use super::track::Track;
use super::waker::Waker;
use crate::os::{Answer, Requests};

/// A poll ends after this even with no news, since its caller has other things to look after.
const LONGEST_POLL: Duration = Duration::from_secs(1);
/// How long a poll waits for the looks that are under way, beyond its timeout or its first news.
const LINGER: Duration = Duration::from_millis(15);
/// Well under the smallest usual `ulimit -n`. Half are kept for logs that are active.
const MAX_OPEN_FILES: usize = 64;
const MAX_LOOKS_UNDER_WAY: usize = 48;
/// How many new files are looked at together. They are told in order, so their bytes are held meanwhile.
const ARRIVALS_AT_ONCE: usize = 512;
const MAX_LOST_TRACKS: usize = 1024;

type Id = usize;
type Looked = (Box<Tail>, Look);

pub(crate) struct Follower {
    /// Every file that the last search saw.
    pub files: Vec<PathBuf>,
    pub passed_over: Vec<PassedOver>,
    pub errors: Vec<Error>,
    pub stopped_early: bool,
    control: Control,
    searcher: Searcher,
    /// The last search, less what was moved to the fields above.
    found: Found,
    has_looked: bool,
    /// Whether a change may bear on which folders have no log.
    must_count_logs: bool,
    followed: FxHashMap<Id, Followed>,
    next_id: Id,
    by_path: FxHashMap<PathBuf, Id>,
    /// By the paths that the kernel reports.
    by_absolute_path: FxHashMap<PathBuf, Id>,
    by_identity: FxHashMap<Identity, Id>,
    log_count: usize,
    schedule: BTreeSet<(Instant, Id)>,
    arrivals: Arrivals,
    /// The files that `look_at_everything` still waits for, and when it was called.
    owed: FxHashSet<Id>,
    owed_since: Instant,
    lost: Vec<Track>,
    open_files: usize,
    looks_under_way: usize,
    requests: Requests<Looked>,
    waker: Waker,
}

/// Files that a search found, and that wait to be told in its order.
#[derive(Default)]
struct Arrivals {
    waiting: VecDeque<Id>,
    /// Those that are being looked at.
    batch: VecDeque<Id>,
    /// For each of those, what its look brought.
    looked: FxHashMap<Id, Option<Looked>>,
    /// Whether an earlier part of the present rotated log was announced.
    has_earlier_part: bool,
}

impl Arrivals {
    fn is_empty(&self) -> bool {
        self.waiting.is_empty() && self.batch.is_empty()
    }
}

impl Follower {
    pub fn new(paths: &[PathBuf], layout: Layout) -> Self {
        Self::with(paths, layout, &Control::default())
    }

    pub fn with(paths: &[PathBuf], layout: Layout, control: &Control) -> Self {
        let requests = Requests::new(BRIEF_PATIENCE);
        Self {
            files: Vec::new(),
            passed_over: Vec::new(),
            errors: Vec::new(),
            stopped_early: false,
            control: control.clone(),
            searcher: Searcher::new(paths, layout, control),
            found: Found::default(),
            has_looked: false,
            must_count_logs: false,
            followed: FxHashMap::default(),
            next_id: 0,
            by_path: FxHashMap::default(),
            by_absolute_path: FxHashMap::default(),
            by_identity: FxHashMap::default(),
            log_count: 0,
            schedule: BTreeSet::new(),
            arrivals: Arrivals::default(),
            owed: FxHashSet::default(),
            owed_since: Instant::now(),
            lost: Vec::new(),
            open_files: 0,
            looks_under_way: 0,
            waker: Waker::new(requests.interrupter()),
            requests,
        }
    }

    /// Waits up to `timeout` for something to happen, and tells it. The first call reads everything.
    pub fn poll(&mut self, timeout: Duration, tell: &mut Tell<'_>) -> bool {
        if !self.has_looked {
            return self.look_at_everything(tell);
        }
        let mut deadline = Instant::now() + timeout.min(LONGEST_POLL);
        let mut changed = false;
        loop {
            changed |= self.search_if_due();
            changed |= self.step(deadline, tell);
            let now = Instant::now();
            if changed {
                deadline = deadline.min(now);
            }
            let lingers = self.looks_under_way > 0 && now < deadline + LINGER;
            if now >= deadline && !lingers {
                return changed;
            }
        }
    }

    /// Searches the folders and reads every log now, whatever is due. Says whether anything changed.
    pub fn look_at_everything(&mut self, tell: &mut Tell<'_>) -> bool {
        let found = self.searcher.search_now(BRIEF_PATIENCE);
        self.owed_since = Instant::now();
        self.owed = self.followed.iter().filter(|(_, file)| !file.is_stalled).map(|(&id, _)| id).collect();
        self.owed.retain(|id| !self.followed[id].was_read_once || self.followed[id].due.is_some());
        for id in self.owed.clone() {
            self.wake(id);
        }
        let mut changed = self.take_found(found) || !self.has_looked;
        while (self.must_count_logs || !self.owed.is_empty()) && !self.control.is_stopped() {
            changed |= self.step(Instant::now(), tell);
        }
        if self.control.is_stopped() {
            self.errors.push(Error::new(Path::new("."), Problem::Stopped));
        }
        self.has_looked = true;
        changed
    }

    /// Whether all has been read that ever can be: the paths are streams or packed files.
    pub fn is_exhausted(&self) -> bool {
        let is_done = |file: &Followed| file.was_read_once && !file.must_be_read_again();
        self.has_looked && self.found.folders.is_empty() && self.followed.values().all(is_done)
    }

    /// Starts the looks that are due, waits for one until `deadline`, and says whether anything changed.
    fn step(&mut self, deadline: Instant, tell: &mut Tell<'_>) -> bool {
        for path in self.waker.changes() {
            match self.by_absolute_path.get(&path) {
                Some(&id) => self.wake(id),
                None => self.searcher.note_new_file(),
            }
        }
        self.start_due_looks();
        let now = Instant::now();
        let next_due =
            self.schedule.first().map(|&(due, _)| due).filter(|_| self.looks_under_way < MAX_LOOKS_UNDER_WAY);
        let next_search = self.searcher.due().filter(|_| self.arrivals.is_empty());
        let mut wait =
            next_due.into_iter().chain(next_search).fold(deadline, Instant::min).saturating_duration_since(now);
        if self.looks_under_way > 0 {
            wait = wait.max(LINGER);
        }
        let mut changed = false;
        let mut tell = |news: News<'_>| {
            changed = true;
            tell(news);
        };
        match self.requests.next(wait) {
            Some(Answer::Done(id, looked)) => self.take_answer(id, looked, &mut tell),
            Some(Answer::Stalled(id)) => self.take_stall(id, &mut tell),
            Some(Answer::Interrupted) | None => {}
        }
        self.tell_arrivals(&mut tell);
        let errors_changed = self.must_count_logs && self.arrivals.is_empty() && self.count_logs(&mut tell);
        changed || errors_changed
    }

    fn search_if_due(&mut self) -> bool {
        if self.arrivals.is_empty() && self.searcher.due().is_some_and(|due| due <= Instant::now()) {
            self.searcher.start(self.requests.interrupter());
        }
        self.searcher.result().is_some_and(|found| self.take_found(found))
    }

    /// Says whether the files beside the logs changed.
    fn take_found(&mut self, mut found: Found) -> bool {
        for folder in found.folders.iter().filter(|folder| !self.found.folders.contains(folder)) {
            self.waker.watch_again(&absolute(folder));
        }
        // A search that could not see everything proves nothing to be gone.
        if found.errors.is_empty() && !found.stopped_early && found.folders.len() >= self.found.folders.len() {
            let paths: FxHashSet<&Path> = found.inputs.iter().map(|input| input.path.as_path()).collect();
            for file in self.followed.values_mut().filter(|file| file.number.is_some()) {
                file.is_missed = !paths.contains(file.input.path.as_path());
            }
        }
        for (index, input) in found.inputs.iter().enumerate() {
            if !self.by_path.contains_key(&input.path) {
                let is_part = input.continues || found.inputs.get(index + 1).is_some_and(|next| next.continues);
                self.add(Followed::new(input.clone(), is_part));
            }
        }
        let changed = self.files != found.files;
        self.files = std::mem::take(&mut found.files);
        self.passed_over = std::mem::take(&mut found.passed_over);
        self.stopped_early = found.stopped_early;
        self.found = found;
        self.must_count_logs = true;
        changed
    }

    fn add(&mut self, file: Followed) {
        let id = self.next_id;
        self.next_id += 1;
        self.by_path.insert(file.input.path.clone(), id);
        self.by_absolute_path.insert(absolute(&file.input.path), id);
        self.followed.insert(id, file);
        self.arrivals.waiting.push_back(id);
    }

    fn forget(&mut self, id: Id) {
        if let Some(file) = self.followed.remove(&id) {
            self.by_path.remove(&file.input.path);
            self.by_absolute_path.remove(&absolute(&file.input.path));
            self.open_files -= file.open_files;
            self.owed.remove(&id);
        }
    }

    /// Has a file looked at as soon as can be.
    fn wake(&mut self, id: Id) {
        let Some(file) = self.followed.get_mut(&id) else { return };
        file.interval = file.interval.min(ACTIVE_INTERVAL);
        match file.due {
            Some(_) => self.set_due(id, Instant::now()),
            None => file.is_woken = true,
        }
    }

    fn set_due(&mut self, id: Id, due: Instant) {
        let Some(file) = self.followed.get_mut(&id) else { return };
        if let Some(earlier) = file.due.replace(due) {
            self.schedule.remove(&(earlier, id));
        }
        self.schedule.insert((due, id));
    }

    fn start_due_looks(&mut self) {
        let now = Instant::now();
        if self.arrivals.batch.is_empty() {
            let size = self.arrivals.waiting.len().min(ARRIVALS_AT_ONCE);
            self.arrivals.batch.extend(self.arrivals.waiting.drain(..size));
            for index in spread(0..size) {
                let id = self.arrivals.batch[index];
                self.arrivals.looked.insert(id, None);
                self.start_look(id);
            }
        }
        while self.looks_under_way < MAX_LOOKS_UNDER_WAY
            && let Some(&(due, id)) = self.schedule.first()
            && due <= now
        {
            self.schedule.pop_first();
            self.start_look(id);
        }
    }

    fn start_look(&mut self, id: Id) {
        let Some(file) = self.followed.get_mut(&id) else { return };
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
        self.requests.start(id, &file.input.path, move || {
            let look = tail.look(&input, manner);
            (tail, look)
        });
    }

    fn take_answer(&mut self, id: Id, looked: Looked, tell: &mut Tell<'_>) {
        let Some(file) = self.followed.get_mut(&id) else { return };
        if !std::mem::take(&mut file.is_stalled) {
            self.looks_under_way -= 1;
        }
        match self.arrivals.looked.get_mut(&id) {
            Some(held) => *held = Some(looked),
            None => drop(self.tell_look(id, looked, tell)),
        }
    }

    fn take_stall(&mut self, id: Id, tell: &mut Tell<'_>) {
        let Some(file) = self.followed.get_mut(&id) else { return };
        if !std::mem::replace(&mut file.is_stalled, true) {
            self.looks_under_way -= 1;
        }
        file.tell_problem(Some(Problem::Unresponsive), tell);
        self.owed.remove(&id);
    }

    fn tell_arrivals(&mut self, tell: &mut Tell<'_>) {
        while let Some(&id) = self.arrivals.batch.front() {
            let file = &self.followed[&id];
            let (is_stalled, is_new) = (file.is_stalled, file.number.is_none());
            self.arrivals.has_earlier_part &= file.input.continues || !is_new;
            if let Some(looked) = self.arrivals.looked.get_mut(&id).and_then(Option::take) {
                if self.tell_look(id, looked, tell) {
                    return;
                }
            } else if is_stalled {
                self.announce(id, tell);
                self.take_stall(id, tell);
            } else {
                return;
            }
            self.arrivals.batch.pop_front();
            self.arrivals.looked.remove(&id);
        }
    }

    fn announce(&mut self, id: Id, tell: &mut Tell<'_>) {
        let Some(file) = self.followed.get_mut(&id).filter(|file| file.number.is_none()) else { return };
        file.number = Some(self.log_count);
        self.log_count += 1;
        self.must_count_logs = true;
        let is_in_order = !self.has_looked && self.arrivals.batch.front() == Some(&id);
        let continues = file.input.continues && is_in_order && self.arrivals.has_earlier_part;
        self.arrivals.has_earlier_part = true;
        tell(News::Log(&Input { continues, ..file.input.clone() }));
        if file.is_part && self.has_looked {
            tell(News::Rewritten);
        }
        if let Some(folder) = absolute(&file.input.path).parent() {
            self.waker.watch(folder);
        }
    }

    /// Tells what a look brought, and plans the next. Says whether that has begun, since there is more to read.
    fn tell_look(&mut self, id: Id, (mut tail, mut look): Looked, tell: &mut Tell<'_>) -> bool {
        self.lost.append(&mut look.lost);
        self.lost.drain(..self.lost.len().saturating_sub(MAX_LOST_TRACKS));
        if let Some(target) = look.link_target.take() {
            self.waker.watch(target.parent().unwrap_or(&target));
            self.by_absolute_path.insert(target, id);
        }
        let was_announced = self.followed[&id].number.is_some();
        if !was_announced && self.is_new_log(id, &mut tail, &look) {
            self.announce(id, tell);
        }
        let Some(file) = self.followed.get_mut(&id) else { return false };
        let is_no_log = matches!(tail.content, Content::NoLog | Content::Folder) && look.problem.is_none();
        let can_read_again = file.must_be_read_again() && look.problem.is_none();
        let was_mistaken = is_no_log && (file.told_problem().is_some() || tail.content == Content::Folder);
        if was_announced && (look.is_rewritten || was_mistaken || can_read_again) {
            tell(News::Rewritten);
        }
        let is_gone = file.number.is_none() && look.problem == Some(Problem::Missing);
        if file.told_problem() == Some(&Problem::Missing) && look.problem.is_none() {
            self.waker.watch_again(absolute(&file.input.path).parent().unwrap_or(Path::new("/")));
        }
        file.is_empty = tail.content == Content::NoLog && tail.track.stamp.len == 0;
        file.deliver(&mut tail, look.problem, &self.control, tell);
        if is_gone || matches!(tail.content, Content::Folder) {
            self.forget(id);
            return false;
        }
        self.plan_next_look(id, tail)
    }

    /// Whether a file that was not announced is now a log, and not one that we follow under an earlier name.
    fn is_new_log(&mut self, id: Id, tail: &mut Tail, look: &Look) -> bool {
        let input = &self.followed[&id].input;
        if let Some(problem) = &look.problem {
            return input.is_worth_naming(problem);
        }
        if tail.content != Content::Text || !self.has_looked {
            return !matches!(tail.content, Content::NoLog | Content::Folder);
        }
        let identity = tail.track.stamp.identity;
        let holder = self.by_identity.get(&identity).and_then(|holder| self.followed.get(holder));
        if holder.is_some_and(|holder| holder.identities.contains(&identity)) {
            *tail = Tail::new(input);
            return false;
        }
        if let Some(at) = self.lost.iter().position(|track| track.stamp.identity == identity) {
            tail.track = self.lost.remove(at);
            tail.track.is_behind = true;
        }
        true
    }

    fn plan_next_look(&mut self, id: Id, tail: Box<Tail>) -> bool {
        let file_count = self.followed.len();
        let Some(file) = self.followed.get_mut(&id) else { return false };
        self.open_files = self.open_files - file.open_files + tail.open_files();
        file.open_files = tail.open_files();
        if file.number.is_some() {
            file.identities = tail.identities();
            self.by_identity.insert(tail.track.stamp.identity, id);
        }
        let activity = file.activity(&tail);
        file.interval = pace::interval(activity, if file.number.is_some() { self.log_count } else { file_count });
        if !self.arrivals.is_empty() {
            // Those still to be announced count too.
            file.interval = pace::interval(activity, file_count);
        }
        let (is_behind, is_stream) = (tail.is_behind(), tail.content == Content::Stream);
        file.tail = Some(tail);
        if is_behind {
            file.interval = Duration::ZERO;
            self.start_look(id);
            return true;
        }
        if file.asked >= self.owed_since || is_stream {
            self.owed.remove(&id);
        }
        if !is_stream {
            let is_urgent = self.owed.contains(&id) || (file.is_woken && activity != Activity::Unrelated);
            if is_urgent {
                file.interval = Duration::ZERO;
            }
            let due = Instant::now() + file.interval;
            self.set_due(id, due);
        }
        false
    }

    /// Settles what depends on all the files of a search. Says whether the errors changed.
    fn count_logs(&mut self, tell: &mut Tell<'_>) -> bool {
        let file_at = |path: &Path| self.followed.get(self.by_path.get(path)?);
        let is_log = |file: &Followed| file.number.is_some() && !file.is_blank;
        let (blanks, errors) = self.found.account_for_bare_folders(
            |index| file_at(&self.found.inputs[index].path).is_some_and(is_log),
            |path| file_at(path).is_some_and(|file| file.is_empty || file.is_blank),
        );
        let blanks: BTreeSet<Id> = blanks.iter().map(|&blank| self.by_path[&self.found.inputs[blank].path]).collect();
        for (id, file) in &mut self.followed {
            let is_dropped = file.is_missed || (file.is_blank && !blanks.contains(id));
            if is_dropped && !file.is_dropped {
                tell(News::Rewritten);
            }
            file.is_dropped = is_dropped;
        }
        for id in blanks {
            if self.followed[&id].number.is_none() {
                self.announce(id, tell);
                if let Some(file) = self.followed.get_mut(&id) {
                    file.is_blank = true;
                    file.tell_problem(None, tell);
                }
            }
        }
        self.must_count_logs = false;
        std::mem::replace(&mut self.errors, errors) != self.errors
    }
}

fn absolute(path: &Path) -> PathBuf {
    path::absolute(path).unwrap_or_else(|_| path.into())
}
