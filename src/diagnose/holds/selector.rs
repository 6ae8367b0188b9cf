//! The arguments that make a command touch exactly one group of held jobs.

use std::collections::BTreeSet;

use crate::event::JobId;
use crate::job::{HoldCode, Job, State};
use crate::model::Model;

/// Past this many jobs, a command has a constraint instead of ids.
const MAX_LISTED: usize = 20;
/// A constraint that is longer is worth the search for a shorter one.
const SHORT: usize = 200;
/// Linux takes 128 KiB in one argument, and so in one `sh -c`. A longer constraint is cut into several.
const MAX_CONSTRAINT_BYTES: usize = 100_000;
/// A run of numbers that is longer than this is written as a range.
const MAX_IN_A_LIST: usize = 3;

type Codes = (HoldCode, i32);

/// A list of arguments for each command that is needed. The jobs are held, and have one schedd.
pub(super) fn selectors(jobs: &[&Job], model: &Model) -> Vec<Vec<String>> {
    let mut ids: Vec<JobId> = jobs.iter().map(|job| job.id).collect();
    ids.sort_unstable();
    ids.dedup();
    if ids.len() <= MAX_LISTED {
        return vec![ids.iter().map(JobId::to_string).collect()];
    }
    let codes: Option<BTreeSet<Codes>> = jobs.iter().map(|job| codes_of(job)).collect();
    let codes = codes.filter(|codes| codes.len() <= MAX_IN_A_LIST);
    let test = codes.as_ref().map_or("JobStatus == 5".into(), test_of_codes);
    let mut best = constraints(&ids, &test);
    let length = |constraints: &[String]| constraints.iter().map(String::len).sum::<usize>();
    if length(&best) > SHORT {
        let widened = constraints(&with_bystanders(ids, jobs[0], codes.as_ref(), model), &test);
        if length(&widened) < length(&best) {
            best = widened;
        }
    }
    best.into_iter().map(|constraint| vec!["-constraint".into(), constraint]).collect()
}

fn codes_of(job: &Job) -> Option<Codes> {
    let hold = job.hold()?;
    Some((hold.code?, hold.subcode.unwrap_or(0)))
}

fn test_of_codes(codes: &BTreeSet<Codes>) -> String {
    let test = |&(HoldCode(code), subcode): &Codes| match subcode {
        // HTCondor leaves a subcode of 0 undefined for some holds.
        0 => format!("HoldReasonCode == {code} && (HoldReasonSubCode ?: 0) == 0"),
        _ => format!("HoldReasonCode == {code} && HoldReasonSubCode == {subcode}"),
    };
    any_of(codes.iter().map(test).collect())
}

/// Adds the jobs between ours that are known to fail the test of codes, so that a range can span them.
/// A job that was not read is never among them.
fn with_bystanders(mut ids: Vec<JobId>, ours: &Job, codes: Option<&BTreeSet<Codes>>, model: &Model) -> Vec<JobId> {
    let span = ids[0]..ids[ids.len() - 1];
    let may_pass =
        |job: &Job| job.state == State::Held && codes.zip(codes_of(job)).is_none_or(|(ours, its)| ours.contains(&its));
    let is_near = |job: &&Job| job.schedd == ours.schedd && span.contains(&job.id) && !job.is_id_reused;
    ids.extend(model.all_jobs().filter(is_near).filter(|job| !may_pass(job)).map(|job| job.id));
    // Both parts are nearly always in order already, and this sort only merges such runs.
    ids.sort();
    ids.dedup();
    ids
}

fn constraints(ids: &[JobId], test: &str) -> Vec<String> {
    let whole = format!("{test} && {}", among_jobs(ids));
    if whole.len() <= MAX_CONSTRAINT_BYTES {
        return vec![whole];
    }
    let parts = whole.len().div_ceil(MAX_CONSTRAINT_BYTES * 9 / 10);
    ids.chunks(ids.len().div_ceil(parts)).flat_map(|ids| constraints(ids, test)).collect()
}

/// True of these sorted ids and of no other. Neighbouring clusters with the same procs share a term.
fn among_jobs(ids: &[JobId]) -> String {
    let clusters: Vec<&[JobId]> = ids.chunk_by(|a, b| a.cluster == b.cluster).collect();
    let procs = |jobs: &[JobId]| jobs.iter().map(|id| id.proc).collect::<Vec<_>>();
    let mut terms = Vec::new();
    for alike in clusters.chunk_by(|a, b| a.iter().map(|id| id.proc).eq(b.iter().map(|id| id.proc))) {
        let numbers: Vec<i32> = alike.iter().map(|jobs| jobs[0].cluster).collect();
        terms.push(format!("{} && {}", among("ClusterId", &numbers), among("ProcId", &procs(alike[0]))));
    }
    any_of(terms)
}

fn among(attribute: &str, numbers: &[i32]) -> String {
    let (mut terms, mut listed) = (Vec::new(), Vec::new());
    for run in numbers.chunk_by(|a, b| a.checked_add(1) == Some(*b)) {
        if run.len() > MAX_IN_A_LIST {
            terms.push(format!("{attribute} >= {} && {attribute} <= {}", run[0], run[run.len() - 1]));
        } else {
            listed.extend(run.iter().map(i32::to_string));
        }
    }
    match listed.as_slice() {
        [] => {}
        [one] => terms.push(format!("{attribute} == {one}")),
        many => terms.push(format!("member({attribute}, {{{}}})", many.join(","))),
    }
    any_of(terms)
}

fn any_of(terms: Vec<String>) -> String {
    if terms.len() > 1 { format!("({})", terms.join(" || ")) } else { terms.concat() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_constraint_names_each_proc_so_that_it_reaches_no_job_that_was_not_read() {
        let ids =
            [(1, 0), (2, 0), (3, 0), (4, 0), (7, 0), (8, 1), (8, 3)].map(|(cluster, proc)| JobId::new(cluster, proc));
        let clusters = "(ClusterId >= 1 && ClusterId <= 4 || ClusterId == 7) && ProcId == 0";
        assert_eq!(constraints(&ids, "T"), [format!("T && ({clusters} || ClusterId == 8 && member(ProcId, {{1,3}}))")]);
    }

    #[test]
    fn a_long_list_is_cut_into_commands_that_a_shell_takes() {
        let ids: Vec<JobId> = (0..100_000).map(|number| JobId::new(1_000_000 + number * 2, 0)).collect();
        let parts = constraints(&ids, "T");
        assert!(parts.len() < 12 && parts.iter().all(|part| part.len() <= MAX_CONSTRAINT_BYTES));
        assert_eq!(parts.iter().map(|part| part.matches(',').count()).sum::<usize>(), ids.len());
    }
}
