//! What the logs say of each cluster: its size, whether it is its log's latest, and which others may share its files.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::job::{FactoryState, Job, JobRef, State};
use crate::model::Model;

/// In a larger family with no failure, jobs are not compared. No outcome depends on it there.
const MAX_COMPARED: u64 = 20_000;

#[derive(Default)]
struct Cluster {
    /// One more than its highest proc.
    size: u64,
    is_growing: bool,
    /// Of its jobs that have run, the last to be heard of.
    last_writer: Option<(i64, JobRef)>,
}

/// The jobs of one cluster that are in one log.
struct Part {
    jobs: u64,
    family: usize,
}

/// Logs whose paths differ only in a cluster's number. One submit file that is submitted again makes a family.
#[derive(Default)]
struct Family {
    jobs: u64,
    first_cluster: Option<i32>,
    has_several_clusters: bool,
    has_trouble: bool,
    first_end: Option<i64>,
    last_submission: i64,
}

#[derive(Default)]
pub(super) struct Clusters<'m> {
    /// By schedd and cluster.
    clusters: FxHashMap<(Option<&'m str>, i32), Cluster>,
    /// By log and cluster.
    parts: FxHashMap<(u32, i32), Part>,
    families: Vec<Family>,
    own_logs: FxHashSet<u32>,
    /// For each log, the last cluster that is no rerun, and when it was submitted.
    latest: FxHashMap<u32, (i64, i32)>,
}

/// A job that is still running has not sent its stderr back yet.
pub(super) fn wrote_at(job: &Job) -> Option<i64> {
    let has_sent = job.exit.is_some() || (job.attempts > 0 && job.state == State::Held);
    has_sent.then_some(job.last_seen)
}

impl<'m> Clusters<'m> {
    pub fn of(model: &'m Model) -> Self {
        let mut all = Self::default();
        let mut families = FxHashMap::default();
        let mut jobs = model.all_jobs().peekable();
        // A cluster's jobs mostly come together, and a comparison is cheaper than a hash.
        let mut run: Vec<&Job> = Vec::new();
        while let Some(first) = jobs.next() {
            let is_alike = |job: &&Job| {
                job.id.cluster == first.id.cluster && job.source == first.source && job.schedd == first.schedd
            };
            run.clear();
            run.push(first);
            run.extend(std::iter::from_fn(|| jobs.next_if(is_alike)));
            let cluster = all.clusters.entry((first.schedd.as_deref(), first.id.cluster)).or_default();
            for job in &run {
                cluster.size = cluster.size.max(u64::from(job.id.proc.unsigned_abs()) + 1);
                cluster.last_writer = cluster.last_writer.max(wrote_at(job).map(|time| (time, job.this)));
            }
            if let Some(source) = first.source {
                let name = model.snapshot().logs[source as usize].name();
                let cluster = first.rerun_of().map_or(first.id, |of| of.id).cluster;
                let unused = families.len();
                let family = *families.entry(name.replace(&cluster.to_string(), "")).or_insert(unused);
                all.add(&run, source, family);
            }
        }
        for factory in model.snapshot().ledger.factories() {
            let cluster = all.clusters.entry((factory.schedd.as_deref(), factory.cluster)).or_default();
            cluster.is_growing = !matches!(factory.state, FactoryState::Complete { .. });
        }
        let large = all.clusters.iter().filter(|(_, cluster)| cluster.size > 1);
        let large: FxHashSet<i32> = large.map(|(&(_, number), _)| number).collect();
        let lone = all.parts.iter().filter(|((_, cluster), part)| part.jobs == 1 && large.contains(cluster));
        all.own_logs = lone.map(|(&(log, _), _)| log).collect();
        all
    }

    /// `jobs` are of one cluster and one log.
    fn add(&mut self, jobs: &[&Job], source: u32, family: usize) {
        let first = jobs[0];
        self.parts.entry((source, first.id.cluster)).or_insert(Part { jobs: 0, family }).jobs += jobs.len() as u64;
        if first.rerun_of().is_none() {
            let latest = self.latest.entry(source).or_insert((i64::MIN, 0));
            *latest = (first.first_seen, first.id.cluster).max(*latest);
        }
        if family == self.families.len() {
            self.families.push(Family::default());
        }
        let family = &mut self.families[family];
        family.jobs += jobs.len() as u64;
        family.has_several_clusters |= *family.first_cluster.get_or_insert(first.id.cluster) != first.id.cluster;
        family.last_submission = family.last_submission.max(first.first_seen);
        for job in jobs {
            family.has_trouble |= matches!(job.state, State::Failed | State::Removed | State::Held);
            if job.has_ended() {
                family.first_end = Some(family.first_end.map_or(job.last_seen, |end| end.min(job.last_seen)));
            }
        }
    }

    /// `None` if more jobs may come. `cluster` is of the same schedd as `job`.
    pub fn size(&self, job: &Job, cluster: i32) -> Option<u64> {
        self.clusters.get(&(job.schedd.as_deref(), cluster)).filter(|it| !it.is_growing).map(|it| it.size)
    }

    /// Whether `cluster` is the last in the job's log, reruns aside.
    pub fn is_latest(&self, job: &Job, cluster: i32) -> bool {
        job.source.and_then(|source| self.latest.get(&source)).is_none_or(|&(_, latest)| latest == cluster)
    }

    pub fn last_writer(&self, job: &Job) -> Option<JobRef> {
        Some(self.clusters.get(&(job.schedd.as_deref(), job.id.cluster))?.last_writer?.1)
    }

    fn part(&self, job: &Job) -> Option<&Part> {
        self.parts.get(&(job.source?, job.id.cluster))
    }

    /// Whether its log is one that a submit file gives to a single job of a larger cluster.
    pub fn has_own_log(&self, job: &Job) -> bool {
        job.source.is_some_and(|log| self.own_logs.contains(&log)) && self.part(job).is_some_and(|it| it.jobs == 1)
    }

    pub fn has_rivals_anywhere(&self) -> bool {
        self.families.iter().any(Family::is_compared)
    }

    /// Whether other clusters may have tried the job's work, or written its files.
    pub fn has_rivals(&self, job: &Job) -> bool {
        self.part(job).is_some_and(|part| self.families[part.family].is_compared())
    }
}

impl Family {
    fn is_compared(&self) -> bool {
        let was_submitted_again = self.first_end.is_some_and(|end| end <= self.last_submission);
        self.has_several_clusters && (self.has_trouble || (was_submitted_again && self.jobs <= MAX_COMPARED))
    }
}
