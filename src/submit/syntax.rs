//! The lines of a submit file, and the statement that each is.

use nom::branch::alt;
use nom::bytes::complete::{tag, tag_no_case, take_till, take_till1};
use nom::character::complete::{char, one_of, space0, space1};
use nom::combinator::{eof, opt, recognize, rest, value};
use nom::multi::many_m_n;
use nom::sequence::{preceded, terminated};
use nom::{IResult, Parser};

/// Lines as HTCondor reads them: trimmed, and joined after a `\`.
pub(super) struct Lines<'t> {
    lines: std::str::Lines<'t>,
    /// Of the last line that was given.
    pub number: usize,
}

impl<'t> Lines<'t> {
    pub fn new(text: &'t str) -> Self {
        Self { lines: text.lines(), number: 0 }
    }
}

impl Iterator for Lines<'_> {
    type Item = String;

    fn next(&mut self) -> Option<String> {
        let mut joined = String::new();
        let mut is_continued = false;
        for line in self.lines.by_ref() {
            self.number += 1;
            let line = line.trim_ascii();
            let is_comment = line.starts_with('#');
            match line.strip_suffix('\\') {
                Some(_) if is_comment && is_continued => {}
                None if is_comment && is_continued => return Some(joined),
                Some(start) if !is_comment => {
                    joined.push_str(start);
                    is_continued = true;
                }
                _ => return Some(joined + line),
            }
        }
        is_continued.then_some(joined)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Statement<'t> {
    /// A comment, or a warning to print.
    Nothing,
    Assign {
        name: &'t str,
        value: &'t str,
    },
    /// `name += value`, with an optional separator after the `+`.
    Append {
        name: &'t str,
        separator: &'t str,
        value: &'t str,
    },
    /// `name @=tag`: the value is the lines up to `@tag`.
    AssignLines {
        name: &'t str,
        tag: &'t str,
    },
    If(&'t str),
    ElseIf(&'t str),
    Else,
    EndIf,
    Include {
        options: &'t str,
        source: &'t str,
    },
    /// A template, which is in the configuration of the host where `condor_submit` ran.
    Use,
    /// `error : text`, at which `condor_submit` stops.
    Error,
    Queue(&'t str),
}

/// `None` if the line is not one of a submit file.
pub(super) fn statement(line: &str) -> Option<Statement<'_>> {
    if line.is_empty() || line.starts_with('#') {
        return Some(Statement::Nothing);
    }
    let control = alt((
        preceded(keyword("if"), rest).map(Statement::If),
        preceded(keyword("elif"), rest).map(Statement::ElseIf),
        value(Statement::Else, keyword("else")),
        value(Statement::EndIf, keyword("endif")),
        preceded(keyword("queue"), rest).map(Statement::Queue),
    ));
    let directive = alt((
        (directive("include"), rest).map(|(options, source)| Statement::Include { options, source }),
        value(Statement::Use, directive("use")),
        value(Statement::Error, directive("error")),
        value(Statement::Nothing, directive("warning")),
    ));
    alt((control, assignment, directive)).parse(line).ok().map(|(_, statement)| statement)
}

type Error<'t> = nom::error::Error<&'t str>;

fn keyword<'t>(word: &'static str) -> impl Parser<&'t str, Output = &'t str, Error = Error<'t>> {
    terminated(tag_no_case(word), alt((space1, eof)))
}

/// `word options :`, of which the options are given.
fn directive<'t>(word: &'static str) -> impl Parser<&'t str, Output = &'t str, Error = Error<'t>> {
    let options = alt((preceded(space1, take_till(|c| c == ':')), space0));
    preceded((opt(char('@')), tag_no_case(word)), terminated(options, (char(':'), space0)))
}

fn assignment(line: &str) -> IResult<&str, Statement<'_>> {
    let (after, name) = terminated(take_till1(|c: char| c.is_whitespace() || "=:".contains(c)), space0).parse(line)?;
    let separator = recognize(many_m_n(0, 2, one_of(",;|&*")));
    alt((
        preceded((char('='), space0), rest).map(|value| Statement::Assign { name, value }),
        preceded((tag("@="), space0), rest).map(|tag| Statement::AssignLines { name, tag }),
        (preceded(char('+'), separator), preceded((char('='), space0), rest))
            .map(|(separator, value)| Statement::Append { name, separator, value }),
    ))
    .parse(after)
}
