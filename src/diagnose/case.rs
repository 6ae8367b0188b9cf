//! One group of stopped jobs, as a cause's rule sees it while it writes the fix.

use std::collections::BTreeSet;

use super::finding::Remedy;
use super::holds::Standing;
use super::reason::Reason;
use super::target::{Target, htmap_command};
use super::{Fix, shell};

pub(super) struct Case<'a> {
    /// The first job's reason, which stands for all.
    pub reason: &'a Reason<'a>,
    pub reasons: &'a [&'a Reason<'a>],
    pub target: Target<'a>,
    pub standing: Standing,
    /// The arguments that pick the jobs, if they are held.
    pub selectors: Vec<Vec<String>>,
    /// What happened, as a clause.
    pub summary: String,
    pub fixes: Vec<Fix>,
    pub action: Option<Remedy>,
    pub wants_stderr: bool,
    /// A new request that was worked out, in MB.
    pub suggested_mb: Option<u64>,
}

impl<'a> Case<'a> {
    fn is_held(&self) -> bool {
        self.standing == Standing::Held
    }

    fn on_all(&self, program: &'a str, options: &[&str]) -> Option<String> {
        self.target.on_selected(program, &self.selectors, options)
    }

    fn them(&self) -> &'static str {
        if self.target.jobs.len() > 1 { "the jobs" } else { "the job" }
    }

    /// The failing paths, each once.
    pub fn paths(&self) -> BTreeSet<&'a str> {
        self.reasons.iter().filter_map(|reason| reason.path).collect()
    }

    /// Adds the failing path to the summary.
    pub fn name_the_path(&mut self) {
        if let Some(path) = self.reason.path {
            let path = if self.reason.is_in_sandbox() { path.rsplit(['/', '\\']).next().unwrap_or(path) } else { path };
            let others = if self.paths().len() > 1 && !self.reason.is_in_sandbox() { ", and others" } else { "" };
            self.summary = format!("{} ({path}{others})", self.summary);
        }
    }

    pub fn step(&mut self, text: impl Into<String>) {
        self.run(text, None);
    }

    pub fn run(&mut self, text: impl Into<String>, command: Option<String>) {
        self.fixes.push(Fix { text: text.into(), command });
    }

    /// A command on a path from the text, if that is absolute and so can't be read as an option.
    pub fn run_on(&mut self, text: impl Into<String>, words: &[&str], path: Option<&str>) {
        let path = path.filter(|path| path.starts_with('/'));
        self.run(text, path.and_then(|path| shell::command(words.iter().copied().chain([path]))));
    }

    /// Prints attributes of the first job, from the queue or from its history.
    pub fn attributes(&self, names: &[&str]) -> Option<String> {
        match self.standing {
            Standing::Removed => self.target.on_one("condor_history", &[&["-limit", "1", "-af"], names].concat()),
            _ => self.target.on_one("condor_q", &[&["-af"], names].concat()),
        }
    }

    pub fn read_stderr(&mut self, why: &str) {
        self.wants_stderr = true;
        let text = format!("{why} {}", super::stderr::ADVICE);
        self.run(text, self.attributes(&["Iwd", "Err"]));
    }

    /// The jobs are fine as they are, once the steps before are done.
    pub fn release(&mut self) {
        let (them, then) = (self.them(), if self.fixes.is_empty() { "Release" } else { "Then release" });
        match self.standing {
            Standing::Held => {
                let has_run = self.target.jobs.iter().any(|job| job.attempts > 0);
                let again = if has_run { " A released job starts again from the beginning." } else { "" };
                let command =
                    self.target.htmap_on_held(&["release"], &[]).or_else(|| self.on_all("condor_release", &[]));
                self.action.get_or_insert(Remedy::Release);
                self.run(format!("{then} {them}.{again}"), command);
            }
            Standing::Removed => self.submit_again(),
            Standing::Evicted => self.step(format!("HTCondor will try {them} again by itself.")),
        }
    }

    /// Sets an attribute of the queued jobs, releases them, and gives the submit line for next time.
    pub fn edit(&mut self, text: &str, (attribute, value): (&str, &str), line: &str, by_htmap: Option<String>) {
        if self.is_held() {
            self.action = Some(Remedy::Edit);
            self.run(text, by_htmap.or_else(|| self.on_all("condor_qedit", &[attribute, value])));
            self.release();
        }
        let place = match self.target.map() {
            Some(_) => "the map's MapOptions",
            None if self.target.is_dag() => "the node's submit file, since a RETRY forgets the edit",
            None => "the submit file",
        };
        let line = match (self.target.map(), line.split_once(" = ")) {
            (Some(_), Some((name, value))) => format!("{name}=\"{value}\""),
            _ => line.into(),
        };
        match self.standing {
            Standing::Removed => {
                self.step(format!("{text} Put `{line}` in {}.", place.split(',').next().unwrap_or(place)));
                self.submit_again();
            }
            _ => self.step(format!("For next time, put `{line}` in {place}.")),
        }
    }

    /// The jobs can't be mended in the queue.
    pub fn resubmit(&mut self) {
        if self.is_held() {
            self.action = Some(Remedy::Resubmit);
            let dag = if self.target.is_dag() { " That fails the DAG node." } else { "" };
            let text = format!("A release would fail in the same way, so remove {}.{dag}", self.them());
            self.run(text, self.on_all("condor_rm", &[]));
        }
        if self.standing != Standing::Evicted {
            self.submit_again();
        }
    }

    fn submit_again(&mut self) {
        match self.target.map() {
            Some(map) if !map.has_log => {
                self.run("Only then drop the map, and run it again.", htmap_command(map, &["remove", "--force"], &[]));
            }
            Some(_) if self.is_held() => self.step("Then run the map again from Python."),
            Some(_) => self.run("To run these components again, with the map's first options:", self.target.rerun()),
            None if self.target.is_dag() => {
                self.step("When the DAG has ended, submit it again. Its rescue file skips the nodes that are done.");
            }
            None => self.step(format!("Then submit {} again.", self.them())),
        }
    }
}
