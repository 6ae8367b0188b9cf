//! Reasons that are pasted without their jobs: one in all, or one a line, perhaps amid a mail's own words.

use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};

use super::{table, wrapping};
use crate::diagnose::causes::UNKNOWN;
use crate::diagnose::classify::{Certainty, Reason, Statement};
use crate::diagnose::context::Context;
use crate::diagnose::diagnosis::{Diagnosis, worst_first};
use crate::diagnose::finding::Severity;
use crate::diagnose::holds::finding::diagnose_groups;
use crate::diagnose::holds::group::Grouper;
use crate::diagnose::holds::stop::{ClassifiedStop, StopKind};
use crate::diagnose::registry::RuleId;
use crate::diagnose::shell::Command;
use crate::diagnose::step::Step;
use crate::diagnose::wording::quoted;
use crate::event::value::Ad;
use crate::job::{HoldCode, Notice, Origin};

fn words(pattern: &str) -> Option<Regex> {
    RegexBuilder::new(pattern).unicode(false).case_insensitive(true).build().ok()
}

/// A person's own words, or a mail's header.
static PROSE: LazyLock<Option<Regex>> = LazyLock::new(|| {
    words(r"(^|\s)(i|my|me|we|our|hi|hello|dear|thanks?|regards|cheers)\b|\?$|:$|^(from|to|cc|date|sent|subject):")
});

/// A sign that something went wrong. Without one, "memory" or "idle" is only a topic.
static TROUBLE: LazyLock<Option<Regex>> = LazyLock::new(|| {
    words(concat!(
        r"exceed|\bover|limit|\bmax|allowed|quota|\btoo\b|than|longer|above|beyond|out.of|enough|insufficient|\bused|",
        r"usage|request|held|\bhold|remov|evict|vacat|preempt|kill|abort|terminat|stop|stuck|violat|policy|periodic|",
        r"expir|reached|timeout|timed|fail|error|high|missed|missing|denied|\bno\b|\bnot\b|\bnon|full|exit|signal|",
        r"invalid|unable|cannot|checkpointed|crash|\boom|wast|unused|times|stale",
    ))
});

/// Words that show that a line of a mail is about a job that was stopped.
static STOPPED: LazyLock<Option<Regex>> = LazyLock::new(|| {
    words(r"\bheld\b|\bhold|remov|evict|vacat|preempt|kill|abort|terminat|exceed|violat|went over|gone over|too much")
});

/// A line that only lists settings, such as `resources: mem_mb=1000, disk=5 GB`, or asks for a size.
static SETTINGS: LazyLock<Option<Regex>> = LazyLock::new(|| {
    words(r"^\s*(\w+: *)?(\+?\w+ ?= ?[^,=]+(, *| +|$))+$|^\s*request(ing|ed)? \w+ ?[:=] ?[\d.]+ ?\w*\s*$")
});

/// How a program's own error starts: with an exception, a script's line, or the program's name.
static PROGRAM: LazyLock<Option<Regex>> =
    LazyLock::new(|| words(r"^([\w.]+(error|exception): |\S+: line \d+: |(?-i:[a-z./][\w./-]*): )"));

fn is_of_a_program(text: &str) -> bool {
    let names_a_stop = ["held", "Held", "hold", "Hold", "remov", "Remov"].iter().any(|word| text.contains(word));
    is_in(&PROGRAM, text.trim()) && !names_a_stop && !is_htcondors(&Reason::new(text, None, None))
}

pub(super) fn is_prose(line: &str) -> bool {
    is_in(&PROSE, line.trim())
}

fn is_in(pattern: &Option<Regex>, text: &str) -> bool {
    pattern.as_ref().is_some_and(|pattern| pattern.is_match(text.as_bytes()))
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Codes {
    pub code: Option<HoldCode>,
    pub subcode: Option<i32>,
}

impl Codes {
    /// `13`, `13/2`, or `Code 13 Subcode 2` as a log has it.
    pub(super) fn alone_in(text: &str) -> Option<Self> {
        let is_label =
            |word: &&str| ["", "hold", "code", "subcode"].iter().any(|label| word.eq_ignore_ascii_case(label));
        let mut numbers =
            text.trim().split([' ', '\t', '/', ':', ',']).filter(|word| !is_label(word)).map(str::parse::<i32>);
        let code = HoldCode(numbers.next()?.ok()?);
        let subcode = numbers.next().transpose().ok()?;
        numbers.next().is_none().then_some(Self { code: Some(code), subcode })
    }

    fn with_text(self, text: &str) -> Notice {
        Notice { text: text.into(), code: self.code, subcode: self.subcode, at: Origin::Text }
    }
}

pub(super) fn of_codes(codes: Codes, context: Context<'_>) -> Vec<Diagnosis> {
    diagnoses(&[codes.with_text("")], context, |_| true)
}

pub(super) fn of_texts(texts: &[String], context: Context<'_>) -> Vec<Diagnosis> {
    let notices: Vec<Notice> = texts.iter().map(|text| Codes::default().with_text(text)).collect();
    diagnoses(&notices, context, |_| true)
}

/// Pieces of ads, which lack a job's id or state.
pub(super) fn of_ads(ads: &[Ad<'_>], context: Context<'_>) -> Vec<Diagnosis> {
    let notice = |ad: &Ad<'_>| {
        let small = |name| ad.integer(name).and_then(|number| i32::try_from(number).ok());
        let codes = Codes { code: small("HoldReasonCode").map(HoldCode), subcode: small("HoldReasonSubCode") };
        let text = ad.text("HoldReason").or(ad.text("RemoveReason"));
        (text.is_some() || codes.code.is_some()).then(|| codes.with_text(text.unwrap_or_default()))
    };
    diagnoses(&ads.iter().filter_map(notice).collect::<Vec<_>>(), context, |_| true)
}

/// There are no findings if the lines state no reason.
pub(super) fn of_lines(lines: &[&str], codes: Codes, context: Context<'_>) -> Vec<Diagnosis> {
    if codes.code.is_some() {
        return diagnoses(&[codes.with_text(&wrapping::join(lines))], context, |_| true);
    }
    let notices = notices(lines);
    let has_a_sentence =
        notices.iter().any(|notice| is_htcondors(&Reason::new(&notice.text, notice.code, notice.subcode)));
    let is_alone = notices.len() == 1 && !lines.iter().any(|line| table::is_around_a_table(line));
    let is_a_mail = notices.len() > 1 && lines.iter().any(|line| is_prose(line) && !line.trim_end().ends_with(':'));
    let is_a_reason = |classified: &ClassifiedStop<'_>| {
        let text = classified.reason.text;
        match classified.verdict.certainty {
            _ if is_htcondors(&classified.reason) => true,
            _ if is_in(&SETTINGS, text) && !is_in(&STOPPED, text) => false,
            Certainty::Certain => true,
            _ if is_a_mail && (is_prose(text) || is_plain_sentence(text)) && !is_in(&STOPPED, text) => false,
            Certainty::Likely | Certainty::Vague => is_in(&TROUBLE, text) && !(has_a_sentence && is_in(&PROSE, text)),
            Certainty::Unknown => {
                let is_a_line_of_a_list = text.split(' ').count() > 2 && is_in(&TROUBLE, text);
                (is_alone || is_a_line_of_a_list) && !is_in(&PROSE, text)
            }
        }
    };
    let mut diagnoses = with_one_unknown(diagnoses(&notices, context, is_a_reason), is_a_mail);
    let mut troubles = notices.iter().filter(|notice| is_in(&TROUBLE, &notice.text) && !is_prose(&notice.text));
    if troubles.all(|notice| notice.code.is_none() && is_of_a_program(&notice.text)) {
        // There is no held job to edit or release.
        for diagnosis in
            diagnoses.iter_mut().filter(|it| !it.certain && it.evidence.first().is_some_and(|it| is_of_a_program(it)))
        {
            diagnosis.remedy = None;
            diagnosis.steps =
                vec![Step::manual("This is a program's own error. Fix its cause, and submit the job again.")];
        }
    }
    diagnoses
}

/// A message mostly has a figure, a name or a label.
fn is_plain_sentence(text: &str) -> bool {
    text.chars().all(|c| c.is_alphabetic() || " ,.'!".contains(c))
}

/// A list may have several reasons that no rule knows. In a mail that has a known one, they are only its other lines.
fn with_one_unknown(diagnoses: Vec<Diagnosis>, is_a_mail: bool) -> Vec<Diagnosis> {
    let (unknown, mut known): (Vec<_>, Vec<_>) = diagnoses.into_iter().partition(|it| it.rule == RuleId::Unknown);
    let merged = unknown.into_iter().reduce(|first, next| first.seen(next.evidence));
    if !is_a_mail || known.is_empty() {
        known.extend(merged);
    }
    known
}

fn is_htcondors(reason: &Reason<'_>) -> bool {
    let is_framed = reason.frame.host.is_some() || reason.frame.is_transfer;
    reason.code.is_some() || is_framed || !matches!(reason.statement, Statement::Words(_))
}

fn notices(lines: &[&str]) -> Vec<Notice> {
    let mut notices: Vec<Notice> = Vec::new();
    let is_codes = |line: &str| line.trim_start().starts_with("Code ") && Codes::alone_in(line).is_some();
    for block in lines.split_inclusive(|line| is_codes(line)) {
        let is_text = |line: &str| {
            !is_codes(line) && !table::is_around_a_table(line) && !wrapping::is_prompt(line) && line.trim() != "..."
        };
        let kept: Vec<&str> = block.iter().map(|&line| if is_text(line) { line } else { "" }).collect();
        let before = notices.len();
        for line in wrapping::whole_lines(&kept) {
            let line = line.split_once("Hold reason:").map_or(line.as_str(), |(_, reason)| reason);
            let (code, subcode, text) = table::leading_codes(line);
            notices.push(Codes { code: code.map(HoldCode), subcode }.with_text(text));
        }
        // As in a log, the codes follow their reason.
        if let Some(codes) = block.last().filter(|line| is_codes(line)).and_then(|line| Codes::alone_in(line)) {
            let text = notices.drain(before..).next_back().map(|notice| notice.text).unwrap_or_default();
            notices.push(codes.with_text(&text));
        }
    }
    notices
}

fn diagnoses(
    notices: &[Notice],
    context: Context<'_>,
    is_a_reason: impl Fn(&ClassifiedStop<'_>) -> bool,
) -> Vec<Diagnosis> {
    let mut grouper = Grouper::new(context);
    for notice in notices {
        let classified = grouper.classifier.notice(notice);
        if is_a_reason(&classified) {
            grouper.add(classified, stop(&classified), None);
        }
    }
    let mut diagnoses = diagnose_groups(&grouper.finish(), context);
    worst_first(&mut diagnoses);
    diagnoses.sort_by_key(|diagnosis| (diagnosis.rule == RuleId::Unknown, diagnosis.severity, !diagnosis.certain));
    diagnoses
}

/// A hold has a code, and a removal has none and mostly says what it is.
fn stop(classified: &ClassifiedStop<'_>) -> StopKind {
    let reason = &classified.reason;
    let says_removed =
        |words: &str| ["remove", "Remove", "REMOVE", "condor_rm"].iter().any(|word| words.contains(word));
    let is_removal = match reason.statement {
        Statement::Policy(policy) => says_removed(policy.name) && !policy.is_undefined,
        Statement::Words(_) | Statement::Request { .. } => says_removed(reason.text),
        _ => matches!(classified.verdict.cause, RuleId::DagAborted | RuleId::DagInvalid),
    };
    if is_removal && reason.code.is_none() { StopKind::Removed } else { StopKind::Held }
}

pub(super) fn none_given(summary: &str, text: Option<&str>) -> Diagnosis {
    let diagnosis = UNKNOWN.diagnosis(summary).rated(Severity::Note).uncertain();
    diagnosis.seen(text.filter(|text| !text.is_empty()).map(quoted)).look(
        "Run this in the folder that has the jobs' logs. It also covers jobs that are idle or have failed.",
        Command::new(["htlog", "status", "--queue"]),
    )
}
