//! Ads in HTCondor's XML. It has a few short tags and nothing else, and a general parser takes several times as long.

use std::borrow::Cow;

use super::classad;
use super::expression::MAX_NESTING;
use super::syntax::{find_byte, integer, split_plain};
use super::value::{Ad, Value};

pub(super) fn ad(text: &str) -> Option<Ad<'_>> {
    let mut parser = Parser { text, at: 0 };
    let ad = parser.value(0)?.into_ad()?;
    text[parser.at..].trim_ascii().is_empty().then_some(ad)
}

struct Parser<'a> {
    text: &'a str,
    at: usize,
}

impl<'a> Parser<'a> {
    /// Takes `expected` if it is next, after any white space.
    #[inline(always)]
    fn take(&mut self, expected: &str) -> Option<()> {
        let bytes = self.text.as_bytes();
        if !bytes[self.at..].starts_with(expected.as_bytes()) {
            self.at = bytes.len() - bytes[self.at..].trim_ascii_start().len();
        }
        bytes[self.at..].starts_with(expected.as_bytes()).then(|| self.at += expected.len())
    }

    /// Takes the text before the next `end`, which must be ASCII, and that too.
    #[inline(always)]
    fn take_through(&mut self, end: u8) -> Option<&'a str> {
        let start = self.at;
        self.at += find_byte(&self.text.as_bytes()[start..], end)? + 1;
        self.text.get(start..self.at - 1)
    }

    #[inline(always)]
    fn quoted(&mut self) -> Option<&'a str> {
        let quote = self.take("\"").map(|()| b'"').or_else(|| self.take("'").map(|()| b'\''))?;
        self.take_through(quote).filter(|text| find_byte(text.as_bytes(), b'<').is_none())
    }

    #[inline(always)]
    fn value(&mut self, depth: usize) -> Option<Value<'a>> {
        self.take("<")?;
        let tag = self.take_through(b'>')?;
        Some(match tag {
            "c" if depth < MAX_NESTING => Value::Ad(self.attributes(depth + 1)?),
            "l" if depth < MAX_NESTING => Value::List(self.items(depth + 1)?),
            "i" | "r" | "s" | "e" | "at" | "rt" => {
                let text = self.take_through(b'<')?;
                self.take("/")?;
                (self.take_through(b'>')? == tag).then(|| literal(tag, text))??
            }
            _ => self.empty_element(tag)?,
        })
    }

    fn attributes(&mut self, depth: usize) -> Option<Ad<'a>> {
        let mut ad = Ad::with_room();
        loop {
            while let Some((name, value, rest)) = usual_attribute(&self.text[self.at..]) {
                ad.0.push((name.into(), value));
                self.at = self.text.len() - rest.len();
            }
            if self.take("<a n=").is_none() {
                return self.take("</c>").map(|()| ad);
            }
            let name = unescape(self.quoted()?)?;
            self.take(">")?;
            ad.0.push((name, self.value(depth)?));
            self.take("</a>")?;
        }
    }

    fn items(&mut self, depth: usize) -> Option<Vec<Value<'a>>> {
        let mut items = Vec::new();
        while self.take("</l>").is_none() {
            items.push(self.value(depth)?);
        }
        Some(items)
    }

    /// The value of `<b v="t"/>`, `<un/>` and the like, from what is between the angle brackets.
    fn empty_element(&mut self, inside: &str) -> Option<Value<'a>> {
        let (name, rest) = inside.split_at(inside.find([' ', '/']).unwrap_or(inside.len()));
        if !rest.ends_with('/') {
            self.take("</")?;
            self.take_through(b'>').filter(|closer| *closer == name)?;
        }
        match name {
            "b" => Some(Value::Bool(rest.split(['"', '\'']).nth(1)? == "t")),
            "un" => Some(Value::Undefined),
            "er" => Some(Value::Expression("error".into())),
            "s" => Some("".into()),
            "l" => Some(Value::List(Vec::new())),
            "c" => Some(Value::Ad(Ad::default())),
            _ => None,
        }
    }
}

/// A line with an integer or a plain string, as HTCondor writes it, and what follows. Most lines are such.
#[inline(always)]
fn usual_attribute(text: &str) -> Option<(&str, Value<'_>, &str)> {
    let (name, rest) = split_plain(text.strip_prefix("\n    <a n=\"")?, [b'"', b'<', b'&'])?;
    if let Some(rest) = rest.strip_prefix("\"><i>") {
        let (rest, number) = integer(rest).ok()?;
        return Some((name, number.into(), rest.strip_prefix("</i></a>")?));
    }
    let (string, rest) = split_plain(rest.strip_prefix("\"><s>")?, [b'<', b'&', b'\\'])?;
    Some((name, string.into(), rest.strip_prefix("</s></a>")?))
}

#[inline(always)]
fn unescape(text: &str) -> Option<Cow<'_, str>> {
    match find_byte(text.as_bytes(), b'&') {
        Some(_) => quick_xml::escape::unescape(text).ok(),
        None => Some(text.into()),
    }
}

#[inline(always)]
fn literal<'a>(tag: &str, escaped: &'a str) -> Option<Value<'a>> {
    let number = match tag {
        "i" => escaped.trim_ascii().parse().ok().map(Value::Integer),
        "r" => escaped.trim_ascii().parse().ok().map(Value::Real),
        _ => None,
    };
    if number.is_some() {
        return number;
    }
    let text = unescape(escaped)?;
    Some(match tag {
        "s" if find_byte(text.as_bytes(), b'\\').is_some() => Value::Text(classad::unescape(&text).into_owned().into()),
        "s" => Value::Text(text),
        _ => Value::Expression(text),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::event::edits::with_single_edits;

    #[test]
    fn the_shortcut_gives_what_the_general_parser_does() {
        for usual in ["\n    <a n=\"Size\"><i>120</i></a>", "\n    <a n=\"Host\"><s>e1.example.org:9618</s></a>"] {
            assert!(usual_attribute(usual).is_some());
            for line in with_single_edits(usual) {
                let Some((name, value, "")) = usual_attribute(&line) else { continue };
                let unindented = format!("<c>{}</c>", line.trim_ascii_start());
                assert_eq!(ad(&unindented), Some(Ad::from_iter([(name, value)])), "{line:?}");
            }
        }
    }

    #[test]
    fn strings_are_unescaped_twice() {
        let ad = ad(r#"<c><a n="S"><s>&lt;caf\303\251\\&gt;</s></a><a n="L"><l><i>1</i><b v="t"/><s></s></l></a></c>"#);
        assert_eq!(
            serde_json::to_value(Value::Ad(ad.unwrap())).unwrap(),
            serde_json::json!({"S": "<café\\>", "L": [1, true, ""]})
        );
    }

    #[test]
    fn another_writers_spelling_gives_the_same_values() {
        let ad = ad("<c>\r\n <a n='S'> <s/> </a><a n='B'><b v='f'></b></a><a n='U'><un /></a>\r\n</c>\r\n");
        assert_eq!(
            serde_json::to_value(Value::Ad(ad.unwrap())).unwrap(),
            serde_json::json!({"S": "", "B": false, "U": null})
        );
    }

    #[test]
    fn tags_that_do_not_match_are_refused() {
        for text in [r#"<c><a n="S"><s>x</i></a></c>"#, r#"<c><a n="S"><s>x</s></c>"#, "<c></c><c></c>"] {
            assert!(ad(text).is_none(), "{text}");
        }
    }

    #[test]
    fn endless_nesting_is_refused() {
        assert!(ad(&"<c><a n=\"x\">".repeat(100_000)).is_none());
    }
}
