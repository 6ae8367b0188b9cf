//! Commands about one group of jobs.

use super::context::Context;
use super::selector::PLACEHOLDER;
use super::shell::Command;
use super::step::{JobChoice, QueuedJobs};
use super::workflow::{Terms, kind_of};
use crate::job::{Job, JobRef};
use crate::model::{Kind, Model};

/// Some jobs of one schedd, and of one family of workflows. With no jobs, commands have a placeholder.
#[derive(Clone, Copy)]
pub(crate) struct Target<'a> {
    pub model: &'a Model,
    pub jobs: &'a [&'a Job],
}

impl<'a> Target<'a> {
    pub fn context(&self) -> Context<'a> {
        Context::of(self.model, self.jobs)
    }

    pub fn refs(&self) -> Vec<JobRef> {
        self.jobs.iter().map(|job| job.this).collect()
    }

    pub fn kind(&self) -> &'a Kind {
        kind_of(self.model, self.jobs.first().copied())
    }

    pub(super) fn terms(&self) -> Terms {
        self.kind().terms()
    }

    fn schedd(&self) -> Option<&'a str> {
        self.model.schedd_of(self.jobs.first()?)
    }

    pub fn queued(&self, choice: JobChoice) -> QueuedJobs {
        self.context().queued(self.schedd(), choice)
    }

    /// A command about the first job alone.
    pub fn on_one(&self, program: &str, options: &[&str]) -> Command {
        let id = self.jobs.first().map_or(PLACEHOLDER.into(), |job| job.id.to_string());
        self.context().command(program, self.schedd(), &[&id]).args(options)
    }
}
