//! Input past a limit is refused, with the limit named.

use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use htlog::{AskQueue, ErrorKind, Inspection, Progress, ReadOptions};

use super::*;

#[test]
fn an_oversized_record_is_skipped_and_its_neighbours_are_kept() {
    let desk = Desk::new();
    desk.write("a.log", [submitted("1.0"), held("1.0", &"x".repeat(12 << 20), 1, 0), submitted("1.1")].concat());
    let outcome = desk.run(&["events", "a.log"]);
    assert_eq!(outcome.out.lines().count(), 2);
    assert!(outcome.err.contains("limit of 1 MiB") && outcome.err.lines().count() <= 3, "{}", outcome.err);
}

#[test]
fn a_gzip_bomb_of_nuls_is_given_up_on() {
    let desk = Desk::new();
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(&vec![0; 1 << 20]).unwrap();
    desk.write("a.log.gz", gzip.finish().unwrap().repeat(4096));
    let outcome = desk.run(&["status", "a.log.gz"]);
    assert!(outcome.status == 2 && outcome.err.contains("stopped reading after 16 MiB"), "{}", outcome.err);
}

#[test]
fn a_zstd_bomb_of_empty_records_is_given_up_on() {
    let desk = Desk::new();
    let text = ("x".repeat(4000) + "\n...\n").repeat(256);
    let frame = ruzstd::encoding::compress_to_vec(text.as_bytes(), ruzstd::encoding::CompressionLevel::Fastest);
    desk.write("a.log.zst", frame.repeat(4096));
    let outcome = desk.run(&["status", "a.log.zst"]);
    assert!(outcome.status == 2 && outcome.err.contains("stopped reading after 16 MiB"), "{}", outcome.err);
}

#[test]
fn a_packed_log_that_asks_for_a_huge_window_is_refused() {
    let desk = Desk::new();
    // A zstd frame whose header asks for 2 GiB.
    desk.write("a.log.zst", b"\x28\xb5\x2f\xfd\x00\xa8\x01\x00\x00");
    let outcome = desk.run(&["status", "a.log.zst"]);
    assert!(outcome.status == 2 && outcome.err.contains("over the limit of 128 MiB"), "{}", outcome.err);
}

#[test]
fn endless_nesting_loses_only_its_record() {
    let desk = Desk::new();
    let json = format!("{{\n\"EventTypeNumber\": 0, \"a\": {}\n}}\n", "[".repeat(100_000));
    let xml = format!("<c>\n<a n=\"EventTypeNumber\">{}\n</c>\n", "<l>".repeat(100_000));
    desk.write("alone.log", &xml);
    desk.write("a.log", [submitted("1.0"), json, xml, submitted("1.1")].concat());
    assert_eq!(desk.json(&["status", "a.log"])["jobs"], 2);
    for (log, records) in [("a.log", 2), ("alone.log", 1)] {
        assert_eq!(desk.run(&["events", log]).err.matches("nested past the limit").count(), records);
    }
}

#[test]
fn a_read_that_is_stopped_says_so_and_proves_nothing() {
    let desk = Desk::new();
    desk.write("a.log", submitted("1.0") + &ended("1.0", 0));
    let flag = Arc::new(AtomicBool::new(false));
    let options = ReadOptions::default().ask(AskQueue::Never).stop_flag(flag.clone());
    assert_eq!(Inspection::read_with(&[desk.path("")], &options).progress(), Progress::Succeeded);
    flag.store(true, Ordering::Relaxed);
    let stopped = Inspection::read_with(&[desk.path("")], &options);
    assert_ne!(stopped.progress(), Progress::Succeeded);
    assert_eq!(stopped.errors()[0].kind(), ErrorKind::Stopped);
}

#[test]
fn a_proc_of_two_billion_is_just_an_id() {
    let desk = Desk::new();
    desk.write("a.log", submitted("2000000000.2000000000") + &ended("2000000000.2000000000", 1));
    assert_eq!(desk.json(&["status", "a.log"])["findings"][0]["jobs"][0], "2000000000.2000000000");
}
