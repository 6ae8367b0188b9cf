//! Finds the line of a job's wrapper script that hides its program's exit status. No I/O, and nothing is run.
//!
//! A wrong accusation costs more than a missed one, so a script that does anything unusual gets no answer.

mod lexer;
mod python;
mod shell;
#[cfg(test)]
mod tests;

use std::fmt;

/// A longer file is no wrapper.
pub(crate) const MAX_SCRIPT_BYTES: usize = 64 << 10;

const SHELLS: &[&str] = &["sh", "dash", "bash", "zsh", "ksh"];

/// How a script can exit 0 after its program has failed.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Mask {
    /// The line that hides the status, counted from 1.
    pub line: usize,
    /// The command on that line.
    pub command: String,
    /// Whether that command succeeds whatever the program did, as `echo` does. A `cp` of the output may fail.
    pub always_succeeds: bool,
    pub cure: Cure,
}

/// The change of one line that makes the script fail when its program does.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Cure {
    Replace { line: usize, text: String },
    InsertBefore { line: usize, text: String },
}

impl fmt::Display for Cure {
    /// A clause that can follow "In run.sh, ".
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Replace { line, text } => write!(f, "change line {line} to `{}`", text.trim()),
            Self::InsertBefore { line, text } => write!(f, "add the line `{text}` before line {line}"),
        }
    }
}

/// `stderr` tells which of several programs failed. It is empty before the job has run.
pub(crate) fn find_mask(script: &str, stderr: &str) -> Option<Mask> {
    let (script, interpreter, flags) = with_interpreter(script)?;
    if SHELLS.contains(&interpreter) {
        shell::find_mask(script, interpreter, flags, stderr)
    } else if interpreter.starts_with("python") {
        python::find_mask(script)
    } else {
        None
    }
}

/// Whether the script surely fails if the program with this file name does.
pub(crate) fn passes_on_status(script: &str, program: &str) -> bool {
    with_interpreter(script).is_some_and(|(script, interpreter, flags)| {
        SHELLS.contains(&interpreter) && shell::passes_on_status(script, flags, program)
    })
}

/// Whether it may kill a process of its own, which the shell then reports.
pub(crate) fn may_kill(script: &str) -> bool {
    script.split(|c: char| !c.is_ascii_alphanumeric()).any(|word| matches!(word, "kill" | "pkill" | "killall"))
}

/// The script without a byte order mark, its interpreter, and the flags in its first line.
fn with_interpreter(script: &str) -> Option<(&str, &str, impl Iterator<Item = &str>)> {
    let script = script.trim_start_matches('\u{feff}');
    if script.len() > MAX_SCRIPT_BYTES {
        return None;
    }
    let mut words = script.lines().next()?.strip_prefix("#!")?.split_whitespace().map(file_name);
    let interpreter = words.find(|&word| word != "env" && !word.starts_with('-'))?;
    Some((script, interpreter, words))
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// Commands that succeed whatever came before them.
const ALWAYS_SUCCEED: &str = ": cd conda date deactivate df echo env exit export hostname ls module popd printenv printf \
    pwd rm rmdir sleep sync tee touch true uname unset wait whoami";
/// Other commands that prepare for the program, or tidy up after it.
const CHORES: &str = ". [ [[ activate alias awk basename break bzip2 cat chmod cmsenv cmsrel continue cp curl cut \
    declare dirname du eos eval false find free gfal-copy git grep gunzip gzip head id ifdh kill klist ln local lscpu \
    lspci mamba micromamba mkdir mv nvidia-smi pelican pip pip3 ps pushd read readonly return rsync scp scram scramv1 sed \
    set shift shopt sort source stashcp tail tar test trap tree type ulimit umask unzip voms-proxy-info wc wget which \
    xrdcp xrdfs xz zip";

fn always_succeeds(command: &str) -> bool {
    ALWAYS_SUCCEED.split(' ').any(|name| name == command)
}

fn is_chore(command: &str) -> bool {
    always_succeeds(command) || CHORES.split(' ').any(|name| name == command)
}
