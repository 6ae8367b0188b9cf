//! Reads the files beside a log that tell why its jobs failed.

use std::path::PathBuf;
use std::time::Duration;

use crate::diagnose::Finding;
use crate::job::JobKey;
use crate::model::Model;
use crate::os::TimedTask;
use crate::snapshot::JobFiles;
use crate::storage::last_lines;

/// For a mount that hangs.
const TIME_LIMIT: Duration = Duration::from_secs(5);
const MAX_STDERR: usize = 500;

/// It owns its data, so that a live view can run it in the background.
#[derive(Debug)]
pub(crate) struct FileRequests {
    stderr: Vec<(JobKey, PathBuf)>,
}

impl FileRequests {
    /// `None` if no file is wanted.
    pub fn of(model: &Model, findings: &[Finding]) -> Option<Self> {
        let mut stderr = Vec::new();
        for &job in findings.iter().flat_map(|finding| &finding.stderr_wanted).take(MAX_STDERR) {
            let job = model.job(job);
            let of_map = || Some(model.map_of(job.source)?.map.stderr(model.component_of(job)?));
            let path = of_map().or_else(|| model.ad_of(job)?.launch.stderr.clone());
            stderr.extend(path.map(|path| (job.key(), path)));
        }
        (!stderr.is_empty()).then_some(Self { stderr })
    }

    pub fn run(self) -> JobFiles {
        let read = || self.stderr.into_iter().filter_map(|(job, path)| Some((job, last_lines(&path)?))).collect();
        JobFiles { stderr: TimedTask::start(read).wait(TIME_LIMIT).unwrap_or_default() }
    }
}
