//! Undoes what mail, tickets, chat and terminals do to pasted text. Wrapping is undone later, by kind of text.

use std::sync::LazyLock;

use regex::Regex;

/// A terminal's colour code: as it is, as a pager shows it, or with its escape character lost.
static COLOUR: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r"(?:\x1b|\^\[|ESC|␛|\\033|\\x1b)\[[0-9;?]*[A-Za-z]|\[(?:[0-9]{1,3};)*[0-9]{1,3}m").ok()
});

const ENTITIES: [(&str, &str); 6] =
    [("&lt;", "<"), ("&gt;", ">"), ("&quot;", "\""), ("&#39;", "'"), ("&nbsp;", " "), ("&amp;", "&")];

/// Quoted-printable mail cuts its lines at this length, and marks each cut with `=`.
const ENCODED_WIDTH: usize = 76;

pub(super) fn undo(text: &str) -> String {
    let mut text = plain_characters(text);
    if text.contains('[')
        && let Some(colour) = &*COLOUR
    {
        text = colour.replace_all(&text, "").into_owned();
    }
    if text.contains("=3D") || text.lines().any(|line| line.len() == ENCODED_WIDTH && line.ends_with('=')) {
        text = text.replace("=\n", "").replace("=20", " ").replace("=09", "\t").replace("=3D", "=");
    }
    if ENTITIES[..3].iter().any(|(entity, _)| text.contains(entity)) {
        for (entity, character) in ENTITIES {
            text = text.replace(entity, character);
        }
    }
    let mut lines: Vec<&str> = text.lines().map(unquoted).collect();
    strip_line_numbers(&mut lines);
    if is_double_spaced(&lines) {
        lines.retain(|line| !is_blank(line));
    }
    lines.join("\n")
}

fn plain_characters(text: &str) -> String {
    let plain = |c| match c {
        '\r' => Some('\n'),
        '\u{a0}' | '\u{2007}' | '\u{202f}' => Some(' '),
        '‘' | '’' => Some('\''),
        '“' | '”' => Some('"'),
        '\u{feff}' | '\u{200b}' => None,
        _ => Some(c),
    };
    text.replace("\r\n", "\n").chars().filter_map(plain).collect()
}

fn is_blank(line: &str) -> bool {
    line.trim().is_empty()
}

/// The line without the `> ` of a reply. The fence of a code block becomes a blank line.
fn unquoted(mut line: &str) -> &str {
    while let Some(rest) = line.trim_start_matches(' ').strip_prefix('>') {
        line = rest.strip_prefix(' ').unwrap_or(rest);
    }
    let is_fence = line.trim_start().starts_with("```") || ["{code}", "{noformat}"].contains(&line.trim());
    if is_fence { "" } else { line }
}

/// The number that `cat -n`, `grep -n` or an editor put before a line, and the rest.
fn numbered(line: &str) -> Option<(u64, &str)> {
    let line = line.trim_start_matches(' ');
    let (digits, rest) = line.split_at(line.find(|c: char| !c.is_ascii_digit()).unwrap_or(line.len()));
    let rest = if rest.is_empty() { rest } else { rest.strip_prefix(['\t', ':', '-', ' '])? };
    Some((digits.parse().ok().filter(|_| !digits.starts_with('0'))?, rest))
}

/// Codes and counts also start lines, but they don't rise one by one over most of a text.
fn strip_line_numbers(lines: &mut [&str]) {
    let numbers: Vec<u64> = lines.iter().filter_map(|line| Some(numbered(line)?.0)).collect();
    let in_step = numbers.windows(2).filter(|pair| pair[0].checked_add(1) == Some(pair[1])).count();
    let is_numbered = numbers.is_sorted_by(|a, b| a < b)
        && in_step * 2 >= numbers.len()
        && numbers.len() * 2 >= lines.iter().filter(|line| !is_blank(line)).count();
    if is_numbered {
        for line in lines {
            *line = numbered(line).map_or(*line, |(_, rest)| rest);
        }
    }
}

/// Some mail programs make each line a paragraph.
fn is_double_spaced(lines: &[&str]) -> bool {
    let has_neighbours = lines.windows(2).any(|pair| !is_blank(pair[0]) && !is_blank(pair[1]));
    !has_neighbours && lines.iter().filter(|line| !is_blank(line)).count() > 2
}

#[cfg(test)]
mod tests {
    use super::undo;

    #[test]
    fn marks_of_mail_go_and_the_text_stays() {
        let plain = "A = \"<x>\"\n\tCode 3";
        for text in [
            "> > A = \"<x>\"\r\n>> \tCode 3\r\n",
            "\u{feff}\x1b[1;31mA\x1b[0m = “<x>”\n\tCode\u{a0}3",
            "     9\tA = &quot;&lt;x&gt;&quot;\n    10\t\tCode 3",
            "A =3D \"<=\nx>\"\n=09Code 3",
        ] {
            assert_eq!(undo(text), plain, "{text:?}");
        }
        for text in ["12 2 a reason\n34 0 another", "000 (1.0.0) a\n001 (1.0.0) b", "[Errno 5] x > 1"] {
            assert_eq!(undo(text), text);
        }
    }
}
