//! Numbers, lists and ids, as a sentence has them.

use std::fmt::Display;

use crate::event::JobId;
use crate::text::whole_words;

/// `12,345`.
pub(crate) fn number(value: u64) -> String {
    match value {
        ..1000 => value.to_string(),
        _ => format!("{},{:03}", number(value / 1000), value % 1000),
    }
}

/// `1 job`, `2 jobs`.
pub(crate) fn count(value: impl TryInto<u64>, noun: &str) -> String {
    let value = value.try_into().unwrap_or(u64::MAX);
    format!("{} {noun}{}", number(value), if value == 1 { "" } else { "s" })
}

/// A size given in MB. As in HTCondor, each unit is 1024 of the one before.
pub(crate) fn size(megabytes: f64) -> String {
    let (figure, unit) = match megabytes {
        ..1.0 => (megabytes * 1024.0, "KB"),
        ..10_240.0 => (megabytes, "MB"),
        ..10_485_760.0 => (megabytes / 1024.0, "GB"),
        _ => (megabytes / 1_048_576.0, "TB"),
    };
    let places = if figure < 100.0 && unit != "KB" { 10.0 } else { 1.0 };
    format!("{} {unit}", (figure * places).round() / places)
}

/// A request or a limit given in MB: `4 GB` if it is a whole number of those.
pub(crate) fn request_size(megabytes: f64) -> String {
    let is_whole = (1024.0..10_240.0).contains(&megabytes) && megabytes % 1024.0 == 0.0;
    if is_whole { format!("{} GB", megabytes / 1024.0) } else { size(megabytes) }
}

/// The two largest units, as in `2h 05m`.
pub(crate) fn duration(seconds: u64) -> String {
    match seconds {
        ..60 => format!("{seconds}s"),
        60..3600 => format!("{}m {:02}s", seconds / 60, seconds % 60),
        3600..172_800 => format!("{}h {:02}m", seconds / 3600, seconds / 60 % 60),
        _ => format!("{}d {:02}h", seconds / 86_400, seconds / 3600 % 24),
    }
}

/// The first `most` items, and how many more there are.
pub(crate) fn list<T: Display>(items: impl IntoIterator<Item = T>, most: usize) -> String {
    let mut items = items.into_iter();
    let shown: Vec<String> = items.by_ref().take(most).map(|item| item.to_string()).collect();
    match items.count() {
        0 => shown.join(", "),
        more => format!("{} and {} more", shown.join(", "), number(more as u64)),
    }
}

/// Sorted ids as `12.0-4, 12.7`, cut off after `most` ranges.
pub(crate) fn id_ranges(ids: &[JobId], most: usize) -> String {
    let follows =
        |a: &JobId, b: &JobId| a.cluster == b.cluster && !b.is_noop() && a.proc.checked_add(1) == Some(b.proc);
    ranges(ids, most, follows, |last| last.proc.to_string())
}

pub(crate) fn number_ranges(numbers: &[u32], most: usize) -> String {
    ranges(numbers, most, |a, b| a.checked_add(1) == Some(*b), u32::to_string)
}

fn ranges<T: Display>(items: &[T], most: usize, follows: fn(&T, &T) -> bool, end: fn(&T) -> String) -> String {
    let runs: Vec<&[T]> = items.chunk_by(follows).take(most).collect();
    let spell = |run: &&[T]| match run {
        [first, .., last] => format!("{first}-{}", end(last)),
        one => list(*one, 1),
    };
    let shown = runs.iter().map(spell).collect::<Vec<_>>().join(", ");
    match items.len() - runs.iter().map(|run| run.len()).sum::<usize>() {
        0 => shown,
        more => format!("{shown} and {} more", number(more as u64)),
    }
}

/// Gives a clause its capital, unless it starts with a path or a name.
pub(crate) fn sentence(clause: &str) -> String {
    let mut text = clause.to_owned();
    let is_word = clause.split(' ').next().is_some_and(|word| word.bytes().all(|byte| byte.is_ascii_lowercase()));
    if let Some(first) = text.get_mut(..1).filter(|_| is_word) {
        first.make_ascii_uppercase();
    }
    text
}

/// `text` with each number blanked, so that texts which differ only in numbers group together.
pub(crate) fn shape(text: &str) -> String {
    let mut shape = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '0'..='9' if shape.ends_with('#') => {}
            '0'..='9' => shape.push('#'),
            _ => shape.push(c),
        }
    }
    shape
}

/// A reason on one line.
pub(crate) fn quoted(text: &str) -> String {
    if text.trim().is_empty() { "no reason was given".into() } else { excerpt(text, usize::MAX) }
}

/// `text` on one line, with no more than `most` characters.
pub(crate) fn excerpt(text: &str, most: usize) -> String {
    let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
    match line.char_indices().nth(most) {
        Some((end, _)) => format!("{}...", whole_words(&line, end)),
        None => line,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ids_become_ranges() {
        let ids =
            [(12, 0), (12, 1), (12, 2), (12, 7), (13, 8), (13, 9)].map(|(cluster, proc)| JobId::new(cluster, proc));
        assert_eq!(id_ranges(&ids, 9), "12.0-2, 12.7, 13.8-9");
        assert_eq!(id_ranges(&ids, 1), "12.0-2 and 3 more");
    }

    #[test]
    fn figures_read_well() {
        assert_eq!([size(0.5), size(2048.0), size(16_384.0)], ["512 KB", "2048 MB", "16 GB"]);
        assert_eq!([duration(59), duration(7500), count(1_000_001, "job")], ["59s", "2h 05m", "1,000,001 jobs"]);
    }
}
