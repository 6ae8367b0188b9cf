//! `htlog usage`.

use anyhow::Result;
use serde_json::{Value, json};

use super::Exit;
use super::logs::Logs;
use super::output::Output;
use super::values::By;
use crate::diagnose::wording::count;
use crate::diagnose::{advice, bad_hosts, host_records};
use crate::inspect::rows::Row;
use crate::inspect::{Options, Scope};
use crate::job::Job;
use crate::view::Tone;

/// The latest groups are the ones whose submit files are still in use.
const MOST_GROUPS: usize = 3;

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
        let (jobs, maps): (Vec<&Job>, _) = (inspection.jobs().collect(), inspection.maps());
        let (rows, overall) = (inspection.rows(self.by.grouping, &maps), advice::Usage::of(&jobs));
        let findings = [bad_hosts(&jobs), inspection.findings()].concat();
        let group = |row: &Row<'_>| {
            let mut fields = json!(advice::Usage::of(&row.jobs));
            fields["name"] = row.name.as_str().into();
            fields
        };
        let fields = || json!({"overall": overall, "groups": rows.iter().map(group).collect::<Value>(), "hosts": host_records(&jobs)});
        self.output.result(&findings, fields, |page| match &rows[..] {
            [] if exit != Exit::Done => {}
            [only] if only.jobs.len() == jobs.len() => page.usage(&only.name, &overall),
            _ => {
                let hidden = rows.len().saturating_sub(page.limit(MOST_GROUPS));
                if hidden > 0 {
                    page.say(
                        Tone::Faint,
                        format!("{} not shown; use --all, or --job for one", count(hidden, "earlier group")),
                    );
                }
                rows[hidden..].iter().for_each(|row| page.usage(&row.name, &advice::Usage::of(&row.jobs)));
                page.usage("overall", &overall);
            }
        })?;
        Ok(exit)
    }
}
