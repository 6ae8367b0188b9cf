//! A submit file before it is submitted: its lines, and the jobs that it would make.

use super::built_in::built_in;
use super::commands::names_of;
use super::file::{Assignment, SubmitFile};
use super::job::Proc;
use super::macros::{self, Piece, Reference, Scope};
use super::place::{Place, Problem, ProblemKind};
use super::text::Text;

/// Stands for the cluster that the schedd will choose.
pub(crate) const NEXT_CLUSTER: i32 = 1_987_654_321;

/// `name = value`, as it is written.
#[derive(Clone, Copy)]
pub(crate) struct Line<'f> {
    pub name: &'f str,
    pub value: &'f str,
    pub place: &'f Place,
}

impl<'f> Line<'f> {
    fn of(Assignment { name, value, place }: &'f Assignment) -> Option<Self> {
        Some(Self { name, value, place: place.as_ref()? })
    }
}

impl SubmitFile {
    pub fn problems(&self) -> &[Problem] {
        &self.problems
    }

    pub fn has_no_queue(&self) -> bool {
        self.problems.iter().any(|problem| problem.kind == ProblemKind::NoQueue)
    }

    pub fn lines(&self) -> impl Iterator<Item = Line<'_>> {
        self.assignments.iter().filter_map(Line::of)
    }

    /// The lines after the last `queue` statement, which count for no job.
    pub fn unused_lines(&self) -> impl Iterator<Item = Line<'_>> {
        let used = self.batches.last().filter(|_| !self.is_cut_short).map_or(usize::MAX, |last| last.assignments);
        self.assignments.iter().skip(used).filter_map(Line::of)
    }

    /// The second `queue` statement, or else a line after the only one.
    pub fn place_after_first_queue(&self) -> Option<&Place> {
        let line = self.assignments.iter().skip(self.batches.first()?.assignments).find_map(|it| it.place.as_ref());
        self.batches.get(1).map(|second| &second.place).or(line)
    }

    /// Every value, with those from outside the file, and every `queue` statement.
    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.assignments.iter().map(|it| it.value.as_str()).chain(self.batches.iter().map(|it| &*it.place.text))
    }

    /// `None` if that is not known.
    pub fn job_count(&self) -> Option<u64> {
        self.batches.iter().map(|batch| batch.jobs()).sum::<Option<u64>>().filter(|_| !self.is_cut_short)
    }

    /// The jobs that it would make. One job, whose item and number are unknown, stands for items that can't be known.
    pub fn planned_jobs(&self) -> impl Iterator<Item = Proc<'_>> {
        let known = (0..).map_while(|process| self.job(NEXT_CLUSTER, process).filter(|job| job.key.has_row()));
        known.chain(self.templates().filter(|any| any.batch().rows.is_err()))
    }
}

impl<'f> Proc<'f> {
    /// A command's value, by any of its names.
    pub fn value(&self, name: &str) -> Option<Text> {
        self.command(&names_of(name))
    }

    /// The line that gives it a command, or else its `queue` statement.
    pub fn place_of(&self, name: &str) -> &'f Place {
        let mut names = names_of(name).into_iter().take_while(|name| self.variable(name).is_none());
        let assignment = names.find_map(|name| self.file.assignment(name, self.batch().assignments));
        assignment.and_then(|it| it.place.as_ref()).unwrap_or(self.queue_place())
    }

    pub fn queue_place(&self) -> &'f Place {
        &self.batch().place
    }

    /// Whether its `queue` statement makes no job.
    pub fn has_no_items(&self) -> bool {
        self.batch().jobs() == Some(0)
    }

    /// The lines that count for it.
    pub fn lines(&self) -> impl Iterator<Item = Line<'f>> {
        self.file.names().filter_map(|name| Line::of(self.file.assignment(name, self.batch().assignments)?))
    }

    /// The macros that it can use, less HTCondor's own.
    pub fn macro_names(&self) -> impl Iterator<Item = &'f str> {
        self.batch().variables.iter().map(String::as_str).chain(self.file.names())
    }

    /// The names in `$(name)` that have no value and no default.
    pub fn undefined_in<'t>(&self, text: &'t str) -> Vec<&'t str> {
        let name_of = |piece| match piece {
            Piece::Reference(Reference { function: "", body }) => macros::name_and_default(body),
            _ => None,
        };
        let is_special = |name: &str| ["DOLLAR", "Item"].iter().any(|it| it.eq_ignore_ascii_case(name));
        let is_undefined = |name: &&str| !name.contains('$') && !is_special(name) && built_in(name).is_none();
        let names = macros::pieces(text).filter_map(name_of).filter(|(_, default)| default.is_none());
        names.map(|(name, _)| name).filter(is_undefined).filter(|name| self.get(name).is_none()).collect()
    }
}
