//! The options of every command that reads logs.

mod progress;

use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::Exit;
use super::output::complain;
use super::values::{self, IdOrName, Since};
use crate::collect::{AskQueue, Options, Resolved, refusals};
use crate::diagnose::Scope;
use crate::inspect::{Inspection, ReadOptions, Watcher};
use crate::job::{JobPattern, Selection};
use crate::model::Model;
use crate::schedd::Users;
use crate::snapshot::{Elsewhere, Snapshot};
use crate::source::is_named_like_a_log;
use progress::with_progress;

/// How many unreadable inputs are named. The rest are counted.
const MOST_ERRORS: usize = 20;

#[derive(clap::Args)]
pub(super) struct Choice {
    /// Only this cluster, job or range, such as 12, 12.0 or 12.0-3, or a name as for --item. May be given more than once
    #[arg(long = "job", short, value_name = "ID", value_delimiter = ',', visible_alias = "cluster")]
    #[arg(value_parser = values::id_or_name)]
    jobs: Vec<IdOrName>,
    /// Only these tasks: items of the queue statement, DAG nodes, batch names or map tags. May be given more than once
    #[arg(long = "item", value_name = "NAME", value_delimiter = ',')]
    items: Vec<String>,
    /// Only the latest submission of each log, with its reruns
    #[arg(long)]
    last: bool,
    /// Only what was active since then, or still is: 2h, today, 2025-03-04 or "2025-03-04 10:00"
    #[arg(long, value_name = "TIME", value_parser = values::since)]
    since: Option<Since>,
    /// Only what had begun by then
    #[arg(long, value_name = "TIME", value_parser = values::moment)]
    until: Option<i64>,
    /// Always ask the schedd. By default it is asked only where the log can't be trusted
    #[arg(long, conflicts_with = "no_queue")]
    queue: bool,
    /// Never ask the schedd
    #[arg(long)]
    no_queue: bool,
    /// Only your jobs. With no PATH, those in the queue, and with --since also those that have ended
    #[arg(long, conflicts_with_all = ["no_queue", "users"])]
    mine: bool,
    /// The same for this user; `all` is everyone. May be given more than once
    #[arg(long = "user", value_name = "NAME", value_delimiter = ',', conflicts_with = "no_queue")]
    users: Vec<String>,
}

#[derive(clap::Args)]
pub(super) struct Logs {
    /// A log, a submit file, a DAG, a folder to search for them, an HTMAP_DIR, or - for standard input [default: .]
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    #[command(flatten)]
    pub choice: Choice,
}

impl Choice {
    pub fn names_users(&self) -> bool {
        !self.users.is_empty()
    }

    /// The length of the time that `--since` looks back, if it was given as one.
    pub fn window(&self) -> Option<i64> {
        self.since?.seconds_ago
    }

    pub fn never_asks(&self) -> bool {
        self.no_queue
    }

    fn users(&self) -> Option<Users> {
        Users::named(&self.users).or(self.mine.then_some(Users::Mine))
    }

    pub fn options(&self, scope: Scope) -> Options {
        let ask = if self.queue {
            AskQueue::Always
        } else if self.no_queue {
            AskQueue::Never
        } else {
            AskQueue::IfNeeded
        };
        let (since, until, is_last) = (self.since.map(|since| since.time), self.until, self.last);
        let mut selection = Selection { since, until, items: self.items.clone(), is_last, ..Selection::default() };
        for job in &self.jobs {
            match job {
                IdOrName::Id(pattern) => selection.jobs.push(*pattern),
                IdOrName::Name(name) => selection.items.push(name.clone()),
            }
        }
        Options { selection, ask, users: self.users(), scope, ..Options::default() }
    }
}

impl Logs {
    /// Reads the logs, and says which could not be read.
    pub fn read(&self, options: Options) -> (ManuallyDrop<Inspection>, Exit) {
        // The process is about to end, which frees a million jobs faster.
        let inspection = ManuallyDrop::new(self.read_names(&options).unwrap_or_else(|| read(&self.paths, options)));
        let exit = report_errors(inspection.model.snapshot());
        let exit = if report_unknown_names(&inspection.model) { Exit::BadInput } else { exit };
        (inspection, exit)
    }

    /// A plain word that is no file may be the name of some work. `None` unless each such word is.
    fn read_names(&self, options: &Options) -> Option<Inspection> {
        let (names, paths): (Vec<PathBuf>, Vec<PathBuf>) = self.paths.iter().cloned().partition(|it| may_be_a_name(it));
        if names.is_empty() {
            return None;
        }
        let mut options = options.clone();
        options.selection.items.extend(names.iter().map(|name| name.to_string_lossy().into_owned()));
        Some(read(&paths, options)).filter(Inspection::has_named_work)
    }
}

fn may_be_a_name(word: &Path) -> bool {
    let is_plain = word.to_str().is_some_and(|word| word != "-" && !word.contains('/'));
    is_plain && !is_named_like_a_log(word) && !word.is_symlink() && !word.exists()
}

/// Says whether there were any.
pub(super) fn report_unknown_names(model: &Model) -> bool {
    for name in model.unknown_names() {
        complain(format!("no task, batch or map is named {name:?} in these logs; `htlog jobs` lists the tasks"));
    }
    !model.unknown_names().is_empty()
}

/// Reads with a progress line, if that takes over a second on a terminal.
pub(super) fn read(paths: &[PathBuf], options: Options) -> Inspection {
    read_by(options, |options| Inspection::read_named(paths, options))
}

pub(super) fn read_by(options: Options, read: impl FnOnce(&ReadOptions) -> Inspection) -> Inspection {
    let options = ReadOptions(options);
    with_progress(&options.0.control, || read(&options))
}

pub(super) fn report_errors(snapshot: &Snapshot) -> Exit {
    if snapshot.stopped_early {
        complain(
            "this folder has too many files, so the search stopped early. To search all of it, give `.` as the path",
        );
    }
    snapshot.remarks.iter().for_each(complain);
    if let Some(Elsewhere { htmap_dir, has_queue }) = &snapshot.elsewhere {
        let maps = htmap_dir.as_ref().map(|dir| format!("your maps in {} (`htlog maps`)", dir.display()));
        let sources: Vec<String> = maps.into_iter().chain(has_queue.then(|| "your jobs in the queue".into())).collect();
        complain(format!("this folder has no log, so these are {}", sources.join(" and ")));
    }
    let errors = snapshot.errors();
    for error in errors.iter().take(MOST_ERRORS) {
        complain(error);
    }
    if errors.len() > MOST_ERRORS {
        complain(format!("and {} more inputs could not be read", errors.len() - MOST_ERRORS));
    }
    // Where the queue was the only input, a queue that can't be read is bad input too.
    let has_no_input = snapshot.logs.is_empty() && !snapshot.queue.failures.is_empty();
    if errors.is_empty() && !has_no_input { Exit::Done } else { Exit::BadInput }
}

/// The paths that are worth following. One that is absent may yet come, and one that is no log won't.
pub(super) fn followable(paths: &[PathBuf]) -> (Option<Vec<PathBuf>>, Exit) {
    let Resolved { paths: mut kept, errors: mut refused, remarks, .. } = Resolved::of(paths, true);
    remarks.iter().for_each(complain);
    refused.extend(refusals(&kept));
    for error in &refused {
        complain(error);
    }
    kept.retain(|path| refused.iter().all(|error| error.path() != path));
    let exit = if refused.is_empty() { Exit::Done } else { Exit::BadInput };
    (Some(kept).filter(|kept| !kept.is_empty() || paths.is_empty()), exit)
}

/// A watcher that has read all that is there now.
pub(super) fn watcher(paths: &[PathBuf], options: Options) -> Watcher {
    let control = options.control.clone();
    let mut watcher = Watcher::with(paths, options);
    with_progress(&control, || watcher.poll(Duration::ZERO));
    watcher
}

/// Says at once what is not there yet.
pub(super) fn announce_absences(snapshot: &Snapshot) {
    for log in snapshot.logs.iter().filter(|log| log.is_missing()).take(MOST_ERRORS) {
        let name = log.name();
        let is_an_id = name.parse::<JobPattern>().is_ok();
        let hint = if is_an_id { format!(". If you mean a job, use `--job {name}`") } else { String::new() };
        complain(format!("{name}: not there yet; waiting for it{hint}"));
    }
    if snapshot.logs.iter().all(|log| log.ending.is_none())
        && snapshot.dags.files.iter().all(|dag| dag.run.is_none())
        && !snapshot.queue.is_question_open
    {
        complain("no log is there yet; waiting for one. If jobs were submitted, `htlog status` looks for the cause");
    }
}
