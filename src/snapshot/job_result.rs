//! What the files of a job that exited 0 say about its result.

use std::path::PathBuf;

use crate::script::Mask;
use crate::stderr::Crash;

#[derive(Clone, Debug, Default)]
pub(crate) struct JobResult {
    /// A hash that is the same for the jobs of one program.
    pub program: u64,
    /// Whether its stderr was read, and was its own.
    pub has_stderr: bool,
    pub crash: Option<Box<HiddenCrash>>,
    /// They are looked for only on request.
    pub outputs: Vec<OutputFile>,
}

/// A crash in the stderr, and what the job's script did with it.
#[derive(Clone, Debug)]
pub(crate) struct HiddenCrash {
    pub crash: Crash,
    pub script: ScriptFacts,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum ScriptFacts {
    Hides(Mask),
    /// It was edited after the job ended, so it no longer tells what ran.
    Changed,
    Unknown,
}

#[derive(Clone, Debug)]
pub(crate) struct OutputFile {
    /// For one that is `Unknown`, the pattern.
    pub path: PathBuf,
    pub source: OutputSource,
    pub state: OutputState,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum OutputSource {
    /// The user's `--expect`.
    Expected,
    /// `transfer_output_files`.
    Listed,
    /// Only `transfer_output_remaps`.
    Remapped,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum OutputState {
    Good,
    Empty,
    Missing,
    /// It is from before the job was submitted.
    Old,
    /// Its name is not known, or it could not be looked at.
    Unknown,
}

impl JobResult {
    pub fn is_sound(&self) -> bool {
        self.crash.is_none() && self.outputs.iter().all(|output| output.state == OutputState::Good)
    }
}

/// How much was looked at, of the jobs that exited 0.
#[derive(Clone, Debug, Default)]
pub(crate) struct Coverage {
    /// Whether all the jobs and their outputs were wanted. A suspect job is then no success.
    pub is_verified: bool,
    /// The user's patterns, of outputs that each job must have made.
    pub expected: Vec<String>,
    /// The jobs that were left out of the sample, or that a slow disk kept from being read.
    pub skipped: usize,
}
