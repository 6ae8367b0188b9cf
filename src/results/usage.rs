//! What `usage` gives.

mod kinds;

use std::cmp::Reverse;

use serde::Serialize;

use self::kinds::kinds;
use super::groups::{Grouping, groups};
use crate::diagnose::advice::Usage;
use crate::diagnose::{self, Finding, HostRecord, Scope, host_records};
use crate::job::Job;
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
}

impl GroupUsage {
    pub(crate) fn by_kind(model: &Model) -> Vec<Self> {
        let kinds = kinds(model).into_iter();
        let mut kinds: Vec<Self> = kinds.map(|(name, jobs)| Self { name, usage: Usage::of(&jobs, model) }).collect();
        kinds.sort_by_key(|Self { usage, .. }| (!usage.needs_a_change(), Reverse((usage.seconds.running, usage.jobs))));
        kinds
    }
}

impl<'a> UsageSummary<'a> {
    pub(crate) fn of(model: &'a Model, grouping: Grouping) -> Self {
        let jobs: Vec<&Job> = model.users_jobs().collect();
        let groups = groups(model, grouping).into_iter();
        Self {
            overall: Usage::of(&jobs, model),
            kinds: GroupUsage::by_kind(model),
            groups: groups.map(|group| GroupUsage { usage: Usage::of(&group.jobs, model), name: group.name }).collect(),
            hosts: host_records(jobs.iter().copied()),
            findings: diagnose::findings(model, Scope::Usage),
        }
    }
}
