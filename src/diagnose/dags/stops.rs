//! DAGs that were aborted, removed or halted, or whose DAGMan met an error.

use super::context::DagContext;
use super::invalid::{self, words_of};
use crate::dag::{NodeState, Stop, names};
use crate::diagnose::causes::DAG_ABORTED;
use crate::diagnose::diagnosis::{Diagnosis, Impact};
use crate::diagnose::finding::Severity;
use crate::diagnose::registry::RuleId;
use crate::diagnose::rule::{Check, Rule};
use crate::diagnose::shell::Command;
use crate::diagnose::step::Step;
use crate::diagnose::wording::excerpt;

pub(crate) const DAG_HALTED: Rule = Rule {
    id: RuleId::DagHalted,
    severity: Severity::Error,
    title: "the DAG was halted",
    about: "A `.halt` file or `htcondor dag halt` lets running jobs end, and starts no more. DAGMan then writes a \
            rescue file and exits.",
    advice: "When DAGMan has exited, submit the DAG again, without `-force`.",
    checks: &[Check::Dag(|dag| match dag.state.stop {
        Some(Stop::Halted) => vec![with_unfinished(halted(dag), dag)],
        _ => Vec::new(),
    })],
};

pub(in crate::diagnose) fn aborted(dag: DagContext<'_>) -> Vec<Diagnosis> {
    let diagnosis = match dag.state.stop {
        Some(Stop::AbortRule) => abort_rule(dag),
        Some(Stop::Removed) => removed(dag),
        Some(Stop::Fatal) if invalid::diagnoses(dag).is_empty() => fatal(dag),
        Some(Stop::Fatal | Stop::Refused | Stop::Cycle | Stop::Halted) | None => return Vec::new(),
    };
    vec![with_unfinished(diagnosis, dag)]
}

fn with_unfinished(mut diagnosis: Diagnosis, dag: DagContext<'_>) -> Diagnosis {
    let left = dag.state.counts.get(NodeState::Blocked);
    if left > 0 && dag.state.is_over {
        diagnosis.impacts.push(Impact::NodesUnfinished(left));
    }
    diagnosis
}

fn removed(dag: DagContext<'_>) -> Diagnosis {
    let line = dag.files.run.as_ref().and_then(|run| run.removed);
    let seen = line.map(|line| format!("{}: DAGMan's own job was removed", dag.cite_output(line)));
    DAG_ABORTED.diagnosis(format!("{} was removed from the queue", dag.name())).seen(seen)
}

fn abort_rule(dag: DagContext<'_>) -> Diagnosis {
    let abort = dag.files.run.as_ref().and_then(|run| run.abort.as_ref());
    let cause = match abort.and_then(|abort| abort.node.as_ref().zip(abort.exit)) {
        Some((node, exit)) => format!("node \"{node}\" ended with {exit}, which its ABORT-DAG-ON line names"),
        None => "a node ended with the exit code that its ABORT-DAG-ON line names".into(),
    };
    let seen = abort.map(|abort| format!("{}: DAGMan got the ABORT exit value", dag.cite_output(abort.line)));
    let diagnosis = DAG_ABORTED.diagnosis(format!("DAGMan stopped {}: {cause}", dag.name())).seen(seen);
    let diagnosis = diagnosis.fact("node", abort.and_then(|abort| abort.node.as_deref()));
    diagnosis.manual("Fix that node. If this exit code means success, add `RETURN 0` to the ABORT-DAG-ON line.")
}

fn halted(dag: DagContext<'_>) -> Diagnosis {
    let run = dag.files.run.as_ref();
    let seen = run.and_then(|run| run.halted).map(|line| format!("{}: DAGMan halted", dag.cite_output(line)));
    if dag.state.is_over {
        return DAG_HALTED.diagnosis(format!("{} was halted", dag.name())).seen(seen);
    }
    let summary = format!("{} is halted: its running jobs continue, and no node will start", dag.name());
    let diagnosis = DAG_HALTED.diagnosis(summary).rated(Severity::Warning).seen(seen);
    let halt_file = names::beside(&dag.files.path, names::HALT);
    let delete = dag.files.has_halt_file.then(|| Command::new(["rm", "--", &halt_file.to_string_lossy()]));
    if run.is_some_and(|run| run.watches_halt_file) {
        return diagnosis.step(Step::run("To continue, delete the halt file.", delete));
    }
    let diagnosis = diagnosis.seen(dag.files.has_halt_file.then(|| format!("{} exists", halt_file.display())));
    // With the file still there, DAGMan would halt again at once.
    let cluster = dag.state.cluster.map_or("DAG_ID".into(), |cluster| cluster.to_string());
    let resume = Command::new(["htcondor", "dag", "resume", &cluster]);
    let command = delete.map_or(resume.clone(), |delete| delete.then(resume));
    diagnosis.step(Step::run("To continue, resume the DAG on the schedd's host.", command))
}

fn fatal(dag: DagContext<'_>) -> Diagnosis {
    let errors = dag.files.run.as_ref().map_or(&[][..], |run| &run.fatal);
    let ending = dag.state.exit.map(|exit| format!(" with {exit}")).unwrap_or_default();
    let cause = errors.first().map(|error| format!(": {}", excerpt(words_of(error), 200))).unwrap_or_default();
    let diagnosis = DAG_ABORTED.diagnosis(format!("DAGMan stopped {}{ending}{cause}", dag.name()));
    let diagnosis = diagnosis.seen(errors.iter().map(|error| dag.quote(error)));
    match (errors.is_empty(), &dag.files.run) {
        (false, _) => diagnosis
            .manual("Fix the error that DAGMan reports. If it is about a file, run `htlog doctor` on its folder."),
        (true, Some(_)) => diagnosis.seen(["DAGMan's output gives no cause".to_owned()]),
        (true, None) => diagnosis.seen(["the cause is in the DAG's .dagman.out file, which is not here".to_owned()]),
    }
}
