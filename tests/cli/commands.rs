//! States, inputs and exit statuses.

use std::io::Write;

use serde_json::json;

use super::*;

#[test]
fn every_form_of_log_gives_the_same_states() {
    for log in ["pool/json.log", "pool/xml.log"] {
        let states = &Desk::new().json(&[&fixture(log)])["states"];
        assert_eq!((&states["succeeded"], &states["failed"]), (&json!(1), &json!(1)), "{log}");
    }
}

#[test]
fn every_known_event_has_a_typed_body() {
    let mut codes = Vec::new();
    htlog::read_events(fixture("every-event.log"), |event| {
        assert!(!matches!(event.body(), htlog::Body::Raw { .. }) || event.code() > 47, "line {}", event.line());
        codes.push(event.code());
    })
    .unwrap();
    assert!(codes.len() > 40);
}

#[test]
fn a_log_reads_the_same_however_it_was_saved() {
    let (desk, text) = (Desk::new(), fs::read_to_string(fixture("pool/outcomes.log")).unwrap());
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(text.as_bytes()).unwrap();
    let utf16: Vec<u8> = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = [
        text.clone(),
        text.replace('\n', "\r\n"),
        format!("\u{feff}{text}"),
        text.replace('\n', "\n\n"),
        text.trim_end().into(),
    ];
    let jobs = |bytes: Vec<u8>| {
        desk.write("job.log", bytes);
        desk.run(&["jobs", "--csv", "job.log"]).out
    };
    let saved: Vec<String> =
        texts.map(String::into_bytes).into_iter().chain([gzip.finish().unwrap(), utf16]).map(jobs).collect();
    assert_eq!(saved[0].lines().count(), 6);
    assert!(saved.iter().all(|jobs| *jobs == saved[0]), "{saved:#?}");
}

#[test]
fn bad_input_is_named_and_hides_nothing_else() {
    let desk = Desk::new();
    desk.write("notes.txt", "Dear diary\n");
    desk.write("data/a.csv", "1,2\n");
    for (path, cause) in
        [("absent.log", "no such file"), ("notes.txt", "not an HTCondor event log"), ("data", "no HTCondor event log")]
    {
        let outcome = desk.run(&["status", "--json", path, &fixture("pool/outcomes.log")]);
        assert_eq!((outcome.status, outcome.err.lines().count(), &outcome.json()["jobs"]), (2, 1, &json!(5)));
        assert!(outcome.err.contains(path) && outcome.err.contains(cause), "{}", outcome.err);
    }
    assert_eq!(desk.run(&["holds", "absent.log", &fixture("pool/memory.log")]).status, 1);
    assert!(desk.run(&["hlods"]).err.contains("did you mean `htlog holds`"));
}

#[test]
fn a_search_passes_over_pipes_loops_and_data() {
    let desk = Desk::new();
    desk.write("run/deep/job.txt", submitted("1.0"));
    desk.write("run/notes.md", format!("{}{}", "Some prose.\n".repeat(9), submitted("2.0")));
    std::os::unix::fs::symlink(desk.path("run"), desk.path("run/loop")).unwrap();
    assert!(Command::new("mkfifo").arg(desk.path("run/pipe.log")).status().unwrap().success());
    assert_eq!(desk.json(&["status"])["jobs"], 1);
}

#[test]
fn a_date_with_no_year_crosses_new_year() {
    assert_eq!(Desk::new().run(&["jobs", "--json", &fixture("traps/new-year.log")]).rows()[0]["wall_seconds"], 40);
}

#[test]
fn a_retried_node_is_one_node_and_only_its_last_try_can_fail() {
    let status = Desk::new().json(&["status", &fixture("pool/dag")]);
    assert_eq!(status["nodes"][1], json!({"name": "B", "state": "failed", "tries": 2, "jobs": ["22.0", "24.0"]}));
    assert!(!status["findings"].to_string().contains("\"22.0\""));
}

#[test]
fn filters_choose_jobs_and_events() {
    let (desk, log) = (Desk::new(), fixture("pool/outcomes.log"));
    let jobs = desk.run(&["jobs", "--json", "--state", "FAILED", "--reverse", &log]).rows();
    assert_eq!(jobs.iter().map(|job| &job["id"]).collect::<Vec<_>>(), ["1.4", "1.3", "1.2"]);
    let events = desk.run(&["events", "--json", "--type", "terminated", "--job", "1.3", &log]).rows();
    assert_eq!((events.len(), &events[0]["TerminatedBySignal"]), (1, &json!(11)));
    assert_eq!(desk.json(&["status", "--since", "2999-01-01", &log])["jobs"], 0);
}

#[test]
fn wait_tells_success_failure_holds_and_timeouts_apart() {
    let desk = Desk::new();
    let wait = |args: &[&str]| desk.run(&[&["wait", "--timeout", "100ms"], args].concat()).status;
    let logs = [
        "pool/late.log",
        "pool/outcomes.log",
        "pool/memory.log",
        "pool/never-matches.log",
        "traps/more-to-materialize.log",
        "absent.log",
    ];
    assert_eq!(logs.map(|log| wait(&[&fixture(log)])), [0, 1, 3, 4, 4, 4]);
    assert_eq!(wait(&[&fixture("pool/outcomes.log"), "--job", "1.0"]), 0);
    assert_eq!(wait(&[&fixture("pool/memory.log"), "--hold-grace", "1h"]), 4);
    desk.write("a.log", [submitted("1.0"), submitted("1.1"), ended("1.0", 1)].concat());
    assert_eq!([wait(&["a.log"]), wait(&["a.log", "--fail-fast"])], [4, 1]);
}

#[test]
fn wait_goes_by_dagmans_own_job() {
    let desk = Desk::new();
    let node = |job| event(0, job, "Job submitted from host: <192.0.2.10:9618>\n    DAG Node: A");
    let wait = || desk.run(&["wait", ".", "--timeout", "100ms", "--fail-fast"]).status;
    desk.write("a.dag.dagman.log", submitted("1.0") + &started("1.0", "ap"));
    desk.write("a.dag.nodes.log", node("2.0") + &ended("2.0", 1));
    assert_eq!(wait(), 4);
    append(&desk.path("a.dag.nodes.log"), node("3.0") + &ended("3.0", 0));
    append(&desk.path("a.dag.dagman.log"), ended("1.0", 0));
    assert_eq!(wait(), 0);
}

#[test]
fn a_closed_pipe_is_quiet_and_a_full_disk_is_not() {
    let (desk, log) = (Desk::new(), fixture("pool/outcomes.log"));
    for args in [&["events"][..], &["events", "--follow"], &["jobs", "--csv"], &["status"], &["watch"]] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let closed = Outcome::of(desk.command(args).arg(&log).stdout(writer));
        assert_eq!((closed.status, closed.err.as_str()), (0, ""), "{args:?}");
        let full = Outcome::of(desk.command(args).arg(&log).stdout(fs::File::create("/dev/full").unwrap()));
        assert!(full.status == 2 && full.err.contains("cannot write"), "{args:?}");
    }
}

#[test]
fn a_report_never_replaces_a_log() {
    let desk = Desk::new();
    desk.write("a.log", submitted("1.0"));
    fs::hard_link(desk.path("a.log"), desk.path("a.html")).unwrap();
    assert_eq!(
        ["a.log", "./a.html", "b.html", "b.html"].map(|name| desk.run(&["report", "a.log", "-o", name]).status),
        [2, 2, 0, 0]
    );
    assert_eq!(fs::read_to_string(desk.path("a.log")).unwrap(), submitted("1.0"));
    for (name, text) in [("job.sub", "queue\n"), ("index.html", "<!DOCTYPE html><title>mine</title>"), ("b.log", "")] {
        desk.write(name, text);
        assert_eq!(desk.run(&["report", "a.log", "b.log", "-o", name]).status, 2, "{name}");
        assert_eq!(fs::read_to_string(desk.path(name)).unwrap(), text);
    }
}

#[test]
fn the_man_page_and_completions_cover_the_options() {
    for args in [&["man"][..], &["completions", "bash"]] {
        assert!(Desk::new().run(args).out.replace('\\', "").contains("--probe-schedd"));
    }
}
