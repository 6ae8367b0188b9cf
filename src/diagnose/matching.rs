//! Idle jobs that no slot of the pool can run.

use std::collections::BTreeSet;

use super::context::Context;
use super::diagnosis::Diagnosis;
use super::finding::{Remedy, Severity};
use super::registry::RuleId;
use super::rule::{Check, Rule, Scope};
use super::step::{JobChoice, NewValue, Step};
use super::wording::{count, excerpt, number, size};
use crate::job::usage::Resource;
use crate::job::{Job, State};
use crate::schedd::{Mismatch, UnmetClause, request_attribute};

pub(crate) const NEVER_MATCHES: Rule = Rule {
    id: RuleId::NeverMatches,
    severity: Severity::Error,
    title: "no slot of the pool meets the job's requirements",
    about: "A slot is the share of a machine that runs jobs. Each is judged as if it were empty, so a busy pool does \
            not give this. Machines that are switched off, that start on demand, or that are in another pool are not \
            counted.",
    advice: "Lower the request, or drop the requirement, that no slot meets. `condor_qedit` changes it in the queue.",
    checks: &[Check::jobs(Scope::All, never_matches)],
};

/// Why no slot can run the job, if it is idle and that is so.
pub(super) fn mismatch_of<'a>(context: Context<'a>, job: &Job) -> Option<&'a Mismatch> {
    context.model.queued(job).filter(|_| job.state == State::Idle)?.mismatch.as_deref()
}

fn never_matches(context: Context<'_>) -> Vec<Diagnosis> {
    let texts = |mismatch: &Mismatch| mismatch.clauses.iter().map(|it| it.text.clone()).collect::<Vec<_>>();
    let groups = context.groups(|job| Some((texts(mismatch_of(context, job)?), context.model.schedd_of(job))));
    groups.values().filter_map(|jobs| Some(diagnosis(context, jobs, mismatch_of(context, jobs[0])?))).collect()
}

/// `largest` is in the unit of the job's attribute, which for disk is KB.
fn amount(resource: Resource, largest: u64) -> String {
    match resource {
        Resource::Memory => format!("{} of memory", size(largest as f64)),
        Resource::Disk => format!("{} of disk", size(largest as f64 / 1024.0)),
        Resource::Cpus => count(largest, "CPU"),
        Resource::Gpus => count(largest, "GPU"),
    }
}

fn diagnosis(context: Context<'_>, jobs: &[&Job], mismatch: &Mismatch) -> Diagnosis {
    let why = match &mismatch.clauses[..] {
        [UnmetClause { met_by: 0, largest: Some((resource, largest)), .. }, ..] => {
            format!("the request is more than the largest slot has, which is {}", amount(*resource, *largest))
        }
        [UnmetClause { met_by: 0, text, .. }, ..] => format!("no slot meets `{}`", excerpt(text, 100)),
        _ => "no slot meets all the requirements at once".into(),
    };
    let mut diagnosis = NEVER_MATCHES.diagnosis(format!("{} can't start: {why}", count(jobs.len(), "job")));
    let (schedd, slots) = (context.model.schedd_of(jobs[0]), count(mismatch.slots, "slot"));
    for clause in &mismatch.clauses {
        diagnosis.evidence.push(format!("{}: met by {} of {slots}", clause.text, number(clause.met_by as u64)));
        if let Some((resource, largest)) = clause.largest.filter(|_| clause.met_by == 0) {
            let text = format!(
                "If {} is enough, lower the request to that or less. Change `request_{}` in the submit file too.",
                amount(resource, largest),
                resource.name()
            );
            diagnosis = diagnosis.step(lowering(text, context, jobs, resource, largest)).fact("largest", largest);
            diagnosis.remedy = Some(Remedy::Edit);
        }
    }
    if diagnosis.steps.len() < mismatch.clauses.len() {
        let text = "Change `requirements` or the requests in the submit file, remove the jobs, and submit again. \
                    This shows how many slots meet each part.";
        diagnosis =
            diagnosis.look(text, context.command("condor_q", schedd, &[&jobs[0].id.to_string(), "-better-analyze"]));
        diagnosis.remedy = Some(Remedy::Resubmit);
    }
    diagnosis
        .evidence
        .push("machines that are off, that start on demand or that are in another pool are not counted".into());
    diagnosis.fact("clause", mismatch.clauses.first().map(|clause| &clause.text)).about(jobs)
}

/// It picks by the request itself, so it touches no job that could run as it is.
fn lowering(why: String, context: Context<'_>, jobs: &[&Job], resource: Resource, largest: u64) -> Step {
    /// A longer command could not be pasted.
    const MAX_CLUSTERS: usize = 200;
    let clusters: BTreeSet<i32> = jobs.iter().map(|job| job.id.cluster).collect();
    let clusters = clusters.into_iter().take(MAX_CLUSTERS).collect();
    let attribute = request_attribute(resource);
    let choice = JobChoice::Requesting { clusters, attribute: attribute.clone(), most: largest };
    let jobs = context.queued(context.model.schedd_of(jobs[0]), choice);
    Step::Edit { why, jobs, attributes: vec![(attribute, NewValue::Number(largest))], raise: None }
}
