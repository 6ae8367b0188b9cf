//! How far the results of the jobs that exited 0 were checked.

use serde::Serialize;

use crate::model::Model;
use crate::snapshot::OutputState;

/// What was looked at, for the jobs that exited 0.
#[derive(Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Checked {
    /// Whether every job and its outputs were wanted, as with `--verify`.
    pub is_verified: bool,
    /// The jobs whose stderr was read.
    pub stderr_files: usize,
    /// The jobs that were not looked at.
    pub skipped: usize,
    /// The outputs that were looked for.
    pub outputs: usize,
    /// Those of them that are not there or empty, in jobs that are not suspect because their siblings' are so too.
    pub outputs_like_siblings: usize,
    /// An output that could not be looked for, by its path or its pattern.
    pub unknown_output: Option<String>,
    /// The jobs that exited 0, and likely failed.
    pub suspect: usize,
}

impl Checked {
    pub(crate) fn of(model: &Model) -> Self {
        let files = &model.snapshot().job_files;
        let suspects = || model.notable_jobs().filter(|job| model.suspicion(job).is_some());
        let outputs = || files.results.values().flat_map(|result| &result.outputs);
        let is_wanting = |state: OutputState| !matches!(state, OutputState::Good | OutputState::Unknown);
        let of_suspects = suspects().filter_map(|job| files.results.get(&job.key())).flat_map(|it| &it.outputs);
        let unknown = outputs().filter(|output| output.state == OutputState::Unknown).map(|output| &output.path);
        Self {
            is_verified: files.coverage.is_verified,
            stderr_files: files.results.values().filter(|result| result.has_stderr).count(),
            skipped: files.coverage.skipped,
            outputs: outputs().filter(|output| output.state != OutputState::Unknown).count(),
            outputs_like_siblings: outputs().filter(|output| is_wanting(output.state)).count()
                - of_suspects.filter(|output| is_wanting(output.state)).count(),
            unknown_output: unknown.min().map(|path| path.to_string_lossy().into_owned()),
            suspect: suspects().filter(|job| model.is_current(job)).count(),
        }
    }
}
