//! One group of a live view, opened.

use super::groups::Group;
use super::jobs::JobRecord;
use super::maps::ComponentRecord;
use crate::diagnose::{self, Finding};
use crate::job::State;
use crate::model::{ComponentState, Model};

const MOST_ROWS: usize = 2000;
const WORST_FIRST: [ComponentState; 9] = {
    use ComponentState::*;
    [Held, Errored, Removed, Suspended, Running, Idle, Unknown, Completed, Unmaterialized]
};

#[derive(Debug)]
pub(crate) struct GroupDetail<'a> {
    pub findings: Vec<Finding>,
    /// Worst first.
    pub jobs: Vec<JobRecord<'a>>,
    /// The same, if the group is a map.
    pub components: Option<Vec<ComponentRecord<'a>>>,
}

impl<'a> GroupDetail<'a> {
    pub fn of(group: &Group<'a>, model: &'a Model) -> Self {
        let mut jobs = group.jobs.clone();
        jobs.sort_by_key(|job| (job.state != State::Held, job.state != State::Failed, job.has_ended(), job.id));
        let map = model.as_map(group.workflow).filter(|_| group.source.is_some());
        Self {
            findings: diagnose::findings_of(model, &group.jobs, group.source),
            jobs: jobs.into_iter().take(MOST_ROWS).map(|job| JobRecord::of(job, model)).collect(),
            components: map.map(|map| ComponentRecord::in_states(map, model, &WORST_FIRST).take(MOST_ROWS).collect()),
        }
    }
}
