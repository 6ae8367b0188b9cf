//! Every rule, for `htlog explain ID` and for the manual.

use std::fmt::Write;

use super::codes::Code;
use super::registry::rules;
use super::rule::{Rule, Section};
use super::wording::sentence;

const HEADINGS: [(Section, &str); 6] = [
    (Section::Submit, "Submit files"),
    (Section::Holds, "Holds, removals and evictions"),
    (Section::Jobs, "Jobs"),
    (Section::Dags, "DAGs"),
    (Section::Logs, "Logs and the queue"),
    (Section::Storage, "Storage"),
];

pub(super) fn find(id: &str) -> Option<&'static Rule> {
    let id = id.replace('_', "-");
    rules().find(|rule| rule.id.name().eq_ignore_ascii_case(&id))
}

/// The text of `docs/findings.md`.
pub(crate) fn markdown() -> String {
    let mut page = String::from(
        "# Findings\n\n<!-- Made by `htlog explain --list > docs/findings.md`. -->\n\n\
         `htlog explain ID` prints any entry. The severity given is the usual one: a removal or an eviction is a\n\
         warning or a note. `doctor` also gives `permission-denied`, `no-space`, `quota-exceeded` and `directory-full`.\n\
         `check` also gives the ids of the holds that it foresees.\n",
    );
    for (section, heading) in HEADINGS {
        let _ = write!(page, "\n## {heading}\n");
        for Rule { id, severity, title, about, advice, .. } in rules().filter(|rule| rule.id.section() == section) {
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
