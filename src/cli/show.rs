//! `htlog show`.

use anyhow::Result;

use super::Exit;
use super::logs::{Logs, read, report_errors};
use super::output::{Output, complain};
use crate::collect::Options;
use crate::diagnose::Scope;
use crate::job::JobPattern;
use crate::results::{Grouping, NoNode, NodeStory, Story};
use crate::view::Page;

#[derive(clap::Args)]
pub(super) struct Show {
    /// A job such as 12.0, a cluster that has one job, an item, or a DAG's node
    #[arg(value_name = "JOB")]
    name: String,
    #[command(flatten)]
    logs: Logs,
    /// If the job runs, and its output is not here yet, ask the execute host for the end of it with condor_tail
    #[arg(long, conflicts_with = "no_queue")]
    tail: bool,
    #[command(flatten)]
    output: Output,
}

impl Show {
    pub fn run(self) -> Result<Exit> {
        match self.name.parse() {
            Ok(id) => self.job(id),
            Err(_) => self.named(),
        }
    }

    /// A name that stands for several tasks gives their status.
    fn named(&self) -> Result<Exit> {
        let options = self.logs.choice.options(Scope::All);
        let inspection = read(&self.logs.paths, options.clone());
        let no_node = match NodeStory::of(&inspection.model, &self.name) {
            Ok(story) => {
                let exit = report_errors(inspection.model.snapshot());
                return self.output.result(&story, Page::node_story).map(|()| exit);
            }
            Err(error @ NoNode::SeveralDags(..)) => return Err(error.into()),
            Err(error) => error,
        };
        let mut options = options;
        options.selection.items.push(self.name.clone());
        let inspection = read(&self.logs.paths, options);
        let exit = report_errors(inspection.model.snapshot());
        if !inspection.has_named_work() {
            return Err(no_node.into());
        }
        if let Some(job) = inspection.model.job_of_only_task() {
            return self.job(JobPattern::Job(job.id));
        }
        self.output.result(&inspection.status(Grouping::default()), Page::status).map(|()| exit)
    }

    fn job(&self, id: JobPattern) -> Result<Exit> {
        let mut options =
            Options { accounting: true, commands: true, timeline: Some(id), ..self.logs.choice.options(Scope::All) };
        options.tails = self.tail;
        options.selection.jobs = vec![id];
        let (inspection, exit) = self.logs.read(options);
        let story = match Story::of(&inspection.model, id) {
            // The input's own error has said why.
            Err(_) if exit != Exit::Done && inspection.model.snapshot().log_count() == 0 => return Ok(exit),
            // A node's name may be a number.
            Err(_) if NodeStory::exists(&inspection.model, &self.name) => return self.named(),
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
