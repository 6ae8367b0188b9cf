//! A Python launcher that starts the program, and drops its status.

use super::{Cure, Mask, file_name, is_chore};

/// The last call that is a whole line, and whose result nothing takes.
pub(super) fn find_mask(script: &str) -> Option<Mask> {
    let calls = script.lines().zip(1..).filter_map(|(line, number)| {
        let call = line.trim();
        let (function, arguments) = call.strip_suffix(')')?.split_once('(')?;
        let cured = match function {
            "os.system" | "subprocess.call" => format!("assert {call} == 0"),
            "subprocess.run" if !arguments.contains("check") => format!("{call}.check_returncode()"),
            _ => return None,
        };
        let command = arguments.split_once(['"', '\'']).and_then(|(_, text)| text.split([' ', '"', '\'']).next());
        let is_whole = arguments.matches('(').count() == arguments.matches(')').count();
        if !is_whole || call.contains('#') || command.is_some_and(|command| is_chore(file_name(command))) {
            return None;
        }
        let cure = Cure::Replace { line: number, text: line.replacen(call, &cured, 1) };
        Some(Mask { line: number, command: call.into(), always_succeeds: true, cure })
    });
    calls.last()
}
