//! Ways to call work done, held or running when it is not.

use serde_json::json;

use super::*;

/// The time of every event that `event` makes.
const EVENT_TIME: u64 = 1_741_082_400;

fn in_fixture(name: &str, args: &[&str]) -> Outcome {
    let (desk, name) = (Desk::new(), format!("verdicts/{name}"));
    desk.copy(&name, NOW - 3600);
    Outcome::of(desk.command(args).args([&name, "--json"]))
}

/// Runs with the clock this long after the events, which is when `a.log` was last written.
fn later(desk: &Desk, seconds: u64, zone: &str, args: &[&str]) -> Outcome {
    desk.set_written("a.log", EVENT_TIME);
    Outcome::of(desk.command(args).arg("--json").env("HTLOG_NOW", (EVENT_TIME + seconds).to_string()).env("TZ", zone))
}

fn wait(desk: &Desk, args: &[&str]) -> i32 {
    desk.run(&[&["wait", "--timeout", "0s"], args].concat()).status
}

#[test]
fn wait_is_done_only_when_all_the_work_is() {
    let cases =
        [("two-dags", 4), ("namesakes", 1), ("two-schedds", 4), ("cut", 4), ("factory-died.log", 1), ("copy", 0)];
    for (name, exit) in cases {
        assert_eq!(in_fixture(name, &["wait", "--timeout", "0s"]).status, exit, "{name}");
    }
    assert_eq!(in_fixture("reused-id", &["wait"]).json()["outcome"], "unproven");
}

#[test]
fn a_time_filter_hides_no_live_job() {
    assert_eq!(in_fixture("quiet", &["wait", "--timeout", "0s", "--since", "2026-01-02"]).status, 4);
    assert_eq!(in_fixture("old-hold", &["--job", "1", "holds", "--since", "2026-01-02"]).status, 1);
    assert_eq!(in_fixture("reused-id", &["wait", "--since", "2026-01-01 10:30"]).status, 0);
}

#[test]
fn a_log_that_lacks_its_start_proves_no_success_but_for_a_job_that_it_has() {
    let desk = Desk::new();
    desk.write("a.log", ended("1.0", 0) + &submitted("2.0") + &ended("2.0", 0));
    assert_eq!([wait(&desk, &[]), wait(&desk, &["--job", "1.0"]), wait(&desk, &["--job", "2"])], [1, 0, 0]);
    assert_eq!(ids(&desk.json(&["status"])), ["log-incomplete"]);
    assert!(ids(&in_fixture("rotated-away", &["status"]).json()).contains(&"log-incomplete"));
}

#[test]
fn a_torn_submit_event_may_hide_a_job_and_another_torn_event_does_not() {
    let desk = Desk::new();
    for (torn, exit) in [(submitted("1.1"), 1), (started("1.0", "e1"), 0)] {
        desk.write("a.log", submitted("1.0") + &torn[..20] + &ended("1.0", 0));
        assert_eq!(wait(&desk, &[]), exit, "{torn}");
    }
}

#[test]
fn an_input_that_is_no_log_is_named_and_is_no_success() {
    let desk = Desk::new();
    desk.write("a.log", submitted("1.0") + &ended("1.0", 0));
    desk.write("b.log", "Dear diary\n");
    let outcome = desk.run(&["wait", "--json", "a.log", "b.log"]);
    assert_eq!((outcome.status, &outcome.json()["outcome"]), (2, &json!("unproven")));
    assert!(outcome.err.contains("b.log"));
}

#[test]
fn dagmans_own_job_and_a_retry_are_not_counted_as_work() {
    let status = Desk::new().json(&["status", &fixture("pool/dag")]);
    assert_eq!((&status["work"]["units"], &status["work"]["outcomes"]["failed"]), (&json!(3), &json!(1)));
    let rows = Desk::new().run(&["jobs", "--json", &fixture("pool/dag")]).rows();
    let with = |flag: &str| rows.iter().filter(|job| job[flag] == true).map(|job| &job["id"]).collect::<Vec<_>>();
    assert_eq!(json!([with("is_dagman"), with("is_history")]), json!([["20.0"], ["22.0", "23.0"]]));
}

#[test]
fn a_component_that_raised_has_failed_for_every_command() {
    let (desk, dir) = (Desk::new(), fixture("htmap"));
    let asked = |command| desk.run(&[command, "--json", "--job", "26", &dir]);
    assert_eq!([&asked("status").json()["states"]["failed"], &asked("wait").json()["states"]["failed"]], [4, 4]);
    assert_eq!(asked("jobs").rows().iter().filter(|job| job["state"] == "failed").count(), 4);
    assert_eq!(asked("maps").json()["maps"][0]["states"]["errored"], 4);
}

#[test]
fn a_running_jobs_clock_runs_to_now_in_any_zone() {
    let desk = Desk::new();
    desk.write("a.log", submitted("1.0") + &started("1.0", "e1"));
    for zone in ["UTC", "AEST-10", "HST10", "NPT-5:45"] {
        assert_eq!(later(&desk, 600, zone, &["jobs"]).rows()[0]["wall_seconds"], 600, "{zone}");
        assert!(ids(&later(&desk, 23 * 3600, zone, &["status"]).json()).is_empty(), "{zone}");
        assert_eq!(ids(&later(&desk, 25 * 3600, zone, &["status"]).json()), ["log-silent"], "{zone}");
    }
    assert_eq!(later(&desk, 25 * 3600, "UTC", &["jobs"]).rows()[0]["wall_seconds"], 0);
}

#[test]
fn the_readers_zone_does_not_make_a_job_long_idle() {
    let desk = Desk::new();
    desk.write("a.log", submitted("1.0"));
    assert!(ids(&later(&desk, 3600, "AEST-10", &["status"]).json()).is_empty());
    assert_eq!(ids(&later(&desk, 7 * 3600, "HST10", &["status"]).json()), ["long-idle"]);
}

#[test]
fn an_hour_that_comes_twice_is_counted_once() {
    let mut command = Desk::new().command(&["jobs", "--json", &fixture("verdicts/autumn.log")]);
    let jobs = Outcome::of(command.current_dir("/").env("TZ", "CST6CDT,M3.2.0,M11.1.0")).rows();
    assert_eq!(jobs[0]["wall_seconds"], 1200);
}

#[test]
fn a_factory_that_stops_is_named_and_one_that_goes_on_is_not() {
    let desk = Desk::new();
    let findings = || ids(&desk.json(&["status"])).join(" ");
    desk.write("a.log", fs::read(fixture("traps/more-to-materialize.log")).unwrap());
    assert_eq!((findings().as_str(), wait(&desk, &[])), ("", 4));
    append(&desk.path("a.log"), event(37, "1.-1", "Job Materialization Paused\n\theld\n\tPauseCode 1"));
    assert_eq!((findings().as_str(), wait(&desk, &[])), ("factory-paused", 3));
    append(&desk.path("a.log"), event(36, "1.-1", "Cluster removed\n\tMaterialized 3 jobs from 3 items.\tComplete"));
    assert_eq!((findings().as_str(), wait(&desk, &[])), ("log-incomplete", 1));
}

#[test]
fn usage_does_not_advise_a_request_that_a_released_job_was_held_at() {
    let outliers = &in_fixture("raised.log", &["usage"]).json()["overall"]["resources"][0]["outliers"];
    assert_eq!((&outliers["jobs"][0], &outliers["request"]), (&"5.7".into(), &384.into()));
}

#[test]
fn never_asking_starts_no_program() {
    let desk = Desk::new();
    for program in ["condor_q", "condor_history", "condor_config_val", "condor_status", "quota", "fs", "tokens"] {
        desk.script(program, "echo $0 >> started");
    }
    desk.write("held.log", submitted("1.0") + &held("1.0", "Disk quota exceeded", 12, 122));
    desk.write("empty.log", "");
    for command in [&["status"][..], &["wait", "--timeout", "200ms"], &["report", "-o", "-"]] {
        desk.run(&[command, &["--no-queue", "held.log", "empty.log", "absent.log"]].concat());
    }
    assert!(!desk.path("started").exists(), "{:?}", fs::read_to_string(desk.path("started")));
    desk.run(&["status", "absent.log"]);
    assert!(desk.path("started").exists());
}

#[test]
fn a_log_is_empty_only_until_its_first_event() {
    let desk = Desk::new();
    let is_called_empty = |text: &str| {
        desk.write("a.log", text);
        ids(&later(&desk, 600, "UTC", &["status", "a.log"]).json()).contains(&"log-empty")
    };
    assert_eq!(["", &submitted("1.0")].map(is_called_empty), [true, false]);
}

#[test]
fn only_a_shadow_that_could_not_log_is_a_failed_write() {
    let desk = Desk::new();
    let is_failed_write = |message: &str| {
        let exception = event(7, "1.0", &format!("Shadow exception!\n\t{message}"));
        desk.write("a.log", submitted("1.0") + &started("1.0", "node1") + &exception);
        ids(&later(&desk, 600, "UTC", &["status", "a.log"]).json()).contains(&"log-write-failed")
    };
    let messages = ["Unable to log ULOG_JOB_TERMINATED event", "Can no longer talk to condor_starter"];
    assert_eq!(messages.map(is_failed_write), [true, false]);
}
