//! What is known of one file, apart from its jobs.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;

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
    /// Whether it is the first part that we have of a global event log, and some part was rotated away unread.
    pub lacks_its_start: bool,
    /// Which part of a global event log it is, counted from 1.
    pub sequence: Option<u64>,
    pub damage: Vec<Damage>,
    pub damaged_places: u64,
    pub may_lack_events: bool,
    /// Whether a submit event was damaged, so that a whole job may be unknown.
    pub may_lack_jobs: bool,
    /// `None` for a file that a search found, and that is no log.
    pub ending: Option<Ending>,
    /// This log as it was without the damage after its last record.
    before_trailing_damage: Option<Box<Log>>,
}

impl Log {
    /// The log of `input`, which comes after `earlier`.
    pub fn new(input: &Input, earlier: &[Self]) -> Self {
        let source = earlier.last().filter(|_| input.continues).map_or(earlier.len() as u32, |last| last.source);
        Self::in_source(&input.path, source)
    }

    pub fn in_source(path: &Path, source: u32) -> Self {
        Self { path: path.into(), source, ..Self::default() }
    }

    pub fn absorb(&mut self, piece: &Piece<'_>) {
        if self.events == 0 {
            self.sequence = piece.events.first().and_then(rotation_sequence);
        }
        if let Some(last) = piece.events.last() {
            self.last_event = Some(last.time().unix_seconds());
        }
        self.events += piece.events.len() as u64;
        self.add_damage(&piece.damage);
        if piece.ending.is_some() {
            self.ending.clone_from(&piece.ending);
        }
    }

    /// Replaces the damage after the last record, which more bytes can turn into something else.
    pub fn set_trailing_damage(&mut self, damage: &[Damage]) {
        if let Some(before) = self.before_trailing_damage.take() {
            *self = Self { path: std::mem::take(&mut self.path), ending: self.ending.take(), ..*before };
        }
        if !damage.is_empty() {
            self.before_trailing_damage = Some(Box::new(self.clone()));
            self.add_damage(damage);
        }
    }

    fn add_damage(&mut self, mut damage: &[Damage]) {
        self.may_lack_events |= damage.iter().any(Damage::may_hide_events);
        self.may_lack_jobs |= damage.iter().any(|damage| damage.hides_a_submit);
        // A very long line comes in several pieces.
        if let (Some(last), [first, rest @ ..]) = (self.damage.last_mut(), damage)
            && (last.line, last.kind) == (first.line, first.kind)
        {
            last.bytes += first.bytes;
            damage = rest;
        }
        self.damaged_places += damage.len() as u64;
        self.damage.extend(damage.iter().take(MAX_DAMAGE - self.damage.len()));
    }

    /// Whether it is the schedd's log of everyone's jobs.
    pub fn is_global(&self) -> bool {
        self.sequence.is_some()
    }

    pub fn is_stdin(&self) -> bool {
        self.path.as_os_str() == "-"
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

/// Finds the global event logs whose parts, by their numbers, are not all there.
pub(crate) fn mark_missing_parts(logs: &mut [Log]) {
    let mut last_sequences = FxHashMap::default();
    for index in 0..logs.len() {
        let Log { source, sequence: Some(sequence), .. } = logs[index] else { continue };
        let last = last_sequences.insert(source, sequence).unwrap_or(0);
        logs[source as usize].lacks_its_start |= sequence.saturating_sub(last) > 1;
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
