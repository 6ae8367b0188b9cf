//! Held, removed and evicted jobs, grouped by root cause.

use crate::diagnose::RuleId;
use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::case::Case;
use super::causes::{self, Cause, Rank};
use super::reason::{Reason, Side};
use super::scene::Scene;
use super::target::{Neighbours, Target};
use super::wording::{count, list, number_ranges, quoted, shape};
use super::{Finding, Severity, codes, stderr};
use crate::job::{Job, Notice, State};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Standing {
    Held,
    Removed,
    /// Back in the queue after an attempt that went wrong.
    Evicted,
}

impl Standing {
    fn of(job: &Job) -> Option<Self> {
        match job.state {
            State::Held => Some(Self::Held),
            State::Removed => Some(Self::Removed),
            State::Idle => job.trouble().filter(|it| it.setback.is_some() && !it.setback_is_old).map(|_| Self::Evicted),
            _ => None,
        }
    }
}

/// A reason, and its cause.
pub(super) struct Verdict<'a> {
    pub reason: Reason<'a>,
    pub cause: &'static Cause,
    rank: Rank,
}

impl<'a> Verdict<'a> {
    pub fn of(reason: Reason<'a>) -> Self {
        let (cause, rank) = causes::of(&reason);
        Self { reason, cause, rank }
    }

    /// Whether it rests on a word such as "memory" or "idle" alone, with no sign that a job was stopped.
    pub fn is_only_a_topic(&self) -> bool {
        let stopped = "exceed| over|limit| max|allowed|quota| too |more than|longer|less than|greater|above|beyond|out of|\
                       enough|insufficient| used|usage|request|held|hold|remov|evict|vacat|preempt|kill|abort|terminat|\
                       stop|stuck|violat|policy|expression|periodic|expired|reached|timeout|timed|fail|error|high|missed";
        let is_a_limit = matches!(
            self.cause.rule.id,
            RuleId::MemoryExceeded | RuleId::DiskExceeded | RuleId::RuntimeExceeded | RuleId::PolicyOther
        );
        is_a_limit
            && matches!(self.rank, Rank::Counter | Rank::Resource)
            && self.reason.code.is_none()
            && !self.reason.says(stopped)
    }
}

/// All that the causes' tests see: the words, the path's shape, and the code, subcode and errno.
type Wording = (String, Option<String>, [Option<i32>; 3]);

/// Judges each text once, and each wording once: thousands of holds differ only in a name.
#[derive(Default)]
pub(super) struct Judge<'a> {
    pub verdicts: Vec<Verdict<'a>>,
    by_text: FxHashMap<(&'a str, Option<i32>, Option<i32>), usize>,
    by_wording: FxHashMap<Wording, (&'static Cause, Rank)>,
}

impl<'a> Judge<'a> {
    pub fn notice(&mut self, notice: &'a Notice) -> usize {
        *self.by_text.entry((&notice.text, notice.code.map(|code| code.0), notice.subcode)).or_insert_with(|| {
            let reason = Reason::new(&notice.text, notice.code.map(|code| code.0), notice.subcode);
            // No rule reads the figure of a size.
            let words =
                if reason.limit_mb.or(reason.used_mb).is_some() { shape(&reason.words) } else { reason.words.clone() };
            let wording = (words, reason.path.map(shape), [reason.code, reason.subcode, reason.errno]);
            let (cause, rank) = *self.by_wording.entry(wording).or_insert_with(|| causes::of(&reason));
            self.verdicts.push(Verdict { reason, cause, rank });
            self.verdicts.len() - 1
        })
    }

    /// The notice that best tells why the job stopped, and its verdict's index.
    pub fn job(&mut self, job: &'a Job) -> Option<(&'a Notice, usize)> {
        let trouble = job.trouble()?;
        let setback = trouble.setback.as_ref().filter(|_| !trouble.setback_is_old);
        // A job that was removed while on hold failed for the reason of the hold.
        let notices = match Standing::of(job)? {
            Standing::Evicted => [setback, None, None],
            _ => [trouble.hold.as_ref(), trouble.removal.as_ref().filter(|_| trouble.hold.is_none()), setback],
        };
        let judged: Vec<_> = notices.into_iter().flatten().map(|notice| (notice, self.notice(notice))).collect();
        judged.into_iter().min_by_key(|&(_, verdict)| self.verdicts[verdict].rank.max(Rank::Fallback))
    }
}

/// What parts the jobs of one cause, because they need different fixes.
fn variant(verdict: &Verdict<'_>, job: &Job) -> String {
    let reason = &verdict.reason;
    match verdict.cause.rule.id {
        RuleId::MemoryExceeded | RuleId::DiskExceeded => causes::limit_of(verdict.cause, reason, Some(job))
            .map(|limit| limit.log2().ceil().to_string())
            .unwrap_or_default(),
        RuleId::UrlTransferFailed => format!("{:?}", reason.http_status()),
        RuleId::NoSpace | RuleId::QuotaExceeded | RuleId::PermissionDenied | RuleId::IoError => {
            format!("{:?}", (reason.side(), reason.code, reason.errno))
        }
        RuleId::RuntimeExceeded | RuleId::TransferTooLarge => format!("{:?}", reason.code),
        RuleId::Unknown
        | RuleId::PolicyOther
        | RuleId::UserRequest
        | RuleId::GridError
        | RuleId::Credential
        | RuleId::SubmitError => shape(&reason.words),
        _ => String::new(),
    }
}

/// A finding for each group of jobs that stand in one of these ways.
pub(crate) fn stopped_jobs(scene: Scene<'_>, wanted: &[Standing]) -> Vec<Finding> {
    let (mut judge, neighbours) = (Judge::default(), Neighbours::new(scene.model));
    let mut groups = BTreeMap::<_, Vec<(&Job, &Notice, usize)>>::new();
    for &job in scene.jobs {
        let Some(standing) = Standing::of(job).filter(|standing| wanted.contains(standing)) else { continue };
        let Some((notice, index)) = judge.job(job) else { continue };
        let verdict = &judge.verdicts[index];
        let map = scene.map_of(job).map(|map| map.map.source);
        let key = (standing, verdict.cause.rule.id, job.schedd.as_deref(), map, variant(verdict, job));
        groups.entry(key).or_default().push((job, notice, index));
    }
    let finding = |((standing, ..), members): ((Standing, _, _, _, _), Vec<(&Job, &Notice, usize)>)| {
        let jobs: Vec<&Job> = members.iter().map(|member| member.0).collect();
        let reasons: Vec<&Reason<'_>> = members.iter().map(|member| &judge.verdicts[member.2].reason).collect();
        let (job, notice, index) = members[0];
        let seen = format!("{}: {}", scene.cite(notice.at), quoted(&notice.text));
        let mut finding =
            explain(&judge.verdicts[index], &reasons, Target { scene, jobs: &jobs }, standing, &neighbours);
        finding.evidence.splice(..0, [seen].into_iter().chain(sequel(scene, job, notice)));
        finding
    };
    groups.into_iter().map(finding).collect()
}

/// What else was logged around the notice that tells the cause.
fn sequel(scene: Scene<'_>, job: &Job, cause: &Notice) -> Vec<String> {
    let Some(trouble) = job.trouble() else { return Vec::new() };
    let earlier = (
        "earlier",
        if trouble.setback.as_ref().is_some_and(|it| cause.text.contains(&*it.text) || it.text.contains(&*cause.text)) {
            &None
        } else {
            &trouble.setback
        },
    );
    let later = [earlier, ("then held", &trouble.hold), ("then removed", &trouble.removal)].into_iter();
    let later = later.filter_map(|(verb, notice)| Some((verb, notice.as_ref().filter(|&notice| notice != cause)?)));
    later.map(|(verb, notice)| format!("{}: {verb}: {}", scene.cite(notice.at), quoted(&notice.text))).collect()
}

/// Runs the cause's rule on a group, and adds what every such finding has.
pub(super) fn explain(
    verdict: &Verdict<'_>,
    reasons: &[&Reason<'_>],
    target: Target<'_>,
    standing: Standing,
    neighbours: &Neighbours<'_>,
) -> Finding {
    let Verdict { reason, cause, .. } = verdict;
    let summary = cause.rule.title.into();
    let mut case = Case {
        reason,
        reasons,
        target,
        standing,
        selectors: if standing == Standing::Held { target.selectors(neighbours) } else { Vec::new() },
        summary,
        fixes: Vec::new(),
        action: None,
        wants_stderr: false,
        suggested_mb: None,
    };
    (cause.fix)(&mut case);
    let jobs = target.jobs;
    let verb = ["held", "removed", "evicted"][standing as usize];
    let summary = match target.map() {
        _ if jobs.is_empty() => case.summary.clone(),
        Some(map) => format!("{} of map {} {verb}: {}", count(jobs.len(), "component"), map.map.tag, case.summary),
        None => format!("{} {verb}: {}", count(jobs.len(), "job"), case.summary),
    };
    let severity = match (standing, cause.rule.id) {
        (Standing::Held, _) => cause.rule.severity,
        (Standing::Removed, RuleId::UserRequest | RuleId::SubmittedOnHold | RuleId::Spooling) => Severity::Note,
        (Standing::Evicted, RuleId::Unknown | RuleId::UserRequest | RuleId::PolicyOther | RuleId::TransferNetwork) => {
            Severity::Note
        }
        _ => Severity::Warning,
    };
    let whole = |size: Option<f64>| size.map(|size| size.round() as u64);
    let (exit_code, signal) = reason.exit();
    let components = target.components();
    let mut finding = cause.rule.finding(summary).rated(severity).about(jobs.iter().map(|job| job.id));
    finding = finding.seen(codes::describe(reason).filter(|_| reason.code != Some(0) || reason.text.is_empty()));
    finding = finding.seen(hosts(reasons, jobs)).seen(other_paths(&case));
    finding = finding.seen((!components.is_empty()).then(|| format!("components {}", number_ranges(&components, 12))));
    finding = finding.fact("code", reason.code).fact("subcode", reason.subcode).fact("errno", reason.errno);
    finding = finding.fact("path", reason.path).fact("url", reason.url).fact("http_status", reason.http_status());
    finding = finding
        .fact("limit_mb", whole(reason.limit_mb))
        .fact("used_mb", whole(reason.used_mb))
        .fact("suggested_mb", case.suggested_mb);
    finding = finding.fact("exit_code", exit_code).fact("signal", signal);
    if case.wants_stderr || target.map().is_some() {
        finding.stderr_wanted = stderr::first_few(jobs);
    }
    let is_ours = |path: &&str| path.starts_with('/') && reason.side() == Side::Submit && !reason.is_in_sandbox();
    Finding {
        fixes: case.fixes,
        action: case.action,
        suspect_path: reason.path.filter(is_ours).map(Into::into),
        ..finding
    }
}

fn hosts(reasons: &[&Reason<'_>], jobs: &[&Job]) -> Option<String> {
    let of_job = |index: usize| jobs.get(index).and_then(|job| job.host());
    let hosts: BTreeSet<&str> =
        reasons.iter().enumerate().filter_map(|(index, reason)| reason.host.or(of_job(index))).collect();
    match hosts.len() {
        0 => None,
        1 => Some(format!("execute host: {}", list(hosts, 1))),
        many => Some(format!("{}: {}", count(many, "execute host"), list(hosts, 3))),
    }
}

fn other_paths(case: &Case<'_>) -> Option<String> {
    let paths = case.paths();
    (paths.len() > 1 && !case.reason.is_in_sandbox())
        .then(|| format!("{}: {}", count(paths.len(), "path"), list(paths, 3)))
}
