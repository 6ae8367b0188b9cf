//! Tells whether a stderr ends in a sure sign that a program died. It is asked of jobs that exited 0.
//!
//! Good jobs print many lines that look like errors, so only a runtime's own last words count.

use super::kind::is_killed;
use super::pick::{ErrorLine, error_among, error_at, exception_name, goes_on, is_ordinary};

/// How far from the end the last words may be, with frames and a shell's trace.
const MAX_LINES_AFTER: usize = 200;
/// A message's own lines, and what a wrapper prints next.
const MAX_ORDINARY_LINES_AFTER: usize = 3;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Crash {
    pub error: ErrorLine,
    pub kind: CrashKind,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum CrashKind {
    /// A Python traceback that starts at the top of this file. The file may have caught and printed it.
    Traceback {
        script: String,
    },
    /// Another runtime's report of an error that nothing caught.
    Fatal,
    Signal,
    /// The program refused its arguments.
    Usage,
}

pub(super) fn crash_among(lines: &[&str]) -> Option<Crash> {
    let last = (0..lines.len()).rev().take(MAX_LINES_AFTER);
    let (index, kind) = last.filter_map(|index| Some((index, crash_at(lines, index)?))).next()?;
    let after = index + 1..lines.len();
    if lines[after.clone()].iter().any(|line| goes_on(line)) {
        return None;
    }
    // PyTorch's launcher ends with a long table of its workers.
    let has_table = lines[index].contains("ChildFailedError");
    let ordinary = after.filter(|&later| !lines[later].starts_with([' ', '\t']) && is_ordinary(lines, later));
    if !has_table && ordinary.count() > MAX_ORDINARY_LINES_AFTER {
        return None;
    }
    // The runtime's last word is seldom its message, and the child's own error says more than the launcher's.
    let best = error_among(lines).filter(|error| error.is_recognised && (kind == CrashKind::Fatal || has_table));
    let error = best.unwrap_or_else(|| error_at(lines, index));
    Some(Crash { error, kind })
}

fn crash_at(lines: &[&str], index: usize) -> Option<CrashKind> {
    const FATAL_STARTS: &[&str] = &[
        "Exception in thread \"main\"",
        "terminate called ",
        "libc++abi: terminating",
        "Execution halted",
        "ERROR: LoadError:",
        "Fortran runtime error:",
        "forrtl: severe",
        "Fatal Python error:",
        "panic: ",
        "----- End Fatal Exception",
    ];
    let line = lines[index];
    let is_rust_panic = line.starts_with("thread 'main' ") && line.contains("panicked at");
    if is_rust_panic || FATAL_STARTS.iter().any(|start| line.starts_with(start)) {
        Some(CrashKind::Fatal)
    } else if is_signal_report(line) {
        Some(CrashKind::Signal)
    } else if is_usage_error(lines, index) {
        Some(CrashKind::Usage)
    } else {
        traceback_ending_at(lines, index)
    }
}

/// A shell's report, with or without `run.sh: line 3: 4102` before it, or ROOT's.
fn is_signal_report(line: &str) -> bool {
    const SIGNALS: &[&str] =
        &["Segmentation fault", "Bus error", "Illegal instruction", "Floating point exception", "Aborted"];
    let is_report = |signal: &&str| {
        let Some((before, after)) = line.split_once(signal) else { return false };
        let is_after_pid = before.contains(": line ") && before.trim_end().ends_with(|c: char| c.is_ascii_digit());
        // A program may print `Aborted` for a reason of its own.
        let is_alone = before.is_empty() && (after == " (core dumped)" || (after.is_empty() && *signal != "Aborted"));
        is_after_pid || is_alone
    };
    is_killed(line) || SIGNALS.iter().any(is_report) || line.trim_start().starts_with("*** Break *** ")
}

/// argparse and click print the usage, and then the error.
fn is_usage_error(lines: &[&str], index: usize) -> bool {
    const MAX_USAGE_LINES: usize = 60;
    let line = lines[index];
    let Some((program, message)) = line.split_once(": ") else { return false };
    let is_about_the_script = program.contains("python") && message.starts_with("can't open file ");
    let has_above = |start: &str| lines[..index].iter().rev().take(MAX_USAGE_LINES).any(|it| it.starts_with(start));
    is_about_the_script
        || (message.starts_with("error: ") && has_above(&format!("usage: {program}")))
        || (program == "Error" && has_above("Usage: ") && has_above("Try "))
}

/// A traceback that a function caught starts at that function, and one that nothing caught starts at `<module>`.
fn traceback_ending_at(lines: &[&str], index: usize) -> Option<CrashKind> {
    let name = exception_name(lines[index])?;
    // A progress bar may have left the start of its line.
    let is_heading = |line: &str| line.ends_with("Traceback (most recent call last):");
    let is_frame = |line: &&&str| line.starts_with([' ', '\t']) && !is_heading(line);
    let length = lines[..index].iter().rev().take_while(is_frame).count();
    let (above, frames) = lines[..index].split_at(index - length);
    let (script, place) = frames.first()?.trim_start().strip_prefix("File \"")?.split_once('"')?;
    let is_uncaught = match above {
        [.., before, _] if announces_a_caught_error(before) => false,
        [.., heading] if is_heading(heading) => {
            place.ends_with(", in <module>") || place.ends_with(", in _run_module_as_main")
        }
        _ => matches!(name, "SyntaxError" | "IndentationError" | "TabError"),
    };
    is_uncaught.then(|| CrashKind::Traceback { script: script.rsplit('/').next().unwrap_or(script).into() })
}

/// A line that says that the traceback below it was caught.
fn announces_a_caught_error(line: &str) -> bool {
    let lower = line.to_ascii_lowercase();
    let is_a_warning = ["warning", "optional"].iter().any(|word| lower.contains(word)) && lower.ends_with(':');
    is_a_warning || ["ignored", "ignoring", "caught", "non-fatal"].iter().any(|word| lower.contains(word))
}
