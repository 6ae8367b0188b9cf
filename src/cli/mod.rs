//! The command line: one small file a command. clap's types stop here.

mod check;
mod dags;
mod doctor;
mod events;
mod explain;
mod fix;
mod jobs;
mod logs;
mod manual;
mod maps;
mod notify;
mod output;
mod report;
mod rerun;
mod save;
mod show;
mod status;
mod usage;
mod values;
mod verify;
mod wait;
mod watch;
mod words;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser};

use output::complain;

/// The exit statuses that scripts rely on.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Exit {
    Done = 0,
    Trouble = 1,
    BadInput = 2,
    Blocked = 3,
    TimedOut = 4,
    Interrupted = 130,
}

/// Says what state your HTCondor jobs are in, why they are stuck, and what to type next.
///
/// With no command, `htlog [PATH...]` is `htlog status`, and `htlog 12.0` or `htlog NODE` is `htlog show`.
#[derive(Parser)]
#[command(
    name = "htlog",
    version,
    max_term_width = 100,
    after_help = "Examples:
  htlog check job.sub && condor_submit job.sub
  htlog                what state are this folder's jobs in, and what is wrong?
  htlog --mine         the same for all my jobs in the queue
  htlog 1234.0         what happened to this job?

The schedd is the HTCondor service that keeps your queue and writes your log. It
may run on another host. A shadow is its helper for one running job.

Exit status: 0 done; 1 a hold, an error or a failure (check, holds, doctor, wait);
2 bad usage or input; 3 holds block all that is left (wait); 4 timed out (wait)."
)]
enum Command {
    /// Finds the mistakes of a submit file or a DAG, before you submit it. Exits 1 on an error
    #[command(after_help = "Examples:\n  htlog check job.sub && condor_submit job.sub\n  htlog check job.sub size=3")]
    Check(check::Check),
    /// Counts jobs by state, and says what is wrong, worst first
    #[command(after_help = "Examples:\n  htlog status job.log\n  htlog status runs/ --since 2h --by log")]
    Status(status::Status),
    /// Groups held jobs by root cause, each with its fix. Exits 1 if a job is held
    #[command(after_help = "Examples:\n  htlog holds job.log\n  htlog holds --job 1234 --json")]
    Holds(status::Holds),
    /// Lists jobs, one a row
    #[command(after_help = "Examples:\n  htlog jobs job.log --state failed,held\n  htlog jobs --csv > jobs.csv")]
    Jobs(jobs::Jobs),
    /// Shows one job or DAG node: its timeline, usage and findings
    #[command(after_help = "Example:\n  htlog show 1234.0 job.log")]
    Show(show::Show),
    /// Writes a submit file for just the failed and removed jobs. For a DAG or a map, prints the command
    #[command(after_help = "Examples:\n  htlog rerun job.log -o again.sub\n  htlog rerun --job 1234 | condor_submit")]
    Rerun(rerun::Rerun),
    /// Raises requests, releases and retries your jobs, where that will help. The only command that changes them
    #[command(after_help = "Examples:
  htlog fix job.log
  htlog fix --follow --yes --verify --retries 2 && ./merge.sh")]
    Fix(fix::Fix),
    /// Prints events
    #[command(
        after_help = "Examples:\n  htlog events job.log --type held,evicted\n  htlog events job.log --follow --json"
    )]
    Events(events::Events),
    /// Prints the last few events, and then follows
    #[command(after_help = "Example:\n  htlog tail -n 20 job.log")]
    Tail(events::Tail),
    /// Gives the cause behind a hold reason, a code, a traceback, or condor_q's output
    #[command(after_help = "Examples:\n  condor_q -hold | htlog explain
  htlog explain 13/2
  htlog explain memory-exceeded")]
    Explain(explain::Explain),
    /// Says whether the schedd can write a log in a folder, and where to move it if not
    #[command(after_help = "Examples:\n  htlog doctor\n  htlog doctor --probe-schedd /scratch/me/run")]
    Doctor(doctor::Doctor),
    /// Lists DAGs by node state, with the first cause of each failure and the command that resumes it
    #[command(after_help = "Examples:\n  htlog dags flow.dag\n  htlog dags --state failed,blocked")]
    Dags(dags::Dags),
    /// Lists HTMap's maps by component state, with findings
    #[command(after_help = "Examples:\n  htlog maps\n  htlog maps 'fit-*' --state errored")]
    Maps(maps::Maps),
    /// Shows jobs or maps live, with progress bars and findings
    #[command(after_help = "Examples:\n  htlog watch runs/\n  htlog watch --maps")]
    Watch(watch::Watch),
    /// Waits until nothing more can happen. Exits 0 on success, 1 on a failure, 3 on holds, 4 on timeout
    #[command(after_help = "Examples:
  htlog wait job.log --verify --timeout 2h && ./merge.sh
  htlog wait --map fit --hold-grace 10m")]
    Wait(wait::Wait),
    /// Compares use with requests, and says what to request next time
    #[command(after_help = "Example:\n  htlog usage job.log --job 1234")]
    Usage(usage::Usage),
    /// Writes one HTML page with findings and plots, to send to a help desk
    #[command(after_help = "Example:\n  htlog report job.log --redact -o report.html")]
    Report(report::Report),
    /// Prints a completion script for a shell
    #[command(after_help = "Example:\n  source <(htlog completions bash)")]
    Completions(manual::Completions),
    /// Prints the man page
    #[command(after_help = "Example:\n  htlog man | man -l -")]
    Man,
}

/// Runs the command that the process was given.
pub fn run() -> ExitCode {
    ExitCode::from(run_words(std::env::args_os().collect()))
}

/// Runs the command in `words`, of which the first is the program's name, and gives its exit status.
pub(crate) fn run_words(words: Vec<OsString>) -> u8 {
    let mut doubt = None;
    let outcome = words::with_a_command(words, &Command::command()).and_then(|typed| {
        doubt = typed.doubt;
        run_command(Command::from_arg_matches(&manual::with_groups(Command::command()).get_matches_from(typed.words))?)
    });
    let exit = outcome.unwrap_or_else(|error| {
        complain(format!("{error:#}"));
        if let Some(doubt) = doubt {
            complain(doubt);
        }
        Exit::BadInput
    });
    exit as u8
}

fn run_command(command: Command) -> anyhow::Result<Exit> {
    match command {
        Command::Check(command) => command.run(),
        Command::Status(command) => command.run(),
        Command::Holds(command) => command.run(),
        Command::Jobs(command) => command.run(),
        Command::Show(command) => command.run(),
        Command::Rerun(command) => command.run(),
        Command::Fix(command) => command.run(),
        Command::Events(command) => command.run(),
        Command::Tail(command) => command.run(),
        Command::Explain(command) => command.run(),
        Command::Doctor(command) => command.run(),
        Command::Dags(command) => command.run(),
        Command::Maps(command) => command.run(),
        Command::Watch(command) => command.run(),
        Command::Wait(command) => command.run(),
        Command::Usage(command) => command.run(),
        Command::Report(command) => command.run(),
        Command::Completions(command) => command.run(),
        Command::Man => manual::man_page(),
    }
}
