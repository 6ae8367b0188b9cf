//! Every rule in the catalogue can fire. The rules of storage are tried beside the doctor.

use std::collections::BTreeSet;

use serde_json::json;

use super::*;

/// The ids under each heading of `explain --list`.
fn catalogue(desk: &Desk) -> Vec<String> {
    let page = desk.run(&["explain", "--list"]).out;
    let sections = page.split("\n## ").filter(|section| !section.starts_with("Storage"));
    sections.flat_map(str::lines).filter_map(|line| line.strip_prefix("### ")).map(String::from).collect()
}

fn from_the_schedd(fired: &mut BTreeSet<String>) {
    let desk = Desk::new();
    desk.write("a.log", submitted("7.0") + &submitted("7.1") + &submitted("7.2"));
    let ads = json!([
        {"ClusterId": 7, "ProcId": 0, "JobStatus": 2, "UserLog": desk.path("a.log")},
        {"ClusterId": 7, "ProcId": 1, "JobStatus": 4, "ExitCode": 0, "SUBMIT_Iwd": desk.path(""), "UserLog": "a.log"},
        {"ClusterId": 7, "ProcId": 2, "JobStatus": 1, "UserLog": desk.path("a.log"), "JobUniverse": 5,
         "RequestMemory": 99_999, "Requirements": "/Expr(TARGET.Memory >= RequestMemory)/"},
    ]);
    desk.script("condor_status", r"printf '2048\t1\t1\t0\t0\n'");
    desk.write("ads.json", ads.to_string());
    for script in ["cat ads.json", "exit 1"] {
        desk.script("condor_q", script);
        fired.extend(ids(&desk.json(&["status", "a.log"])).into_iter().map(String::from));
    }
}

#[test]
fn every_rule_can_fire() {
    let desk = Desk::new();
    let mut fired = BTreeSet::new();
    let mut note = |report: Value| fired.extend(ids(&report).into_iter().map(String::from));
    for folder in ["pool", "traps", "verdicts", "dags", "htmap", "tasks"] {
        desk.copy(folder, NOW - 200_000);
        note(desk.json(&["status", folder, "--all"]));
    }
    note(desk.json(&["status", "absent.log", "traps/empty.log"]));
    let hold = held("1.0", "via condor_hold", 1, 0) + &event(13, "1.0", "Job was released.");
    desk.write("holds.log", submitted("1.0") + &hold.repeat(3));
    note(desk.json(&["status", "holds.log"]));
    let managed = managers::with_managers();
    managed.write("managers/snakemake/resumed/.snakemake/log/1.snakemake.log", "Job stats:\nComplete log: x\n");
    for folder in ["snakemake/retried", "snakemake/resumed"] {
        note(managers::run_in(&managed, folder, &["status", "--json"]).json());
    }
    note(results::sweep(1, "").json(&["status", "--expect", "absent.csv"]));
    note(running::with_siblings(60, 5, 99).json(&["status"]));
    note(running::restarting(10, &running::requeued(1)).json(&["status"]));
    note(desk.json(&["explain", &fixture("tickets/module.txt")]));
    note(desk.json(&["explain", &fixture("tickets/refused.txt")]));
    for line in fs::read_to_string(fixture("more-holds.tsv")).unwrap().lines().filter(|line| !line.starts_with('#')) {
        let [_, code, subcode, text] = line.splitn(4, '\t').collect::<Vec<_>>()[..] else { continue };
        fired.extend(htlog::explain(text, code.parse().ok(), subcode.parse().ok()).iter().map(|it| it.id.into()));
    }
    for line in ["holds.jsonl", "reasons.jsonl"].map(|name| fs::read_to_string(fixture(name)).unwrap()).concat().lines()
    {
        let text = serde_json::from_str::<Value>(line).unwrap()["reason"].as_str().unwrap().to_owned();
        fired.extend(htlog::explain(&text, None, None).iter().map(|finding| finding.id.into()));
    }
    for code in 1..60 {
        fired.extend(htlog::explain("", Some(code), None).iter().map(|finding| finding.id.into()));
    }
    desk.write("run.sh", "#!/bin/sh\n./fit\necho done\n");
    let lines = "executable = run.sh\nerror = e\nouput = o\nargs = $(a)\ninput = i # i\nrequest_memory = 4\nx\nqueue 2\nqueue 0\nrank = 1\n";
    desk.write("job.sub", lines);
    fired.extend(ids(&desk.json(&["check", "job.sub"])).into_iter().map(String::from));
    fired.insert(htlog::explain("Transfer of symlinks to directories is not supported.", None, None)[0].id.into());
    from_the_schedd(&mut fired);
    let silent: Vec<String> = catalogue(&desk).into_iter().filter(|id| !fired.contains(id)).collect();
    assert_eq!(silent, [""; 0]);
}
