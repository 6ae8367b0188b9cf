//! Ads in HTCondor's JSON: reading log records and what `condor_q -json` prints, and writing values.

use serde::{Serialize, Serializer};
use serde_json::Value as Json;

use super::classad;
use super::value::{Ad, Value};

type Object = serde_json::Map<String, Json>;

pub(super) fn ad(text: &str) -> Option<Ad<'static>> {
    serde_json::from_str(text).ok().map(convert_ad)
}

/// A list of ads, or one. For no ads HTCondor's tools print nothing at all.
pub(crate) fn ads(text: &str) -> Option<Vec<Ad<'static>>> {
    match text.trim_ascii().as_bytes() {
        [] => Some(Vec::new()),
        [b'{', ..] => ad(text).map(|ad| vec![ad]),
        _ => Some(serde_json::from_str::<Vec<Object>>(text).ok()?.into_iter().map(convert_ad).collect()),
    }
}

fn convert_ad(object: Object) -> Ad<'static> {
    Ad(object.into_iter().map(|(name, value)| (name.into(), convert(value))).collect())
}

// serde_json refuses nesting past 128, which bounds this recursion.
fn convert(json: Json) -> Value<'static> {
    match json {
        Json::Null => Value::Undefined,
        Json::Bool(truth) => truth.into(),
        Json::Number(number) => match number.as_i64() {
            Some(whole) => whole.into(),
            None => number.as_f64().map_or(Value::Undefined, Value::Real),
        },
        Json::String(text) => match text.strip_prefix("/Expr(").and_then(|rest| rest.strip_suffix(")/")) {
            Some(expression) => Value::Expression(expression.to_owned().into()),
            None => Value::Text(text.into()),
        },
        Json::Array(items) => Value::List(items.into_iter().map(convert).collect()),
        Json::Object(object) => Value::Ad(convert_ad(object)),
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
