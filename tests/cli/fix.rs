//! `htlog fix`, with stand-ins for HTCondor's commands that record how they are called.

use serde_json::json;

use super::*;

const OVER_MEMORY: &str = "Job has gone over memory limit of 256 megabytes.";

fn with_queue(desk: &Desk, ads: Vec<Value>) {
    let whole = |more: Value| {
        let mut ad = json!({"ClusterId": 7, "ProcId": 0, "Owner": "alice", "UserLog": desk.path("job.log"),
            "EnteredCurrentStatus": NOW - 900});
        ad.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        ad
    };
    desk.write("ads.json", Value::from_iter(ads.into_iter().map(whole)).to_string());
    desk.script("condor_q", r#"case "$*" in *-json*) cat ads.json ;; *) echo 7.0 5 ;; esac"#);
    desk.script("condor_history", "true");
    for program in ["condor_qedit", "condor_release", "condor_vacate_job"] {
        desk.script(program, &format!("echo {program} \"$@\" >> calls; echo job_7_0 = 1"));
    }
}

fn held_for(reason: &str, code: i32, more: Value) -> Desk {
    let desk = Desk::new();
    desk.write("job.log", submitted("7.0") + &held("7.0", reason, code, 0));
    let mut ad = json!({"JobStatus": 5, "HoldReason": reason, "HoldReasonCode": code, "RequestMemory": 256});
    ad.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    with_queue(&desk, vec![ad]);
    desk
}

fn kinds(plan: &Value) -> Vec<&str> {
    plan["actions"].as_array().unwrap().iter().map(|action| action["kind"].as_str().unwrap()).collect()
}

fn calls(desk: &Desk) -> String {
    fs::read_to_string(desk.path("calls")).unwrap_or_default()
}

#[test]
fn nothing_changes_without_consent_and_each_change_is_guarded() {
    let desk = held_for(OVER_MEMORY, 34, json!({}));
    assert_eq!((desk.run(&["fix"]).status, desk.run(&["fix", "--follow"]).status, calls(&desk)), (0, 2, "".into()));
    assert_eq!(commands(&desk.json(&["status"])["findings"][0]).last(), Some(&"htlog fix job.log"));
    let plan = desk.json(&["fix", "--yes"]);
    assert_eq!((kinds(&plan), &plan["actions"][1]["done"]), (vec!["edit", "release"], &json!(true)));
    let guard = "-name ap.example.org -constraint Owner =?= \"alice\" && (ClusterId == 7 && ProcId == 0 && \
                 JobStatus == 5 && HoldReasonCode == 34 && EnteredCurrentStatus == 1798285500)";
    assert_eq!(
        calls(&desk),
        format!(
            "condor_qedit {guard} && RequestMemory < 512 && (HtlogV1RaisedAt ?: 0) < EnteredCurrentStatus \
             HtlogV1FirstMemory 256 RequestMemory 512 HtlogV1RaisedAt 1798285500\n\
             condor_release {guard} && (HtlogV1RaisedAt ?: 0) >= EnteredCurrentStatus -long\n"
        )
    );
}

#[test]
fn a_release_that_the_schedd_does_not_confirm_is_not_done() {
    let desk = held_for(OVER_MEMORY, 34, json!({}));
    desk.script("condor_release", "echo ActionResult = 0; exit 1");
    let action = &desk.json(&["fix", "--yes"])["actions"][1];
    assert_eq!((&action["done"], &action["skipped"], &action["error"]), (&json!(false), &json!(["7.0"]), &json!(null)));
    desk.script("condor_release", "echo no schedd >&2; exit 1");
    assert_eq!(desk.run(&["fix", "--yes"]).status, 1);
}

#[test]
fn limits_and_owners_are_read_from_the_ad() {
    for (more, reason) in [
        (json!({"HtlogV1FirstMemory": 32}), "they need more than 256 MB, which is the limit; --max-memory raises it"),
        (json!({"Owner": "bob"}), "they are not yours"),
        (
            json!({"UserLog": "/elsewhere/job.log"}),
            "the schedd does not list them with this log, so they may not be yours",
        ),
    ] {
        let plan = held_for(OVER_MEMORY, 34, more).json(&["fix", "--yes"]);
        assert_eq!((kinds(&plan), &plan["left_alone"][0]["reason"]), (vec![], &json!(reason)));
        assert_eq!(ids(&plan), ["memory-exceeded"]);
    }
}

#[test]
fn a_sites_command_is_never_run() {
    let desk = held_for("tape is offline", 26, json!({}));
    let rule = "[[site.holds]]\npattern = 'tape'\ncause = 'transfer-network'\nadvice = 'Wait.'\n\
                command = 'touch ran'\nthen = 'release'\n";
    desk.write(".config/htlog/sites.toml", format!("[site]\nversion = 2\ntitle = 'Site'\n{rule}"));
    let plan = desk.json(&["fix", "--yes"]);
    assert_eq!((kinds(&plan), commands(&plan["findings"][0])[0]), (vec![], "touch ran"));
    assert!(!desk.path("ran").exists());
}

#[test]
fn a_missing_input_is_released_once_every_input_is_there() {
    let inputs = Desk::new();
    let reason = format!(
        "Transfer input files failure at access point ap while sending files to execution point e1. \
         Details: reading from file {}: (errno 2) No such file or directory",
        inputs.path("a").display()
    );
    let desk = held_for(&reason, 13, json!({"Iwd": inputs.path(""), "TransferInput": "a,b"}));
    inputs.write("a", "");
    assert_eq!(kinds(&desk.json(&["fix"])), [""; 0]);
    inputs.write("b", "");
    assert_eq!(kinds(&desk.json(&["fix"])), ["release"]);
}

#[test]
fn a_hung_job_is_restarted_only_on_request_and_once() {
    let desk = running::with_siblings(60, 5, 1);
    let mut ad = json!({"JobStatus": 2, "RemoteUserCpu": 0, "CpusUsage": 0, "StatsLifetimeStarter": 3000});
    with_queue(&desk, vec![ad.clone()]);
    assert_eq!((kinds(&desk.json(&["fix"])), kinds(&desk.json(&["fix", "--restart-stuck"]))), (vec![], vec!["vacate"]));
    ad["HtlogV1VacatedAt"] = json!(NOW - 9000);
    with_queue(&desk, vec![ad]);
    assert_eq!(kinds(&desk.json(&["fix", "--restart-stuck"])), [""; 0]);
}

/// Of four jobs, the first `failed` have failed with one error. A submission runs 7.0 again, and that fails too.
fn with_failures(failed: usize) -> Desk {
    let desk = Desk::new();
    desk.write("job.sub", "executable = /bin/x\nlog = job.log\nerror = $(Process).err\nqueue 4\n");
    desk.set_written("job.sub", 1_700_000_000);
    let ran = |id: String, code| started(&id, "e1") + &ended(&id, code);
    let job = |proc: usize| submitted(&format!("7.{proc}")) + &ran(format!("7.{proc}"), i32::from(proc < failed));
    desk.write("job.log", (0..4).map(job).collect::<String>());
    (0..failed).for_each(|proc| desk.write(&format!("{proc}.err"), "KeyError: 'pt'\n"));
    with_queue(&desk, (0..failed).map(|proc| json!({"ProcId": proc, "JobStatus": 4, "ExitCode": 1})).collect());
    let note =
        "Job submitted from host: <192.0.2.10:9618?alias=ap.example.org>\n    \n    htlog-rerun/1 7.0 1741082400";
    // Named like data, so that it is not read as a log.
    desk.write("events.h5", event(0, "8.0", note) + &ran("8.0".into(), 1));
    desk.script("condor_submit", "echo submit >> calls; cat events.h5 >> job.log");
    desk
}

#[test]
fn two_at_once_submit_a_failed_job_once_and_the_same_error_ends_the_tries() {
    let desk = with_failures(1);
    assert_eq!(kinds(&desk.json(&["fix", "--yes"])), [""; 0]);
    let words = ["fix", "--yes", "--retries", "5"];
    let both = [0, 1].map(|_| desk.command(&words).stdout(Stdio::null()).spawn().unwrap());
    both.into_iter().for_each(|mut child| assert!(child.wait().unwrap().success()));
    assert_eq!(calls(&desk), "submit\n");
    assert!(fs::read_to_string(desk.path("htlog-retry-7.0.sub")).unwrap().contains("MY.HtlogV1Error"));
    let reason = desk.json(&words)["left_alone"][0]["reason"].clone();
    assert_eq!(reason, "they failed twice in the same way, so another try would not help");
}

#[test]
fn an_error_that_most_siblings_have_gets_no_retry() {
    let plan = |failed| with_failures(failed).json(&["fix", "--retries", "1"]);
    assert_eq!((kinds(&plan(2)), kinds(&plan(3))), (vec!["resubmit"], vec![]));
}

#[test]
fn a_try_that_may_have_been_submitted_is_not_submitted_again() {
    let desk = with_failures(1);
    desk.write("htlog-retry-7.0.sub", "# an earlier process got this far\n");
    let plan = desk.json(&["fix", "--yes", "--retries", "1"]);
    assert!(
        plan["actions"][0]["error"].as_str().unwrap().contains("may have been submitted") && calls(&desk).is_empty()
    );
}

#[test]
fn each_trouble_is_told_once_and_only_on_standard_input() {
    let desk = with_failures(1);
    desk.write("0.err", "KeyError: '$(touch ran)'\n");
    let follow = || desk.run(&["fix", "--follow", "--yes", "--notify", "/bin/cat >> told"]).status;
    assert_eq!((follow(), follow()), (1, 1));
    let told = fs::read_to_string(desk.path("told")).unwrap();
    assert_eq!((told.matches("  jobs  7.0").count(), told.matches("Done, but not all").count()), (1, 2), "{told}");
    assert!(!desk.path("ran").exists());
    assert_eq!(desk.run(&["wait", "--notify", "/bin/cat > told"]).status, 1);
    assert!(fs::read_to_string(desk.path("told")).unwrap().contains("$(touch ran)"));
}

#[test]
fn the_printed_edit_leaves_a_factorys_later_jobs_alone_if_their_requests_differ() {
    let desk = held_for(OVER_MEMORY, 34, json!({"JobMaterializeNextProcId": 1, "TotalSubmitProcs": 3}));
    let edit = |request: &str| {
        desk.write("job.sub", format!("executable = x\nlog = job.log\nrequest_memory = {request}\nqueue m in 256\n"));
        desk.set_written("job.sub", 1_700_000_000);
        commands(&desk.json(&["holds"])["findings"][0])[0].replace("-name ap.example.org ", "")
    };
    assert_eq!([edit("256"), edit("$(m)")], ["condor_qedit 7 RequestMemory 512", "condor_qedit 7.0 RequestMemory 512"]);
}
