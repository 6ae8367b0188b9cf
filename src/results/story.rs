//! What `show` gives: one job's story.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::Path;

use serde::Serialize;

use super::jobs::JobRecord;
use super::running::CurrentRun;
use super::status::NodeRecord;
use crate::diagnose::wording::id_ranges;
use crate::diagnose::{self, Finding, shell};
use crate::event::{EventCode, JobId};
use crate::job::timeline::Moment;
use crate::job::usage::{Resource, Times};
use crate::job::{Job, JobPattern};
use crate::model::Model;
use crate::snapshot::JobFacts;

/// One job's story.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Story<'a> {
    /// The job.
    pub job: JobRecord<'a>,
    /// Its events.
    pub timeline: Vec<&'a Moment>,
    /// Where its time went.
    pub seconds: Times,
    /// What it used and requested.
    pub resources: BTreeMap<Resource, JobFigures>,
    /// Its present run, if it is running.
    pub running: Option<CurrentRun<'a>>,
    /// The last lines of its stderr, if that was read.
    pub stderr_end: Option<Vec<&'a str>>,
    /// The submit file that made it, as far as its `log` tells.
    pub submit_file: Option<Cow<'a, str>>,
    /// A shell command that runs it here, in its own folder.
    pub by_hand: Option<String>,
    /// What is wrong with it, worst first.
    pub findings: Vec<Finding>,
    #[serde(skip)]
    pub(crate) node: Option<NodeRecord<'a>>,
    /// How many jobs have had its id.
    #[serde(skip)]
    pub(crate) namesakes: usize,
}

/// What one job used and requested of a resource.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct JobFigures {
    /// The most that it used.
    pub used: Option<f64>,
    /// What it asked for.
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
    pub(crate) fn of(model: &'a Model, wanted: JobPattern) -> Result<Self, NoStory> {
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
        let figures = |it: Resource| (it, JobFigures { used: it.used(job), requested: it.requested(job) });
        let files = &model.snapshot().job_files;
        let facts = files.of(job);
        let submitted = facts.and_then(|facts| facts.submitted.first().filter(|_| facts.submitted.len() == 1));
        Ok(Self {
            job: JobRecord::of(job, model),
            timeline: moments(job, model),
            seconds: model.times_of(&[job]),
            resources: Resource::ALL.map(figures).into(),
            stderr_end: facts.and_then(|facts| Some(facts.stderr_file()?.read()?.end.lines().collect())),
            running: CurrentRun::of(job, model),
            submit_file: submitted.map(|submitted| files.shorten(&submitted.source.path).to_string_lossy()),
            by_hand: facts.and_then(|facts| by_hand(facts, &files.here)),
            findings: diagnose::findings_of(model, &[job], job.source),
            node: model.place_of(job).and_then(|(workflow, unit)| NodeRecord::of(model, workflow, unit?)),
            namesakes: jobs.len(),
        })
    }
}

/// `None` unless the program, its arguments and its folder are all known.
fn by_hand(facts: &JobFacts, here: &Path) -> Option<String> {
    let (folder, program) = (facts.launch.folder.as_deref()?, facts.program.as_deref()?);
    let program = program.strip_prefix(folder).map_or(program.into(), |name| Path::new(".").join(name));
    let arguments = facts.launch.arguments.as_ref()?.words();
    let mut command = shell::command([program.to_str()?].into_iter().chain(arguments.iter().map(String::as_str)))?;
    if let Some(stdin) = &facts.launch.stdin {
        command = format!("{command} < {}", shell::quote(stdin)?);
    }
    Some(if folder == here { command } else { format!("(cd {} && {command})", shell::quote(folder.to_str()?)?) })
}

/// The job's own events: an id can be used again, or be in two logs.
fn moments<'a>(job: &Job, model: &'a Model) -> Vec<&'a Moment> {
    let is_its = |moment: &&Moment| moment.job == job.id && Some(moment.source) == job.source;
    let all: Vec<&Moment> = model.snapshot().moments.iter().filter(is_its).collect();
    let mut lives = all.chunk_by(|_, next| !next.is(EventCode::SUBMIT));
    let ours = lives.rfind(|life| life[0].time.unix_seconds() <= job.first_seen);
    ours.map_or_else(|| all.clone(), <[_]>::to_vec)
}
