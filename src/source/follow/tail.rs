//! Follows one path: appends, truncation, and replacement of the file behind it.

use std::fs::{self, File};
use std::io;
use std::path::PathBuf;

use super::track::Track;
use crate::source::error::Problem;
use crate::source::file::{self, Identity, Stamp, freshly};
use crate::source::input::{Input, head_of, is_plain, may_be_a_log};
use crate::source::piece::Piece;

/// How many renamed or deleted files of one log are still read.
const MAX_FORMER_FILES: usize = 2;

/// What is at the path.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Content {
    #[default]
    Unknown,
    /// Text that HTCondor can append to.
    Text,
    Packed,
    Stream,
    Folder,
    /// A file that a search found, and that is no log so far.
    NoLog,
}

#[derive(Clone, Copy)]
pub(super) struct Manner {
    /// Whether the file may be kept open, so that it can be read on after a rename.
    pub may_hold: bool,
    /// Whether attributes from the kernel's cache will do, which saves a request.
    pub trusts_cache: bool,
}

/// What one look at the path showed, besides its bytes.
#[derive(Debug, Default)]
pub(super) struct Look {
    pub problem: Option<Problem>,
    pub is_rewritten: bool,
    /// The tracks of files that have gone and were not held open. One may turn up under another name.
    pub lost: Vec<Track>,
    /// Where the path leads, the first time that it is seen to be a link.
    pub link_target: Option<PathBuf>,
}

#[derive(Debug, Default)]
pub(super) struct Tail {
    pub content: Content,
    pub track: Track,
    /// Whether it is read as a log whatever it holds.
    pub is_trusted: bool,
    file: Option<File>,
    /// Files that were at the path. A running job's shadow goes on writing to them.
    former: Vec<(File, Track)>,
}

impl Tail {
    pub fn new(input: &Input) -> Self {
        Self { is_trusted: input.named, ..Self::default() }
    }

    pub fn open_files(&self) -> usize {
        usize::from(self.file.is_some()) + self.former.len()
    }

    pub fn identities(&self) -> Vec<Identity> {
        self.former.iter().map(|(_, track)| track).chain([&self.track]).map(|track| track.stamp.identity).collect()
    }

    pub fn is_behind(&self) -> bool {
        self.track.is_behind || self.former.iter().any(|(_, track)| track.is_behind)
    }

    /// Fetches what is new. It does all the I/O, and can hang.
    pub fn look(&mut self, input: &Input, manner: Manner) -> Look {
        let mut look = Look::default();
        look.problem = self.look_at_path(input, manner, &mut look).err().map(Problem::from);
        if look.problem.is_some() {
            // It is tried again at the usual pace, and in full.
            self.track.stamp.written_nanos = -1;
            self.track.is_behind = false;
        }
        if !manner.may_hold {
            self.file = None;
        }
        look
    }

    /// Frames what [`look`](Self::look) fetched.
    pub fn deliver(&mut self, number: usize, input: &Input, emit: &mut dyn FnMut(&Piece<'_>)) {
        for (_, track) in &mut self.former {
            track.deliver(number, input, emit);
        }
        self.track.deliver(number, input, emit);
    }

    fn look_at_path(&mut self, input: &Input, manner: Manner, look: &mut Look) -> io::Result<()> {
        if input.is_stdin() {
            self.content = Content::Stream;
            return Ok(());
        }
        // Opening a named pipe would disturb its writer.
        if input.named && self.content == Content::Unknown {
            let metadata = freshly(&input.path, |path| fs::metadata(path))?;
            if !metadata.is_file() {
                self.content = if metadata.is_dir() { Content::Folder } else { Content::Stream };
                return Ok(());
            }
        }
        if manner.trusts_cache
            && self.former.is_empty()
            && fs::metadata(&input.path).is_ok_and(|metadata| self.track.is_up_to_date(Stamp::of(&metadata)))
        {
            return Ok(());
        }
        let opened = freshly(&input.path, file::open);
        let is_replaced = match &opened {
            Ok((_, stamp)) => stamp.identity != self.track.stamp.identity,
            Err(error) => error.kind() == io::ErrorKind::NotFound,
        };
        if is_replaced {
            look.is_rewritten = self.track.stamp.identity != Identity::default();
            self.replace(opened.as_ref().ok(), look);
        }
        for (file, track) in &mut self.former {
            // These are read as a favour, so their errors are not the log's.
            if fetch_former(file, track).is_err() {
                track.is_behind = false;
            }
        }
        let (file, stamp) = opened?;
        if self.former.iter().any(|(_, track)| track.is_behind) {
            // The new file waits its turn.
            self.track.stamp.identity = stamp.identity;
            self.track.is_behind = true;
        } else if !self.track.is_up_to_date(stamp) {
            self.fetch(input, &file, stamp, look)?;
        }
        self.file = (self.content == Content::Text).then_some(file);
        Ok(())
    }

    fn fetch(&mut self, input: &Input, file: &File, stamp: Stamp, look: &mut Look) -> io::Result<()> {
        look.is_rewritten |= !self.track.verify(file, stamp)? || self.content == Content::Packed;
        if self.content == Content::Unknown && input.path.is_symlink() {
            look.link_target = input.path.canonicalize().ok();
        }
        if self.track.position.offset == 0 {
            let head = head_of(file, stamp)?;
            self.is_trusted = self.is_trusted || may_be_a_log(&head);
            self.content = match (self.is_trusted, is_plain(&head)) {
                (true, true) => Content::Text,
                (true, false) => Content::Packed,
                (false, _) => Content::NoLog,
            };
        }
        if self.content != Content::Text {
            self.track.stamp = stamp;
            self.track.is_behind = false;
            return Ok(());
        }
        self.track.fetch(file, stamp)
    }

    fn replace(&mut self, new: Option<&(File, Stamp)>, look: &mut Look) {
        // An editor or rsync saves a new file with the old bytes in it.
        if let Some((file, stamp)) = new
            && self.track.position.has_marks()
            && self.track.is_intact(file, *stamp).unwrap_or(false)
        {
            return;
        }
        let identity = new.map(|(_, stamp)| stamp.identity);
        let returned = self.former.iter().position(|(_, old)| Some(old.stamp.identity) == identity);
        let resumed = returned.map(|at| self.former.remove(at).1).unwrap_or_default();
        let old = std::mem::replace(&mut self.track, resumed);
        match self.file.take() {
            Some(file) => self.former.push((file, old)),
            None if old.position.offset > 0 => look.lost.push(old),
            None => {}
        }
        if self.former.len() > MAX_FORMER_FILES {
            look.lost.push(self.former.remove(0).1);
        }
    }
}

fn fetch_former(file: &File, track: &mut Track) -> io::Result<()> {
    let stamp = Stamp::of(&file.metadata()?);
    if !track.is_up_to_date(stamp) {
        track.verify(file, stamp)?;
        track.fetch(file, stamp)?;
    }
    Ok(())
}
