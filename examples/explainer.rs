//! Explains the holds in a log, or a hold reason: `cargo run --example explainer job.log`

use std::path::Path;

use htlog::{AskQueue, Inspection, Severity};

fn main() {
    let subject = std::env::args().nth(1).unwrap_or_default();
    let findings = match Path::new(&subject).exists() {
        true => Inspection::read(&[&subject], AskQueue::IfNeeded).findings(),
        false => htlog::explain(&subject, None, None),
    };
    for finding in findings.iter().filter(|finding| finding.severity != Severity::Note) {
        // A summary quotes the log, so it is escaped for the terminal. A command is safe as it is.
        println!("{}: {}", finding.id, finding.summary.escape_debug());
        for command in finding.fixes.iter().filter_map(|fix| fix.command.as_ref()) {
            println!("  {command}");
        }
    }
}
