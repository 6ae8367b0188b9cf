//! Takes an error out of another program's quoting: a Python string, or the lines of a daemon's log.

use std::sync::LazyLock;

use regex::Regex;

/// A daemon's time stamp, and the labels that DAGMan puts before the output of `condor_submit`.
static STAMP: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r"^\s*\d\d/\d\d(/\d\d)? \d\d:\d\d:\d\d(\.\d+)? (\([\w:.]+\):? )*(From submit: |Read so far: )?").ok()
});

pub(super) fn unquoted(text: &str) -> String {
    let mut lines = Vec::new();
    for line in text.lines() {
        let stamp = STAMP.as_ref().and_then(|stamp| stamp.find(line));
        let line = &line[stamp.map_or(0, |stamp| stamp.end())..];
        // A Windows path can have one `\n` too.
        let is_a_string = line.matches(r"\n").count() > 1 && line.contains(['\'', '"']);
        // DAGMan's record of its own command is no error, whatever words the command has.
        if stamp.is_some() && line.starts_with("submitting: ") {
            continue;
        }
        lines.push(match is_a_string {
            true => line.replace(r"\n", "\n").replace(r"\t", " ").replace(r"\'", "'").replace("\\\"", "\""),
            false => line.into(),
        });
    }
    lines.join("\n")
}
