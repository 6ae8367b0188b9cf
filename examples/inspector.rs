//! Counts a log's jobs by state, and the starts on each slot: `cargo run --example inspector job.log`

use std::collections::BTreeMap;

use htlog::{AskQueue, Body, Inspection};

fn main() -> anyhow::Result<()> {
    let log = std::env::args().nth(1).ok_or_else(|| anyhow::anyhow!("name a log"))?;

    let inspection = Inspection::read(&[&log], AskQueue::Never);
    println!("{}", inspection.counts());
    for job in inspection.jobs().filter(|job| job.exit_code().is_some_and(|code| code != 0)) {
        println!("{} failed after {} s on {:?}", job.id(), job.wall_seconds(), job.host().unwrap_or("no known host"));
    }

    let mut starts = BTreeMap::<String, u64>::new();
    htlog::read_events(&log, |event| {
        if let Body::Execute { slot_name: Some(slot), .. } = event.body() {
            *starts.entry(slot.into_owned()).or_default() += 1;
        }
    })?;
    println!("starts by slot: {starts:?}");
    Ok(())
}
