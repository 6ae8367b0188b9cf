//! Names that are too long for their column.

use rustc_hash::FxHashMap;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

const GAP: &str = "..";

/// The longest start of `text` that fits.
fn head(text: &str, width: usize) -> &str {
    let mut used = 0;
    for (at, c) in text.char_indices() {
        used += c.width().unwrap_or(0);
        if used > width {
            return &text[..at];
        }
    }
    text
}

/// The longest end of `text` that fits.
fn tail(text: &str, width: usize) -> &str {
    let mut used = 0;
    for (at, c) in text.char_indices().rev() {
        used += c.width().unwrap_or(0);
        if used > width {
            return &text[at + c.len_utf8()..];
        }
    }
    text
}

pub(super) fn cut_at_the_end(text: &str, width: usize) -> String {
    if text.width() <= width { text.into() } else { format!("{}{GAP}", head(text, width.saturating_sub(GAP.len()))) }
}

pub(super) fn cut_in_the_middle(name: &str, width: usize) -> String {
    if name.width() <= width {
        return name.into();
    }
    let room = width.saturating_sub(GAP.len());
    format!("{}{GAP}{}", head(name, room / 2), tail(name, room - room / 2))
}

/// Cuts each name in the middle. Names that would then look alike keep the part in which they differ.
pub(super) fn cut_apart(names: &[&str], width: usize) -> Vec<String> {
    let mut shown: Vec<String> = names.iter().map(|name| cut_in_the_middle(name, width)).collect();
    // Each round tells more names apart. A few are enough for names that people choose.
    for _ in 0..4 {
        let mut alike: FxHashMap<String, Vec<usize>> = FxHashMap::default();
        for (index, name) in shown.iter().enumerate() {
            alike.entry(name.clone()).or_default().push(index);
        }
        for indexes in alike.values() {
            let first = names[indexes[0]];
            let differences = indexes.iter().filter(|&&index| names[index] != first);
            let Some(shared) = differences.map(|&index| shared_start(first, names[index])).min() else { continue };
            // A little of what comes before the difference makes it readable.
            let start = shared - tail(&first[..shared], width / 6).len();
            for &index in indexes {
                let rest = cut_in_the_middle(&names[index][start..], width.saturating_sub(GAP.len()));
                shown[index] = format!("{GAP}{rest}");
            }
        }
    }
    shown
}

/// In bytes.
fn shared_start(a: &str, b: &str) -> usize {
    a.chars().zip(b.chars()).take_while(|(a, b)| a == b).map(|(c, _)| c.len_utf8()).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_that_differ_anywhere_stay_apart() {
        let ends = ["analysis-2025-signal-region", "analysis-2025-signal-muons", "control-2025-signal-region"];
        assert_eq!(cut_apart(&ends, 16), ["analysi..-region", "analysi..l-muons", "control..-region"]);
        let middles = ["/data/project/run_17/output/flow.dag", "/data/project/run_18/output/flow.dag", "flow.dag"];
        assert_eq!(cut_apart(&middles, 20), ["..n_17/out..flow.dag", "..n_18/out..flow.dag", "flow.dag"]);
    }

    #[test]
    fn wide_characters_count_twice() {
        assert_eq!(
            [cut_in_the_middle("解析の作業その一", 10), cut_at_the_end("解析の作業", 7)],
            ["解析..の一", "解析.."]
        );
    }
}
