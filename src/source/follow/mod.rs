//! Follows many logs. Worker threads poll the files. The callback runs on the caller's thread.

mod files;
mod followed;
mod news;
mod pace;
mod poll;
mod schedule;
mod searcher;
mod track;
mod waker;

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rustc_hash::FxHashSet;

pub(crate) use news::News;

use super::control::{BRIEF_PATIENCE, Control, Stage};
use super::error::{Error, Problem};
use super::find::{Found, Layout};
use crate::os::{NoResult, Reply, absolute};
use files::{FileId, Files, Next};
use news::OnNews;
use pace::{ACTIVE_INTERVAL, Activity};
use poll::{Poll, PollResult};
use schedule::Schedule;
use searcher::Searcher;
use waker::Waker;

/// A poll ends after this even with no news, since its caller has other work.
const LONGEST_POLL: Duration = Duration::from_secs(1);
/// How long a poll waits for the files that are being read, beyond its timeout or its first news.
const LINGER: Duration = Duration::from_millis(15);

pub(crate) struct Follower {
    /// The last search.
    pub found: Found,
    /// The errors of that search, and one for each folder that has no log.
    pub errors: Vec<Error>,
    /// How many logs there were when `errors` was set. `None` after a new search.
    errors_are_for: Option<usize>,
    control: Control,
    searcher: Searcher,
    files: Files,
    schedule: Schedule,
    waker: Waker,
}

impl Follower {
    /// An empty list of paths means `.`, and `None` means nothing.
    pub fn new(paths: Option<Vec<PathBuf>>, layout: Layout, control: &Control) -> Self {
        let schedule = Schedule::new();
        Self {
            found: Found::default(),
            errors: Vec::new(),
            errors_are_for: None,
            control: control.clone(),
            searcher: Searcher::new(paths, layout, control),
            files: Files::default(),
            waker: Waker::new(schedule.interrupter()),
            schedule,
        }
    }

    pub fn paths(&self) -> Option<&[PathBuf]> {
        self.searcher.paths()
    }

    /// Follows these paths from now on, and reads the new ones. The logs of files that were left out are withdrawn.
    pub fn set_paths(&mut self, paths: Option<Vec<PathBuf>>, on_news: &mut OnNews<'_>) {
        let mut left_out: FxHashSet<&PathBuf> = self.paths().into_iter().flatten().collect();
        for path in paths.iter().flatten() {
            left_out.remove(path);
        }
        let dropped = self.files.iter().filter(|(_, file)| left_out.contains(&file.input.path));
        for id in dropped.map(|(id, _)| id).collect::<Vec<_>>() {
            self.files.remove(id, on_news);
            self.schedule.remove(id);
        }
        self.searcher.set_paths(paths);
        self.poll_all(on_news);
    }

    /// Reads these files, which a search skipped, as logs.
    pub fn trust(&mut self, paths: &[PathBuf], on_news: &mut OnNews<'_>) {
        self.finish_running_polls(on_news);
        let ids: Vec<FileId> = paths.iter().filter_map(|path| self.files.trust(path)).collect();
        self.read_in_order(&ids, on_news);
        self.update_errors();
    }

    fn finish_running_polls(&mut self, on_news: &mut OnNews<'_>) {
        while self.handle_next_reply(Duration::ZERO, on_news) {}
        while self.schedule.is_running() && !self.control.is_stopped() {
            self.handle_next_reply(LINGER, on_news);
        }
    }

    /// Waits up to `timeout` for news, and says whether anything changed. The first call reads everything.
    pub fn poll(&mut self, timeout: Duration, on_news: &mut OnNews<'_>) -> bool {
        if !self.files.is_live {
            return self.poll_all(on_news);
        }
        let mut deadline = Instant::now() + timeout.min(LONGEST_POLL);
        let mut changed = false;
        loop {
            changed |= self.noting_change(on_news, |follower, on_news| follower.step(deadline, on_news));
            let now = Instant::now();
            if changed {
                deadline = deadline.min(now);
            }
            let lingers = self.schedule.is_running() && now < deadline + LINGER;
            if now >= deadline && !lingers {
                return changed;
            }
        }
    }

    /// Searches the folders and reads every log now, whatever is due. Says whether anything changed.
    pub fn poll_all(&mut self, on_news: &mut OnNews<'_>) -> bool {
        let mut changed = self.noting_change(on_news, |follower, on_news| {
            let found = follower.searcher.search_now();
            follower.control.enter(Stage::Reading);
            // A poll that began earlier may have missed something, so its file is polled again.
            follower.finish_running_polls(on_news);
            let known = follower.schedule.take_all();
            follower.read_in_order(&known, on_news);
            follower.handle_search_result(found, on_news)
        });
        if self.control.is_stopped() {
            self.errors = vec![Error::new(Path::new("."), Problem::Stopped)];
            changed = true;
        }
        self.control.enter(Stage::Read);
        changed |= !self.files.is_live;
        self.files.is_live = true;
        changed
    }

    /// Whether all has been read that ever can be: the paths are streams or compressed files.
    pub fn is_exhausted(&self) -> bool {
        self.files.is_live
            && self.paths().is_some()
            && self.found.folders.is_empty()
            && self.files.iter().all(|(_, file)| file.is_exhausted())
    }

    /// Says whether `work` changed anything: by its own word, by any news, or in the errors.
    fn noting_change(
        &mut self,
        on_news: &mut OnNews<'_>,
        work: impl FnOnce(&mut Self, &mut OnNews<'_>) -> bool,
    ) -> bool {
        let mut has_news = false;
        let changed = work(self, &mut |news| {
            has_news = true;
            on_news(news);
        });
        self.update_errors() || changed || has_news
    }

    fn update_errors(&mut self) -> bool {
        if self.errors_are_for.replace(self.files.log_count) == Some(self.files.log_count) {
            return false;
        }
        let logs = self.files.iter().filter(|(_, file)| file.announced.is_some());
        let errors = self.found.errors_given_logs(logs.map(|(_, file)| file.input.path.as_path()));
        std::mem::replace(&mut self.errors, errors) != self.errors
    }

    /// Starts what is due, and waits for one result until `deadline`. Says whether a search saw other files.
    fn step(&mut self, deadline: Instant, on_news: &mut OnNews<'_>) -> bool {
        for path in self.waker.changes() {
            match self.files.at_absolute_path(&path) {
                Some(id) => self.schedule.wake(id),
                None => self.searcher.note_new_file(),
            }
        }
        while let Some(id) = self.schedule.take_due() {
            if let Some(poll) = self.files.next_poll(id, self.schedule.interval(id)) {
                self.schedule.start(id, poll);
            }
        }
        self.searcher.start_if_due(self.schedule.interrupter());
        let until = [self.schedule.next_due(), self.searcher.due()].into_iter().flatten().fold(deadline, Instant::min);
        let least_wait = if self.schedule.is_running() { LINGER } else { Duration::ZERO };
        self.handle_next_reply(until.saturating_duration_since(Instant::now()).max(least_wait), on_news);
        self.searcher.take_result().is_some_and(|found| self.handle_search_result(found, on_news))
    }

    /// Says whether there was one.
    fn handle_next_reply(&mut self, timeout: Duration, on_news: &mut OnNews<'_>) -> bool {
        match self.schedule.next_reply(timeout) {
            Some(Reply::Done(id, result)) => self.catch_up(id, Ok(result), on_news),
            Some(Reply::Stalled(id)) => drop(self.files.handle_failure(id, Problem::Unresponsive, on_news)),
            Some(Reply::Interrupted) => {}
            None => return false,
        }
        true
    }

    /// Reads the files that are new. Says whether the files beside the logs changed.
    fn handle_search_result(&mut self, found: Found, on_news: &mut OnNews<'_>) -> bool {
        if found.folders != self.found.folders {
            for folder in &found.folders {
                self.waker.watch_again(&absolute(folder));
            }
        }
        let new: Vec<FileId> = found.inputs.iter().filter_map(|input| self.files.add_if_new(input)).collect();
        self.read_in_order(&new, on_news);
        for id in new {
            self.files.detach_if_rotated(id);
        }
        let changed = found.files != self.found.files;
        self.found = found;
        self.errors_are_for = None;
        changed
    }

    /// Reads these files to their ends, one after another. Their first polls are made side by side.
    fn read_in_order(&mut self, ids: &[FileId], on_news: &mut OnNews<'_>) {
        let (ids, polls): (Vec<FileId>, Vec<Poll>) =
            ids.iter().filter_map(|&id| Some((id, self.files.next_poll(id, Duration::ZERO)?))).unzip();
        for (id, result) in ids.into_iter().zip(self.run_now(polls)) {
            self.catch_up(id, result, on_news);
        }
    }

    fn run_now(&self, polls: Vec<Poll>) -> impl Iterator<Item = Result<PollResult, NoResult>> + use<> {
        let calls = polls.into_iter().map(|poll| (poll.input.path.clone(), move || poll.run()));
        self.control.in_order(BRIEF_PATIENCE, calls).sized_by(PollResult::size)
    }

    /// Handles a poll's result, and reads on to the end of that file and of any that took its place.
    fn catch_up(&mut self, id: FileId, result: Result<PollResult, NoResult>, on_news: &mut OnNews<'_>) {
        let mut queue = VecDeque::new();
        self.handle_poll_result(id, result, &mut queue, on_news);
        while let Some(id) = queue.pop_front() {
            let polls = self.files.next_poll(id, Duration::ZERO).into_iter().collect();
            if let Some(result) = self.run_now(polls).next() {
                self.handle_poll_result(id, result, &mut queue, on_news);
            }
        }
    }

    /// `queue` has the files that must be polled at once, in order.
    fn handle_poll_result(
        &mut self,
        id: FileId,
        result: Result<PollResult, NoResult>,
        queue: &mut VecDeque<FileId>,
        on_news: &mut OnNews<'_>,
    ) {
        let was_missing = self.files.get(id).is_some_and(|file| file.problem() == Some(&Problem::Missing));
        let link_target = result.as_ref().ok().and_then(|result| result.link_target.clone());
        let log_count = self.files.log_count;
        let next = match result {
            Ok(result) => self.files.handle(id, result, &self.control, on_news),
            Err(NoResult::Stalled) => self.files.handle_failure(id, Problem::Unresponsive, on_news),
            Err(NoResult::Stopped) => Next::Wait,
        };
        if let Some(folder) = link_target.as_deref().and_then(Path::parent) {
            self.waker.watch(folder);
        }
        if let Some(file) = self.files.get(id) {
            let folder = || absolute(&file.input.path).parent().map(PathBuf::from).unwrap_or_default();
            if was_missing && file.problem() != Some(&Problem::Missing) {
                self.waker.watch_again(&folder());
            } else if self.files.log_count > log_count {
                self.waker.watch(&folder());
            }
        }
        match next {
            Next::Wait => self.plan_next_poll(id),
            Next::Repeat => queue.push_front(id),
            Next::Successor(successor) => {
                queue.push_front(successor);
                queue.push_front(id);
            }
            Next::AskOwner(owner) => {
                self.schedule.wake(owner);
                self.plan_next_poll(id);
            }
            Next::Search => {
                self.searcher.forget_what_paths_are();
                self.schedule.remove(id);
            }
            Next::Stop => self.schedule.remove(id),
        }
    }

    fn plan_next_poll(&mut self, id: FileId) {
        let Some(file) = self.files.get(id) else { return self.schedule.remove(id) };
        let activity = file.activity();
        let interval = if self.schedule.is_woken(id) && activity != Activity::Unrelated {
            Duration::ZERO
        } else if file.awaits_next_part() {
            ACTIVE_INTERVAL
        } else if file.announced.is_some() && self.files.is_live {
            pace::interval(activity, self.files.log_count)
        } else {
            pace::interval(activity, self.files.iter().len())
        };
        self.schedule.plan(id, interval);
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

    fn poll_all(follower: &mut Follower, logs: &mut Vec<Log>) {
        follower.poll_all(&mut |news| match news {
            News::Log { path, source } => logs.push(Log::in_source(path, source)),
            News::Piece(piece) => logs[piece.input].absorb(piece),
            News::Moved { log, path } => logs[log].path = path.into(),
            News::Withdrawn { .. } | News::TrailingDamage { .. } => panic!("nothing was rewritten or damaged"),
        });
    }

    #[test]
    fn a_log_is_unresponsive_while_its_server_is_away_and_then_is_read_on() {
        let folder = tempfile::tempdir().unwrap();
        let log = folder.path().join("a.log");
        fs::write(&log, EVENT).unwrap();
        let mut follower = Follower::new(Some(vec![log.clone()]), |_| None, &Control::default());
        let mut logs = Vec::new();
        poll_all(&mut follower, &mut logs);

        // One call that hangs in the folder is all that we can know of a server that has stopped.
        let (come_back, server) = mpsc::channel();
        let mut hanging = IoPool::new(Duration::ZERO);
        hanging.start(0, folder.path(), move || server.recv().unwrap());
        assert!(matches!(hanging.next(Duration::from_secs(60)), Some(Reply::Stalled(0))));
        fs::write(&log, EVENT.repeat(2)).unwrap();
        poll_all(&mut follower, &mut logs);
        assert_eq!((logs[0].problem(), logs[0].events), (Some(&Problem::Unresponsive), 1));

        come_back.send(()).unwrap();
        let started = Instant::now();
        while logs[0].problem().is_some() && started.elapsed() < Duration::from_secs(60) {
            std::thread::sleep(LINGER);
            poll_all(&mut follower, &mut logs);
        }
        assert_eq!((logs[0].problem(), logs[0].events), (None, 2));
    }

    #[test]
    fn a_rotation_reads_only_what_is_new_and_each_part_keeps_its_number() {
        let folder = tempfile::tempdir().unwrap();
        let name =
            |age: usize| folder.path().join(if age == 0 { "EventLog".into() } else { format!("EventLog.{age}") });
        let rotate = |sequence: usize| {
            for age in (1..sequence).rev() {
                fs::rename(name(age - 1), name(age)).unwrap();
            }
            let header = format!("008 (0.0.0) 2025-03-04 10:00:00 Global JobLog: sequence={sequence}\n...\n");
            fs::write(name(0), header + &EVENT.replace("(1.", &format!("({sequence}.")).repeat(50)).unwrap();
        };
        rotate(1);
        rotate(2);
        let control = Control::default();
        let mut follower = Follower::new(Some(vec![folder.path().into()]), |_| None, &control);
        let mut logs = Vec::new();
        for sequences in [0..0, 3..4, 4..7, 0..0] {
            sequences.for_each(rotate);
            poll_all(&mut follower, &mut logs);
        }
        let parts: Vec<_> = logs.iter().map(|log| (log.path.clone(), log.source, log.events)).collect();
        assert_eq!(parts, (0..6).rev().map(|age| (name(age), 0, 51)).collect::<Vec<_>>());
        assert_eq!(control.bytes_read(), (0..6).map(|age| name(age).metadata().unwrap().len()).sum::<u64>());
    }
}
