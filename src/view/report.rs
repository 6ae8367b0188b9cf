//! One HTML page to send to a help desk. It has no script, and loads nothing.

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::dag_plot;
use super::findings::LONGEST_COMMAND;
use super::html_text::with_texts_changed;
use super::status::remarks_on_results;
use super::{Page, plot, printable, usage};
use crate::diagnose::Finding;
use crate::diagnose::doctor::Checkup;
use crate::diagnose::wording::{count, duration, excerpt, id_ranges, list, number, sentence};
use crate::model::Outcome;
use crate::results::{GroupUsage, JobRecord, Redaction, Report, without_secrets};

/// These keep the page under 2 MB, whatever the logs hold.
const MOST_FINDINGS: usize = 30;
const MOST_KINDS: usize = 8;
const MOST_EVIDENCE: usize = 10;
const TITLE: &str = "htlog report: ";

/// Whether a file that starts with `head` is an earlier report.
pub(crate) fn is_a_report(head: &str) -> bool {
    head.starts_with(DOCTYPE.0) && head.contains(&format!("<title>{TITLE}"))
}

/// A secret is hidden before the text is cut, since half of one might not be known for what it is.
fn text(text: &str, most: usize) -> String {
    excerpt(&without_secrets(&printable(text)), most)
}

/// Our own prose, in which backticks mark what is to be typed.
fn prose(text: &str) -> Markup {
    html! { @for (at, part) in text.split('`').enumerate() { @if at % 2 == 1 { code { (part) } } @else { (part) } } }
}

/// Secrets are hidden, and names replaced, in the finished page, so that no section can be forgotten.
pub(crate) fn page(report: &Report<'_>, redaction: Option<&mut Redaction>) -> String {
    let page = with_texts_changed(&sections(report, redaction.is_some()), without_secrets);
    let Some(redaction) = redaction else { return page };
    with_texts_changed(&page, |text| {
        redaction.learn(text);
        String::new()
    });
    with_texts_changed(&page, |text| redaction.apply(text))
}

fn sections(report: &Report<'_>, is_redacted: bool) -> String {
    let Report { status, jobs, .. } = report;
    let (findings, logs) = (&status.findings, text(&list(&report.logs, 3), 300));
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                title { (TITLE) (logs) }
                style { (PreEscaped(include_str!("report.css"))) }
            }
            body {
                h1 { "HTCondor: " (count(status.work.units, status.work.noun())) }
                p { @for (outcome, units) in status.work.outcomes.present() { (outcome_key(outcome, units)) " " } }
                @for remark in remarks_on_results(&status.checked) { p { (sentence(&remark)) "." } }
                p.faint {
                    (count(status.events, "event")) " from " (logs) ". Made by htlog " (env!("CARGO_PKG_VERSION"))
                    " at " (report.made.plain()) "."
                    @if is_redacted { " Users, hosts and addresses have stand-ins, in the commands too." }
                }
                nav {
                    a href="#plots" { "Plots" } " "
                    a href="#usage" { "Usage" } " "
                    a href="#jobs" { "Jobs that need a look" } " "
                    @if report.checkup.is_some() { a href="#storage" { "Storage" } }
                }
                h2 { "Findings" }
                @for error in status.errors.iter().take(MOST_EVIDENCE) { p { "Not read: " (text(error, 500)) } }
                @for shown in findings.iter().take(MOST_FINDINGS) { (finding(shown)) }
                @if findings.is_empty() { p { "Nothing is wrong that htlog can see." } }
                @if findings.len() > MOST_FINDINGS {
                    p.faint { "And " (count(findings.len() - MOST_FINDINGS, "more finding")) "." }
                }
                @for drawing in &report.dags { (dag_plot::figure(drawing)) }
                h2 #plots { "Plots" }
                .plots {
                    (plot::states_over_time(report.states_over_time.as_ref()))
                    (plot::run_times(jobs))
                    (plot::memory(jobs))
                    (plot::failures_by_host(&report.hosts))
                }
                h2 #usage { "Usage" }
                @for kind in report.usage.iter().take(MOST_KINDS) { (usage_section(kind)) }
                @if report.usage.len() > MOST_KINDS {
                    p.faint { "And " (count(report.usage.len() - MOST_KINDS, "more kind")) " of job." }
                }
                h2 #jobs { "Jobs that need a look" }
                (troubled(&report.troubled, report.troubled_total))
                @if let Some(checkup) = &report.checkup {
                    h2 #storage { "Storage" }
                    (storage(checkup, findings))
                }
            }
        }
    };
    page.into_string()
}

fn outcome_key(outcome: Outcome, units: u64) -> Markup {
    let class = outcome.state().map_or("unknown", |state| state.name());
    html! { span.key { i class=(class) {} (number(units)) " " (outcome.name()) } }
}

/// `above` are the findings that the page has already.
fn storage(checkup: &Checkup, above: &[Finding]) -> Markup {
    let is_above = |finding: &&Finding| above.iter().any(|it| it.rule == finding.rule);
    let mut page = Page::new(None, false);
    page.checkup(checkup);
    for finding in checkup.findings.iter().filter(is_above) {
        page.headline(finding);
    }
    html! {
        p.faint { (prose("What `htlog doctor` says of the log's folder, with no test file written.")) }
        pre { @for line in &page.lines { (line.text()) "\n" } }
        @for shown in checkup.findings.iter().filter(|it| !is_above(it)) { (finding(shown)) }
    }
}

fn finding(finding: &Finding) -> Markup {
    html! {
        article class=(finding.severity) {
            .tag {
                (finding.severity) " · " (finding.id)
                @if let Some(cause) = finding.caused_by { " · an effect of " (cause) }
            }
            h3 { (prose(&text(&finding.summary, 500))) }
            @if !finding.jobs.is_empty() { p { "Jobs: " (id_ranges(&finding.jobs, 12)) } }
            ul.evidence {
                @for (at, evidence) in finding.evidence.iter().take(MOST_EVIDENCE).enumerate() {
                    li { (text(evidence, if at == 0 { 2000 } else { 300 })) }
                }
            }
            ol {
                @for fix in &finding.fixes {
                    li {
                        (prose(&text(&fix.text, 600)))
                        @match &fix.command {
                            Some(command) if command.len() > LONGEST_COMMAND => {
                                p.faint { (prose("The command is long: `htlog status --all` prints it.")) }
                            }
                            Some(command) => { pre { (printable(command)) } }
                            None => {}
                        }
                    }
                }
            }
        }
    }
}

fn usage_section(GroupUsage { name, usage: figures, .. }: &GroupUsage) -> Markup {
    html! {
        h3.kind { (text(name, 300)) ": " (count(figures.jobs, "job")) }
        .scroll { table {
            tr { @for heading in usage::HEADINGS { th { (heading) } } }
            @for row in usage::rows(figures) { tr { @for cell in row { td { (cell.as_deref().unwrap_or("–")) } } } }
        } }
        @for (label, figures) in usage::times(&figures.seconds) { p { (sentence(label)) ": " (figures) "." } }
        @for caveat in usage::caveats(figures) { p.faint { (caveat) } }
        @for advice in usage::changes(figures) { pre { "# " (advice.reason) "\n" (advice.line) } }
    }
}

fn troubled(shown: &[JobRecord<'_>], all: usize) -> Markup {
    html! {
        @if all == 0 { p { "None." } } @else {
            .scroll { table.jobs {
                tr { th { "job" } th { "state" } th { "runs" } th { "wall" } th { "host" } th { "why" } }
                @for job in shown {
                    tr {
                        td {
                            (job.id)
                            @if let Some(unit) = job.node.or(job.item) { " " span.faint { (text(unit, 40)) } }
                        }
                        td { span.key { i class=(job.state.name()) {} (job.state.name()) } }
                        td { (job.attempts) }
                        td { (duration(job.wall_seconds)) }
                        td.host { (text(job.host.unwrap_or("–"), 300)) }
                        td.why { (text(&job.remark(), 300)) }
                    }
                }
            } }
            @if all > shown.len() {
                p.faint {
                    "And " (count(all - shown.len(), "more job"))
                    (prose(". `htlog jobs --state held,failed,removed` lists them all."))
                }
            }
        }
    }
}
