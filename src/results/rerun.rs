//! What `rerun` gives: a submit file for the failed and removed jobs, or the command for a DAG or a map.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Serialize;

use crate::diagnose::wording::{count, id_ranges, list};
use crate::diagnose::{self, Fix, shell};
use crate::event::JobId;
use crate::job::Job;
use crate::model::{Kind, Model, Outcome, Workflow};
use crate::snapshot::Submitted;
use crate::submit::{RerunFile, RerunJob, RerunOf};

/// How to run again just the work that failed or was removed. Nothing has been submitted.
#[derive(Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Rerun {
    /// The jobs that the submit file runs again.
    pub jobs: Vec<JobId>,
    /// The submit file's text.
    pub submit: Option<String>,
    /// What to type next.
    pub steps: Vec<Fix>,
    /// Jobs that the submit file lacks.
    pub left_out: Vec<LeftOut>,
    /// What may differ from the first run.
    pub notes: Vec<String>,
}

/// Failed or removed jobs that could not be worked out.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct LeftOut {
    /// Their ids.
    pub jobs: Vec<JobId>,
    /// What is not known.
    pub reason: String,
}

impl Rerun {
    /// How a file that `rerun` wrote starts.
    pub(crate) const FIRST_LINE: &str = "# Written by `htlog rerun`.";

    /// `file` is where the submit file is to be saved.
    pub(crate) fn of(model: &Model, file: Option<&Path>) -> Self {
        let mut rerun = Self::default();
        let mut failed: Vec<&Job> = Vec::new();
        for workflow in model.workflows() {
            if matches!(workflow.kind, Kind::Cluster { .. }) {
                failed.extend(diagnose::failed_jobs(model, workflow));
                rerun.note_unfinished(workflow, model);
            } else {
                rerun.steps.extend(diagnose::rerun_step(model, workflow));
            }
        }
        failed.sort_by_key(|job| job.id);
        let mut left_out = BTreeMap::<String, Vec<JobId>>::new();
        let mut chosen = Vec::new();
        for job in failed {
            match submitted(model, job) {
                Ok(submitted) => chosen.push((job, submitted)),
                Err(reason) => left_out.entry(reason).or_default().push(job.id),
            }
        }
        rerun.left_out = left_out.into_iter().map(|(reason, jobs)| LeftOut { jobs, reason }).collect();
        if !chosen.is_empty() {
            rerun.write(&chosen, model, file);
        }
        rerun
    }

    fn note_unfinished(&mut self, workflow: &Workflow, model: &Model) {
        let (tally, name) = (workflow.tally(), model.name_of(workflow));
        for (outcome, why) in [
            (Outcome::Held, "held, and not in the rerun; `htlog holds` says how to fix that"),
            (Outcome::Blocked, "never made, and not in the rerun"),
            (Outcome::Unknown, "with no known end, and not in the rerun"),
        ] {
            if tally.get(outcome) > 0 {
                self.notes.push(format!("{name} has {} {why}", count(tally.get(outcome), "job")));
            }
        }
    }

    fn write(&mut self, chosen: &[(&Job, &Submitted)], model: &Model, path: Option<&Path>) {
        let here = &model.snapshot().job_files.here;
        let jobs: Vec<RerunJob<'_>> = chosen.iter().map(|&(job, submitted)| rerun_job(job, submitted, here)).collect();
        let file = RerunFile::new(&jobs);
        self.jobs = chosen.iter().map(|(job, _)| job.id).collect();
        let is_changed = |(job, submitted): &&(&Job, &Submitted)| {
            let snapshot = model.snapshot();
            let age = snapshot.log_of(job).map_or(0, |log| snapshot.age_of(job.first_seen, log));
            submitted.source.modified.is_some_and(|modified| modified > snapshot.now - age as i64 + 1)
        };
        if let Some((_, submitted)) = chosen.iter().find(is_changed) {
            self.notes.push(format!(
                "{}, or a file that it reads, was changed or copied after the jobs were submitted; the rerun has \
                 what it says now",
                name(submitted, model)
            ));
        }
        if file.has_changing_values {
            self.notes.push("values from $ENV, $RANDOM, $$ or the date are worked out again, and may differ".into());
        }
        let is_spooled = chosen.iter().any(|(job, _)| model.ad_of(job).is_some_and(|ad| ad.is_spooled));
        let macros: Vec<String> = file.undefined.iter().map(|name| format!("{name}=VALUE")).collect();
        if !macros.is_empty() {
            self.notes.push(format!(
                "the submit file uses {} and does not define that; give condor_submit the value that you gave before",
                list(file.undefined.iter().map(|name| format!("$({name})")), 5)
            ));
        }
        if let Some(path) = path.map(Path::to_string_lossy) {
            let path = if path.starts_with('-') { format!("./{path}") } else { path.into() };
            let words = ["condor_submit"].into_iter().chain(is_spooled.then_some("-spool"));
            let command = shell::command(words.chain(macros.iter().map(String::as_str)).chain([path.as_str()]));
            self.steps.insert(0, Fix { text: "When the cause is fixed, submit it from this folder.".into(), command });
        }
        self.submit = Some(format!(
            "{} It runs {} again: {}.\n\
             # Submit it from the folder in which it was written. The htlog_ variables hold each job's first numbers,\n\
             # so that its files keep their names. The event notes tell htlog which job it replaces.\n\n{}",
            Self::FIRST_LINE,
            count(self.jobs.len(), "job"),
            id_ranges(&self.jobs, 8),
            file.text
        ));
    }
}

/// The job's place in its submit file, or why a rerun would be a guess.
fn submitted<'m>(model: &'m Model, job: &Job) -> Result<&'m Submitted, String> {
    let facts = model.snapshot().job_files.of(job).ok_or("the disk was too slow to look for the submit file")?;
    let submitted = match &facts.submitted[..] {
        [] => return Err("no submit file was found whose `log` is this log".into()),
        [one] => one,
        several => {
            let names = list(several.iter().map(|submitted| name(submitted, model)), 5);
            return Err(format!("the log does not tell which of these made them: {names}"));
        }
    };
    let proc = submitted.proc();
    if let Some(obstacle) = proc.rerun_obstacle() {
        return Err(obstacle);
    }
    // The job's events or its ad may have told what it really ran.
    match proc.arguments().zip(facts.launch.arguments.as_ref()) {
        Some((now, then)) if now.words() != then.words() => {
            Err(format!("{} now gives other arguments than those that were submitted", name(submitted, model)))
        }
        _ => Ok(submitted),
    }
}

fn rerun_job<'m>(job: &Job, submitted: &'m Submitted, here: &Path) -> RerunJob<'m> {
    let folder = &submitted.source.folder;
    let of = job.rerun_of().unwrap_or(RerunOf::new(job.id, job.first_seen));
    RerunJob { proc: submitted.proc(), of, folder: folder.to_str().filter(|_| folder != here) }
}

fn name(submitted: &Submitted, model: &Model) -> String {
    model.snapshot().job_files.shorten(&submitted.source.path).display().to_string()
}
