//! Finds `$(name)` and `$FUNCTION(...)` in a value, and expands them.

use std::borrow::Cow;

use nom::bytes::complete::take_while;
use nom::character::complete::char;
use nom::combinator::{opt, recognize};
use nom::sequence::delimited;
use nom::{IResult, Parser};

use super::functions;
use super::text::UNKNOWN;

const MAX_DEPTH: usize = 32;
/// How much text the expansion of one value may go through.
pub(super) const MAX_BYTES: usize = 256 << 10;

/// One use of a macro or a function.
pub(super) struct Reference<'t> {
    /// Empty for `$(name)`, and `$` for `$$(name)`.
    pub function: &'t str,
    pub body: &'t str,
}

pub(super) enum Piece<'t> {
    Plain(&'t str),
    Reference(Reference<'t>),
}

impl Piece<'_> {
    /// Adds it as it was written.
    pub fn write_to(&self, text: &mut String) {
        match self {
            Self::Plain(plain) => text.push_str(plain),
            Self::Reference(reference) => text.extend(["$", reference.function, "(", reference.body, ")"]),
        }
    }
}

pub(super) fn pieces(mut text: &str) -> impl Iterator<Item = Piece<'_>> {
    std::iter::from_fn(move || {
        let plain_end = match opening(text) {
            Ok((inside, function)) => match closing(inside) {
                Some(end) => {
                    text = &inside[end + 1..];
                    return Some(Piece::Reference(Reference { function, body: &inside[..end] }));
                }
                None => text.len(),
            },
            Err(_) => text.bytes().skip(1).position(|byte| byte == b'$').map_or(text.len(), |at| at + 1),
        };
        let plain;
        (plain, text) = text.split_at(plain_end);
        (!plain.is_empty()).then_some(Piece::Plain(plain))
    })
}

fn opening(text: &str) -> IResult<&str, &str> {
    let function = recognize((opt(char('$')), take_while(|c: char| c.is_ascii_alphanumeric() || c == '_')));
    delimited(char('$'), function, char('(')).parse(text)
}

fn closing(inside: &str) -> Option<usize> {
    let mut depth = 0;
    for (at, byte) in inside.bytes().enumerate() {
        match byte {
            b'(' => depth += 1,
            b')' if depth == 0 => return Some(at),
            b')' => depth -= 1,
            _ => {}
        }
    }
    None
}

/// `None` for what HTCondor takes for plain text, such as `$(a:b-c)` and a shell's `$(date +%s)`.
pub(super) fn name_and_default(body: &str) -> Option<(&str, Option<&str>)> {
    let (name, default) = body.split_once(':').map_or((body, None), |(name, default)| (name, Some(default)));
    let has_only = |text: &str, marks: &str| text.chars().all(|c| c.is_ascii_alphanumeric() || marks.contains(c));
    let is_name = !name.is_empty() && has_only(name, if name.contains('$') { "_./$(),%" } else { "_./" });
    (is_name && default.is_none_or(|default| has_only(default, "_./$(), \\:"))).then_some((name, default))
}

/// The macros that are in force.
pub(super) trait Scope {
    /// A macro's value as it was written.
    fn get(&self, name: &str) -> Option<Cow<'_, str>>;
}

pub(super) struct Expander<'s> {
    scope: &'s dyn Scope,
    depth: usize,
    /// Text that was gone through.
    pub bytes: usize,
    /// Macros that were used, and that only `condor_submit`'s command line can have defined.
    pub undefined: Vec<String>,
}

impl<'s> Expander<'s> {
    pub fn new(scope: &'s dyn Scope) -> Self {
        Self { scope, depth: 0, bytes: 0, undefined: Vec::new() }
    }

    pub fn expand(&mut self, text: &str) -> String {
        self.bytes += text.len() + 1;
        if self.depth == MAX_DEPTH || self.bytes > MAX_BYTES {
            self.bytes = self.bytes.max(MAX_BYTES);
            return UNKNOWN.into();
        }
        self.depth += 1;
        let mut expanded = String::with_capacity(text.len() * 2);
        for piece in pieces(text) {
            match piece {
                Piece::Plain(plain) => expanded.push_str(plain),
                Piece::Reference(reference) => expanded.push_str(&self.reference(&reference)),
            }
        }
        self.depth -= 1;
        expanded
    }

    /// A macro's expanded value, if it is defined.
    pub fn value(&mut self, name: &str) -> Option<String> {
        let value = self.scope.get(name)?;
        Some(self.expand(&value))
    }

    fn reference(&mut self, &Reference { function, body }: &Reference<'_>) -> String {
        if !function.is_empty() {
            let body = self.expand(body);
            return functions::call(&mut |name| self.value(name), function, &body);
        }
        let Some((name, default)) = name_and_default(body) else {
            return format!("$({})", self.expand(body));
        };
        let name = if name.contains('$') { Cow::from(self.expand(name)) } else { name.into() };
        if name.eq_ignore_ascii_case("DOLLAR") {
            return "$".into();
        }
        if name.contains(UNKNOWN) {
            return UNKNOWN.into();
        }
        match (self.scope.get(&name), default) {
            (Some(value), _) if !value.is_empty() => self.expand(&value),
            (_, Some(default)) => self.expand(default),
            (Some(_), None) => String::new(),
            (None, None) => {
                self.undefined.push(name.into_owned());
                UNKNOWN.into()
            }
        }
    }
}
