//! What the live screen shows: a row with a stacked bar for each group of jobs.

use super::page::{Line, Page, Tone};
use super::table::{Column, Table, cell, count_cell, optional};
use crate::diagnose::wording::{duration, number};
use crate::inspect::rows::Row;
use crate::job::{Counts, State};

/// In the order stacked. Each has its own character, for screens with no colour.
const MARKS: [(State, char); 8] = [
    (State::Succeeded, '#'),
    (State::Failed, 'x'),
    (State::Removed, '-'),
    (State::Running, '='),
    (State::Suspended, 's'),
    (State::Held, '!'),
    (State::Unknown, '?'),
    (State::Idle, '.'),
];

/// Every state that has a job gets at least one mark.
fn bar(counts: Counts, width: u64) -> Line {
    let present: Vec<(State, char)> = MARKS.into_iter().filter(|&(state, _)| counts.get(state) > 0).collect();
    let spare = width.saturating_sub(present.len() as u64);
    let (mut jobs, mut drawn) = (0, 0);
    let marks = present.into_iter().fold(Line::of(Tone::Faint, "["), |line, (state, mark)| {
        jobs += counts.get(state);
        let share = jobs * spare / counts.total() - drawn;
        drawn += share;
        line.and(Tone::of_state(state), mark.to_string().repeat(share as usize + 1))
    });
    marks.and(Tone::Faint, "]")
}

pub(super) fn legend(counts: Counts) -> Line {
    let present = MARKS.into_iter().filter(|&(state, _)| counts.get(state) > 0);
    present.fold(Line::default(), |line, (state, mark)| {
        line.and(Tone::of_state(state), format!("{mark} {} {state}  ", number(counts.get(state))))
    })
}

pub(crate) fn total(rows: &[Row<'_>]) -> Counts {
    let mut total = Counts::default();
    rows.iter().flat_map(|row| row.counts.present()).for_each(|(state, jobs)| total.add(state, jobs));
    total
}

impl Page {
    /// A line of headings, and a line for each row.
    pub(super) fn board(&mut self, rows: &[Row<'_>], now: i64) {
        let bar_width = (self.width.unwrap_or(80).saturating_sub(64) as u64).clamp(10, 40);
        let numbers = ["ended", "run", "held", "fail", "per min", "left"].map(|name| (name, Column::Number));
        let mut table = Table::new([("group", Column::Path), ("", Column::Text)].into_iter().chain(numbers));
        for row in rows {
            let of = |state| count_cell(row.counts.get(state), Tone::of_state(state));
            let ended =
                format!("{}/{}{}", row.counts.ended(), row.counts.total(), if row.is_total_known { "" } else { "+" });
            let rate = row.rate(now).map(|rate| format!("{:.1}", rate * 60.0));
            let (name, left) = (cell(&row.name), optional(row.seconds_left(now).map(duration)));
            table.row([
                name,
                bar(row.counts, bar_width),
                cell(ended),
                of(State::Running),
                of(State::Held),
                of(State::Failed),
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
        let mut counts = Counts::of([State::Held]);
        counts.add(State::Succeeded, 3000);
        counts.add(State::Idle, 3000);
        let text: String = bar(counts, 10).spans().iter().map(|(_, text)| text.as_str()).collect();
        assert_eq!(text, "[####!.....]");
    }
}
