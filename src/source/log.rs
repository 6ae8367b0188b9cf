//! What is known of one file, apart from its jobs.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use super::error::{Error, Problem};
use super::input::Input;
use super::piece::{Ending, Piece};
use crate::event::{Body, Damage, Event, EventCode};

/// Only this much damage is kept of one log. The rest is counted.
const MAX_DAMAGE: usize = 100;

#[derive(Clone, Debug, Default)]
pub(crate) struct Log {
    pub path: PathBuf,
    /// The index of the first part of its rotated log, or its own.
    pub source: u32,
    pub events: u64,
    /// The time of its latest event, in seconds since 1970.
    pub last_event: Option<i64>,
    /// Whether it is the earliest part that we have of a global event log, and not the first that was written.
    pub lacks_its_start: bool,
    is_first_part: bool,
    pub damage: Vec<Damage>,
    pub damaged_places: u64,
    pub may_lack_events: bool,
    /// Whether a submit event was damaged, so that a whole job may be unknown.
    pub may_lack_jobs: bool,
    /// `None` for a file that a search found, and that is no log.
    pub ending: Option<Ending>,
}

impl Log {
    /// The log of `input`, which comes after `earlier`.
    pub fn new(input: &Input, earlier: &[Self]) -> Self {
        let source = earlier.last().filter(|_| input.continues).map_or(earlier.len() as u32, |last| last.source);
        let is_first_part = source as usize == earlier.len();
        Self { path: input.path.clone(), source, is_first_part, ..Self::default() }
    }

    pub fn absorb(&mut self, piece: &Piece<'_>) {
        if let Some(first) = piece.events.first().filter(|_| self.events == 0 && self.is_first_part) {
            self.lacks_its_start = rotation_sequence(first).is_some_and(|sequence| sequence > 1);
        }
        if let Some(last) = piece.events.last() {
            self.last_event = Some(last.time().unix_seconds());
        }
        self.events += piece.events.len() as u64;
        self.may_lack_events |= piece.damage.iter().any(Damage::may_hide_events);
        self.may_lack_jobs |= piece.damage.iter().any(|damage| damage.hides_a_submit);
        let mut damage = piece.damage.as_slice();
        // A very long line comes in several pieces.
        if let (Some(last), [first, rest @ ..]) = (self.damage.last_mut(), damage)
            && (last.line, last.kind) == (first.line, first.kind)
        {
            last.bytes += first.bytes;
            damage = rest;
        }
        self.damaged_places += damage.len() as u64;
        self.damage.extend(damage.iter().take(MAX_DAMAGE - self.damage.len()));
        if piece.ending.is_some() {
            self.ending.clone_from(&piece.ending);
        }
    }

    pub fn is_stdin(&self) -> bool {
        self.path == Path::new("-")
    }

    pub fn name(&self) -> Cow<'_, str> {
        if self.is_stdin() { "standard input".into() } else { self.path.to_string_lossy() }
    }

    pub fn problem(&self) -> Option<&Problem> {
        self.ending.as_ref()?.problem.as_ref()
    }

    pub fn error(&self) -> Option<Error> {
        self.problem().map(|problem| Error::new(&self.path, problem.clone()))
    }

    /// Whether it was read as a log, at least in part.
    pub fn is_read(&self) -> bool {
        self.events > 0 || (self.ending.is_some() && self.problem().is_none())
    }

    pub fn is_missing(&self) -> bool {
        self.problem() == Some(&Problem::Missing)
    }

    pub fn is_empty(&self) -> bool {
        self.is_read() && self.events == 0
    }

    pub fn written(&self) -> i64 {
        self.ending.as_ref().map_or(0, |ending| ending.written)
    }

    /// The line of a last record that is not all there, once its writer has had a minute to end it.
    pub fn cut_at(&self, now: i64) -> Option<u64> {
        self.ending.as_ref()?.cut_at.filter(|_| now - self.written() >= 60 || self.is_stdin())
    }
}

/// Which part of a global event log this header opens, counted from 1.
fn rotation_sequence(event: &Event<'_>) -> Option<u64> {
    if event.event_code() != EventCode::GENERIC {
        return None;
    }
    let Body::Generic { info: Some(info) } = event.body() else { return None };
    let mut fields = info.strip_prefix("Global JobLog:")?.split_whitespace();
    fields.find_map(|field| field.strip_prefix("sequence="))?.parse().ok()
}
