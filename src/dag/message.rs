//! One line of a `.dagman.out`, as what it means.
//!
//! Releases differ in letter case, and in "job" against "node", so both are taken alike.

use std::fmt;

use crate::event::JobId;
use crate::job::Exit;

/// What DAGMan does for a node, in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Step {
    Pre,
    Submit,
    Job,
    Post,
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(["PRE", "submit", "job", "POST"][*self as usize])
    }
}

/// What DAGMan echoes from the nodes log.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum JobEvent {
    Submitted,
    Started,
    Stopped,
    Held,
    Released,
    Removed,
}

/// A line about one node.
#[derive(Debug, PartialEq)]
pub(super) enum NodeMessage<'a> {
    ScriptStarted(Step),
    ScriptEnded(Step, Exit),
    ScriptCouldNotStart,
    Skipped,
    Submitting,
    SubmittingOnHold,
    ServiceStarted,
    SubmitError(&'a str),
    Event(JobEvent, JobId),
    JobEnded(JobId, Exit),
    JobsLeftQueue,
    Retrying { used: u32 },
    NoMoreRetries,
}

/// A line of the list of failed nodes.
#[derive(Debug, PartialEq)]
pub(super) enum DumpLine<'a> {
    Name(&'a str),
    Status { has_failed: bool },
    Error(&'a str),
    SubmitFile(&'a str),
    Script(Step, &'a str),
}

#[derive(Debug, PartialEq)]
pub(super) enum Message<'a> {
    Started {
        cluster: Option<i32>,
    },
    Exited(i32),
    Crashed {
        signal: i32,
    },
    /// The cluster of the top DAG's DAGMan, which each sub-DAG inherits.
    BatchId(i32),
    /// This DAGMan is no other DAG's node.
    IsTopDag,
    Argument(&'a str),
    Setting {
        name: &'a str,
        value: &'a str,
    },
    NodesLog(&'a str),
    Parsing(&'a str),
    ParseFailed,
    UsingRescue(&'a str),
    WroteRescue(&'a str),
    Total(u32),
    /// DAGMan has accepted the DAG, and empties the nodes log. It says so at every level of `-debug`.
    NodesLogEmptied,
    /// How often a limit has kept a node from being submitted.
    Deferrals(u64),
    Recovery,
    Status(u32),
    Headings(&'a str),
    Figures(&'a str),
    Node(&'a str, NodeMessage<'a>),
    Assigned(JobId),
    SubmitFailed {
        is_last: bool,
    },
    HoldReason(&'a str),
    Dump(DumpLine<'a>),
    AbortRule,
    Aborting,
    Removed,
    Halted(bool),
    /// Through HTCondor 24.0, the halt lasts as long as the file.
    HaltedByFile,
    Cycle,
    FinalStarted,
    Warning,
    /// An error, whose cause a later line may or may not make clear.
    Complaint,
    Other,
}

/// `line` without its time, and without the category or process id that some sites add.
pub(super) fn without_stamp(line: &str) -> &str {
    const CLOCK_LENGTH: usize = "04:41:26".len();
    const EPOCH_DIGITS: usize = 10;
    let bytes = line.as_bytes();
    let is_clock = |at: usize| match bytes.get(at..at + CLOCK_LENGTH) {
        Some([h, _, b':', m, _, b':', s, _]) => h.is_ascii_digit() && m.is_ascii_digit() && s.is_ascii_digit(),
        _ => false,
    };
    // The usual place comes first, for speed.
    let clock = if is_clock(9) { Some(9) } else { (0..=20).find(|&at| is_clock(at)) };
    let is_epoch = || bytes.get(..EPOCH_DIGITS).is_some_and(|digits| digits.iter().all(u8::is_ascii_digit));
    let Some(start) = clock.map(|at| at + CLOCK_LENGTH).or_else(|| is_epoch().then_some(0)) else { return line };
    let Some(space) = bytes[start..].iter().position(|&byte| byte == b' ') else { return "" };
    let mut rest = &line[start + space + 1..];
    while let Some((_, after)) = rest.strip_prefix('(').and_then(|inside| inside.split_once(") ")) {
        rest = after;
    }
    rest
}

/// The rest of `text`, if it starts with `prefix` in any case.
fn after<'a>(text: &'a str, prefix: &str) -> Option<&'a str> {
    let start = text.as_bytes().get(..prefix.len())?;
    start.eq_ignore_ascii_case(prefix.as_bytes()).then(|| &text[prefix.len()..])
}

fn starts(text: &str, prefix: &str) -> bool {
    after(text, prefix).is_some()
}

/// The number that `text` starts with.
fn number<T: std::str::FromStr>(text: &str) -> Option<T> {
    let is_digit = |(at, c): &(usize, char)| c.is_ascii_digit() || (*at == 0 && *c == '-');
    text[..text.char_indices().take_while(is_digit).count()].parse().ok()
}

/// The name in `Node NAME ...` or `Job NAME ...`, and the rest.
fn node_name(text: &str) -> Option<(&str, &str)> {
    let text = after(text, "node ").or_else(|| after(text, "job "))?;
    Some(text.split_once(' ').unwrap_or((text, "")))
}

/// The id in `(12.0.0) ...`, and the rest.
fn job_id(text: &str) -> Option<(JobId, &str)> {
    let (id, rest) = text.strip_prefix('(')?.split_once(')')?;
    Some((JobId::parse(id)?, rest.trim_ascii_start()))
}

/// How a job or a script ended.
pub(super) fn ending(text: &str) -> Option<Exit> {
    if starts(text, "completed successfully") {
        Some(Exit::Code(0))
    } else if let Some(code) = after(text, "failed with status ") {
        number(code).map(Exit::Code)
    } else {
        after(text, "failed with signal ").or_else(|| after(text, "died on signal ")).and_then(number).map(Exit::Signal)
    }
}

/// What a line means. `text` has no stamp, and is trimmed.
pub(super) fn parse(text: &str) -> Message<'_> {
    // A large file has ten million lines, so the first letter narrows the search.
    let known = match text.as_bytes().first().map(u8::to_ascii_lowercase) {
        Some(b'*') => banner(text),
        Some(b'0'..=b'9') => text.ends_with(|c: char| c.is_ascii_digit()).then_some(Message::Figures(text)),
        Some(b'a') => starting_with_a(text),
        Some(b'd') => starting_with_d(text),
        Some(b'e') => after(text, "event: ULOG_").map_or_else(|| error(text), event),
        Some(b'n') if starts(text, "note: ") => deferrals(text),
        Some(b'j' | b'n') => about_node(text).or_else(|| about_submit(text)).or_else(|| dump(text)),
        Some(b'o') => after(text, "of ").filter(|rest| rest.ends_with("total:")).and_then(number).map(Message::Total),
        Some(b'p') => about_script(text).or_else(|| dump(text)).or_else(|| starting_with_p(text)),
        Some(b'r') => starting_with_r(text),
        Some(b's') => starting_with_s(text),
        _ => rare(text),
    };
    known.unwrap_or(Message::Other)
}

fn banner(text: &str) -> Option<Message<'_>> {
    // Every daemon of HTCondor has such lines.
    if !text.contains("_DAGMAN)") {
        return None;
    }
    if text.ends_with("STARTING UP") {
        let cluster = text.split_once("scheduniv_exec.").and_then(|(_, id)| number(id));
        return Some(Message::Started { cluster });
    }
    number(text.split_once("EXITING WITH STATUS ")?.1).map(Message::Exited)
}

fn starting_with_a(text: &str) -> Option<Message<'_>> {
    if let Some(rest) = after(text, "assigned ") {
        Some(Message::Assigned(job_id(rest.split_once("ID ")?.1)?.0))
    } else if let Some(rest) = after(text, "argv[") {
        Some(Message::Argument(rest.split_once("== \"")?.1.strip_suffix('"')?))
    } else if let Some(rest) = after(text, "aborting further retries of ") {
        Some(Message::Node(node_name(rest)?.0, NodeMessage::NoMoreRetries))
    } else if starts(text, "aborting DAG because we got the ABORT") {
        Some(Message::AbortRule)
    } else if starts(text, "aborting DAG...") {
        Some(Message::Aborting)
    } else {
        starts(text, "aborting because").then_some(Message::Complaint)
    }
}

fn starting_with_d(text: &str) -> Option<Message<'_>> {
    if let Some(rest) = after(text, "DAG status: ") {
        number(rest).map(Message::Status)
    } else if starts(text, "done ") && text.contains("Failed") {
        Some(Message::Headings(text))
    } else if let Some(rest) = after(text, "DAG contains ") {
        number(rest).map(Message::Total)
    } else if let Some(rest) = after(text, "default node log file is: <") {
        rest.strip_suffix('>').map(Message::NodesLog)
    } else if starts(text, "DAGMAN_") {
        let (name, value) = text.split_once(" setting: ")?;
        Some(Message::Setting { name, value })
    } else if starts(text, "DAG is halted") {
        Some(Message::HaltedByFile)
    } else if starts(text, "DAG going from halted") || starts(text, "DAG un-pause") {
        Some(Message::Halted(false))
    } else {
        let complaints = ["DAGMan exiting due to", "DAG marked as rejected"];
        complaints.iter().any(|words| starts(text, words)).then_some(Message::Complaint)
    }
}

fn event(text: &str) -> Option<Message<'_>> {
    let (kind, rest) = text.split_once(' ')?;
    let (name, rest) = node_name(after(rest, "for HTCondor ").or_else(|| after(rest, "for Condor "))?)?;
    let event = match kind {
        "SUBMIT" => JobEvent::Submitted,
        "EXECUTE" | "JOB_UNSUSPENDED" => JobEvent::Started,
        "JOB_EVICTED" | "SHADOW_EXCEPTION" | "JOB_RECONNECT_FAILED" => JobEvent::Stopped,
        "JOB_HELD" => JobEvent::Held,
        "JOB_RELEASED" => JobEvent::Released,
        "JOB_ABORTED" => JobEvent::Removed,
        "PRESKIP" => return Some(Message::Node(name, NodeMessage::Skipped)),
        "SUBMIT_FAILURE" => return Some(Message::Node(name, NodeMessage::SubmitError(rest.split_once("} ")?.1))),
        _ => return None,
    };
    Some(Message::Node(name, NodeMessage::Event(event, job_id(rest)?.0)))
}

fn error(text: &str) -> Option<Message<'_>> {
    if starts(text, "exiting because DAG is halted") {
        return Some(Message::Halted(true));
    }
    if let Some(rest) = after(text, "error: failed to execute ") {
        return Some(Message::Node(node_name(rest.split_once(" for ")?.1)?.0, NodeMessage::ScriptCouldNotStart));
    }
    if starts(text, "error: failed to parse") {
        Some(Message::ParseFailed)
    } else if starts(text, "error: a cycle exists") {
        Some(Message::Cycle)
    } else if starts(text, "error: the following") || starts(text, "error: DAG finished but") {
        None
    } else {
        (starts(text, "error") || starts(text, "exiting because")).then_some(Message::Complaint)
    }
}

fn about_node(text: &str) -> Option<Message<'_>> {
    let (name, rest) = node_name(text)?;
    if let Some(rest) = after(rest, "job proc ") {
        let (id, rest) = job_id(rest)?;
        // DAGMan follows this remark with the usual line.
        let exit = ending(rest).filter(|_| !rest.ends_with("STATUS_ERROR"))?;
        return Some(Message::Node(name, NodeMessage::JobEnded(id, exit)));
    }
    let has_left = starts(rest, "job(s) have exited") || starts(rest, "job completed");
    has_left.then_some(Message::Node(name, NodeMessage::JobsLeftQueue))
}

fn deferrals(text: &str) -> Option<Message<'_>> {
    let rest = after(text, "note: ").filter(|rest| !rest.contains("script"))?;
    number(rest).map(Message::Deferrals)
}

fn about_submit(text: &str) -> Option<Message<'_>> {
    let rest = after(text, "job submit ").or_else(|| after(text, "node submit "))?;
    let is_last = starts(rest, "failed after");
    (is_last || starts(rest, "try ")).then_some(Message::SubmitFailed { is_last })
}

fn about_script(text: &str) -> Option<Message<'_>> {
    let (step, rest) = script_step(text)?;
    let (name, rest) = node_name(after(rest, " of ")?)?;
    Some(Message::Node(name, NodeMessage::ScriptEnded(step, ending(rest)?)))
}

/// The step in `PRE script...` or `POST script...`, and the rest.
pub(super) fn script_step(text: &str) -> Option<(Step, &str)> {
    let pre = after(text, "PRE script").map(|rest| (Step::Pre, rest));
    pre.or_else(|| after(text, "POST script").map(|rest| (Step::Post, rest)))
}

fn dump(text: &str) -> Option<Message<'_>> {
    let line = if let Some(name) = after(text, "node name: ") {
        DumpLine::Name(name)
    } else if let Some(status) = after(text, "node status: ") {
        DumpLine::Status { has_failed: status == "STATUS_ERROR" }
    } else if let Some(file) = after(text, "job submit file: ") {
        DumpLine::SubmitFile(file)
    } else {
        let (step, rest) = script_step(text)?;
        DumpLine::Script(step, rest.strip_prefix(": ")?)
    };
    Some(Message::Dump(line))
}

/// An `Error:` line is part of the list of failed nodes only after a node's name there.
pub(super) fn dump_error(text: &str) -> Option<DumpLine<'_>> {
    text.strip_prefix("Error: ").map(DumpLine::Error)
}

fn starting_with_p(text: &str) -> Option<Message<'_>> {
    if starts(text, "PRE_SKIP return value") {
        Some(Message::Node(text.rsplit(' ').next()?, NodeMessage::Skipped))
    } else if let Some(file) = after(text, "parsing ").and_then(|rest| rest.strip_suffix(" ...")) {
        Some(Message::Parsing(file))
    } else {
        starts(text, "processing error at").then_some(Message::Complaint)
    }
}

fn starting_with_r(text: &str) -> Option<Message<'_>> {
    if let Some(rest) = after(text, "retrying ").or_else(|| after(text, "looking for retry of ")) {
        let (name, rest) = node_name(rest)?;
        Some(Message::Node(name, NodeMessage::Retrying { used: number(after(rest, "(retry #")?)? }))
    } else if let Some((step, rest)) = after(text, "running ").and_then(script_step) {
        let name = node_name(after(rest, " of ")?)?.0.strip_suffix("...")?;
        Some(Message::Node(name, NodeMessage::ScriptStarted(step)))
    } else if starts(text, "running in RECOVERY mode") {
        Some(Message::Recovery)
    } else if starts(text, "received SIGUSR1") {
        Some(Message::Removed)
    } else if starts(text, "restoring halted") {
        Some(Message::Halted(true))
    } else {
        starts(text, "resuming DAG").then_some(Message::Halted(false))
    }
}

fn starting_with_s(text: &str) -> Option<Message<'_>> {
    if let Some(rest) = after(text, "submitting HTCondor ").or_else(|| after(text, "submitting Condor ")) {
        Some(Message::Node(node_name(rest)?.0, NodeMessage::Submitting))
    } else if let Some(rest) = after(text, "submitting ").filter(|rest| rest.ends_with(" on hold")) {
        Some(Message::Node(node_name(rest)?.0, NodeMessage::SubmittingOnHold))
    } else if let Some(rest) = after(text, "starting service ") {
        Some(Message::Node(node_name(rest)?.0.strip_suffix("...")?, NodeMessage::ServiceStarted))
    } else if let Some(rest) = after(text, "shortcutting ") {
        Some(Message::Node(node_name(rest)?.0, NodeMessage::NoMoreRetries))
    } else if starts(text, "starting final node") {
        Some(Message::FinalStarted)
    } else {
        starts(text, "submit error").then_some(Message::Complaint)
    }
}

fn rare(text: &str) -> Option<Message<'_>> {
    const COMPLAINTS: [&str; 4] = ["could not ", "create_process", "from submit: ERROR", "... ERROR"];
    if let Some(reason) = after(text, "hold reason: ") {
        Some(Message::HoldReason(reason))
    } else if starts(text, "MultiLogFiles: truncating") {
        Some(Message::NodesLogEmptied)
    } else if starts(text, "looking for retry") {
        starting_with_r(text)
    } else if let Some(signal) = after(text, "caught signal ") {
        number(signal).map(|signal| Message::Crashed { signal })
    } else if starts(text, "halting DAGMan") {
        Some(Message::Halted(true))
    } else if let Some(file) = after(text, "using rescue DAG ") {
        Some(Message::UsingRescue(file))
    } else if let Some(file) = after(text, "writing rescue DAG to ") {
        file.strip_suffix("...").map(Message::WroteRescue)
    } else if let Some(id) = after(text, "workflow batch-id: <") {
        number(id).map(Message::BatchId)
    } else if starts(text, "failed to parse") {
        Some(Message::ParseFailed)
    } else if starts(text, "... ERROR: a cycle exists") {
        Some(Message::Cycle)
    } else if starts(text, "warning: failed to get attribute DAGNodeName") {
        Some(Message::IsTopDag)
    } else if starts(text, "warning") {
        Some(Message::Warning)
    } else {
        (starts(text, "failed to ") || COMPLAINTS.iter().any(|words| starts(text, words))).then_some(Message::Complaint)
    }
}
