//! `htlog show`.

use anyhow::{Result, bail};

use super::Exit;
use super::logs::Logs;
use super::output::{Output, complain};
use crate::diagnose::wording::id_ranges;
use crate::inspect::{Options, Scope};
use crate::job::{Job, JobPattern};
use crate::view::jobs::story_fields;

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
        let mut options = Options { accounting: true, timeline: Some(self.id), ..self.logs.choice.options(Scope::All) };
        options.selection.jobs = vec![self.id];
        let (inspection, exit) = self.logs.read(options);
        let jobs: Vec<&Job> = inspection.jobs().collect();
        let mut ids: Vec<_> = jobs.iter().map(|job| job.id).collect();
        ids.sort_unstable();
        ids.dedup();
        let job = match (jobs.iter().max_by_key(|job| job.first_seen), ids.len()) {
            (None, _) if inspection.log_count() == 0 => return Ok(Exit::BadInput),
            (None, _) => bail!("no job {} is in these logs; `htlog jobs` lists those that are", self.id),
            (Some(_), 2..) => bail!("cluster {} has several jobs; name one of {}", self.id, id_ranges(&ids, 5)),
            (Some(job), _) => job,
        };
        if jobs.len() > 1 {
            complain(format!(
                "{} jobs have had the id {}; this is the latest, and --until picks an earlier one",
                jobs.len(),
                job.id
            ));
        }
        let findings = inspection.findings_of(&[job], Some(job.source), &inspection.maps());
        let relatives: Vec<&Job> =
            inspection.ledger.jobs().filter(|other| other.node.is_some() && other.node == job.node).collect();
        self.output.result(
            &findings,
            || story_fields(job, &inspection),
            |page| page.story(job, &inspection, &relatives),
        )?;
        Ok(exit)
    }
}
