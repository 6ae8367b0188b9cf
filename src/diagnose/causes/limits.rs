//! The job went over a limit of memory, disk or time.

use super::{Cause, Rank, best};
use crate::diagnose::case::Case;
use crate::diagnose::reason::Reason;
use crate::diagnose::wording::{duration, size};
use crate::diagnose::{Rule, RuleId, Severity};
use crate::job::Job;
use crate::job::usage::Resource;

/// A request in MB that is easy to read, and no smaller than `megabytes`.
pub(in crate::diagnose) fn rounded_up(megabytes: f64) -> u64 {
    let step = match megabytes {
        ..=1024.0 => 128.0,
        ..=8192.0 => 256.0,
        _ => 1024.0,
    };
    ((megabytes / step).ceil().max(1.0) * step) as u64
}

/// The next request to try. How far past its limit the job would have gone is not known, and its
/// last measured use can be far below the limit that stopped it.
pub(in crate::diagnose) fn raised(limit: f64, used: f64) -> u64 {
    let known = limit.max(used);
    rounded_up((limit * if limit < 8192.0 { 2.0 } else { 1.5 }).max(known * 1.5))
}

fn resource(cause: &Cause) -> Resource {
    if cause.rule.id == MEMORY_EXCEEDED.rule.id { Resource::Memory } else { Resource::Disk }
}

/// The limit that stopped a job, in MB: the largest that the text or the log gives.
pub(in crate::diagnose) fn limit_of(cause: &Cause, reason: &Reason<'_>, job: Option<&Job>) -> Option<f64> {
    let resource = resource(cause);
    let stated = [reason.limit_mb, job.and_then(|job| resource.requested(job))].into_iter().flatten().reduce(f64::max);
    let slot = |job: &Job| {
        if resource == Resource::Memory { job.slot_memory_mb() } else { Some(job.slot_disk_kb()? / 1024.0) }
    };
    stated.or_else(|| slot(job?)).filter(|&limit| limit > 0.0)
}

fn raise(case: &mut Case<'_>, cause: &Cause) {
    let (resource, jobs) = (resource(cause), case.target.jobs);
    let name = resource.name();
    let limits =
        case.reasons.iter().enumerate().filter_map(|(index, reason)| limit_of(cause, reason, jobs.get(index).copied()));
    let limit = limits.reduce(f64::max);
    let stated = case.reasons.iter().filter_map(|reason| reason.used_mb);
    let used =
        stated.chain(jobs.iter().filter_map(|job| resource.used(job))).reduce(f64::max).filter(|&used| used > 0.0);
    let (attribute, scale, unit) =
        if resource == Resource::Memory { ("RequestMemory", 1, "MB") } else { ("RequestDisk", 1024, "KB") };
    let Some(floor) = limit.or(used) else {
        case.run(format!("No figure is given. This prints the request, in {unit}."), case.attributes(&[attribute]));
        let value = format!("NEW_{unit}");
        return case.edit(
            "Raise it to about twice that.",
            (attribute, &value),
            &format!("request_{name} = {value}"),
            None,
        );
    };
    let is_stated = case.reason.limit_mb.is_some() || jobs.first().is_some_and(|job| resource.requested(job).is_some());
    if let Some(limit) = limit.filter(|_| is_stated) {
        case.summary = format!("{name} use went over the limit of {}", size(limit));
    }
    let new = raised(floor, used.unwrap_or(0.0));
    let why = match used {
        Some(used) if used > floor || limit.is_none() => {
            format!("Use had reached {}, and may have been rising.", size(used))
        }
        _ if !is_stated => format!("The real need is not known; its slot had {}.", size(floor)),
        _ => format!("The real need is not known, only that it is over {}.", size(floor)),
    };
    let figure = new.to_string();
    let options: &[&str] = if resource == Resource::Memory { &[&figure] } else { &[&figure, "--unit", "MB"] };
    let by_htmap = case.target.htmap_on_held(&["edit", name], options);
    case.suggested_mb = Some(new);
    let (text, line) = (format!("Raise the request to {new} MB. {why}"), format!("request_{name} = {new}MB"));
    case.edit(&text, (attribute, &new.saturating_mul(scale).to_string()), &line, by_htmap);
}

pub(in crate::diagnose) const MEMORY_EXCEEDED: Cause = Cause {
    rule: Rule {
        id: RuleId::MemoryExceeded,
        severity: Severity::Error,
        title: "memory use went over its limit",
        about: "The kernel, Docker, a policy or a remote batch system stopped the job. The last measured use can be far \
                below the limit, since it is sampled only now and then, so never ask for less than the limit.",
        advice: "Raise `request_memory`, and release the job. If only a few jobs need more, recent HTCondor has `retry_request_memory`.",
    },
    test: |reason| {
        let is_killed =
            reason.says("out of memory| oom|memory limit|over memory|cannot allocate memory|memoryerror|bad alloc");
        let is_named =
            reason.says("memory|vmem|pmem| mem | rss|residentset|resident set|imagesize|image size| ram | swap");
        let is_coded = reason.has_code(&[34]) && reason.subcode != Some(104);
        best([
            (Rank::Operation, is_killed && !reason.says("expression")),
            (Rank::Resource, is_named),
            (Rank::Fallback, is_coded),
        ])
    },
    fix: |case| raise(case, &MEMORY_EXCEEDED),
};

pub(in crate::diagnose) const DISK_EXCEEDED: Cause = Cause {
    rule: Rule {
        id: RuleId::DiskExceeded,
        severity: Severity::Error,
        title: "scratch disk use went over its limit",
        about: "The job's folder on the execute host outgrew `request_disk` or the site's limit for one job. Input, \
                unpacked archives, temporary files and output all count.",
        advice: "Raise `request_disk`, whose unit is KB unless one is given, and release the job.",
    },
    test: |reason| {
        let is_coded = reason.has_code(&[34]) && reason.subcode == Some(104);
        best([
            (Rank::Resource, reason.says("disk|scratch|sandbox size|sandbox too|storage limit")),
            (Rank::Fallback, is_coded),
        ])
    },
    fix: |case| raise(case, &DISK_EXCEEDED),
};

/// The seconds in a last word such as `3+00:00:00` or `00:03`.
fn allowed_seconds(text: &str) -> Option<u64> {
    let word = text.rsplit(' ').next().filter(|word| word.contains(':'))?.trim_end_matches('.');
    let parts = word.rsplit([':', '+']).map(|part| part.parse::<u32>().ok().map(u64::from));
    parts.zip([1, 60, 3600, 86_400]).map(|(part, unit)| Some(part? * unit)).sum()
}

pub(super) const RUNTIME_EXCEEDED: Cause = Cause {
    rule: Rule {
        id: RuleId::RuntimeExceeded,
        severity: Severity::Error,
        title: "the job ran longer than it may",
        about: "The limit is the submit file's own, the site's, or a remote batch system's. A released job starts again \
                from the beginning, so it will hit the same limit unless it checkpoints.",
        advice: "Raise the limit if it is yours to raise. Otherwise split the work, or make it checkpoint.",
    },
    test: |reason| {
        let is_named = reason.says(
            " wall|wallclock|walltime|runtime|run time|running time|time allowed|allowed time|out of time|execution time|execute duration|job duration|time limit|timelimit|\
             ran for|run for|running for|running longer|running more|ran longer|ran more|ran too long|running too long|\
             too long to|maxhours|max hours|max time|maximum time|jobcurrentstart|jobstartdate|shadowbday|\
             failed to complete in|not complete in|not finish in|not finish within|job lifetime|long running",
        );
        let is_timed = reason.says("enteredcurrentstatus") && reason.says("jobstatus 2");
        let has_hours =
            reason.says(" hour| hrs | day| minutes") && reason.says("exceed|longer than|more than| over |limit| ran ");
        best([
            (Rank::Operation, reason.has_code(&[46, 47])),
            (Rank::Resource, is_named || is_timed),
            (Rank::Fallback, has_hours),
        ])
    },
    fix: |case| {
        let reason = case.reason;
        let setting = match () {
            () if reason.has_code(&[46]) || reason.says("allowed job duration") => {
                Some(("AllowedJobDuration", "allowed_job_duration"))
            }
            () if reason.has_code(&[47]) || reason.says("allowed execute duration") => {
                Some(("AllowedExecuteDuration", "allowed_execute_duration"))
            }
            () => None,
        };
        if let (Some((attribute, line)), Some(limit)) =
            (setting, case.reasons.iter().filter_map(|it| allowed_seconds(it.text)).max())
        {
            case.summary = format!("the run took longer than the {} allowed", duration(limit));
            let new = (limit * 2).max(60);
            let text = format!("Raise the limit to {}, unless the job was stuck.", duration(new));
            return case.edit(&text, (attribute, &new.to_string()), &format!("{line} = {new}"), None);
        }
        case.step(match reason.has_code(&[3]) || reason.says("job attribute") {
            true => "The limit is in the submit file's `periodic_hold` or `periodic_remove`. Raise it there.",
            false => "The limit is the site's. Ask for more time in its way (at CERN, `+MaxRuntime` in seconds), or split the work into shorter jobs.",
        });
        case.resubmit();
    },
};
