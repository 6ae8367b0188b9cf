//! `htlog events` and `htlog tail`.

use std::io::{self, Write};
use std::ops::ControlFlow;
use std::time::Duration;

use anyhow::Result;

use super::logs::{Logs, followable, report_errors};
use super::output::{checked, complain, has_colour, reader_has_gone};
use super::{Exit, values};
use crate::collect::scan_events;
use crate::diagnose::Scope;
use crate::event::{Damage, Event, time};
use crate::htmap;
use crate::job::Selection;
use crate::source::{Follower, Log, News, Piece};
use crate::view::events::Format;

#[derive(clap::Args)]
struct Filter {
    #[command(flatten)]
    logs: Logs,
    /// Only these types of event, by name or number: held, terminated, 12...
    #[arg(long = "type", short, value_name = "TYPE", value_delimiter = ',', value_parser = values::event_code)]
    codes: Vec<u16>,
    /// Print JSON Lines, with HTCondor's own attribute names
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
pub(super) struct Events {
    #[command(flatten)]
    filter: Filter,
    /// Go on, and print events as they come
    #[arg(long, short)]
    follow: bool,
}

#[derive(clap::Args)]
pub(super) struct Tail {
    #[command(flatten)]
    filter: Filter,
    /// How many earlier events to print
    #[arg(long, short = 'n', value_name = "N", default_value_t = 10)]
    lines: usize,
    /// It always follows. This is for fingers that are used to tail -f
    #[arg(long, short, hide = true)]
    follow: bool,
}

impl Events {
    pub fn run(self) -> Result<Exit> {
        if self.follow { self.filter.follow(None) } else { self.filter.print() }
    }
}

impl Tail {
    pub fn run(self) -> Result<Exit> {
        self.filter.follow(Some(self.lines))
    }
}

fn report_damage(log: &str, damage: &[Damage]) {
    damage.iter().for_each(|damage| complain(format!("{log}:{}: {damage}", damage.line)));
}

fn write_out(bytes: &[u8]) -> io::Result<()> {
    let mut out = io::stdout().lock();
    out.write_all(bytes).and_then(|()| out.flush())
}

impl Filter {
    fn wanted<'p>(
        &self,
        piece: &'p Piece<'p>,
        selection: &Selection,
    ) -> impl DoubleEndedIterator<Item = &'p Event<'p>> {
        piece.events.iter().filter(move |event| {
            (self.codes.is_empty() || self.codes.contains(&event.code())) && selection.has_event(event)
        })
    }

    fn setup(&self) -> (Selection, Format) {
        (self.logs.choice.options(Scope::States).selection, Format { is_json: self.json, has_colour: has_colour() })
    }

    fn print(&self) -> Result<Exit> {
        let (selection, format) = self.setup();
        let mut written = Ok(());
        let snapshot = scan_events(
            &self.logs.paths,
            |pieces, inputs| {
                let mut bytes = Vec::with_capacity(pieces.iter().map(|piece| piece.bytes * 2).sum());
                for piece in pieces {
                    let log = inputs[piece.input].path.to_string_lossy();
                    self.wanted(piece, &selection).for_each(|event| format.append(&mut bytes, event, &log));
                }
                bytes
            },
            |bytes| {
                written = write_out(&bytes);
                if written.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
            },
        );
        for log in snapshot.logs.iter().filter(|log| log.is_read() && written.is_ok()) {
            report_damage(&log.name(), &log.damage);
            if let Some(more) = log.damaged_places.checked_sub(log.damage.len() as u64).filter(|&more| more > 0) {
                complain(format!("{}: and {more} more damaged places", log.name()));
            }
            log.cut_at(time::now())
                .into_iter()
                .for_each(|line| complain(format!("{}:{line}: the last record is not whole", log.name())));
        }
        checked(written)?;
        Ok(report_errors(&snapshot))
    }

    /// With `last`, only that many of the events that are already there are printed.
    fn follow(&self, mut last: Option<usize>) -> Result<Exit> {
        let (Some(paths), exit) = followable(&self.logs.paths) else { return Ok(Exit::BadInput) };
        let (selection, format) = self.setup();
        let mut follower = Follower::new(&paths, htmap::logs);
        let (mut logs, mut earlier, mut written) = (Vec::<Log>::new(), Vec::<(i64, Vec<u8>)>::new(), Ok(()));
        let mut is_first = true;
        while written.is_ok() && !follower.is_exhausted() && !reader_has_gone() {
            follower.poll(Duration::from_millis(500), &mut |news| {
                let piece = match news {
                    News::Log(input) => return logs.push(Log::new(input, &logs)),
                    News::Piece(piece) => piece,
                    News::Rewritten => return,
                };
                let log = &mut logs[piece.input];
                let was = log.problem().cloned();
                log.absorb(piece);
                if let Some(error) = log.error().filter(|_| log.problem() != was.as_ref()) {
                    complain(format!("{error}; waiting for it"));
                }
                let name = log.path.to_string_lossy();
                let line = |event: &Event<'_>, mut bytes: Vec<u8>| {
                    format.append(&mut bytes, event, &name);
                    bytes
                };
                if let Some(most) = last.filter(|_| !log.is_stdin()) {
                    let latest: Vec<_> = self.wanted(piece, &selection).rev().take(most).collect();
                    // Within one log the order written stands, even if its clock stepped back.
                    earlier.extend(
                        latest.iter().rev().map(|event| (event.time().unix_seconds(), line(event, Vec::new()))),
                    );
                    if piece.input > 0 {
                        earlier.sort_by_key(|(time, _)| *time);
                    }
                    earlier.drain(..earlier.len().saturating_sub(most));
                } else if written.is_ok() {
                    report_damage(&name, &piece.damage);
                    written =
                        write_out(&self.wanted(piece, &selection).fold(Vec::new(), |bytes, event| line(event, bytes)));
                }
            });
            if std::mem::take(&mut is_first) {
                follower.errors.iter().for_each(complain);
                if logs.is_empty() {
                    complain("no log is there yet; waiting for one");
                }
                last = None;
                written = written.and_then(|()| earlier.drain(..).try_for_each(|(_, line)| write_out(&line)));
            }
        }
        checked(written)?;
        Ok(if logs.iter().any(|log| log.problem().is_some() && !log.is_missing()) { Exit::BadInput } else { exit })
    }
}
