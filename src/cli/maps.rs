//! `htlog maps`.

use anyhow::Result;

use super::logs::{Choice, read_by};
use super::output::{Output, complain, print};
use super::{Exit, values};
use crate::collect::Options;
use crate::diagnose::Scope;
use crate::inspect::Inspection;
use crate::model::ComponentState;
use crate::results::{ComponentRecord, MapRecord};
use crate::view::{Tone, csv};

#[derive(clap::Args)]
pub(super) struct Maps {
    /// A tag, in which * and ? match, or the path of an HTMAP_DIR or of one map [default: every map]
    #[arg(value_name = "TAG")]
    tags: Vec<String>,
    /// List the components that are in these states
    #[arg(long, short, value_delimiter = ',', ignore_case = true, value_parser = values::one_of(ComponentState::all(), ComponentState::name))]
    state: Vec<ComponentState>,
    /// Print CSV
    #[arg(long, conflicts_with = "json")]
    csv: bool,
    #[command(flatten)]
    choice: Choice,
    #[command(flatten)]
    output: Output,
}

impl Maps {
    pub fn run(self) -> Result<Exit> {
        let options = Options { accounting: true, ..self.choice.options(Scope::All) };
        let inspection = read_by(options, |options| Inspection::read_maps(&self.tags, options));
        let maps = inspection.maps(&self.state);
        let errors = &maps.errors;
        errors.iter().for_each(complain);
        if self.csv && self.state.is_empty() {
            print(|out| csv::write(out, &MapRecord::columns(), maps.maps.iter().map(MapRecord::as_row)))?;
        } else if self.csv {
            print(|out| csv::write(out, ComponentRecord::COLUMNS, maps.listed()))?;
        } else {
            self.output.result(&maps, |page, maps| {
                if maps.maps.is_empty() && errors.is_empty() {
                    page.say(Tone::Plain, "No maps.");
                } else if !self.state.is_empty() {
                    page.components(maps.listed());
                } else if !maps.maps.is_empty() {
                    page.maps(&maps.maps);
                    page.findings(&maps.findings);
                } else {
                    // They say why no map could be read.
                    page.findings(&maps.findings);
                }
            })?;
        }
        Ok(if errors.is_empty() { Exit::Done } else { Exit::BadInput })
    }
}
