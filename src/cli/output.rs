//! Standard output and standard error.

use std::fmt::Display;
use std::io::{self, BufWriter, ErrorKind, IsTerminal, Write};

use anyhow::{Context, Result};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use serde::Serialize;

use crate::os;
use crate::view::{Page, json, printable};

#[derive(clap::Args)]
pub(super) struct Output {
    /// Print JSON
    #[arg(long)]
    pub json: bool,
    /// Cut no list short
    #[arg(long)]
    pub all: bool,
}

impl Output {
    pub fn page(&self) -> Page {
        let measured = || terminal_size::terminal_size_of(io::stdout()).map(|(width, _)| usize::from(width.0));
        let width = os::variable("COLUMNS").and_then(|columns| columns.parse().ok()).or_else(measured);
        Page::new(width.filter(|&width| width >= 20), self.all)
    }

    /// Prints a result as JSON, or as `draw` lays it out.
    pub fn result<T: Serialize>(&self, result: &T, draw: impl FnOnce(&mut Page, &T)) -> Result<()> {
        if self.json {
            return print(|out| json::document(out, result));
        }
        let mut page = self.page();
        draw(&mut page, result);
        print_page(&page)
    }
}

pub(super) fn has_colour() -> bool {
    anstream::AutoStream::choice(&io::stdout()) != anstream::ColorChoice::Never
}

pub(super) fn is_a_terminal() -> bool {
    io::stdout().is_terminal()
}

pub(super) fn print_page(page: &Page) -> Result<()> {
    print(|out| page.write(out, has_colour()))
}

pub(super) fn print(write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    checked(write(&mut out).and_then(|()| out.flush()))
}

/// A reader that has gone, as `head` does, is no failure.
pub(super) fn checked(written: io::Result<()>) -> Result<()> {
    written
        .or_else(|error| if error.kind() == ErrorKind::BrokenPipe { Ok(()) } else { Err(error) })
        .context("cannot write the output")
}

/// A command that follows a quiet log would not otherwise learn of it.
pub(super) fn reader_has_gone() -> bool {
    let stdout = io::stdout();
    let mut watched = [PollFd::new(&stdout, PollFlags::empty())];
    poll(&mut watched, Some(&Timespec::default())).is_ok()
        && watched[0].revents().intersects(PollFlags::ERR | PollFlags::HUP)
}

pub(super) fn complain(message: impl Display) {
    // If this fails too, there is nowhere left to say so.
    let _ = writeln!(io::stderr(), "htlog: {}", printable(&message.to_string()));
}
