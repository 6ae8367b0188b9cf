//! A job's `Requirements` as clauses that a slot can be tested against by itself. No I/O.

use nom::branch::alt;
use nom::bytes::complete::{tag, take_while, take_while1};
use nom::character::complete::{anychar, char, none_of, satisfy};
use nom::combinator::{all_consuming, recognize};
use nom::multi::{many0, many0_count};
use nom::sequence::{delimited, preceded};
use nom::{IResult, Parser};

use crate::event::classad;
use crate::event::value::{Ad, Value};
use crate::job::usage::Resource;

/// A longer expression, or one whose attributes refer to others deeper than this, is not judged.
const MAX_LENGTH: usize = 8192;
const MAX_DEPTH: usize = 8;
/// These test what a slot has free just now, or evaluate their arguments elsewhere.
const UNJUDGED: [&str; 3] = ["countMatches", "evalInEachContext", "eval"];

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Clause {
    pub text: String,
    /// The same with the job's attributes filled in, for a slot with nothing running on it.
    pub on_slot: String,
    /// What it asks for, if it is the plain test of a request.
    pub resource: Option<Resource>,
}

pub(crate) fn request_attribute(resource: Resource) -> String {
    format!("Request{}", slot_attribute(resource))
}

fn slot_attribute(resource: Resource) -> &'static str {
    ["Memory", "Disk", "Cpus", "GPUs"][resource as usize]
}

/// All that a slot has. Its plain attribute tells only what is left beside the jobs that it runs.
pub(super) fn total_of(resource: Resource) -> String {
    format!("(TotalSlot{0} ?: {0})", slot_attribute(resource))
}

/// Strings, names, numbers, `&&`, `||`, and single characters.
fn tokens(expression: &str) -> Option<Vec<&str>> {
    let escaped = alt((preceded(char('\\'), anychar), none_of("\"")));
    let string = recognize(delimited(char('"'), many0_count(escaped), char('"')));
    let is_in_a_word = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '.';
    let word = recognize((satisfy(is_in_a_word), take_while(is_in_a_word)));
    let token = alt((string, word, take_while1(char::is_whitespace), tag("&&"), tag("||"), recognize(none_of("\""))));
    let parsed: IResult<&str, Vec<&str>> = all_consuming(many0(token)).parse(expression.trim());
    parsed.ok().map(|(_, tokens)| tokens).filter(|_| expression.len() <= MAX_LENGTH)
}

/// The parts that must all be true.
fn conjuncts<'t>(tokens: &'t [&'t str], depth_left: usize) -> Vec<&'t [&'t str]> {
    let is_blank = |token: &&&str| token.trim().is_empty();
    let (before, after) =
        (tokens.iter().take_while(is_blank).count(), tokens.iter().rev().take_while(is_blank).count());
    let tokens = tokens.get(before..tokens.len() - after).unwrap_or_default();
    let (mut depth, mut ands, mut outermost) = (0_i32, Vec::new(), 0);
    for (at, &token) in tokens.iter().enumerate() {
        depth -= i32::from(matches!(token, ")" | "]" | "}"));
        if depth == 0 {
            outermost += 1;
            // These bind more loosely than `&&`. The `?` of `=?=` does not.
            if token == "||" || (token == "?" && tokens.get(at + 1) != Some(&"=")) {
                return vec![tokens];
            }
            ands.extend((token == "&&").then_some(at));
        }
        depth += i32::from(matches!(token, "(" | "[" | "{"));
    }
    match (tokens, depth_left.checked_sub(1)) {
        (["(", inner @ .., ")"], Some(depth_left)) if outermost == 2 => conjuncts(inner, depth_left),
        (_, Some(depth_left)) if !ands.is_empty() => {
            let starts = [0].into_iter().chain(ands.iter().map(|at| at + 1));
            let ends = ands.iter().copied().chain([tokens.len()]);
            starts.zip(ends).flat_map(|(start, end)| conjuncts(&tokens[start..end], depth_left)).collect()
        }
        _ => vec![tokens],
    }
}

fn scoped<'t>(name: &'t str, scope: &str) -> Option<&'t str> {
    name.split_once('.').filter(|(first, _)| first.eq_ignore_ascii_case(scope)).map(|(_, rest)| rest)
}

fn of_slot(name: &str) -> String {
    let resource = Resource::ALL.into_iter().find(|&it| slot_attribute(it).eq_ignore_ascii_case(name));
    resource.map_or_else(|| name.into(), total_of)
}

fn of_job(value: Option<&Value<'_>>, job: &Ad<'_>, depth: usize) -> Option<String> {
    Some(match value {
        None | Some(Value::Undefined) => "undefined".into(),
        Some(Value::Bool(truth)) => truth.to_string(),
        Some(Value::Integer(number)) => format!("({number})"),
        Some(Value::Real(number)) => format!("({number:?})"),
        Some(Value::Text(text)) => classad::quote(text),
        Some(Value::Expression(text)) if depth < MAX_DEPTH => on_slot(&tokens(text)?, job, depth + 1)?,
        Some(_) => return None,
    })
}

/// A name with no scope is the job's if the job has it, and else the slot's.
fn on_slot(tokens: &[&str], job: &Ad<'_>, depth: usize) -> Option<String> {
    let mut text = String::from("(");
    for (at, &token) in tokens.iter().enumerate() {
        let is_name = token.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_');
        if UNJUDGED.iter().any(|name| name.eq_ignore_ascii_case(token)) || token == "[" || text.len() > MAX_LENGTH {
            return None;
        } else if !is_name || tokens.get(at + 1) == Some(&"(") {
            text += token;
        } else if let Some(name) = scoped(token, "TARGET") {
            text += &of_slot(name);
        } else if let Some(name) = scoped(token, "MY").or(job.get(token).map(|_| token)) {
            text += &of_job(job.get(name), job, depth)?;
        } else {
            text += &of_slot(token);
        }
    }
    Some(text + ")")
}

/// The clauses that can be judged. The others are left out, so no verdict rests on them.
pub(super) fn clauses(job: &Ad<'_>) -> Vec<Clause> {
    let expression = match job.get("Requirements") {
        Some(Value::Expression(text)) => text,
        Some(Value::Bool(false)) => "false",
        _ => return Vec::new(),
    };
    let tokens = tokens(expression).unwrap_or_default();
    let clause = |tokens: &[&str]| {
        let text = tokens.concat();
        let tests = |&it: &Resource| {
            text.eq_ignore_ascii_case(&format!("TARGET.{} >= {}", slot_attribute(it), request_attribute(it)))
        };
        Some(Clause { on_slot: on_slot(tokens, job, 0)?, resource: Resource::ALL.into_iter().find(tests), text })
    };
    conjuncts(&tokens, MAX_DEPTH * 4).into_iter().filter(|tokens| !tokens.is_empty()).filter_map(clause).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn clauses_of(lines: &str) -> Vec<Clause> {
        clauses(&classad::long_form(lines).collect())
    }

    #[test]
    fn a_request_is_tested_against_all_that_a_slot_has() {
        let found = clauses_of(
            "Requirements = ((Machine =?= \"a && b\") && (TARGET.Memory >= RequestMemory)) && (MY.Site == Site || x)\n\
             RequestMemory = 2 * Base\nBase = 512\nSite = \"here\"",
        );
        let on_slot: Vec<&str> = found.iter().map(|clause| clause.on_slot.as_str()).collect();
        assert_eq!(
            on_slot,
            [r#"(Machine =?= "a && b")"#, "((TotalSlotMemory ?: Memory) >= (2 * (512)))", r#"("here" == "here" || x)"#]
        );
        assert_eq!(found[1].resource, Some(Resource::Memory));
    }

    #[test]
    fn alternatives_stay_whole_and_what_cannot_be_judged_is_left_out() {
        assert_eq!(clauses_of("Requirements = a && b || c")[0].text, "a && b || c");
        assert_eq!(clauses_of("Requirements = (a) + (b && c)")[0].text, "(a) + (b && c)");
        assert_eq!(clauses_of("Requirements = countMatches(MY.G, TARGET.AvailableGPUs) >= 1 && Loop\nLoop = Loop"), []);
    }
}
