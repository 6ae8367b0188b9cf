//! The live screen: what is on it, and what the keys do.

use ratatui::Frame;
use ratatui::crossterm::event::KeyCode;
use ratatui::style::{Color, Modifier, Style};
use ratatui::text::{Line as ScreenLine, Span, Text};

use super::board::legend;
use super::page::{Line, Page, Tone};
use crate::diagnose::wording::count;
use crate::model::Model;
use crate::results::{GroupDetail, Grouping, Update};

#[derive(Default)]
pub(crate) struct Screen {
    has_colour: bool,
    grouping: Grouping,
    header: Vec<Line>,
    /// The headings, and then a line a row.
    board: Vec<Line>,
    /// The findings, or the open row's jobs and findings.
    below: Vec<Line>,
    selected: usize,
    is_open: bool,
    scroll: usize,
    page_height: usize,
}

impl Screen {
    pub fn new(grouping: Grouping, has_colour: bool) -> Self {
        Self { grouping, has_colour, ..Self::default() }
    }

    /// Lays everything out again, for new facts, a new width or a newly opened row.
    pub fn update(&mut self, model: &Model, width: usize) {
        let Update { time, status } = Update::of(model, self.grouping);
        let groups = &status.groups;
        self.selected = self.selected.min(groups.len().saturating_sub(1));
        let mut page = Page::new(Some(width.saturating_sub(2)), false);
        page.board(groups, model);
        self.board = if groups.is_empty() { Vec::new() } else { page.lines };
        let (jobs, logs) = (count(status.work.units, "job"), count(status.logs, "log"));
        let title = format!("  {jobs} in {logs}, as of {}", time.plain());
        self.header = vec![Line::of(Tone::Strong, "htlog watch").and(Tone::Plain, title), legend(status.work.outcomes)];
        let mut page = Page::new(Some(width), false);
        if let Some(group) = groups.get(self.selected).filter(|_| self.is_open) {
            let detail = GroupDetail::of(group, model);
            page.is_whole = true;
            page.findings(&detail.findings);
            page.gap();
            match &detail.components {
                Some(components) => page.components(components.iter()),
                None => page.jobs(detail.jobs.iter().cloned()),
            }
        } else {
            for error in status.errors.iter().take(5) {
                page.say(Tone::Bad, error);
            }
            page.findings(&status.findings);
            if page.lines.is_empty() {
                let words =
                    if groups.is_empty() { "No jobs yet. They will appear as they come." } else { "No findings." };
                page.say(Tone::Faint, words);
            }
        }
        self.below = page.lines.into_iter().flat_map(|line| folded(line, width)).collect();
    }

    /// Acts on a key, and says whether the screen must be laid out again.
    pub fn press(&mut self, key: KeyCode) -> bool {
        let step = |at: &mut usize, by: isize| *at = at.saturating_add_signed(by);
        let (rows, page) = (self.board.len().saturating_sub(1), self.page_height.max(2) as isize - 1);
        let moved = if self.is_open || rows < 2 { &mut self.scroll } else { &mut self.selected };
        match key {
            KeyCode::Up | KeyCode::Char('k') => step(moved, -1),
            KeyCode::Down | KeyCode::Char('j') => step(moved, 1),
            KeyCode::Home | KeyCode::Char('g') => *moved = 0,
            KeyCode::End | KeyCode::Char('G') => *moved = usize::MAX,
            KeyCode::PageUp | KeyCode::Char('b') => step(&mut self.scroll, -page),
            KeyCode::PageDown | KeyCode::Char(' ') => step(&mut self.scroll, page),
            KeyCode::Enter | KeyCode::Right | KeyCode::Esc | KeyCode::Left => {
                (self.is_open, self.scroll) =
                    (!self.is_open && rows > 0 && matches!(key, KeyCode::Enter | KeyCode::Right), 0);
                return true;
            }
            _ => {}
        }
        self.selected = self.selected.min(rows.saturating_sub(1));
        false
    }

    pub fn draw(&mut self, frame: &mut Frame<'_>) {
        let height = usize::from(frame.area().height);
        let mut lines: Vec<ScreenLine<'_>> = self.header.iter().map(|line| self.styled("", line)).collect();
        if let Some((headings, rows)) = self.board.split_first() {
            // The rows get what the findings leave, and at least a third of the screen.
            let room = if self.is_open {
                1
            } else {
                height.saturating_sub(self.header.len() + 4 + self.below.len()).max(height / 3).max(1)
            };
            let first = (self.selected + 1).saturating_sub(room);
            lines.push(self.styled("  ", headings));
            let shown = rows.iter().enumerate().skip(first).take(room);
            lines.extend(shown.map(|(at, row)| self.styled(if at == self.selected { "> " } else { "  " }, row)));
            let hidden = rows.len().saturating_sub(room);
            lines.push(if hidden > 0 && !self.is_open {
                format!("  row {} of {}", self.selected + 1, rows.len()).into()
            } else {
                ScreenLine::default()
            });
        }
        self.page_height = height.saturating_sub(lines.len() + 1);
        self.scroll = self.scroll.min(self.below.len().saturating_sub(self.page_height));
        lines.extend(self.below.iter().skip(self.scroll).take(self.page_height).map(|line| self.styled("", line)));
        lines.resize(height.saturating_sub(1), ScreenLine::default());
        let more = self.below.len().saturating_sub(self.scroll + self.page_height);
        let keys = if self.is_open { "up/down scroll  esc back" } else { "up/down row  enter open" };
        let more = if more > 0 { format!("  ({} below)", count(more, "line")) } else { String::new() };
        lines.push(ScreenLine::styled(format!("{keys}  space/b page  q quit{more}"), Modifier::REVERSED));
        frame.render_widget(Text::from(lines), frame.area());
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
