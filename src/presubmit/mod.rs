//! Finds the mistakes of a submit file or a DAG before it is submitted. Nothing in the files is run.
//!
//! A value that can't be known is never a mistake.

mod dag;
mod disk;
mod files;
mod lines;
mod logs;
mod mistakes;
mod program;
mod requests;
mod review;
mod spelling;

pub(crate) use logs::{LogsOf, is_named_like_a_submit_file};
pub(crate) use review::Review;

/// The checks that touch no disk.
#[cfg(fuzzing)]
pub(crate) fn check_lines(file: &crate::submit::SubmitFile) -> Vec<crate::Finding> {
    let (mut mistakes, mut requests) = (mistakes::Mistakes::default(), requests::Requests::new(Default::default()));
    lines::check(file, None, &mut mistakes);
    file.planned_jobs().take(4).for_each(|job| requests.check(&job, &mut mistakes));
    mistakes.into_findings(Vec::new())
}
