//! Success needs proof: what the inputs leave in doubt, whatever the jobs that we know of did.

use rustc_hash::{FxHashMap, FxHashSet};
use rustix::io::Errno;

use super::jobs::Jobs;
use super::progress::Progress;
use crate::job::{Job, JobPattern, Selection};
use crate::source::Problem;

/// The most that the inputs can prove.
pub(super) fn of_inputs(jobs: Jobs<'_>, selection: &Selection) -> Progress {
    let snapshot = jobs.snapshot;
    let is_seen = |wanted: &JobPattern| jobs.all().any(|job| wanted.last().matches(job.id));
    if snapshot.queue.is_question_open || !selection.jobs.iter().all(is_seen) {
        return Progress::Pending;
    }
    // A job that has ended is all that there is to know of that job.
    if !selection.jobs.is_empty() && selection.jobs.iter().all(|wanted| matches!(wanted, JobPattern::Job(_))) {
        return Progress::Succeeded;
    }
    let chosen: Option<FxHashSet<u32>> = (!selection.jobs.is_empty())
        .then(|| jobs.by_source().filter(|(_, job)| selection.has_id(job.id)).map(|(source, _)| source).collect());
    let matters = |source: u32| chosen.as_ref().is_none_or(|chosen| chosen.contains(&source));
    let answered = answered_for(jobs);
    let mut progress = if snapshot.stopped_early { Progress::Unproven } else { Progress::Succeeded };
    for error in snapshot.errors() {
        progress = progress.and(of_problem(&error.problem));
    }
    // By source: its last part, and whether any part has an event.
    let mut sources = FxHashMap::<u32, (usize, bool)>::default();
    for (index, log) in snapshot.logs.iter().enumerate() {
        let (last_part, has_events) = sources.entry(log.source).or_default();
        *last_part = index;
        *has_events |= log.events > 0;
    }
    for (index, log) in snapshot.logs.iter().enumerate() {
        if !matters(log.source) || answered.contains(&log.source) {
            continue;
        }
        let (last_part, has_events) = sources[&log.source];
        let is_cut = log.ending.as_ref().is_some_and(|ending| ending.cut_at.is_some());
        if index == last_part && (is_cut || log.is_missing() || (log.is_empty() && !has_events)) {
            progress = progress.and(Progress::Pending);
        } else if is_cut || log.may_lack_jobs {
            progress = progress.and(Progress::Unproven);
        }
    }
    // An id that is chosen has its submit event after the part that is lost, if the log has that event at all.
    let is_incomplete = if selection.jobs.is_empty() {
        !sources_with_no_start(jobs).is_empty()
    } else {
        jobs.all().any(|job| selection.has_id(job.id) && lacks_its_submit_event(job))
    };
    if is_incomplete { progress.and(Progress::Unproven) } else { progress }
}

fn of_problem(problem: &Problem) -> Progress {
    match problem {
        // Whether a missing log matters depends on its jobs.
        Problem::Missing => Progress::Succeeded,
        Problem::NoLogs | Problem::Unresponsive => Progress::Pending,
        _ if matches!(problem.errno(), Some(Errno::IO | Errno::STALE | Errno::TIMEDOUT)) => Progress::Pending,
        _ => Progress::Unproven,
    }
}

/// The logs whose jobs the schedd has listed, so that what they lack is known.
fn answered_for(jobs: Jobs<'_>) -> FxHashSet<u32> {
    let snapshot = jobs.snapshot;
    let mut sources = FxHashSet::default();
    for &index in jobs.amendments.ads.values().filter(|_| snapshot.queue.failures.is_empty()) {
        let queued = &snapshot.queue.jobs[index];
        // A missing log may be about to get new jobs, and the history would then speak of an earlier run.
        let is_of_this_run = queued.ad.state.is_live() || queued.ad.since.is_some_and(|it| it >= snapshot.started);
        for &source in &queued.sources {
            let is_known = !snapshot.logs[source as usize].is_missing() || snapshot.map_index(Some(source)).is_some();
            if is_known || is_of_this_run || queued.ad.is_spooled {
                sources.insert(source);
            }
        }
    }
    sources
}

fn lacks_its_submit_event(job: &Job) -> bool {
    !job.saw_submit && job.is_logged()
}

/// The logs that lack their start, or a submit event. A job that was idle since then is in no event that we have.
pub(super) fn sources_with_no_start(jobs: Jobs<'_>) -> Vec<u32> {
    let rotated = jobs.snapshot.logs.iter().filter(|log| log.lacks_its_start).map(|log| log.source);
    let mut sources: Vec<u32> =
        jobs.notable().filter(|job| lacks_its_submit_event(job)).filter_map(|job| job.source).collect();
    sources.extend(rotated);
    // A map's own files say how many components it has.
    sources.retain(|&source| jobs.snapshot.map_index(Some(source)).is_none());
    sources.sort_unstable();
    sources.dedup();
    sources
}
