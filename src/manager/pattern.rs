//! The two kinds of pattern in the table of managers.

use std::path::Path;
use std::sync::OnceLock;

use regex::{Captures, Regex};
use serde::Deserialize;
use wildmatch::WildMatch;

/// `*` and `?` match. These are tried on every log and ad, so they must be cheap.
#[derive(Debug, Deserialize)]
#[serde(from = "String")]
pub(super) struct Wildcard {
    whole: WildMatch,
    /// The parts between its slashes, last first.
    parts: Vec<WildMatch>,
}

impl From<String> for Wildcard {
    fn from(text: String) -> Self {
        Self { whole: WildMatch::new(&text), parts: text.rsplit('/').map(WildMatch::new).collect() }
    }
}

impl Wildcard {
    pub fn matches(&self, text: &str) -> bool {
        self.whole.matches(text)
    }

    pub fn matches_end_of(&self, path: &Path) -> bool {
        let mut names = path.iter().rev();
        self.parts.iter().all(|part| names.next().is_some_and(|name| part.matches(&name.to_string_lossy())))
    }
}

/// A regular expression. It is compiled at its first use, since most commands meet no manager.
#[derive(Debug, Deserialize)]
#[serde(from = "String")]
pub(crate) struct Pattern {
    text: String,
    compiled: OnceLock<Result<Regex, regex::Error>>,
}

impl From<String> for Pattern {
    fn from(text: String) -> Self {
        Self { text, compiled: OnceLock::new() }
    }
}

impl Pattern {
    pub(super) fn regex(&self) -> Result<&Regex, &regex::Error> {
        self.compiled.get_or_init(|| Regex::new(&self.text)).as_ref()
    }

    pub(super) fn captures<'t>(&self, text: &'t str) -> Option<Captures<'t>> {
        self.regex().ok()?.captures(text)
    }
}
