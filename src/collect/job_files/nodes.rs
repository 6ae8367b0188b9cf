//! A DAG node's submit description.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::paths::tidy;
use crate::dag::{DagFiles, Node, Work};
use crate::event::JobId;
use crate::snapshot::{SubmitSource, Submitted};
use crate::submit::{Files, Folder, SubmitFile};

#[derive(Debug)]
pub(super) struct NodeDescription {
    work: Work,
    dag: PathBuf,
    folder: PathBuf,
    /// What DAGMan defines, and then the node's `VARS`.
    macros: Vec<(String, String)>,
}

const OWN_MACROS: [&str; 2] = ["JOB", "DAG_NODE_NAME"];

impl NodeDescription {
    pub fn of(files: &DagFiles, node: &Node, here: &Path) -> Self {
        let own = OWN_MACROS.map(|name| (name.to_owned(), node.name.to_string()));
        let macros = own.into_iter().chain(node.macros().into_iter().map(|it| (it.name, it.value))).collect();
        let folder = tidy(&here.join(files.reach(&node.folder)));
        Self { work: node.work.clone(), dag: here.join(&files.path), folder, macros }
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
        let vars = &self.macros[OWN_MACROS.len()..];
        let read = |appended| {
            let file = SubmitFile::parse(name, &text, &files, &self.macros, appended);
            let key = file.job(id.cluster, id.proc.unsigned_abs().into())?.key;
            let source = SubmitSource { path: path.clone(), folder: self.folder.clone(), modified: None, file };
            Some(Submitted { source: Arc::new(source), key })
        };
        let first = read(&[]);
        let is_overridden =
            first.as_ref().is_some_and(|it| vars.iter().any(|(name, _)| it.source.file.sets_twice(name)));
        first.into_iter().chain(if is_overridden { read(vars) } else { None }).collect()
    }
}
