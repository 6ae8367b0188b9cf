//! What `usage` gives.

use serde::Serialize;

use super::groups::{Grouping, groups};
use crate::diagnose::advice::Usage;
use crate::diagnose::{self, Finding, HostRecord, Scope, bad_hosts, host_records};
use crate::job::Job;
use crate::model::Model;

#[derive(Debug, Serialize)]
pub(crate) struct UsageSummary<'a> {
    pub overall: Usage,
    pub groups: Vec<GroupUsage>,
    pub hosts: Vec<HostRecord<'a>>,
    pub findings: Vec<Finding>,
}

#[derive(Debug, Serialize)]
pub(crate) struct GroupUsage {
    pub name: String,
    #[serde(flatten)]
    pub usage: Usage,
}

impl<'a> UsageSummary<'a> {
    pub fn of(model: &'a Model, grouping: Grouping) -> Self {
        let jobs: Vec<&Job> = model.users_jobs().collect();
        let groups = groups(model, grouping).into_iter();
        Self {
            overall: Usage::of(&jobs, model),
            groups: groups.map(|group| GroupUsage { usage: Usage::of(&group.jobs, model), name: group.name }).collect(),
            hosts: host_records(&jobs),
            findings: [bad_hosts(&jobs), diagnose::findings(model, Scope::States)].concat(),
        }
    }
}
