//! The `queue` statement: its count, its variables, and where its items are.

use nom::bytes::complete::tag_no_case;
use nom::character::complete::{char, i64 as integer, space0, space1};
use nom::combinator::opt;
use nom::sequence::{delimited, preceded};
use nom::{IResult, Parser, branch::alt};

use crate::event::expression::Expression;

/// If a row has one of these, nothing else parts its fields.
pub(super) const UNIT_SEPARATOR: char = '\x1f';

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Queue<'t> {
    /// Jobs for each item.
    pub count: u32,
    pub variables: Vec<&'t str>,
    pub form: Form,
    pub slice: Slice,
    /// What follows the keywords: items, patterns, or a file's name.
    pub list: &'t str,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Form {
    Count,
    In,
    From,
    Matching { files: bool, folders: bool },
}

/// `[start:end:step]`, as in Python.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Slice {
    start: Option<i64>,
    end: Option<i64>,
    step: Option<i64>,
}

impl Slice {
    pub fn has(self, index: usize, length: usize) -> bool {
        let (index, length) = (index as i64, length as i64);
        let from_start = |at: i64| if at < 0 { at + length } else { at };
        let (start, end) = (self.start.map_or(0, from_start), self.end.map_or(length, from_start));
        let step = self.step.unwrap_or(1);
        (start..end).contains(&index) && index.saturating_sub(start).checked_rem(step) == Some(0)
    }
}

/// Parses what follows `queue`, once its macros are expanded.
pub(super) fn parse(text: &str) -> Option<Queue<'_>> {
    let Some((before, form, after)) = split_at_keyword(text) else {
        let count = count(text)?;
        return Some(Queue { count, variables: Vec::new(), form: Form::Count, slice: Slice::default(), list: "" });
    };
    let is_name = |word: &&str| word.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') && !word.contains(')');
    let mut words: Vec<&str> = words(before).collect();
    let first_variable = words.iter().rposition(|word| !is_name(word)).map_or(0, |last| last + 1);
    let mut variables = words.split_off(first_variable);
    if variables.is_empty() {
        variables.push("Item");
    }
    let (list, (form, slice)) = options(after.trim_start(), form).ok()?;
    // A table has options of its own for separators and headings.
    let is_table = form == Form::From && list.split([' ', '(']).next()?.eq_ignore_ascii_case("table");
    (!is_table).then_some(Queue { count: count(&words.join(" "))?, variables, form, slice, list })
}

fn count(text: &str) -> Option<u32> {
    if text.trim().is_empty() { Some(1) } else { u32::try_from(Expression::parse(text)?.evaluate()?.whole()).ok() }
}

fn split_at_keyword(text: &str) -> Option<(&str, Form, &str)> {
    let mut start = 0;
    for word in text.split([' ', '\t', '(']) {
        let form = match word.to_ascii_lowercase().as_str() {
            "in" => Some(Form::In),
            "from" => Some(Form::From),
            "matching" => Some(Form::Matching { files: true, folders: true }),
            _ => None,
        };
        if let Some(form) = form {
            return Some((&text[..start], form, &text[start + word.len()..]));
        }
        start += word.len() + 1;
    }
    None
}

/// `files` or `dirs`, and a slice, in either order.
fn options(text: &str, form: Form) -> IResult<&str, (Form, Slice)> {
    let kind = |text| {
        let word = |word, files, folders| (tag_no_case(word), space1).map(move |_| Form::Matching { files, folders });
        match form {
            Form::Matching { .. } => {
                opt(alt((word("files", true, false), word("dirs", false, true), word("any", true, true)))).parse(text)
            }
            _ => Ok((text, None)),
        }
    };
    let (list, (before, slice, after)) = (kind, opt(slice), kind).parse(text)?;
    Ok((list, (before.or(after).unwrap_or(form), slice.unwrap_or_default())))
}

fn slice(text: &str) -> IResult<&str, Slice> {
    let next = || opt(preceded((char(':'), space0), opt(integer))).map(Option::flatten);
    let bounds = (opt(integer), next(), next()).map(|(start, end, step)| Slice { start, end, step });
    delimited(char('['), bounds, (char(']'), space0)).parse(text)
}

/// The items of `in`, or the patterns of `matching`.
pub(super) fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split([',', ' ', '\t']).filter(|word| !word.is_empty())
}

/// A row's value for each of `count` variables. The last takes all that is left.
pub(super) fn fields(row: &str, count: usize) -> Vec<&str> {
    let separators: &[char] = if row.contains(UNIT_SEPARATOR) { &[UNIT_SEPARATOR] } else { &[',', ' ', '\t'] };
    let mut fields = Vec::with_capacity(count);
    let mut rest = row.trim_ascii();
    for _ in 1..count {
        let (field, after) = rest.split_once(separators).unwrap_or((rest, ""));
        fields.push(field.trim_ascii());
        rest = after.trim_ascii_start();
    }
    fields.push(rest);
    fields
}
