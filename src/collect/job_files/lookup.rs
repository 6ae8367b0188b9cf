//! One job's facts, from the first source that tells: its events, its ad, a submit file, or its log's name.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::memo::Memo;
use super::nodes::NodeDescription;
use super::paths::{relocate, relocate_folder, tidy};
use super::submit_files::{Match, Sought, SubmitFiles};
use crate::event::JobId;
use crate::job::JobKey;
use crate::snapshot::{JobFacts, StderrFacts, StderrFile};
use crate::stderr::{Stderr, read_stderr};
use crate::submit::{Launch, NO_FILE, RerunOf, Text, is_known};

/// What is to be found out about a job.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Need {
    /// Only which file is its stderr, since it may have overwritten another job's.
    StderrPath,
    Command,
    Stderr,
}

#[derive(Debug)]
pub(super) struct Request {
    pub key: JobKey,
    pub need: Need,
    /// Absolute and tidy.
    pub log: Option<Arc<Path>>,
    /// What its events and its ad say.
    pub told: Option<Box<Launch>>,
    pub submission: Submission,
    /// When it last wrote its stderr, if it ever ran.
    pub wrote_at: Option<i64>,
}

/// Where to look for the job's submit description.
#[derive(Debug)]
pub(super) enum Submission {
    /// It has none that is of use.
    None,
    Nearby {
        cluster_size: Option<u64>,
    },
    Node(Box<NodeDescription>),
    /// `cluster_size` is that of the first job's cluster.
    Rerun {
        of: RerunOf,
        cluster_size: Option<u64>,
    },
}

pub(super) struct Lookup {
    pub here: PathBuf,
    pub submit_files: SubmitFiles,
    /// Thousands of jobs can name one file.
    pub stderrs: Memo<Arc<io::Result<Stderr>>>,
    /// By log, whether it has no submit file near it, and no stderr of its name.
    pub lone_logs: Memo<bool>,
}

impl Lookup {
    /// `None` if only its log tells of the job, and that log has nothing beside it.
    pub fn facts(&self, request: &Request) -> Option<Box<JobFacts>> {
        let has_only_a_log = request.told.is_none() && matches!(request.submission, Submission::Nearby { .. });
        if has_only_a_log && request.log.as_ref().is_some_and(|log| self.is_alone(log)) {
            return None;
        }
        let mut described: Vec<JobFacts> = self.matches(request).into_iter().map(described_by).collect();
        // A job that has run has a stderr, which tells its own submit file from another with the same log.
        let has_stderr = |facts: &JobFacts| facts.launch.stderr.as_ref().is_some_and(|it| it != NO_FILE && it.exists());
        if described.len() > 1 && request.wrote_at.is_some() && described.iter().any(has_stderr) {
            described.retain(has_stderr);
        }
        let mut facts = described.into_iter().reduce(in_common).unwrap_or_default();
        if let Some(told) = &request.told {
            let told = located(Launch::clone(told), request.log.as_deref());
            let program = told.command.as_ref().map(|command| told.folder.clone().unwrap_or_default().join(command));
            facts.program = program.map(|it| relocate_from(it, request.log.as_deref())).or(facts.program);
            facts.launch = told.or(facts.launch);
        }
        facts.stderr = self.stderr(facts.launch.stderr.take(), request);
        Some(Box::new(facts))
    }

    fn is_alone(&self, log: &Path) -> bool {
        let lacks_stderr = || matches!(log.with_extension("err").try_exists(), Ok(false));
        self.lone_logs.get(log, || !self.submit_files.has_any_near(log) && lacks_stderr())
    }

    fn matches(&self, request: &Request) -> Vec<Match> {
        let Some(log) = &request.log else { return Vec::new() };
        let find =
            |id: JobId, rerun_of, cluster_size| self.submit_files.find(Sought { id, log, rerun_of, cluster_size });
        match request.submission {
            Submission::None => Vec::new(),
            Submission::Node(ref node) => node.readings(request.key.id).into_iter().map(Match::from).collect(),
            Submission::Nearby { cluster_size } => find(request.key.id, None, cluster_size),
            Submission::Rerun { of, cluster_size } => {
                let own = find(request.key.id, Some(of), None);
                // The rerun's file may be gone, and the first job's says the same.
                if own.len() == 1 { own } else { find(of.id, None, cluster_size) }
            }
        }
    }

    fn stderr(&self, named: Option<PathBuf>, request: &Request) -> StderrFacts {
        let is_guess = named.is_none();
        let of_log = || {
            let log = request.log.as_deref()?;
            Some(log.with_extension("err")).filter(|it| it != log)
        };
        let Some(path) = named.or_else(of_log) else { return StderrFacts::Unknown };
        if path == Path::new(NO_FILE) {
            return StderrFacts::NotKept;
        }
        let content = (request.need == Need::Stderr).then(|| self.stderrs.get(&path, || Arc::new(read_stderr(&path))));
        let is_absent = match content.as_deref() {
            Some(content) => content.as_ref().is_err_and(|error| error.kind() == ErrorKind::NotFound),
            None => is_guess && request.need == Need::Command && !path.exists(),
        };
        if is_guess && is_absent {
            return StderrFacts::Unknown;
        }
        let path = path.strip_prefix(&self.here).map(PathBuf::from).unwrap_or(path);
        StderrFacts::File(StderrFile { path, is_guess, content })
    }
}

fn described_by(Match { submitted, moved, .. }: Match) -> JobFacts {
    let (proc, folder) = (submitted.proc(), &submitted.source.folder);
    let place = |text: Text| {
        let written = text.into_path();
        let path = tidy(&folder.join(&written));
        if written.is_relative() || written == Path::new(NO_FILE) {
            return is_known(&path).then_some(path);
        }
        // What was near the log has moved with it. What was not, such as `/bin/sh`, is where it was.
        let with_log = moved.as_ref().map(|moved| moved.apply(path.clone()));
        let with_log = with_log.filter(|path| path.parent().is_some_and(Path::exists) && is_known(path));
        with_log.or_else(|| is_known(&path).then(|| relocate(path, folder)))
    };
    let executable = proc.executable();
    let launch = Launch {
        command: executable.clone().and_then(Text::known),
        arguments: proc.arguments(),
        folder: proc.initial_dir().map_or_else(|| Some(folder.clone()), place),
        stdin: proc.stdin().and_then(Text::known),
        stderr: proc.stderr().map_or_else(|| Some(NO_FILE.into()), place),
    };
    let (program, item) = (executable.and_then(place), proc.item().map(String::from));
    let success_exit_code = proc.success_exit_code();
    JobFacts { launch, program, item, success_exit_code, submitted: vec![submitted], ..JobFacts::default() }
}

fn in_common(mut a: JobFacts, mut b: JobFacts) -> JobFacts {
    fn same<T: PartialEq>(a: Option<T>, b: Option<T>) -> Option<T> {
        if a == b { a } else { None }
    }
    a.submitted.append(&mut b.submitted);
    let launch = Launch {
        command: same(a.launch.command, b.launch.command),
        arguments: same(a.launch.arguments, b.launch.arguments),
        folder: same(a.launch.folder, b.launch.folder),
        stdin: same(a.launch.stdin, b.launch.stdin),
        stderr: same(a.launch.stderr, b.launch.stderr),
    };
    let success_exit_code = same(a.success_exit_code, b.success_exit_code);
    JobFacts { launch, program: same(a.program, b.program), item: same(a.item, b.item), success_exit_code, ..a }
}

/// With the paths of an event or an ad as they are now.
fn located(mut launch: Launch, log: Option<&Path>) -> Launch {
    launch.stderr = launch.stderr.map(|path| relocate_from(path, log));
    if let Some(log_folder) = log.and_then(Path::parent) {
        launch.folder = launch.folder.map(|folder| relocate_folder(&folder, log_folder).unwrap_or(folder));
    }
    launch
}

fn relocate_from(path: PathBuf, log: Option<&Path>) -> PathBuf {
    match log.and_then(Path::parent) {
        Some(folder) => relocate(tidy(&folder.join(path)), folder),
        None => path,
    }
}
