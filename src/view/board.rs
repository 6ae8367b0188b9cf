//! What the live screen shows: a row with a stacked bar for each group of jobs.

use super::page::{Line, Page, Tone};
use super::table::{Column, Table, cell, count_cell, optional};
use crate::diagnose::wording::{duration, number};
use crate::model::{Model, Outcome, Tally};
use crate::results::Group;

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

pub(super) fn legend(tally: Tally) -> Line {
    let mut line = Line::default();
    for (outcome, mark) in present(tally) {
        line =
            line.and(Tone::of_outcome(outcome), format!("{mark} {} {}  ", number(tally.get(outcome)), outcome.name()));
    }
    line
}

impl Page {
    /// A line of headings, and a line for each row.
    pub(super) fn board(&mut self, rows: &[Group<'_>], model: &Model) {
        let bar_width = (self.width.unwrap_or(80).saturating_sub(64) as u64).clamp(10, 40);
        let numbers = ["ended", "run", "held", "fail", "per min", "left"].map(|name| (name, Column::Number));
        let mut table = Table::new([("group", Column::Path), ("", Column::Text)].into_iter().chain(numbers));
        for row in rows {
            let of = |outcome| count_cell(row.tally.get(outcome), Tone::of_outcome(outcome));
            let ended =
                format!("{}/{}{}", row.tally.ended(), row.tally.total(), if row.is_total_known { "" } else { "+" });
            let rate = row.rate(model).map(|rate| format!("{:.1}", rate * 60.0));
            let (name, left) = (cell(&row.name), optional(row.seconds_left(model).map(duration)));
            table.row([
                name,
                bar(row.tally, bar_width),
                cell(ended),
                of(Outcome::Running),
                of(Outcome::Held),
                of(Outcome::Failed),
                optional(rate),
                left,
            ]);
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
        let text: String = bar(counts, 10).spans().iter().map(|(_, text)| text.as_str()).collect();
        assert_eq!(text, "[####!.....]");
    }
}
