//! The doctor's verdicts, and where it sends the user.

use serde_json::json;

use super::*;

fn judged(desk: &Desk, path: &str, options: &[&str], variables: &[(&str, &str)]) -> Value {
    let mut command = desk.command(&["doctor", "--json", "--mountinfo", &fixture("login-node.mountinfo"), path]);
    Outcome::of(command.args(options).envs(variables.iter().copied())).json()
}

const HOME: (&str, &str) = ("HOME", "/home/alice");
const LOCAL: &[&str] = &["--schedd-host", "localhost"];
const REMOTE: &[&str] = &["--schedd-host", "sched07.example.org"];

#[test]
fn the_mount_table_alone_gives_each_verdict() {
    let cases: [(&str, &[&str], &[&str]); 9] = [
        ("/scratch/alice", LOCAL, &[]),
        ("/home/alice", REMOTE, &[]),
        ("/scratch/alice", REMOTE, &["schedd-cannot-see"]),
        ("/dev/shm/a", LOCAL, &["volatile-filesystem"]),
        ("/afs/example.org/a", LOCAL, &["afs-needs-token"]),
        ("/mnt/share/a", REMOTE, &["nfs-soft-mount"]),
        ("/mnt/group data/a", REMOTE, &["no-locks"]),
        ("/mnt/cloud/a", LOCAL, &["no-hard-links"]),
        ("/cvmfs/sw.example.org/a", LOCAL, &["read-only"]),
    ];
    for (path, schedd, expected) in cases {
        assert_eq!(ids(&judged(&Desk::new(), path, schedd, &[HOME])), expected, "{path}");
    }
    assert_eq!(
        ids(&judged(&Desk::new(), "/home/alice", LOCAL, &[HOME, ("_condor_log_on_nfs_is_error", "true")])),
        ["nfs-forbidden"]
    );
}

#[test]
fn a_local_disk_is_advised_only_for_a_local_schedd() {
    let target = |schedd| {
        judged(&Desk::new(), "/afs/example.org/a/.htmap", schedd, &[("HOME", "/afs/example.org/a")])["relocate_to"]
            .clone()
    };
    assert!(["/scratch/alice/htmap", "/home/alice/htmap"].contains(&target(LOCAL).as_str().unwrap()));
    assert_eq!([target(REMOTE), target(&[])], ["/home/alice/htmap"; 2]);
    assert_eq!(ids(&judged(&Desk::new(), "/scratch/alice", &[], &[HOME])), ["schedd-unknown"]);
}

#[test]
fn the_change_fits_how_htmap_dir_is_set() {
    let desk = Desk::new();
    let change = |desk: &Desk| {
        commands(&judged(desk, "/tmp/maps", REMOTE, &[("HTMAP_DIR", "/tmp/maps")])["findings"][0])[1].to_owned()
    };
    assert!(change(&desk).starts_with("export HTMAP_DIR=/home/alice/"));
    desk.write(".htmaprc", "HTMAP_DIR = \"/tmp/maps\"\n");
    assert!(change(&desk).starts_with("htmap set HTMAP_DIR /home/alice/"));
}

#[test]
fn a_site_can_add_its_own_profile() {
    let desk = Desk::new();
    desk.write(
        "ours.toml",
        "[ours]\nschedds = [\"sched*.example.org\"]\nallowed = [\"/lustre\"]\nforbidden = [\"/\"]\n",
    );
    let report = judged(&desk, "/home/alice/run", REMOTE, &[HOME, ("HTLOG_SITES", "ours.toml")]);
    assert_eq!((ids(&report), report["relocate_to"].as_str()), (vec!["site-rule"], Some("/lustre/alice/condor-logs")));
    assert!(desk.run(&["doctor", "--site", "nowhere"]).err.contains("cern"));
}

#[test]
fn a_probe_job_overrules_the_mount_table_both_ways_and_leaves_nothing() {
    let desk = Desk::new();
    desk.write("run/keep", "");
    desk.script("condor_q", "");
    desk.script("condor_rm", "echo \"$@\" > removed");
    let probed = |submit: &str, schedd: &[&str]| {
        desk.script("condor_submit", submit);
        let report = desk.json(&[&["doctor", "--probe-schedd", "run"], schedd].concat());
        assert_eq!(fs::read_dir(desk.path("run")).unwrap().count(), 1);
        report
    };
    assert!(
        !ids(&probed("echo event >> $(sed -n 's/^log = //p'); echo 9.0 - 9.0", REMOTE)).contains(&"schedd-cannot-see")
    );
    assert_eq!(fs::read_to_string(desk.path("removed")).unwrap(), "-name sched07.example.org 9.0\n");
    assert_eq!(ids(&probed("echo 9.0 - 9.0", LOCAL))[0], "schedd-cannot-see");
    let refused = probed("echo 'ERROR: The log must be in your home' >&2; exit 1", LOCAL);
    assert!(ids(&refused)[0] == "site-rule" && refused.to_string().contains("must be in your home"));
}

#[test]
fn the_probe_job_gives_its_requests_units() {
    let desk = Desk::new();
    desk.script("condor_submit", "cat > probe.sub; exit 1");
    desk.run(&["doctor", "--probe-schedd", "--schedd-host", "localhost"]);
    let description = fs::read_to_string(desk.path("probe.sub")).unwrap();
    assert!(description.contains("request_memory = 1MB\n") && description.contains("request_disk = 1MB\n"));
}

fn probed_where_only_run_fails(desk: &Desk) -> Value {
    desk.script("condor_q", "");
    desk.script("condor_rm", "");
    desk.script(
        "condor_submit",
        "case $PWD in */run) echo 'ERROR: no log here' >&2; exit 1; esac\n\
         echo event >> $(sed -n 's/^log = //p'); echo 9.0 - 9.0",
    );
    desk.json(&[&["doctor", "--probe-schedd", "run"], REMOTE].concat())
}

#[test]
fn the_place_that_is_advised_is_the_one_that_a_probe_job_proved() {
    let desk = Desk::new();
    desk.write("run/keep", "");
    let report = probed_where_only_run_fails(&desk);
    assert_eq!(report["relocate_to"], json!(desk.path("condor-logs")));
}

#[test]
fn with_no_user_set_the_home_gives_the_name() {
    let mut command = Desk::new().command(&["doctor", "--json", "--site", "icecube", "/data/user/bob"]);
    command.args(["--mountinfo", &fixture("login-node.mountinfo")]).current_dir("/");
    let report = Outcome::of(command.env_remove("USER").env("HOME", "/home/bob")).json();
    assert_eq!(report["relocate_to"], "/scratch/bob/condor-logs");
}

/// A desk whose schedd is on another host, and has these jobs.
fn ask_remote(desk: &Desk, queue: Value, history: Value, args: &[&str]) -> Outcome {
    for (program, ads) in [("condor_q", queue), ("condor_history", history)] {
        desk.script(program, &format!("echo '{ads}'"));
    }
    Outcome::of(desk.command(args).env("_CONDOR_SCHEDD_HOST", "ap.example.org"))
}

fn held_for(log: &Path, reason: &str, code: i32) -> Value {
    json!([{"ClusterId": 7, "ProcId": 0, "JobStatus": 5, "UserLog": log, "HoldReason": reason, "HoldReasonCode": code}])
}

#[test]
fn the_cause_of_a_lost_log_is_the_one_finding_on_the_screen() {
    let desk = Desk::new();
    desk.write("run/a.sub", "queue");
    let reason = format!("Cannot access initial working directory {}: No such file", desk.path("run").display());
    let ask = |args: &[&str]| ask_remote(&desk, held_for(&desk.path("run/a.log"), &reason, 14), json!([]), args);
    for path in ["run/a.log", "run"] {
        let report = ask(&["holds", "--json", path]).json();
        assert_eq!(ids(&report), ["schedd-cannot-see", "log-missing", "iwd-inaccessible"], "{path}");
        assert_eq!(report["findings"][2]["caused_by"], "schedd-cannot-see");
    }
    let screen = ask(&["holds", "run/a.log"]).out;
    assert!(screen.matches("error[").count() == 1 && screen.contains("[log-missing]"), "{screen}");
    assert_eq!(ask(&["holds", "--all", "run/a.log"]).out.matches("error[").count(), 3);
}

#[test]
fn a_hold_that_names_the_log_still_leads() {
    let desk = Desk::new();
    let queue = held_for(&desk.path("a.log"), "Failed to initialize user log", 22);
    let report = ask_remote(&desk, queue, json!([]), &["holds", "--json", "a.log"]).json();
    assert_eq!(ids(&report), ["user-log-init", "schedd-cannot-see", "log-missing"]);
}

#[test]
fn a_bare_htlog_finds_the_lost_log_of_a_job_that_has_left_the_queue() {
    let desk = Desk::new();
    let ended = json!([{"ClusterId": 7, "ProcId": 0, "JobStatus": 4, "ExitCode": 0, "UserLog": desk.path("a.log"),
                        "QDate": 4_000_000_000_u64}]);
    assert_eq!(ids(&ask_remote(&desk, json!([]), ended, &["--json"]).json())[0], "schedd-cannot-see");
}

#[test]
fn a_bare_htlog_puts_the_lost_log_of_its_folder_before_jobs_elsewhere() {
    let desk = Desk::new();
    let here = held_for(&desk.path("a.log"), "Failed to initialize user log", 22);
    let elsewhere = json!([{"ClusterId": 8, "ProcId": 0, "JobStatus": 5, "HoldReasonCode": 1, "HoldReason": "by me"}]);
    let of_a_log = "*'substr(UserLog'*";
    desk.script("condor_q", &format!("case \"$*\" in {of_a_log}) echo '{here}';; *) echo '{elsewhere}'; esac"));
    desk.script("condor_history", "");
    let report = Outcome::of(desk.command(&["--json"]).env("_CONDOR_SCHEDD_HOST", "ap.example.org")).json();
    assert_eq!(ids(&report), ["user-log-init", "schedd-cannot-see", "log-missing"]);
}

#[test]
fn a_copy_of_the_work_gets_a_name_that_is_free() {
    let desk = Desk::new();
    desk.write("run/a.sub", "queue");
    desk.write("condor-logs/run/earlier.sub", "queue");
    let report = probed_where_only_run_fails(&desk);
    let copy = desk.path("condor-logs/run-2");
    let submit = format!("cd {} && condor_submit -name sched07.example.org ./a.sub", copy.display());
    assert_eq!(commands(&report["findings"][0])[2], submit);
}

#[test]
fn a_mistyped_name_is_no_storage_fault() {
    let desk = Desk::new();
    desk.write("job.log", submitted("7.0"));
    for (name, options) in [("jbo.log", "--no-queue"), ("jbo.log", "--all"), ("other.log", "--all")] {
        let report = ask_remote(&desk, json!([]), json!([]), &["status", "--json", options, name]).json();
        assert_eq!(ids(&report), ["log-missing"]);
        assert_eq!(commands(&report["findings"][0]).contains(&"htlog status job.log"), name == "jbo.log");
    }
}

#[test]
fn with_no_word_from_the_schedd_the_folders_fault_is_only_a_note() {
    let report = ask_remote(&Desk::new(), json!([]), json!([]), &["holds", "--json", "--no-queue", "a.log"]).json();
    assert_eq!(ids(&report), ["log-missing", "schedd-cannot-see"]);
    assert_eq!(report["findings"][1]["severity"], "note");
}

#[test]
fn a_log_that_a_job_of_this_schedd_wrote_clears_the_folder_and_a_copy_does_not() {
    let desk = Desk::new();
    desk.write("a.log", submitted("7.0"));
    let is_cleared = |log: PathBuf| {
        let queue = json!([{"ClusterId": 7, "ProcId": 0, "JobStatus": 1, "UserLog": log}]);
        ask_remote(&desk, queue, json!([]), &["doctor"]).status == 0
    };
    assert!(is_cleared(desk.path("a.log")) && !is_cleared("/elsewhere/a.log".into()));
}

#[test]
fn a_dangling_symlink_is_named_as_one() {
    let desk = Desk::new();
    std::os::unix::fs::symlink("gone/a.log", desk.path("a.log")).unwrap();
    for command in ["status", "doctor"] {
        let report = desk.json(&[command, "a.log"]);
        assert!(report["findings"][0]["summary"].as_str().unwrap().contains("is a symlink to gone/a.log"), "{report}");
    }
    assert!(!ids(&desk.json(&["doctor", "b.log"])).contains(&"dangling-symlink"));
}

#[test]
fn a_stale_log_points_at_the_map_that_lost_events() {
    let desk = Desk::new();
    for (tag, job) in [("fine", "6.0"), ("stuck", "7.0")] {
        desk.write(&format!(".htmap/tags/{tag}"), tag);
        desk.write(&format!(".htmap/maps/{tag}/num_components"), "1");
        desk.write(&format!(".htmap/maps/{tag}/events"), submitted(job) + &started(job, "node1"));
    }
    let log = desk.path(".htmap/maps/stuck/events");
    let queue = json!([{"ClusterId": 7, "ProcId": 0, "JobStatus": 2, "UserLog": log, "TerminationPending": true}]);
    let report = ask_remote(&desk, queue, json!([]), &["maps", "--json"]).json();
    let stale = report["findings"].as_array().unwrap().iter().find(|finding| finding["id"] == "log-stale").unwrap();
    assert_eq!(commands(stale), [format!("htlog doctor {}", log.parent().unwrap().display())]);
}

#[test]
fn the_schedd_is_asked_after_any_failed_write() {
    let desk = Desk::new();
    desk.script("condor_q", "touch asked; echo []");
    let running = [submitted("7.0"), submitted("7.1"), started("7.0", "node1"), started("7.1", "node1")].concat();
    let failure = event(7, "7.0", "Shadow exception!\n\tUserLog Unable to log ULOG_JOB_TERMINATED event");
    for (log, is_asked) in [(running.clone(), false), (running + &failure + &ended("7.0", 0), true)] {
        desk.write("a.log", log);
        // Half a minute after those events.
        Outcome::of(desk.command(&["status", "a.log"]).env("HTLOG_NOW", "1741082430"));
        assert_eq!(desk.path("asked").exists(), is_asked);
    }
}
