//! Follows many logs. Looks at them are made on other threads, and what they bring is told on the caller's.

mod followed;
mod pace;
mod roster;
mod searcher;
mod tail;
mod track;
mod waker;

use std::collections::{BTreeSet, VecDeque};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) use followed::News;

use super::control::{Control, Stage};
use super::error::{Error, Problem};
use super::find::{Found, Layout};
use super::input::Input;
use super::series::PassedOver;
use crate::os::{Reply, absolute, spread};
use followed::{Followed, Tell};
use roster::{Id, Looked, Roster};
use searcher::Searcher;
use tail::{Content, Look, Tail};
use track::Track;
use waker::Waker;

/// A poll ends after this even with no news, since its caller has other things to look after.
const LONGEST_POLL: Duration = Duration::from_secs(1);
/// How long a poll waits for the looks that are under way, beyond its timeout or its first news.
const LINGER: Duration = Duration::from_millis(15);
/// How many new files are looked at together. They are told in order, so their bytes are held meanwhile.
const ARRIVALS_AT_ONCE: usize = 512;
const MAX_LOST_TRACKS: usize = 1024;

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
    must_settle: bool,
    roster: Roster,
    log_count: usize,
    arrivals: Arrivals,
    /// The tracks of files that have gone. One may turn up under another name.
    lost: Vec<Track>,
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
    fn len(&self) -> usize {
        self.waiting.len() + self.batch.len()
    }

    fn is_empty(&self) -> bool {
        self.len() == 0
    }

    fn start_batch(&mut self, roster: &mut Roster) {
        let size = self.waiting.len().min(ARRIVALS_AT_ONCE);
        self.batch.extend(self.waiting.drain(..size));
        for index in spread(0..size) {
            self.looked.insert(self.batch[index], None);
            roster.start_look(self.batch[index]);
        }
    }
}

impl Follower {
    pub fn new(paths: &[PathBuf], layout: Layout, control: &Control) -> Self {
        let roster = Roster::new();
        Self {
            files: Vec::new(),
            passed_over: Vec::new(),
            errors: Vec::new(),
            stopped_early: false,
            control: control.clone(),
            searcher: Searcher::new(paths, layout, control),
            found: Found::default(),
            has_looked: false,
            must_settle: false,
            log_count: 0,
            arrivals: Arrivals::default(),
            lost: Vec::new(),
            waker: Waker::new(roster.interrupter()),
            roster,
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
            changed |= self.step(if changed { Instant::now() } else { deadline }, tell);
            let now = Instant::now();
            if changed {
                deadline = deadline.min(now);
            }
            let lingers = self.roster.is_looking() && now < deadline + LINGER;
            if now >= deadline && !lingers {
                return changed;
            }
        }
    }

    /// Searches the folders and reads every log now, whatever is due. Says whether anything changed.
    pub fn look_at_everything(&mut self, tell: &mut Tell<'_>) -> bool {
        let found = self.searcher.search_now();
        self.control.enter(Stage::Reading);
        self.roster.wake_all();
        let mut changed = self.take_found(found) || !self.has_looked;
        while (self.must_settle || self.roster.owes_looks()) && !self.control.is_stopped() {
            changed |= self.step(Instant::now(), tell);
        }
        if self.control.is_stopped() {
            self.errors = vec![Error::new(Path::new("."), Problem::Stopped)];
            changed = true;
        }
        self.control.enter(Stage::Read);
        self.has_looked = true;
        changed
    }

    /// Whether all has been read that ever can be: the paths are streams or packed files.
    pub fn is_exhausted(&self) -> bool {
        let is_done = |file: &Followed| file.was_read_once && !file.must_be_read_again();
        self.has_looked && self.found.folders.is_empty() && self.roster.files.values().all(is_done)
    }

    /// Starts the looks that are due, waits for one until `deadline`, and says whether anything changed.
    fn step(&mut self, deadline: Instant, tell: &mut Tell<'_>) -> bool {
        for path in self.waker.changes() {
            match self.roster.by_absolute_path.get(&path) {
                Some(&id) => self.roster.wake(id),
                None => self.searcher.note_new_file(),
            }
        }
        if self.arrivals.batch.is_empty() {
            self.arrivals.start_batch(&mut self.roster);
        }
        self.roster.start_due_looks();
        let next_search = self.searcher.due().filter(|_| self.arrivals.is_empty());
        let until = [self.roster.next_due(), next_search].into_iter().flatten().fold(deadline, Instant::min);
        let least_wait = if self.roster.is_looking() { LINGER } else { Duration::ZERO };
        let mut changed = false;
        let mut tell = |news: News<'_>| {
            changed = true;
            tell(news);
        };
        match self.roster.next_reply(until.saturating_duration_since(Instant::now()).max(least_wait)) {
            Some(Reply::Done(id, looked)) => match self.arrivals.looked.get_mut(&id) {
                Some(held) => *held = Some(looked),
                None => drop(self.tell_look(id, looked, &mut tell)),
            },
            Some(Reply::Stalled(id)) => self.tell_stall(id, &mut tell),
            Some(Reply::Interrupted) | None => {}
        }
        self.tell_arrivals(&mut tell);
        let errors_changed = self.must_settle && self.arrivals.is_empty() && self.settle(&mut tell);
        changed || errors_changed
    }

    fn search_if_due(&mut self) -> bool {
        if self.arrivals.is_empty() && self.searcher.due().is_some_and(|due| due <= Instant::now()) {
            self.searcher.start(self.roster.interrupter());
        }
        self.searcher.result().is_some_and(|found| self.take_found(found))
    }

    /// Says whether the files beside the logs changed.
    fn take_found(&mut self, mut found: Found) -> bool {
        if found.folders != self.found.folders {
            for folder in &found.folders {
                self.waker.watch_again(&absolute(folder));
            }
        }
        // A search that could not see everything proves nothing to be gone.
        if found.errors.is_empty() && !found.stopped_early && found.folders.len() >= self.found.folders.len() {
            let paths: FxHashSet<&Path> = found.inputs.iter().map(|input| input.path.as_path()).collect();
            for file in self.roster.files.values_mut().filter(|file| file.number.is_some()) {
                file.is_missed = !paths.contains(file.input.path.as_path());
            }
        }
        for (index, input) in found.inputs.iter().enumerate() {
            if self.roster.id_of(&input.path).is_none() {
                let is_part = input.continues || found.inputs.get(index + 1).is_some_and(|next| next.continues);
                self.arrivals.waiting.push_back(self.roster.add(Followed::new(input.clone(), is_part)));
            }
        }
        let changed = self.files != found.files;
        self.files = std::mem::take(&mut found.files);
        self.passed_over = std::mem::take(&mut found.passed_over);
        self.stopped_early = found.stopped_early;
        self.found = found;
        self.must_settle = true;
        changed
    }

    fn tell_stall(&mut self, id: Id, tell: &mut Tell<'_>) {
        if let Some(file) = self.roster.files.get_mut(&id) {
            file.tell_problem(Some(Problem::Unresponsive), tell);
        }
    }

    fn tell_arrivals(&mut self, tell: &mut Tell<'_>) {
        while let Some(&id) = self.arrivals.batch.front() {
            let file = &self.roster.files[&id];
            let (is_stalled, is_begun) = (file.is_stalled, file.number.is_some());
            self.arrivals.has_earlier_part &= file.input.continues || is_begun;
            if let Some(looked) = self.arrivals.looked.get_mut(&id).and_then(Option::take) {
                if self.tell_look(id, looked, tell) {
                    return;
                }
            } else if is_stalled {
                self.announce(id, tell);
                self.tell_stall(id, tell);
            } else {
                return;
            }
            self.arrivals.batch.pop_front();
            self.arrivals.looked.remove(&id);
        }
    }

    fn announce(&mut self, id: Id, tell: &mut Tell<'_>) {
        let Some(file) = self.roster.files.get_mut(&id).filter(|file| file.number.is_none()) else { return };
        file.number = Some(self.log_count);
        self.log_count += 1;
        self.must_settle = true;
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
            self.roster.by_absolute_path.insert(target, id);
        }
        let was_announced = self.roster.files[&id].number.is_some();
        if !was_announced && self.is_new_log(id, &mut tail, &look) {
            self.announce(id, tell);
        }
        let Some(file) = self.roster.files.get_mut(&id) else { return false };
        if was_announced && file.is_contradicted_by(&tail, &look) {
            tell(News::Rewritten);
        }
        let is_missing = look.problem == Some(Problem::Missing);
        let has_appeared = file.told_problem() == Some(&Problem::Missing) && !is_missing;
        if has_appeared && let Some(folder) = absolute(&file.input.path).parent() {
            self.waker.watch_again(folder);
        }
        file.deliver(&mut tail, look.problem, &self.control, tell);
        if (is_missing && file.number.is_none()) || tail.content == Content::Folder {
            self.roster.remove(id);
            return false;
        }
        self.roster.plan_next_look(id, tail, self.log_count + self.arrivals.len())
    }

    /// Whether a file that was not announced is now a log, and not one that we follow under an earlier name.
    fn is_new_log(&mut self, id: Id, tail: &mut Tail, look: &Look) -> bool {
        let input = &self.roster.files[&id].input;
        if let Some(problem) = &look.problem {
            return input.is_worth_naming(problem);
        }
        if tail.content != Content::Text || !self.has_looked {
            return !matches!(tail.content, Content::NoLog | Content::Folder);
        }
        let identity = tail.track.stamp.identity;
        if self.roster.has_identity(identity) {
            *tail = Tail::new(input);
            return false;
        }
        if let Some(at) = self.lost.iter().position(|track| track.stamp.identity == identity) {
            tail.track = self.lost.remove(at);
            tail.track.is_behind = true;
        }
        true
    }

    /// Settles what depends on all the files of a search. Says whether the errors changed.
    fn settle(&mut self, tell: &mut Tell<'_>) -> bool {
        let (roster, inputs) = (&self.roster, &self.found.inputs);
        let file_at = |path: &Path| roster.files.get(&roster.id_of(path)?);
        let (blanks, errors) = self.found.account_for_bare_folders(
            |index| file_at(&inputs[index].path).is_some_and(|file| file.number.is_some() && !file.is_blank),
            |path| file_at(path).is_some_and(|file| file.is_empty || file.is_blank),
        );
        let blanks: BTreeSet<Id> = blanks.iter().filter_map(|&blank| roster.id_of(&inputs[blank].path)).collect();
        for (id, file) in &mut self.roster.files {
            let is_dropped = file.is_missed || (file.is_blank && !blanks.contains(id));
            if is_dropped && !file.is_dropped {
                tell(News::Rewritten);
            }
            file.is_dropped = is_dropped;
        }
        for id in blanks {
            self.announce(id, tell);
            if let Some(file) = self.roster.files.get_mut(&id).filter(|file| !file.is_blank) {
                file.is_blank = true;
                file.tell_problem(None, tell);
            }
        }
        self.must_settle = false;
        let changed = self.errors != errors;
        self.errors = errors;
        changed
    }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::sync::mpsc;

    use super::*;
    use crate::os::IoPool;
    use crate::source::Log;

    const EVENT: &str = "000 (1.0.0) 2025-03-04 10:00:00 Job submitted\n...\n";

    fn look(follower: &mut Follower, logs: &mut Vec<Log>) {
        follower.look_at_everything(&mut |news| match news {
            News::Log(input) => logs.push(Log::new(input, logs)),
            News::Piece(piece) => logs[piece.input].absorb(piece),
            News::Rewritten => panic!("nothing was rewritten"),
        });
    }

    #[test]
    fn a_log_is_unresponsive_while_its_server_is_away_and_then_is_read_on() {
        let folder = tempfile::tempdir().unwrap();
        let log = folder.path().join("a.log");
        fs::write(&log, EVENT).unwrap();
        let (mut follower, mut logs) =
            (Follower::new(std::slice::from_ref(&log), |_| None, &Control::default()), Vec::new());
        look(&mut follower, &mut logs);

        // One call that hangs in the folder is all that we can know of a server that has stopped.
        let (come_back, server) = mpsc::channel();
        let mut hanging = IoPool::new(Duration::ZERO);
        hanging.start(0, folder.path(), move || server.recv().unwrap());
        assert!(matches!(hanging.next(Duration::from_secs(60)), Some(Reply::Stalled(0))));
        fs::write(&log, EVENT.repeat(2)).unwrap();
        look(&mut follower, &mut logs);
        assert_eq!((logs[0].problem(), logs[0].events), (Some(&Problem::Unresponsive), 1));

        come_back.send(()).unwrap();
        let started = Instant::now();
        while logs[0].problem().is_some() && started.elapsed() < Duration::from_secs(60) {
            std::thread::sleep(LINGER);
            look(&mut follower, &mut logs);
        }
        assert_eq!((logs[0].problem(), logs[0].events), (None, 2));
    }
}
