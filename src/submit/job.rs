//! One job of a submit file.

use std::borrow::Cow;

use super::arguments::Arguments;
use super::built_in::{BuiltIn, built_in};
use super::file::{Batch, Row, SubmitFile};
use super::macros::{Expander, Scope};
use super::mark::RerunOf;
use super::queue;
use super::text::{Text, UNKNOWN};

/// Starts the names of the `queue` variables that a rerun file adds before the item's own.
pub(super) const OWN_PREFIX: &str = "htlog_";
pub(super) const NOTES: &str = "submit_event_user_notes";
/// In place of a cluster, it leaves a job's numbers unknown.
const ANY_JOB: i32 = -1;

/// Which job of its file a `Proc` is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct ProcKey {
    /// Its place among the file's batches.
    pub(super) batch: usize,
    /// Its place among the batch's rows, if that is known.
    row: Option<usize>,
    pub(super) cluster: i32,
    pub(super) process: u64,
    pub(super) step: u64,
}

pub(crate) struct Proc<'f> {
    pub(super) file: &'f SubmitFile,
    pub key: ProcKey,
    /// `None` if the item is not known.
    pub(super) row: Option<&'f Row>,
    fields: Vec<&'f str>,
}

impl SubmitFile {
    /// The job with this id, if the file made one cluster.
    pub fn job(&self, cluster: i32, process: u64) -> Option<Proc<'_>> {
        let place = self.batches.partition_point(|batch| batch.first <= process).checked_sub(1)?;
        self.job_of_batch(place, self.batches[place].first, cluster, process)
    }

    /// The jobs that could have this id if each `executable` line began a cluster, as it does in older releases.
    pub fn jobs_of_later_clusters(&self, cluster: i32, process: u64) -> impl Iterator<Item = Proc<'_>> {
        let later = self.batches.iter().enumerate().filter(|(_, batch)| batch.first != batch.first_of_executable);
        later.filter_map(move |(place, batch)| self.job_of_batch(place, batch.first_of_executable, cluster, process))
    }

    /// The job with this id, when the `queue` statement no longer makes the jobs that were submitted.
    pub fn job_of_changed_queue(&self, cluster: i32, process: u64) -> Option<Proc<'_>> {
        let [batch] = &self.batches[..] else { return None };
        let has_no_items = batch.variables.is_empty() && batch.rows.is_some();
        let (row, step) =
            if has_no_items { (Some(0), process) } else { (None, process % u64::from(batch.count.max(1))) };
        Some(self.proc(ProcKey { batch: 0, row, cluster, process, step }))
    }

    /// `key` is of a job of this file.
    pub fn proc(&self, key: ProcKey) -> Proc<'_> {
        let batch = &self.batches[key.batch];
        let row = key.row.and_then(|row| batch.rows.as_ref()?.get(row));
        let fields = row.map_or_else(Vec::new, |row| queue::fields(&row.text, batch.variables.len()));
        Proc { file: self, key, row, fields }
    }

    /// The log of each `queue` statement, with what differs from job to job left unknown.
    pub fn logs(&self) -> impl Iterator<Item = Text> {
        let any_job = |batch| self.proc(ProcKey { batch, row: None, cluster: ANY_JOB, process: 0, step: 0 });
        (0..self.batches.len()).filter_map(move |batch| any_job(batch).log())
    }

    fn job_of_batch(&self, place: usize, first: u64, cluster: i32, process: u64) -> Option<Proc<'_>> {
        let batch = &self.batches[place];
        let offset = process.checked_sub(first)?;
        let index = usize::try_from(offset.checked_div(batch.count.into())?).ok()?;
        let row = match &batch.rows {
            Some(rows) if index < rows.len() => Some(index),
            // With no count of its own jobs, it can't be told from a statement after it.
            None if index == 0 || !self.is_cut_short => None,
            _ => return None,
        };
        Some(self.proc(ProcKey { batch: place, row, cluster, process, step: offset % u64::from(batch.count) }))
    }
}

impl<'f> Proc<'f> {
    pub(super) fn batch(&self) -> &'f Batch {
        &self.file.batches[self.key.batch]
    }

    /// How many of its variables a rerun file added.
    pub(super) fn own_variables(&self) -> usize {
        self.batch().variables.iter().take_while(|name| name.starts_with(OWN_PREFIX)).count()
    }

    /// The row of the `queue` statement, as it is written.
    pub fn item(&self) -> Option<&'f str> {
        let (row, own) = (self.row?, self.own_variables());
        (self.batch().variables.len() > own).then(|| queue::fields(&row.text, own + 1)[own])
    }

    /// `None` for a Java job, whose class is not a program.
    pub fn executable(&self) -> Option<Text> {
        if self.command(&["universe"]).is_some_and(|universe| universe.0.eq_ignore_ascii_case("java")) {
            return None;
        }
        self.command(&["shell"]).map(|_| Text("/bin/sh".into())).or_else(|| self.command(&["executable", "cmd"]))
    }

    /// `None` if they are not known.
    pub fn arguments(&self) -> Option<Arguments> {
        if let Some(line) = self.command(&["shell"]) {
            return Some(Arguments::of_shell(&line.known()?));
        }
        Some(Arguments::of_command(&self.command(&["arguments", "args"]).unwrap_or_default().known()?))
    }

    pub fn initial_dir(&self) -> Option<Text> {
        self.command(&["initialdir", "iwd", "initial_dir", "job_iwd"])
    }

    pub fn log(&self) -> Option<Text> {
        self.command(&["log", "userlog"]).map(|path| self.in_initial_dir(path))
    }

    pub fn stderr(&self) -> Option<Text> {
        self.command(&["error", "stderr"]).map(|path| self.in_initial_dir(path))
    }

    pub fn stdin(&self) -> Option<Text> {
        self.command(&["input", "stdin"])
    }

    pub fn success_exit_code(&self) -> Option<i32> {
        self.command(&["success_exit_code"])?.known()?.parse().ok()
    }

    /// The job that this one runs again, if it is of a rerun file.
    pub fn rerun_of(&self) -> Option<RerunOf> {
        RerunOf::parse(&self.command(&[NOTES])?.0)
    }

    pub(super) fn variable(&self, name: &str) -> Option<&'f str> {
        let place = self.batch().variables.iter().position(|variable| variable.eq_ignore_ascii_case(name))?;
        Some(self.fields.get(place).copied().unwrap_or(UNKNOWN))
    }

    pub(super) fn assigned(&self, name: &str) -> Option<&'f str> {
        self.file.assigned(name, self.batch().assignments)
    }

    /// Gives the path from the folder in which `condor_submit` ran.
    fn in_initial_dir(&self, path: Text) -> Text {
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
}

impl Scope for Proc<'_> {
    fn get(&self, name: &str) -> Option<Cow<'_, str>> {
        if let Some(value) = self.variable(name) {
            return Some(value.into());
        }
        let assigned = self.assigned(name);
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
