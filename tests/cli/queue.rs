//! Asking the schedd, with scripts standing in for its commands.

use serde_json::json;

use super::*;

pub(super) fn answering(desk: &Desk, program: &str, ads: Value) {
    desk.write(&format!("{program}.json"), ads.to_string());
    desk.script(program, &format!("echo {program} \"$@\" >> asked; cat {program}.json"));
}

pub(super) fn with_an_idle_job() -> Desk {
    let desk = Desk::new();
    desk.write("a.log", submitted("7.0"));
    answering(&desk, "condor_q", json!([]));
    answering(&desk, "condor_history", json!([]));
    desk
}

pub(super) fn ad(log: PathBuf, status: i32) -> Value {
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
    assert_eq!(ids(&status), ["job-failed", "no-space", "log-stale"]);
    assert!(status["findings"][0]["evidence"].to_string().contains("> OSError"));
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
    append(&desk.path("a.log"), started("7.0", "e1") + &ended("7.0", 1));
    desk.run(&["status", "a.log"]);
    assert!(!desk.path("asked").exists());
    desk.run(&["status", "a.log", "--queue"]);
    assert!(desk.path("asked").exists());
}
