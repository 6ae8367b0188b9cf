//! The holds in what `condor_q` prints: `-hold`, `-hold-codes`, `-analyze` and `-af:j`.

use super::wrapping;
use crate::diagnose::classify::opens_a_sentence;
use crate::event::JobId;

#[derive(Debug, Default, PartialEq)]
pub(super) struct Row<'t> {
    pub id: Option<JobId>,
    pub owner: Option<&'t str>,
    pub schedd: Option<&'t str>,
    pub code: Option<i32>,
    pub subcode: Option<i32>,
    /// How many jobs a row of `-hold-codes` stands for. It names only the oldest.
    pub count: Option<u64>,
    pub reason: String,
}

pub(super) fn rows<'t>(lines: &[&'t str]) -> Vec<Row<'t>> {
    let has_heading = lines.iter().any(|line| line.contains("HOLD_REASON"));
    let (mut rows, mut schedd, mut analysed) = (Vec::new(), None, None);
    for (at, line) in lines.iter().enumerate() {
        let (first, _) = first_word(line);
        if let Some(name) = schedd_in(line) {
            schedd = Some(name);
        } else if let Some(id) = first.strip_suffix(':').and_then(JobId::parse) {
            analysed = Some(id);
        }
        let in_analysis =
            || Some((Row { id: Some(analysed?), ..Row::default() }, line.trim_start().strip_prefix("Hold reason:")?));
        let Some((row, reason)) = row(line, has_heading).or_else(in_analysis) else { continue };
        let goes_on = |next: &&&str| !is_a_border(next) && self::row(next, has_heading).is_none();
        let mut pieces: Vec<&str> =
            [*line].into_iter().chain(lines[at + 1..].iter().take_while(goes_on).copied()).collect();
        // The width of a whole line tells how it was wrapped, so the columns come off afterwards.
        let columns = line[..line.len() - reason.len()].trim().len();
        pieces.truncate(MAX_PIECES);
        let reason = wrapping::join(&pieces).get(columns..).unwrap_or_default().trim().into();
        rows.push(Row { schedd, reason, ..row });
    }
    rows
}

/// No reason is wrapped over more lines than this.
const MAX_PIECES: usize = 100;

fn first_word(text: &str) -> (&str, &str) {
    let text = text.trim_start();
    text.split_at(text.find([' ', '\t']).unwrap_or(text.len()))
}

fn schedd_in(line: &str) -> Option<&str> {
    let line = line.trim_start();
    Some(first_word(line.strip_prefix("-- Schedd: ").or(line.strip_prefix("-- Submitter: "))?).0)
}

/// Whether it is the banner, headings or totals of `condor_q`, which name every state.
pub(super) fn is_around_a_table(line: &str) -> bool {
    let line = line.trim();
    let is_headings = ["ID ", "OWNER "].iter().any(|first| line.starts_with(first)) && line.contains("OWNER");
    let is_totals = line.starts_with("Total for ") || (line.contains(" jobs; ") && line.contains(" completed, "));
    schedd_in(line).is_some() || is_headings || is_totals
}

fn is_a_border(line: &str) -> bool {
    let is_of_an_analysis = line.trim_start().starts_with("Hold reason:")
        || line.trim_start().starts_with("Last ") && line.contains(" match");
    line.trim().is_empty()
        || is_around_a_table(line)
        || wrapping::is_prompt(line)
        || is_of_an_analysis
        || job_id(first_word(line).0.trim_end_matches(':')).is_some() && line.contains(":  ")
}

fn job_id(word: &str) -> Option<JobId> {
    JobId::parse(word).filter(|_| word.contains('.'))
}

/// A row, and the rest of its line, which is the start of its reason.
fn row(line: &str, has_heading: bool) -> Option<(Row<'_>, &str)> {
    let (first, rest) = first_word(line);
    let (second, after_second) = first_word(rest);
    let Some(id) = job_id(first) else {
        // alice  12/2  40  52.0  12/26 04:43  REASON
        let (code, subcode) = second.split_once('/')?;
        let (count, rest) = first_word(after_second);
        let (id, rest) = first_word(rest);
        let (code, subcode, count) = (code.parse().ok()?, subcode.parse().ok(), count.parse().ok()?);
        let row = Row {
            id: Some(job_id(id)?),
            owner: Some(first),
            code: Some(code),
            subcode,
            count: Some(count),
            ..Row::default()
        };
        return Some((row, after_time(rest)?));
    };
    match after_time(after_second) {
        // 12.0  alice  3/4 10:00  REASON. In the plain table, a run time or a count comes there.
        Some(reason) => {
            let is_hold = has_heading || !reason.trim_start().starts_with(|c: char| c.is_ascii_digit() || c == '_');
            is_hold.then(|| (Row { id: Some(id), owner: Some(second), ..Row::default() }, reason))
        }
        // 12.0 13 2 REASON, with or without the codes.
        None => {
            let (code, subcode, reason) = leading_codes(rest);
            let is_hold =
                code.is_some() && reason.contains(' ') || opens_a_sentence(reason) || reason.starts_with("Job ");
            is_hold.then(|| (Row { id: Some(id), code, subcode, ..Row::default() }, reason))
        }
    }
}

/// The two codes that `-af HoldReasonCode HoldReasonSubCode HoldReason` puts first, and the text after them.
pub(super) fn leading_codes(text: &str) -> (Option<i32>, Option<i32>, &str) {
    let (code, rest) = first_word(text);
    let (subcode, reason) = first_word(rest);
    let reason = reason.trim_start();
    match (code.parse().ok(), subcode.parse().ok()) {
        (Some(code), Some(subcode)) if reason.starts_with(char::is_alphabetic) => (Some(code), Some(subcode), reason),
        _ => (None, None, text.trim_start()),
    }
}

/// The text after `3/4 10:00`.
fn after_time(text: &str) -> Option<&str> {
    let (date, rest) = first_word(text);
    let (time, rest) = first_word(rest);
    let is_made_of = |word: &str, mark| word.contains(mark) && word.chars().all(|c| c.is_ascii_digit() || c == mark);
    (is_made_of(date, '/') && is_made_of(time, ':')).then_some(rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_layout_gives_its_holds_and_the_plain_table_none() {
        let lines = [
            "-- Schedd: ap1 : <192.0.2.1:9618?...",
            "  7.0   bob   3/4  10:00 Used too",
            "much",
            "bob   12/2   40 8.1   12/26 04:43 Lost",
            "9.0 26 1 Ran too long",
            "",
            "010.000:  Job is held.",
            "Hold reason: Stuck",
        ];
        let found: Vec<String> =
            rows(&lines).iter().map(|row| format!("{} {:?} {}", row.id.unwrap(), row.code, row.reason)).collect();
        assert_eq!(
            found,
            ["7.0 None Used too much", "8.1 Some(12) Lost", "9.0 Some(26) Ran too long", "10.0 None Stuck"]
        );
        assert_eq!(rows(&["7.0   bob   3/4  10:00   0+00:00:02 H  0   0.0  run.sh", "2.5 GB is not enough"]), []);
    }
}
