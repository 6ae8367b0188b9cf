//! Puts back together the lines that a mail program or a terminal has wrapped.

use crate::diagnose::classify::opens_a_sentence;

/// Mail wraps its lines between these widths.
const NARROWEST: usize = 30;
const WIDEST: usize = 132;
/// A terminal of this width is so common that one full line is sign enough of a cut.
const TERMINAL: usize = 80;

/// One line from its pieces. Mail breaks between words. A terminal cuts anywhere, and leaves pieces of one width.
pub(super) fn join(pieces: &[&str]) -> String {
    let width = |piece: &str| piece.chars().count();
    let is_cut = match pieces {
        [first, _] => width(first) == TERMINAL,
        [full @ .., _] => full.iter().all(|piece| width(piece) == width(full[0]) && width(piece) >= TERMINAL),
        [] => false,
    };
    let mut line = String::new();
    for piece in pieces {
        if is_cut {
            line.push_str(piece);
            continue;
        }
        let is_inside_a_name = line.ends_with('-') && !line.ends_with(" -");
        if !line.is_empty() && !is_inside_a_name {
            line.push(' ');
        }
        line.push_str(piece.trim());
    }
    line.trim().into()
}

/// Each line of `lines` as it was before wrapping. Some texts have one reason a line, and some one in all.
pub(super) fn whole_lines(lines: &[&str]) -> Vec<String> {
    let mut whole = Vec::new();
    for paragraph in lines.split(|line| line.trim().is_empty()) {
        // A long path is left whole, so it says nothing of the width.
        let widths = paragraph.iter().filter(|line| line.trim().contains(' ')).map(|line| line.trim_end().len());
        let width = widths.max().unwrap_or_default();
        whole.extend(paragraph.chunk_by(|line, next| goes_on(line, next, width)).map(join));
    }
    whole
}

fn goes_on(line: &str, next: &str, width: usize) -> bool {
    let (line, next) = (line.trim_end(), next.trim());
    let first_word = next.split(' ').next().unwrap_or(next);
    let had_no_room = (NARROWEST..=WIDEST).contains(&width) && line.len() + 1 + first_word.len() > width;
    if line.trim() == next || is_prompt(line) || is_prompt(next) || is_counted(next) {
        false
    } else if line.ends_with([':', ';', '|']) {
        // `Details:` goes on, but `It says:` does not.
        had_no_room || line.ends_with("Details:") || line.contains(['@', '/'])
    } else if next.starts_with("Details:") || next.starts_with("No such file") {
        true
    } else if opens_a_sentence(next) {
        false
    } else if next.starts_with(|c: char| c.is_ascii_uppercase()) {
        had_no_room && !is_like_a_new_reason(line, first_word)
    } else {
        width <= WIDEST
    }
}

/// Sites' reasons mostly start with one of a few words.
fn is_like_a_new_reason(line: &str, first_word: &str) -> bool {
    ["Job", "The", "Your", "Removed", "Held"].contains(&first_word) || line.trim_start().starts_with(first_word)
}

/// A line of `uniq -c`, or of `condor_q -af` with an id or codes first.
fn is_counted(line: &str) -> bool {
    let rest = line.trim_start_matches(|c: char| c.is_ascii_digit() || c == '.' || c == ' ');
    let has_figures = line[..line.len() - rest.len()].ends_with(' ');
    has_figures && (opens_a_sentence(rest) || rest.starts_with("Job "))
}

/// `$ condor_q -hold`, with or without a host's name before it.
pub(super) fn is_prompt(line: &str) -> bool {
    let line = line.trim_start();
    line.starts_with("$ ")
        || line.starts_with("condor_q")
        || ["$ condor_", "% condor_", "# condor_"].iter().any(|it| line.contains(it))
}

#[cfg(test)]
mod tests {
    use super::*;

    const REASON: &str = "Transfer input files failure at access point ap1 while sending files to execution point \
        slot1@ep1.example.org. Details: reading from file /home/bob/some-data/a.csv: (errno 2) No such file or \
        directory";

    #[test]
    fn a_reason_is_whole_again_at_any_width() {
        for width in 45..=WIDEST {
            let twice = textwrap::fill(&format!("{REASON}\n{REASON}"), width);
            assert_eq!(whole_lines(&twice.lines().collect::<Vec<_>>()), [REASON, REASON], "{twice}");
        }
        assert_eq!(join(&[&REASON[..80], &REASON[80..160], &REASON[160..]]), REASON);
    }

    #[test]
    fn short_reasons_stay_apart() {
        let lines = ["Job exceeded the amount of memory that it had requested", "Job ran too long", "via condor_hold"];
        assert_eq!(whole_lines(&lines), lines);
    }
}
