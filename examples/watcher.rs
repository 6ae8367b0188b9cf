//! A map-status watcher: `cargo run --example watcher [PATH...]`
//!
//! It prints HTMap's maps at each change, and ends when there is nothing more to come. With no path it watches
//! `HTMAP_DIR`. A log that is no map's is shown by its jobs.

use std::process::ExitCode;
use std::time::Duration;

use htlog::{Inspection, Progress, ReadOptions, Watcher};

fn main() -> ExitCode {
    let paths: Vec<_> = std::env::args_os().skip(1).collect();
    let options = ReadOptions::default();
    let opened = match paths.is_empty() {
        true => Watcher::of_maps(&["*"], &options),
        false => Ok(Watcher::with_options(&paths, &options)),
    };
    match opened {
        Ok(watcher) => watch(watcher),
        Err(error) => {
            eprintln!("{error}");
            ExitCode::FAILURE
        }
    }
}

fn watch(mut watcher: Watcher) -> ExitCode {
    let mut shown = Vec::new();
    loop {
        if watcher.poll(Duration::from_secs(1)) {
            let lines = describe(watcher.inspection());
            for line in lines.iter().filter(|line| !shown.contains(*line)) {
                // Tags and errors come from files, so they are escaped for the terminal.
                println!("{}", line.escape_debug());
            }
            shown = lines;
        }
        match watcher.inspection().progress() {
            Progress::Pending if !watcher.is_exhausted() => {}
            Progress::Succeeded => return ExitCode::SUCCESS,
            _ => return ExitCode::FAILURE,
        }
    }
}

fn describe(inspection: &Inspection) -> Vec<String> {
    let mut lines = Vec::new();
    for map in inspection.maps(&[]).maps {
        let present = map.states.iter().filter(|&(_, &count)| count > 0);
        let states: Vec<String> = present.map(|(state, count)| format!("{count} {}", state.name())).collect();
        lines.push(format!("{}: {}", map.tag, states.join(", ")));
        lines.extend(map.findings.iter().map(|finding| format!("  {}", finding.summary)));
    }
    if lines.is_empty() {
        lines.push(inspection.counts().to_string());
    }
    lines.extend(inspection.errors().iter().map(ToString::to_string));
    lines
}
