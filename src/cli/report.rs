//! `htlog report`.

use std::path::PathBuf;

use anyhow::Result;

use super::Exit;
use super::logs::Logs;
use super::output::{complain, print};
use super::save::save;
use crate::collect::Options;
use crate::diagnose::Scope;
use crate::os;
use crate::results::{Redaction, SavedReport};
use crate::view::{json, report};

#[derive(clap::Args)]
pub(super) struct Report {
    #[command(flatten)]
    logs: Logs,
    /// The HTML file to write, or - for standard output
    #[arg(long, short, value_name = "FILE")]
    output: PathBuf,
    /// Replace user names, home paths, hosts and addresses with stand-ins. Tokens are always hidden
    #[arg(long)]
    redact: bool,
    /// Also print the findings and the file's name as JSON
    #[arg(long)]
    json: bool,
}

impl Report {
    pub fn run(self) -> Result<Exit> {
        let options =
            Options { accounting: true, keeps_changes: true, programs: true, ..self.logs.choice.options(Scope::All) };
        let ask = options.ask;
        let (inspection, exit) = self.logs.read(options);
        let model = &inspection.model;
        let (result, doctor_error) = inspection.report(ask);
        doctor_error.iter().for_each(complain);
        if result.is_empty() {
            return Ok(Exit::BadInput);
        }
        let mut redaction = self.redact.then(|| Redaction::of(model, os::user().as_deref(), os::home().as_deref()));
        let (page, name) = (report::page(&result, redaction.as_mut()), self.output.to_string_lossy());
        if name == "-" {
            return print(|out| out.write_all(page.as_bytes())).map(|()| exit);
        }
        save(&self.output, &page, model.snapshot(), report::is_a_report)?;
        if self.json {
            let saved = SavedReport::of(&name, &result.status.findings, redaction.as_mut())?;
            print(|out| json::document(out, &saved))?;
        } else if self.redact {
            complain(format!("wrote {name}; read it before you send it, since a name in free text can be missed"));
        } else {
            complain(format!("wrote {name}; it names users, paths and hosts, and --redact replaces those"));
        }
        Ok(exit)
    }
}
