//! `htlog watch`.

use std::io;
use std::sync::atomic::Ordering;
use std::time::Duration;

use anyhow::{Context, Result};
use ratatui::DefaultTerminal;
use ratatui::crossterm::event::{self, Event, KeyCode, KeyEventKind, KeyModifiers};

use super::Exit;
use super::doctor::catch_signals;
use super::fix::carry_out_with_consent;
use super::logs::{Logs, announce_absences, followable, watcher};
use super::notify::Notify;
use super::output::{Output, complain, has_colour, is_a_terminal, print, print_page, reader_has_gone};
use super::values::By;
use crate::collect::Options;
use crate::diagnose::wording::duration;
use crate::diagnose::{Finding, RuleId, Scope};
use crate::event::JobId;
use crate::fix::FixOptions;
use crate::htmap::Settings;
use crate::inspect::{Fixer, NewFindings, Pace, ReadOptions, Watcher};
use crate::model::Tally;
use crate::os;
use crate::results::{Board, Update, WaitOutcome, Waited};
use crate::view::screen::Screen;
use crate::view::{Tone, json};

const KEY_CHECK: Duration = Duration::from_millis(40);

#[derive(clap::Args)]
pub(super) struct Watch {
    #[command(flatten)]
    logs: Logs,
    /// Watch the maps in HTMAP_DIR. With no terminal, stop when they have all ended
    #[arg(long)]
    maps: bool,
    #[command(flatten)]
    by: By,
    #[command(flatten)]
    notify: Notify,
    #[command(flatten)]
    output: Output,
}

impl Watch {
    pub fn run(mut self) -> Result<Exit> {
        let awaited_folder = self.maps.then(Settings::load).transpose()?.map(|settings| settings.dir);
        self.logs.paths.extend(awaited_folder.clone());
        let (Some(paths), exit) = followable(&self.logs.paths) else { return Ok(Exit::BadInput) };
        let mut options = Options { awaited_folder, ..self.logs.choice.options(Scope::All) };
        options.selection.window = self.logs.choice.window();
        let mut watcher = watcher(&paths, options);
        if self.output.json || !is_a_terminal() || os::variable("TERM").is_some_and(|term| term == "dumb") {
            return self.print_changes(watcher).map(|()| exit);
        }
        let shown = ratatui::try_init()
            .context("cannot use this terminal")
            .and_then(|mut terminal| self.show(&mut terminal, &mut watcher));
        let _ = ratatui::try_restore();
        shown.map(|how| if how == Exit::Done { exit } else { how })
    }

    fn show(&self, terminal: &mut DefaultTerminal, watcher: &mut Watcher) -> Result<Exit> {
        let stop = catch_signals()?;
        let mut screen = Screen::new(self.by.grouping, has_colour(), self.output.all);
        let mut pace = Pace::new();
        let mut notices = Notices::default();
        while !stop.load(Ordering::Relaxed) {
            let mut is_touched = false;
            while event::poll(Duration::ZERO)? {
                is_touched = true;
                let must_lay_out = match event::read()? {
                    Event::Key(key) if key.code == KeyCode::Char('q') => return Ok(Exit::Done),
                    Event::Key(key) if key.code == KeyCode::Char('c') && key.modifiers == KeyModifiers::CONTROL => {
                        return Ok(Exit::Interrupted);
                    }
                    Event::Key(key) if key.kind == KeyEventKind::Release => false,
                    Event::Key(key) if key.code == KeyCode::Char('x') && !self.logs.choice.never_asks() => {
                        self.fix(terminal)?;
                        true
                    }
                    Event::Key(key) => {
                        if let KeyCode::Char(letter @ ('r' | 't')) = key.code {
                            watcher.peek(letter == 't');
                        }
                        screen.press(key.code)
                    }
                    _ => true,
                };
                if must_lay_out {
                    pace = Pace::new();
                }
            }
            let timeout = if is_touched { Duration::ZERO } else { KEY_CHECK };
            let width = terminal.size()?.width.into();
            let update = |watcher: &mut Watcher| {
                if self.notify.is_wanted() {
                    notices.send(watcher, &self.notify);
                }
                screen.update(&Board::of(&watcher.inspection().model, &screen.options()), width)
            };
            if pace.poll(watcher, timeout, update).is_some() {
                is_touched = true;
                if let Some(lag) = pace.lag {
                    screen.warn(&behind(lag));
                }
            }
            if is_touched {
                terminal.draw(|frame| screen.draw(frame))?;
            }
        }
        Ok(Exit::Interrupted)
    }

    /// Leaves the screen for as long as `htlog fix` shows its plan and asks.
    fn fix(&self, terminal: &mut DefaultTerminal) -> Result<()> {
        ratatui::try_restore()?;
        terminal.show_cursor()?;
        let read = ReadOptions(self.logs.choice.options(Scope::All));
        let mut fixer = Fixer::new(&self.logs.paths, &read, FixOptions::default());
        let mut plan = fixer.plan();
        carry_out_with_consent(&mut fixer, &mut plan, &self.output, false)?;
        print(|out| writeln!(out, "Press enter to go back."))?;
        io::stdin().read_line(&mut String::new())?;
        *terminal = ratatui::try_init()?;
        Ok(terminal.clear()?)
    }

    fn print_changes(&self, mut watcher: Watcher) -> Result<()> {
        announce_absences(watcher.inspection().model.snapshot());
        let mut pace = Pace::new();
        let mut last = None;
        let mut notices = Notices::default();
        while !reader_has_gone() && (pace.is_owed || !watcher.is_exhausted()) {
            let print_change = |watcher: &mut Watcher| {
                let wants_new = !self.output.json || self.notify.is_wanted();
                let new = if wants_new { notices.send(watcher, &self.notify) } else { Vec::new() };
                self.print_change(&Update::of(&watcher.inspection().model, self.by.grouping), &new, &mut last)
            };
            let has_printed = pace.poll(&mut watcher, Duration::from_millis(500), print_change).transpose()?.is_some();
            if let Some(lag) = pace.lag.filter(|_| has_printed) {
                complain(behind(lag));
            }
            if self.maps && !pace.is_owed && watcher.inspection().model.has_all_ended() {
                break;
            }
        }
        Ok(())
    }

    fn print_change(&self, update: &Update<'_>, new: &[Finding], last: &mut Option<Printed>) -> Result<()> {
        let status = &update.status;
        let printed = Printed {
            tallies: status.groups.iter().map(|group| group.tally).collect(),
            findings: status.findings.iter().map(|finding| (finding.rule, finding.jobs.clone())).collect(),
        };
        if last.as_ref() == Some(&printed) && new.is_empty() {
            return Ok(());
        }
        *last = Some(printed);
        if self.output.json {
            return print(|out| json::document(out, update));
        }
        let mut page = self.output.page();
        page.say(Tone::Plain, format!("{}  {}", update.time.plain(), status.work.outcomes));
        new.iter().for_each(|finding| page.finding_in_brief(finding));
        print_page(&page)
    }
}

fn behind(lag: Duration) -> String {
    format!("this is up to {} behind: it took that long to read the new events", duration(lag.as_secs()))
}

/// What the last line said, so that only a change is printed.
#[derive(PartialEq)]
struct Printed {
    tallies: Vec<Tally>,
    findings: Vec<(RuleId, Vec<JobId>)>,
}

/// What the user has been told.
#[derive(Default)]
struct Notices {
    findings: NewFindings,
    has_ended: bool,
}

impl Notices {
    /// Tells of new troubles, and of the end of the work. Gives the findings that are new.
    fn send(&mut self, watcher: &mut Watcher, notify: &Notify) -> Vec<Finding> {
        let new = self.findings.take(watcher);
        notify.troubles(&new);
        let model = &watcher.inspection().model;
        if notify.is_wanted() && !model.snapshot().queue.is_question_open {
            let outcome = WaitOutcome::of(model.progress()).filter(|_| model.has_all_ended());
            if let Some(outcome) = outcome.filter(|_| !self.has_ended) {
                notify.end(&Waited::of(model, outcome));
            }
            self.has_ended = outcome.is_some();
        }
        new
    }
}
