//! DAGs, on real runs of HTCondor 23.9 and 25.14.

use super::*;

fn desk_with(name: &str) -> Desk {
    let desk = Desk::new();
    desk.copy(&format!("dags/{name}"), NOW);
    desk
}

fn dags(name: &str) -> Value {
    desk_with(name).json(&["dags", &format!("dags/{name}")])
}

fn summary(result: &Value, at: usize) -> &str {
    result["findings"][at]["summary"].as_str().unwrap()
}

fn last_command(result: &Value) -> &str {
    commands(&result["findings"][0]).last().unwrap()
}

#[test]
fn each_run_has_its_findings_and_wait_agrees() {
    let runs: [(&str, &[&str], i32); 17] = [
        ("abort", &["job-failed", "dag-aborted"], 1),
        ("below", &["job-failed"], 1),
        ("big", &["job-failed"], 1),
        ("broken", &["submit-error"], 1),
        ("broken-23", &["submit-error"], 1),
        ("converged", &[], 0),
        ("crash", &["dag-invalid"], 1),
        ("cycle", &["dag-invalid"], 1),
        ("dagman-held", &["user-request"], 3),
        ("halt", &["dag-halted"], 1),
        ("held", &["input-missing"], 3),
        ("multi", &["job-failed"], 1),
        ("post", &["job-failed"], 1),
        ("pre-23", &["dag-script-failed"], 1),
        ("pre-after-rescue", &[], 0),
        ("sub", &["job-failed", "job-failed"], 1),
        ("typo-23", &["dag-invalid"], 1),
    ];
    for (name, findings, status) in runs {
        let (desk, path) = (desk_with(name), format!("dags/{name}"));
        assert_eq!(ids(&desk.json(&["dags", &path])), findings, "{name}");
        assert_eq!(ids(&desk.json(&["status", &path])), findings, "{name}");
        assert_eq!(desk.run(&["wait", "--timeout", "5s", &path]).status, status, "{name}");
    }
}

#[test]
fn the_first_cause_leads_and_the_resume_command_follows() {
    let result = dags("big");
    let cause = "Node \"fit\" failed 3 times with `RuntimeError: node fit blew up` (dags/big/fit.err:1)";
    assert_eq!(summary(&result, 0), format!("{cause}; 10 nodes are blocked behind it"));
    assert_eq!(last_command(&result), "(cd dags/big && condor_submit_dag big.dag)");
    assert_eq!(result["dags"][0]["outcome"], "failed");
    assert!(result["dags"][0]["resume"]["text"].as_str().unwrap().contains("skips the 7 nodes"));
    assert_eq!(result["dags"][0]["states"]["blocked"], 10);
}

#[test]
fn the_resume_command_repeats_how_the_dag_was_submitted() {
    for (name, command) in [
        ("below", "dags/a.dag"),
        ("usedagdir-23", "-usedagdir one/a.dag"),
        ("several", "a.dag b.dag"),
        ("sub", "outer.dag"),
        ("typo", "-update_submit t.dag"),
    ] {
        assert_eq!(last_command(&dags(name)), format!("(cd dags/{name} && condor_submit_dag {command})"));
    }
}

#[test]
fn any_file_of_a_dag_stands_for_it() {
    let desk = desk_with("sub");
    for ending in ["", ".dagman.out", ".nodes.log", ".dagman.log", ".rescue001", ".metrics"] {
        let path = format!("dags/sub/outer.dag{ending}");
        let result = desk.json(&["dags", &path]);
        assert_eq!(result["dags"][1]["parent"], "dags/sub/outer.dag", "{path}");
        assert!(summary(&result, 0).contains("node B blew up"), "{path}");
        assert_eq!(desk.run(&["wait", "--timeout", "5s", &path]).status, 1, "{path}");
    }
}

#[test]
fn no_missing_file_turns_a_failure_into_a_success() {
    let endings = ["", ".dagman.out", ".nodes.log", ".dagman.log", ".rescue001", ".metrics"];
    for (name, dag) in [("big", "big.dag"), ("pre-23", "pre.dag")] {
        for kept in 0..1_u32 << endings.len() {
            let is_kept = |ending: &str| kept >> endings.iter().position(|it| *it == ending).unwrap() & 1 == 1;
            let desk = desk_with(name);
            for ending in endings.iter().filter(|ending| !is_kept(ending)) {
                fs::remove_file(desk.path(&format!("dags/{name}/{dag}{ending}"))).unwrap();
            }
            let outcome = desk.json(&["dags", &format!("dags/{name}")])["dags"][0]["outcome"].clone();
            if is_kept(".dagman.out") || is_kept(".metrics") {
                assert_eq!(outcome, "failed", "{name} {kept:06b}");
            } else if is_kept("") || is_kept(".rescue001") {
                assert_ne!(outcome, "succeeded", "{name} {kept:06b}");
            }
        }
    }
}

#[test]
fn a_dag_that_was_never_submitted_is_checked() {
    let desk = Desk::new();
    desk.write("f.dag", "JOB a a.sub\nJOB b b.sub\nPARENT a CHILD b\n");
    let result = desk.json(&["dags"]);
    assert_eq!((ids(&result), &result["dags"][0]["outcome"]), (vec![], &Value::Null));
    assert_eq!(desk.run(&["wait", "f.dag", "--timeout", "0s"]).status, 4);

    desk.write("f.dag", "JOB a a.sub\nPARNET a CHILD b\n");
    assert_eq!(summary(&desk.json(&["dags"]), 0), "DAGMan will refuse f.dag: at f.dag:2, `PARNET` is not a command");
}

#[test]
fn show_tells_a_nodes_story() {
    let desk = desk_with("running");
    let story = desk.json(&["show", "preretry", "dags/running"]);
    assert_eq!(story["definition"]["pre_script"], "bad.sh");
    assert_eq!(story["attempts"].as_array().unwrap().len(), 3);
    assert_eq!(ids(&story), ["dag-script-failed"]);
    let behind = desk.json(&["show", "behind", "dags/running"]);
    assert_eq!((&behind["state"], &behind["waits_for"][0]["node"]), (&"blocked".into(), &"bad".into()));
    assert!(desk.run(&["show", "Behind", "dags/running"]).err.contains("did you mean behind?"));
}

#[test]
fn the_report_draws_like_nodes_in_one_box_and_keeps_names_as_text() {
    let desk = Desk::new();
    let fits: String = (0..10_000).map(|at| format!("JOB fit{at} s\nPARENT <b>x CHILD fit{at}\n")).collect();
    desk.write("f.dag", format!("JOB <b>x s\n{fits}"));
    let page = desk.run(&["report", "f.dag", "-o", "-"]).out;
    assert_eq!(page.matches("class=\"node").count(), 2);
    assert!(page.contains(">10,000 waiting<") && page.contains("&lt;b&gt;x") && !page.contains("<b>x"));
}

#[test]
fn a_failed_pre_script_ends_a_wait_though_no_log_changes() {
    let desk = desk_with("pre-23");
    let output = desk.path("dags/pre-23/pre.dag.dagman.out");
    let whole = fs::read_to_string(&output).unwrap();
    let (start, rest) = whole.split_at(whole.find("Running PRE").unwrap());
    fs::write(&output, start).unwrap();
    for ending in ["dagman.log", "metrics", "rescue001"] {
        fs::remove_file(desk.path(&format!("dags/pre-23/pre.dag.{ending}"))).unwrap();
    }
    assert_eq!(desk.run(&["wait", "dags/pre-23/pre.dag", "--timeout", "0s"]).status, 4);
    let mut command = desk.command(&["wait", "dags/pre-23/pre.dag", "--timeout", "60s"]);
    let mut wait = command.stdout(std::process::Stdio::null()).spawn().unwrap();
    std::thread::sleep(std::time::Duration::from_millis(300));
    append(&output, rest);
    assert_eq!(wait.wait().unwrap().code(), Some(1));
}

fn explained(text: &str) -> Value {
    Desk::new().json(&["explain", text])
}

#[test]
fn explain_takes_dagmans_output_or_a_rescue_file() {
    for (file, id) in [
        ("pre-23/pre.dag.dagman.out", "dag-script-failed"),
        ("broken/broken.dag.dagman.out", "submit-error"),
        ("typo/t.dag.dagman.out", "dag-invalid"),
        ("halt/h.dag.dagman.out", "dag-halted"),
        ("held/held.dag.dagman.out", "input-missing"),
        ("big/big.dag.dagman.out", "job-failed"),
        ("big/big.dag.rescue001", "job-failed"),
        ("converged/flow.dag.dagman.out", "unknown"),
    ] {
        assert_eq!(ids(&explained(&fs::read_to_string(fixture(&format!("dags/{file}"))).unwrap())), [id], "{file}");
    }
}

#[test]
fn explain_takes_a_piece_of_that_output_and_no_other_programs() {
    assert_eq!(ids(&explained("PRE Script of Job B failed with status 4")), ["dag-script-failed"]);
    assert_eq!(ids(&explained("12/26/26 04:41:26 ERROR: t.dag (line 3): Unknown Job Bb")), ["dag-invalid"]);
    assert_eq!(ids(&explained("Error: log file /home/a/f.dag.nodes.log on NFS")), ["dag-invalid"]);
    for text in ["Failed to parse config.yaml", "**** condor_shadow (condor_SHADOW) pid 7 EXITING WITH STATUS 1"] {
        assert!(!ids(&explained(text))[0].starts_with("dag-"), "{text}");
    }
}

#[test]
fn the_last_runs_failure_is_history_as_soon_as_the_dag_is_resumed() {
    let desk = desk_with("big");
    let at = |ending: &str| desk.path(&format!("dags/big/big.dag.{ending}"));
    let check = |step: &str| {
        let result = desk.json(&["dags", "dags/big", "--no-queue"]);
        let dag = &result["dags"][0];
        assert_eq!((ids(&result).contains(&"job-failed"), &dag["outcome"]), (false, &"running".into()), "{step}");
        assert_eq!((&dag["states"]["succeeded"], &dag["states"]["waiting"]), (&7.into(), &12.into()), "{step}");
    };
    let job = "(099.000.000) 2026-12-26 05:00:00";
    append(&at("dagman.log"), format!("000 {job} Job submitted from host: <127.0.0.1:9618>\n...\n"));
    check("DAGMan is idle");
    append(&at("dagman.log"), format!("001 {job} Job executing on host: <127.0.0.1:9618>\n...\n"));
    append(&at("dagman.out"), "** condor_dagman (CONDOR_DAGMAN) STARTING UP\nUSING RESCUE DAG big.dag.rescue001\n");
    check("it reads the DAG");
    append(&at("dagman.out"), "Dag contains 19 total nodes\n");
    check("it has not yet emptied the nodes log");
    fs::write(at("nodes.log"), "").unwrap();
    check("it has");
}

const LATER: u64 = NOW + 5 * 24 * 3600;

/// The jobs that `status` says may have ended, when it is run at `LATER`.
fn silent_jobs(desk: &Desk, path: &str) -> Vec<String> {
    let status = Outcome::of(desk.command(&["status", "--json", path]).env("HTLOG_NOW", LATER.to_string())).json();
    let silent = status["findings"].as_array().unwrap().iter().filter(|it| it["id"] == "log-silent");
    let mut jobs: Vec<String> =
        silent.flat_map(|it| it["jobs"].as_array().unwrap()).map(|id| id.as_str().unwrap().into()).collect();
    jobs.sort();
    jobs
}

#[test]
fn a_dagman_that_still_writes_its_output_is_not_in_doubt() {
    for (name, dagman) in [("running-23", "4.0"), ("running", "3.0")] {
        let (desk, folder) = (desk_with(name), format!("dags/{name}"));
        let is_in_doubt = || silent_jobs(&desk, &folder).contains(&dagman.into());
        assert!(is_in_doubt(), "{name}");
        desk.set_written(&format!("{folder}/p.dag.dagman.out"), LATER - 600);
        assert!(!is_in_doubt(), "{name}");
        desk.copy(&folder, LATER - 600);
        assert!(is_in_doubt(), "a copy of {name}");
    }
}

#[test]
fn a_sub_dags_dagman_that_still_writes_its_output_is_not_in_doubt() {
    let desk = desk_with("sub");
    // Back to the moment at which only the two DAGMan jobs had begun to run.
    let kept_lines = [
        ("outer.dag.dagman.log", 4),
        ("outer.dag.nodes.log", 40),
        ("outer.dag.dagman.out", 101),
        ("inner.dag.dagman.log", 5),
        ("inner.dag.nodes.log", 3),
        ("inner.dag.dagman.out", 71),
    ];
    for (name, lines) in kept_lines {
        let name = format!("dags/sub/{name}");
        let whole = fs::read_to_string(desk.path(&name)).unwrap();
        desk.write(&name, whole.split_inclusive('\n').take(lines).collect::<String>());
        desk.set_written(&name, NOW);
    }
    for name in ["outer.dag.metrics", "outer.dag.rescue001", "inner.dag.metrics", "inner.dag.rescue001"] {
        fs::remove_file(desk.path(&format!("dags/sub/{name}"))).unwrap();
    }
    assert_eq!(silent_jobs(&desk, "dags/sub"), ["20.0", "35.0"]);
    desk.set_written("dags/sub/outer.dag.dagman.out", LATER - 600);
    assert_eq!(silent_jobs(&desk, "dags/sub"), ["35.0"]);
    desk.set_written("dags/sub/inner.dag.dagman.out", LATER - 600);
    for path in ["dags/sub", "dags/sub/outer.dag", "dags/sub/outer.dag.nodes.log"] {
        assert_eq!(silent_jobs(&desk, path), [""; 0], "{path}");
    }
}
