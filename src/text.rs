//! Where to cut a text that is too long to show.

/// A longer word is cut in its middle. By then it shows enough of its start to be recognised.
const LONGEST_WORD: usize = 80;

/// The start of `text`, up to `end` at most, without half a word at its end.
///
/// A report hides secrets and names after the cut, and it would not recognise half of one.
pub(crate) fn whole_words(text: &str, end: usize) -> &str {
    let is_boundary = |c| " \t\"',;/".contains(c);
    let (start, rest) = text.split_at(text.floor_char_boundary(end));
    if rest.is_empty() || rest.starts_with(is_boundary) {
        return start;
    }
    match start.rfind(is_boundary) {
        Some(boundary) if start.len() - boundary <= LONGEST_WORD => &start[..=boundary],
        _ => start,
    }
}

#[cfg(test)]
mod tests {
    use super::whole_words;

    #[test]
    fn no_half_word_is_left() {
        assert_eq!(whole_words("get https://bob:secret@host/a", 20), "get https://");
        assert_eq!(whole_words("two words here", 9), "two words");
        assert_eq!(whole_words("onelongword", 4), "onel");
    }
}
