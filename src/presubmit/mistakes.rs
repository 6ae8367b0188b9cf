//! The mistakes that were found. Jobs that have the same mistake in the same line share one.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::diagnose::shell::Command;
use crate::diagnose::step::Step;
use crate::diagnose::wording::{list, number};
use crate::diagnose::{Diagnosis, Finding, RuleId, Severity, Snippet};
use crate::model::Model;
use crate::submit::{NEXT_CLUSTER, Place, UNKNOWN};

const MAX_MISTAKES: usize = 200;
const MOST_EXAMPLES: usize = 5;
/// With a rule's id after it, this comment turns that rule's warnings off.
const ALLOW: &str = "htlog: allow";

pub(super) struct Mistake {
    diagnosis: Diagnosis,
    place: Place,
    /// The part of the line that is wrong.
    word: Option<String>,
    corrected: Option<String>,
    /// The files that it is about, where they differ by job.
    files: FxHashSet<String>,
    examples: Vec<String>,
}

impl Mistake {
    pub fn new(rule: RuleId, place: &Place, summary: impl Into<String>) -> Self {
        Self::of(rule.rule().diagnosis(summary), place)
    }

    pub fn of(diagnosis: Diagnosis, place: &Place) -> Self {
        let (word, corrected, files, examples) = Default::default();
        Self { diagnosis, place: place.clone(), word, corrected, files, examples }
    }

    pub fn saying(mut self, summary: String) -> Self {
        self.diagnosis.summary = summary;
        self
    }

    pub fn at(self, word: &str) -> Self {
        Self { word: Some(word.into()), ..self }
    }

    /// Marks `word`, and puts `new` in its place. The word may have come from a macro, and then nothing is marked.
    pub fn replacing(self, word: &str, new: &str) -> Self {
        let text = &self.place.text;
        let corrected = find(text, word).map(|at| [&text[..at], new, &text[at + word.len()..]].concat());
        Self { corrected, ..self.at(word) }
    }

    pub fn corrected(self, line: impl Into<String>) -> Self {
        Self { corrected: Some(line.into()), ..self }
    }

    /// The same for a line that sets a command. A value from an item or from outside has only the `queue` line.
    pub fn set_to(self, line: String) -> Self {
        let is_queue = self.place.text.get(..5).is_none_or(|start| start.eq_ignore_ascii_case("queue"));
        if is_queue { self } else { self.corrected(line) }
    }

    pub fn fix(self, text: impl Into<String>) -> Self {
        Self { diagnosis: self.diagnosis.manual(text), ..self }
    }

    pub fn run(self, text: &str, command: Command) -> Self {
        Self { diagnosis: self.diagnosis.step(Step::run(text, command)), ..self }
    }

    pub fn error_if(self, is_error: bool) -> Self {
        Self { diagnosis: self.diagnosis.rated(if is_error { Severity::Error } else { Severity::Warning }), ..self }
    }

    pub fn uncertain(self) -> Self {
        Self { diagnosis: self.diagnosis.uncertain(), ..self }
    }

    fn into_finding(self) -> Finding {
        let Self { mut diagnosis, place, word, corrected, files, examples } = self;
        if files.len() > 1 {
            let more = if files.len() > examples.len() { ", ..." } else { "" };
            let (all, some) = (number(files.len() as u64), list(&examples, MOST_EXAMPLES));
            diagnosis.evidence.push(format!("the same is true of {all} files in all: {some}{more}"));
        }
        let mut finding = diagnosis.into_finding(&Model::default());
        let fixes = finding.fixes.iter_mut().map(|fix| &mut fix.text);
        for text in [&mut finding.summary].into_iter().chain(&mut finding.evidence).chain(fixes) {
            *text = shown(text);
        }
        with_place(finding, &place, word.as_deref(), corrected)
    }
}

/// The last place of `word`, since a value may repeat its command's name.
fn find(line: &str, word: &str) -> Option<usize> {
    let is_the_name = line.split([' ', '\t', '=']).next() == Some(word);
    if is_the_name { Some(0) } else { line.rfind(word) }.filter(|_| !word.is_empty())
}

/// An expanded value, for a person.
pub(super) fn shown(text: &str) -> String {
    text.replace(&NEXT_CLUSTER.to_string(), "$(Cluster)").replace(UNKNOWN, "?")
}

/// With no `word`, the line's value is marked.
pub(super) fn with_place(
    mut finding: Finding,
    place: &Place,
    word: Option<&str>,
    corrected: Option<String>,
) -> Finding {
    finding.facts.insert("file".into(), (*place.file).into());
    if place.line == 0 {
        finding.evidence.insert(0, format!("in {place}"));
        return finding;
    }
    let text = &*place.text;
    let value = text.split_once('=').map_or(text, |(_, value)| value.trim_start());
    let span = word.and_then(|word| find(text, word).map(|at| at..at + word.len()));
    let span = span.unwrap_or(text.len() - value.len()..text.len());
    finding.evidence.insert(0, format!("{place}: {text}"));
    finding.facts.insert("line".into(), place.line.into());
    finding.facts.insert("column".into(), (text[..span.start].chars().count() + 1).into());
    finding.facts.extend(corrected.iter().map(|line| ("corrected".into(), line.as_str().into())));
    let (file, text) = (place.file.to_string(), text.into());
    finding.snippet = Some(Box::new(Snippet { file, line: place.line, text, span, corrected }));
    finding
}

#[derive(Default)]
pub(super) struct Mistakes {
    all: Vec<Mistake>,
    /// A line has one mistake of a rule, and is by its place in `all`.
    by_line: FxHashMap<(RuleId, Place), usize>,
    /// The lines whose text is wrong. What follows from that is not reported too.
    miswritten: FxHashSet<Place>,
    allowed: FxHashSet<String>,
    /// What could not be checked.
    pub unchecked: Vec<String>,
}

impl Mistakes {
    pub fn add(&mut self, mistake: Mistake) {
        let (rule, place) = (mistake.diagnosis.rule, mistake.place.clone());
        if !self.is_full() && !self.miswritten.contains(&place) {
            self.by_line.entry((rule, place)).or_insert_with(|| {
                self.all.push(mistake);
                self.all.len() - 1
            });
        }
    }

    pub fn is_full(&self) -> bool {
        self.all.len() >= MAX_MISTAKES
    }

    /// Adds a mistake in the text of a line. If it is an error, it is the line's last.
    pub fn add_miswritten(&mut self, mistake: Mistake) {
        let place = (mistake.diagnosis.severity == Severity::Error).then(|| mistake.place.clone());
        self.add(mistake);
        self.miswritten.extend(place);
    }

    /// Adds a mistake that is about a file. Only the line's first one is made, and the others are counted.
    pub fn add_file(&mut self, rule: RuleId, place: &Place, file: String, make: impl FnOnce(Mistake, &str) -> Mistake) {
        let key = (rule, place.clone());
        if !self.by_line.contains_key(&key) {
            self.add(make(Mistake::new(rule, place, ""), &file));
        }
        if let Some(mistake) = self.by_line.get(&key).map(|&index| &mut self.all[index])
            && mistake.files.insert(file.clone())
            && mistake.examples.len() < MOST_EXAMPLES
        {
            mistake.examples.push(file);
        }
    }

    pub fn cannot_check(&mut self, what: String) {
        if self.unchecked.len() < MOST_EXAMPLES && !self.unchecked.contains(&what) {
            self.unchecked.push(what);
        }
    }

    /// Takes the comments of a file that turn warnings off.
    pub fn read_comments(&mut self, text: &str) {
        let comments = text.lines().filter_map(|line| line.trim_start().strip_prefix('#'));
        for comment in comments.map(|comment| comment.trim().to_ascii_lowercase()) {
            let ids = comment.strip_prefix(ALLOW).unwrap_or_default().split([' ', ',']);
            self.allowed.extend(ids.map(String::from));
        }
    }

    /// With `others`, the worst first.
    pub fn into_findings(self, others: Vec<Finding>) -> Vec<Finding> {
        let mut findings: Vec<Finding> = self.all.into_iter().map(Mistake::into_finding).chain(others).collect();
        findings.retain(|finding| finding.severity == Severity::Error || !self.allowed.contains(finding.id));
        findings.sort_by_key(|finding| finding.severity);
        findings
    }
}
