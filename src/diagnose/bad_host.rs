//! A host that fails or evicts far more of its jobs than the others do.

use std::net::IpAddr;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;

use super::context::{Context, Focus};
use super::diagnosis::Diagnosis;
use super::rule::{Check, Rule, Scope};
use super::target::Target;
use super::wording::{count, number};
use super::{RuleId, Severity};
use crate::job::{Job, State};
use crate::model::Model;
use crate::schedd::is_addressable;

/// The chance of naming a host when failures fall evenly is below this.
const FALSE_ALARM: f64 = 1e-3;
const FEWEST_FAILURES: u64 = 4;

pub(crate) const BAD_HOST: Rule = Rule {
    id: RuleId::BadHost,
    severity: Severity::Warning,
    title: "jobs fail far more often on one host than on the others",
    about: "That host's rate of failed, held and evicted jobs is at least twice that of the other hosts, and such a \
            difference would happen by chance in less than one run in a thousand. A job counts once on each host, \
            however often it ran there.",
    advice: "Avoid the host with a `requirements` line, and tell the pool's admins.",
    checks: &[Check::jobs(Scope::Usage, bad_hosts)],
};

/// How jobs fared on one host.
#[derive(Clone, Copy, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct HostRecord<'a> {
    /// Its name, or its address if the log has no name.
    pub host: &'a str,
    /// The jobs that have had an outcome there.
    pub jobs: u64,
    /// Those of them that failed, or were held or evicted there.
    pub failed: u64,
}

impl HostRecord<'_> {
    fn add(&mut self, has_failed: bool) {
        self.jobs += 1;
        self.failed += u64::from(has_failed);
    }

    fn rate(&self) -> f64 {
        self.failed as f64 / self.jobs.max(1) as f64
    }

    /// The log-likelihood of its outcomes at its own rate.
    fn fit(&self) -> f64 {
        let term = |part: u64| if part == 0 { 0.0 } else { part as f64 * (part as f64 / self.jobs as f64).ln() };
        term(self.failed) + term(self.jobs - self.failed)
    }
}

/// Each host that the job has had an outcome on, and whether that was bad.
fn outcomes(job: &Job) -> impl Iterator<Item = (&str, bool)> {
    let last = job.host().filter(|_| matches!(job.state, State::Succeeded | State::Failed));
    let earlier = job.trouble().map_or(&[][..], |trouble| &trouble.bad_attempts);
    let once =
        earlier.iter().enumerate().filter(move |&(at, host)| Some(&**host) != last && !earlier[..at].contains(host));
    once.map(|(_, host)| (&**host, true)).chain(last.map(|host| (host, job.state == State::Failed)))
}

/// The hosts, those with the most failures first.
pub(crate) fn host_records<'a>(jobs: impl IntoIterator<Item = &'a Job>) -> Vec<HostRecord<'a>> {
    let mut records = FxHashMap::<&str, HostRecord<'_>>::default();
    for (host, has_failed) in jobs.into_iter().flat_map(outcomes) {
        records.entry(host).or_insert(HostRecord { host, ..HostRecord::default() }).add(has_failed);
    }
    let mut records: Vec<_> = records.into_values().collect();
    records.sort_unstable_by(|a, b| (b.failed, a.jobs, a.host).cmp(&(a.failed, b.jobs, b.host)));
    records
}

/// A likelihood-ratio test. Chance exceeds a log-ratio of `x` less often than once in `e^x`.
fn stands_out(host: &HostRecord<'_>, others: &HostRecord<'_>, hosts: usize) -> bool {
    let all = HostRecord { jobs: host.jobs + others.jobs, failed: host.failed + others.failed, ..*host };
    host.failed >= FEWEST_FAILURES
        && host.rate() >= 2.0 * others.rate()
        && host.fit() + others.fit() - all.fit() > (hosts as f64 / FALSE_ALARM).ln()
}

/// Whether the clusters that failed there fail about as much everywhere else.
fn is_the_jobs_fault(suspect: &HostRecord<'_>, victims: &[&Job], model: &Model) -> bool {
    let clusters: FxHashSet<i32> = victims.iter().map(|job| job.id.cluster).collect();
    let mut elsewhere = HostRecord::default();
    let siblings = model.users_jobs().filter(|job| clusters.contains(&job.id.cluster));
    for (host, has_failed) in siblings.flat_map(outcomes) {
        if host != suspect.host {
            elsewhere.add(has_failed);
        }
    }
    elsewhere.failed >= FEWEST_FAILURES && elsewhere.rate() * 2.0 > suspect.rate()
}

fn bad_hosts(context: Context<'_>) -> Vec<Diagnosis> {
    /// Past this many, it is not a matter of single hosts.
    const MOST_NAMED: usize = 20;
    // A host is judged by all the jobs, so this says nothing of a few.
    if context.focus != Focus::AllLogs {
        return Vec::new();
    }
    let model = context.model;
    let records = host_records(model.users_jobs());
    let (all, failed) = records.iter().fold((0, 0), |sum, host| (sum.0 + host.jobs, sum.1 + host.failed));
    let suspects =
        records.iter().map(|host| (host, HostRecord { jobs: all - host.jobs, failed: failed - host.failed, ..*host }));
    let diagnosis = |(suspect, others): (&HostRecord<'_>, HostRecord<'_>)| {
        let host = suspect.host;
        let victims: Vec<&Job> =
            model.users_jobs().filter(|job| outcomes(job).any(|outcome| outcome == (host, true))).collect();
        let share = |of: &HostRecord<'_>| {
            format!("{} of {} ({:.0}%)", number(of.failed), count(of.jobs, "job"), of.rate() * 100.0)
        };
        let diagnosis =
            BAD_HOST.diagnosis(format!("on host {host}, {} failed or were held or evicted", share(suspect)));
        let diagnosis =
            diagnosis.seen([format!("on the {}: {}", count(records.len() - 1, "other host"), share(&others))]);
        let diagnosis = diagnosis
            .fact("host", host)
            .fact("failed", suspect.failed)
            .fact("jobs", suspect.jobs)
            .fact("requirements", avoiding(host));
        let advice = avoiding(host).map(|test| {
            let target = Target { model, jobs: &victims };
            let (line, place) = (target.kind().setting("requirements", &test), target.terms().submit_file);
            format!(
                "To avoid this host, put `{line}` in {place}. If there are requirements already, join them with &&."
            )
        });
        let diagnosis = diagnosis
            .manual(advice.unwrap_or_else(|| BAD_HOST.advice.into()))
            .manual("Send the host's name and these counts to the pool's admins.");
        (!is_the_jobs_fault(suspect, &victims, model)).then(|| diagnosis.about(&victims))
    };
    suspects
        .filter(|(host, others)| stands_out(host, others, records.len()))
        .take(MOST_NAMED)
        .filter_map(diagnosis)
        .collect()
}

/// The name is from a log, so it goes into an expression only if it is a plain name or address.
fn avoiding(host: &str) -> Option<String> {
    let Ok(address) = host.parse::<IpAddr>() else {
        return is_addressable(host).then(|| format!("(Machine != \"{host}\")"));
    };
    let start = if address.is_ipv6() { format!("<[{host}]:") } else { format!("<{host}:") };
    Some(format!("(substr(TARGET.MyAddress, 0, {}) != \"{start}\")", start.len()))
}
