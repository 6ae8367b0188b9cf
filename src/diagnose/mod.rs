//! Jobs and facts to findings. No I/O: the clock, the mounts and the queue come in as data.

pub(crate) mod advice;
mod bad_host;
mod case;
pub(crate) mod catalogue;
mod causes;
mod codes;
pub(crate) mod components;
pub(crate) mod doctor;
mod finding;
mod holds;
mod logs;
pub(crate) mod outcomes;
pub(crate) mod pasted;
mod reason;
mod rule_id;
pub(crate) mod shell;
pub(crate) mod stderr;
mod target;
pub(crate) mod wording;

pub(crate) use bad_host::{HostRecord, bad_hosts, host_records};
pub use finding::{Finding, Fix, Severity};
pub(crate) use finding::{Rule, worst_first};
pub(crate) use holds::{Standing, stopped_jobs};
pub(crate) use logs::{QueueNews, log_findings};
pub(crate) use rule_id::RuleId;

use crate::htmap::Components;
use crate::job::{Job, Ledger, Position};
use crate::schedd::naming;
use crate::source::Log;

/// All that the rules about jobs can see.
#[derive(Clone, Copy)]
pub(crate) struct Scene<'a> {
    pub logs: &'a [Log],
    pub ledger: &'a Ledger,
    /// The jobs in question, which may be fewer than the ledger's.
    pub jobs: &'a [&'a Job],
    /// The one source in question, if not all are.
    pub focus: Option<u32>,
    /// In the order of their logs.
    pub maps: &'a [Components<'a>],
    /// Whether commands reach a schedd on this host without `-name`.
    pub is_this_host: fn(&str) -> bool,
    pub now: i64,
}

impl<'a> Scene<'a> {
    pub fn logs_in_focus(self) -> impl Iterator<Item = &'a Log> {
        self.logs.iter().filter(move |log| self.focus.is_none_or(|source| source == log.source))
    }

    pub fn map_of(&self, source: u32) -> Option<&'a Components<'a>> {
        self.maps.binary_search_by_key(&source, |map| map.map.source).ok().map(|at| &self.maps[at])
    }

    /// The program, with `-name` if the schedd is elsewhere.
    fn addressed<'w>(&self, program: &'w str, schedd: Option<&'w str>) -> Vec<&'w str> {
        [vec![program], naming(schedd.filter(|name| !(self.is_this_host)(name)))].concat()
    }

    /// `job.log:12`, or where else the fact came from.
    fn cite(&self, at: Position) -> String {
        match self.logs.get(at.log as usize) {
            Some(log) if at.line > 0 => format!("{}:{}", log.name(), at.line),
            Some(_) => "the queue".into(),
            None => "the text".into(),
        }
    }
}
