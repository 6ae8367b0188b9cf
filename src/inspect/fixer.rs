//! Makes a plan from a fresh reading, and carries it out. Nothing else in htlog changes a job.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashSet;

use super::inspection::{Inspection, owned};
use super::read_options::ReadOptions;
use super::resubmit::{self, FolderLocks};
use crate::collect::{AskQueue, Options};
use crate::diagnose::Scope;
use crate::event::JobId;
use crate::fix::{Action, ActionKind, FixOptions, FixPlan, Work};
use crate::job::JobKey;
use crate::schedd::{Change, LargestSlot};

/// Does what can safely be done about the user's own held, failed and hung jobs.
///
/// It is safe to run twice, to kill, and to race with a person: each change reaches only a job that is still as the
/// plan saw it.
#[derive(Debug)]
pub struct Fixer {
    pub(super) paths: Vec<PathBuf>,
    pub(super) read: Options,
    pub(super) options: FixOptions,
    /// The failed jobs that it has submitted again, or may have. Their new jobs may not be in a log yet.
    replaced: FxHashSet<JobKey>,
}

impl Fixer {
    /// The schedd is always asked, whatever `read` says.
    pub fn new(paths: &[impl AsRef<Path>], read: &ReadOptions, options: FixOptions) -> Self {
        let read = Options {
            ask: AskQueue::Always,
            scope: Scope::All,
            plans_fixes: true,
            reruns: options.retries > 0,
            errors: true,
            ..read.0.clone()
        };
        Self { paths: owned(paths), read, options, replaced: FxHashSet::default() }
    }

    /// Reads the logs and the queue, and changes nothing.
    pub fn plan(&self) -> FixPlan {
        self.inspect_and_plan().1
    }

    pub(crate) fn inspect_and_plan(&self) -> (Inspection, FixPlan) {
        let inspection = Inspection::read_with(&self.paths, &ReadOptions(self.read.clone()));
        let mut plan = FixPlan::of(&inspection.model, &self.options, LargestSlot::default());
        if plan.actions.iter().any(|action| action.kind == ActionKind::Edit) {
            plan = FixPlan::of(&inspection.model, &self.options, LargestSlot::ask());
        }
        plan.actions.retain(|action| match &action.work {
            Work::Submit(submission) => !submission.replaces.iter().any(|job| self.replaced.contains(job)),
            Work::Changes(_) => true,
        });
        (inspection, plan)
    }

    /// Carries out the actions that are not done, and notes in each how it went.
    pub fn carry_out(&mut self, plan: &mut FixPlan) {
        let mut submissions = Vec::new();
        for action in plan.actions.iter_mut().filter(|action| !action.done) {
            match &action.work {
                Work::Changes(changes) => {
                    let outcome = change_all(changes);
                    note_outcome(action, outcome);
                }
                Work::Submit(_) => submissions.push(action),
            }
        }
        if !submissions.is_empty() {
            self.submit_all(submissions);
        }
    }

    /// No constraint can guard a submission. So the folders are locked, and all is read again under the lock.
    fn submit_all(&mut self, actions: Vec<&mut Action>) {
        let folders = actions.iter().filter_map(|action| Some(&*action.work.submission()?.folder));
        let locks = FolderLocks::take(folders.collect());
        let fresh = if locks.is_ok() { self.plan().actions } else { Vec::new() };
        for action in actions {
            let wanted: FxHashSet<&JobKey> = action.work.submission().iter().flat_map(|it| &it.replaces).collect();
            let mut done = BTreeSet::new();
            let mut error = locks.as_ref().err().cloned();
            for (ids, submission) in fresh.iter().filter_map(|it| Some((&it.jobs, it.work.submission()?))) {
                if !submission.replaces.iter().all(|job| wanted.contains(job)) {
                    continue;
                }
                let outcome = resubmit::submit(submission, |key| self.is_replaced_in_the_log(key));
                if outcome.as_ref().err().is_none_or(|failure| failure.may_be_submitted) {
                    self.replaced.extend(submission.replaces.iter().cloned());
                }
                match outcome {
                    Ok(()) => done.extend(ids),
                    Err(failure) => error = Some(failure.why),
                }
            }
            note_outcome(action, (done, error));
        }
    }

    fn is_replaced_in_the_log(&self, key: &JobKey) -> bool {
        let options = Options { scope: Scope::States, users: self.read.users.clone(), ..Options::default() };
        let options =
            Options { ask: if options.users.is_some() { AskQueue::IfNeeded } else { AskQueue::Never }, ..options };
        let model = Inspection::read_with(&self.paths, &ReadOptions(options)).model;
        let Some(old) = model.all_jobs().find(|job| job.key() == *key) else { return false };
        let mut factories = model.snapshot().ledger.factories().iter();
        model.is_history(old)
            || factories.any(|it| it.is_open() && it.source == old.source && it.cluster > old.id.cluster)
    }
}

/// The jobs for which the last change was done, and the first failure.
fn change_all(changes: &[Change]) -> (BTreeSet<JobId>, Option<String>) {
    let mut outcome = (BTreeSet::new(), None);
    for change in changes {
        let (done, failure) = change.carry_out();
        outcome = (done, outcome.1.or(failure.map(|failure| failure.to_string())));
    }
    outcome
}

fn note_outcome(action: &mut Action, (done, error): (BTreeSet<JobId>, Option<String>)) {
    action.skipped = action.jobs.iter().copied().filter(|id| !done.contains(id)).collect();
    action.done = action.skipped.is_empty();
    action.error = error.filter(|_| !action.done);
}
