//! ClassAd values and ads, borrowed from the log where they can be.

use std::borrow::Cow;

use super::Timestamp;

/// Takes an event's attributes as they are parsed, so that no ad need be built.
pub(crate) trait Sink<'a> {
    fn put(&mut self, name: &str, value: Value<'a>);
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Value<'a> {
    Undefined,
    Bool(bool),
    Integer(i64),
    Real(f64),
    Text(Cow<'a, str>),
    Time(Timestamp),
    Expression(Cow<'a, str>),
    List(Vec<Value<'a>>),
    Ad(Ad<'a>),
    /// An ad that is still `Name = value` lines.
    Lines(&'a str),
}

impl<'a> Value<'a> {
    pub(super) fn into_ad(self) -> Option<Ad<'a>> {
        if let Self::Ad(ad) = self { Some(ad) } else { None }
    }

    pub fn borrowed(&self) -> Value<'_> {
        match self {
            Self::Text(text) => Value::Text(Cow::Borrowed(text)),
            other => other.clone(),
        }
    }

    pub fn real(&self) -> Option<f64> {
        match *self {
            Self::Integer(number) => Some(number as f64),
            Self::Real(number) if number.is_finite() => Some(number),
            _ => None,
        }
    }

    #[inline]
    pub fn integer(&self) -> Option<i64> {
        match *self {
            Self::Integer(number) => Some(number),
            _ => self.real().map(|number| number as i64),
        }
    }
}

impl<'a> From<&'a str> for Value<'a> {
    fn from(text: &'a str) -> Self {
        Self::Text(Cow::Borrowed(text))
    }
}

impl From<i64> for Value<'_> {
    fn from(number: i64) -> Self {
        Self::Integer(number)
    }
}

impl From<bool> for Value<'_> {
    fn from(truth: bool) -> Self {
        Self::Bool(truth)
    }
}

/// Names ignore letter case, but nearly always have the usual one, which is quicker to compare.
#[inline(always)]
pub(super) fn is_named(name: &str, wanted: &str) -> bool {
    name.len() == wanted.len() && (name == wanted || name.eq_ignore_ascii_case(wanted))
}

/// Attributes in the order given. Names ignore letter case.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Ad<'a>(pub Vec<(Cow<'a, str>, Value<'a>)>);

impl<'a> Ad<'a> {
    /// An empty ad with room for most events' attributes.
    pub(super) fn with_room() -> Self {
        Self(Vec::with_capacity(10))
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &Value<'a>)> {
        self.0.iter().map(|(name, value)| (name.as_ref(), value))
    }

    #[inline(always)]
    pub fn get(&self, wanted: &str) -> Option<&Value<'a>> {
        self.iter().find(|(name, _)| is_named(name, wanted)).map(|(_, value)| value)
    }

    #[inline(always)]
    pub fn integer(&self, name: &str) -> Option<i64> {
        self.get(name)?.integer()
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        match self.get(name)? {
            Value::Text(text) => Some(text),
            _ => None,
        }
    }

    pub fn is_true(&self, name: &str) -> bool {
        matches!(self.get(name), Some(Value::Bool(true) | Value::Integer(1..)))
    }
}

impl<'a> FromIterator<(&'a str, Value<'a>)> for Ad<'a> {
    fn from_iter<I: IntoIterator<Item = (&'a str, Value<'a>)>>(pairs: I) -> Self {
        Self(pairs.into_iter().map(|(name, value)| (name.into(), value)).collect())
    }
}
