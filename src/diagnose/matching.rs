//! Idle jobs that no slot of the pool can run.

use std::collections::BTreeSet;

use super::context::Context;
use super::diagnosis::Diagnosis;
use super::finding::{Remedy, Severity};
use super::registry::RuleId;
use super::rule::{Check, Rule, Scope};
use super::shell::Command;
use super::site_holds::Caps;
use super::step::{JobChoice, NewValue, Step};
use super::wording::{count, excerpt, number, size};
use crate::event::JobId;
use crate::job::usage::Resource;
use crate::job::{Job, State};
use crate::schedd::{Mismatch, Supply, UnmetClause, request_attribute};

pub(crate) const NEVER_MATCHES: Rule = Rule {
    id: RuleId::NeverMatches,
    severity: Severity::Error,
    title: "no slot of the pool meets the job's requirements",
    about: "A slot is the share of a machine that runs jobs. Each is judged as if it were empty, so a busy pool does \
            not give this. Machines that are switched off are not counted. Where slots start on demand, or the schedd \
            sends jobs to other pools, this is only a warning. A job of the local or scheduler universe is judged \
            against the schedd's host.",
    advice: "Lower the request, or drop the requirement, that no slot meets. `condor_qedit` changes it in the queue.",
    checks: &[Check::jobs(Scope::All, never_matches)],
};

/// Why no slot can run the job, if it is idle and that is so.
pub(super) fn mismatch_of<'a>(context: Context<'a>, job: &Job) -> Option<&'a Mismatch> {
    context.model.queued(job).filter(|_| job.state == State::Idle)?.mismatch.as_deref()
}

fn never_matches(context: Context<'_>) -> Vec<Diagnosis> {
    let texts = |mismatch: &Mismatch| mismatch.clauses.iter().map(|it| it.text.clone()).collect::<Vec<_>>();
    let groups = context.groups(|job| {
        Some((texts(mismatch_of(context, job)?), context.model.schedd_of(job), context.model.owner_of(job)))
    });
    groups.values().filter_map(|jobs| Some(diagnosis(context, jobs, mismatch_of(context, jobs[0])?))).collect()
}

/// `largest` is in the unit of the job's attribute, which for disk is KB.
pub(crate) fn amount(resource: Resource, largest: u64) -> String {
    match resource {
        Resource::Memory => format!("{} of memory", size(largest as f64)),
        Resource::Disk => format!("{} of disk", size(largest as f64 / 1024.0)),
        Resource::Cpus => count(largest, "CPU"),
        Resource::Gpus => count(largest, "GPU"),
    }
}

/// Why the jobs can't start, as a clause.
pub(super) fn cause(mismatch: &Mismatch) -> String {
    let Some(UnmetClause { met_by: 0, text, largest, is_of_a_gpu }) = mismatch.clauses.first() else {
        return "no slot meets all the requirements at once".into();
    };
    match (*largest, &mismatch.supply) {
        (Some((resource, 0)), Supply::Schedd) => {
            format!(
                "this schedd starts no job of the local or scheduler universe that sets `request_{}`",
                resource.name()
            )
        }
        (Some((resource, most)), Supply::Schedd) => {
            format!("jobs of this universe run on the schedd's host, which has only {}", amount(resource, most))
        }
        (Some((Resource::Gpus, 0)), _) => "no suitable slot has a GPU".into(),
        (Some((resource, most)), _) => {
            format!("the request is more than the largest suitable slot has, which is {}", amount(resource, most))
        }
        (None, _) if *is_of_a_gpu => format!("no GPU meets `{}`", excerpt(text, 100)),
        (None, _) => format!("no slot meets `{}`", excerpt(text, 100)),
    }
}

/// With no steps. `jobs` is a count, such as `3 jobs`.
pub(crate) fn described(jobs: &str, mismatch: &Mismatch) -> Diagnosis {
    let (why, slots) = (cause(mismatch), count(mismatch.slots, "slot"));
    let tally = |it: &UnmetClause| format!("{}: met by {} of {slots}", it.text, number(it.met_by as u64));
    let tallies = mismatch.clauses.iter().map(tally);
    let diagnosis = match &mismatch.supply {
        Supply::Pool => NEVER_MATCHES
            .diagnosis(format!("{jobs} can't start: {why}"))
            .seen(tallies)
            .seen(["machines that are off, that start on demand or that are in another pool are not counted".into()]),
        Supply::OnDemand(reason) => NEVER_MATCHES
            .diagnosis(format!("{jobs} can start only if another slot comes: for now, {why}"))
            .seen(tallies)
            .seen([reason.clone()])
            .rated(Severity::Warning)
            .uncertain(),
        Supply::Schedd => NEVER_MATCHES
            .diagnosis(format!("{jobs} can't start: {why}"))
            .seen(mismatch.clauses.iter().map(|it| format!("{}: not met by the schedd's host", it.text))),
    };
    diagnosis.fact("clause", mismatch.clauses.first().map(|clause| &clause.text))
}

/// The largest request that fits a slot and the site's cap, in the unit of the job's attribute. `None` if that is 0.
pub(crate) fn fitting_request(resource: Resource, largest: u64, caps: Caps) -> Option<u64> {
    // A slot's free disk changes from minute to minute.
    let fits = if resource == Resource::Disk { largest / 10 * 9 / 1024 * 1024 } else { largest };
    Some(caps.of_request(resource).map_or(fits, |cap| cap.min(fits))).filter(|&request| request > 0)
}

fn diagnosis(context: Context<'_>, jobs: &[&Job], mismatch: &Mismatch) -> Diagnosis {
    let mut diagnosis = described(&count(jobs.len(), "job"), mismatch).about(jobs);
    let schedd = context.model.schedd_of(jobs[0]);
    let analysis = context.command("condor_q", schedd, &[&jobs[0].id.to_string(), "-better-analyze"]);
    if let Supply::OnDemand(_) = mismatch.supply {
        let text = "Wait: such a slot may come. If none comes in a few hours, check the requests and `requirements` \
                    with the pool's admins. This shows how many slots meet each part.";
        return diagnosis.look(text, analysis);
    }
    let caps = context.snapshot().site.caps;
    let lower = |clause: &UnmetClause| {
        let (resource, largest) = clause.largest?;
        Some(Lowering { resource, largest, new: fitting_request(resource, largest, caps)? })
    };
    // An edit that leaves another clause unmet would start no job.
    if let Some(lowerings) = mismatch.clauses.iter().map(lower).collect::<Option<Vec<_>>>() {
        for lowering in lowerings {
            diagnosis.steps.extend(lowering.steps(context, jobs));
            diagnosis = diagnosis.fact("largest", lowering.largest);
        }
        return Diagnosis { remedy: Some(Remedy::Edit), ..diagnosis };
    }
    diagnosis.remedy = Some(Remedy::Resubmit);
    match (mismatch.clauses.iter().find_map(|clause| clause.largest.filter(|it| it.1 == 0)), &mismatch.supply) {
        (Some((resource, _)), Supply::Schedd) => diagnosis.manual(format!(
            "Delete `request_{}` from the submit file, remove the jobs, and submit again.",
            resource.name()
        )),
        (Some((Resource::Gpus, _)), _) => diagnosis.look(
            "Ask the pool's admins where jobs can get a GPU. If the program can run without one, delete \
             `request_gpus` from the submit file, remove the jobs, and submit again. This lists the pool's GPUs.",
            Command::new(["condor_status", "-constraint", "TotalGPUs > 0", "-af", "Machine", "TotalGPUs"]),
        ),
        _ => diagnosis.look(
            "If the pool will get no such slot, change `requirements` or the requests in the submit file, remove the \
             jobs, and submit again. This shows how many slots meet each part.",
            analysis,
        ),
    }
}

/// A request that is above `largest`, and is to be `new`.
struct Lowering {
    resource: Resource,
    largest: u64,
    new: u64,
}

impl Lowering {
    fn steps(&self, context: Context<'_>, jobs: &[&Job]) -> Vec<Step> {
        /// A longer command could not be pasted.
        const MAX_CLUSTERS: usize = 200;
        let attribute = request_attribute(self.resource);
        let why = format!(
            "If {} is enough, lower the request to that or less. Change `request_{}` in the submit file too.",
            amount(self.resource, self.new),
            self.resource.name()
        );
        let edit = |choice| Step::Edit {
            why: why.clone(),
            jobs: context.queued(context.model.schedd_of(jobs[0]), choice),
            attributes: vec![(attribute.clone(), NewValue::Number(self.new))],
            raise: None,
        };
        let mut clusters: BTreeSet<i32> = jobs.iter().map(|job| job.id.cluster).collect();
        let factories = context.snapshot().ledger.factories().iter();
        let open = factories.filter(|it| it.is_open() && it.schedd == jobs[0].schedd).map(|it| it.cluster);
        let mut growing: BTreeSet<i32> = open.filter(|cluster| clusters.contains(cluster)).collect();
        // Only an edit of a whole cluster reaches its later jobs, and it would raise the request of a job that fits.
        let stuck: BTreeSet<JobId> = jobs.iter().map(|job| job.id).collect();
        let mut has_mixed_factory = false;
        if !growing.is_empty() {
            for job in context.model.jobs().filter(|job| job.schedd == jobs[0].schedd && !stuck.contains(&job.id)) {
                has_mixed_factory |= growing.remove(&job.id.cluster);
            }
        }
        clusters.retain(|cluster| !growing.contains(cluster));

        let mut steps = Vec::new();
        if !clusters.is_empty() {
            // It picks by the request itself, so it touches no job that could run as it is.
            let clusters = clusters.into_iter().take(MAX_CLUSTERS).collect();
            steps.push(edit(JobChoice::Requesting { clusters, attribute: attribute.clone(), most: self.largest }));
        }
        if !growing.is_empty() {
            let clusters = growing.into_iter().collect();
            steps.push(edit(JobChoice::Growing { first: jobs[0].this, clusters, held: Vec::new() }));
        }
        if has_mixed_factory {
            steps.push(Step::manual(
                "The schedd has more of these jobs still to make, and they keep their request. Run that command again \
                 when they are in the queue.",
            ));
        }
        steps
    }
}
