//! Decides whether a submit file made a job. People edit a file and its list, and submit again.

use std::path::Path;
use std::sync::Arc;

use super::paths::Move;
use super::submit_files::SubmitFiles;
use crate::event::{JobId, Timestamp};
use crate::os::tidy;
use crate::snapshot::{Doubt, Edits, SubmitSource, Submitted};
use crate::storage::real_path;
use crate::submit::{Attributes, Comparison, Proc, RerunOf, Role, Text, Verdict, is_known};

/// A file that was written this shortly before a job was submitted may have been written again for the next job.
const CLOCK_SECONDS: i64 = 1;

/// What the logs say of how a job was submitted.
#[derive(Clone, Copy, Debug)]
pub(super) struct Origin {
    pub id: JobId,
    /// In Unix seconds, if a submit event or an ad tells.
    pub submitted: Option<i64>,
    /// The same on the log's own clock, which gives the date that the submitter had.
    pub logged: i64,
    /// One more than the highest proc of its cluster in the logs. `None` if more may come.
    pub cluster_size: Option<u64>,
    /// Whether no later cluster, other than a rerun, has its log.
    pub is_latest: bool,
}

pub(super) struct Sought<'a> {
    pub origin: Origin,
    /// Absolute and tidy.
    pub log: &'a Path,
    /// The log was written long after its last event, so the times of the files beside it tell little.
    pub is_copy: bool,
    /// Whether it has sent back a stdout and a stderr.
    pub has_written: bool,
    pub ad: Option<&'a Attributes>,
    /// Set to look for the rerun file that made the job.
    pub rerun_of: Option<RerunOf>,
}

/// How well a file fits. The best is first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Rank {
    AdAgrees,
    Fits,
    OtherCount,
    OpenLogName,
    AdDiffers,
}

pub(super) struct Match {
    pub submitted: Submitted,
    pub moved: Option<Move>,
    pub rank: Rank,
}

/// `None` if the cluster that starts at this batch of the file does not name the job's log.
pub(super) fn fit(source: &Arc<SubmitSource>, start: usize, job: &Sought<'_>, files: &SubmitFiles) -> Option<Match> {
    let JobId { cluster, proc, .. } = job.origin.id;
    let process = match job.rerun_of {
        Some(of) => source.process_of_rerun(of)?,
        None => proc.unsigned_abs().into(),
    };
    let file = &source.file;
    let proc = file.job_from(start, cluster, process).or_else(|| file.job_of_changed_queue(cluster, process))?;
    if job.rerun_of.is_none() && proc.rerun_of().is_some() {
        return None;
    }
    let mut submitted = Submitted::new(source.clone(), proc.key);
    if source.uses_the_date {
        submitted.macros = date_macros(job.origin.logged);
    }
    let moved = match how_it_names(&submitted, job) {
        Some(moved) => moved,
        None => {
            submitted = with_macros_from_log(submitted, job)?;
            None
        }
    };
    let check = FitCheck { job, source, files };
    let submitted = if job.rerun_of.is_some() { check.rerun(submitted) } else { check.first_try(submitted) };
    let rank = match &submitted.doubt {
        None if job.ad.is_some() && !submitted.is_unverified => Rank::AdAgrees,
        None | Some(Doubt::Changed | Doubt::NewMatches | Doubt::OtherItems | Doubt::ManyFiles) => Rank::Fits,
        Some(Doubt::Count) => Rank::OtherCount,
        Some(Doubt::OpenLogName) => Rank::OpenLogName,
        Some(Doubt::Differs { .. }) => Rank::AdDiffers,
    };
    Some(Match { submitted, moved, rank })
}

fn date_macros(logged: i64) -> Vec<(String, String)> {
    let time = Timestamp::local(logged).plain();
    let parts = time.split(['-', ' ']).map(String::from);
    ["Year", "Month", "Day"].map(String::from).into_iter().zip(parts).collect()
}

/// `Some` if the job's `log` is this log, with the move that it took to get there.
fn how_it_names(submitted: &Submitted, job: &Sought<'_>) -> Option<Option<Move>> {
    let source = &submitted.source;
    let written = submitted.proc().log()?.into_path();
    let named = tidy(&source.folder.join(&written));
    let is_through_a_link = || named.file_name() == job.log.file_name() && real_path(&named) == real_path(job.log);
    if named == job.log || (job.ad.is_some() && is_known(&named) && is_through_a_link()) {
        return Some(None);
    }
    let moved = Move::between(&named, job.log).filter(|_| written.is_absolute())?;
    // A submit file that did not move with the log only names another log of the same name.
    let within = source.path.strip_prefix(&moved.to).ok()?;
    // If the old folder is still there, this is a copy of it, or another way to it, only if it has this file too.
    (!is_known(&named) || !named.exists() || moved.from.join(within).exists()).then_some(Some(moved))
}

/// For a log whose name has an undefined macro, or an item that the list no longer has in that place.
fn with_macros_from_log(mut submitted: Submitted, job: &Sought<'_>) -> Option<Submitted> {
    let read = |submitted: &Submitted| submitted.proc().macros_from_log(&submitted.source.folder, job.log);
    let found = read(&submitted).or_else(|| {
        submitted.key = submitted.key.without_item();
        read(&submitted)
    })?;
    // HTCondor takes an undefined macro for empty, so that needs no guess.
    let is_a_guess = found.iter().any(|(_, value)| !value.is_empty());
    submitted.macros.extend(found);
    if is_a_guess || how_it_names(&submitted, job).is_none() {
        submitted.doubt = Some(Doubt::OpenLogName);
    }
    Some(submitted)
}

struct FitCheck<'a> {
    job: &'a Sought<'a>,
    source: &'a SubmitSource,
    files: &'a SubmitFiles,
}

impl FitCheck<'_> {
    /// Whether a file with this time was surely written after the job was submitted.
    fn is_after(&self, time: Option<i64>) -> bool {
        time.is_some_and(|time| self.job.origin.submitted.is_none_or(|submitted| time > submitted))
    }

    fn may_be_after(&self, time: Option<i64>) -> bool {
        self.is_after(time.map(|time| time + CLOCK_SECONDS + 1))
    }

    fn last_change(&self) -> Option<i64> {
        let modified = self.source.modified;
        modified.commands.max(modified.lists).max(modified.matches)
    }

    /// The note in its submit event vouches for a rerun's row, whatever has happened to the file.
    fn rerun(&self, mut submitted: Submitted) -> Submitted {
        submitted.doubt = None;
        if self.is_after(self.source.modified.commands) {
            submitted.edits = Edits::Fixes;
        }
        if let Some(ad) = self.job.ad {
            self.read_macros(&mut submitted, ad);
            let comparisons = submitted.compare(ad);
            let conflict = comparisons.iter().find(|it| it.verdict == Verdict::Differs && decides_the_job(it));
            submitted.doubt = conflict.filter(|_| submitted.edits == Edits::None).map(differs);
        }
        submitted
    }

    fn first_try(&self, mut submitted: Submitted) -> Submitted {
        let may_have_changed = self.may_be_after(self.last_change());
        let is_latest = self.job.origin.is_latest
            && !(may_have_changed
                && self.files.has_later_log(self.source, &submitted.proc(), self.job.origin.id.cluster));
        let commands = self.source.modified.commands;
        submitted.edits = match is_latest {
            true if self.is_after(commands) => Edits::Fixes,
            false if self.may_be_after(commands) => Edits::ForLaterJobs,
            _ => Edits::None,
        };
        submitted.is_unverified = self.is_after(self.last_change());
        submitted.doubt = if submitted.doubt.is_some() {
            submitted.doubt
        } else if !self.count_fits(&submitted) {
            Some(Doubt::Count)
        } else if may_have_changed && !is_latest {
            Some(Doubt::Changed)
        } else if submitted.is_unverified && !self.job.is_copy {
            self.sign_of_other_items(&submitted)
        } else {
            None
        };
        match self.job.ad {
            Some(ad) => self.with_ad(submitted, ad, may_have_changed),
            None => submitted,
        }
    }

    fn count_fits(&self, submitted: &Submitted) -> bool {
        let file = &self.source.file;
        let key = submitted.key;
        let sizes = file.cluster_sizes(key.start);
        let is_unchanged = !self.is_after(self.last_change());
        let Some(logged) = self.job.origin.cluster_size else { return is_unchanged };
        if sizes.is_empty() || sizes.iter().any(|size| size.contains(&logged)) {
            return true;
        }
        // If each job has a log of its own, the others' logs may just not have been read.
        let Some(made) = sizes.iter().map(|size| *size.end()).find(|&made| made > logged) else { return false };
        let last = file.job_from(key.start, self.job.origin.id.cluster, made - 1);
        let last_log = last.and_then(|last| last.with(&submitted.macros).log());
        let own_log = submitted.proc().log();
        let log_names_the_item = own_log != file.proc(key.without_item()).with(&submitted.macros).log();
        last_log != own_log && (is_unchanged || log_names_the_item || last_log.is_some_and(|log| self.exists(log)))
    }

    fn exists(&self, path: Text) -> bool {
        self.source.folder.join(path.into_path()).exists()
    }

    /// For a job of the latest cluster: whether something shows that its item is no longer in its place.
    fn sign_of_other_items(&self, submitted: &Submitted) -> Option<Doubt> {
        if self.is_after(self.source.modified.matches) {
            return Some(Doubt::NewMatches);
        }
        let own = submitted.proc();
        let any = self.source.file.proc(submitted.key.without_item()).with(&submitted.macros);
        let of_item = |stream: fn(&Proc<'_>) -> Option<Text>| stream(&own).filter(|_| stream(&own) != stream(&any));
        let mut streams = [of_item(|it| it.stderr()), of_item(|it| it.stdout())].into_iter().flatten().peekable();
        let has_other_names = self.job.has_written && streams.peek().is_some() && !streams.any(|it| self.exists(it));
        has_other_names.then_some(Doubt::OtherItems)
    }

    fn read_macros(&self, submitted: &mut Submitted, ad: &Attributes) {
        submitted.has_moved =
            ad.initial_dir().is_none_or(|folder| self.job.is_copy && !self.job.log.starts_with(folder));
        // A default that differs from the ad's value may be what the user has fixed.
        let with_defaults = submitted.edits != Edits::Fixes;
        submitted.macros = submitted.proc().macros_from(ad, submitted.folder_in_the_ad(), with_defaults);
    }

    /// The ad wins. `by_the_files` is what the files' times and counts say.
    fn with_ad(&self, by_the_files: Submitted, ad: &Attributes, may_have_changed: bool) -> Submitted {
        let mut submitted = by_the_files.clone();
        self.read_macros(&mut submitted, ad);
        let proc = submitted.proc();
        let comparisons = submitted.compare(ad);
        let are_items_sure = by_the_files.doubt.is_none() && !by_the_files.is_unverified;
        let is_a_conflict = |it: &&Comparison| {
            let shows_another_item = !are_items_sure && it.role != Role::Request && it.uses_the_item(&proc);
            it.verdict == Verdict::Differs && (decides_the_job(it) || shows_another_item)
        };
        let conflicts: Vec<&Comparison> = comparisons.iter().filter(is_a_conflict).collect();
        let is_seen = |name: &String| comparisons.iter().any(|it| it.verdict == Verdict::Same && it.uses(name));
        if conflicts.is_empty() && proc.item_variables().iter().all(is_seen) {
            return Submitted { doubt: None, is_unverified: false, ..submitted };
        }
        // The user may have fixed the program's arguments, for the same item and the same outputs.
        let is_a_fix = submitted.edits == Edits::Fixes
            && conflicts.iter().all(|it| it.role != Role::Place)
            && proc.item_fields().all(|field| ad.mentions(field));
        if by_the_files.doubt.is_none() && (conflicts.is_empty() || is_a_fix) {
            return submitted;
        }
        let doubt = conflicts.first().map(|it| differs(it)).or(by_the_files.doubt.clone());
        let has_its_name = ad.submit_file().is_none_or(|name| name.file_name() == self.source.path.file_name());
        if has_its_name && (may_have_changed || by_the_files.doubt.is_some()) {
            let mut from_the_ad = Submitted { key: submitted.key.without_item(), ..by_the_files };
            self.read_macros(&mut from_the_ad, ad);
            let proc = from_the_ad.proc();
            let is_a_conflict =
                |it: &Comparison| it.verdict == Verdict::Differs && (decides_the_job(it) || it.uses_the_item(&proc));
            if !from_the_ad.compare(ad).iter().any(is_a_conflict) {
                return Submitted { doubt: None, is_unverified: false, ..from_the_ad };
            }
        }
        Submitted { doubt, ..submitted }
    }
}

fn decides_the_job(comparison: &Comparison) -> bool {
    matches!(comparison.role, Role::Program | Role::Place)
}

fn differs(comparison: &Comparison) -> Doubt {
    let command = comparison.command.clone();
    Doubt::Differs { command, in_the_file: comparison.in_the_file(), in_the_ad: comparison.in_the_ad() }
}
