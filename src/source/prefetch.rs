//! Opens the inputs ahead of their turn, and reads the small ones whole.

use std::fs::{self, File};
use std::io::{self, Cursor, Read};
use std::os::fd::AsFd;

use super::chunker::CHUNK_BYTES;
use super::control::Control;
use super::file::{self, Stamp, TimedFile, freshly, read_at};
use super::input::{Input, head_of, may_be_a_log};
use crate::os::{InOrder, PATIENCE};

pub(super) fn prefetch<'a>(inputs: &'a [Input], control: &Control) -> InOrder<'a, io::Result<Prefetched>> {
    let calls = inputs.iter().cloned().map(|input| (input.path.clone(), move || Prefetched::of(&input)));
    control.in_order(PATIENCE, calls).sized_by(|result| result.as_ref().map_or(0, Prefetched::size))
}

pub(super) enum Prefetched {
    NoLog,
    Whole(Vec<u8>, Stamp),
    Large(File, Stamp),
    /// A pipe or a terminal, which the user wants us to wait for.
    Stream,
}

impl Prefetched {
    fn of(input: &Input) -> io::Result<Self> {
        if input.is_stdin() {
            return Ok(Self::Stream);
        }
        if input.named && !freshly(&input.path, |path| fs::metadata(path))?.is_file() {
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

    fn size(&self) -> usize {
        match self {
            Self::Whole(bytes, _) => bytes.len(),
            // Counting an open file as a chunk keeps open files few.
            Self::Large(..) => CHUNK_BYTES,
            Self::NoLog | Self::Stream => 0,
        }
    }

    /// `None` if a search found the file, and it is no log.
    pub fn open(self, input: &Input, control: &Control) -> io::Result<Option<Opened>> {
        let (reader, stamp): (Box<dyn Read + Send>, _) = match self {
            Self::NoLog => return Ok(None),
            Self::Stream => return Opened::stream(input).map(Some),
            Self::Whole(bytes, stamp) => (Box::new(Cursor::new(bytes)), stamp),
            Self::Large(file, stamp) => (Box::new(TimedFile::new(&input.path, file, stamp, control)), stamp),
        };
        Ok(Some(Opened { reader, written: stamp.written, is_stream: false }))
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
        let written = Stamp::of(&file.metadata()?).written;
        // Its buffer has the bytes that were looked at to tell a log from ads.
        let reader: Box<dyn Read + Send> = if input.is_stdin() { Box::new(io::stdin()) } else { Box::new(file) };
        Ok(Self { written, reader, is_stream: true })
    }
}
