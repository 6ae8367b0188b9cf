//! What the disks said.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use crate::diagnose::Finding;
use crate::diagnose::site_holds::SiteHolds;
use crate::storage::Place;

#[derive(Debug, Default)]
pub(crate) struct DiskFacts {
    pub places: BTreeMap<PathBuf, Place>,
    /// The doctor's findings for each folder whose log is missing or empty.
    pub verdicts: BTreeMap<PathBuf, Vec<Finding>>,
    /// The logs' folders that were looked at.
    pub folders: BTreeSet<PathBuf>,
    /// Whether each path that a fix asked about exists. One that did not answer is left out.
    pub existence: BTreeMap<PathBuf, bool>,
    pub site: SiteHolds,
}
