//! Jobs that still run, and will not finish as they are.

use serde_json::json;

use super::*;

/// An event this many minutes before now.
fn before(minutes: u64, event: String) -> String {
    let minute = 12 * 60 - minutes;
    event.replace("2025-03-04 10:00:00", &format!("2026-12-26 {:02}:{:02}:00", minute / 60, minute % 60))
}

/// Job 7.0 has run for `minutes`, in a slot of 100 MB. Each of its siblings took 2 minutes.
pub(super) fn with_siblings(minutes: u64, siblings: usize, memory_mb: u32) -> Desk {
    let desk = Desk::new();
    let start = event(1, "7.0", "Job executing on host: <192.0.2.7:1>\n\tSlotName: slot1@e9\n\tMemory = 100");
    let mut log = before(minutes, submitted("7.0") + &start);
    for job in (1..=siblings).map(|proc| format!("7.{proc}")) {
        log += &(before(minutes, submitted(&job) + &started(&job, "e1")) + &before(minutes - 2, ended(&job, 0)));
    }
    let memory = format!("Image size of job updated: 9\n\t{memory_mb}  -  MemoryUsage of job (MB)");
    desk.write("job.log", log + &before(minutes - 2, event(6, "7.0", &memory)));
    desk
}

pub(super) fn restarting(times: usize, how: &str) -> Desk {
    let desk = Desk::new();
    desk.write("job.log", submitted("7.0") + &(started("7.0", "e1") + &event(4, "7.0", how)).repeat(times));
    desk
}

pub(super) fn requeued(exit_code: i32) -> String {
    format!(
        "Job was evicted.\n\t(0) Job terminated and was requeued\n\t(1) Normal termination (return value {exit_code})"
    )
}

fn in_the_queue(desk: &Desk, more: Value) {
    let mut ad = json!({"ClusterId": 7, "ProcId": 0, "JobStatus": 2, "UserLog": desk.path("job.log")});
    ad.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    desk.write("ads.json", json!([ad]).to_string());
    desk.script("condor_q", "cat ads.json");
}

#[test]
fn a_straggler_needs_ten_minutes_and_five_siblings() {
    let found = |minutes, siblings| ids(&with_siblings(minutes, siblings, 1).json(&["status"])).join(" ");
    assert_eq!([found(10, 5), found(9, 5), found(60, 4)], ["straggler", "", ""]);
}

#[test]
fn only_a_straggler_that_may_be_hung_is_offered_a_new_start() {
    let desk = with_siblings(60, 5, 1);
    for (cpu_seconds, recent, measured, uses_cpu) in [
        (100, 0.0, 3000, json!(false)),
        (2900, 0.0, 3000, json!(true)),
        (100, 0.9, 3000, json!(true)),
        (0, 0.0, 8, json!(null)),
    ] {
        in_the_queue(
            &desk,
            json!({"RemoteUserCpu": cpu_seconds, "CpusUsage": recent, "StatsLifetimeStarter": measured}),
        );
        let finding = &desk.json(&["status"])["findings"][0];
        assert_eq!((&finding["facts"]["uses_cpu"], &finding["facts"]["host"]), (&uses_cpu, &json!("e9")));
        assert_eq!(commands(finding).iter().any(|it| it.starts_with("condor_vacate_job")), uses_cpu != true);
    }
}

#[test]
fn memory_is_near_its_limit_at_85_percent_by_the_log_or_the_ad() {
    assert_eq!(ids(&with_siblings(9, 0, 85).json(&["status"])), ["near-limit"]);
    let desk = with_siblings(9, 0, 84);
    assert_eq!(ids(&desk.json(&["status"])), [""; 0]);
    in_the_queue(&desk, json!({"MemoryUsage": "/Expr((ResidentSetSize + 1023) / 1024)/", "ResidentSetSize": 95_000}));
    assert_eq!(desk.json(&["status"])["findings"][0]["facts"]["used_mb"], 93);
}

#[test]
fn a_time_limit_is_raised_in_the_running_jobs_shadow_too() {
    let desk = with_siblings(9, 0, 1);
    let edit = || commands(&desk.json(&["status"])["findings"][0])[0].split_once("' ").unwrap().1.to_owned();
    desk.write("job.sub", "executable = x\nlog = job.log\nallowed_execute_duration = 600\nqueue\n");
    assert_eq!(edit(), "-forward AllowedExecuteDuration 1200");
    in_the_queue(&desk, json!({"PeriodicHold": "/Expr(JobStatus == 2 && time() - JobCurrentStartDate > 560)/"}));
    assert_eq!(edit(), "-forward PeriodicHold 'JobStatus == 2 && time() - JobCurrentStartDate > 1120'");
}

#[test]
fn a_loop_is_ten_failures_and_not_evictions_or_successes() {
    let found = |times, how: &str| ids(&restarting(times, how).json(&["status"])).contains(&"restart-loop");
    assert!(found(10, &requeued(3)));
    assert!(!found(9, &requeued(3)) && !found(20, &requeued(0)));
    assert!(!found(20, "Job was evicted.\n\t(0) Job was not checkpointed."));
}

#[test]
fn the_host_is_asked_for_output_only_on_request_and_only_for_a_running_job() {
    let desk = with_siblings(9, 0, 40);
    desk.script("condor_tail", "echo \"$@\" >> asked; echo step 7");
    in_the_queue(&desk, json!({}));
    let running = desk.json(&["show", "7.0"])["running"].clone();
    assert_eq!((&running["memory_limit_mb"], &running["stdout_end"]), (&json!(100.0), &json!(null)));
    in_the_queue(&desk, json!({"UserLog": "/elsewhere/other.log"}));
    assert_eq!(
        desk.json(&["show", "7.0", "--tail"])["running"]["tail_error"],
        "the schedd does not list it as running"
    );
    assert!(!desk.path("asked").exists());
    in_the_queue(&desk, json!({}));
    assert_eq!(desk.json(&["show", "7.0", "--tail"])["running"]["stdout_end"], json!(["step 7"]));
}

#[test]
fn output_on_a_shared_disk_is_shown_unless_an_earlier_run_wrote_it() {
    let desk = with_siblings(9, 0, 40);
    desk.write("job.sub", "executable = x\nlog = job.log\noutput = job.out\nqueue\n");
    desk.write("job.out", "step 1\nstep 2\n");
    desk.set_written("job.out", NOW - 60);
    assert_eq!(desk.json(&["show", "7.0"])["running"]["stdout_end"], json!(["step 1", "step 2"]));
    desk.set_written("job.out", NOW - 3600);
    assert_eq!(desk.json(&["show", "7.0"])["running"]["stdout_end"], json!(null));
}
