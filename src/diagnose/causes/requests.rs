//! Changes to a job's requests, and the cause that asks for a lower one.

use super::own_policy::FixedLimit;
use crate::diagnose::classify::{Topic, figures};
use crate::diagnose::finding::Severity;
use crate::diagnose::holds::case::{Case, Edit};
use crate::diagnose::holds::limit::rounded_up;
use crate::diagnose::registry::RuleId;
use crate::diagnose::rule::{Check, Rule};
use crate::diagnose::site_holds::Caps;
use crate::diagnose::step::NewValue;
use crate::diagnose::wording::request_size;
use crate::job::usage::Resource;

/// How the queue and the submit file name a request.
pub(in crate::diagnose) struct ResourceRequest {
    pub resource: Resource,
    pub attribute: &'static str,
    pub line: &'static str,
    pub units_in_mb: u64,
    /// The attribute that measures the use.
    usage: &'static str,
}

impl ResourceRequest {
    pub const MEMORY: Self = Self {
        resource: Resource::Memory,
        attribute: "RequestMemory",
        line: "request_memory",
        units_in_mb: 1,
        usage: "MemoryUsage",
    };
    pub const DISK: Self = Self {
        resource: Resource::Disk,
        attribute: "RequestDisk",
        line: "request_disk",
        units_in_mb: 1024,
        usage: "DiskUsage",
    };
    const CPUS: Self = Self {
        resource: Resource::Cpus,
        attribute: "RequestCpus",
        line: "request_cpus",
        units_in_mb: 1,
        usage: "CpusUsage",
    };

    /// In MB, or in cores.
    pub fn cap(&self, caps: &Caps) -> Option<u64> {
        match self.resource {
            Resource::Memory => caps.memory_mb,
            Resource::Disk => caps.disk_mb,
            Resource::Cpus | Resource::Gpus => caps.cpus,
        }
    }

    /// `144GB`, as a submit file has it.
    pub fn spell(&self, amount: u64) -> String {
        match amount {
            _ if !self.resource.is_size() => amount.to_string(),
            _ if amount.is_multiple_of(1024) => format!("{}GB", amount / 1024),
            _ => format!("{amount}MB"),
        }
    }

    /// Sets the request to `new` MB or cores.
    pub fn edit(&self, case: &mut Case<'_>, why: String, new: u64) -> Edit {
        case.suggested_mb = self.resource.is_size().then_some(new);
        let attributes = vec![(self.attribute, NewValue::Number(new.saturating_mul(self.units_in_mb)))];
        Edit { why, attributes, lines: vec![(self.line, self.spell(new))], raise: None }
    }

    fn most_used(&self, case: &Case<'_>) -> Option<f64> {
        case.group.jobs.iter().filter_map(|job| self.resource.used(job)).filter(|&used| used > 0.0).reduce(f64::max)
    }

    /// Sets the request from the job's measured use, by an expression in which `usage` stands for that.
    fn edit_by_usage(&self, case: &mut Case<'_>, why: &str, expression: impl Fn(&str) -> String) {
        if case.is_held() {
            let attributes = vec![(self.attribute, NewValue::Evaluated(expression(self.usage)))];
            case.edit(Edit { attributes, ..Edit::new(why) });
        } else {
            case.look(format!("{why} This prints how much the job used."), case.attributes(&[self.usage]));
            case.release();
        }
    }
}

pub(crate) const REQUEST_TOO_HIGH: Rule = Rule {
    id: RuleId::RequestTooHigh,
    severity: Severity::Error,
    title: "the job asks for more than it uses, or than the site allows",
    about: "Some sites hold a job that leaves most of its memory or disk unused, or that asks for more than one \
            job may have. A larger request makes this worse.",
    advice: "Lower the request, and release the job. `htlog usage` shows what your other jobs used.",
    checks: &[Check::hold(request_too_high)],
};

/// A lowered request is this much more than the use.
const HEADROOM: f64 = 1.3;

fn request_too_high(case: &mut Case<'_>) {
    let topic = case.verdict.topic.or_else(|| Topic::of_request_in(case.reason.text));
    match topic {
        Some(Topic::MemoryUnused) => lower_to_the_use(case, &ResourceRequest::MEMORY),
        Some(Topic::DiskUnused) => lower_to_the_use(case, &ResourceRequest::DISK),
        Some(topic @ Topic::MemoryRequest) => lower_to_the_cap(case, &ResourceRequest::MEMORY, topic),
        Some(topic @ Topic::DiskRequest) => lower_to_the_cap(case, &ResourceRequest::DISK, topic),
        Some(topic @ Topic::CpusRequest) => lower_to_the_cap(case, &ResourceRequest::CPUS, topic),
        _ => {
            case.manual(format!("Lower the request that the message names, in {}.", case.submit_file()));
            case.resubmit();
        }
    }
}

fn lower_to_the_use(case: &mut Case<'_>, request: &ResourceRequest) {
    case.summary = format!("the job asks for much more {} than it uses", request.resource.name());
    let Some(used) = request.most_used(case) else {
        let why = format!("Lower `{}` to a little more than the job uses.", request.line);
        let margin = 64 * request.units_in_mb;
        return request.edit_by_usage(case, &why, |usage| format!("ceiling({usage} * {HEADROOM}) + {margin}"));
    };
    let new = rounded_up(used * HEADROOM);
    let why =
        format!("Lower the request to {}. The job had used up to {}.", request_size(new as f64), request_size(used));
    let edit = request.edit(case, why, new);
    case.edit(edit);
}

fn lower_to_the_cap(case: &mut Case<'_>, request: &ResourceRequest, topic: Topic) {
    case.summary = format!("`{}` is more than one job may have", request.line);
    let in_words = figures::sizes(case.reason.text).cap().filter(|_| request.resource.is_size());
    let stated = FixedLimit::of(case, topic).and_then(|fixed| fixed.value()).or(in_words);
    let Some(cap) = stated.map(|cap| cap as u64).or(request.cap(&case.site.caps)).filter(|&cap| cap > 0) else {
        case.manual(format!(
            "Lower `{}` in {}. Ask {} what the limit is.",
            request.line,
            case.submit_file(),
            case.admins()
        ));
        return case.resubmit();
    };
    let edit =
        request.edit(case, format!("Lower the request to {}, if that is enough for the job.", request.spell(cap)), cap);
    case.edit(edit);
}

/// The job kept more cores busy than it had asked for.
pub(super) fn raise_cpus(case: &mut Case<'_>) {
    let request = &ResourceRequest::CPUS;
    case.summary = "the job used more cores than it asked for".into();
    let requested = case.group.jobs.iter().filter_map(|job| request.resource.requested(job)).reduce(f64::max);
    let needed = request.most_used(case).map(f64::ceil).filter(|&needed| needed > requested.unwrap_or(1.0));
    match needed.map(|needed| needed as u64) {
        Some(needed) if request.cap(&case.site.caps).is_some_and(|cap| cap < needed) => {
            case.manual(format!(
                "It used {needed} cores, which is more than the site allows. Make it start fewer threads."
            ));
            return case.resubmit();
        }
        Some(needed) => {
            let edit = request.edit(case, format!("Ask for the {needed} cores that it used."), needed);
            case.edit(edit);
        }
        None => {
            let cap = request.cap(&case.site.caps);
            request.edit_by_usage(case, "Set `request_cpus` to the cores that it uses.", |usage| {
                let more = format!("max({{ceiling({usage} ?: 0), RequestCpus + 1}})");
                cap.map_or(more.clone(), |cap| format!("min({{{more}, {cap}}})"))
            });
        }
    }
    case.manual("If it starts a thread for each core of the host, tell the program how many to use instead.");
}
