//! Why a job stopped: which of its notices tells, and with what cause.

use std::path::PathBuf;

use crate::diagnose::classify::figures::{self, Sizes};
use crate::diagnose::classify::{Certainty, Classifier, HoldRule, Reason, Verdict};
use crate::job::{Job, Notice, State};
use crate::model::Model;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum StopKind {
    Held,
    Removed,
    /// Back in the queue after an attempt that went wrong.
    Evicted,
}

impl StopKind {
    pub fn of(job: &Job) -> Option<Self> {
        match job.state {
            State::Held => Some(Self::Held),
            State::Removed => Some(Self::Removed),
            State::Idle => job.setback().map(|_| Self::Evicted),
            _ => None,
        }
    }

    pub fn verb(self) -> &'static str {
        match self {
            Self::Held => "held",
            Self::Removed => "removed",
            Self::Evicted => "evicted",
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct ClassifiedStop<'a> {
    pub notice: &'a Notice,
    pub reason: Reason<'a>,
    pub verdict: Verdict<'a>,
}

impl ClassifiedStop<'_> {
    /// The limit and the use in its text. A site's rule may say which is which.
    pub fn sizes(&self) -> Sizes {
        let text = self.reason.text;
        self.verdict
            .rule
            .filter(|rule| rule.origin.is_some())
            .and_then(|rule| rule.sizes(text))
            .unwrap_or_else(|| figures::sizes(text))
    }
}

pub(crate) struct StopClassifier<'a> {
    pub reasons: Classifier,
    site_rules: &'a [HoldRule],
    /// Neighbouring jobs often have the very same text.
    last: Option<ClassifiedStop<'a>>,
}

impl<'a> StopClassifier<'a> {
    pub fn new(site_rules: &'a [HoldRule]) -> Self {
        Self { reasons: Classifier::default(), site_rules, last: None }
    }

    pub fn notice(&mut self, notice: &'a Notice) -> ClassifiedStop<'a> {
        let is_same = |last: &ClassifiedStop<'_>| {
            last.notice.code == notice.code && last.notice.subcode == notice.subcode && last.notice.text == notice.text
        };
        if let Some(last) = self.last.filter(is_same) {
            return ClassifiedStop { notice, ..last };
        }
        let reason = Reason::new(&notice.text, notice.code, notice.subcode);
        let verdict = self.reasons.classify(&reason, self.site_rules);
        *self.last.insert(ClassifiedStop { notice, reason, verdict })
    }

    /// The notice that best tells why the job stopped. A job that was removed on hold failed for the hold's reason.
    pub fn job(&mut self, job: &'a Job) -> Option<ClassifiedStop<'a>> {
        let trouble = job.trouble()?;
        let latest = match StopKind::of(job)? {
            StopKind::Evicted => None,
            StopKind::Held | StopKind::Removed => trouble.hold.as_ref().or(trouble.removal.as_deref()),
        };
        let latest = latest.map(|notice| self.notice(notice));
        if latest.is_some_and(|latest| latest.verdict.certainty < Certainty::Vague) {
            return latest;
        }
        // "Reason unspecified" often has its real text in the event before.
        let earlier = job.setback().map(|notice| self.notice(notice));
        [latest, earlier].into_iter().flatten().min_by_key(|classified| classified.verdict.certainty)
    }
}

/// The path that a held job's reason names, and then its other inputs. There are none if that path is not on this side.
pub(crate) fn paths_of_hold(job: &Job, model: &Model) -> Vec<PathBuf> {
    let Some(reason) = job.hold().map(|hold| Reason::new(&hold.text, hold.code, hold.subcode)) else {
        return Vec::new();
    };
    let Some(named) = reason.path().filter(|path| path.starts_with('/') && !reason.is_in_scratch()) else {
        return Vec::new();
    };
    let inputs = model.ad_of(job).and_then(|ad| ad.hold_settings.as_ref()).map_or(&[][..], |settings| &settings.inputs);
    [PathBuf::from(named)].into_iter().chain(inputs.iter().cloned()).collect()
}
