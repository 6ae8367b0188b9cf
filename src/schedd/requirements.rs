//! A job's `Requirements` as clauses that a slot can be tested against by itself. No I/O.

use crate::event::classad;
use crate::event::expression::{Expression, Kind, Operator};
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

/// Adds the parts of `expression` that must all be true.
fn add_conjuncts<'e, 't>(expression: &'e Expression<'t>, conjuncts: &mut Vec<&'e Expression<'t>>) {
    if let Kind::Binary(left, Operator::And, right) = &expression.kind {
        add_conjuncts(left, conjuncts);
        add_conjuncts(right, conjuncts);
    } else {
        conjuncts.push(expression);
    }
}

/// The attributes in `expression`, as slices of its text and in order. `None` if it can't be judged.
fn references<'t>(expression: &Expression<'t>) -> Option<Vec<&'t str>> {
    match &expression.kind {
        Kind::Name(_) => Some(vec![expression.bare_text]),
        Kind::Call(name, _) if UNJUDGED.iter().any(|it| it.eq_ignore_ascii_case(name)) => None,
        Kind::Ad(_) | Kind::Other => None,
        kind => Some(kind.children().into_iter().map(references).collect::<Option<Vec<_>>>()?.concat()),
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
        Some(Value::Expression(text)) if depth < MAX_DEPTH => on_slot(&Expression::parse(text)?, job, depth + 1)?,
        Some(_) => return None,
    })
}

/// A name with no scope is the job's if the job has it, and else the slot's.
fn on_slot(expression: &Expression<'_>, job: &Ad<'_>, depth: usize) -> Option<String> {
    let mut text = String::new();
    let mut rest = expression.bare_text;
    for reference in references(expression)? {
        let start = reference.as_ptr().addr() - rest.as_ptr().addr();
        text += &rest[..start];
        rest = &rest[start + reference.len()..];
        if let Some(name) = scoped(reference, "TARGET") {
            text += &of_slot(name);
        } else if let Some(name) = scoped(reference, "MY").or(job.get(reference).map(|_| reference)) {
            text += &of_job(job.get(name), job, depth)?;
        } else {
            text += &of_slot(reference);
        }
        if text.len() > MAX_LENGTH {
            return None;
        }
    }
    Some(format!("({text}{rest})"))
}

/// The clauses that can be judged. The others are left out, so no verdict rests on them.
pub(super) fn clauses(job: &Ad<'_>) -> Vec<Clause> {
    let text = match job.get("Requirements") {
        Some(Value::Expression(text)) if text.len() <= MAX_LENGTH => text,
        Some(Value::Bool(false)) => "false",
        _ => return Vec::new(),
    };
    let Some(expression) = Expression::parse(text) else { return Vec::new() };
    let mut conjuncts = Vec::new();
    add_conjuncts(&expression, &mut conjuncts);
    let clause = |conjunct: &Expression<'_>| {
        let text = conjunct.bare_text.to_owned();
        let tests = |&it: &Resource| {
            text.eq_ignore_ascii_case(&format!("TARGET.{} >= {}", slot_attribute(it), request_attribute(it)))
        };
        Some(Clause { on_slot: on_slot(conjunct, job, 0)?, resource: Resource::ALL.into_iter().find(tests), text })
    };
    conjuncts.into_iter().filter_map(clause).collect()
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
