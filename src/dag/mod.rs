//! A DAG from its own files, with no daemon. [`DagReader`] reads them into [`DagFiles`], and the rest is pure.

mod build;
mod files;
mod fold;
mod graph;
mod latest;
mod launch;
mod lines;
mod message;
mod metrics;
pub(crate) mod names;
mod node_state;
mod reader;
mod record;
mod rescue;
mod run;
mod state;
mod status_file;
mod syntax;
#[cfg(test)]
mod tests;

pub(crate) use build::{Sources, build};
pub(crate) use files::DagFiles;
pub(crate) use fold::{Folded, Group, fold};
pub(crate) use graph::{Fault, Graph, Node, NodeId, Problem, Role, Script, Work};
pub(crate) use latest::{Latest, Manager};
pub(crate) use message::Step;
pub(crate) use node_state::NodeJobs;
pub use node_state::{NodeCounts, NodeState};
pub(crate) use reader::{DagReader, read};
pub(crate) use record::{Failure, Quote};
pub use state::DagOutcome;
pub(crate) use state::{DagState, NodeStatus, Stop};
