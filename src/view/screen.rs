//! The live screen: what is on it, and what the keys do.

use ratatui::Frame;
use ratatui::crossterm::event::KeyCode;
use ratatui::style::{Color, Modifier, Style};
use ratatui::text::{Line as ScreenLine, Span, Text};

use super::page::{Line, Page, Tone};
use crate::diagnose::wording::count;
use crate::results::{Board, BoardOptions, Grouping, Pane, Status, Update};

/// Nobody scrolls further.
const MOST_FINDINGS: usize = 2000;
const FEWEST_ROWS_SHOWN: usize = 3;
const MOST_ERRORS: usize = 3;

#[derive(Default)]
pub(crate) struct Screen {
    has_colour: bool,
    grouping: Grouping,
    pane: Pane,
    shows_finished: bool,
    header: Vec<Line>,
    /// The headings, and then a line a row.
    board: Vec<Line>,
    /// The first group of each row. Rows change places, and the choice stays with its work.
    row_keys: Vec<String>,
    selected: usize,
    /// Until the user picks a row, the first is chosen, whichever that is.
    has_picked: bool,
    below: Vec<Line>,
    /// How many of those lines it takes to show the first fix.
    lines_to_first_fix: usize,
    scroll: usize,
    page_height: usize,
}

impl Screen {
    pub fn new(grouping: Grouping, has_colour: bool, shows_finished: bool) -> Self {
        Self { grouping, has_colour, shows_finished, ..Self::default() }
    }

    /// Shows a line under the header, until the next update.
    pub fn warn(&mut self, text: &str) {
        self.header.push(Line::of(Tone::Warning, text));
    }

    /// What the next board must have.
    pub fn options(&self) -> BoardOptions {
        let picked = self.row_keys.get(self.selected).filter(|_| self.has_picked).cloned();
        let Self { grouping, pane, shows_finished, selected, .. } = *self;
        BoardOptions { grouping, pane, shows_finished, selected, picked }
    }

    /// Lays everything out again, for new facts, a new width or another pane.
    pub fn update(&mut self, board: &Board<'_>, width: usize) {
        let Board { update: Update { time, status }, rows, .. } = board;
        self.selected = board.selected;
        self.row_keys = rows.iter().map(|row| row.first_group.clone()).collect();

        let mut page = Page::new(Some(width), false);
        let (units, logs) = (count(status.work.units, status.work.noun()), count(status.logs, "log"));
        let title = format!("  {units} in {logs}, as of {}", time.plain());
        page.push(Line::of(Tone::Strong, "htlog watch").and(Tone::Plain, title));
        page.legend(status.work.outcomes);
        self.header = page.lines;

        let mut page = Page::new(Some(width.saturating_sub(2)), false);
        if !rows.is_empty() {
            page.board(rows);
        }
        self.board = page.lines;

        let mut page = Page::new(Some(width), self.pane != Pane::Overview);
        if let Some(detail) = &board.row_detail {
            page.row_detail(detail);
        } else if let Some(failed) = &board.failed_jobs {
            page.failed_jobs(failed);
        } else if let Some(running) = &board.running_jobs {
            page.running_jobs(running);
        } else if self.pane == Pane::Findings && !status.findings.is_empty() {
            page.findings(&status.findings);
        } else {
            self.lines_to_first_fix = overview(&mut page, status, width);
        }
        self.below = page.lines.into_iter().flat_map(|line| folded(line, width)).collect();
    }

    /// Acts on a key, and says whether the screen must be laid out again.
    pub fn press(&mut self, key: KeyCode) -> bool {
        let is_overview = self.pane == Pane::Overview;
        let pane = match key {
            KeyCode::Enter | KeyCode::Right if is_overview && !self.row_keys.is_empty() => Pane::Row,
            KeyCode::Char('f') if self.pane != Pane::Findings => Pane::Findings,
            KeyCode::Char('e') if self.pane != Pane::Errors => Pane::Errors,
            KeyCode::Char('r') if self.pane != Pane::Running => Pane::Running,
            KeyCode::Char('t') => Pane::Running,
            KeyCode::Char('a') => {
                self.shows_finished = !self.shows_finished;
                Pane::Overview
            }
            KeyCode::Enter | KeyCode::Esc | KeyCode::Left | KeyCode::Char('f' | 'e' | 'r') => Pane::Overview,
            _ => {
                self.go(key);
                return false;
            }
        };
        self.has_picked |= pane == Pane::Row;
        (self.pane, self.scroll) = (pane, 0);
        true
    }

    fn go(&mut self, key: KeyCode) {
        let step = |at: &mut usize, by: isize| *at = at.saturating_add_signed(by);
        let (rows, page) = (self.row_keys.len(), self.page_height.max(2) as isize - 1);
        let was_selected = self.selected;
        let moved = if self.pane != Pane::Overview || rows < 2 { &mut self.scroll } else { &mut self.selected };
        match key {
            KeyCode::Up | KeyCode::Char('k') => step(moved, -1),
            KeyCode::Down | KeyCode::Char('j') => step(moved, 1),
            KeyCode::Home | KeyCode::Char('g') => *moved = 0,
            KeyCode::End | KeyCode::Char('G') => *moved = usize::MAX,
            KeyCode::PageUp | KeyCode::Char('b') => step(&mut self.scroll, -page),
            KeyCode::PageDown | KeyCode::Char(' ') => step(&mut self.scroll, page),
            _ => {}
        }
        self.selected = self.selected.min(rows.saturating_sub(1));
        self.has_picked |= self.selected != was_selected;
    }

    pub fn draw(&mut self, frame: &mut Frame<'_>) {
        let height = usize::from(frame.area().height);
        let mut lines: Vec<ScreenLine<'_>> = self.header.iter().map(|line| self.styled("", line)).collect();
        // The headings, the line under the rows and the keys take three.
        let free = height.saturating_sub(lines.len() + 3);
        match self.pane {
            Pane::Overview => {
                let for_findings = self.below.len().min(free / 2).max(self.lines_to_first_fix);
                lines.extend(self.rows(free.saturating_sub(for_findings).max(FEWEST_ROWS_SHOWN)));
            }
            Pane::Row => lines.extend(self.rows(1)),
            Pane::Findings | Pane::Errors | Pane::Running => lines.push(ScreenLine::default()),
        }
        self.page_height = height.saturating_sub(lines.len() + 1);
        self.scroll = self.scroll.min(self.below.len().saturating_sub(self.page_height));
        lines.extend(self.below.iter().skip(self.scroll).take(self.page_height).map(|line| self.styled("", line)));
        lines.resize(height.saturating_sub(1), ScreenLine::default());
        lines.push(ScreenLine::styled(self.keys(), Modifier::REVERSED));
        frame.render_widget(Text::from(lines), frame.area());
    }

    fn rows(&self, room: usize) -> Vec<ScreenLine<'static>> {
        let Some((headings, rows)) = self.board.split_first() else { return Vec::new() };
        let first = (self.selected + 1).saturating_sub(room);
        let mut lines = vec![self.styled("  ", headings)];
        for (at, row) in rows.iter().enumerate().skip(first).take(room) {
            lines.push(self.styled(if at == self.selected { "> " } else { "  " }, row));
        }
        let is_cut = rows.len() > room && self.pane == Pane::Overview;
        let place = if is_cut { format!("row {} of {}", self.selected + 1, rows.len()) } else { String::new() };
        lines.push(self.styled("  ", &Line::of(Tone::Faint, place)));
        lines
    }

    fn keys(&self) -> String {
        let keys = match self.pane {
            Pane::Overview if self.shows_finished => {
                "q quit  f findings  x fix  e errors  r running  enter open  a fold"
            }
            Pane::Overview => "q quit  f findings  x fix  e errors  r running  enter open  a all",
            Pane::Running => "q quit  esc back  up/down scroll  t ask the hosts for output",
            _ => "q quit  esc back  up/down scroll  b page up",
        };
        match self.below.len().saturating_sub(self.scroll + self.page_height) {
            0 => keys.into(),
            more => format!("{keys}  space {more} more"),
        }
    }

    fn styled(&self, prefix: &str, line: &Line) -> ScreenLine<'static> {
        let span = |(tone, text): &(Tone, String)| {
            let style = match tone {
                Tone::Strong => Style::new().bold(),
                Tone::Faint => Style::new().dim(),
                _ => match tone.style().get_fg_color().filter(|_| self.has_colour) {
                    Some(anstyle::Color::Ansi(colour)) => Style::new().fg(Color::Indexed(colour as u8)),
                    _ => Style::new(),
                },
            };
            Span::styled(text.clone(), style)
        };
        [Span::raw(prefix.to_owned())].into_iter().chain(line.spans().iter().map(span)).collect()
    }
}

/// Gives the lines that it takes to show the first fix.
fn overview(page: &mut Page, status: &Status<'_>, width: usize) -> usize {
    for error in status.errors.iter().take(MOST_ERRORS) {
        page.say(Tone::Bad, error);
    }
    let mut causes = status.findings.iter().filter(|finding| finding.caused_by.is_none());
    if let Some(first) = causes.next() {
        page.finding_in_brief(first);
    } else if page.lines.is_empty() {
        let is_empty = status.groups.is_empty();
        page.say(Tone::Faint, if is_empty { "No jobs yet. They will appear as they come." } else { "No findings." });
    }
    let height = page.lines.iter().map(|line| line.width().div_ceil(width.max(1)).max(1)).sum();
    for finding in causes.take(MOST_FINDINGS) {
        page.finding_in_brief(finding);
    }
    height
}

/// Breaks a line that is too wide, such as a long command, where a terminal would.
fn folded(line: Line, width: usize) -> Vec<Line> {
    if line.width() <= width {
        return vec![line];
    }
    let mut lines = vec![Line::default()];
    let mut used = 0;
    for (tone, c) in line.spans().iter().flat_map(|(tone, text)| text.chars().map(move |c| (*tone, c))) {
        let cell = Line::of(tone, c.encode_utf8(&mut [0; 4]));
        used += cell.width();
        match lines.last_mut() {
            Some(last) if used <= width => last.append(cell),
            _ => {
                used = cell.width();
                lines.push(cell);
            }
        }
    }
    lines
}

#[cfg(test)]
mod tests;
