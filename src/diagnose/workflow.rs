//! All that differs between kinds of workflow, so that no rule has to ask which kind it has.

use std::path::PathBuf;

use super::context::Context;
use super::diagnosis::Diagnosis;
use super::finding::Fix;
use super::shell::Command;
use super::step::{NewValue, Resubmission, Step};
use super::target::Target;
use super::wording::{count, excerpt, number, number_ranges};
use super::{dags, htmap, managed};
use crate::job::Job;
use crate::model::{Dag, Kind, Managed, Model, Outcome, Progress, Workflow};
use crate::snapshot::Interest;
use crate::source::Log;

/// The differences that are only words, or yes and no.
#[derive(Clone, Copy)]
pub(super) struct Terms {
    /// Where a request is changed for good.
    pub submit_file: &'static str,
    /// Whether that is a file in which any submit command can be put.
    pub takes_submit_commands: bool,
    /// What an edit in the queue, and a removal, mean for the rest of the work. Each starts with a space.
    pub after_edit: &'static str,
    pub after_removal: &'static str,
    /// What it means if `on_exit_hold` fires, where the user did not write that policy.
    pub exit_policy: Option<&'static str>,
    /// Whether a wrapper runs the user's code. Its exit code 0 then proves nothing, and its stderr always matters.
    pub has_wrapper: bool,
    /// Whether the user chose the job's working folder, and so can bring it back.
    pub has_users_folder: bool,
    /// How a job gets software that it lacks, where no script of the user's sets that up.
    pub environment: Option<&'static str>,
}

const CLUSTER: Terms = Terms {
    submit_file: "the submit file",
    takes_submit_commands: true,
    after_edit: "",
    after_removal: "",
    exit_policy: None,
    has_wrapper: false,
    has_users_folder: true,
    environment: None,
};

const DAG: Terms = Terms {
    submit_file: "the node's submit file",
    after_edit: " A RETRY of the node does not keep the change made in the queue.",
    after_removal: " The DAG node then fails.",
    ..CLUSTER
};

const MAP: Terms = Terms {
    submit_file: "the map's MapOptions",
    takes_submit_commands: false,
    exit_policy: Some("Python crashed, or could not start"),
    has_wrapper: true,
    has_users_folder: false,
    environment: Some(
        "If it is a file of your own, send it with `MapOptions(fixed_input_files=[...])`. Otherwise install it in \
         the image or the environment that the map runs in.",
    ),
    ..CLUSTER
};

/// A node whose DAG is not known, as when its job is pasted.
static UNKNOWN_DAG: Kind = Kind::Dag { file: PathBuf::new() };
static UNKNOWN_CLUSTER: Kind = Kind::Cluster { schedd: None, cluster: 0 };

pub(super) fn kind_of<'m>(model: &'m Model, job: Option<&Job>) -> &'m Kind {
    match job.and_then(|job| model.place_of(job)).map(|(workflow, _)| &workflow.kind) {
        Some(Kind::Cluster { .. }) | None if job.is_some_and(|job| job.node.is_some()) => &UNKNOWN_DAG,
        kind => kind.unwrap_or(&UNKNOWN_CLUSTER),
    }
}

/// Jobs can share steps only if they share this.
#[derive(PartialEq, Eq, Hash)]
pub(super) enum Family<'m> {
    Clusters,
    Dags,
    Map(usize),
    /// With the group of tasks that share their requests.
    Managed(&'static str, Interest, Option<&'m str>),
}

pub(super) fn family_of<'m>(model: &'m Model, job: Option<&'m Job>) -> Family<'m> {
    if let Some(Managed { manager, interest, facts, .. }) = job.and_then(|job| model.managed(job)) {
        return Family::Managed(&manager.name, interest, facts.name.group.as_deref());
    }
    match kind_of(model, job) {
        Kind::Cluster { .. } | Kind::Managed { .. } => Family::Clusters,
        Kind::Dag { .. } => Family::Dags,
        Kind::Map { index } => Family::Map(*index),
    }
}

impl Kind {
    pub(super) fn terms(&self) -> Terms {
        match self {
            Self::Cluster { .. } => CLUSTER,
            Self::Dag { .. } => DAG,
            Self::Map { .. } => MAP,
            Self::Managed { manager, .. } => Terms {
                submit_file: &manager.advice.place,
                takes_submit_commands: false,
                environment: manager.advice.environment.as_deref(),
                ..CLUSTER
            },
        }
    }

    /// A submit command, as the user writes it.
    pub(super) fn setting(&self, name: &str, value: &str) -> String {
        match self {
            Self::Cluster { .. } | Self::Dag { .. } => format!("{name} = {value}"),
            Self::Map { .. } => format!("{name}={value:?}"),
            Self::Managed { manager, .. } => managed::setting(manager, name, value),
        }
    }
}

impl Target<'_> {
    /// `3 jobs`, or `3 components of map fit`.
    pub fn units(&self) -> String {
        match self.kind() {
            Kind::Cluster { .. } | Kind::Dag { .. } => count(self.jobs.len(), "job"),
            Kind::Managed { manager, .. } => count(self.jobs.len(), &manager.unit_name()),
            Kind::Map { index } => {
                let tag = &self.model.snapshot().maps[*index].map.tag;
                format!("{} of map {tag}", count(self.jobs.len(), "component"))
            }
        }
    }

    /// A line of evidence that names the units. A DAG's nodes are named when they are linked.
    pub fn unit_names(&self) -> Option<String> {
        match self.kind() {
            Kind::Cluster { .. } => self.task_names("items", "; "),
            Kind::Managed { .. } => self.task_names("tasks", "; "),
            Kind::Dag { .. } => None,
            Kind::Map { .. } => {
                let numbers = htmap::component_numbers(self);
                (!numbers.is_empty()).then(|| format!("components {}", number_ranges(&numbers, 12)))
            }
        }
    }

    pub fn task_names(&self, label: &str, separator: &str) -> Option<String> {
        const MOST_NAMES: usize = 6;
        const LONGEST_NAME: usize = 80;
        let mut names: Vec<_> = self.jobs.iter().filter_map(|job| self.model.task_of(job)).collect();
        names.dedup();
        let shown: Vec<String> = names.iter().take(MOST_NAMES).map(|name| excerpt(name, LONGEST_NAME)).collect();
        let more = names.len() - shown.len();
        let more = if more > 0 { format!(" and {} more", number(more as u64)) } else { String::new() };
        (!shown.is_empty()).then(|| format!("{label}: {}{more}", shown.join(separator)))
    }

    /// The workflow's own command that releases these jobs, if it has one.
    pub fn own_release(&self) -> Option<Command> {
        match self.kind() {
            Kind::Cluster { .. } | Kind::Dag { .. } | Kind::Managed { .. } => None,
            Kind::Map { .. } => htmap::release(self),
        }
    }

    pub fn own_edit(&self, attributes: &[(String, NewValue)]) -> Option<Command> {
        match self.kind() {
            Kind::Cluster { .. } | Kind::Dag { .. } | Kind::Managed { .. } => None,
            Kind::Map { .. } => htmap::edit(self, attributes),
        }
    }

    /// How the work resumes once its jobs are removed. `them` is `the job` or `the jobs`.
    pub fn after_removal(&self, them: &str) -> Step {
        match self.kind() {
            Kind::Cluster { .. } => Step::manual(format!("Then submit {them} again.")),
            Kind::Dag { .. } => {
                Step::manual("When the DAG has ended, submit it again. Its rescue file skips the nodes that are done.")
            }
            Kind::Map { .. } => htmap::after_removal(self),
            Kind::Managed { manager, .. } => managed::resume(manager, "Then"),
        }
    }

    /// How it resumes once a failure is fixed. `rerun_paths` are the logs of all the failed jobs of clusters.
    pub fn after_failure(&self, rerun_paths: &[PathBuf]) -> Option<Step> {
        match self.kind() {
            Kind::Cluster { .. } => {
                let facts = self.model.snapshot().job_files.of(self.jobs.first()?)?;
                let why = "When that is fixed, this writes a submit file for just the jobs that failed.".into();
                facts.can_be_rerun().then(|| Step::Resubmit { why, work: Resubmission::Failed(rerun_paths.into()) })
            }
            // A DAG resumes as a whole, and gets that step when its nodes are linked.
            Kind::Dag { .. } => None,
            Kind::Map { .. } => Some(htmap::rerun(self, "When that is fixed, run these components again.")),
            Kind::Managed { manager, .. } => Some(managed::resume(manager, "When that is fixed,")),
        }
    }
}

/// The latest job of each chosen unit that failed or was removed.
pub(crate) fn failed_jobs<'m>(model: &'m Model, workflow: &'m Workflow) -> impl Iterator<Item = &'m Job> {
    let failed = workflow.selected_units().filter(|unit| matches!(unit.outcome, Outcome::Failed | Outcome::Removed));
    failed.filter_map(|unit| Some(model.job(*workflow.latest_jobs_of(unit).last()?)))
}

/// The workflow's own way to run its failed work again. A cluster has none: `htlog rerun` writes it a submit file.
pub(crate) fn rerun_step(model: &Model, workflow: &Workflow) -> Vec<Fix> {
    let step = match workflow.kind {
        Kind::Cluster { .. } => None,
        Kind::Managed { manager, .. } => (workflow.progress != Progress::Succeeded)
            .then(|| managed::resume(manager, &format!("{} submits its own jobs. To try again,", manager.title))),
        Kind::Dag { .. } => Dag::of(model, workflow).and_then(|dag| dags::rerun_step(dag, model)),
        Kind::Map { .. } => {
            let jobs: Vec<&Job> = failed_jobs(model, workflow).collect();
            let target = Target { model, jobs: &jobs };
            let why = format!("Run {} again. A rerun uses the old function.", target.units());
            (!jobs.is_empty()).then(|| htmap::rerun(&target, why))
        }
    };
    step.map(|step| step.fixes(model)).unwrap_or_default()
}

/// What it means that the log is missing, if a workflow's own files show that it was submitted.
pub(super) fn missing_log(context: Context<'_>, log: &Log) -> Option<Diagnosis> {
    Some(htmap::missing_log(context, log, context.model.map_of(Some(log.source))?))
}

/// How to be rid of the workflows that have these logs, which were never written.
pub(super) fn discard_steps(context: Context<'_>, logs: &[&Log]) -> Vec<Step> {
    let maps: Vec<_> = logs.iter().filter_map(|log| context.model.map_of(Some(log.source))).collect();
    htmap::discard_steps(context, &maps)
}

/// The words of the workflow's own command that runs this work again. They are run with no shell.
pub(crate) fn resubmit_words(work: &Resubmission, model: &Model) -> Option<Vec<String>> {
    match work {
        Resubmission::Failed(_) | Resubmission::Suspect { .. } => None,
        Resubmission::Dag { arguments, .. } => Some([&["condor_submit_dag".into()], &arguments[..]].concat()),
        Resubmission::Components(jobs) => {
            let jobs: Vec<&Job> = jobs.iter().map(|&job| model.job(job)).collect();
            htmap::rerun_command(&Target { model, jobs: &jobs })?.into_words()
        }
    }
}
