//! Jobs that have run far longer than their siblings needed.

use std::ptr;

use rustc_hash::FxHashMap;

use super::load::Load;
use super::{files_of_running, is_running, seconds_so_far, show_output};
use crate::dag::Work;
use crate::diagnose::context::Context;
use crate::diagnose::diagnosis::Diagnosis;
use crate::diagnose::failures::items;
use crate::diagnose::finding::Severity;
use crate::diagnose::registry::RuleId;
use crate::diagnose::rule::{Check, Rule, Scope};
use crate::diagnose::step::{JobChoice, Step};
use crate::diagnose::target::Target;
use crate::diagnose::wording::{count, duration, shape};
use crate::job::{Job, State};
use crate::manager::JobRole;
use crate::model::{Dag, Model, Workflow};

const SHORTEST_SECONDS: u32 = 600;
const TIMES_AS_LONG: u32 = 5;
const FEWEST_SIBLINGS: usize = 5;
const MOST_NAMED: usize = 5;

pub(crate) const STRAGGLER: Rule = Rule {
    id: RuleId::Straggler,
    severity: Severity::Warning,
    title: "a job has run five times as long as any similar job that succeeded",
    about: "It has run for ten minutes or more, and five or more similar jobs have succeeded. A job that uses no CPU \
            is likely hung, on a dead mount or a lock. One that uses CPU may just have more work.",
    advice: "`htlog show JOB --tail` prints the end of its output. If it is hung, `condor_vacate_job JOB` starts it \
             again from the beginning.",
    checks: &[Check::Jobs { scope: Scope::All, needs: files_of_running, run: stragglers }],
};

/// The runs of the jobs of one kind that succeeded.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Runs {
    jobs: usize,
    longest_seconds: u32,
}

/// What tells the kinds of job in a workflow apart: a node's submit file, and its rule or its name without numbers.
type Sort<'a> = (Option<&'a str>, Option<String>);

fn sort_of<'a>(job: &Job, model: &'a Model) -> Sort<'a> {
    let file = match Dag::node_of(model, job).map(|(_, node)| &node.work) {
        Some(Work::SubmitFile(name)) => Some(&**name),
        _ => None,
    };
    let rule = || model.managed(job)?.facts.name.group.clone();
    (file, job.node.as_deref().map(shape).or_else(rule))
}

fn runs_in<'a>(workflow: &Workflow, model: &'a Model) -> FxHashMap<Sort<'a>, Runs> {
    let mut all = FxHashMap::<Sort<'a>, Runs>::default();
    for job in workflow.units.iter().flat_map(|unit| workflow.latest_jobs_of(unit)).map(|&job| model.job(job)) {
        if job.state == State::Succeeded && job.attempts > 0 && model.suspicion(job).is_none() {
            let runs = all.entry(sort_of(job, model)).or_default();
            *runs = Runs { jobs: runs.jobs + 1, longest_seconds: runs.longest_seconds.max(job.attempt_seconds) };
        }
    }
    all
}

pub(crate) fn straggler_count(model: &Model) -> usize {
    let running: Vec<&Job> = model.notable_jobs().filter(|job| job.state == State::Running).collect();
    stragglers(Context::of(model, &running)).iter().map(|diagnosis| diagnosis.subject.jobs.len()).sum()
}

fn stragglers(context: Context<'_>) -> Vec<Diagnosis> {
    let model = context.model;
    let mut known = FxHashMap::default();
    let mut runs_of_siblings = FxHashMap::default();
    for &job in context.jobs.iter().filter(|job| job.attempt_seconds >= SHORTEST_SECONDS && is_running(job, model)) {
        let Some((workflow, _)) = model.place_of(job) else { continue };
        // A sub-DAG and a worker run for as long as there is work.
        let is_a_worker = model.managed(job).is_some_and(|it| it.manager.jobs == JobRole::Workers);
        if is_a_worker || Dag::node_of(model, job).is_some_and(|(_, node)| node.sub_dag().is_some()) {
            continue;
        }
        let all = known.entry(ptr::from_ref(workflow)).or_insert_with(|| runs_in(workflow, model));
        let runs = all.get(&sort_of(job, model)).copied().unwrap_or_default();
        let too_long = runs.longest_seconds.saturating_mul(TIMES_AS_LONG).max(SHORTEST_SECONDS);
        if runs.jobs >= FEWEST_SIBLINGS && seconds_so_far(job, model) >= too_long {
            runs_of_siblings.insert(job.this, runs);
        }
    }
    let groups = context.groups(|job| {
        let runs = *runs_of_siblings.get(&job.this)?;
        Some((Load::of(job, model).activity.and_then(|it| it.uses_cpu()), model.schedd_of(job), runs))
    });
    groups.iter().map(|(&(uses_cpu, _, runs), jobs)| diagnosis(context, jobs, runs, uses_cpu)).collect()
}

fn diagnosis(context: Context<'_>, jobs: &[&Job], runs: Runs, uses_cpu: Option<bool>) -> Diagnosis {
    let target = Target { model: context.model, jobs };
    let (has, uses, them) = if jobs.len() == 1 { ("has", "uses", "it") } else { ("have", "use", "them") };
    let least = jobs.iter().map(|job| job.attempt_seconds).min().unwrap_or(0);
    let cpu = match uses_cpu {
        Some(true) => format!(", and still {uses} CPU"),
        Some(false) => format!(", and {uses} no CPU"),
        None => String::new(),
    };
    let summary = format!(
        "{} {has} run for {}{cpu}; {} succeeded in {} or less",
        target.units(),
        duration(least.into()),
        count(runs.jobs, "other"),
        duration(runs.longest_seconds.into())
    );
    let place = |job: &&Job| {
        let host = job.host().unwrap_or("an unknown host");
        format!("{}: {} has run on {host} for {}", context.cite(job.at), job.id, duration(job.attempt_seconds.into()))
    };
    let mut diagnosis = STRAGGLER.diagnosis(summary).about(jobs).seen(jobs.iter().take(MOST_NAMED).map(place));
    diagnosis = diagnosis.seen(items(context, jobs)).fact("host", jobs[0].host()).fact("uses_cpu", uses_cpu);
    diagnosis = diagnosis.fact("run_seconds", least).fact("sibling_seconds", runs.longest_seconds);
    diagnosis = diagnosis.step(show_output(jobs[0], context.model));
    let why = match uses_cpu {
        Some(true) => {
            return diagnosis.manual("A job that uses CPU may just have more work. If its output grows, let it run.");
        }
        Some(false) => format!("A job that uses no CPU is likely hung. This starts {them} again from the beginning."),
        None => {
            let command = target.on_one("condor_q", &["-af:h", "CpusUsage", "RemoteUserCpu"]);
            diagnosis =
                diagnosis.look("See whether it uses CPU. A CpusUsage near 0 means that the job is waiting:", command);
            format!("If it is hung, this starts {them} again from the beginning.")
        }
    };
    let jobs = target.queued(JobChoice::Running(target.refs()));
    diagnosis.step(Step::Vacate { why, jobs, is_hung: uses_cpu == Some(false) })
}
