//! Jobs that a framework submitted. The folders in `managers` are from real runs.

use serde_json::json;

use super::*;

/// Soon after the last event of those folders.
const THEN: u64 = 1_798_524_000;

pub(super) fn run_in(desk: &Desk, folder: &str, args: &[&str]) -> Outcome {
    let mut command = desk.command(args);
    Outcome::of(command.current_dir(desk.path("managers").join(folder)).env("HTLOG_NOW", THEN.to_string()))
}

pub(super) fn with_managers() -> Desk {
    let desk = Desk::new();
    desk.copy("managers", THEN - 60);
    desk
}

fn status(desk: &Desk, folder: &str) -> Value {
    run_in(desk, folder, &["status", "--json"]).json()
}

fn all_commands(report: &Value) -> Vec<&str> {
    report["findings"].as_array().unwrap().iter().flat_map(commands).collect()
}

const CONSOLE: &str = "managers/snakemake/running/.snakemake/log/2026-12-29T050000.snakemake.log";

#[test]
fn no_managed_job_is_offered_a_rerun_or_a_submit_file() {
    let desk = with_managers();
    for folder in ["snakemake/failed", "dask/no-module", "dask/held", "law", "toil", "parsl"] {
        let findings = status(&desk, folder)["findings"].to_string();
        assert!(!findings.contains("htlog rerun") && !findings.contains("submit file"), "{folder}: {findings}");
        assert_eq!(run_in(&desk, folder, &["rerun", "--json"]).json()["jobs"], json!([]), "{folder}");
    }
}

#[test]
fn a_rules_own_error_is_found_in_its_stderr_or_its_log() {
    let report = status(&with_managers(), "snakemake/failed");
    let errors: Vec<&str> =
        report["findings"].as_array().unwrap().iter().filter_map(|it| it["facts"]["error"].as_str()).collect();
    assert_eq!(
        errors,
        [
            "MissingOutputException: the rule did not write results/plot.png",
            "/usr/bin/bash: line 1: fastqc: command not found",
            "KeyError: 'lung'"
        ]
    );
}

#[test]
fn a_task_is_picked_by_its_wildcard_and_usage_is_by_rule() {
    let desk = with_managers();
    let rows = run_in(&desk, "snakemake/failed", &["jobs", "--item", "count:sample=lung", "--json"]).rows();
    assert_eq!((rows.len(), &rows[0]["id"], &rows[0]["manager"]), (1, &json!("12.0"), &json!("snakemake")));
    assert_eq!(run_in(&desk, "snakemake/failed", &["jobs", "--item", "lung", "--json"]).rows().len(), 2);
    let kind = &run_in(&desk, "snakemake/failed", &["usage", "--json"]).json()["kinds"][0];
    assert_eq!(kind["name"], "rule index");
    assert_eq!(kind["advice"][0]["line"], "resources: htcondor_request_mem_mb=1280");
}

#[test]
fn a_job_that_its_manager_gave_up_is_never_released() {
    let desk = with_managers();
    for folder in ["snakemake/retried", "law"] {
        let report = status(&desk, folder);
        assert!(ids(&report).contains(&"left-behind"), "{folder}");
        assert!(
            all_commands(&report).iter().all(|it| it.starts_with("condor_rm") || it.starts_with("tail")),
            "{folder}"
        );
    }
}

#[test]
fn wait_succeeds_only_on_the_managers_word() {
    let desk = with_managers();
    let wait = |folder| run_in(&desk, folder, &["wait", "--timeout", "1s"]).status;
    assert_eq!((wait("snakemake/running"), wait("dask/ok")), (4, 1));
    fs::remove_dir_all(desk.path("managers/snakemake/running/.snakemake/locks")).unwrap();
    assert_eq!(wait("snakemake/running"), 1);
    desk.write(CONSOLE, "Job stats:\n3 of 3 steps (100%) done\n");
    assert_eq!(wait("snakemake/running"), 0);
    desk.write(CONSOLE, "Job stats:\nMissingInputException in rule b:\nMissing input files\nComplete log: x\n");
    assert_eq!((wait("snakemake/running"), ids(&status(&desk, "snakemake/running"))), (1, vec!["run-unfinished"]));
}

#[test]
fn a_users_own_log_with_a_managers_name_is_no_managers() {
    let desk = Desk::new();
    desk.write("worker-7.log", submitted("7.0") + &ended("7.0", 0));
    assert_eq!(desk.json(&["status"])["progress"], "succeeded");
}

#[test]
fn workers_with_no_log_are_known_from_the_queue() {
    let desk = Desk::new();
    let ads = json!([{"ClusterId": 7, "ProcId": 0, "JobStatus": 2, "Owner": "alice", "DaskWorkerName": "w"}]);
    desk.write("ads.json", ads.to_string());
    desk.script("condor_q", "cat ads.json");
    let outcome = desk.run(&["status"]);
    assert!(
        outcome.out.contains("1 Dask worker: 1 running") && outcome.out.contains("log_directory="),
        "{}",
        outcome.out
    );
    assert!(outcome.err.contains("this folder has no log, so these are your jobs in the queue"));
}

#[test]
fn a_site_adds_a_manager_with_no_code() {
    let desk = Desk::new();
    let entry = |version| {
        format!(
            "[pipe]\nversion = {version}\ntitle = \"Pipe\"\njobs = \"tasks\"\nlogs = [\"pipe-*.log\"]\n\
             names.log = 'pipe-(?<task>\\w+)\\.log$'\nfinished.file = \"ALL_DONE\"\n\
             advice = {{ place = \"pipe.yaml\", resume = \"run `pipe go`\" }}\n"
        )
    };
    desk.write(".config/htlog/managers.toml", entry(1));
    desk.write("pipe-a.log", submitted("7.0") + &ended("7.0", 1) + &submitted("8.0") + &ended("8.0", 0));
    let report = desk.json(&["status"]);
    assert_eq!((&report["work"]["units"], &report["progress"]), (&json!(1), &json!("unproven")));
    desk.write("ALL_DONE", "");
    assert_eq!(desk.json(&["status"])["progress"], "succeeded");
    desk.write(".config/htlog/managers.toml", entry(2));
    let outcome = desk.run(&["status"]);
    assert!(outcome.status == 2 && outcome.err.contains("[pipe] has version 2"), "{}", outcome.err);
}

#[test]
fn snakemakes_console_text_is_explained_in_its_own_terms() {
    let desk = Desk::new();
    let explain =
        |name: &str| desk.json(&["explain", &fixture(&format!("managers/snakemake/failed/.snakemake/{name}"))]);
    let console = explain("log/2026-12-29T050635.886196.snakemake.log");
    assert_eq!(ids(&console), ["memory-exceeded", "job-failed"]);
    assert_eq!(console["findings"][1]["evidence"][0], "tasks: plot; qc; count:sample=lung");
    assert_eq!(
        explain("htcondor/count/count-4_12.err")["findings"][0]["summary"],
        "Rule \"count\" failed: KeyError: 'lung'"
    );
}

#[test]
fn a_folder_with_no_log_leads_to_the_maps() {
    let desk = Desk::new();
    let outcome = Outcome::of(desk.command(&["--json"]).env("HTMAP_DIR", fixture("htmap")));
    assert!(
        outcome.err.contains("`htlog maps`") && ids(&outcome.json()).contains(&"component-errored"),
        "{}",
        outcome.err
    );
}
