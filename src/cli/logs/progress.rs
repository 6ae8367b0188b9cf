//! A line on the terminal that says how far a long read has got.

use std::io::{self, IsTerminal};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use indicatif::{HumanBytes, ProgressBar};

use crate::diagnose::wording::count;
use crate::source::{Control, Stage};

/// A read that is quicker than this shows nothing.
const DELAY: Duration = Duration::from_secs(1);
const REDRAW: Duration = Duration::from_millis(120);

/// Runs `read`, which reports to `control`. The line is gone when it returns.
pub(super) fn with_progress<T>(control: &Control, read: impl FnOnce() -> T) -> T {
    if !io::stderr().is_terminal() {
        return read();
    }
    thread::scope(|scope| {
        let (_reading, ended) = mpsc::channel();
        // With no thread to be had, the read goes on unseen.
        let _ = thread::Builder::new().spawn_scoped(scope, move || show(control, &ended));
        read()
    })
}

fn show(control: &Control, ended: &Receiver<()>) {
    let goes_on_after = |time| ended.recv_timeout(time) == Err(RecvTimeoutError::Timeout);
    if !goes_on_after(DELAY) {
        return;
    }
    let line = ProgressBar::new_spinner();
    loop {
        line.set_message(match control.stage() {
            Stage::Searching => format!("searching for logs: {} so far", count(control.files_seen() as usize, "file")),
            Stage::Reading => format!("reading logs: {} so far", HumanBytes(control.bytes_read())),
            Stage::Read => "looking for causes".into(),
        });
        line.tick();
        if !goes_on_after(REDRAW) {
            return line.finish_and_clear();
        }
    }
}
