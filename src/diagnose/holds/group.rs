//! Stopped jobs in groups, each with one cause and one fix.

use std::ptr;

use rustc_hash::{FxHashMap, FxHashSet};
use rustix::io::Errno;

use super::limit::{Excess, resource_exceeded};
use super::stop::{ClassifiedStop, StopClassifier, StopKind};
use crate::diagnose::classify::{Author, Certainty, HoldRule, Operation, Side, Statement, Topic, figures};
use crate::diagnose::context::Context;
use crate::diagnose::registry::RuleId;
use crate::diagnose::workflow::{Family, family_of};
use crate::job::{HoldCode, Job};
use crate::stderr::ErrorLine;

/// Paths and hosts are told apart up to this many in a group.
pub(super) const MAX_DISTINCT: usize = 10_000;
/// Past this many groups, wordings that differ no longer part the jobs of one cause.
const MAX_GROUPS_BY_WORDING: usize = 200;

/// Texts, each once, in the order first seen.
#[derive(Default)]
pub(crate) struct Distinct<'a> {
    seen: FxHashSet<&'a str>,
    pub items: Vec<&'a str>,
}

impl<'a> Distinct<'a> {
    fn add(&mut self, item: Option<&'a str>) {
        if let Some(item) = item
            && self.items.len() < MAX_DISTINCT
            && self.seen.insert(item)
        {
            self.items.push(item);
        }
    }
}

pub(crate) struct Group<'a> {
    pub stop: StopKind,
    /// The first job's reason, which stands for all.
    pub first: ClassifiedStop<'a>,
    /// There are none if the reasons were pasted without their jobs.
    pub jobs: Vec<&'a Job>,
    pub reasons: usize,
    pub has_one_text: bool,
    pub paths: Distinct<'a>,
    pub hosts: Distinct<'a>,
    /// The largest figures of any of its jobs.
    pub excess: Excess,
    /// What its jobs printed, where that parts them from other jobs of the same cause.
    pub error: Option<&'a ErrorLine>,
}

/// What parts the jobs of one cause, because they need different fixes.
#[derive(PartialEq, Eq, Hash)]
enum Variant<'a> {
    None,
    /// Limits that are within a factor of two, by its power.
    Limit(Option<i32>),
    HttpStatus(Option<u16>),
    File(Side, Option<Operation>, Option<Errno>),
    Code(Option<HoldCode>),
    User(Option<&'a str>),
    Wording(u64),
}

#[derive(PartialEq, Eq, Hash)]
struct Key<'a> {
    stop: StopKind,
    cause: RuleId,
    certainty: Certainty,
    topic: Option<Topic>,
    author: Option<Author>,
    /// A rule that has its own words for the user.
    rule: Option<*const HoldRule>,
    variant: Variant<'a>,
    family: Family<'a>,
    error: Option<usize>,
}

pub(crate) struct Grouper<'a> {
    context: Context<'a>,
    pub classifier: StopClassifier<'a>,
    places: FxHashMap<Key<'a>, usize>,
    groups: Vec<Group<'a>>,
}

impl<'a> Grouper<'a> {
    pub fn new(context: Context<'a>) -> Self {
        let classifier = StopClassifier::new(&context.snapshot().site.rules);
        Self { context, classifier, places: FxHashMap::default(), groups: Vec::new() }
    }

    pub fn add(&mut self, classified: ClassifiedStop<'a>, stop: StopKind, job: Option<&'a Job>) {
        self.add_with_error(classified, stop, job, None);
    }

    /// `error` has a number that is the same for the jobs with the same error.
    pub fn add_with_error(
        &mut self,
        classified: ClassifiedStop<'a>,
        stop: StopKind,
        job: Option<&'a Job>,
        error: Option<(usize, &'a ErrorLine)>,
    ) {
        let ClassifiedStop { reason, verdict, .. } = classified;
        let excess = resource_exceeded(verdict.cause).map(|resource| Excess::of(resource, &classified, job));
        let key = Key {
            stop,
            cause: verdict.cause,
            certainty: verdict.certainty,
            topic: verdict.topic,
            author: reason.author(),
            rule: verdict.rule.filter(|rule| rule.advice.is_some() || rule.origin.is_some()).map(ptr::from_ref),
            variant: self.variant(&classified, excess),
            family: family_of(self.context.model, job),
            error: error.map(|(number, _)| number),
        };
        let place = *self.places.entry(key).or_insert(self.groups.len());
        if place == self.groups.len() {
            let (paths, hosts, excess) = Default::default();
            let jobs = Vec::new();
            self.groups.push(Group {
                stop,
                first: classified,
                jobs,
                reasons: 0,
                has_one_text: true,
                paths,
                hosts,
                excess,
                error: error.map(|(_, error)| error),
            });
        }
        let group = &mut self.groups[place];
        group.jobs.extend(job);
        group.reasons += 1;
        group.has_one_text = group.has_one_text && reason.text == group.first.reason.text;
        group.paths.add(reason.path());
        group.hosts.add(reason.frame.host.or(job.and_then(Job::host)));
        if let Some(excess) = excess {
            group.excess = group.excess.or_larger(excess);
        }
    }

    fn variant(&mut self, classified: &ClassifiedStop<'a>, excess: Option<Excess>) -> Variant<'a> {
        let reason = &classified.reason;
        if let Some(excess) = excess {
            return Variant::Limit(excess.limit().map(|limit| limit.log2().ceil() as i32));
        }
        match (classified.verdict.cause, reason.statement) {
            (RuleId::UrlTransferFailed, _) => Variant::HttpStatus(figures::http_status(reason.text)),
            (RuleId::NoSpace | RuleId::QuotaExceeded | RuleId::PermissionDenied | RuleId::IoError, _) => {
                Variant::File(reason.side(), reason.operation(), reason.errno())
            }
            (RuleId::OutputDirMissing, _) => Variant::File(reason.side(), reason.operation(), None),
            (RuleId::RuntimeExceeded | RuleId::TransferTooLarge | RuleId::HookFailed, _) => Variant::Code(reason.code),
            (RuleId::UserRequest, Statement::Request { user }) => Variant::User(user),
            (
                RuleId::Unknown
                | RuleId::PolicyOther
                | RuleId::GridError
                | RuleId::SubmitError
                | RuleId::RequestTooHigh,
                _,
            ) if self.groups.len() < MAX_GROUPS_BY_WORDING => {
                Variant::Wording(self.classifier.reasons.wording(reason.text))
            }
            _ => Variant::None,
        }
    }

    pub fn finish(mut self) -> Vec<Group<'a>> {
        self.groups.sort_by_key(|group| (group.stop, group.first.verdict.cause.name()));
        self.groups
    }
}
