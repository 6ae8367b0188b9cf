//! Goes through the diagnoses, and sorts their jobs: acted on now, acted on later, or left for the user.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashSet;
use serde::Serialize;

use super::action::Action;
use super::options::FixOptions;
use crate::diagnose::step::Step;
use crate::diagnose::{self, Diagnosis, Finding, Scope, in_words};
use crate::event::JobId;
use crate::job::{Job, JobAd, JobRef};
use crate::model::{Dag, Model};
use crate::schedd::{LargestSlot, Seen};

/// The shadow logs a change a moment before the queue has it.
const QUEUE_LAG_SECONDS: u64 = 5;

/// What `htlog fix` does, and what it leaves for the user.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct FixPlan {
    /// In the order in which they are carried out.
    pub actions: Vec<Action>,
    /// Jobs that it can act on later, each with the reason to wait.
    pub waiting: Vec<LeftAlone>,
    /// Jobs that have a step which it does not take, each with the reason.
    pub left_alone: Vec<LeftAlone>,
    /// What the actions do not settle, worst first.
    pub findings: Vec<Finding>,
    /// In how many seconds a new plan may have more to do, though no log has changed.
    #[serde(skip)]
    pub(crate) due_in: Option<u64>,
}

/// Jobs that a plan does not act on.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct LeftAlone {
    /// Their ids.
    pub jobs: Vec<JobId>,
    /// Why not.
    pub reason: String,
}

pub(super) struct Planner<'a> {
    pub model: &'a Model,
    pub options: &'a FixOptions,
    pub largest: LargestSlot,
    pub actions: Vec<Action>,
    /// Whether an input could not be read, or a log can't be trusted to get every event.
    pub has_doubts: bool,
    /// The jobs that have an action, or will have one.
    handled: FxHashSet<JobRef>,
    waiting: BTreeMap<String, BTreeSet<JobId>>,
    left_alone: BTreeMap<String, BTreeSet<JobId>>,
    due_in: Option<u64>,
}

impl FixPlan {
    pub(crate) fn of(model: &Model, options: &FixOptions, largest: LargestSlot) -> Self {
        let mut diagnoses = diagnose::diagnoses(model, Scope::All);
        let mut planner = Planner::new(model, options, largest);
        for diagnosis in &diagnoses {
            planner.settle_holds(diagnosis);
            planner.restart_stuck(diagnosis);
        }
        planner.retry(&diagnoses);
        diagnoses.retain(|diagnosis| !planner.settles(diagnosis));
        for diagnosis in &mut diagnoses {
            diagnosis.steps.retain(|step| !matches!(step, Step::Automatic(_)));
        }
        let listed = |reasons: BTreeMap<String, BTreeSet<JobId>>| {
            reasons.into_iter().map(|(reason, jobs)| LeftAlone { jobs: jobs.into_iter().collect(), reason }).collect()
        };
        Self {
            actions: planner.actions,
            waiting: listed(planner.waiting),
            left_alone: listed(planner.left_alone),
            findings: in_words(diagnoses, model),
            due_in: planner.due_in,
        }
    }
}

impl<'a> Planner<'a> {
    fn new(model: &'a Model, options: &'a FixOptions, largest: LargestSlot) -> Self {
        let (actions, handled, waiting, left_alone) = Default::default();
        let has_doubts = !model.snapshot().errors().is_empty() || !diagnose::doubts(model).is_empty();
        Self { model, options, largest, has_doubts, actions, handled, waiting, left_alone, due_in: None }
    }

    /// A diagnosis about a whole DAG is settled with the DAG's own job.
    fn settles(&self, diagnosis: &Diagnosis) -> bool {
        let jobs = &diagnosis.subject.jobs;
        let dags = diagnosis.subject.dags(self.model);
        let is_resumed = |dag: Dag<'_>| {
            dag.index().is_some_and(|index| dags.contains(&index))
                && dag.manager().is_some_and(|job| self.is_handled(job))
        };
        (!jobs.is_empty() && jobs.iter().all(|job| self.handled.contains(job)))
            || (!dags.is_empty() && Dag::all(self.model).filter(|dag| dag.workflow.has_failure).any(is_resumed))
    }

    pub fn jobs_of(&self, diagnosis: &Diagnosis) -> Vec<&'a Job> {
        diagnosis.subject.jobs.iter().map(|&job| self.model.job(job)).collect()
    }

    pub fn is_handled(&self, job: &Job) -> bool {
        self.handled.contains(&job.this)
    }

    pub fn handle(&mut self, job: &Job) {
        self.handled.insert(job.this);
    }

    pub fn leave(&mut self, job: &Job, reason: impl Into<String>) {
        self.left_alone.entry(reason.into()).or_default().insert(job.id);
    }

    /// `seconds` is `None` if a log will tell when to look again.
    pub fn postpone(&mut self, job: &Job, reason: &str, seconds: Option<u64>) {
        self.handle(job);
        self.waiting.entry(reason.into()).or_default().insert(job.id);
        self.due_in = self.due_in.into_iter().chain(seconds).min();
    }

    /// If the schedd did not answer, the job is set aside for a later round, or else left alone.
    pub fn waits_for_the_schedd(&mut self, job: &Job) -> bool {
        const REASON: &str = "the schedd could not be asked";
        let is_down = !self.model.snapshot().queue.failures.is_empty();
        if is_down && self.options.follows {
            self.postpone(job, REASON, None);
        } else if is_down {
            self.leave(job, REASON);
        }
        is_down
    }

    /// The job's ad, if that shows it to be the user's own. If not, the job is left alone.
    pub fn own_ad(&mut self, job: &Job) -> Option<&'a JobAd> {
        let snapshot = self.model.snapshot();
        let reason = match self.model.ad_of(job) {
            None if self.waits_for_the_schedd(job) => return None,
            None => "the schedd does not list them with this log, so they may not be yours",
            Some(_) if snapshot.user.is_none() => "USER is not set, so htlog can't tell that they are yours",
            Some(ad) if ad.owner != snapshot.user => "they are not yours",
            Some(ad) => return Some(ad),
        };
        self.leave(job, reason);
        None
    }

    /// The user's own job as the schedd has it now, if the log agrees.
    pub fn seen(&mut self, job: &Job) -> Option<(&'a JobAd, Seen)> {
        let ad = self.own_ad(job)?;
        let hold_code = ad.notice.as_ref().and_then(|hold| hold.code);
        let is_same_hold = job.hold().is_none_or(|hold| hold.code.is_none() || hold.code == hold_code);
        match ad.since.and_then(|since| since.try_into().ok()) {
            Some(since) if ad.state == job.state && is_same_hold => {
                Some((ad, Seen { id: job.id, hold_code: hold_code.map(|code| code.0), since }))
            }
            _ if self.model.snapshot().age(job) < QUEUE_LAG_SECONDS * 6 => {
                self.postpone(job, "the queue does not show their new state yet", Some(QUEUE_LAG_SECONDS));
                None
            }
            _ => {
                self.leave(job, "the log and the queue do not agree on their state");
                None
            }
        }
    }
}
