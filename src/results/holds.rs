//! What `holds` gives.

use serde::Serialize;

use super::groups::{Group, Grouping, groups};
use crate::diagnose::{self, Finding, Scope};
use crate::job::State;
use crate::model::{Model, Outcome};

/// The held jobs, by root cause.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Holds<'a> {
    /// How many jobs there are.
    pub jobs: u64,
    /// How many are held.
    pub held: u64,
    /// The groups that have a held job, most first, if a grouping was asked for.
    pub groups: Vec<Group<'a>>,
    /// A finding for each cause.
    pub findings: Vec<Finding>,
    #[serde(skip)]
    pub(crate) has_input: bool,
}

impl<'a> Holds<'a> {
    pub(crate) fn of(model: &'a Model, grouping: Option<Grouping>) -> Self {
        let counts = model.counts();
        let mut groups = grouping.map(|grouping| groups(model, grouping)).unwrap_or_default();
        groups.retain(|group| group.tally.get(Outcome::Held) > 0);
        groups.sort_by_key(|group| std::cmp::Reverse(group.tally.get(Outcome::Held)));
        Self {
            jobs: counts.total(),
            held: counts.get(State::Held),
            groups,
            findings: diagnose::findings(model, Scope::Holds),
            has_input: counts.total() > 0 || model.snapshot().log_count() > 0,
        }
    }
}
