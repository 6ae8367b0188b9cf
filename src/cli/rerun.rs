//! `htlog rerun`.

use std::io;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::Exit;
use super::logs::Logs;
use super::output::{complain, is_a_terminal, print, print_page};
use super::save::{head_of, save};
use crate::collect::Options;
use crate::diagnose::Scope;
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
            let is_ours = |head: &str| head.starts_with(results::Rerun::FIRST_LINE);
            match &result.submit {
                Some(text) => save(file, text, inspection.model.snapshot(), is_ours)?,
                None if head_of(file).is_ok_and(|head| is_ours(&head)) => {
                    let name = file.display();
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
