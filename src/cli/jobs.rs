//! `htlog jobs`.

use anyhow::Result;

use super::logs::Logs;
use super::output::{Output, complain, has_colour, is_a_terminal, print, print_page};
use super::{Exit, values};
use crate::collect::Options;
use crate::diagnose::Scope;
use crate::diagnose::wording::count;
use crate::job::State;
use crate::results::{JobFilter, JobRecord, Order};
use crate::view::{Tone, csv, job_table, json};

/// On a terminal. A pipe gets every row.
const MOST_ROWS: usize = 50;

#[derive(clap::Args)]
pub(super) struct Jobs {
    #[command(flatten)]
    logs: Logs,
    /// Only jobs in these states
    #[arg(long, short, value_delimiter = ',', ignore_case = true, value_parser = values::one_of(State::ALL, State::name))]
    state: Vec<State>,
    /// Only this DAG node; * and ? match
    #[arg(long, value_name = "NAME")]
    node: Option<String>,
    /// Only jobs that last ran on this host; * and ? match, and the domain may be left out
    #[arg(long, value_name = "NAME")]
    host: Option<String>,
    /// Sort by this, smallest first
    #[arg(long, value_name = "KEY", default_value = "id", ignore_case = true,
          value_parser = values::one_of(Order::ALL, Order::name))]
    sort: Order,
    /// Largest first
    #[arg(long, short)]
    reverse: bool,
    /// Print no more rows than this
    #[arg(long, short = 'n', value_name = "N")]
    limit: Option<usize>,
    /// Print CSV
    #[arg(long, conflicts_with = "json")]
    csv: bool,
    #[command(flatten)]
    output: Output,
}

impl Jobs {
    pub fn run(self) -> Result<Exit> {
        // The table has no column for a job's command, and to find one for every job takes much memory.
        let (commands, options) = (self.output.json || self.csv, self.logs.choice.options(Scope::States));
        let (inspection, exit) =
            self.logs.read(Options { accounting: true, commands, tasks: true, errors: true, ..options });
        // The rows have no place for findings, so those that cast doubt on them go to stderr.
        for finding in inspection.doubts() {
            complain(&finding.summary);
        }
        let (model, mut page) = (&inspection.model, self.output.page());
        let (states, node, host) = (self.state, self.node, self.host);
        let jobs = JobFilter { states, node, host, order: self.sort, is_reversed: self.reverse }.apply(model);
        let is_for_people = is_a_terminal() && !self.csv && !self.output.json;
        let most = self.limit.unwrap_or(if is_for_people { page.limit(MOST_ROWS) } else { usize::MAX });
        let (shown, rest) = jobs.split_at(jobs.len().min(most));
        let mut records = shown.iter().map(|job| JobRecord::of(job, model));
        if self.output.json {
            print(|out| records.try_for_each(|record| json::line(&mut *out, &record)))?;
        } else if self.csv {
            print(|out| csv::write(out, JobRecord::COLUMNS, records))?;
        } else if model.snapshot().log_count() > 0 || !jobs.is_empty() {
            let has_colour = has_colour();
            print(|out| job_table(records, page.width).try_for_each(|line| line.write(out, has_colour)))?;
            if !rest.is_empty() && self.limit.is_none() {
                page.say(Tone::Faint, format!("and {}; --all or a pipe shows them", count(rest.len(), "more job")));
            }
            print_page(&page)?;
        }
        Ok(exit)
    }
}
