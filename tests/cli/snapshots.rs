//! What each command prints for each fixture. `INSTA_UPDATE=always cargo test snapshots` records a change.

use super::*;

/// Of a longer listing, this many lines are recorded, and the count of all.
const MOST_LINES: usize = 60;

fn fixtures_in(folder: &str) -> Vec<String> {
    let entries = fs::read_dir(fixture(folder)).unwrap();
    entries.map(|entry| format!("{folder}/{}", entry.unwrap().file_name().to_str().unwrap())).collect()
}

fn run(desk: &Desk, args: &[&str]) -> Outcome {
    Outcome::of(desk.command(args).env("COLUMNS", "80"))
}

fn transcript(desk: &Desk, args: &[&str], out: &str, outcome: &Outcome) -> String {
    // What is said of the test's own disk differs from machine to machine.
    let about_the_disk = regex::Regex::new(r"(?s)on\s+this\s+machine\s+now,\s+\S+\s+is\s+on\s.*?free").unwrap();
    let out = &about_the_disk.replace_all(out, "on this machine now, ...");
    let mut text = format!("$ htlog {}\n", args.join(" "));
    for line in outcome.err.lines().chain(out.lines().take(MOST_LINES)) {
        text += &format!("{}\n", line.replace(desk.0.path().to_str().unwrap(), "/desk"));
    }
    format!("{text}[{} lines, exit {}]\n\n", out.lines().count(), outcome.status)
}

/// The words of the page's top and its findings.
fn page_text(page: &str) -> String {
    let body = page.split_once("<body>").map_or("", |(_, body)| body);
    let top = body.split("<svg").next().unwrap().split("<h2 id=\"storage\"").next().unwrap().replace("<h", "\n<h");
    top.split('<').map(|part| part.split_once('>').map_or(part, |(_, text)| text)).collect()
}

fn every_command_on(name: &str) -> String {
    let desk = Desk::new();
    desk.copy(name, NOW - 3600);
    let first_job = run(&desk, &["jobs", "--json", name]).rows().first().map(|job| job["id"].clone());
    let first_job = first_job.as_ref().and_then(Value::as_str).unwrap_or("1.0");
    let commands: [&[&str]; 7] = [
        &["status", name],
        &["holds", name],
        &["jobs", "--csv", name],
        &["show", first_job, name],
        &["events", name],
        &["usage", name],
        &["wait", "--timeout", "0s", name],
    ];
    let mut text = String::new();
    for args in commands {
        let outcome = run(&desk, args);
        text += &transcript(&desk, args, &outcome.out, &outcome);
    }
    let args = ["report", "-o", "-", name];
    let outcome = run(&desk, &args);
    text + &transcript(&desk, &args, &page_text(&outcome.out), &outcome)
}

fn check(names: Vec<String>, print: fn(&str) -> String) {
    for name in names {
        insta::with_settings!({ prepend_module_to_snapshot => false, omit_expression => true }, {
            insta::assert_snapshot!(name.replace('/', "-"), print(&name));
        });
    }
}

#[test]
fn logs_of_a_real_pool() {
    check(fixtures_in("pool"), every_command_on);
}

#[test]
fn logs_that_are_easy_to_misread() {
    check(fixtures_in("traps"), every_command_on);
    check(vec!["every-event.log".into()], every_command_on);
}

#[test]
fn work_that_is_easy_to_misjudge() {
    check(fixtures_in("verdicts"), every_command_on);
}

#[test]
fn maps() {
    check(vec!["htmap".into()], |name| {
        let desk = Desk::new();
        desk.copy(name, NOW - 3600);
        let commands: [&[&str]; 4] = [
            &["maps", "--csv", name],
            &["maps", "--state", "errored,held", name],
            &["maps", name, "some-errors"],
            &["jobs", name],
        ];
        let transcripts = commands.map(|args| {
            let outcome = run(&desk, args);
            transcript(&desk, args, &outcome.out, &outcome)
        });
        transcripts.concat()
    });
}

#[test]
fn pasted_texts() {
    check(fixtures_in("pasted"), |name| {
        let desk = Desk::new();
        desk.copy(name, NOW);
        let outcome = run(&desk, &["explain", name]);
        transcript(&desk, &["explain", name], &outcome.out, &outcome)
    });
}
