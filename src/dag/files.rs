//! What one DAG's files say, as plain data. Any of them may be missing.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::build::Sources;
use super::graph::{Graph, Node, Place, Problem, Work};
use super::launch::{Launch, folder_above};
use super::metrics::Metrics;
use super::names;
use super::record::Trouble;
use super::rescue::Rescue;
use super::run::Run;
use super::status_file::StatusFile;
use crate::os::without_dots;
use crate::source::{self, Error};
use crate::stderr::Stderr;

/// The file that a failed script's `DEBUG` names.
#[derive(Clone, Debug)]
pub(crate) struct ScriptOutput {
    pub path: PathBuf,
    pub stderr: Stderr,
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
    /// Where `-outfile_dir` has put `.dagman.out`.
    pub output_folder: Option<PathBuf>,
    /// When `.dagman.out` was last written, in seconds since 1970.
    pub output_written: Option<i64>,
    /// The one with the highest number.
    pub rescue: Option<Rescue>,
    pub metrics: Option<Metrics>,
    /// It is read only if there is no `.dagman.out`.
    pub status_file: Option<StatusFile>,
    pub has_lock: bool,
    pub has_halt_file: bool,
    /// By node, for the first few nodes whose script failed.
    pub script_outputs: FxHashMap<Arc<str>, ScriptOutput>,
    /// It is text that a user pasted, and no path in it is ours to reach.
    pub is_pasted: bool,
    /// The files that are there, and could not be read.
    pub unreadable: Vec<Error>,
    /// Its filesystem hangs, so all the rest may be out of date.
    pub is_unresponsive: bool,
}

impl DagFiles {
    /// Whether `condor_submit_dag` or DAGMan has left any file here, other than a log.
    pub fn was_submitted(&self) -> bool {
        self.run.is_some() || self.rescue.is_some() || self.metrics.is_some() || self.has_lock
    }

    /// `path`, which starts in the submit folder, as a path that starts where the user is.
    pub fn reach(&self, path: &Path) -> PathBuf {
        let below = without_dots(path);
        if below.as_os_str().is_empty() { self.folder.clone() } else { self.folder.join(below) }
    }

    /// The files that could not be read, or not whole.
    pub fn errors(&self) -> impl Iterator<Item = Error> {
        let faults = self.graph.iter().flat_map(|graph| &graph.faults).filter_map(|fault| {
            let place = self.cite(&fault.place);
            let text = match fault.problem {
                Problem::OverLimit(limit) => format!("at {place} it goes over {limit}; split it into sub-DAGs"),
                // Where DAGMan refused it, or is still to see it, that is a finding.
                Problem::OldLineEnds if self.was_submitted() && !self.run.as_ref().is_some_and(Run::is_refused) => {
                    format!("the lines of {place} end in a carriage return alone; save it with LF line ends")
                }
                _ => return None,
            };
            Some(Error::new(&self.path, source::Problem::Other(text)))
        });
        let unresponsive = self.is_unresponsive.then(|| Error::new(&self.path, source::Problem::Unresponsive));
        self.unreadable.iter().cloned().chain(faults).chain(unresponsive)
    }

    /// A line of a DAG file, by a path that starts where the user is.
    pub fn cite(&self, place: &Place) -> String {
        Place { file: self.reach(&place.file).into(), line: place.line }.to_string()
    }

    /// Where the node's submit description is, or its sub-DAG's file.
    pub fn description_of(&self, node: &Node) -> Option<String> {
        match &node.work {
            Work::SubmitFile(file) | Work::SubDag(file) => {
                Some(self.reach(&node.folder.join(&**file)).display().to_string())
            }
            Work::Inline(inline) => Some(self.cite(&inline.place)),
            Work::Join => None,
        }
    }

    /// The DAG files as DAGMan was given them, or as they lie here if the folder was moved or renamed.
    pub fn sources(&self) -> Sources {
        let typed = self.launch.as_ref().map_or(&[][..], |launch| &launch.files);
        let name = self.path.file_name().unwrap_or_default();
        let first = typed.first().filter(|_| self.is_folder_known);
        let mut files = vec![first.map_or(name.into(), |first| first.with_file_name(name))];
        for other in typed.iter().skip(1) {
            let beside_first = typed[0].parent().and_then(|folder| other.strip_prefix(folder).ok());
            files.push(beside_first.filter(|_| !self.is_folder_known).unwrap_or(other).into());
        }
        Sources {
            files,
            use_dag_dir: self.launch.as_ref().is_some_and(|launch| launch.use_dag_dir),
            has_new_parser: self.run.as_ref().is_some_and(|run| run.settings.has_new_parser),
        }
    }

    /// Its `.dagman.out`.
    pub fn output(&self) -> PathBuf {
        let usual = names::beside(&self.path, names::OUTPUT);
        match (&self.output_folder, usual.file_name()) {
            (Some(folder), Some(name)) => folder.join(name),
            _ => usual,
        }
    }

    /// Where the DAG file may be, if all that is here is a `.dagman.out` that `-outfile_dir` put here.
    pub fn possible_homes(&self) -> Vec<PathBuf> {
        let Some(launch) = self.launch.as_ref().filter(|_| self.graph.is_none()) else { return Vec::new() };
        let Some(output_folder) = &launch.output_folder else { return Vec::new() };
        let submit_folder = folder_above(&self.path, output_folder);
        let by_arguments = submit_folder.map(|folder| folder.join(without_dots(&launch.files[0])));
        let by_nodes_log = self.run.as_ref().and_then(|run| names::dag_of(run.nodes_log.as_ref()?));
        by_arguments.into_iter().chain(by_nodes_log).collect()
    }

    /// It is beside the DAG file, unless `DAGMAN_DEFAULT_NODE_LOG` says otherwise.
    pub fn nodes_log(&self) -> PathBuf {
        let usual = names::beside(&self.path, names::NODES_LOG);
        match self.run.as_ref().and_then(|run| run.nodes_log.as_ref()) {
            Some(logged) if names::dag_of(logged).is_none() => logged.clone(),
            _ => usual,
        }
    }

    pub fn names_a_rescue_file(&self) -> bool {
        self.run.as_ref().is_some_and(|run| run.rescue_written.or(run.rescue_used).is_some())
    }

    pub fn trouble_of(&self, node: &str) -> Option<&Trouble> {
        self.run.as_ref()?.nodes.get(node)?.trouble()
    }

    /// Reads a `.dagman.out`, a piece of one, or a rescue file, if `text` is one of those.
    pub fn of_pasted(text: &str) -> Option<Self> {
        let rescue = Rescue::parse(text, 1);
        let mut files = Self { is_pasted: true, is_folder_known: true, ..Self::default() };
        if rescue.total.is_some() || !rescue.failed.is_empty() {
            files.path = rescue.dag.clone().unwrap_or_default().into();
            files.rescue = Some(rescue);
        } else {
            let mut run = Run::of_text(text);
            run.close_piece();
            if !run.says_anything() {
                return None;
            }
            files.launch = Launch::of_arguments(&run.arguments);
            files.path = run.dag_file.clone().unwrap_or_default();
            files.run = Some(run);
        }
        files.launch.get_or_insert_with(|| Launch { files: vec![files.path.clone()], ..Launch::default() });
        Some(files)
    }
}
