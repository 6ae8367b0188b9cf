//! Reads the inputs in order, a batch of chunks at a time.

use std::io::{self, Read};
use std::ops::Range;

use super::chunker::{Buffer, CHUNK_BYTES, Chunker, Cut};
use super::control::Control;
use super::error::Problem;
use super::input::{Input, SNIFF_BYTES, decoded, looks_like_a_log};
use super::prefetch::{Prefetched, prefetch};
use crate::os::InOrder;

#[derive(Debug, Default)]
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
    reader: Box<dyn Read + Send>,
    chunker: Chunker,
    written: i64,
    is_stream: bool,
    is_first: bool,
}

pub(super) struct Feeder<'a> {
    inputs: &'a [Input],
    control: &'a Control,
    prefetched: InOrder<'a, io::Result<Prefetched>>,
    /// The input that is opened next.
    next: usize,
    reading: Option<Reading>,
}

impl<'a> Feeder<'a> {
    pub fn new(inputs: &'a [Input], control: &'a Control) -> Self {
        Self { inputs, control, prefetched: prefetch(inputs, control), next: 0, reading: None }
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
            if self.reading.as_ref().is_some_and(|reading| reading.is_stream) {
                break;
            }
        }
        self.control.count_bytes(buffer.len);
        chunks
    }

    /// Opens the next input, unless a search found it and it is no log.
    fn open(&mut self, input: usize) -> Result<Option<Reading>, Problem> {
        let Some(prefetched) = self.prefetched.next().transpose()? else { return Ok(None) };
        let Some(opened) = prefetched?.open(&self.inputs[input], self.control)? else { return Ok(None) };
        let mut reader = decoded(opened.reader)?;
        let mut chunker = Chunker::default();
        if !self.inputs[input].named && !looks_like_a_log(chunker.peek(&mut reader, SNIFF_BYTES)?) {
            return Ok(None);
        }
        Ok(Some(Reading {
            input,
            reader,
            chunker,
            written: opened.written,
            is_stream: opened.is_stream,
            is_first: true,
        }))
    }

    fn next_chunk(&mut self, buffer: &mut Buffer) -> Option<Chunk> {
        let start = buffer.len;
        let mut reading = match self.reading.take() {
            Some(reading) => reading,
            None => {
                let input = self.next;
                self.next += 1;
                match self.open(input) {
                    Ok(reading) => reading?,
                    Err(problem) if !self.inputs[input].is_worth_naming(&problem) => return None,
                    Err(problem) => {
                        let problem = Some(problem);
                        return Some(Chunk { input, is_first: true, is_last: true, problem, ..Chunk::default() });
                    }
                }
            }
        };
        let cut = match self.control.is_stopped() {
            true => Cut::Failed(Problem::Stopped),
            false => reading.chunker.next(&mut reading.reader, buffer, reading.is_stream),
        };
        let Reading { input, written, is_stream, is_first, .. } = reading;
        let is_last = matches!(cut, Cut::End | Cut::Failed(_));
        if !is_last {
            self.reading = Some(Reading { is_first: false, ..reading });
        }
        let problem = if let Cut::Failed(problem) = cut { Some(problem) } else { None };
        Some(Chunk { input, range: start..buffer.len, written, is_first, is_last, is_stream, problem })
    }
}
