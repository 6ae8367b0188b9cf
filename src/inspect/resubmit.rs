//! Submits failed work again, and never twice.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use rustix::io::{FdFlags, fcntl_setfd};
use rustix::process::geteuid;

use crate::fix::Submission;
use crate::job::JobKey;
use crate::os::command::{self, Failure};

const SUBMIT_TIME_LIMIT: Duration = Duration::from_secs(600);
/// For another `fix` to finish its submission.
const LOCK_TIME_LIMIT: Duration = Duration::from_secs(120);
/// For the new job's event to show on a network filesystem.
const LOG_TIME_LIMIT: Duration = Duration::from_secs(70);
const PAUSE: Duration = Duration::from_millis(250);

/// The locks end when it is dropped, or when this process and its children have all ended.
pub(super) struct FolderLocks(Vec<File>);

impl FolderLocks {
    /// The set's order keeps two processes from waiting for each other.
    pub fn take(folders: BTreeSet<&Path>) -> Result<Self, String> {
        let lock = |folder: &Path| {
            let path = folder.join(format!(".htlog-fix-{}.lock", geteuid().as_raw()));
            lock(&path).map_err(|error| format!("cannot lock {}: {error}", path.display()))
        };
        folders.into_iter().map(lock).collect::<Result<_, _>>().map(Self)
    }
}

impl Drop for FolderLocks {
    fn drop(&mut self) {
        // A child that lives on must not keep the lock.
        self.0.iter().for_each(|file| _ = file.unlock());
    }
}

fn lock(path: &Path) -> io::Result<File> {
    let file = File::options().append(true).create(true).open(path)?;
    // If this process is killed, a `condor_submit` that it has started goes on, and must keep the lock.
    fcntl_setfd(&file, FdFlags::empty())?;
    let started = Instant::now();
    loop {
        match file.try_lock() {
            Err(fs::TryLockError::WouldBlock) if started.elapsed() < LOCK_TIME_LIMIT => std::thread::sleep(PAUSE),
            Err(fs::TryLockError::WouldBlock) => return Err(io::Error::other("another htlog fix holds the lock")),
            locked => return locked.map(|()| file).map_err(io::Error::from),
        }
    }
}

pub(super) struct SubmitFailure {
    pub why: String,
    pub may_be_submitted: bool,
}

/// `is_replaced` reads the logs, and says whether a failed job now has a later try.
pub(super) fn submit(submission: &Submission, is_replaced: impl Fn(&JobKey) -> bool) -> Result<(), SubmitFailure> {
    let refused = |why| SubmitFailure { why, may_be_submitted: false };
    let in_doubt = |why| SubmitFailure { why, may_be_submitted: true };
    let Some((program, arguments)) = submission.words.split_first() else { return Err(refused("no command".into())) };
    if submission.needs_own_folder && !submission.folder.metadata().is_ok_and(|it| it.uid() == geteuid().as_raw()) {
        return Err(in_doubt(format!("{} is not yours", submission.folder.display())));
    }
    // The file's name has the failed job's id, so it also records that this try was begun.
    if let Some(file) = &submission.file {
        let name = file.path.display();
        File::create_new(&file.path).and_then(|mut new| new.write_all(&file.bytes)).map_err(|error| {
            match error.kind() {
                io::ErrorKind::AlreadyExists => in_doubt(format!(
                    "{name} exists, so they may have been submitted already; if they were not, delete that file"
                )),
                _ => refused(format!("cannot write {name}: {error}")),
            }
        })?;
    }
    let mut command = Command::new(program);
    match command::run_with_input(command.args(arguments).current_dir(&submission.runs_in), "", SUBMIT_TIME_LIMIT) {
        Ok(_) => {}
        Err(failure @ Failure::Slow(_)) => return Err(in_doubt(format!("{program}: {failure}"))),
        // The connection can break after the schedd has taken the jobs.
        Err(_) if submission.replaces.first().is_some_and(&is_replaced) => return Ok(()),
        Err(failure) => {
            submission.file.iter().for_each(|file| _ = fs::remove_file(&file.path));
            return Err(refused(format!("{program}: {failure}")));
        }
    }
    // The next holder of the lock must find the new job in the log.
    let (started, mut pause) = (Instant::now(), PAUSE);
    while !submission.replaces.first().is_none_or(&is_replaced) {
        if started.elapsed() > LOG_TIME_LIMIT {
            return Err(in_doubt("they were submitted, but the log does not show the new jobs".into()));
        }
        std::thread::sleep(pause);
        pause *= 2;
    }
    Ok(())
}
