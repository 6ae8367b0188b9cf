//! Following loses and repeats nothing.

mod moves;
mod resume;

use std::io::{BufRead, BufReader, Write};
use std::process::Child;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use htlog::{AskQueue, Inspection, Watcher};
use proptest::prelude::*;

use super::*;

/// Only a failing test waits this long.
const PATIENCE: Duration = Duration::from_secs(30);

struct Follower(Child, mpsc::Receiver<Value>);

impl Follower {
    fn start(desk: &Desk, args: &[&str]) -> Self {
        let mut child = desk.command(args).arg("--json").stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let (lines, (sender, receiver)) = (BufReader::new(child.stdout.take().unwrap()).lines(), mpsc::channel());
        std::thread::spawn(move || {
            lines.map_while(Result::ok).try_for_each(|line| sender.send(serde_json::from_str(&line).unwrap()))
        });
        Self(child, receiver)
    }

    fn next(&self) -> Value {
        self.1.recv_timeout(PATIENCE).unwrap()
    }
}

impl Drop for Follower {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

#[test]
fn any_split_of_the_bytes_gives_the_same_events() {
    let logs = [
        "pool/steered.log",
        "pool/json.log",
        "pool/xml.log",
        "pool/disk-freed.log",
        "traps/crlf.log",
        "traps/latin-1.log",
    ];
    let bytes: Vec<u8> = logs.iter().flat_map(|log| fs::read(fixture(log)).unwrap()).collect();
    let check = |mut cuts: Vec<usize>| {
        let desk = Desk::new();
        desk.write("a.log", "");
        let follower = Follower::start(&desk, &["events", "--follow", "a.log"]);
        cuts.extend([0, bytes.len()]);
        cuts.sort_unstable();
        for piece in cuts.windows(2) {
            append(&desk.path("a.log"), &bytes[piece[0]..piece[1]]);
            std::thread::sleep(Duration::from_millis(1));
        }
        let whole = desk.run(&["events", "--json", "a.log"]).rows();
        prop_assert!(whole.len() > 100 && whole.into_iter().all(|event| event == follower.next()));
        Ok(())
    };
    runner(6).run(&prop::collection::vec(0..bytes.len(), 20..200), check).unwrap();
}

#[test]
fn appends_torn_writes_truncation_and_rotation_lose_and_repeat_nothing() {
    let check = |steps: Vec<(u8, usize)>| {
        let desk = Desk::new();
        let (log, follower) = (desk.path("a.log"), Follower::start(&desk, &["events", "--follow", "a.log"]));
        for (cluster, (step, at)) in steps.into_iter().chain([(0, 0)]).enumerate() {
            let record = submitted(&format!("{cluster}.0"));
            match step {
                0 => {}
                1 => append(&log, &submitted("999.0")[..at]),
                2 => desk.write("a.log", ""),
                3 => drop(fs::rename(&log, desk.path("a.log.old"))),
                _ => drop(fs::remove_file(&log)),
            }
            append(&log, &record[..at]);
            append(&log, &record[at..]);
            prop_assert_eq!(&follower.next()["Cluster"], cluster);
        }
        Ok(())
    };
    runner(8).run(&prop::collection::vec((0..5_u8, 0..80_usize), 25), check).unwrap();
}

#[test]
fn eight_writers_at_once_are_each_read_in_order() {
    let desk = Desk::new();
    let follower = Follower::start(&desk, &["events", "--follow", "a.log"]);
    std::thread::scope(|scope| {
        for writer in 0..8 {
            let log = desk.path("a.log");
            scope.spawn(move || (0..500).for_each(|proc| append(&log, submitted(&format!("{writer}.{proc}")))));
        }
    });
    let mut next = [0; 8];
    for event in (0..4000).map(|_| follower.next()) {
        let expected = &mut next[event["Cluster"].as_u64().unwrap() as usize];
        assert_eq!(event["Proc"], std::mem::replace(expected, *expected + 1));
    }
}

#[test]
fn tail_starts_with_the_last_few() {
    let desk = Desk::new();
    desk.write("a.log", (1..=5).map(|cluster| submitted(&format!("{cluster}.0"))).collect::<String>());
    let follower = Follower::start(&desk, &["tail", "-n", "2", "a.log"]);
    assert_eq!([&follower.next()["Cluster"], &follower.next()["Cluster"]], [4, 5]);
    append(&desk.path("a.log"), submitted("6.0"));
    assert_eq!(follower.next()["Cluster"], 6);
}

#[test]
fn watch_prints_an_object_at_each_change() {
    let desk = Desk::new();
    desk.write("a.log", submitted("1.0"));
    let follower = Follower::start(&desk, &["watch", "a.log"]);
    assert_eq!(follower.next()["states"]["idle"], 1);
    append(&desk.path("a.log"), held("1.0", "Job has gone over memory limit of 64 megabytes.", 34, 102));
    assert_eq!(ids(&follower.next()), ["memory-exceeded"]);
}

#[test]
fn a_watcher_finds_new_logs_and_agrees_with_a_fresh_read() {
    let (desk, started) = (Desk::new(), Instant::now());
    let mut watcher = Watcher::new(&[desk.path("")], AskQueue::Never);
    watcher.poll(Duration::ZERO);
    desk.write("new/a.log", fs::read(fixture("pool/steered.log")).unwrap());
    let fresh = Inspection::read(&[desk.path("")], AskQueue::Never).counts();
    while watcher.inspection().counts() != fresh && started.elapsed() < PATIENCE {
        watcher.poll(Duration::from_millis(100));
    }
    assert_eq!((watcher.inspection().counts(), fresh.total()), (fresh, 5));
}

/// All that a live view and a fresh read must agree on.
fn summary(inspection: &Inspection) -> (htlog::Counts, htlog::Progress, Vec<String>) {
    let mut errors: Vec<String> = inspection.errors().iter().map(ToString::to_string).collect();
    errors.sort();
    (inspection.counts(), inspection.progress(), errors)
}

#[test]
fn a_watcher_agrees_with_a_fresh_read_whatever_is_written_to_its_files() {
    let desk = Desk::new();
    let job = |cluster: u32| submitted(&format!("{cluster}.0")) + &ended(&format!("{cluster}.0"), 0);
    let rename = |from, to| fs::rename(desk.path(from), desk.path(to)).unwrap();
    let steps: [(&str, &dyn Fn()); 15] = [
        ("nothing is there", &|| fs::create_dir(desk.path("run")).unwrap()),
        ("an empty file", &|| desk.write("run/blank.log", "")),
        ("a named file that is no log", &|| desk.write("named", "Dear Alice,\n")),
        ("it becomes one", &|| desk.write("named", job(1))),
        ("it grows long", &|| desk.write("named", (10..60).map(job).collect::<String>())),
        ("its middle is edited in place", &|| {
            let edited = fs::read_to_string(desk.path("named")).unwrap().replace(&ended("30.0", 0), &ended("30.0", 1));
            fs::OpenOptions::new().write(true).open(desk.path("named")).unwrap().write_all(edited.as_bytes()).unwrap();
        }),
        ("a log beside the empty one", &|| desk.write("run/a.log", job(2))),
        ("a hole at its end", &|| append(&desk.path("run/a.log"), "\0\0\0\0")),
        ("the hole is filled", &|| desk.write("run/a.log", job(2) + &submitted("3.0"))),
        ("it is rotated", &|| rename("run/a.log", "run/a.log.old")),
        ("its next part", &|| desk.write("run/a.log", ended("3.0", 1))),
        ("a log is renamed", &|| rename("run/a.log", "run/b.log")),
        ("the named file is replaced by an edited copy", &|| {
            desk.write(
                "copy",
                fs::read_to_string(desk.path("named")).unwrap().replace("value 1", "value 2") + &job(70),
            );
            rename("copy", "named");
        }),
        ("it is emptied", &|| desk.write("named", "")),
        ("the named file becomes a folder", &|| {
            fs::remove_file(desk.path("named")).unwrap();
            desk.write("named/b.log", job(4));
        }),
    ];
    let paths = [desk.path("run"), desk.path("named")];
    let mut watcher = Watcher::new(&paths, AskQueue::Never);
    watcher.poll(Duration::ZERO);
    for (name, step) in steps {
        step();
        let (fresh, started) = (summary(&Inspection::read(&paths, AskQueue::Never)), Instant::now());
        while summary(watcher.inspection()) != fresh && started.elapsed() < PATIENCE {
            watcher.poll(Duration::from_millis(100));
        }
        assert_eq!(summary(watcher.inspection()), fresh, "{name}");
    }
}

#[test]
fn a_failed_write_does_not_make_a_cut_log_look_alive() {
    let desk = Desk::new();
    desk.write("a.log", submitted("1.0") + &ended("1.0", 0)[..40]);
    let (log, now) = (fs::File::open(desk.path("a.log")).unwrap(), std::time::SystemTime::now());
    let mut watcher = Watcher::new(&[desk.path("a.log")], AskQueue::Never);
    for written in [now - Duration::from_secs(120), now] {
        log.set_modified(written).unwrap();
        watcher.poll(PATIENCE);
        assert_eq!(watcher.inspection().findings()[0].id, "log-truncated");
    }
}

#[test]
fn a_live_view_reports_each_error_once_and_with_its_text() {
    let desk = Desk::new();
    desk.write("job.sub", "executable = run.sh\nerror = $(Process).err\nlog = a.log\nqueue 4\n");
    desk.set_written("job.sub", 1_700_000_000);
    desk.write("a.log", (0..4).map(|proc| submitted(&format!("1.{proc}"))).collect::<String>());
    let mut child = desk.command(&["watch", "a.log"]).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
    let mut headlines = Vec::new();
    for (proc, error) in ["KeyError: 'a'", "KeyError: 'a'", "MemoryError"].into_iter().enumerate() {
        desk.write(&format!("{proc}.err"), format!("{error}\n"));
        append(&desk.path("a.log"), ended(&format!("1.{proc}"), 1));
        let counts = format!("{} failed", proc + 1);
        headlines
            .extend(lines.by_ref().take_while(|line| !line.contains(&counts)).filter(|line| line.contains("Error")));
    }
    headlines.extend(lines.find(|line| line.contains("Error")));
    child.kill().and_then(|()| child.wait()).unwrap();
    assert!(
        headlines.len() == 2 && headlines[0].contains("KeyError") && headlines[1].contains("MemoryError"),
        "{headlines:?}"
    );
}
