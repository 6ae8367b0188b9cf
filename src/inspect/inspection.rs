//! What was found in one reading.

use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;

use super::read_options::ReadOptions;
use super::workflows::Workflow;
use crate::collect::doctor::{self, sites::site_holds};
use crate::collect::{self, AskQueue, LogReader, MapLogs, Options, map_logs};
use crate::diagnose::site_holds::SiteHolds;
use crate::diagnose::{self, Finding, Scope, paste};
use crate::event::JobId;
use crate::job::{Counts, HoldCode, Job, JobPattern};
use crate::model::{ComponentState, Model, Progress};
use crate::results::{
    Dags, Grouping, Holds, JobFilter, JobRecord, Maps, NodeState, NodeStory, Report, Rerun, RerunOptions, Status,
    Story, UsageSummary,
};
use crate::source::Error;

/// The jobs of some logs, and what is wrong with them.
#[derive(Debug, Default)]
pub struct Inspection {
    pub(crate) model: Model,
    pub(super) scope: Scope,
}

impl Inspection {
    /// Reads logs, folders of logs, and HTMap's folders. `-` is standard input, and no path means `.`.
    ///
    /// It never fails: what could not be read is in [`errors`](Self::errors).
    pub fn read(paths: &[impl AsRef<Path>], ask: AskQueue) -> Self {
        Self::read_with(paths, &ReadOptions::default().ask(ask))
    }

    /// The same, with every option.
    pub fn read_with(paths: &[impl AsRef<Path>], options: &ReadOptions) -> Self {
        Self { model: collect::read(&owned(paths), &options.0), scope: options.0.scope }
    }

    /// Reads HTMap's maps. Each of `tags` is a tag, in which `*` and `?` match, or the path of an `HTMAP_DIR` or of
    /// one map. No tag means every map.
    pub fn read_maps(tags: &[impl AsRef<str>], options: &ReadOptions) -> Self {
        let MapLogs { logs, errors } =
            map_logs(tags).unwrap_or_else(|error| MapLogs { logs: Vec::new(), errors: vec![error] });
        let Self { model, scope } = if logs.is_empty() { Self::default() } else { Self::read_with(&logs, options) };
        if errors.is_empty() {
            return Self { model, scope };
        }
        Self { model: model.updated(|snapshot| snapshot.search_errors.extend(errors)), scope }
    }

    /// Where no DAG in the folders was ever submitted, this reads the DAG files that are there.
    pub(crate) fn read_dags(paths: &[PathBuf], options: &ReadOptions) -> Self {
        let inspection = Self::read_with(paths, options);
        let unsubmitted = collect::unsubmitted_dags(inspection.model.snapshot());
        if unsubmitted.is_empty() { inspection } else { Self::read_with(&unsubmitted, options) }
    }

    /// What `htlog report` draws, and why the doctor could not check the logs' folder, if it could not.
    pub(crate) fn report(&self, ask: AskQueue) -> (Report<'_>, Option<Error>) {
        let check = |folder| {
            let may_run_commands = ask != AskQueue::Never;
            let request = doctor::CheckupOptions { path: Some(folder), may_run_commands, ..Default::default() };
            doctor::checkup(&request, &AtomicBool::new(false))
        };
        match Report::folder_to_check(&self.model).map(check).transpose() {
            Ok(checkup) => (Report::of(&self.model, checkup), None),
            Err(error) => (Report::of(&self.model, None), Some(error)),
        }
    }

    /// The findings that cast doubt on the jobs' states.
    pub(crate) fn doubts(&self) -> Vec<Finding> {
        diagnose::doubts(&self.model)
    }

    /// Each job once, in the order first seen.
    pub fn jobs(&self) -> impl Iterator<Item = &Job> {
        self.model.jobs()
    }

    /// How many jobs are in each state. One that is still to be made counts as idle.
    pub fn counts(&self) -> Counts {
        self.model.counts()
    }

    /// The inputs that could not be read, or not all of them.
    pub fn errors(&self) -> Vec<Error> {
        self.model.snapshot().errors()
    }

    /// What is wrong with the jobs, the logs and their storage, worst first.
    pub fn findings(&self) -> Vec<Finding> {
        diagnose::findings(&self.model, self.scope)
    }

    /// Whether the work has all ended, and how, or whether holds block all that is left.
    ///
    /// Success needs proof: a log that is missing, empty, cut short or unreadable gives none.
    pub fn progress(&self) -> Progress {
        self.model.progress()
    }

    /// Each cluster, DAG and map.
    pub fn workflows(&self) -> impl Iterator<Item = Workflow<'_>> {
        Workflow::all(&self.model)
    }

    /// What `htlog status` tells.
    pub fn status(&self, grouping: Grouping) -> Status<'_> {
        Status::of(&self.model, grouping)
    }

    /// What `htlog holds` tells. With a grouping, it also counts the held jobs by that.
    pub fn holds(&self, grouping: Option<Grouping>) -> Holds<'_> {
        Holds::of(&self.model, grouping)
    }

    /// What `htlog jobs` tells of each job, by id.
    pub fn job_records(&self) -> impl Iterator<Item = JobRecord<'_>> {
        JobFilter::default().apply(&self.model).into_iter().map(|job| JobRecord::of(job, &self.model))
    }

    /// What `htlog show` tells of the latest job with this id. Its timeline needs [`ReadOptions::timeline`].
    pub fn story(&self, id: JobId) -> Option<Story<'_>> {
        Story::of(&self.model, JobPattern::Job(id)).ok()
    }

    /// What `htlog show` tells of a DAG's node. It is `None` if no DAG has that node, or several do.
    pub fn node_story(&self, name: &str) -> Option<NodeStory> {
        NodeStory::of(&self.model, name).ok()
    }

    /// What `htlog dags` tells. Each DAG lists its nodes that are in the states `listed`.
    pub fn dags(&self, listed: &[NodeState]) -> Dags {
        Dags::of(&self.model, listed)
    }

    /// What `htlog rerun` tells. It writes nothing: `file` is where the caller will save the submit file.
    pub fn rerun(&self, file: Option<&Path>) -> Rerun {
        self.rerun_with(&RerunOptions { output: file.map(PathBuf::from), ..RerunOptions::default() })
    }

    /// The same, with every option.
    pub fn rerun_with(&self, options: &RerunOptions) -> Rerun {
        Rerun::of(&self.model, options)
    }

    /// What `htlog usage` tells.
    pub fn usage(&self, grouping: Grouping) -> UsageSummary<'_> {
        UsageSummary::of(&self.model, grouping)
    }

    /// What `htlog maps` tells. Each map lists its components that are in the states `listed`.
    pub fn maps(&self, listed: &[ComponentState]) -> Maps<'_> {
        Maps::of(&self.model, listed)
    }
}

pub(super) fn owned(paths: &[impl AsRef<Path>]) -> Vec<PathBuf> {
    paths.iter().map(|path| path.as_ref().into()).collect()
}

/// The findings behind a hold reason, a code such as `13/2`, a finding's id, a Python traceback, or
/// the output of `condor_q`. The root cause is first. Text that fits no rule gives `unknown`.
pub fn explain(text: &str, code: Option<i32>, subcode: Option<i32>) -> Vec<Finding> {
    explain_at(text, code, subcode, site_holds(None, None).unwrap_or_else(|error| SiteHolds::unread(&error)))
}

pub(crate) fn explain_at(text: &str, code: Option<i32>, subcode: Option<i32>, site: SiteHolds) -> Vec<Finding> {
    let mut snapshot = LogReader::new(&Options::default()).empty_snapshot();
    snapshot.site = site;
    paste::explain(text, paste::Codes { code: code.map(HoldCode), subcode }, snapshot)
}
