//! A finding's facts, in a type of our own.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

/// A figure, a path or a name behind a [`Finding`](crate::Finding).
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Fact<'a> {
    /// Yes or no.
    Bool(bool),
    /// A count, a code or a size.
    Integer(i64),
    /// Any other number.
    Real(f64),
    /// It may quote a log.
    Text(&'a str),
    /// Several facts.
    List(Vec<Fact<'a>>),
    /// Several facts, by name.
    Named(BTreeMap<&'a str, Fact<'a>>),
}

impl<'a> Fact<'a> {
    /// What is not known is left out.
    pub(super) fn named(facts: &'a Map<String, Value>) -> BTreeMap<&'a str, Self> {
        facts.iter().filter_map(|(name, value)| Some((name.as_str(), Self::of(value)?))).collect()
    }

    fn of(value: &'a Value) -> Option<Self> {
        match value {
            Value::Null => None,
            Value::Bool(truth) => Some(Self::Bool(*truth)),
            Value::Number(number) => number.as_i64().map(Self::Integer).or(number.as_f64().map(Self::Real)),
            Value::String(text) => Some(Self::Text(text)),
            Value::Array(items) => Some(Self::List(items.iter().filter_map(Self::of).collect())),
            Value::Object(facts) => Some(Self::Named(Self::named(facts))),
        }
    }
}
