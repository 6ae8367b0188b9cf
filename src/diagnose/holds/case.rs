//! One group of stopped jobs, as a cause sees it while it writes the fix.

use std::collections::BTreeSet;
use std::path::Path;

use super::group::Group;
use super::stop::StopKind;
use crate::diagnose::classify::{Reason, Verdict};
use crate::diagnose::finding::Remedy;
use crate::diagnose::selector::PLACEHOLDER;
use crate::diagnose::shell::Command;
use crate::diagnose::site_holds::SiteHolds;
use crate::diagnose::step::{JobChoice, NewValue, Precondition, QueuedJobs, Raise, Step};
use crate::diagnose::target::Target;
use crate::job::usage::Resource;
use crate::job::{HoldSettings, Job};
use crate::model::Model;
use crate::schedd::naming;
use crate::snapshot::Interest;
use crate::submit;

/// A command lists at most this many paths.
pub(crate) const MAX_PATHS: usize = 50;

/// A change to the queued jobs, and to the submit file for next time.
pub(crate) struct Edit {
    pub why: String,
    pub attributes: Vec<(&'static str, NewValue)>,
    /// The submit file's lines, as name and value.
    pub lines: Vec<(&'static str, String)>,
    pub raise: Option<Raise>,
}

impl Edit {
    pub fn new(why: impl Into<String>) -> Self {
        Self { why: why.into(), attributes: Vec::new(), lines: Vec::new(), raise: None }
    }
}

pub(crate) struct Case<'a> {
    pub group: &'a Group<'a>,
    pub reason: Reason<'a>,
    pub verdict: Verdict<'a>,
    pub target: Target<'a>,
    pub site: &'a SiteHolds,
    /// What happened, as a clause.
    pub summary: String,
    pub evidence: Vec<String>,
    pub steps: Vec<Step>,
    pub remedy: Option<Remedy>,
    /// A new request that was worked out, in MB.
    pub suggested_mb: Option<u64>,
}

impl<'a> Case<'a> {
    pub fn new(group: &'a Group<'a>, model: &'a Model) -> Self {
        Self {
            group,
            reason: group.first.reason,
            verdict: group.first.verdict,
            target: Target { model, jobs: &group.jobs },
            site: &model.snapshot().site,
            summary: group.first.verdict.cause.rule().title.into(),
            evidence: Vec::new(),
            steps: Vec::new(),
            remedy: None,
            suggested_mb: None,
        }
    }

    pub fn is_held(&self) -> bool {
        self.group.stop == StopKind::Held
    }

    pub fn them(&self) -> &'static str {
        if self.group.reasons > 1 { "the jobs" } else { "the job" }
    }

    /// Whom to ask at the site.
    pub fn admins(&self) -> String {
        match self.verdict.rule.and_then(|rule| rule.help.as_ref()).or(self.site.help.as_ref()) {
            Some(address) => format!("the help desk ({address})"),
            None => "the pool's admins".into(),
        }
    }

    /// What the ads say of each job. Jobs whose ad was not read are left out.
    pub fn settings(&self) -> impl Iterator<Item = &'a HoldSettings> + use<'a> {
        let model = self.target.model;
        self.group.jobs.iter().filter_map(move |job| model.ad_of(job)?.hold_settings.as_deref())
    }

    /// Whether `path` exists on this host. It is `None` if the rule did not ask, or the disk did not answer.
    pub fn exists_here(&self, path: &str) -> Option<bool> {
        self.target.model.snapshot().disk.existence.get(Path::new(path)).copied()
    }

    /// The failing path, unless it is relative or in the job's scratch folder, and so is not to be found here.
    pub fn path_here(&self) -> Option<&'a str> {
        self.reason.path().filter(|path| path.starts_with('/') && !self.reason.is_in_scratch())
    }

    /// Adds the failing path to the summary.
    pub fn name_the_path(&mut self) {
        let Some(path) = self.reason.path() else { return };
        if self.reason.is_in_scratch() {
            let name = path.rsplit(['/', '\\']).find(|name| !name.is_empty());
            self.summary = format!("{} ({})", self.summary, name.unwrap_or(path));
        } else {
            let others = if self.group.paths.items.len() > 1 { ", and others" } else { "" };
            self.summary = format!("{} ({path}{others})", self.summary);
        }
    }

    pub fn manual(&mut self, text: impl Into<String>) {
        self.steps.push(Step::manual(text));
    }

    pub fn look(&mut self, why: impl Into<String>, command: impl Into<Option<Command>>) {
        self.steps.push(Step::look(why, command));
    }

    pub fn look_at<'p>(&mut self, why: impl Into<String>, words: &[&str], paths: impl IntoIterator<Item = &'p str>) {
        self.look(why, on_paths(words, paths));
    }

    /// A manual step whose command changes the paths.
    pub fn run_on<'p>(&mut self, text: impl Into<String>, words: &[&str], paths: impl IntoIterator<Item = &'p str>) {
        self.steps.push(Step::run(text, on_paths(words, paths)));
    }

    /// Prints attributes of the first job, from the queue or from its history.
    pub fn attributes(&self, names: &[&str]) -> Command {
        match self.group.stop {
            StopKind::Removed => self.target.on_one("condor_history", &[&["-limit", "1", "-af"], names].concat()),
            StopKind::Held | StopKind::Evicted => self.target.on_one("condor_q", &[&["-af"], names].concat()),
        }
    }

    /// Whether an error was found in the output of one of its jobs.
    pub fn has_error(&self) -> bool {
        let files = &self.target.model.snapshot().job_files;
        self.group.jobs.iter().any(|job| files.of(job).and_then(|facts| facts.error()).is_some())
    }

    pub fn read_stderr(&mut self, why: &str) {
        match self.group.jobs.is_empty() {
            true => self.look(format!("{why} This prints its folder and name."), self.attributes(&["Iwd", "Err"])),
            false => self.manual(why),
        }
    }

    /// The jobs of each schedd and each owner, as `choose` names them. Pasted reasons have no jobs.
    fn on_each_schedd(&self, choose: fn(Target<'_>) -> JobChoice) -> Vec<QueuedJobs> {
        let model = self.target.model;
        if self.group.jobs.is_empty() {
            return vec![self.target.queued(JobChoice::Unnamed(self.group.reasons))];
        }
        let by_schedd = self.target.context().groups(|job| Some((model.schedd_of(job), model.owner_of(job))));
        by_schedd.values().map(|jobs| Target { model, jobs }).map(|target| target.queued(choose(target))).collect()
    }

    /// A site's command with ids for `{jobs}`: once for each schedd and owner, and for each hundred jobs.
    pub fn with_job_ids(&self, command: &str) -> Vec<Command> {
        const MOST_IDS: usize = 100;
        if self.group.jobs.is_empty() || !command.contains("{jobs}") {
            return vec![Command::verbatim(&command.replace("{jobs}", PLACEHOLDER))];
        }
        let mut commands = Vec::new();
        for QueuedJobs { schedd, choice } in self.on_each_schedd(held_jobs) {
            for jobs in choice.refs().chunks(MOST_IDS) {
                let ids = jobs.iter().map(|&job| self.target.model.job(job).id.to_string());
                let words = Command::new(naming(schedd.as_deref())).args(ids).line();
                commands.extend(words.map(|words| Command::verbatim(&command.replace("{jobs}", &words))));
            }
        }
        commands
    }

    /// The most that the jobs' submit files ask for, in MB.
    pub fn request_in_file(&self, resource: Resource) -> Option<f64> {
        let files = &self.target.model.snapshot().job_files;
        let unit: u32 = if resource == Resource::Disk { 1 << 10 } else { 1 << 20 };
        let submitted = self.group.jobs.iter().filter_map(|job| files.of(job)).flat_map(|facts| &facts.submitted);
        let values = submitted.filter_map(|it| it.proc().value(&format!("request_{}", resource.name()))?.known());
        let most = values.filter_map(|value| submit::size(&value, unit.into())).max()?;
        Some(most as f64 * f64::from(unit) / f64::from(1 << 20))
    }

    /// The jobs are fine as they are, once a person has done the steps before.
    pub fn release(&mut self) {
        self.release_after(Precondition::Person);
    }

    pub fn release_after(&mut self, after: Precondition) {
        let them = self.them();
        match self.group.stop {
            StopKind::Held => {
                let is_later_step = !self.steps.is_empty();
                self.remedy.get_or_insert(Remedy::Release);
                for jobs in self.on_each_schedd(held_jobs) {
                    self.steps.push(Step::Release { jobs, after, is_later_step });
                }
            }
            StopKind::Removed => self.submit_again(),
            StopKind::Evicted => self.manual(format!("HTCondor will try {them} again by itself.")),
        }
    }

    /// Changes the queued jobs, releases them, and gives the submit file's lines for next time.
    pub fn edit(&mut self, edit: Edit) {
        let lines = self.lines_in_place(&edit);
        match self.group.stop {
            StopKind::Held if self.target.managed().is_some_and(|it| it.interest >= Interest::GaveUp) => {
                self.manual(format!("{} Put {lines}.", edit.why));
                self.release();
            }
            StopKind::Held => {
                let after = if edit.raise.is_some() { Precondition::Raised } else { Precondition::Person };
                let leaves_later_jobs = self.change_in_the_queue(edit);
                self.release_after(after);
                if leaves_later_jobs {
                    self.manual(
                        "The jobs that are still to be made keep their own values, which may differ by item. \
                         `htlog fix --follow` changes each one that is held.",
                    );
                }
                self.manual(format!("For next time, put {lines}.{}", self.target.terms().after_edit));
            }
            StopKind::Removed => {
                self.manual(format!("{} Put {lines}.", edit.why));
                self.submit_again();
            }
            StopKind::Evicted => self.manual(format!("{} For next time, put {lines}.", edit.why)),
        }
    }

    /// Says whether it leaves out jobs that a factory has still to make.
    fn change_in_the_queue(&mut self, edit: Edit) -> bool {
        self.remedy = Some(Remedy::Edit);
        let mut choices = self.on_each_schedd(with_jobs_to_come);
        let is_growing = choices.iter().any(|jobs| matches!(jobs.choice, JobChoice::Growing { .. }));
        let leaves_later_jobs = is_growing && !self.suits_whole_clusters(&edit);
        if leaves_later_jobs {
            choices = self.on_each_schedd(held_jobs);
        }
        let attributes: Vec<_> = edit.attributes.into_iter().map(|(name, value)| (name.into(), value)).collect();
        for jobs in choices {
            self.steps.push(Step::Edit {
                why: edit.why.clone(),
                jobs,
                attributes: attributes.clone(),
                raise: edit.raise,
            });
        }
        leaves_later_jobs
    }

    /// An edit of a whole cluster replaces each job's own value, so they must all have had the same.
    fn suits_whole_clusters(&self, edit: &Edit) -> bool {
        let model = self.target.model;
        let is_uniform = |job: &&Job| match model.snapshot().job_files.of(job).map(|facts| &facts.submitted[..]) {
            Some([one]) if !one.is_unverified => edit.lines.iter().all(|(name, _)| one.proc().is_same_for_all(name)),
            _ => false,
        };
        let clusters: BTreeSet<i32> = self.group.jobs.iter().map(|job| job.id.cluster).collect();
        let has_more = |job: &Job| {
            let raise = edit.raise.filter(|_| clusters.contains(&job.id.cluster) && !job.has_ended());
            let requested = raise.and_then(|raise| Some((raise.limit.resource()?.requested(job)?, raise.to)));
            requested.is_some_and(|(requested, new)| requested > new as f64)
        };
        !edit.lines.is_empty() && self.group.jobs.iter().all(is_uniform) && !model.notable_jobs().any(has_more)
    }

    /// "`request_memory = 4GB` in the submit file".
    fn lines_in_place(&self, edit: &Edit) -> String {
        if edit.lines.is_empty() {
            return format!("the new request in {}", self.submit_file());
        }
        let spell = |(name, value): &(&str, String)| format!("`{}`", self.target.kind().setting(name, value));
        format!(
            "{} in {}",
            edit.lines.iter().map(spell).collect::<Vec<_>>().join(" and "),
            self.target.place_of_requests()
        )
    }

    pub fn submit_file(&self) -> &'static str {
        self.target.terms().submit_file
    }

    /// The jobs can't be fixed in the queue. A removal can't be undone, so a guess gets no command for it.
    pub fn resubmit(&mut self) {
        if self.is_held() {
            self.remedy = Some(Remedy::Resubmit);
            let them = self.them();
            let caveat = self.target.terms().after_removal;
            if self.verdict.is_certain() {
                for jobs in self.on_each_schedd(with_jobs_to_come) {
                    let them = if matches!(jobs.choice, JobChoice::Growing { .. }) {
                        "the whole cluster, with its jobs that run and those still to be made"
                    } else {
                        them
                    };
                    let why = format!("A release would fail in the same way, so remove {them}.{caveat}");
                    self.steps.push(Step::Remove { why, jobs });
                }
            } else {
                self.manual(format!(
                    "If that is the cause, a release would fail in the same way, so remove {them}.{caveat}"
                ));
            }
        }
        if self.group.stop != StopKind::Evicted {
            self.submit_again();
        }
    }

    fn submit_again(&mut self) {
        self.steps.push(self.target.after_removal(self.them()));
    }
}

fn held_jobs(target: Target<'_>) -> JobChoice {
    JobChoice::Held(target.refs())
}

/// The held jobs, with any that their factories have still to make.
fn with_jobs_to_come(target: Target<'_>) -> JobChoice {
    let Target { model, jobs } = target;
    let schedd = jobs.first().and_then(|job| job.schedd.as_ref());
    let factories =
        model.snapshot().ledger.factories().iter().filter(|it| it.is_open() && it.schedd.as_ref() == schedd);
    let open: BTreeSet<i32> = factories.map(|factory| factory.cluster).collect();
    let is_growing = |job: &Job| match model.ad_of(job).and_then(|ad| ad.hold_settings.as_ref()?.has_jobs_to_come) {
        Some(has_jobs_to_come) => has_jobs_to_come,
        None => open.contains(&job.id.cluster),
    };
    let (growing, others): (Vec<_>, Vec<_>) = jobs.iter().copied().partition(|job| is_growing(job));
    let held = others.iter().map(|job| job.this).collect();
    let Some(first) = growing.first().map(|job| job.this) else { return JobChoice::Held(held) };
    let clusters: BTreeSet<i32> = growing.iter().map(|job| job.id.cluster).collect();
    JobChoice::Growing { first, clusters: clusters.into_iter().collect(), held }
}

/// A command on those of `paths` that are absolute, and so can't be read as options.
fn on_paths<'p>(words: &[&str], paths: impl IntoIterator<Item = &'p str>) -> Option<Command> {
    let paths: Vec<&str> = paths.into_iter().filter(|path| path.starts_with('/')).take(MAX_PATHS).collect();
    (!paths.is_empty()).then(|| Command::new(words).args(paths))
}
