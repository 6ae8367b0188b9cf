//! law's record of a workflow's jobs, which it writes again at each poll.

use std::collections::BTreeMap;

use serde::Deserialize;

/// One for each range of branches that was run, beside the logs.
pub(crate) const JOB_FILES: &str = "htcondor_jobs*.json";

#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Status {
    Finished,
    /// It has no retries left.
    Failed,
    #[serde(other)]
    Unfinished,
}

#[derive(Deserialize)]
struct JobFile {
    jobs: BTreeMap<String, Job>,
    #[serde(default)]
    unsubmitted_jobs: BTreeMap<String, Vec<u64>>,
}

#[derive(Deserialize)]
struct Job {
    branches: Vec<u64>,
    status: Option<Status>,
}

/// Each task's status, by the name that its log has, such as `2To3`. `None` if the file is not whole.
pub(crate) fn tasks(text: &str) -> Option<BTreeMap<String, Status>> {
    let file: JobFile = serde_json::from_str(text).ok()?;
    let submitted = file.jobs.into_values().map(|job| (job.branches, job.status));
    let unsubmitted = file.unsubmitted_jobs.into_values().map(|branches| (branches, None));
    let task = |(branches, status): (Vec<u64>, Option<Status>)| {
        let name = format!("{}To{}", branches.first()?, branches.last()?.checked_add(1)?);
        Some((name, status.unwrap_or(Status::Unfinished)))
    };
    submitted.chain(unsubmitted).map(task).collect()
}
