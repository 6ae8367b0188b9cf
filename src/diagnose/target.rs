//! Commands that touch exactly one group of jobs.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};

use super::scene::Scene;
use super::shell;
use crate::event::JobId;
use crate::job::{Job, State};
use crate::model::{ComponentState, Components, Model};

pub(super) const PLACEHOLDER: &str = "JOB_ID";
/// Past this many jobs, a command has a constraint instead of ids.
const MAX_LISTED: usize = 20;
/// Linux takes 128 KiB in one argument. A larger group gets several commands.
const MAX_JOBS_IN_A_CONSTRAINT: usize = 2500;

type HeldByCluster<'a> = BTreeMap<i32, Vec<&'a Job>>;

/// Every cluster in the logs with its held jobs, by schedd. It is worked out once, if at all.
pub(super) struct Neighbours<'a> {
    model: &'a Model,
    by_schedd: OnceCell<BTreeMap<Option<&'a str>, HeldByCluster<'a>>>,
}

impl<'a> Neighbours<'a> {
    pub fn new(model: &'a Model) -> Self {
        Self { model, by_schedd: OnceCell::new() }
    }

    fn get(&self) -> &BTreeMap<Option<&'a str>, HeldByCluster<'a>> {
        self.by_schedd.get_or_init(|| {
            let mut by_schedd = BTreeMap::<_, HeldByCluster<'a>>::new();
            let all: Vec<&Job> = self.model.all_jobs().collect();
            for jobs in all.chunk_by(|a, b| a.id.cluster == b.id.cluster && a.schedd == b.schedd) {
                let held =
                    by_schedd.entry(jobs[0].schedd.as_deref()).or_default().entry(jobs[0].id.cluster).or_default();
                held.extend(jobs.iter().filter(|job| job.state == State::Held));
            }
            by_schedd
        })
    }
}

/// Some jobs of one schedd, and of one map if of any. With no jobs, commands have a placeholder.
#[derive(Clone, Copy)]
pub(super) struct Target<'a> {
    pub scene: Scene<'a>,
    pub jobs: &'a [&'a Job],
}

impl<'a> Target<'a> {
    pub fn map(&self) -> Option<Components<'a>> {
        self.scene.map_of(self.jobs.first()?)
    }

    pub fn is_dag(&self) -> bool {
        self.jobs.iter().any(|job| job.node.is_some())
    }

    pub fn start(&self, program: &'a str) -> Vec<&'a str> {
        self.scene.addressed(program, self.jobs.first().and_then(|job| self.scene.model.schedd_of(job)))
    }

    /// A command about the first job alone.
    pub fn on_one(&self, program: &'a str, options: &[&str]) -> Option<String> {
        let id = self.jobs.first().map_or(PLACEHOLDER.into(), |job| job.id.to_string());
        shell::command(self.start(program).into_iter().chain([id.as_str()]).chain(options.iter().copied()))
    }

    /// The arguments that pick exactly these jobs, all of which are held: a list for each command needed.
    pub fn selectors(&self, neighbours: &Neighbours<'_>) -> Vec<Vec<String>> {
        let mut ids: Vec<JobId> = self.jobs.iter().map(|job| job.id).collect();
        ids.sort_unstable();
        ids.dedup();
        match ids.len() {
            0 => return vec![vec![PLACEHOLDER.into()]],
            1..=MAX_LISTED => return vec![ids.iter().map(JobId::to_string).collect()],
            _ => {}
        }
        let (test, safe) = self.by_codes(&ids, neighbours);
        let whole = constraint(&ids, &test, &safe);
        let parts = match whole.len() < 100_000 {
            true => vec![whole],
            false => ids.chunks(MAX_JOBS_IN_A_CONSTRAINT).map(|ids| constraint(ids, &test, &safe)).collect(),
        };
        parts.into_iter().map(|part| vec!["-constraint".into(), part]).collect()
    }

    pub fn on_selected(&self, program: &'a str, selectors: &[Vec<String>], options: &[&str]) -> Option<String> {
        let command = |selector: &Vec<String>| {
            shell::command(
                self.start(program)
                    .into_iter()
                    .chain(selector.iter().map(String::as_str))
                    .chain(options.iter().copied()),
            )
        };
        Some(selectors.iter().map(command).collect::<Option<Vec<_>>>()?.join("; "))
    }

    /// A test of the hold codes, and the clusters in which it picks no job outside the group.
    fn by_codes(&self, ids: &[JobId], neighbours: &Neighbours<'_>) -> (String, BTreeSet<i32>) {
        let codes = |job: &Job| job.hold().and_then(|hold| Some((hold.code?.0, hold.subcode.unwrap_or(0))));
        let ours: Option<BTreeSet<(i32, i32)>> = self.jobs.iter().map(|job| codes(job)).collect();
        let Some(ours) = ours.filter(|ours| ours.len() <= 3) else { return ("JobStatus == 5".into(), BTreeSet::new()) };
        let schedd = self.jobs.first().and_then(|job| job.schedd.as_deref());
        let mut safe = BTreeSet::new();
        if let Some(clusters) = neighbours.get().get(&schedd) {
            let is_other = |job: &&Job| {
                codes(job).is_none_or(|codes| ours.contains(&codes)) && ids.binary_search(&job.id).is_err()
            };
            safe.extend(clusters.iter().filter(|(_, held)| !held.iter().any(is_other)).map(|(&cluster, _)| cluster));
        }
        let test = |&(code, subcode): &(i32, i32)| match subcode {
            // HTCondor leaves a subcode of 0 undefined for some holds.
            0 => format!("HoldReasonCode == {code} && (HoldReasonSubCode ?: 0) == 0"),
            _ => format!("HoldReasonCode == {code} && HoldReasonSubCode == {subcode}"),
        };
        (any_of(ours.iter().map(test).collect()), safe)
    }

    /// HTMap's own command, with the map's tag between `verb` and `options`, if it can work.
    pub fn htmap(&self, verb: &[&str], options: &[&str]) -> Option<String> {
        htmap_command(self.map().filter(|map| map.has_log)?, verb, options)
    }

    /// The same, for a command that acts on every held component.
    pub fn htmap_on_held(&self, verb: &[&str], options: &[&str]) -> Option<String> {
        self.map().filter(|map| map.count(ComponentState::Held) == self.jobs.len() as u64)?;
        self.htmap(verb, options)
    }

    pub fn components(&self) -> Vec<u32> {
        let mut numbers: Vec<u32> = self.jobs.iter().filter_map(|job| self.scene.model.component_of(job)).collect();
        numbers.sort_unstable();
        numbers
    }

    pub fn rerun(&self) -> Option<String> {
        let numbers: Vec<String> = self.components().iter().map(u32::to_string).collect();
        let numbers: Vec<&str> = numbers.iter().map(String::as_str).collect();
        self.htmap(&["rerun", "components"], &numbers).filter(|_| !numbers.is_empty())
    }
}

pub(super) fn htmap_command(map: Components<'_>, verb: &[&str], options: &[&str]) -> Option<String> {
    let launcher = map.map.launcher.as_ref().filter(|_| !map.map.tag.starts_with('-'))?.iter().map(String::as_str);
    shell::command(launcher.chain(verb.iter().copied()).chain([map.map.tag.as_str()]).chain(options.iter().copied()))
}

fn any_of(terms: Vec<String>) -> String {
    if terms.len() > 1 { format!("({})", terms.join(" || ")) } else { terms.concat() }
}

/// Picks `ids` among the jobs that pass `test`: by cluster where that is `safe`, and else by proc.
fn constraint(ids: &[JobId], test: &str, safe: &BTreeSet<i32>) -> String {
    let (mut whole, mut terms) = (Vec::new(), Vec::new());
    for jobs in ids.chunk_by(|a, b| a.cluster == b.cluster) {
        let cluster = jobs[0].cluster;
        if safe.contains(&cluster) {
            whole.push(cluster);
        } else {
            let procs: Vec<i32> = jobs.iter().map(|id| id.proc).collect();
            let procs = any_of(among("ProcId", &procs, |a, b| a + 1 == b));
            terms.push(format!("ClusterId == {cluster} && {procs}"));
        }
    }
    // A range may span clusters that have none of these holds, but none that we know nothing of.
    terms.extend(among("ClusterId", &whole, |a, b| safe.range(a..b).count() as i64 == i64::from(b) - i64::from(a)));
    format!("{test} && {}", any_of(terms))
}

fn among(attribute: &str, numbers: &[i32], joins: impl Fn(i32, i32) -> bool) -> Vec<String> {
    let (long, short): (Vec<&[i32]>, Vec<&[i32]>) =
        numbers.chunk_by(|&a, &b| joins(a, b)).partition(|run| run.len() > 3);
    let range = |run: &[i32]| format!("{attribute} >= {} && {attribute} <= {}", run[0], run[run.len() - 1]);
    let listed = match short.concat().iter().map(i32::to_string).collect::<Vec<_>>().as_slice() {
        [] => None,
        [one] => Some(format!("{attribute} == {one}")),
        many => Some(format!("member({attribute}, {{{}}})", many.join(","))),
    };
    long.into_iter().map(range).chain(listed).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_constraint_spans_only_clusters_that_are_known_and_safe() {
        let ids =
            [(1, 0), (2, 0), (4, 0), (5, 9), (7, 0), (8, 1), (8, 3)].map(|(cluster, proc)| JobId::new(cluster, proc));
        assert_eq!(
            constraint(&ids, "T", &[1, 2, 3, 4, 5, 7].into()),
            "T && (ClusterId == 8 && member(ProcId, {1,3}) || ClusterId >= 1 && ClusterId <= 5 || ClusterId == 7)"
        );
    }
}
