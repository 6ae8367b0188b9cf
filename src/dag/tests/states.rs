//! Nodes' states and DAGs' outcomes, on real runs of HTCondor 23.9 and 25.14.

use std::fs;

use rustc_hash::FxHashMap;

use super::super::rescue::Rescue;
use super::super::run::Run;
use super::super::status_file::StatusFile;
use super::*;
use crate::job::{Exit, State};

use DagOutcome as Outcome;
use NodeState::*;

const RUNS: [(&str, Outcome, Option<Stop>); 27] = [
    ("abort/abort.dag", Outcome::Failed, Some(Stop::AbortRule)),
    ("below/dags/a.dag", Outcome::Failed, None),
    ("big/big.dag", Outcome::Failed, None),
    ("broken/broken.dag", Outcome::Failed, None),
    ("broken-23/broken.dag", Outcome::Failed, None),
    ("converged/flow.dag", Outcome::Succeeded, None),
    ("crash/f.dag", Outcome::Failed, Some(Stop::Refused)),
    ("cycle/x.dag", Outcome::Failed, Some(Stop::Cycle)),
    ("dagman-held/k.dag", Outcome::Running, None),
    ("halt/h.dag", Outcome::Failed, Some(Stop::Halted)),
    ("held/held.dag", Outcome::Held, None),
    ("joins/j.dag", Outcome::Failed, None),
    ("joins-23/j.dag", Outcome::Failed, None),
    ("multi/mm.dag", Outcome::Failed, None),
    ("post/post.dag", Outcome::Failed, None),
    ("pre-23/pre.dag", Outcome::Failed, None),
    ("pre-after-rescue/pre.dag", Outcome::Succeeded, None),
    ("recovered-23/k.dag", Outcome::Failed, None),
    ("removed-23/p.dag", Outcome::Failed, Some(Stop::Removed)),
    ("rescued/r.dag", Outcome::Failed, None),
    ("running/p.dag", Outcome::Running, None),
    ("running-23/p.dag", Outcome::Running, None),
    ("several/a.dag", Outcome::Failed, None),
    ("sub/outer.dag", Outcome::Failed, None),
    ("typo/t.dag", Outcome::Failed, Some(Stop::Refused)),
    ("typo-23/t.dag", Outcome::Failed, Some(Stop::Refused)),
    ("usedagdir-23/one/a.dag", Outcome::Failed, None),
];

fn state(files: &DagFiles) -> DagState {
    DagState::of(files, &FxHashMap::default(), None)
}

fn totals(state: &DagState) -> [u64; 3] {
    [state.counts.total(), state.counts.get(Succeeded), state.counts.get(Failed)]
}

#[test]
fn each_run_has_its_outcome() {
    for (name, outcome, stop) in RUNS {
        let state = state(&read(name));
        assert_eq!((state.outcome, state.stop), (Some(outcome), stop), "{name}");
    }
}

#[test]
fn counts_equal_dagmans_at_every_table_that_it_wrote() {
    let mut tables = 0;
    for (name, ..) in RUNS {
        for has_dag_file in [true, false] {
            let mut files = DagFiles { run: Some(Run::default()), metrics: None, ..read(name) };
            files.graph.take_if(|_| !has_dag_file);
            let has_several_files = files.launch.as_ref().is_some_and(|launch| launch.files.len() > 1);
            let output = fs::read_to_string(names::beside(&files.path, names::OUTPUT)).unwrap();
            for line in output.split_inclusive('\n') {
                let run = files.run.as_mut().unwrap();
                run.read(line);
                let Some(own) = run.totals.filter(|_| run.totals_line == run.lines) else { continue };
                files.rescue = run.rescue_written.or(run.rescue_used).map(|number| {
                    let path = names::rescue_file(&files.path, has_several_files, number);
                    Rescue::parse(&fs::read_to_string(path).unwrap(), number)
                });
                let line = run.lines;
                let mut ours = totals(&state(&files));
                // We take a join node to be done a few seconds before DAGMan does.
                if name.starts_with("joins") && ours[1] > own.done.into() {
                    ours[1] = own.done.into();
                }
                assert_eq!(ours, [own.nodes, own.done, own.failed].map(u64::from), "{name}:{line} {has_dag_file}");
                tables += 1;
            }
        }
    }
    assert!(tables > 300, "{tables}");
}

#[test]
fn a_run_in_progress_has_nodes_in_every_state() {
    for name in ["running/p.dag", "running-23/p.dag"] {
        let state = state(&read(name));
        assert_eq!(names_in(&state, Succeeded), ["done", "skip", "noop", "already", "forgiven"]);
        assert_eq!(names_in(&state, Failed), ["bad", "unless", "preretry", "noscript", "nosub"]);
        assert_eq!(names_in(&state, Running), ["long", "pre", "post"]);
        assert_eq!([Held, Waiting, Blocked].map(|it| names_in(&state, it)), [["stuck"], ["after"], ["behind"]]);
    }
}

#[test]
fn the_status_file_stands_in_for_the_output() {
    let text = fs::read_to_string(fixture("running/p.status")).unwrap();
    let state = state(&DagFiles { run: None, status_file: Some(StatusFile::parse(&text)), ..read("running/p.dag") });
    assert_eq!((state.outcome, totals(&state)), (Some(Outcome::Running), [16, 5, 5]));
    let preretry = state.nodes.iter().find(|node| &*node.name == "preretry").unwrap();
    assert_eq!((preretry.tries, preretry.failure.as_ref().unwrap().step), (3, Step::Pre));
}

#[test]
fn the_rescue_and_metrics_files_stand_in_for_the_output() {
    let big = DagFiles { run: None, ..read("big/big.dag") };
    assert_eq!((state(&big).outcome, names_in(&state(&big), Failed)), (Some(Outcome::Failed), vec!["fit"]));
    let alone = DagFiles { graph: None, rescue: None, ..big };
    assert_eq!((state(&alone).outcome, totals(&state(&alone))), (Some(Outcome::Failed), [19, 8, 1]));
}

#[test]
fn a_resubmitted_dag_is_running_before_dagman_writes_a_line() {
    let files = read("big/big.dag");
    let waiting =
        DagState::of(&files, &FxHashMap::default(), Some(Manager { cluster: 99, state: State::Idle, exit: None }));
    assert_eq!((waiting.outcome, totals(&waiting)), (Some(Outcome::Running), [19, 7, 0]));
    let same = Manager { cluster: 16, state: State::Running, exit: None };
    assert_eq!(DagState::of(&files, &FxHashMap::default(), Some(same)).outcome, Some(Outcome::Failed));
}

#[test]
fn a_halt_file_halts_a_run_whose_output_is_silent_about_it() {
    assert_eq!(state(&DagFiles { has_halt_file: true, ..read("running/p.dag") }).stop, Some(Stop::Halted));
}

#[test]
fn a_node_added_after_the_run_is_not_counted() {
    let mut files = read("pre-after-rescue/pre.dag");
    files.graph = Some(graph(&(fs::read_to_string(&files.path).unwrap() + "JOB later n.sub\n")));
    assert_eq!(names_in(&state(&files), Succeeded), ["A", "B", "C"]);
}

/// The states of a DAG whose node `a` has had `tries` tries, and whose last job exited with `code`.
fn after_job(text: &str, tries: u32, code: i32) -> (Option<Outcome>, Vec<NodeState>) {
    let counts = [if code == 0 { NodeState::Succeeded } else { NodeState::Failed }].into_iter().collect();
    let failed_job = (code != 0).then_some((crate::JobId::new(5, 0), Some(Exit::Code(code))));
    let jobs = [("a", NodeJobs { cluster: 5, tries, counts, failed_job, post: None })].into_iter().collect();
    let graph = Some(graph(&format!("JOB a s\nJOB b s\n{text}")));
    let state = DagState::of(&DagFiles { graph, ..DagFiles::default() }, &jobs, None);
    (state.outcome, state.nodes.iter().map(|node| node.state).collect())
}

#[test]
fn the_dag_file_says_whether_a_failed_job_is_the_end() {
    let goes_on = |states: [NodeState; 2]| (Some(Outcome::Running), states.to_vec());
    let has_failed = (Some(Outcome::Failed), vec![Failed, Blocked]);
    assert_eq!(after_job("PARENT a CHILD b", 1, 0), goes_on([Succeeded, Waiting]));
    assert_eq!(after_job("PARENT a CHILD b", 1, 1), has_failed);
    assert_eq!(after_job("PARENT a CHILD b\nRETRY a 2", 2, 1), goes_on([Waiting, Waiting]));
    assert_eq!(after_job("PARENT a CHILD b\nRETRY a 2", 3, 1), has_failed);
    assert_eq!(after_job("PARENT a CHILD b\nRETRY a 2 UNLESS-EXIT 1", 1, 1), has_failed);
    assert_eq!(after_job("PARENT a CHILD b\nSCRIPT POST a x", 1, 1), goes_on([Running, Waiting]));
    assert_eq!(after_job("PARENT a CHILD b\nTOLERANCE a 1", 1, 1), goes_on([Succeeded, Waiting]));
    assert_eq!(after_job("WEAK PARENT a CHILD b", 1, 1), goes_on([Failed, Waiting]));
}

#[test]
fn like_nodes_fold_into_one_group() {
    let files = read("big/big.dag");
    let folded = fold(files.graph.as_ref().unwrap(), &state(&files));
    let groups: Vec<_> = folded.groups.iter().map(|group| (&*group.label, group.counts.total())).collect();
    assert_eq!(groups, [("prep", 1), ("sim*", 6), ("fit", 1), ("plot*", 10), ("FINAL tidy", 1)]);
    assert_eq!(folded.edges, [(0, 1), (1, 2), (2, 3)]);
}

#[test]
fn a_long_chain_folds_too() {
    let text: String = (0..10_000).map(|at| format!("JOB n{at} s\nPARENT n{} CHILD n{at}\n", at - 1)).collect();
    let files = DagFiles { graph: Some(graph(&text)), ..DagFiles::default() };
    let folded = fold(files.graph.as_ref().unwrap(), &state(&files));
    assert_eq!((folded.groups.len(), folded.edges.len()), (12, 11));
}
