//! `htlog jobs`.

use crate::diagnose::RuleId;
use anyhow::Result;
use wildmatch::WildMatch;

use super::logs::Logs;
use super::output::{Output, complain, is_a_terminal, print, print_page};
use super::{Exit, values};
use crate::diagnose::Severity;
use crate::diagnose::wording::count;
use crate::inspect::{Options, Scope};
use crate::job::usage::Resource;
use crate::job::{Job, State};
use crate::view::jobs::{COLUMNS, Record};
use crate::view::{Tone, csv, json};

/// On a terminal. A pipe gets every row.
const MOST_ROWS: usize = 50;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Order {
    Id,
    State,
    Submitted,
    Updated,
    Wall,
    Memory,
    Attempts,
    Host,
    Node,
}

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
    #[arg(long, value_name = "KEY", default_value = "id", ignore_case = true)]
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
        let (inspection, exit) =
            self.logs.read(Options { accounting: true, ..self.logs.choice.options(Scope::States) });
        inspection
            .findings()
            .iter()
            .filter(|it| it.severity != Severity::Note && it.rule != RuleId::LogMissing)
            .for_each(|it| complain(&it.summary));
        let (node, host) =
            (self.node.as_deref().map(WildMatch::new), self.host.as_deref().map(WildMatch::new_case_insensitive));
        let is_wanted = |job: &&Job| {
            let is_on = |host: &WildMatch, name: &str| {
                host.matches(name) || name.split('.').next().is_some_and(|short| host.matches(short))
            };
            (self.state.is_empty() || self.state.contains(&job.state))
                && node.as_ref().is_none_or(|node| job.node.as_ref().is_some_and(|name| node.matches(name)))
                && host.as_ref().is_none_or(|host| job.host().is_some_and(|name| is_on(host, name)))
        };
        let mut jobs: Vec<&Job> = inspection.jobs().filter(is_wanted).collect();
        jobs.sort_by_cached_key(|job| (self.sort.key(job), job.id));
        if self.reverse {
            jobs.reverse();
        }
        let mut page = self.output.page();
        let is_for_people = is_a_terminal() && !self.csv && !self.output.json;
        let (shown, rest) = jobs.split_at(jobs.len().min(self.limit.unwrap_or(if is_for_people {
            page.limit(MOST_ROWS)
        } else {
            usize::MAX
        })));
        let mut records = shown.iter().map(|job| Record::of(job, &inspection));
        if self.output.json {
            print(|out| records.try_for_each(|record| json::line(&mut *out, &record)))?;
        } else if self.csv {
            print(|out| csv::write(out, COLUMNS, records))?;
        } else if inspection.log_count() > 0 || !jobs.is_empty() {
            page.jobs(shown);
            if !rest.is_empty() && self.limit.is_none() {
                page.say(Tone::Faint, format!("and {}; --all or a pipe shows them", count(rest.len(), "more job")));
            }
            print_page(&page)?;
        }
        Ok(exit)
    }
}

impl Order {
    fn key(self, job: &Job) -> (i64, Option<&str>) {
        match self {
            Self::Id => (0, None),
            Self::State => (job.state as i64, None),
            Self::Submitted => (job.first_seen, None),
            Self::Updated => (job.last_seen, None),
            Self::Wall => (job.wall_seconds() as i64, None),
            Self::Memory => (Resource::Memory.used(job).map_or(-1, |used| used as i64), None),
            Self::Attempts => (job.attempts.into(), None),
            Self::Host => (0, job.host()),
            Self::Node => (0, job.node.as_deref()),
        }
    }
}
