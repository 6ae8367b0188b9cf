//! Jobs that exited 0 and have failed.

use serde_json::json;

use super::*;

const TRACEBACK: &str =
    "Traceback (most recent call last):\n  File \"fit.py\", line 9, in <module>\n    f()\nKeyError: 'pt'\n";
const WRAPPER: &str = "#!/bin/bash\npython3 fit.py \"$1\"\necho done\n";
/// The time of every event that `event` makes.
const THEN: u64 = 1_741_082_400;

fn ran(job: &str) -> String {
    submitted(job) + &started(job, "e1") + &ended(job, 0)
}

/// A sweep of cluster 7 in which every job exited 0, with an empty stderr and an output.
pub(super) fn sweep(jobs: usize, lines: &str) -> Desk {
    let desk = Desk::new();
    let file = format!("executable = run.sh\narguments = $(Process)\nlog = job.log\nerror = $(Process).err\n{lines}\n");
    desk.write("job.sub", format!("{file}queue {jobs}\n"));
    desk.write("run.sh", WRAPPER);
    desk.write("job.log", (0..jobs).map(|proc| ran(&format!("7.{proc}"))).collect::<String>());
    for proc in 0..jobs {
        desk.write(&format!("{proc}.err"), "");
        desk.write(&format!("out/{proc}.csv"), "1\n");
    }
    desk
}

fn suspects(report: &Value) -> Vec<&str> {
    let findings = report["findings"].as_array().unwrap().iter().filter(|it| it["id"] == "result-suspect");
    let mut jobs: Vec<&str> =
        findings.flat_map(|it| it["jobs"].as_array().unwrap()).map(|it| it.as_str().unwrap()).collect();
    jobs.sort_unstable();
    jobs
}

fn wait(desk: &Desk, options: &[&str]) -> i32 {
    desk.run(&[&["wait", "--timeout", "20s"], options].concat()).status
}

#[test]
fn a_hidden_traceback_is_named_with_the_line_that_hid_it() {
    let desk = sweep(4, "");
    desk.write("2.err", TRACEBACK);
    let report = desk.json(&["status"]);
    let finding = &report["findings"][0];
    assert_eq!((suspects(&report), &finding["facts"]["script_line"]), (vec!["7.2"], &json!(3)));
    assert!(finding["fixes"].to_string().contains("change line 2 to `python3 fit.py \\\"$1\\\" || exit`"));
    assert_eq!(commands(finding).last(), Some(&"htlog rerun job.log --verify -o rerun.sub"));
    assert_eq!((wait(&desk, &[]), wait(&desk, &["--verify"])), (0, 1));
    assert_eq!(desk.json(&["rerun"])["jobs"], json!([]));
    assert_eq!(desk.json(&["rerun", "--verify"])["jobs"], json!(["7.2"]));
}

#[test]
fn a_traceback_that_the_program_must_have_caught_is_no_alarm() {
    let desk = sweep(4, "");
    desk.write("2.err", TRACEBACK);
    for script in ["#!/bin/sh\nexec python3 fit.py\n", "#!/bin/sh -e\npython3 fit.py\necho done\n"] {
        desk.write("run.sh", script);
        assert_eq!(suspects(&desk.json(&["status"])), [""; 0], "{script}");
    }
    desk.write("job.sub", "executable = fit.py\nlog = job.log\nerror = $(Process).err\nqueue 4\n");
    assert_eq!(suspects(&desk.json(&["status"])), [""; 0]);
}

#[test]
fn what_every_job_prints_counts_only_if_the_script_hides_failures() {
    let desk = sweep(3, "");
    (0..3).for_each(|proc| desk.write(&format!("{proc}.err"), "Segmentation fault (core dumped)\n"));
    assert_eq!(suspects(&desk.json(&["status"])).len(), 3);
    desk.write("run.sh", "#!/bin/sh\n./fit\n");
    assert_eq!(suspects(&desk.json(&["status"])), [""; 0]);
}

#[test]
fn a_script_that_kills_its_own_helper_is_no_alarm() {
    let desk = sweep(2, "");
    desk.write("0.err", "run.sh: line 5: 12 Killed                  ./monitor\n");
    assert_eq!(suspects(&desk.json(&["status"])), ["7.0"]);
    desk.write("run.sh", "#!/bin/bash\n./monitor &\n./fit\nkill -9 $!\n");
    assert_eq!(suspects(&desk.json(&["status"])), [""; 0]);
}

#[test]
fn the_cure_does_not_clear_the_suspects_and_another_runs_stderr_makes_none() {
    let desk = sweep(4, "");
    desk.write("2.err", TRACEBACK);
    desk.write("run.sh", "#!/bin/bash\npython3 fit.py \"$1\"\n");
    ["job.log", "job.sub", "2.err"].iter().for_each(|name| desk.set_written(name, THEN));
    assert_eq!(suspects(&desk.json(&["status"])), ["7.2"]);
    desk.set_written("2.err", THEN + 3600);
    assert_eq!(suspects(&desk.json(&["status"])), [""; 0]);
}

#[test]
fn a_sample_is_read_until_one_job_is_suspect() {
    let desk = sweep(600, "");
    desk.write("599.err", TRACEBACK);
    let status = desk.run(&["status"]).out;
    assert!(status.contains("the stderr of 200 jobs that exited 0 was not read"), "{status}");
    assert_eq!(suspects(&desk.json(&["status", "--verify"])), ["7.599"]);
    desk.write("0.err", TRACEBACK);
    let report = desk.json(&["status"]);
    assert_eq!((suspects(&report), &report["checked"]["skipped"]), (vec!["7.0", "7.599"], &json!(0)));
}

#[test]
fn outputs_are_held_against_those_of_siblings() {
    let desk = sweep(5, "transfer_output_files = r.csv, done\ntransfer_output_remaps = \"r.csv = out/$(Process).csv\"");
    desk.write("done", "");
    assert_eq!(wait(&desk, &["--verify"]), 0);
    desk.write("out/1.csv", "");
    fs::remove_file(desk.path("out/3.csv")).unwrap();
    assert_eq!(suspects(&desk.json(&["status"])), [""; 0]);
    assert_eq!(suspects(&desk.json(&["status", "--verify"])), ["7.1", "7.3"]);
    // The user has moved the results away.
    fs::remove_dir_all(desk.path("out")).unwrap();
    assert_eq!(desk.json(&["rerun", "--verify"])["jobs"], json!([]));
    assert_eq!(suspects(&desk.json(&["status", "--expect", "out/$(Process).csv"])).len(), 5);
}

#[test]
fn an_expected_output_of_a_rerun_has_the_first_jobs_number() {
    let desk = sweep(3, "");
    let expect = ["--expect", "out/$(Process).csv"];
    fs::remove_file(desk.path("out/2.csv")).unwrap();
    assert_eq!(desk.run(&[&["rerun", "-o", "rerun.sub"], &expect[..]].concat()).status, 0);
    let note =
        format!("Job submitted from host: <192.0.2.10:9618?alias=ap.example.org>\n    \n    htlog-rerun/1 7.2 {THEN}");
    append(&desk.path("job.log"), event(0, "8.0", &note) + &started("8.0", "e1") + &ended("8.0", 0));
    assert_eq!(suspects(&desk.json(&[&["status"], &expect[..]].concat())), ["8.0"]);
    desk.write("out/2.csv", "1\n");
    assert_eq!(wait(&desk, &expect), 0);
}

#[test]
fn a_pattern_that_cannot_be_filled_in_proves_nothing() {
    let desk = sweep(2, "");
    let waited = desk.run(&["wait", "--timeout", "20s", "--expect", "out/$(sampel).csv"]);
    assert!(waited.status == 1 && waited.out.contains("out/$(sampel).csv could not be checked"), "{}", waited.out);
    // The shell took the macro for a command.
    assert_eq!(wait(&desk, &["--expect", "out/.csv"]), 2);
    fs::remove_file(desk.path("job.sub")).unwrap();
    assert_eq!(wait(&desk, &["--expect", "out/$(Process).csv"]), 0);
}

#[test]
fn a_node_that_lacks_its_input_points_to_its_parent() {
    let desk = Desk::new();
    let node = |job, name| event(0, job, &format!("Job submitted from host: <192.0.2.10:9618>\n    DAG Node: {name}"));
    let hold = held(
        "2.0",
        "Transfer input files failure: reading from file /d/x.dat: (errno 2) No such file or directory",
        13,
        2,
    );
    desk.write("a.dag", "JOB make a.sub\nJOB use a.sub\nPARENT make CHILD use\n");
    desk.write("a.sub", "executable = run.sh\nerror = $(JOB).err\nqueue\n");
    desk.write(
        "a.dag.nodes.log",
        node("1.0", "make") + &started("1.0", "e1") + &ended("1.0", 0) + &node("2.0", "use") + &hold,
    );
    desk.write("make.err", TRACEBACK);
    let evidence = desk.json(&["holds"])["findings"][0]["evidence"].to_string();
    assert!(evidence.contains("its parent \\\"make\\\" (1.0) exited 0, but likely failed: KeyError"), "{evidence}");
}

#[test]
fn jobs_that_are_held_for_an_output_are_grouped_by_their_errors() {
    let desk = sweep(3, "output = $(Process).out");
    let reason = "Transfer output files failure at execution point e1 while sending files to access point ap. \
                  Details: reading from file /x/execute/dir_1/res/: (errno 2) No such file or directory";
    let job = |id: &str| submitted(id) + &started(id, "e1") + &held(id, reason, 12, 2);
    desk.write("job.log", ["7.0", "7.1", "7.2"].map(job).concat());
    desk.write("0.err", TRACEBACK);
    desk.write("1.err", TRACEBACK);
    desk.write("2.out", "step 1\nERROR: no events were selected\n");
    let findings = &desk.json(&["holds"])["findings"];
    assert_eq!(
        findings[0]["summary"],
        "2 jobs held: the job ended without making an output file (res), after: KeyError: 'pt'"
    );
    assert!(findings[1]["evidence"].to_string().contains("2.out:2, its stdout: ERROR: no events were selected"));
}
