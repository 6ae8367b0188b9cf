//! What a caller can ask before a submission.

use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;

use crate::collect::doctor::sites::site_holds;
use crate::collect::doctor::{CheckupOptions, checkup};
use crate::diagnose::{RuleId, Severity};
use crate::os;
use crate::presubmit::Review;
use crate::results::Check;
use crate::source::{Error, Problem};

/// Finds the mistakes of a submit file or a DAG. It runs nothing that is in the file, and writes nothing.
///
/// ```
/// let check = htlog::Checker::default().offline(true).run("tests/fixtures/check/job.sub")?;
/// assert_eq!((check.jobs, check.findings[0].id), (Some(3), "input-missing"));
/// # Ok::<(), htlog::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Checker {
    pub(crate) macros: Vec<(String, String)>,
    pub(crate) doctor: CheckupOptions,
    pub(crate) is_offline: bool,
}

impl Checker {
    /// Defines a macro, as `NAME=VALUE` does on the command line of `condor_submit`.
    pub fn define(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.macros.push((name.into(), value.into()));
        self
    }

    /// Applies a site's rules and caps: the name of a profile, or its file.
    pub fn site(mut self, site: impl Into<String>) -> Self {
        self.doctor.site = Some(site.into());
        self
    }

    /// If so, no other program is started, and the pool's slots are not asked about.
    pub fn offline(mut self, is_offline: bool) -> Self {
        self.is_offline = is_offline;
        self
    }

    /// Checks the file as it would be submitted from the current folder.
    pub fn run(&self, file: impl AsRef<Path>) -> Result<Check, Error> {
        let file = file.as_ref();
        let caps = site_holds(self.doctor.site.as_deref(), self.doctor.schedd_host.as_deref())?.caps;
        let (macros, is_elsewhere) = (self.macros.clone(), self.doctor.mountinfo.is_some());
        let review = os::in_time(file, move |file| Review::of(file, &macros, caps, is_elsewhere));
        let mut review = review.ok_or_else(|| Error::new(file, Problem::Unresponsive))??;
        if !self.is_offline && !is_elsewhere && os::is_on_path("condor_status") {
            review.ask_the_pool();
        }
        let doctor = |folder: PathBuf| {
            let request =
                CheckupOptions { path: Some(folder), may_run_commands: !self.is_offline, ..self.doctor.clone() };
            let mut findings = checkup(&request, &AtomicBool::new(false))?.findings;
            findings.retain(|it| it.severity != Severity::Note && it.rule != RuleId::ScheddUnknown);
            Ok(findings)
        };
        Ok(Check {
            file: file.to_string_lossy().into_owned(),
            jobs: review.jobs,
            requests: review.requests(),
            command: review.command.clone(),
            unchecked: review.unchecked(),
            findings: review.into_findings(doctor)?,
        })
    }
}
