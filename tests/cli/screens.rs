//! What people type, and what they see first.

use std::io::{BufRead, BufReader};

use serde_json::json;

use super::*;

#[test]
fn ids_and_ranges_are_accepted_as_they_are_printed() {
    let desk = Desk::new();
    desk.write("a.log", (0..9).map(|proc| submitted(&format!("1.{proc}"))).collect::<String>() + &submitted("2.0"));
    assert_eq!(desk.json(&["1.4"])["job"]["id"], "1.4");
    assert_eq!(desk.json(&["show", "1.2-3"])["job"]["id"], "1.2");
    let lists: [&[&str]; 3] = [&["1.0-3,", "1.7"], &["status", "--job", "1.0-3,", "1.7", "a.log"], &["1.0-3, 1.7"]];
    assert_eq!(lists.map(|words| desk.json(words)["jobs"].clone()), [5; 3]);
    assert_eq!([&desk.json(&["2"])["jobs"], &desk.json(&["1-2"])["jobs"]], [1, 10]);
    assert_eq!(desk.run(&["jobs", "--json", "a.log", "1.0-3,", "1.7"]).rows().len(), 5);
    assert!(desk.run(&["wait", "--timeout", "100ms", "a.log", "1.4"]).err.contains("use `--job 1.4`"));
    desk.write("1.4", submitted("7.0"));
    assert_eq!(desk.run(&["jobs", "--json", "1.4"]).rows()[0]["id"], "7.0");
    assert_eq!(desk.json(&["1.4"])["groups"][0]["name"], "cluster 7");
}

#[test]
fn a_range_has_not_succeeded_until_its_last_job_has() {
    let desk = Desk::new();
    desk.write("a.log", [submitted("1.0"), submitted("1.1"), ended("1.0", 0), ended("1.1", 0)].concat());
    let wait = |range| desk.run(&["wait", "a.log", "--timeout", "100ms", "--job", range]).status;
    assert_eq!([wait("1.0-1"), wait("1.0-2")], [0, 4]);
}

#[test]
fn one_job_clusters_of_the_same_work_are_one_row_but_stay_apart_in_json() {
    let desk = Desk::new();
    for (number, sample) in ["ee", "mumu", "tautau", "bb", "cc", "gg"].iter().enumerate() {
        desk.write(&format!("fits/fit.{number}.log"), submitted(&format!("1{number}.0")));
        desk.write(&format!("skims/{sample}.log"), submitted(&format!("2{number}.0")));
    }
    desk.write("merge.log", submitted("30.0") + &held("30.0", "via condor_hold", 1, 0));
    let out = desk.run(&["status"]).out;
    let rows = out.lines().skip_while(|line| !line.starts_with("group")).skip(1).take_while(|line| !line.is_empty());
    let names: Vec<&str> = rows.filter_map(|row| row.split("  ").next()).collect();
    assert_eq!(names, ["cluster 30", "fits/fit.*.log (6 clusters)", "skims/*.log (6 clusters)"]);
    assert_eq!(desk.json(&["status"])["groups"].as_array().unwrap().len(), 13);
    assert!(desk.run(&["status", "--by", "cluster", "--all"]).out.contains("cluster 25"));
}

#[test]
fn with_no_terminal_a_watch_of_maps_ends_when_they_have() {
    let desk = Desk::new();
    let folder = fs::read_to_string(fixture("htmap/tags/some-errors")).unwrap();
    desk.copy("htmap/tags/some-errors", NOW);
    desk.copy(&format!("htmap/maps/{}", folder.trim()), NOW);
    let outcome = Outcome::of(desk.command(&["watch", "--maps"]).env("HTMAP_DIR", "htmap"));
    assert!(outcome.status == 0 && outcome.out.contains("2 succeeded, 4 failed"), "{}", outcome.out);
}

#[test]
fn a_rotation_is_no_missing_log_but_a_deletion_is() {
    let desk = Desk::new();
    desk.write("a.log", submitted("1.0"));
    let mut child = desk.command(&["watch", "--json", "a.log"]).stdout(Stdio::piped()).spawn().unwrap();
    let lines = BufReader::new(child.stdout.take().unwrap()).lines();
    let mut updates = lines.map(|line| serde_json::from_str::<Value>(&line.unwrap()).unwrap());
    updates.next();
    fs::rename(desk.path("a.log"), desk.path("earlier")).unwrap();
    std::thread::sleep(std::time::Duration::from_millis(300));
    desk.write("a.log", submitted("2.0") + &started("2.0", "e1"));
    let is_missing = |update: &Value| ids(update).contains(&"log-missing");
    let next = updates.find(|update| is_missing(update) || update["states"]["running"] == 1).unwrap();
    fs::remove_file(desk.path("a.log")).unwrap();
    let is_told = updates.any(|update| is_missing(&update));
    child.kill().and_then(|()| child.wait()).unwrap();
    assert!(!is_missing(&next) && is_told, "{next}");
}

#[test]
fn a_bare_word_is_a_node_if_a_dag_has_it_and_else_a_slip() {
    let desk = Desk::new();
    desk.copy("pool/dag", NOW);
    assert_eq!(desk.json(&["B"]), desk.json(&["show", "B"]));
    let slip = desk.run(&["stats"]);
    assert!(slip.status == 2 && slip.err.contains("did you mean `htlog status`"), "{}", slip.err);
    assert!(desk.run(&["merge"]).err.contains("merge: no such command, file or folder"));
}

#[test]
fn a_dags_row_has_the_nodes_that_only_dagmans_table_counts() {
    let desk = Desk::new();
    desk.copy("dags/pre-23/pre.dag.dagman.out", NOW);
    let group = &desk.json(&["status"])["groups"][0];
    assert_eq!((&group["outcomes"]["failed"], &group["outcomes"]["blocked"]), (&json!(1), &json!(1)));
}

#[test]
fn a_dag_that_failed_with_no_known_node_is_not_folded_as_finished() {
    let desk = Desk::new();
    for cluster in 1..=6 {
        let job = format!("{cluster}.0");
        desk.write(&format!("{cluster}.dag.dagman.log"), submitted(&job) + &started(&job, "ap") + &ended(&job, 1));
    }
    let out = desk.run(&["status"]).out;
    assert!(out.contains("(3 earlier, with failures)") && !out.contains("finished"), "{out}");
}
