//! `htlog show`.

use anyhow::Result;

use super::Exit;
use super::logs::Logs;
use super::output::{Output, complain};
use crate::collect::Options;
use crate::diagnose::Scope;
use crate::job::JobPattern;
use crate::results::{NodeStory, Story};
use crate::view::Page;

#[derive(clap::Args)]
pub(super) struct Show {
    /// A job such as 12.0, a cluster that has one job, or a DAG's node
    #[arg(value_name = "JOB")]
    name: String,
    #[command(flatten)]
    logs: Logs,
    #[command(flatten)]
    output: Output,
}

impl Show {
    pub fn run(self) -> Result<Exit> {
        match self.name.parse() {
            Ok(id) => self.job(id),
            Err(_) => self.node(),
        }
    }

    fn node(&self) -> Result<Exit> {
        let (inspection, exit) = self.logs.read(self.logs.choice.options(Scope::All));
        self.output.result(&NodeStory::of(&inspection.model, &self.name)?, Page::node_story)?;
        Ok(exit)
    }

    fn job(&self, id: JobPattern) -> Result<Exit> {
        let mut options =
            Options { accounting: true, commands: true, timeline: Some(id), ..self.logs.choice.options(Scope::All) };
        options.selection.jobs = vec![id];
        let (inspection, exit) = self.logs.read(options);
        let story = match Story::of(&inspection.model, id) {
            // The input's own error has said why.
            Err(_) if exit != Exit::Done && inspection.model.snapshot().log_count() == 0 => return Ok(exit),
            // A node's name may be a number.
            Err(_) if NodeStory::exists(&inspection.model, &self.name) => return self.node(),
            story => story?,
        };
        if story.namesakes > 1 {
            let (jobs, id) = (story.namesakes, story.job.id);
            complain(format!("{jobs} jobs have had the id {id}; this is the latest, and --until picks an earlier one"));
        }
        if id.is_range() {
            complain(format!("this is the first job of {id}; `htlog jobs --job {id}` lists them all"));
        }
        self.output.result(&story, Page::story)?;
        Ok(exit)
    }
}
