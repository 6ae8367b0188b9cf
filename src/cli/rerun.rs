//! `htlog rerun`.

use std::io;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::Exit;
use super::logs::Logs;
use super::output::{complain, is_a_terminal, print, print_page};
use super::verify::Verify;
use crate::collect::Options;
use crate::diagnose::Scope;
use crate::inspect::outdated_rerun_files;
use crate::results::{self, RerunOptions, Setting};
use crate::view::{Page, json, printable};

#[derive(clap::Args)]
pub(super) struct Rerun {
    #[command(flatten)]
    logs: Logs,
    #[command(flatten)]
    verify: Verify,
    /// Only jobs whose error has this text. May be given more than once
    #[arg(long = "error", value_name = "TEXT")]
    errors: Vec<String>,
    /// Change a submit command or a macro, such as request_memory=4GB. May be given more than once
    #[arg(long = "set", value_name = "NAME=VALUE")]
    settings: Vec<Setting>,
    /// The submit file to write. If more are needed, they get a number: rerun.2.sub [default: standard output]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Rerun {
    pub fn run(self) -> Result<Exit> {
        let file = self.output.as_deref().filter(|&path| path != Path::new("-"));
        let options = Options { reruns: true, errors: true, ..self.logs.choice.options(Scope::States) };
        let (inspection, exit) = self.logs.read(self.verify.added_to(options));
        if exit != Exit::Done && inspection.model.jobs().next().is_none() {
            return Ok(exit);
        }
        let result = inspection.rerun_with(&RerunOptions {
            output: file.map(PathBuf::from),
            errors: self.errors.clone(),
            settings: self.settings.clone(),
            is_one_file: !self.json && file.is_none_or(|file| file.exists() && !file.is_file()),
        });
        let mut is_complete = result.left_out.is_empty();
        if let Some(file) = file {
            inspection.save_rerun(&result)?;
            for old in outdated_rerun_files(&result, file) {
                let name = old.display();
                complain(format!("{name} is from an earlier rerun, and was left as it is; do not submit it again"));
                // A script goes on to submit the file that it named.
                is_complete &= old != file;
            }
        }
        self.print(&result, file.is_some())?;
        Ok(if exit == Exit::Done && !is_complete { Exit::Trouble } else { exit })
    }

    fn print(&self, result: &results::Rerun, was_saved: bool) -> Result<()> {
        if self.json {
            return print(|out| json::document(out, result));
        }
        let mut page = Page::new(None, false);
        page.rerun(result, was_saved);
        let Some(file) = result.files.first().filter(|_| !was_saved) else { return print_page(&page) };
        // Standard output has the submit file alone, so that it can be piped to condor_submit.
        let _ = page.write(&mut io::stderr(), false);
        if is_a_terminal() {
            let text = String::from_utf8_lossy(&file.bytes);
            print(|out| text.lines().try_for_each(|line| writeln!(out, "{}", printable(line))))
        } else {
            print(|out| out.write_all(&file.bytes))
        }
    }
}
