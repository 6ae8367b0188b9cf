//! Matches a value that has unknown parts against a known text, and reads those parts from it.

use super::text::UNKNOWN;

/// An unknown part can be numbered: this private-use character plus the number follows `UNKNOWN`.
const FIRST_NUMBER: u32 = 0x10_FE00;
pub(super) const MAX_HOLES: usize = 64;

/// An unknown part whose text [`fill`] reports under this number.
pub(super) fn hole(number: usize) -> String {
    let mark = char::from_u32(FIRST_NUMBER + number as u32).unwrap_or_default();
    format!("{UNKNOWN}{mark}")
}

/// `None` if `text` can't match. Otherwise the text of each numbered hole that can be read in only one way.
pub(super) fn fill<'t>(pattern: &str, text: &'t str) -> Option<Vec<(usize, &'t str)>> {
    let mut pieces = pattern.split(UNKNOWN);
    let text = text.strip_prefix(pieces.next()?)?;
    // Each hole, with the known text that follows it.
    let holes: Vec<(Option<usize>, &str)> = pieces.map(split_number).collect();
    let Some((&(_, end), inner)) = holes.split_last() else { return text.is_empty().then(Vec::new) };
    let text = text.strip_suffix(end)?;

    // Where each hole ends, with the known pieces as far left as they can be, and then as far right.
    let mut leftmost = Vec::new();
    let mut from = 0;
    for (_, known) in inner {
        let at = from + text[from..].find(known)?;
        leftmost.push(at);
        from = at + known.len();
    }
    leftmost.push(text.len());
    let mut rightmost = vec![text.len(); holes.len()];
    for (index, (_, known)) in inner.iter().enumerate().rev() {
        rightmost[index] = text[..rightmost[index + 1]].rfind(known)?;
    }

    let mut values = Vec::new();
    let mut start = Some(0);
    for (index, &(number, known)) in holes.iter().enumerate() {
        let end = (leftmost[index] == rightmost[index]).then_some(leftmost[index]);
        if let (Some(number), Some(start), Some(end)) = (number, start, end) {
            values.push((number, &text[start..end]));
        }
        start = end.map(|end| end + known.len());
    }
    Some(values)
}

fn split_number(piece: &str) -> (Option<usize>, &str) {
    let mut chars = piece.chars();
    match chars.next().and_then(|c| u32::from(c).checked_sub(FIRST_NUMBER)) {
        Some(number) if (number as usize) < MAX_HOLES => (Some(number as usize), chars.as_str()),
        _ => (None, piece),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_hole_with_one_reading_is_filled() {
        let pattern = format!("a{}-{}.{}z", hole(0), hole(1), hole(2));
        assert_eq!(fill(&pattern, "a1-.3z"), Some(vec![(0, "1"), (1, ""), (2, "3")]));
        assert_eq!(fill(&pattern, "a1-1-2.3z"), Some(vec![(2, "3")]));
        assert_eq!([fill(&pattern, "a1.3z"), fill("az", "azz"), fill("a\0a", "a")], [None, None, None]);
    }
}
