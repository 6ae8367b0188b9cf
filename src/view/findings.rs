//! Findings as text.

use super::page::{Line, Page, Tone};
use crate::diagnose::wording::{count, excerpt, id_ranges};
use crate::diagnose::{Finding, Snippet};

const MOST_FINDINGS: usize = 8;
const MOST_HEADLINES: usize = 20;
const MOST_EVIDENCE: usize = 12;
const LONGEST_EVIDENCE: usize = 4000;
pub(super) const LONGEST_COMMAND: usize = 2000;
const INDENT: usize = 8;

/// A finding, and those that are only its effects.
struct Folded<'a> {
    finding: &'a Finding,
    effects: Vec<&'a Finding>,
}

/// An effect goes under the nearest finding before it that is its cause. With `is_whole` it is also shown in full.
fn fold(findings: &[Finding], is_whole: bool) -> Vec<Folded<'_>> {
    let mut folded: Vec<Folded<'_>> = Vec::new();
    for finding in findings {
        let cause = finding.caused_by.and_then(|id| folded.iter_mut().rfind(|cause| cause.finding.id == id));
        let is_shown = is_whole || cause.is_none();
        if let Some(cause) = cause {
            cause.effects.push(finding);
        }
        if is_shown {
            folded.push(Folded { finding, effects: Vec::new() });
        }
    }
    folded
}

impl Page {
    pub fn findings(&mut self, findings: &[Finding]) {
        let folded = fold(findings, self.is_whole);
        let (shown, rest) = folded.split_at(folded.len().min(self.limit(MOST_FINDINGS)));
        for Folded { finding, effects } in shown {
            self.finding(finding, effects);
        }
        self.gap();
        for Folded { finding, .. } in rest.iter().take(MOST_HEADLINES) {
            self.headline(finding);
        }
        if !rest.is_empty() {
            self.say(
                Tone::Faint,
                format!("{} cut short; --all shows each in full.", count(rest.len(), "more finding")),
            );
        }
        self.lines.pop_if(|line| line.width() == 0);
    }

    pub fn headline(&mut self, finding: &Finding) {
        self.headline_after("", finding);
    }

    pub fn headline_after(&mut self, prefix: &str, finding: &Finding) {
        let label = format!("{prefix}{}[{}]: ", finding.severity, finding.id);
        let start = Line::of(Tone::of_severity(finding.severity), label);
        self.wrap(start, 2, Tone::Strong, &finding.summary);
    }

    /// The line with a mark under what is wrong, and then the line as it should be.
    fn snippet(&mut self, Snippet { file, line, text, span, corrected }: &Snippet, tone: Tone) {
        const LONGEST: usize = 300;
        let plain = |text: &str| text.replace('\t', " ");
        let width = |text: &str| Line::of(Tone::Plain, plain(text)).width();
        let margin = |label: &str| Line::of(Tone::Faint, format!("{label:>5} | "));
        self.push(Line::of(Tone::Faint, "    --> ").and(Tone::Plain, format!("{file}:{line}")));
        self.push(margin(&line.to_string()).and(Tone::Plain, excerpt(&plain(text), LONGEST)));
        if span.start < LONGEST {
            let mark = "^".repeat(width(&text[span.clone()]).clamp(1, LONGEST - span.start));
            self.push(margin("").and(tone, " ".repeat(width(&text[..span.start])) + &mark));
        }
        if let Some(corrected) = corrected.as_ref().filter(|line| line.len() <= LONGEST) {
            self.push(margin("write").and(Tone::Command, plain(corrected)));
        }
    }

    fn finding(&mut self, finding: &Finding, effects: &[&Finding]) {
        self.gap();
        self.headline(finding);
        if !finding.jobs.is_empty() {
            self.field("  jobs", INDENT, id_ranges(&finding.jobs, self.limit(6)));
        }
        let most = self.limit(MOST_EVIDENCE);
        if let Some(snippet) = &finding.snippet {
            self.snippet(snippet, Tone::of_severity(finding.severity));
        }
        let quoted = usize::from(finding.snippet.is_some());
        for (index, evidence) in finding.evidence.iter().take(most).skip(quoted).enumerate() {
            self.field(if index == 0 { "  seen" } else { "" }, INDENT, excerpt(evidence, self.limit(LONGEST_EVIDENCE)));
        }
        if finding.evidence.len() > most {
            self.field("", INDENT, format!("and {} more", finding.evidence.len() - most));
        }
        for (index, effect) in effects.iter().take(most).enumerate() {
            self.field(if index == 0 { "  so" } else { "" }, INDENT, format!("{} [{}]", effect.summary, effect.id));
        }
        if effects.len() > most {
            self.field("", INDENT, format!("and {} more", effects.len() - most));
        }
        for (index, fix) in finding.fixes.iter().enumerate() {
            self.field(if index == 0 { "  fix" } else { "" }, INDENT, &fix.text);
            // A command stays on one line, so that it can be pasted.
            self.lines.extend(fix.command.iter().map(|command| {
                match command.len() > LONGEST_COMMAND && !self.is_whole {
                    true => Line::of(Tone::Faint, format!("{:INDENT$}  (the command is long: --all shows it)", "")),
                    false => Line::of(Tone::Plain, " ".repeat(INDENT + 2)).and(Tone::Command, command),
                }
            }));
        }
    }
}
