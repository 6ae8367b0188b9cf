//! The end of a running job's output.

/// One look at a running job's stdout and stderr.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Peek {
    /// The last lines of each, with a newline after each line.
    Seen {
        stdout: String,
        stderr: String,
    },
    /// Its output is on the execute host, which was not asked.
    NotAsked,
    Failed(String),
}
