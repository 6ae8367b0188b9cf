//! What one DAG's files say, as plain data. Any of them may be missing.

use std::path::PathBuf;

use super::graph::Graph;
use super::launch::Launch;
use super::metrics::Metrics;
use super::rescue::Rescue;
use super::run::Run;
use super::status_file::StatusFile;

/// A file that is there, and could not be read.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Unreadable {
    pub path: PathBuf,
    pub error: String,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct DagFiles {
    /// The DAG file, which the others are named after.
    pub path: PathBuf,
    /// Where `condor_submit_dag` ran, which is where relative paths start. If no file tells, it is the DAG's folder.
    pub folder: PathBuf,
    pub is_folder_known: bool,
    pub launch: Option<Launch>,
    pub graph: Option<Graph>,
    /// DAGMan takes the mark for a part of the first word.
    pub has_byte_order_mark: bool,
    pub run: Option<Run>,
    /// The one with the highest number.
    pub rescue: Option<Rescue>,
    pub metrics: Option<Metrics>,
    /// It is read only if there is no `.dagman.out`.
    pub status_file: Option<StatusFile>,
    pub has_lock: bool,
    pub has_halt_file: bool,
    pub unreadable: Vec<Unreadable>,
}

impl DagFiles {
    /// Whether `condor_submit_dag` or DAGMan has left any file here, other than a log.
    pub fn was_submitted(&self) -> bool {
        self.run.is_some() || self.rescue.is_some() || self.metrics.is_some() || self.has_lock
    }

    /// Reads a `.dagman.out`, a piece of one, or a rescue file, if `text` is one of those.
    pub fn of_pasted(text: &str) -> Option<Self> {
        let rescue = Rescue::parse(text, 1);
        let mut files = Self::default();
        if rescue.total.is_some() || !rescue.failed.is_empty() {
            files.path = rescue.dag.clone().unwrap_or_default().into();
            files.rescue = Some(rescue);
            return Some(files);
        }
        let run = Some(Run::of_text(text)).filter(Run::says_anything)?;
        files.launch = Launch::of_arguments(&run.arguments);
        files.path = run.dag_file.clone().unwrap_or_default();
        files.run = Some(run);
        Some(files)
    }
}
