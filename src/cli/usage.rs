//! `htlog usage`.

use anyhow::Result;

use super::Exit;
use super::logs::Logs;
use super::output::Output;
use super::values::By;
use crate::collect::Options;
use crate::diagnose::Scope;
use crate::results::UsageSummary;

#[derive(clap::Args)]
pub(super) struct Usage {
    #[command(flatten)]
    logs: Logs,
    #[command(flatten)]
    by: By,
    #[command(flatten)]
    output: Output,
}

impl Usage {
    pub fn run(self) -> Result<Exit> {
        let (inspection, exit) =
            self.logs.read(Options { accounting: true, ..self.logs.choice.options(Scope::States) });
        self.output.result(&UsageSummary::of(&inspection.model, self.by.grouping), |page, summary| {
            if exit == Exit::Done || !summary.groups.is_empty() {
                page.usage_summary(summary);
            }
            page.findings(&summary.findings);
        })?;
        Ok(exit)
    }
}
