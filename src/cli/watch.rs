//! `htlog watch`.

use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use ratatui::DefaultTerminal;
use ratatui::crossterm::event::{self, Event, KeyCode, KeyEventKind, KeyModifiers};

use super::Exit;
use super::doctor::catch_signals;
use super::logs::{Logs, announce_absences, followable, watcher};
use super::output::{Output, has_colour, is_a_terminal, print, print_page, reader_has_gone};
use super::values::By;
use crate::diagnose::Finding;
use crate::event::{Timestamp, time};
use crate::htmap::Settings;
use crate::inspect::{Options, Scope, Watcher};
use crate::os;
use crate::view::screen::Screen;
use crate::view::{Tone, board, json, status};

const KEY_CHECK: Duration = Duration::from_millis(40);
/// Rates and times left change even when the logs don't.
const REFRESH: Duration = Duration::from_secs(10);

#[derive(clap::Args)]
pub(super) struct Watch {
    #[command(flatten)]
    logs: Logs,
    /// Watch the maps in HTMAP_DIR
    #[arg(long)]
    maps: bool,
    #[command(flatten)]
    by: By,
    #[command(flatten)]
    output: Output,
}

/// Spaces out work on changes, so that it takes no more than a twentieth of the time.
pub(super) struct Pace {
    next: Instant,
    is_owed: bool,
}

impl Pace {
    pub fn new() -> Self {
        Self { next: Instant::now(), is_owed: true }
    }

    pub fn is_owed(&self) -> bool {
        self.is_owed
    }

    /// Polls, and runs `work` if there is a change that it has not seen, and it is time.
    pub fn poll<T>(&mut self, watcher: &mut Watcher, timeout: Duration, work: impl FnOnce(&Watcher) -> T) -> Option<T> {
        let timeout =
            if self.is_owed { timeout.min(self.next.saturating_duration_since(Instant::now())) } else { timeout };
        self.is_owed |= watcher.poll(timeout);
        let started = Instant::now();
        (self.is_owed && started >= self.next).then(|| {
            let result = work(watcher);
            (self.is_owed, self.next) = (false, started + (started.elapsed() * 20).min(Duration::from_secs(2)));
            result
        })
    }
}

impl Watch {
    pub fn run(mut self) -> Result<Exit> {
        let awaited_folder = self.maps.then(Settings::load).transpose()?.map(|settings| settings.dir);
        self.logs.paths.extend(awaited_folder.clone());
        let (Some(paths), exit) = followable(&self.logs.paths) else { return Ok(Exit::BadInput) };
        let mut watcher = watcher(&paths, Options { awaited_folder, ..self.logs.choice.options(Scope::All) });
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
        let mut screen = Screen::new(self.by.grouping, has_colour());
        let (mut pace, mut updated) = (Pace::new(), Instant::now());
        while !stop.load(Ordering::Relaxed) {
            let mut is_touched = false;
            while event::poll(Duration::ZERO)? {
                is_touched = true;
                let must_lay_out = match event::read()? {
                    Event::Key(key) if key.code == KeyCode::Char('q') => return Ok(Exit::Done),
                    Event::Key(key) if key.code == KeyCode::Char('c') && key.modifiers == KeyModifiers::CONTROL => {
                        return Ok(Exit::Interrupted);
                    }
                    Event::Key(key) => key.kind != KeyEventKind::Release && screen.press(key.code),
                    _ => true,
                };
                if must_lay_out {
                    pace = Pace::new();
                }
            }
            pace.is_owed |= updated.elapsed() >= REFRESH;
            let timeout = if is_touched { Duration::ZERO } else { KEY_CHECK };
            let update =
                |watcher: &Watcher| terminal.size().map(|size| screen.update(watcher.inspection(), size.width.into()));
            if pace.poll(watcher, timeout, update).transpose()?.is_some() {
                (updated, is_touched) = (Instant::now(), true);
            }
            if is_touched {
                terminal.draw(|frame| screen.draw(frame))?;
            }
        }
        Ok(Exit::Interrupted)
    }

    fn print_changes(&self, mut watcher: Watcher) -> Result<()> {
        announce_absences(watcher.inspection());
        let (mut pace, mut last) = (Pace::new(), None);
        let mut known: Vec<(&str, Vec<_>)> = Vec::new();
        while !reader_has_gone() && (pace.is_owed || !watcher.is_exhausted()) {
            let printed = pace.poll(&mut watcher, Duration::from_millis(500), |watcher| {
                let inspection = watcher.inspection();
                let (maps, findings, now) = (inspection.maps(), inspection.findings(), Timestamp::local(time::now()));
                let rows = inspection.rows(self.by.grouping, &maps);
                let before = std::mem::replace(
                    &mut known,
                    findings.iter().map(|finding| (finding.id, finding.jobs.clone())).collect(),
                );
                let counts = Some(rows.iter().map(|row| row.counts).collect::<Vec<_>>());
                if std::mem::replace(&mut last, counts) == last && before == known {
                    return Ok(());
                }
                if self.output.json {
                    let mut fields = status::fields(inspection, board::total(&rows), &rows);
                    fields["time"] = now.to_string().into();
                    return print(|out| json::line(out, &json::Document::new(fields, &findings)));
                }
                let mut page = self.output.page();
                page.say(Tone::Plain, format!("{}  {}", now.plain(), board::total(&rows)));
                let is_new = |finding: &&Finding| before.iter().all(|(id, _)| *id != finding.id);
                findings.iter().filter(is_new).for_each(|finding| page.headline(finding));
                print_page(&page)
            });
            printed.transpose()?;
        }
        Ok(())
    }
}
