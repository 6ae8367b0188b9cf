//! A reason's cause, and how sure it is.

use super::policy::Topic;
use super::rules::HoldRule;
use crate::diagnose::registry::RuleId;

/// The surest sorts first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Certainty {
    /// From a code, one of HTCondor's sentences, an expression, or a rule for a known sentence.
    Certain,
    /// From loose words.
    Likely,
    /// Only the kind of failure is known. An earlier event may tell more.
    Vague,
    Unknown,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Verdict<'r> {
    pub cause: RuleId,
    pub certainty: Certainty,
    pub topic: Option<Topic>,
    /// The rule that gave it, if one did.
    pub rule: Option<&'r HoldRule>,
}

impl<'r> Verdict<'r> {
    pub const UNKNOWN: Self = Self::new(RuleId::Unknown, Certainty::Unknown);

    pub const fn new(cause: RuleId, certainty: Certainty) -> Self {
        Self { cause, certainty, topic: None, rule: None }
    }

    pub fn certain(cause: RuleId) -> Self {
        Self::new(cause, Certainty::Certain)
    }

    pub fn likely(cause: RuleId) -> Self {
        Self::new(cause, Certainty::Likely)
    }

    pub fn vague(cause: RuleId) -> Self {
        Self::new(cause, Certainty::Vague)
    }

    pub fn of_rule(rule: &'r HoldRule) -> Self {
        let certainty = match rule.cause {
            RuleId::Unknown => Certainty::Unknown,
            _ if rule.certain => Certainty::Certain,
            _ => Certainty::Likely,
        };
        Self { cause: rule.cause, certainty, topic: rule.topic, rule: Some(rule) }
    }

    pub fn is_certain(&self) -> bool {
        self.certainty == Certainty::Certain
    }
}
