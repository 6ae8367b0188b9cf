//! `htlog status` and `htlog holds`.

use anyhow::Result;
use serde_json::json;

use super::Exit;
use super::logs::Logs;
use super::output::Output;
use super::values::By;
use crate::diagnose::wording::{count, number};
use crate::inspect::Scope;
use crate::job::State;
use crate::view::{Tone, status};

#[derive(clap::Args)]
pub(super) struct Status {
    #[command(flatten)]
    logs: Logs,
    #[command(flatten)]
    by: By,
    #[command(flatten)]
    output: Output,
}

impl Status {
    pub fn run(self) -> Result<Exit> {
        let (inspection, exit) = self.logs.read(self.logs.choice.options(Scope::All));
        let (maps, counts) = (inspection.maps(), inspection.counts());
        let rows = inspection.rows(self.by.grouping, &maps);
        let fields = || {
            let mut fields = status::fields(&inspection, counts, &rows);
            fields["nodes"] = status::node_fields(&inspection);
            fields
        };
        self.output.result(&inspection.findings(), fields, |page| page.status(&inspection, counts, &rows))?;
        Ok(exit)
    }
}

#[derive(clap::Args)]
pub(super) struct Holds {
    #[command(flatten)]
    logs: Logs,
    #[command(flatten)]
    output: Output,
}

impl Holds {
    pub fn run(self) -> Result<Exit> {
        let (inspection, exit) = self.logs.read(self.logs.choice.options(Scope::Holds));
        let jobs = inspection.counts().total();
        let held = inspection.jobs().filter(|job| job.state == State::Held && !job.superseded).count() as u64;
        self.output.result(
            &inspection.findings(),
            || json!({"jobs": jobs, "held": held}),
            |page| match held {
                0 if jobs == 0 && inspection.log_count() == 0 => {}
                0 => page.say(Tone::Good, format!("No job is held, of {}.", count(jobs, "job"))),
                _ => page.say(Tone::Strong, format!("{} of {} held", number(held), count(jobs, "job"))),
            },
        )?;
        Ok(if held > 0 { Exit::Trouble } else { exit })
    }
}
