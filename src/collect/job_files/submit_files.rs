//! Finds the submit file that made a job: one nearby whose `log` is the job's log.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;

use super::memo::Memo;
use super::paths::{FOLDERS_ABOVE, Move, tidy};
use crate::event::JobId;
use crate::snapshot::{SubmitSource, Submitted};
use crate::submit::{Files, Folder, Proc, RerunOf, SubmitFile, is_known};

const EXTENSIONS: &[&str] =
    &["sub", "submit", "jdl", "job", "condor", "cmd", "con", "htc", "htcondor", "sdf", "jds", "jdf", "subm"];
/// A file with one of these, or with none, is tried if its name has "submit" or "condor".
const PLAIN_EXTENSIONS: &[&str] = &["txt", "cfg", "conf", "file", "description"];
/// How much of a folder is listed.
const MAX_ENTRIES: usize = 200_000;
/// In a folder with more submit files than this, the one of the log's own name is tried before the rest are read.
const MANY_FILES: usize = 50;
/// A file of another kind can have one of those extensions, and be large.
const MAX_BYTES: u64 = 16 << 20;
/// The sticky bit, and leave for anyone to write.
const OPEN_TO_ALL: u32 = 0o1002;

/// A job as its log has it.
#[derive(Clone, Copy)]
pub(super) struct Sought<'a> {
    pub id: JobId,
    /// Absolute and tidy.
    pub log: &'a Path,
    pub rerun_of: Option<RerunOf>,
    /// One more than the highest proc of its cluster in the logs. `None` if more may come.
    pub cluster_size: Option<u64>,
}

pub(super) struct Match {
    pub submitted: Submitted,
    pub moved: Option<Move>,
    /// Whether the file makes as many jobs as the logs have.
    has_same_size: bool,
}

impl From<Submitted> for Match {
    fn from(submitted: Submitted) -> Self {
        Self { submitted, moved: None, has_same_size: false }
    }
}

pub(super) struct SubmitFiles {
    /// Other folders that have submit files, for a log that has none at or above its own.
    elsewhere: Vec<PathBuf>,
    listings: Memo<Arc<Listing>>,
}

/// The submit files of one folder.
struct Listing {
    /// By name without its extension.
    files: FxHashMap<PathBuf, Vec<Candidate>>,
    /// The keys of `files`, by what is known of the start of their logs' names.
    by_log: OnceLock<FxHashMap<String, Vec<PathBuf>>>,
}

struct Candidate {
    path: PathBuf,
    /// As submitted from its own folder, and from each of the two above.
    readings: [OnceLock<Option<Arc<SubmitSource>>>; 3],
}

pub(super) fn may_be_submit_file(name: &Path) -> bool {
    let lower = name.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
    let extension = lower.rsplit_once('.').map(|(_, extension)| extension);
    let has_telling_name = lower.contains("submit") || lower.contains("condor");
    extension.is_some_and(|it| EXTENSIONS.contains(&it))
        || (has_telling_name && extension.is_none_or(|it| PLAIN_EXTENSIONS.contains(&it)))
}

impl SubmitFiles {
    pub fn also_in(elsewhere: Vec<PathBuf>) -> Self {
        Self { elsewhere, listings: Memo::default() }
    }

    /// Nearest first. A folder is listed only when its turn comes.
    fn listings_near<'a>(&'a self, log: &'a Path) -> impl Iterator<Item = Arc<Listing>> {
        let above = log.ancestors().skip(1).take(FOLDERS_ABOVE + 1);
        let elsewhere = self.elsewhere.iter().map(PathBuf::as_path).filter(move |folder| !log.starts_with(folder));
        above.chain(elsewhere).map(|folder| self.listings.get(folder, || Arc::new(Listing::of(folder))))
    }

    pub fn has_any_near(&self, log: &Path) -> bool {
        self.listings_near(log).any(|listing| !listing.files.is_empty())
    }

    /// The files that fit the job best. More than one means that it is not known which it was.
    pub fn find(&self, job: Sought<'_>) -> Vec<Match> {
        let mut matches = Vec::new();
        for listing in self.listings_near(job.log) {
            listing.add_matches(job, &mut matches);
            if !matches.is_empty() {
                break;
            }
        }
        if matches.iter().any(|it| it.has_same_size) {
            matches.retain(|it| it.has_same_size);
        }
        matches
    }
}

impl Listing {
    fn of(folder: &Path) -> Self {
        let mut files = FxHashMap::<PathBuf, Vec<Candidate>>::default();
        for entry in fs::read_dir(folder).into_iter().flatten().take(MAX_ENTRIES).flatten() {
            let name = PathBuf::from(entry.file_name());
            let is_a_folder = || entry.file_type().is_ok_and(|kind| kind.is_dir());
            if may_be_submit_file(&name) && !is_a_folder() && !is_a_strangers(&entry, folder) {
                let candidate = Candidate { path: folder.join(&name), readings: Default::default() };
                files.entry(name.with_extension("")).or_default().push(candidate);
            }
        }
        Self { files, by_log: OnceLock::new() }
    }

    fn add_matches(&self, job: Sought<'_>, matches: &mut Vec<Match>) {
        let name = job.log.file_name().unwrap_or_default().to_string_lossy();
        let matches_of = |stem: &Path| self.files.get(stem).into_iter().flatten().flat_map(move |it| it.matches(job));
        if self.files.len() > MANY_FILES {
            matches.extend(matches_of(&Path::new(&*name).with_extension("")));
        }
        if self.files.is_empty() || !matches.is_empty() {
            return;
        }
        let by_log = self.by_log.get_or_init(|| self.index());
        let starts = (0..=name.len()).filter_map(|end| name.get(..end));
        let mut stems: Vec<&PathBuf> = starts.filter_map(|start| by_log.get(start)).flatten().collect();
        stems.sort_unstable();
        stems.dedup();
        for stem in stems {
            matches.extend(matches_of(stem));
        }
    }

    fn index(&self) -> FxHashMap<String, Vec<PathBuf>> {
        let mut by_log = FxHashMap::<String, Vec<PathBuf>>::default();
        for (stem, candidates) in &self.files {
            for log in candidates.iter().filter_map(|it| it.reading(0)).flat_map(|source| source.file.logs()) {
                let stems = by_log.entry(log.start_of_file_name().into()).or_default();
                if stems.last() != Some(stem) {
                    stems.push(stem.clone());
                }
            }
        }
        by_log
    }
}

/// Whether another user left it in a folder such as `/tmp`. A rerun must not take its commands from there.
fn is_a_strangers(entry: &fs::DirEntry, folder: &Path) -> bool {
    let is_others = entry.metadata().is_ok_and(|file| file.uid() != rustix::process::geteuid().as_raw());
    is_others && folder.metadata().is_ok_and(|folder| folder.mode() & OPEN_TO_ALL == OPEN_TO_ALL)
}

impl Candidate {
    /// The file as it reads when `condor_submit` runs so many folders above it.
    fn reading(&self, above: usize) -> Option<&Arc<SubmitSource>> {
        let read = || {
            let folder = self.path.ancestors().nth(above + 1)?;
            self.path.metadata().ok().filter(|metadata| metadata.len() <= MAX_BYTES)?;
            let name = self.path.strip_prefix(folder).ok()?.to_str()?;
            let files = Folder::new(folder);
            // A script that writes a submit file has its lines too, but with the shell's variables in them.
            let text = files.read(name).ok().filter(|text| !text.starts_with("#!"))?;
            let file = SubmitFile::parse(name, &text, &files, &[], &[]);
            let modified = files.last_change();
            Some(Arc::new(SubmitSource { path: self.path.clone(), folder: folder.into(), modified, file }))
        };
        self.readings[above].get_or_init(read).as_ref()
    }

    fn matches(&self, job: Sought<'_>) -> Vec<Match> {
        let readings = (0..self.readings.len()).filter_map(|above| self.reading(above));
        readings.map(|source| matches_in(source, job)).find(|matches| !matches.is_empty()).unwrap_or_default()
    }
}

fn matches_in(source: &Arc<SubmitSource>, job: Sought<'_>) -> Vec<Match> {
    let (file, cluster, process) = (&source.file, job.id.cluster, u64::from(job.id.proc.unsigned_abs()));
    let has_same_size = job.cluster_size.is_some() && job.cluster_size == file.job_count();
    let fit = |proc: Proc<'_>| {
        let moved = how_it_names(source, &proc, job.log).filter(|_| proc.rerun_of() == job.rerun_of)?;
        Some(Match { submitted: Submitted { source: source.clone(), key: proc.key }, moved, has_same_size })
    };
    let mut matches: Vec<Match> = file.job(cluster, process).and_then(fit).into_iter().collect();
    if has_same_size && !matches.is_empty() {
        return matches;
    }
    let count = matches.len();
    matches.extend(file.jobs_of_later_clusters(cluster, process).filter_map(fit));
    if matches.len() > count || (count == 1 && !has_changed(source, job)) {
        return matches;
    }
    file.job_of_changed_queue(cluster, process).and_then(fit).into_iter().collect()
}

/// Whether the file now makes other jobs than it did. A job that has a log to itself vouches for its own item.
fn has_changed(source: &SubmitSource, job: Sought<'_>) -> bool {
    let Some((logged, made)) = job.cluster_size.zip(source.file.job_count()) else { return false };
    let has_this_log = |process| {
        let proc = source.file.job(job.id.cluster, process);
        proc.is_some_and(|proc| how_it_names(source, &proc, job.log).is_some())
    };
    let is_shared = has_this_log(0) && has_this_log(made.saturating_sub(1));
    let is_of_several_clusters = source.file.jobs_of_later_clusters(job.id.cluster, 0).next().is_some();
    let is_same = (made.saturating_sub(source.file.blank_jobs_at_end())..=made).contains(&logged);
    is_shared && !is_same && !is_of_several_clusters
}

/// `Some` if the job's `log` is this log, with the move that it took to get there.
fn how_it_names(source: &SubmitSource, proc: &Proc<'_>, log: &Path) -> Option<Option<Move>> {
    let written = proc.log()?.into_path();
    let named = tidy(&source.folder.join(&written));
    if named == log {
        return Some(None);
    }
    let moved = Move::between(&named, log).filter(|_| written.is_absolute())?;
    // A submit file that did not move with the log only names another log of the same name.
    let within = source.path.strip_prefix(&moved.to).ok()?;
    // If the old folder is still there, this is a copy of it, or another way to it, only if it has this file too.
    (!is_known(&named) || !named.exists() || moved.from.join(within).exists()).then_some(Some(moved))
}
