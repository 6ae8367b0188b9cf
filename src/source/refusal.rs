//! Which of the named files are not worth following.

use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use super::control::{BRIEF_PATIENCE, Control};
use super::error::{Error, Problem};
use super::find::is_log;
use super::input::Input;
use super::scan::scan;

/// An error for each of `paths` that is a file and plainly no log, or that can't be read for a lasting cause.
pub(crate) fn refusals(paths: &[PathBuf]) -> Vec<Error> {
    let doubts = Control::default().on_each(BRIEF_PATIENCE, paths, |path| Ok(path.is_file() && !is_log(path)));
    let mut errors = Vec::new();
    for (path, _) in paths.iter().zip(doubts).filter(|(_, is_doubted)| *is_doubted == Ok(true)) {
        if let Some(problem) = problem_before_any_event(path).filter(|problem| !problem.can_clear()) {
            errors.push(Error::new(path, problem));
        }
    }
    errors
}

fn problem_before_any_event(path: &Path) -> Option<Problem> {
    let mut problem = None;
    scan(&[Input::new(path, true)], &mut problem, |pieces, turn| {
        if pieces.iter().any(|piece| !piece.events.is_empty()) {
            return ControlFlow::Break(());
        }
        turn.take(|problem| **problem = pieces.iter().find_map(|piece| piece.ending.clone()?.problem));
        ControlFlow::Continue(())
    });
    problem
}
