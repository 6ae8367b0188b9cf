//! Ads in HTCondor's JSON: reading log records and what `condor_q -json` prints, and writing values.

use std::borrow::Cow;
use std::fmt;

use serde::de::{Error, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::classad;
use super::expression::MAX_NESTING;
use super::syntax::{find_byte, integer, split_plain};
use super::value::{Ad, Value};

pub(super) fn ad(text: &str) -> Option<Ad<'_>> {
    match usual_ad(text, 0) {
        Some((ad, "\n")) => Some(ad),
        _ => serde_json::from_str::<Value<'_>>(text).ok()?.into_ad(),
    }
}

/// An ad with one attribute a line, as HTCondor writes it, and what follows. serde_json takes longer.
fn usual_ad(text: &str, depth: usize) -> Option<(Ad<'_>, &str)> {
    let (mut ad, mut rest) = (Ad::with_room(), text.strip_prefix("{\n")?);
    loop {
        let (name, after_name) = plain_string(rest.trim_start_matches(' '))?;
        let (value, after_value) = usual_value(after_name.strip_prefix(": ")?, depth)?;
        ad.0.push((name.into(), value));
        match after_value.strip_prefix(",\n") {
            Some(more) => rest = more,
            None => return Some((ad, after_value.strip_prefix('\n')?.trim_start_matches(' ').strip_prefix('}')?)),
        }
    }
}

#[inline(always)]
fn usual_value(text: &str, depth: usize) -> Option<(Value<'_>, &str)> {
    if let Some((string, rest)) = plain_string(text) {
        return Some((string_value(string), rest));
    }
    match (text.as_bytes(), integer(text)) {
        ([b'1'..=b'9', ..] | [b'0', b',' | b'\n', ..], Ok((rest, number))) if rest.starts_with([',', '\n']) => {
            Some((number.into(), rest))
        }
        ([b'{', ..], _) if depth < MAX_NESTING => usual_ad(text, depth + 1).map(|(ad, rest)| (Value::Ad(ad), rest)),
        _ => {
            let line = &text[..find_byte(text.as_bytes(), b'\n')?];
            let value = line.strip_suffix(',').unwrap_or(line);
            Some((serde_json::from_str(value).ok()?, &text[value.len()..]))
        }
    }
}

/// A string that has no escape, and what follows.
#[inline(always)]
fn plain_string(text: &str) -> Option<(&str, &str)> {
    let (string, rest) = split_plain(text.strip_prefix('"')?, [b'"', b'\\'])?;
    Some((string, rest.strip_prefix('"')?))
}

/// A list of ads, or one. For no ads HTCondor's tools print nothing at all.
pub(crate) fn ads(text: &str) -> Option<Vec<Ad<'_>>> {
    if text.trim_ascii().is_empty() {
        return Some(Vec::new());
    }
    match serde_json::from_str(text).ok()? {
        Value::List(items) => items.into_iter().map(Value::into_ad).collect(),
        one => Some(vec![one.into_ad()?]),
    }
}

// serde_json refuses nesting past 128, which bounds this recursion.
impl<'de> Deserialize<'de> for Value<'de> {
    #[inline]
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ValueVisitor)
    }
}

/// serde's own `Cow` always copies.
#[derive(Deserialize)]
struct Name<'a>(#[serde(borrow)] Cow<'a, str>);

struct ValueVisitor;

fn expression(text: &str) -> Option<&str> {
    text.strip_prefix("/Expr(")?.strip_suffix(")/")
}

#[inline]
fn string_value(text: &str) -> Value<'_> {
    expression(text).map_or(text.into(), |inner| Value::Expression(inner.into()))
}

impl<'de> Visitor<'de> for ValueVisitor {
    type Value = Value<'de>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a ClassAd value")
    }

    fn visit_unit<E: Error>(self) -> Result<Self::Value, E> {
        Ok(Value::Undefined)
    }

    fn visit_bool<E: Error>(self, truth: bool) -> Result<Self::Value, E> {
        Ok(truth.into())
    }

    fn visit_i64<E: Error>(self, number: i64) -> Result<Self::Value, E> {
        Ok(number.into())
    }

    fn visit_u64<E: Error>(self, number: u64) -> Result<Self::Value, E> {
        Ok(i64::try_from(number).map_or(Value::Real(number as f64), Value::Integer))
    }

    fn visit_f64<E: Error>(self, number: f64) -> Result<Self::Value, E> {
        Ok(Value::Real(number))
    }

    fn visit_borrowed_str<E: Error>(self, text: &'de str) -> Result<Self::Value, E> {
        Ok(string_value(text))
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Self::Value, E> {
        Ok(match expression(text) {
            Some(inner) => Value::Expression(inner.to_owned().into()),
            None => Value::Text(text.to_owned().into()),
        })
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Self::Value, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = list.next_element()? {
            items.push(item);
        }
        Ok(Value::List(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<Self::Value, A::Error> {
        let mut ad = Ad::with_room();
        while let Some((Name(name), value)) = object.next_entry()? {
            ad.0.push((name, value));
        }
        Ok(Value::Ad(ad))
    }
}

impl Serialize for Value<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Undefined => serializer.serialize_none(),
            Self::Bool(truth) => serializer.serialize_bool(*truth),
            Self::Integer(number) => serializer.serialize_i64(*number),
            Self::Real(number) => serializer.serialize_f64(*number),
            Self::Text(text) => serializer.serialize_str(text),
            Self::Time(time) => time.serialize(serializer),
            // The spelling of HTCondor's own JSON.
            Self::Expression(text) => serializer.collect_str(&format_args!("/Expr({text})/")),
            Self::List(items) => serializer.collect_seq(items),
            Self::Ad(ad) => serializer.collect_map(ad.iter()),
            Self::Lines(lines) => serializer.collect_map(classad::long_form(lines)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::event::edits::with_single_edits;

    #[test]
    fn the_shortcut_reads_and_refuses_what_serde_json_does() {
        let usual = r#"{
  "Proc": 0,
  "Size": 120,
  "Host": "<e1.example.org:9618>",
  "Rank": "\/Expr(1 + 2)\/",
  "ToE": {
    "Cpus": -0.5,
    "Done": true
  }
}
"#;
        assert!(usual_ad(usual, 0).is_some());
        for text in with_single_edits(usual) {
            assert_eq!(ad(&text), serde_json::from_str(&text).ok().and_then(Value::into_ad), "{text:?}");
        }
    }

    #[test]
    fn endless_nesting_is_refused() {
        assert!(ad(&"{\n  \"x\": ".repeat(100_000)).is_none());
    }
}
