//! Gives a log's events one at a time, and can go on later from where it stopped.

use std::collections::VecDeque;
use std::io::{self, Read};
use std::os::unix::ffi::OsStrExt;
use std::path::{self, Path, PathBuf};
use std::{fmt, fs};

use rustix::io::Errno;

use super::chunker::{Buffer, Chunker, Cut};
use super::control::Control;
use super::cursor::Cursor;
use super::error::{Error, Problem};
use super::file::freshly;
use super::input::{Input, decoded};
use super::part::{Location, Part, locate};
use super::piece::{Decoded, Placer};
use super::position::checksum;
use super::prefetch::Opened;
use super::survey::survey_text;
use crate::event::{Event, Record, complete_prefix};
use crate::os::PATIENCE;

/// What comes next in a log.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Entry<'a> {
    /// An intact event.
    Event(Event<'a>),
    /// Bytes that are no whole record were skipped. An event may have been lost there.
    #[non_exhaustive]
    Damaged {
        /// Where they start, counted from 1.
        line: u64,
    },
    /// The file was renamed to `NAME.old` or `NAME.1`, and has been read to its end. What follows is from the next
    /// file. No event is lost or repeated.
    Rotated,
    /// The file was cut or written anew. What follows is from its start, so earlier events may no longer hold.
    Truncated,
    /// Another file has taken its name, and the old one was not found. What follows is from the new one's start.
    Replaced,
}

/// Reads one log, an event at a time, in memory that stays flat. It can stop, and go on later in another process.
///
/// ```
/// use htlog::{Cursor, Entry, Reader};
///
/// let mut reader = Reader::open("tests/fixtures/pool/memory.log")?;
/// assert!(matches!(reader.next_entry()?, Some(Entry::Event(event)) if event.code() == 0));
/// let stored = reader.cursor().to_string();
///
/// let mut reader = Reader::resume("tests/fixtures/pool/memory.log", &stored.parse::<Cursor>()?)?;
/// assert!(matches!(reader.next_entry()?, Some(Entry::Event(event)) if event.line() == 3));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Reader {
    path: PathBuf,
    is_stream: bool,
    /// The place at which `chunk` starts.
    start: Cursor,
    chunk: Chunk,
    /// `None` at the end, and after an error.
    source: Option<Source>,
    /// A new start that is yet to be told.
    restart: Option<(Entry<'static>, Part)>,
    /// The error that follows `chunk`.
    problem: Option<Problem>,
    buffer: Buffer,
}

struct Source {
    text: Box<dyn Read + Send>,
    /// `None` for a stream.
    part: Option<Part>,
    written: i64,
    may_be_rotated: bool,
    is_at_end: bool,
    chunker: Chunker,
    placer: Placer,
}

/// Some whole records. Their bytes are at the start of the reader's buffer.
#[derive(Default)]
struct Chunk {
    text: String,
    bytes: usize,
    records: VecDeque<Record>,
    damaged_lines: VecDeque<u64>,
    /// Where in `text` the last event that was given ends.
    given: usize,
}

impl Reader {
    /// Starts at the first event. The log may be packed, and `-` is standard input.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        let mut reader = Self::at(path.as_ref(), Cursor::default());
        reader.open_at_start().map_err(|problem| Error::new(&reader.path, problem))?;
        Ok(reader)
    }

    /// Starts after the last event that was given when `cursor` was taken. Only what is new is read.
    ///
    /// A cursor of another log is an error, but a log that was moved or copied is known by its content.
    pub fn resume(path: impl AsRef<Path>, cursor: &Cursor) -> Result<Self, Error> {
        let mut reader = Self::at(path.as_ref(), *cursor);
        let is_same_path = reader.start.log == cursor.log;
        let outcome = match is_stream(&reader.path) {
            Ok(true) => Err(Problem::ForeignCursor),
            Ok(false) | Err(Problem::Missing) => reader.reopen(),
            Err(problem) => Err(problem),
        };
        match outcome {
            Ok(()) if reader.restart.is_some() && !is_same_path => {
                Err(Error::new(&reader.path, Problem::ForeignCursor))
            }
            Ok(()) => Ok(reader),
            Err(problem) => Err(Error::new(&reader.path, problem)),
        }
    }

    /// The next entry, or `None` at the log's present end. A record that is half written is left for later.
    ///
    /// After `None` or an error, a later call looks at the log again, and gives what has come since.
    pub fn next_entry(&mut self) -> Result<Option<Entry<'_>>, Error> {
        while !self.has_buffered() {
            self.start = self.after(self.chunk.bytes);
            self.chunk = Chunk::default();
            let outcome = match self.restart.take() {
                Some((entry, part)) => match self.start_anew(part) {
                    Ok(()) => return Ok(Some(entry)),
                    Err(problem) => Err(problem),
                },
                None => self.advance(),
            };
            match outcome {
                Ok(true) => {}
                Ok(false) => return Ok(None),
                Err(problem) => {
                    self.source = None;
                    return Err(Error::new(&self.path, problem));
                }
            }
        }
        let next_event = self.chunk.records.front().map_or(u64::MAX, Record::line);
        if let Some(line) = self.chunk.damaged_lines.pop_front_if(|line| *line <= next_event) {
            return Ok(Some(Entry::Damaged { line }));
        }
        Ok(self.chunk.records.pop_front().map(|record| {
            self.chunk.given = record.end(&self.chunk.text);
            Entry::Event(record.event(&self.chunk.text))
        }))
    }

    /// The place just after the last event that was given.
    pub fn cursor(&self) -> Cursor {
        self.after(stored_len(&self.buffer.bytes()[..self.chunk.bytes], self.chunk.given))
    }

    /// Whether the next entry needs no I/O.
    pub(crate) fn has_buffered(&self) -> bool {
        !self.chunk.records.is_empty() || !self.chunk.damaged_lines.is_empty()
    }

    /// Whether more can come once its end has been reached. That is not so for a pipe.
    pub fn can_grow(&self) -> bool {
        !self.is_stream
    }

    fn at(path: &Path, cursor: Cursor) -> Self {
        let absolute: PathBuf = path::absolute(path).unwrap_or_else(|_| path.into()).components().collect();
        Self {
            path: path.into(),
            is_stream: false,
            start: Cursor { log: checksum(absolute.as_os_str().as_bytes()), ..cursor },
            chunk: Chunk::default(),
            source: None,
            restart: None,
            problem: None,
            buffer: Buffer::default(),
        }
    }

    /// The place after the chunk's first `bytes`.
    fn after(&self, bytes: usize) -> Cursor {
        let (mut cursor, bytes) = (self.start, &self.buffer.bytes()[..bytes]);
        cursor.position.advance(bytes);
        cursor.lines += memchr::memchr_iter(b'\n', bytes).count() as u64;
        cursor
    }

    fn open_at_start(&mut self) -> Result<(), Problem> {
        self.is_stream = is_stream(&self.path)?;
        if !self.is_stream {
            let part = Control::default().on_one(PATIENCE, &self.path, |path| Ok(Part::open(path)?))?;
            return self.start_anew(part);
        }
        let Opened { reader, written, .. } = Opened::stream(&Input::new(&self.path, true))?;
        self.source = Some(Source::new(decoded(reader)?, written, &self.start));
        Ok(())
    }

    fn start_anew(&mut self, part: Part) -> Result<(), Problem> {
        let start = Cursor { log: self.start.log, ..Cursor::default() };
        let earlier = std::mem::replace(&mut self.start, start);
        // The part may itself be a rotated one, which the end of it will show.
        self.read_on(part, true).inspect_err(|_| self.start = earlier)
    }

    fn read_on(&mut self, part: Part, may_be_rotated: bool) -> Result<(), Problem> {
        let source = Source::new(part.text_from(self.start.position.offset)?, part.stamp.written, &self.start);
        self.start.inode = part.inode();
        self.source = Some(Source { part: Some(part), may_be_rotated, ..source });
        Ok(())
    }

    /// Where the file that is being read is now.
    fn locate(&self) -> Result<Location, Problem> {
        let Cursor { position, inode, .. } = self.start;
        Control::default().on_one(PATIENCE, &self.path, move |path| {
            Ok(locate(path, Part::open_if_present(path)?, |part| part.holds(&position, inode))?)
        })
    }

    fn reopen(&mut self) -> Result<(), Problem> {
        match self.locate()? {
            Location::Live(part) => self.read_on(part, false),
            Location::Rotated { part, .. } => self.read_on(part, true),
            Location::Lost { live: None } => Err(Problem::Missing),
            Location::Lost { live: Some(part) } if self.start.position.offset == 0 => self.start_anew(part),
            Location::Lost { live: Some(part) } => {
                let entry = if part.inode() == self.start.inode { Entry::Truncated } else { Entry::Replaced };
                self.restart = Some((entry, part));
                Ok(())
            }
        }
    }

    /// Takes one step towards the next entry. Says whether there may be one.
    fn advance(&mut self) -> Result<bool, Problem> {
        if let Some(problem) = self.problem.take() {
            return Err(problem);
        }
        match self.source.take() {
            None if self.is_stream => Ok(false),
            None => self.reopen().map(|()| true),
            Some(source) if source.is_at_end => Ok(source.may_be_rotated && self.move_to_next_part(&source)?),
            Some(mut source) => {
                (self.chunk, self.problem) = source.read(&mut self.buffer, self.start.position.offset);
                self.source = Some(source);
                Ok(true)
            }
        }
    }

    fn move_to_next_part(&mut self, finished: &Source) -> Result<bool, Problem> {
        let Location::Rotated { part, next } = self.locate()? else { return Ok(false) };
        // It can have grown between our reading its end and its being renamed.
        if finished.part.as_ref().is_some_and(|finished| finished.stamp != part.stamp) {
            return self.read_on(part, true).map(|()| true);
        }
        self.restart = next.map(|next| (Entry::Rotated, next));
        Ok(self.restart.is_some())
    }
}

impl fmt::Debug for Reader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Reader").field("path", &self.path).field("cursor", &self.cursor()).finish()
    }
}

impl Source {
    fn new(text: Box<dyn Read + Send>, written: i64, start: &Cursor) -> Self {
        let (chunker, placer) = (Chunker::default(), Placer::resuming(start.lines));
        Self { text, part: None, written, may_be_rotated: false, is_at_end: false, chunker, placer }
    }

    /// The chunk at `offset`, and what went wrong after it.
    fn read(&mut self, buffer: &mut Buffer, offset: u64) -> (Chunk, Option<Problem>) {
        buffer.len = 0;
        let cut = self.chunker.next(&mut self.text, buffer, self.part.is_none());
        self.is_at_end = !matches!(cut, Cut::More);
        let text = Decoded::new(buffer.bytes());
        let mut frames = text.frame(self.is_at_end);
        let survey = || if self.is_at_end { None } else { self.part.as_ref()?.text_from(offset).ok().map(survey_text) };
        self.placer.place(&text, &mut frames, self.written, survey);
        let records: VecDeque<Record> = frames.events.iter().map(|event| Record::of(event, text.as_str())).collect();
        let mut bytes = buffer.len;
        if self.is_at_end {
            // What follows the last record may yet become one, so it is read again next time.
            let last_end = records.back().map_or(0, |last| stored_len(buffer.bytes(), last.end(text.as_str())));
            bytes = last_end.max(complete_prefix(buffer.bytes()).filter(|_| last_end > 0).unwrap_or(0));
        }
        let mut damaged_lines: VecDeque<u64> =
            frames.damage.iter().filter(|damage| damage.may_hide_events()).map(|damage| damage.line).collect();
        if self.is_at_end {
            let lines_left = memchr::memchr_iter(b'\n', &buffer.bytes()[bytes..]).count() as u64;
            damaged_lines.retain(|&line| line < self.placer.next_line() - lines_left);
        }
        let problem = match cut {
            Cut::Failed(problem) => Some(problem),
            Cut::End => self.placer.ending(self.written, frames.remainder).problem,
            Cut::More => None,
        };
        (Chunk { text: text.as_str().into(), bytes, records, damaged_lines, given: 0 }, problem)
    }
}

/// Whether `path` can be read only once.
fn is_stream(path: &Path) -> Result<bool, Problem> {
    if Input::new(path, true).is_stdin() {
        return Ok(true);
    }
    let metadata = Control::default().on_one(PATIENCE, path, |path| Ok(freshly(path, |path| fs::metadata(path))?))?;
    if metadata.is_dir() { Err(io::Error::from(Errno::ISDIR).into()) } else { Ok(!metadata.is_file()) }
}

/// How many of `bytes` give the first `text_len` bytes of their text, in which what is not UTF-8 is U+FFFD.
fn stored_len(bytes: &[u8], mut text_len: usize) -> usize {
    let mut stored = 0;
    for chunk in bytes.utf8_chunks() {
        if text_len <= chunk.valid().len() {
            return stored + text_len;
        }
        text_len = text_len.saturating_sub(chunk.valid().len() + char::REPLACEMENT_CHARACTER.len_utf8());
        stored += chunk.valid().len() + chunk.invalid().len();
    }
    stored
}
