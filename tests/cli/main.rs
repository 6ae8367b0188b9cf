//! The command and the library, from outside.

mod check;
mod commands;
mod dags;
mod damage;
mod doctor;
mod failures;
mod fix;
mod follow;
mod holds;
mod library;
mod limits;
mod managers;
mod maps;
mod owners;
mod queue;
mod report;
mod results;
mod rules;
mod running;
mod screens;
mod snapshots;
mod tasks;
mod threads;
mod truth;
mod untrusted;
mod usage;
mod verdicts;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;

/// A folder that is a test's working directory and home, and holds any stand-ins for HTCondor's commands.
struct Desk(tempfile::TempDir);

struct Outcome {
    status: i32,
    out: String,
    err: String,
}

/// 2026-12-26 12:00:00 UTC, which is after every fixture's last event.
const NOW: u64 = 1_798_286_400;

fn fixture(name: &str) -> String {
    format!("{}/tests/fixtures/{name}", env!("CARGO_MANIFEST_DIR"))
}

impl Desk {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    /// Copies a fixture, with every file last written at `written`, in seconds since 1970.
    fn copy(&self, name: &str, written: u64) {
        for entry in walkdir::WalkDir::new(fixture(name)).into_iter().map(Result::unwrap) {
            if entry.file_type().is_file() {
                let copy = entry.path().strip_prefix(fixture("")).unwrap().to_str().unwrap();
                self.write(copy, fs::read(entry.path()).unwrap());
                self.set_written(copy, written);
            }
        }
    }

    fn set_written(&self, name: &str, written: u64) {
        let time = std::time::UNIX_EPOCH + std::time::Duration::from_secs(written);
        fs::File::open(self.path(name)).unwrap().set_modified(time).unwrap();
    }

    /// A file that another process wrote can't be "text file busy" when it is run.
    fn script(&self, name: &str, body: &str) {
        self.write("script", format!("#!/bin/sh\nPATH=/usr/bin:/bin\n{body}\n"));
        fs::create_dir_all(self.path("bin")).unwrap();
        let script = self.path("bin").join(name);
        assert!(Command::new("cp").arg(self.path("script")).arg(&script).status().unwrap().success());
        fs::set_permissions(script, fs::Permissions::from_mode(0o755)).unwrap();
    }

    fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_htlog"));
        command.args(args).current_dir(self.0.path()).env_clear().stdin(Stdio::null());
        command.env("HOME", self.0.path()).env("PATH", self.path("bin")).env("USER", "alice").env("TZ", "UTC");
        // With the real clock, a fixture would give other findings as it ages.
        command.env("HTLOG_NOW", NOW.to_string());
        command
    }

    fn run(&self, args: &[&str]) -> Outcome {
        Outcome::of(&mut self.command(args))
    }

    fn json(&self, args: &[&str]) -> Value {
        self.run(&[args, &["--json"]].concat()).json()
    }
}

impl Outcome {
    fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self { status: output.status.code().unwrap(), out: text(output.stdout), err: text(output.stderr) }
    }

    fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap_or_else(|_| panic!("no JSON: {}{}", self.out, self.err))
    }

    fn rows(&self) -> Vec<Value> {
        self.out.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

fn ids(report: &Value) -> Vec<&str> {
    report["findings"].as_array().unwrap().iter().map(|finding| finding["id"].as_str().unwrap()).collect()
}

fn commands(finding: &Value) -> Vec<&str> {
    finding["fixes"].as_array().unwrap().iter().filter_map(|fix| fix["command"].as_str()).collect()
}

fn event(code: u16, job: &str, body: &str) -> String {
    format!("{code:03} ({job}.000) 2025-03-04 10:00:00 {body}\n...\n")
}

fn submitted(job: &str) -> String {
    event(0, job, "Job submitted from host: <192.0.2.10:9618?alias=ap.example.org>")
}

fn started(job: &str, host: &str) -> String {
    event(1, job, &format!("Job executing on host: <192.0.2.77:9618?alias={host}>"))
}

fn ended(job: &str, exit_code: i32) -> String {
    event(5, job, &format!("Job terminated.\n\t(1) Normal termination (return value {exit_code})"))
}

fn held(job: &str, reason: &str, code: i32, subcode: i32) -> String {
    event(12, job, &format!("Job was held.\n\t{reason}\n\tCode {code} Subcode {subcode}"))
}

fn append(path: &Path, text: impl AsRef<[u8]>) {
    use std::io::Write;
    fs::OpenOptions::new().append(true).create(true).open(path).unwrap().write_all(text.as_ref()).unwrap();
}

/// A seeded runner, so that a failure comes back.
fn runner(cases: u32) -> proptest::test_runner::TestRunner {
    use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};
    let config =
        Config { cases, failure_persistence: None, max_shrink_iters: 100, max_shrink_time: 3000, ..Config::default() };
    TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha))
}

#[test]
fn the_examples_in_the_docs_print_what_they_show() {
    let cases = trycmd::TestCases::new();
    cases
        .env("COLUMNS", "100")
        .env("TZ", "UTC")
        .env("HTLOG_NOW", NOW.to_string())
        .env("PATH", "/nonexistent")
        .env("HOME", "/home/alice")
        .env("USER", "alice");
    cases.case("README.md").case("docs/*.md");
}
