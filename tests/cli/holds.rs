//! Causes, groups and fixes.

use std::collections::BTreeSet;

use super::*;

#[test]
fn each_reason_gets_its_cause_and_its_facts() {
    let mut causes = BTreeSet::new();
    for line in fs::read_to_string(fixture("holds.jsonl")).unwrap().lines() {
        let case: Value = serde_json::from_str(line).unwrap();
        let code = |name| case[name].as_i64().map(|code| code as i32);
        let finding =
            serde_json::to_value(&htlog::explain(case["reason"].as_str().unwrap(), code("code"), code("subcode"))[0])
                .unwrap();
        assert_eq!(finding["id"], case["cause"], "{line}");
        case["facts"]
            .as_object()
            .unwrap()
            .iter()
            .for_each(|(name, fact)| assert_eq!(&finding["facts"][name], fact, "{line}"));
        assert!(finding["severity"] == "note" || finding["fixes"][0].is_object(), "{line}");
        causes.insert(finding["id"].to_string());
    }
    assert_eq!(causes.len(), 33);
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
    let reason = "Job has gone over cgroup memory limit of 2048 megabytes. Last measured usage: 311 megabytes.";
    desk.write("a.log", submitted("7.0") + &held("7.0", reason, 34, 102));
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
            format!("Error from slot{proc}@e{proc}: Job ran for too many hours")
        } else {
            "Used too much disk".into()
        };
        submitted(&format!("7.{proc}")) + &held(&format!("7.{proc}"), &reason, 26, 1)
    };
    desk.write("a.log", (0..31).map(hold).collect::<String>());
    let report = desk.json(&["holds", "a.log"]);
    assert_eq!(ids(&report), ["runtime-exceeded", "disk-exceeded"]);
    assert!(
        commands(&report["findings"][0])[0]
            .ends_with("HoldReasonSubCode == 1 && ClusterId == 7 && ProcId >= 0 && ProcId <= 29'")
    );
}

#[test]
fn a_job_that_is_held_again_and_again_or_never_starts_is_named() {
    let desk = Desk::new();
    let cycle = held("1.0", "Pre script failed.", 43, 0) + &event(13, "1.0", "Job was released.");
    desk.write("a.log", [submitted("1.0"), started("1.0", "e1"), cycle.repeat(3), submitted("2.0")].concat());
    assert_eq!(ids(&desk.json(&["status", "a.log"])), ["long-idle", "repeated-hold"]);
}
