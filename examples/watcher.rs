//! Prints the counts at each change, until nothing more can happen: `cargo run --example watcher job.log`

use std::process::ExitCode;
use std::time::Duration;

use htlog::{AskQueue, Progress, Watcher};

fn main() -> ExitCode {
    let paths: Vec<String> = std::env::args().skip(1).collect();
    let mut watcher = Watcher::new(&paths, AskQueue::IfNeeded);
    let mut last = None;
    loop {
        if !watcher.poll(Duration::from_secs(1)) {
            continue;
        }
        let counts = watcher.inspection().counts();
        if last.replace(counts) != Some(counts) {
            println!("{counts}");
        }
        match watcher.inspection().progress() {
            Progress::Pending => {}
            Progress::Succeeded => return ExitCode::SUCCESS,
            _ => return ExitCode::FAILURE,
        }
    }
}
