//! What a program's own last words say: a job's stderr, or a pasted traceback.

use super::causes::{DIRECTORY_FULL, IO_ERROR, NO_SPACE, PERMISSION_DENIED, QUOTA_EXCEEDED};
use super::doctor::{NO_HARD_LINKS, NO_LOCKS, READ_ONLY};
use super::reason::Reason;
use super::{Finding, Fix, Rule, shell};
use crate::event::JobId;
use crate::job::{Job, JobRef};
use crate::model::Model;
use crate::storage::Stderr;

/// How many of a finding's jobs have their stderr read.
const MAX_READ: usize = 10;
/// It is replaced once the stderr has been found.
pub(super) const ADVICE: &str = "Read the job's stderr: `htlog --queue` quotes it, and this prints where it is.";

pub(super) fn first_few(jobs: &[&Job]) -> Vec<JobRef> {
    jobs.iter().take(MAX_READ).map(|job| job.this).collect()
}

/// The storage failure that the last of `lines` to name one tells of.
pub(super) fn storage_failure<'l>(lines: &[&'l str]) -> Option<(Finding, &'l str)> {
    let mentions = |words: &[&str]| lines.iter().any(|line| words.iter().any(|word| line.contains(word)));
    let rule = |reason: &Reason<'_>| -> Option<&'static Rule> {
        let is_link =
            || mentions(&["os.link", "hardlink", "hard link", "link(", "link_to"]) || reason.text.contains("' -> '");
        Some(match reason.errno {
            Some(28) => &NO_SPACE.rule,
            Some(122) => &QUOTA_EXCEEDED.rule,
            Some(27) if reason.path.is_some_and(|path| path.starts_with("/afs/")) => &DIRECTORY_FULL.rule,
            Some(5 | 107 | 116 | 121) => &IO_ERROR.rule,
            Some(30) => &READ_ONLY.rule,
            Some(1 | 38 | 95) if is_link() && !mentions(&["symlink", "symbolic"]) => &NO_HARD_LINKS.rule,
            Some(13) => &PERMISSION_DENIED.rule,
            _ if reason.says("no locks available|unable to lock file") || reason.errno == Some(37) => &NO_LOCKS.rule,
            _ => return None,
        })
    };
    lines.iter().rev().find_map(|&line| {
        let reason = Reason::new(line, None, None);
        let rule = rule(&reason)?;
        let folder = reason
            .path
            .and_then(|path| std::path::Path::new(path).parent()?.to_str())
            .filter(|folder| folder.starts_with('/'));
        let mut finding = rule.advised(rule.title).fact("errno", reason.errno).fact("path", reason.path);
        if let Some(command) = folder.and_then(|folder| shell::command(["htlog", "doctor", folder])) {
            finding = finding.fix("This tests that folder, and names a better one if it fails.", Some(command));
        }
        Some((finding, line))
    })
}

/// Adds what the jobs' stderr says to each finding that asked for it.
pub(super) fn add_stderr(findings: &mut Vec<Finding>, model: &Model) {
    let mut more = Vec::new();
    for finding in findings.iter_mut() {
        let jobs = finding.stderr_wanted.iter().map(|&job| model.job(job));
        let tails: Vec<_> =
            jobs.filter_map(|job| Some((job.id, model.snapshot().job_files.stderr.get(&job.key())?))).collect();
        more.extend(quote_stderr(finding, &tails));
    }
    findings.append(&mut more);
}

/// Quotes the first stderr that has anything in it. Gives the storage failures that any of them shows.
fn quote_stderr(finding: &mut Finding, tails: &[(JobId, &Stderr)]) -> Vec<Finding> {
    let Some((id, stderr)) = tails.iter().find(|(_, stderr)| !stderr.lines.is_empty()).or(tails.first()) else {
        return Vec::new();
    };
    let path = stderr.path.to_string_lossy();
    let is_empty = stderr.lines.is_empty();
    finding.evidence.push(format!("the {} stderr of {id}: {path}", if is_empty { "empty" } else { "end of the" }));
    finding.evidence.extend(stderr.lines.iter().map(|line| format!("> {line}")));
    finding.facts.insert("stderr".into(), path.as_ref().into());
    for fix in finding.fixes.iter_mut().filter(|fix| fix.text.ends_with(ADVICE)) {
        let why = fix.text.trim_end_matches(ADVICE);
        *fix = match is_empty {
            true => Fix {
                text: format!("{why}Its stderr says nothing, so read its stdout, or run it by hand."),
                command: None,
            },
            false => Fix {
                text: format!("{why}Read the rest of its stderr."),
                command: shell::command(["tail", "-n", "50", "--", &path]),
            },
        };
    }
    let mut found: Vec<Finding> = Vec::new();
    for (id, stderr) in tails {
        let Some((new, line)) = storage_failure(&stderr.lines.iter().map(String::as_str).collect::<Vec<_>>()) else {
            continue;
        };
        match found.iter_mut().find(|known| known.id == new.id) {
            Some(known) => known.jobs.push(*id),
            None => found.push(new.about([*id]).seen([format!("{}: {line}", stderr.path.display())])),
        }
    }
    found
}
