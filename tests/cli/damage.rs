//! Damage to one record loses no other.

mod search;

use proptest::prelude::*;

use super::*;

fn events(desk: &Desk, bytes: &[u8]) -> Vec<String> {
    desk.write("job.log", bytes);
    let mut events = Vec::new();
    let _ = htlog::read_events(desk.path("job.log"), |event| events.push(serde_json::to_string(event).unwrap()));
    events
}

#[test]
fn cutting_or_corrupting_one_record_loses_no_other() {
    let desk = Desk::new();
    for (log, closer) in [("pool/steered.log", "\n...\n"), ("pool/json.log", "\n}\n"), ("pool/xml.log", "\n</c>\n")] {
        let text = fs::read_to_string(fixture(log)).unwrap();
        let records: Vec<&str> = text.split_inclusive(closer).collect();
        let whole = events(&desk, text.as_bytes());
        let harm =
            (0..whole.len(), any::<prop::sample::Index>(), prop::option::of(prop::collection::vec(any::<u8>(), 1..20)));
        let check = |(victim, at, noise): (usize, prop::sample::Index, Option<Vec<u8>>)| {
            let mut record = records[victim].as_bytes().to_vec();
            let at = at.index(record.len());
            match noise {
                Some(noise) => drop(record.splice(at..(at + noise.len()).min(record.len()), noise)),
                None => record.truncate(at),
            }
            let read = events(
                &desk,
                &[records[..victim].concat().as_bytes(), &record, records[victim + 1..].concat().as_bytes()].concat(),
            );
            prop_assert!(
                read.starts_with(&whole[..victim]) && read.ends_with(&whole[victim + 1..]) && read.len() <= whole.len()
            );
            Ok(())
        };
        runner(400).run(&harm, check).unwrap_or_else(|failure| panic!("{log}: {failure}"));
    }
}

#[test]
fn damage_is_reported_with_its_line() {
    let desk = Desk::new();
    desk.write("a.log", format!("{}005 (1.0.000) 2025-03-04 10:00:00 Job termi{}", submitted("1.0"), submitted("1.1")));
    let status = desk.json(&["status", "a.log"]);
    let damage = status["findings"].as_array().unwrap().iter().find(|finding| finding["id"] == "log-damaged").unwrap();
    assert_eq!(status["states"]["idle"], 2);
    assert!(damage["evidence"][0].as_str().unwrap().starts_with("a.log:3: a record that was cut short"));
}

#[test]
fn a_log_of_many_batches_keeps_its_order_and_its_line_numbers() {
    let desk = Desk::new();
    desk.write("a.log", (0..20_000).map(|proc| submitted(&format!("1.{proc}"))).collect::<String>());
    let mut seen = Vec::new();
    htlog::read_events(desk.path("a.log"), |event| seen.push((event.job().proc() as u64, event.line()))).unwrap();
    assert!(seen.into_iter().eq((0..20_000).map(|proc| (proc, proc * 2 + 1))));
}
