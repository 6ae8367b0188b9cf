//! What was found in one reading.

use std::path::{Path, PathBuf};

use crate::collect::doctor::sites::site_holds;
use crate::collect::{self, AskQueue, LogReader, Options};
use crate::diagnose::site_holds::SiteHolds;
use crate::diagnose::{self, Finding, Scope, paste};
use crate::job::{Counts, HoldCode, Job};
use crate::model::{Model, Progress};
use crate::source::Error;

/// The jobs of some logs, and what is wrong with them.
#[derive(Debug, Default)]
pub struct Inspection {
    pub(crate) model: Model,
    pub(super) scope: Scope,
}

impl Inspection {
    /// Reads logs, folders of logs, and HTMap's folders. `-` is standard input, and no path means `.`.
    ///
    /// It never fails: what could not be read is in [`errors`](Self::errors).
    pub fn read(paths: &[impl AsRef<Path>], ask: AskQueue) -> Self {
        Self::read_with(&owned(paths), &Options { ask, ..Options::default() }, &|_| {})
    }

    /// `advance` is told the bytes of each batch as it is read.
    pub(crate) fn read_with(paths: &[PathBuf], options: &Options, advance: &(dyn Fn(u64) + Sync)) -> Self {
        Self { model: collect::read(paths, options, advance), scope: options.scope }
    }

    /// Each job once, in the order first seen.
    pub fn jobs(&self) -> impl Iterator<Item = &Job> {
        self.model.jobs()
    }

    /// How many jobs are in each state. One that is still to be made counts as idle.
    pub fn counts(&self) -> Counts {
        self.model.counts()
    }

    /// The inputs that could not be read, or not all of them.
    pub fn errors(&self) -> Vec<Error> {
        self.model.snapshot().errors()
    }

    /// What is wrong with the jobs, the logs and their storage, worst first.
    pub fn findings(&self) -> Vec<Finding> {
        diagnose::findings(&self.model, self.scope)
    }

    /// Whether the work has all ended, and how, or whether holds block all that is left.
    ///
    /// Success needs proof: a log that is missing, empty, cut short or unreadable gives none.
    pub fn progress(&self) -> Progress {
        self.model.progress()
    }
}

pub(super) fn owned(paths: &[impl AsRef<Path>]) -> Vec<PathBuf> {
    paths.iter().map(|path| path.as_ref().into()).collect()
}

/// The findings behind a hold reason, a code such as `13/2`, a finding's id, a Python traceback, or
/// the output of `condor_q`. The root cause is first. Text that fits no rule gives `unknown`.
pub fn explain(text: &str, code: Option<i32>, subcode: Option<i32>) -> Vec<Finding> {
    explain_at(text, code, subcode, site_holds(None, None).unwrap_or_else(|error| SiteHolds::unread(&error)))
}

pub(crate) fn explain_at(text: &str, code: Option<i32>, subcode: Option<i32>, site: SiteHolds) -> Vec<Finding> {
    let mut snapshot = LogReader::new(&Options::default()).empty_snapshot();
    snapshot.disk.site = site;
    paste::explain(text, paste::Codes { code: code.map(HoldCode), subcode }, snapshot)
}
