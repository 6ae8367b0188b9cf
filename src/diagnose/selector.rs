//! The arguments that make a command touch exactly the jobs of a step.

use std::collections::BTreeSet;
use std::ops::Range;

use super::step::JobChoice;
use super::wording::list;
use crate::event::JobId;
use crate::job::{HoldCode, Job, JobRef};
use crate::model::Model;

/// It stands for the id of a job that was not pasted.
pub(super) const PLACEHOLDER: &str = "JOB_ID";
/// Past this many jobs, a command has a constraint instead of ids.
const MAX_LISTED: usize = 20;
/// A constraint that is longer is worth the search for a shorter one.
const SHORT: usize = 200;
/// Linux takes 128 KiB in one argument, and so in one `sh -c`. A longer constraint is cut into several.
const MAX_CONSTRAINT_BYTES: usize = 100_000;
/// A run of numbers that is longer than this is written as a range.
const MAX_IN_A_LIST: usize = 3;

type Codes = (HoldCode, i32);

/// Procs of one cluster, with no gap between them.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Procs {
    cluster: i32,
    first: i32,
    last: i32,
}

impl Procs {
    fn of(id: JobId) -> Self {
        Self { cluster: id.cluster, first: id.proc, last: id.proc }
    }

    /// The part of these from the span's start to its end, with both.
    fn within(mut self, span: &Range<JobId>) -> Option<Self> {
        if self.cluster == span.start.cluster {
            self.first = self.first.max(span.start.proc);
        }
        if self.cluster == span.end.cluster {
            self.last = self.last.min(span.end.proc);
        }
        let is_inside = (span.start.cluster..=span.end.cluster).contains(&self.cluster);
        (is_inside && self.first <= self.last).then_some(self)
    }

    fn ends(&self) -> (i32, i32) {
        (self.first, self.last)
    }

    /// Takes in `next`, if that starts within these or just after them.
    fn join(&mut self, next: &Self) -> bool {
        let touches = self.cluster == next.cluster && (self.first..=self.last.saturating_add(1)).contains(&next.first);
        if touches {
            self.last = self.last.max(next.last);
        }
        touches
    }
}

/// A list of arguments for each command that is needed.
pub(super) fn selectors(choice: &JobChoice, model: &Model) -> Vec<Vec<String>> {
    selectors_listing(choice, MAX_LISTED, model)
}

/// With several ids, `condor_qedit` fails if one job is gone, and a release after it would still go through.
pub(super) fn edit_selectors(choice: &JobChoice, model: &Model) -> Vec<Vec<String>> {
    selectors_listing(choice, 1, model)
}

/// Past `most_ids` held jobs, they are named by a constraint.
fn selectors_listing(choice: &JobChoice, most_ids: usize, model: &Model) -> Vec<Vec<String>> {
    let by_constraint = |constraint| vec![vec!["-constraint".into(), constraint]];
    match choice {
        JobChoice::Unnamed(_) => vec![vec![PLACEHOLDER.into()]],
        JobChoice::Held(jobs) => of_held(jobs, most_ids, model),
        JobChoice::Running(jobs) => in_state(jobs, "JobStatus == 2", model),
        JobChoice::Active(jobs) => in_state(jobs, "JobStatus <= 2", model),
        JobChoice::Growing { clusters, held, .. } => {
            let mut all: Vec<Vec<String>> = clusters.iter().map(|cluster| vec![cluster.to_string()]).collect();
            if !held.is_empty() {
                all.extend(of_held(held, most_ids, model));
            }
            all
        }
        JobChoice::Clusters(clusters) if clusters.is_empty() => Vec::new(),
        JobChoice::Clusters(clusters) => vec![clusters.iter().map(i32::to_string).collect()],
        JobChoice::Waiting(ids) if ids.len() <= MAX_LISTED => vec![ids.iter().map(JobId::to_string).collect()],
        JobChoice::Waiting(ids) => {
            let clusters = list(ids.chunk_by(|a, b| a.cluster == b.cluster).map(|ids| ids[0].cluster), usize::MAX);
            by_constraint(format!("member(ClusterId, {{{clusters}}}) && (JobStatus == 1 || JobStatus == 5)"))
        }
        JobChoice::Requesting { clusters, attribute, most } => {
            let clusters: Vec<String> = clusters.iter().map(i32::to_string).collect();
            by_constraint(format!("member(ClusterId, {{{}}}) && {attribute} > {most}", clusters.join(",")))
        }
    }
}

fn in_state(jobs: &[JobRef], test: &str, model: &Model) -> Vec<Vec<String>> {
    let all = constraints(&ranges(jobs.iter().map(|&job| model.job(job).id)), test);
    all.into_iter().map(|constraint| vec!["-constraint".into(), constraint]).collect()
}

fn of_held(jobs: &[JobRef], most_ids: usize, model: &Model) -> Vec<Vec<String>> {
    let jobs: Vec<&Job> = jobs.iter().map(|&job| model.job(job)).collect();
    let mut ids: Vec<JobId> = jobs.iter().map(|job| job.id).collect();
    ids.sort_unstable();
    ids.dedup();
    if ids.len() <= most_ids {
        return vec![ids.iter().map(JobId::to_string).collect()];
    }
    if ids.len() <= MAX_LISTED {
        return vec![vec!["-constraint".into(), format!("JobStatus == 5 && {}", among_jobs(&ranges(ids.into_iter())))]];
    }
    let codes: Option<BTreeSet<Codes>> = jobs.iter().map(|job| codes_of(job)).collect();
    let codes = codes.filter(|codes| codes.len() <= MAX_IN_A_LIST);
    let test = codes.as_ref().map_or("JobStatus == 5".into(), test_of_codes);
    let mut best = constraints(&ranges(ids.iter().copied()), &test);
    let length = |constraints: &[String]| constraints.iter().map(String::len).sum::<usize>();
    if length(&best) > SHORT {
        let widened = constraints(&with_bystanders(&ids, jobs[0], codes.as_ref(), model), &test);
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

/// Our jobs, and those between them that are known to fail the test of codes, so that a range can span them.
/// A job that was not read is never among them.
fn with_bystanders(ids: &[JobId], ours: &Job, codes: Option<&BTreeSet<Codes>>, model: &Model) -> Vec<Procs> {
    let span = ids[0]..ids[ids.len() - 1];
    let may_pass = |held| codes.zip(codes_of(model.job(held))).is_none_or(|(ours, its)| ours.contains(&its));
    let runs = model.id_runs().iter().filter(|run| run.schedd == ours.schedd && !run.held.is_some_and(may_pass));
    let procs = runs.map(|run| Procs { cluster: run.cluster, first: run.first, last: run.last });
    let bystanders = procs.filter_map(|procs| procs.within(&span));
    joined(bystanders.chain(ids.iter().copied().map(Procs::of)).collect())
}

/// The fewest ranges that hold just these ids, in order.
fn ranges(ids: impl Iterator<Item = JobId>) -> Vec<Procs> {
    joined(ids.map(Procs::of).collect())
}

fn joined(mut ranges: Vec<Procs>) -> Vec<Procs> {
    // They come in a few stretches that are in order, which the stable sort only has to merge.
    ranges.sort();
    ranges.dedup_by(|next, earlier| earlier.join(next));
    ranges
}

fn constraints(jobs: &[Procs], test: &str) -> Vec<String> {
    let whole = format!("{test} && {}", among_jobs(jobs));
    if whole.len() <= MAX_CONSTRAINT_BYTES {
        return vec![whole];
    }
    let parts = whole.len().div_ceil(MAX_CONSTRAINT_BYTES * 9 / 10);
    jobs.chunks(jobs.len().div_ceil(parts)).flat_map(|jobs| constraints(jobs, test)).collect()
}

/// True of these sorted jobs and of no other. Neighbouring clusters with the same procs share a term.
fn among_jobs(jobs: &[Procs]) -> String {
    let clusters: Vec<&[Procs]> = jobs.chunk_by(|a, b| a.cluster == b.cluster).collect();
    let mut terms = Vec::new();
    for alike in clusters.chunk_by(|a, b| a.iter().map(Procs::ends).eq(b.iter().map(Procs::ends))) {
        let runs = alike.chunk_by(|a, b| a[0].cluster.checked_add(1) == Some(b[0].cluster));
        let numbers = runs.map(|run| (run[0][0].cluster, run[run.len() - 1][0].cluster));
        terms.push(format!("{} && {}", among("ClusterId", numbers), among("ProcId", alike[0].iter().map(Procs::ends))));
    }
    any_of(terms)
}

/// Each of `runs` is a first and a last number.
fn among(attribute: &str, runs: impl Iterator<Item = (i32, i32)>) -> String {
    let (mut terms, mut listed) = (Vec::new(), Vec::new());
    for (first, last) in runs {
        if last.abs_diff(first) as usize >= MAX_IN_A_LIST {
            terms.push(format!("{attribute} >= {first} && {attribute} <= {last}"));
        } else {
            listed.extend((first..=last).map(|number| number.to_string()));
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
        assert_eq!(
            constraints(&ranges(ids.into_iter()), "T"),
            [format!("T && ({clusters} || ClusterId == 8 && member(ProcId, {{1,3}}))")]
        );
    }

    #[test]
    fn ids_in_any_order_make_ranges_that_span_no_gap() {
        let ids =
            [(1, 2), (2, 4), (1, 3), (1, 0), (1, 5), (1, 1), (1, 2)].map(|(cluster, proc)| JobId::new(cluster, proc));
        let first = "ClusterId == 1 && (ProcId >= 0 && ProcId <= 3 || ProcId == 5)";
        assert_eq!(among_jobs(&ranges(ids.into_iter())), format!("({first} || ClusterId == 2 && ProcId == 4)"));
    }

    #[test]
    fn a_run_of_procs_is_cut_at_the_first_and_the_last_held_job() {
        let span = JobId::new(2, 5)..JobId::new(4, 3);
        let cut = [(1, 0, 9), (2, 0, 4), (2, 0, 9), (3, 0, 9), (4, 0, 9), (4, 4, 9), (5, 0, 9)]
            .map(|(cluster, first, last)| Procs { cluster, first, last }.within(&span).as_ref().map(Procs::ends));
        assert_eq!(cut, [None, None, Some((5, 9)), Some((0, 9)), Some((0, 3)), None, None]);
    }

    #[test]
    fn a_long_list_is_cut_into_commands_that_a_shell_takes() {
        let ids: Vec<JobId> = (0..100_000).map(|number| JobId::new(1_000_000 + number * 2, 0)).collect();
        let parts = constraints(&ranges(ids.iter().copied()), "T");
        assert!(parts.len() < 12 && parts.iter().all(|part| part.len() <= MAX_CONSTRAINT_BYTES));
        assert_eq!(parts.iter().map(|part| part.matches(',').count()).sum::<usize>(), ids.len());
    }
}
