//! What a manager calls a job's task, from the job's log, batch name, arguments or stderr.

use serde::Deserialize;

use super::pattern::Pattern;

/// Each pattern's named groups are fields of a `TaskName`.
#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct NameRules {
    pub log: Option<Pattern>,
    pub batch: Option<Pattern>,
    /// It is also tried on the start of the stderr, where a job may repeat its command.
    pub arguments: Option<Pattern>,
    /// For the path of a stderr. Its group `cluster` tells the job.
    pub stderr: Option<Pattern>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct TaskName {
    /// Snakemake's rule.
    pub group: Option<String>,
    /// What tells it from the other tasks of its group. It is empty if there are none.
    pub task: Option<String>,
    /// The manager's number for it, which can change from one run to the next.
    pub number: Option<String>,
    /// It tells apart workflows whose logs are in one folder.
    pub run: Option<String>,
    pub cluster: Option<i32>,
}

impl NameRules {
    pub(super) fn patterns(&self) -> impl Iterator<Item = &Pattern> {
        [&self.log, &self.batch, &self.arguments, &self.stderr].into_iter().flatten()
    }
}

impl TaskName {
    pub fn find(pattern: Option<&Pattern>, text: &str) -> Self {
        let Some(captures) = pattern.and_then(|pattern| pattern.captures(text)) else { return Self::default() };
        let field = |name| captures.name(name).map(|found| found.as_str().to_owned());
        Self {
            group: field("group"),
            task: field("task"),
            number: field("number"),
            run: field("run"),
            cluster: field("cluster").and_then(|cluster| cluster.parse().ok()),
        }
    }

    /// Fills what it lacks from another source.
    pub fn or(self, other: Self) -> Self {
        Self {
            group: self.group.or(other.group),
            task: self.task.or(other.task),
            number: self.number.or(other.number),
            run: self.run.or(other.run),
            cluster: self.cluster.or(other.cluster),
        }
    }

    /// `count:sample=lung`, `index` or `2To3`; or else the batch name `count-4`.
    pub fn label(&self) -> Option<String> {
        match (self.group.as_deref(), self.task.as_deref()) {
            (Some(group), Some("")) => Some(group.into()),
            (Some(group), Some(task)) => Some(format!("{group}:{task}")),
            (Some(group), None) => Some(format!("{group}-{}", self.number.as_ref()?)),
            (None, task) => task.map(String::from),
        }
    }
}
