//! One job's facts, from the first source that tells: its events, its ad, a submit file, or its log's name.

use std::io::{self, ErrorKind};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::fit::{Match, Origin, Rank, Sought};
use super::memo::Memo;
use super::nodes::NodeDescription;
use super::paths::{relocate, relocate_folder};
use super::result::Script;
use super::submit_files::SubmitFiles;
use super::tries::{Footprint, Try};
use crate::event::JobId;
use crate::job::JobKey;
use crate::manager::Manager;
use crate::os::tidy;
use crate::snapshot::{Doubt, JobFacts, JobResult, StderrFacts, StderrFile, StderrSource, Submitted};
use crate::stderr::{ErrorLine, Stderr, read_stderr};
use crate::submit::{Attributes, Launch, NO_FILE, Proc, RerunOf, Text, is_known};

/// What is to be found out about a job.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Need {
    /// Only its item and its footprint, by which it may replace another job or overwrite that job's files.
    Task,
    Command,
    Stderr,
}

#[derive(Debug)]
pub(super) struct JobQuery {
    pub key: JobKey,
    pub need: Need,
    /// Whether it exited 0, and its result is to be checked.
    pub wants_result: bool,
    /// From its submission to its last event, in Unix seconds. `None` in a copy, whose files have other times.
    pub life: Option<Range<i64>>,
    /// Absolute and tidy.
    pub log: Option<Arc<Path>>,
    pub is_log_a_copy: bool,
    /// What its events and its ad say.
    pub told: Option<Box<Launch>>,
    pub submission: Submission,
    /// When it last wrote its stderr, if it ever ran.
    pub wrote_at: Option<i64>,
    /// Set if other clusters may have tried the same work.
    pub as_a_try: Option<Try>,
}

impl JobQuery {
    /// The id of its first try.
    pub fn first_id(&self) -> JobId {
        if let Submission::Rerun(rerun) = &self.submission { rerun.of.id } else { self.key.id }
    }
}

/// Where to look for the job's submit description.
#[derive(Debug)]
pub(super) enum Submission {
    /// It has none that is of use.
    None,
    /// A manager made it, in this folder, and has its own ways with the stderr.
    Managed {
        manager: &'static Manager,
        folder: PathBuf,
    },
    Nearby(Origin),
    Node(Box<NodeDescription>),
    Rerun(Box<RerunOrigin>),
}

#[derive(Debug)]
pub(super) struct RerunOrigin {
    pub of: RerunOf,
    pub own: Origin,
    pub first: Origin,
}

pub(super) struct Found {
    /// `None` if only the task was wanted.
    pub facts: Option<Box<JobFacts>>,
    /// Its item, in that case.
    pub item: Option<String>,
    pub footprint: Footprint,
    pub result: Option<JobResult>,
}

pub(super) struct Lookup {
    pub here: PathBuf,
    pub submit_files: SubmitFiles,
    /// Thousands of jobs can name one file.
    pub stderrs: Memo<Arc<io::Result<Stderr>>>,
    pub scripts: Memo<Option<Arc<Script>>>,
    /// Whether outputs are looked for, and those that the user expects.
    pub verifies: bool,
    pub expected: Vec<String>,
}

impl Lookup {
    /// Whether a log has no submit file near it, and no stderr of its name.
    pub fn is_alone(&self, log: &Path) -> bool {
        let has_stderr = || {
            let stem = log.file_stem()?.to_str()?;
            Some(!self.submit_files.listing(log.parent()?).stderrs_named(stem).is_empty())
        };
        !self.submit_files.has_any_near(log) && has_stderr() != Some(true)
    }

    pub fn find(&self, request: &JobQuery) -> Found {
        let (matches, first) = self.matches(request);
        let mut described: Vec<JobFacts> = matches.into_iter().map(described_by).collect();
        // A job that has run has a stderr, which tells its own submit file from another with the same log.
        let has_stderr = |facts: &JobFacts| facts.launch.stderr.as_ref().is_some_and(|it| it != NO_FILE && it.exists());
        let is_a_sample = |facts: &JobFacts| facts.submitted[0].doubt == Some(Doubt::ManyFiles);
        let can_choose = described.len() > 1 && request.wrote_at.is_some() && !described.iter().any(is_a_sample);
        if can_choose && described.iter().any(has_stderr) {
            described.retain(has_stderr);
        }
        let mut facts = described.into_iter().reduce(in_common).unwrap_or_default();
        facts.first_file = first.map(Box::new);
        facts.dag = self.dag_of(&facts, request);
        let is_stderr_sure = facts.submitted.iter().all(|it| it.doubt.is_none())
            || request.told.as_ref().is_some_and(|told| told.stderr.is_some())
            || facts
                .launch
                .stderr
                .as_ref()
                .is_some_and(|it| it.to_string_lossy().contains(&request.key.id.cluster.to_string()));
        if let Some(told) = &request.told {
            let told = located(Launch::clone(told), request.log.as_deref());
            let program = told.command.as_ref().map(|command| told.folder.clone().unwrap_or_default().join(command));
            facts.program = program.map(|it| relocate_from(it, request.log.as_deref())).or(facts.program);
            facts.launch = told.or(facts.launch);
        }
        let mut footprint = Footprint::of(&facts, request);
        let named = facts.launch.stderr.take();
        let source = if is_stderr_sure { StderrSource::Named } else { StderrSource::ChangedFile };
        let stderr =
            named.map(|path| (path, source)).or_else(|| Some((self.beside_log(request)?, StderrSource::LogName)));
        footprint.set_stderr(stderr.as_ref());
        if request.need > Need::Task || request.wants_result {
            facts.stderr = stderr.map(|(path, source)| self.stderr(path, source, request)).unwrap_or_default();
        }
        if request.need == Need::Stderr {
            facts.stdout = self.stdout(&facts, request);
        }
        let result = request.wants_result.then(|| self.result(&facts, request));
        if request.need == Need::Task && result.as_ref().is_none_or(JobResult::is_sound) {
            return Found { facts: None, item: facts.item, footprint, result };
        }
        Found { facts: Some(Box::new(facts)), item: None, footprint, result }
    }

    /// The files that may have made the job. For a job of a rerun file, also the file that made its first try.
    fn matches(&self, request: &JobQuery) -> (Vec<Match>, Option<Submitted>) {
        let Some(log) = &request.log else { return (Vec::new(), None) };
        let ad = request.told.as_ref().map(|told| &told.attributes).filter(|ad| ad.tells_the_command());
        let find = |origin, ad: Option<&Attributes>, rerun_of| {
            let has_written = request.wrote_at.is_some();
            self.submit_files.find(&Sought { origin, log, is_copy: request.is_log_a_copy, has_written, ad, rerun_of })
        };
        match &request.submission {
            Submission::None | Submission::Managed { .. } => (Vec::new(), None),
            Submission::Node(node) => {
                let as_match = |submitted| Match { submitted, moved: None, rank: Rank::Fits };
                (node.readings(request.key.id).into_iter().map(as_match).collect(), None)
            }
            Submission::Nearby(origin) => (find(*origin, ad, None), None),
            Submission::Rerun(rerun) => {
                let own = find(rerun.own, ad, Some(rerun.of)).into_iter().filter(|it| it.submitted.doubt.is_none());
                // Of several, the job came from the last that was written before it.
                let own = own.max_by_key(|it| {
                    let written = it.submitted.source.modified.commands;
                    (written <= rerun.own.submitted, written)
                });
                // The rerun's file may be gone, and the first job's says the same.
                let Some(own) = own else { return (find(rerun.first, ad, None), None) };
                let first = <[Match; 1]>::try_from(find(rerun.first, None, None)).ok();
                (vec![own], first.map(|[first]| first.submitted))
            }
        }
    }

    /// Without a submit event or an ad, only a DAG that uses the job's submit file shows that the job was a node.
    fn dag_of(&self, facts: &JobFacts, request: &JobQuery) -> Option<PathBuf> {
        let Submission::Nearby(Origin { submitted: None, .. }) = request.submission else { return None };
        facts.submitted.iter().find_map(|Submitted { source, .. }| {
            self.submit_files.listing(&source.folder).dag_with_node(source.path.file_name()?).map(PathBuf::from)
        })
    }

    /// `NAME.err`, `NAME.3.err` or `NAME.12.3.error` beside `NAME.log`.
    fn beside_log(&self, request: &JobQuery) -> Option<PathBuf> {
        let log = request.log.as_deref()?;
        let id = request.key.id;
        let middles = [format!(".{id}"), format!(".{}", id.proc), String::new()];
        let stderr = self.submit_files.listing(log.parent()?).stderr_named(log.file_stem()?.to_str()?, &middles);
        stderr.filter(|stderr| stderr != log)
    }

    fn stderr(&self, mut path: PathBuf, source: StderrSource, request: &JobQuery) -> StderrFacts {
        if path == Path::new(NO_FILE) {
            return if source == StderrSource::Named { StderrFacts::NotKept } else { StderrFacts::Unknown };
        }
        let is_wanted = request.need == Need::Stderr || request.wants_result;
        let content = is_wanted.then(|| match &request.submission {
            Submission::Managed { manager, folder } => Arc::new(manager.stderr.read_file(&mut path, folder)),
            _ => self.stderrs.get(&path, || Arc::new(read_stderr(&path))),
        });
        let is_absent = || match content.as_deref() {
            Some(content) => content.as_ref().is_err_and(|error| error.kind() == ErrorKind::NotFound),
            None => !path.exists(),
        };
        if source != StderrSource::Named && is_absent() {
            return StderrFacts::Unknown;
        }
        let path = path.strip_prefix(&self.here).map(PathBuf::from).unwrap_or(path);
        StderrFacts::File(StderrFile { path, source, content })
    }

    /// Some programs print their errors on stdout.
    fn stdout(&self, facts: &JobFacts, request: &JobQuery) -> Option<StderrFile> {
        let is_sure = facts.submitted.iter().all(|it| it.doubt.is_none());
        let path = facts.launch.stdout.as_deref().filter(|&path| is_sure && path != Path::new(NO_FILE))?;
        if facts.error().is_some_and(|error| error.is_recognised) {
            return None;
        }
        let content = self.stderrs.get(path, || Arc::new(read_stderr(path)));
        let mut stdout = Result::as_ref(&content).ok().filter(|it| request.may_have_written(it))?.clone();
        // Results and progress go there too, so `validation error: 0.3` must not be called the cause.
        let error = stdout.error.take().filter(|error| error.is_recognised);
        stdout.error = error.map(|error| ErrorLine { is_recognised: stdout.crash.is_some(), ..error });
        let path = path.strip_prefix(&self.here).unwrap_or(path).into();
        Some(StderrFile { path, source: StderrSource::Named, content: Some(Arc::new(Ok(stdout))) })
    }
}

fn described_by(Match { submitted, moved, .. }: Match) -> JobFacts {
    let proc = submitted.proc();
    let folder = &submitted.source.folder;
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
    let stream = |name_of: fn(&Proc<'_>) -> Option<Text>| match name_of(&proc) {
        Some(name) => place(name).filter(|path| is_likely_its_stream(&submitted, name_of, path)),
        None => Some(NO_FILE.into()),
    };
    let launch = Launch { stderr: stream(|it| it.stderr()), stdout: stream(|it| it.stdout()), ..Launch::default() };
    let mut facts = JobFacts { launch, ..JobFacts::default() };
    if !matches!(submitted.doubt, Some(Doubt::OpenLogName | Doubt::Differs { .. })) {
        facts.success_exit_code = proc.success_exit_code();
    }
    if submitted.doubt.is_none() {
        let executable = proc.executable();
        facts.launch.command = executable.clone().and_then(Text::known);
        facts.launch.arguments = proc.arguments();
        facts.launch.folder = proc.initial_dir().map_or_else(|| Some(folder.clone()), place);
        facts.launch.stdin = proc.stdin().and_then(Text::known);
        facts.program = executable.and_then(place);
        facts.item = proc.item();
    }
    facts.submitted.push(submitted);
    facts
}

/// A file that may not have made the job still names its stdout or stderr, if that name can't be another job's.
fn is_likely_its_stream(submitted: &Submitted, name_of: fn(&Proc<'_>) -> Option<Text>, path: &Path) -> bool {
    let Some(doubt) = &submitted.doubt else { return true };
    let name = name_of(&submitted.proc());
    let depends_on = |key| name_of(&submitted.source.file.proc(key).with(&submitted.macros)) != name;
    let key = submitted.key;
    match doubt {
        _ if depends_on(key.without_item()) => depends_on(key.in_cluster(0)) && path.exists(),
        Doubt::Changed | Doubt::NewMatches | Doubt::OtherItems | Doubt::ManyFiles => true,
        Doubt::Count => depends_on(key.without_id()),
        Doubt::OpenLogName => path.exists(),
        Doubt::Differs { .. } => false,
    }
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
        stdout: same(a.launch.stdout, b.launch.stdout),
        attributes: Attributes::default(),
    };
    let success_exit_code = same(a.success_exit_code, b.success_exit_code);
    JobFacts { launch, program: same(a.program, b.program), item: same(a.item, b.item), success_exit_code, ..a }
}

/// With the paths of an event or an ad as they are now.
fn located(mut launch: Launch, log: Option<&Path>) -> Launch {
    launch.stderr = launch.stderr.map(|path| relocate_from(path, log));
    launch.stdout = launch.stdout.map(|path| relocate_from(path, log));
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
