//! A finding for each group of stopped jobs.

use std::path::{Path, PathBuf};

use super::case::Case;
use super::group::{Distinct, Group, Grouper, MAX_DISTINCT};
use super::stop::{StopClassifier, StopKind};
use crate::diagnose::classify::{Certainty, HoldRule, Side, Statement, Then, figures};
use crate::diagnose::codes;
use crate::diagnose::context::Context;
use crate::diagnose::diagnosis::Diagnosis;
use crate::diagnose::failures::groups::{Failure, by_error};
use crate::diagnose::finding::Severity;
use crate::diagnose::managed;
use crate::diagnose::needs::{HoldNeeds, Needs};
use crate::diagnose::registry::RuleId;
use crate::diagnose::stderr;
use crate::diagnose::step::Step;
use crate::diagnose::storage::here_and_now;
use crate::diagnose::wording::{count, list, quoted};
use crate::job::{Job, Origin};
use crate::model::Dag;

/// Past this many different errors, the rest are one group.
const MAX_ERRORS: usize = 20;

/// A diagnosis for each group of jobs that stopped in one of these ways.
pub(crate) fn stopped_jobs(context: Context<'_>, wanted: &[StopKind]) -> Vec<Diagnosis> {
    diagnose_groups(&groups(context, wanted), context)
}

/// Adds what the causes of those groups need to have read.
pub(crate) fn add_needs(context: Context<'_>, wanted: &[StopKind], needs: &mut Needs) {
    for group in &groups(context, wanted) {
        let case = Case::new(group, context.model);
        needs.stderr.extend(jobs_to_read(&case).iter().map(|job| job.this));
        needs.mounts.extend(path_to_look_at(&case).map(PathBuf::from));
        if let HoldNeeds::Inputs(_) = needs_of(&case) {
            let parents = stderr::first_few(&group.jobs).iter().flat_map(|job| Dag::parent_jobs(context.model, job));
            needs.results.extend(parents.map(|parent| parent.this));
        }
        if let HoldNeeds::Existence(paths) | HoldNeeds::Inputs(paths) = needs_of(&case) {
            needs.existence.extend(paths(&case).into_iter().map(PathBuf::from));
        }
    }
}

fn groups<'a>(context: Context<'a>, wanted: &[StopKind]) -> Vec<Group<'a>> {
    let mut grouper = Grouper::new(context);
    let mut failures = Vec::new();
    for &job in context.jobs {
        let Some(stop) = StopKind::of(job).filter(|stop| wanted.contains(stop)) else { continue };
        let Some(classified) = grouper.classifier.job(job) else { continue };
        if managed::is_expected_stop(context.model, job, classified.verdict.cause) {
            continue;
        }
        let is_by_error = matches!(classified.verdict.cause.rule().hold_check(), Some((HoldNeeds::Errors, _)));
        let facts = if is_by_error { context.snapshot().job_files.of(job) } else { None };
        match facts.and_then(|facts| facts.error()).filter(|error| error.is_recognised) {
            Some(error) => failures.push(Failure { job, error, facts }),
            None => grouper.add(classified, stop, Some(job)),
        }
    }
    for (place, group) in by_error(&failures).into_iter().enumerate() {
        for &Failure { job, error, .. } in group.iter().copied() {
            if let Some((stop, classified)) = StopKind::of(job).zip(grouper.classifier.job(job)) {
                grouper.add_with_error(classified, stop, Some(job), (place < MAX_ERRORS).then_some((place, error)));
            }
        }
    }
    grouper.finish()
}

fn needs_of(case: &Case<'_>) -> HoldNeeds {
    case.verdict.cause.rule().hold_check().map_or(HoldNeeds::Mount, |(needs, _)| needs)
}

fn jobs_to_read<'a>(case: &Case<'a>) -> &'a [&'a Job] {
    match needs_of(case) {
        HoldNeeds::Errors => &case.group.jobs,
        HoldNeeds::Stderr => stderr::first_few(&case.group.jobs),
        _ if case.target.terms().has_wrapper => stderr::first_few(&case.group.jobs),
        _ => &[],
    }
}

fn path_to_look_at<'a>(case: &Case<'a>) -> Option<&'a str> {
    match needs_of(case) {
        HoldNeeds::Mount | HoldNeeds::Stderr | HoldNeeds::Errors if case.reason.side() == Side::Submit => {
            case.path_here()
        }
        _ => None,
    }
}

pub(crate) fn diagnose_groups(groups: &[Group<'_>], context: Context<'_>) -> Vec<Diagnosis> {
    let mut diagnoses = Vec::new();
    let mut read: Vec<&Job> = Vec::new();
    for group in groups {
        let case = Case::new(group, context.model);
        read.extend(jobs_to_read(&case));
        diagnoses.push(diagnose(case));
    }
    stderr::add_storage_faults(&mut diagnoses, stderr::storage_errors(context.model, read.into_iter()));
    diagnoses
}

fn diagnose(mut case: Case<'_>) -> Diagnosis {
    let (group, verdict, model) = (case.group, case.verdict, case.target.model);
    let cause = verdict.cause.rule();
    if let Some(rule) = verdict.rule {
        follow_rule(&mut case, rule);
    }
    if verdict.rule.is_none_or(|rule| rule.then.is_none())
        && let Some((_, advise)) = cause.hold_check()
    {
        advise(&mut case);
    }
    if let Some(summary) = verdict.rule.and_then(|rule| rule.summary.as_ref()) {
        case.summary = summary.clone();
    }
    add_help(&mut case);

    let mut diagnosis = cause.diagnosis(summary(&case)).about(&group.jobs).seen(evidence(&case));
    diagnosis.severity = severity(group.stop, verdict.cause).unwrap_or(cause.severity);
    diagnosis.certain = verdict.is_certain();
    diagnosis.remedy = case.remedy;
    diagnosis = with_facts(diagnosis, &case);
    if matches!(needs_of(&case), HoldNeeds::Stderr | HoldNeeds::Errors) {
        diagnosis = stderr::with_stderr(diagnosis, model, jobs_to_read(&case));
    } else if case.has_error() {
        // The cause is known without it, so its own steps come first.
        stderr::quote(&mut diagnosis, model, jobs_to_read(&case));
    }
    if let Some(path) = path_to_look_at(&case) {
        diagnosis.evidence.extend(here_and_now(Path::new(path), verdict.cause, model.snapshot()));
    }
    diagnosis.steps.append(&mut case.steps);
    diagnosis
}

fn follow_rule(case: &mut Case<'_>, rule: &HoldRule) {
    if let Some(advice) = &rule.advice {
        let commands = rule
            .command
            .as_deref()
            .map_or(vec![None], |command| case.with_job_ids(command).into_iter().map(Some).collect());
        case.steps.extend(commands.into_iter().map(|command| Step::run(advice, command)));
    }
    match rule.then {
        Some(Then::Release) => case.release(),
        Some(Then::Resubmit) => case.resubmit(),
        Some(Then::Wait) | None => {}
    }
}

/// A site's own rule ends with where to ask, unless a step has said so.
fn add_help(case: &mut Case<'_>) {
    let Some(rule) = case.verdict.rule.filter(|rule| rule.origin.is_some()) else { return };
    if let Some(address) = rule.help.as_ref().or(case.site.help.as_ref())
        && !case.steps.iter().any(
            |step| matches!(step, Step::Manual { text, .. } | Step::Look { why: text, .. } if text.contains(address)),
        )
    {
        case.manual(format!("For help: {address}"));
    }
}

fn summary(case: &Case<'_>) -> String {
    let subject = (!case.group.jobs.is_empty()).then(|| case.target.units());
    let (verb, cause) = (case.group.stop.verb(), &case.summary);
    match (subject, matches!(case.verdict.certainty, Certainty::Likely | Certainty::Vague)) {
        (Some(subject), false) => format!("{subject} {verb}: {cause}"),
        (Some(subject), true) => format!("{subject} {verb}, likely because {cause}"),
        (None, false) => cause.clone(),
        (None, true) => format!("the likely cause: {cause}"),
    }
}

/// `None` leaves the cause's own.
fn severity(stop: StopKind, cause: RuleId) -> Option<Severity> {
    match (stop, cause) {
        (StopKind::Held, _) => None,
        (
            _,
            RuleId::UserRequest
            | RuleId::SubmittedOnHold
            | RuleId::Spooling
            | RuleId::Checkpointed
            | RuleId::DagAborted,
        ) => Some(Severity::Note),
        (StopKind::Evicted, RuleId::Unknown | RuleId::PolicyOther | RuleId::TransferNetwork | RuleId::HostFailure) => {
            Some(Severity::Note)
        }
        _ => Some(Severity::Warning),
    }
}

fn evidence(case: &Case<'_>) -> Vec<String> {
    let (group, reason, context) = (case.group, case.reason, case.target.context());
    let mut lines = Vec::new();
    match group.first.notice.at {
        Origin::Text if reason.text.is_empty() => {}
        Origin::Text => lines.push(quoted(reason.text)),
        at => lines.push(format!("{}: {}", context.cite(at), quoted(reason.text))),
    }
    if group.jobs.is_empty() && group.reasons > 1 {
        lines.push(format!("the text has {} of this kind", count(group.reasons, "reason")));
    }
    if let Some(job) = group.jobs.first() {
        lines.extend(other_notices(case, job));
    }
    // A code teaches something only where the words don't.
    if reason.text.is_empty() || case.verdict.certainty >= Certainty::Vague {
        lines.extend(codes::describe(group.first.notice.code, &reason));
    }
    if let Some(origin) = case.verdict.rule.and_then(|rule| rule.origin.as_ref()) {
        lines.push(format!("the site's rule at {}:{} matches it", origin.file.display(), origin.line));
    }
    lines.extend(case.site.error.iter().map(|error| format!("the site's rules were not read: {error}")));
    lines.extend(case.evidence.iter().cloned());
    if may_be_the_hosts_fault(case) {
        lines.extend(
            several(&group.hosts, "execute host").or(group
                .hosts
                .items
                .first()
                .map(|host| format!("execute host: {host}"))),
        );
    }
    if !reason.is_in_scratch() {
        lines.extend(several(&group.paths, "path"));
    }
    lines.extend(case.target.unit_names());
    lines
}

fn may_be_the_hosts_fault(case: &Case<'_>) -> bool {
    match case.verdict.cause {
        RuleId::HostFailure | RuleId::ContainerRuntime | RuleId::TransferNetwork | RuleId::HookFailed => true,
        RuleId::NoSpace | RuleId::QuotaExceeded | RuleId::IoError => case.reason.side() == Side::Execute,
        RuleId::UrlTransferFailed | RuleId::ExecutableMissing | RuleId::Unknown => case.group.reasons > 1,
        _ => false,
    }
}

/// `12 paths: a, b, c and 9 more`.
fn several(distinct: &Distinct<'_>, noun: &str) -> Option<String> {
    match distinct.items.len() {
        0 | 1 => None,
        MAX_DISTINCT => {
            Some(format!("{} or more, such as {}", count(MAX_DISTINCT, noun), list(&distinct.items[..3], 3)))
        }
        number => Some(format!("{}: {}", count(number, noun), list(&distinct.items, 3))),
    }
}

/// What else was logged of the job, if it tells of something other than the cause.
fn other_notices(case: &Case<'_>, job: &Job) -> Vec<String> {
    let Some(trouble) = job.trouble() else { return Vec::new() };
    let (context, told) = (case.target.context(), case.group.first.notice);
    let mut classifier = StopClassifier::new(&case.site.rules);
    let earlier = trouble.setback.as_deref().filter(|&setback| {
        let verdict = classifier.notice(setback).verdict;
        verdict.cause != case.verdict.cause && verdict.certainty < Certainty::Vague
    });
    let mut lines = Vec::new();
    for (when, notice) in
        [("earlier", earlier), ("then held", trouble.hold.as_ref()), ("then removed", trouble.removal.as_deref())]
    {
        if let Some(notice) = notice.filter(|&notice| notice != told) {
            lines.push(format!("{}: {when}: {}", context.cite(notice.at), quoted(&notice.text)));
        }
    }
    lines
}

fn with_facts(diagnosis: Diagnosis, case: &Case<'_>) -> Diagnosis {
    let (reason, notice) = (case.reason, case.group.first.notice);
    let whole = |size: Option<f64>| size.map(|size| size.round() as u64);
    let (words, url, http_status) = match reason.statement {
        // Only a path, or a program's arguments, could give figures here.
        Statement::File(_) | Statement::Policy(_) => ("", None, None),
        Statement::Plugin(words) => ("", figures::url(words), figures::http_status(words)),
        _ => (reason.text, None, None),
    };
    let sizes = if words.is_empty() { Default::default() } else { case.group.first.sizes() };
    diagnosis
        .fact("code", notice.code)
        .fact("subcode", notice.subcode)
        .fact("errno", reason.errno().map(|errno| errno.raw_os_error()))
        .about_path(reason.path())
        .fact("url", url)
        .fact("http_status", http_status)
        .fact("limit_mb", whole(if case.verdict.cause == RuleId::RequestTooHigh { sizes.cap() } else { sizes.limit }))
        .fact("used_mb", whole(sizes.used.filter(|_| case.verdict.cause != RuleId::RequestTooHigh)))
        .fact("suggested_mb", case.suggested_mb)
        .fact("exit_code", figures::exit_code(words))
        .fact("signal", figures::signal(words))
}
