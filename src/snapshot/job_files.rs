//! What the files beside the logs said of each job.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::event::JobId;
use crate::job::{Job, JobKey};
use crate::stderr::{ErrorLine, Stderr};
use crate::submit::{Launch, Proc, ProcKey, SubmitFile};

#[derive(Debug, Default)]
pub(crate) struct JobFiles {
    /// Only of the jobs that were asked about. `None` where there was no file to read.
    pub jobs: FxHashMap<JobKey, Option<Box<JobFacts>>>,
    /// What stands for such a `None`.
    pub no_facts: JobFacts,
    /// A disk was too slow, so some of those jobs are missing.
    pub is_incomplete: bool,
    /// The folder that `htlog` runs in.
    pub here: PathBuf,
}

impl JobFiles {
    /// The path from the folder that `htlog` runs in, if it is under that.
    pub fn shorten<'p>(&self, path: &'p Path) -> &'p Path {
        path.strip_prefix(&self.here).unwrap_or(path)
    }

    pub fn of(&self, job: &Job) -> Option<&JobFacts> {
        if self.jobs.is_empty() {
            return None;
        }
        Some(self.jobs.get(&job.key())?.as_deref().unwrap_or(&self.no_facts))
    }

    pub fn has_success_exit_code(&self) -> bool {
        self.jobs.values().flatten().any(|facts| facts.success_exit_code.is_some())
    }
}

#[derive(Debug, Default)]
pub(crate) struct JobFacts {
    /// With its paths as they are now. Its `stderr` has been moved to the field below.
    pub launch: Launch,
    /// The file that `launch.command` names.
    pub program: Option<PathBuf>,
    /// The row of the `queue` statement.
    pub item: Option<String>,
    pub success_exit_code: Option<i32>,
    /// The submit files that fit it. If there are several, the rest holds what they agree on.
    pub submitted: Vec<Submitted>,
    pub stderr: StderrFacts,
}

impl JobFacts {
    pub fn stderr_file(&self) -> Option<&StderrFile> {
        if let StderrFacts::File(file) = &self.stderr { Some(file) } else { None }
    }

    pub fn can_be_rerun(&self) -> bool {
        matches!(&self.submitted[..], [one] if one.proc().rerun_obstacle().is_none())
    }

    pub fn error(&self) -> Option<&ErrorLine> {
        self.stderr_file()?.read()?.error.as_ref()
    }
}

#[derive(Debug, Default)]
pub(crate) enum StderrFacts {
    #[default]
    Unknown,
    /// The job has no `error` command.
    NotKept,
    /// A job that ran later has written to the same file.
    Overwritten {
        path: PathBuf,
        by: JobId,
    },
    File(StderrFile),
}

#[derive(Debug)]
pub(crate) struct StderrFile {
    pub path: PathBuf,
    /// Nothing names it: it only has the name of the job's log.
    pub is_guess: bool,
    /// `None` if it was not wanted.
    pub content: Option<Arc<io::Result<Stderr>>>,
}

impl StderrFile {
    pub fn read(&self) -> Option<&Stderr> {
        self.content.as_deref()?.as_ref().ok()
    }

    /// `out/3.err:7`, or only the path if the error's line is not known.
    pub fn cite(&self) -> String {
        match self.read().and_then(Stderr::line_number) {
            Some(line) => format!("{}:{line}", self.path.display()),
            None => self.path.display().to_string(),
        }
    }
}

/// A job of a submit file.
#[derive(Clone, Debug)]
pub(crate) struct Submitted {
    pub source: Arc<SubmitSource>,
    pub key: ProcKey,
}

impl Submitted {
    pub fn proc(&self) -> Proc<'_> {
        self.source.file.proc(self.key)
    }
}

#[derive(Debug)]
pub(crate) struct SubmitSource {
    pub path: PathBuf,
    /// Where `condor_submit` ran, or that folder's copy.
    pub folder: PathBuf,
    /// The latest time at which it, or a file that it reads, was changed.
    pub modified: Option<i64>,
    pub file: SubmitFile,
}
