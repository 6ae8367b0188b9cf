//! The sums that `$INT()` and a `queue` count hold. Any other ClassAd expression is unknown.

use nom::branch::alt;
use nom::character::complete::{char, one_of, space0};
use nom::combinator::{all_consuming, map_opt};
use nom::multi::fold_many0;
use nom::number::complete::recognize_float;
use nom::sequence::delimited;
use nom::{IResult, Parser};

/// This bounds how deep the parser calls itself.
const MAX_BYTES: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Number {
    Whole(i64),
    Real(f64),
}

impl Number {
    pub fn whole(self) -> i64 {
        match self {
            Self::Whole(number) => number,
            Self::Real(number) => number as i64,
        }
    }

    pub fn real(self) -> f64 {
        match self {
            Self::Whole(number) => number as f64,
            Self::Real(number) => number,
        }
    }
}

pub(super) fn evaluate(text: &str) -> Option<Number> {
    if text.len() > MAX_BYTES {
        return None;
    }
    all_consuming(sum).parse(text).ok()?.1
}

/// The value is `None` after an overflow or a division by zero.
type Parsed<'t> = IResult<&'t str, Option<Number>>;

fn sum(text: &str) -> Parsed<'_> {
    let (text, first) = product(text)?;
    fold_many0((one_of("+-"), product), move || first, apply).parse(text)
}

fn product(text: &str) -> Parsed<'_> {
    let (text, first) = factor(text)?;
    fold_many0((one_of("*/%"), factor), move || first, apply).parse(text)
}

fn factor(text: &str) -> Parsed<'_> {
    let literal = |text: &str| text.parse().map(Number::Whole).or_else(|_| text.parse().map(Number::Real)).ok();
    let number = map_opt(recognize_float, literal).map(Some);
    delimited(space0, alt((number, delimited(char('('), sum, char(')')))), space0).parse(text)
}

fn apply(left: Option<Number>, (operator, right): (char, Option<Number>)) -> Option<Number> {
    if let (Number::Whole(left), Number::Whole(right)) = (left?, right?) {
        let result = match operator {
            '+' => left.checked_add(right),
            '-' => left.checked_sub(right),
            '*' => left.checked_mul(right),
            '/' => left.checked_div(right),
            _ => left.checked_rem(right),
        };
        return result.map(Number::Whole);
    }
    let (left, right) = (left?.real(), right?.real());
    let result = match operator {
        '+' => left + right,
        '-' => left - right,
        '*' => left * right,
        '/' => left / right,
        _ => return None,
    };
    result.is_finite().then_some(Number::Real(result))
}
