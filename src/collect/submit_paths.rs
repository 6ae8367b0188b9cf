//! Paths that are no logs: a submit file, which stands for the logs that it names, and a file of ads.

use std::path::{Path, PathBuf};

use super::history::ads_in;
use crate::job::JobAd;
use crate::os;
use crate::presubmit::{LogsOf, is_named_like_a_submit_file};
use crate::source::{Error, Problem, is_named_like_a_log};

/// How many submit files of one folder are read.
const MOST_FILES: usize = 20;

/// `None` if it is no submit file.
pub(crate) fn logs_of_submit_file(path: &Path) -> Option<LogsOf> {
    let may_be_one =
        is_named_like_a_submit_file(path) || !is_named_like_a_log(path) && crate::dag::names::dag_of(path).is_none();
    os::in_time(Some(path).filter(|_| may_be_one)?, LogsOf::submit_file)?
}

/// The paths that a user gave, with logs in the place of submit files.
#[derive(Default)]
pub(crate) struct Resolved {
    pub paths: Vec<PathBuf>,
    /// One for each submit file that has no log.
    pub errors: Vec<Error>,
    /// What the user should know of the logs that were chosen.
    pub remarks: Vec<String>,
    pub ads: Vec<JobAd>,
    pub ad_files: Vec<PathBuf>,
}

impl Resolved {
    /// With `waits`, a log that is still to come is kept, and no ads are read.
    pub fn of(paths: &[PathBuf], waits: bool) -> Self {
        let mut resolved = Self::default();
        for path in paths {
            let may_have_ads = !waits && (paths.len() <= MOST_FILES || !is_named_like_a_log(path));
            if let Some(ads) = may_have_ads.then(|| ads_in(path)).flatten() {
                resolved.ad_files.push(path.clone());
                ads.map_or_else(|error| resolved.errors.push(error), |ads| resolved.ads.extend(ads));
                continue;
            }
            let is_worth_a_look = paths.len() <= MOST_FILES || is_named_like_a_submit_file(path);
            match Some(path).filter(|_| is_worth_a_look).and_then(|path| logs_of_submit_file(path)) {
                Some(logs) => resolved.add(path, logs, waits),
                None => resolved.paths.push(path.clone()),
            }
        }
        resolved
    }

    /// The submit files of the current folder, which has no log.
    pub fn here() -> Self {
        let mut resolved = Self::default();
        for (file, logs) in submit_files_in(Path::new("")) {
            let name = file.display();
            resolved.remarks.push(match logs.existing.first() {
                Some(log) => {
                    format!("this folder has no log, so these are the jobs in {}, which {name} names", log.display())
                }
                None => format!("{name}: {}", logs.absence()),
            });
            resolved.paths.extend(logs.existing);
        }
        resolved
    }

    /// Its paths. If there is none, the paths that were given, whose reading says what is wrong.
    pub fn or(self, given: &[PathBuf]) -> Vec<PathBuf> {
        if self.paths.is_empty() { given.to_vec() } else { self.paths }
    }

    fn add(&mut self, file: &Path, logs: LogsOf, waits: bool) {
        if logs.existing.is_empty() {
            match logs.named.clone().filter(|log| waits && !log.to_string_lossy().contains('*')) {
                Some(log) => self.paths.push(log),
                None => self.errors.push(Error::new(file, Problem::Other(logs.absence()))),
            }
            return;
        }
        for (other, theirs) in submit_files_in(file.parent().unwrap_or(file)) {
            let is_ours = other.file_name() == file.file_name() || theirs.is_of_a_rerun;
            if let Some(log) = theirs.existing.iter().find(|log| !is_ours && logs.existing.contains(log)) {
                let (log, other) = (log.display(), other.display());
                self.remarks
                    .push(format!("{log} is also the log of {other}, so its jobs count too; `--job` picks a cluster"));
                break;
            }
        }
        self.paths.extend(logs.existing);
    }
}

fn submit_files_in(folder: &Path) -> Vec<(PathBuf, LogsOf)> {
    let list = |folder: &Path| {
        let names = Path::new(".").join(folder).read_dir().into_iter().flatten().flatten().map(|it| it.file_name());
        names.map(|name| folder.join(name)).filter(|path| is_named_like_a_submit_file(path)).collect::<Vec<_>>()
    };
    let mut files = os::in_time(folder, list).unwrap_or_default();
    files.sort_unstable();
    files.into_iter().take(MOST_FILES).filter_map(|file| logs_of_submit_file(&file).map(|logs| (file, logs))).collect()
}
