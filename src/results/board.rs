//! What the live screen shows.

use super::detail::{FailedJobs, RowDetail};
use super::groups::Grouping;
use super::jobs::JobRecord;
use super::rows::{Row, with_finished_folded};
use super::running::{CurrentRun, running_jobs};
use super::status::Update;
use crate::model::Model;

/// Nobody scrolls further, and rows of trouble come first.
const MOST_ROWS: usize = 2000;

/// What is under the header.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Pane {
    /// The rows, and each finding with its first fix.
    #[default]
    Overview,
    /// The selected row's findings and jobs.
    Row,
    Findings,
    Errors,
    Running,
}

#[derive(Clone, Default)]
pub(crate) struct BoardOptions {
    pub grouping: Grouping,
    pub pane: Pane,
    pub shows_finished: bool,
    pub selected: usize,
    /// The group that the user picked. Rows change places, and the selection stays with its work.
    pub picked: Option<String>,
}

pub(crate) struct Board<'a> {
    pub update: Update<'a>,
    pub rows: Vec<BoardRow>,
    pub selected: usize,
    /// Each of these is set only for its own pane.
    pub row_detail: Option<RowDetail<'a>>,
    pub failed_jobs: Option<FailedJobs<'a>>,
    pub running_jobs: Option<Vec<(JobRecord<'a>, CurrentRun<'a>)>>,
}

pub(crate) struct BoardRow {
    pub row: Row,
    pub first_group: String,
    /// Jobs that ended each second, of late.
    pub rate: Option<f64>,
    pub seconds_left: Option<u64>,
}

impl<'a> Board<'a> {
    pub fn of(model: &'a Model, options: &BoardOptions) -> Self {
        let update = Update::of(model, options.grouping);
        let groups = &update.status.groups;
        let all_rows = &update.status.rows;
        let mut rows = if options.shows_finished { all_rows.clone() } else { with_finished_folded(all_rows) };
        rows.truncate(MOST_ROWS);
        let is_picked = |&index: &usize| Some(&groups[index].name) == options.picked.as_ref();
        let moved_to = rows.iter().position(|row| row.members.iter().any(is_picked));
        let selected = moved_to.unwrap_or(options.selected).min(rows.len().saturating_sub(1));
        let open_row = rows.get(selected).filter(|_| options.pane == Pane::Row);
        let row_detail = open_row.map(|row| RowDetail::of(row, groups, model));
        let board_row = |row: Row| {
            let rate = row.rate(groups, model);
            let seconds_left = rate.and_then(|rate| row.seconds_left(rate, groups));
            BoardRow { first_group: groups[row.members[0]].name.clone(), rate, seconds_left, row }
        };
        Self {
            rows: rows.into_iter().map(board_row).collect(),
            selected,
            row_detail,
            failed_jobs: (options.pane == Pane::Errors).then(|| FailedJobs::of(model)),
            running_jobs: (options.pane == Pane::Running).then(|| running_jobs(model)),
            update,
        }
    }
}
