//! `htlog show`.

use anyhow::Result;

use super::Exit;
use super::logs::Logs;
use super::output::{Output, complain};
use crate::collect::Options;
use crate::diagnose::Scope;
use crate::job::JobPattern;
use crate::results::Story;
use crate::view::Page;

#[derive(clap::Args)]
pub(super) struct Show {
    /// A job such as 12.0, or a cluster that has one job
    #[arg(value_name = "JOB")]
    id: JobPattern,
    #[command(flatten)]
    logs: Logs,
    #[command(flatten)]
    output: Output,
}

impl Show {
    pub fn run(self) -> Result<Exit> {
        let mut options = Options {
            accounting: true,
            commands: true,
            timeline: Some(self.id),
            ..self.logs.choice.options(Scope::All)
        };
        options.selection.jobs = vec![self.id];
        let (inspection, exit) = self.logs.read(options);
        let story = match Story::of(&inspection.model, self.id) {
            // The input's own error has said why.
            Err(_) if exit != Exit::Done && inspection.model.snapshot().log_count() == 0 => return Ok(exit),
            story => story?,
        };
        if story.namesakes > 1 {
            let (jobs, id) = (story.namesakes, story.job.id);
            complain(format!("{jobs} jobs have had the id {id}; this is the latest, and --until picks an earlier one"));
        }
        if self.id.is_range() {
            complain(format!("this is the first job of {0}; `htlog jobs --job {0}` lists them all", self.id));
        }
        self.output.result(&story, Page::story)?;
        Ok(exit)
    }
}
