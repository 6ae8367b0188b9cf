//! Which jobs are which DAG's.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::jobs::Jobs;
use crate::dag::names;
use crate::job::{Job, JobRef};

/// The jobs of one DAG.
#[derive(Default)]
pub(super) struct Members<'a> {
    pub nodes_log: Option<u32>,
    /// DAGMan's own jobs, in the order of their log.
    pub managers: Vec<&'a Job>,
    /// Those in the nodes log, and those that are only in a node's own log.
    pub listed: Vec<&'a Job>,
    pub unlisted: Vec<&'a Job>,
}

pub(super) struct AllMembers<'a> {
    /// In the order of the snapshot's DAGs.
    pub of_dags: Vec<Members<'a>>,
    /// Nodes whose DAG is not known, by their log and their schedd.
    pub of_logs: BTreeMap<(u32, Option<&'a str>), Members<'a>>,
}

pub(super) fn members(jobs: Jobs<'_>) -> AllMembers<'_> {
    let (dags, logs) = (&jobs.snapshot.dags, &jobs.snapshot.logs);
    let mut of_dags: Vec<Members<'_>> = dags.files.iter().map(|_| Members::default()).collect();
    let is_managers = |source: &&u32| names::is_manager_log(&logs[**source as usize].path);
    let manager_logs: FxHashSet<u32> = dags.of_log.keys().filter(is_managers).copied().collect();
    for (&source, &dag) in dags.of_log.iter().filter(|(source, _)| !manager_logs.contains(source)) {
        of_dags[dag].nodes_log = Some(source);
    }
    let mut in_own_logs = Vec::new();
    for (source, job) in jobs.by_source() {
        match (dags.of_log.get(&source), &job.node) {
            (Some(&dag), _) if manager_logs.contains(&source) => of_dags[dag].managers.push(job),
            (Some(&dag), Some(_)) => of_dags[dag].listed.push(job),
            (None, Some(_)) => in_own_logs.push((source, job)),
            (_, None) => {}
        }
    }
    let mut all = AllMembers { of_dags, of_logs: BTreeMap::new() };
    all.separate_other_schedds();
    if !in_own_logs.is_empty() {
        all.add_unlisted(in_own_logs, jobs);
    }
    all
}

impl<'a> Members<'a> {
    /// The schedd of the latest run.
    fn schedd(&self) -> Option<&'a str> {
        self.listed.last().or(self.managers.last())?.schedd.as_deref()
    }
}

fn is_of_another_schedd(job: &Job, schedd: Option<&str>) -> bool {
    job.schedd.as_deref().zip(schedd).is_some_and(|(own, other)| own != other)
}

impl<'a> AllMembers<'a> {
    /// One run of a DAG uses one schedd. A node of the same name on another is not an earlier try of it.
    fn separate_other_schedds(&mut self) {
        for members in &mut self.of_dags {
            let Some(source) = members.nodes_log else { continue };
            let schedd = members.schedd();
            for job in members.listed.extract_if(.., |job| is_of_another_schedd(job, schedd)) {
                self.of_logs.entry((source, job.schedd.as_deref())).or_default().listed.push(job);
            }
        }
    }

    /// A rescue run empties the nodes log, so a node's earlier jobs are only in its own log.
    fn add_unlisted(&mut self, in_own_logs: Vec<(u32, &'a Job)>, jobs: Jobs<'a>) {
        let mut homes = FxHashMap::<JobRef, usize>::default();
        for (dag, members) in self.of_dags.iter().enumerate() {
            homes.extend(members.listed.iter().map(|job| (job.this, dag)));
        }
        let shared = in_own_logs.iter().filter_map(|&(source, job)| Some((source, *homes.get(&job.this)?)));
        let dag_of_log: FxHashMap<u32, usize> = shared.collect();
        let mut placed: FxHashSet<JobRef> = homes.into_keys().collect();
        placed.extend(self.of_logs.values().flat_map(|members| &members.listed).map(|job| job.this));
        let finder = Finder::new(&self.of_dags, jobs);
        for (source, job) in in_own_logs.into_iter().filter(|(_, job)| placed.insert(job.this)) {
            let guess = finder.by_batch(job).or(dag_of_log.get(&source).copied());
            let guess = guess.filter(|&dag| !is_of_another_schedd(job, self.of_dags[dag].schedd()));
            match finder.by_node(job).or(guess) {
                Some(dag) => self.of_dags[dag].unlisted.push(job),
                None => self.of_logs.entry((source, job.schedd.as_deref())).or_default().listed.push(job),
            }
        }
    }
}

/// Finds the DAG of a job that no nodes log has, by what DAGMan wrote into the job or about it.
struct Finder<'a> {
    /// DAGMan names its nodes' batch `flow.dag+12`, after its own cluster.
    by_manager: FxHashMap<i32, usize>,
    by_node: FxHashMap<(&'a str, i32), usize>,
}

impl<'a> Finder<'a> {
    fn new(members: &[Members<'a>], jobs: Jobs<'a>) -> Self {
        let mut finder = Self { by_manager: FxHashMap::default(), by_node: FxHashMap::default() };
        for (dag, (members, files)) in members.iter().zip(&jobs.snapshot.dags.files).enumerate() {
            finder.by_manager.extend(members.managers.iter().map(|manager| (manager.id.cluster, dag)));
            let clusters = files.run.iter().flat_map(|run| &run.clusters);
            finder.by_node.extend(clusters.map(|(name, cluster)| ((&**name, *cluster), dag)));
        }
        finder
    }

    fn by_node(&self, job: &'a Job) -> Option<usize> {
        self.by_node.get(&(job.node.as_deref()?, job.id.cluster)).copied()
    }

    fn by_batch(&self, job: &Job) -> Option<usize> {
        self.by_manager.get(&job.batch.as_deref()?.rsplit_once('+')?.1.parse().ok()?).copied()
    }
}
