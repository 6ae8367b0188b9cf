//! The `htlog` command.

fn main() -> std::process::ExitCode {
    htlog::run_command_line()
}
