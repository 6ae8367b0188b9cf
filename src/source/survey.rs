//! The first pass over a file whose dates have no year.

use std::io::Read;

use super::chunker::{Buffer, Chunker, Cut};
use super::control::Control;
use super::file::TimedFile;
use super::input::{Input, decoded};
use super::piece::Decoded;
use crate::event::YearSurvey;

pub(super) fn survey_input(input: &Input, control: &Control) -> Option<YearSurvey> {
    let file = TimedFile::open(&input.path, control).ok()?;
    Some(survey_text(decoded(Box::new(file)).ok()?))
}

pub(super) fn survey_text(mut text: impl Read) -> YearSurvey {
    let mut survey = YearSurvey::default();
    let mut chunker = Chunker::default();
    let mut buffer = Buffer::default();
    loop {
        buffer.len = 0;
        let is_end = !matches!(chunker.next(&mut text, &mut buffer, false), Cut::More);
        survey.note_all(&Decoded::new(buffer.bytes()).frame(is_end).events);
        if is_end {
            return survey;
        }
    }
}
