//! Jobs by owner, state and cause.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::diagnose::{self, Scope, Section};
use crate::job::{JobRef, State};
use crate::model::Model;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Cause<'a> {
    pub owner: Option<&'a str>,
    pub state: State,
    /// The id of the worst finding about the job itself.
    pub finding: Option<&'static str>,
}

/// Each chosen job counts once. Without `by_owner`, no row has an owner.
pub(crate) fn causes(model: &Model, scope: Scope, by_owner: bool) -> BTreeMap<Cause<'_>, u64> {
    let mut findings: FxHashMap<JobRef, &'static str> = FxHashMap::default();
    let diagnoses = diagnose::diagnoses(model, scope);
    for diagnosis in diagnoses.iter().filter(|it| matches!(it.rule.section(), Section::Holds | Section::Jobs)) {
        for &job in &diagnosis.subject.jobs {
            findings.entry(job).or_insert(diagnosis.rule.name());
        }
    }
    let mut causes = BTreeMap::new();
    for job in model.jobs() {
        let owner = by_owner.then(|| model.owner_of(job)).flatten();
        *causes.entry(Cause { owner, state: job.state, finding: findings.get(&job.this).copied() }).or_default() += 1;
    }
    causes
}
