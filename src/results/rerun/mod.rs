//! What `rerun` gives: a submit file for the failed and removed jobs, or the command for a DAG or a map.

mod options;
mod plan;
mod requests;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Serialize, Serializer};

pub use self::options::{ParseSettingError, RerunOptions, Setting};
use self::plan::{Plan, plan};
use crate::diagnose::shell::{Command, path_argument};
use crate::diagnose::wording::{count, id_ranges};
use crate::diagnose::{self, Fix};
use crate::event::JobId;
use crate::job::{Job, JobPattern, State};
use crate::model::{Kind, Model, Outcome, Workflow};
use crate::snapshot::Relation;
use crate::submit::{Recipe, group_by_file, write_file};

const DEFAULT_NAME: &str = "rerun.sub";
const MOST_IDS: usize = 8;
/// With more files than this, one command submits them all.
const MOST_STEPS: usize = 5;

/// How to run again just the work that failed or was removed. Nothing has been submitted.
#[derive(Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Rerun {
    /// The jobs that the submit files run again.
    pub jobs: Vec<JobId>,
    /// The text of the first submit file.
    pub submit: Option<String>,
    /// Each submit file. There are several where one cluster can't hold all the jobs.
    pub files: Vec<RerunFile>,
    /// What to type next.
    pub steps: Vec<Fix>,
    /// Jobs that the submit files lack.
    pub left_out: Vec<LeftOut>,
    /// What differs, or may differ, from the first run.
    pub notes: Vec<String>,
}

/// One submit file of a rerun.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct RerunFile {
    /// Where it is to be saved.
    #[serde(serialize_with = "path_as_text")]
    pub path: PathBuf,
    /// The jobs that it runs again.
    pub jobs: Vec<JobId>,
    /// Its contents, which are not UTF-8 if the first submit file's were not.
    #[serde(rename = "submit", serialize_with = "bytes_as_text")]
    pub bytes: Vec<u8>,
}

fn path_as_text<S: Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&path.to_string_lossy())
}

fn bytes_as_text<S: Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&String::from_utf8_lossy(bytes))
}

/// Jobs that could not be made the same as they were.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct LeftOut {
    /// Their ids.
    pub jobs: Vec<JobId>,
    /// What is not known.
    pub reason: String,
}

impl Rerun {
    pub(crate) fn of(model: &Model, options: &RerunOptions) -> Self {
        let mut rerun = Self::of_jobs(jobs_to_rerun(model), model, options);
        for workflow in model.workflows() {
            if matches!(workflow.kind, Kind::Cluster { .. }) {
                rerun.note_unfinished(workflow, model);
            } else {
                rerun.steps.extend(diagnose::rerun_step(model, workflow));
            }
        }
        rerun.note_superseded(model);
        rerun
    }

    /// `wanted` are jobs of plain clusters, each the latest try at its task.
    pub(crate) fn of_jobs(mut wanted: Vec<&Job>, model: &Model, options: &RerunOptions) -> Self {
        let mut rerun = Self::default();
        rerun.keep_by_error(&mut wanted, model, options);
        wanted.sort_by_key(|job| job.id);
        rerun.add_steps_for_dags(&wanted, model);

        let mut left_out = BTreeMap::<String, Vec<JobId>>::new();
        let mut notes = BTreeMap::<String, Vec<JobId>>::new();
        let mut jobs = Vec::new();
        let mut recipes = Vec::new();
        for job in wanted {
            match plan(job, model, options) {
                Ok(Plan { recipe, notes: mut own }) => {
                    if job.state == State::Succeeded {
                        own.push("they had succeeded, and the rerun overwrites their results".into());
                    }
                    own.into_iter().for_each(|note| notes.entry(note).or_default().push(job.id));
                    jobs.push(job);
                    recipes.push(recipe);
                }
                Err(reason) => left_out.entry(reason).or_default().push(job.id),
            }
        }
        rerun.left_out = left_out.into_iter().map(|(reason, jobs)| LeftOut { jobs, reason }).collect();
        rerun.left_out.sort_by_key(|left_out| left_out.jobs[0]);
        rerun.notes.extend(notes.into_iter().map(|(note, ids)| format!("{}: {note}", id_ranges(&ids, MOST_IDS))));
        rerun.write_files(&jobs, &recipes, model, options);
        rerun
    }

    fn note_unfinished(&mut self, workflow: &Workflow, model: &Model) {
        let tally = workflow.tally();
        for (outcome, why) in [
            (Outcome::Held, "held, and not in the rerun; `htlog holds` says how to fix that"),
            (Outcome::Blocked, "never created, and not in the rerun"),
            (Outcome::Unknown, "with no known end, and not in the rerun"),
        ] {
            if tally.get(outcome) > 0 {
                self.notes.push(format!("{} has {} {why}", model.name_of(workflow), count(tally.get(outcome), "job")));
            }
        }
    }

    fn note_superseded(&mut self, model: &Model) {
        let chosen = model.jobs().filter(|job| job.state != State::Succeeded && !model.is_history(job));
        let skipped = chosen.filter(|job| has_later_try(job, model) && !is_named(job, model));
        let mut ids: Vec<JobId> = skipped.map(|job| job.id).collect();
        ids.sort_unstable();
        if !ids.is_empty() {
            let ids = id_ranges(&ids, MOST_IDS);
            self.notes.push(format!("{ids}: skipped, because they were likely submitted again; --job ID reruns one"));
        }
    }

    fn keep_by_error(&mut self, jobs: &mut Vec<&Job>, model: &Model, options: &RerunOptions) {
        if options.errors.is_empty() {
            return;
        }
        let all = jobs.len();
        let wanted: Vec<String> = options.errors.iter().map(|text| text.to_lowercase()).collect();
        jobs.retain(|job| {
            let error = model.snapshot().job_files.of(job).and_then(|facts| Some(&*facts.error()?.text));
            let texts = error.into_iter().chain(job.reason().map(|reason| &*reason.text));
            texts.map(str::to_lowercase).any(|text| wanted.iter().any(|wanted| text.contains(wanted)))
        });
        if jobs.len() < all {
            self.notes.push(format!("--error skipped {} with another error", count(all - jobs.len(), "job")));
        }
    }

    /// For jobs that only a DAG file shows to be nodes.
    fn add_steps_for_dags(&mut self, jobs: &[&Job], model: &Model) {
        let files = &model.snapshot().job_files;
        let mut dags: Vec<&Path> = jobs.iter().filter_map(|job| files.of(job)?.dag.as_deref()).collect();
        dags.sort_unstable();
        dags.dedup();
        for dag in dags.into_iter().map(|dag| files.shorten(dag)) {
            let name = path_argument(Path::new(dag.file_name().unwrap_or_default()));
            let command = Command::new(["condor_submit_dag", &name]).in_folder(dag.parent().unwrap_or(Path::new("")));
            self.steps.push(Fix { text: "If DAGMan has ended, submit the DAG again.".into(), command: command.line() });
        }
    }

    /// `recipes` are those of `jobs`, in order.
    fn write_files(&mut self, jobs: &[&Job], recipes: &[Recipe<'_>], model: &Model, options: &RerunOptions) {
        let first_path = options.output.as_deref().unwrap_or(Path::new(DEFAULT_NAME));
        let mut groups = group_by_file(recipes);
        if options.is_one_file && groups.len() > 1 {
            let mut rest: Vec<JobId> = groups.drain(1..).flatten().map(|index| jobs[index].id).collect();
            rest.sort_unstable();
            let reason = format!("they need another submit file; add `-o {DEFAULT_NAME}` to write all the files");
            self.left_out.push(LeftOut { jobs: rest, reason });
        }
        let mut commands = Vec::new();
        for (number, group) in (1..).zip(groups) {
            let ids: Vec<JobId> = group.iter().map(|&index| jobs[index].id).collect();
            let summary = format!("It runs {} again: {}.", count(ids.len(), "job"), id_ranges(&ids, MOST_IDS));
            let bytes = write_file(&group.iter().map(|&index| &recipes[index]).collect::<Vec<_>>(), &summary);
            let path = numbered(first_path, number);
            let is_spooled = group.iter().any(|&index| model.ad_of(jobs[index]).is_some_and(|ad| ad.is_spooled));
            commands
                .push(Command::new(["condor_submit"]).args(is_spooled.then_some("-spool")).arg(path_argument(&path)));
            self.jobs.extend(&ids);
            self.files.push(RerunFile { path, jobs: ids, bytes });
        }
        self.jobs.sort_unstable();
        self.submit = self.files.first().map(|file| String::from_utf8_lossy(&file.bytes).into_owned());
        if options.output.is_some() {
            self.steps.splice(0..0, submit_steps(commands));
        }
    }
}

/// Of the plain clusters, the latest job of each task that failed, was removed, or was named by the user.
pub(crate) fn jobs_to_rerun(model: &Model) -> Vec<&Job> {
    let mut jobs = Vec::new();
    for workflow in model.workflows().filter(|workflow| matches!(workflow.kind, Kind::Cluster { .. })) {
        for unit in workflow.selected_units() {
            let Some(job) = workflow.latest_jobs_of(unit).last().map(|&job| model.job(job)) else { continue };
            let has_failed = matches!(unit.outcome, Outcome::Failed | Outcome::Removed);
            if (has_failed && !has_later_try(job, model)) || is_named(job, model) {
                jobs.push(job);
            }
        }
    }
    jobs.extend(model.superseded_jobs().filter(|job| has_its_id_named(job, model)));
    jobs
}

/// Unlike `Model::superseded_by`, this holds even if the later job was not chosen.
fn has_later_try(job: &Job, model: &Model) -> bool {
    let later_jobs = &model.snapshot().job_files.later_jobs;
    !later_jobs.is_empty() && later_jobs.get(&job.key()).is_some_and(|later| later.relation != Relation::SharesStdout)
}

/// Whether the user named its task, or the id of any try at it. A cluster's number names no job.
fn is_named(job: &Job, model: &Model) -> bool {
    let Some((workflow, Some(unit))) = model.place_of(job) else { return false };
    (unit.is_named && unit.is_selected)
        || workflow.jobs_of(unit).iter().any(|&it| has_its_id_named(model.job(it), model))
}

fn has_its_id_named(job: &Job, model: &Model) -> bool {
    let mut patterns = model.selection().jobs.iter();
    patterns.any(|it| matches!(it, JobPattern::Job(_) | JobPattern::Procs { .. }) && it.matches(job.id))
}

/// `rerun.sub`, `rerun.2.sub`, and so on.
pub(crate) fn numbered(first: &Path, number: usize) -> PathBuf {
    if number == 1 {
        return first.into();
    }
    let mut name = first.file_stem().unwrap_or_default().to_owned();
    name.push(format!(".{number}"));
    if let Some(extension) = first.extension() {
        name.extend([".".as_ref(), extension]);
    }
    first.with_file_name(name)
}

fn submit_steps(mut commands: Vec<Command>) -> Vec<Fix> {
    let what = if commands.len() == 1 { "it" } else { "each file" };
    if commands.len() > MOST_STEPS {
        commands = commands.into_iter().reduce(Command::and).into_iter().collect();
    }
    let first = format!("When the cause is fixed, submit {what} from this folder.");
    let texts = [first].into_iter().chain(std::iter::repeat("Submit the next file.".to_owned()));
    commands.into_iter().zip(texts).map(|(command, text)| Fix { text, command: command.line() }).collect()
}
