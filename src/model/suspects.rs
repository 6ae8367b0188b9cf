//! Jobs that exited 0, and whose files show that they failed. A false alarm costs trust, so siblings are compared.

use std::ffi::OsStr;

use rustc_hash::FxHashMap;

use super::jobs::Jobs;
use crate::job::{JobKey, JobRef, State};
use crate::snapshot::{HiddenCrash, JobFiles, JobResult, OutputFile, OutputSource, OutputState, ScriptFacts};
use crate::stderr::{CrashKind, group_key};

/// With fewer jobs of a program, it means nothing that they all print the same.
const FEWEST_ALIKE: usize = 3;

#[derive(Clone, Debug)]
pub(crate) enum Suspicion {
    Crash(HiddenCrash),
    Output(OutputFile),
}

/// One output of a program: its place among a job's outputs, and its extension.
type OutputKey<'a> = (u64, usize, OutputSource, Option<&'a OsStr>);

#[derive(Default)]
struct Siblings<'a> {
    /// By program: how many stderr files were read, and how many have each crash.
    stderrs: FxHashMap<u64, usize>,
    crashes: FxHashMap<(u64, String), usize>,
    /// How many jobs have each output, and how many of those are good.
    outputs: FxHashMap<OutputKey<'a>, (usize, usize)>,
}

pub(super) fn suspects(jobs: Jobs<'_>) -> FxHashMap<JobRef, Suspicion> {
    let files = &jobs.snapshot.job_files;
    if !files.has_unsound_result() {
        return FxHashMap::default();
    }
    let siblings = Siblings::of(files);
    let suspicion = |key: &JobKey| siblings.suspicion(files.results.get(key)?);
    let succeeded = jobs.all().filter(|job| job.state == State::Succeeded);
    succeeded.filter_map(|job| Some((job.this, suspicion(&job.key())?))).collect()
}

fn crash_key(result: &JobResult, hidden: &HiddenCrash) -> (u64, String) {
    (result.program, group_key(&hidden.crash.error, &[]))
}

fn keyed_outputs(result: &JobResult) -> impl Iterator<Item = (OutputKey<'_>, &OutputFile)> {
    let outputs = result.outputs.iter().enumerate();
    outputs.map(|(place, output)| ((result.program, place, output.source, output.path.extension()), output))
}

impl<'a> Siblings<'a> {
    fn of(files: &'a JobFiles) -> Self {
        let mut siblings = Self::default();
        for result in files.results.values() {
            *siblings.stderrs.entry(result.program).or_default() += usize::from(result.has_stderr);
            if let Some(hidden) = &result.crash {
                *siblings.crashes.entry(crash_key(result, hidden)).or_default() += 1;
            }
            for (key, output) in keyed_outputs(result) {
                let (all, good) = siblings.outputs.entry(key).or_default();
                *all += 1;
                *good += usize::from(output.state == OutputState::Good);
            }
        }
        siblings
    }

    fn suspicion(&self, result: &'a JobResult) -> Option<Suspicion> {
        if let Some(hidden) = result.crash.as_deref().filter(|hidden| !self.is_normal(result, hidden)) {
            return Some(Suspicion::Crash(hidden.clone()));
        }
        let mut outputs = keyed_outputs(result);
        let (_, output) = outputs.find(|(key, output)| self.is_wanting(result, key, output))?;
        Some(Suspicion::Output(output.clone()))
    }

    /// What every job prints may be harmless, unless the script is seen to hide failures.
    fn is_normal(&self, result: &JobResult, hidden: &HiddenCrash) -> bool {
        let alike = self.crashes[&crash_key(result, hidden)];
        let is_everywhere = alike >= FEWEST_ALIKE && alike == self.stderrs[&result.program];
        is_everywhere && hidden.script == ScriptFacts::Unknown && hidden.crash.kind != CrashKind::Usage
    }

    /// An output that no job has may be a marker that is always empty, or may have been moved.
    fn is_wanting(&self, result: &JobResult, key: &OutputKey<'a>, output: &OutputFile) -> bool {
        let (all, good) = self.outputs[key];
        let has_only_empty_ones = || result.outputs.iter().all(|output| output.state == OutputState::Empty);
        match (output.state, output.source) {
            (OutputState::Good | OutputState::Unknown, _) => false,
            (OutputState::Empty | OutputState::Missing, OutputSource::Expected) => true,
            (OutputState::Empty, OutputSource::Listed) => good > 0 || (all == 1 && has_only_empty_ones()),
            _ => good * 2 > all - 1,
        }
    }
}
