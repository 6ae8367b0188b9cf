//! Goes through a submit file as `condor_submit` does, and keeps each `queue` with the macros in force at it.

use std::borrow::Cow;
use std::io::ErrorKind;
use std::ops::RangeInclusive;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::built_in::built_in;
use super::folder::Files;
use super::macros::{self, Expander, Piece, Reference, Scope};
use super::mark;
use super::place::ProblemKind::{MissingInclude, MissingItems, Stop, Syntax, Unknown, UnknownItems};
use super::place::{Place, Problem, ProblemKind};
use super::queue::{self, Form, Queue};
use super::rerun::Seal;
use super::syntax::{self, Lines, Statement};
use super::text::UNKNOWN;

/// HTCondor's own limit.
const MAX_INCLUDE_DEPTH: usize = 20;
/// Included files, lists of items and patterns, all together.
const MAX_FILES: usize = 10_000;
const MAX_ITEMS: usize = 1_000_000;
/// All the text that is read and expanded.
const MAX_MIB: usize = 128;
const MAX_PROBLEMS: usize = 100;

#[derive(Debug, Default)]
pub(crate) struct SubmitFile {
    pub(super) name: String,
    pub(super) assignments: Vec<Assignment>,
    /// For each name in lower case, its places in `assignments`.
    places: FxHashMap<String, Vec<usize>>,
    /// The first place of each name, less the macros that hold one job's value in a rerun file.
    first_places: Vec<usize>,
    /// The places in `assignments` before which any macro may have been set, unseen.
    blind_spots: Vec<usize>,
    pub(super) batches: Vec<Batch>,
    /// Whether there may be jobs after those of `batches`.
    pub(super) is_cut_short: bool,
    /// The first few things that are wrong, or could not be worked out.
    pub(super) problems: Vec<Problem>,
    /// What `htlog rerun` recorded, if it wrote the file.
    pub(super) seal: Option<Seal>,
}

#[derive(Clone, Debug)]
pub(super) struct Assignment {
    /// `+Name` is kept as `MY.Name`.
    pub name: String,
    pub value: String,
    /// `None` for a macro from outside the file.
    pub place: Option<Place>,
}

/// The jobs of one `queue` statement.
#[derive(Debug)]
pub(super) struct Batch {
    pub place: Place,
    /// How many assignments come before it.
    pub assignments: usize,
    /// How many jobs come before it.
    pub first: u64,
    /// The first batch since `executable` was last set: there, releases before 24 start a new cluster.
    pub cluster_start: usize,
    pub count: u32,
    pub variables: Vec<String>,
    /// Or why they can't be known. A plain `queue N` has one empty row.
    pub rows: Result<Vec<Row>, String>,
}

#[derive(Debug)]
pub(super) struct Row {
    /// Its place in the list, before any slice.
    pub index: usize,
    pub text: String,
    /// Whether it lacks a field that an earlier row has. Releases differ on whether the earlier value stays.
    pub is_short: bool,
}

impl Batch {
    pub fn jobs(&self) -> Option<u64> {
        Some(self.rows.as_ref().ok()?.len() as u64 * u64::from(self.count))
    }
}

impl SubmitFile {
    /// `given` has macros from outside, such as a DAG node's `VARS`. The file's own assignments come after them, and
    /// `appended` after those.
    pub fn parse(name: &str, text: &str, files: &dyn Files, given: &Macros, appended: &Macros) -> Self {
        let file = Self { name: name.into(), seal: Seal::of(text), ..Self::default() };
        let place = Place::of_file(name);
        let mut reader = Reader { file, files, appended, place, files_read: 0, bytes: 0 };
        reader.assign_from_outside(given);
        if let Err(problem) = reader.read(name, text, 0) {
            reader.record(problem);
            reader.file.is_cut_short = true;
        } else if reader.file.batches.is_empty() {
            // The `queue` statement was on the command line.
            reader.place = Place::of_file(name);
            reader.record(reader.problem(ProblemKind::NoQueue, "it has no queue statement"));
            reader.add_batch(1, Vec::new(), Err(format!("{name} has no queue statement")));
        }
        reader.file
    }

    /// The numbers of jobs that a cluster which starts at this batch can have. Empty if that is not known.
    pub fn cluster_sizes(&self, start: usize) -> Vec<RangeInclusive<u64>> {
        let mut ends = vec![self.batches.partition_point(|batch| batch.cluster_start <= start)];
        if start == 0 {
            ends.push(self.batches.len());
        }
        let size = |end: usize| {
            let last = &self.batches[end.checked_sub(1)?];
            let most = last.first + last.jobs()? - self.batches[start].first;
            // HTCondor counts blank lines, but an editor may have added them since.
            let blank = last.rows.iter().flatten().rev().take_while(|row| row.text.is_empty()).count() as u64;
            let doubtful = if last.variables.is_empty() { 0 } else { blank * u64::from(last.count) };
            Some(most - doubtful..=most)
        };
        ends.into_iter().filter(|&end| end < self.batches.len() || !self.is_cut_short).filter_map(size).collect()
    }

    /// Each command and macro that it sets, in the file's order.
    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        self.first_places.iter().map(|&place| self.assignments[place].name.as_str())
    }

    pub fn is_understood(&self) -> bool {
        self.first_doubt().is_none()
    }

    /// The first problem that leaves its commands in doubt.
    pub(super) fn first_doubt(&self) -> Option<&Problem> {
        self.problems.iter().find(|problem| !problem.kind.is_of_items())
    }

    pub fn uses_the_date(&self) -> bool {
        let has_a_date = |value: String| ["(year", "(month", "(day"].iter().any(|name| value.contains(name));
        self.assignments.iter().any(|assignment| has_a_date(assignment.value.to_ascii_lowercase()))
    }

    pub fn sets_twice(&self, name: &str) -> bool {
        self.places.get(&name.to_ascii_lowercase()).is_some_and(|places| places.len() > 1)
    }

    /// What a macro was set to by the first `assignments`.
    pub(super) fn assigned(&self, name: &str, assignments: usize) -> Option<&str> {
        self.assignment(name, assignments).map(|assignment| assignment.value.as_str())
    }

    /// After a blind spot, it is the spot's own assignment, whose value is unknown.
    pub(super) fn assignment(&self, name: &str, assignments: usize) -> Option<&Assignment> {
        let last_before = |places: &[usize]| places[..places.partition_point(|&at| at < assignments)].last().copied();
        let has_capitals = name.bytes().any(|byte| byte.is_ascii_uppercase());
        let places = if has_capitals { self.places.get(&name.to_ascii_lowercase()) } else { self.places.get(name) };
        let place = places.and_then(|places| last_before(places));
        Some(&self.assignments[place.max(last_before(&self.blind_spots))?])
    }
}

pub(crate) type Macros = [(String, String)];

/// Before a `queue` statement, a job's own macros have no value yet.
impl Scope for SubmitFile {
    fn get(&self, name: &str) -> Option<Cow<'_, str>> {
        let assigned = self.assigned(name, self.assignments.len());
        assigned.or_else(|| built_in(name).map(|built_in| built_in.before_queue(&self.name))).map(Cow::from)
    }
}

/// Whether the lines of a branch count. In this order, the least of several nested branches decides.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Taken {
    No,
    Unknown,
    Yes,
}

impl Taken {
    fn opposite(self) -> Self {
        match self {
            Self::No => Self::Yes,
            Self::Unknown => Self::Unknown,
            Self::Yes => Self::No,
        }
    }
}

/// An `if` that is open.
struct Conditional {
    /// Whether a later branch can still be taken.
    remaining: Taken,
    branch: Taken,
}

struct Reader<'f> {
    file: SubmitFile,
    files: &'f dyn Files,
    appended: &'f Macros,
    /// The statement that is being read.
    place: Place,
    files_read: usize,
    bytes: usize,
}

impl Reader<'_> {
    /// An error means that the rest of the file can't be followed.
    fn read(&mut self, name: &str, text: &str, depth: usize) -> Result<(), Problem> {
        let (mut lines, file) = (Lines::new(text), Arc::<str>::from(name));
        let mut open: Vec<Conditional> = Vec::new();
        while let (first, Some(line)) = (lines.number + 1, lines.next()) {
            self.place = Place { file: file.clone(), line: first, text: line.as_str().into() };
            if self.bytes > MAX_MIB << 20 {
                return Err(self.problem(Unknown, &format!("there is more text than the limit of {MAX_MIB} MiB")));
            }
            let taken = open.last().map_or(Taken::Yes, |conditional| conditional.branch);
            match syntax::statement(&line) {
                Some(Statement::Nothing) => {}
                Some(Statement::If(condition)) => {
                    open.push(Conditional { remaining: taken, branch: taken });
                    self.branch(&mut open, condition)?;
                }
                Some(Statement::ElseIf(condition)) => self.branch(&mut open, condition)?,
                Some(Statement::Else) => self.branch(&mut open, "true")?,
                Some(Statement::EndIf) => {
                    open.pop().ok_or_else(|| self.problem(Syntax, "this endif has no if"))?;
                }
                _ if taken == Taken::No => {}
                Some(Statement::Assign { name, .. }) if taken == Taken::Unknown => self.assign(name, UNKNOWN),
                Some(_) if taken == Taken::Unknown => {
                    return Err(self.problem(Unknown, "it is not known whether this line counts"));
                }
                Some(Statement::Include { options, source }) => self.include(options, source, depth)?,
                Some(Statement::Queue(arguments)) => self.queue(arguments, &mut lines)?,
                Some(statement) => self.apply(statement, &mut lines),
                None => self.record(self.problem(Syntax, "this line is not understood")),
            }
        }
        Ok(())
    }

    fn problem(&self, kind: ProblemKind, text: &str) -> Problem {
        Problem { place: self.place.clone(), kind, text: text.into() }
    }

    fn record(&mut self, problem: Problem) {
        if self.file.problems.len() < MAX_PROBLEMS || (!problem.kind.is_of_items() && self.file.is_understood()) {
            self.file.problems.push(problem);
        }
    }

    fn apply(&mut self, statement: Statement<'_>, lines: &mut Lines<'_>) {
        match statement {
            Statement::Assign { name, value } => self.assign(name, value),
            Statement::Append { name, separator, value } => {
                let joined = match (self.file.get(name).unwrap_or_default().as_ref(), separator.len()) {
                    ("", _) => value.to_owned(),
                    (old, 0) => format!("{old} {value}"),
                    (old, 1) => format!("{old}{separator}{value}"),
                    (old, _) => format!("{old} {separator} {value}"),
                };
                self.assign(name, &joined);
            }
            Statement::AssignLines { name, tag } => {
                let inside = lines.take_while(|line| line.strip_prefix('@') != Some(tag));
                let kept: Vec<String> = inside.filter(|line| !line.is_empty() && !line.starts_with('#')).collect();
                self.assign(name, &kept.join("\n"));
            }
            Statement::Use => self.lose_sight(Unknown, "it uses a template from HTCondor's configuration"),
            // If the file was submitted, the command line must have given what this line asks for.
            Statement::Error => self.record(self.problem(Stop, "it needs a macro from condor_submit's command line")),
            _ => {}
        }
    }

    fn branch(&mut self, open: &mut [Conditional], condition: &str) -> Result<(), Problem> {
        let conditional = open.last_mut().ok_or_else(|| self.problem(Syntax, "this branch has no if"))?;
        let holds = self.holds(condition);
        conditional.branch = conditional.remaining.min(holds);
        conditional.remaining = conditional.remaining.min(holds.opposite());
        if conditional.branch == Taken::Unknown {
            self.record(self.problem(Unknown, "it is not known whether this condition held"));
        }
        Ok(())
    }

    fn holds(&mut self, condition: &str) -> Taken {
        let condition = self.expand(condition).to_ascii_lowercase();
        let plain = condition.trim().trim_start_matches('!').trim_start();
        let holds = match plain.strip_prefix("defined").map(str::trim) {
            _ if plain.contains(UNKNOWN) => None,
            Some(name) if name.parse::<f64>().is_ok() || matches!(name, "true" | "false") => Some(true),
            Some(name) => match self.file.get(name).as_deref() {
                Some(UNKNOWN) => None,
                value => Some(value.is_some_and(|value| !value.is_empty())),
            },
            None if matches!(plain, "true" | "yes" | "t") => Some(true),
            None if matches!(plain, "false" | "no" | "f" | "") => Some(false),
            None => plain.parse::<f64>().ok().map(|number| number != 0.0),
        };
        match holds {
            Some(holds) if holds != condition.trim_start().starts_with('!') => Taken::Yes,
            Some(_) => Taken::No,
            None => Taken::Unknown,
        }
    }

    fn include(&mut self, options: &str, source: &str, depth: usize) -> Result<(), Problem> {
        let options: Vec<&str> = options.split_whitespace().collect();
        let place_of = |word: &str| options.iter().position(|option| option.eq_ignore_ascii_case(word));
        // `into` names a file that keeps the command's output, and is read in its place.
        let kept_in = place_of("into").and_then(|at| options.get(at + 1).copied());
        if kept_in.is_none() && (place_of("command").is_some() || source.ends_with('|')) {
            self.lose_sight(Unknown, "it includes the output of a command, which htlog never runs");
            return Ok(());
        }
        if depth == MAX_INCLUDE_DEPTH {
            return Err(self.problem(Unknown, &format!("its includes are nested more than {MAX_INCLUDE_DEPTH} deep")));
        }
        let path = self.expand(kept_in.unwrap_or(source));
        match self.read_file(&path, |files| files.read(&path)) {
            Ok(text) => self.read(&path, &text, depth + 1)?,
            Err(error) if error.kind() == ErrorKind::NotFound && place_of("ifexist").is_some() => {}
            Err(error) => {
                let kind =
                    if error.kind() == ErrorKind::NotFound && kept_in.is_none() { MissingInclude } else { Unknown };
                self.lose_sight(kind, &format!("{source} can't be read: {error}"));
            }
        }
        Ok(())
    }

    fn queue(&mut self, arguments: &str, lines: &mut Lines<'_>) -> Result<(), Problem> {
        let arguments = self.expand(arguments);
        let Some(queue) = queue::parse(&arguments) else {
            let has_a_comment = arguments.split_once('#').is_some_and(|(before, _)| queue::parse(before).is_some());
            let kind = if has_a_comment { Syntax } else { Unknown };
            let problem =
                self.problem(kind, "this queue statement is not understood, or uses a macro that is not known");
            self.add_batch(1, Vec::new(), Err(problem.to_string()));
            return Err(problem);
        };
        let items = self.items(&queue, lines).inspect_err(|problem| self.record(problem.clone()));
        let rows = items.map(|items| rows(items, &queue)).map_err(|problem| problem.to_string());
        self.add_batch(queue.count, queue.variables.iter().map(|&name| name.into()).collect(), rows);
        Ok(())
    }

    fn add_batch(&mut self, count: u32, variables: Vec<String>, rows: Result<Vec<Row>, String>) {
        self.assign_from_outside(self.appended);
        let mut first = 0;
        let mut cluster_start = self.file.batches.len();
        if let Some(previous) = self.file.batches.last() {
            let Some(jobs) = previous.jobs().filter(|_| !self.file.is_cut_short) else {
                self.file.is_cut_short = true;
                return;
            };
            first = previous.first + jobs;
            let last_set = self.file.places.get("executable").and_then(|places| places.last());
            if last_set < Some(&previous.assignments) {
                cluster_start = previous.cluster_start;
            }
        }
        let assignments = self.file.assignments.len();
        self.file.batches.push(Batch {
            place: self.place.clone(),
            assignments,
            first,
            cluster_start,
            count,
            variables,
            rows,
        });
    }

    fn items(&mut self, queue: &Queue<'_>, lines: &mut Lines<'_>) -> Result<Vec<String>, Problem> {
        let list = queue.list.trim();
        let rows: Vec<String> = match (queue.form, list.strip_prefix('(')) {
            (Form::Count, _) => return Ok(vec![String::new()]),
            (_, Some(inside)) if inside.ends_with(')') => vec![inside[..inside.len() - 1].trim().into()],
            (_, Some(first)) => {
                let below = lines.filter(|line| !line.starts_with('#')).take_while(|line| !line.starts_with(')'));
                let first = Some(first.trim().to_owned()).filter(|first| !first.is_empty());
                first.into_iter().chain(below).take(MAX_ITEMS + 1).collect()
            }
            (Form::From, None) if list.ends_with('|') || list == "-" => {
                return Err(self.problem(UnknownItems, "its items come from a command, which htlog never runs"));
            }
            (Form::From, None) => {
                let text = self.read_file(list, |files| files.read_list(list));
                let text = text.map_err(|error| {
                    let kind = if error.kind() == ErrorKind::NotFound { MissingItems } else { UnknownItems };
                    self.problem(kind, &format!("its list of items can't be read: {error}"))
                })?;
                Lines::new(&text).take(MAX_ITEMS + 1).collect()
            }
            (_, None) => vec![list.into()],
        };
        if list.contains(UNKNOWN) {
            return Err(self.problem(UnknownItems, "its items depend on a macro that is not known"));
        }
        let words = || rows.iter().flat_map(|row| queue::words(row));
        let items = match queue.form {
            Form::Matching { files, folders } => {
                self.matching(words(), files, folders).map_err(|why| self.problem(UnknownItems, &why))?
            }
            Form::In => words().take(MAX_ITEMS + 1).map(String::from).collect(),
            _ => rows,
        };
        self.bytes += items.len() * size_of::<Row>();
        if items.len() > MAX_ITEMS {
            return Err(self.problem(UnknownItems, &format!("it has more items than the limit of {MAX_ITEMS}")));
        }
        Ok(items)
    }

    fn matching<'p>(
        &mut self,
        patterns: impl Iterator<Item = &'p str>,
        files: bool,
        folders: bool,
    ) -> Result<Vec<String>, String> {
        let mut items = Vec::new();
        let mut seen = FxHashSet::default();
        for pattern in patterns {
            let names = self.count_file().and_then(|()| self.files.matching(pattern));
            let mut names = names.map_err(|error| format!("{pattern} can't be listed: {error}"))?;
            names.sort_unstable();
            for name in names {
                let is_wanted = if name.ends_with('/') { folders } else { files };
                if is_wanted && items.len() <= MAX_ITEMS && seen.insert(name.clone()) {
                    items.push(name);
                }
            }
        }
        Ok(items)
    }

    fn assign_from_outside(&mut self, macros: &Macros) {
        macros.iter().for_each(|(name, value)| self.assign_at(None, name, value));
    }

    fn assign(&mut self, name: &str, value: &str) {
        self.assign_at(Some(self.place.clone()), name, value);
    }

    fn assign_at(&mut self, place: Option<Place>, name: &str, value: &str) {
        let name = self.expand(name);
        let name = name.strip_prefix('+').map_or(name.clone(), |attribute| format!("MY.{attribute}"));
        // Only a macro's use of its own old value is expanded now.
        let mut kept = String::new();
        for piece in macros::pieces(value) {
            match piece {
                Piece::Reference(Reference { function: "", body })
                    if let Some((used, default)) = macros::name_and_default(body)
                        && used.eq_ignore_ascii_case(&name) =>
                {
                    let old = self.file.assigned(&name, usize::MAX).filter(|old| !old.is_empty());
                    kept.push_str(old.or(default).unwrap_or_default());
                }
                piece => piece.write_to(&mut kept),
            }
            if kept.len() > macros::MAX_BYTES.max(value.len()) {
                kept = UNKNOWN.into();
                break;
            }
        }
        self.bytes += kept.len() + size_of::<Assignment>();
        let places = self.file.places.entry(name.to_ascii_lowercase()).or_default();
        if places.is_empty() && !mark::is_macro_of_one_job(&name) {
            self.file.first_places.push(self.file.assignments.len());
        }
        places.push(self.file.assignments.len());
        self.file.assignments.push(Assignment { name, value: kept, place });
    }

    /// From here on, a macro is known only once it is set again.
    fn lose_sight(&mut self, kind: ProblemKind, why: &str) {
        self.file.blind_spots.push(self.file.assignments.len());
        self.file.assignments.push(Assignment { name: UNKNOWN.into(), value: UNKNOWN.into(), place: None });
        self.record(self.problem(kind, why));
    }

    fn expand(&mut self, text: &str) -> String {
        if !text.contains('$') {
            return text.into();
        }
        let mut expander = Expander::new(&self.file);
        let expanded = expander.expand(text);
        self.bytes += expander.bytes;
        expanded
    }

    fn read_file(
        &mut self,
        path: &str,
        read: impl FnOnce(&dyn Files) -> std::io::Result<String>,
    ) -> std::io::Result<String> {
        if path.contains(UNKNOWN) {
            return Err(std::io::Error::other("its name depends on a macro that is not known"));
        }
        self.count_file()?;
        let text = read(self.files)?;
        self.bytes += text.len();
        Ok(text)
    }

    fn count_file(&mut self) -> std::io::Result<()> {
        self.files_read += 1;
        if self.files_read > MAX_FILES {
            return Err(std::io::Error::other(format!("the submit file names more than {MAX_FILES} files")));
        }
        Ok(())
    }
}

/// The items that the statement's slice keeps.
fn rows(items: Vec<String>, queue: &Queue<'_>) -> Vec<Row> {
    let length = items.len();
    let mut most_fields = 0;
    let mut rows = Vec::new();
    for (index, text) in items.into_iter().enumerate().filter(|&(index, _)| queue.slice.has(index, length)) {
        let fields = queue::fields(&text, queue.variables.len());
        let count = fields.iter().rposition(|field| !field.is_empty()).map_or(0, |last| last + 1);
        most_fields = most_fields.max(count);
        rows.push(Row { index, text, is_short: count < most_fields });
    }
    rows
}
