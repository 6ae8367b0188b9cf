//! What a live view shows when a key opens it.

use super::groups::Group;
use super::jobs::JobRecord;
use super::maps::ComponentRecord;
use super::rows::Row;
use crate::diagnose::{self, Finding};
use crate::job::{Job, State};
use crate::model::{ComponentState, Dag, Model};

/// Nobody scrolls further.
const MOST_ROWS: usize = 2000;
const WORST_FIRST: [ComponentState; 9] = {
    use ComponentState::*;
    [Held, Errored, Removed, Suspended, Running, Idle, Unknown, Completed, Unmaterialized]
};

#[derive(Debug)]
pub(crate) struct RowDetail<'a> {
    pub findings: Vec<Finding>,
    /// Worst first.
    pub jobs: Vec<JobRecord<'a>>,
    /// The same, if the row is a map.
    pub components: Option<Vec<ComponentRecord<'a>>>,
}

impl<'a> RowDetail<'a> {
    pub fn of(row: &Row, groups: &[Group<'a>], model: &'a Model) -> Self {
        let mut jobs: Vec<&Job> = row.jobs(groups).collect();
        let members = row.members.iter().map(|&index| &groups[index]);
        let managers = members.filter(|group| group.is_whole_workflow).filter_map(|group| group.workflow.manager());
        jobs.extend(managers.map(|job| model.job(job)));
        let only = if let [index] = row.members[..] { Some(&groups[index]) } else { None };
        let source = only.and_then(|group| group.source);
        let dag =
            only.filter(|group| group.is_whole_workflow).and_then(|group| Dag::of(model, group.workflow)?.index());
        let findings = match dag {
            Some(dag) => diagnose::findings_of_dag(model, dag),
            None => diagnose::findings_of(model, &jobs, source),
        };
        jobs.sort_by_key(|job| (job.state != State::Held, job.state != State::Failed, job.has_ended(), job.id));
        let map = only.and_then(|group| model.as_map(group.workflow)).filter(|_| source.is_some());
        Self {
            findings,
            jobs: jobs.into_iter().take(MOST_ROWS).map(|job| JobRecord::of(job, model)).collect(),
            components: map.map(|map| ComponentRecord::in_states(map, model, &WORST_FIRST).take(MOST_ROWS).collect()),
        }
    }
}

/// The jobs that failed and still count.
#[derive(Debug)]
pub(crate) struct FailedJobs<'a> {
    /// The latest first.
    pub latest: Vec<JobRecord<'a>>,
    pub total: usize,
}

impl<'a> FailedJobs<'a> {
    pub fn of(model: &'a Model) -> Self {
        let mut jobs: Vec<&Job> = model.current_jobs().filter(|job| job.state == State::Failed).collect();
        jobs.retain(|job| !model.is_manager(job));
        jobs.sort_by_key(|job| (std::cmp::Reverse(job.last_seen), job.id));
        Self { total: jobs.len(), latest: jobs.iter().take(MOST_ROWS).map(|job| JobRecord::of(job, model)).collect() }
    }
}
