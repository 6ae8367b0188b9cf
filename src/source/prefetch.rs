//! Opens and reads many inputs side by side, and hands them over in order.

use std::collections::VecDeque;
use std::fs::{self, File};
use std::io::{self, Cursor, Read};
use std::os::fd::AsFd;

use rustc_hash::FxHashMap;

use super::chunker::CHUNK_BYTES;
use super::control::{Control, PATIENCE, spread};
use super::error::Problem;
use super::file::{self, Stamp, TimedFile, freshly, read_at};
use super::input::{Input, head_of, may_be_a_log};
use crate::os::{Answer, Requests};

/// How many inputs are asked for and not yet answered.
const MAX_UNANSWERED: usize = 48;
/// How much may be read out of order. An open file counts as a chunk, which keeps open files few.
const MAX_HELD_BYTES: usize = 8 << 20;
/// How far ahead inputs are read out of order.
const WINDOW: usize = 4096;

enum Fetched {
    NoLog,
    Whole(Vec<u8>, Stamp),
    Large(File, Stamp),
    /// A pipe or a terminal, which the user wants us to wait for.
    Stream,
}

impl Fetched {
    fn of(input: &Input) -> io::Result<Self> {
        if input.is_stdin() || (input.named && !freshly(&input.path, |path| fs::metadata(path))?.is_file()) {
            return Ok(Self::Stream);
        }
        let (file, stamp) = file::open(&input.path)?;
        let mut bytes = Vec::new();
        let len = usize::try_from(stamp.len).unwrap_or(usize::MAX);
        if !input.named {
            bytes = head_of(&file, stamp)?;
            if !may_be_a_log(&bytes) {
                return Ok(Self::NoLog);
            }
        }
        // Some files, such as those of /proc, have bytes and no length.
        if len > CHUNK_BYTES || len == 0 {
            return Ok(Self::Large(file, stamp));
        }
        read_at(&file, bytes.len() as u64, len - bytes.len(), &mut bytes)?;
        Ok(if bytes.len() == len { Self::Whole(bytes, stamp) } else { Self::Large(file, stamp) })
    }

    fn weight(fetched: &Result<Self, Problem>) -> usize {
        match fetched {
            Ok(Self::Whole(bytes, _)) => bytes.len(),
            Ok(Self::Large(..)) => CHUNK_BYTES,
            _ => 0,
        }
    }
}

/// An input's bytes, as they are stored.
pub(super) struct Opened {
    pub reader: Box<dyn Read + Send>,
    pub written: i64,
    /// It can be read only once.
    pub is_stream: bool,
}

impl Opened {
    pub fn stream(input: &Input) -> io::Result<Self> {
        let file = match input.is_stdin() {
            true => File::from(io::stdin().as_fd().try_clone_to_owned()?),
            false => File::open(&input.path)?,
        };
        Ok(Self { written: Stamp::of(&file.metadata()?).written, reader: Box::new(file), is_stream: true })
    }
}

pub(super) struct Prefetcher<'a> {
    inputs: &'a [Input],
    control: &'a Control,
    requests: Requests<Result<Fetched, Problem>>,
    /// The input that is handed over next.
    next: usize,
    is_asked: Vec<bool>,
    /// The order in which to ask for the rest of the window, and where the window ends.
    plan: VecDeque<usize>,
    planned: usize,
    unanswered: usize,
    held: FxHashMap<usize, Result<Fetched, Problem>>,
    held_bytes: usize,
}

impl<'a> Prefetcher<'a> {
    pub fn new(inputs: &'a [Input], control: &'a Control) -> Self {
        Self {
            inputs,
            control,
            requests: Requests::new(PATIENCE),
            next: 0,
            is_asked: vec![false; inputs.len()],
            plan: VecDeque::new(),
            planned: 0,
            unanswered: 0,
            held: FxHashMap::default(),
            held_bytes: 0,
        }
    }

    /// The index of the input that [`open_next`](Self::open_next) gives, if one is left.
    pub fn upcoming(&self) -> Option<usize> {
        (self.next < self.inputs.len()).then_some(self.next)
    }

    /// The next input, or `None` if a search found it and it is no log.
    pub fn open_next(&mut self) -> Result<Option<Opened>, Problem> {
        let input = &self.inputs[self.next];
        let fetched = self.wait_for_next();
        self.next += 1;
        let (reader, stamp): (Box<dyn Read + Send>, _) = match fetched? {
            Fetched::NoLog => return Ok(None),
            Fetched::Stream => return Ok(Some(Opened::stream(input)?)),
            Fetched::Whole(bytes, stamp) => (Box::new(Cursor::new(bytes)), stamp),
            Fetched::Large(file, stamp) => (Box::new(TimedFile::new(&input.path, file, stamp, self.control)), stamp),
        };
        Ok(Some(Opened { reader, written: stamp.written, is_stream: false }))
    }

    fn wait_for_next(&mut self) -> Result<Fetched, Problem> {
        while !self.control.is_stopped() {
            self.ask_for_more();
            if let Some(fetched) = self.held.remove(&self.next) {
                self.held_bytes -= Fetched::weight(&fetched);
                return fetched;
            }
            let (index, fetched) = match self.control.next_answer(&mut self.requests) {
                Some(Answer::Done(index, fetched)) => (index, fetched),
                Some(Answer::Stalled(index)) => (index, Err(Problem::Unresponsive)),
                _ => continue,
            };
            // One that stalled may still answer, too late.
            if index >= self.next && !self.held.contains_key(&index) {
                self.unanswered -= 1;
                self.held_bytes += Fetched::weight(&fetched);
                self.held.insert(index, fetched);
            }
        }
        Err(Problem::Stopped)
    }

    fn ask_for_more(&mut self) {
        while self.unanswered < MAX_UNANSWERED {
            let index = if self.held_bytes < MAX_HELD_BYTES { self.next_in_plan() } else { self.next_in_order() };
            let Some(index) = index else { break };
            self.ask(index);
        }
        // With none asked for, the wait would never end.
        if self.unanswered == 0 && !self.is_asked[self.next] {
            self.ask(self.next);
        }
    }

    fn next_in_plan(&mut self) -> Option<usize> {
        loop {
            if self.plan.is_empty() && self.planned < self.next + WINDOW {
                let end = self.inputs.len().min(self.planned + WINDOW);
                self.plan.extend(spread(self.planned..end));
                self.planned = end;
            }
            let index = self.plan.pop_front()?;
            if !self.is_asked[index] {
                return Some(index);
            }
        }
    }

    fn next_in_order(&self) -> Option<usize> {
        (self.next..self.inputs.len()).take(MAX_UNANSWERED / 2).find(|&index| !self.is_asked[index])
    }

    fn ask(&mut self, index: usize) {
        self.is_asked[index] = true;
        self.unanswered += 1;
        let input = self.inputs[index].clone();
        self.requests.start(index, &self.inputs[index].path, move || Ok(Fetched::of(&input)?));
    }
}
