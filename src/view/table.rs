//! Columns that line up, and fit the page.

use unicode_width::UnicodeWidthChar;

use super::page::{Line, Page, Tone};

const GUTTER: usize = 2;
const NARROWEST: usize = 10;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Column {
    Text,
    Number,
    /// It gives up its end when the page is narrow.
    Prose,
    /// It gives up its start.
    Path,
}

pub(super) struct Table {
    columns: Vec<Column>,
    rows: Vec<Vec<Line>>,
}

/// A count, or a dot for none.
pub(super) fn count_cell(count: u64, tone: Tone) -> Line {
    if count == 0 { Line::of(Tone::Faint, ".") } else { Line::of(tone, crate::diagnose::wording::number(count)) }
}

pub(super) fn cell(text: impl AsRef<str>) -> Line {
    Line::of(Tone::Plain, text)
}

/// A figure that the log lacks is shown as missing, and never as zero.
pub(super) fn optional(text: Option<impl AsRef<str>>) -> Line {
    text.map_or_else(|| Line::of(Tone::Faint, "-"), cell)
}

impl Table {
    pub fn new<'h>(headings: impl IntoIterator<Item = (&'h str, Column)>) -> Self {
        let (headings, columns) =
            headings.into_iter().map(|(heading, column)| (Line::of(Tone::Faint, heading), column)).unzip();
        Self { columns, rows: vec![headings] }
    }

    pub fn row(&mut self, cells: impl IntoIterator<Item = Line>) {
        self.rows.push(cells.into_iter().collect());
    }

    pub fn lay_out(self, page: &mut Page) {
        let widest = |at: usize| self.rows.iter().filter_map(|row| row.get(at)).map(Line::width).max().unwrap_or(0);
        let mut widths: Vec<usize> = (0..self.columns.len()).map(widest).collect();
        let mut excess = widths
            .iter()
            .map(|width| width + GUTTER)
            .sum::<usize>()
            .saturating_sub(page.width.map_or(usize::MAX, |width| width + GUTTER));
        let can_shrink = |at: &usize| matches!(self.columns[*at], Column::Prose | Column::Path);
        while let Some(at) = (0..widths.len())
            .filter(can_shrink)
            .max_by_key(|&at| widths[at])
            .filter(|&at| excess > 0 && widths[at] > NARROWEST)
        {
            let cut = (excess / 8).clamp(1, widths[at] - NARROWEST);
            (widths[at], excess) = (widths[at] - cut, excess - cut);
        }
        for row in self.rows {
            let (mut line, mut owed) = (Line::default(), 0);
            for ((cell, &width), &column) in row.into_iter().zip(&widths).zip(&self.columns) {
                let cell = if cell.width() > width { shortened(&cell, width, column) } else { cell };
                let spare = width.saturating_sub(cell.width());
                let (before, after) = if column == Column::Number { (spare, 0) } else { (0, spare) };
                owed += before;
                if cell.width() > 0 {
                    line = line.and(Tone::Plain, " ".repeat(std::mem::take(&mut owed)));
                    line.append(cell);
                }
                owed += after + GUTTER;
            }
            page.push(line);
        }
    }
}

fn shortened(cell: &Line, width: usize, column: Column) -> Line {
    let Some((tone, text)) = cell.spans().first() else { return Line::default() };
    let mut room = width.saturating_sub(2);
    let fits = |c: &char| room.checked_sub(c.width().unwrap_or(0)).map(|left| room = left).is_some();
    Line::of(
        *tone,
        match column {
            Column::Path => format!(
                "..{}",
                text.chars().rev().take_while(fits).collect::<Vec<_>>().iter().rev().collect::<String>()
            ),
            _ => format!("{}..", text.chars().take_while(fits).collect::<String>()),
        },
    )
}
