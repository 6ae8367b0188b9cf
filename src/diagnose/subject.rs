//! What a diagnosis is about. Causes are linked to their effects by this, never by their words.

use std::collections::BTreeSet;
use std::path::PathBuf;

use crate::dag::NodeId;
use crate::event::JobId;
use crate::job::JobRef;
use crate::model::{Dag, Model};

/// With every field empty, it is a pasted text or the reading as a whole.
#[derive(Clone, Debug, Default)]
pub(crate) struct Subject {
    pub jobs: Vec<JobRef>,
    /// In order. They include jobs that only DAGMan or the doctor knows of.
    pub job_ids: Vec<JobId>,
    /// By its place among the snapshot's DAGs.
    pub dag: Option<usize>,
    pub nodes: Vec<NodeId>,
    /// A log, a file or a folder.
    pub path: Option<PathBuf>,
    pub mount: Option<PathBuf>,
}

impl Subject {
    /// The DAGs that it is a part of, with all those above them.
    pub fn dags(&self, model: &Model) -> BTreeSet<usize> {
        let dag_of = |&job: &JobRef| Dag::of(model, model.place_of(model.job(job))?.0)?.index();
        // One error may be that of nodes of several DAGs.
        let own: BTreeSet<usize> = match self.dag {
            Some(dag) => [dag].into(),
            None => self.jobs.iter().filter_map(dag_of).collect(),
        };
        own.into_iter().flat_map(|dag| model.snapshot().dags.upward(dag)).collect()
    }
}
