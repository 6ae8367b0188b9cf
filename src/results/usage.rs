//! What `usage` gives.

mod kinds;

use std::cmp::Reverse;

use serde::Serialize;

use self::kinds::kinds;
use super::groups::{Grouping, groups};
use crate::diagnose::advice::Usage;
use crate::diagnose::{self, Finding, HostRecord, Scope, host_records};
use crate::job::Job;
use crate::job::usage::Resource;
use crate::model::Model;

/// What the jobs used, and what to request next time.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct UsageSummary<'a> {
    /// Of all the jobs together.
    pub overall: Usage,
    /// By map, type of DAG node, or executable. Those whose requests should change come first, and then the largest.
    pub kinds: Vec<GroupUsage>,
    /// By the grouping that was asked for.
    pub groups: Vec<GroupUsage>,
    /// The hosts, those with the most failures first.
    pub hosts: Vec<HostRecord<'a>>,
    /// Bad hosts, and what casts doubt on the figures.
    pub findings: Vec<Finding>,
}

/// What one set of jobs used.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct GroupUsage {
    /// The kind's name, or the group's.
    pub name: String,
    /// Its figures.
    #[serde(flatten)]
    pub usage: Usage,
    /// The memory that its jobs held and did not use.
    pub unused_gb_hours: Option<f64>,
    /// The same for CPUs.
    pub unused_core_hours: Option<f64>,
}

impl GroupUsage {
    fn of(name: String, jobs: &[&Job], model: &Model) -> Self {
        let usage = Usage::of(jobs, model);
        let unused = |resource| usage.resources.iter().find(|it| it.resource == resource)?.unused_hours;
        Self { name, unused_gb_hours: unused(Resource::Memory), unused_core_hours: unused(Resource::Cpus), usage }
    }

    pub(crate) fn by_kind(model: &Model) -> Vec<Self> {
        let kinds = kinds(model).into_iter();
        let mut kinds: Vec<Self> = kinds.map(|(name, jobs)| Self::of(name, &jobs, model)).collect();
        kinds.sort_by_key(|Self { usage, .. }| (!usage.needs_a_change(), Reverse((usage.seconds.running, usage.jobs))));
        kinds
    }
}

impl<'a> UsageSummary<'a> {
    pub(crate) fn of(model: &'a Model, grouping: Grouping) -> Self {
        let jobs: Vec<&Job> = model.users_jobs().collect();
        let mut groups: Vec<GroupUsage> =
            groups(model, grouping).into_iter().map(|group| GroupUsage::of(group.name, &group.jobs, model)).collect();
        if grouping == Grouping::Owner {
            // One request would not suit a person's unrelated jobs.
            groups.iter_mut().for_each(|group| group.usage.advice.clear());
            let waste = |group: &GroupUsage| {
                [group.unused_gb_hours, group.unused_core_hours].map(|it| (it.unwrap_or(0.0) * 100.0) as u64)
            };
            groups.sort_by_key(|group| Reverse(waste(group)));
        }
        Self {
            overall: Usage::of(&jobs, model),
            kinds: GroupUsage::by_kind(model),
            groups,
            hosts: host_records(jobs.iter().copied()),
            findings: diagnose::findings(model, Scope::Usage),
        }
    }
}
