//! Failed work: submit it again, unless that can't help.

use std::collections::BTreeMap;
use std::path::PathBuf;

use rustc_hash::{FxHashMap, FxHashSet};

use super::action::{Action, ActionKind, Submission, Work};
use super::plan::Planner;
use crate::diagnose::step::{Resubmission, Step};
use crate::diagnose::wording::count;
use crate::diagnose::{self, Diagnosis, RuleId, resubmit_words};
use crate::htmap::Output;
use crate::job::{Job, JobRef, Mark, State};
use crate::model::{Dag, Model, Outcome, Suspicion, Unit, Workflow};
use crate::results::{Rerun, RerunOptions, Setting};
use crate::schedd::naming;
use crate::stderr::{ErrorLine, group_key};

/// While other jobs run, failures are collected for this long, so that one submit file takes many.
const COLLECTING_SECONDS: u64 = 60;
const SAME_ERROR: &str = "they failed twice in the same way, so another try would not help";

/// FNV-1a, cut to fit a ClassAd's integer. It is stored in ads, so it must never change.
fn stable_hash(text: &str) -> u64 {
    text.bytes().fold(0xcbf2_9ce4_8422_2325_u64, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
        >> 16
}

/// The same for jobs that failed in the same way. `None` if only the exit status is known.
fn error_key(job: &Job, model: &Model) -> Option<String> {
    let files = &model.snapshot().job_files;
    let task = model.task_of(job).unwrap_or_default();
    let key = |error: &ErrorLine| group_key(error, &task.split([' ', ',']).collect::<Vec<_>>());
    let raised = model.map_of(job.source).and_then(|map| map.output_of(job));
    match (model.suspicion(job), raised) {
        (Some(Suspicion::Crash(hidden)), _) => Some(key(&hidden.crash.error)),
        (Some(Suspicion::Output(output)), _) => Some(format!("output {:?}", output.state)),
        (None, Some(Output::Raised(text))) => Some(key(&ErrorLine::of_message(text.to_string()))),
        (None, _) => files.of(job)?.error().filter(|error| error.is_recognised).map(key),
    }
}

fn signature(job: &Job, model: &Model) -> u64 {
    stable_hash(&error_key(job, model).unwrap_or_else(|| job.exit.map(|exit| exit.to_string()).unwrap_or_default()))
}

/// How the units of one workflow stand.
#[derive(Default)]
struct Siblings {
    all: u64,
    ended: u64,
    is_active: bool,
    /// The failed ones, by the signature of their error.
    errors: FxHashMap<u64, u64>,
}

impl Siblings {
    fn of(workflow: &Workflow, model: &Model) -> Self {
        let mut siblings = Self { all: workflow.units.len() as u64 + workflow.jobless.1, ..Self::default() };
        for unit in &workflow.units {
            siblings.ended += u64::from(matches!(unit.outcome, Outcome::Succeeded | Outcome::Failed));
            siblings.is_active |= matches!(unit.outcome, Outcome::Idle | Outcome::Running);
            if let Some(job) = failed_job(workflow, unit, model) {
                *siblings.errors.entry(signature(job, model)).or_default() += 1;
            }
        }
        siblings
    }

    /// Whether more than half of `among` others have this job's error.
    fn mostly_share(&self, signature: u64, among: u64) -> bool {
        self.errors.get(&signature).is_some_and(|alike| (alike - 1) * 2 > among.saturating_sub(1))
    }
}

fn failed_job<'m>(workflow: &Workflow, unit: &Unit, model: &'m Model) -> Option<&'m Job> {
    let mut latest = workflow.latest_jobs_of(unit).iter().map(|&job| model.job(job));
    latest.find(|job| job.state == State::Failed).filter(|_| unit.outcome == Outcome::Failed)
}

/// Whether the try before this one failed in the same way.
fn repeats_its_error(job: &Job, model: &Model) -> bool {
    if let Some(earlier) = model.ad_of(job).and_then(|ad| ad.marks.get(Mark::Error)) {
        return earlier == signature(job, model);
    }
    let earlier = model.place_of(job).and_then(|(workflow, unit)| workflow.earlier_jobs_of(unit?).last());
    // A new try mostly writes over the stderr of the one before.
    earlier.map(|&it| model.job(it)).is_some_and(|earlier| match (error_key(earlier, model), error_key(job, model)) {
        (Some(then), Some(now)) => then == now,
        _ => earlier.exit == job.exit,
    })
}

impl<'a> Planner<'a> {
    pub fn retry(&mut self, diagnoses: &[Diagnosis]) {
        let (mut of_clusters, mut of_maps) = (Vec::new(), BTreeMap::<Option<u32>, Vec<&Job>>::new());
        let mut siblings = FxHashMap::default();
        let mut seen = FxHashSet::default();
        for diagnosis in diagnoses.iter().filter(|diagnosis| diagnosis.caused_by.is_none()) {
            let Some(work) = resubmission(diagnosis).filter(|work| !matches!(work, Resubmission::Dag { .. })) else {
                continue;
            };
            for job in
                self.jobs_of(diagnosis).into_iter().filter(|job| job.state == State::Failed && seen.insert(job.this))
            {
                let Some((workflow, Some(unit))) = self.model.place_of(job) else { continue };
                let siblings =
                    siblings.entry(std::ptr::from_ref(workflow)).or_insert_with(|| Siblings::of(workflow, self.model));
                if !self.is_worth_a_try(job, workflow.earlier_jobs_of(unit).len(), siblings) {
                    continue;
                }
                match work {
                    Resubmission::Components(_) => of_maps.entry(job.source).or_default().push(job),
                    _ => of_clusters.push((job, siblings.is_active)),
                }
            }
        }
        self.rerun_jobs(of_clusters);
        of_maps.values().for_each(|jobs| self.rerun_components(jobs));
        for dag in Dag::all(self.model) {
            self.resume(dag, diagnoses);
        }
    }

    /// False if a new job could be missed in the logs, and so be submitted again.
    fn may_submit(&mut self, job: &Job) -> bool {
        const REASON: &str = "a log is missing or behind, so htlog can't count their tries";
        if self.options.retries == 0 {
            self.leave(job, "--retries N lets htlog submit them again");
            return false;
        }
        if self.waits_for_the_schedd(job) {
            return false;
        }
        let is_in_doubt = !job.is_logged() || self.has_doubts;
        // A busy schedd's log can lag for a while.
        if is_in_doubt && self.options.follows && self.model.snapshot().age(job) < COLLECTING_SECONDS * 5 {
            self.postpone(job, REASON, Some(COLLECTING_SECONDS));
        } else if is_in_doubt {
            self.leave(job, REASON);
        }
        !is_in_doubt
    }

    fn is_worth_a_try(&mut self, job: &Job, retries: usize, siblings: &Siblings) -> bool {
        let signature = signature(job, self.model);
        let factories = self.model.snapshot().ledger.factories().iter();
        let mut later_factories = factories.filter(|it| it.source == job.source && it.cluster > job.id.cluster);
        if !self.may_submit(job) {
            return false;
        }
        if repeats_its_error(job, self.model) {
            self.leave(job, SAME_ERROR);
        } else if retries >= self.options.retries as usize {
            self.leave(job, "they have had all the tries that --retries allows");
        } else if siblings.mostly_share(signature, if siblings.is_active { siblings.all } else { siblings.ended }) {
            self.leave(job, "most of the other jobs have the same error, so another try would not help");
        } else if siblings.mostly_share(signature, siblings.ended) {
            self.postpone(job, "most jobs that have ended so far have the same error", None);
        } else if later_factories.any(|factory| factory.is_open()) {
            self.postpone(job, "a later cluster is still creating jobs, and one of those may be their retry", None);
        } else {
            return true;
        }
        false
    }

    /// Each job comes with whether its siblings still run.
    fn rerun_jobs(&mut self, jobs: Vec<(&'a Job, bool)>) {
        let model = self.model;
        let oldest = jobs.iter().map(|(job, _)| model.snapshot().age(job)).max().unwrap_or(0);
        let collects =
            self.options.follows && oldest < COLLECTING_SECONDS && jobs.iter().all(|&(_, is_active)| is_active);
        let mut batches = BTreeMap::<_, Vec<&Job>>::new();
        for (job, _) in jobs {
            if collects {
                self.postpone(
                    job,
                    "more jobs may fail, and htlog will submit them all together",
                    Some(COLLECTING_SECONDS - oldest),
                );
                continue;
            }
            let Some(ad) = self.own_ad(job) else { continue };
            let submitted = model.snapshot().job_files.of(job).and_then(|facts| facts.submitted.first());
            match submitted.filter(|_| !ad.is_spooled) {
                Some(it) => batches
                    .entry((model.schedd_of(job), &it.source.folder, signature(job, model)))
                    .or_default()
                    .push(job),
                None => self.leave(job, "they were spooled, or their submit file was not found"),
            }
        }
        for ((schedd, folder, signature), jobs) in batches {
            let first = jobs.iter().map(|job| job.id).min().unwrap_or(jobs[0].id);
            let options = RerunOptions::default().output(folder.join(format!("htlog-retry-{first}.sub")));
            let mark = Setting { name: format!("MY.{}", Mark::Error.name()), value: signature.to_string() };
            let rerun = Rerun::of_jobs(jobs.clone(), model, &options.set(mark));
            let by_id: FxHashMap<_, &Job> = jobs.iter().map(|&job| (job.id, job)).collect();
            for left_out in &rerun.left_out {
                left_out.jobs.iter().filter_map(|id| by_id.get(id)).for_each(|job| self.leave(job, &left_out.reason));
            }
            for file in rerun.files {
                let jobs: Vec<&Job> = file.jobs.iter().filter_map(|id| by_id.get(id).copied()).collect();
                let path = file.path.to_string_lossy();
                let schedd = diagnose::schedd_to_name(model, schedd);
                let words = ["condor_submit"].into_iter().chain(naming(schedd.as_deref())).chain([&*path]);
                let name = model.snapshot().job_files.shorten(&file.path).display();
                let text = format!("Submit {} again, with {name}", count(jobs.len(), "failed job"));
                let submission = Submission {
                    words: words.map(String::from).collect(),
                    runs_in: model.snapshot().job_files.here.clone(),
                    file: Some(file.clone()),
                    ..submission_of(&jobs, folder.clone())
                };
                self.add_submission(&jobs, text, submission);
            }
        }
    }

    fn rerun_components(&mut self, jobs: &[&Job]) {
        let Some(map) = self.model.map_of(jobs[0].source) else { return };
        let refs: Vec<JobRef> = jobs.iter().map(|job| job.this).collect();
        let Some(words) = resubmit_words(&Resubmission::Components(refs), self.model) else {
            return jobs.iter().for_each(|job| self.leave(job, "HTMap's own command can't rerun them"));
        };
        let text = format!("Run {} of map {} again", count(jobs.len(), "component"), map.map.tag);
        let submission = Submission { words, needs_own_folder: true, ..submission_of(jobs, map.map.folder.clone()) };
        self.add_submission(jobs, text, submission);
    }

    /// A DAG resumes as a whole, so every cause of its failure must be worth a try.
    fn resume(&mut self, dag: Dag<'a>, diagnoses: &[Diagnosis]) {
        let model = self.model;
        let Some(((index, files), manager)) = dag.index().zip(dag.files).zip(dag.manager()) else { return };
        let its_own =
            diagnoses.iter().filter(|it| resubmission(it).is_some() && it.subject.dags(model).contains(&index));
        let causes: Vec<&Diagnosis> = its_own.filter(|it| it.caused_by.is_none()).collect();
        let Some(work @ Resubmission::Dag { folder, arguments }) = causes.first().and_then(|it| resubmission(it))
        else {
            return;
        };
        if model.snapshot().dags.parents.contains_key(&index) || !self.may_submit(manager) {
            return;
        }
        let failed: Vec<&Job> = causes.iter().flat_map(|it| self.jobs_of(it)).collect();
        let mut errors: Vec<String> =
            failed.iter().map(|job| format!("{:?} {}", job.node, signature(job, model))).collect();
        errors.sort_unstable();
        let of_run = stable_hash(&errors.concat());
        let siblings = Siblings::of(dag.workflow, model);
        let is_hopeless =
            |job: &&Job| repeats_its_error(job, model) || siblings.mostly_share(signature(job, model), siblings.ended);
        let is_a_jobs_failure = |it: &&Diagnosis| it.rule == RuleId::JobFailed && !it.subject.jobs.is_empty();
        let reason = if manager.state != State::Failed || !causes.iter().all(is_a_jobs_failure) {
            "the DAG's failure was not caused only by failed node jobs"
        } else if !files.is_folder_known || arguments.iter().any(|it| it == "-update_submit" || it == "-dorecovery") {
            "the DAG has no rescue file with all the nodes that are done"
        } else if files.rescue.as_ref().is_none_or(|rescue| rescue.number > self.options.retries) {
            "the DAG has had all the tries that --retries allows"
        } else if failed.iter().all(is_hopeless) {
            "its nodes have failed in the same way before, or most nodes have that error"
        } else {
            let Some(ad) = self.own_ad(manager) else { return };
            if ad.marks.get(Mark::Error) == Some(of_run) {
                return self.leave(manager, SAME_ERROR);
            }
            let mut words = resubmit_words(work, model).unwrap_or_default();
            words.splice(1..1, ["-append".into(), format!("MY.{} = {of_run}", Mark::Error.name())]);
            let text = format!("Resume the DAG {}, for {}", dag.path.display(), count(failed.len(), "failed job"));
            let folder = model.snapshot().job_files.here.join(folder);
            let submission = Submission { words, ..submission_of(&[manager], folder) };
            return self.add_submission(&[manager], text, submission);
        };
        self.leave(manager, reason);
    }

    fn add_submission(&mut self, jobs: &[&Job], text: String, submission: Submission) {
        jobs.iter().for_each(|job| self.handle(job));
        let ids = jobs.iter().map(|job| job.id).collect();
        self.actions.push(Action::new(ActionKind::Resubmit, ids, text, Work::Submit(submission)));
    }
}

fn resubmission(diagnosis: &Diagnosis) -> Option<&Resubmission> {
    diagnosis.steps.iter().find_map(|step| if let Step::Resubmit { work, .. } = step { Some(work) } else { None })
}

fn submission_of(jobs: &[&Job], folder: PathBuf) -> Submission {
    let replaces = jobs.iter().map(|job| job.key()).collect();
    Submission { replaces, runs_in: folder.clone(), folder, needs_own_folder: false, file: None, words: Vec::new() }
}
