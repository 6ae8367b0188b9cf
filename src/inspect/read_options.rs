//! What a caller can ask of a reading.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use crate::collect::{AskQueue, Options};
use crate::event::JobId;
use crate::job::JobPattern;
use crate::schedd::Users;
use crate::source::Control;

/// Which jobs to read, and how. The default is every job, with all that is known of it.
///
/// ```
/// use htlog::{AskQueue, Inspection, ReadOptions};
///
/// let options = ReadOptions::default().ask(AskQueue::Never).job("16.0".parse()?);
/// assert_eq!(Inspection::read_with(&["tests/fixtures/pool"], &options).jobs().count(), 1);
/// # Ok::<(), htlog::ParseJobIdError>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct ReadOptions(pub(crate) Options);

impl Default for ReadOptions {
    fn default() -> Self {
        Self(Options { accounting: true, commands: true, reruns: true, ..Options::default() })
    }
}

impl ReadOptions {
    /// Whether to ask the schedd.
    pub fn ask(mut self, ask: AskQueue) -> Self {
        self.0.ask = ask;
        self
    }

    /// Chooses this job, beside any other job or cluster that was chosen.
    pub fn job(mut self, id: JobId) -> Self {
        self.0.selection.jobs.push(JobPattern::Job(id));
        self
    }

    /// Chooses this cluster, beside any other job or cluster that was chosen.
    pub fn cluster(mut self, cluster: i32) -> Self {
        self.0.selection.jobs.push(JobPattern::Cluster(cluster));
        self
    }

    /// Chooses by name: an item of a `queue` statement, a DAG's node, a batch or a map. Several names add up.
    pub fn item(mut self, name: &str) -> Self {
        self.0.selection.items.push(name.into());
        self
    }

    /// Only the latest submission of each log, with its reruns.
    pub fn last(mut self) -> Self {
        self.0.selection.is_last = true;
        self
    }

    /// Only what was active since then, or still is. The time is in seconds since 1970.
    pub fn since(mut self, unix_seconds: i64) -> Self {
        self.0.selection.since = Some(unix_seconds);
        self
    }

    /// Only what had begun by then.
    pub fn until(mut self, unix_seconds: i64) -> Self {
        self.0.selection.until = Some(unix_seconds);
        self
    }

    /// Starts from the queue: these users' jobs, and the logs that they name.
    pub fn users(mut self, users: Users) -> Self {
        self.0.users = Some(users);
        self
    }

    /// Reads the stderr and looks for the outputs of every job that exited 0. A suspect job is then no success.
    pub fn verify(mut self) -> Self {
        self.0.verifies = true;
        self
    }

    /// The same, with an output that each job must have made, such as `results/$(sample).csv`. Several add up.
    pub fn expect(mut self, pattern: &str) -> Self {
        self.0.expected.push(pattern.into());
        self.verify()
    }

    /// Keeps this job's events, for the timeline of its [`story`](crate::Inspection::story).
    pub fn timeline(mut self, id: JobId) -> Self {
        self.0.timeline = Some(JobPattern::Job(id));
        self
    }

    /// Once another thread sets `flag`, a read or a wait ends early. Each log that was not read to its end then has
    /// an error of the kind [`Stopped`](crate::ErrorKind::Stopped).
    pub fn stop_flag(mut self, flag: Arc<AtomicBool>) -> Self {
        self.0.control = Control::stopped_by(flag);
        self
    }
}
