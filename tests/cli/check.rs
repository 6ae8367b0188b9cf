//! `htlog check`, and a submit file as a path.

use serde_json::json;

use super::*;

const SOUND: &str = "executable = run.sh\nshould_transfer_files = YES\nerror = $(Process).err\nlog = job.log\n";

fn desk_with(lines: &str) -> Desk {
    let desk = Desk::new();
    desk.write("job.sub", format!("{SOUND}{lines}\n"));
    desk.write("run.sh", "#!/bin/bash\nset -e\n./fit\necho done\n");
    desk.write("a.dat", "1");
    desk
}

/// The test's folder may be in /tmp, which the doctor warns of.
fn mistakes(desk: &Desk, file: &str) -> Vec<Value> {
    let findings = desk.json(&["check", file])["findings"].as_array().unwrap().clone();
    findings.into_iter().filter(|finding| finding["id"] != "volatile-filesystem").collect()
}

fn in_short(desk: &Desk, file: &str) -> Vec<String> {
    let short = |it: Value| format!("{} {} {}", it["severity"], it["id"], it["facts"]["line"]).replace('"', "");
    mistakes(desk, file).into_iter().map(short).collect()
}

#[test]
fn each_mistake_has_its_line_and_the_line_as_it_should_be() {
    for (line, expected, corrected) in [
        ("transfer_input_files = a.dat run.sh", "error input-missing 5", "transfer_input_files = a.dat, run.sh"),
        ("transfer_input_file = a.dat", "warning misspelt-command 5", "transfer_input_files = a.dat"),
        ("request_memroy = 4000", "error misspelt-command 5", "request_memory = 4000"),
        ("request_gpu = 1", "warning misspelt-command 5", "request_gpus = 1"),
        ("request_memory = 4", "warning request-implausible 5", "request_memory = 4GB"),
        ("request_memory = 2 GiB", "error submit-syntax 5", "request_memory = 2 GB"),
        ("request_cpus = 2 # two", "error comment-in-value 5", "request_cpus = 2"),
        ("arguments = 5 \\\n 6 # seed", "warning comment-in-value 5", "arguments = 5 6"),
        ("arguments = $(Proces)", "warning undefined-macro 5", "arguments = $(Process)"),
        ("arguments = $(HOME)/x", "warning undefined-macro 5", "arguments = $ENV(HOME)/x"),
        ("universe = Vanila", "error submit-syntax 5", "universe = vanilla"),
        ("output = job.out", "warning outputs-collide 5", "output = job.$(Cluster).$(Process).out"),
        ("output\u{a0}= $(Process)", "error submit-syntax 5", "output = $(Process)"),
        ("queue 2 output in same.out\noutput = $(Process).out", "warning outputs-collide 5", ""),
        ("output = run.sh", "error outputs-collide 5", ""),
        ("transfer_output_files = fit.csv", "error outputs-collide 5", ""),
        ("arguments = a \"b c\"", "error submit-syntax 5", ""),
        ("initialdir = run$(Process)", "error iwd-inaccessible 5", ""),
        ("include : more.inc", "error input-missing 5", ""),
        ("// a comment", "error submit-syntax 5", ""),
        ("log = logs/job.log", "warning no-log 5", ""),
    ] {
        let desk = desk_with(&format!("{line}\nqueue 2"));
        assert_eq!(in_short(&desk, "job.sub"), [expected], "{line}");
        assert_eq!(mistakes(&desk, "job.sub")[0]["facts"]["corrected"].as_str().unwrap_or_default(), corrected);
        assert_eq!(desk.run(&["check", "job.sub"]).status, i32::from(expected.starts_with("error")));
    }
}

#[test]
fn what_only_looks_wrong_is_left_alone() {
    for lines in [
        "RequestCpus = 2\r\n+Flavour = \"a # b\"\r\nget_env = true\r\nargs = $$(Cpus) $(size:3)\r\nqueue",
        "transfer_input_files = \"a.dat, osdf:///x/y.tar\"\noutput = made/by/transfer/$(Process).out\nqueue 2",
        "transfer_output_files = results\nqueue 2",
        "transfer_output_files = a.dat\ntransfer_input_files = a.dat\nqueue",
        "outputs = x\narguments = $(outputs) $(later)\nlater = 1\nrequest_memory = 2 * $(later)\nqueue",
        "include : make_macros |\narguments = $(unseen)\nqueue",
        "request_memory = 4\n# htlog: allow request-implausible\nqueue",
        "executable = /opt/in/image\ncontainer_image = docker://alpine\nqueue",
    ] {
        assert_eq!(in_short(&desk_with(lines), "job.sub"), [""; 0], "{lines}");
    }
}

#[test]
fn every_problem_is_kept_and_no_command_is_run() {
    let desk = desk_with("one\ntwo\nqueue s from touch ran |");
    assert_eq!(in_short(&desk, "job.sub"), ["error submit-syntax 5", "error submit-syntax 6"]);
    let check = desk.json(&["check", "job.sub"]);
    assert_eq!((&check["jobs"], check["unchecked"].as_array().unwrap().len()), (&json!(null), 1));
    assert!(!desk.path("ran").exists());
}

#[test]
fn the_text_marks_the_word() {
    let text = desk_with("arguments =\t$(smaple) x\nqueue sample in a").run(&["check", "job.sub"]).out;
    let snippet = "    --> job.sub:5\n    5 | arguments = $(smaple) x\n      |             ^^^^^^^^^\n\
                   write | arguments = $(sample) x\n";
    assert!(text.starts_with("job.sub: 1 job; the first runs `run.sh ...`.\n") && text.contains(snippet), "{text}");
}

#[test]
fn a_program_must_start_and_pass_on_a_failure() {
    for (script, expected) in [
        ("print(1)\n", "error executable-format 1"),
        ("#!/bin/bash\r\n./fit\r\n", "error executable-format 1"),
        ("\u{feff}#!/bin/bash\n./fit\n", "error executable-format 1"),
        ("#!/bin/bash\n./fit\necho done\n", "warning failure-masked 3"),
    ] {
        let desk = desk_with("queue");
        desk.write("run.sh", script);
        assert_eq!(in_short(&desk, "job.sub"), [expected]);
    }
}

#[test]
fn bytes_that_htcondor_cannot_read_are_named() {
    let desk = desk_with("queue");
    for (name, text, cause) in [
        ("a.sub", format!("\u{feff}{SOUND}queue\n"), "byte order mark"),
        ("a.sub", format!("{SOUND}queue\n").replace('\n', "\r"), "carriage return alone"),
        ("a.dag", "JOB a job.sub\rJOB b job.sub\r".into(), "carriage return alone"),
    ] {
        desk.write(name, text);
        assert!(mistakes(&desk, name)[0]["summary"].as_str().unwrap().contains(cause));
    }
}

#[test]
fn a_node_may_get_its_input_from_a_parent_but_not_from_a_sibling() {
    let desk = desk_with("error = $(JOB).$(RETRY).err\ntransfer_input_files = $(n).dat\nqueue");
    let nodes = "JOB a job.sub\nVARS a n=\"a\"\nJOB b job.sub\nVARS b n=\"b\"\nJOB c none.sub NOOP\n\
                 JOB d {\nexecutable = run.sh\nrequest_memory = 2\n}\n";
    desk.write("flow.dag", format!("{nodes}PARENT a CHILD b\n"));
    assert_eq!(in_short(&desk, "flow.dag"), ["warning request-implausible 8"]);
    assert_eq!(desk.json(&["check", "flow.dag"])["jobs"], 3);
    desk.write("flow.dag", format!("{nodes}PARENT a CHILD e\n"));
    assert_eq!(in_short(&desk, "flow.dag")[..2], ["error dag-invalid 10", "error input-missing 6"]);
}

#[test]
fn requests_are_held_against_the_slots() {
    let desk = desk_with("request_memory = $(m)\nqueue m in 1GB, 64GB");
    desk.script("condor_status", r"printf '8192\t1000000\t4\t0\t1\t0\tfalse\n'");
    let finding = &mistakes(&desk, "job.sub")[0];
    assert_eq!(
        (&finding["id"], &finding["facts"]["corrected"]),
        (&json!("never-matches"), &json!("request_memory = 8 GB"))
    );
    assert_eq!(desk.json(&["check", "job.sub"])["requests"], json!(["1024 MB to 64 GB of memory"]));
}

#[test]
fn a_submit_file_stands_for_its_jobs_or_says_why_there_are_none() {
    let desk = desk_with("log = logs/$(Cluster).log\nqueue");
    assert!(desk.run(&["job.sub"]).out.starts_with("job.sub: 1 job; the first runs `run.sh`"));
    assert!(desk.run(&[]).err.contains("job.sub: its log logs/*.log does not exist"));
    assert_eq!(desk.run(&["holds", "job.sub"]).status, 2);
    desk.write("logs/7.log", submitted("7.0"));
    desk.write("other.log", submitted("8.0"));
    assert_eq!(desk.json(&["job.sub"])["jobs"], 1);
    desk.write("second.sub", format!("{SOUND}log = logs/7.log\nqueue\n"));
    assert!(desk.run(&["jobs", "job.sub"]).err.contains("logs/7.log is also the log of second.sub"));
}

#[test]
fn a_line_after_the_queue_statement_is_ignored_or_refused() {
    let desk = desk_with("queue\nrequest_cpus = 2");
    assert_eq!(in_short(&desk, "job.sub"), ["warning line-ignored 6"]);
    desk.script("condor_status", "true");
    desk.script("condor_config_val", "echo true");
    assert_eq!(in_short(&desk, "job.sub")[0], "error submit-syntax 6");
}
