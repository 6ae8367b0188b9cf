//! Several people's jobs, and jobs that only the history has.

use serde_json::json;

use super::*;

const OVER_MEMORY: &str = "Job has gone over memory limit of 256 megabytes.";

/// Carol's cluster 1 and Dave's cluster 2 are held for one cause. Cluster 3 has no known owner.
fn with_global_log() -> Desk {
    let desk = Desk::new();
    let header = |sequence| event(8, "0.0", &format!("Global JobLog: sequence={sequence}"));
    let job = |id, owner: &str| {
        let named = event(28, id, &format!("Job ad information event triggered.\nOwner = \"{owner}\""));
        submitted(id) + &named + &held(id, OVER_MEMORY, 34, 0)
    };
    desk.write("EventLog.old", header(1) + &job("1.0", "carol"));
    desk.write("EventLog", header(2) + &job("2.0", "da\\\"ve") + &submitted("3.0"));
    desk
}

#[test]
fn no_command_mixes_two_peoples_jobs() {
    let desk = with_global_log();
    let finding = desk.json(&["holds", "EventLog"])["findings"][0].take();
    assert_eq!(finding["owners"], json!(["carol", "da\"ve"]));
    let releases: Vec<&str> = commands(&finding).into_iter().filter(|it| it.starts_with("condor_release")).collect();
    assert_eq!(releases, ["1.0", "2.0"].map(|id| format!("condor_release -name ap.example.org {id}")));
    let text = desk.run(&["holds", "EventLog"]).out;
    assert!(text.starts_with("owner ") && text.contains("For carol: Then release"), "{text}");
}

#[test]
fn with_a_path_a_user_picks_jobs() {
    let outcome = with_global_log().run(&["status", "EventLog", "--user", "carol", "--json"]);
    assert_eq!((&outcome.json()["jobs"], &outcome.json()["findings"][0]["jobs"]), (&json!(1), &json!(["1.0"])));
    assert!(outcome.err.contains("1 job with no known owner left out"));
}

#[test]
fn a_job_of_the_global_log_and_of_the_queue_counts_once() {
    let desk = with_global_log();
    let ad = json!([{"ClusterId": 3, "ProcId": 0, "JobStatus": 1, "Owner": "erin", "UserLog": "/home/erin/job.log"}]);
    desk.write("ads.h5", ad.to_string());
    desk.script("condor_q", "cat ads.h5");
    assert_eq!(desk.json(&["status", "EventLog", "--user", "all"])["jobs"], 3);
    assert_eq!(desk.json(&["status", "EventLog", "--user", "erin"])["states"]["idle"], 1);
}

#[test]
fn gauges_count_each_job_once_and_escape_names() {
    let text = with_global_log().run(&["status", "EventLog", "--prometheus", "--by", "owner"]).out;
    let gauges = || text.lines().filter(|line| line.starts_with("htlog_jobs{"));
    assert!(gauges().any(|it| it == r#"htlog_jobs{state="held",cause="memory-exceeded",owner="da\"ve"} 1"#), "{text}");
    assert_eq!(gauges().map(|line| line.rsplit(' ').next().unwrap().parse::<u64>().unwrap()).sum::<u64>(), 3);
}

fn history() -> Vec<Value> {
    vec![
        json!({"ClusterId": 5, "ProcId": 0, "JobStatus": 3, "Owner": "alice", "LastJobStatus": 5, "QDate": NOW - 900,
            "LastHoldReason": OVER_MEMORY, "LastHoldReasonCode": 34, "RemoveReason": "via condor_rm (by user alice)"}),
        json!({"ClusterId": 6, "ProcId": 0, "JobStatus": 4, "Owner": "bob", "ExitCode": 0, "QDate": NOW - 9000,
            "RemoteWallClockTime": 7200.0, "RequestMemory": 4096, "MemoryUsage": 1024}),
    ]
}

#[test]
fn ads_are_read_like_a_log_in_each_form() {
    let desk = Desk::new();
    let long = |ad: &Value| {
        ad.as_object().unwrap().iter().map(|(name, value)| format!("{name} = {value}\n")).collect::<String>()
    };
    let ads: Vec<String> = history().iter().map(long).collect();
    let as_json = serde_json::to_string_pretty(&history()).unwrap();
    for text in [ads.join("*** Offset = 0 ClusterId = 5\n"), ads.join("\n").replace('\n', "\r\n"), as_json] {
        desk.write("history", text);
        let status = desk.json(&["status", "history"]);
        assert_eq!((&status["jobs"], ids(&status)), (&json!(2), vec!["memory-exceeded"]));
        let first = desk.json(&["usage", "history", "--by", "owner"])["groups"][0].take();
        assert_eq!(
            (&first["name"], &first["unused_gb_hours"], &first["advice"]),
            (&json!("bob"), &json!(6.0), &json!([]))
        );
    }
    let piped = desk.command(&["-", "--json"]).stdin(fs::File::open(desk.path("history")).unwrap()).output().unwrap();
    assert_eq!(serde_json::from_slice::<Value>(&piped.stdout).unwrap()["jobs"], 2);
}

#[test]
fn the_history_is_asked_for_an_id_or_a_time_and_an_empty_queue_is_said() {
    let desk = Desk::new();
    desk.write("ads.h5", json!(history()).to_string());
    desk.script("condor_q", "true");
    desk.script("condor_history", "cat ads.h5");
    assert_eq!(desk.json(&["6.0"])["job"]["state"], "succeeded");
    assert!(desk.run(&["--mine"]).err.contains("no job of alice is in the queue"));
    assert_eq!(desk.json(&["--mine", "--since", "2020-01-01"])["findings"][0]["jobs"], json!(["5.0"]));
}
