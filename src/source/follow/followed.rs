//! One file that a follower looks at, and what it has told of it.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use super::pace::{ACTIVE_FOR, Activity};
use super::tail::{Content, Look, Tail};
use crate::event::{EventCode, time};
use crate::source::control::Control;
use crate::source::error::Problem;
use crate::source::file::Identity;
use crate::source::input::{Input, SNIFF_BYTES};
use crate::source::names::is_named_like_a_log;
use crate::source::piece::{Ending, Piece};
use crate::source::scan::scan_with;

pub(crate) enum News<'n> {
    /// A log to follow. Logs are numbered from 0 in the order announced.
    Log(&'n Input),
    Piece(&'n Piece<'n>),
    /// What was told so far is no longer what a fresh read would give. Following goes on, for those who want a stream.
    Rewritten,
}

pub(super) type Tell<'t> = dyn FnMut(News<'_>) + Send + 't;

pub(super) struct Followed {
    pub input: Input,
    /// Whether it is one of several parts of a rotated log.
    pub is_part: bool,
    /// Its number, once it has been announced as a log.
    pub number: Option<usize>,
    /// `None` while a look has it.
    pub tail: Option<Box<Tail>>,
    pub is_empty: bool,
    /// Whether it counts as a log only because its folder has no other.
    pub is_blank: bool,
    /// Whether searches have stopped finding it.
    pub is_missed: bool,
    /// Whether it was told that a fresh read would not have this log.
    pub is_dropped: bool,
    /// Whether it is packed or a stream, and has been read.
    pub was_read_once: bool,
    pub is_stream: bool,
    pub is_stalled: bool,
    pub identities: Vec<Identity>,
    pub open_files: usize,
    pub due: Option<Instant>,
    pub asked: Instant,
    /// Whether it changed while a look had it.
    pub is_woken: bool,
    pub interval: Duration,
    told_ending: Option<Ending>,
    grew: Option<Instant>,
    /// Submissions less endings. It only sets the pace, so it need not be exact.
    live_jobs: Option<i64>,
}

impl Followed {
    pub fn new(input: Input, is_part: bool) -> Self {
        Self {
            tail: Some(Box::new(Tail::new(&input))),
            input,
            is_part,
            number: None,
            is_empty: false,
            is_blank: false,
            is_missed: false,
            is_dropped: false,
            was_read_once: false,
            is_stream: false,
            is_stalled: false,
            identities: Vec::new(),
            open_files: 0,
            due: None,
            asked: Instant::now(),
            is_woken: false,
            interval: Duration::ZERO,
            told_ending: None,
            grew: None,
            live_jobs: None,
        }
    }

    pub fn told_problem(&self) -> Option<&Problem> {
        self.told_ending.as_ref()?.problem.as_ref()
    }

    /// Whether a fresh read would now differ from what was told, by more than new events.
    pub fn is_contradicted_by(&self, tail: &Tail, look: &Look) -> bool {
        let was_taken_for_a_log = match tail.content {
            Content::Folder => true,
            Content::NoLog => self.told_problem().is_some(),
            _ => false,
        };
        look.is_rewritten || (look.problem.is_none() && (was_taken_for_a_log || self.must_be_read_again()))
    }

    /// Tells what `tail` fetched, and how the log stands now.
    pub fn deliver(&mut self, tail: &mut Tail, problem: Option<Problem>, control: &Control, tell: &mut Tell<'_>) {
        self.is_empty = tail.content == Content::NoLog && tail.track.stamp.len == 0;
        let Some(number) = self.number else { return };
        if matches!(tail.content, Content::Packed | Content::Stream) && !self.was_read_once {
            self.read_once(number, control, tell);
            tail.track.ending = self.told_ending.clone().unwrap_or_default();
            return;
        }
        tail.deliver(number, &self.input, &mut |piece| {
            control.count_bytes(piece.bytes);
            for event in &piece.events {
                match event.event_code() {
                    EventCode::SUBMIT | EventCode::CLUSTER_SUBMIT => *self.live_jobs.get_or_insert(0) += 1,
                    EventCode::TERMINATED | EventCode::ABORTED | EventCode::CLUSTER_REMOVE => {
                        self.live_jobs = self.live_jobs.map(|jobs| jobs - 1);
                    }
                    _ => {}
                }
            }
            self.is_blank = false;
            self.grew = self.told_ending.is_some().then(Instant::now);
            tell(News::Piece(piece));
        });
        if !tail.is_behind() {
            let ending = tail.track.ending.clone();
            self.tell_ending(Ending { problem: problem.or(ending.problem), ..ending }, tell);
        }
    }

    pub fn tell_problem(&mut self, problem: Option<Problem>, tell: &mut Tell<'_>) {
        self.tell_ending(Ending { problem, ..self.told_ending.clone().unwrap_or_default() }, tell);
    }

    fn tell_ending(&mut self, ending: Ending, tell: &mut Tell<'_>) {
        let ending = Some(ending);
        if let Some(number) = self.number.filter(|_| ending != self.told_ending) {
            self.told_ending.clone_from(&ending);
            tell(News::Piece(&Piece { input: number, bytes: 0, events: Vec::new(), damage: Vec::new(), ending }));
        }
    }

    fn read_once(&mut self, number: usize, control: &Control, tell: &mut Tell<'_>) {
        let mut state = (tell, None);
        scan_with(std::slice::from_ref(&self.input), control, &mut state, |pieces, (), turn| {
            turn.take(|(tell, ending)| {
                for piece in pieces {
                    tell(News::Piece(&Piece { input: number, ..piece.clone() }));
                    ending.clone_from(&piece.ending);
                }
            });
            ControlFlow::Continue(())
        });
        self.told_ending = state.1;
        self.was_read_once = true;
    }

    /// Whether its one reading failed for a cause that can go away.
    pub fn must_be_read_again(&self) -> bool {
        self.was_read_once && self.told_problem().is_some_and(Problem::can_clear)
    }

    pub fn activity(&self, tail: &Tail) -> Activity {
        let stamp = tail.track.stamp;
        let quiet = Activity::Quiet { since_written: Duration::from_secs((time::now() - stamp.written).max(0) as u64) };
        if self.grew.is_some_and(|grew| grew.elapsed() < ACTIVE_FOR) {
            Activity::Active
        } else if self.told_problem().is_some() {
            quiet
        } else if self.was_read_once || self.live_jobs.is_some_and(|jobs| jobs <= 0) {
            Activity::Finished
        } else if self.number.is_some() {
            quiet
        } else if tail.content == Content::NoLog && stamp.len >= SNIFF_BYTES as u64 {
            Activity::Unrelated
        } else if is_named_like_a_log(&self.input.path) {
            quiet
        } else {
            Activity::Finished
        }
    }
}
