//! `htlog events` and `htlog tail`.

use std::io::{self, Write};
use std::ops::ControlFlow;
use std::path::Path;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail};

use super::logs::{Logs, followable, report_errors};
use super::output::{checked, complain, has_colour, reader_has_gone};
use super::{Exit, values};
use crate::collect::{Resolved, Start, scan_events, with_logs_for_dags};
use crate::diagnose::Scope;
use crate::event::{Damage, Event, time};
use crate::htmap;
use crate::job::{JobPattern, Selection};
use crate::source::{Control, ErrorKind, Follower, Log, News, Piece};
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
    for damage in damage {
        complain(format!("{log}:{}: {damage}", damage.line));
    }
}

fn write_out(bytes: &[u8]) -> io::Result<()> {
    let mut out = io::stdout().lock();
    out.write_all(bytes).and_then(|()| out.flush())
}

/// Which events are printed, and how.
struct Printer {
    codes: Vec<u16>,
    selection: Selection,
    format: Format,
}

impl Printer {
    fn wanted<'p>(&self, piece: &'p Piece<'p>) -> impl DoubleEndedIterator<Item = &'p Event<'p>> {
        piece.events.iter().filter(move |event| {
            (self.codes.is_empty() || self.codes.contains(&event.code())) && self.selection.has_event(event)
        })
    }

    fn append(&self, bytes: &mut Vec<u8>, piece: &Piece<'_>, log: &str) {
        for event in self.wanted(piece) {
            self.format.append(bytes, event, log);
        }
    }
}

impl Filter {
    /// Events have only ids, so tasks and submissions are first turned into the ids of their jobs so far.
    fn printer(&self) -> Result<Printer> {
        let options = self.logs.choice.options(Scope::States);
        let mut selection = options.selection.clone();
        if !selection.items.is_empty() || selection.is_last {
            if self.logs.paths.iter().any(|path| path == Path::new("-")) {
                bail!("--item and --last read a log twice, so they can't be used with standard input");
            }
            let (inspection, _) = self.logs.read(options);
            selection.jobs = inspection.jobs().map(|job| JobPattern::Job(job.id)).collect();
            if selection.jobs.is_empty() {
                bail!("no job was chosen");
            }
        }
        let format = Format { is_json: self.json, has_colour: has_colour() };
        Ok(Printer { codes: self.codes.clone(), selection: selection.merged(), format })
    }

    fn print(&self) -> Result<Exit> {
        let printer = self.printer()?;
        let paths = self.paths()?;
        let mut written = Ok(());
        let snapshot = scan_events(
            &with_logs_for_dags(&Resolved::of(&paths, true).or(&paths)),
            |pieces, inputs| {
                let mut bytes = Vec::with_capacity(pieces.iter().map(|piece| piece.bytes * 2).sum());
                for piece in pieces {
                    printer.append(&mut bytes, piece, &inputs[piece.input].path.to_string_lossy());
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
            let more = log.damaged_places - log.damage.len() as u64;
            if more > 0 {
                complain(format!("{}: and {more} more damaged places", log.name()));
            }
            if let Some(line) = log.cut_at(time::now()) {
                complain(format!("{}:{line}: the last record is not whole", log.name()));
            }
        }
        checked(written)?;
        Ok(report_errors(&snapshot))
    }

    /// With `--user` or `--mine`, the logs that those jobs name.
    fn paths(&self) -> Result<Vec<PathBuf>> {
        let options = self.logs.choice.options(Scope::States);
        if options.users.is_some() && !self.logs.paths.is_empty() {
            bail!("an event names no owner, so give a path, or --user or --mine, but not both");
        }
        let Start { paths, queue } = Start::of(&self.logs.paths, &options);
        if let Some(Err(failure)) = queue {
            bail!("asking the schedd failed: {failure}");
        }
        paths.context("no job of that user in the queue has a log that you can read")
    }

    /// With `last`, only that many of the events that are already there are printed.
    fn follow(&self, last: Option<usize>) -> Result<Exit> {
        let (Some(paths), exit) = followable(&with_logs_for_dags(&self.paths()?)) else { return Ok(Exit::BadInput) };
        let mut follower = Follower::new(Some(paths), htmap::logs, &Control::default());
        let mut stream =
            Stream { printer: self.printer()?, logs: Vec::new(), last, earlier: Vec::new(), written: Ok(()) };
        follower.poll_all(&mut |news| stream.take(news));
        for error in follower.errors.iter().filter(|error| error.kind() != ErrorKind::NoLogs) {
            complain(error);
        }
        if stream.logs.is_empty() {
            complain("no log is there yet; waiting for one");
        }
        stream.print_earlier();
        while stream.written.is_ok() && !follower.is_exhausted() && !reader_has_gone() {
            follower.poll(Duration::from_millis(500), &mut |news| stream.take(news));
        }
        checked(stream.written)?;
        let has_bad_log = stream.logs.iter().any(|log| log.problem().is_some() && !log.is_missing());
        Ok(if has_bad_log { Exit::BadInput } else { exit })
    }
}

/// Prints what a follower reports.
struct Stream {
    printer: Printer,
    logs: Vec<Log>,
    /// During the first reading, how many of its events are to be printed.
    last: Option<usize>,
    /// Those events so far, each with its time.
    earlier: Vec<(i64, Vec<u8>)>,
    written: io::Result<()>,
}

impl Stream {
    fn take(&mut self, news: News<'_>) {
        match news {
            News::Log { path, source } => self.logs.push(Log::in_source(path, source)),
            News::Piece(piece) => self.take_piece(piece),
            News::TrailingDamage { log, damage } if self.last.is_none() => {
                report_damage(&self.logs[log].name(), damage)
            }
            News::TrailingDamage { .. } => {}
            News::Moved { log, path } => self.logs[log].path = path.into(),
            News::Withdrawn { log } => self.logs[log].ending = None,
        }
    }

    fn take_piece(&mut self, piece: &Piece<'_>) {
        let log = &mut self.logs[piece.input];
        let earlier_problem = log.problem().cloned();
        log.absorb(piece);
        if let Some(error) = log.error().filter(|_| log.problem() != earlier_problem.as_ref()) {
            complain(format!("{error}; waiting for it"));
        }
        let name = log.path.to_string_lossy();
        if let Some(most) = self.last.filter(|_| !log.is_stdin()) {
            let latest: Vec<_> = self.printer.wanted(piece).rev().take(most).collect();
            for event in latest.into_iter().rev() {
                let mut line = Vec::new();
                self.printer.format.append(&mut line, event, &name);
                self.earlier.push((event.time().unix_seconds(), line));
            }
            // Within one log the order written stands, even if its clock stepped back.
            if piece.input > 0 {
                self.earlier.sort_by_key(|(time, _)| *time);
            }
            self.earlier.drain(..self.earlier.len().saturating_sub(most));
        } else if self.written.is_ok() {
            report_damage(&name, &piece.damage);
            let mut bytes = Vec::new();
            self.printer.append(&mut bytes, piece, &name);
            self.written = write_out(&bytes);
        }
    }

    fn print_earlier(&mut self) {
        self.last = None;
        if self.written.is_ok() {
            self.written = self.earlier.drain(..).try_for_each(|(_, line)| write_out(&line));
        }
    }
}
