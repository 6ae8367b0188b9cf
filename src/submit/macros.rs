//! Finds `$(name)` and `$FUNCTION(...)` in a value, and expands them.

use std::borrow::Cow;

use nom::bytes::complete::take_while;
use nom::character::complete::char;
use nom::combinator::{opt, recognize};
use nom::sequence::delimited;
use nom::{IResult, Parser};

use super::built_in::{BuiltIn, built_in};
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

/// Text in which nothing is taken for a macro.
pub(super) fn literal(text: &str) -> String {
    text.replace('$', "$(DOLLAR)")
}

/// What the expansion of a value depended on.
#[derive(Clone, Debug, Default)]
pub(super) struct Uses {
    /// Every macro that was looked up.
    pub names: Vec<String>,
    /// Those with no known value, such as one from `condor_submit`'s command line.
    pub unknown: Vec<String>,
    /// Those that are not defined, and whose default was taken.
    pub defaulted: Vec<String>,
    /// Each function that was called, with its arguments.
    pub calls: Vec<(String, String)>,
}

impl Uses {
    /// Expands `text`, and records what that used.
    pub fn of(scope: &dyn Scope, text: &str) -> (String, Self) {
        let mut expander = Expander { uses: Some(Self::default()), ..Expander::new(scope) };
        (expander.expand(text), expander.uses.unwrap_or_default())
    }

    pub fn has(&self, name: &str) -> bool {
        self.names.iter().any(|used| used.eq_ignore_ascii_case(name))
    }

    fn record(&mut self, name: &str, value: Option<&str>, has_default: bool) {
        // A function's argument may be a sum or a list, and not a name.
        if !name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') || name_and_default(name).is_none() {
            return;
        }
        self.names.push(name.into());
        match value {
            None if has_default => self.defaulted.push(name.into()),
            None | Some(UNKNOWN) if built_in(name) != Some(BuiltIn::Unknowable) => self.unknown.push(name.into()),
            _ => {}
        }
    }
}

pub(super) struct Expander<'s> {
    scope: &'s dyn Scope,
    depth: usize,
    /// Text that was gone through.
    pub bytes: usize,
    uses: Option<Uses>,
}

impl<'s> Expander<'s> {
    pub fn new(scope: &'s dyn Scope) -> Self {
        Self { scope, depth: 0, bytes: 0, uses: None }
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

    fn look_up(&mut self, name: &str, has_default: bool) -> Option<Cow<'s, str>> {
        let value = self.scope.get(name);
        if let Some(uses) = &mut self.uses {
            uses.record(name, value.as_deref(), has_default);
        }
        value
    }

    /// A macro's expanded value, if it is defined.
    fn value(&mut self, name: &str) -> Option<String> {
        let value = self.look_up(name, false)?;
        Some(self.expand(&value))
    }

    fn reference(&mut self, &Reference { function, body }: &Reference<'_>) -> String {
        if !function.is_empty() {
            let body = self.expand(body);
            if let Some(uses) = &mut self.uses {
                uses.calls.push((function.into(), body.clone()));
            }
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
        match (self.look_up(&name, default.is_some()), default) {
            (Some(value), _) if !value.is_empty() => self.expand(&value),
            (_, Some(default)) => self.expand(default),
            (Some(_), None) => String::new(),
            (None, None) => UNKNOWN.into(),
        }
    }
}
