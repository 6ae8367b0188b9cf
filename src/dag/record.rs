//! What a `.dagman.out` says of one node.

use std::collections::BTreeMap;
use std::fmt;

use super::message::{self, JobEvent, NodeMessage, Step};
use super::node_state::{NodeCounts, NodeState};
use crate::event::JobId;
use crate::job::Exit;

/// Failed tries beyond this many are counted, and not kept.
const MAX_EARLIER: usize = 20;

/// A line of a file, with its number.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Quote {
    pub line: u64,
    pub text: Box<str>,
}

/// Why one try of a node failed.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Failure {
    pub step: Step,
    /// It is `None` for a job that was removed, a script that could not start, and a submission.
    pub exit: Option<Exit>,
    pub job: Option<JobId>,
    /// Where `.dagman.out` says so, or 0.
    pub line: u64,
    /// Why a submission failed, or a script could not start.
    pub detail: Option<Quote>,
    /// It was the schedd that did not take the submission.
    pub is_refusal: bool,
}

impl Failure {
    pub fn new(step: Step, exit: Option<Exit>, line: u64) -> Self {
        Self { step, exit, job: None, line, detail: None, is_refusal: false }
    }

    /// Reads DAGMan's summary of a failed node, which its last list and the status file both have.
    pub(super) fn of_summary(text: &str, line: u64) -> Option<Self> {
        let last_clause = text.rsplit(" and ").next()?;
        if let Some((step, rest)) = message::script_step(last_clause) {
            return Some(Self::new(step, message::ending(rest.trim_start()), line));
        }
        if text.starts_with("Job submit failed") {
            return Some(Self::new(Step::Submit, None, line));
        }
        let (id, rest) = text.split_once("proc (")?.1.split_once(')')?;
        Some(Self { job: JobId::parse(id), ..Self::new(Step::Job, message::ending(rest.trim_start()), line) })
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.step, self.exit) {
            (Step::Job, Some(exit)) => write!(f, "{exit}")?,
            (Step::Job, None) => write!(f, "its job was removed")?,
            (Step::Submit, _) => write!(f, "it could not be submitted")?,
            (step, Some(exit)) => write!(f, "{step} script {exit}")?,
            (step, None) => write!(f, "its {step} script could not be started")?,
        }
        self.detail.as_ref().map_or(Ok(()), |detail| write!(f, ": {}", detail.text))
    }
}

/// How far a node's latest try has come.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Stage {
    #[default]
    Waiting,
    Pre,
    Queued,
    LeftQueue,
    Post,
    Succeeded,
    /// A script or the submission failed. A retry may follow.
    Failed,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Live {
    Idle,
    Running,
    Held,
}

/// What only a node in trouble has. It is boxed to keep the rest small.
#[derive(Clone, Debug, Default)]
pub(crate) struct Trouble {
    /// The first thing that went wrong in the latest try.
    pub failure: Option<Failure>,
    /// The POST script's failure, which has the last word.
    pub post_failure: Option<Failure>,
    pub earlier: Vec<Failure>,
    /// Why the last submission failed, while DAGMan goes on trying.
    pub submit_error: Option<Quote>,
    pub hold_reason: Option<Quote>,
    /// These come from DAGMan's list of failed nodes, for when the DAG file is not at hand.
    pub submit_file: Option<Box<str>>,
    pub pre_script: Option<Box<str>>,
    pub post_script: Option<Box<str>>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct NodeRecord {
    pub stage: Stage,
    pub retries: u32,
    /// The cluster that was last submitted. After a retry has begun, it is the failed one.
    pub cluster: Option<i32>,
    /// DAGMan has said that it failed for good.
    pub has_failed: bool,
    pub is_service: bool,
    /// `DAGMAN_PUT_FAILED_JOBS_ON_HOLD` made DAGMan submit the latest try on hold.
    pub was_submitted_on_hold: bool,
    /// The last line about it.
    pub line: u64,
    succeeded: u32,
    failed: u32,
    live: BTreeMap<i32, Live>,
    trouble: Option<Box<Trouble>>,
}

impl NodeRecord {
    pub fn trouble(&self) -> Option<&Trouble> {
        self.trouble.as_deref()
    }

    pub(super) fn trouble_mut(&mut self) -> &mut Trouble {
        self.trouble.get_or_insert_default()
    }

    /// What made the latest try fail.
    pub fn failure(&self) -> Option<&Failure> {
        let trouble = self.trouble()?;
        trouble.post_failure.as_ref().or(trouble.failure.as_ref())
    }

    pub(super) fn job_counts(&self) -> NodeCounts {
        let state = |live: &Live| match live {
            Live::Idle => NodeState::Idle,
            Live::Running => NodeState::Running,
            Live::Held => NodeState::Held,
        };
        let mut counts: NodeCounts = self.live.values().map(state).collect();
        counts.add(NodeState::Succeeded, self.succeeded.into());
        counts.add(NodeState::Failed, self.failed.into());
        counts
    }

    /// Notes a failure, unless the try has one already.
    pub(super) fn fail(&mut self, failure: Failure) {
        let trouble = self.trouble_mut();
        let slot = if failure.step == Step::Post { &mut trouble.post_failure } else { &mut trouble.failure };
        slot.get_or_insert(failure);
    }

    pub(super) fn enter_queue(&mut self, id: JobId) {
        self.stage = Stage::Queued;
        self.cluster = Some(id.cluster);
        if let Some(trouble) = &mut self.trouble {
            trouble.submit_error = None;
        }
    }

    /// `complaint` is the last error that DAGMan wrote before this line.
    pub(super) fn apply(&mut self, message: &NodeMessage<'_>, line: u64, complaint: Option<&Quote>) {
        match *message {
            NodeMessage::ScriptStarted(Step::Pre) => self.stage = Stage::Pre,
            NodeMessage::ScriptStarted(_) => self.stage = Stage::Post,
            NodeMessage::ScriptCouldNotStart => {
                let step = if self.stage == Stage::Post { Step::Post } else { Step::Pre };
                self.fail(Failure { detail: complaint.cloned(), ..Failure::new(step, None, line) });
            }
            NodeMessage::ScriptEnded(Step::Pre, Exit::Code(0)) => self.stage = Stage::Waiting,
            NodeMessage::ScriptEnded(_, Exit::Code(0)) => self.stage = Stage::Succeeded,
            NodeMessage::ScriptEnded(step, exit) => {
                self.stage = Stage::Failed;
                self.fail(Failure::new(step, Some(exit), line));
            }
            NodeMessage::Skipped => {
                self.stage = Stage::Succeeded;
                self.trouble_mut().failure = None;
            }
            NodeMessage::Submitting => self.stage = Stage::Waiting,
            NodeMessage::SubmittingOnHold => self.was_submitted_on_hold = true,
            NodeMessage::ServiceStarted => self.is_service = true,
            NodeMessage::SubmitError(_) => {}
            NodeMessage::Event(event, id) => self.apply_event(event, id, line),
            NodeMessage::JobEnded(id, exit) => self.end_job(id, Some(exit), line),
            NodeMessage::JobsLeftQueue => self.stage = Stage::LeftQueue,
            NodeMessage::Retrying { used } => self.start_retry(used),
            NodeMessage::NoMoreRetries => self.has_failed = true,
        }
        self.line = line;
        // A POST script runs even after the last failed submission, and may still save the node.
        if matches!(self.stage, Stage::Post | Stage::Succeeded) {
            self.has_failed = false;
        }
    }

    fn apply_event(&mut self, event: JobEvent, id: JobId, line: u64) {
        let state = match event {
            JobEvent::Removed => return self.end_job(id, None, line),
            JobEvent::Submitted | JobEvent::Released => Live::Idle,
            JobEvent::Started => Live::Running,
            JobEvent::Held => Live::Held,
            JobEvent::Stopped if self.live.get(&id.proc) == Some(&Live::Running) => Live::Idle,
            JobEvent::Stopped => return,
        };
        self.enter_queue(id);
        self.live.insert(id.proc, state);
    }

    fn end_job(&mut self, id: JobId, exit: Option<Exit>, line: u64) {
        self.enter_queue(id);
        self.live.remove(&id.proc);
        if self.live.is_empty() {
            // An emptied map keeps its first block, which is larger than the record.
            self.live = BTreeMap::new();
        }
        if exit.is_some_and(Exit::is_success) {
            self.succeeded = self.succeeded.saturating_add(1);
        } else {
            self.failed = self.failed.saturating_add(1);
            self.fail(Failure { job: Some(id), ..Failure::new(Step::Job, exit, line) });
        }
    }

    fn start_retry(&mut self, used: u32) {
        let failure = self.failure().cloned();
        let mut trouble = self.trouble.take().unwrap_or_default();
        if let Some(failure) = failure.filter(|_| trouble.earlier.len() < MAX_EARLIER) {
            trouble.earlier.reserve_exact(1);
            trouble.earlier.push(failure);
        }
        *trouble = Trouble { earlier: trouble.earlier, ..Trouble::default() };
        *self = Self { retries: used, cluster: self.cluster, trouble: Some(trouble), ..Self::default() };
    }
}
