//! A running job's use of memory, disk and time, against the limits that would stop it.

use crate::diagnose::classify::{Topic, policy};
use crate::diagnose::step::NewValue;
use crate::job::usage::Resource;
use crate::job::{Activity, Job, TIME_LIMITS};
use crate::model::Model;

pub(crate) struct Load<'a> {
    job: &'a Job,
    pub activity: Option<&'a Activity>,
    /// The shortest that is known.
    pub time_limit: Option<TimeLimit<'a>>,
}

#[derive(Clone, Copy)]
pub(crate) struct TimeLimit<'a> {
    pub seconds: u64,
    setting: Setting<'a>,
}

#[derive(Clone, Copy)]
enum Setting<'a> {
    Site,
    Number { attribute: &'static str, line: &'static str },
    Policy { attribute: &'static str, expression: &'a str, threshold: policy::Threshold<'a> },
}

impl<'a> Load<'a> {
    pub fn of(job: &'a Job, model: &'a Model) -> Self {
        let activity = model.ad_of(job).and_then(|ad| ad.activity.as_deref());
        let mut limits = Vec::new();
        for (place, (attribute, line)) in TIME_LIMITS.into_iter().enumerate() {
            let seconds = activity.map_or_else(|| in_submit_file(job, line, model), |it| it.time_limits[place]);
            limits.extend(seconds.map(|seconds| TimeLimit { seconds, setting: Setting::Number { attribute, line } }));
        }
        for (attribute, expression) in activity.iter().flat_map(|activity| &activity.policies) {
            let tests = policy::tests(expression).into_iter();
            for threshold in tests.filter(|it| it.topic == Some(Topic::Runtime)).filter_map(|it| it.threshold) {
                let setting = Setting::Policy { attribute, expression, threshold };
                limits
                    .extend(threshold.unit.map(|unit| TimeLimit { seconds: (threshold.value * unit) as u64, setting }));
            }
        }
        let cap = model.snapshot().site.caps.runtime_seconds;
        // The site's comes first, since it wins a tie.
        let all = cap.map(|seconds| TimeLimit { seconds, setting: Setting::Site }).into_iter().chain(limits);
        Self { job, activity, time_limit: all.filter(|limit| limit.seconds > 0).min_by_key(|limit| limit.seconds) }
    }

    /// Whether the job's own policy compares its use with its request.
    pub fn has_policy_on_request(&self, resource: Resource) -> bool {
        let topic = if resource == Resource::Memory { Topic::Memory } else { Topic::Disk };
        let policies = self.activity.iter().flat_map(|activity| &activity.policies);
        let mut tests = policies.flat_map(|(_, expression)| policy::tests(expression));
        tests.any(|test| test.topic == Some(topic) && test.threshold.is_none())
    }

    /// In MB. A slot has the request, rounded up, and keeps its size if the request is changed.
    pub fn limit(&self, resource: Resource) -> Option<f64> {
        let requested = resource.requested(self.job);
        match resource {
            Resource::Memory => {
                self.job.slot_memory_mb().or(self.activity.and_then(|it| it.slot_memory_mb)).or(requested)
            }
            // With no request, HTCondor gives a slot just the size of the input, and few pools enforce that.
            Resource::Disk => {
                let slot = self.job.slot_disk_kb().or(self.activity.and_then(|it| it.slot_disk_kb));
                requested.map(|requested| slot.map_or(requested, |kb| kb / 1024.0))
            }
            Resource::Cpus | Resource::Gpus => None,
        }
    }
}

impl<'a> TimeLimit<'a> {
    /// The attribute's change that makes it `seconds`, and the submit file's line. `None` for the site's limit.
    pub(super) fn raised_to(&self, seconds: u64) -> Option<((String, NewValue), String)> {
        match self.setting {
            Setting::Site => None,
            Setting::Number { attribute, line } => {
                Some(((attribute.into(), NewValue::Number(seconds)), format!("{line} = {seconds}")))
            }
            Setting::Policy { attribute, expression, threshold } => {
                let changed = threshold.replaced_in(expression, seconds as f64 / threshold.unit?);
                let line = if attribute == "PeriodicHold" { "periodic_hold" } else { "periodic_remove" };
                Some(((attribute.into(), NewValue::Expression(changed.clone())), format!("{line} = {changed}")))
            }
        }
    }

    /// Equal for limits that one edit can raise.
    pub(super) fn key(&self) -> (u64, &'a str) {
        match self.setting {
            Setting::Site => (self.seconds, ""),
            Setting::Number { attribute, .. } => (self.seconds, attribute),
            Setting::Policy { expression, .. } => (self.seconds, expression),
        }
    }
}

fn in_submit_file(job: &Job, line: &str, model: &Model) -> Option<u64> {
    let [submitted] = &model.snapshot().job_files.of(job)?.submitted[..] else { return None };
    if submitted.doubt.is_some() { None } else { submitted.proc().number(line) }
}
