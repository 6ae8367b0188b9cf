//! The sums that `$INT()` and a `queue` count hold. Any other ClassAd expression is unknown.

use crate::event::expression::Expression;
pub(super) use crate::event::expression::Number;

pub(super) fn evaluate(text: &str) -> Option<Number> {
    Expression::parse(text)?.evaluate()
}
