//! The jobs in pasted text: those of a piece of a log, of ads, and of a table or an analysis.

use std::collections::BTreeMap;

use super::table::Row;
use crate::diagnose::diagnosis::Diagnosis;
use crate::diagnose::matching::NEVER_MATCHES;
use crate::event::value::Ad;
use crate::event::{Depth, frame};
use crate::job::{HoldCode, JobAd, Names, Notice, Origin, State, Step};
use crate::snapshot::{QueuedJob, Snapshot};

const MAX_CONDITIONS_SHOWN: usize = 10;

pub(super) fn add_to(snapshot: &mut Snapshot, log: &str, ads: &[Ad<'_>], rows: &[Row<'_>]) {
    let events = frame(log, true).events;
    let mut names = Names::default();
    let steps = events.iter().filter_map(|event| Step::of(event, None, Depth::Accounting, &mut names));
    snapshot.ledger.apply_all(None, steps);
    // An ad says more than a row of the same job, so it comes later and takes its place.
    let jobs = rows.iter().filter_map(held_job).chain(ads.iter().filter_map(|ad| JobAd::of(ad, Origin::Text)));
    let jobs: BTreeMap<_, JobAd> = jobs.map(|ad| ((ad.schedd.clone(), ad.id), ad)).collect();
    snapshot.queue.jobs = jobs.into_values().map(QueuedJob::with_no_log).collect();
}

fn held_job(row: &Row<'_>) -> Option<JobAd> {
    let notice = Notice {
        text: row.reason.as_str().into(),
        code: row.code.map(HoldCode),
        subcode: row.subcode,
        at: Origin::Text,
    };
    Some(JobAd {
        notice: Some(notice),
        schedd: row.schedd.map(Into::into),
        owner: row.owner.map(Into::into),
        ..JobAd::bare(row.id?, State::Held, Origin::Text)
    })
}

/// From what `condor_q -better-analyze` prints.
pub(super) fn never_matches(analysis: &[&str]) -> Option<Diagnosis> {
    let says = |words: &str| analysis.iter().any(|line| line.contains(words));
    let is_none = |words: &str| {
        analysis.iter().any(|line| line.trim_start().strip_prefix("0 ").is_some_and(|it| it.starts_with(words)))
    };
    let is_only_busy = says("match but are serving other users") && !is_none("match but are serving other users");
    let is_unmatched = says("No machines matched") || (is_none("are able to run your job") && !is_only_busy);
    if !is_unmatched || says("Hold reason:") {
        return None;
    }
    // [3]   0  TARGET.Memory >= RequestMemory
    let unmet = analysis.iter().filter_map(|line| {
        let mut words = line.split_whitespace();
        (words.next()?.starts_with('[') && words.next()? == "0").then(|| words.collect::<Vec<_>>().join(" "))
    });
    let diagnosis = NEVER_MATCHES.diagnosis("no machine can run the job as it stands");
    let diagnosis =
        diagnosis.seen(unmet.take(MAX_CONDITIONS_SHOWN).map(|condition| format!("no slot meets: {condition}")));
    let advice =
        "Lower the request, or drop the requirement, that no slot meets. `condor_qedit` changes it in the queue.";
    Some(diagnosis.manual(advice))
}
