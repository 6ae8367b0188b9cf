//! The screen at 80 by 24. `INSTA_UPDATE=always cargo test screen` records a change.

use ratatui::Terminal;
use ratatui::backend::TestBackend;

use super::*;
use crate::collect::AskQueue;
use crate::inspect::Inspection;
use crate::model::Model;

fn event(code: u16, job: &str, body: &str) -> String {
    format!("{code:03} ({job}.000) 2025-03-04 10:00:00 {body}\n...\n")
}

fn submitted(job: &str, batch: Option<&str>) -> String {
    let batch = batch.map(|name| format!("\n    [ JobBatchName = \"{name}\" ]")).unwrap_or_default();
    event(0, job, &format!("Job submitted from host: <192.0.2.10:9618?alias=ap.example.org>{batch}"))
}

fn ran(job: &str, batch: Option<&str>, exit_code: i32) -> String {
    let end = format!("Job terminated.\n\t(1) Normal termination (return value {exit_code})");
    submitted(job, batch) + &event(1, job, "Job executing on host: <192.0.2.77:9618?alias=e1>") + &event(5, job, &end)
}

/// Old work that succeeded, 300 clusters of one job, and then two sweeps whose names differ only in the middle.
fn busy_log() -> String {
    let mut log = String::new();
    for cluster in 1..=40 {
        log += &(ran(&format!("{cluster}.0"), None, 0) + &ran(&format!("{cluster}.1"), None, 0));
    }
    for cluster in 100..400 {
        log += &if cluster < 250 {
            ran(&format!("{cluster}.0"), None, 0)
        } else {
            submitted(&format!("{cluster}.0"), None)
        };
    }
    let names = ["electron", "muon"].map(|kind| format!("calibration-of-the-2025-{kind}-sample-with-all-corrections"));
    for proc in 0..20 {
        log += &ran(&format!("500.{proc}"), Some(&names[0]), i32::from(proc % 7 == 3));
        log += &submitted(&format!("501.{proc}"), Some(&names[1]));
    }
    let hold = "Job was held.\n\tJob has gone over memory limit of 2048 megabytes.\n\tCode 34 Subcode 102";
    log + &event(12, "501.4", hold)
}

fn model_of(log: &str) -> Model {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("job.log"), log).unwrap();
    Inspection::read(&[folder.path()], AskQueue::Never).model.updated(|snapshot| {
        let log = &mut snapshot.logs[0];
        log.path = "job.log".into();
        snapshot.now = log.last_event.unwrap() + 60;
        log.ending.as_mut().unwrap().written = snapshot.now;
        snapshot.disk = Default::default();
    })
}

fn shown(screen: &mut Screen, model: &Model, keys: &[KeyCode], (width, height): (u16, u16)) -> String {
    let mut terminal = Terminal::new(TestBackend::new(width, height)).unwrap();
    screen.update(&Board::of(model, &screen.options()), width.into());
    for &key in keys {
        if screen.press(key) {
            screen.update(&Board::of(model, &screen.options()), width.into());
        }
    }
    terminal.draw(|frame| screen.draw(frame)).unwrap();
    terminal.backend().to_string()
}

#[test]
fn each_pane_at_80_by_24() {
    let model = model_of(&busy_log());
    let panes: [(&str, &[KeyCode]); 5] = [
        ("overview", &[]),
        ("all-rows", &[KeyCode::Char('a')]),
        ("findings", &[KeyCode::Char('f')]),
        ("errors", &[KeyCode::Char('e')]),
        ("row", &[KeyCode::Down, KeyCode::Enter]),
    ];
    for (name, keys) in panes {
        insta::with_settings!({ prepend_module_to_snapshot => false, omit_expression => true }, {
            insta::assert_snapshot!(name, shown(&mut Screen::default(), &model, keys, (80, 24)));
        });
    }
}

#[test]
fn the_chosen_row_stays_chosen_when_trouble_moves_another_up() {
    let log = [submitted("1.0", Some("one")), submitted("2.0", Some("two")), submitted("3.0", Some("three"))].concat();
    let mut screen = Screen::default();
    assert!(shown(&mut screen, &model_of(&log), &[KeyCode::Down], (80, 24)).contains("> two"));
    let held = model_of(&(log + &event(12, "3.0", "Job was held.\n\tvia condor_hold\n\tCode 1 Subcode 0")));
    let text = shown(&mut screen, &held, &[], (80, 24));
    assert!(text.contains("> two") && text.find("three") < text.find(" one"), "{text}");
}

#[test]
fn a_tiny_screen_shows_what_fits() {
    let model = model_of(&busy_log());
    for key in [KeyCode::End, KeyCode::Enter, KeyCode::Char('f'), KeyCode::Char('e')] {
        assert_eq!(shown(&mut Screen::default(), &model, &[key, KeyCode::End], (1, 1)).trim(), "\"q\"");
    }
}

#[test]
fn a_key_shows_each_failed_jobs_item_and_error() {
    let sweep = Inspection::read(&["tests/fixtures/sweep"], AskQueue::Never);
    let text = shown(&mut Screen::default(), &sweep.model, &[KeyCode::Char('e')], (100, 24));
    assert!(text.contains("191.4   import 104: exit code 1; ModuleNotFoundError: No module named 'uproot'"), "{text}");
}
