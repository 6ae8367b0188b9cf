//! Causes, groups and fixes.

use std::collections::BTreeSet;

use serde_json::json;

use super::*;

fn first_finding(text: &str, code: Option<i32>, subcode: Option<i32>) -> Value {
    serde_json::to_value(&htlog::explain(text, code, subcode)[0]).unwrap()
}

fn ids_in(text: &str) -> Vec<&'static str> {
    htlog::explain(text, None, None).iter().map(|finding| finding.id).collect()
}

/// The first finding for `log`, when the queue has job 7.0 on hold with these attributes.
fn with_ad(desk: &Desk, log: &str, mut ad: Value) -> Value {
    desk.write("a.log", log);
    for (name, value) in [("ClusterId", 7), ("ProcId", 0), ("JobStatus", 5)] {
        ad[name] = json!(value);
    }
    ad["UserLog"] = json!(desk.path("a.log"));
    desk.write("ads.json", json!([ad]).to_string());
    desk.script("condor_q", "cat ads.json");
    desk.script("condor_history", "true");
    desk.json(&["holds", "a.log"])["findings"][0].take()
}

fn one_hold(reason: &str, code: i32, subcode: i32) -> String {
    submitted("7.0") + &held("7.0", reason, code, subcode)
}

const OVER_2_GB: &str = "Job has gone over cgroup memory limit of 2048 megabytes. Last measured usage: 311 megabytes.";

#[test]
fn each_reason_gets_its_cause_and_its_facts() {
    let mut causes = BTreeSet::new();
    let samples = ["holds.jsonl", "reasons.jsonl"].map(|name| fs::read_to_string(fixture(name)).unwrap()).concat();
    for line in samples.lines() {
        let case: Value = serde_json::from_str(line).unwrap();
        let code = |name| case[name].as_i64().map(|code| code as i32);
        let finding = first_finding(case["reason"].as_str().unwrap(), code("code"), code("subcode"));
        assert_eq!(finding["id"], case["cause"], "{line}");
        for (name, fact) in case["facts"].as_object().into_iter().flatten() {
            assert_eq!(&finding["facts"][name], fact, "{line}");
        }
        for words in case["never"].as_array().into_iter().flatten() {
            assert!(!finding["fixes"].to_string().contains(words.as_str().unwrap()), "{line}");
        }
        if finding["certain"] == false && finding["id"] != "unknown" {
            assert!(finding["summary"].as_str().unwrap().contains("likely"), "{line}");
            assert!(!commands(&finding).concat().contains("condor_rm"), "{line}");
        }
        assert!(finding["severity"] == "note" || finding["fixes"][0].is_object(), "{line}");
        causes.insert(finding["id"].to_string());
    }
    assert_eq!(causes.len(), 38);
}

#[test]
fn no_path_host_or_argument_changes_a_cause() {
    for word in ["token", "memory", "disk", "docker", "idle", "exceeded", "plugin", "restart"] {
        let cases = [
            (format!("Error from slot1@{word}.example.org: Used too much scratch space"), "disk-exceeded"),
            (format!("Job ran too long in /data/{word}/a on {word}-01"), "runtime-exceeded"),
            (
                format!("Failed to execute '/opt/{word}' with arguments {word} limit: (errno=2: 'No such file')"),
                "executable-missing",
            ),
            (
                format!(
                    "SHADOW at 192.0.2.1 failed to send file(s) to <a>: error reading from /out of {word}: (errno 2)"
                ),
                "input-missing",
            ),
        ];
        for (text, id) in cases {
            assert_eq!(ids_in(&text), [id], "{text}");
        }
    }
}

#[test]
fn an_expression_is_certain_only_if_each_way_to_be_true_has_one_cause() {
    let verdict = |expression: &str| {
        let text = format!("The job attribute PeriodicHold expression '{expression}' evaluated to TRUE");
        let finding = &htlog::explain(&text, Some(3), None)[0];
        (finding.id, finding.certain)
    };
    assert_eq!(verdict("MemoryUsage > 9 || ImageSize > 9000"), ("memory-exceeded", true));
    assert_eq!(verdict("MemoryUsage < RequestMemory / 10"), ("request-too-high", true));
    assert_eq!(verdict("MemoryUsage > 9 || IsLate"), ("memory-exceeded", false));
    assert_eq!(verdict("MemoryUsage > 9 || DiskUsage > 9"), ("policy-other", false));
}

#[test]
fn a_ticket_gives_the_same_causes_however_mail_has_marked_it() {
    let cases: [(&str, &[&str]); 15] = [
        ("assignments", &["io-error"]),
        ("bad-request", &["submit-error"]),
        ("command", &["missing-software"]),
        ("cut", &["unknown"]),
        ("exit-137", &["job-failed"]),
        ("hold-codes", &["job-exit-policy", "output-missing", "submit-error"]),
        ("indented-log", &["memory-exceeded"]),
        ("module", &["missing-software"]),
        ("no-proxy", &["credential"]),
        ("no-queue", &["submit-error"]),
        ("quoted", &["input-missing", "memory-exceeded"]),
        ("quotes", &["submit-error"]),
        ("refused", &["submit-refused"]),
        ("wrapped", &["input-missing", "memory-exceeded"]),
        (
            "reasons",
            &[
                "input-missing",
                "iwd-inaccessible",
                "job-exit-policy",
                "no-space",
                "request-too-high",
                "submitted-on-hold",
                "unknown",
            ],
        ),
    ];
    for (name, wanted) in cases {
        let text = fs::read_to_string(fixture(&format!("tickets/{name}.txt"))).unwrap();
        for mark in ["", "> > ", "    ", "\x1b[31m"] {
            let marked: String = text.lines().map(|line| format!("{mark}{line}\r\n")).collect();
            assert_eq!(BTreeSet::from_iter(ids_in(&marked)), wanted.iter().copied().collect(), "{name} {mark:?}");
        }
    }
}

#[test]
fn a_wrapped_reason_is_found_amid_a_mails_own_words() {
    let text = "Hi,\n\nI asked for 4 GB of memory, but my job is held:\n\nError from slot1@e1: STARTER at 192.0.2.1 \
                failed\nto write to file\n/var/execute/dir_5/a:\n(errno 28) No space left on device\n\nThanks, Bob";
    assert_eq!(ids_in(text), ["no-space"]);
    let ad = "HoldReason = \"Cannot access initial\nworking directory /a/b: No such file\"\nPeriodicHold = false";
    assert_eq!(first_finding(ad, None, None)["facts"]["path"], "/a/b");
}

#[test]
fn a_file_that_is_not_there_is_not_taken_for_a_reason() {
    let desk = Desk::new();
    for name in ["./nosuch.txt", "job.err"] {
        let outcome = desk.run(&["explain", name]);
        assert!(outcome.status == 2 && outcome.err.contains(name), "{}", outcome.err);
    }
    assert_eq!(ids(&desk.json(&["explain", "13/2"])), ["input-missing"]);
}

#[test]
fn a_number_in_the_policy_is_raised_with_the_request_and_a_sites_is_not() {
    let desk = Desk::new();
    let ad = json!({"PeriodicHold": "/Expr(JobStatus == 2 && MemoryUsage > 2000)/", "RequestMemory": 3000});
    assert_eq!(
        commands(&with_ad(&desk, &one_hold("Too much memory", 3, 0), ad))[0],
        "condor_qedit -name ap.example.org 7.0 PeriodicHold 'JobStatus == 2 && MemoryUsage > 4096' RequestMemory 4096"
    );
    let text = "The system macro SYSTEM_PERIODIC_HOLD expression 'MemoryUsage > 2000' evaluated to TRUE";
    assert_eq!(commands(&first_finding(text, Some(26), None)), ["condor_rm JOB_ID"]);
}

#[test]
fn an_edit_reaches_the_jobs_to_come_and_outlasts_a_retry() {
    let ad = json!({"JobMaterializeNextProcId": 1, "TotalSubmitProcs": 9, "TransformOnEvict": "RequestMemory"});
    let desk = Desk::new();
    desk.write("a.sub", "executable = x\nlog = a.log\nrequest_memory = 2048\nqueue 9\n");
    desk.set_written("a.sub", 1_700_000_000);
    assert_eq!(
        commands(&with_ad(&desk, &one_hold(OVER_2_GB, 34, 102), ad)),
        [
            "condor_qedit -name ap.example.org 7 RequestMemory 4096 TransformOnEvict '\"\"'",
            "condor_release -name ap.example.org 7.0"
        ]
    );
}

#[test]
fn a_request_that_is_above_the_limit_is_not_raised_again() {
    let first_command = |reason, code| {
        let finding = with_ad(&Desk::new(), &one_hold(reason, code, 0), json!({"RequestMemory": 8192}));
        commands(&finding)[0].split(' ').next().unwrap().to_owned()
    };
    assert_eq!(first_command(OVER_2_GB, 34), "condor_release");
    assert_eq!(first_command("Job has gone over memory limit of 8192 megabytes.", 34), "condor_qedit");
    let at_a_sites_cap = one_hold("Memory of 4G as per the site's rules exceeded", 21, 0);
    assert!(commands(&with_ad(&Desk::new(), &at_a_sites_cap, json!({"RequestMemory": 8192}))).is_empty());
}

#[test]
fn any_splice_of_two_texts_gets_an_answer() {
    let reasons = fs::read_to_string(fixture("more-holds.tsv")).unwrap();
    let tables = ["hold-codes", "indented-log", "wrapped"].map(|name| fixture(&format!("tickets/{name}.txt")));
    let mut texts: Vec<String> = tables.iter().map(|path| fs::read_to_string(path).unwrap()).collect();
    texts.extend(reasons.lines().filter_map(|line| Some(line.rsplit_once('\t')?.1.to_owned())));
    let piece = || (proptest::sample::select(texts.clone()), 0..400_usize);
    let splice = (piece(), proptest::sample::select(&["", "é", "\n", "'", " 99999999999999999999 "][..]), piece());
    let outcome = runner(500).run(&splice, |((head, cut), middle, (tail, from))| {
        let text = format!("{}{middle}{}", &head[..cut.min(head.len())], &tail[from % tail.len()..]);
        proptest::prop_assert!(!htlog::explain(&text, None, None).is_empty());
        Ok(())
    });
    outcome.unwrap();
}

#[test]
fn a_hold_for_cores_gets_an_edit() {
    let log = one_hold("Error from slot1@e1: cpu usage exceeded request_cpus", 21, 101);
    let finding = with_ad(&Desk::new(), &log, json!({"RequestCpus": 1, "CpusUsage": 3.6}));
    assert_eq!(commands(&finding)[0], "condor_qedit -name ap.example.org 7.0 RequestCpus 4");
}

#[test]
fn only_the_owners_own_hold_gets_a_release() {
    let release = |reason| commands(&with_ad(&Desk::new(), &one_hold(reason, 1, 0), json!({"Owner": "alice"}))).len();
    assert_eq!(release("via condor_hold (by user alice)"), 1);
    assert_eq!(release("via condor_hold (by user carol)"), 0);
    assert_eq!(release("Bad input. Do not release (by user alice)"), 0);
}

#[test]
fn every_missing_input_is_named_and_no_folder_is_made_where_it_would_not_help() {
    let desk = Desk::new();
    let path = |name| desk.path(name).display().to_string();
    desk.write("b", "");
    let reading =
        format!("SHADOW at 192.0.2.1 failed to send file(s) to <a>: error reading from {}: (errno 2)", path("a"));
    let finding = with_ad(&desk, &one_hold(&reading, 13, 2), json!({"Iwd": desk.0.path(), "TransferInput": "a, b,c"}));
    assert_eq!(commands(&finding)[0], format!("ls -ldL {} {}", path("a"), path("c")));

    let makes_a_folder = |file: &str| {
        let writing =
            format!("SHADOW at 192.0.2.1 failed to write to file {file}: (errno 2) No such file or directory");
        commands(&with_ad(&desk, &one_hold(&writing, 12, 2), json!({})))[0].starts_with("mkdir")
    };
    assert_eq!([&path("out/a"), &path("a"), "/eos/user/a/out"].map(makes_a_folder), [true, false, false]);
}

#[test]
fn a_schedd_is_named_as_the_collector_knows_it() {
    let desk = Desk::new();
    with_ad(&desk, &one_hold(OVER_2_GB, 34, 102), json!({"GlobalJobId": "big@ap.example.org#7.0#1"}));
    desk.script("condor_q", r#"[ "$2" = big@ap.example.org ] && cat ads.json"#);
    desk.script("condor_status", "echo big@ap.example.org");
    let report = desk.json(&["holds", "a.log"]);
    assert_eq!(commands(&report["findings"][0])[1], "condor_release -name big@ap.example.org 7.0");
}

#[test]
fn a_schedd_on_this_host_is_named_only_if_the_default_is_another() {
    let desk = Desk::new();
    let host = rustix::system::uname().nodename().to_string_lossy().into_owned();
    let log = one_hold(OVER_2_GB, 34, 102).replace("ap.example.org", &host);
    assert_eq!(commands(&with_ad(&desk, &log, json!({})))[1], "condor_release 7.0");
    desk.script("condor_config_val", "echo SCHEDD_HOST = other.example.org");
    assert_eq!(commands(&with_ad(&desk, &log, json!({})))[1], format!("condor_release -name {host} 7.0"));
}

#[test]
fn a_sites_profile_gives_its_own_causes_and_caps() {
    let desk = Desk::new();
    let profile = fs::read_to_string(fixture("site.toml")).unwrap();
    desk.write("a.log", one_hold("Allocation for project p12 has ended.", 26, 0));
    let first = |log| desk.json(&["holds", log])["findings"][0].take();
    desk.write(".config/htlog/sites.toml", &profile);
    assert_eq!(first("a.log")["id"], "policy-other", "the profile is for other hosts");

    desk.write(".config/htlog/sites.toml", profile.replace("hosts =", "# hosts ="));
    assert_eq!(first("a.log")["id"], "account");
    assert!(first("a.log")["fixes"].to_string().contains("https://help.example.org/allocations"));
    let over = |gigabytes: u32| one_hold(&OVER_2_GB.replace("2048", &(gigabytes * 1024).to_string()), 34, 102);
    desk.write("b.log", over(24));
    assert!(commands(&first("b.log"))[0].ends_with("RequestMemory 32768"));
    desk.write("b.log", over(32));
    assert_eq!(commands(&first("b.log")), ["condor_rm -name ap.example.org 7.0"]);
}

#[test]
fn a_bad_rule_is_refused_with_its_file_and_line() {
    let desk = Desk::new();
    let profile = fs::read_to_string(fixture("site.toml")).unwrap();
    let cases = [
        (r"\S+", r"(\S+", 10),
        ("p12 has", "p12 is", 10),
        ("\"account\"", "\"log-empty\"", 10),
        ("\"account\"", "\"acount\"", 13),
        ("summary", "sumary", 14),
        ("32GB", "32 gigs", 7),
        ("version = 2", "version = 3", 2),
        ("version = 2", "", 1),
    ];
    for (right, wrong, line) in cases {
        desk.write("site.toml", profile.replace(right, wrong));
        let outcome = desk.run(&["explain", "--site", "site.toml", "13/2"]);
        assert!(outcome.status == 2 && outcome.err.contains(&format!("site.toml: line {line}:")), "{}", outcome.err);
    }
    desk.write("site.toml", "[old]\nforbidden = ['/tmp']\n");
    assert_eq!(desk.run(&["explain", "--site", "site.toml", "13/2"]).status, 0);
}

#[test]
fn a_constraint_spans_only_jobs_that_were_read_and_can_not_match() {
    let desk = Desk::new();
    let job = |cluster: i32| {
        let id = format!("{cluster}.0");
        submitted(&id) + &if cluster % 2 == 0 { held(&id, OVER_2_GB, 34, 102) } else { ended(&id, 0) }
    };
    desk.write("a.log", (1000..=1400).filter(|&cluster| cluster != 1201).map(job).collect::<String>());
    let report = desk.json(&["holds", "a.log"]);
    let clusters = "(ClusterId >= 1000 && ClusterId <= 1200 || ClusterId >= 1202 && ClusterId <= 1400)";
    assert!(commands(&report["findings"][0])[1].ends_with(&format!("== 102 && {clusters} && ProcId == 0'")));
}

#[test]
fn other_wordings_get_their_causes() {
    for line in fs::read_to_string(fixture("more-holds.tsv")).unwrap().lines().skip(1) {
        let [cause, code, subcode, reason] = line.split('\t').collect::<Vec<_>>()[..] else { panic!("{line}") };
        assert_eq!(htlog::explain(reason, code.parse().ok(), subcode.parse().ok())[0].id, cause, "{line}");
    }
}

#[test]
fn pasted_text_gets_its_root_cause_first() {
    let cases = [
        ("htmap-traceback", "log-missing"),
        ("held-on-afs", "user-log-init"),
        ("ad-without-credential", "afs-needs-token"),
        ("hard-link", "no-hard-links"),
        ("io-error", "io-error"),
        ("disk-full", "no-space"),
        ("unrelated", "unknown"),
        ("condor_q-hold", "input-missing"),
        ("condor_q-long", "input-missing"),
        ("better-analyze", "output-missing"),
    ];
    for (name, id) in cases {
        let text = fs::read_to_string(fixture(&format!("pasted/{name}.txt"))).unwrap();
        for text in [
            text.replace('\n', "\r\n"),
            text.replace('\n', "\r"),
            text.replace(' ', "\u{a0}"),
            format!("\u{feff}Help!\n\n{text}"),
            text,
        ] {
            assert_eq!(htlog::explain(&text, None, None)[0].id, id, "{name}");
        }
    }
    let first = |text| htlog::explain(text, None, None)[0].id;
    assert_eq!(["13/2", "Code 34 Subcode 104", "No-Locks"].map(first), ["input-missing", "disk-exceeded", "no-locks"]);
    assert_eq!(
        first(r#"[{"ClusterId": 1, "ProcId": 0, "JobStatus": 5, "HoldReason": "?", "HoldReasonCode": 47}]"#),
        "runtime-exceeded"
    );
}

#[test]
fn text_that_only_names_a_resource_or_a_state_gets_no_cause() {
    let table = fs::read_to_string(fixture("pasted/condor_q-hold.txt")).unwrap();
    let no_rows: String = table.split_inclusive('\n').filter(|line| !line.contains("alice  ")).collect();
    for text in ["my job is idle", "the memory is fine", "which disk?", &no_rows] {
        assert_eq!(htlog::explain(text, None, None)[0].id, "unknown", "{text}");
    }
    assert_eq!(htlog::explain(&format!("{no_rows}It says: too much memory"), None, None)[0].id, "memory-exceeded");
}

#[test]
fn the_cause_may_be_in_an_earlier_event() {
    for (log, id) in [("held-then-removed", "quota-exceeded"), ("reason-in-earlier-event", "url-transfer-failed")] {
        assert_eq!(ids(&Desk::new().json(&["status", &fixture(&format!("traps/{log}.log"))])), [id]);
    }
}

#[test]
fn a_memory_fix_is_never_below_the_limit() {
    let desk = Desk::new();
    desk.write("a.log", one_hold(OVER_2_GB, 34, 102));
    let finding = &desk.json(&["holds", "a.log"])["findings"][0];
    assert_eq!(
        commands(finding),
        ["condor_qedit -name ap.example.org 7.0 RequestMemory 4096", "condor_release -name ap.example.org 7.0"]
    );
    assert_eq!(finding["action"], "edit");
}

#[test]
fn a_command_touches_only_its_group_even_when_two_causes_share_a_code() {
    let desk = Desk::new();
    let hold = |proc: i32| {
        let reason = if proc < 30 {
            format!("Error from slot{proc}@e{proc}: runtime exceeded maximum")
        } else {
            "Used too much disk".into()
        };
        submitted(&format!("7.{proc}")) + &held(&format!("7.{proc}"), &reason, 26, 1)
    };
    desk.write("a.log", (0..31).map(hold).collect::<String>());
    let report = desk.json(&["holds", "a.log"]);
    assert_eq!(ids(&report), ["runtime-exceeded", "disk-exceeded"]);
    let ending = "HoldReasonSubCode == 1 && ClusterId == 7 && ProcId >= 0 && ProcId <= 29'";
    assert!(commands(&report["findings"][0])[0].ends_with(ending));
}

#[test]
fn a_job_that_is_held_again_and_again_or_never_starts_is_named() {
    let desk = Desk::new();
    let cycle = held("1.0", "Pre script failed.", 43, 0) + &event(13, "1.0", "Job was released.");
    desk.write("a.log", [submitted("1.0"), started("1.0", "e1"), cycle.repeat(3), submitted("2.0")].concat());
    assert_eq!(ids(&desk.json(&["status", "a.log"])), ["long-idle", "repeated-hold"]);
}
