//! Whether a job's program can start, and passes on a failure.

use std::io::Read;
use std::path::Path;

use super::mistakes::{Mistake, Mistakes};
use crate::diagnose::RuleId::{ExecutableFormat, FailureMasked};
use crate::diagnose::shell::{Command, path_argument};
use crate::diagnose::wording::excerpt;
use crate::os;
use crate::script::{Cure, MAX_SCRIPT_BYTES, find_mask};
use crate::submit::Place;

const ELF: &[u8] = b"\x7fELF";

/// `command` is the line that names it.
pub(super) fn check(path: &Path, command: &Place, is_in_a_container: bool, mistakes: &mut Mistakes) {
    let mut head = Vec::new();
    let read =
        os::open_without_waiting(path).and_then(|it| it.take(MAX_SCRIPT_BYTES as u64 + 1).read_to_end(&mut head));
    let name = os::without_dots(path).to_string_lossy().into_owned();
    if let Err(error) = read {
        return mistakes.cannot_check(format!("{name} can't be read: {error}"));
    }
    let text = String::from_utf8_lossy(&head);
    let line_of = |line: usize| {
        let text = text.lines().nth(line - 1).unwrap_or_default();
        Place { file: name.as_str().into(), line, text: excerpt(text.trim(), 200).into() }
    };
    let cannot_start =
        |place: &Place, why: &str| Mistake::new(ExecutableFormat, place, format!("{name} can't start: {why}"));
    let first = text.split('\n').next().unwrap_or_default();
    let mistake = match first.strip_prefix("#!").map(str::trim_start) {
        _ if head.starts_with(ELF) => return,
        _ if head.is_empty() => cannot_start(command, "it is empty").fix("Put the program in that file."),
        None if first.starts_with("\u{feff}#!") => cannot_start(&line_of(1), "it starts with a byte order mark")
            .fix("Save it as UTF-8 without a byte order mark (BOM)."),
        None if head.contains(&0) => cannot_start(command, "it is no script, and no Linux program")
            .fix("Build it for Linux, unless the pool has hosts of its kind.")
            .error_if(false),
        // A container's own shell may run it.
        None => cannot_start(&line_of(1), "its first line is not a `#!` line")
            .at(&line_of(1).text)
            .fix(format!("Make this its very first line: `{}`", first_line_for(&name)))
            .error_if(!is_in_a_container),
        Some(_) if first.contains('\r') => cannot_start(&line_of(1), "it has Windows line ends").run(
            "This changes them to Unix line ends.",
            Command::new(["sed", "-i", r"s/\r$//"]).arg(path_argument(Path::new(&name))),
        ),
        Some(interpreter) if !interpreter.starts_with(['/', '.']) => {
            cannot_start(&line_of(1), "its `#!` line has no full path")
                .fix(format!("Write the interpreter's full path, as in `{}`.", first_line_for(&name)))
        }
        Some(_) => {
            let Some(mask) = find_mask(&text, "").filter(|mask| mask.always_succeeds) else { return };
            let summary =
                format!("`{}` hides a failure of the program, so the job would count as a success", mask.command);
            let place = line_of(mask.line);
            let mistake = Mistake::new(FailureMasked, &place, summary).at(&place.text);
            let mistake = mistake.fix(format!("In {name}, {}.", mask.cure));
            match &mask.cure {
                Cure::Replace { line, text } if *line == mask.line => mistake.corrected(text.trim()),
                _ => mistake,
            }
        }
    };
    mistakes.add(mistake);
}

fn first_line_for(name: &str) -> &'static str {
    match name.rsplit('.').next() {
        Some("py") => "#!/usr/bin/env python3",
        Some("R" | "r") => "#!/usr/bin/env Rscript",
        Some("pl") => "#!/usr/bin/env perl",
        _ => "#!/bin/bash",
    }
}
