//! Asking the schedd, with scripts standing in for its commands.

use serde_json::json;

use super::*;

fn answering(desk: &Desk, program: &str, ads: Value) {
    desk.write(&format!("{program}.json"), ads.to_string());
    desk.script(program, &format!("echo {program} \"$@\" >> asked; cat {program}.json"));
}

fn with_an_idle_job() -> Desk {
    let desk = Desk::new();
    desk.write("a.log", submitted("7.0"));
    answering(&desk, "condor_q", json!([]));
    answering(&desk, "condor_history", json!([]));
    desk
}

fn ad(log: PathBuf, status: i32) -> Value {
    json!({"ClusterId": 7, "ProcId": 0, "JobStatus": status, "UserLog": log, "EnteredCurrentStatus": 1_741_090_000})
}

#[test]
fn a_hold_that_no_log_has_is_found_through_a_symlink() {
    let desk = with_an_idle_job();
    std::os::unix::fs::symlink(desk.path(""), desk.path("link")).unwrap();
    let mut ad = ad(desk.path("link/a.log"), 5);
    (ad["HoldReason"], ad["HoldReasonCode"]) = (json!("Failed to initialize user log"), json!(22));
    answering(&desk, "condor_q", json!([ad]));
    assert_eq!(ids(&desk.json(&["holds", "a.log"])), ["user-log-init", "log-stale"]);
    assert!(fs::read_to_string(desk.path("asked")).unwrap().starts_with("condor_q -name ap.example.org -allusers"));
    assert_eq!(desk.run(&["holds", "a.log", "--no-queue"]).status, 0);
}

#[test]
fn the_same_id_with_another_log_proves_nothing() {
    let desk = with_an_idle_job();
    answering(&desk, "condor_q", json!([ad("/elsewhere/a.log".into(), 5)]));
    assert_eq!(desk.json(&["status", "a.log"])["states"]["idle"], 1);
}

#[test]
fn the_history_ends_a_job_and_its_stderr_is_read() {
    let desk = with_an_idle_job();
    desk.write("job.err", "OSError: [Errno 28] No space left on device\n");
    let mut ad = ad(desk.path("a.log"), 4);
    (ad["ExitCode"], ad["Err"]) = (json!(1), json!(desk.path("job.err")));
    answering(&desk, "condor_history", json!([ad]));
    let status = desk.json(&["status", "a.log"]);
    assert_eq!(ids(&status), ["no-space", "job-failed", "log-stale"]);
    assert!(status["findings"][1]["evidence"].to_string().contains("job.err:1: OSError"));
}

#[test]
fn a_failed_query_is_a_note_and_not_an_empty_queue() {
    let desk = with_an_idle_job();
    desk.script("condor_q", "echo 'Failed to connect' >&2; exit 1");
    let status = desk.json(&["status", "a.log"]);
    assert_eq!((ids(&status), &status["states"]["idle"]), (vec!["long-idle", "schedd-unreachable"], &json!(1)));
}

#[test]
fn a_log_that_can_be_trusted_asks_nobody() {
    let desk = with_an_idle_job();
    append(&desk.path("a.log"), started("7.0", "e1") + &ended("7.0", 0));
    desk.run(&["status", "a.log"]);
    assert!(!desk.path("asked").exists());
    desk.run(&["status", "a.log", "--queue"]);
    assert!(desk.path("asked").exists());
}

fn with(mut ad: Value, more: Value) -> Value {
    ad.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    ad
}

fn held_with_no_log(cluster: i32, owner: &str) -> Value {
    json!({"ClusterId": cluster, "ProcId": 0, "JobStatus": 5, "Owner": owner, "HoldReasonCode": 15, "HoldReason": ""})
}

#[test]
fn jobs_with_no_log_are_found_by_their_owner() {
    let desk = Desk::new();
    let ads = [held_with_no_log(1, "alice"), held_with_no_log(2, "bob"), held_with_no_log(3, "bob")];
    answering(&desk, "condor_q", json!(ads));
    for (args, held) in [(&["--mine"][..], 1), (&[], 1), (&["--user", "bob"], 2), (&["--user", "all"], 3)] {
        assert_eq!(desk.json(&[&["holds"], args].concat())["held"], held, "{args:?}");
    }
    let groups = &desk.json(&["holds", "--user", "all"])["groups"];
    assert_eq!((&groups[0]["name"], &groups[0]["states"]["held"]), (&json!("bob"), &json!(2)));
    assert!(fs::read_to_string(desk.path("asked")).unwrap().contains("Owner =?= \"alice\""));
    assert_eq!(desk.run(&["holds", "--no-queue"]).status, 2);
}

#[test]
fn the_logs_that_a_users_jobs_name_are_read() {
    let desk = Desk::new();
    desk.write("far/a.log", submitted("7.0") + &submitted("7.1") + &ended("7.1", 0));
    answering(&desk, "condor_q", json!([with(ad(desk.path("far/a.log"), 1), json!({"Owner": "alice"}))]));
    let rows = desk.run(&["jobs", "--json", "--mine"]).rows();
    assert_eq!(rows.iter().map(|job| &job["owner"]).collect::<Vec<_>>(), ["alice", "alice"]);
}

#[test]
fn wait_hears_the_schedd_before_it_says_held_or_done() {
    let desk = with_an_idle_job();
    append(&desk.path("a.log"), held("7.0", "Pre script failed.", 43, 0));
    let wait = || desk.run(&["wait", "a.log", "--timeout", "3s"]).status;
    assert_eq!(wait(), 3);
    answering(&desk, "condor_history", json!([with(ad(desk.path("a.log"), 4), json!({"ExitCode": 0}))]));
    assert_eq!(wait(), 0);
}

#[test]
fn the_history_of_an_earlier_run_does_not_end_a_wait_for_a_missing_log() {
    let desk = with_an_idle_job();
    answering(&desk, "condor_history", json!([with(ad(desk.path("new.log"), 4), json!({"ExitCode": 0}))]));
    assert_eq!(desk.run(&["wait", "new.log", "--timeout", "2s"]).status, 4);
}

#[test]
fn another_exit_code_can_be_the_success() {
    let desk = with_an_idle_job();
    append(&desk.path("a.log"), ended("7.0", 3));
    let exited = with(ad(desk.path("a.log"), 4), json!({"ExitCode": 3}));
    for (success, status) in [(3, 0), (4, 1)] {
        answering(&desk, "condor_history", json!([with(exited.clone(), json!({"JobSuccessExitCode": success}))]));
        assert_eq!(desk.run(&["wait", "a.log", "--queue"]).status, status);
    }
}

#[test]
fn totals_have_the_jobs_that_a_factory_has_still_to_make() {
    let desk = with_an_idle_job();
    let opened = event(35, "7.-1", "Cluster submitted from host: <192.0.2.10:9618?alias=ap.example.org>");
    desk.write("a.log", opened + &submitted("7.0"));
    assert_eq!(desk.json(&["status", "a.log"])["work"]["is_total_known"], false);
    answering(&desk, "condor_q", json!([with(ad(desk.path("a.log"), 1), json!({"TotalSubmitProcs": 50}))]));
    let status = desk.json(&["status", "a.log"]);
    assert_eq!((&status["jobs"], &status["work"]["outcomes"]["waiting"]), (&json!(50), &json!(49)));
}

#[test]
fn every_command_says_that_the_schedd_could_not_be_asked() {
    let desk = with_an_idle_job();
    desk.script("condor_q", "echo 'Failed to connect' >&2; exit 1");
    for command in [&["status"][..], &["holds"], &["jobs"], &["usage"], &["show", "7.0"], &["wait", "--timeout", "2s"]]
    {
        let Outcome { out, err, .. } = desk.run(&[command, &["a.log"]].concat());
        assert!((out + &err).contains("could not be asked"), "{command:?}");
    }
}

#[test]
fn a_spooled_jobs_output_is_named_until_it_is_fetched() {
    let desk = with_an_idle_job();
    desk.write("a.log", "");
    let spooled = json!({"ExitCode": 0, "Iwd": "/spool/7/0", "SUBMIT_Iwd": desk.path("")});
    let spooled = with(ad("a.log".into(), 4), spooled);
    answering(&desk, "condor_q", json!([spooled]));
    let status = desk.json(&["status", "a.log"]);
    assert_eq!(ids(&status), ["output-spooled"]);
    assert!(commands(&status["findings"][0])[0].starts_with("condor_transfer_data "));
    answering(&desk, "condor_q", json!([with(spooled, json!({"StageOutFinish": 1_741_090_000}))]));
    assert!(!ids(&desk.json(&["status", "a.log"])).contains(&"output-spooled"));
}

#[test]
fn a_job_that_no_slot_can_run_gets_the_clause_and_the_most_on_offer() {
    let desk = with_an_idle_job();
    let requirements = "/Expr(TARGET.OpSys == \"LINUX\" && TARGET.Memory >= RequestMemory)/";
    let asks = json!({"JobUniverse": 5, "RequestMemory": 99_999, "Requirements": requirements});
    answering(&desk, "condor_q", json!([with(ad(desk.path("a.log"), 1), asks)]));
    // A slot's memory, disk, CPUs and GPUs, and whether it meets each clause.
    let with_slots = |rows: &str| {
        desk.script("condor_status", &format!("printf '{rows}'"));
        desk.json(&["status", "a.log"])
    };
    let status = with_slots(r"2048\t1\t1\t0\t1\t0\n16384\t1\t1\t0\t1\t0\n");
    assert_eq!(ids(&status), ["never-matches"]);
    assert!(commands(&status["findings"][0])[0].ends_with("&& RequestMemory > 16384' RequestMemory 16384"));
    assert!(
        with_slots(r"2048\t1\t1\t0\t1\t0\n100000\t1\t1\t0\t0\t1\n")
            .to_string()
            .contains("all the requirements at once")
    );
    for rows in [r"100000\t1\t1\t0\t1\t1\n", "", "error"] {
        assert_eq!(ids(&with_slots(rows)), ["long-idle"], "{rows}");
    }
}

#[test]
fn a_job_that_is_just_ending_does_not_make_its_log_stale() {
    let desk = with_an_idle_job();
    append(&desk.path("a.log"), started("7.0", "e1"));
    let is_stale = |status: i32, ended: u64| {
        let times = json!({"CompletionDate": ended, "EnteredCurrentStatus": if status == 4 { ended } else { 1 }});
        let ending = with(times, json!({"TerminationPending": true, "ExitCode": 0}));
        answering(&desk, "condor_q", json!([with(ad(desk.path("a.log"), status), ending)]));
        ids(&desk.json(&["status", "a.log"])).contains(&"log-stale")
    };
    assert_eq!([is_stale(2, NOW), is_stale(4, NOW)], [false; 2]);
    assert_eq!([is_stale(2, NOW - 60), is_stale(4, NOW - 60)], [true; 2]);
}
