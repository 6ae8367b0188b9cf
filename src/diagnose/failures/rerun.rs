//! The command that runs the failed work of a DAG or a map again.

use crate::diagnose::dags;
use crate::diagnose::finding::Fix;
use crate::diagnose::step::Step;
use crate::diagnose::target::Target;
use crate::diagnose::wording::count;
use crate::job::Job;
use crate::model::{Dag, Model, Outcome, Workflow};

/// The latest job of each chosen unit that failed or was removed.
pub(crate) fn failed_jobs<'m>(model: &'m Model, workflow: &'m Workflow) -> impl Iterator<Item = &'m Job> {
    let failed = workflow.selected_units().filter(|unit| matches!(unit.outcome, Outcome::Failed | Outcome::Removed));
    failed.filter_map(|unit| Some(model.job(*workflow.latest_jobs_of(unit).last()?)))
}

/// Empty if nothing of it has failed, or if it is a sub-DAG, which goes on with its parent.
pub(crate) fn rerun_step(model: &Model, workflow: &Workflow) -> Vec<Fix> {
    step(model, workflow).map(|step| step.fixes(model)).unwrap_or_default()
}

fn step(model: &Model, workflow: &Workflow) -> Option<Step> {
    let name = model.name_of(workflow);
    if let Some(dag) = Dag::of(model, workflow) {
        let has_parent = dag.index().is_some_and(|index| model.snapshot().dags.parents.contains_key(&index));
        if has_parent || dag.is_history() {
            return None;
        }
        let text = format!("Submit the DAG of {name} again with condor_submit_dag. Its own file was not found.");
        let unknown = (dag.files.is_none() && workflow.has_failure).then(|| Step::manual(text));
        return dags::resume(dag).or(unknown);
    }
    let jobs: Vec<&Job> = failed_jobs(model, workflow).collect();
    let text = format!("Run {} of map {name} again. A rerun uses the old function.", count(jobs.len(), "component"));
    (!jobs.is_empty()).then(|| Target { model, jobs: &jobs }.rerun(text))
}
