//! What a policy expression is about, by the attributes that it tests and what it compares them with.

use crate::diagnose::registry::RuleId;
use crate::event::expression::{Expression, IF_THEN_ELSE, Kind, Operator};

/// The ways in which one expression can be true are followed up to this number.
const MAX_ALTERNATIVES: usize = 64;
/// Real policies have a few hundred bytes. A longer one than this is not read.
const MAX_BYTES: usize = 16 * 1024;

/// What a policy or a rule is about. Where one condition tests several, the first here is taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Topic {
    /// Time spent on hold, idle, suspended or in the queue.
    Waiting,
    MemoryUnused,
    DiskUnused,
    Exit,
    Memory,
    Disk,
    Starts,
    /// More cores were busy than were requested.
    Cpus,
    /// The cores or GPUs were mostly idle, or the job used too much CPU time.
    CpuUse,
    MemoryRequest,
    DiskRequest,
    CpusRequest,
    ShortRun,
    Runtime,
}

impl Topic {
    pub fn cause(self) -> RuleId {
        match self {
            Self::Waiting | Self::Cpus | Self::CpuUse => RuleId::PolicyOther,
            Self::MemoryUnused | Self::DiskUnused => RuleId::RequestTooHigh,
            Self::MemoryRequest | Self::DiskRequest | Self::CpusRequest => RuleId::RequestTooHigh,
            Self::Exit | Self::ShortRun => RuleId::JobExitPolicy,
            Self::Memory => RuleId::MemoryExceeded,
            Self::Disk => RuleId::DiskExceeded,
            Self::Starts => RuleId::TooManyRestarts,
            Self::Runtime => RuleId::RuntimeExceeded,
        }
    }

    pub fn noun(self) -> &'static str {
        match self {
            Self::Waiting => "time in the queue",
            Self::Memory | Self::MemoryUnused | Self::MemoryRequest => "memory",
            Self::Disk | Self::DiskUnused | Self::DiskRequest => "disk",
            Self::Cpus | Self::CpuUse | Self::CpusRequest => "CPU use",
            Self::Exit => "exit code",
            Self::Starts => "number of starts",
            Self::ShortRun | Self::Runtime => "run time",
        }
    }

    /// The request that a site's words name first.
    pub fn of_request_in(text: &str) -> Option<Self> {
        let text = text.to_ascii_lowercase();
        let names = [
            ("memory", Self::MemoryRequest),
            ("disk", Self::DiskRequest),
            ("cpu", Self::CpusRequest),
            ("cores", Self::CpusRequest),
        ];
        names.into_iter().filter_map(|(name, topic)| Some((text.find(name)?, topic))).min().map(|(_, topic)| topic)
    }

    /// Such a test usually only says when another applies: "after an hour, if it uses no CPU".
    fn is_a_precondition(self) -> bool {
        self >= Self::MemoryRequest
    }
}

/// What an attribute measures.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Measure {
    /// With the MB in one of its units.
    MemoryUsed(f64),
    DiskUsed,
    MemoryAsked,
    DiskAsked,
    CpusAsked,
    CoresBusy,
    CpuTime,
    Exit,
    Starts,
    TimeRun,
    /// These three are dates, so the time since one grows as it shrinks.
    StartDate,
    StatusDate,
    QueueDate,
}

fn measure(attribute: &str) -> Option<Measure> {
    Some(match attribute.to_ascii_lowercase().trim_end_matches("_raw") {
        "memoryusage" => Measure::MemoryUsed(1.0),
        "residentsetsize" | "imagesize" | "proportionalsetsizekb" => Measure::MemoryUsed(1.0 / 1024.0),
        "diskusage" => Measure::DiskUsed,
        "requestmemory" | "memory" | "memoryprovisioned" => Measure::MemoryAsked,
        "requestdisk" | "disk" | "diskprovisioned" => Measure::DiskAsked,
        "requestcpus" | "cpus" | "cpusprovisioned" | "requestgpus" => Measure::CpusAsked,
        "cpususage" => Measure::CoresBusy,
        "remoteusercpu"
        | "remotesyscpu"
        | "cumulativeremoteusercpu"
        | "cumulativeremotesyscpu"
        | "gpusaverageusage"
        | "gpususage" => Measure::CpuTime,
        "exitcode" | "exitbysignal" | "exitsignal" | "exitstatus" => Measure::Exit,
        "numjobstarts"
        | "jobruncount"
        | "numshadowstarts"
        | "numshadowexceptions"
        | "numrestarts"
        | "numjobmatches"
        | "numjobcompletions"
        | "numholds"
        | "numsystemholds"
        | "numvacates"
        | "numjobreconnects" => Measure::Starts,
        "remotewallclocktime"
        | "lastremotewallclocktime"
        | "totaljobruntime"
        | "committedtime"
        | "cumulativeslottime" => Measure::TimeRun,
        "jobstartdate"
        | "jobcurrentstartdate"
        | "jobcurrentstartexecutingdate"
        | "joblaststartdate"
        | "shadowbday"
        | "jobstart"
        | "lastmatchtime" => Measure::StartDate,
        "enteredcurrentstatus" | "enteredcurrentactivity" => Measure::StatusDate,
        "qdate" | "completiondate" | "lastsuspensiontime" => Measure::QueueDate,
        _ => return None,
    })
}

/// A number in a policy that is the limit, so that only a change to the policy lifts it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Threshold<'t> {
    /// As the expression has it, and within the expression's text.
    pub text: &'t str,
    pub value: f64,
    /// What one of its units is, in MB or seconds, if that is plain.
    pub unit: Option<f64>,
}

impl Threshold<'_> {
    /// `expression`, which it is a part of, with another number in its place.
    pub fn replaced_in(&self, expression: &str, number: f64) -> String {
        let start = self.text.as_ptr().addr() - expression.as_ptr().addr();
        format!("{}{}{}", &expression[..start], number.ceil(), &expression[start + self.text.len()..])
    }
}

/// One way for an expression to be true.
#[derive(Clone, Debug, Default, PartialEq)]
struct Condition<'t> {
    tests: Vec<(Topic, Option<Threshold<'t>>)>,
    status: Option<f64>,
    /// A test of the time in the present state, whose meaning depends on `status`.
    time_in_state: Option<Option<Threshold<'t>>>,
    /// `NumJobStarts > 0`, which is about restarts only if nothing else is tested.
    has_started: bool,
}

const RUNNING: f64 = 2.0;
const HELD: f64 = 5.0;

impl<'t> Condition<'t> {
    fn and(&self, other: &Self) -> Self {
        Self {
            tests: [self.tests.as_slice(), &other.tests].concat(),
            status: self.status.or(other.status),
            time_in_state: self.time_in_state.or(other.time_in_state),
            has_started: self.has_started || other.has_started,
        }
    }

    fn test(mut self) -> Test<'t> {
        let mut is_certain = true;
        match (self.status, self.time_in_state) {
            (Some(HELD), _) => return Test { topic: Some(Topic::Waiting), threshold: None, is_certain },
            (Some(RUNNING), Some(threshold)) => self.tests.push((Topic::Runtime, threshold)),
            (Some(_), Some(_)) if self.tests.is_empty() => self.tests.push((Topic::Waiting, None)),
            (None, Some(threshold)) if self.tests.is_empty() => {
                self.tests.push((Topic::Runtime, threshold));
                is_certain = false;
            }
            _ if self.has_started && self.tests.is_empty() => self.tests.push((Topic::Starts, None)),
            _ => {}
        }
        // Beside another test, a job's age only says when that one applies.
        if self.tests.iter().any(|&(topic, _)| topic != Topic::Waiting) {
            self.tests.retain(|&(topic, _)| topic != Topic::Waiting);
        }
        let Some(&(topic, threshold)) = self.tests.iter().min_by_key(|(topic, _)| *topic) else {
            return Test { topic: None, threshold: None, is_certain };
        };
        let agrees = |other: Topic| other.cause() == topic.cause() || other.is_a_precondition();
        is_certain &= self.tests.iter().all(|&(other, _)| agrees(other));
        Test { topic: Some(topic), threshold, is_certain }
    }
}

/// One thing that an expression tests. Its topic is `None` if it tests nothing that we know.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Test<'t> {
    pub topic: Option<Topic>,
    pub threshold: Option<Threshold<'t>>,
    pub is_certain: bool,
}

/// The tests of which any one makes the expression true. There are none if it can't be read.
pub(crate) fn tests(expression: &str) -> Vec<Test<'_>> {
    if expression.len() > MAX_BYTES {
        return Vec::new();
    }
    let Some(expression) = Expression::parse(expression) else { return Vec::new() };
    let mut tests: Vec<Test<'_>> = Vec::new();
    for test in conditions(&expression, false).unwrap_or_default().into_iter().map(Condition::test) {
        if !tests.contains(&test) {
            tests.push(test);
        }
    }
    tests
}

/// The ways for `expression` to be true, or to be false if `is_negated`. `None` if there are too many.
fn conditions<'t>(expression: &Expression<'t>, is_negated: bool) -> Option<Vec<Condition<'t>>> {
    let found = match &expression.kind {
        Kind::Unary('!', inside) => conditions(inside, !is_negated)?,
        Kind::Name(_) if expression.is_named(if is_negated { "true" } else { "false" }) => Vec::new(),
        Kind::Name(_) if expression.is_named("undefined") => Vec::new(),
        Kind::Binary(left, operator @ (Operator::And | Operator::Or), right) => {
            let (left, right) = (conditions(left, is_negated)?, conditions(right, is_negated)?);
            if (*operator == Operator::And) != is_negated { both(&left, &right) } else { [left, right].concat() }
        }
        Kind::Binary(left, Operator::OrElse, _) => conditions(left, is_negated)?,
        Kind::Binary(left, operator @ (Operator::Equal | Operator::Unequal), right)
            if right.is_named("true") || right.is_named("false") =>
        {
            let keeps_its_sense = (*operator == Operator::Equal) == right.is_named("true");
            conditions(left, is_negated == keeps_its_sense)?
        }
        Kind::Binary(left, operator, right) => vec![comparison(left, *operator, right, is_negated)],
        Kind::Call(name, arguments) if name.eq_ignore_ascii_case(IF_THEN_ELSE) && arguments.len() == 3 => {
            // The condition counts only where it alone decides, as in `ifThenElse(DiskUsage > 9, true, false)`.
            let branch = |at: usize, is_else| match arguments[at].kind {
                Kind::Name(_) => {
                    Some(both(&conditions(&arguments[at], is_negated)?, &conditions(&arguments[0], is_else)?))
                }
                _ => conditions(&arguments[at], is_negated),
            };
            [branch(1, false)?, branch(2, true)?].concat()
        }
        Kind::Name(name) if measure(name) == Some(Measure::Exit) => vec![testing(Topic::Exit, None)],
        _ => vec![Condition::default()],
    };
    (found.len() <= MAX_ALTERNATIVES).then_some(found)
}

fn both<'t>(left: &[Condition<'t>], right: &[Condition<'t>]) -> Vec<Condition<'t>> {
    left.iter().flat_map(|one| right.iter().map(|other| one.and(other))).collect()
}

fn testing(topic: Topic, threshold: Option<Threshold<'_>>) -> Condition<'_> {
    Condition { tests: vec![(topic, threshold)], ..Condition::default() }
}

/// The attributes in `expression`, each with whether the value grows with it.
fn measures(expression: &Expression<'_>, grows: bool, found: &mut Vec<(Measure, bool)>) {
    match &expression.kind {
        Kind::Name(name) => found.extend(measure(name).map(|measure| (measure, grows))),
        Kind::Binary(left, operator, right) => {
            measures(left, grows, found);
            measures(right, grows != matches!(operator, Operator::Minus | Operator::Divide), found);
        }
        Kind::Call(name, arguments) => {
            let is_choice = name.eq_ignore_ascii_case(IF_THEN_ELSE);
            for argument in arguments.iter().skip(is_choice.into()) {
                measures(argument, grows, found);
            }
        }
        Kind::Unary('-', inside) => measures(inside, !grows, found),
        _ => {}
    }
}

fn comparison<'t>(
    left: &Expression<'t>,
    operator: Operator,
    right: &Expression<'t>,
    is_negated: bool,
) -> Condition<'t> {
    match (operator, is_negated) {
        (Operator::Greater, false) | (Operator::Less, true) => excess(left, right),
        (Operator::Less, false) | (Operator::Greater, true) => excess(right, left),
        (Operator::Equal | Operator::Unequal, _) if !right.is_named("undefined") => {
            equality(left, right, (operator == Operator::Equal) != is_negated)
        }
        _ => Condition::default(),
    }
}

fn equality<'t>(left: &Expression<'t>, right: &Expression<'t>, is_equal: bool) -> Condition<'t> {
    let mut found = Vec::new();
    measures(left, true, &mut found);
    let has = |wanted| found.iter().any(|&(measure, _)| measure == wanted);
    if has(Measure::Exit) {
        return testing(Topic::Exit, None);
    }
    Condition {
        status: right.constant().filter(|_| is_equal && left.is_named("JobStatus")),
        has_started: has(Measure::Starts) && is_equal != (right.constant() == Some(0.0)),
        ..Condition::default()
    }
}

/// What it means that `more` is greater than `less`.
fn excess<'t>(more: &Expression<'t>, less: &Expression<'t>) -> Condition<'t> {
    let mut found = Vec::new();
    measures(more, true, &mut found);
    measures(less, false, &mut found);
    let is_high = |wanted| found.contains(&(wanted, true));
    let is_low = |wanted| found.contains(&(wanted, false));
    let memory = found.iter().find_map(|&(measure, is_high)| match measure {
        Measure::MemoryUsed(unit) => Some((unit, is_high)),
        _ => None,
    });
    let limit = less.constant();
    let threshold = |unit| limit.map(|value| Threshold { text: less.text, value, unit });
    let size = |unit| threshold(matches!(more.kind, Kind::Name(_)).then_some(unit));
    // `time() - JobStartDate` is in seconds, but `(time() - JobStartDate) / 3600` is not.
    let seconds = threshold((!more.text.contains(['*', '/'])).then_some(1.0));
    let is_ratio_to_request = is_low(Measure::MemoryAsked) || is_low(Measure::DiskAsked);

    if is_high(Measure::Exit) || is_low(Measure::Exit) {
        return testing(Topic::Exit, None);
    }
    if is_high(Measure::Starts) {
        let is_first_start = limit.is_some_and(|limit| limit < 1.0);
        return match is_first_start {
            true => Condition { has_started: true, ..Condition::default() },
            false => testing(Topic::Starts, size(1.0)),
        };
    }
    // `MemoryUsage > 0` only asks whether it has been measured.
    if limit == Some(0.0) && found.len() == 1 && !more.text.contains('-') {
        return Condition::default();
    }
    match memory {
        Some((unit, true)) => return testing(Topic::Memory, size(unit).filter(|_| !is_ratio_to_request)),
        Some((_, false)) if is_high(Measure::MemoryAsked) => return testing(Topic::MemoryUnused, None),
        _ => {}
    }
    if is_high(Measure::DiskUsed) {
        testing(Topic::Disk, size(1.0 / 1024.0).filter(|_| !is_ratio_to_request))
    } else if is_low(Measure::DiskUsed) && is_high(Measure::DiskAsked) {
        testing(Topic::DiskUnused, None)
    } else if is_high(Measure::CoresBusy) || (is_high(Measure::CpuTime) && is_low(Measure::CpusAsked)) {
        testing(Topic::Cpus, None)
    } else if is_low(Measure::CoresBusy) || is_low(Measure::CpuTime) || is_high(Measure::CpuTime) {
        testing(Topic::CpuUse, None)
    } else if is_high(Measure::MemoryAsked) && limit.is_some() {
        testing(Topic::MemoryRequest, size(1.0))
    } else if is_high(Measure::DiskAsked) && limit.is_some() {
        testing(Topic::DiskRequest, size(1.0 / 1024.0))
    } else if is_high(Measure::CpusAsked) && limit.is_some() {
        testing(Topic::CpusRequest, size(1.0))
    } else if is_high(Measure::TimeRun) || is_low(Measure::StartDate) {
        testing(Topic::Runtime, seconds)
    } else if is_low(Measure::TimeRun) || is_high(Measure::StartDate) {
        testing(Topic::ShortRun, None)
    } else if is_low(Measure::StatusDate) {
        Condition { time_in_state: Some(seconds), ..Condition::default() }
    } else if is_low(Measure::QueueDate) {
        testing(Topic::Waiting, None)
    } else {
        Condition::default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn topics(expression: &str) -> Vec<Option<Topic>> {
        tests(expression).iter().map(|test| test.topic).collect()
    }

    #[test]
    fn the_way_of_a_comparison_decides_its_topic() {
        let cases = [
            ("MemoryUsage > RequestMemory", Topic::Memory),
            ("MY.RequestMemory * 1.5 < MY.MemoryUsage", Topic::Memory),
            ("!(ResidentSetSize / 1024 <= RequestMemory)", Topic::Memory),
            ("ifThenElse(isUndefined(MemoryUsage), false, MemoryUsage > 9) =?= true", Topic::Memory),
            ("MemoryUsage > 0 && MemoryUsage < 0.1 * RequestMemory", Topic::MemoryUnused),
            ("RequestMemory / MemoryUsage > 10 && RemoteWallClockTime > 600", Topic::MemoryUnused),
            ("RequestMemory > 32000", Topic::MemoryRequest),
            ("RequestMemory > 0 && NumJobStarts > 0 && DiskUsage > RequestDisk", Topic::Disk),
            ("JobStatus == 2 && time() - EnteredCurrentStatus > 60", Topic::Runtime),
            ("JobStatus == 1 && time() - EnteredCurrentStatus > 60", Topic::Waiting),
            ("JobStatus == 5 && MemoryUsage > 9", Topic::Waiting),
            ("JobStatus == 1 && NumJobStarts > 0", Topic::Starts),
            ("(CurrentTime - JobStartDate) < 60", Topic::ShortRun),
            ("RemoteUserCpu / RemoteWallClockTime < 0.1 && time() - JobStartDate > 60", Topic::CpuUse),
            ("CpusUsage > RequestCpus + 0.8", Topic::Cpus),
            ("ExitBySignal", Topic::Exit),
        ];
        for (expression, topic) in cases {
            assert_eq!(topics(expression), [Some(topic)], "{expression}");
        }
        assert_eq!(topics(r#"Owner == "MemoryUsage > 9""#), [None]);
        assert_eq!(topics("DiskUsage > 9 || ImageSize > 9"), [Some(Topic::Disk), Some(Topic::Memory)]);
    }

    #[test]
    fn a_number_is_a_threshold_and_a_share_of_the_request_is_not() {
        let threshold = |expression| tests(expression)[0].threshold;
        let two_hours = Threshold { text: "(2 * 3600)", value: 7200.0, unit: Some(1.0) };
        assert_eq!(threshold("JobStatus == 2 && (time() - JobStartDate) > (2 * 3600)"), Some(two_hours));
        assert_eq!(threshold("2048 < ImageSize").and_then(|it| Some(it.value * it.unit?)), Some(2.0));
        assert_eq!(threshold("MemoryUsage / RequestMemory > 1.5"), None);
    }

    #[test]
    fn too_many_ways_to_be_true_are_not_followed() {
        assert_eq!(tests(&["(DiskUsage > 1 || ImageSize > 1)"; 40].join(" && ")), []);
    }
}
