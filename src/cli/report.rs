//! `htlog report`.

use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use super::Exit;
use super::logs::Logs;
use super::output::{complain, print};
use crate::collect::Options;
use crate::diagnose::Scope;
use crate::results::{self, SavedReport};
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
    /// Also print the findings and the file's name as JSON
    #[arg(long)]
    json: bool,
}

impl Report {
    pub fn run(self) -> Result<Exit> {
        let (inspection, exit) =
            self.logs.read(Options { accounting: true, keeps_changes: true, ..self.logs.choice.options(Scope::All) });
        let result = results::Report::of(&inspection.model);
        if result.status.logs == 0 && result.status.groups.is_empty() {
            return Ok(Exit::BadInput);
        }
        let (page, name) = (report::page(&result), self.output.to_string_lossy());
        if name == "-" {
            return print(|out| out.write_all(page.as_bytes())).map(|()| exit);
        }
        if is_an_input(&self.output, inspection.model.snapshot()) {
            bail!("{name}: that is an event log or another input, so it was left as it is; give -o another name");
        }
        save(&self.output, &page).with_context(|| format!("{name}: cannot write it"))?;
        match self.json {
            true => {
                print(|out| json::document(out, &SavedReport { output: &name, findings: &result.status.findings }))?
            }
            false => complain(format!("wrote {name}")),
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
fn save(path: &Path, page: &str) -> io::Result<()> {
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
