//! ClassAd syntax. Literals, lists and ads become values; any other expression stays text.

use std::borrow::Cow;

use nom::bytes::complete::take_while1;
use nom::character::complete::{char, multispace0};
use nom::sequence::{delimited, terminated};
use nom::{IResult, Parser};

use super::expression::{Expression, Kind};
use super::syntax::{Lines, integer};
use super::value::Value;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Syntax {
    /// Only `\"` is an escape.
    Old,
    /// Escapes as in C.
    New,
}

/// The name of `Name = value`, and the value unparsed.
pub(crate) fn assignment(line: &str) -> Option<(&str, &str)> {
    let name = take_while1(|c: char| c.is_ascii_alphanumeric() || c == '_');
    let parsed: IResult<&str, &str> = terminated(delimited(multispace0, name, multispace0), char('=')).parse(line);
    let (rest, name) = parsed.ok()?;
    let value = rest.trim_ascii();
    let compares = rest.starts_with('=') || rest.starts_with("?=") || rest.starts_with("!=");
    (!value.is_empty() && !compares).then_some((name, value))
}

/// The `Name = value` lines of `text`, as `condor_q -long` and event bodies have them.
pub(crate) fn long_form(text: &str) -> impl Iterator<Item = (&str, Value<'_>)> {
    Lines(text).filter_map(assignment).map(|(name, text)| (name, value(text, Syntax::Old)))
}

pub(super) fn value(text: &str, syntax: Syntax) -> Value<'_> {
    let text = text.trim_ascii();
    if text.starts_with(['{', '['])
        && let Some(expression) = Expression::parse(text)
    {
        return of_expression(&expression, syntax);
    }
    scalar(text, syntax)
}

fn of_expression<'t>(expression: &Expression<'t>, syntax: Syntax) -> Value<'t> {
    match &expression.kind {
        Kind::List(items) => Value::List(items.iter().map(|item| of_expression(item, syntax)).collect()),
        Kind::Ad(pairs) => Value::Ad(pairs.iter().map(|(name, value)| (*name, of_expression(value, syntax))).collect()),
        _ => scalar(expression.text, syntax),
    }
}

fn scalar(text: &str, syntax: Syntax) -> Value<'_> {
    let literal = match text.as_bytes().first() {
        Some(b'"') => text[1..].strip_suffix('"').and_then(|inner| string(inner, syntax)).map(Value::Text),
        Some(b'0'..=b'9' | b'-' | b'+' | b'.') => number(text),
        _ if text.eq_ignore_ascii_case("true") => Some(true.into()),
        _ if text.eq_ignore_ascii_case("false") => Some(false.into()),
        _ if text.eq_ignore_ascii_case("undefined") => Some(Value::Undefined),
        _ => None,
    };
    literal.unwrap_or(Value::Expression(text.into()))
}

fn number(text: &str) -> Option<Value<'static>> {
    match integer(text) {
        Ok(("", whole)) => Some(whole.into()),
        _ => text.parse().map(Value::Integer).or_else(|_| text.parse().map(Value::Real)).ok(),
    }
}

/// The text between two quotes, unless a bare quote shows that they belong to two strings.
fn string(inner: &str, syntax: Syntax) -> Option<Cow<'_, str>> {
    let mut quotes = memchr::memchr_iter(b'"', inner.as_bytes()).peekable();
    let has_quotes = quotes.peek().is_some();
    quotes.all(|at| inner[..at].ends_with('\\')).then(|| match syntax {
        Syntax::Old if has_quotes => inner.replace("\\\"", "\"").into(),
        Syntax::Old => inner.into(),
        Syntax::New => unescape(inner),
    })
}

/// Undoes C's escapes. An octal escape is one byte, so a character can take several.
pub(crate) fn unescape(text: &str) -> Cow<'_, str> {
    if !text.contains('\\') {
        return text.into();
    }
    let mut plain = Vec::with_capacity(text.len());
    let mut bytes = text.bytes().peekable();
    while let Some(byte) = bytes.next() {
        let Some(escaped) = bytes.next_if(|_| byte == b'\\') else {
            plain.push(byte);
            continue;
        };
        plain.push(match escaped {
            b'0'..=b'7' => (0..2)
                .map_while(|_| bytes.next_if(|digit| (b'0'..=b'7').contains(digit)))
                .fold(escaped - b'0', |value, digit| value.wrapping_mul(8) + (digit - b'0')),
            b'a' => 0x07,
            b'b' => 0x08,
            b'f' => 0x0c,
            b'n' => b'\n',
            b'r' => b'\r',
            b't' => b'\t',
            b'v' => 0x0b,
            other => other,
        });
    }
    String::from_utf8_lossy(&plain).into_owned().into()
}

/// `text` as a string literal, for a constraint.
pub(crate) fn quote(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    fn parsed(text: &str, syntax: Syntax) -> serde_json::Value {
        serde_json::to_value(value(text, syntax)).unwrap()
    }

    #[test]
    fn literals_become_values() {
        assert_eq!(
            parsed(r#"[ a = { 1, 5.0E-01, "x;y" }; b = [ c = TRUE ]; d = undefined; e = f + 1 ]"#, Syntax::Old),
            json!({"a": [1, 0.5, "x;y"], "b": {"c": true}, "d": null, "e": "/Expr(f + 1)/"})
        );
    }

    #[test]
    fn the_two_syntaxes_escape_differently() {
        assert_eq!(parsed(r#""C:\new \"dir\"\""#, Syntax::Old), json!(r#"C:\new "dir"\"#));
        assert_eq!(parsed(r#""caf\303\251\n\\""#, Syntax::New), json!("café\n\\"));
    }

    #[test]
    fn two_strings_or_ads_are_an_expression() {
        assert_eq!(parsed(r#""a" == "b""#, Syntax::Old), json!(r#"/Expr("a" == "b")/"#));
        assert_eq!(parsed("[a = 1][0]", Syntax::Old), json!("/Expr([a = 1][0])/"));
    }

    #[test]
    fn endless_nesting_stays_text() {
        let deep = format!("{}1{}", "{".repeat(50_000), "}".repeat(50_000));
        assert!(parsed(&deep, Syntax::Old).to_string().contains("/Expr({{{"));
    }
}
