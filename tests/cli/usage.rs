//! Advice on requests, and hosts that fail jobs.

use proptest::prelude::*;
use serde_json::json;

use super::*;

fn used(job: &str, megabytes: u32) -> String {
    let table = format!(
        "\tPartitionable Resources :    Usage  Request Allocated\n\t   Memory (MB)          : {megabytes:8}     \
         8192      8192"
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

/// A job that ran for an hour, with this use and request of memory.
fn ran(job: &str, node: Option<&str>, (used, requested): (u32, u32), end: &str) -> String {
    let node = node.map(|name| format!("\n    DAG Node: {name}")).unwrap_or_default();
    let table = format!(
        "\tPartitionable Resources :    Usage  Request Allocated\n\t   Memory (MB)          : {used:8} {requested:8} \
         {requested:9}"
    );
    event(0, job, &format!("Job submitted from host: <192.0.2.10:9618?alias=ap.example.org>{node}"))
        + &started(job, "e1")
        + &event(5, job, &format!("Job terminated.\n\t{end}\n{table}")).replace("10:00:00", "11:00:00")
}

const SUCCESS: &str = "(1) Normal termination (return value 0)";

fn memory_advice(log: &str) -> Value {
    let desk = Desk::new();
    desk.write("a.log", log);
    desk.json(&["usage", "a.log"])["kinds"][0]["advice"][0].clone()
}

fn ten_jobs(memory: (u32, u32), end: &str) -> String {
    (0..10).map(|proc| ran(&format!("1.{proc}"), None, memory, end)).collect()
}

#[test]
fn a_request_far_above_the_use_is_lowered_and_one_that_fits_is_kept() {
    let advice = memory_advice(&ten_jobs((1024, 16384), SUCCESS));
    assert_eq!((&advice["line"], &advice["change"]), (&json!("request_memory = 1280MB"), &json!("lower")));
    assert!(advice["reason"].as_str().unwrap().contains("150 GB-hours unused"), "{advice}");
    let changes =
        [(1024, 2048), (5, 64), (2000, 2048)].map(|it| memory_advice(&ten_jobs(it, SUCCESS))["change"].clone());
    assert_eq!(changes, ["keep", "keep", "raise"]);
}

#[test]
fn no_request_is_advised_that_was_seen_to_fail() {
    let small = ten_jobs((300, 8192), SUCCESS);
    let over = held("2.0", "Job has gone over memory limit of 2048 megabytes. Peak usage: 300 megabytes.", 34, 102);
    let overcome = ran("2.0", None, (300, 8192), SUCCESS).replacen("001 ", &(over + "001 "), 1);
    let line = memory_advice(&(small.replace("(1.", "(2.1") + &overcome))["line"].clone();
    assert_eq!(line, "request_memory = 4096MB");
    let killed = ran("1.10", None, (300, 8192), "(0) Abnormal termination (signal 9)\n\t(0) No core file");
    assert_eq!(memory_advice(&(small + &killed)), Value::Null);
    // Jobs that crash at once show nothing of the need.
    assert_eq!(memory_advice(&ten_jobs((3, 8192), "(1) Normal termination (return value 1)")), Value::Null);
}

#[test]
fn jobs_are_split_by_type_of_node_and_by_executable() {
    let kinds = |desk: &Desk| {
        let kinds = desk.json(&["usage"])["kinds"].as_array().unwrap().clone();
        let told = kinds.iter().map(|kind| format!("{} {} {}", kind["name"], kind["jobs"], kind["run_seconds"]["p95"]));
        told.collect::<Vec<_>>()
    };
    let (dag, nodes) = (Desk::new(), ["sim1", "sim2", "sim30", "fit_ee", "fit_mumu"]);
    let node = |(at, name): (usize, &&str)| ran(&format!("1{at}.0"), Some(name), (9, 99), SUCCESS);
    dag.write("a.dag.nodes.log", nodes.iter().enumerate().map(node).collect::<String>());
    assert_eq!(kinds(&dag), [r#""sim*" 3 3600.0"#, r#""fit*" 2 3600.0"#]);

    let plain = Desk::new();
    for (name, clusters) in [("skim", 1..4), ("plot", 4..6)] {
        let text = format!("executable = /usr/bin/python3\narguments = {name}.py 7\nlog = {name}.log\nqueue\n");
        plain.write(&format!("{name}.sub"), text);
        plain.set_written(&format!("{name}.sub"), 1);
        let jobs = clusters.map(|cluster| ran(&format!("{cluster}.0"), None, (9, 99), SUCCESS));
        plain.write(&format!("{name}.log"), jobs.collect::<String>());
    }
    assert_eq!(kinds(&plain), [r#""python3 skim.py" 3 3600.0"#, r#""python3 plot.py" 2 3600.0"#]);
}

#[test]
fn a_few_jobs_that_need_far_more_are_named_and_the_request_of_all_stays() {
    let desk = Desk::new();
    let small: String = (0..20).map(|proc| ran(&format!("1.{proc}"), None, (300, 512), SUCCESS)).collect();
    let over = "Job has gone over memory limit of 512 megabytes. Peak usage: 500 megabytes.";
    desk.write(
        "a.log",
        small + &ran("1.20", None, (3000, 512), SUCCESS) + &submitted("1.21") + &held("1.21", over, 34, 102),
    );
    let overall = desk.json(&["usage", "a.log"])["overall"].clone();
    let outliers = &overall["resources"][0]["outliers"];
    assert_eq!((&outliers["jobs"], &outliers["request"]), (&json!(["1.20", "1.21"]), &json!(3840)));
    assert_eq!(overall["advice"], json!([]));
    // Five jobs of 25 are not a few.
    let large: String = (0..25)
        .map(|proc| ran(&format!("1.{proc}"), None, (if proc < 5 { 3000 } else { 300 }, 512), SUCCESS))
        .collect();
    assert_eq!(memory_advice(&large)["line"], "request_memory = 3840MB");
}

/// The usage of six jobs that each ran for an hour, and requested four cores.
fn usage_of_cores(cpu_time: &str, logged_cores: &str) -> Value {
    let end = format!(
        "Job terminated.\n\t{SUCCESS}\n\t\tUsr {cpu_time}, Sys 0 00:00:00  -  Run Remote Usage\n\
         \tPartitionable Resources :    Usage  Request Allocated\n\t   Cpus                 : {logged_cores:>8}        4         4"
    );
    let job = |id: String| submitted(&id) + &started(&id, "e1") + &event(5, &id, &end).replace("10:00:00", "11:00:00");
    let desk = Desk::new();
    desk.write("a.log", (0..6).map(|proc| job(format!("1.{proc}"))).collect::<String>());
    desk.json(&["usage", "a.log"])["overall"].clone()
}

#[test]
fn cores_are_judged_by_cpu_time_and_impossible_figures_are_left_out() {
    assert_eq!(usage_of_cores("0 03:45:00", "0.00")["advice"][0]["line"], "request_cpus = 4");
    assert_eq!(usage_of_cores("0 00:50:00", "0.00")["advice"][0]["line"], "request_cpus = 1");
    assert_eq!(usage_of_cores("0 00:00:00", "0.00")["advice"], json!([]));
    let impossible = usage_of_cores("900 00:00:00", "");
    assert_eq!((&impossible["resources"][2]["impossible"], &impossible["advice"]), (&json!(6), &json!([])));
    assert_eq!(impossible["seconds"]["cpu"], Value::Null);
}

#[test]
fn the_peak_of_a_running_job_counts() {
    let desk = Desk::new();
    let grown = event(6, "1.1", "Image size of job updated: 9\n\t2000  -  MemoryUsage of job (MB)");
    desk.write("a.log", ran("1.0", None, (300, 2048), SUCCESS) + &submitted("1.1") + &started("1.1", "e1") + &grown);
    let overall = desk.json(&["usage", "a.log"])["overall"].clone();
    assert_eq!(overall["resources"][0]["used"]["peak"], 2000.0);
    assert_eq!(overall["advice"][0]["line"], "request_memory = 4096MB");
}
