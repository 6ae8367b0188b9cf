//! Finds the submit files that may have made a job: the one that its ad names, or those nearby that name its log.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::fit::{Match, Rank, Sought, fit};
use super::listing::{Entry, Group, Listing, read_source};
use super::memo::Memo;
use super::paths::FOLDERS_ABOVE;
use crate::os::tidy;
use crate::snapshot::{Doubt, SubmitSource};
use crate::submit::{Proc, Text, is_known};

/// In a folder with more submit files than this, the one of the log's own name is tried before the rest are read.
const MANY_FILES: usize = 50;
/// How many submit files are tried for one job. If more name its log, an index picks among them.
const MAX_TRIED: usize = 16;
/// Marks where a path has the cluster's number.
const SAMPLE_CLUSTER: i32 = 1_987_654_321;

pub(crate) struct SubmitFiles {
    /// Other folders that have submit files, for a log that has none at or above its own.
    elsewhere: Vec<PathBuf>,
    listings: Memo<Arc<Listing>>,
    /// The files that ads name, by folder and name.
    named: Memo<Option<Arc<SubmitSource>>>,
}

/// What tells the entries of a large group apart.
#[derive(Default)]
pub(super) struct GroupIndex {
    by_log_folder: FxHashMap<PathBuf, Vec<Entry>>,
    /// By the cluster for which an entry's stderr is on the disk.
    by_stderr: FxHashMap<i32, Vec<Entry>>,
    by_size: FxHashMap<u64, Vec<Entry>>,
    /// The first entry, and others that show where they disagree on the stdout and the stderr.
    samples: Vec<Entry>,
}

impl SubmitFiles {
    pub fn also_in(elsewhere: Vec<PathBuf>) -> Self {
        Self { elsewhere, listings: Memo::default(), named: Memo::default() }
    }

    pub(super) fn listing(&self, folder: &Path) -> Arc<Listing> {
        self.listings.get(folder, || Arc::new(Listing::of(folder)))
    }

    /// Nearest first. A folder is listed only when its turn comes.
    fn listings_near<'a>(&'a self, log: &'a Path) -> impl Iterator<Item = Arc<Listing>> {
        let above = log.ancestors().skip(1).take(FOLDERS_ABOVE + 1);
        let elsewhere = self.elsewhere.iter().map(PathBuf::as_path).filter(move |folder| !log.starts_with(folder));
        above.chain(elsewhere).map(|folder| self.listing(folder))
    }

    pub fn has_any_near(&self, log: &Path) -> bool {
        self.listings_near(log).any(|listing| !listing.candidates.is_empty())
    }

    /// Whether some job of a submit file near `log` could have it as its log.
    pub fn has_one_with_log(&self, log: &Path) -> bool {
        self.listings_near(log).any(|listing| {
            let groups = listing.groups_for(log.file_name().unwrap_or_default());
            let entries = groups.iter().flat_map(|group| group.entries.iter().take(MAX_TRIED));
            let mut sources = entries.filter_map(|entry| listing.candidates[entry.candidate].reading(0));
            sources.any(|source| source.file.may_have_log(&source.folder, log))
        })
    }

    /// The files that fit the job best. More than one means that it is not known which it was.
    pub(super) fn find(&self, job: &Sought<'_>) -> Vec<Match> {
        let mut matches: Vec<Match> = self.named_by_ad(job).into_iter().collect();
        if matches.iter().any(|it| it.submitted.doubt.is_none()) {
            return matches;
        }
        for listing in self.listings_near(job.log).filter(|listing| !listing.candidates.is_empty()) {
            matches.extend(self.matches_in(&listing, job));
            if matches.iter().any(|it| it.rank <= Rank::OtherCount) {
                break;
            }
        }
        let best = matches.iter().map(|it| it.rank).min();
        matches.retain(|it| Some(it.rank) == best);
        matches
            .dedup_by(|a, b| a.submitted.source.path == b.submitted.source.path && a.submitted.key == b.submitted.key);
        matches
    }

    /// `condor_submit` ran in the job's folder or, with an `initialdir`, most likely above it.
    fn named_by_ad(&self, job: &Sought<'_>) -> Option<Match> {
        let name = job.ad?.submit_file()?;
        let own_folder = name.parent().filter(|_| name.is_absolute());
        let folders = job.ad?.initial_dir()?.ancestors().take(FOLDERS_ABOVE + 1).chain(own_folder);
        let read = |folder: &Path| {
            let mut key = folder.as_os_str().to_owned();
            key.extend(["\0".as_ref(), name.as_os_str()]);
            self.named.get(Path::new(&key), || read_source(name, folder))
        };
        best_of(folders.filter_map(read).filter_map(|source| fit(&source, 0, job, self)))
    }

    fn matches_in(&self, listing: &Listing, job: &Sought<'_>) -> Vec<Match> {
        let try_entry = |&Entry { candidate, start }: &Entry| {
            best_of(listing.candidates[candidate].readings().filter_map(|source| fit(source, start, job, self)))
        };
        if listing.candidates.len() > MANY_FILES {
            let namesakes = listing.with_stem(job.log.file_stem().unwrap_or_default()).iter();
            let matches: Vec<Match> =
                namesakes.filter_map(|&it| try_entry(&Entry { candidate: it, start: 0 })).collect();
            if !matches.is_empty() {
                return matches;
            }
        }
        let mut entries: Vec<Entry> = Vec::new();
        let mut samples: Vec<Entry> = Vec::new();
        for group in listing.groups_for(job.log.file_name().unwrap_or_default()) {
            if group.entries.len() <= MAX_TRIED {
                entries.extend(&group.entries);
                continue;
            }
            let index = group.index.get_or_init(|| self.index(listing, group));
            match index.pick(job) {
                Some(picked) => entries.extend(picked),
                None => samples.extend(&index.samples),
            }
        }
        entries.sort_unstable();
        entries.dedup();
        let mut matches: Vec<Match> = entries.iter().filter_map(try_entry).collect();
        for mut sample in samples.iter().filter_map(try_entry) {
            sample.submitted.doubt = Some(Doubt::ManyFiles);
            sample.rank = Rank::Fits;
            matches.push(sample);
        }
        matches
    }

    fn index(&self, listing: &Listing, group: &Group) -> GroupIndex {
        let mut index = GroupIndex::default();
        let mut first_streams = None;
        let mut is_sampled = [false; 2];
        for &entry in &group.entries {
            let Some(source) = listing.candidates[entry.candidate].reading(0) else { continue };
            let Some(proc) = source.file.job_from(entry.start, SAMPLE_CLUSTER, 0) else { continue };
            let place = |path: Option<Text>| path.map(|path| tidy(&source.folder.join(path.into_path())));
            if let Some(folder) = place(proc.log()).as_deref().and_then(Path::parent) {
                index.by_log_folder.entry(folder.into()).or_default().push(entry);
            }
            for size in source.file.cluster_sizes(entry.start) {
                index.by_size.entry(*size.end()).or_default().push(entry);
            }
            let streams = [place(proc.stderr()), place(proc.stdout())];
            let clusters = streams[0].as_deref().and_then(|path| self.clusters_on_disk(path, <[i32]>::to_vec));
            // A name that has nothing but the cluster's number tells no entry from another.
            if first_streams.as_ref().is_none_or(|first: &[_; 2]| first[0] != streams[0]) {
                for cluster in clusters.unwrap_or_default() {
                    index.by_stderr.entry(cluster).or_default().push(entry);
                }
            }
            let first = first_streams.get_or_insert_with(|| streams.clone());
            let differs = [0, 1].map(|at| first[at] != streams[at] && !is_sampled[at]);
            if index.samples.is_empty() || differs.contains(&true) {
                index.samples.push(entry);
                is_sampled = [0, 1].map(|at| is_sampled[at] || differs[at]);
            }
        }
        if !is_sampled[0] {
            index.by_stderr.clear();
        }
        index
    }

    /// Looks at the clusters for which a path exists. `path` has `SAMPLE_CLUSTER` in their place.
    fn clusters_on_disk<T>(&self, path: &Path, look: impl FnOnce(&[i32]) -> T) -> Option<T> {
        let sample = SAMPLE_CLUSTER.to_string();
        let numbered =
            path.ancestors().filter(|it| it.file_name().is_some_and(|it| it.to_string_lossy().contains(&sample)));
        let numbered = numbered.last().filter(|path| is_known(path))?;
        let pattern = numbered.file_name()?.to_str()?.replace(&sample, "\0");
        Some(look(self.listing(numbered.parent()?).numbers_in(&pattern)))
    }

    /// Whether the file gives each cluster a log of its own, and a later cluster's is on the disk.
    pub(super) fn has_later_log(&self, source: &SubmitSource, proc: &Proc<'_>, cluster: i32) -> bool {
        let first = source.file.job_from(proc.key.start, SAMPLE_CLUSTER, 0);
        let Some(log) = first.and_then(|first| first.log()) else { return false };
        let log = tidy(&source.folder.join(log.into_path()));
        self.clusters_on_disk(&log, |clusters| clusters.last() > Some(&cluster)).unwrap_or(false)
    }
}

impl GroupIndex {
    fn pick(&self, job: &Sought<'_>) -> Option<&[Entry]> {
        let picks = [
            job.log.parent().and_then(|folder| self.by_log_folder.get(folder)),
            self.by_stderr.get(&job.origin.id.cluster),
            job.origin.cluster_size.and_then(|size| self.by_size.get(&size)),
        ];
        picks.into_iter().flatten().map(Vec::as_slice).find(|entries| entries.len() <= MAX_TRIED)
    }
}

/// Of the readings of one file, the first that leaves no doubt, or else the first of the best.
fn best_of(matches: impl Iterator<Item = Match>) -> Option<Match> {
    let mut best: Option<Match> = None;
    for found in matches {
        if found.rank <= Rank::Fits {
            return Some(found);
        }
        if best.as_ref().is_none_or(|best| found.rank < best.rank) {
            best = Some(found);
        }
    }
    best
}
