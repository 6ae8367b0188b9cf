//! `htlog report`.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;

use anyhow::{Context, Result, bail};

use super::Exit;
use super::logs::Logs;
use super::output::{complain, print};
use crate::collect::doctor::{self, Request};
use crate::collect::{AskQueue, Options};
use crate::diagnose::Scope;
use crate::os;
use crate::results::{self, Redaction, SavedReport};
use crate::snapshot::Snapshot;
use crate::source::find::is_log;
use crate::storage::real_path;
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
        let may_run_commands = options.ask != AskQueue::Never;
        let (inspection, exit) = self.logs.read(options);
        let model = &inspection.model;
        let checkup = results::Report::folder_to_check(model).and_then(|folder| {
            let request = Request { path: Some(folder), may_run_commands, ..Request::default() };
            doctor::checkup(&request, &AtomicBool::new(false)).inspect_err(|error| complain(error)).ok()
        });
        let result = results::Report::of(model, checkup);
        if result.is_empty() {
            return Ok(Exit::BadInput);
        }
        let mut redaction = self.redact.then(|| Redaction::of(model, os::user().as_deref(), os::home().as_deref()));
        let (page, name) = (report::page(&result, redaction.as_mut()), self.output.to_string_lossy());
        if name == "-" {
            return print(|out| out.write_all(page.as_bytes())).map(|()| exit);
        }
        if os::in_time(&self.output, Path::exists).is_none() {
            bail!("{name}: its filesystem does not answer");
        }
        if is_an_input(&self.output, inspection.model.snapshot()) {
            bail!("{name}: that is an event log or another input, so it was left as it is; give -o another name");
        }
        save(&self.output, &page).with_context(|| format!("{name}: cannot write it"))?;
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

fn is_an_input(path: &Path, snapshot: &Snapshot) -> bool {
    let identity = |path: &Path| fs::metadata(path).map(|it| (it.dev(), it.ino())).ok();
    let (ours, real) = (identity(path), real_path(path));
    let inputs = snapshot.logs.iter().filter(|log| log.ending.is_some());
    let is_same = |input: &Path| if ours.is_some() { identity(input) == ours } else { real_path(input) == real };
    inputs.into_iter().any(|log| is_same(if log.is_stdin() { Path::new("/dev/stdin") } else { &log.path }))
        || (path.is_file()
            && (is_log(path) || snapshot.maps.iter().any(|map| real.starts_with(real_path(&map.map.folder)))))
}

/// A full disk must not cost the user an earlier report.
pub(super) fn save(path: &Path, page: &str) -> io::Result<()> {
    let real = real_path(path);
    let Some(folder) = real.parent().filter(|_| !path.exists() || path.is_file()) else { return fs::write(path, page) };
    let mut file = tempfile::Builder::new()
        .permissions(Permissions::from_mode(0o666))
        .tempfile_in(folder)
        .map_err(|error| error.kind())?;
    file.as_file_mut().write_all(page.as_bytes())?;
    file.as_file().sync_all()?;
    file.persist(real).map(drop).map_err(io::Error::from)
}
