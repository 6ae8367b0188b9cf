//! Clusters: each job that is no DAG's and no map's is a unit of its cluster.

use rustc_hash::{FxHashMap, FxHashSet};

use super::jobs::Jobs;
use super::outcome::Outcome;
use super::progress::Progress;
use super::tries::{LaterJobs, Tries};
use super::verdict;
use super::workflow::{Kind, Label, Workflow};
use crate::job::{FactoryState, Job, Name};

/// The clusters of `free`, which are the jobs that no other workflow has, and of the factories that none has.
pub(super) fn clusters<'a>(
    jobs: Jobs<'a>,
    free: impl Iterator<Item = &'a Job>,
    later_jobs: &LaterJobs<'a>,
    taken_factories: &FxHashSet<usize>,
) -> Vec<Workflow> {
    let mut clusters = Clusters::default();
    let mut tries = Tries::of(jobs, later_jobs);
    let mut marked = Vec::new();
    for job in free {
        if job.rerun_of().is_some() || tries.is_replaced(job) {
            marked.push(job);
            continue;
        }
        let (earlier, latest) = tries.take(job);
        let workflow = clusters.get(&job.schedd, job.id.cluster);
        workflow.push(Label::Proc, Outcome::of(latest.state), &earlier, &[latest.this]);
    }
    // By schedd and cluster, how many jobs count under another cluster.
    let mut moved = FxHashMap::<(Option<Name>, i32), u64>::default();
    for job in marked {
        if tries.has(job) {
            clusters.get(&job.schedd, job.id.cluster).push(Label::Proc, Outcome::of(job.state), &[], &[job.this]);
        } else {
            *moved.entry((job.schedd.clone(), job.id.cluster)).or_default() += 1;
        }
    }
    for (index, factory) in jobs.snapshot.ledger.factories().iter().enumerate() {
        if !taken_factories.contains(&index) {
            clusters.get(&factory.schedd, factory.cluster).factories.push(index);
        }
    }
    for workflow in &mut clusters.workflows {
        count_jobless(workflow, jobs, &moved);
        verdict::judge(workflow, jobs);
    }
    // A rerun's factory leaves an empty cluster, once all its jobs count under the first.
    clusters.workflows.retain(|workflow| match &workflow.kind {
        Kind::Cluster { schedd, cluster } if workflow.units.is_empty() && workflow.progress == Progress::Succeeded => {
            !moved.contains_key(&(schedd.clone(), *cluster))
        }
        _ => true,
    });
    clusters.workflows
}

#[derive(Default)]
struct Clusters<'a> {
    workflows: Vec<Workflow>,
    places: FxHashMap<(Option<&'a str>, i32), usize>,
}

impl<'a> Clusters<'a> {
    fn get(&mut self, schedd: &'a Option<Name>, cluster: i32) -> &mut Workflow {
        // A cluster's jobs mostly come together, and a comparison is cheaper than a hash.
        if let Some(Kind::Cluster { schedd: last_schedd, cluster: last_cluster }) =
            self.workflows.last().map(|it| &it.kind)
            && *last_cluster == cluster
            && last_schedd == schedd
        {
            let last = self.workflows.len() - 1;
            return &mut self.workflows[last];
        }
        let place = *self.places.entry((schedd.as_deref(), cluster)).or_insert_with(|| {
            self.workflows.push(Workflow::new(Kind::Cluster { schedd: schedd.clone(), cluster }, None));
            self.workflows.len() - 1
        });
        &mut self.workflows[place]
    }
}

/// Counts the jobs that a factory has still to make, or never made. Only the queue knows how many those are.
fn count_jobless(workflow: &mut Workflow, jobs: Jobs<'_>, moved: &FxHashMap<(Option<Name>, i32), u64>) {
    let Some(&latest) = workflow.factories.last() else { return };
    let factory = &jobs.snapshot.ledger.factories()[latest];
    let made = || workflow.units.iter().filter_map(|unit| workflow.jobs_of(unit).first()).map(|&job| jobs.get(job));
    let size = made().find_map(|job| jobs.ad_of(job)?.cluster_size).map(u64::from);
    let next_proc = made().map(|job| u64::from(job.id.proc.unsigned_abs()) + 1).max().unwrap_or(0);
    let rest = size.unwrap_or(0).saturating_sub(next_proc.max(factory.dropped_jobs));
    match factory.state {
        FactoryState::Making | FactoryState::Paused(_) => {
            (workflow.jobless, workflow.is_total_known) = ((Outcome::Waiting, rest), size.is_some());
        }
        FactoryState::Removed(_) | FactoryState::Died(_) => workflow.jobless = (Outcome::Blocked, rest),
        // It made jobs that no log has.
        FactoryState::Complete { jobs: total } => {
            let seen =
                workflow.units.len() as u64 + moved.get(&(factory.schedd.clone(), factory.cluster)).unwrap_or(&0);
            let unseen = u64::from(total.unwrap_or(0)).saturating_sub(seen + factory.dropped_jobs);
            workflow.jobless = (Outcome::Unknown, unseen);
        }
    }
}
