//! Files that a search skipped, though a submit file names them as its log. They are empty, or start with other text.

use std::path::{Path, PathBuf};

use rustc_hash::FxHashSet;

use super::job_files::SubmitFiles;
use crate::os;
use crate::snapshot::Snapshot;
use crate::source::is_named_like_a_log;

#[derive(Default)]
pub(crate) struct SkippedLogs {
    checked: FxHashSet<PathBuf>,
}

impl SkippedLogs {
    /// Gives each such file once.
    pub fn find_new(&mut self, snapshot: &Snapshot) -> Vec<PathBuf> {
        let logs = snapshot.logs.iter().filter(|log| log.ending.is_some());
        let read: FxHashSet<_> = logs.map(|log| log.path.as_os_str()).collect();
        let mut files = Vec::new();
        for file in snapshot.files.iter().filter(|file| !read.contains(file.as_os_str())) {
            if is_named_like_a_log(file) && self.checked.insert(file.clone()) {
                files.push(file.clone());
            }
        }
        let Some(first) = files.first().cloned() else { return files };
        let named_by_a_submit_file = move |_: &Path| {
            let submit_files = SubmitFiles::also_in(Vec::new());
            files.retain(|file| {
                os::note_progress();
                submit_files.has_one_with_log(&os::tidy(&os::absolute(file)))
            });
            files
        };
        os::in_time(&first, named_by_a_submit_file).unwrap_or_default()
    }
}
