//! Components whose function raised, which their jobs' exit codes don't show.

use std::collections::BTreeMap;

use super::context::Context;
use super::diagnosis::Diagnosis;
use super::failures::{
    self,
    groups::{Failure, by_error},
};
use super::rule::{Check, Rule, Scope};
use super::stderr::{self, Seen};
use super::step::Step;
use super::target::Target;
use super::wording::excerpt;
use super::{RuleId, Severity, htmap};
use crate::htmap::Output;
use crate::job::Job;
use crate::model::{Components, Outcome};
use crate::stderr::ErrorLine;

/// How many wordings of one exception are shown.
const MAX_TEXTS: usize = 4;
const LONGEST_EXCEPTION: usize = 500;

pub(crate) const COMPONENT_ERRORED: Rule = Rule {
    id: RuleId::ComponentErrored,
    severity: Severity::Error,
    title: "a map's function raised an exception, or left no output",
    about: "HTMap stores the exception as the component's output and exits 0, so the log shows a success.",
    advice: "`htmap errors TAG` prints the tracebacks. Fix the function and map again; a rerun uses the old function.",
    checks: &[Check::Jobs { scope: Scope::All, needs: failures::stderr_of_failed, run: errors }],
};

fn errors(context: Context<'_>) -> Vec<Diagnosis> {
    if context.snapshot().maps.is_empty() {
        return Vec::new();
    }
    let is_errored = |job: &Job| {
        context.model.place_of(job).and_then(|(_, unit)| unit).is_some_and(|it| it.outcome == Outcome::Failed)
    };
    let map_of = |job: &Job| context.model.as_map(context.model.place_of(job)?.0);
    let by_map = context.groups(|job| Some(map_of(job).filter(|_| is_errored(job))?.map.source));
    by_map.values().filter_map(|jobs| Some(errors_of(context, map_of(jobs[0])?, jobs))).flatten().collect()
}

fn errors_of(context: Context<'_>, map: Components<'_>, errored: &[&Job]) -> Vec<Diagnosis> {
    let (mut raised, mut without_output) = (Vec::new(), BTreeMap::<String, Vec<&Job>>::new());
    for &job in errored {
        match map.output_of(job) {
            Some(Output::Raised(text)) => raised.push((job, exception(text))),
            Some(Output::Unreadable(why)) => {
                without_output.entry(format!("the output can't be read: {why}")).or_default().push(job);
            }
            _ => without_output.entry("the output file is missing".into()).or_default().push(job),
        }
    }
    let failures: Vec<Failure<'_>> = raised.iter().map(|(job, error)| Failure { job, error, facts: None }).collect();
    let mut diagnoses = Vec::new();
    for group in by_error(&failures) {
        let jobs: Vec<&Job> = group.iter().map(|failure| failure.job).collect();
        let (target, error) = (Target { model: context.model, jobs: &jobs }, group[0].error);
        let mut texts = vec![&error.text];
        for failure in &group {
            if texts.len() < MAX_TEXTS && !texts.contains(&&failure.error.text) {
                texts.push(&failure.error.text);
            }
        }
        let diagnosis = diagnosis(target, &error.text).seen(texts[1..].iter().map(|text| format!("also: {text}")));
        let mut diagnosis = diagnosis.fact("exception", &error.text);
        diagnosis.steps.extend(stderr::advice(error, Some(target)).map(Step::manual));
        let why = "If the function is at fault, fix it and map again. If the cause was outside the function and is \
                   gone, rerun these components.";
        diagnoses.push(
            diagnosis
                .look("Read the traceback.", htmap::command(map, &["errors"], &[]))
                .step(htmap::rerun(&target, why)),
        );
    }
    for (text, jobs) in &without_output {
        let target = Target { model: context.model, jobs };
        let advice = "Check that HTMAP_DIR has free space, and run these components again.";
        let diagnosis = stderr::with_stderr(diagnosis(target, text), context.model, stderr::first_few(jobs));
        diagnoses.push(diagnosis.step(htmap::rerun(&target, advice)));
    }
    let place = |job| context.model.component_of(job).map_or("a component".into(), |it| format!("component {it}"));
    let seen = failures.iter().map(|&Failure { job, error, .. }| Seen { job, error, place: place(job) });
    let read = without_output.values().flat_map(|jobs| stderr::first_few(jobs)).copied();
    stderr::add_storage_faults(&mut diagnoses, seen.chain(stderr::storage_errors(context.model, read)));
    diagnoses
}

/// HTMap keeps the exception's own text, so there is no line to pick.
fn exception(text: &str) -> ErrorLine {
    ErrorLine::of_message(excerpt(text, LONGEST_EXCEPTION))
}

fn diagnosis(target: Target<'_>, text: &str) -> Diagnosis {
    let diagnosis = COMPONENT_ERRORED.diagnosis(format!("{} errored: {text}", target.units())).about(target.jobs);
    diagnosis.seen(target.unit_names()).fact("components", htmap::component_numbers(&target))
}
