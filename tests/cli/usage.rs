//! Advice on requests, and hosts that fail jobs.

use proptest::prelude::*;
use serde_json::json;

use super::*;

fn used(job: &str, megabytes: u32) -> String {
    let table = format!(
        "\tPartitionable Resources :    Usage  Request Allocated\n\t   Memory (MB)          : {megabytes:8}     8192      8192"
    );
    submitted(job)
        + &started(job, "e1")
        + &event(5, job, &format!("Job terminated.\n\t(1) Normal termination (return value 0)\n{table}"))
}

#[test]
fn advice_needs_enough_jobs_and_covers_a_job_that_was_stopped_at_its_limit() {
    let (desk, log) = (Desk::new(), "a.log");
    let overall = || desk.json(&["usage", log])["overall"].clone();
    desk.write(log, (0..4).map(|proc| used(&format!("1.{proc}"), 500)).collect::<String>());
    assert_eq!((&overall()["advice"], &overall()["resources"][1]["used"]), (&json!([]), &Value::Null));
    append(&desk.path(log), used("1.4", 800));
    assert_eq!(overall()["advice"][0]["line"], "request_memory = 1024MB");
    append(
        &desk.path(log),
        submitted("1.5")
            + &held("1.5", "Job has gone over memory limit of 8192 megabytes. Peak usage: 10 megabytes.", 34, 0),
    );
    assert_eq!(
        (&overall()["advice"][0]["line"], &overall()["resources"][0]["used"]["peak"]),
        (&json!("request_memory = 12288MB"), &json!(800.0))
    );
}

#[test]
fn one_bad_host_among_250_is_found_and_none_when_failures_fall_evenly() {
    let desk = Desk::new();
    let named = |draws: &[(u32, u32)], percent_on_host_7: u32| {
        let job = |(proc, &(host, luck)): (usize, &(u32, u32))| {
            let (id, has_failed) = (format!("1.{proc}"), luck < if host == 7 { percent_on_host_7 } else { 5 });
            started(&id, &format!("e{host}")) + &ended(&id, has_failed.into())
        };
        desk.write("a.log", draws.iter().enumerate().map(job).collect::<String>());
        let findings = htlog::Inspection::read(&[desk.path("a.log")], htlog::AskQueue::Never).findings();
        findings
            .into_iter()
            .filter(|finding| finding.id == "bad-host")
            .map(|finding| finding.fixes[0].text.clone())
            .collect::<Vec<_>>()
    };
    let check = |draws: Vec<(u32, u32)>| {
        prop_assert!(named(&draws, 5).is_empty());
        prop_assert!(matches!(&named(&draws, 80)[..], [fix] if fix.contains("requirements = (Machine != \"e7\")")));
        Ok(())
    };
    runner(12).run(&prop::collection::vec((0..250_u32, 0..100_u32), 6000), check).unwrap();
}

#[test]
fn a_cluster_that_fails_everywhere_blames_no_host() {
    let desk = Desk::new();
    let job = |id: String, host: String, exit_code| submitted(&id) + &started(&id, &host) + &ended(&id, exit_code);
    let good = (0..2000).map(|proc| job(format!("1.{proc}"), format!("e{}", proc % 50), 0));
    let bad = (0..60).map(|proc| job(format!("2.{proc}"), format!("gpu{}", proc % 2), 1));
    desk.write("a.log", good.chain(bad).collect::<String>());
    assert_eq!(ids(&desk.json(&["status", "a.log"])), ["job-failed"]);
}
