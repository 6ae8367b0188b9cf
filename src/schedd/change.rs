//! Changes jobs in the queue. Each change reaches only the jobs that are still as they were seen.

use std::collections::BTreeSet;

use super::{TIME_LIMIT, naming};
use crate::event::{JobId, classad};
use crate::job::Mark;
use crate::os::command::{self, Failure};

/// Each job adds some 80 bytes to a constraint, and the schedd tests all of it on each job of the queue.
const JOBS_IN_A_COMMAND: usize = 100;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Change {
    pub schedd: Option<String>,
    pub owner: String,
    pub verb: Verb,
    pub jobs: Vec<Seen>,
    /// What else must be true of a job.
    pub tests: Vec<Test>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Verb {
    /// Sets attributes to ClassAd expressions, and marks the present state as handled.
    Edit {
        attributes: Vec<(String, String)>,
        mark: Mark,
    },
    Release,
    Vacate,
}

/// One state of a job. A job that was released and held again is in another.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Seen {
    pub id: JobId,
    /// `None` if it runs.
    pub hold_code: Option<i32>,
    /// Its `EnteredCurrentStatus`.
    pub since: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Test {
    /// The attribute is below this, so that the edit does not lower it.
    Below(String, u64),
    /// The attribute still has this expression.
    Unchanged(String, String),
    /// Whether an edit has marked the job's present state.
    Marked(Mark, bool),
}

impl Seen {
    fn constraint(&self) -> String {
        let Self { id, hold_code, since } = self;
        let state =
            hold_code.map_or("JobStatus == 2".into(), |code| format!("JobStatus == 5 && HoldReasonCode == {code}"));
        format!("ClusterId == {} && ProcId == {} && {state} && EnteredCurrentStatus == {since}", id.cluster, id.proc)
    }
}

impl Test {
    fn constraint(&self) -> String {
        match self {
            Self::Below(attribute, most) => format!("{attribute} < {most}"),
            Self::Unchanged(attribute, text) => format!("unparse({attribute}) =?= {}", classad::quote(text)),
            Self::Marked(mark, is_marked) => {
                format!("({} ?: 0) {} EnteredCurrentStatus", mark.name(), if *is_marked { ">=" } else { "<" })
            }
        }
    }
}

impl Change {
    /// The value of an edit's mark. It is on the schedd's own clock, and no later state of these jobs is before it.
    pub fn mark_value(&self) -> u64 {
        self.jobs.iter().map(|job| job.since).max().unwrap_or(0)
    }

    /// Gives the jobs that the schedd confirms, and the first failure of a command.
    pub fn carry_out(&self) -> (BTreeSet<JobId>, Option<Failure>) {
        let mut done = BTreeSet::new();
        for jobs in self.jobs.chunks(JOBS_IN_A_COMMAND) {
            match self.change(jobs) {
                Ok(ids) => done.extend(ids),
                Err(failure) => return (done, Some(failure)),
            }
        }
        (done, None)
    }

    /// The ids are inside the constraint: beside it, `condor_release` would also take every other job that it fits.
    fn constraint(&self, jobs: &[Seen], tests: &[Test]) -> String {
        let jobs: Vec<String> = jobs.iter().map(Seen::constraint).collect();
        let all = [format!("Owner =?= {}", classad::quote(&self.owner)), format!("({})", jobs.join(" || "))];
        all.into_iter().chain(tests.iter().map(Test::constraint)).collect::<Vec<_>>().join(" && ")
    }

    fn run(&self, program: &str, constraint: &str, rest: &[&str]) -> Result<String, Failure> {
        let words = [&naming(self.schedd.as_deref())[..], &["-constraint", constraint], rest].concat();
        // A command that was cut off may or may not have done its work, so it gets more time than a question.
        command::run(program, words, TIME_LIMIT * 4)
    }

    fn change(&self, jobs: &[Seen]) -> Result<Vec<JobId>, Failure> {
        let constraint = self.constraint(jobs, &self.tests);
        let program = match &self.verb {
            Verb::Edit { attributes, mark } => return self.edit(jobs, attributes, *mark),
            Verb::Release => "condor_release",
            Verb::Vacate => "condor_vacate_job",
        };
        // The exit status only says whether any job was changed. With `-long`, each gets a line `job_12_0 = 1`.
        let output = match self.run(program, &constraint, &["-long"]) {
            Err(Failure::Refused { output, .. }) if output.contains("ActionResult") => output,
            output => output?,
        };
        let changed = output.lines().filter_map(|line| line.trim().strip_prefix("job_")?.strip_suffix(" = 1"));
        Ok(changed.filter_map(|id| id.replace('_', ".").parse().ok()).collect())
    }

    fn edit(&self, jobs: &[Seen], attributes: &[(String, String)], mark: Mark) -> Result<Vec<JobId>, Failure> {
        let unmarked = [&self.tests[..], &[Test::Marked(mark, false)]].concat();
        let mark_value = self.mark_value().to_string();
        let mut values: Vec<&str> = attributes.iter().flat_map(|(name, value)| [name.as_str(), value]).collect();
        values.extend([mark.name(), &mark_value]);
        let edited = self.run("condor_qedit", &self.constraint(jobs, &unmarked), &values);
        // It fails in the same words whether no job fits or the site forbids the change, so the queue must tell.
        let marked = self.constraint(jobs, &[Test::Marked(mark, true)]);
        let ids = self.run("condor_q", &marked, &["-af:j", "JobStatus"])?;
        let ids: Vec<JobId> = ids.lines().filter_map(|line| line.split(' ').next()?.parse().ok()).collect();
        if ids.is_empty() { edited.map(|_| ids) } else { Ok(ids) }
    }
}
