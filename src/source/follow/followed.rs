//! One file that is followed, and what has been reported of it.

use std::fs::File;
use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::news::{News, OnNews};
use super::pace::{ACTIVE_FOR, Activity};
use super::poll::{Fetched, Poll};
use super::track::Track;
use crate::event::{EventCode, time};
use crate::source::control::Control;
use crate::source::error::Problem;
use crate::source::input::{Input, SNIFF_BYTES};
use crate::source::names::is_named_like_a_log;
use crate::source::piece::{Ending, Piece};
use crate::source::scan::scan_with;

/// How long a rotation or an editor may leave a path empty, and a writer may go on with a rotated file.
const ROTATION_TIME: Duration = Duration::from_secs(3);

/// What the file turned out to be.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Content {
    Unknown,
    NoLog,
    /// Text that HTCondor can append to.
    Text,
    /// A compressed or UTF-16 file, which is read whole.
    Encoded,
    Stream,
}

/// A file's numbers, once it has been announced as a log.
#[derive(Clone, Copy)]
pub(super) struct Announced {
    pub log: usize,
    pub source: u32,
}

pub(super) struct Followed {
    pub input: Input,
    pub content: Content,
    pub track: Track,
    /// `None` also while a poll has it.
    pub file: Option<Arc<File>>,
    pub announced: Option<Announced>,
    /// The source of the log that had this path before.
    pub predecessor: Option<u32>,
    /// When the file left its path. From then on only the open file is polled.
    pub detached: Option<Instant>,
    created: Instant,
    reported_ending: Option<Ending>,
    grew: Option<Instant>,
    /// Submissions less endings. It only sets the pace, so it need not be exact.
    live_jobs: Option<i64>,
}

impl Followed {
    pub fn new(input: Input) -> Self {
        Self {
            input,
            content: Content::Unknown,
            track: Track::default(),
            file: None,
            announced: None,
            predecessor: None,
            detached: None,
            created: Instant::now(),
            reported_ending: None,
            grew: None,
            live_jobs: None,
        }
    }

    /// Whether it is read as a log whatever it holds.
    pub fn is_trusted(&self) -> bool {
        let has_been_a_log = match self.content {
            Content::Text => true,
            Content::Encoded => self.reported_ending.is_some(),
            _ => false,
        };
        self.input.named || self.predecessor.is_some() || has_been_a_log
    }

    /// Whether the path lost its log so recently that the next one is likely on its way.
    pub fn awaits_next_part(&self) -> bool {
        self.predecessor.is_some() && self.announced.is_none() && self.created.elapsed() < ROTATION_TIME
    }

    /// Whether it was read whole, and need not be read again.
    pub fn is_exhausted(&self) -> bool {
        matches!(self.content, Content::Encoded | Content::Stream) && !self.track.is_behind
    }

    /// Whether a writer may add to the file after a rename. A running job's shadow keeps its log open.
    pub fn is_worth_keeping_open(&self) -> bool {
        match self.detached {
            Some(since) => since.elapsed() < ROTATION_TIME || !(self.track.position.is_global || self.has_finished()),
            None if self.content == Content::Unknown => self.is_trusted() || is_named_like_a_log(&self.input.path),
            None => self.content == Content::Text,
        }
    }

    fn has_finished(&self) -> bool {
        self.live_jobs.is_some_and(|jobs| jobs <= 0)
    }

    pub fn next_poll(&mut self, keeps_open: bool, trusts_cache: bool) -> Poll {
        Poll {
            input: self.input.clone(),
            bookmark: self.track.bookmark(),
            file: self.file.take(),
            is_detached: self.detached.is_some(),
            is_trusted: self.is_trusted(),
            keeps_open,
            trusts_cache,
        }
    }

    pub fn add_text(&mut self, log: usize, fetched: &Fetched, control: &Control, on_news: &mut OnNews<'_>) {
        self.content = Content::Text;
        self.track.add(fetched, log, &self.input, &mut |news| {
            if let News::Piece(piece) = &news {
                control.count_bytes(piece.bytes);
                count_live_jobs(&mut self.live_jobs, piece);
                // What is there at the start is no sign of activity.
                if self.reported_ending.is_some() || self.predecessor.is_some() {
                    self.grew = Some(Instant::now());
                }
            }
            on_news(news);
        });
    }

    /// Reads a stream or an encoded file from its start to its end.
    pub fn read_whole(&mut self, log: usize, control: &Control, on_news: &mut OnNews<'_>) {
        let mut state = (on_news, &mut self.reported_ending);
        scan_with(std::slice::from_ref(&self.input), control, &mut state, |pieces, (), turn| {
            turn.take(|(on_news, ending)| {
                for piece in pieces {
                    on_news(News::Piece(&Piece { input: log, ..piece.clone() }));
                    ending.clone_from(&piece.ending);
                }
            });
            ControlFlow::Continue(())
        });
        self.track.ending = self.reported_ending.clone().unwrap_or_default();
        self.track.is_behind = self.problem().is_some_and(Problem::can_clear);
    }

    /// Takes back all that was reported, so that the next poll reads the file from its start.
    pub fn withdraw(&mut self, on_news: &mut OnNews<'_>) {
        if let Some(Announced { log, .. }) = self.announced {
            on_news(News::Withdrawn { log });
        }
        self.track = Track::default();
        self.reported_ending = None;
        self.live_jobs = None;
    }

    pub fn problem(&self) -> Option<&Problem> {
        self.reported_ending.as_ref()?.problem.as_ref()
    }

    /// Reports how the log stands, if that has changed. `problem` is why its last poll failed.
    pub fn report_ending(&mut self, problem: Option<Problem>, on_news: &mut OnNews<'_>) {
        let Some(Announced { log, .. }) = self.announced else { return };
        let Ending { written, cut_at, problem: of_content } = self.track.ending.clone();
        let ending = Some(Ending { written, cut_at, problem: problem.or(of_content) });
        if ending != self.reported_ending {
            self.reported_ending.clone_from(&ending);
            on_news(News::Piece(&Piece { input: log, bytes: 0, events: Vec::new(), damage: Vec::new(), ending }));
        }
    }

    pub fn activity(&self) -> Activity {
        let stamp = self.track.stamp.unwrap_or_default();
        let quiet = Activity::Quiet { since_written: Duration::from_secs((time::now() - stamp.written).max(0) as u64) };
        if self.grew.is_some_and(|grew| grew.elapsed() < ACTIVE_FOR) {
            Activity::Active
        } else if self.problem().is_some() {
            quiet
        } else if self.content == Content::Encoded || self.has_finished() {
            Activity::Finished
        } else if self.is_trusted() {
            quiet
        } else if self.content == Content::NoLog && stamp.len >= SNIFF_BYTES as u64 {
            Activity::Unrelated
        } else if is_named_like_a_log(&self.input.path) {
            quiet
        } else {
            Activity::Finished
        }
    }
}

fn count_live_jobs(live_jobs: &mut Option<i64>, piece: &Piece<'_>) {
    for event in &piece.events {
        match event.event_code() {
            EventCode::SUBMIT | EventCode::CLUSTER_SUBMIT => *live_jobs.get_or_insert(0) += 1,
            EventCode::TERMINATED | EventCode::ABORTED | EventCode::CLUSTER_REMOVE => {
                *live_jobs = live_jobs.map(|jobs| jobs - 1);
            }
            _ => {}
        }
    }
}
