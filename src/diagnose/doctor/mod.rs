//! Whether the schedd can write a log in a place, and where else to put it.

mod fitness;
mod reach;
mod relocate;
mod site;

pub(super) use fitness::{NO_HARD_LINKS, NO_LOCKS, READ_ONLY};
pub(crate) use fitness::{describe_place, shortages};
pub(super) use reach::AFS_NEEDS_TOKEN;
pub(crate) use relocate::{candidates, relocate, wants_moving};
pub(crate) use site::{ScheddPlace, Site};

use super::{Finding, Rule};
use crate::htmap::Origin;
use crate::schedd::{Policy, Proof, Whereabouts};
use crate::storage::Place;

/// What the schedd, its pool and its site require.
#[derive(Clone, Debug, Default)]
pub(crate) struct Setting {
    pub schedd: Whereabouts,
    /// How that is known.
    pub schedd_evidence: String,
    pub nfs_is_error: bool,
    pub site: Option<Site>,
    pub policy: Policy,
    pub proof: Option<Proof>,
    /// How `HTMAP_DIR` is set, if the place is HTMap's.
    pub htmap: Option<Origin>,
}

pub(super) struct Check {
    pub rule: Rule,
    test: fn(&Rule, &Place, &Setting) -> Option<Finding>,
}

fn checks() -> impl Iterator<Item = &'static Check> {
    reach::CHECKS.iter().chain(fitness::CHECKS).copied()
}

pub(super) fn rules() -> impl Iterator<Item = &'static Rule> {
    checks().map(|check| &check.rule)
}

/// The findings about a place, worst first.
pub(crate) fn judge(place: &Place, setting: &Setting) -> Vec<Finding> {
    let mut findings: Vec<Finding> = checks().filter_map(|check| (check.test)(&check.rule, place, setting)).collect();
    findings.extend(fitness::refusals(place));
    findings.sort_by_key(|finding| finding.severity);
    findings.into_iter().map(|finding| finding.fact("path", place.path.to_string_lossy())).collect()
}

/// `/tmp/run is on /tmp (xfs, a local disk)`.
fn on_mount(place: &Place) -> String {
    let link =
        if place.real == place.path { String::new() } else { format!(" leads to {}, which", place.real.display()) };
    match &place.mount {
        Some(mount) => format!(
            "{}{link} is on {} ({}, {})",
            place.path.display(),
            mount.point.display(),
            mount.kind,
            mount.filesystem.description()
        ),
        None => format!("{}{link} is on no known mount", place.path.display()),
    }
}
