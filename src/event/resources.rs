//! The resource table and the ticket-of-execution line that end some events.

use nom::Parser;
use nom::branch::alt;
use nom::bytes::complete::take_until;
use nom::combinator::opt;
use nom::sequence::preceded;

use super::classad::{self, Syntax};
use super::syntax::{Lines, after, integer, words};
use super::time::Timestamp;
use super::value::{Ad, Sink};

pub(super) const TABLE_TITLE: &str = "Partitionable Resources";

/// What the attributes of the four columns have before and after the resource's name.
const COLUMNS: [(&str, &str); 4] = [("", "Usage"), ("Request", ""), ("", ""), ("Assigned", "")];
const ASSIGNED: usize = 3;

/// Reads a table, if one is next. Any cell can be blank, so a value's column goes by its position.
pub(super) fn table<'a>(lines: &mut Lines<'a>, sink: &mut impl Sink<'a>) -> Option<()> {
    let (_, headings) = lines.take_if(|line| after(line, TABLE_TITLE)?.split_once(':'))?;
    // Each column's right edge, measured from the line's own colon.
    let mut edges = [usize::MAX; ASSIGNED];
    for (edge, (start, heading)) in edges.iter_mut().zip(cells(headings)) {
        *edge = start + heading.len();
    }
    let row = |line: &'a str| {
        let (label, cells) = line.split_once(':')?;
        let (resource, unit) = label.split_once(' ').unwrap_or((label, ""));
        let unit = unit.trim_ascii();
        (unit.is_empty() || unit.starts_with('(')).then_some((resource, cells))
    };
    let mut name = String::new();
    while let Some((resource, values)) = lines.take_if(row) {
        let mut column = 0;
        for (start, mut cell) in cells(values) {
            while edges.get(column).is_some_and(|&edge| start >= edge) {
                column += 1;
            }
            let Some(&(prefix, suffix)) = COLUMNS.get(column) else { break };
            if column == ASSIGNED {
                cell = &values[start..];
            }
            name.clear();
            name.extend([prefix, resource, suffix]);
            sink.put(&name, classad::value(cell, Syntax::Old));
            column += 1;
        }
    }
    Some(())
}

/// The words of a row, each with its position.
fn cells(row: &str) -> impl Iterator<Item = (usize, &str)> {
    row.split_ascii_whitespace().map(move |cell| (cell.as_ptr().addr() - row.as_ptr().addr(), cell))
}

pub(super) fn ticket(line: &str) -> Option<Ad<'_>> {
    let line = after(line, "Job terminated ")?;
    own_accord(line).or_else(|| terminated_by(line))
}

fn ticket_ad<'a>(who: &'a str, how: &'a str, code: i64, when: Timestamp) -> Ad<'a> {
    let when = when.unix_seconds();
    Ad::from_iter([("Who", who.into()), ("How", how.into()), ("HowCode", code.into()), ("When", when.into())])
}

fn own_accord(line: &str) -> Option<Ad<'_>> {
    let ending = alt((words(" with exit-code ").map(|()| false), words(" with signal ").map(|()| true)));
    let (_, (when, ending)) =
        (preceded(words("of its own accord at "), Timestamp::parse), opt((ending, integer))).parse(line).ok()?;
    let mut ad = ticket_ad("itself", "OF_ITS_OWN_ACCORD", 0, when);
    if let Some((by_signal, number)) = ending {
        let name = if by_signal { "ExitSignal" } else { "ExitCode" };
        ad.0.extend([("ExitBySignal".into(), by_signal.into()), (name.into(), number.into())]);
    }
    Some(ad)
}

fn terminated_by(line: &str) -> Option<Ad<'_>> {
    let (_, (who, when, code, how)) = (
        preceded(words("by "), take_until(" at ")),
        preceded(words(" at "), Timestamp::parse),
        preceded(words(" (using method "), integer),
        preceded(words(": "), take_until(")")),
    )
        .parse(line)
        .ok()?;
    Some(ticket_ad(who, how, code, when))
}
