//! The syntax of a ClassAd expression, as far as a policy's meaning needs it.

use nom::Parser;
use nom::branch::alt;
use nom::bytes::complete::{is_not, tag, tag_no_case, take, take_while1};
use nom::character::complete::{char, multispace0, satisfy};
use nom::combinator::{not, opt, recognize, value};
use nom::multi::{many0_count, separated_list0};
use nom::number::complete::recognize_float;
use nom::sequence::{delimited, preceded, terminated};

use super::frames::Parsed;

/// Real policies have a few hundred bytes and nest ten deep. Past these limits an expression is not read.
const MAX_BYTES: usize = 16 * 1024;
const MAX_NESTING: usize = 40;
/// The tree of `a || b || ...` is as deep as the chain is long.
const MAX_OPERATORS: usize = 400;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Operator {
    Or,
    And,
    Equal,
    Unequal,
    /// `>` or `>=`.
    Greater,
    /// `<` or `<=`.
    Less,
    Plus,
    Minus,
    Times,
    Divide,
    /// `a ?: b`.
    OrElse,
}

#[derive(Debug, PartialEq)]
pub(super) struct Expression<'t> {
    /// Its own text, within the whole expression's.
    pub text: &'t str,
    pub kind: Kind<'t>,
}

#[derive(Debug, PartialEq)]
pub(super) enum Kind<'t> {
    Number(f64),
    /// An attribute without its `MY.` or `TARGET.`, or a word such as `true`.
    Name(&'t str),
    String,
    Not(Box<Expression<'t>>),
    Binary(Box<Expression<'t>>, Operator, Box<Expression<'t>>),
    /// `a ? b : c` is a call of `ifThenElse`, and a list is a call with no name.
    Call(&'t str, Vec<Expression<'t>>),
}

pub(super) const IF_THEN_ELSE: &str = "ifThenElse";

impl<'t> Expression<'t> {
    pub fn parse(text: &'t str) -> Option<Self> {
        let operators = text.matches(['|', '&', '=', '<', '>', '+', '-', '*', '/', '%', '?']).count();
        if text.len() > MAX_BYTES || operators > MAX_OPERATORS {
            return None;
        }
        let (rest, expression) = conditional(text, 0).ok()?;
        rest.trim().is_empty().then_some(expression)
    }

    /// Its value, if it has only numbers in it.
    pub fn constant(&self) -> Option<f64> {
        match &self.kind {
            Kind::Number(number) => Some(*number),
            Kind::Binary(left, operator, right) => {
                let (left, right) = (left.constant()?, right.constant()?);
                match operator {
                    Operator::Plus => Some(left + right),
                    Operator::Minus => Some(left - right),
                    Operator::Times => Some(left * right),
                    Operator::Divide if right != 0.0 => Some(left / right),
                    _ => None,
                }
            }
            _ => None,
        }
    }

    pub fn is_named(&self, name: &str) -> bool {
        matches!(self.kind, Kind::Name(own) if own.eq_ignore_ascii_case(name))
    }
}

fn spanning<'t>(start: &'t str, rest: &'t str, kind: Kind<'t>) -> Parsed<'t, Expression<'t>> {
    Ok((rest, Expression { text: start[..start.len() - rest.len()].trim(), kind }))
}

fn symbol<'t>(symbol: char) -> impl Parser<&'t str, Output = char, Error = ()> {
    preceded(multispace0, char(symbol))
}

fn conditional(text: &str, depth: usize) -> Parsed<'_, Expression<'_>> {
    let (rest, condition) = binary(text, 0, depth)?;
    let branch = |text| conditional(text, depth + 1);
    match opt((preceded(symbol('?'), branch), preceded(symbol(':'), branch))).parse(rest)? {
        (rest, Some((then, otherwise))) => {
            spanning(text, rest, Kind::Call(IF_THEN_ELSE, vec![condition, then, otherwise]))
        }
        (rest, None) => Ok((rest, condition)),
    }
}

/// An operator, and how tightly it binds.
fn operator(text: &str) -> Parsed<'_, (Operator, u8)> {
    let keyword = |word| terminated(tag_no_case(word), not(satisfy(is_in_name)));
    let operators = alt((
        value((Operator::Or, 1), tag("||")),
        value((Operator::And, 2), tag("&&")),
        value((Operator::Unequal, 3), alt((tag("!="), tag("=!="), keyword("isnt")))),
        value((Operator::Equal, 3), alt((tag("=="), tag("=?="), keyword("is")))),
        value((Operator::Greater, 4), alt((tag(">="), tag(">")))),
        value((Operator::Less, 4), alt((tag("<="), tag("<")))),
        value((Operator::Plus, 5), tag("+")),
        value((Operator::Minus, 5), tag("-")),
        value((Operator::Times, 6), tag("*")),
        value((Operator::Divide, 6), alt((tag("/"), tag("%")))),
        value((Operator::OrElse, 7), tag("?:")),
    ));
    preceded(multispace0, operators).parse(text)
}

/// Operands joined by operators that bind more tightly than `floor`.
fn binary(text: &str, floor: u8, depth: usize) -> Parsed<'_, Expression<'_>> {
    let (mut rest, mut left) = operand(text, depth)?;
    while let Ok((after, (operator, strength))) = operator(rest)
        && strength > floor
    {
        let (after, right) = binary(after, strength, depth)?;
        (rest, left) = spanning(text, after, Kind::Binary(left.into(), operator, right.into()))?;
    }
    Ok((rest, left))
}

fn is_in_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '.'
}

fn operand(text: &str, depth: usize) -> Parsed<'_, Expression<'_>> {
    if depth > MAX_NESTING {
        return Err(nom::Err::Failure(()));
    }
    let text = text.trim_start();
    let inner = |text| conditional(text, depth + 1);
    let list = |open, close| delimited(symbol(open), separated_list0(symbol(','), inner), symbol(close));
    let (rest, kind) = match text.chars().next() {
        Some('(') => delimited(char('('), inner, symbol(')')).map(|inside| inside.kind).parse(text)?,
        Some('{') => list('{', '}').map(|items| Kind::Call("", items)).parse(text)?,
        Some('!') => operand(&text[1..], depth + 1).map(|(rest, inside)| (rest, Kind::Not(inside.into())))?,
        Some('"') => {
            let content = many0_count(alt((is_not("\"\\"), recognize((char('\\'), take(1_usize))))));
            delimited(char('"'), content, char('"')).map(|_| Kind::String).parse(text)?
        }
        Some('0'..='9' | '.' | '-') => {
            recognize_float.map_opt(|digits: &str| digits.parse().ok()).map(Kind::Number).parse(text)?
        }
        _ => match (take_while1(is_in_name), opt(list('(', ')'))).parse(text)? {
            (rest, (name, Some(arguments))) => (rest, Kind::Call(name, arguments)),
            (rest, (name, None)) => (rest, Kind::Name(name.rsplit('.').next().unwrap_or(name))),
        },
    };
    spanning(text, rest, kind)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn operators_bind_as_in_classads() {
        let constant = |text| Expression::parse(text).unwrap().constant();
        assert_eq!([constant("1 + 2 * 3"), constant("(1+2)*3"), constant("8 - 2 - 1")], [7.0, 9.0, 5.0].map(Some));
        let parsed = Expression::parse(r#"MY.a isnt "x\"" || member(b, {1, 2}) && !c"#).unwrap();
        let Kind::Binary(left, Operator::Or, right) = parsed.kind else { panic!("{parsed:?}") };
        assert_eq!([left.text, right.text], [r#"MY.a isnt "x\"""#, "member(b, {1, 2}) && !c"]);
    }

    #[test]
    fn an_expression_past_the_limits_or_cut_short_is_not_read() {
        let deep = format!("{}1{}", "(".repeat(5000), ")".repeat(5000));
        for text in [&deep, &"!".repeat(5000), &"a || ".repeat(3000), &"f(".repeat(39), "a > (1"] {
            assert_eq!(Expression::parse(text), None);
        }
    }
}
