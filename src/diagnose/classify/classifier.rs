//! The steps from a reason to its cause, in their order.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::policy::{self, Topic};
use super::reason::Reason;
use super::rules::{BUILT_IN, HoldRule};
use super::statement::{Policy, Statement};
use super::verdict::{Certainty, Verdict};
use super::{by_code, by_file, shape};
use crate::diagnose::registry::RuleId;
use crate::job::HoldCode;

/// Past this many wordings, a new one is classified each time that it is seen, and memory stops growing.
const MAX_REMEMBERED: usize = 4096;

/// Whose words a text is, and so which rules read it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Speaker {
    Person,
    Plugin,
    Container,
    Transfer,
    Site,
    Submit,
    /// Not words, but an expression. That of `on_exit_hold` is read in its own way.
    Expression {
        is_on_exit: bool,
    },
}

/// Gives each reason its cause. Thousands of holds differ only in names and figures, so it remembers each wording.
#[derive(Default)]
pub(crate) struct Classifier {
    remembered: FxHashMap<Speaker, FxHashMap<Box<str>, Option<Verdict<'static>>>>,
    shape: String,
}

impl Classifier {
    pub fn classify<'r>(&mut self, reason: &Reason<'_>, site_rules: &'r [HoldRule]) -> Verdict<'r> {
        if let Some(rule) = site_rules.iter().find(|rule| rule.fits(reason.text, reason.code, reason.subcode)) {
            return Verdict::of_rule(rule);
        }
        if let Some(cause) = by_code::settled(reason) {
            return Verdict::certain(cause);
        }
        match reason.statement {
            _ if reason.code == Some(HoldCode::USER_REQUEST) => self.of_request(reason),
            Statement::Request { .. } => self.of_request(reason),
            Statement::Settled(cause, _) => Verdict::certain(cause),
            Statement::File(failure) => by_file::verdict(reason, failure),
            Statement::Policy(policy) => self.of_policy(policy),
            Statement::Plugin(words) => {
                self.by_rules(Speaker::Plugin, words).unwrap_or(Verdict::certain(RuleId::UrlTransferFailed))
            }
            Statement::Container("") if reason.code == Some(HoldCode::INVALID_DOCKER_IMAGE) => {
                Verdict::likely(RuleId::ContainerImage)
            }
            Statement::Container(words) => {
                self.by_rules(Speaker::Container, words).unwrap_or(Verdict::likely(RuleId::ContainerRuntime))
            }
            Statement::Words(words) => self.of_words(reason, words),
        }
    }

    /// The cause of an error of `condor_submit`, if it is one that we know.
    pub fn classify_submit_error(&mut self, error: &str) -> Option<Verdict<'static>> {
        self.by_rules(Speaker::Submit, error)
    }

    /// A number that texts share if they differ only in names and figures.
    pub fn wording(&mut self, text: &str) -> u64 {
        shape::of_words(text, &mut self.shape);
        FxBuildHasher.hash_one(&self.shape)
    }

    fn of_request(&mut self, reason: &Reason<'_>) -> Verdict<'static> {
        let is_stock = reason.text.starts_with("via condor_");
        let by_rule = if is_stock { None } else { self.by_rules(Speaker::Person, reason.text) };
        by_rule.unwrap_or(Verdict::certain(RuleId::UserRequest))
    }

    fn of_words(&mut self, reason: &Reason<'_>, words: &str) -> Verdict<'static> {
        if reason.frame.is_transfer {
            let otherwise = match reason.is_cut() || reason.text.is_empty() {
                true => Verdict::UNKNOWN,
                false => Verdict::vague(RuleId::TransferNetwork),
            };
            return self.by_rules(Speaker::Transfer, words).unwrap_or(otherwise);
        }
        let by_words = self.by_rules(Speaker::Site, words);
        let is_storage =
            by_words.is_some_and(|verdict| matches!(verdict.cause, RuleId::NoSpace | RuleId::QuotaExceeded));
        let by_code = reason.code.and_then(by_code::before_words).filter(|_| !is_storage);
        by_code.or(by_words).unwrap_or_else(|| by_code::after_words(reason))
    }

    fn of_policy(&mut self, policy: Policy<'_>) -> Verdict<'static> {
        if policy.is_undefined {
            return Verdict::certain(RuleId::PolicyOther);
        }
        let is_on_exit = policy.name == "OnExitHold";
        shape::of_expression(policy.expression, &mut self.shape);
        let by_tests = self.once(Speaker::Expression { is_on_exit }, |shape| of_expression(shape, is_on_exit));
        // An expression that was cut short, or that has only a site's own attributes, still has words.
        let by_words =
            || Some(Verdict { certainty: Certainty::Likely, ..self.by_rules(Speaker::Site, policy.expression)? });
        by_tests.or_else(by_words).unwrap_or(Verdict::likely(RuleId::PolicyOther))
    }

    fn by_rules(&mut self, speaker: Speaker, words: &str) -> Option<Verdict<'static>> {
        if words.is_empty() {
            return None;
        }
        shape::of_words(words, &mut self.shape);
        self.once(speaker, |shape| {
            let rules = match speaker {
                Speaker::Person => &BUILT_IN.request,
                Speaker::Plugin => &BUILT_IN.plugin,
                Speaker::Container => &BUILT_IN.container,
                Speaker::Transfer => &BUILT_IN.transfer,
                Speaker::Submit => &BUILT_IN.submit,
                Speaker::Site | Speaker::Expression { .. } => &BUILT_IN.holds,
            };
            rules.iter().find(|rule| rule.fits(shape, None, None)).map(Verdict::of_rule)
        })
    }

    /// Runs `judge` on the present shape, unless its answer is remembered.
    fn once(
        &mut self,
        speaker: Speaker,
        judge: impl FnOnce(&str) -> Option<Verdict<'static>>,
    ) -> Option<Verdict<'static>> {
        let remembered = self.remembered.entry(speaker).or_default();
        if let Some(&verdict) = remembered.get(self.shape.as_str()) {
            return verdict;
        }
        let verdict = judge(&self.shape);
        if remembered.len() < MAX_REMEMBERED {
            remembered.insert(self.shape.as_str().into(), verdict);
        }
        verdict
    }
}

/// The text does not say which part of `a || b` was true, so a cause is certain only if every part gives it.
fn of_expression(expression: &str, is_on_exit: bool) -> Option<Verdict<'static>> {
    let tests = policy::tests(expression);
    let topics: Vec<Topic> = tests.iter().filter_map(|test| test.topic).collect();
    if is_on_exit && topics.iter().all(|topic| !matches!(topic, Topic::Memory | Topic::Disk | Topic::Starts)) {
        return Some(Verdict::certain(RuleId::JobExitPolicy));
    }
    let topic = topics.iter().find(|&&topic| topic != Topic::Waiting).or(topics.first()).copied()?;
    let agrees = |other: Topic| other.cause() == topic.cause();
    if tests.iter().all(|test| test.is_certain && test.topic.is_some_and(agrees)) {
        Some(Verdict { topic: Some(topic), ..Verdict::certain(topic.cause()) })
    } else if topics.iter().all(|&other| agrees(other) || other == Topic::Waiting) {
        Some(Verdict { topic: Some(topic), ..Verdict::likely(topic.cause()) })
    } else {
        Some(Verdict::likely(if is_on_exit { RuleId::JobExitPolicy } else { RuleId::PolicyOther }))
    }
}
