//! What the disks said.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use super::doctor::Facts;
use crate::storage::Place;

#[derive(Debug, Default)]
pub(crate) struct DiskFacts {
    /// The paths that findings name, the inputs that could not be read, and `folders`.
    pub places: BTreeMap<PathBuf, Place>,
    /// The folders of logs that should be growing.
    pub folders: BTreeSet<PathBuf>,
    /// What the doctor found of each folder where the schedd may have failed to write a log.
    pub unwritten: BTreeMap<PathBuf, Facts>,
    /// For a missing log, a file beside it with nearly its name.
    pub similar: BTreeMap<PathBuf, PathBuf>,
    /// The missing or empty logs that the schedd was asked about, and that none of its jobs names.
    pub unclaimed: BTreeSet<PathBuf>,
    /// Whether each path that a fix asked about exists. One that did not answer is left out.
    pub existence: BTreeMap<PathBuf, bool>,
    /// Only `folders` have been looked at so far, to see whether the schedd must be asked.
    pub is_first_look: bool,
}
