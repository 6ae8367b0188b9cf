//! Macro functions, such as `$Fn(file)` and `$INT(Process,%03d)`.

use nom::Parser;
use nom::bytes::complete::take_till;
use nom::character::complete::{anychar, char, u8 as small_number};
use nom::combinator::opt;
use nom::sequence::preceded;

use super::text::UNKNOWN;
use crate::event::expression::{Expression, Number};

/// Gives a macro's expanded value by its name.
type ValueOf<'a> = &'a mut dyn FnMut(&str) -> Option<String>;

pub(super) fn call(value_of: ValueOf<'_>, function: &str, body: &str) -> String {
    let (first, rest) = body.split_once(',').map_or((body, None), |(first, rest)| (first.trim(), Some(rest)));
    let result = match function {
        // These take their values from the slot, from the user's shell, or from chance.
        "$" | "ENV" | "RANDOM_CHOICE" | "RANDOM_INTEGER" | "EVAL" | "STRING" => None,
        "INT" => number(value_of, first).and_then(|it| printf(rest.unwrap_or("%d"), Number::Whole(it.whole()))),
        "REAL" => number(value_of, first).and_then(|number| real(number.real(), rest)),
        "CHOICE" => rest.and_then(|list| choice(value_of, first, list)),
        "SUBSTR" => rest.and_then(|bounds| substring(value_of, first, bounds)),
        "BASENAME" => file_name(value_of, body, "nx"),
        "DIRNAME" => file_name(value_of, body, "p"),
        _ => match function.strip_prefix('F').map(str::to_ascii_lowercase) {
            Some(letters) if letters.chars().all(|c| "fpdnxbqawu".contains(c)) => file_name(value_of, body, &letters),
            _ => Some(format!("${function}({body})")),
        },
    };
    result.unwrap_or_else(|| UNKNOWN.into())
}

/// The argument is a macro's name, or the sum itself.
fn number(value_of: ValueOf<'_>, argument: &str) -> Option<Number> {
    Expression::parse(value_of(argument.trim()).as_deref().unwrap_or(argument))?.evaluate()
}

fn real(number: f64, format: Option<&str>) -> Option<String> {
    let Some(format) = format else {
        // HTCondor prints 16 digits, which is the shortest form only for a short number.
        return Some(number.to_string()).filter(|text| text.len() < 15 && !text.contains("0.0000"));
    };
    let text = printf(format, Number::Real(number))?;
    Some(if text.contains('.') { text } else { text + ".0" })
}

/// Text around one `%05d` or `%.2f`.
fn printf(format: &str, number: Number) -> Option<String> {
    let mut parser = (
        take_till::<_, _, ()>(|c| c == '%'),
        char('%'),
        opt(char('0')),
        opt(small_number),
        opt(preceded(char('.'), small_number)),
        anychar,
    );
    let (after, (before, _, zero, width, places, conversion)) = parser.parse(format).ok()?;
    let (width, is_padded_with_zeros) = (usize::from(width.unwrap_or(0)), zero.is_some());
    let figure = match (number, conversion, places.map(usize::from)) {
        (Number::Whole(number), 'd' | 'i', None) if is_padded_with_zeros => format!("{number:0width$}"),
        (Number::Whole(number), 'd' | 'i', None) => format!("{number:width$}"),
        (Number::Real(number), 'f', places) if is_padded_with_zeros => {
            format!("{number:0width$.*}", places.unwrap_or(6))
        }
        (Number::Real(number), 'f', places) => format!("{number:width$.*}", places.unwrap_or(6)),
        _ => return None,
    };
    (!after.contains('%')).then(|| format!("{before}{figure}{after}"))
}

fn choice(value_of: ValueOf<'_>, index: &str, list: &str) -> Option<String> {
    let index = usize::try_from(number(value_of, index)?.whole()).ok()?;
    let list = if list.contains(',') { list.to_owned() } else { value_of(list.trim())? };
    list.split(',').nth(index).filter(|_| !list.contains(UNKNOWN)).map(|item| item.trim().into())
}

/// `bounds` is `start` or `start,length`. A negative one counts from the end.
fn substring(value_of: ValueOf<'_>, name: &str, bounds: &str) -> Option<String> {
    let text = value_of(name).filter(|text| !text.contains(UNKNOWN))?;
    let mut position = |bound: &str, length: usize| {
        let bound = number(value_of, bound)?.whole();
        let distance = usize::try_from(bound.unsigned_abs()).ok()?;
        Some(if bound < 0 { length.saturating_sub(distance) } else { distance.min(length) })
    };
    let (start, length) = bounds.split_once(',').map_or((bounds, None), |(start, length)| (start, Some(length)));
    let rest = text.get(position(start, text.len())?..)?;
    match length {
        Some(length) => rest.get(..position(length, rest.len())?).map(String::from),
        None => Some(rest.into()),
    }
}

/// The letters choose the `p`ath, last `d`irectories, `n`ame and e`x`tension; `b`are, and `q`uoted.
fn file_name(value_of: ValueOf<'_>, name: &str, letters: &str) -> Option<String> {
    let has = |letter| letters.contains(letter);
    let value = value_of(name).filter(|value| !value.contains(UNKNOWN))?;
    let path = value.strip_prefix('"').and_then(|inner| inner.strip_suffix('"')).unwrap_or(&value);
    if has('w') || path.contains('\\') || (has('f') && !path.starts_with('/')) {
        return None;
    }
    let (folder, file) = path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
    let (stem, extension) = file.split_at(file.rfind('.').filter(|&dot| dot > 0).unwrap_or(file.len()));
    let folder = match letters.matches('d').count() {
        0 if has('p') => folder,
        0 => "",
        _ if has('p') => return None,
        count => folder.rmatch_indices('/').nth(count).map_or(folder, |(slash, _)| &folder[slash + 1..]),
    };
    let text = match (has('n'), has('x')) {
        (false, false) if !has('p') && !has('d') => path.into(),
        (false, false) if has('b') => folder.strip_suffix('/').unwrap_or(folder).into(),
        (false, false) => folder.into(),
        (true, false) => format!("{folder}{stem}"),
        (false, true) if folder.is_empty() && has('b') => extension.trim_start_matches('.').into(),
        (false, true) if folder.is_empty() => extension.into(),
        (_, true) => format!("{folder}{file}"),
    };
    Some(match (has('q'), has('a')) {
        (true, true) => format!("'{text}'"),
        (true, false) => format!("\"{text}\""),
        (false, _) => text,
    })
}
