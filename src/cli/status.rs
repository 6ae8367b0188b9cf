//! `htlog status` and `htlog holds`.

use anyhow::Result;

use super::Exit;
use super::logs::Logs;
use super::output::{Output, complain, print};
use super::values::{By, one_of};
use super::verify::Verify;
use crate::collect::logs_of_submit_file;
use crate::diagnose::Scope;
use crate::inspect::Checker;
use crate::model::Model;
use crate::results::{Grouping, causes};
use crate::view::{Page, prometheus};

#[derive(clap::Args)]
pub(super) struct Status {
    #[command(flatten)]
    logs: Logs,
    #[command(flatten)]
    by: By,
    #[command(flatten)]
    verify: Verify,
    /// Print gauges of jobs by state and cause, for node_exporter's textfile collector. `--by owner` adds the owner
    #[arg(long, conflicts_with = "json")]
    prometheus: bool,
    #[command(flatten)]
    output: Output,
}

impl Status {
    pub fn run(self) -> Result<Exit> {
        if let [file] = &self.logs.paths[..]
            && !self.prometheus
            && let Some(logs) = logs_of_submit_file(file).filter(|logs| logs.existing.is_empty())
        {
            complain(format!("{}: {}. This is `htlog check`:", file.display(), logs.absence()));
            return super::check::print(&Checker::default().offline(self.logs.choice.never_asks()), file, &self.output);
        }
        let (inspection, exit) = self.logs.read(self.verify.added_to(self.logs.choice.options(Scope::All)));
        let model = &inspection.model;
        if self.prometheus {
            let causes = causes(model, Scope::All, self.by.grouping == Grouping::Owner);
            let errors = model.snapshot().errors().len() + model.snapshot().queue.failures.len();
            return print(|out| prometheus(out, &causes, errors)).map(|()| exit);
        }
        self.output.result(&inspection.status(self.by.grouping), |page, status| {
            owners_by_cause(page, model, Scope::All);
            page.status(status);
        })?;
        Ok(exit)
    }
}

#[derive(clap::Args)]
pub(super) struct Holds {
    #[command(flatten)]
    logs: Logs,
    /// Also count the held jobs by this [default: owner, with --user]
    #[arg(long, value_name = "WHAT", ignore_case = true, value_parser = one_of(Grouping::ALL, Grouping::name))]
    by: Option<Grouping>,
    #[command(flatten)]
    output: Output,
}

impl Holds {
    pub fn run(self) -> Result<Exit> {
        let grouping = self.by.or(self.logs.choice.names_users().then_some(Grouping::Owner));
        let (inspection, exit) = self.logs.read(self.logs.choice.options(Scope::Holds));
        let holds = inspection.holds(grouping);
        self.output.result(&holds, |page, holds| {
            owners_by_cause(page, &inspection.model, Scope::Holds);
            page.holds(holds);
        })?;
        Ok(if holds.held > 0 { Exit::Trouble } else { exit })
    }
}

fn owners_by_cause(page: &mut Page, model: &Model, scope: Scope) {
    if model.has_several_owners() && model.selection().owners.len() != 1 {
        page.causes(&causes(model, scope, true));
    }
}
