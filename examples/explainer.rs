//! A hold explainer: `cargo run --example explainer LOG`, or `cargo run --example explainer 'A HOLD REASON'`
//!
//! It prints each cause with its facts and what to type.

use std::path::Path;
use std::process::ExitCode;

use htlog::{Fact, Finding, Inspection, ReadOptions, Remedy};

fn main() -> ExitCode {
    let Some(subject) = std::env::args_os().nth(1) else {
        eprintln!("give a log, a folder or a hold reason");
        return ExitCode::FAILURE;
    };
    let (findings, errors) = if Path::new(&subject).exists() {
        let inspection = Inspection::read_with(&[subject], &ReadOptions::default());
        let holds = inspection.holds(None);
        println!("{} of {} jobs held", holds.held, holds.jobs);
        (holds.findings, inspection.errors())
    } else {
        (htlog::explain(&subject.to_string_lossy(), None, None), Vec::new())
    };
    for finding in &findings {
        print_finding(finding);
    }
    for error in &errors {
        eprintln!("{}", error.to_string().escape_debug());
    }
    if errors.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn print_finding(finding: &Finding) {
    // A summary quotes the log, so it is escaped for the terminal. A command is safe as it is.
    println!("{}: {}", finding.id, finding.summary.escape_debug());
    for (name, fact) in finding.facts() {
        match fact {
            Fact::Integer(number) => println!("  {name} = {number}"),
            Fact::Text(text) => println!("  {name} = {text:?}"),
            _ => {}
        }
    }
    match finding.action {
        Some(Remedy::Release) => println!("  Once the cause is gone, the jobs can be released."),
        Some(Remedy::Edit) => println!("  The jobs must be edited, and then released."),
        Some(Remedy::Resubmit) => println!("  The jobs must be submitted again."),
        _ => {}
    }
    for command in finding.fixes.iter().filter_map(|fix| fix.command.as_ref()) {
        println!("  $ {command}");
    }
}
