//! A text without what differs from job to job, so that rules see only its wording, and see each wording once.

/// Only the start of a longer text is read.
const MAX_WORDS: usize = 400;

/// Writes the words of `text` in lower case with one space between. A path becomes `path`, a URL `url`, the
/// name of a host or a file `name`, and a number `0`: a file called `memory.dat` says nothing about memory.
pub(super) fn of_words(text: &str, shape: &mut String) {
    shape.clear();
    let tokens = text.split([' ', '\n', '\t', '|']).filter(|token| !token.is_empty());
    for token in tokens.take(MAX_WORDS) {
        match stand_in(token) {
            Some(word) => shape.push_str(word),
            None => push_plain(token, shape),
        }
        end_word(shape);
    }
    shape.pop();
}

fn end_word(shape: &mut String) {
    if !shape.is_empty() && !shape.ends_with(' ') {
        shape.push(' ');
    }
}

fn push_plain(token: &str, shape: &mut String) {
    for c in token.chars() {
        match c {
            '0'..='9' if shape.ends_with('0') => {}
            '0'..='9' => shape.push('0'),
            '.' | ',' if shape.ends_with('0') => {}
            '\'' => {}
            '<' | '>' | '%' => {
                end_word(shape);
                shape.extend([c, ' ']);
            }
            _ if c.is_alphabetic() || c == '_' => shape.push(c.to_ascii_lowercase()),
            _ => end_word(shape),
        }
    }
}

/// The word that takes the place of a token which names something.
fn stand_in(token: &str) -> Option<&'static str> {
    let bare = token.trim_matches(|c: char| c.is_ascii_punctuation() && !matches!(c, '/' | '\\'));
    if bare.bytes().all(|byte| byte.is_ascii_alphabetic()) {
        return None;
    }
    let bytes = bare.as_bytes();
    let has_pair = |first: fn(&u8) -> bool, second: fn(&u8) -> bool| {
        bytes.windows(2).any(|pair| first(&pair[0]) && second(&pair[1]))
    };
    let is_dotted = has_pair(|&byte| byte == b'.', u8::is_ascii_lowercase);
    let is_numbered = has_pair(|&byte| byte.is_ascii_alphabetic() || byte == b'_', u8::is_ascii_digit)
        || (bytes[0].is_ascii_alphabetic() && has_pair(|&byte| byte == b'-', u8::is_ascii_digit));
    if bare.contains("://") {
        Some("url")
    } else if is_path(bare) {
        Some("path")
    } else if bare.eq_ignore_ascii_case("x509") || bare.eq_ignore_ascii_case("x.509") {
        Some("proxy")
    } else if bare.contains('@') || is_dotted || is_numbered {
        Some("name")
    } else {
        None
    }
}

/// `a/b` may be two words, as in `memory/disk`.
pub(super) fn is_path(token: &str) -> bool {
    let slashes = token.matches(['/', '\\']).count();
    token.len() > 1 && (slashes > 1 || token.starts_with('/') || token.ends_with('/') || token.contains(":\\"))
}

/// Writes an expression with its longer numbers blanked. Single digits stay, since they are states and counts.
pub(super) fn of_expression(text: &str, shape: &mut String) {
    shape.clear();
    for run in text.as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()) {
        match run {
            [b'0'..=b'9', _, ..] => shape.push_str("99"),
            _ => shape.push_str(std::str::from_utf8(run).unwrap_or_default()),
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn names_and_figures_leave_no_words_behind() {
        let mut shape = String::new();
        let text =
            "Job on big-memory-01 (slot1@disk.example.org) can't use >1,024.5MB: '/a/token' memory.dat x509 CPU/GPU";
        super::of_words(text, &mut shape);
        assert_eq!(shape, "job on name name cant use > 0mb path name proxy cpu gpu");
    }
}
