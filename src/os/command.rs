//! Running another program, with a time limit.

use std::ffi::OsStr;
use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};

use super::{TimedTask, read_text};

const MAX_OUTPUT_MIB: u64 = 256;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub(crate) enum Failure {
    #[error("it is not on PATH")]
    Absent,
    #[error("it gave no answer in {} s", .0.as_secs())]
    Slow(Duration),
    #[error("{complaint}")]
    Refused { complaint: String, output: String },
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::NotFound => Self::Absent,
            _ => Self::Refused { complaint: error.to_string(), output: String::new() },
        }
    }
}

pub(crate) fn run<S: AsRef<OsStr>>(
    program: &str,
    args: impl IntoIterator<Item = S>,
    limit: Duration,
) -> Result<String, Failure> {
    run_with_input(Command::new(program).args(args), "", limit)
}

/// Gives what `command` prints. `input` must be small enough for a pipe to hold.
pub(crate) fn run_with_input(command: &mut Command, input: &str, limit: Duration) -> Result<String, Failure> {
    // In a group of its own, Ctrl-C can't stop it halfway, and a wrapper's children die with it.
    command.process_group(0).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn()?;
    let group = Pid::from_child(&child);
    if let Some(mut stdin) = child.stdin.take() {
        // A program that has quit already says why on its stderr.
        let _ = stdin.write_all(input.as_bytes());
    }
    let stderr = child.stderr.take();
    let complaint = TimedTask::start(|| stderr.and_then(|pipe| read_text(pipe, 1).ok()));
    let outcome = TimedTask::start(move || {
        let output = child.stdout.take().map(|pipe| read_text(pipe, MAX_OUTPUT_MIB));
        Ok::<_, io::Error>((child.wait()?, output.transpose()?.unwrap_or_default()))
    });
    let Some(outcome) = outcome.wait(limit) else {
        let _ = kill_process_group(group, Signal::KILL);
        return Err(Failure::Slow(limit));
    };
    let (status, output) = outcome?;
    if status.success() {
        return Ok(output);
    }
    let complaint = complaint.wait(Duration::from_secs(1)).flatten().unwrap_or_default();
    // HTCondor's tools follow the error with paragraphs of general advice.
    let complaint = complaint.split("Extra Info").next().unwrap_or_default();
    let words: Vec<&str> = complaint.split_whitespace().take(100).collect();
    let complaint = if words.is_empty() { status.to_string() } else { words.join(" ") };
    Err(Failure::Refused { complaint, output })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_way_to_fail_is_told_apart() {
        let sh = |script, limit| run("sh", ["-c", script], Duration::from_millis(limit));
        assert_eq!(sh("echo hi", 20_000), Ok("hi\n".into()));
        assert_eq!(sh("echo no >&2; exit 1", 20_000).unwrap_err().to_string(), "no");
        assert!(matches!(sh("sleep 60", 20), Err(Failure::Slow(_))));
        assert_eq!(run("no-such-program", ["x"], Duration::from_secs(20)), Err(Failure::Absent));
    }
}
