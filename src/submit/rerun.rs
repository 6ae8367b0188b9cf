//! Writes a submit file for some of the jobs of others.
//!
//! The commands are copied as they were written, and each job gets a row of a `queue ... from` list. A file can't set
//! `Process` in every release, so `$(Process)` and its like are renamed to variables of that list.

use std::fmt::{Display, Write};

use rustc_hash::FxHashSet;

use super::built_in::{BuiltIn, built_in};
use super::file::Assignment;
use super::job::{NOTES, OWN_PREFIX, Proc};
use super::macros::{self, Expander, Piece, Reference, Scope};
use super::mark::{self, RerunOf};
use super::queue::UNIT_SEPARATOR;
use super::text::UNKNOWN;
use crate::os;

/// The variables that a rerun adds, less `OWN_PREFIX`. The last two are there only if they are used.
const CLUSTER: &str = "cluster";
const PROCESS: &str = "process";
const STAMP: &str = "stamp";
const STEP: &str = "step";
const ROW: &str = "row";
/// The macro that stands for `SUBMIT_FILE`.
const FILE: &str = "file";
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
    /// Whether a command takes a value from the shell, the clock, the slot or chance, which may differ this time.
    pub has_changing_values: bool,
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
    fn commands(&self) -> Vec<Assignment> {
        let assignments = self.batch().assignments;
        let mut seen = FxHashSet::default();
        let mut commands = Vec::new();
        for Assignment { name, value } in self.file.assignments[..assignments].iter().rev() {
            let is_of_one_job = name.strip_prefix(OWN_PREFIX).is_some_and(|rest| rest.starts_with(char::is_numeric));
            if is_of_one_job || !seen.insert(name.to_ascii_lowercase()) {
                continue;
            }
            let own = self.file.assigned(&of_job(self.key.process, name), assignments);
            let value = own.filter(|_| *value == by_job(name)).unwrap_or(value);
            commands.push(Assignment { name: name.clone(), value: value.into() });
        }
        commands.reverse();
        commands
    }

    fn item_variables(&self) -> &[String] {
        &self.batch().variables[self.own_variables()..]
    }

    /// What `$(Step)` or `$(Row)` was for the first job.
    fn first_value(&self, name: &str) -> String {
        self.get(&format!("{OWN_PREFIX}{name}")).or_else(|| self.get(name)).unwrap_or_default().into()
    }
}

/// The macro that holds one job's value of a command.
fn of_job(process: impl Display, name: &str) -> String {
    format!("{OWN_PREFIX}{process}_{name}")
}

/// The value of a command that differs between jobs.
fn by_job(name: &str) -> String {
    format!("$({})", of_job("$(Process)", name))
}

impl RerunFile {
    /// No job may have an obstacle. There is one `queue` statement, since newer releases refuse a second.
    pub fn new(jobs: &[RerunJob<'_>]) -> Self {
        let mut file = Self::default();
        let Some(first) = jobs.first() else { return file };
        let variables = first.proc.item_variables();
        let shares_variables = jobs.iter().all(|job| job.proc.item_variables() == variables);
        let has_same_commands = |a: &RerunJob<'_>, b: &RerunJob<'_>| {
            let is_same_statement = std::ptr::eq(a.proc.file, b.proc.file) && a.proc.key.batch == b.proc.key.batch;
            shares_variables && is_same_statement && a.proc.own_variables() == 0 && rooted(a) == rooted(b)
        };
        let mut parts = Vec::new();
        for jobs in jobs.chunk_by(has_same_commands) {
            parts.push(Part { commands: file.commands(&jobs[0], !shares_variables), jobs: jobs.len() });
        }
        if parts.len() > 1 {
            for part in &mut parts {
                part.apply_defaults(if shares_variables { variables } else { &[] });
            }
        }
        file.write_commands(&parts);
        file.write_queue(jobs, if shares_variables { variables } else { &[] });
        file
    }

    fn commands(&mut self, job: &RerunJob<'_>, with_item: bool) -> Vec<Assignment> {
        let proc = &job.proc;
        let mut commands = proc.commands();
        let rooted = rooted(job);
        for Assignment { name, value } in &mut commands {
            self.check(proc, value);
            *value = rename(value, proc, 0);
            if let Some(folder) = job.folder.filter(|_| rooted.contains(&name.to_ascii_lowercase().as_str())) {
                *value = format!("{}/{value}", literal(folder));
            }
        }
        let is_named = |commands: &[Assignment], name: &str| commands.iter().any(|it| it.value.contains(name));
        let file_name = format!("{OWN_PREFIX}{FILE}");
        if proc.own_variables() == 0 && is_named(&commands, &file_name) {
            set(&mut commands, &file_name, literal(&proc.file.name));
        }
        if let Some(folder) = job.folder.filter(|_| proc.initial_dir().is_none()) {
            set(&mut commands, "initialdir", literal(folder));
        }
        for name in proc.item_variables().iter().filter(|_| with_item) {
            set(&mut commands, name, proc.get(name).unwrap_or_default().into());
        }
        if !is_named(&commands, RerunOf::MARK) {
            let own = |name| format!("$({OWN_PREFIX}{name})");
            let notes = commands.iter().find(|it| it.name.eq_ignore_ascii_case(NOTES)).map_or("", |it| &it.value);
            let notes = format!("{notes} {}", mark::spell(own(CLUSTER), own(PROCESS), own(STAMP)));
            set(&mut commands, NOTES, notes.trim_start().into());
        }
        commands
    }

    /// Notes what in a value may not be as it was for the first job.
    fn check(&mut self, proc: &Proc<'_>, value: &str) {
        let mut expander = Expander::new(proc);
        expander.expand(value);
        for name in expander.undefined {
            if !self.undefined.iter().any(|known| known.eq_ignore_ascii_case(&name)) {
                let _ = writeln!(self.text, "# If $({name}) is meant to be empty, delete the next three lines.");
                let _ = writeln!(self.text, "if ! defined {name}");
                let _ =
                    writeln!(self.text, "  error : add {name}=VALUE to the condor_submit command, as you did before");
                let _ = writeln!(self.text, "endif");
                self.undefined.push(name);
            }
        }
        let lower = value.to_ascii_lowercase();
        let changing = ["$env(", "$random_", "$(submit_time)", "$(year)", "$(month)", "$(day)", "$$("];
        self.has_changing_values |= changing.iter().any(|text| lower.contains(text));
    }

    fn write_commands(&mut self, parts: &[Part]) {
        let mut seen = FxHashSet::default();
        let names = parts.iter().flat_map(|part| &part.commands).map(|command| &command.name);
        for name in names.filter(|name| seen.insert(name.to_ascii_lowercase())) {
            // An empty value is as good as none.
            let value = |part: &Part| {
                let command = part.commands.iter().find(|command| command.name.eq_ignore_ascii_case(name));
                command.map(|command| command.value.clone()).unwrap_or_default()
            };
            let first = value(&parts[0]);
            if parts.iter().all(|part| value(part) == first) {
                self.write_command(name, &first);
                continue;
            }
            self.write_command(name, &by_job(name));
            let values = parts.iter().flat_map(|part| std::iter::repeat_n(value(part), part.jobs));
            for (process, value) in values.enumerate() {
                self.write_command(&format!("  {}", of_job(process, name)), &value);
            }
        }
    }

    fn write_command(&mut self, name: &str, value: &str) {
        let _ = if value.contains('\n') {
            writeln!(self.text, "{name} @={OWN_PREFIX}end\n{value}\n@{OWN_PREFIX}end")
        } else {
            writeln!(self.text, "{}", format!("{name} = {value}").trim_ascii_end())
        };
    }

    fn write_queue(&mut self, jobs: &[RerunJob<'_>], item_variables: &[String]) {
        let is_used = |name: &&str| self.text.contains(&format!("{OWN_PREFIX}{name}"));
        let optional: Vec<&str> = [STEP, ROW].into_iter().filter(is_used).collect();
        let own = [CLUSTER, PROCESS, STAMP].iter().chain(&optional).map(|name| format!("{OWN_PREFIX}{name}"));
        let variables: Vec<String> = own.chain(item_variables.iter().cloned()).collect();
        let _ = writeln!(self.text, "queue {} from (", variables.join(", "));
        for RerunJob { proc, of, .. } in jobs {
            let item = proc.item().filter(|_| !item_variables.is_empty()).unwrap_or_default();
            let mut fields = vec![of.id.cluster.to_string(), of.id.proc.to_string(), of.stamp.to_string()];
            fields.extend(optional.iter().map(|name| proc.first_value(name)));
            fields.push(item.into());
            let separator = if item.contains(UNIT_SEPARATOR) { UNIT_SEPARATOR } else { ' ' };
            let _ = writeln!(self.text, "  {}", fields.join(&separator.to_string()).trim_ascii_end());
        }
        self.text.push_str(")\n");
    }
}

/// The commands of jobs that follow each other in the new file.
struct Part {
    commands: Vec<Assignment>,
    jobs: usize,
}

impl Part {
    /// Replaces `$(name:default)` where the default holds. If another part sets the name, it is never empty as written.
    fn apply_defaults(&mut self, variables: &[String]) {
        let set = self.commands.iter().filter(|command| !command.value.is_empty()).map(|command| &command.name);
        let set: FxHashSet<String> = set.chain(variables).map(|name| name.to_ascii_lowercase()).collect();
        let is_unset = |name: &str| {
            !set.contains(&name.to_ascii_lowercase()) && !name.starts_with(OWN_PREFIX) && built_in(name).is_none()
        };
        for command in &mut self.commands {
            let mut value = String::new();
            for piece in macros::pieces(&command.value) {
                match piece {
                    Piece::Reference(Reference { function: "", body })
                        if let Some((name, Some(default))) = macros::name_and_default(body)
                            && is_unset(name) =>
                    {
                        value.push_str(default);
                    }
                    piece => piece.write_to(&mut value),
                }
            }
            command.value = value;
        }
    }
}

fn set(commands: &mut Vec<Assignment>, name: &str, value: String) {
    commands.retain(|command| !command.name.eq_ignore_ascii_case(name));
    commands.push(Assignment { name: name.into(), value });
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
        let is_own = proc.variable(name.trim()).or(proc.assigned(name.trim())).is_some();
        let new_name = match built_in(name.trim()).filter(|_| !is_own && !matches!(reference.function, "$" | "ENV")) {
            Some(BuiltIn::JobId) if reference.function.is_empty() => {
                let _ = write!(renamed, "$({OWN_PREFIX}{CLUSTER}).$({OWN_PREFIX}{PROCESS})");
                continue;
            }
            Some(BuiltIn::Cluster) => Some(CLUSTER),
            Some(BuiltIn::Process) => Some(PROCESS),
            Some(BuiltIn::Step) => Some(STEP),
            Some(BuiltIn::Row) => Some(ROW),
            Some(BuiltIn::SubmitFile) => Some(FILE),
            _ => None,
        };
        let name = new_name.map_or(name.into(), |name| format!("{OWN_PREFIX}{name}"));
        let _ = write!(renamed, "${}({name}{rest})", reference.function);
    }
    renamed
}
