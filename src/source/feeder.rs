//! Reads the inputs in order, a batch of chunks at a time.

use std::ops::Range;

use super::Problem;
use super::chunker::{Buffer, CHUNK_BYTES, Chunker, Cut};
use super::input::{Input, Opened, SNIFF_BYTES, looks_like_a_log};

/// A file with no record in this much of its start is no log.
const MAX_PREAMBLE: usize = 16 << 20;
/// Reading stops after this much with no record. It bounds the time that a gzip bomb can take.
const MAX_GAP: usize = 256 << 20;

#[derive(Debug)]
pub(super) struct Chunk {
    pub input: usize,
    pub range: Range<usize>,
    pub written: i64,
    pub is_first: bool,
    pub is_last: bool,
    pub is_stream: bool,
    pub problem: Option<Problem>,
}

struct Reading {
    input: usize,
    opened: Opened,
    chunker: Chunker,
    is_first: bool,
    /// Bytes since a record last ended, and how many are borne.
    gap: (usize, usize),
}

pub(super) struct Feeder<'a> {
    inputs: &'a [Input],
    next: usize,
    reading: Option<Reading>,
}

impl<'a> Feeder<'a> {
    pub fn new(inputs: &'a [Input]) -> Self {
        Self { inputs, next: 0, reading: None }
    }

    pub fn is_done(&self) -> bool {
        self.reading.is_none() && self.next == self.inputs.len()
    }

    /// Fills `buffer` with part of a large file, or with many small ones.
    pub fn fill(&mut self, buffer: &mut Buffer) -> Vec<Chunk> {
        let mut chunks = Vec::new();
        buffer.len = 0;
        while buffer.len < CHUNK_BYTES / 2 && !self.is_done() {
            chunks.extend(self.next_chunk(buffer));
            if self.reading.as_ref().is_some_and(|reading| reading.opened.is_stream) {
                break;
            }
        }
        chunks
    }

    fn next_chunk(&mut self, buffer: &mut Buffer) -> Option<Chunk> {
        let start = buffer.len;
        let mut reading = match self.reading.take() {
            Some(reading) => reading,
            None => {
                let input = self.next;
                self.next += 1;
                match open_if_log(&self.inputs[input]) {
                    Ok(opened) => {
                        let (opened, chunker) = opened?;
                        Reading { input, opened, chunker, is_first: true, gap: (0, MAX_PREAMBLE) }
                    }
                    Err(problem) => {
                        let (range, problem) = (start..start, Some(problem));
                        let (is_first, is_last, is_stream) = (true, true, false);
                        return Some(Chunk { input, range, written: 0, is_first, is_last, is_stream, problem });
                    }
                }
            }
        };
        let Reading { input, is_first, opened: Opened { stamp, is_stream, .. }, .. } = reading;
        let reader = &mut reading.opened.reader;
        let cut = reading.chunker.next(reader, buffer, CHUNK_BYTES, is_stream);
        reading.gap = match cut {
            Cut::Overflow => (reading.gap.0 + buffer.len - start, reading.gap.1),
            _ => (0, MAX_GAP),
        };
        let (is_last, problem) = match cut {
            Cut::Overflow if reading.gap.0 > reading.gap.1 => (true, Some(Problem::Gap(reading.gap.1 >> 20))),
            Cut::Records | Cut::Overflow => (false, None),
            Cut::End => (true, None),
            Cut::Failed(error) => (true, Some(error.into())),
        };
        self.reading = (!is_last).then_some(Reading { is_first: false, ..reading });
        Some(Chunk { input, range: start..buffer.len, written: stamp.written, is_first, is_last, is_stream, problem })
    }
}

/// Opens an input, unless a search found it and it is no log.
pub(super) fn open_if_log(input: &Input) -> Result<Option<(Opened, Chunker)>, Problem> {
    let open = || {
        let (mut opened, mut chunker) = (input.open()?, Chunker::default());
        let is_log = input.named || looks_like_a_log(chunker.peek(&mut opened.reader, SNIFF_BYTES)?);
        Ok::<_, std::io::Error>(is_log.then_some((opened, chunker)))
    };
    match open().map_err(Problem::from) {
        Err(problem) if !input.is_worth_naming(&problem) => Ok(None),
        outcome => outcome,
    }
}
