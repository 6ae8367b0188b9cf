//! A DAG node's submit description.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::paths::tidy;
use crate::dag::Work;
use crate::event::JobId;
use crate::job::Job;
use crate::model::{Dag, Model};
use crate::snapshot::{SubmitSource, Submitted};
use crate::submit::{Files, Folder, Modified, SubmitFile};

#[derive(Debug)]
pub(super) struct NodeDescription {
    work: Work,
    dag: PathBuf,
    folder: PathBuf,
    /// What DAGMan defines.
    own: Vec<(String, String)>,
    vars: Vec<(String, String)>,
}

impl NodeDescription {
    /// `None` if the job is no node of a DAG whose file is known.
    pub fn of(model: &Model, job: &Job, here: &Path) -> Option<Self> {
        let (files, node) = Dag::node_of(model, job)?;
        let mut own: Vec<_> = ["JOB", "DAG_NODE_NAME"].map(|name| (name.to_owned(), node.name.to_string())).into();
        own.extend(macros_of_try(model, job).into_iter().flatten());
        let vars = node.macros().into_iter().map(|it| (it.name, it.value)).collect();
        let folder = tidy(&here.join(files.reach(&node.folder)));
        Some(Self { work: node.work.clone(), dag: here.join(&files.path), folder, own, vars })
    }

    /// The job with its `VARS` before the description's own lines and after them, since DAGMan can be set to do either.
    pub fn readings(&self, id: JobId) -> Vec<Submitted> {
        let files = Folder::new(&self.folder);
        let (name, path, text) = match &self.work {
            Work::SubmitFile(name) => (&**name, self.folder.join(&**name), files.read(name).ok()),
            Work::Inline(inline) => ("", self.dag.clone(), Some(inline.text.to_string())),
            Work::SubDag(_) | Work::Join => return Vec::new(),
        };
        let Some(text) = text else { return Vec::new() };
        let vars = &self.vars[..];
        let given = [&self.own[..], vars].concat();
        let read = |appended| {
            let file = SubmitFile::parse(name, &text, &files, &given, appended);
            let key = file.job(id.cluster, id.proc.unsigned_abs().into())?.key;
            let source =
                SubmitSource::new(path.clone(), self.folder.clone(), self.folder.clone(), Modified::default(), file);
            Some(Submitted::new(Arc::new(source), key))
        };
        let first = read(&[]);
        let is_overridden =
            first.as_ref().is_some_and(|it| vars.iter().any(|(name, _)| it.source.file.sets_twice(name)));
        first.into_iter().chain(if is_overridden { read(vars) } else { None }).collect()
    }
}

/// `$(RETRY)` and `$(DAGManJobId)`, if the job is of DAGMan's latest run.
fn macros_of_try(model: &Model, job: &Job) -> Option<Vec<(String, String)>> {
    let (workflow, unit) = model.place_of(job)?;
    let dag = Dag::of(model, workflow)?;
    let manager = dag.state.cluster;
    if manager.is_some_and(|manager| job.id.cluster < manager) {
        return None;
    }
    let clusters = workflow.jobs_of(unit?).iter().map(|&other| model.job(other).id.cluster);
    let earlier: BTreeSet<i32> = clusters.filter(|&it| manager < Some(it) && it < job.id.cluster).collect();
    let retry = ("RETRY".to_owned(), earlier.len().to_string());
    Some([retry].into_iter().chain(manager.map(|it| ("DAGManJobId".to_owned(), it.to_string()))).collect())
}
