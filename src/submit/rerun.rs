//! Writes a submit file for some of the jobs of others.
//!
//! The commands are copied as they were written, and each job gets a row of a `queue ... from` list. A file can't set
//! `Process` in every release, so `$(Process)` and its like are renamed to variables of that list.

use std::fmt::Write;

use rustc_hash::FxHashSet;

use super::file::Assignment;
use super::job::{BuiltIn, NOTES, OWN_PREFIX, Proc, built_in};
use super::macros::{self, Expander, Piece, Scope, UNKNOWN};
use super::mark::{self, RerunOf};
use super::queue::UNIT_SEPARATOR;
use crate::os;

/// The variables that a rerun adds, less `OWN_PREFIX`. The last two are there only if they are used.
const CLUSTER: &str = "cluster";
const PROCESS: &str = "process";
const STAMP: &str = "stamp";
const STEP: &str = "step";
const ROW: &str = "row";
/// How deep macros inside macros are renamed.
const MAX_DEPTH: usize = 32;

pub(crate) struct RerunJob<'f> {
    pub proc: Proc<'f>,
    pub of: RerunOf,
    /// Where `condor_submit` ran, if the new file will be submitted from another folder.
    pub folder: Option<&'f str>,
}

#[derive(Debug, Default)]
pub(crate) struct RerunFile {
    pub text: String,
    /// Macros that the commands use and the submit file doesn't define.
    pub undefined: Vec<String>,
    /// Whether a command takes a value from the user's shell, the clock or chance, which may differ this time.
    pub has_changing_values: bool,
    /// The commands that are in force at the end of `text`.
    written: Vec<(String, String)>,
}

impl Proc<'_> {
    /// Why a rerun of this job would be a guess.
    pub fn rerun_obstacle(&self) -> Option<String> {
        let name = &self.file.name;
        if let Some(problem) = &self.file.problem {
            return Some(problem.clone());
        }
        let Some(row) = self.row else {
            return Some(format!("{name} no longer has the items that were submitted"));
        };
        if row.text.ends_with('\\') || row.text.contains(['\n', '\r', '\0']) {
            return Some(format!("an item of {name} can't be written in a list"));
        }
        let sets_id =
            ["Process", "ProcId", "Cluster", "ClusterId"].iter().any(|id| self.get(id) == Some(UNKNOWN.into()));
        sets_id.then(|| format!("{name} sets Process or Cluster itself, which only some releases of HTCondor obey"))
    }

    /// The last value of each command and macro, in the file's order.
    fn commands(&self) -> Vec<&Assignment> {
        let mut seen = FxHashSet::default();
        let newest_first = self.file.assignments[..self.batch().assignments].iter().rev();
        let mut last: Vec<_> = newest_first.filter(|it| seen.insert(it.name.to_ascii_lowercase())).collect();
        last.reverse();
        last
    }
}

impl RerunFile {
    /// No job may have an obstacle. Those that follow each other share a `queue` statement where they can.
    pub fn new(jobs: &[RerunJob<'_>]) -> Self {
        let is_same_statement = |a: &RerunJob<'_>, b: &RerunJob<'_>| {
            std::ptr::eq(a.proc.file, b.proc.file) && a.proc.place == b.proc.place && rooted(a) == rooted(b)
        };
        let mut file = Self::default();
        for jobs in jobs.chunk_by(is_same_statement) {
            file.add(jobs);
        }
        file
    }

    fn add(&mut self, jobs: &[RerunJob<'_>]) {
        let proc = &jobs[0].proc;
        let commands = self.commands(&jobs[0]);
        let mut added = Vec::new();
        if proc.own_variables() == 0 {
            let is_used =
                |name: &&str| commands.iter().any(|(_, value)| value.contains(&format!("{OWN_PREFIX}{name}")));
            added.extend([CLUSTER, PROCESS, STAMP]);
            added.extend([STEP, ROW].into_iter().filter(is_used));
        }
        self.write_commands(commands);
        let own = added.iter().map(|name| format!("{OWN_PREFIX}{name}"));
        let variables: Vec<String> = own.chain(proc.batch().variables.iter().cloned()).collect();
        let _ = writeln!(self.text, "queue {} from (", variables.join(", "));
        for RerunJob { proc, of, .. } in jobs {
            let Some(row) = proc.row else { continue };
            let separator = if row.text.contains(UNIT_SEPARATOR) { UNIT_SEPARATOR } else { ' ' };
            let mut line = String::new();
            for &name in &added {
                let _ = match name {
                    CLUSTER => write!(line, "{}{separator}", of.id.cluster),
                    PROCESS => write!(line, "{}{separator}", of.id.proc),
                    STAMP => write!(line, "{}{separator}", of.stamp),
                    STEP => write!(line, "{}{separator}", proc.step),
                    _ => write!(line, "{}{separator}", row.index),
                };
            }
            let _ = writeln!(self.text, "  {}", (line + &row.text).trim_ascii_end());
        }
        self.text.push_str(")\n");
    }

    fn commands(&mut self, job: &RerunJob<'_>) -> Vec<(String, String)> {
        let proc = &job.proc;
        let mut commands = Vec::new();
        for Assignment { name, value } in proc.commands() {
            self.check(proc, value);
            let renamed = rename(value, proc, 0);
            let value = match job.folder.filter(|_| rooted(job).contains(&name.to_ascii_lowercase().as_str())) {
                Some(folder) => format!("{}/{renamed}", literal(folder)),
                None => renamed,
            };
            commands.push((name.clone(), value));
        }
        if let Some(folder) = job.folder.filter(|_| proc.initial_dir().is_none()) {
            commands.push(("initialdir".into(), literal(folder)));
        }
        let file_name = format!("{OWN_PREFIX}file");
        if proc.own_variables() == 0 {
            if commands.iter().any(|(_, value)| value.contains(&file_name)) {
                commands.insert(0, (file_name, literal(&proc.file.name)));
            }
            let own = |name| format!("$({OWN_PREFIX}{name})");
            let mark = mark::spell(own(CLUSTER), own(PROCESS), own(STAMP));
            match commands.iter_mut().find(|(name, _)| name.eq_ignore_ascii_case(NOTES)) {
                Some((_, notes)) => *notes = format!("{notes} {mark}"),
                None => commands.push((NOTES.into(), mark)),
            }
        }
        commands
    }

    /// Notes what in a value may not be as it was for the first job.
    fn check(&mut self, proc: &Proc<'_>, value: &str) {
        let mut expander = Expander::new(proc);
        expander.expand(value);
        for name in expander.undefined {
            if !self.undefined.iter().any(|known| known.eq_ignore_ascii_case(&name)) {
                let _ = write!(
                    self.text,
                    "# If $({name}) is meant to be empty, delete the next three lines.\n\
                     if ! defined {name}\n  error : add {name}=VALUE to the condor_submit command, as for the first jobs\n\
                     endif\n"
                );
                self.undefined.push(name);
            }
        }
        let lower = value.to_ascii_lowercase();
        let changing = ["$env(", "$random_", "$(submit_time)", "$(year)", "$(month)", "$(day)"];
        self.has_changing_values |= changing.iter().any(|text| lower.contains(text));
    }

    /// Writes what differs from the statement before.
    fn write_commands(&mut self, commands: Vec<(String, String)>) {
        let names: FxHashSet<String> = commands.iter().map(|(name, _)| name.to_ascii_lowercase()).collect();
        let written: FxHashSet<&(String, String)> = self.written.iter().collect();
        for (name, _) in self.written.iter().filter(|(name, _)| !names.contains(&name.to_ascii_lowercase())) {
            let _ = writeln!(self.text, "{name} =");
        }
        for (name, value) in commands.iter().filter(|command| !written.contains(command)) {
            let _ = match value.contains('\n') {
                true => writeln!(self.text, "{name} @={OWN_PREFIX}end\n{value}\n@{OWN_PREFIX}end"),
                false => writeln!(self.text, "{}", format!("{name} = {value}").trim_ascii_end()),
            };
        }
        self.written = commands;
    }
}

/// The commands whose paths start where `condor_submit` ran. All others start in `initialdir`.
fn rooted(job: &RerunJob<'_>) -> Vec<&'static str> {
    if job.folder.is_none() {
        return Vec::new();
    }
    let value = |name| job.proc.command(&[name]).map(|text| text.0);
    let is_relative = |name| value(name).is_some_and(|path| !path.starts_with(['/', '\0']) && !path.contains("://"));
    let stays = value("transfer_executable").is_some_and(|it| it.eq_ignore_ascii_case("false"));
    let names = ["initialdir", "iwd", "initial_dir", "job_iwd", "executable"];
    names.into_iter().filter(|&name| is_relative(name) && !(name == "executable" && stays)).collect()
}

/// Text in which nothing is taken for a macro or a new line.
fn literal(text: &str) -> String {
    text.replace('$', "$(DOLLAR)").replace(os::is_unprintable, "?")
}

/// `value`, with the macros that number a job replaced by the rerun's own variables.
fn rename(value: &str, proc: &Proc<'_>, depth: usize) -> String {
    let mut renamed = String::with_capacity(value.len());
    for piece in macros::pieces(value) {
        let reference = match piece {
            Piece::Plain(plain) => {
                renamed.push_str(plain);
                continue;
            }
            Piece::Reference(reference) => reference,
        };
        let body = if depth < MAX_DEPTH { rename(reference.body, proc, depth + 1) } else { reference.body.into() };
        let (name, rest) = body.split_at(body.find([',', ':']).unwrap_or(body.len()));
        let is_own = proc.file.assigned(name.trim(), proc.batch().assignments).is_some()
            || proc.batch().variables.iter().any(|variable| variable.eq_ignore_ascii_case(name.trim()));
        let new_name = match built_in(name.trim()).filter(|_| !is_own && !matches!(reference.function, "$" | "ENV")) {
            Some(BuiltIn::JobId) if reference.function.is_empty() => {
                let _ = write!(renamed, "$({OWN_PREFIX}{CLUSTER}).$({OWN_PREFIX}{PROCESS})");
                continue;
            }
            Some(BuiltIn::Cluster) => Some(CLUSTER),
            Some(BuiltIn::Process) => Some(PROCESS),
            Some(BuiltIn::Step) => Some(STEP),
            Some(BuiltIn::Row) => Some(ROW),
            Some(BuiltIn::SubmitFile) => Some("file"),
            _ => None,
        };
        let name = new_name.map_or(name.into(), |name| format!("{OWN_PREFIX}{name}"));
        let _ = write!(renamed, "${}({name}{rest})", reference.function);
    }
    renamed
}
