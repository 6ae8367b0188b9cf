//! Columns that line up, and fit the page.

use unicode_width::UnicodeWidthStr;

use super::names::{cut_apart, cut_at_the_end, cut_in_the_middle};
use super::page::{Line, Page, Tone};

const GUTTER: usize = 2;
const NARROWEST: usize = 10;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Column {
    Text,
    Number,
    /// It gives up its end when the page is narrow.
    Prose,
    /// A name or a path. It gives up its middle.
    Path,
    /// It gives up its domain, and then its middle.
    Host,
}

/// The columns' widths. Rows are measured first and drawn later, so none need be kept.
pub(super) struct Layout {
    columns: Vec<Column>,
    widths: Vec<usize>,
    /// Of the widest host with no domain.
    short_host_width: usize,
}

pub(super) struct Table {
    layout: Layout,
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

impl Layout {
    /// With the row of headings, which has been measured.
    pub fn new<'h>(headings: impl IntoIterator<Item = (&'h str, Column)>) -> (Self, Vec<Line>) {
        let (headings, columns): (Vec<Line>, _) =
            headings.into_iter().map(|(heading, column)| (Line::of(Tone::Faint, heading), column)).unzip();
        (Self { columns, widths: headings.iter().map(Line::width).collect(), short_host_width: "host".len() }, headings)
    }

    pub fn measure(&mut self, row: &[Line]) {
        for ((width, cell), &column) in self.widths.iter_mut().zip(row).zip(&self.columns) {
            *width = cell.width().max(*width);
            if column == Column::Host && cell.width() > self.short_host_width {
                self.short_host_width = without_domain(&cell.text()).width().max(self.short_host_width);
            }
        }
    }

    /// Narrows the columns that can give way: the hosts, and then the widest.
    pub fn fit(&mut self, page_width: Option<usize>) {
        let needed: usize = self.widths.iter().map(|width| width + GUTTER).sum();
        let mut excess = needed.saturating_sub(page_width.map_or(usize::MAX, |width| width + GUTTER));
        if let Some(at) = self.columns.iter().position(|&column| column == Column::Host).filter(|_| excess > 0) {
            let saved = self.widths[at].saturating_sub(self.short_host_width);
            self.widths[at] -= saved;
            excess = excess.saturating_sub(saved);
        }
        while excess > 0 {
            let can_shrink =
                |&at: &usize| !matches!(self.columns[at], Column::Text | Column::Number) && self.widths[at] > NARROWEST;
            let narrowable = (0..self.widths.len()).filter(can_shrink);
            let Some(at) = narrowable.max_by_key(|&at| (self.columns[at] == Column::Host, self.widths[at])) else {
                return;
            };
            let cut = (excess / 8).clamp(1, self.widths[at] - NARROWEST);
            self.widths[at] -= cut;
            excess -= cut;
        }
    }

    pub fn line(&self, row: Vec<Line>) -> Line {
        // Spaces are added only before a cell, so that no line ends in them.
        let (mut line, mut spaces) = (Line::default(), 0);
        for ((cell, &width), &column) in row.into_iter().zip(&self.widths).zip(&self.columns) {
            let cell = if cell.width() > width { shortened(&cell, width, column) } else { cell };
            let spare = width.saturating_sub(cell.width());
            let (before, after) = if column == Column::Number { (spare, 0) } else { (0, spare) };
            spaces += before;
            if cell.width() > 0 {
                line = line.and(Tone::Plain, " ".repeat(std::mem::take(&mut spaces)));
                line.append(cell);
            }
            spaces += after + GUTTER;
        }
        line
    }
}

impl Table {
    pub fn new<'h>(headings: impl IntoIterator<Item = (&'h str, Column)>) -> Self {
        let (layout, headings) = Layout::new(headings);
        Self { layout, rows: vec![headings] }
    }

    pub fn row(&mut self, cells: impl IntoIterator<Item = Line>) {
        let row: Vec<Line> = cells.into_iter().collect();
        self.layout.measure(&row);
        self.rows.push(row);
    }

    pub fn lay_out(mut self, page: &mut Page) {
        self.layout.fit(page.width);
        for (at, &column) in self.layout.columns.iter().enumerate() {
            if column == Column::Path {
                let cells: Vec<&mut Line> = self.rows.iter_mut().filter_map(|row| row.get_mut(at)).collect();
                keep_apart(cells, self.layout.widths[at]);
            }
        }
        for row in self.rows {
            page.push(self.layout.line(row));
        }
    }
}

fn keep_apart(cells: Vec<&mut Line>, width: usize) {
    let texts: Vec<String> = cells.iter().map(|cell| cell.text()).collect();
    let names: Vec<&str> = texts.iter().map(String::as_str).collect();
    for (cell, name) in cells.into_iter().zip(cut_apart(&names, width)) {
        if cell.width() > width {
            *cell = Line::of(cell.first_tone(), name);
        }
    }
}

fn without_domain(host: &str) -> &str {
    let is_an_address = host.parse::<std::net::IpAddr>().is_ok();
    host.split_once('.').filter(|_| !is_an_address).map_or(host, |(name, _)| name)
}

fn shortened(cell: &Line, width: usize, column: Column) -> Line {
    let text = cell.text();
    let short = match column {
        Column::Host => cut_in_the_middle(without_domain(&text), width),
        Column::Path => cut_in_the_middle(&text, width),
        _ => cut_at_the_end(&text, width),
    };
    Line::of(cell.first_tone(), short)
}
