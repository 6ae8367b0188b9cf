//! The parser of ClassAd expressions. It gives a tree, and evaluates nothing but arithmetic.

/// Brackets, branches and unary operators may nest this deep. Real policies nest ten deep.
pub(super) const MAX_NESTING: usize = 32;
/// The tree of `a || b || ...` is as high as the chain is long, and its users recurse.
const MAX_HEIGHT: usize = 400;

pub(crate) const IF_THEN_ELSE: &str = "ifThenElse";

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Operator {
    Or,
    And,
    Bitwise,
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
    Remainder,
    /// `a ?: b`.
    OrElse,
}

/// Each with its precedence. A symbol comes before any shorter one that it starts with.
const OPERATORS: [(&str, Operator, u8); 24] = [
    ("||", Operator::Or, 1),
    ("&&", Operator::And, 2),
    ("|", Operator::Bitwise, 3),
    ("^", Operator::Bitwise, 4),
    ("&", Operator::Bitwise, 5),
    ("==", Operator::Equal, 6),
    ("=?=", Operator::Equal, 6),
    ("!=", Operator::Unequal, 6),
    ("=!=", Operator::Unequal, 6),
    ("isnt", Operator::Unequal, 6),
    ("is", Operator::Equal, 6),
    (">>>", Operator::Bitwise, 8),
    (">>", Operator::Bitwise, 8),
    ("<<", Operator::Bitwise, 8),
    (">=", Operator::Greater, 7),
    (">", Operator::Greater, 7),
    ("<=", Operator::Less, 7),
    ("<", Operator::Less, 7),
    ("+", Operator::Plus, 9),
    ("-", Operator::Minus, 9),
    ("*", Operator::Times, 10),
    ("/", Operator::Divide, 10),
    ("%", Operator::Remainder, 10),
    ("?:", Operator::OrElse, 11),
];

#[derive(Debug, PartialEq)]
pub(crate) struct Expression<'t> {
    /// A slice of the text that was parsed.
    pub text: &'t str,
    /// The same without any parentheses around it.
    pub bare_text: &'t str,
    pub kind: Kind<'t>,
    height: usize,
}

#[derive(Debug, PartialEq)]
pub(crate) enum Kind<'t> {
    Number(Number),
    String,
    /// An attribute without its `MY.` or `TARGET.`, or a word such as `true`.
    Name(&'t str),
    Unary(char, Box<Expression<'t>>),
    Binary(Box<Expression<'t>>, Operator, Box<Expression<'t>>),
    /// `a ? b : c` is a call of `ifThenElse`.
    Call(&'t str, Vec<Expression<'t>>),
    List(Vec<Expression<'t>>),
    Ad(Vec<(&'t str, Expression<'t>)>),
    /// What nothing here looks into: `a[0]`, `f(x).y`, `'a b'`, or a number such as `0x10`.
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Number {
    Whole(i64),
    Real(f64),
}

impl<'t> Expression<'t> {
    /// `None` if `text` is not one whole expression, or is past the limits.
    pub fn parse(text: &'t str) -> Option<Self> {
        let mut parser = Parser { rest: text };
        let expression = parser.conditional(0)?;
        parser.skip_space().is_empty().then_some(expression)
    }

    /// Its value, if it is arithmetic on numbers alone.
    pub fn evaluate(&self) -> Option<Number> {
        match &self.kind {
            Kind::Number(number) => Some(*number),
            Kind::Unary('-', inside) => Number::Whole(0).apply(Operator::Minus, inside.evaluate()?),
            Kind::Unary('+', inside) => inside.evaluate(),
            Kind::Binary(left, operator, right) => left.evaluate()?.apply(*operator, right.evaluate()?),
            _ => None,
        }
    }

    /// The same as a real number.
    pub fn constant(&self) -> Option<f64> {
        self.evaluate().map(Number::real)
    }

    pub fn is_named(&self, name: &str) -> bool {
        matches!(self.kind, Kind::Name(own) if own.eq_ignore_ascii_case(name))
    }
}

impl<'t> Kind<'t> {
    /// Its operands, arguments or items, in the order of the text.
    pub fn children(&self) -> Vec<&Expression<'t>> {
        match self {
            Self::Number(_) | Self::String | Self::Name(_) | Self::Other => Vec::new(),
            Self::Unary(_, inside) => vec![inside],
            Self::Binary(left, _, right) => vec![left, right],
            Self::Call(_, items) | Self::List(items) => items.iter().collect(),
            Self::Ad(attributes) => attributes.iter().map(|(_, value)| value).collect(),
        }
    }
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

    /// `None` after an overflow or a division by zero.
    fn apply(self, operator: Operator, right: Self) -> Option<Self> {
        if let (Self::Whole(left), Self::Whole(right)) = (self, right) {
            let result = match operator {
                Operator::Plus => left.checked_add(right),
                Operator::Minus => left.checked_sub(right),
                Operator::Times => left.checked_mul(right),
                Operator::Divide => left.checked_div(right),
                Operator::Remainder => left.checked_rem(right),
                _ => None,
            };
            return result.map(Self::Whole);
        }
        let result = match operator {
            Operator::Plus => self.real() + right.real(),
            Operator::Minus => self.real() - right.real(),
            Operator::Times => self.real() * right.real(),
            Operator::Divide => self.real() / right.real(),
            _ => return None,
        };
        result.is_finite().then_some(Self::Real(result))
    }
}

fn is_in_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '.'
}

/// Recursive descent. `depth` counts the levels of nesting so far.
struct Parser<'t> {
    rest: &'t str,
}

impl<'t> Parser<'t> {
    fn skip_space(&mut self) -> &'t str {
        self.rest = self.rest.trim_start();
        self.rest
    }

    fn take(&mut self, bytes: usize) -> &'t str {
        let (taken, rest) = self.rest.split_at(bytes);
        self.rest = rest;
        taken
    }

    fn symbol(&mut self, symbol: char) -> Option<()> {
        self.rest = self.rest.trim_start().strip_prefix(symbol)?;
        Some(())
    }

    fn word(&mut self) -> Option<&'t str> {
        let length = self.skip_space().find(|c| !is_in_word(c)).unwrap_or(self.rest.len());
        (length > 0).then(|| self.take(length))
    }

    /// The node for all that was parsed since `start`.
    fn node(&self, start: &'t str, kind: Kind<'t>) -> Option<Expression<'t>> {
        let text = &start[..start.len() - self.rest.len()];
        let height = kind.children().iter().map(|child| child.height + 1).max().unwrap_or(0);
        (height <= MAX_HEIGHT).then_some(Expression { text, bare_text: text, kind, height })
    }

    fn conditional(&mut self, depth: usize) -> Option<Expression<'t>> {
        let start = self.skip_space();
        let condition = self.binary(0, depth)?;
        if self.symbol('?').is_none() {
            return Some(condition);
        }
        let then = self.conditional(depth + 1)?;
        self.symbol(':')?;
        let otherwise = self.conditional(depth + 1)?;
        self.node(start, Kind::Call(IF_THEN_ELSE, vec![condition, then, otherwise]))
    }

    /// Operands joined by operators whose precedence is above `floor`.
    fn binary(&mut self, floor: u8, depth: usize) -> Option<Expression<'t>> {
        let start = self.skip_space();
        let mut left = self.operand(depth)?;
        while let Some((operator, precedence)) = self.operator(floor) {
            let right = self.binary(precedence, depth)?;
            left = self.node(start, Kind::Binary(left.into(), operator, right.into()))?;
        }
        Some(left)
    }

    fn operator(&mut self, floor: u8) -> Option<(Operator, u8)> {
        let text = self.rest.trim_start();
        let (symbol, operator, precedence) = *OPERATORS
            .iter()
            .find(|(symbol, ..)| text.get(..symbol.len()).is_some_and(|start| start.eq_ignore_ascii_case(symbol)))?;
        let rest = &text[symbol.len()..];
        let is_start_of_name = symbol.starts_with(is_in_word) && rest.starts_with(is_in_word);
        if precedence <= floor || is_start_of_name {
            return None;
        }
        self.rest = rest;
        Some((operator, precedence))
    }

    /// A primary expression, with any subscripts and selections after it.
    fn operand(&mut self, depth: usize) -> Option<Expression<'t>> {
        let start = self.skip_space();
        let mut operand = self.primary(depth)?;
        loop {
            if self.symbol('[').is_some() {
                self.conditional(depth + 1)?;
                self.symbol(']')?;
            } else if self.symbol('.').is_some() {
                self.word()?;
            } else {
                return Some(operand);
            }
            operand = self.node(start, Kind::Other)?;
        }
    }

    fn primary(&mut self, depth: usize) -> Option<Expression<'t>> {
        if depth > MAX_NESTING {
            return None;
        }
        let start = self.rest;
        let first = start.chars().next()?;
        if is_in_word(first) {
            let kind = if first.is_ascii_digit() || first == '.' { self.number() } else { self.name_or_call(depth) };
            return self.node(start, kind?);
        }
        self.take(first.len_utf8());
        let item = |parser: &mut Self| parser.conditional(depth + 1);
        let kind = match first {
            '(' => {
                let inside = item(self)?;
                self.symbol(')')?;
                return Some(Expression { text: &start[..start.len() - self.rest.len()], ..inside });
            }
            '{' => Kind::List(self.items(',', '}', item)?),
            '[' => Kind::Ad(self.items(';', ']', |parser| {
                let name = parser.word()?;
                parser.symbol('=')?;
                Some((name, item(parser)?))
            })?),
            '!' | '-' | '+' | '~' => Kind::Unary(first, self.operand(depth + 1)?.into()),
            '"' => self.skip_quoted(b'"').map(|()| Kind::String)?,
            '\'' => self.skip_quoted(b'\'').map(|()| Kind::Other)?,
            _ => return None,
        };
        self.node(start, kind)
    }

    fn number(&mut self) -> Option<Kind<'t>> {
        let start = self.rest;
        if self.word()?.ends_with(['e', 'E']) && self.rest.starts_with(['+', '-']) {
            self.take(1);
            self.word()?;
        }
        let text = &start[..start.len() - self.rest.len()];
        let number = text.parse().map(Number::Whole).or_else(|_| text.parse().map(Number::Real));
        Some(number.map_or(Kind::Other, Kind::Number))
    }

    fn name_or_call(&mut self, depth: usize) -> Option<Kind<'t>> {
        let name = self.word()?;
        if self.symbol('(').is_none() {
            return name.rsplit('.').next().map(Kind::Name);
        }
        Some(Kind::Call(name, self.items(',', ')', |parser| parser.conditional(depth + 1))?))
    }

    /// The items up to and with `close`. The last may have a separator after it.
    fn items<T>(&mut self, separator: char, close: char, item: impl Fn(&mut Self) -> Option<T>) -> Option<Vec<T>> {
        let mut items = Vec::new();
        while self.symbol(close).is_none() {
            items.push(item(self)?);
            if self.symbol(separator).is_none() {
                self.symbol(close)?;
                break;
            }
        }
        Some(items)
    }

    /// Skips to after the closing `quote`.
    fn skip_quoted(&mut self, quote: u8) -> Option<()> {
        let bytes = self.rest.as_bytes();
        let mut at = 0;
        loop {
            at += memchr::memchr2(quote, b'\\', bytes.get(at..)?)?;
            if bytes[at] == quote {
                self.take(at + 1);
                return Some(());
            }
            at += 2;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn operators_bind_as_in_classads() {
        let parsed = Expression::parse(r#"MY.a isnt "x\"" || (member(b, {1, 2}) && !island)"#).unwrap();
        let Kind::Binary(left, Operator::Or, right) = parsed.kind else { panic!("{parsed:?}") };
        assert_eq!([left.text, right.bare_text], [r#"MY.a isnt "x\"""#, "member(b, {1, 2}) && !island"]);
    }

    #[test]
    fn arithmetic_on_whole_numbers_stays_whole() {
        use Number::{Real, Whole};
        let cases = [
            ("1 + 2 * 3", Some(Whole(7))),
            ("(1+2)*-3", Some(Whole(-9))),
            ("8 - 2 - 1", Some(Whole(5))),
            ("7 / 2 + 7 % 4", Some(Whole(6))),
            ("7 / 2.0 + 5E-1", Some(Real(4.0))),
            ("1 / 0", None),
            ("9223372036854775807 + 1", None),
            ("1 + x", None),
        ];
        for (text, value) in cases {
            assert_eq!(Expression::parse(text).unwrap().evaluate(), value, "{text}");
        }
    }

    #[test]
    fn an_expression_past_the_limits_or_cut_short_is_not_read() {
        let deep = format!("{}1{}", "(".repeat(5000), ")".repeat(5000));
        let long = format!("{}a", "a || ".repeat(3000));
        let branches = format!("{}a", "a ? b : ".repeat(3000));
        for text in [&deep, &long, &branches, &"!".repeat(5000), &"f(".repeat(30), "a > (1", "\"é\\", "1 é"] {
            assert_eq!(Expression::parse(text), None);
        }
    }
}
