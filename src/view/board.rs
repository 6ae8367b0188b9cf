//! What the live screen shows: a row with a stacked bar for each group of jobs.

use super::page::{Line, Page, Tone};
use super::table::{Column, Table, cell, count_cell, optional};
use crate::diagnose::wording::{duration, number};
use crate::model::{Outcome, Tally};
use crate::results::BoardRow;

/// A narrower screen leaves the rate out, so that the names have room.
const WIDTH_FOR_RATE: usize = 96;

/// In the order stacked. Each has its own character, for screens with no colour.
const MARKS: [(Outcome, char); 10] = [
    (Outcome::Succeeded, '#'),
    (Outcome::Failed, 'x'),
    (Outcome::Removed, '-'),
    (Outcome::Running, '='),
    (Outcome::Suspended, 's'),
    (Outcome::Held, '!'),
    (Outcome::Unknown, '?'),
    (Outcome::Idle, '.'),
    (Outcome::Waiting, '_'),
    (Outcome::Blocked, '/'),
];

fn present(tally: Tally) -> impl Iterator<Item = (Outcome, char)> {
    MARKS.into_iter().filter(move |&(outcome, _)| tally.get(outcome) > 0)
}

/// Every outcome that a unit has gets at least one mark.
fn bar(tally: Tally, width: u64) -> Line {
    let spare = width.saturating_sub(present(tally).count() as u64);
    let (mut line, mut units, mut drawn) = (Line::of(Tone::Faint, "["), 0, 0);
    for (outcome, mark) in present(tally) {
        units += tally.get(outcome);
        let share = units * spare / tally.total() - drawn;
        drawn += share;
        line = line.and(Tone::of_outcome(outcome), mark.to_string().repeat(share as usize + 1));
    }
    line.and(Tone::Faint, "]")
}

impl Page {
    /// The counts, each with its mark.
    pub(super) fn legend(&mut self, tally: Tally) {
        let mut line = Line::default();
        for (outcome, mark) in present(tally) {
            let entry = format!("{mark} {} {}", number(tally.get(outcome)), outcome.name());
            if self.width.is_some_and(|width| line.width() + entry.len() > width) {
                self.push(std::mem::take(&mut line));
            }
            line = line.and(Tone::of_outcome(outcome), entry).and(Tone::Plain, "  ");
        }
        self.push(line);
    }

    /// A line of headings, and a line for each row.
    pub(super) fn board(&mut self, rows: &[BoardRow]) {
        let width = self.width.unwrap_or(80);
        let (bar_width, has_rate) = ((width.saturating_sub(76) as u64 / 2).clamp(10, 40), width >= WIDTH_FOR_RATE);
        let numbers = ["ended", "run", "held", "fail", "left"].into_iter().chain(has_rate.then_some("per min"));
        let numbers = numbers.map(|name| (name, Column::Number));
        let mut table = Table::new([("work", Column::Path), ("", Column::Text)].into_iter().chain(numbers));
        for &BoardRow { ref row, rate, seconds_left, .. } in rows {
            let of = |outcome| count_cell(row.tally.get(outcome), Tone::of_outcome(outcome));
            let more = if row.is_total_known { "" } else { "+" };
            let mut cells = vec![
                cell(&row.name),
                bar(row.tally, bar_width),
                cell(format!("{}/{}{more}", row.tally.ended(), row.tally.total())),
                of(Outcome::Running),
                of(Outcome::Held),
                of(Outcome::Failed),
                optional(seconds_left.map(duration)),
            ];
            cells.extend(has_rate.then(|| optional(rate.map(|rate| format!("{:.1}", rate * 60.0)))));
            table.row(cells);
        }
        table.lay_out(self);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_held_job_in_thousands_still_shows() {
        let mut counts = Tally::default();
        counts.add(Outcome::Held, 1);
        counts.add(Outcome::Succeeded, 3000);
        counts.add(Outcome::Idle, 3000);
        assert_eq!(bar(counts, 10).text(), "[####!.....]");
    }
}
