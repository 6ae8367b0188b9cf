//! Components whose function raised, which their jobs' exit codes don't show.

use std::collections::BTreeMap;

use super::target::{Target, htmap_command};
use super::wording::{count, excerpt, number_ranges, shape};
use super::{Finding, Rule, RuleId, Scene, Severity, stderr};
use crate::htmap::{ComponentState, Components, Output};
use crate::job::{Job, Selection};

/// How many wordings of one exception are shown.
const MAX_TEXTS: usize = 4;

pub(super) const COMPONENT_ERRORED: Rule = Rule {
    id: RuleId::ComponentErrored,
    severity: Severity::Error,
    title: "a map's function raised an exception, or left no output",
    about: "HTMap stores the exception as the component's output and exits 0, so the log shows a success.",
    advice: "`htmap errors TAG` prints the tracebacks. Mend the function and map again; a rerun uses the old function.",
};

pub(crate) fn errors(scene: Scene<'_>, map: &Components<'_>, selection: &Selection) -> Vec<Finding> {
    let mut groups = BTreeMap::<String, (bool, Vec<String>, Vec<&Job>)>::new();
    for component in map
        .submitted
        .values()
        .filter(|component| component.state == ComponentState::Errored && selection.has_job(component.job))
    {
        let (has_raised, text) = match &component.output {
            Some(Output::Raised(text)) => (true, excerpt(text, 500)),
            Some(Output::Unreadable(why)) => (false, format!("the output can't be read: {why}")),
            _ => (false, "the output file is missing".into()),
        };
        let (_, texts, jobs) = groups.entry(shape(&text)).or_insert((has_raised, Vec::new(), Vec::new()));
        if texts.len() < MAX_TEXTS && !texts.contains(&text) {
            texts.push(text);
        }
        jobs.push(component.job);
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
        finding.witnesses = stderr::witnesses(&jobs);
        finding.fix("See that HTMAP_DIR has room, and run these components again.", target.rerun())
    };
    groups.into_values().map(finding).collect()
}
