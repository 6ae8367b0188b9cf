//! Units in rows: one for each workflow, batch, cluster, log, owner or host.

use rustc_hash::FxHashMap;
use serde::ser::{Serialize, SerializeStruct, Serializer};

use crate::job::Job;
use crate::model::{Kind, Model, Tally, Workflow};

/// What makes a group.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Grouping {
    /// A map, DAG or batch where a job has one, and else its cluster.
    #[default]
    Batch,
    /// A cluster.
    Cluster,
    /// A log.
    Log,
    /// The user who submitted the jobs.
    Owner,
    /// The host of each job's last attempt.
    Host,
}

impl Grouping {
    pub(crate) const ALL: [Self; 5] = [Self::Batch, Self::Cluster, Self::Log, Self::Owner, Self::Host];

    pub(crate) fn name(self) -> &'static str {
        ["batch", "cluster", "log", "owner", "host"][self as usize]
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Key<'a> {
    /// By its place among those chosen.
    Workflow(usize),
    Batch(&'a str),
    /// A manager's group of tasks in that workflow, with the manager's word for such a group.
    Tasks(usize, &'a str, &'a str),
    Cluster(Option<&'a str>, i32),
    Log(Option<u32>),
    Owner(Option<&'a str>),
    Host(Option<&'a str>),
}

/// Units of work that belong together.
#[derive(Debug)]
#[non_exhaustive]
pub struct Group<'a> {
    /// Such as `cluster 12`, a batch's name, a DAG's file or a map's tag.
    pub name: String,
    /// The jobs of every try.
    pub jobs: Vec<&'a Job>,
    /// Its units by outcome.
    pub tally: Tally,
    /// Whether no more units can come than are counted.
    pub is_total_known: bool,
    /// The workflow of its first unit, and whether the group is just that workflow.
    pub(crate) workflow: &'a Workflow,
    pub(crate) is_whole_workflow: bool,
    /// Its log, if it has one of its own.
    pub(crate) source: Option<u32>,
}

struct Groups<'a> {
    model: &'a Model,
    grouping: Grouping,
    groups: Vec<Group<'a>>,
    places: FxHashMap<Key<'a>, usize>,
}

pub(crate) fn groups(model: &Model, grouping: Grouping) -> Vec<Group<'_>> {
    let mut groups = Groups { model, grouping, groups: Vec::new(), places: FxHashMap::default() };
    for (index, workflow) in model.workflows().enumerate() {
        let mut last_job = None;
        for unit in workflow.selected_units() {
            let job = workflow.latest_jobs_of(unit).first().map(|&job| model.job(job));
            let group = groups.of(index, workflow, job);
            group.jobs.extend(workflow.jobs_of(unit).iter().map(|&job| model.job(job)));
            group.tally.add(unit.outcome, 1);
            last_job = job.or(last_job);
        }
        let (outcome, jobless) = workflow.selected_jobless();
        if jobless > 0 || workflow.selected_units().next().is_none() {
            // Jobs that are still to be made go with the last that was, but have run on no host.
            let sibling = last_job.filter(|_| grouping != Grouping::Host);
            groups.of(index, workflow, sibling).tally.add(outcome, jobless);
        }
        for (outcome, nodes) in workflow.unnamed.present().filter(|_| workflow.is_whole) {
            groups.of(index, workflow, None).tally.add(outcome, nodes);
        }
    }
    groups.groups
}

impl<'a> Groups<'a> {
    fn key(&self, index: usize, workflow: &'a Workflow, job: Option<&'a Job>) -> Key<'a> {
        let is_a_cluster = matches!(workflow.kind, Kind::Cluster { .. });
        match (self.grouping, job) {
            (Grouping::Owner, _) => Key::Owner(job.and_then(|job| self.model.owner_of(job))),
            (Grouping::Host, _) => Key::Host(job.and_then(Job::host)),
            (Grouping::Log, Some(job)) if !matches!(workflow.kind, Kind::Map { .. }) => Key::Log(job.source),
            (Grouping::Cluster, Some(job)) => Key::Cluster(job.schedd.as_deref(), job.id.cluster),
            (Grouping::Batch, Some(Job { batch: Some(batch), .. })) if is_a_cluster => Key::Batch(batch),
            (Grouping::Batch, Some(job))
                if let Some(managed) = self.model.managed(job)
                    && let Some((noun, group)) =
                        managed.manager.advice.group.as_ref().zip(managed.facts.name.group.as_ref()) =>
            {
                Key::Tasks(index, noun, group)
            }
            _ => Key::Workflow(index),
        }
    }

    fn of(&mut self, index: usize, workflow: &'a Workflow, job: Option<&'a Job>) -> &mut Group<'a> {
        let key = self.key(index, workflow, job);
        let place = *self.places.entry(key).or_insert(self.groups.len());
        if place == self.groups.len() {
            let (name, source) = match key {
                Key::Workflow(_) => (self.model.name_of(workflow), workflow.source),
                Key::Batch(batch) => (batch.into(), None),
                Key::Tasks(_, noun, group) => (format!("{noun} {group}"), None),
                Key::Cluster(_, cluster) => (format!("cluster {cluster}"), None),
                Key::Log(Some(log)) => (self.model.snapshot().logs[log as usize].name().into_owned(), Some(log)),
                Key::Log(None) => ("no log".into(), None),
                Key::Owner(owner) => (owner.unwrap_or("unknown owner").into(), None),
                Key::Host(host) => (host.unwrap_or("no host").into(), None),
            };
            let (jobs, tally) = (Vec::new(), Tally::default());
            let is_whole_workflow = matches!(key, Key::Workflow(_));
            self.groups.push(Group { name, jobs, tally, is_total_known: true, workflow, is_whole_workflow, source });
        }
        self.groups[place].is_total_known &= workflow.is_total_known;
        &mut self.groups[place]
    }
}

impl Serialize for Group<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (mut fields, counts) = (serializer.serialize_struct("Group", 4)?, self.tally.as_job_counts());
        fields.serialize_field("name", &self.name)?;
        fields.serialize_field("jobs", &counts.total())?;
        fields.serialize_field("states", &counts)?;
        fields.serialize_field("outcomes", &self.tally)?;
        fields.end()
    }
}
