//! The commands that run one job again.

use std::borrow::Cow;
use std::path::Path;

use super::rename::{CLUSTER, FILE, PROCESS, ROW, STAMP, STEP, rename, rename_macro};
use super::seal::checksum;
use crate::submit::ad::{self, Comparison};
use crate::submit::built_in::{BuiltIn, built_in};
use crate::submit::commands::{self, ENVIRONMENT, EXECUTABLE, INITIAL_DIR, names_of};
use crate::submit::file::Assignment;
use crate::submit::job::Proc;
use crate::submit::macros::{self, Piece, Reference, Scope, Uses, literal};
use crate::submit::mark::{self, OWN_PREFIX, RerunOf};
use crate::submit::text::{UNKNOWN, lossy, text_of};

/// Environment variables that are the same each time a user submits.
const STABLE_VARIABLES: [&str; 3] = ["HOME", "USER", "LOGNAME"];

/// Why a rerun would not be the same job.
#[derive(Debug, PartialEq, thiserror::Error)]
pub(crate) enum Obstacle {
    #[error("{0}")]
    Unreadable(String),
    #[error("{0} sets Process or Cluster itself, which only some releases of HTCondor obey")]
    SetsItsId(String),
    #[error("they took `{0}` from the first job of their cluster; give the value with `--set {0}=VALUE`")]
    Inherited(String),
    #[error("their value of $({0}) is not known; give it with `--set {0}=VALUE`")]
    UnknownMacro(String),
    #[error("`{command}` uses ${function}, and its first value is not known; give it with `--set {command}=VALUE`")]
    ChangingValue { command: String, function: String },
    #[error("`{0}` depends on the job's id in a way that a new job can't keep")]
    NeedsItsId(String),
    #[error("the value of `{0}` can't be written in a submit file")]
    Unwritable(String),
}

pub(crate) struct Recipe<'f> {
    proc: Proc<'f>,
    pub(super) of: RerunOf,
    pub(super) lines: Vec<Assignment>,
    /// The item's variables whose values are known.
    pub(super) fields: Vec<Assignment>,
    /// The checksums of the lines as the first submit file has them.
    pub(super) copied: Vec<u32>,
    /// The names of lines that are only used by other lines, and that HTCondor gives no meaning.
    macros: Vec<String>,
    /// The commands whose values were replaced.
    replaced: Vec<String>,
}

impl<'f> Recipe<'f> {
    /// `folder` is where `condor_submit` ran, if the new file will be submitted from another folder.
    pub fn new(proc: Proc<'f>, of: RerunOf, folder: Option<&Path>) -> Self {
        let lines = lines_of(&proc, folder);
        let copied = if proc.own_variables() == 0 { checksums(&lines, &proc) } else { Vec::new() };
        let known = |name: &String| Some((name.clone(), proc.variable(name).filter(|value| *value != UNKNOWN)?));
        let fields = proc.item_variables().iter().filter(|name| find(&lines, name).is_none()).filter_map(known);
        let fields =
            fields.map(|(name, value)| Assignment { place: None, name, value: rename(value, &proc) }).collect();
        let mut recipe = Self { proc, of, lines, fields, copied, macros: Vec::new(), replaced: Vec::new() };
        recipe.add_given_macros();
        recipe.find_macros();
        recipe
    }

    /// Writes down the values that came from outside the file, such as the date.
    fn add_given_macros(&mut self) {
        let file_name = (FILE.to_owned(), literal(&self.proc.file.name));
        for (name, value) in self.proc.macros.iter().chain([&file_name]) {
            let is_used = self.assignments().any(|line| self.expand(&line.name).1.has(name));
            if is_used && !self.assignments().any(|line| line.name.eq_ignore_ascii_case(name)) {
                self.lines.insert(0, Assignment { place: None, name: name.into(), value: value.clone() });
            }
        }
    }

    fn find_macros(&mut self) {
        let mut macros = std::mem::take(&mut self.macros);
        for line in self.assignments() {
            macros.extend(Uses::of(self, &line.value).1.names.iter().map(|name| name.to_ascii_lowercase()));
        }
        macros.retain(|name| !commands::is_known_command(name));
        macros.sort_unstable();
        macros.dedup();
        self.macros = macros;
    }

    pub(super) fn assignments(&self) -> impl Iterator<Item = &Assignment> {
        self.fields.iter().chain(&self.lines)
    }

    pub(super) fn is_command(&self, name: &str) -> bool {
        self.macros.binary_search(&name.to_ascii_lowercase()).is_err()
    }

    pub(super) fn expand(&self, name: &str) -> (String, Uses) {
        let (value, uses) = Uses::of(self, &self.get(name).unwrap_or_default());
        (value.trim_ascii().into(), uses)
    }

    /// For a job of a rerun file: takes over what has changed in the first submit file since that was written.
    ///
    /// Where both files were changed, `is_first_newer` decides. It gives the names of the lines that it changed.
    pub fn follow(&mut self, first: &Proc<'_>, folder: Option<&Path>, is_first_newer: bool) -> Vec<String> {
        let latest = lines_of(first, folder);
        let file = self.proc.file;
        let was_copied = |line| file.seal.as_ref().is_some_and(|seal| seal.copied.contains(&checksum_of(line, first)));
        let mut changed = Vec::new();
        let old = self.lines.clone();
        for line in old.iter().filter(|line| was_copied(line) && find(&latest, &line.name).is_none()) {
            self.lines.retain(|kept| kept.name != line.name);
            changed.push(line.name.clone());
        }
        for line in latest.iter().filter(|line| !was_copied(line)) {
            let own = find(&old, &line.name);
            let is_same = own.is_some_and(|own| own.value == line.value);
            if !is_same && (is_first_newer || own.is_none_or(was_copied)) {
                self.replace(&line.name, line.value.clone());
                changed.push(line.name.clone());
            }
        }
        self.copied = checksums(&latest, first);
        self.find_macros();
        changed
    }

    /// Takes nothing from the first submit file, but remembers which lines once came from it.
    pub fn stay_apart_from(&mut self, first: &Proc<'_>) {
        let Some(seal) = &self.proc.file.seal else { return };
        self.copied = checksums(&self.lines, first);
        self.copied.retain(|sum| seal.copied.contains(sum));
    }

    pub fn replaced(&self) -> &[String] {
        &self.replaced
    }

    /// Whether `name` is this command, or a macro that it uses.
    pub fn depends_on(&self, command: &str, name: &str) -> bool {
        names_of(command).iter().any(|it| it.eq_ignore_ascii_case(name) || self.expand(it).1.has(name))
    }

    /// Whether a command has been given another value than its file's.
    pub fn is_replaced(&self, command: &str) -> bool {
        names_of(command).iter().any(|name| self.replaced.iter().any(|it| it.eq_ignore_ascii_case(name)))
    }

    /// Gives a command the value that the job's ad has.
    pub fn keep(&mut self, comparison: &Comparison) {
        self.replace(&comparison.command, comparison.ad_value.clone());
    }

    /// As a last line of the submit file would, so that `$(name)` in the value is the old value.
    pub fn set(&mut self, name: &str, value: &str) {
        let name = name.strip_prefix('+').map_or(name.into(), |attribute| format!("MY.{attribute}"));
        let new = substitute(&rename(value, &self.proc), &name, &self.get(&name).unwrap_or_default());
        self.replace(&name, new);
        if self.is_command(&name) && value.contains('$') {
            self.find_macros();
        }
    }

    fn replace(&mut self, name: &str, value: String) {
        // Another line may use an alias as a macro, so each keeps its name.
        let names = names_of(name);
        let mut is_set = false;
        for line in self.fields.iter_mut().chain(&mut self.lines) {
            if names.iter().any(|name| name.eq_ignore_ascii_case(&line.name)) {
                line.value.clone_from(&value);
                is_set = true;
            }
        }
        if !is_set {
            self.lines.push(Assignment { place: None, name: name.into(), value });
        }
        self.replaced.push(name.into());
    }

    /// A request in units of `unit` bytes.
    pub fn request(&self, command: &str, unit: u64) -> RequestValue {
        let mut values = names_of(command).into_iter().map(|name| self.expand(name).0);
        match values.find(|value| !value.is_empty()) {
            Some(value) => ad::size(&value, unit).map_or(RequestValue::Expression, RequestValue::Fixed),
            None => RequestValue::Unset,
        }
    }

    /// The macros whose defaults its commands take, though the command line may have set them.
    pub fn defaulted_macros(&self) -> Vec<String> {
        self.commands().flat_map(|line| self.expand(&line.name).1.defaulted).collect()
    }

    /// Whether a command takes values from the shell in which `condor_submit` runs.
    pub fn reads_the_environment(&self) -> bool {
        let has_getenv = !matches!(self.expand("getenv").0.to_ascii_lowercase().as_str(), "" | "false");
        has_getenv || self.commands().any(|line| self.expand(&line.name).1.calls.iter().any(is_unstable_variable))
    }

    fn commands(&self) -> impl Iterator<Item = &Assignment> {
        self.assignments().filter(|line| self.is_command(&line.name))
    }

    pub fn check(&self) -> Result<(), Obstacle> {
        let file = self.proc.file;
        if let Some(problem) = file.first_doubt() {
            return Err(Obstacle::Unreadable(lossy(problem.to_string())));
        }
        let is_an_id = |name| matches!(built_in(name), Some(BuiltIn::Cluster | BuiltIn::Process));
        if self.lines.iter().any(|line| is_an_id(&line.name)) {
            return Err(Obstacle::SetsItsId(file.name.clone()));
        }
        let is_unwritable = |line: &&Assignment| {
            line.value.contains(['\r', '\0']) || line.value.split('\n').any(|part| part.ends_with('\\'))
        };
        if let Some(line) = self.assignments().find(is_unwritable) {
            return Err(Obstacle::Unwritable(line.name.clone()));
        }
        self.commands().try_for_each(|line| self.check_command(&line.name))?;
        self.check_inheritance()
    }

    fn check_command(&self, command: &str) -> Result<(), Obstacle> {
        let (value, uses) = self.expand(command);
        for name in &uses.unknown {
            if built_in(name).is_some_and(|it| it != BuiltIn::OfSubmission) || names_the_id(name) {
                return Err(Obstacle::NeedsItsId(command.into()));
            }
            // A job's own attribute is filled in again in the same way.
            if commands::custom_attribute(name).is_some() {
                continue;
            }
            return Err(match &self.proc.batch().rows {
                Err(why) if self.proc.variable(name).is_some() => Obstacle::Unreadable(lossy(why.clone())),
                _ => Obstacle::UnknownMacro(name.strip_prefix(OWN_PREFIX).unwrap_or(name).into()),
            });
        }
        // The shell's values are the user's to change, unless they decide what the job is.
        let decides_the_job = commands::is_per_job(command) && commands::custom_attribute(command).is_none();
        for call @ (function, arguments) in &uses.calls {
            if function.starts_with("RANDOM_") || (decides_the_job && is_unstable_variable(call)) {
                return Err(Obstacle::ChangingValue { command: command.into(), function: function.clone() });
            }
            if matches!(function.as_str(), "$" | "EVAL" | "STRING") && names_the_id(arguments) {
                return Err(Obstacle::NeedsItsId(command.into()));
            }
        }
        let is_an_expression = command.eq_ignore_ascii_case("requirements") || command.starts_with("request_");
        if (is_an_expression && names_the_id(&value)) || (value.contains("$$(") && names_the_id(&value)) {
            return Err(Obstacle::NeedsItsId(command.into()));
        }
        Ok(())
    }

    /// A job takes from the first of its cluster what it does not set, and some commands in any case.
    fn check_inheritance(&self) -> Result<(), Obstacle> {
        let key = self.proc.key;
        let Some(first) = self.proc.file.job_from(key.start, key.cluster, 0).filter(|_| key.process > 0) else {
            return Ok(());
        };
        let first = first.with(self.proc.macros);
        for name in self.proc.file.names().chain(self.proc.item_variables().iter().map(String::as_str)) {
            if !self.is_command(name) || self.is_replaced(name) {
                continue;
            }
            let own = self.proc.command(&[name]);
            let firsts = first.command(&[name]);
            let is_inherited = match (&own, &firsts) {
                _ if commands::is_first_job_only(name) => own != firsts,
                (None, Some(_)) => true,
                (Some(own), Some(firsts)) if ENVIRONMENT.contains(&name.to_ascii_lowercase().as_str()) => {
                    let own = variable_names(&own.0);
                    variable_names(&firsts.0).iter().any(|name| !own.contains(name))
                }
                _ => false,
            };
            if is_inherited {
                return Err(Obstacle::Inherited(name.into()));
            }
        }
        Ok(())
    }
}

/// What a submit file asks for, of one resource.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum RequestValue {
    Unset,
    Fixed(u64),
    Expression,
}

impl Scope for Recipe<'_> {
    fn get(&self, name: &str) -> Option<Cow<'_, str>> {
        if let Some(line) = find(&self.fields, name).or(find(&self.lines, name)) {
            return Some(line.value.as_str().into());
        }
        let first_value = |built_in| self.proc.get(name).or_else(|| self.proc.get(built_in));
        match name {
            CLUSTER => Some(self.of.id.cluster.to_string().into()),
            PROCESS => Some(self.of.id.proc.to_string().into()),
            STAMP => Some(self.of.stamp.to_string().into()),
            STEP => first_value("Step"),
            ROW => first_value("Row"),
            _ => built_in(name).map(|_| UNKNOWN.into()),
        }
    }
}

pub(super) fn find<'l>(lines: &'l [Assignment], name: &str) -> Option<&'l Assignment> {
    lines.iter().find(|line| line.name.eq_ignore_ascii_case(name))
}

/// The job's value of each command and macro of its file.
fn lines_of(proc: &Proc<'_>, folder: Option<&Path>) -> Vec<Assignment> {
    let mut lines = Vec::new();
    for name in proc.file.names().filter(|name| proc.variable(name).is_none()) {
        let own = proc.assigned(&mark::macro_of_one_job(proc.key.process, name));
        let Some(value) = proc.assigned(name) else { continue };
        let value = own.filter(|_| value == super::writer::by_job(name)).unwrap_or(value);
        lines.push(Assignment { place: None, name: name.into(), value: rename(value, proc) });
    }
    let Some(folder) = folder.map(|folder| literal(&text_of(folder))) else { return lines };
    // Only these two start where `condor_submit` ran. All other paths start in `initialdir`.
    let stays = proc.command(&["transfer_executable"]).is_some_and(|it| it.0.eq_ignore_ascii_case("false"));
    for &name in INITIAL_DIR.iter().chain(if stays { &[] } else { EXECUTABLE }) {
        let is_relative = |path: &str| !path.starts_with(['/', '\0']) && !path.contains("://");
        if !proc.command(&[name]).is_some_and(|path| is_relative(&path.0)) {
            continue;
        }
        let written = find(&lines, name).map(|line| line.value.clone());
        let written = written.unwrap_or_else(|| rename(proc.variable(name).unwrap_or_default(), proc));
        lines.retain(|line| !line.name.eq_ignore_ascii_case(name));
        // Another line may use the path as it was, as in `output = $(executable).out`.
        let alias = format!("{OWN_PREFIX}{name}");
        let mut is_used = false;
        for line in &mut lines {
            line.value = rename_macro(&line.value, name, &alias);
            is_used |= line.value.contains(&alias);
        }
        lines.push(Assignment { place: None, name: name.into(), value: format!("{folder}/{written}") });
        lines.extend(is_used.then_some(Assignment { place: None, name: alias, value: written }));
    }
    if proc.initial_dir().is_none() {
        lines.retain(|line| !line.name.eq_ignore_ascii_case("initialdir"));
        lines.push(Assignment { place: None, name: "initialdir".into(), value: folder });
    }
    lines
}

/// `text`, with `value` in place of each `$(name)`.
fn substitute(text: &str, name: &str, value: &str) -> String {
    let mut new = String::new();
    for piece in macros::pieces(text) {
        match piece {
            Piece::Reference(Reference { function: "", body }) if body.eq_ignore_ascii_case(name) => {
                new.push_str(value);
            }
            piece => piece.write_to(&mut new),
        }
    }
    new
}

/// It differs between files and `queue` statements, since one rerun file can hold the lines of several.
fn checksum_of(line: &Assignment, first: &Proc<'_>) -> u32 {
    let file = first.file.name.rsplit('/').next().unwrap_or_default();
    checksum(&format!("{file}\n{}\n{}\n{}", first.key.batch, line.name.to_ascii_lowercase(), line.value))
}

fn checksums(lines: &[Assignment], first: &Proc<'_>) -> Vec<u32> {
    lines.iter().map(|line| checksum_of(line, first)).collect()
}

fn is_unstable_variable((function, name): &(String, String)) -> bool {
    function == "ENV" && !STABLE_VARIABLES.contains(&name.as_str())
}

/// Whether an expression uses the attributes that hold a job's id.
fn names_the_id(expression: &str) -> bool {
    let mut words = expression.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
    words.any(|word| ["ProcId", "ClusterId", "Process"].iter().any(|id| id.eq_ignore_ascii_case(word)))
}

pub(super) fn variable_names(environment: &str) -> Vec<String> {
    let variables = ad::environment(environment).into_iter();
    variables.map(|variable| variable.split('=').next().unwrap_or_default().to_owned()).collect()
}
