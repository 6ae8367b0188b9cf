//! `htlog rerun`.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use super::Exit;
use super::logs::Logs;
use super::output::{complain, is_a_terminal, print, print_page};
use super::report::save;
use crate::collect::Options;
use crate::diagnose::Scope;
use crate::os;
use crate::results;
use crate::view::{Page, json, printable};

#[derive(clap::Args)]
pub(super) struct Rerun {
    #[command(flatten)]
    logs: Logs,
    /// The submit file to write [default: standard output]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Rerun {
    pub fn run(self) -> Result<Exit> {
        let file = self.output.as_deref().filter(|&path| path != Path::new("-"));
        let (inspection, exit) = self.logs.read(Options { commands: true, ..self.logs.choice.options(Scope::States) });
        if exit != Exit::Done && inspection.model.all_jobs().next().is_none() {
            return Ok(exit);
        }
        let result = inspection.rerun(file);
        let mut is_complete = result.left_out.is_empty();
        if let Some(file) = file {
            let (name, start) = (file.display(), start_of(file));
            let is_ours = start.starts_with(results::Rerun::FIRST_LINE.as_bytes());
            match &result.submit {
                Some(_) if !start.is_empty() && !is_ours => {
                    bail!(
                        "{name}: `htlog rerun` did not write that file, so it was left as it is; give -o another name"
                    )
                }
                Some(text) => save(file, text).with_context(|| format!("{name}: cannot write it"))?,
                None if is_ours => {
                    complain(format!("{name} is from an earlier rerun, and was left as it is; do not submit it again"));
                    is_complete = false;
                }
                None => {}
            }
        }
        self.tell(&result, file)?;
        Ok(if exit == Exit::Done && !is_complete { Exit::Trouble } else { exit })
    }

    fn tell(&self, result: &results::Rerun, file: Option<&Path>) -> Result<()> {
        if self.json {
            return print(|out| json::document(out, result));
        }
        let mut page = Page::new(None, false);
        page.rerun(result, file);
        let Some(text) = result.submit.as_ref().filter(|_| file.is_none()) else { return print_page(&page) };
        // Standard output has the submit file alone, so that it can be piped to condor_submit.
        let _ = page.write(&mut io::stderr(), false);
        if is_a_terminal() {
            print(|out| text.lines().try_for_each(|line| writeln!(out, "{}", printable(line))))
        } else {
            print(|out| out.write_all(text.as_bytes()))
        }
    }
}

/// The first bytes of a plain file. One that can't be read counts as having some.
fn start_of(file: &Path) -> Vec<u8> {
    let mut start = Vec::new();
    let read = |start: &mut Vec<u8>| os::open_without_waiting(file)?.take(100).read_to_end(start);
    if file.is_file() && read(&mut start).is_err() {
        start.push(0);
    }
    start
}
