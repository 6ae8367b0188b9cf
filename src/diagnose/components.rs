//! Components whose function raised, which their jobs' exit codes don't show.

use std::collections::BTreeMap;

use super::scene::Scene;
use super::target::{Target, htmap_command};
use super::wording::{count, excerpt, number_ranges, shape};
use super::{Finding, Rule, RuleId, Severity, stderr};
use crate::htmap::Output;
use crate::job::Job;
use crate::model::{Components, Outcome};

/// How many wordings of one exception are shown.
const MAX_TEXTS: usize = 4;

pub(super) const COMPONENT_ERRORED: Rule = Rule {
    id: RuleId::ComponentErrored,
    severity: Severity::Error,
    title: "a map's function raised an exception, or left no output",
    about: "HTMap stores the exception as the component's output and exits 0, so the log shows a success.",
    advice: "`htmap errors TAG` prints the tracebacks. Mend the function and map again; a rerun uses the old function.",
};

pub(super) fn errors(scene: Scene<'_>) -> Vec<Finding> {
    let is_errored = |job: &Job| {
        scene.model.place_of(job).and_then(|(_, unit)| unit).is_some_and(|it| it.outcome == Outcome::Failed)
    };
    let by_map = scene.groups(|job| Some(scene.map_of(job).filter(|_| is_errored(job))?.map.source));
    by_map.values().filter_map(|jobs| Some(errors_of(scene, scene.map_of(jobs[0])?, jobs))).flatten().collect()
}

fn errors_of(scene: Scene<'_>, map: Components<'_>, errored: &[&Job]) -> Vec<Finding> {
    let mut groups = BTreeMap::<String, (bool, Vec<String>, Vec<&Job>)>::new();
    for &job in errored {
        let (has_raised, text) = match map.output_of(job) {
            Some(Output::Raised(text)) => (true, excerpt(text, 500)),
            Some(Output::Unreadable(why)) => (false, format!("the output can't be read: {why}")),
            _ => (false, "the output file is missing".into()),
        };
        let (_, texts, jobs) = groups.entry(shape(&text)).or_insert((has_raised, Vec::new(), Vec::new()));
        if texts.len() < MAX_TEXTS && !texts.contains(&text) {
            texts.push(text);
        }
        jobs.push(job);
    }
    let finding = |(has_raised, texts, jobs): (bool, Vec<String>, Vec<&Job>)| {
        let target = Target { scene, jobs: &jobs };
        let first = texts.first().cloned().unwrap_or_default();
        let summary = format!("{} of map {} errored: {first}", count(jobs.len(), "component"), map.map.tag);
        let mut finding = COMPONENT_ERRORED.finding(summary).about(jobs.iter().map(|job| job.id));
        finding = finding.seen([format!("components {}", number_ranges(&target.components(), 12))]);
        finding = finding.seen(texts.iter().skip(1).map(|text| format!("also: {text}")));
        finding = finding.fact("components", target.components()).fact("exception", has_raised.then_some(&first));
        if has_raised {
            let finding = finding.fix("Read the traceback.", htmap_command(map, &["errors"], &[]));
            return finding.fix("If the function is at fault, mend it and map again. If the cause was outside it and has passed, rerun these.", target.rerun());
        }
        finding.stderr_wanted = stderr::first_few(&jobs);
        finding.fix("See that HTMAP_DIR has room, and run these components again.", target.rerun())
    };
    groups.into_values().map(finding).collect()
}
