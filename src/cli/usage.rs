//! `htlog usage`.

use anyhow::Result;

use super::Exit;
use super::logs::Logs;
use super::output::Output;
use super::values::one_of;
use crate::collect::Options;
use crate::diagnose::Scope;
use crate::results::Grouping;

#[derive(clap::Args)]
pub(super) struct Usage {
    #[command(flatten)]
    logs: Logs,
    /// Split by this, and not by kind of job: map, type of DAG node, or executable
    #[arg(long, value_name = "WHAT", ignore_case = true, value_parser = one_of(Grouping::ALL, Grouping::name))]
    by: Option<Grouping>,
    #[command(flatten)]
    output: Output,
}

impl Usage {
    pub fn run(self) -> Result<Exit> {
        let (inspection, exit) =
            self.logs.read(Options { accounting: true, programs: true, ..self.logs.choice.options(Scope::All) });
        self.output.result(&inspection.usage(self.by.unwrap_or_default()), |page, summary| {
            if self.by == Some(Grouping::Owner) && !summary.groups.is_empty() {
                page.waste_by_owner(&summary.groups);
            } else if exit == Exit::Done || !summary.groups.is_empty() {
                page.usage_summary(summary, if self.by.is_some() { &summary.groups } else { &summary.kinds });
            }
            page.findings(&summary.findings);
        })?;
        Ok(exit)
    }
}
