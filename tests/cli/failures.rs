//! Failed jobs: their files, their errors, and their reruns.

use std::fs;

use serde_json::{Value, json};

use super::Desk;

/// 2026-01-01 10:00:00 UTC, when `job` has cluster 7 submitted.
const SUBMITTED: u64 = 1_767_261_600;
const SWEEP: &str =
    "executable = fit.sh\narguments = $(name) $(Process)\nlog = job.log\nerror = $(name).err\nqueue name from items\n";

/// A job's events. A later cluster runs a minute later.
fn job(cluster: u32, proc: u32, exit_code: i32, notes: &str) -> String {
    let header =
        |code, second| format!("{code:03} ({cluster}.{proc:03}.000) 2026-01-01 10:{:02}:{second:02}", cluster - 7);
    let notes = if notes.is_empty() { String::new() } else { format!("    {notes}\n") };
    format!(
        "{} Job submitted from host: <192.0.2.1:9618>\n{notes}...\n{} Job executing on host: <192.0.2.2:9618>\n...\n\
         {} Job terminated.\n\t(1) Normal termination (return value {exit_code})\n...\n",
        header(0, 0),
        header(1, 1),
        header(5, 2 + proc)
    )
}

fn cluster(number: u32, exit_codes: &[i32]) -> String {
    (0..).zip(exit_codes).map(|(proc, &code)| job(number, proc, code, "")).collect()
}

/// Five jobs, of which all but the first failed.
fn sweep() -> Desk {
    let desk = Desk::new();
    desk.write("job.sub", SWEEP);
    desk.write("items", "ant\nbee\ncat\ndog\nelk\n");
    desk.write("job.log", cluster(7, &[0, 1, 2, 1, 1]));
    desk.write("bee.err", "ValueError: no fit for bee\n");
    desk.write("cat.err", "starting\nValueError: no fit for cat\n");
    desk.write("dog.err", "OSError: [Errno 28] No space left on device: '/data/dog.h5'\n");
    desk.write("elk.err", "fit.sh: line 2: root: command not found\n");
    desk
}

fn field(desk: &Desk, name: &str) -> Value {
    desk.run(&["jobs", "--json"]).rows().iter().map(|row| row[name].clone()).collect()
}

fn groups(desk: &Desk) -> Value {
    let status = desk.json(&["status"]);
    status["findings"].as_array().unwrap().iter().map(|it| json!([it["id"], it["jobs"]])).collect()
}

#[test]
fn the_rerun_step_reaches_no_log_that_was_not_read() {
    let desk = sweep();
    desk.copy("dags/big", crate::NOW);
    desk.write("other.log", cluster(8, &[1]));
    let text = desk.run(&["status", "job.log", "other.log", "dags/big"]).out;
    assert!(text.contains("htlog rerun job.log other.log -o rerun.sub"), "{text}");
}

#[test]
fn jobs_are_grouped_by_their_error_and_not_their_exit_code() {
    let desk = sweep();
    let expected = json!([
        ["job-failed", ["7.1", "7.2"]],
        ["no-space", ["7.3"]],
        ["job-failed", ["7.3"]],
        ["job-failed", ["7.4"]]
    ]);
    assert_eq!(groups(&desk), expected);
    let text = desk.run(&["status"]).out;
    for words in
        ["cat.err:2: ValueError: no fit for cat", "items: bee; cat", "`root` is missing", "htlog rerun job.log"]
    {
        assert!(text.contains(words), "{words} is not in:\n{text}");
    }
}

#[test]
fn show_quotes_the_stderr_and_tells_how_to_run_the_job() {
    let story = sweep().json(&["show", "7.2"]);
    assert_eq!(story["stderr_end"], json!(["starting", "ValueError: no fit for cat"]));
    assert_eq!((&story["by_hand"], &story["job"]["item"]), (&json!("./fit.sh cat 2"), &json!("cat")));
}

#[test]
fn a_copied_folder_is_read_where_it_is() {
    let desk = Desk::new();
    desk.write("job.sub", "initialdir = /gone/run\nlog = logs/job.log\nerror = /gone/run/err/$(Process)\nqueue\n");
    desk.write("logs/job.log", cluster(7, &[1]));
    desk.write("err/0", "Error: copied\n");
    assert_eq!((field(&desk, "stderr"), field(&desk, "error")), (json!(["err/0"]), json!(["Error: copied"])));
}

#[test]
fn a_stderr_is_the_last_jobs_to_write_it() {
    let desk = Desk::new();
    desk.write("job.sub", "log = job.log\nerror = all.err\nqueue 2\n");
    desk.write("job.log", cluster(7, &[1, 0]));
    desk.write("all.err", "Error: of the later job\n");
    let text = desk.run(&["status"]).out;
    assert!(text.contains("but 7.1 wrote to it later") && !text.contains("Error: of"), "{text}");
}

#[test]
fn a_list_that_has_changed_gives_no_items() {
    let desk = sweep();
    desk.write("items", "ant\r\nbee\r\ncat\r\ndog\r\nelk\r\n\r\n");
    assert_eq!(field(&desk, "item"), json!(["ant", "bee", "cat", "dog", "elk"]));
    desk.write("items", "bee\ncat\n");
    assert_eq!(field(&desk, "item"), json!([null, null, null, null, null]));
    let rerun = desk.run(&["rerun", "-o", "again.sub"]);
    assert!(rerun.out.contains("job.sub no longer has the items"), "{}", rerun.out);
    assert_eq!((rerun.status, desk.path("again.sub").exists()), (1, false));
}

#[test]
fn of_two_submit_files_with_one_log_only_what_both_say_is_known() {
    let desk = sweep();
    desk.write("other.sub", SWEEP.replace("$(Process)", "--test"));
    assert_eq!((&field(&desk, "arguments")[1], &field(&desk, "stderr")[1]), (&Value::Null, &json!("bee.err")));
    assert!(desk.run(&["rerun"]).out.contains("job.sub, other.sub"));
}

#[test]
fn a_submit_files_success_code_is_a_success() {
    let desk = Desk::new();
    desk.write("job.sub", "log = job.log\nsuccess_exit_code = 3\nqueue\n");
    desk.write("job.log", cluster(7, &[3]));
    assert_eq!((desk.run(&["wait", "--fail-fast"]).status, field(&desk, "state")), (0, json!(["succeeded"])));
}

#[test]
fn a_sweep_succeeds_with_its_rerun_and_with_no_other_cluster() {
    let desk = sweep();
    let rerun = desk.json(&["rerun", "-o", "again.sub"]);
    assert_eq!(rerun["steps"][0]["command"], "condor_submit again.sub");
    let text = fs::read_to_string(desk.path("again.sub")).unwrap();
    assert!(text.contains("arguments = $(name) $(htlog_process)\n"), "{text}");
    assert!(text.contains(&format!("(\n  7 1 {SUBMITTED} bee\n  7 2 ")), "{text}");

    let first = fs::read_to_string(desk.path("job.log")).unwrap();
    let again = |stamp: u64, last_code: i32| -> String {
        let code = |proc| if proc == 3 { last_code } else { 0 };
        (0..4).map(|proc| job(8, proc, code(proc), &format!("htlog-rerun/1 7.{} {stamp}", proc + 1))).collect()
    };
    for (later, status) in [(cluster(8, &[0; 4]), 1), (again(SUBMITTED - 100, 0), 1), (again(SUBMITTED, 0), 0)] {
        desk.write("job.log", first.clone() + &later);
        assert_eq!(desk.run(&["wait"]).status, status, "{later}");
    }
    assert_eq!(groups(&desk), json!([]));

    desk.write("job.log", first + &again(SUBMITTED, 1));
    assert_eq!(groups(&desk), json!([["job-failed", ["8.3"]]]));
    assert!(desk.run(&["rerun"]).out.contains(&format!("(\n  7 4 {SUBMITTED} elk\n)\n")));
}

#[test]
fn rerun_writes_over_no_file_but_its_own() {
    let desk = sweep();
    assert_eq!(desk.run(&["rerun", "-o", "job.sub"]).status, 2);
    assert_eq!(fs::read_to_string(desk.path("job.sub")).unwrap(), SWEEP);
    assert_eq!([(); 2].map(|()| desk.run(&["rerun", "-o", "again.sub"]).status), [0, 0]);
}

#[test]
fn a_spooled_jobs_stderr_is_where_it_was_fetched_to() {
    let desk = Desk::new();
    desk.write("job.log", cluster(7, &[1]));
    desk.write("out/e", "Error: spooled\n");
    let ad = json!([{
        "ClusterId": 7, "ProcId": 0, "JobStatus": 4, "ExitCode": 1, "Iwd": "/spool/7", "Err": "_condor_stderr",
        "SUBMIT_Iwd": desk.path(""), "SUBMIT_UserLog": desk.path("job.log"), "StageOutFinish": 1,
        "SUBMIT_TransferOutputRemaps": "_condor_stdout=out/o;_condor_stderr=out/e",
    }]);
    desk.script("condor_q", &format!("echo '{ad}'"));
    desk.script("condor_history", "true");
    assert_eq!(desk.run(&["jobs", "--json", "--queue"]).rows()[0]["error"], "Error: spooled");
}

#[test]
fn a_nodes_files_come_from_its_description_and_vars() {
    let desk = Desk::new();
    desk.write("flow.dag", "JOB fit fit.sub DIR run\nVARS fit mass=\"110\"\n");
    desk.write("run/fit.sub", "executable = fit.sh\narguments = $(mass)\nerror = $(JOB).$(mass).err\nqueue\n");
    desk.write("run/fit.110.err", "KeyError: 'pt'\n");
    desk.write("flow.dag.nodes.log", job(7, 0, 1, "DAG Node: fit"));
    assert_eq!((field(&desk, "arguments"), field(&desk, "error")), (json!(["110"]), json!(["KeyError: 'pt'"])));
}

#[test]
fn a_submit_file_for_another_log_of_the_same_name_is_not_taken() {
    let desk = Desk::new();
    desk.write("old.sub", "executable = old.sh\nlog = /gone/old/job.log\nqueue\n");
    desk.write("new/job.log", cluster(7, &[1]));
    assert_eq!(field(&desk, "command"), json!([null]));
}
