//! `htlog check`.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::Exit;
use super::doctor::Place;
use super::output::Output;
use crate::inspect::Checker;
use crate::view::Page;

#[derive(clap::Args)]
pub(super) struct Check {
    /// A submit file or a DAG. Its paths start in the current folder, as they do for condor_submit
    file: PathBuf,
    /// Macros, as you give them to condor_submit
    #[arg(value_name = "NAME=VALUE", value_parser = name_and_value)]
    macros: Vec<(String, String)>,
    #[command(flatten)]
    place: Place,
    /// Start no HTCondor command, and so ask nothing about the pool's slots
    #[arg(long)]
    no_queue: bool,
    #[command(flatten)]
    output: Output,
}

fn name_and_value(word: &str) -> Result<(String, String), &'static str> {
    let (name, value) = word.split_once('=').ok_or("write NAME=VALUE; `htlog check` takes one file")?;
    Ok((name.trim().into(), value.trim().into()))
}

impl Check {
    pub fn run(self) -> Result<Exit> {
        let checker = Checker { macros: self.macros, doctor: self.place.options(), is_offline: self.no_queue };
        print(&checker, &self.file, &self.output)
    }
}

pub(super) fn print(checker: &Checker, file: &Path, output: &Output) -> Result<Exit> {
    let check = checker.run(file)?;
    output.result(&check, Page::check)?;
    Ok(if check.has_error() { Exit::Trouble } else { Exit::Done })
}
