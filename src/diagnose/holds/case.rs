//! One group of stopped jobs, as a cause sees it while it writes the fix.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::group::Group;
use super::judge::StopKind;
use super::selector::selectors;
use crate::diagnose::classify::{Reason, Verdict};
use crate::diagnose::finding::{Fix, Remedy};
use crate::diagnose::shell;
use crate::diagnose::site_holds::SiteHolds;
use crate::diagnose::target::{PLACEHOLDER, Target, htmap_command};
use crate::job::{HoldSettings, Job};

/// A command lists at most this many paths.
pub(crate) const MAX_PATHS: usize = 50;

/// An attribute's new value.
pub(crate) enum NewValue {
    Text(String),
    /// An expression of the first job's attributes, which the shell has `condor_q` work out.
    WorkedOut(String),
}

/// A change to the queued jobs, and to the submit file for next time.
pub(crate) struct Edit {
    pub why: String,
    pub attributes: Vec<(&'static str, NewValue)>,
    /// The submit file's lines, as name and value.
    pub lines: Vec<(&'static str, String)>,
    /// HTMap's own command for it.
    pub by_htmap: Option<String>,
}

impl Edit {
    pub fn new(why: impl Into<String>) -> Self {
        Self { why: why.into(), attributes: Vec::new(), lines: Vec::new(), by_htmap: None }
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
    pub fixes: Vec<Fix>,
    pub action: Option<Remedy>,
    pub wants_stderr: bool,
    /// Paths of which the fix needs to know whether they exist here.
    pub paths_wanted: Vec<PathBuf>,
    /// A new request that was worked out, in MB.
    pub suggested_mb: Option<u64>,
    /// The arguments that pick the jobs, if they are held.
    selectors: Vec<Vec<String>>,
}

impl<'a> Case<'a> {
    pub fn new(group: &'a Group<'a>, target: Target<'a>, title: &str) -> Self {
        let selectors = match group.stop {
            StopKind::Held if group.jobs.is_empty() || target.context.is_draft => vec![vec![PLACEHOLDER.into()]],
            StopKind::Held => selectors(&group.jobs, target.context.model),
            StopKind::Removed | StopKind::Evicted => Vec::new(),
        };
        Self {
            group,
            reason: group.first.reason,
            verdict: group.first.verdict,
            target,
            site: &target.context.snapshot().disk.site,
            summary: title.into(),
            evidence: Vec::new(),
            fixes: Vec::new(),
            action: None,
            wants_stderr: false,
            paths_wanted: Vec::new(),
            suggested_mb: None,
            selectors,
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
        let model = self.target.context.model;
        self.group.jobs.iter().filter_map(move |job| model.ad_of(job)?.hold_settings.as_deref())
    }

    /// Whether `path` exists on this host. It is `None` until the disk has been asked, which this requests.
    pub fn exists_here(&mut self, path: &Path) -> Option<bool> {
        self.paths_wanted.push(path.into());
        self.target.context.snapshot().disk.existence.get(path).copied()
    }

    /// The failing path, unless it is relative or in the job's scratch folder, and so is not to be found here.
    pub fn path_here(&self) -> Option<&'a str> {
        self.reason.path().filter(|path| path.starts_with('/') && !self.reason.is_in_scratch())
    }

    /// Adds the failing path to the summary.
    pub fn name_the_path(&mut self) {
        let Some(path) = self.reason.path() else { return };
        if self.reason.is_in_scratch() {
            self.summary = format!("{} ({})", self.summary, path.rsplit(['/', '\\']).next().unwrap_or(path));
        } else {
            let others = if self.group.paths.items.len() > 1 { ", and others" } else { "" };
            self.summary = format!("{} ({path}{others})", self.summary);
        }
    }

    pub fn step(&mut self, text: impl Into<String>) {
        self.run(text, None);
    }

    pub fn run(&mut self, text: impl Into<String>, command: Option<String>) {
        self.fixes.push(Fix { text: text.into(), command });
    }

    /// A command on those of `paths` that are absolute, and so can't be read as options.
    pub fn run_on<'p>(&mut self, text: impl Into<String>, words: &[&'p str], paths: impl IntoIterator<Item = &'p str>) {
        let paths: Vec<&str> = paths.into_iter().filter(|path| path.starts_with('/')).take(MAX_PATHS).collect();
        self.run(text, shell::command([words, &paths].concat()).filter(|_| !paths.is_empty()));
    }

    /// Prints attributes of the first job, from the queue or from its history.
    pub fn attributes(&self, names: &[&str]) -> Option<String> {
        match self.group.stop {
            StopKind::Removed => self.target.on_one("condor_history", &[&["-limit", "1", "-af"], names].concat()),
            StopKind::Held | StopKind::Evicted => self.target.on_one("condor_q", &[&["-af"], names].concat()),
        }
    }

    pub fn read_stderr(&mut self, why: &str) {
        self.wants_stderr = true;
        match self.group.jobs.is_empty() {
            true => self.run(format!("{why} This prints its folder and name."), self.attributes(&["Iwd", "Err"])),
            false => self.step(why),
        }
    }

    /// Runs `program` on each selection, with `ending` as it is to be typed.
    fn run_on_jobs(&mut self, text: String, program: &'a str, selectors: &[Vec<String>], ending: &str) {
        for (index, selector) in selectors.iter().enumerate() {
            let words = self.target.start(program).into_iter().chain(selector.iter().map(String::as_str));
            let command = shell::command(words).map(|command| command + ending);
            let text = match (index, selectors.len()) {
                (_, 1) => text.clone(),
                (0, parts) => format!("{text} There are too many for one command, so this is part 1 of {parts}."),
                (_, parts) => format!("Part {} of {parts}.", index + 1),
            };
            self.run(text, command);
        }
    }

    /// The selections that also reach the jobs which a factory has still to make, and whether there are such jobs.
    fn with_jobs_to_come(&self) -> (Vec<Vec<String>>, bool) {
        let snapshot = self.target.context.snapshot();
        let schedd = self.group.jobs.first().and_then(|job| job.schedd.as_ref());
        let factories = snapshot.ledger.factories().iter().filter(|it| it.is_open() && it.schedd.as_ref() == schedd);
        let open: BTreeSet<i32> = factories.map(|factory| factory.cluster).collect();
        let is_growing = |job: &Job| {
            let ad = self.target.context.model.ad_of(job);
            match ad.and_then(|ad| ad.hold_settings.as_ref()?.has_jobs_to_come) {
                Some(has_jobs_to_come) => has_jobs_to_come,
                None => open.contains(&job.id.cluster),
            }
        };
        let (growing, others): (Vec<_>, Vec<_>) = self.group.jobs.iter().copied().partition(|job| is_growing(job));
        if growing.is_empty() {
            return (self.selectors.clone(), false);
        }
        let clusters: BTreeSet<i32> = growing.iter().map(|job| job.id.cluster).collect();
        let mut all: Vec<Vec<String>> = clusters.iter().map(|cluster| vec![cluster.to_string()]).collect();
        if !others.is_empty() {
            all.extend(selectors(&others, self.target.context.model));
        }
        (all, true)
    }

    /// The jobs are fine as they are, once the steps before are done.
    pub fn release(&mut self) {
        let them = self.them();
        match self.group.stop {
            StopKind::Held => {
                let mut text = format!("{} {them}.", if self.fixes.is_empty() { "Release" } else { "Then release" });
                if self.group.jobs.iter().any(|job| job.attempts > 0) {
                    text += " A released job starts again from the beginning.";
                }
                if self.settings().any(|settings| settings.may_release_itself) {
                    text += " Skip this if `periodic_release` does it for you.";
                }
                self.action.get_or_insert(Remedy::Release);
                match self.target.htmap_on_held(&["release"], &[]) {
                    Some(command) => self.run(text, Some(command)),
                    None => self.run_on_jobs(text, "condor_release", &self.selectors.clone(), ""),
                }
            }
            StopKind::Removed => self.submit_again(),
            StopKind::Evicted => self.step(format!("HTCondor will try {them} again by itself.")),
        }
    }

    /// Changes the queued jobs, releases them, and gives the submit file's lines for next time.
    pub fn edit(&mut self, edit: Edit) {
        let lines = self.lines_in_place(&edit);
        match self.group.stop {
            StopKind::Held => {
                self.change_in_the_queue(edit);
                self.release();
                let is_node = self.target.is_dag();
                let why = if is_node { " A RETRY of the node forgets the change in the queue." } else { "" };
                self.step(format!("For next time, put {lines}.{why}"));
            }
            StopKind::Removed => {
                self.step(format!("{} Put {lines}.", edit.why));
                self.submit_again();
            }
            StopKind::Evicted => self.step(format!("{} For next time, put {lines}.", edit.why)),
        }
    }

    fn change_in_the_queue(&mut self, edit: Edit) {
        self.action = Some(Remedy::Edit);
        let (selectors, is_growing) = self.with_jobs_to_come();
        // HTMap edits only the held jobs, and only their request.
        if edit.by_htmap.is_some() && !is_growing && edit.attributes.len() == 1 {
            return self.run(edit.why, edit.by_htmap);
        }
        let mut ending = String::new();
        for (attribute, value) in &edit.attributes {
            let value = match value {
                NewValue::Text(text) => shell::quote(text),
                NewValue::WorkedOut(expression) => {
                    self.attributes(&[expression]).map(|query| format!("\"$({query})\""))
                }
            };
            let Some(value) = value else { return self.step(edit.why) };
            ending += &format!(" {attribute} {value}");
        }
        let reach = if is_growing {
            " This changes the whole cluster, to reach the jobs that are still to be made."
        } else {
            ""
        };
        self.run_on_jobs(format!("{}{reach}", edit.why), "condor_qedit", &selectors, &ending);
    }

    /// "`request_memory = 4GB` in the submit file".
    fn lines_in_place(&self, edit: &Edit) -> String {
        if edit.lines.is_empty() {
            return format!("the new request in {}", self.submit_file());
        }
        let is_map = self.target.map().is_some();
        let spell = |(name, value): &(&str, String)| match is_map {
            true => format!("`{name}={value:?}`"),
            false => format!("`{name} = {value}`"),
        };
        format!("{} in {}", edit.lines.iter().map(spell).collect::<Vec<_>>().join(" and "), self.submit_file())
    }

    pub fn submit_file(&self) -> &'static str {
        match self.target.map() {
            Some(_) => "the map's MapOptions",
            None if self.target.is_dag() => "the node's submit file",
            None => "the submit file",
        }
    }

    /// The jobs can't be fixed in the queue. A removal can't be undone, so a guess gets no command for it.
    pub fn resubmit(&mut self) {
        if self.is_held() {
            self.action = Some(Remedy::Resubmit);
            let (them, node) = (self.them(), if self.target.is_dag() { " That fails the DAG node." } else { "" });
            if self.verdict.is_certain() {
                let (selectors, is_growing) = self.with_jobs_to_come();
                let them = if is_growing {
                    "the whole cluster, with its jobs that run and those still to be made"
                } else {
                    them
                };
                let text = format!("A release would fail in the same way, so remove {them}.{node}");
                self.run_on_jobs(text, "condor_rm", &selectors, "");
            } else {
                self.step(format!(
                    "If that is the cause, a release would fail in the same way, so remove {them}.{node}"
                ));
            }
        }
        if self.group.stop != StopKind::Evicted {
            self.submit_again();
        }
    }

    fn submit_again(&mut self) {
        match self.target.map() {
            Some(map) if !map.has_log => {
                self.run("Only then drop the map, and run it again.", htmap_command(map, &["remove", "--force"], &[]));
            }
            Some(_) => self.step("Then map these inputs again from Python. HTMap can't rerun a removed component."),
            None if self.target.is_dag() => {
                self.step("When the DAG has ended, submit it again. Its rescue file skips the nodes that are done.");
            }
            None => self.step(format!("Then submit {} again.", self.them())),
        }
    }
}
