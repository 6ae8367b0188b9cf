//! A job of a submit file, and how sure it is that the file made that job.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;

use crate::submit::{Attributes, Comparison, Modified, Proc, ProcKey, RerunOf, SubmitFile};

#[derive(Debug)]
pub(crate) struct SubmitSource {
    pub path: PathBuf,
    /// Where `condor_submit` ran, or that folder's copy.
    pub folder: PathBuf,
    /// The same with no symlink, as ads have it.
    pub real_folder: PathBuf,
    pub modified: Modified,
    pub file: SubmitFile,
    pub uses_the_date: bool,
    reruns: OnceLock<FxHashMap<RerunOf, u64>>,
}

impl SubmitSource {
    pub fn new(path: PathBuf, folder: PathBuf, real_folder: PathBuf, modified: Modified, file: SubmitFile) -> Self {
        let uses_the_date = file.uses_the_date();
        Self { path, folder, real_folder, modified, file, uses_the_date, reruns: OnceLock::new() }
    }

    /// Which of its jobs runs this one again, if `htlog rerun` wrote it.
    pub fn process_of_rerun(&self, of: RerunOf) -> Option<u64> {
        self.reruns.get_or_init(|| self.file.reruns().collect()).get(&of).copied()
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Submitted {
    pub source: Arc<SubmitSource>,
    pub key: ProcKey,
    /// What the file leaves open, and the job's log or ad tells.
    pub macros: Vec<(String, String)>,
    /// With a doubt, the job's command and item are unknown.
    pub doubt: Option<Doubt>,
    pub edits: Edits,
    /// The file or its items changed after the job was submitted, and no ad shows that the job is still the same.
    pub is_unverified: bool,
    /// The job's folder has been moved or copied since its ad was made.
    pub has_moved: bool,
}

/// What has happened to a file's commands since it made a job.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Edits {
    None,
    /// They were changed, and have not been submitted since. That is taken for a fix.
    Fixes,
    /// They were changed, and later jobs were submitted. The changes may be for those.
    ForLaterJobs,
}

/// Why a file that names a job's log may not have made the job.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Doubt {
    /// It changed, and a later cluster has the same log.
    Changed,
    /// Its pattern matches a name that is newer than the job.
    NewMatches,
    /// It changed, and the stdout or stderr that it now gives the job is not there.
    OtherItems,
    /// It makes another number of jobs than the cluster has.
    Count,
    /// It names the log only if a macro or an item is guessed.
    OpenLogName,
    /// Too many files name the log to try each.
    ManyFiles,
    Differs {
        command: String,
        in_the_file: String,
        in_the_ad: String,
    },
}

impl Submitted {
    pub fn new(source: Arc<SubmitSource>, key: ProcKey) -> Self {
        Self {
            source,
            key,
            macros: Vec::new(),
            doubt: None,
            edits: Edits::None,
            is_unverified: false,
            has_moved: false,
        }
    }

    pub fn proc(&self) -> Proc<'_> {
        self.source.file.proc(self.key).with(&self.macros)
    }

    /// The folder that paths in the job's ad are under.
    pub fn folder_in_the_ad(&self) -> Option<&Path> {
        (!self.has_moved).then_some(&self.source.real_folder)
    }

    pub fn compare(&self, ad: &Attributes) -> Vec<Comparison> {
        self.proc().compare(ad, self.folder_in_the_ad())
    }
}
