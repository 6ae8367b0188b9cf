//! The job went over a limit of memory, disk or time.

use super::own_policy::FixedLimit;
use super::requests::ResourceRequest;
use crate::diagnose::classify::{Author, OUT_OF_MEMORY, Statement, Topic, figures};
use crate::diagnose::finding::Severity;
use crate::diagnose::holds::case::{Case, Edit};
use crate::diagnose::holds::limit::raised;
use crate::diagnose::registry::RuleId;
use crate::diagnose::rule::{Check, Rule};
use crate::diagnose::step::{Limit, NewValue, Precondition, Raise};
use crate::diagnose::wording::{duration, request_size};
use crate::job::HoldCode;

/// A limit this far below the request is not the request's, which is rounded up, but a number of its own.
const FAR_BELOW: f64 = 0.9;
/// The first release with `retry_request_memory`.
const RETRIES_REQUESTS: (u32, u32) = (25, 2);

pub(crate) const MEMORY_EXCEEDED: Rule = Rule {
    id: RuleId::MemoryExceeded,
    severity: Severity::Error,
    title: "memory use went over its limit",
    about: "The kernel, Docker, a policy or a remote batch system stopped the job. The last measured use can be \
            far below the limit, since it is sampled only now and then, so never ask for less than the limit.",
    advice: "Raise `request_memory`, and release the job. If the limit is a number in `periodic_hold`, raise that number.",
    checks: &[Check::hold(|case| exceeded(case, &ResourceRequest::MEMORY, Topic::Memory))],
};

pub(crate) const DISK_EXCEEDED: Rule = Rule {
    id: RuleId::DiskExceeded,
    severity: Severity::Error,
    title: "scratch disk use went over its limit",
    about: "The job's folder on the execute host outgrew `request_disk` or the site's limit for one job. Input, \
            unpacked archives, temporary files and output all count.",
    advice: "Raise `request_disk`, whose unit is KB unless one is given, and release the job.",
    checks: &[Check::hold(|case| exceeded(case, &ResourceRequest::DISK, Topic::Disk))],
};

fn exceeded(case: &mut Case<'_>, request: &ResourceRequest, topic: Topic) {
    if let Some(fixed) = FixedLimit::of(case, topic) {
        return over_a_number(case, request, &fixed);
    }
    let (name, excess) = (request.resource.name(), case.group.excess);
    if let (Some(stated), Some(requested)) = (excess.stated, excess.requested)
        && stated < requested * FAR_BELOW
    {
        case.summary = format!("{name} use went over a limit of {}", request_size(stated));
        if is_by_htcondor(case) && case.settings().next().is_some() {
            case.evidence.push(format!("the request has since been raised to {}", request_size(requested)));
            return case.release_after(Precondition::Raised);
        }
        if let Some(author) = case.reason.author().filter(|_| !is_about_the_request(case)) {
            case.evidence.push(format!("that is less than its request of {}", request_size(requested)));
            return not_the_request(case, request, author);
        }
    }
    // Where the log has no request, a figure from the use alone could be below it.
    let in_file = case.request_in_file(request.resource).filter(|_| excess.requested.is_none());
    let floor = excess.limit().into_iter().chain(in_file).reduce(f64::max);
    let Some(floor) = floor.or(excess.used.filter(|_| case.group.jobs.is_empty())) else {
        return double_the_request(case, request);
    };
    if let Some(limit) = excess.stated.or(excess.requested) {
        case.summary = format!("{name} use went over the limit of {}", request_size(limit));
    }
    let cap = request.cap(&case.site.caps);
    let new = raised(floor, excess.used.unwrap_or(0.0)).min(cap.unwrap_or(u64::MAX));
    if new as f64 <= floor.max(excess.used.unwrap_or(0.0)) {
        case.evidence.push(format!("the site allows one job at most {}", request_size(new as f64)));
        return not_the_request(case, request, Author::Site);
    }
    let why = match excess.used {
        _ if cap == Some(new) => "That is the most that the site allows.".into(),
        Some(used) if used > floor || (excess.limit().is_none() && in_file.is_none()) => {
            format!("Use had reached {}, and may have been rising.", request_size(used))
        }
        _ => format!("The real need is not known, only that it is over {}.", request_size(floor)),
    };
    let mut edit = request.edit(case, format!("Raise the request to {}. {why}", request_size(new as f64)), new);
    edit.raise = Some(Raise { limit: Limit::of(request.resource), from: floor as u64, to: new });
    // Such a job sets its own request again at each eviction, which would undo the change.
    if case.settings().any(|settings| settings.has_retry_requests) {
        edit.attributes.push(("TransformOnEvict", NewValue::Expression("\"\"".into())));
    }
    case.edit(edit);
    after_raising(case, request, new);
}

fn is_by_htcondor(case: &Case<'_>) -> bool {
    matches!(case.reason.statement, Statement::Settled(..))
}

/// Whether the limit is known to follow the request. A site's words may be about a number of its own.
fn is_about_the_request(case: &Case<'_>) -> bool {
    is_by_htcondor(case) || case.reason.text.to_ascii_lowercase().contains("request")
}

fn after_raising(case: &mut Case<'_>, request: &ResourceRequest, new: u64) {
    let has_retry_requests = case.settings().any(|settings| settings.has_retry_requests);
    if has_retry_requests {
        case.manual(format!("Its `retry_{}` was not enough. Raise or remove that line too.", request.line));
    } else if is_by_htcondor(case)
        && case.reason.subcode == Some(OUT_OF_MEMORY)
        && case.target.terms().takes_submit_commands
        // It does nothing for a policy's hold, whatever that hold's words and subcode are.
        && case.reason.code.is_none_or(|code| code != HoldCode::JOB_POLICY && code != HoldCode::SYSTEM_POLICY)
        && case.settings().all(|settings| settings.version.is_none_or(|version| version >= RETRIES_REQUESTS))
    {
        let line = format!("retry_request_memory = {}", request.spell(new));
        case.manual(format!(
            "If only a few jobs need more, HTCondor 25.2 or later can give it to just those: `{line}`."
        ));
    }
    match case.reason.author().filter(|_| !is_about_the_request(case)) {
        // With the job's ad, `periodic_hold` has been read.
        Some(Author::SubmitFile) if case.settings().next().is_none() => {
            case.manual(
                "If `periodic_hold` compares the use with a number, and not with the request, raise that number.",
            );
        }
        Some(Author::Site) => {
            case.manual(format!("If it is held again at the same size, the limit is fixed. Ask {}.", case.admins()));
        }
        _ => {}
    }
}

fn double_the_request(case: &mut Case<'_>, request: &ResourceRequest) {
    let doubled = format!("{} * 2", request.attribute);
    let capped = request.cap(&case.site.caps).map(|cap| format!("min({{{doubled}, {}}})", cap * request.units_in_mb));
    if case.is_held() {
        let attributes = vec![(request.attribute, NewValue::Evaluated(capped.unwrap_or(doubled)))];
        case.edit(Edit {
            attributes,
            ..Edit::new("The text gives no figure, so raise the request to twice its size.")
        });
    } else {
        case.manual(format!("Raise `{}` in {} to about twice its size.", request.line, case.submit_file()));
        case.release();
    }
    if case.reason.author().is_some() && !is_about_the_request(case) {
        case.manual("If the limit is a fixed number in the policy, a larger request does not help.");
    }
}

fn not_the_request(case: &mut Case<'_>, request: &ResourceRequest, author: Author) {
    case.manual(match author {
        Author::SubmitFile => "A larger request would not help. Raise the number in `periodic_hold`.".into(),
        Author::Site => format!(
            "A larger request would not help, since the limit is the site's. Make the job use less {}, or ask {}.",
            request.resource.name(),
            case.admins()
        ),
    });
    case.resubmit();
}

fn over_a_number(case: &mut Case<'_>, request: &ResourceRequest, fixed: &FixedLimit<'_>) {
    let (name, excess) = (request.resource.name(), case.group.excess);
    let whose = if fixed.author == Author::Site { "the site's policy".into() } else { format!("`{}`", fixed.line()) };
    let limit = fixed.value().map_or("the number".into(), |limit| format!("the {}", request_size(limit)));
    case.summary = format!("{name} use went over {limit} in {whose}");
    if fixed.author == Author::Site {
        return not_the_request(case, request, Author::Site);
    }
    let new = fixed.value().map(|limit| raised(limit, excess.used.unwrap_or(0.0)));
    let to = new.map_or("twice its size".into(), |new| request_size(new as f64));
    let why = format!("Raise that number to {to}. A larger request alone would not help.");
    // The request must cover the new limit too, or it is the next thing to stop the job.
    let needed = new.map(|new| new.min(request.cap(&case.site.caps).unwrap_or(u64::MAX)));
    let mut more = match needed.filter(|&needed| excess.requested.is_some_and(|requested| requested < needed as f64)) {
        Some(needed) => request.edit(case, why, needed),
        None => Edit::new(why),
    };
    let limit = Limit::of(request.resource);
    more.raise = fixed.value().zip(new).map(|(from, to)| Raise { limit, from: from as u64, to });
    fixed.raise(case, new, more);
}

pub(crate) const RUNTIME_EXCEEDED: Rule = Rule {
    id: RuleId::RuntimeExceeded,
    severity: Severity::Error,
    title: "the job ran longer than it may",
    about: "The limit is the submit file's own, the site's, or a remote batch system's. A released job starts \
            again from the beginning, so it will hit the same limit unless it checkpoints.",
    advice: "Raise the limit if it is yours to raise. Otherwise split the work, or make it checkpoint.",
    checks: &[Check::hold(runtime_exceeded)],
};

/// The shortest limit that is advised, in seconds.
const SHORTEST_RUN: u64 = 60;

fn runtime_exceeded(case: &mut Case<'_>) {
    let fixed = FixedLimit::of(case, Topic::Runtime).filter(|fixed| fixed.author == Author::SubmitFile);
    let allowed = allowed_duration(case);
    let limit = match &fixed {
        Some(fixed) => fixed.value().map(|seconds| seconds as u64),
        None => allowed.and(figures::final_duration(case.reason.text)),
    };
    let cap = case.site.caps.runtime_seconds;
    let new = limit.map(|limit| limit.saturating_mul(2).max(SHORTEST_RUN).min(cap.unwrap_or(u64::MAX)));
    if let Some(limit) = limit {
        case.summary = format!("the run took longer than the {} allowed", duration(limit));
    }
    let why = format!("Raise the limit to {}, unless the job was stuck.", new.map_or("twice as long".into(), duration));
    let raise = limit.zip(new).map(|(from, to)| Raise { limit: Limit::Time, from, to });
    let is_at_the_cap = limit.is_some() && new <= limit;
    match (fixed, allowed.zip(new)) {
        (Some(fixed), _) if !is_at_the_cap => fixed.raise(case, new, Edit { raise, ..Edit::new(why) }),
        (None, Some(((attribute, line), new))) if !is_at_the_cap => {
            let attributes = vec![(attribute, NewValue::Number(new))];
            case.edit(Edit { attributes, lines: vec![(line, new.to_string())], raise, ..Edit::new(why) });
        }
        _ => {
            let cap = cap.map_or(String::new(), |cap| format!(" of {}", duration(cap)));
            case.manual(match (case.reason.author(), allowed) {
                (_, Some((_, line))) if !is_at_the_cap => format!("Raise `{line}`, unless the job was stuck."),
                (Some(Author::SubmitFile), _) if !is_at_the_cap => {
                    format!("The limit is in `periodic_hold` or `periodic_remove`. Raise it in {}.", case.submit_file())
                }
                _ => format!(
                    "Split the work into shorter jobs, or ask {} how to get more than the site's limit{cap}.",
                    case.admins()
                ),
            });
            case.resubmit();
        }
    }
}

/// The attribute and the submit line of the limit, if it is one of HTCondor's own two.
fn allowed_duration(case: &Case<'_>) -> Option<(&'static str, &'static str)> {
    let (code, text) = (case.reason.code, case.reason.text);
    if code == Some(HoldCode::JOB_DURATION_EXCEEDED) || text.contains("allowed job duration") {
        Some(("AllowedJobDuration", "allowed_job_duration"))
    } else if code == Some(HoldCode::JOB_EXECUTE_EXCEEDED) || text.contains("allowed execute duration") {
        Some(("AllowedExecuteDuration", "allowed_execute_duration"))
    } else {
        None
    }
}
