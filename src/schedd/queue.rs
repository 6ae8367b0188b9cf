//! Asking the queue and its history about the jobs of some logs.

use std::collections::BTreeSet;

use super::names::other_names_on;
use super::{TIME_LIMIT, is_this_host, naming};
use crate::event::{JobId, classad, json};
use crate::job::{JobAd, Mark, Origin};
use crate::os::command::{self, Failure};
use crate::{manager, os};

/// The history is a flat file that the schedd must scan, so only its recent part is asked for.
pub(crate) const HISTORY_SCAN_LIMIT: usize = 20_000;
/// Past this many names or clusters, a constraint gives a range instead.
pub(crate) const MAX_LISTED: usize = 100;

/// Whose jobs are wanted.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Users {
    /// Those of the user who runs this program.
    Mine,
    /// These users'.
    Named(Vec<String>),
    /// Everyone's.
    All,
}

impl Users {
    /// The users as a person names them: `all` is everyone.
    pub(crate) fn named(names: &[String]) -> Option<Self> {
        if names.iter().any(|name| name.eq_ignore_ascii_case("all")) {
            Some(Self::All)
        } else {
            (!names.is_empty()).then(|| Self::Named(names.to_vec()))
        }
    }

    /// `None` stands for whoever the schedd lists.
    pub(crate) fn names(&self) -> Option<Vec<String>> {
        match self {
            Self::Mine => os::user().map(|user| vec![user]),
            Self::Named(names) => Some(names.clone()),
            Self::All => None,
        }
    }

    pub(crate) fn own(&self, ad: &JobAd) -> bool {
        self.names().is_none_or(|names| ad.owner.as_ref().is_some_and(|owner| names.contains(owner)))
    }
}

/// The jobs wanted of one schedd.
#[derive(Clone, Debug, Default)]
pub(crate) struct Query {
    /// `None` for the one that commands use by default.
    pub schedd: Option<String>,
    pub users: Option<Users>,
    pub clusters: BTreeSet<i32>,
    /// If there are any, just these jobs of those clusters.
    pub jobs: BTreeSet<JobId>,
    pub wants_whole_ads: bool,
    /// Only the jobs that have changed their state since then.
    pub since: Option<i64>,
    /// The last parts of the paths of logs that may lack some of their jobs. Whole paths would
    /// miss a job that names its log through a symlink.
    pub log_names: BTreeSet<String>,
}

impl Query {
    fn constraint(&self) -> String {
        let jobs = self.choice();
        self.since.map_or(jobs.clone(), |since| format!("({jobs}) && EnteredCurrentStatus >= {since}"))
    }

    fn choice(&self) -> String {
        let mut terms = Vec::new();
        if let (Some(first), Some(last), true) =
            (self.clusters.first(), self.clusters.last(), self.clusters.len() > MAX_LISTED)
        {
            terms.push(format!("(ClusterId >= {first} && ClusterId <= {last})"));
        } else {
            terms.extend(self.clusters.iter().map(|&cluster| self.of_cluster(cluster)));
        }
        if self.log_names.len() > MAX_LISTED {
            terms.push("UserLog =!= undefined".into());
        } else {
            for name in &self.log_names {
                let test = |attribute| format!("substr({attribute}, -{}) =?= {}", name.len(), classad::quote(name));
                terms.extend(["UserLog", "DAGManNodesLog"].map(test));
            }
        }
        match self.users.as_ref().map(Users::names) {
            Some(Some(names)) => terms.extend(names.iter().map(|name| format!("Owner =?= {}", classad::quote(name)))),
            Some(None) => return "true".into(),
            None => {}
        }
        terms.join(" || ")
    }

    fn of_cluster(&self, cluster: i32) -> String {
        let jobs = self.jobs.range(JobId::new(cluster, 0)..=JobId::new(cluster, i32::MAX));
        let procs: Vec<String> = jobs.map(|id| id.proc.to_string()).collect();
        if procs.is_empty() {
            return format!("ClusterId == {cluster}");
        }
        format!("(ClusterId == {cluster} && member(ProcId, {{{}}}))", procs.join(","))
    }

    pub fn queue(&self) -> Result<Vec<JobAd>, Failure> {
        // Where we don't know the user's name, the schedd does: by default it lists only their jobs.
        let is_left_to_the_schedd = self.users == Some(Users::Mine) && os::user().is_none();
        self.ask("condor_q", if is_left_to_the_schedd { &[] } else { &["-allusers"] })
    }

    /// The queue's jobs, and those that have left it since then. A history that can't be asked adds none.
    pub fn queue_and_history(&self, since: Option<i64>) -> Result<Vec<JobAd>, Failure> {
        let mut jobs = self.queue()?;
        if since.is_some() {
            jobs.extend(Self { since, ..self.clone() }.history(HISTORY_SCAN_LIMIT).unwrap_or_default());
        }
        Ok(jobs)
    }

    pub fn history(&self, most: usize) -> Result<Vec<JobAd>, Failure> {
        self.ask("condor_history", &["-scanlimit", &HISTORY_SCAN_LIMIT.to_string(), "-limit", &most.to_string()])
    }

    fn ask(&self, program: &str, options: &[&str]) -> Result<Vec<JobAd>, Failure> {
        let constraint = self.constraint();
        let names = [JobAd::ATTRIBUTES]
            .into_iter()
            .chain(Mark::NAMES)
            .chain(manager::attributes())
            .collect::<Vec<_>>()
            .join(",");
        let ask = |schedd: Option<&str>| {
            let attributes: &[&str] = if self.wants_whole_ads { &[] } else { &["-attributes", &names] };
            let common = [&["-json"], attributes, &["-constraint", &constraint]].concat();
            command::run(program, naming(schedd).iter().chain(options).chain(&common), TIME_LIMIT)
        };
        let outputs = match (ask(self.schedd.as_deref()), &self.schedd) {
            // The schedd's Name is not its host's. A personal one may have no collector to tell it.
            (Err(refusal @ Failure::Refused { .. }), Some(host)) => match other_names_on(host).as_slice() {
                [] if is_this_host(host) => vec![ask(None)?],
                [] => return Err(refusal),
                names => names.iter().map(|name| ask(Some(name))).collect::<Result<_, _>>()?,
            },
            (outcome, _) => vec![outcome?],
        };
        let origin = if program == "condor_q" { Origin::Queue } else { Origin::History };
        let mut jobs = Vec::new();
        for output in &outputs {
            let ads = json::ads(output).ok_or_else(|| std::io::Error::other("its answer was not JSON"))?;
            jobs.extend(ads.iter().filter_map(|ad| JobAd::of(ad, origin)));
        }
        Ok(jobs)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_log_name_stays_a_string_in_a_constraint() {
        let query = Query { log_names: [r#"a" || true || "\"#.to_owned()].into(), ..Query::default() };
        assert!(query.constraint().starts_with(r#"substr(UserLog, -16) =?= "a\" || true || \"\\" || "#));
    }
}
