//! Tells what kind of text it is, and has the right rules read it.

use super::reasons::{self, Codes};
use super::table::{self, Row};
use super::{ads, jobs, log, mail, program, queue, quoting, snakemake, submit};
use crate::diagnose::classify::opens_a_sentence;
use crate::diagnose::context::Context;
use crate::diagnose::diagnosis::{Diagnosis, worst_first};
use crate::diagnose::doctor::AFS_NEEDS_TOKEN;
use crate::diagnose::finding::{Finding, Severity};
use crate::diagnose::holds::finding::stopped_jobs;
use crate::diagnose::holds::stop::StopKind;
use crate::diagnose::registry::RuleId;
use crate::diagnose::shell::Command;
use crate::diagnose::step::Step;
use crate::diagnose::wording::count;
use crate::diagnose::words::in_words;
use crate::diagnose::{catalogue, dags, failures, managed};
use crate::event::value::Ad;
use crate::job::{Job, Selection};
use crate::model::Model;
use crate::snapshot::Snapshot;

/// The findings behind `text`, the root cause first. `snapshot` has no jobs, only the clock, the host and the site.
pub(crate) fn explain(text: &str, codes: Codes, mut snapshot: Snapshot) -> Vec<Finding> {
    let text = mail::undo(text);
    let lines: Vec<&str> = text.lines().collect();
    let long_form = ads::whole_lines(&lines);
    let ads = ads::of_json(&text).unwrap_or_else(|| ads::of_long_form(&long_form));
    let rows = table::rows(&lines);
    jobs::add_to(&mut snapshot, &log::events(&lines), &ads, &rows);
    snakemake::add_jobs(&mut snapshot, &text);
    let model = Model::of(snapshot, Selection::default());
    in_words(diagnose(&Pasted { text: &text, lines: &lines, ads: &ads, rows: &rows }, codes, &model), &model)
}

/// A text, and what was parsed from it.
struct Pasted<'a> {
    text: &'a str,
    lines: &'a [&'a str],
    ads: &'a [Ad<'a>],
    rows: &'a [Row<'a>],
}

fn diagnose(&Pasted { text, lines, ads, rows }: &Pasted<'_>, codes: Codes, model: &Model) -> Vec<Diagnosis> {
    if let Some(rule) = catalogue::find(text.trim()) {
        return vec![rule.advised(rule.title).seen([rule.about.into()])];
    }
    let jobs: Vec<&Job> = model.current_jobs().collect();
    let context = Context::of(model, &jobs);

    if let Some(dag) = dags::explain(text).filter(|_| jobs.is_empty() && codes.code.is_none()) {
        return of_dagman(dag.diagnoses, &dag.hold_reasons, context);
    }
    let mut diagnoses = stopped_jobs(context, &[StopKind::Held, StopKind::Removed, StopKind::Evicted]);
    diagnoses.extend(failures::failures(context));
    diagnoses.extend(jobs::never_matches(lines));
    note_counted_rows(&mut diagnoses, rows);
    managed::guard_steps(&mut diagnoses, model);
    worst_first(&mut diagnoses);
    if diagnoses.is_empty() {
        diagnoses.extend(snakemake::explain(text));
    }
    if diagnoses.is_empty() {
        diagnoses = reasons::of_ads(ads, context);
    }
    let afs = afs_token(&diagnoses, ads);
    if diagnoses.is_empty() && afs.is_none() {
        // The policies in an ad, or the requirements in an analysis, are not reasons.
        let is_about_jobs = !jobs.is_empty() || !ads.is_empty() || text.contains("Run analysis summary");
        if is_about_jobs && !text.contains("Hold reason:") {
            return vec![reasons::none_given("no job in this text is held, removed or failed", None)];
        }
        diagnoses = of_words(&quoting::unquoted(text), codes, context);
        diagnoses.extend(afs_token(&diagnoses, &[]));
    }
    diagnoses.extend(afs);
    diagnoses
}

/// DAGMan's output also quotes the reasons of the nodes that are on hold.
fn of_dagman(mut diagnoses: Vec<Diagnosis>, hold_reasons: &[String], context: Context<'_>) -> Vec<Diagnosis> {
    diagnoses.extend(reasons::of_texts(hold_reasons, context));
    if diagnoses.is_empty() {
        diagnoses.push(reasons::none_given("no node in this text has failed or is held", None));
    }
    diagnoses
}

fn of_words(text: &str, codes: Codes, context: Context<'_>) -> Vec<Diagnosis> {
    let lines = &text.lines().collect::<Vec<_>>();
    if let Some(stated) = Codes::alone_in(text) {
        return reasons::of_codes(Codes { subcode: stated.subcode.or(codes.subcode), ..stated }, context);
    }
    let site_rules = &context.snapshot().site.rules;
    let is_a_reason = codes.code.is_some()
        || lines.iter().any(|line| opens_a_sentence(line.trim()) && !line.contains("No such directory"))
        || site_rules.iter().any(|rule| rule.fits(text, None, None));
    let of_a_tool =
        || queue::explain(lines).or_else(|| submit::explain(lines)).or_else(|| program::explain(text, lines));
    if !is_a_reason && let Some(diagnosis) = of_a_tool() {
        return vec![diagnosis];
    }
    let diagnoses = reasons::of_lines(lines, codes, context);
    if diagnoses.is_empty() {
        let prose = lines.iter().filter(|line| !table::is_around_a_table(line)).copied().collect::<Vec<_>>().join("\n");
        return vec![reasons::none_given("this text gives no reason for a hold or a removal", Some(prose.trim()))];
    }
    diagnoses
}

/// A row of `condor_q -hold-codes` names only the oldest of its jobs, so the commands reach only that one.
fn note_counted_rows(diagnoses: &mut [Diagnosis], rows: &[Row<'_>]) {
    for diagnosis in diagnoses {
        let is_its = |row: &&Row<'_>| row.id.is_some_and(|id| diagnosis.subject.job_ids.binary_search(&id).is_ok());
        let counted: Vec<&Row<'_>> = rows.iter().filter(|row| row.count > Some(1)).filter(is_its).collect();
        let Some(owner) = counted.first().and_then(|row| row.owner) else { continue };
        let others: u64 =
            counted.iter().filter_map(|row| row.count).fold(0, |sum, count| sum.saturating_add(count - 1));
        diagnosis
            .evidence
            .push(format!("the table counts {} with the same codes, and names none", count(others, "more job")));
        let command = Command::new(["htlog", "holds", &format!("--user={owner}")]);
        diagnosis.steps.push(Step::look("This gives the commands for all of them.", command));
    }
}

/// The likely reason why a log or a folder on AFS could not be opened.
fn afs_token(diagnoses: &[Diagnosis], ads: &[Ad<'_>]) -> Option<Diagnosis> {
    let without_credential = ads.iter().filter(|ad| !ad.is_true("SendCredential"));
    let log = without_credential.filter_map(|ad| ad.text("UserLog")).find(|log| log.starts_with("/afs/"));
    let is_about_access = |diagnosis: &&Diagnosis| {
        matches!(diagnosis.rule, RuleId::UserLogInit | RuleId::IwdInaccessible | RuleId::PermissionDenied)
    };
    let mut refused =
        diagnoses.iter().filter(is_about_access).filter_map(|diagnosis| diagnosis.subject.path.as_ref()?.to_str());
    let seen = match log {
        Some(log) => format!("the job's log is {log}, and its ad has no SendCredential = true"),
        None => format!("{} is on AFS", refused.find(|path| path.starts_with("/afs/"))?),
    };
    let diagnosis = AFS_NEEDS_TOKEN.advised("the schedd likely has no AFS token of yours, so it can't write there");
    Some(diagnosis.rated(Severity::Warning).uncertain().seen([seen]))
}
