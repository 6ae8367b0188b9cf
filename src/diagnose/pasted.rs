//! Text as users paste it: a reason, a code, an id, a traceback, or what `condor_q` prints.

use crate::diagnose::RuleId;
use std::collections::BTreeMap;
use std::path::Path;

use super::doctor::AFS_NEEDS_TOKEN;
use super::holds::{self, Standing, Verdict, stopped_jobs};
use super::logs::LOG_MISSING;
use super::reason::Reason;
use super::scene::{Focus, Scene};
use super::target::{Neighbours, Target};
use super::wording::quoted;
use super::{Finding, Severity, catalogue, causes, failures, outcomes, stderr, worst_first};
use crate::event::Depth;
use crate::event::value::Ad;
use crate::event::{JobId, classad, frame, json};
use crate::job::{Job, JobAd, Notice, Origin, Selection, State, Step};
use crate::model::Model;
use crate::snapshot::{QueuedJob, Snapshot};

/// The findings behind `text`, the root cause first. `snapshot` has no jobs, only the clock and the host.
pub(crate) fn explain(text: &str, codes: (Option<i32>, Option<i32>), mut snapshot: Snapshot) -> Vec<Finding> {
    // Mail and web pages keep a table's columns with no-break spaces.
    let plain = text.replace("\r\n", "\n").replace('\r', "\n").replace('\u{a0}', " ");
    let text = plain.trim_start_matches('\u{feff}').trim();
    if let Some(rule) = catalogue::find(text) {
        return vec![rule.advised(rule.title).seen([rule.about.into()])];
    }
    let ads = ads(text);
    add_jobs(&mut snapshot, text, &ads);
    let model = Model::of(snapshot, Selection::default());
    let scene = Scene { model: &model, jobs: &[], focus: Focus::AllLogs };
    if let Some((code, subcode)) = code_pair(text) {
        return with_afs(vec![of_reason("", (Some(code), subcode.or(codes.1)), scene)], None);
    }
    let jobs: Vec<&Job> = model.current_jobs().collect();
    let with_jobs = Scene { jobs: &jobs, ..scene };
    let mut findings = stopped_jobs(with_jobs, &[Standing::Held, Standing::Removed, Standing::Evicted]);
    findings.extend(failures::failures(with_jobs).into_iter().chain(never_matches(text)));
    worst_first(&mut findings);
    let lacks_credential = |ad: &&Ad<'_>| !ad.is_true("SendCredential");
    let log =
        ads.iter().filter(lacks_credential).find_map(|ad| ad.text("UserLog").filter(|log| log.starts_with("/afs/")));
    if findings.is_empty() {
        let stated = ads.iter().find_map(|ad| {
            let small = |name| ad.integer(name).and_then(|number| number.try_into().ok());
            Some((
                ad.text("HoldReason").or(ad.text("RemoveReason"))?,
                (small("HoldReasonCode"), small("HoldReasonSubCode")),
            ))
        });
        match stated {
            Some((reason, codes)) => findings.push(of_reason(reason, codes, scene)),
            None if log.is_some() => {}
            // The policies in an ad, or the requirements in an analysis, are not reasons.
            None if !jobs.is_empty()
                || ads.iter().any(|ad| ad.0.len() > 2)
                || text.contains("Run analysis summary") =>
            {
                findings.push(causes::UNKNOWN.rule.advised("no job in this text is held, removed or failed"));
            }
            None => findings.push(of_free_text(text, codes, scene)),
        }
    }
    with_afs(findings, log)
}

/// `13`, `13/2`, or `Code 13 Subcode 2` as a log has it.
fn code_pair(text: &str) -> Option<(i32, Option<i32>)> {
    let words = text
        .split([' ', '\t', '/', ':', ','])
        .filter(|word| !["", "code", "subcode"].iter().any(|label| word.eq_ignore_ascii_case(label)));
    match words.take(3).map(|word| word.parse().ok()).collect::<Option<Vec<i32>>>()?[..] {
        [code] => Some((code, None)),
        [code, subcode] => Some((code, Some(subcode))),
        _ => None,
    }
}

fn ads(text: &str) -> Vec<Ad<'_>> {
    // A prompt and its command may come before the JSON.
    let starts = text.split_inclusive('\n').take(20).filter(|line| line.trim_start().starts_with(['[', '{']));
    if let Some(ads) = starts.map(|line| &text[line.as_ptr().addr() - text.as_ptr().addr()..]).find_map(json::ads) {
        return ads;
    }
    let mut ads = vec![Ad::default()];
    for line in text.lines() {
        if line.trim().is_empty() && ads.last().is_some_and(|ad| ad.0.len() > 1) {
            ads.push(Ad::default());
        } else if let Some(ad) = ads.last_mut() {
            ad.0.extend(classad::long_form(line).map(|(name, value)| (name.into(), value)));
        }
    }
    ads
}

/// The jobs of ads, of a table of holds, of an analysis, or of a piece of a log.
fn add_jobs(snapshot: &mut Snapshot, text: &str, ads: &[Ad<'_>]) {
    let ads = ads.iter().filter_map(|ad| JobAd::of(ad, Origin::Text));
    let mut jobs: BTreeMap<_, JobAd> = ads.map(|ad| ((ad.schedd.clone(), ad.id), ad)).collect();
    let events = frame(text, true).events;
    snapshot.ledger.apply_all(None, events.iter().filter_map(|it| Step::of(it, None, Depth::Accounting)).collect());
    let (mut schedd, mut analysed) = (None, None);
    let is_table = text.contains("HOLD_REASON");
    for line in text.lines().map(str::trim) {
        let first = line.split_whitespace().next().unwrap_or_default();
        let id = JobId::parse(first.trim_end_matches(':'));
        if let Some(rest) = line.strip_prefix("-- Schedd: ").or(line.strip_prefix("-- Submitter: ")) {
            schedd = rest.split(' ').next();
        }
        analysed = id.filter(|_| first.ends_with(':')).or(analysed);
        let held = match line.strip_prefix("Hold reason:") {
            Some(reason) => analysed.map(|id| (id, reason)),
            None => id.filter(|_| !first.ends_with(':')).and_then(|id| Some((id, row_reason(line, is_table)?))),
        };
        if let Some((id, reason)) = held {
            let notice = Some(Notice::without_code(reason.trim(), Origin::Text));
            let ad = JobAd { notice, schedd: schedd.map(Into::into), ..JobAd::bare(id, State::Held, Origin::Text) };
            jobs.insert((ad.schedd.clone(), id), ad);
        }
    }
    snapshot.queue.jobs = jobs.into_values().map(QueuedJob::with_no_log).collect();
}

/// What follows `12.0 alice 3/4 10:00` in a row of `condor_q -hold`. In the plain table a run time follows.
fn row_reason(line: &str, is_table: bool) -> Option<&str> {
    let mut words = line.split_whitespace().skip(2);
    let (date, time, next) = (words.next()?, words.next()?, words.next()?);
    let is_hold = date.contains('/')
        && time.contains(':')
        && (is_table || !next.starts_with(|c: char| c.is_ascii_digit() || c == '_'));
    is_hold.then(|| &line[next.as_ptr().addr() - line.as_ptr().addr()..])
}

fn never_matches(analysis: &str) -> Option<Finding> {
    let is_unmatched = analysis.contains("No machines matched") || analysis.contains(" 0 are able to run your job");
    let unmet = analysis
        .lines()
        .map(str::trim)
        .filter(|line| line.starts_with('[') && line.split_whitespace().nth(1) == Some("0"));
    (is_unmatched && !analysis.contains("Hold reason:")).then(|| {
        let finding = outcomes::LONG_IDLE.finding("no machine can run the job as it stands");
        let finding =
            finding.seen(unmet.take(10).map(|line| {
                format!("no slot meets: {}", line.split_whitespace().skip(2).collect::<Vec<_>>().join(" "))
            }));
        finding.fix(
            "Lower the request, or drop the requirement, that no slot meets. `condor_qedit` changes it in the queue.",
            None,
        )
    })
}

fn of_reason(text: &str, (code, subcode): (Option<i32>, Option<i32>), scene: Scene<'_>) -> Finding {
    let verdict = Verdict::of(Reason::new(text, code, subcode));
    let is_removal = code.is_none() && verdict.reason.says("remove|condor rm");
    let standing = if is_removal { Standing::Removed } else { Standing::Held };
    let mut finding = holds::explain(
        &verdict,
        &[&verdict.reason],
        Target { scene, jobs: &[] },
        standing,
        &Neighbours::new(scene.model),
    );
    finding.evidence.splice(..0, (!text.is_empty()).then(|| quoted(text)));
    finding
}

fn of_free_text(text: &str, codes: (Option<i32>, Option<i32>), scene: Scene<'_>) -> Finding {
    let lines: Vec<&str> = text.lines().map(str::trim).collect();
    if let Some(line) = lines.iter().find(|line| line.contains("JobEventLog not initialized")) {
        let finding = LOG_MISSING
            .finding("the event log can't be opened, most likely since the schedd could not write it")
            .seen([quoted(line)]);
        return finding.fix(
            "This says why, and where HTMAP_DIR should go. For a log that is not HTMap's, add its folder.",
            Some("htlog doctor".into()),
        );
    }
    // A traceback's frames quote code, whose words would mislead the rules for reasons.
    let is_traceback = lines.iter().any(|line| line.starts_with("Traceback (") || line.starts_with("File \""));
    let is_a_programs = is_traceback
        || (codes.0.is_none() && (text.contains("[Errno ") || lines.iter().any(|line| line.starts_with("ln: "))));
    if is_a_programs && let Some((finding, line)) = stderr::storage_failure(&lines) {
        return finding.seen([quoted(line)]);
    }
    if is_traceback {
        let last = lines.iter().rev().find(|line| {
            line.split(':').next().is_some_and(|name| {
                !name.contains(' ') && ["Error", "Exception", "Held"].iter().any(|end| name.ends_with(end))
            })
        });
        return match last.filter(|line| line.contains("MemoryError") || line.contains("Held") || line.contains("held"))
        {
            Some(line) => of_reason(line, codes, scene),
            None => causes::UNKNOWN
                .rule
                .finding("this is the program's own error, and no failure of HTCondor or of storage that htlog knows")
                .seen([quoted(text)])
                .fix("Read the traceback from its last line up.", None),
        };
    }
    let stated = lines.iter().find(|line| line.starts_with("Code ")).and_then(|line| code_pair(line));
    let codes = stated.filter(|_| codes.0.is_none()).map_or(codes, |(code, subcode)| (Some(code), subcode));
    let prose = text.lines().filter(|line| !frames_a_listing(line)).collect::<Vec<_>>().join("\n");
    let reason = prose.split_once("Hold reason:").map_or(&*prose, |(_, rest)| rest.lines().next().unwrap_or(rest));
    let verdict = Verdict::of(Reason::new(reason, codes.0, codes.1));
    let is_listing = lines.iter().any(|line| frames_a_listing(line));
    if verdict.is_only_a_topic()
        || (is_listing && codes.0.is_none() && verdict.cause.rule.id == causes::UNKNOWN.rule.id)
    {
        let finding =
            causes::UNKNOWN.rule.finding("this text gives no reason for a hold or a removal").rated(Severity::Note);
        return finding.seen((!prose.trim().is_empty()).then(|| quoted(prose.trim()))).fix(
            "Run this in the folder that has the jobs' logs. It also covers jobs that are idle or have failed.",
            Some("htlog status --queue".into()),
        );
    }
    of_reason(reason, codes, scene)
}

/// Whether it is the banner, headings or totals of `condor_q`, which name every state.
fn frames_a_listing(line: &str) -> bool {
    let line = line.trim();
    let is_headings = ["ID ", "OWNER "].iter().any(|first| line.starts_with(first)) && line.contains("OWNER");
    let is_totals = line.contains(" jobs; ") && line.ends_with(" suspended");
    line.starts_with("-- Schedd: ") || line.starts_with("-- Submitter: ") || is_headings || is_totals
}

/// Adds the likely reason why a log or a folder on AFS could not be opened.
fn with_afs(mut findings: Vec<Finding>, log_without_credential: Option<&str>) -> Vec<Finding> {
    let is_about_access = |finding: &&Finding| {
        [RuleId::UserLogInit, RuleId::IwdInaccessible, RuleId::PermissionDenied].contains(&finding.rule)
    };
    let refused = findings
        .iter()
        .filter(is_about_access)
        .find_map(|finding| finding.facts.get("path")?.as_str().filter(|path| path.starts_with("/afs/")));
    let seen = match (log_without_credential, refused) {
        (Some(log), _) => format!("the job's log is {log}, and its ad has no SendCredential = true"),
        (None, Some(path)) => format!("{} is on AFS", Path::new(path).display()),
        (None, None) => return findings,
    };
    let rule = &AFS_NEEDS_TOKEN.rule;
    findings.push(
        rule.advised("the schedd likely has no AFS token of yours, so it can't write there")
            .rated(Severity::Warning)
            .seen([seen]),
    );
    findings
}
