//! A job's `Requirements` as clauses that a slot can be tested against by itself. No I/O.

use crate::event::classad;
use crate::event::expression::{Expression, Kind, Operator};
use crate::event::value::{Ad, Value};
use crate::job::usage::Resource;

/// A longer expression, or one whose attributes refer to others deeper than this, is not judged.
const MAX_LENGTH: usize = 8192;
const MAX_DEPTH: usize = 8;
/// These evaluate their arguments elsewhere, or give another answer later, as for `deferral_time`.
const UNJUDGED_FUNCTIONS: [&str; 5] = ["countMatches", "evalInEachContext", "eval", "time", "random"];
/// These change while a job waits.
const UNJUDGED_ATTRIBUTES: [&str; 11] = [
    "CurrentTime",
    "ServerTime",
    "ClockMin",
    "ClockDay",
    "State",
    "Activity",
    "LoadAvg",
    "TotalLoadAvg",
    "KeyboardIdle",
    "ConsoleIdle",
    "RemoteOwner",
];

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Clause {
    pub text: String,
    /// The same with the job's attributes filled in, for a slot with nothing running on it.
    pub on_slot: String,
    pub subject: Subject,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Subject {
    /// It is the plain test of a request.
    Request(Resource),
    /// It tests one GPU, and not a slot.
    Gpu,
    Other,
}

pub(crate) fn request_attribute(resource: Resource) -> String {
    format!("Request{}", slot_attribute(resource))
}

pub(crate) fn slot_attribute(resource: Resource) -> &'static str {
    ["Memory", "Disk", "Cpus", "GPUs"][resource as usize]
}

/// All that a slot has. Its plain attribute tells only what is left beside the jobs that it runs.
pub(super) fn total_of(resource: Resource) -> String {
    total_named(slot_attribute(resource))
}

fn total_named(name: &str) -> String {
    format!("(TotalSlot{name} ?: {name})")
}

fn is_among(names: &[&str], name: &str) -> bool {
    names.iter().any(|known| known.eq_ignore_ascii_case(name))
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

/// The attributes and strings in `expression`, as slices of its text and in order. `None` if it can't be judged.
fn leaves<'t>(expression: &Expression<'t>) -> Option<Vec<&'t str>> {
    match &expression.kind {
        Kind::Name(name) if is_among(&UNJUDGED_ATTRIBUTES, name) => None,
        Kind::Name(_) | Kind::String => Some(vec![expression.bare_text]),
        Kind::Call(name, _) if is_among(&UNJUDGED_FUNCTIONS, name) => None,
        Kind::Ad(_) | Kind::Other => None,
        kind => Some(kind.children().into_iter().map(leaves).collect::<Option<Vec<_>>>()?.concat()),
    }
}

/// A string for `condor_status`, to which a backslash is an escape only before a quote.
fn literal(text: &str) -> Option<String> {
    let can_be_written = !text.ends_with('\\') && !text.contains("\\\"") && !text.contains(char::is_control);
    can_be_written.then(|| format!("\"{}\"", text.replace('"', "\\\"")))
}

fn scoped<'t>(name: &'t str, scope: &str) -> Option<&'t str> {
    name.split_once('.').filter(|(first, _)| first.eq_ignore_ascii_case(scope)).map(|(_, rest)| rest)
}

/// A site can add resources of its own, which the job then has a request for.
fn of_slot(name: &str, job: &Ad<'_>) -> String {
    let is_resource =
        is_among(&Resource::ALL.map(slot_attribute), name) || job.get(&format!("Request{name}")).is_some();
    if is_resource { total_named(name) } else { name.into() }
}

fn of_job(value: Option<&Value<'_>>, job: &Ad<'_>, depth: usize) -> Option<String> {
    Some(match value {
        None | Some(Value::Undefined) => "undefined".into(),
        Some(Value::Bool(truth)) => truth.to_string(),
        Some(Value::Integer(number)) => format!("({number})"),
        Some(Value::Real(number)) => format!("({number:?})"),
        Some(Value::Text(text)) => literal(text)?,
        Some(Value::Expression(text)) if depth < MAX_DEPTH => on_slot(&Expression::parse(text)?, job, depth + 1)?,
        Some(_) => return None,
    })
}

/// A name with no scope is the job's if the job has it, and else the slot's.
fn on_slot(expression: &Expression<'_>, job: &Ad<'_>, depth: usize) -> Option<String> {
    let mut text = String::new();
    let mut rest = expression.bare_text;
    for leaf in leaves(expression)? {
        let start = leaf.as_ptr().addr() - rest.as_ptr().addr();
        text += &rest[..start];
        rest = &rest[start + leaf.len()..];
        if let Some(inside) = leaf.strip_prefix('"') {
            text += &literal(&classad::unescape(inside.strip_suffix('"')?))?;
        } else if let Some(name) = scoped(leaf, "TARGET") {
            text += &of_slot(name, job);
        } else if let Some(name) = scoped(leaf, "MY").or(job.get(leaf).map(|_| leaf)) {
            text += &of_job(job.get(name), job, depth)?;
        } else {
            text += &of_slot(leaf, job);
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
    conjuncts.into_iter().flat_map(|conjunct| clauses_of(conjunct, job)).flatten().collect()
}

fn clauses_of(conjunct: &Expression<'_>, job: &Ad<'_>) -> [Option<Clause>; 2] {
    match &conjunct.kind {
        // From 25.12 on the slot tests the disk itself, less what it already has of the job's common files.
        Kind::Binary(left, Operator::Or, right)
            if matches!(left.kind, Kind::Call("versionGE", _))
                && request_in(right.bare_text) == Some(Resource::Disk)
                && job.get("RequestedCatalogs").is_none() =>
        {
            [clause(right.bare_text, job), None]
        }
        // `gpus_minimum_memory` and the like count the free GPUs that meet `RequireGPUs`.
        Kind::Binary(left, Operator::Greater, _) if matches!(&left.kind, Kind::Call(_, arguments) if arguments.iter().any(|it| it.is_named("RequireGPUs"))) => {
            [clause("TARGET.GPUs >= RequestGPUs", job), gpu_clause(job)]
        }
        _ => [clause(conjunct.bare_text, job), None],
    }
}

fn request_in(clause: &str) -> Option<Resource> {
    let test = |resource| format!("TARGET.{} >= {}", slot_attribute(resource), request_attribute(resource));
    Resource::ALL.into_iter().find(|&resource| clause.eq_ignore_ascii_case(&test(resource)))
}

fn clause(text: &str, job: &Ad<'_>) -> Option<Clause> {
    let subject = request_in(text).map_or(Subject::Other, Subject::Request);
    Some(Clause { text: text.into(), on_slot: on_slot(&Expression::parse(text)?, job, 0)?, subject })
}

fn gpu_clause(job: &Ad<'_>) -> Option<Clause> {
    let on_slot = of_job(job.get("RequireGPUs"), job, 0)?;
    let text = on_slot.replace(['(', ')'], "");
    let text = if text.contains("||") || text.contains(',') { on_slot.clone() } else { text };
    Some(Clause { text, on_slot, subject: Subject::Gpu })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parsed(lines: &str) -> Vec<Clause> {
        clauses(&classad::long_form(lines).collect())
    }

    #[test]
    fn a_request_is_tested_against_all_that_a_slot_has() {
        let found = parsed(
            "Requirements = ((Machine =?= \"a && b\") && (TARGET.Memory >= RequestMemory)) && (MY.Site == Site || x)\n\
             RequestMemory = 2 * Base\nBase = 512\nSite = \"here\"",
        );
        let on_slot: Vec<&str> = found.iter().map(|clause| clause.on_slot.as_str()).collect();
        assert_eq!(
            on_slot,
            [r#"(Machine =?= "a && b")"#, "((TotalSlotMemory ?: Memory) >= (2 * (512)))", r#"("here" == "here" || x)"#]
        );
        assert_eq!(found[1].subject, Subject::Request(Resource::Memory));
    }

    #[test]
    fn alternatives_stay_whole_and_what_cannot_be_judged_is_left_out() {
        assert_eq!(parsed("Requirements = a && b || c")[0].text, "a && b || c");
        assert_eq!(parsed("Requirements = (a) + (b && c)")[0].text, "(a) + (b && c)");
        assert_eq!(parsed("Requirements = countMatches(MY.G, TARGET.AvailableGPUs) >= 1 && Loop\nLoop = Loop"), []);
    }

    #[test]
    fn a_clause_that_depends_on_the_time_is_left_out() {
        let found = parsed("Requirements = a && time() + 300 >= DeferralTime && State == \"Idle\"\nDeferralTime = 5");
        assert_eq!(found.len(), 1);
    }

    #[test]
    fn a_backslash_is_written_as_condor_status_reads_it() {
        let found = parsed(r#"Requirements = regexp("^ap\\.ex \"x\"", Machine) && Dir == "C:\\""#);
        assert_eq!(found.len(), 1);
        assert_eq!(found[0].on_slot, r#"(regexp("^ap\.ex \"x\"", Machine))"#);
    }

    #[test]
    fn disk_gpus_and_a_sites_own_resources_are_requests_in_any_spelling() {
        let found = parsed(
            "Requirements = (versionGE(split(TARGET.CondorVersion)[1],\"25.12.0\") || (TARGET.Disk >= RequestDisk)) \
             && (countMatches(MY.RequireGPUs,TARGET.AvailableGPUs) >= RequestGPUs) && TARGET.Fpga >= RequestFpga\n\
             RequestDisk = 9\nRequestGPUs = 2\nRequestFpga = 1\nRequireGPUs = Capability >= Least\nLeast = 8.0",
        );
        let subjects: Vec<Subject> = found.iter().map(|clause| clause.subject).collect();
        let [disk, gpus] = [Resource::Disk, Resource::Gpus].map(Subject::Request);
        assert_eq!(subjects, [disk, gpus, Subject::Gpu, Subject::Other]);
        assert_eq!([&found[2].text, &found[3].on_slot], ["Capability >= 8.0", "((TotalSlotFpga ?: Fpga) >= (1))"]);
    }
}
