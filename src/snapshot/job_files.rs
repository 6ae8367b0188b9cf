//! What the files beside the logs said of each job.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::job_result::{Coverage, JobResult};
use super::submitted::Submitted;
use crate::event::JobId;
use crate::job::{Job, JobKey};
use crate::stderr::{ErrorLine, Stderr};
use crate::submit::Launch;

#[derive(Debug, Default)]
pub(crate) struct JobFiles {
    /// Only of the jobs that were asked about.
    pub jobs: FxHashMap<JobKey, Box<JobFacts>>,
    /// The items of other jobs, of which no more was wanted.
    pub items: FxHashMap<JobKey, String>,
    /// The logs that have no file beside them to read.
    pub lone_logs: FxHashSet<u32>,
    /// What stands for the facts of their jobs.
    pub no_facts: JobFacts,
    /// For a job that has ended, a later one that has its task or its files.
    pub later_jobs: FxHashMap<JobKey, LaterJob>,
    /// For some of the jobs that exited 0, or all.
    pub results: FxHashMap<JobKey, Arc<JobResult>>,
    pub coverage: Coverage,
    /// False until the files have been looked for.
    pub was_read: bool,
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

    /// The log beside which the job's files are looked for.
    pub fn log_index(job: &Job) -> Option<u32> {
        job.at.log().or(job.source)
    }

    pub fn of(&self, job: &Job) -> Option<&JobFacts> {
        let found = if self.jobs.is_empty() { None } else { self.jobs.get(&job.key()) };
        let is_alone = || Self::log_index(job).is_some_and(|log| self.lone_logs.contains(&log));
        found.map(Box::as_ref).or_else(|| is_alone().then_some(&self.no_facts))
    }

    pub fn item_of(&self, job: &Job) -> Option<&str> {
        let of_facts = self.of(job).and_then(|facts| facts.item.as_deref());
        of_facts.or_else(|| if self.items.is_empty() { None } else { self.items.get(&job.key()).map(String::as_str) })
    }

    pub fn has_unsound_result(&self) -> bool {
        self.results.values().any(|result| !result.is_sound())
    }

    pub fn has_success_exit_code(&self) -> bool {
        self.jobs.values().any(|facts| facts.success_exit_code.is_some())
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct LaterJob {
    pub key: JobKey,
    pub relation: Relation,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Relation {
    /// It is known to be a new try at the same task.
    SameTask,
    /// It is likely a new try, since it writes the same stdout or stderr, or has the same log of its own.
    Supersedes,
    /// It is another task, and writes the same stdout.
    SharesStdout,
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
    /// For a job of a rerun file, the file that made its first try.
    pub first_file: Option<Box<Submitted>>,
    /// The DAG that it is likely a node of, though its log does not say so.
    pub dag: Option<PathBuf>,
    pub stderr: StderrFacts,
    /// It is read only where the stderr shows no error.
    pub stdout: Option<StderrFile>,
}

impl JobFacts {
    pub fn stderr_file(&self) -> Option<&StderrFile> {
        if let StderrFacts::File(file) = &self.stderr { Some(file) } else { None }
    }

    /// Whether one submit file is known to have made it.
    pub fn can_be_rerun(&self) -> bool {
        matches!(&self.submitted[..], [one] if one.doubt.is_none() && one.source.file.is_understood())
    }

    /// Whether the job's ad could tell more about its command or its stderr.
    pub fn leaves_a_doubt(&self) -> bool {
        let is_sure = matches!(&self.submitted[..], [one] if one.doubt.is_none() && !one.is_unverified);
        let knows_stderr = match &self.stderr {
            StderrFacts::Unknown => false,
            StderrFacts::File(file) => file.source == StderrSource::Named,
            StderrFacts::NotKept | StderrFacts::Overwritten { .. } => true,
        };
        // Only a submit file's job can have a wrong command.
        !knows_stderr || (!self.submitted.is_empty() && (!is_sure || self.launch.arguments.is_none()))
    }

    pub fn error(&self) -> Option<&ErrorLine> {
        self.error_file()?.read()?.error.as_ref()
    }

    /// Its stderr, unless only its stdout has an error.
    pub fn error_file(&self) -> Option<&StderrFile> {
        let has_error = |file: &&StderrFile| file.read().is_some_and(|stdout| stdout.error.is_some());
        self.stdout.as_ref().filter(has_error).or(self.stderr_file())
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
    pub source: StderrSource,
    /// `None` if it was not wanted.
    pub content: Option<Arc<io::Result<Stderr>>>,
}

/// How it is known that a file is a job's stderr.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum StderrSource {
    Named,
    /// A submit file names it, but may have changed since the job was submitted.
    ChangedFile,
    /// It only has the name of the job's log.
    LogName,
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
