//! A log inspector: `cargo run --example inspector PATH...`
//!
//! It prints each workflow with its units that need a look, and what the jobs should request next time.

use std::process::ExitCode;

use htlog::results::Grouping;
use htlog::{Inspection, Outcome, ReadOptions, Unit};

const MOST_UNITS: usize = 10;

fn main() -> ExitCode {
    let paths: Vec<_> = std::env::args_os().skip(1).collect();
    let inspection = Inspection::read_with(&paths, &ReadOptions::default());

    // Names and reasons come from the logs, so they are escaped for the terminal.
    for workflow in inspection.workflows() {
        println!("{}: {}", workflow.name().escape_debug(), workflow.outcomes());
        let needs_a_look = |unit: &Unit<'_>| matches!(unit.outcome(), Outcome::Held | Outcome::Failed);
        for unit in workflow.units().filter(needs_a_look).take(MOST_UNITS) {
            println!("  {} {}", unit.name().escape_debug(), unit.outcome().name());
            for job in unit.jobs() {
                let host = job.host.unwrap_or("no host");
                let why = job.reason.or(job.error).unwrap_or("no reason is known");
                let story = format!("job {} {}, after {} s on {host}: {why}", job.id, job.state, job.wall_seconds);
                println!("    {}", story.escape_debug());
            }
        }
    }
    for advice in inspection.usage(Grouping::default()).overall.advice {
        println!("next time: {}  # {}", advice.line, advice.reason);
    }

    let errors = inspection.errors();
    for error in &errors {
        eprintln!("{}", error.to_string().escape_debug());
    }
    if errors.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
