//! The DAG language.

use super::super::graph::Limit;
use super::*;

fn children<'a>(graph: &'a Graph, name: &str) -> Vec<&'a str> {
    let ids = graph.relatives(graph.find(name).unwrap(), Graph::children);
    ids.into_iter().map(|id| &*graph.node(id).name).collect()
}

fn node<'a>(graph: &'a Graph, name: &str) -> &'a Node {
    graph.node(graph.find(name).unwrap())
}

fn faults(graph: &Graph) -> Vec<(String, Problem)> {
    graph.faults.iter().map(|fault| (fault.place.to_string(), fault.problem.clone())).collect()
}

#[test]
fn a_line_may_name_a_node_that_comes_later() {
    let graph =
        graph("parent a \\\r\n # between\r\n  Child b\r\n\r\n// note\r\njob a a.sub\r\nJob\tb 'my b.sub' dir x");
    assert_eq!(faults(&graph), []);
    assert_eq!(children(&graph, "a"), ["b"]);
    assert_eq!(node(&graph, "b").work, Work::SubmitFile("my b.sub".into()));
    assert_eq!(&*node(&graph, "b").folder, Path::new("x"));
}

#[test]
fn settings_reach_their_nodes() {
    let graph = graph(
        "JOB a s\nJOB b s\nFINAL z s\nRETRY ALL_NODES 2\nRETRY b 5 unless_exit -3\nVARS all_nodes k=\"1\"\n\
         VARS b APPEND k = \"a \\\"b\\\"\" +Tag=\"\"\nSCRIPT DEFER 4 60 DEBUG pre.out ALL PRE a check.sh $JOB  x",
    );
    assert_eq!(faults(&graph), []);
    assert_eq!(["a", "b", "z"].map(|name| node(&graph, name).retry.times), [2, 5, 0]);
    assert_eq!(node(&graph, "b").retry.unless_exit, Some(-3));
    let macros: Vec<_> = node(&graph, "b").macros().into_iter().map(|it| format!("{}={}", it.name, it.value)).collect();
    assert_eq!(macros, ["k=1", "k=a \"b\"", "My.Tag="]);
    let script = node(&graph, "a").pre.as_ref().unwrap();
    assert_eq!((&*script.command, script.output.as_deref()), ("check.sh $JOB  x", Some("pre.out")));
}

#[test]
fn inline_descriptions_are_no_commands() {
    let graph =
        graph("JOB a {\n  error = a.err\n} DIR d\nJOB b shared\nSUBMIT-DESCRIPTION shared @=end\nJOB = 1\n@end\n");
    assert_eq!(faults(&graph), []);
    let Work::Inline(own) = &node(&graph, "a").work else { panic!("not inline") };
    assert_eq!((&*own.text, own.place.line, &*node(&graph, "a").folder), ("  error = a.err\n", 2, Path::new("d")));
    assert!(matches!(&node(&graph, "b").work, Work::Inline(shared) if &*shared.text == "JOB = 1\n"));
}

#[test]
fn splices_join_at_their_ends_and_bring_their_folder() {
    let graph = graph_of(&[
        ("f.dag", "JOB a s\nSPLICE out o.dag DIR d\nINCLUDE more.dag\nPARENT a CHILD out\nPARENT out CHILD z"),
        ("more.dag", "JOB z s"),
        ("d/o.dag", "JOB x s DIR e\nSPLICE in i.dag\nPARENT x CHILD in"),
        ("d/i.dag", "JOB p s\nSUBDAG EXTERNAL q q.dag"),
    ]);
    assert_eq!(faults(&graph), []);
    assert_eq!(children(&graph, "a"), ["out+x"]);
    assert_eq!(children(&graph, "out+x"), ["out+in+p", "out+in+q"]);
    assert_eq!(children(&graph, "out+in+q"), ["z"]);
    assert_eq!(&*node(&graph, "out+x").folder, Path::new("d/e"));
    assert_eq!(node(&graph, "out+in+q").sub_dag(), Some("d/q.dag".into()));
}

#[test]
fn pins_connect_splices() {
    let graph = graph_of(&[
        ("f.dag", "SPLICE s one.dag\nSPLICE t one.dag\nCONNECT s t"),
        ("one.dag", "JOB a s\nJOB b s\nPIN_OUT a 1\nPIN_IN b 1"),
    ]);
    assert_eq!((children(&graph, "s+a"), children(&graph, "s+b")), (vec!["t+b"], vec![]));
}

#[test]
fn faults_have_their_lines() {
    let graph = graph("JOB a s\nJOBB b s\nJOB a s\nPARENT a CHILD c\nRETRY a\nINCLUDE gone.dag\nJOB d {\n");
    let lines: Vec<u32> = graph.faults.iter().map(|fault| fault.place.line).collect();
    assert_eq!(lines, [2, 3, 7, 4, 5, 6]);
    assert_eq!(graph.faults[0].problem, Problem::UnknownCommand { word: "JOBB".into(), nearest: Some("JOB") });
    assert_eq!(graph.faults[3].problem, Problem::UnknownNode("c".into()));
}

#[test]
fn a_circle_of_files_is_named() {
    let graph = graph_of(&[("f.dag", "JOB a s\nSPLICE s g.dag"), ("g.dag", "\nINCLUDE ./f.dag")]);
    assert_eq!(faults(&graph), [("g.dag:2".into(), Problem::Circle("f.dag".into()))]);
    assert!(graph.nodes.is_empty());
}

#[test]
fn a_circle_under_ever_new_names_meets_the_limit_of_nesting() {
    let sources = Sources { files: vec!["f.dag".into()], ..Sources::default() };
    let graph = build(&sources, &mut |_| Ok("SPLICE s f.dag DIR link\nSPLICE t f.dag DIR link".into()));
    assert_eq!(graph.faults[0].problem, Problem::OverLimit(Limit::Nesting));
}

#[test]
fn many_parents_by_many_children_cost_their_sum() {
    let names = |letter: char| (0..10_000).map(move |number| format!("{letter}{number} "));
    let jobs: String = names('p').chain(names('c')).map(|name| format!("JOB {name} s\n")).collect();
    let (parents, children): (String, String) = (names('p').collect(), names('c').collect());
    let graph = graph(&format!("{jobs}PARENT {parents} CHILD {children}"));
    assert_eq!((graph.nodes.len(), graph.children(0).len()), (20_001, 1));
    assert_eq!(graph.relatives(0, Graph::children).len(), 10_000);
}

#[test]
fn a_cycle_is_found_and_a_diamond_is_none() {
    let jobs = "JOB a s\nJOB b s\nJOB c s\nJOB d s\nPARENT a CHILD b c\nPARENT b c CHILD d\n";
    assert_eq!(graph(jobs).cycle(), None);
    assert_eq!(graph(&format!("{jobs}PARENT d CHILD b")).cycle(), Some(vec![1, 3]));
}
