//! One job of a submit file.

use std::borrow::Cow;
use std::path::Path;

use super::arguments::Arguments;
use super::built_in::{BuiltIn, built_in};
use super::commands::{ARGUMENTS, ENVIRONMENT, ERROR, EXECUTABLE, INITIAL_DIR, INPUT, LOG, OUTPUT, names_of};
use super::file::{Batch, Macros, Row, SubmitFile};
use super::macros::{Expander, Scope, Uses, literal};
use super::mark::{NOTES, OWN_PREFIX, RerunOf};
use super::text::{Text, UNKNOWN, lossy, text_of};
use super::{pattern, queue};

/// In place of a cluster, it leaves a job's numbers unknown.
const ANY_JOB: i32 = -1;
/// How many items are tried for the name of one log.
const MAX_ROWS_TRIED: usize = 1000;

/// Which job of its file a `Proc` is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct ProcKey {
    /// The batch at which its cluster starts.
    pub start: usize,
    /// Its place among the file's batches.
    pub batch: usize,
    /// Its place among the batch's rows, if that is known.
    row: Option<usize>,
    pub(super) cluster: i32,
    pub process: u64,
    pub step: u64,
}

impl ProcKey {
    /// The same job, with its item left unknown.
    pub fn without_item(self) -> Self {
        Self { row: None, ..self }
    }

    /// The same job, with its cluster and proc left unknown.
    pub fn without_id(self) -> Self {
        Self { cluster: ANY_JOB, ..self }
    }

    pub fn in_cluster(self, cluster: i32) -> Self {
        Self { cluster, ..self }
    }

    pub fn has_row(self) -> bool {
        self.row.is_some()
    }
}

#[derive(Clone)]
pub(crate) struct Proc<'f> {
    pub(super) file: &'f SubmitFile,
    pub key: ProcKey,
    /// `None` if the item is not known.
    pub(super) row: Option<&'f Row>,
    fields: Vec<&'f str>,
    /// Values that the file leaves open, and that are known from elsewhere.
    pub(super) macros: &'f Macros,
}

impl SubmitFile {
    /// The job with this id, if the file made one cluster.
    pub fn job(&self, cluster: i32, process: u64) -> Option<Proc<'_>> {
        self.job_from(0, cluster, process)
    }

    /// The same, if the cluster starts at this batch.
    pub fn job_from(&self, start: usize, cluster: i32, process: u64) -> Option<Proc<'_>> {
        let number = self.batches.get(start)?.first + process;
        let place = self.batches.partition_point(|batch| batch.first <= number).checked_sub(1)?;
        let batch = &self.batches[place];
        if start > 0 && batch.cluster_start != start {
            return None;
        }
        let offset = number - batch.first;
        let index = usize::try_from(offset.checked_div(batch.count.into())?).ok()?;
        let row = match &batch.rows {
            Ok(rows) if index < rows.len() => Some(index),
            // With no count of its own jobs, it can't be told from a statement after it.
            Err(_) if index == 0 || !self.is_cut_short => None,
            _ => return None,
        };
        let step = offset % u64::from(batch.count);
        Some(self.proc(ProcKey { start, batch: place, row, cluster, process, step }))
    }

    /// The job with this id, when the `queue` statement no longer makes that many jobs.
    pub fn job_of_changed_queue(&self, cluster: i32, process: u64) -> Option<Proc<'_>> {
        let [batch] = &self.batches[..] else { return None };
        let has_no_items = batch.variables.is_empty() && batch.rows.is_ok();
        let (row, step) =
            if has_no_items { (Some(0), process) } else { (None, process % u64::from(batch.count.max(1))) };
        Some(self.proc(ProcKey { start: 0, batch: 0, row, cluster, process, step }))
    }

    /// `key` is of a job of this file.
    pub fn proc(&self, key: ProcKey) -> Proc<'_> {
        let batch = &self.batches[key.batch];
        // A plain `queue N` has no item to be unknown.
        let row = if batch.variables.is_empty() { Some(0) } else { key.row };
        let row = row.and_then(|row| batch.rows.as_ref().ok()?.get(row));
        let mut fields = row.map_or_else(Vec::new, |row| queue::fields(&row.text, batch.variables.len()));
        while row.is_some_and(|row| row.is_short) && fields.last() == Some(&"") {
            fields.pop();
        }
        Proc { file: self, key, row, fields, macros: &[] }
    }

    /// A job for each `queue` statement, with all that differs from job to job left unknown.
    pub fn templates(&self) -> impl Iterator<Item = Proc<'_>> {
        self.batches.iter().enumerate().map(|(batch, Batch { cluster_start, .. })| {
            self.proc(ProcKey { start: *cluster_start, batch, row: None, cluster: ANY_JOB, process: 0, step: 0 })
        })
    }

    /// Whether one of its jobs has this log, in any cluster. `folder` is where `condor_submit` ran.
    pub fn may_have_log(&self, folder: &Path, log: &Path) -> bool {
        let names_it = |proc: &Proc<'_>| proc.log().is_some() && proc.macros_from_log(folder, log).is_some();
        self.templates().filter(names_it).any(|template| {
            // `$(sample).log` fits any name, so the name must be that of an item.
            let has_known_start = template.log().is_some_and(|log| !log.start_of_file_name().is_empty());
            let rows = template.batch().rows.as_ref().map_or(0, Vec::len).min(MAX_ROWS_TRIED);
            has_known_start || (0..rows).any(|row| names_it(&self.proc(ProcKey { row: Some(row), ..template.key })))
        })
    }

    /// Every job of a file that `htlog rerun` wrote, with the job that it runs again.
    pub fn reruns(&self) -> impl Iterator<Item = (RerunOf, u64)> {
        let is_a_rerun = self.templates().any(|proc| proc.own_variables() > 0);
        let jobs = (0..).map_while(move |process| self.job(0, process).filter(|it| is_a_rerun && it.key.has_row()));
        jobs.filter_map(|proc| Some((proc.rerun_of()?, proc.key.process)))
    }
}

impl<'f> Proc<'f> {
    pub fn with<'m>(&self, macros: &'m Macros) -> Proc<'m>
    where
        'f: 'm,
    {
        Proc { macros, ..self.clone() }
    }

    pub(super) fn batch(&self) -> &'f Batch {
        &self.file.batches[self.key.batch]
    }

    /// How many of its variables a rerun file added.
    pub(super) fn own_variables(&self) -> usize {
        self.batch().variables.iter().take_while(|name| name.starts_with(OWN_PREFIX)).count()
    }

    pub fn item_variables(&self) -> &'f [String] {
        &self.batch().variables[self.own_variables()..]
    }

    /// The value of each of those variables that is known.
    pub fn item_fields(&self) -> impl Iterator<Item = &'f str> {
        self.item_variables().iter().filter_map(|name| self.variable(name)).filter(|value| *value != UNKNOWN)
    }

    /// The row of the `queue` statement as it is written, or else its fields as far as they are known.
    pub fn item(&self) -> Option<String> {
        let first = self.variable(self.item_variables().first()?)?;
        let own = self.own_variables();
        Some(lossy(match self.row {
            _ if first == UNKNOWN => return None,
            Some(row) if !row.is_short => queue::fields(&row.text, own + 1)[own].into(),
            _ => self.item_fields().collect::<Vec<_>>().join(" ").trim_end().replace("$(DOLLAR)", "$"),
        }))
    }

    /// `None` for a Java job, whose class is not a program.
    pub fn executable(&self) -> Option<Text> {
        if self.command(&["universe"]).is_some_and(|universe| universe.0.eq_ignore_ascii_case("java")) {
            return None;
        }
        self.command(&["shell"]).map(|_| Text("/bin/sh".into())).or_else(|| self.command(EXECUTABLE))
    }

    /// `None` if they are not known.
    pub fn arguments(&self) -> Option<Arguments> {
        if let Some(line) = self.command(&["shell"]) {
            return Some(Arguments::of_shell(&line.known()?));
        }
        Some(Arguments::of_command(&self.command(ARGUMENTS).unwrap_or_default().known()?))
    }

    pub fn initial_dir(&self) -> Option<Text> {
        self.command(INITIAL_DIR)
    }

    pub fn log(&self) -> Option<Text> {
        self.command(LOG).map(|path| self.in_initial_dir(path))
    }

    pub fn stderr(&self) -> Option<Text> {
        self.command(ERROR).map(|path| self.in_initial_dir(path))
    }

    pub fn stdout(&self) -> Option<Text> {
        self.command(OUTPUT).map(|path| self.in_initial_dir(path))
    }

    pub fn stdin(&self) -> Option<Text> {
        self.command(INPUT)
    }

    /// The files that it is given, as they are written.
    pub fn inputs(&self) -> [Option<String>; 3] {
        [EXECUTABLE, INPUT, &["transfer_input_files"]].map(|names| self.command(names).map(|text| text.0))
    }

    pub fn sets_the_environment(&self) -> bool {
        self.command(ENVIRONMENT).is_some()
    }

    pub fn success_exit_code(&self) -> Option<i32> {
        self.command(&["success_exit_code"])?.known()?.parse().ok()
    }

    /// Whether every job of the file has the same value for a command.
    pub fn is_same_for_all(&self, name: &str) -> bool {
        let names = names_of(name);
        let own = self.command(&names);
        let is_known = own.clone().is_none_or(|text| text.known().is_some());
        is_known && self.file.templates().all(|any| any.command(&names) == own)
    }

    /// The value of a command that is a plain number.
    pub fn number(&self, name: &str) -> Option<u64> {
        self.command(&[&name.replace('+', "MY.")])?.known()?.parse().ok()
    }

    /// The job that this one runs again, if it is of a rerun file.
    pub fn rerun_of(&self) -> Option<RerunOf> {
        RerunOf::parse(&self.command(&[NOTES])?.0)
    }

    /// Whether a line takes a value that `condor_submit`'s command line or environment could have changed.
    pub fn has_outside_values(&self) -> bool {
        self.file.names().any(|name| {
            let uses = self.command_with_uses(&[name]).1;
            !uses.unknown.is_empty() || !uses.defaulted.is_empty() || uses.calls.iter().any(|(it, _)| it == "ENV")
        })
    }

    /// The macros that the name of its log leaves open, read from `log`. `None` if that can't be its log.
    pub fn macros_from_log(&self, folder: &Path, log: &Path) -> Option<Vec<(String, String)>> {
        let mut open = self.command_with_uses(LOG).1.unknown;
        open.extend(self.command_with_uses(INITIAL_DIR).1.unknown);
        let log = text_of(log);
        let pattern = |proc: &Proc<'_>| {
            let path = folder.join(proc.log().unwrap_or_default().0);
            text_of(&path.components().collect::<std::path::PathBuf>())
        };
        pattern::fill(&pattern(self), &log)?;
        Some(self.read_macros(open, |proc| vec![(pattern(proc), log.clone())]))
    }

    /// Reads the macros `open` from known texts. `pairs` gives each expanded value with the text that it must match.
    pub(super) fn read_macros(
        &self,
        mut open: Vec<String>,
        pairs: impl FnOnce(&Proc<'_>) -> Vec<(String, String)>,
    ) -> Vec<(String, String)> {
        open.sort_unstable_by_key(|name| name.to_ascii_lowercase());
        open.dedup_by(|a, b| a.eq_ignore_ascii_case(b));
        open.truncate(pattern::MAX_HOLES);
        if open.is_empty() {
            return Vec::new();
        }
        let holes = open.iter().enumerate().map(|(number, name)| (name.clone(), pattern::hole(number)));
        let with_holes: Vec<(String, String)> = holes.chain(self.macros.iter().cloned()).collect();
        let mut values = vec![None; open.len()];
        for (value, text) in pairs(&self.with(&with_holes)) {
            for (number, found) in pattern::fill(&value, &text).unwrap_or_default() {
                // A macro's value is trimmed, so it can't have given this.
                if let Some(value) = values.get_mut(number).filter(|_| found.trim() == found) {
                    value.get_or_insert_with(|| literal(found));
                }
            }
        }
        open.into_iter().zip(values).filter_map(|(name, value)| Some((name, value?))).collect()
    }

    fn given(&self, name: &str) -> Option<&'f str> {
        self.macros.iter().find(|(given, _)| given.eq_ignore_ascii_case(name)).map(|(_, value)| value.as_str())
    }

    pub(super) fn variable(&self, name: &str) -> Option<&'f str> {
        let place = self.batch().variables.iter().position(|variable| variable.eq_ignore_ascii_case(name))?;
        Some(self.fields.get(place).copied().or(self.given(name)).unwrap_or(UNKNOWN))
    }

    pub(super) fn assigned(&self, name: &str) -> Option<&'f str> {
        self.file.assigned(name, self.batch().assignments)
    }

    /// Gives the path from the folder in which `condor_submit` ran.
    pub fn in_initial_dir(&self, path: Text) -> Text {
        match self.initial_dir() {
            Some(folder) if !path.0.starts_with('/') && !path.0.starts_with("\0/") => {
                Text(format!("{}/{}", folder.0.trim_end_matches('/'), path.0))
            }
            _ => path,
        }
    }

    /// A command's value, by any of its names. HTCondor takes an empty value for none.
    pub(super) fn command(&self, names: &[&str]) -> Option<Text> {
        let written = names.iter().find_map(|name| self.variable(name).or(self.assigned(name)))?;
        let value = Expander::new(self).expand(written);
        Some(Text(value.trim_ascii().into())).filter(|text| !text.0.is_empty())
    }

    /// The same, with what the value depends on.
    pub(super) fn command_with_uses(&self, names: &[&str]) -> (String, Uses) {
        let name = names.iter().find(|name| self.variable(name).or(self.assigned(name)).is_some());
        // The command may itself be a variable of the item.
        let (value, uses) = name.map(|name| Uses::of(self, &format!("$({name})"))).unwrap_or_default();
        (value.trim_ascii().into(), uses)
    }
}

impl Scope for Proc<'_> {
    fn get(&self, name: &str) -> Option<Cow<'_, str>> {
        if let Some(value) = self.variable(name) {
            return Some(value.into());
        }
        let assigned = self.assigned(name).or(self.given(name));
        let ProcKey { cluster, process, step, .. } = self.key;
        Some(match (built_in(name), assigned) {
            (Some(BuiltIn::Cluster | BuiltIn::Process | BuiltIn::JobId | BuiltIn::Step), _) if cluster == ANY_JOB => {
                UNKNOWN.into()
            }
            // Some releases let a file set these, and others don't.
            (Some(BuiltIn::Cluster | BuiltIn::Process), Some(value)) if value != UNKNOWN => UNKNOWN.into(),
            (Some(BuiltIn::Cluster), _) => cluster.to_string().into(),
            (Some(BuiltIn::Process), _) => process.to_string().into(),
            (_, Some(value)) => value.into(),
            (Some(BuiltIn::JobId), None) => format!("{cluster}.{process}").into(),
            (Some(BuiltIn::Step), None) => step.to_string().into(),
            (Some(BuiltIn::Row), None) => self.row.map_or(UNKNOWN.into(), |row| row.index.to_string().into()),
            (Some(other), None) => other.before_queue(&self.file.name).into(),
            (None, None) => return None,
        })
    }
}
