//! The library gives what the commands print.

use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use htlog::results::{Grouping, WaitOutcome};
use htlog::{AskQueue, ErrorKind, Inspection, Outcome, Progress, ReadOptions, WaitRules, Watcher, WorkflowKind};
use serde::Serialize;
use serde_json::Value;

use super::{Desk, fixture, submitted};

fn options() -> ReadOptions {
    ReadOptions::default().ask(AskQueue::Never)
}

fn as_printed(result: impl Serialize) -> Value {
    let mut json: Value = serde_json::from_str(&serde_json::to_string(&result).unwrap()).unwrap();
    json["schema"] = 1.into();
    json
}

/// Every job in these has ended, so no figure depends on the clock.
#[test]
fn a_result_is_the_commands_json() {
    for name in ["pool/retries.log", "pool/dag", "dags/rescued"] {
        let (desk, path) = (Desk::new(), fixture(name));
        // Paths are shown from the current folder, so the command gets this process's.
        let printed = |words: &[&str]| {
            let mut command = desk.command(&[words, &[&path, "--no-queue", "--json"]].concat());
            super::Outcome::of(command.current_dir(std::env::current_dir().unwrap())).out
        };
        let document = |words: &[&str]| serde_json::from_str::<Value>(&printed(words)).unwrap();
        let id = Inspection::read(&[&path], AskQueue::Never).jobs().last().unwrap().id();
        let inspection = Inspection::read_with(&[&path], &options().timeline(id));

        assert_eq!(as_printed(inspection.status(Grouping::default())), document(&["status"]), "{name}");
        assert_eq!(as_printed(inspection.holds(None)), document(&["holds"]), "{name}");
        assert_eq!(as_printed(inspection.usage(Grouping::default())), document(&["usage"]), "{name}");
        assert_eq!(as_printed(inspection.dags(&[])), document(&["dags"]), "{name}");
        assert_eq!(as_printed(inspection.story(id).unwrap()), document(&["show", &id.to_string()]), "{name}");
        let records = inspection.job_records().map(|record| serde_json::to_string(&record).unwrap() + "\n");
        assert_eq!(records.collect::<String>(), printed(&["jobs"]), "{name}");
    }
}

#[test]
fn a_maps_units_are_its_components() {
    let inspection = Inspection::read_maps(&[&fixture("htmap"), "some-errors", "typo"], &options());
    let [map] = inspection.workflows().collect::<Vec<_>>()[..] else { panic!("one map is wanted") };
    assert_eq!((map.kind(), map.name(), map.progress()), (WorkflowKind::Map, "some-errors".into(), Progress::Failed));
    let failed = map.units().filter(|unit| unit.outcome() == Outcome::Failed);
    assert_eq!(failed.map(|unit| unit.name()).collect::<Vec<_>>(), ["0", "2", "3", "4"]);
    assert_eq!(map.units().flat_map(|unit| unit.jobs()).count(), 6);
    assert_eq!(inspection.errors()[0].path().to_str(), Some("typo"));
}

#[test]
fn a_stopped_read_proves_nothing() {
    let stopped = options().stop_flag(Arc::new(AtomicBool::new(true)));
    let inspection = Inspection::read_with(&[fixture("traps/crlf.log")], &stopped);
    assert_eq!(inspection.errors()[0].kind(), ErrorKind::Stopped);
    assert_ne!(inspection.progress(), Progress::Succeeded);
}

#[test]
fn a_wait_ends_at_its_stop_flag() {
    let (desk, flag) = (Desk::new(), Arc::new(AtomicBool::new(false)));
    desk.write("job.log", submitted("12.0"));
    let mut watcher = Watcher::with_options(&[desk.path("job.log")], &options().stop_flag(flag.clone()));
    watcher.poll(Duration::ZERO);
    assert!(!watcher.is_exhausted());
    flag.store(true, std::sync::atomic::Ordering::Relaxed);
    assert_eq!(watcher.wait(WaitRules::default()).outcome, WaitOutcome::TimedOut);
}

#[test]
fn a_packed_log_has_no_more_to_come() {
    let (desk, mut packer) = (Desk::new(), flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast()));
    packer.write_all(submitted("12.0").as_bytes()).unwrap();
    desk.write("job.log.gz", packer.finish().unwrap());
    let mut watcher = Watcher::with_options(&[desk.path("job.log.gz")], &options());
    assert_eq!(watcher.wait(WaitRules::default()).status.jobs, 1);
    assert!(watcher.is_exhausted());
}
