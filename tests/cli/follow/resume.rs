//! A reader that is stopped and resumed loses and repeats nothing.

use std::io::Write;

use htlog::{Cursor, Entry, ErrorKind, ParseCursorError, Reader};

use super::*;

fn describe(entry: Entry<'_>) -> String {
    match entry {
        Entry::Event(event) => event.job().to_string(),
        other => format!("{other:?}"),
    }
}

fn rest(reader: &mut Reader) -> Vec<String> {
    let mut entries = Vec::new();
    while let Some(entry) = reader.next_entry().unwrap() {
        entries.push(describe(entry));
    }
    entries
}

fn stored(reader: &Reader) -> Cursor {
    serde_json::from_str(&serde_json::to_string(&reader.cursor()).unwrap()).unwrap()
}

fn cursor_at_end(log: &Path) -> Cursor {
    let mut reader = Reader::open(log).unwrap();
    rest(&mut reader);
    stored(&reader)
}

fn gzip(text: &[u8]) -> Vec<u8> {
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(text).unwrap();
    gzip.finish().unwrap()
}

#[test]
fn resuming_after_every_event_gives_what_one_read_gives() {
    let desk = Desk::new();
    desk.write("packed.log.gz", gzip(&fs::read(fixture("pool/steered.log")).unwrap()));
    let mut logs = vec![desk.path("packed.log.gz"), fixture("every-event.log").into()];
    for folder in ["traps", "pool"] {
        logs.extend(fs::read_dir(fixture(folder)).unwrap().map(|entry| entry.unwrap().path()));
    }
    logs.retain(|log| log.to_str().unwrap().contains(".log"));
    assert!(logs.len() > 30);
    for log in logs {
        let whole = |event: &htlog::Event<'_>| (event.line(), serde_json::to_string(event).unwrap());
        let (mut expected, mut resumed) = (Vec::new(), Vec::new());
        if htlog::read_events(&log, |event| expected.push(whole(event))).is_err() {
            continue;
        }
        let mut reader = Reader::open(&log).unwrap();
        while let Some(entry) = reader.next_entry().unwrap() {
            if let Entry::Event(event) = entry {
                resumed.push(whole(&event));
                reader = Reader::resume(&log, &stored(&reader)).unwrap();
            }
        }
        assert_eq!(resumed, expected, "{}", log.display());
    }
}

#[test]
fn a_log_of_many_chunks_is_resumed_in_the_middle() {
    let desk = Desk::new();
    desk.write("a.log", (0..9000).map(|proc| submitted(&format!("1.{proc}"))).collect::<String>());
    let mut reader = Reader::open(desk.path("a.log")).unwrap();
    for _ in 0..5000 {
        reader.next_entry().unwrap();
    }
    let entries = rest(&mut Reader::resume(desk.path("a.log"), &stored(&reader)).unwrap());
    assert!(entries.into_iter().eq((5000..9000).map(|proc| format!("1.{proc}"))));
}

#[test]
fn a_half_written_record_waits_and_damage_is_told_once() {
    let desk = Desk::new();
    let (log, second) = (desk.path("a.log"), submitted("2.0"));
    desk.write("a.log", submitted("1.0") + &second[..50]);
    let mut reader = Reader::open(&log).unwrap();
    assert_eq!(rest(&mut reader), ["1.0"]);
    append(&log, second[50..].to_owned() + "\0\0\0");
    assert_eq!(rest(&mut reader), ["2.0"]);
    append(&log, submitted("3.0"));
    assert_eq!(rest(&mut reader), ["Damaged { line: 5 }", "3.0"]);
    assert!(rest(&mut reader).is_empty());
}

#[test]
fn rotation_is_followed_through_every_part() {
    let desk = Desk::new();
    let log = desk.path("EventLog");
    let header = |size: u32| event(8, "0.0", &format!("{:256}", format!("Global JobLog: ctime=1 size={size}")));
    for jobs_before in [0, 9] {
        let before: String = (0..jobs_before).map(|proc| submitted(&format!("1.{proc}"))).collect();
        desk.write("EventLog", header(0) + &before);
        let cursor = cursor_at_end(&log);
        desk.write("EventLog", header(999) + &before + &submitted("2.0"));
        fs::rename(&log, desk.path("EventLog.2")).unwrap();
        desk.write("EventLog.1.gz", gzip(submitted("3.0").as_bytes()));
        let mut reader = Reader::resume(&log, &cursor).unwrap();
        assert_eq!(rest(&mut reader), ["2.0", "Rotated", "3.0"]);
        desk.write("EventLog", submitted("4.0"));
        assert_eq!(rest(&mut Reader::resume(&log, &stored(&reader)).unwrap()), ["Rotated", "4.0"]);
    }
}

#[test]
fn truncation_and_replacement_are_told_before_the_new_events() {
    let desk = Desk::new();
    let log = desk.path("a.log");
    desk.write("a.log", submitted("1.0"));
    let cursor = cursor_at_end(&log);
    desk.write("a.log", submitted("2.0") + &submitted("3.0"));
    assert_eq!(stored(&Reader::resume(&log, &cursor).unwrap()), cursor);
    assert_eq!(rest(&mut Reader::resume(&log, &cursor).unwrap()), ["Truncated", "2.0", "3.0"]);
    desk.write("new", submitted("4.0"));
    fs::rename(desk.path("new"), &log).unwrap();
    assert_eq!(rest(&mut Reader::resume(&log, &cursor).unwrap()), ["Replaced", "4.0"]);
}

#[test]
fn a_cursor_fits_a_copy_of_its_log_and_no_other() {
    let desk = Desk::new();
    desk.write("a.log", submitted("1.0"));
    desk.write("copy/a.log", submitted("1.0") + &submitted("2.0"));
    desk.write("other/a.log", submitted("7.0") + &submitted("8.0"));
    let cursor = cursor_at_end(&desk.path("a.log"));
    assert_eq!(rest(&mut Reader::resume(desk.path("copy/a.log"), &cursor).unwrap()), ["2.0"]);
    for (log, kind) in [("other/a.log", ErrorKind::ForeignCursor), ("gone.log", ErrorKind::NotFound)] {
        let error = Reader::resume(desk.path(log), &cursor).unwrap_err();
        assert_eq!((error.path(), error.kind()), (&*desk.path(log), kind));
    }
}

#[test]
fn a_file_that_is_no_log_is_an_error() {
    let desk = Desk::new();
    desk.write("a.txt", "Dear Alice,\n");
    assert_eq!(Reader::open(desk.path("a.txt")).unwrap().next_entry().unwrap_err().kind(), ErrorKind::NotALog);
}

/// Programs have stored cursors like this one, so it must go on working.
const RELEASED: &str = "htlog-cursor-1.5eed.4d2.2.66.0.0.66.46b7e6ac.0.66.46b7e6ac.2d164c82";

#[test]
fn a_stored_cursor_of_version_1_still_works() {
    let desk = Desk::new();
    desk.write("a.log", submitted("1.0") + &submitted("2.0"));
    let cursor = format!("\u{feff}{RELEASED}\r\n").parse().unwrap();
    assert_eq!(rest(&mut Reader::resume(desk.path("a.log"), &cursor).unwrap()), ["2.0"]);
}

#[test]
fn a_cut_or_foreign_text_is_no_cursor() {
    for end in 0..RELEASED.len() {
        assert_eq!(RELEASED[..end].parse::<Cursor>(), Err(ParseCursorError::Damaged));
    }
    assert_eq!(RELEASED.replace(".2.", ".3.").parse::<Cursor>(), Err(ParseCursorError::Damaged));
    assert_eq!(RELEASED.replace("-1.", "-2.").parse::<Cursor>(), Err(ParseCursorError::UnknownVersion(2)));
    assert_eq!("{\"offset\": 12}".parse::<Cursor>(), Err(ParseCursorError::NotACursor));
}
