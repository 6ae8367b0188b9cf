//! DAGs that DAGMan refused, or would refuse.

use super::context::DagContext;
use crate::dag::{Fault, Problem, Quote, Stop};
use crate::diagnose::causes::DAG_INVALID;
use crate::diagnose::diagnosis::Diagnosis;
use crate::diagnose::wording::{excerpt, list};

const LONGEST_WORDS: usize = 160;
const MOST_OTHER_FAULTS: usize = 5;
const LONGEST_CYCLE: usize = 12;

pub(in crate::diagnose) fn diagnoses(dag: DagContext<'_>) -> Vec<Diagnosis> {
    let faults = dag.files.graph.as_ref().map_or(&[][..], |graph| &graph.faults);
    let is_refused = dag.state.stop == Some(Stop::Refused);
    let mut diagnoses = Vec::new();
    if is_refused {
        diagnoses.push(refusal(dag, faults));
    } else if let Some(first) = faults.first() {
        diagnoses.extend(of_own_reading(dag, first, faults));
    }
    diagnoses.extend(cycle(dag).filter(|_| !is_refused));
    diagnoses
}

/// A fault that DAGMan has not named. If DAGMan took the file, the fault is ours or came later.
fn of_own_reading(dag: DagContext<'_>, first: &Fault, faults: &[Fault]) -> Option<Diagnosis> {
    let place = dag.files.cite(&first.place);
    // That is reported as input which could not be read.
    if matches!(first.problem, Problem::OverLimit(_)) {
        return None;
    }
    if dag.state.outcome.is_some() && !(dag.state.stop == Some(Stop::Fatal) && dag.files.run.is_none()) {
        return None;
    }
    // Paths start where the DAG is submitted, which may be another folder.
    let is_sure = dag.files.is_folder_known || !matches!(first.problem, Problem::Unreadable { .. });
    let verb = match (dag.state.outcome, is_sure) {
        (None, _) if first.problem == Problem::NoNodes => "has nothing to run in",
        (None, true) => "will refuse",
        (None, false) => "will likely refuse",
        (Some(_), _) => "likely refused",
    };
    let summary = format!("DAGMan {verb} {}: at {place}, {}", dag.name(), describe(&first.problem));
    let diagnosis = with_faults(DAG_INVALID.diagnosis(summary), dag, first, faults);
    Some(if is_sure && dag.state.outcome.is_none() { diagnosis } else { diagnosis.uncertain() })
}

fn with_faults(diagnosis: Diagnosis, dag: DagContext<'_>, first: &Fault, faults: &[Fault]) -> Diagnosis {
    let others = faults.iter().filter(|&fault| fault != first).take(MOST_OTHER_FAULTS);
    let others = others.map(|fault| format!("also {}: {}", dag.files.cite(&fault.place), describe(&fault.problem)));
    let place = dag.files.cite(&first.place);
    diagnosis.seen(others).manual(format!("Edit {place}: {}", remedy(&first.problem))).fact("place", place)
}

fn refusal(dag: DagContext<'_>, faults: &[Fault]) -> Diagnosis {
    let run = dag.files.run.as_ref();
    let errors = run.map_or(&[][..], |run| &run.fatal);
    let place = errors.iter().find_map(|error| place_in(&error.text));
    // The first of these lines says only that a look-up failed.
    let main = errors.iter().find(|error| !error.text.ends_with("not found!")).or(errors.first());
    let start = format!("DAGMan refused {}", dag.name());
    let seen = errors.iter().filter(|error| Some(*error) == main || !error.text.ends_with("not found!"));
    let seen: Vec<String> = seen.map(|error| dag.quote(error)).collect();

    let is_named = |fault: &&Fault| match place {
        Some((file, line)) => fault.place.line == line && fault.place.file.ends_with(file.trim_start_matches("./")),
        None => run.is_some_and(|run| run.parse_failed || run.crash_signal.is_some()),
    };
    if let Some(fault) = faults.iter().find(is_named) {
        let summary = format!("{start}: at {}, {}", dag.files.cite(&fault.place), describe(&fault.problem));
        let crash = run.and_then(|run| run.crash_signal).map(|signal| format!("DAGMan crashed with signal {signal}"));
        return with_faults(DAG_INVALID.diagnosis(summary).seen(seen).seen(crash), dag, fault, faults);
    }
    if dag.files.has_byte_order_mark && place.is_some_and(|(_, line)| line == 1) {
        let summary = format!("{start}: the file starts with a byte order mark, which some editors add");
        return DAG_INVALID.diagnosis(summary).seen(seen).manual("Save it as UTF-8 without a byte order mark (BOM).");
    }
    let Some(main) = main else {
        let text = "Check the last lines that you added. An older HTCondor may not support newer syntax.";
        return DAG_INVALID.diagnosis(format!("{start}, and gave no reason")).manual(text);
    };
    let place = place.map(|(file, line)| format!("{}:{line}", dag.files.reach(file.as_ref()).display()));
    let at = place.as_ref().map(|place| format!(" at {place}")).unwrap_or_default();
    let diagnosis = DAG_INVALID.diagnosis(format!("{start}{at}: {}", excerpt(words_of(main), LONGEST_WORDS)));
    let text = match (advice(errors), &place) {
        (Some(advice), _) => advice.into(),
        (None, Some(place)) => format!("Edit {place}, if you have not done so since this run."),
        (None, None) => "Fix the error that DAGMan reports. An older HTCondor may not support newer syntax.".into(),
    };
    diagnosis.seen(seen).manual(text).fact("place", place)
}

/// The file and line in `flow.dag (line 3)` or `flow.dag:3`.
fn place_in(error: &str) -> Option<(&str, u32)> {
    if let Some((before, after)) = error.split_once(" (line ") {
        return Some((before.rsplit(' ').next()?, after.split_once(')')?.0.parse().ok()?));
    }
    let rest = error.strip_prefix("Processing error at ").or_else(|| error.strip_prefix("ERROR: "))?;
    let (file, line) = rest.split(' ').next()?.trim_end_matches(':').rsplit_once(':')?;
    Some((file, line.parse().ok()?))
}

/// An error without its place and its label.
pub(super) fn words_of(error: &Quote) -> &str {
    let after_place = error.text.split_once(" (line ").and_then(|(_, rest)| rest.split_once("): "));
    let mut text = after_place.map_or(&*error.text, |(_, words)| words);
    for label in ["... ", "ERROR: ", "Error: ", "Warning: "] {
        text = text.strip_prefix(label).unwrap_or(text);
    }
    text
}

/// What to do about the refusals that are not about a line of the DAG file.
fn advice(errors: &[Quote]) -> Option<&'static str> {
    const ADVICE: [(&str, &str); 3] = [
        (
            " on NFS",
            "Submit from a folder that is not on NFS. Or put `DAGMAN_LOG_ON_NFS_IS_ERROR = False` in a file, and \
             name it in a CONFIG line of the DAG.",
        ),
        (" is in /tmp", "Move the DAG out of /tmp, which may be cleaned while it runs."),
        (
            "another instance of DAGMan",
            "Look for another run of this DAG with `condor_q`. If there is none, delete the DAG's .lock file.",
        ),
    ];
    let is_said = |words: &str| errors.iter().any(|error| error.text.contains(words));
    ADVICE.iter().find(|(words, _)| is_said(words)).map(|&(_, advice)| advice)
}

fn cycle(dag: DagContext<'_>) -> Option<Diagnosis> {
    let was_found = dag.state.stop == Some(Stop::Cycle);
    // A cycle that was written after the run had ended is not that run's.
    let graph = dag.files.graph.as_ref().filter(|_| was_found || !dag.state.is_over);
    let line = dag.files.run.as_ref().and_then(|run| run.cycle).filter(|_| was_found);
    let seen = line.map(|line| format!("{}: DAGMan found a cycle", dag.cite_output(line)));
    let text = "Remove one of the PARENT lines that make the cycle.";
    let Some((graph, cycle)) = graph.and_then(|graph| Some((graph, graph.cycle()?))) else {
        let summary = format!("{} has a cycle: some nodes wait for each other", dag.name());
        return was_found.then(|| DAG_INVALID.diagnosis(summary).seen(seen).manual(text));
    };
    let names: Vec<&str> = cycle.iter().map(|&id| &*graph.node(id).name).collect();
    let path = match names.len() {
        ..=LONGEST_CYCLE => format!("{} -> {}", names.join(" -> "), names.first()?),
        _ => list(&names, LONGEST_CYCLE),
    };
    let summary = format!("{} has a cycle, so these nodes wait for each other: {path}", dag.name());
    Some(DAG_INVALID.diagnosis(summary).seen(seen).fact("nodes", names).manual(text))
}

pub(crate) fn describe(problem: &Problem) -> String {
    match problem {
        Problem::UnknownCommand { word, .. } => format!("`{}` is not a command", word.escape_debug()),
        Problem::OldLineEnds => "the lines end in a carriage return alone".into(),
        Problem::NoNodes => "no node is defined".into(),
        Problem::BadForm(_) => "the command has an extra, missing or wrong word".into(),
        Problem::UnclosedDescription => "a submit description is never closed".into(),
        Problem::UnknownNode(name) => {
            format!("no node is named \"{}\"", excerpt(&name.escape_debug().to_string(), LONGEST_WORDS))
        }
        Problem::DuplicateNode(name) => format!("the name \"{}\" is used a second time", excerpt(name, LONGEST_WORDS)),
        Problem::IllegalName(name) => format!("\"{name}\" can't be a node's name"),
        Problem::Circle(file) => format!("{} includes or splices itself", file.display()),
        Problem::Unreadable { file, error } => format!("{} can't be read: {error}", file.display()),
        Problem::OverLimit(limit) => format!("the DAG exceeds {limit}"),
    }
}

pub(crate) fn remedy(problem: &Problem) -> String {
    match problem {
        Problem::UnknownCommand { nearest: Some(keyword), .. } => format!("write `{keyword}`, if you meant that."),
        Problem::UnknownCommand { .. } => "start the line with a command such as JOB, or with # for a comment.".into(),
        Problem::BadForm(keyword) => format!("the syntax is `{}`. A comment needs a line of its own.", keyword.form()),
        Problem::OldLineEnds => "save it with Unix line endings.".into(),
        Problem::NoNodes => "add a line `JOB name file` for each node.".into(),
        Problem::UnclosedDescription => "end the description with a line that has only `}`, or its `@TAG`.".into(),
        Problem::UnknownNode(_) => "fix the name, or add a JOB line for it. Capital letters matter.".into(),
        Problem::DuplicateNode(_) | Problem::IllegalName(_) => "give the node another name.".into(),
        Problem::Circle(_) => "remove this line, or the one that leads back to it.".into(),
        Problem::Unreadable { .. } => "fix the path. It is relative to the folder that you submit from.".into(),
        Problem::OverLimit(_) => "check that no file includes itself, or split the DAG into sub-DAGs.".into(),
    }
}
