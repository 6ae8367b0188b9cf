//! What the DAGs' own files said.

use rustc_hash::FxHashMap;

use crate::dag::{DagFiles, NodeId};
use crate::source::Error;

/// The node that a sub-DAG is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct ParentNode {
    pub dag: usize,
    pub node: NodeId,
}

/// A DAG is known by its place in `files`.
#[derive(Debug, Default)]
pub(crate) struct Dags {
    pub files: Vec<DagFiles>,
    /// By source: the DAG whose nodes log or DAGMan's log it is.
    pub of_log: FxHashMap<u32, usize>,
    /// They form no circle.
    pub parents: FxHashMap<usize, ParentNode>,
    /// By a DAG and the name of its node: the sub-DAG that the node runs.
    pub sub_dags: FxHashMap<(usize, String), usize>,
}

impl Dags {
    pub fn errors(&self) -> impl Iterator<Item = Error> {
        self.files.iter().flat_map(DagFiles::errors)
    }

    /// The DAG, then the one that it is a node of, and so on.
    pub fn upward(&self, dag: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(dag), |dag| self.parents.get(dag).map(|parent| parent.dag))
    }
}
