//! `htlog status` and `htlog holds`.

use anyhow::Result;

use super::Exit;
use super::logs::Logs;
use super::output::{Output, complain};
use super::values::{By, one_of};
use super::verify::Verify;
use crate::collect::logs_of_submit_file;
use crate::diagnose::Scope;
use crate::inspect::Checker;
use crate::results::Grouping;
use crate::view::Page;

#[derive(clap::Args)]
pub(super) struct Status {
    #[command(flatten)]
    logs: Logs,
    #[command(flatten)]
    by: By,
    #[command(flatten)]
    verify: Verify,
    #[command(flatten)]
    output: Output,
}

impl Status {
    pub fn run(self) -> Result<Exit> {
        if let [file] = &self.logs.paths[..]
            && let Some(logs) = logs_of_submit_file(file).filter(|logs| logs.existing.is_empty())
        {
            complain(format!("{}: {}. This is `htlog check`:", file.display(), logs.absence()));
            return super::check::print(&Checker::default().offline(self.logs.choice.never_asks()), file, &self.output);
        }
        let (inspection, exit) = self.logs.read(self.verify.added_to(self.logs.choice.options(Scope::All)));
        self.output.result(&inspection.status(self.by.grouping), Page::status)?;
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
        self.output.result(&holds, Page::holds)?;
        Ok(if holds.held > 0 { Exit::Trouble } else { exit })
    }
}
