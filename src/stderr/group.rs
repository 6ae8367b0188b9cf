//! Tells when two jobs' errors are the same error.

use super::{ErrorKind, ErrorLine};

/// The error with paths, numbers and the job's `own` words (its item's values) set aside.
pub(crate) fn group_key(error: &ErrorLine, own: &[&str]) -> String {
    if let ErrorKind::MissingSoftware(missing) = &error.kind {
        return format!("{:?} {}", missing.software, missing.name);
    }
    // A shell repeats the whole command line of a program that was killed, with the job's own files.
    if let Some((_, command)) = error.text.split_once("Killed").filter(|_| error.kind == ErrorKind::Killed) {
        return format!("Killed {}", command.split_whitespace().next().unwrap_or_default());
    }
    let mut key = String::with_capacity(error.text.len());
    let mut text = error.text.as_str();
    while let Some(start) = text.find(is_in_word) {
        let (gap, rest) = text.split_at(start);
        let (word, rest) = rest.split_at(rest.find(|c| !is_in_word(c)).unwrap_or(rest.len()));
        key.extend(gap.chars().filter(|c| !c.is_whitespace()));
        push_word(&mut key, word.trim_end_matches('.'), own);
        key.push(' ');
        text = rest;
    }
    key
}

fn is_in_word(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '/' | '.' | '_' | '-' | '+' | '~')
}

fn push_word(key: &mut String, word: &str, own: &[&str]) {
    // One mark for all, since what is an item in one job's error may be a number or a path in another's.
    if word.bytes().any(|byte| byte == b'/') || own.contains(&word) || is_number(word) {
        key.push('#');
        return;
    }
    if word.bytes().all(|byte| byte.is_ascii_alphabetic()) {
        key.push_str(word);
        return;
    }
    for part in word.split_inclusive(['_', '.', '-']) {
        let name = part.trim_end_matches(['_', '.', '-']);
        if own.contains(&name) || name.contains(|c: char| c.is_ascii_digit()) {
            key.push('#');
        } else {
            key.push_str(name);
        }
        key.push_str(&part[name.len()..]);
    }
}

/// With its sign, exponent or unit, or a date.
fn is_number(word: &str) -> bool {
    let digits = word.trim_start_matches(['-', '+']);
    digits.starts_with(|c: char| c.is_ascii_digit()) || matches!(digits, "nan" | "inf")
}
