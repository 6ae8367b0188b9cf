//! Compares our expansion, and the reruns that we write, with `condor_submit -dry-run`.
//!
//! `SUBMIT_FILES=folder cargo test dry_run -- --ignored --nocapture`. The default is `tests/fixtures/submit`.
//! `condor_submit` runs the commands in a submit file, so give it only files that you have read.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::*;
use crate::event::JobId;

const CLUSTER: i32 = 57;

/// What we compare: the program's name, its arguments, and its stderr.
type Job = [Option<String>; 3];

fn theirs(folder: &Path, name: &str) -> Option<Vec<Job>> {
    let option = format!("-dry-run:cluster={CLUSTER}");
    let output = Command::new("condor_submit").args([&option, "-", name]).current_dir(folder).output().unwrap();
    let text = String::from_utf8_lossy(&output.stdout).replace("\n.\n", "\n\n");
    let mut first: Option<HashMap<&str, &str>> = None;
    let mut jobs = Vec::new();
    for block in text.split("\n\n").filter(|block| block.contains("ProcId=")) {
        // A later job's ad has only what differs from the first's.
        let mut ad = first.clone().unwrap_or_default();
        ad.extend(block.lines().filter_map(|line| line.split_once('=')));
        let get = |name| Some(ad.get(name)?.strip_prefix('"')?.strip_suffix('"')?.replace("\\\"", "\""));
        let has_quoting = get("Arguments").is_some_and(|text| !text.is_empty());
        let text = get(if has_quoting { "Arguments" } else { "Args" }).unwrap_or_default();
        jobs.push(job(get("Cmd"), Some(Arguments { text, has_quoting }), get("Err").filter(|it| it != "/dev/null")));
        first.get_or_insert(ad);
    }
    output.status.success().then_some(jobs)
}

fn job(program: Option<String>, arguments: Option<Arguments>, stderr: Option<String>) -> Job {
    let name = |path: String| Some(path.rsplit('/').next()?.to_owned());
    [program.and_then(name), arguments.map(|arguments| arguments.words().join("|")), stderr]
}

#[test]
#[ignore = "needs condor_submit"]
fn condor_submit_agrees() {
    let folder = PathBuf::from(std::env::var("SUBMIT_FILES").unwrap_or("tests/fixtures/submit".into()));
    let (mut files, mut known, mut unknown, mut faults) = (0, 0, 0, Vec::new());
    for name in Folder::new(&folder).matching("*.sub").unwrap() {
        let Some(expected) = theirs(&folder, &name) else {
            println!("{name}: condor_submit refuses it");
            continue;
        };
        files += 1;
        let file =
            SubmitFile::parse(&name, &Folder::new(&folder).read(&name).unwrap(), &Folder::new(&folder), &[], &[]);
        if file.job_count() != Some(expected.len() as u64) {
            faults.push(format!("{name}: {:?} jobs, and not {}", file.job_count(), expected.len()));
        }
        let (mut again, mut expected_again) = (Vec::new(), Vec::new());
        for (process, expected) in (0..).zip(expected) {
            let Some(proc) = file.job(CLUSTER, process) else { continue };
            let stderr = proc.command(&["error"]).and_then(Text::known);
            let ours = job(proc.executable().and_then(Text::known), proc.arguments(), stderr);
            for (ours, theirs) in ours.iter().zip(&expected) {
                match ours {
                    _ if ours == theirs => known += 1,
                    None => unknown += 1,
                    Some(_) => faults.push(format!("{name}, job {process}: {ours:?}, and not {theirs:?}")),
                }
            }
            if process % 2 == 1 && ours == expected && proc.rerun_obstacle().is_none() {
                let of = RerunOf { id: JobId::new(CLUSTER, process as i32), stamp: 1 };
                again.push(RerunJob { proc, of, folder: None });
                expected_again.push(expected);
            }
        }
        let rerun = RerunFile::new(&again);
        if !again.is_empty() && rerun.undefined.is_empty() {
            fs::write(folder.join("rerun"), &rerun.text).unwrap();
            if theirs(&folder, "rerun") != Some(expected_again) {
                faults.push(format!("{name}: its rerun differs:\n{}", rerun.text));
            }
            fs::remove_file(folder.join("rerun")).unwrap();
        }
    }
    println!("{files} files: {known} values agree, and {unknown} are unknown to us");
    assert!(files > 0 && faults.is_empty(), "{}", faults.join("\n"));
}
