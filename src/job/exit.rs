//! What an exit code or a signal means.

use super::state::Exit;

fn signal_meaning(signal: i32) -> Option<&'static str> {
    Some(match signal {
        1 => "SIGHUP: its session was closed",
        2 => "SIGINT: it was interrupted",
        3 => "SIGQUIT: it was told to quit",
        4 => "SIGILL: it was built for a newer processor than the host's",
        6 => "SIGABRT: it aborted itself, as on a failed assertion",
        7 => "SIGBUS: a mapped file went away, or shared memory ran out",
        8 => "SIGFPE: an arithmetic error, such as a division by zero",
        9 => "SIGKILL: it was killed, most often for using too much memory",
        11 => "SIGSEGV: it crashed on a bad memory access",
        13 => "SIGPIPE: it wrote to a closed pipe",
        15 => "SIGTERM: something told it to stop",
        24 => "SIGXCPU: it went over a limit on CPU time",
        25 => "SIGXFSZ: it went over a limit on file size",
        _ => return None,
    })
}

/// `exit code 127 (a command was not found)`.
pub(crate) fn describe_exit(exit: Exit) -> String {
    let meaning = match exit {
        Exit::Code(126) => Some("a command could not be run: it is not executable".into()),
        Exit::Code(127) => Some("a command or a shared library was not found".into()),
        Exit::Code(code @ 129..=192) => signal_meaning(code - 128).map(|meaning| format!("a child got {meaning}")),
        Exit::Signal(signal) => signal_meaning(signal).map(String::from),
        Exit::Code(_) => None,
    };
    meaning.map_or_else(|| exit.to_string(), |meaning| format!("{exit} ({meaning})"))
}
