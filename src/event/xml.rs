//! Ads in HTCondor's XML.

use quick_xml::Reader;
use quick_xml::events::{BytesStart, Event as Token};

use super::classad::{self, MAX_NESTING};
use super::value::{Ad, Value};

pub(super) fn ad(text: &str) -> Option<Ad<'static>> {
    let mut reader = Reader::from_str(text);
    reader.config_mut().expand_empty_elements = true;
    let root = child(&mut reader)??;
    match value(&mut reader, &root, 0)? {
        Value::Ad(ad) => Some(ad),
        _ => None,
    }
}

/// The next child of the open element, `Some(None)` at its end, or `None` for broken XML.
fn child<'a>(reader: &mut Reader<&'a [u8]>) -> Option<Option<BytesStart<'a>>> {
    loop {
        match reader.read_event().ok()? {
            Token::Start(element) => return Some(Some(element)),
            Token::End(_) => return Some(None),
            Token::Eof => return None,
            _ => {}
        }
    }
}

fn attribute(element: &BytesStart<'_>, name: &str) -> Option<String> {
    let attribute = element.try_get_attribute(name).ok()??;
    Some(quick_xml::escape::unescape(&attribute.value).ok()?.into_owned())
}

fn value(reader: &mut Reader<&[u8]>, element: &BytesStart<'_>, depth: usize) -> Option<Value<'static>> {
    if depth > MAX_NESTING {
        return None;
    }
    let name = element.name();
    let tag: &str = name.as_ref();
    if tag == "c" {
        let mut ad = Ad::default();
        while let Some(entry) = child(reader)? {
            let inner = child(reader)??;
            ad.0.push((attribute(&entry, "n")?.into(), value(reader, &inner, depth + 1)?));
            reader.read_to_end(entry.name()).ok()?;
        }
        return Some(Value::Ad(ad));
    }
    if tag == "l" {
        let mut items = Vec::new();
        while let Some(item) = child(reader)? {
            items.push(value(reader, &item, depth + 1)?);
        }
        return Some(Value::List(items));
    }
    let escaped = reader.read_text(name).ok()?;
    let text = quick_xml::escape::unescape(&escaped).ok()?;
    let literal = match tag {
        "s" => Some(Value::Text(classad::unescape(&text).into_owned().into())),
        "i" => text.trim_ascii().parse().ok().map(Value::Integer),
        "r" => text.trim_ascii().parse().ok().map(Value::Real),
        "b" => Some(Value::Bool(attribute(element, "v")? == "t")),
        "un" => Some(Value::Undefined),
        _ => None,
    };
    Some(literal.unwrap_or_else(|| Value::Expression(text.into_owned().into())))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn strings_are_unescaped_twice() {
        let ad = ad(r#"<c><a n="S"><s>&lt;caf\303\251\\&gt;</s></a><a n="L"><l><i>1</i><b v="t"/><s></s></l></a></c>"#);
        assert_eq!(
            serde_json::to_value(Value::Ad(ad.unwrap())).unwrap(),
            serde_json::json!({"S": "<café\\>", "L": [1, true, ""]})
        );
    }

    #[test]
    fn endless_nesting_is_refused() {
        assert!(ad(&"<c><a n=\"x\">".repeat(100_000)).is_none());
    }
}
