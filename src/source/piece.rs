//! A stretch of a log, framed, and placed in its file: with line numbers and years.

use std::borrow::Cow;

use super::error::Problem;
use crate::event::{Calendar, Damage, DamageKind, Event, Frames, Remainder, YearSurvey, frame};

/// How a log stands once all of it has been read.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Ending {
    pub written: i64,
    /// The line of a last record that is not all there.
    pub cut_at: Option<u64>,
    pub problem: Option<Problem>,
}

#[derive(Clone, Debug)]
pub(crate) struct Piece<'a> {
    /// Its index among the inputs.
    pub input: usize,
    pub bytes: usize,
    pub events: Vec<Event<'a>>,
    pub damage: Vec<Damage>,
    /// Set on a file's last piece.
    pub ending: Option<Ending>,
}

/// A chunk as text.
pub(super) struct Decoded<'a> {
    text: Cow<'a, str>,
    was_lossy: bool,
}

impl<'a> Decoded<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        let (text, was_lossy) = encoding_rs::UTF_8.decode_without_bom_handling(bytes);
        Self { text, was_lossy }
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    pub fn frame(&self, is_end: bool) -> Frames<'_> {
        let mut frames = frame(&self.text, is_end);
        if self.was_lossy {
            let lines = self.text.split('\n').zip(0..).filter(|(text, _)| text.contains('\u{fffd}'));
            for (_, line) in lines {
                frames.damage.push(Damage { line, bytes: 0, kind: DamageKind::NotUtf8, hides_a_submit: false });
            }
            frames.damage.sort_by_key(|damage| damage.line);
        }
        frames
    }

    /// The first words, for saying what a file is if it is no log.
    fn opening_words(&self) -> String {
        self.text.trim_start().chars().take_while(|c| !matches!(c, '\r' | '\n')).take(40).collect()
    }
}

/// What passes from one piece of a file to the next.
#[derive(Clone, Debug, Default)]
pub(super) struct Placer {
    lines: u64,
    calendar: Calendar,
    has_events: bool,
    /// What is wrong with the file, if no event follows its first damage.
    junk: Option<Problem>,
}

impl Placer {
    /// For a file whose first `lines` were read earlier.
    pub fn resuming(lines: u64) -> Self {
        Self { lines, has_events: lines > 0, ..Self::default() }
    }

    /// Numbers and dates the `frames` of `text`. `survey` makes a first pass over the file, if it can be read twice.
    pub fn place(
        &mut self,
        text: &Decoded<'_>,
        frames: &mut Frames<'_>,
        written: i64,
        survey: impl FnOnce() -> Option<YearSurvey>,
    ) {
        let first_line = self.lines + 1;
        self.lines += frames.lines;
        for event in &mut frames.events {
            event.line += first_line;
        }
        for damage in &mut frames.damage {
            damage.line += first_line;
        }
        if let Remainder::Pending(line) | Remainder::Unframed(line) = &mut frames.remainder {
            *line += first_line;
        }
        self.calendar.date(&mut frames.events, written, |in_hand| {
            survey().unwrap_or_else(|| {
                let mut survey = YearSurvey::default();
                survey.note_all(in_hand);
                survey
            })
        });
        self.has_events |= !frames.events.is_empty();
        if !self.has_events && self.junk.is_none() {
            self.junk = frames.damage.first().map(|damage| match damage.kind {
                DamageKind::BrokenAd => {
                    Problem::Other(format!("no event could be read; line {}: {damage}", damage.line))
                }
                _ => Problem::NotALog(text.opening_words()),
            });
        }
    }

    /// How the file stands if `remainder` is the last of it.
    pub fn ending(&self, written: i64, remainder: Remainder) -> Ending {
        let (cut_at, problem) = match remainder {
            Remainder::Unframed(_) if !self.has_events => (None, Some(Problem::Unframed)),
            Remainder::Pending(line) | Remainder::Unframed(line) => (Some(line), None),
            Remainder::Nothing => (None, self.junk.clone().filter(|_| !self.has_events)),
        };
        Ending { written, cut_at, problem }
    }

    pub fn next_line(&self) -> u64 {
        self.lines + 1
    }
}
