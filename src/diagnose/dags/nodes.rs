//! Nodes whose failure no job tells of: a script, a submission, or a job that no log at hand has.

use std::collections::BTreeMap;
use std::path::Path;

use super::context::DagContext;
use crate::dag::{Failure, NodeId, NodeState, NodeStatus, Quote, Script, Step as Stage, Stop};
use crate::diagnose::causes::{SUBMIT_ERROR, SUBMIT_REFUSED};
use crate::diagnose::diagnosis::{Diagnosis, Impact};
use crate::diagnose::failures::JOB_FAILED;
use crate::diagnose::finding::Severity;
use crate::diagnose::registry::RuleId;
use crate::diagnose::rule::{Check, Rule};
use crate::diagnose::shell::Command;
use crate::diagnose::step::Step;
use crate::diagnose::wording::{count, excerpt, shape};
use crate::job::{Exit, describe_exit};

const LONGEST_WORDS: usize = 200;

pub(crate) const DAG_SCRIPT_FAILED: Rule = Rule {
    id: RuleId::DagScriptFailed,
    severity: Severity::Error,
    title: "a node's PRE script failed",
    about: "The node's job was never submitted, so no event log has it. DAGMan does not keep a script's output \
            unless its SCRIPT line has DEBUG.",
    advice: "Run the script yourself in the node's folder, and fix it. Then submit the DAG again, without `-force`.",
    checks: &[Check::Dag(|dag| diagnoses(dag, RuleId::DagScriptFailed))],
};

pub(in crate::diagnose) fn failed(dag: DagContext<'_>) -> Vec<Diagnosis> {
    let mut diagnoses = diagnoses(dag, RuleId::JobFailed);
    diagnoses.extend(unnamed(dag));
    diagnoses
}

pub(in crate::diagnose) fn not_submitted(dag: DagContext<'_>) -> Vec<Diagnosis> {
    let mut diagnoses = diagnoses(dag, RuleId::SubmitError);
    diagnoses.extend(failing_submission(dag));
    diagnoses
}

pub(in crate::diagnose) fn refused(dag: DagContext<'_>) -> Vec<Diagnosis> {
    diagnoses(dag, RuleId::SubmitRefused)
}

fn rule_of(failure: Option<&Failure>) -> RuleId {
    match failure {
        Some(Failure { step: Stage::Pre, .. }) => RuleId::DagScriptFailed,
        Some(Failure { step: Stage::Submit, is_refusal: true, .. }) => RuleId::SubmitRefused,
        Some(Failure { step: Stage::Submit, .. }) => RuleId::SubmitError,
        Some(Failure { step: Stage::Job | Stage::Post, .. }) | None => RuleId::JobFailed,
    }
}

/// The failed nodes that nothing else explains.
fn unexplained_failures(dag: DagContext<'_>) -> impl Iterator<Item = NodeId> {
    let is_stopped = matches!(dag.state.stop, Some(Stop::AbortRule | Stop::Removed | Stop::Fatal));
    let failed = dag.state.counted().filter(|(_, node)| node.state == NodeState::Failed).map(|(id, _)| id);
    failed.filter(move |&id| {
        let was_removed = dag.failure_of(id).is_some_and(|it| it.step == Stage::Job && it.exit.is_none());
        let is_explained = dag.explained.is_some_and(|nodes| nodes.contains(&id));
        !(is_explained || (is_stopped && was_removed))
    })
}

/// One finding for each way in which the nodes of this rule failed.
fn diagnoses(dag: DagContext<'_>, rule: RuleId) -> Vec<Diagnosis> {
    let mut groups = BTreeMap::<_, Vec<NodeId>>::new();
    for id in unexplained_failures(dag).filter(|&id| rule_of(dag.failure_of(id)) == rule) {
        let failure = dag.failure_of(id);
        let step = failure.map(|failure| failure.step);
        let program = step.and_then(|step| command_of(dag, id, step)?.split_ascii_whitespace().next());
        let detail = failure.and_then(|failure| failure.detail.as_ref()).map(|detail| shape(&detail.text));
        groups.entry((step, failure.and_then(|failure| failure.exit), program, detail)).or_default().push(id);
    }
    let diagnosis = |ids: Vec<NodeId>| {
        let diagnosis = match dag.failure_of(ids[0]) {
            None => unexplained(dag, &ids),
            Some(failure) if failure.step == Stage::Submit => submission(dag, &ids, failure),
            Some(failure) if failure.step == Stage::Job => job(dag, &ids, failure),
            Some(failure) => script(dag, &ids, failure),
        };
        dag.about_nodes(diagnosis, &ids, NodeState::Blocked)
    };
    groups.into_values().map(diagnosis).collect()
}

fn script_of<'a>(dag: DagContext<'a>, id: NodeId, step: Stage) -> Option<&'a Script> {
    dag.node(id)?.script(step)
}

/// A script's command, from the DAG file or else from DAGMan's list of failed nodes.
fn command_of<'a>(dag: DagContext<'a>, id: NodeId, step: Stage) -> Option<&'a str> {
    let listed = || {
        let trouble = dag.files.trouble_of(&dag.state.nodes[id as usize].name)?;
        match step {
            Stage::Pre => trouble.pre_script.as_deref(),
            Stage::Post => trouble.post_script.as_deref(),
            Stage::Submit | Stage::Job => None,
        }
    };
    script_of(dag, id, step).map(|script| &*script.command).or_else(listed)
}

fn script(dag: DagContext<'_>, ids: &[NodeId], failure: &Failure) -> Diagnosis {
    let (id, step) = (ids[0], failure.step);
    let name = &dag.state.nodes[id as usize].name;
    let command = command_of(dag, id, step);
    let program = command.and_then(|command| command.split_ascii_whitespace().next());
    let output = dag.files.script_outputs.get(name).and_then(|output| Some((output, output.stderr.error.as_ref()?)));
    let ending = match (failure.exit, output) {
        (Some(_), Some((_, error))) => {
            format!("failed{} with `{}`", dag.times(ids), excerpt(&error.text, LONGEST_WORDS))
        }
        (Some(exit), None) => format!("failed{} with {}", dag.times(ids), describe_exit(exit)),
        (None, _) if failure.detail.is_some() => "could not be started".into(),
        (None, _) => "failed".into(),
    };
    let program_name = program.map(|program| format!(" {program}")).unwrap_or_default();
    let summary = format!("the {step} script{program_name} of {} {ending}", dag.nodes(ids));
    let mut diagnosis = rule_of(Some(failure)).rule().diagnosis(summary);

    if let Some((output, error)) = output {
        let line = output.stderr.line_number().map(|line| format!(":{line}")).unwrap_or_default();
        diagnosis = diagnosis.seen([format!("{}{line}: {}", output.path.display(), error.text)]);
    }
    if let Some(detail) = &failure.detail {
        diagnosis = diagnosis.seen([dag.quote(detail)]);
    } else if let Some(exit) = failure.exit.filter(|_| failure.line > 0) {
        diagnosis = diagnosis.seen([format!(
            "{}: the {step} script of node \"{name}\" ended with {exit}",
            dag.cite_output(failure.line)
        )]);
    }
    let defined = script_of(dag, id, step);
    diagnosis = diagnosis.seen(
        defined.map(|script| format!("{}: SCRIPT {step} {name} {}", dag.files.cite(&script.place), script.command)),
    );
    diagnosis = with_exit(diagnosis, failure.exit).fact("script", command);
    let by_hand = command.and_then(|command| by_hand(dag, id, command));
    let text = match (failure.exit, output) {
        (None, _) if failure.detail.is_some() => {
            "Check that the script is in the node's folder, is executable (`chmod +x`), and starts with a `#!` line."
        }
        (_, Some(_)) => {
            "Fix the script, or what it checks. This command runs it as DAGMan did. Run it on the schedd's host."
        }
        _ => "DAGMan did not keep the script's output. Run it on the schedd's host to see its error, and fix that.",
    };
    diagnosis.step(Step::run(text, by_hand))
}

/// The script's command with DAGMan's macros filled in, unless it has one whose value is not known.
fn by_hand(dag: DagContext<'_>, id: NodeId, command: &str) -> Option<Command> {
    let status = &dag.state.nodes[id as usize];
    let job_failure = dag.files.trouble_of(&status.name).and_then(|trouble| trouble.failure.as_ref());
    let mut words = Vec::new();
    for word in command.split_ascii_whitespace() {
        words.push(match word.to_ascii_uppercase().as_str() {
            "$JOB" | "$NODE" => status.name.to_string(),
            "$RETRY" => status.tries.saturating_sub(1).to_string(),
            "$MAX_RETRIES" => dag.node(id)?.retry.times.to_string(),
            "$RETURN" if dag.files.run.is_some() => job_failure.map_or(Some(0), |it| it.exit?.code())?.to_string(),
            _ if word.starts_with('$') => return None,
            _ => word.to_owned(),
        });
    }
    // DAGMan does not search PATH.
    let program = words.first_mut()?;
    if !program.contains('/') || program.starts_with('-') || program.contains('=') {
        *program = Path::new(".").join(&*program).to_string_lossy().into_owned();
    }
    let folder = dag.files.reach(dag.node(id).map_or(Path::new(""), |node| &node.folder));
    Some(Command::new(words).in_folder(&folder))
}

/// Where the node's submit description is, by a path that starts where the user is.
fn description_of(dag: DagContext<'_>, id: NodeId) -> Option<String> {
    let Some(node) = dag.node(id) else {
        return dag.files.trouble_of(&dag.state.nodes[id as usize].name)?.submit_file.as_deref().map(String::from);
    };
    dag.files.description_of(node)
}

fn submission(dag: DagContext<'_>, ids: &[NodeId], failure: &Failure) -> Diagnosis {
    let description = description_of(dag, ids[0]);
    let from = description.as_ref().map(|file| format!(" from {file}")).unwrap_or_default();
    let words = |detail: &Quote| {
        format!(": {}", excerpt(super::invalid::words_of(detail).trim_end_matches('.'), LONGEST_WORDS))
    };
    let cause = failure.detail.as_ref().map(words).unwrap_or_default();
    let summary = format!("{} could not be submitted{from}{cause}", dag.nodes(ids));
    let (rule, text) = if failure.is_refusal {
        (
            &SUBMIT_REFUSED,
            "The schedd did not accept the job. Change what its message asks for, or ask your site.".into(),
        )
    } else {
        let file = description.as_deref().unwrap_or("the node's submit file");
        (&SUBMIT_ERROR, format!("Fix {file}, or the node's line or VARS in the DAG file."))
    };
    let diagnosis = rule.diagnosis(summary).seen(failure.detail.as_ref().map(|detail| dag.quote(detail)));
    let defined =
        dag.node(ids[0]).map(|node| format!("{}: node \"{}\" is defined here", dag.files.cite(&node.place), node.name));
    diagnosis.seen(defined).fact("submit_file", description).manual(text)
}

fn job(dag: DagContext<'_>, ids: &[NodeId], failure: &Failure) -> Diagnosis {
    let jobs = ids.iter().filter_map(|&id| dag.failure_of(id)?.job);
    let ending = match failure.exit {
        Some(exit) => format!(" with {}", describe_exit(exit)),
        None => ": a job was removed".into(),
    };
    let diagnosis = JOB_FAILED.diagnosis(format!("{} failed{}{ending}", dag.nodes(ids), dag.times(ids)));
    let line = failure.job.filter(|_| failure.line > 0);
    let seen = line.map(|job| format!("{}: job {job} failed", dag.cite_output(failure.line)));
    let text = match description_of(dag, ids[0]) {
        _ if dag.files.is_pasted => "Run `htlog dags` in the DAG's folder, which quotes the job's error.".into(),
        Some(file) => format!("The nodes log is not here, so the job's stderr was not found. Its path is in {file}."),
        None => "The nodes log is not here, so the job's stderr was not found.".to_owned(),
    };
    with_exit(diagnosis.about_ids(jobs).seen(seen), failure.exit).manual(text)
}

fn unexplained(dag: DagContext<'_>, ids: &[NodeId]) -> Diagnosis {
    let counts = dag.state.counts;
    let done = format!("{} of {} succeeded", counts.get(NodeState::Succeeded), count(counts.total(), "node"));
    JOB_FAILED.diagnosis(format!("{} failed", dag.nodes(ids))).seen([done]).manual(where_the_cause_is(dag))
}

fn with_exit(diagnosis: Diagnosis, exit: Option<Exit>) -> Diagnosis {
    diagnosis.fact("exit_code", exit.and_then(Exit::code)).fact("signal", exit.and_then(Exit::signal))
}

/// DAGMan tries a submission six times, with ever longer pauses, and submits nothing else meanwhile.
fn failing_submission(dag: DagContext<'_>) -> Option<Diagnosis> {
    let waiting = dag.state.counted().filter(|(_, node)| node.state == NodeState::Waiting);
    let with_error =
        |(id, node): (NodeId, &NodeStatus)| Some((id, dag.files.trouble_of(&node.name)?.submit_error.clone()?));
    let (id, error) = waiting.filter_map(with_error).next()?;
    let failure = Failure { detail: Some(error), ..Failure::new(Stage::Submit, None, 0) };
    let mut diagnosis = submission(dag, &[id], &failure).rated(Severity::Warning);
    diagnosis.impacts.push(Impact::IsBeingRetried);
    diagnosis.subject.nodes = vec![id];
    Some(diagnosis)
}

/// For a DAG that has failed nodes which no file at hand names.
fn unnamed(dag: DagContext<'_>) -> Option<Diagnosis> {
    let failed = dag.state.unnamed.get(NodeState::Failed);
    let has_named_failure = dag.state.counts.get(NodeState::Failed) > failed;
    if failed == 0 || has_named_failure || dag.state.stop.is_some() {
        return None;
    }
    let summary = format!("{} of {} failed", count(failed, "node"), dag.name());
    Some(JOB_FAILED.diagnosis(summary).manual(where_the_cause_is(dag)))
}

fn where_the_cause_is(dag: DagContext<'_>) -> &'static str {
    match dag.files.is_pasted {
        true => "This text does not say why. Run `htlog dags` in the DAG's folder.",
        false => "The cause is in the DAG's .dagman.out file, which is missing or incomplete.",
    }
}
