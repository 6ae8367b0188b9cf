//! `htlog dags`.

use anyhow::Result;

use super::logs::{Logs, read_by, report_errors};
use super::output::{Output, print};
use super::{Exit, values};
use crate::dag::NodeState;
use crate::diagnose::Scope;
use crate::inspect::Inspection;
use crate::results::{DagRecord, NodeRow};
use crate::view::{Tone, csv};

#[derive(clap::Args)]
pub(super) struct Dags {
    #[command(flatten)]
    logs: Logs,
    /// List the nodes that are in these states
    #[arg(long, short, value_delimiter = ',', ignore_case = true)]
    #[arg(value_parser = values::one_of(NodeState::ALL, NodeState::name))]
    state: Vec<NodeState>,
    /// Print CSV
    #[arg(long, conflicts_with = "json")]
    csv: bool,
    #[command(flatten)]
    output: Output,
}

impl Dags {
    pub fn run(self) -> Result<Exit> {
        let options = self.logs.choice.options(Scope::All);
        let inspection = read_by(options, |options| Inspection::read_dags(&self.logs.paths, options));
        let exit = report_errors(inspection.model.snapshot());
        let dags = inspection.dags(&self.state);
        if self.csv && self.state.is_empty() {
            print(|out| csv::write(out, &DagRecord::columns(), dags.dags.iter().map(DagRecord::as_row)))?;
        } else if self.csv {
            print(|out| csv::write(out, NodeRow::COLUMNS, dags.listed()))?;
        } else {
            self.output.result(&dags, |page, dags| {
                if dags.dags.is_empty() {
                    if exit == Exit::Done {
                        page.say(Tone::Plain, "No DAGs.");
                    }
                } else if self.state.is_empty() {
                    page.dags(dags);
                } else {
                    page.node_rows(dags);
                }
            })?;
        }
        Ok(exit)
    }
}
