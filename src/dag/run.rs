//! The last run in a `.dagman.out`, built up line by line. Memory grows with nodes, and not with lines.

use std::path::PathBuf;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::message::{self, DumpLine, JobEvent, Message, NodeMessage, Step};
use super::names::{dag_of, rescue_number};
use super::record::{Failure, NodeRecord, Quote, Stage};
use crate::job::Exit;

const MAX_COMPLAINTS: usize = 8;
const MAX_ARGUMENTS: usize = 4096;
const MAX_QUOTE_CHARS: usize = 1000;
const SCHEDD_ERRORS: [&str; 3] = ["Failed to submit job ", "Failed to commit job", "local queue manager"];

/// DAGMan's `DAG status`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct DagStatus(pub u32);

impl DagStatus {
    pub const OK: Self = Self(0);
    pub const ERROR: Self = Self(1);
    pub const NODE_FAILED: Self = Self(2);
    pub const ABORTED: Self = Self(3);
    pub const REMOVED: Self = Self(4);
    pub const CYCLE: Self = Self(5);
    pub const HALTED: Self = Self(6);
}

/// DAGMan's own counts of nodes.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Totals {
    pub nodes: u32,
    pub done: u32,
    pub failed: u32,
    pub futile: u32,
}

/// The node whose exit code an `ABORT-DAG-ON` names.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Abort {
    pub node: Option<Arc<str>>,
    pub exit: Option<Exit>,
    pub line: u64,
}

/// The settings that DAGMan prints as it starts, and that change how its files are read.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Settings {
    pub has_new_parser: bool,
    pub lacks_join_nodes: bool,
    /// How many jobs of a node may fail, unless the node has a `TOLERANCE` line.
    pub tolerated_failures: u32,
    /// A node whose job fails with no retry left is submitted once more, on hold.
    pub holds_failed_jobs: bool,
}

impl Settings {
    fn set(&mut self, name: &str, value: &str) {
        let is_on = value.eq_ignore_ascii_case("true");
        match name {
            "DAGMAN_USE_OLD_FILE_PARSER" => self.has_new_parser = !is_on,
            "DAGMAN_USE_JOIN_NODES" => self.lacks_join_nodes = !is_on,
            "DAGMAN_NODE_JOB_FAILURE_TOLERANCE" => self.tolerated_failures = value.parse().unwrap_or(0),
            "DAGMAN_PUT_FAILED_JOBS_ON_HOLD" => self.holds_failed_jobs = is_on,
            _ => {}
        }
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Run {
    /// The line at which it starts, or 0 in a piece of the file that lacks its start.
    pub first_line: u64,
    /// DAGMan's own job. HTCondor 25.14 does not name it in a sub-DAG's output.
    pub cluster: Option<i32>,
    pub arguments: Vec<String>,
    /// The first DAG file, as typed.
    pub dag_file: Option<PathBuf>,
    pub settings: Settings,
    pub nodes_log: Option<PathBuf>,
    pub rescue_used: Option<u32>,
    pub rescue_written: Option<u32>,
    /// It goes on from an earlier DAGMan's nodes log.
    pub is_recovery: bool,
    has_emptied_nodes_log: bool,
    /// The number of nodes. DAGMan prints it once it has accepted the DAG, unless the run is quiet.
    pub total: Option<u32>,
    pub totals: Option<Totals>,
    /// The line of the last table of counts.
    pub totals_line: u64,
    pub status: DagStatus,
    /// With those counts it said that a limit such as `-maxjobs` has kept nodes back.
    pub is_throttled: bool,
    pub parse_failed: bool,
    pub abort: Option<Abort>,
    /// These three are the lines that say so.
    pub halted: Option<u64>,
    pub removed: Option<u64>,
    pub cycle: Option<u64>,
    pub watches_halt_file: bool,
    /// It is stopping, and will start nothing but the FINAL node.
    pub is_stopping: bool,
    /// The errors just before it stopped.
    pub fatal: Vec<Quote>,
    pub exit_code: Option<i32>,
    pub crash_signal: Option<i32>,
    pub nodes: FxHashMap<Arc<str>, NodeRecord>,
    /// Each cluster that this run or an earlier one submitted, with its node.
    pub clusters: Vec<(Arc<str>, i32)>,
    /// How many lines were read, with those of earlier runs.
    pub lines: u64,
    context: Context,
}

/// What earlier lines said, that later ones refer to without naming it.
#[derive(Clone, Debug, Default)]
struct Context {
    batch_id: Option<i32>,
    headings: String,
    figures: String,
    expects_figures: bool,
    /// The node of the last line that named one.
    node: String,
    /// The last job or script to end, which is the one that an abort is about.
    ended_node: String,
    ended_with: Option<Exit>,
    /// The node whose entry in the list of failed nodes is being read.
    listed: Option<String>,
    complaints: Vec<Quote>,
    warning: Option<Quote>,
    /// The reason that newer releases give for a failed submission, on one line.
    submit_error: Option<Quote>,
}

impl Run {
    pub fn of_text(text: &str) -> Self {
        let mut run = Self::default();
        run.read(text);
        run
    }

    /// Reads whole lines that follow those already read.
    pub fn read(&mut self, text: &str) {
        let mut start = 0;
        for end in memchr::memchr_iter(b'\n', text.as_bytes()) {
            self.read_line(&text[start..end]);
            start = end + 1;
        }
        if start < text.len() {
            self.read_line(&text[start..]);
        }
        // A large file has a million tables, and only the last one matters.
        if !self.context.figures.is_empty() {
            self.totals = Some(self.last_totals());
        }
    }

    /// Takes the errors that a piece ends with as a refusal, if they can be nothing else.
    pub(super) fn close_piece(&mut self) {
        let complaints = &self.context.complaints;
        let file = complaints.iter().find_map(|error| dag_in(&error.text));
        let is_refusal = |error: &Quote| {
            let names_a_line = [".dag (line ", ".dag:"].iter().any(|words| error.text.contains(words));
            names_a_line || (error.text.starts_with("Error: log file ") && error.text.ends_with(" on NFS"))
        };
        if !self.says_anything() && complaints.iter().any(is_refusal) {
            (self.parse_failed, self.dag_file) = (true, file);
            self.keep_complaints();
        }
    }

    pub fn has_start(&self) -> bool {
        self.first_line > 0
    }

    /// Whether any line was one of DAGMan's.
    pub fn says_anything(&self) -> bool {
        let has_ended = self.exit_code.is_some() || self.parse_failed || self.is_stopping || self.cycle.is_some();
        self.has_start() || has_ended || self.total.is_some() || self.halted.is_some() || !self.nodes.is_empty()
    }

    pub fn has_accepted_dag(&self) -> bool {
        self.total.is_some() || self.has_emptied_nodes_log || !self.nodes.is_empty()
    }

    /// Whether it ran with `-debug` below 3. DAGMan then prints no counts, and little about its nodes.
    pub fn is_quiet(&self) -> bool {
        self.has_start() && self.has_accepted_dag() && self.total.is_none()
    }

    /// Whether DAGMan gave up before it ran anything.
    pub fn is_refused(&self) -> bool {
        let gave_up = self.exit_code == Some(1) || self.crash_signal.is_some();
        self.parse_failed || (gave_up && self.has_start() && !self.has_accepted_dag())
    }

    fn quote(&self, text: &str) -> Quote {
        let end = text.char_indices().nth(MAX_QUOTE_CHARS).map_or(text.len(), |(at, _)| at);
        Quote { line: self.lines, text: text[..end].into() }
    }

    fn read_line(&mut self, line: &str) {
        self.lines += 1;
        let text = message::without_stamp(line).trim_ascii();
        if self.context.listed.is_some()
            && let Some(error) = message::dump_error(text)
        {
            return self.read_list(&error);
        }
        match message::parse(text) {
            Message::Started { cluster } => {
                let clusters = std::mem::take(&mut self.clusters);
                *self = Self { first_line: self.lines, cluster, clusters, lines: self.lines, ..Self::default() };
            }
            Message::Exited(code) => {
                self.exit_code = Some(code);
                self.keep_complaints();
            }
            Message::Crashed { signal } => self.crash_signal = Some(signal),
            Message::BatchId(cluster) => self.context.batch_id = Some(cluster),
            Message::IsTopDag => self.cluster = self.cluster.or(self.context.batch_id),
            Message::Argument(word) if self.arguments.len() < MAX_ARGUMENTS => self.arguments.push(word.into()),
            Message::Setting { name, value } => self.settings.set(name, value),
            Message::NodesLogEmptied => self.has_emptied_nodes_log = true,
            Message::NodesLog(path) => self.nodes_log = Some(path.into()),
            Message::Parsing(file) => {
                self.dag_file.get_or_insert_with(|| file.into());
                self.context.complaints.clear();
            }
            // In a piece of text, these words could be any program's.
            Message::ParseFailed if self.dag_file.is_none() && !self.has_start() && dag_in(text).is_none() => {}
            Message::ParseFailed => {
                self.dag_file = self.dag_file.take().or_else(|| dag_in(text));
                self.parse_failed = true;
                if self.context.complaints.is_empty() && self.fatal.is_empty() {
                    self.complain(text);
                }
                self.keep_complaints();
            }
            Message::UsingRescue(file) => self.rescue_used = rescue_number(file),
            Message::WroteRescue(file) => {
                self.rescue_written = rescue_number(file);
                self.dag_file = self.dag_file.take().or_else(|| dag_of(file.as_ref()));
            }
            Message::Total(total) => {
                self.total = Some(total);
                self.context.complaints.clear();
            }
            Message::Deferrals(nodes) => self.is_throttled |= nodes > 0,
            Message::Recovery => self.is_recovery = true,
            Message::Status(status) => self.status = DagStatus(status),
            Message::Headings(headings) => {
                headings.clone_into(&mut self.context.headings);
                self.context.expects_figures = true;
            }
            Message::Figures(figures) if self.context.expects_figures => self.read_figures(figures),
            Message::Node(name, message) => self.read_about_node(name, &message),
            Message::Assigned(id) => {
                self.change_current(|record| record.enter_queue(id));
                let node = self.nodes.get_key_value(self.context.node.as_str());
                self.clusters.extend(node.map(|(name, _)| (name.clone(), id.cluster)));
            }
            Message::SubmitFailed { is_last } => self.read_failed_submit(is_last),
            Message::HoldReason(reason) => {
                let reason = self.quote(reason);
                self.change_current(|record| record.trouble_mut().hold_reason = Some(reason));
            }
            Message::Dump(line) => self.read_list(&line),
            Message::AbortRule => {
                let node = self.context.ended_with.map(|_| self.context.ended_node.as_str().into());
                self.abort.get_or_insert(Abort { node, exit: self.context.ended_with, line: self.lines });
            }
            Message::Aborting | Message::FinalStarted => {
                self.is_stopping = true;
                self.context.listed = None;
                self.keep_complaints();
            }
            Message::Removed => self.removed = Some(self.lines),
            Message::Halted(true) => self.halted = self.halted.or(Some(self.lines)),
            Message::HaltedByFile => {
                self.halted = self.halted.or(Some(self.lines));
                self.watches_halt_file = true;
            }
            Message::Halted(false) => self.halted = None,
            Message::Cycle => self.cycle = Some(self.lines),
            Message::Warning => self.context.warning = Some(self.quote(text)),
            Message::Complaint => self.complain(text),
            // The older parser starts some errors with the file's name.
            Message::Other if !self.has_accepted_dag() && text.contains(" (line ") => self.complain(text),
            Message::Other | Message::Argument(_) | Message::Figures(_) => {}
        }
    }

    fn complain(&mut self, text: &str) {
        if text.contains("Warning is fatal") {
            self.context.complaints.extend(self.context.warning.take());
        }
        let quote = self.quote(text);
        let complaints = &mut self.context.complaints;
        complaints.push(quote);
        complaints.drain(..complaints.len().saturating_sub(MAX_COMPLAINTS));
    }

    fn keep_complaints(&mut self) {
        if self.fatal.is_empty() {
            self.fatal = std::mem::take(&mut self.context.complaints);
        }
    }

    fn read_figures(&mut self, figures: &str) {
        figures.clone_into(&mut self.context.figures);
        if self.total.is_none() {
            self.total = Some(self.last_totals().nodes);
        }
        self.totals_line = self.lines;
        // A second DAGMan that found the first at work has written its own exit into the same file.
        self.exit_code = None;
        self.context.expects_figures = false;
    }

    fn last_totals(&self) -> Totals {
        let Context { headings, figures, .. } = &self.context;
        let mut totals = Totals::default();
        for (heading, figure) in headings.split_ascii_whitespace().zip(figures.split_ascii_whitespace()) {
            let figure: u32 = figure.parse().unwrap_or_default();
            totals.nodes = totals.nodes.saturating_add(figure);
            match heading {
                "Done" => totals.done = figure,
                "Failed" => totals.failed = figure,
                "Futile" => totals.futile = figure,
                _ => {}
            }
        }
        Totals { nodes: self.total.unwrap_or(totals.nodes), ..totals }
    }

    fn change(nodes: &mut FxHashMap<Arc<str>, NodeRecord>, name: &str, change: impl FnOnce(&mut NodeRecord)) {
        match nodes.get_mut(name) {
            Some(record) => change(record),
            None => change(nodes.entry(name.into()).or_default()),
        }
    }

    fn change_current(&mut self, change: impl FnOnce(&mut NodeRecord)) {
        if let Some(record) = self.nodes.get_mut(self.context.node.as_str()) {
            change(record);
        }
    }

    fn read_about_node(&mut self, name: &str, message: &NodeMessage<'_>) {
        name.clone_into(&mut self.context.node);
        match *message {
            NodeMessage::SubmitError(reason) => {
                self.context.submit_error = Some(self.quote(reason));
                return Self::change(&mut self.nodes, name, |_| {});
            }
            NodeMessage::JobEnded(_, exit) | NodeMessage::ScriptEnded(_, exit) => {
                name.clone_into(&mut self.context.ended_node);
                self.context.ended_with = Some(exit);
            }
            NodeMessage::Event(JobEvent::Submitted, _) | NodeMessage::Submitting => self.context.submit_error = None,
            _ => {}
        }
        let complaint = self.context.complaints.last();
        Self::change(&mut self.nodes, name, |record| record.apply(message, self.lines, complaint));
        self.context.complaints.clear();
    }

    fn read_failed_submit(&mut self, is_last: bool) {
        let complaints = std::mem::take(&mut self.context.complaints);
        let reason = submit_reason(&complaints).or(self.context.submit_error.take());
        // A sub-DAG that can't be prepared has no "Submitting" line, so the complaint must name it.
        if let Some((_, name)) = complaints.last().and_then(|last| last.text.rsplit_once("failed for node ")) {
            name.trim_end_matches('.').clone_into(&mut self.context.node);
            Self::change(&mut self.nodes, &self.context.node, |_| {});
        }
        let is_refusal = complaints.iter().any(|it| SCHEDD_ERRORS.iter().any(|words| it.text.contains(words)));
        let line = self.lines;
        self.change_current(|record| {
            record.trouble_mut().submit_error = reason.clone();
            if is_last {
                record.stage = Stage::Failed;
                record.fail(Failure { detail: reason, is_refusal, ..Failure::new(Step::Submit, None, line) });
            }
        });
    }

    fn read_list(&mut self, entry: &DumpLine<'_>) {
        if let DumpLine::Name(name) = *entry {
            self.context.listed = Some(name.into());
            return;
        }
        if *entry == (DumpLine::Status { has_failed: false }) {
            self.context.listed = None;
        }
        let Some(name) = &self.context.listed else { return };
        Self::change(&mut self.nodes, name, |record| match *entry {
            DumpLine::Name(_) | DumpLine::Status { .. } => record.has_failed = true,
            DumpLine::Error(text) => {
                record.has_failed = true;
                if let Some(failure) = Failure::of_summary(text, self.lines) {
                    record.fail(failure);
                }
                // A piece of the file may lack the lines about the retries.
                let retries = text.rsplit_once("(after ").and_then(|(_, rest)| rest.split(' ').next()?.parse().ok());
                record.retries = retries.unwrap_or(record.retries);
            }
            DumpLine::SubmitFile(file) => record.trouble_mut().submit_file = Some(file.into()),
            DumpLine::Script(Step::Pre, command) => record.trouble_mut().pre_script = Some(command.into()),
            DumpLine::Script(_, command) => record.trouble_mut().post_script = Some(command.into()),
        });
    }
}

/// The first DAG file that a line names.
fn dag_in(text: &str) -> Option<PathBuf> {
    text.split([' ', ':', '(', ')']).find(|word| word.ends_with(".dag")).map(PathBuf::from)
}

/// Of the errors of one submission, the one that gives the cause.
fn submit_reason(complaints: &[Quote]) -> Option<Quote> {
    const CAUSES: [&str; 4] =
        ["submit error: ", "From submit: ", "could not open submit file : ", "Failed to submit job "];
    let with_cause = complaints.iter().find_map(|quote| {
        let cause = CAUSES.iter().find_map(|start| quote.text.strip_prefix(start))?;
        let cause = cause.split_once(" - can't open file ").map_or(cause, |(_, file_and_error)| file_and_error);
        Some(Quote { line: quote.line, text: cause.strip_prefix("Submit:-1:").unwrap_or(cause).into() })
    });
    with_cause.or_else(|| complaints.first().cloned())
}
