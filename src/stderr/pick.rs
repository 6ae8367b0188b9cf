//! Picks the one line that a person would quote: the exception, and not a frame or a wrapper's last word.

use std::borrow::Cow;

use super::kind::{self, ErrorKind};
use crate::os;
use crate::text::whole_words;

const MAX_LINE_BYTES: usize = 400;
/// How many lines of ordinary output may follow an error. One that is further back didn't stop the program.
const MAX_LINES_AFTER_ERROR: usize = 40;
/// How many lines of ordinary output may part an error from a later one that it caused.
const MAX_LINES_BETWEEN_ERRORS: usize = 10;
/// How far one error's own lines are followed, up or down.
const MAX_MESSAGE_LINES: usize = 12;

/// The error in a program's output.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct ErrorLine {
    /// Trimmed, without colour codes, and cut to a length. A message that goes on in the next line is joined.
    pub text: String,
    /// Counted from 1, in the text that was searched.
    pub line: usize,
    pub kind: ErrorKind,
    /// If not, nothing looked like an error, and this is only the last thing that the program said.
    pub is_recognised: bool,
}

impl ErrorLine {
    /// A text that is known to be an error's message.
    pub fn of_message(text: String) -> Self {
        Self { kind: kind::of(&text, &[]), text, line: 1, is_recognised: true }
    }
}

/// How much a line tells, from least to most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    /// A frame, a warning or a shell's trace.
    Noise,
    Ordinary,
    /// It says that something failed, often because of an earlier error.
    Consequence,
    Error,
    /// An exception that stopped a program.
    Fatal,
}

/// `None` if there is nothing but blank lines, warnings and frames.
pub(crate) fn find_error(text: &str) -> Option<ErrorLine> {
    error_among(&shown_lines(&without_colours(text)))
}

pub(super) fn error_among(lines: &[&str]) -> Option<ErrorLine> {
    let (index, rank) = best_line(lines)?;
    Some(ErrorLine { is_recognised: rank > Rank::Ordinary, ..error_at(lines, index) })
}

pub(super) fn error_at(lines: &[&str], index: usize) -> ErrorLine {
    let mut text = String::new();
    push_printable(&mut text, &whole_message(lines, index));
    let kind = kind::of(&text, &lines[index.saturating_sub(MAX_MESSAGE_LINES)..index]);
    ErrorLine { text, line: index + 1, kind, is_recognised: true }
}

pub(super) fn is_ordinary(lines: &[&str], index: usize) -> bool {
    rank(lines, index) == Rank::Ordinary
}

/// Whether the line shows that the program lived through the error before it.
pub(super) fn goes_on(line: &str) -> bool {
    const SIGNS: &[&str] = &[
        "retrying",
        "trying again",
        "falling back",
        "fall back",
        "continuing",
        "ignoring",
        "recovered",
        "resuming",
        "reconnected",
        "succeeded",
        "successfully",
    ];
    let lower = cut(line).trim_start().to_ascii_lowercase();
    let is_a_count = |unit: &&str| {
        let rest = lower.strip_prefix(unit).map(|rest| rest.trim_start_matches([' ', ':', '[']));
        rest.is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
    };
    let is_code = line.starts_with([' ', '\t', '+']);
    !is_code && (has_any(&lower, SIGNS) || ["epoch", "step", "iteration"].iter().any(is_a_count))
}

fn best_line(lines: &[&str]) -> Option<(usize, Rank)> {
    let mut best: Option<(usize, Rank)> = None;
    let mut ordinary_lines = 0;
    for index in (0..lines.len()).rev() {
        let rank = rank(lines, index);
        // The program lived through all that came before this line.
        if rank <= Rank::Ordinary && best.is_some_and(|(_, best)| best == Rank::Error) && goes_on(lines[index]) {
            break;
        }
        if rank == Rank::Noise {
            continue;
        }
        let is_better = match best {
            None => true,
            // A crash right after an error is that error's doing, as when ROOT goes on with a file that didn't open.
            Some((later, _)) if rank == Rank::Error && ordinary_lines == 0 && is_crash(lines[later]) => true,
            Some((_, best_rank)) => rank > best_rank,
        };
        if is_better {
            best = Some((index, rank));
            ordinary_lines = 0;
        } else if rank == Rank::Ordinary {
            ordinary_lines += 1;
        }
        let limit = match best {
            Some((_, Rank::Fatal)) => break,
            Some((_, Rank::Error)) => MAX_LINES_BETWEEN_ERRORS,
            _ => MAX_LINES_AFTER_ERROR,
        };
        if ordinary_lines > limit {
            break;
        }
    }
    best
}

fn rank(lines: &[&str], index: usize) -> Rank {
    let (line, above) = (lines[index].trim(), &lines[..index]);
    let previous = above.last().map_or("", |line| line.trim());
    let is_indented = lines[index].starts_with([' ', '\t']);
    if is_noise(line) || (is_indented && is_under_frame(above)) {
        return Rank::Noise;
    }
    if !is_indented && is_under_frame(above) && exception_name(line).is_some() {
        return if is_ignored_exception(above) { Rank::Noise } else { exception_rank(line) };
    }
    if exception_name(line).is_some_and(is_named_like_an_exception) {
        return exception_rank(line);
    }
    if is_fatal(line, previous) {
        return Rank::Fatal;
    }
    let lower = cut(line).to_ascii_lowercase();
    let continues_warning = lines[index].starts_with("  ") && is_warning(&cut(previous).to_ascii_lowercase());
    if is_warning(&lower) || continues_warning {
        Rank::Noise
    } else if has_any(&lower, CONSEQUENCES) && !kind::names_a_cause(line) {
        Rank::Consequence
    } else if is_crash(line) || has_any(&lower, ERRORS) || has_error_label(line) || kind::names_a_cause(line) {
        Rank::Error
    } else if words(&lower).any(|word| FAILURE_WORDS.contains(&word)) {
        Rank::Consequence
    } else {
        Rank::Ordinary
    }
}

/// What wrappers, and the commands after a failed one, say.
const CONSEQUENCES: &[&str] = &[
    "exit code",
    "exit status",
    "exited with",
    "return code",
    "non-zero",
    "nonzero",
    "make: ***",
    "]: ***",
    "cannot stat",
    "cannot remove",
    "cannot access",
    "conda run",
    "mpi_abort",
    "error termination",
    "exiting with failure status",
    "exiting because a job execution failed",
    "job failed",
    "see above",
];

const ERRORS: &[&str] = &[
    "error:",
    "fatal:",
    "error in <",
    "no such file or directory",
    "syntax error",
    "unbound variable",
    "bad interpreter",
    "bad substitution",
    "cannot execute",
    "exec format error",
    "argument list too long",
    "too many open files",
    "connection refused",
    "connection timed out",
    "is a directory",
    "not a directory",
    "permission denied",
];

const FAILURE_WORDS: &[&str] =
    &["error", "failed", "failure", "fatal", "cannot", "can't", "couldn't", "unable", "invalid", "aborted", "denied"];

fn is_noise(line: &str) -> bool {
    const STARTS: &[&str] = &[
        "Traceback (most recent call",
        "File \"",
        "During handling of the above",
        "The above exception was",
        "Exception ignored",
        "Execution halted",
        "Calls: ",
        "Backtrace:",
        "Stacktrace:",
        "in expression starting at",
        "note: run with `RUST_BACKTRACE",
        "The lines below might hint",
        "at ",
        "... ",
        "@ ",
        "+ ",
        "++ ",
    ];
    let is_numbered = |start| line.strip_prefix(start).is_some_and(|it| it.starts_with(|c: char| c.is_ascii_digit()));
    let is_frame = is_numbered('#') || (is_numbered('[') && line.contains("] ") && line.ends_with(')'));
    let start = cut(line);
    let is_binary =
        !is_plain(start) && start.chars().filter(|&c| c == '\u{fffd}' || (c.is_control() && c != '\t')).count() > 3;
    is_frame || is_binary || !start.contains(char::is_alphanumeric) || starts_with_any(line, STARTS)
}

/// Whether a line below these is in a Python traceback: its source code or, if it is not indented, the exception.
fn is_under_frame(above: &[&str]) -> bool {
    let indented = above.iter().rev().take(MAX_MESSAGE_LINES).take_while(|line| line.starts_with([' ', '\t']));
    indented.map(|line| line.trim_start()).any(|line| line.starts_with("File \""))
}

/// Python reports what its destructors raise as it exits, after the exception that matters.
fn is_ignored_exception(above: &[&str]) -> bool {
    let mut unindented = above.iter().rev().filter(|line| !line.starts_with([' ', '\t']));
    unindented.nth(1).is_some_and(|line| line.starts_with("Exception ignored"))
}

/// The `a.b.Name` of a line that is `a.b.Name` or `a.b.Name: message`.
pub(super) fn exception_name(line: &str) -> Option<&str> {
    let end = line.find(|c: char| !c.is_alphanumeric() && !matches!(c, '.' | '_' | '$')).unwrap_or(line.len());
    let (name, rest) = line.split_at(end);
    (!name.is_empty() && (rest.is_empty() || rest.starts_with(':'))).then_some(name)
}

fn is_named_like_an_exception(name: &str) -> bool {
    name != "Error" && ["Error", "Exception"].iter().any(|end| name.ends_with(end))
}

/// An exception that only passes on a child's failure gives way to the child's own words.
fn exception_rank(line: &str) -> Rank {
    let passes_on = ["CalledProcessError", "ChildFailedError"].iter().any(|name| line.contains(name));
    if passes_on { Rank::Consequence } else { Rank::Fatal }
}

fn is_fatal(line: &str, previous: &str) -> bool {
    const STARTS: &[&str] = &[
        "Exception in thread \"",
        "Caused by: ",
        "what():",
        "terminate called after throwing",
        "libc++abi: terminating",
        "Fatal in <",
        "Fatal Python error:",
        "Fortran runtime error:",
        "forrtl: severe",
        "ERROR: LoadError:",
        "panic: ",
    ];
    let is_r = line.starts_with("Error in ") && !line.starts_with("Error in <") && line.contains(':');
    let is_julia = line.strip_prefix("ERROR: ").and_then(exception_name).is_some_and(is_named_like_an_exception);
    let is_assertion = line.contains("Assertion `") && line.ends_with("failed.");
    // CMSSW and Rust put the message under a heading.
    let is_under_heading = previous == "Exception Message:" || previous.contains(" panicked at ");
    starts_with_any(line, STARTS) || is_r || is_julia || is_assertion || is_under_heading
}

fn is_crash(line: &str) -> bool {
    const CRASHES: &[&str] = &[
        "*** Break ***",
        "Segmentation fault",
        "Bus error",
        "Illegal instruction",
        "Floating point exception",
        "Program received signal",
        "*** caught segfault",
    ];
    has_any(line, CRASHES) || kind::is_killed(line)
}

/// A logger's level, as in `12:00:01 [ERROR] text`.
fn has_error_label(line: &str) -> bool {
    words(cut(line)).take(12).any(|word| matches!(word, "ERROR" | "FATAL" | "CRITICAL" | "SEVERE"))
}

/// Whether it calls itself a warning before it says "error".
fn is_warning(lower: &str) -> bool {
    let is_level = |word: &&str| word.ends_with("warning") || matches!(*word, "warn" | "info" | "debug" | "error");
    let level = words(lower).take(16).find(|word| is_level(word) || *word == "fatal");
    level.is_some_and(|level| level != "error" && level != "fatal")
}

/// R, and others, end a line with a colon and give the message below it.
fn whole_message<'t>(lines: &[&'t str], index: usize) -> Cow<'t, str> {
    let line = lines[index].trim();
    if !line.ends_with(':') {
        return line.into();
    }
    let mut below = lines[index + 1..].iter().take(MAX_MESSAGE_LINES).map(|line| line.trim());
    // The tidyverse marks the message with `!`, below lines of context.
    let message = below.clone().rfind(|line| line.starts_with("! ")).or_else(|| below.find(|line| !is_noise(line)));
    match message {
        Some(message) => format!("{line} {}", message.trim_start_matches("! ")).into(),
        None => line.into(),
    }
}

/// Adds a line to `text` as it may be stored and shown.
pub(super) fn push_printable(text: &mut String, line: &str) {
    let start = whole_words(line, MAX_LINE_BYTES);
    if is_plain(start) {
        text.push_str(start);
    } else {
        text.extend(start.chars().map(|c| if os::is_unprintable(c) { ' ' } else { c }));
    }
    if start.len() < line.len() {
        text.push_str("...");
    }
}

/// Whether it is all printable ASCII. With no early exit, many bytes are tested at once.
fn is_plain(line: &str) -> bool {
    line.bytes().fold(true, |is_plain, byte| is_plain & matches!(byte, b' '..=b'~'))
}

pub(super) fn without_colours(text: &str) -> Cow<'_, str> {
    if text.contains('\x1b') { anstream::adapter::strip_str(text).to_string().into() } else { text.into() }
}

/// Each line as a terminal would be left showing it: a progress bar ends in a carriage return, and is overwritten.
pub(super) fn shown_lines(text: &str) -> Vec<&str> {
    let mut lines = Vec::with_capacity(text.len() / 16);
    let has_returns = text.contains('\r');
    let mut start = 0;
    for end in memchr::memchr_iter(b'\n', text.as_bytes()).chain([text.len()]) {
        let line = text[start..end].trim_ascii_end();
        let last_redraw = if has_returns { line.rsplit('\r').next().unwrap_or(line) } else { line };
        lines.push(without_rank(last_redraw));
        start = end + 1;
    }
    lines
}

/// PyTorch starts each line of a traceback with `[rank0]: `.
fn without_rank(line: &str) -> &str {
    line.strip_prefix("[rank").and_then(|rest| rest.split_once("]: ")).map_or(line, |(_, rest)| rest)
}

fn cut(line: &str) -> &str {
    &line[..line.floor_char_boundary(MAX_LINE_BYTES)]
}

/// Paths stay whole, so that `logs/error.txt` has no word "error".
fn words(line: &str) -> impl Iterator<Item = &str> {
    let words = line.split(|c: char| !c.is_alphanumeric() && !matches!(c, '\'' | '/' | '.' | '_'));
    words.map(|word| word.trim_end_matches('.')).filter(|word| !word.is_empty())
}

fn has_any(line: &str, phrases: &[&str]) -> bool {
    phrases.iter().any(|phrase| line.contains(phrase))
}

fn starts_with_any(line: &str, starts: &[&str]) -> bool {
    starts.iter().any(|start| line.starts_with(start))
}
