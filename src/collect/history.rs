//! Jobs that no log has: those of a file of ads, and those that only the schedd remembers.

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};

use rustc_hash::FxHashSet;

use super::options::{AskQueue, Options};
use crate::event::{classad, json};
use crate::job::{JobAd, JobPattern, Origin};
use crate::model::Model;
use crate::os;
use crate::schedd::{HISTORY_SCAN_LIMIT, MAX_LISTED, Query};
use crate::snapshot::QueuedJob;
use crate::source::{Error, Problem};

const MAX_FILE_MIB: u64 = 512;

/// Whether text starts like a history file, or like the output of `condor_history` or `condor_q` with `-long` or `-json`.
fn starts_with_ads(head: &[u8]) -> bool {
    let head = String::from_utf8_lossy(head);
    let first = head.trim_start_matches('\u{feff}').lines().map(str::trim).find(|line| !line.is_empty());
    let opens_an_ad = first.is_some_and(|line| line.starts_with(['[', '*']) || classad::assignment(line).is_some());
    let is_of_events = head.contains("EventTypeNumber") || head.contains("\n...");
    let has_line = |name: &&str| head.lines().any(|line| line.trim_start_matches([' ', '\t', '"']).starts_with(name));
    opens_an_ad && !is_of_events && ["ClusterId", "GlobalJobId", "JobStatus", "QDate"].iter().any(has_line)
}

/// `None` if the file holds no ads. Standard input keeps the bytes that were looked at.
pub(super) fn ads_in(path: &Path) -> Option<Result<Vec<JobAd>, Error>> {
    let read = |reader: &mut dyn BufRead| {
        starts_with_ads(reader.fill_buf().ok()?).then(|| os::read_text(reader, MAX_FILE_MIB))
    };
    let text = match path == Path::new("-") {
        true => read(&mut io::stdin().lock())?,
        false => os::in_time(path, move |path| {
            read(&mut BufReader::new(File::open(Some(path).filter(|it| it.is_file())?).ok()?))
        })??,
    };
    let text = match text {
        Ok(text) => text,
        Err(error) => return Some(Err(Error::new(path, error))),
    };
    let no_jobs = || Error::new(path, Problem::Other("it has no whole ad with ClusterId, ProcId and JobStatus".into()));
    Some(Some(parse(&text)).filter(|ads| !ads.is_empty()).ok_or_else(no_jobs))
}

fn parse(text: &str) -> Vec<JobAd> {
    if text.trim_start().starts_with('[') {
        return json::ads(text).iter().flatten().filter_map(|ad| JobAd::of(ad, Origin::History)).collect();
    }
    let lines: Vec<&str> = text.lines().collect();
    let ads = lines.split(|line| line.trim().is_empty() || line.starts_with("***"));
    ads.filter_map(|lines| JobAd::of(&classad::long_form(&lines.join("\n")).collect(), Origin::History)).collect()
}

/// The ads of the jobs that were asked for by id, if no log has any of them.
pub(super) fn sought_jobs(model: &Model, options: &Options) -> Option<Vec<JobAd>> {
    let selection = &options.selection;
    let is_found = model.all_jobs().any(|job| selection.has_id(job.id));
    if selection.jobs.is_empty() || is_found || options.ask == AskQueue::Never || !os::is_on_path("condor_q") {
        return None;
    }
    let mut query = Query::default();
    for pattern in &selection.jobs {
        match *pattern {
            JobPattern::Job(id) => query.clusters.extend([id.cluster]),
            JobPattern::Cluster(cluster) | JobPattern::Procs { cluster, .. } => query.clusters.extend([cluster]),
            JobPattern::Clusters { first, last } => query.clusters.extend((first..last).take(MAX_LISTED).chain([last])),
        }
    }
    let mut ads = query.queue().ok()?;
    ads.extend(query.history(HISTORY_SCAN_LIMIT).unwrap_or_default());
    ads.retain(|ad| selection.has_id(ad.id));
    Some(ads).filter(|ads| !ads.is_empty())
}

/// Adds each job that the model lacks. Of two ads of one job, the later state counts.
pub(super) fn with_ads(model: Model, mut ads: Vec<JobAd>, files: Vec<PathBuf>) -> Model {
    if ads.is_empty() {
        return model;
    }
    ads.sort_by_key(|ad| (ad.submitted, ad.id, !ad.has_ended(), std::cmp::Reverse(ad.since)));
    ads.dedup_by(|a, b| (a.id, a.submitted, &a.schedd) == (b.id, b.submitted, &b.schedd));
    let known: FxHashSet<_> = model.all_jobs().map(|job| job.id).collect();
    model.updated(|snapshot| {
        let now = snapshot.now;
        let (logged, others): (Vec<JobAd>, Vec<JobAd>) = ads.into_iter().partition(|ad| known.contains(&ad.id));
        if !logged.is_empty() && !files.is_empty() {
            snapshot.remarks.push("some jobs are in a log and in a file of ads; the log is used for those".into());
        }
        snapshot
            .queue
            .jobs
            .extend(others.into_iter().map(|ad| QueuedJob { asked_at: now, ..QueuedJob::with_no_log(ad) }));
        snapshot.ad_files = files;
    })
}
