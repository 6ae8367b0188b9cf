//! What a diagnosis is about. Causes are linked to their effects by this, never by their words.

use std::collections::{BTreeMap, BTreeSet};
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

fn dag_of(job: JobRef, model: &Model) -> Option<usize> {
    Dag::of(model, model.place_of(model.job(job))?.0)?.index()
}

impl Subject {
    /// Each DAG's share of its jobs, with those of the sub-DAGs. Empty if it is about one DAG as a whole.
    pub fn jobs_by_dag(&self, model: &Model) -> BTreeMap<usize, Vec<JobId>> {
        let mut shares = BTreeMap::<usize, Vec<JobId>>::new();
        for &job in self.jobs.iter().filter(|_| self.dag.is_none()) {
            for dag in dag_of(job, model).into_iter().flat_map(|dag| model.snapshot().dags.upward(dag)) {
                shares.entry(dag).or_default().push(model.job(job).id);
            }
        }
        shares.values_mut().for_each(|ids| ids.sort_unstable());
        shares
    }

    /// The DAGs that it is a part of, with all those above them.
    pub fn dags(&self, model: &Model) -> BTreeSet<usize> {
        // One error may be that of nodes of several DAGs.
        let own: BTreeSet<usize> = match self.dag {
            Some(dag) => [dag].into(),
            None => self.jobs.iter().filter_map(|&job| dag_of(job, model)).collect(),
        };
        own.into_iter().flat_map(|dag| model.snapshot().dags.upward(dag)).collect()
    }
}
