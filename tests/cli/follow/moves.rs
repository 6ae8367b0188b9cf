//! A log that is rotated, renamed or deleted: nothing is read twice, and nothing is forgotten.

use htlog::{Progress, State};

use super::*;

/// Polls until `is_reached`.
fn poll_until(watcher: &mut Watcher, is_reached: impl Fn(&Inspection) -> bool) {
    let started = Instant::now();
    while !is_reached(watcher.inspection()) {
        assert!(started.elapsed() < PATIENCE, "{:?}", summary(watcher.inspection()));
        watcher.poll(Duration::from_millis(100));
    }
}

fn watcher_of(path: PathBuf) -> Watcher {
    let mut watcher = Watcher::new(&[path], AskQueue::Never);
    watcher.poll(Duration::ZERO);
    watcher
}

fn running(job: &str) -> String {
    submitted(job) + &started(job, "e1")
}

/// Shifts the global log's parts along `names`, which has the newest first, and starts part number `sequence`.
fn rotate(desk: &Desk, names: &[&str], sequence: u64, events: &str) {
    for pair in names.windows(2).rev() {
        let _ = fs::rename(desk.path(pair[0]), desk.path(pair[1]));
    }
    let header = format!("{:600}", format!("Global JobLog: ctime=1 id=x sequence={sequence} size=0"));
    desk.write(names[0], event(8, "0.0", &header) + events);
}

#[test]
fn each_event_of_a_rotating_log_is_printed_once_and_in_order() {
    let numbered = ["EventLog", "EventLog.1", "EventLog.2", "EventLog.3"];
    for (names, at_once) in [(&numbered[..], 1), (&numbered[..], 3), (&["EventLog", "EventLog.old"][..], 1)] {
        for path in ["EventLog", "."] {
            let desk = Desk::new();
            let rotate = |sequence: u64| rotate(&desk, names, sequence, &submitted(&format!("{sequence}.0")));
            rotate(1);
            rotate(2);
            let follower = Follower::start(&desk, &["events", "--follow", "--type", "submit", path]);
            assert_eq!([&follower.next()["Cluster"], &follower.next()["Cluster"]], [1, 2]);
            for first in (3..9).step_by(at_once) {
                let sequences = first..first + at_once as u64;
                sequences.clone().for_each(rotate);
                for sequence in sequences {
                    assert_eq!(follower.next()["Cluster"], sequence, "{names:?} {path}");
                }
            }
            // A search of the folder comes in this time, and must not take the old parts for new logs.
            std::thread::sleep(Duration::from_millis(700));
            append(&desk.path("EventLog"), submitted("99.0"));
            assert_eq!(follower.next()["Cluster"], 99);
        }
    }
}

#[test]
fn a_job_outlives_the_part_that_has_its_submit_event() {
    let desk = Desk::new();
    let names = ["EventLog", "EventLog.old"];
    rotate(&desk, &names, 1, &running("1.0"));
    let mut watcher = watcher_of(desk.path("EventLog"));
    rotate(&desk, &names, 2, &running("2.0"));
    poll_until(&mut watcher, |it| it.counts().get(State::Running) == 2);
    rotate(&desk, &names, 3, &(ended("1.0", 0) + &ended("2.0", 0)));
    poll_until(&mut watcher, |it| it.progress() != Progress::Pending);
    assert_eq!((watcher.inspection().progress(), watcher.inspection().counts().total()), (Progress::Succeeded, 2));
}

#[test]
fn a_part_that_was_rotated_away_unread_is_no_proof() {
    let desk = Desk::new();
    let names = ["EventLog", "EventLog.old"];
    rotate(&desk, &names, 1, &running("1.0"));
    let mut watcher = watcher_of(desk.path("EventLog"));
    rotate(&desk, &names, 2, &running("2.0"));
    rotate(&desk, &names, 3, &ended("1.0", 0));
    desk.set_written("EventLog.old", 0);
    rotate(&desk, &names, 4, "");
    desk.set_written("EventLog.old", u32::MAX.into());
    poll_until(&mut watcher, |it| it.progress() != Progress::Pending);
    assert_eq!(watcher.inspection().progress(), Progress::Unproven);
}

#[test]
fn the_jobs_of_a_log_that_goes_are_not_forgotten() {
    let delete = |desk: &Desk| fs::remove_file(desk.path("run/1.log")).unwrap();
    let move_away = |desk: &Desk| fs::rename(desk.path("run/1.log"), desk.path("1.log")).unwrap();
    for take_away in [delete, move_away] {
        for (end, progress) in [
            (String::new(), Progress::Pending),
            (ended("7.1", 1), Progress::Failed),
            (ended("7.1", 0), Progress::Succeeded),
        ] {
            let desk = Desk::new();
            desk.write("run/0.log", running("7.0"));
            desk.write("run/1.log", running("7.1") + &end);
            let mut watcher = watcher_of(desk.path("run"));
            take_away(&desk);
            // Another log that is written anew does not make it forget either.
            desk.write("run/0.log", running("8.0") + &ended("8.0", 0));
            let rules = htlog::WaitRules::default().timeout(Duration::from_millis(600));
            poll_until(&mut watcher, |it| it.jobs().any(|job| job.id().cluster() == 8));
            watcher.wait(rules);
            assert_eq!((watcher.inspection().progress(), watcher.inspection().counts().total()), (progress, 2));
        }
    }
}

#[test]
fn a_log_that_is_emptied_is_no_success() {
    let desk = Desk::new();
    desk.write("0.log", running("7.0"));
    desk.write("1.log", running("7.1"));
    let mut watcher = watcher_of(desk.path(""));
    desk.write("1.log", "");
    append(&desk.path("0.log"), ended("7.0", 0));
    poll_until(&mut watcher, |it| it.counts().get(State::Running) == 0);
    assert_eq!(watcher.inspection().progress(), Progress::Pending);
}

#[test]
fn a_named_log_is_read_on_after_a_rename_and_so_is_the_new_file_at_its_path() {
    let desk = Desk::new();
    desk.write("job.log", running("7.0") + &submitted("7.1"));
    let mut watcher = watcher_of(desk.path("job.log"));
    fs::rename(desk.path("job.log"), desk.path("old.log")).unwrap();
    poll_until(&mut watcher, |it| it.findings().iter().any(|finding| finding.id == "log-missing"));
    assert_eq!(watcher.inspection().counts().total(), 2);
    // A running job's shadow has the old file open, and a later job's makes a new one.
    append(&desk.path("old.log"), ended("7.0", 0));
    desk.write("job.log", started("7.1", "e2") + &ended("7.1", 0));
    poll_until(&mut watcher, |it| it.progress() != Progress::Pending);
    assert_eq!((watcher.inspection().progress(), watcher.inspection().counts().total()), (Progress::Succeeded, 2));
}
