//! Rules for sites' own words. The built-in ones and a site's have one format, which docs/site-rules.md describes.

use std::path::PathBuf;
use std::sync::{LazyLock, OnceLock};

use regex::bytes::{Regex, RegexBuilder};
use serde::Deserialize;

use super::figures::Sizes;
use super::policy::Topic;
use crate::diagnose::registry::RuleId;
use crate::job::HoldCode;

#[derive(Clone, Debug, Deserialize)]
#[serde(untagged, expecting = "a regular expression in quotes, or a list of them")]
enum Alternatives {
    One(String),
    Any(Vec<String>),
}

/// A regular expression that matches whole words in any letter case. It is compiled when it is first needed.
#[derive(Clone, Debug, Deserialize)]
#[serde(transparent)]
struct Pattern {
    alternatives: Alternatives,
    #[serde(skip)]
    compiled: OnceLock<Result<Regex, regex::Error>>,
}

impl Pattern {
    fn alternatives(&self) -> &[String] {
        match &self.alternatives {
            Alternatives::One(one) => std::slice::from_ref(one),
            Alternatives::Any(any) => any,
        }
    }

    fn compiled(&self) -> &Result<Regex, regex::Error> {
        let whole_words = || format!(r"\b{{start-half}}(?:{})\b{{end-half}}", self.alternatives().join("|"));
        self.compiled.get_or_init(|| compile(&whole_words()))
    }

    fn is_match(&self, text: &str) -> bool {
        self.compiled().as_ref().is_ok_and(|regex| regex.is_match(text.as_bytes()))
    }

    fn check(&self) -> Result<(), String> {
        for alternative in self.alternatives() {
            if let Err(error) = compile(alternative) {
                let message = error.to_string();
                let cause = message.lines().last().unwrap_or_default().trim_start_matches("error: ");
                return Err(format!("`{alternative}` is not a regular expression: {cause}"));
            }
        }
        match self.compiled() {
            Err(error) => Err(error.to_string()),
            Ok(regex) if regex.is_match(b"") => Err("a pattern matches every text; give some words".into()),
            Ok(_) => Ok(()),
        }
    }
}

/// Without Unicode classes a pattern compiles some ten times as fast.
fn compile(pattern: &str) -> Result<Regex, regex::Error> {
    RegexBuilder::new(pattern).unicode(false).case_insensitive(true).build()
}

/// What a rule says to do with the held jobs, in place of its cause's usual steps.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Then {
    Release,
    Resubmit,
    /// Leave them on hold.
    Wait,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct HoldRule {
    pattern: Option<Pattern>,
    also: Option<Pattern>,
    unless: Option<Pattern>,
    #[serde(default)]
    codes: Vec<HoldCode>,
    #[serde(default)]
    subcodes: Vec<i32>,
    pub cause: RuleId,
    pub topic: Option<Topic>,
    /// False for a rule that goes by loose words.
    #[serde(default = "yes")]
    pub certain: bool,
    pub summary: Option<String>,
    pub advice: Option<String>,
    pub command: Option<String>,
    pub then: Option<Then>,
    pub help: Option<String>,
    example: Option<String>,
    /// Only a site's own rule has one.
    #[serde(skip)]
    pub origin: Option<RuleOrigin>,
}

#[derive(Clone, Debug)]
pub(crate) struct RuleOrigin {
    pub file: PathBuf,
    pub line: usize,
}

fn yes() -> bool {
    true
}

impl HoldRule {
    /// Pasted text often has no codes, so a rule with a pattern asks only that they don't differ.
    pub fn fits(&self, text: &str, code: Option<HoldCode>, subcode: Option<i32>) -> bool {
        let unknown_will_do = self.pattern.is_some();
        (self.codes.is_empty() || code.map_or(unknown_will_do, |code| self.codes.contains(&code)))
            && (self.subcodes.is_empty() || subcode.map_or(unknown_will_do, |subcode| self.subcodes.contains(&subcode)))
            && self.pattern.as_ref().is_none_or(|pattern| pattern.is_match(text))
            && self.also.as_ref().is_none_or(|pattern| pattern.is_match(text))
            && !self.unless.as_ref().is_some_and(|pattern| pattern.is_match(text))
    }

    /// The figures in the pattern's groups `limit_mb` and `used_mb`, if it has one of them.
    pub fn sizes(&self, text: &str) -> Option<Sizes> {
        let found = self.pattern.as_ref()?.compiled().as_ref().ok()?.captures(text.as_bytes())?;
        let figure = |name| str::from_utf8(found.name(name)?.as_bytes()).ok()?.replace(',', "").parse::<u32>().ok();
        let sizes = Sizes { limit: figure("limit_mb").map(f64::from), used: figure("used_mb").map(f64::from) };
        Some(sizes).filter(|&sizes| sizes != Sizes::default())
    }

    /// What is wrong with the rule, if anything.
    pub fn check(&self) -> Result<(), String> {
        if self.pattern.is_none() && self.codes.is_empty() {
            return Err("a rule needs `pattern` or `codes`".into());
        }
        for pattern in [&self.pattern, &self.also, &self.unless].into_iter().flatten() {
            pattern.check()?;
        }
        if [&self.summary, &self.advice, &self.command].into_iter().flatten().any(|text| text.trim().is_empty()) {
            return Err("`summary`, `advice` and `command` can be left out, but can't be empty".into());
        }
        if self.advice.is_none() && (self.command.is_some() || self.then.is_some()) {
            return Err("a rule with `command` or `then` needs `advice`, to say why".into());
        }
        if self.topic.is_some_and(|topic| topic.cause() != self.cause) {
            return Err(format!("this `topic` does not belong to the cause {}", self.cause.name()));
        }
        match &self.example {
            Some(example) if !self.fits(example, self.codes.first().copied(), self.subcodes.first().copied()) => {
                Err("the rule does not match its own `example`".into())
            }
            _ => Ok(()),
        }
    }
}

/// The built-in rules, by whose words they read.
#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct BuiltIn {
    pub request: Vec<HoldRule>,
    pub plugin: Vec<HoldRule>,
    pub container: Vec<HoldRule>,
    pub transfer: Vec<HoldRule>,
    pub holds: Vec<HoldRule>,
    pub submit: Vec<HoldRule>,
}

/// A test proves that the file loads.
pub(super) static BUILT_IN: LazyLock<BuiltIn> =
    LazyLock::new(|| toml::from_str(include_str!("rules.toml")).unwrap_or_default());

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnose::classify::shape;

    #[test]
    fn each_built_in_rule_is_valid_and_is_the_first_to_match_its_example() {
        let all: BuiltIn = toml::from_str(include_str!("rules.toml")).unwrap();
        for rules in [all.request, all.plugin, all.container, all.transfer, all.holds, all.submit] {
            for (index, rule) in rules.iter().enumerate() {
                let mut words = String::new();
                shape::of_words(rule.example.as_ref().unwrap(), &mut words);
                assert_eq!(HoldRule { example: None, ..rule.clone() }.check(), Ok(()), "{words}");
                let first = rules.iter().position(|other| other.fits(&words, rule.codes.first().copied(), None));
                assert_eq!(first, Some(index), "{words}");
            }
        }
    }
}
