//! Every rule, for `htlog explain ID` and for the manual.

use std::fmt::Write;

use super::codes::Code;
use super::rule_id::RuleId;
use super::wording::sentence;
use super::{Rule, bad_host, causes, components, dags, doctor, factories, failures, logs, matching, outcomes, queue};

fn sections() -> [(&'static str, Vec<&'static Rule>); 5] {
    let jobs = [
        &failures::JOB_FAILED,
        &super::stderr::MISSING_SOFTWARE,
        &components::COMPONENT_ERRORED,
        &outcomes::REPEATED_HOLD,
        &outcomes::LONG_IDLE,
        &matching::NEVER_MATCHES,
        &factories::FACTORY_PAUSED,
        &bad_host::BAD_HOST,
    ];
    [
        ("Holds, removals and evictions", causes::ALL.iter().map(|cause| &cause.rule).collect()),
        ("Jobs", jobs.into()),
        ("DAGs", dags::RULES.into()),
        ("Logs and the queue", logs::RULES.into_iter().chain(queue::RULES).collect()),
        ("Storage", doctor::rules().collect()),
    ]
}

pub(super) fn rule(id: RuleId) -> Option<&'static Rule> {
    sections().into_iter().flat_map(|(_, rules)| rules).find(|rule| rule.id == id)
}

pub(super) fn find(id: &str) -> Option<&'static Rule> {
    sections()
        .into_iter()
        .flat_map(|(_, rules)| rules)
        .find(|rule| rule.id.name().eq_ignore_ascii_case(&id.replace('_', "-")))
}

/// The text of `docs/findings.md`.
pub(crate) fn markdown() -> String {
    let mut page = String::from(
        "# Findings\n\n<!-- Made by `htlog explain --list > docs/findings.md`. -->\n\n\
         `htlog explain ID` prints any entry. The severity given is the usual one: a removal or an eviction is a\n\
         warning or a note. `doctor` also gives `permission-denied`, `no-space`, `quota-exceeded` and `directory-full`.\n",
    );
    for (heading, rules) in sections() {
        let _ = write!(page, "\n## {heading}\n");
        for Rule { id, severity, title, about, advice } in rules {
            let id = id.name();
            let _ = write!(page, "\n### {id}\n\n*{severity}*. {}. {about}\n\n**Fix:** {advice}\n", sentence(title));
        }
    }
    page.push_str("\n## Hold and vacate codes\n\n`htlog explain 13/2` also decodes the subcode.\n\n| Code | Name | Meaning |\n|---|---|---|\n");
    page.extend(Code::all().map(|code| format!("| {} | {} | {} |\n", code.number, code.name, code.meaning)));
    page
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_manual_has_the_catalogue_as_it_is() {
        assert!(
            include_str!("../../docs/findings.md") == super::markdown(),
            "run `htlog explain --list > docs/findings.md`"
        );
    }
}
