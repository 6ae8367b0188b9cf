//! Groups as people want to read them: the same work in one row, and trouble first.

use std::path::Path;

use rustc_hash::FxHashMap;

use super::groups::Group;
use crate::diagnose::wording::{count, number, shape};
use crate::job::usage::Spread;
use crate::job::{Job, State};
use crate::model::{Kind, Model, Outcome, Progress, Tally};

/// Fewer one-job clusters than this are easy to read as they are.
const FEWEST_FOLDED: usize = 5;
/// Of the rows that ended with a failure, this many of the latest stay in sight.
const FAILED_ROWS_KEPT: usize = 3;
/// The rate is that of the jobs that ended in this many seconds.
const RATE_WINDOW: u64 = 900;
/// A run that is this many times the longest that succeeded gives no hint of when it will end.
const OVERDUE: f64 = 1.2;

#[derive(Clone, Debug)]
pub(crate) struct Row {
    pub name: String,
    pub tally: Tally,
    pub is_total_known: bool,
    /// When its latest group was submitted.
    pub submitted: Option<i64>,
    /// Its groups, by their places in the list that it was made from.
    pub members: Vec<usize>,
    /// A DAG or a manager's run can fail, or go on, though every unit that is known has succeeded.
    own_progress: Option<Progress>,
}

/// What needs a look most comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Urgency {
    Held,
    Failing,
    Failed,
    Active,
    Succeeded,
}

/// What the logs of the same work have in common, from the surest sign to the weakest.
#[derive(Clone, Copy)]
enum Likeness {
    /// Their paths differ only in numbers.
    Shape,
    Folder,
    FileName,
}

impl Likeness {
    fn key(self, log: &Path) -> String {
        match self {
            Self::Shape => shape(&log.to_string_lossy()),
            Self::Folder => log.parent().unwrap_or(log).to_string_lossy().into(),
            Self::FileName => log.file_name().unwrap_or_default().to_string_lossy().into(),
        }
    }
}

/// A row for each group, but one for all the one-job clusters whose logs are alike.
pub(crate) fn rows(groups: &[Group<'_>], model: &Model) -> Vec<Row> {
    let log_of = |index: usize| {
        let log = groups[index].jobs.first().and_then(|job| model.snapshot().log_of(job));
        log.map_or(Path::new(""), |log| &log.path)
    };
    let (mut lone, mut others): (Vec<usize>, Vec<usize>) = (0..groups.len()).partition(|&it| groups[it].is_lone_job());
    let mut rows = Vec::new();
    for likeness in [Likeness::Shape, Likeness::Folder, Likeness::FileName] {
        let mut alike: FxHashMap<_, Vec<usize>> = FxHashMap::default();
        for index in lone.drain(..) {
            let owner = groups[index].jobs.first().and_then(|job| model.owner_of(job));
            // A log is one user's, but the queue may tell the owner of only some of its jobs.
            let owner = owner.filter(|_| log_of(index).as_os_str().is_empty());
            alike.entry((likeness.key(log_of(index)), owner)).or_default().push(index);
        }
        for members in alike.into_values() {
            if members.len() < FEWEST_FOLDED {
                lone.extend(members);
            } else {
                let logs = pattern(members.iter().map(|&index| log_of(index)));
                rows.push(Row::of(format!("{logs} ({})", count(members.len(), "cluster")), members, groups));
            }
        }
        lone.sort_unstable();
    }
    others.append(&mut lone);
    rows.extend(others.into_iter().map(|index| Row::of(groups[index].name.clone(), vec![index], groups)));
    rows.sort_by_key(|row| (row.urgency(), row.members[0]));
    rows
}

/// What all the paths start and end with, around a `*`.
fn pattern<'p>(mut paths: impl Iterator<Item = &'p Path>) -> String {
    let first: Vec<char> = paths.next().unwrap_or(Path::new("")).to_string_lossy().chars().collect();
    let (mut start, mut end, mut shortest, mut is_one_path) = (first.len(), first.len(), first.len(), true);
    for path in paths {
        let path: Vec<char> = path.to_string_lossy().chars().collect();
        start = start.min(first.iter().zip(&path).take_while(|(a, b)| a == b).count());
        end = end.min(first.iter().rev().zip(path.iter().rev()).take_while(|(a, b)| a == b).count());
        shortest = shortest.min(path.len());
        is_one_path &= path == first;
    }
    if is_one_path {
        return if first.is_empty() { "no log".into() } else { first.into_iter().collect() };
    }
    let head: String = first[..start].iter().collect();
    let tail: String = first[first.len() - end.min(shortest - start)..].iter().collect();
    let is_digit = |c: char| c.is_ascii_digit();
    format!("{}*{}", head.trim_end_matches(is_digit), tail.trim_start_matches(is_digit))
}

/// The rows, with those that succeeded as one, and so too all but the latest that failed.
pub(crate) fn with_finished_folded(rows: &[Row]) -> Vec<Row> {
    let mut shown = Vec::new();
    for alike in rows.chunk_by(|a, b| a.urgency() == b.urgency()) {
        let (kept, name) = match alike[0].urgency() {
            Urgency::Failed => (FAILED_ROWS_KEPT, "earlier, with failures"),
            Urgency::Succeeded => (0, "finished"),
            _ => (alike.len(), ""),
        };
        let (earlier, latest) = alike.split_at(alike.len().saturating_sub(kept));
        if earlier.len() < 2 {
            shown.extend_from_slice(alike);
            continue;
        }
        shown.extend_from_slice(latest);
        shown.push(Row {
            name: format!("({} {name})", number(earlier.len() as u64)),
            tally: earlier.iter().map(|row| row.tally).sum(),
            is_total_known: true,
            submitted: earlier.iter().filter_map(|row| row.submitted).max(),
            members: earlier.iter().flat_map(|row| &row.members).copied().collect(),
            own_progress: None,
        });
    }
    shown
}

impl Group<'_> {
    /// Whether it is a cluster of one job, with no name of the user's choosing.
    fn is_lone_job(&self) -> bool {
        let is_a_cluster = matches!(self.workflow.kind, Kind::Cluster { .. }) && self.is_whole_workflow;
        is_a_cluster && self.is_total_known && self.tally.total() == 1 && self.workflow.units.len() == 1
    }
}

impl Row {
    fn of(name: String, members: Vec<usize>, groups: &[Group<'_>]) -> Self {
        let tally = members.iter().map(|&index| groups[index].tally).sum();
        let is_total_known = members.iter().all(|&index| groups[index].is_total_known);
        let first = &groups[members[0]];
        let has_own_verdict = matches!(first.workflow.kind, Kind::Dag { .. } | Kind::Managed { .. });
        let own_progress = (first.is_whole_workflow && has_own_verdict).then_some(first.workflow.progress);
        let first_jobs = members.iter().filter_map(|&index| groups[index].jobs.first());
        let submitted = first_jobs.filter(|job| job.saw_submit).map(|job| job.first_seen).max();
        Self { name, tally, is_total_known, submitted, members, own_progress }
    }

    pub fn jobs<'j>(&self, groups: &[Group<'j>]) -> impl Iterator<Item = &'j Job> {
        self.members.iter().flat_map(|&index| &groups[index].jobs).copied()
    }

    fn urgency(&self) -> Urgency {
        let all_ended = self.is_total_known && self.tally.ended() == self.tally.total();
        let some_failed = self.tally.ended() > self.tally.get(Outcome::Succeeded);
        let (is_done, has_failure) = match self.own_progress {
            None => (all_ended, some_failed),
            Some(Progress::Succeeded) => (true, false),
            Some(Progress::Failed) => (true, true),
            Some(Progress::Pending | Progress::Blocked | Progress::Unproven) => (false, some_failed),
        };
        match (is_done, has_failure) {
            _ if self.tally.get(Outcome::Held) > 0 => Urgency::Held,
            (false, true) => Urgency::Failing,
            (true, true) => Urgency::Failed,
            (false, false) => Urgency::Active,
            (true, false) => Urgency::Succeeded,
        }
    }

    /// Jobs ended each second, of late.
    pub fn rate(&self, groups: &[Group<'_>], model: &Model) -> Option<f64> {
        if self.active() == 0 {
            return None;
        }
        let age = |job: &Job| model.snapshot().age(job);
        let lifetime = |job: &Job| age(job) + job.last_seen.saturating_sub(job.first_seen).unsigned_abs();
        let window = self.jobs(groups).map(lifetime).max()?.min(RATE_WINDOW);
        let ended = self.jobs(groups).filter(|job| job.has_ended() && age(job) <= window).count();
        (ended > 1 && window > 0).then(|| ended as f64 / window as f64)
    }

    /// For the units that are not held, at that rate. `None` once a job has run longer than any that succeeded.
    pub fn seconds_left(&self, rate: f64, groups: &[Group<'_>]) -> Option<u64> {
        let runs =
            |state: State| self.jobs(groups).filter(move |job| job.state == state).map(|job| job.attempt_seconds);
        let done = Spread::of(runs(State::Succeeded).map(f64::from))?;
        if !self.is_total_known || runs(State::Running).any(|seconds| f64::from(seconds) > done.peak * OVERDUE) {
            return None;
        }
        // However many jobs end each second, the last to start needs a whole run.
        let has_more_to_start = self.active() > self.tally.get(Outcome::Running);
        let head_start = if has_more_to_start { 0 } else { runs(State::Running).min().unwrap_or(0) };
        let of_last_job = done.p95 - f64::from(head_start);
        Some((self.active() as f64 / rate).max(of_last_job).ceil() as u64)
    }

    fn active(&self) -> u64 {
        let active = [Outcome::Waiting, Outcome::Idle, Outcome::Running, Outcome::Suspended];
        active.into_iter().map(|outcome| self.tally.get(outcome)).sum()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_keeps_what_all_the_paths_share() {
        let of = |paths: &[&str]| pattern(paths.iter().map(Path::new));
        assert_eq!(of(&["logs/job.110.log", "logs/job.120.log"]), "logs/job.*.log");
        assert_eq!(of(&["a/a.log", "a/a/a.log"]), "a/a*.log");
        assert_eq!(of(&["job.log", "job.log"]), "job.log");
    }
}
