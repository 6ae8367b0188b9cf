//! What `show` gives: one job's story.

use std::collections::BTreeMap;

use serde::Serialize;

use super::jobs::JobRecord;
use super::status::NodeRecord;
use crate::diagnose::wording::id_ranges;
use crate::diagnose::{self, Finding};
use crate::event::{EventCode, JobId};
use crate::job::timeline::Moment;
use crate::job::usage::{Resource, Times};
use crate::job::{Job, JobPattern};
use crate::model::Model;

#[derive(Debug, Serialize)]
pub(crate) struct Story<'a> {
    pub job: JobRecord<'a>,
    pub timeline: Vec<&'a Moment>,
    pub seconds: Times,
    pub resources: BTreeMap<Resource, Figures>,
    pub findings: Vec<Finding>,
    #[serde(skip)]
    pub node: Option<NodeRecord<'a>>,
    /// How many jobs have had its id.
    #[serde(skip)]
    pub namesakes: usize,
}

#[derive(Debug, Serialize)]
pub(crate) struct Figures {
    pub used: Option<f64>,
    pub requested: Option<f64>,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum NoStory {
    #[error("no job {0} is in these logs; `htlog jobs` lists those that are")]
    NoSuchJob(JobPattern),
    #[error("cluster {0} has several jobs; name one of {ids}", ids = id_ranges(.1, 5))]
    SeveralJobs(JobPattern, Vec<JobId>),
}

impl<'a> Story<'a> {
    /// Of the jobs that have had this id, the latest. A range stands for its first job.
    pub fn of(model: &'a Model, wanted: JobPattern) -> Result<Self, NoStory> {
        let first = model.jobs().map(|job| job.id).filter(|&id| wanted.is_range() && wanted.matches(id)).min();
        let wanted = first.map_or(wanted, JobPattern::Job);
        let jobs: Vec<&Job> = model.jobs().filter(|job| wanted.matches(job.id)).collect();
        let job = *jobs.iter().max_by_key(|job| job.first_seen).ok_or(NoStory::NoSuchJob(wanted))?;
        let mut ids: Vec<JobId> = jobs.iter().map(|job| job.id).collect();
        ids.sort_unstable();
        ids.dedup();
        if ids.len() > 1 {
            return Err(NoStory::SeveralJobs(wanted, ids));
        }
        let figures = |it: Resource| (it, Figures { used: it.used(job), requested: it.requested(job) });
        Ok(Self {
            job: JobRecord::of(job, model),
            timeline: moments(job, model),
            seconds: model.times_of(&[job]),
            resources: Resource::ALL.map(figures).into(),
            findings: diagnose::findings_of(model, &[job], job.source),
            node: model.place_of(job).and_then(|(workflow, unit)| NodeRecord::of(model, workflow, unit?)),
            namesakes: jobs.len(),
        })
    }
}

/// The job's own events: an id can be used again, or be in two logs.
fn moments<'a>(job: &Job, model: &'a Model) -> Vec<&'a Moment> {
    let is_its = |moment: &&Moment| moment.job == job.id && Some(moment.source) == job.source;
    let all: Vec<&Moment> = model.snapshot().moments.iter().filter(is_its).collect();
    let mut lives = all.chunk_by(|_, next| !next.is(EventCode::SUBMIT));
    let ours = lives.rfind(|life| life[0].time.unix_seconds() <= job.first_seen);
    ours.map_or_else(|| all.clone(), <[_]>::to_vec)
}
