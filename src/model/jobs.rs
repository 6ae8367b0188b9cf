//! The jobs as all the evidence has them: the logs' records, with what is known better laid over them.

use rustc_hash::FxHashMap;

use super::suspects::{Suspicion, suspects};
use crate::dag::names;
use crate::job::{Job, JobAd, JobRef, State};
use crate::snapshot::{QueuedJob, Snapshot};
use crate::source::Log;

/// A log with no event for this long no longer shows that its jobs are running.
pub(super) const SILENT_SECONDS: u64 = 24 * 3600;
/// The files of a folder that was copied are all written within this time.
const LONGEST_COPY_SECONDS: i64 = 3600;

/// Only the jobs that differ from the logs' records, so that a million jobs are not copied.
#[derive(Debug, Default)]
pub(super) struct Amendments {
    changed: FxHashMap<JobRef, Job>,
    /// Jobs that no log has. Their refs follow the records'.
    pub added: Vec<Job>,
    /// Each job's place among the queue's.
    pub ads: FxHashMap<JobRef, usize>,
    pub suspects: FxHashMap<JobRef, Suspicion>,
    /// The jobs that did not simply succeed, or that have an ad.
    notable: Vec<JobRef>,
}

impl Amendments {
    /// To be called again after an edit to a job that was not notable.
    pub fn find_notable(&mut self, snapshot: &Snapshot) {
        let is_notable = |job: &&Job| {
            !job.simply_succeeded() || self.ads.contains_key(&job.this) || self.suspects.contains_key(&job.this)
        };
        self.notable = Jobs { snapshot, amendments: self }.all().filter(is_notable).map(|job| job.this).collect();
    }

    pub fn edit(&mut self, snapshot: &Snapshot, job: JobRef) -> &mut Job {
        let records = snapshot.ledger.records();
        match records.get(job.index()) {
            Some(record) => self.changed.entry(job).or_insert_with(|| record.clone()),
            None => &mut self.added[job.index() - records.len()],
        }
    }

    /// On request, a suspect job counts as failed. A DAG's node does not, since DAGMan will not run it again.
    pub fn find_suspects(&mut self, snapshot: &Snapshot) {
        self.suspects = suspects(Jobs { snapshot, amendments: self });
        if !snapshot.job_files.coverage.is_verified {
            return;
        }
        for job in self.suspects.keys().copied().collect::<Vec<_>>() {
            let job = self.edit(snapshot, job);
            if job.node.is_none() {
                job.state = State::Failed;
            }
        }
    }

    /// Lets the clock of each running job run on from its last event to now.
    pub fn run_clocks(&mut self, snapshot: &Snapshot) {
        let jobs = Jobs { snapshot, amendments: self };
        // A log that was cut may have lost the job's end.
        let may_have_ended = |job: &Job| {
            let is_cut = snapshot.log_of(job).is_some_and(|log| log.cut_at(snapshot.now).is_some());
            jobs.is_silent(job) || (is_cut && jobs.ad_of(job).is_none())
        };
        let running = jobs.notable().filter(|job| job.phase.is_on_a_host() && !may_have_ended(job));
        for (job, seconds) in running.map(|job| (job.this, snapshot.age(job))).collect::<Vec<_>>() {
            self.edit(snapshot, job).spend(seconds as i64);
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Jobs<'a> {
    pub snapshot: &'a Snapshot,
    pub amendments: &'a Amendments,
}

impl<'a> Jobs<'a> {
    #[inline]
    pub fn get(self, job: JobRef) -> &'a Job {
        let records = self.snapshot.ledger.records();
        match records.get(job.index()) {
            Some(record) => self.amendments.changed.get(&job).unwrap_or(record),
            None => &self.amendments.added[job.index() - records.len()],
        }
    }

    /// One more than the largest ref.
    pub fn len(self) -> usize {
        self.snapshot.ledger.records().len() + self.amendments.added.len()
    }

    /// Each job once, in the order first seen.
    pub fn all(self) -> impl DoubleEndedIterator<Item = &'a Job> {
        let changed = &self.amendments.changed;
        let amended = move |job: &'a Job| if changed.is_empty() { job } else { changed.get(&job.this).unwrap_or(job) };
        self.snapshot.ledger.jobs().map(amended).chain(&self.amendments.added)
    }

    /// The same, less those that simply succeeded. Those are most, and a pass over them is slow.
    pub fn notable(self) -> impl Iterator<Item = &'a Job> {
        self.amendments.notable.iter().map(move |&job| self.get(job))
    }

    /// Each job once for each log that has it, with that log.
    pub fn by_source(self) -> impl Iterator<Item = (u32, &'a Job)> {
        let ledger = &self.snapshot.ledger;
        let logged = ledger.records().iter().filter_map(move |it| Some((it.source?, self.get(ledger.fullest(it)))));
        let unlogged = self.amendments.added.iter().flat_map(move |job| {
            let sources = &self.snapshot.queue.jobs[self.amendments.ads[&job.this]].sources;
            sources.iter().map(move |&source| (source, job))
        });
        logged.chain(unlogged)
    }

    pub fn queued(self, job: &Job) -> Option<&'a QueuedJob> {
        self.amendments.ads.get(&job.this).map(|&index| &self.snapshot.queue.jobs[index])
    }

    pub fn ad_of(self, job: &Job) -> Option<&'a JobAd> {
        self.queued(job).map(|queued| &queued.ad)
    }

    /// Whether only an old log says that it is on a host.
    pub fn is_silent(self, job: &Job) -> bool {
        let Some(log) = self.snapshot.log_of(job).filter(|_| job.phase.is_on_a_host()) else { return false };
        let is_confirmed = self.ad_of(job).is_some_and(|ad| !ad.has_ended());
        let is_old = log.last_event.is_some_and(|last| self.snapshot.age_of(last, log) >= SILENT_SECONDS);
        is_old && !is_confirmed && !self.is_dagman_at_work(job, log)
    }

    /// DAGMan's log has no event while it runs, but its `.dagman.out` grows.
    fn is_dagman_at_work(self, job: &Job, log: &Log) -> bool {
        let dags = &self.snapshot.dags;
        let Some(&dag) = dags.of_log.get(&log.source) else { return false };
        // A sub-DAG's DAGMan is also a node's job in its parent's log.
        let sub_dag = job.node.as_deref().and_then(|node| dags.sub_dags.get(&(dag, node.to_owned())).copied());
        let files = &dags.files[sub_dag.unwrap_or(dag)];
        let (Some(run), Some(written)) = (&files.run, files.output_written) else { return false };
        let is_a_dagman = sub_dag.is_some() || names::is_manager_log(&log.path);
        let is_its_run = is_a_dagman && run.cluster.is_none_or(|cluster| cluster == job.id.cluster);
        let is_running = is_its_run && run.exit_code.is_none() && run.crash_signal.is_none();
        let is_a_copy = written - log.written() < LONGEST_COPY_SECONDS;
        is_running && !is_a_copy && self.snapshot.now - written < SILENT_SECONDS as i64
    }
}
